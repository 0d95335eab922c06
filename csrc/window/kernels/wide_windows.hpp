// Plain sums and maxima of f32 under windows too large to unroll, for `rows` and `pixels`. One call makes all
// the outputs that are alike. AVX2 has them only for pixels of a few vectors.
#pragma once

#include "window/kernels/across.hpp"

namespace stridewise::impl::window {

struct Walk {
  int64_t count = 1, stride = 0;
};

/// The taps of one output. A pass along one axis has a single layer and line.
struct WideWindow {
  Walk layers, lines, taps;
  /// 0 unless the pass divides.
  float divisor;
};

/// `length` elements at each of some positions.
struct Stretch {
  const float* src;
  float* dst;
  int64_t length, count, src_stride, dst_stride;
  /// Whether `dst` already holds the result of earlier taps.
  bool continues = false;
};

/// The stretch must be short, have more than two vectors, or be one that `groups_pixels`, so only a short one
/// is less than a vector. On AVX2 its length is at most `kLongestOverlappedPixel`.
using WideWindowFunction = void (*)(const PassArgs&, const WideWindow&, const Stretch&);

struct WideWindowKernels {
  WideWindowFunction sum, nan_dropping_max;
};

SW_DECLARE_KERNELS(WideWindowKernels, wide_window_kernels)

namespace {

template <class R>
inline constexpr bool kHasWideWindows =
    kIsa.specialises && R::kClamps && R::kMostUnrolled > 0 && !R::kWeighs && !R::kOneTap;

inline constexpr int64_t kFewestWideLoads = 32, kRowsInGroup = 4;
inline constexpr int kNarrowVectorsAtOnce = 6;

/// Whether it is a few vectors under a few taps on one line. The CPU overlaps such sums itself.
SW_INLINE bool is_short(const WideWindow& window, int64_t length) {
  return length <= kLongestOverlappedPixel && window.layers.count * window.lines.count == 1 &&
         window.taps.count <= kMostOverlappedTaps;
}

/// Whether windows that start `stride` apart share taps.
SW_INLINE bool overlaps(const WideWindow& window, int64_t stride) {
  return stride < window.taps.count * window.taps.stride;
}

/// Whether `count` positions of one or two vectors are enough to go several at a time.
SW_INLINE bool groups_pixels(int64_t length, int64_t count) {
  constexpr int kStep = kLanes<float>;
  return length >= kStep && length <= 2 * kStep && count * (length > kStep ? 2 : 1) >= kNarrowVectorsAtOnce;
}

/// Makes output o, and those after it up to `end` that are alike, if they have the loads to repay a call.
/// Returns how many it made.
template <class R>
SW_INLINE int64_t try_wide_windows(const PassArgs& args, const WideWindow& window, const float* src,
                                   float* dst, int64_t o, int64_t end) {
  const Taps& taps = args.taps;
  // Such outputs would each need a call.
  if (!kIsa.has_masks && taps.regular.period != 1) return 0;
  const int64_t length = args.length, vectors = (length + R::kStep - 1) / R::kStep,
                alike = max<int64_t>(alike_from(taps, o, end), 1),
                lines = window.layers.count * window.lines.count;
  // A few vectors do not hide an addition's latency, and do better in groups of outputs. Three that straddle
  // cache lines are slow enough anyway.
  const bool is_wide =
      groups_pixels(length, alike) ||
      (vectors > 2 && (kIsa.has_masks ? length != 3 * R::kStep || !overlaps(window, taps.regular.src_stride)
                                      : length <= kLongestOverlappedPixel));
  // Groups of rows have their own order of sums, which must not depend on streaming. Their result is small
  // anyway.
  const bool streams = args.prefetch.streams && !(kIsa.has_masks && window.lines.count >= kRowsInGroup &&
                                                  !overlaps(window, taps.regular.src_stride));
  if (!(is_wide || is_short(window, length)) ||
      lines * window.taps.count * alike * vectors < kFewestWideLoads ||
      (alike > 1 && is_one_run(taps, length)) || args.clamp.applies || streams)
    return 0;
  const WideWindowKernels& kernels = SW_ISA::wide_window_kernels;
  (R::kDivides ? kernels.sum : kernels.nan_dropping_max)(
      args, window, {src, dst, length, alike, taps.regular.src_stride, taps.dst_stride});
  return alike;
}

}  // namespace
}  // namespace stridewise::impl::window
