// Plain sums and maxima of f32 under windows too large to unroll, for `rows` and `pixels` on AVX-512. They
// wait for the cache, which is quickest in long stretches, so up to 16 vectors of a position go together.
#pragma once

#include "window/kernels/across.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
inline constexpr bool kHasWideWindows =
    kIsa.has_masks && R::kClamps && R::kMostUnrolled > 0 && !R::kWeighs && !R::kOneTap;

struct Walk {
  int64_t count = 1, stride = 0;
};

/// The taps of one output. A pass along one axis has a single layer and line.
struct WideWindow {
  Walk layers, lines, taps;
  /// Or 0.
  float divisor;
};

/// `length` elements of each of some positions, which lie `dst_stride` apart in the result.
template <class R, int Vectors>
void reduce_vectors(const WideWindow& window, const Prefetch& given, const float* src, float* dst,
                    int64_t length, Walk positions, int64_t dst_stride) {
  const Part last = first_lanes(static_cast<int>(length) - (Vectors - 1) * R::kStep);
  const auto [layers, lines, taps, divisor] = window;
  const Prefetch ahead = given;
  const int64_t fresh_lines = ahead.src != 0 ? ahead.fresh_lines : 0;
  for (int64_t n = positions.count; n > 0; --n, src += positions.stride, dst += dst_stride) {
    Floats states[Vectors];
    SW_UNROLL for (Floats& state : states) state = R::identity();
    for (int64_t layer = 0; layer < layers.count; ++layer) {
      const float* line = src + layer * layers.stride;
      for (int64_t l = lines.count; l > 0; --l, line += lines.stride) {
        const int64_t fresh = l <= fresh_lines ? ahead.fresh_taps : 0;
        const float* tap = line;
        for (int64_t t = taps.count; t > 0; --t, tap = opaque(tap + taps.stride)) {
          in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
            states[v] = R::merge(states[v], load(tap + v * R::kStep, part));
          });
          if (t <= fresh) [[unlikely]]
            prefetch_past<Vectors * R::kStep>(tap, ahead.src);
        }
      }
    }
    if (R::kDivides && divisor > 0) {
      SW_UNROLL for (Floats& state : states) state /= divisor;
    }
    in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { store(dst + v * R::kStep, states[v], part); });
    if (ahead.dst != 0) [[unlikely]]
      prefetch_past<Vectors * R::kStep>(dst, ahead.dst);
  }
}

/// The same for any length above two vectors.
template <class R>
[[gnu::noinline]] void reduce_wide(const WideWindow& window, const Prefetch& ahead, const float* src,
                                   float* dst, int64_t length, Walk positions, int64_t dst_stride) {
  constexpr int kMost = 16, kFull = kMost * R::kStep;
  const auto reduce = [&](int64_t at, int64_t size, Walk walk, int64_t stride) SW_LAMBDA {
    [&]<int... V>(std::integer_sequence<int, V...>) SW_LAMBDA {
      static constexpr decltype(&reduce_vectors<R, 3>) kFromThree[] = {reduce_vectors<R, V + 3>...};
      kFromThree[(size - 1) / R::kStep - 2](window, ahead, src + at, dst + at, size, walk, stride);
    }(std::make_integer_sequence<int, kMost - 2>{});
  };
  if (length <= kFull) return reduce(0, length, positions, dst_stride);
  // The last two groups share what is left, so that neither is small.
  const int64_t full = length % kFull == 0 ? length / kFull : length / kFull - 1,
                rest = length - full * kFull, half = (rest + R::kStep - 1) / R::kStep / 2 * R::kStep;
  for (int64_t n = positions.count; n > 0; --n, src += positions.stride, dst += dst_stride) {
    if (full > 0) reduce(0, kFull, {full, kFull}, kFull);
    if (rest > 0) reduce(length - rest, half, {}, 0), reduce(length - rest + half, rest - half, {}, 0);
  }
}

/// Makes output o, and those after it up to `end` that are alike, if they have the vectors and the loads to
/// repay the calls. Returns how many it made.
template <class R>
SW_INLINE int64_t try_wide_windows(const PassArgs& args, const WideWindow& window, const float* src,
                                   float* dst, int64_t o, int64_t end) {
  const Taps& taps = args.taps;
  const int64_t alike = max<int64_t>(alike_from(taps, o, end), 1),
                joined = is_one_run(taps, args.length) ? alike : 1, length = joined * args.length,
                loads = window.layers.count * window.lines.count * window.taps.count * length / R::kStep;
  // Three vectors hardly hide an addition's latency. If they are whole, a group of outputs does better.
  const bool is_narrow = length <= 2 * R::kStep || (length == 3 * R::kStep && alike >= R::kGroup);
  if (is_narrow || loads <= 32 || args.clamp.applies || args.prefetch.streams) return 0;
  reduce_wide<R>(window, args.prefetch, src, dst, length, {joined == 1 ? alike : 1, taps.regular.src_stride},
                 taps.dst_stride);
  return alike;
}

}  // namespace
}  // namespace stridewise::impl::window
