// What the loops of the window kernels share.
#pragma once

#include "window/kernels/fixed_point.hpp"

namespace stridewise::impl::window {
namespace {

template <int Value>
inline constexpr std::integral_constant<int, Value> kConstant;

/// Position 0 of an axis in one plane. It may lie before the source, which starts at the axis' origin.
template <class R>
SW_INLINE typename R::Source source_of(const PassArgs& args, int64_t plane, const Taps& taps) {
  const int64_t offset = plane * args.planes.src_stride - taps.origin * taps.src_stride;
  if constexpr (typename R::Source at{}; std::is_pointer_v<decltype(at)>) {
    return static_cast<decltype(at)>(args.planes.src) + offset;
  } else {
    return {static_cast<decltype(at.value)>(args.planes.src) + offset,
            static_cast<decltype(at.label)>(args.planes.src_labels) + offset};
  }
}

template <class R>
SW_INLINE typename R::Target target_of(const PassArgs& args, int64_t plane) {
  return static_cast<typename R::Target>(args.planes.dst) + plane * args.planes.dst_stride;
}

/// How many bytes past the lines of row y to prefetch, or 0. Where rows skip lines, no fixed distance would
/// hit the next ones.
template <class R>
SW_INLINE int64_t source_ahead(const PassArgs& args, int64_t y) {
  const Taps& lines = args.lines;
  if constexpr (R::kWeighs && !R::kFixedPoint) {
    if (args.prefetch.src != 0 && y + 1 < lines.outputs + lines.listed_beyond) {
      const int64_t step = lines.first[y + 1] - lines.first[y];
      if (step >= lines.count[y] && args.prefetch.fresh_lines > lines.most)
        return step * lines.src_stride * int64_t{sizeof(*typename R::Source{})};
    }
  }
  return args.prefetch.src;
}

SW_INLINE double plane_divisor(const Division& division, int64_t plane) {
  return division.divisor * division.by_plane[plane * division.plane_step];
}

template <class R, int Count>
SW_INLINE void clamp_all(const Clamp& limits, typename R::State (&states)[Count]) {
  if constexpr (R::kClamps) {
    if (!limits.applies) [[likely]]
      return;
    SW_UNROLL for (auto& state : states) state = clamp(state, splat(limits.low), splat(limits.high));
  }
}

/// Whether the reducer's results can use streaming stores, with no conversion.
template <class R>
inline constexpr bool kMayStream =
    kIsa.specialises &&
    ((std::is_same_v<typename R::State, Floats> && std::is_same_v<typename R::Target, float*>) ||
     (!kIsa.has_masks && R::kWeighs && std::is_same_v<typename R::Source, const double*> &&
      std::is_same_v<typename R::Target, double*>));

/// Zeroes `runs` stretches that start `pitch` bytes apart.
[[gnu::noinline, maybe_unused]] void clear_bytes(uint8_t* to, int64_t bytes, int64_t runs, int64_t pitch,
                                                 int64_t ahead, [[maybe_unused]] bool streams) {
  for (; runs > 0; --runs, to += pitch) {
#if defined(__AVX2__)
    if (streams) {
      for (int64_t i = 0; i < bytes; i += kBytes) stream(reinterpret_cast<float*>(to + i), Floats{});
      continue;
    }
    // A string instruction does not read the lines that it fills, which pays for a result beyond the cache.
    if (int64_t left = bytes; ahead != 0 && bytes >= 32 << 10) {
      uint8_t* at = to;
      asm volatile("rep stosb" : "+D"(at), "+c"(left) : "a"(0) : "memory");
      continue;
    }
#endif
    int64_t i = 0;
    const auto clear_line = [&]() SW_LAMBDA {
      SW_UNROLL for (int v = 0; v < 64; v += kBytes) store(to + i + v, Vec<uint8_t>{});
      i = opaque(i + 64);
    };
    while (ahead != 0 && i + 64 <= bytes) prefetch(to + i + ahead), clear_line();
    while (i + 128 <= bytes) clear_line(), clear_line();
    for (; i + kBytes <= bytes; i += kBytes) store(to + i, in_register(Vec<uint8_t>{}));
    if (i == bytes) continue;
    if (ahead != 0) prefetch(to + i + ahead);
    i = start_of_last(i, bytes, kBytes);
    store(to + i, Vec<uint8_t>{}, first_lanes(static_cast<int>(bytes - i)));
  }
}

/// Zeroes outputs that have no taps, as most do in the gradient of a strong shrinking: `length` elements, in
/// each of `runs` places that lie `stride` apart.
template <class R>
SW_INLINE void clear_row(typename R::Target dst, int64_t length, const Prefetch& how, int64_t runs = 1,
                         int64_t stride = 0) {
  constexpr int64_t kSize = sizeof *dst;
  clear_bytes(reinterpret_cast<uint8_t*>(dst), length * kSize, runs, stride * kSize, how.dst,
              kMayStream<R> && how.streams);
}

/// Streams the whole cache lines of `repeat_row`. Only the first of the equal rows is in cache.
[[gnu::noinline, maybe_unused]] void stream_row(uint8_t* to, int64_t stride, int64_t bytes,
                                                const int32_t* source_row, int64_t made) {
  int64_t back = 1;
  while (back < made && source_row[-back - 1] == *source_row) ++back;
  const uint8_t* const from = to - back * stride;
  int64_t i = min<int64_t>(-reinterpret_cast<uintptr_t>(to) % 64, bytes);
  if (i > 0) copy_bytes(to, from, i);
#if defined(__AVX2__)
  for (; i + 64 <= bytes; i += 64) {
    SW_UNROLL for (int v = 0; v < 64; v += kBytes)
        stream(reinterpret_cast<float*>(to + i + v), load_one<Floats>(from + i + v));
  }
#endif
  if (i < bytes) copy_bytes(to + i, from + i, bytes - i);
}

/// Row y copies the one before it. Those from `first` on have been made.
template <bool MayStream, class T>
SW_INLINE void repeat_row(const PassArgs& args, T* dst, int64_t length, int64_t y, int64_t first = 0) {
  auto* const to = reinterpret_cast<uint8_t*>(dst);
  const int64_t stride = args.lines.dst_stride * int64_t{sizeof(T)}, bytes = length * int64_t{sizeof(T)};
  if constexpr (MayStream && kIsa.specialises) {
    if (args.prefetch.streams_repeats) [[unlikely]]
      return stream_row(to, stride, bytes, args.lines.first + y, y - first);
  }
  copy_bytes(to, to - stride, bytes);
}

SW_INLINE int64_t row_length(const Chunks& chunks) {
  return chunks.list[chunks.count - 1].dst + chunks.list[chunks.count - 1].stored;
}

/// Whether neighbouring outputs often have the very same taps.
template <class R>
inline constexpr bool kRepeatsTaps = R::kOneTap || (R::kWeighs && !R::kDivides);

/// The first output after `o` that has other taps, or `end`.
SW_INLINE int64_t end_of_run(const Taps& taps, int64_t o, int64_t end) {
  int64_t next = o + 1;
  while (next < end && taps.first[next] == taps.first[o] && taps.count[next] == taps.count[o]) ++next;
  return next;
}

/// Whether output o has the one tap of the output before it, with the same weight.
template <class R>
SW_INLINE bool repeats_last(const Taps& taps, int64_t o) {
  if (taps.most != 1 || end_of_run(taps, o - 1, o + 1) == o) return false;
  return R::kOneTap || R::weight(taps, taps.weights_at[o])[0] == R::weight(taps, taps.weights_at[o - 1])[0];
}

/// Calls unrolled(count) with a constant expression if the count is Fewest to Most, and else looped().
template <int Fewest, int Most>
SW_INLINE void unrolled_or_looped(int64_t count, auto&& unrolled, auto&& looped) {
  if constexpr (Most >= Fewest) {
    if (count >= Fewest && count <= Most) [[likely]]
      return with_constant<Most, Fewest>(count, unrolled);
  }
  looped();
}

}  // namespace
}  // namespace stridewise::impl::window
