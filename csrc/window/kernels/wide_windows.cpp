// Large plain windows wait for the cache, which is quickest in long stretches, so up to 16 vectors of a
// position go together.
#include "window/kernels/wide_windows.hpp"

namespace stridewise::impl::window {
namespace {

/// Wider pixels are long stretches of memory in any order.
constexpr int kMostVectorsInRowGroups = kVectorsAtOnce;

template <class R, int Vectors, bool IsOneLine = false>
[[gnu::noinline]] void reduce_vectors(const PassArgs& args, const WideWindow& window,
                                      const Stretch& stretch) {
  const R reducer(args);
  const decltype(R::weight(args.taps, 0)) no_weight{};
  // A last vector that overlaps the one before is quicker than a part of one, for which a Zen 5 does not
  // prefetch. Only short windows have pixels of less than a vector.
  constexpr bool kOverlaps = Vectors > 1 || !IsOneLine;
  const Part last = first_lanes(static_cast<int>(stretch.length) - (Vectors - 1) * R::kStep);
  const int64_t last_at = stretch.length - R::kStep;
  const auto each_vector = [&](auto&& body) SW_LAMBDA {
    SW_UNROLL for (int v = 0; v < Vectors - 1; ++v) body(v, v * R::kStep, Whole{});
    if constexpr (kOverlaps)
      body(Vectors - 1, last_at, Whole{});
    else
      body(Vectors - 1, (Vectors - 1) * R::kStep, last);
  };
  const Walk lines = IsOneLine ? Walk{} : window.lines, taps = window.taps;
  const int64_t src_stride = stretch.src_stride, dst_stride = stretch.dst_stride;
  const int64_t fresh_lines = args.prefetch.src != 0 ? args.prefetch.fresh_lines : 0,
                dst_ahead = args.prefetch.dst;
  const bool divides = window.divisor > 0;
  const Floats divisor = splat(window.divisor);
  const float* src = stretch.src;
  float* dst = stretch.dst;
  for (int64_t left = stretch.count; left > 0; --left, src += src_stride, dst += dst_stride) {
    Floats states[Vectors];
    SW_UNROLL for (Floats& state : states) state = R::identity();
    if (kIsa.has_masks && !IsOneLine && Vectors <= kMostVectorsInRowGroups && stretch.continues)
      each_vector([&](int v, int64_t at, auto part) SW_LAMBDA { states[v] = load(dst + at, part); });
    for (int64_t layer = 0; layer < (IsOneLine ? 1 : window.layers.count); ++layer) {
      const float* line = src + layer * window.layers.stride;
      for (int64_t l = lines.count; l > 0; --l, line += lines.stride) {
        const float* tap = line;
        const auto add_next = [&]() SW_LAMBDA {
          each_vector([&](int v, int64_t at, auto part) SW_LAMBDA {
            states[v] = join_loaded(reducer, states[v], tap + at, no_weight, part);
          });
          tap = opaque(tap + taps.stride);
        };
        int64_t t = taps.count;
        for (; Vectors <= 4 && t >= 4; t -= 4) add_next(), add_next(), add_next(), add_next();
        for (; t > 0; --t) add_next();
        if (l > fresh_lines) [[likely]]
          continue;
        for (t = min(taps.count, args.prefetch.fresh_taps); t > 0; --t)
          prefetch_past<Vectors * R::kStep>(tap - t * taps.stride, args.prefetch.src);
      }
    }
    if constexpr (R::kDivides) {
      if (divides) R::divide(states, divisor);
    }
    each_vector([&](int v, int64_t at, auto part) SW_LAMBDA { store(dst + at, states[v], part); });
    if (dst_ahead != 0) [[unlikely]]
      prefetch_past<Vectors * R::kStep>(dst, dst_ahead);
  }
}

template <class R>
void reduce_short(const PassArgs& args, const WideWindow& window, const Stretch& all) {
  with_constant<kLongestOverlappedPixel / R::kStep>(
      (all.length + R::kStep - 1) / R::kStep,
      [&](auto vectors) SW_LAMBDA { reduce_vectors<R, vectors, true>(args, window, all); });
}

/// Pixels of one or two vectors, several at a time: alone, each would wait for its taps in turn.
/// Prefetches gain nothing beside so many loads.
template <class R, int Count>
[[gnu::noinline]] void reduce_together(const PassArgs& args, const WideWindow window, const Stretch stretch) {
  const decltype(R::weight(args.taps, 0)) no_weight{};
  const int64_t vectors = stretch.length > R::kStep ? 2 : 1, at_once = Count / vectors;
  int64_t from[Count], to[Count];
  SW_UNROLL for (int v = 0; v < Count; ++v) {
    const int64_t pixel = vectors == 1 ? v : v / 2, channel = v % 2 * (stretch.length - R::kStep);
    from[v] = pixel * stretch.src_stride + channel, to[v] = pixel * stretch.dst_stride + channel;
  }
  for (int64_t next = 0; next < stretch.count; next += at_once) {
    const int64_t first = min(next, stretch.count - at_once);
    Floats states[Count];
    SW_UNROLL for (Floats& state : states) state = R::identity();
    for (int64_t layer = 0; layer < window.layers.count; ++layer) {
      const float* line = stretch.src + first * stretch.src_stride + layer * window.layers.stride;
      for (int64_t l = window.lines.count; l > 0; --l, line += window.lines.stride) {
        const float* tap = line;
        for (int64_t t = window.taps.count; t > 0; --t, tap = opaque(tap + window.taps.stride)) {
          SW_UNROLL for (int v = 0; v < Count; ++v) states[v] =
              R::join(states[v], load(tap + from[v]), no_weight);
        }
      }
    }
    if constexpr (R::kDivides) {
      if (window.divisor > 0) R::divide(states, splat(window.divisor));
    }
    SW_UNROLL for (int v = 0; v < Count; ++v)
        store(stretch.dst + first * stretch.dst_stride + to[v], states[v]);
  }
}

/// The last group overlaps the one before, so the size that repeats less is taken.
template <class R>
SW_INLINE void reduce_pixels(const PassArgs& args, const WideWindow& window, const Stretch& all) {
  constexpr int kFew = kNarrowVectorsAtOnce, kMany = kIsa.has_masks ? 8 : kFew;
  const int64_t vectors = all.count * (all.length > R::kStep ? 2 : 1);
  const auto made = [&](int64_t count) SW_LAMBDA { return (vectors + count - 1) / count * count; };
  (vectors >= kMany && 7 * made(kMany) <= 8 * made(kFew) ? reduce_together<R, kMany>
                                                         : reduce_together<R, kFew>)(args, window, all);
}

/// For AVX2, where wider pixels gain nothing.
template <class R>
void reduce_narrow(const PassArgs& args, const WideWindow& window, const Stretch& all) {
  const bool groups = groups_pixels(all.length, all.count);
  if (is_short(window, all.length) && (!groups || all.length > R::kStep))
    return reduce_short<R>(args, window, all);
  if (groups) return reduce_pixels<R>(args, window, all);
  with_constant<kLongestOverlappedPixel / R::kStep, 3>(
      (all.length + R::kStep - 1) / R::kStep,
      [&](auto vectors) SW_LAMBDA { reduce_vectors<R, vectors>(args, window, all); });
}

/// Windows that do not overlap wait for memory. The hardware follows a few rows at a time, and best if each
/// load keeps to one stride, so groups of rows go column by column.
template <class R>
void reduce_by_row_groups(const PassArgs& args, const WideWindow& window, Stretch stretch) {
  constexpr int64_t kShortestRow = 512;
  const int64_t most =
      stretch.count * stretch.length * window.taps.count < kShortestRow ? window.lines.count : kRowsInGroup;
  for (int64_t left = window.lines.count; left > 0; stretch.continues = true) {
    const Walk rows{left > most + 1 ? most : left, window.lines.stride};
    left -= rows.count;
    WideWindow part{window.layers, rows, window.taps, left == 0 ? window.divisor : 0};
    if (rows.count >= kRowsInGroup) part.lines = window.taps, part.taps = rows;
    with_constant<kMostVectorsInRowGroups>(
        (stretch.length + R::kStep - 1) / R::kStep,
        [&](auto vectors) SW_LAMBDA { reduce_vectors<R, vectors>(args, part, stretch); });
    stretch.src += rows.count * rows.stride;
  }
}

template <class R>
void reduce_wide(const PassArgs& args, const WideWindow& window, const Stretch& all) {
  if (is_short(window, all.length)) return reduce_short<R>(args, window, all);
  if (all.length <= kMostVectorsInRowGroups * R::kStep && !overlaps(window, all.src_stride))
    return reduce_by_row_groups<R>(args, window, all);
  if (groups_pixels(all.length, all.count)) return reduce_pixels<R>(args, window, all);
  constexpr int kMost = 16, kFull = kMost * R::kStep;
  const auto reduce = [&](const Stretch& part) SW_LAMBDA {
    [&]<int... V>(std::integer_sequence<int, V...>) SW_LAMBDA {
      static constexpr decltype(&reduce_vectors<R, 3>) kFromThree[] = {reduce_vectors<R, V + 3>...};
      kFromThree[(part.length - 1) / R::kStep - 2](args, window, part);
    }(std::make_integer_sequence<int, kMost - 2>{});
  };
  if (all.length <= kFull) return reduce(all);
  // The last two groups share what is left, so that neither is small.
  const int64_t full = all.length / kFull - (all.length % kFull == 0 ? 0 : 1), at = full * kFull,
                rest = all.length - at, half = (rest + R::kStep - 1) / R::kStep / 2 * R::kStep;
  for (int64_t n = 0; n < all.count; ++n) {
    const float* const src = all.src + n * all.src_stride;
    float* const dst = all.dst + n * all.dst_stride;
    if (full > 0) reduce({src, dst, kFull, full, kFull, kFull});
    if (rest == 0) continue;
    reduce({src + at, dst + at, half, 1, 0, 0});
    reduce({src + at + half, dst + at + half, rest - half, 1, 0, 0});
  }
}

template <class R>
constexpr WideWindowFunction instance() {
  if constexpr (kHasWideWindows<R> && kIsa.has_masks) return reduce_wide<R>;
  if constexpr (kHasWideWindows<R> && !kIsa.has_masks) return reduce_narrow<R>;
  return nullptr;
}

}  // namespace

constinit const WideWindowKernels SW_ISA::wide_window_kernels{
    instance<Sum<float, float, float, false, true>>(), instance<NanDroppingMax<float>>()};

}  // namespace stridewise::impl::window
