// Plain sums and maxima of f32 under windows too large to unroll, for `rows` and `pixels` on AVX-512. One
// call makes all the outputs that are alike. They wait for the cache, which is quickest in long stretches, so
// up to 16 vectors of a position go together.
#pragma once

#include "window/kernels/across.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
inline constexpr bool kHasWideWindows =
    kIsa.has_masks && R::kClamps && R::kMostUnrolled > 0 && !R::kWeighs && !R::kOneTap;

inline constexpr int64_t kFewestWideLoads = 32;

struct Walk {
  int64_t count = 1, stride = 0;
};

/// The taps of one output. A pass along one axis has a single layer and line.
struct WideWindow {
  Walk layers, lines, taps;
  /// Or 0.
  float divisor;
};

/// `length` elements at each of some positions.
struct Stretch {
  const float* src;
  float* dst;
  int64_t length, count, src_stride, dst_stride;
};

template <class R, int Vectors, bool IsOneLine = false>
[[gnu::noinline]] void reduce_vectors(const PassArgs& args, const WideWindow& window,
                                      const Stretch& stretch) {
  const R reducer(args);
  const decltype(R::weight(args.taps, 0)) no_weight{};
  const Part last = first_lanes(static_cast<int>(stretch.length) - (Vectors - 1) * R::kStep);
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
    for (int64_t layer = 0; layer < (IsOneLine ? 1 : window.layers.count); ++layer) {
      const float* line = src + layer * window.layers.stride;
      for (int64_t l = lines.count; l > 0; --l, line += lines.stride) {
        const float* tap = line;
        const auto add_next = [&]() SW_LAMBDA {
          in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
            states[v] = join_loaded(reducer, states[v], tap + v * R::kStep, no_weight, part);
          });
          tap = opaque(tap + taps.stride);
        };
        int64_t t = taps.count;
        for (; Vectors <= 3 && t >= 4; t -= 4) add_next(), add_next(), add_next(), add_next();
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
    in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { store(dst + v * R::kStep, states[v], part); });
    if (dst_ahead != 0) [[unlikely]]
      prefetch_past<Vectors * R::kStep>(dst, dst_ahead);
  }
}

/// For any length above two vectors.
template <class R>
[[gnu::noinline]] void reduce_wide(const PassArgs& args, const WideWindow& window, const Stretch& all) {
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

/// Makes output o, and those after it up to `end` that are alike, if they have the loads to repay a call.
/// Returns how many it made.
template <class R>
SW_INLINE int64_t try_wide_windows(const PassArgs& args, const WideWindow& window, const float* src,
                                   float* dst, int64_t o, int64_t end) {
  const Taps& taps = args.taps;
  const int64_t length = args.length, vectors = (length + R::kStep - 1) / R::kStep,
                alike = max<int64_t>(alike_from(taps, o, end), 1),
                lines = window.layers.count * window.lines.count;
  // A few vectors do not hide an addition's latency, and do better in groups of outputs. The exceptions are
  // three that straddle cache lines, and short windows on one line, which the CPU overlaps itself.
  const bool is_short = vectors <= 3 && lines == 1 && window.taps.count <= kMostOverlappedTaps;
  if ((!is_short && (vectors <= 2 || length == 3 * R::kStep)) ||
      lines * window.taps.count * alike * vectors < kFewestWideLoads ||
      (alike > 1 && is_one_run(taps, length)) || args.clamp.applies || args.prefetch.streams)
    return 0;
  const Stretch stretch{src, dst, length, alike, taps.regular.src_stride, taps.dst_stride};
  if (is_short) {
    with_constant<3>(vectors,
                     [&](auto known) SW_LAMBDA { reduce_vectors<R, known, true>(args, window, stretch); });
  } else {
    reduce_wide<R>(args, window, stretch);
  }
  return alike;
}

}  // namespace
}  // namespace stridewise::impl::window
