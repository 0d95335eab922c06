// The loop over a run's taps, which the tiles of `by_pixel` share.
#pragma once

#include "convolution/kernels/by_pixel.hpp"
#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Calls visit(src, weights) for each tap, counting from those of the first.
template <class Weight>
SW_INLINE void for_each_tap(const ByPixelArgs& args, const PixelRun& run, int64_t src, const Weight* weights,
                            auto&& visit) {
  using simd::opaque;
  constexpr int kStep = simd::kLanes<float>;
  for (int64_t planes = run.planes; planes > 0;) {
    const PixelRun& taps = *opaque(&run);
    const int64_t column = args.column, length = taps.columns * kStep;
    const TapStep to_line = taps.to_line;
    int64_t lines = taps.lines;
    do {
      const Weight* const end = weights + length;
      do {
        visit(src, weights);
        src = opaque(src + column), weights = opaque(weights + kStep);
      } while (weights != end);
      src += to_line.src, weights += to_line.weights;
    } while (--lines > 0);
    if (--planes == 0) [[likely]]
      return;
    src += opaque(&run)->to_plane.src, weights += opaque(&run)->to_plane.weights;
  }
}

}  // namespace
}  // namespace stridewise::impl::convolution
