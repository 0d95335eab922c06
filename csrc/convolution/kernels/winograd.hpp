// Winograd's transforms, on f32 with channels in the lanes.
//
// Along one axis, m outputs of a kernel of r taps need n = m + r - 1 inputs. They are A'((G g) * (B' d)),
// where * is element by element; so between the transforms there are n planes, each a plain matrix product.
#pragma once

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"

namespace stridewise::impl::convolution {

/// A tile's corner in the image, and which of its rows and columns exist there, a bit each.
struct Patch {
  int64_t offset;
  uint32_t rows, columns;
};

/// Between patches of an image and their values in the planes. Distances are in elements. Along one axis a
/// patch is a single row, and the planes may then overwrite it.
struct WinogradArgs {
  float* image;
  int64_t image_row, image_pixel;
  const Patch* patches;
  int64_t patch_count;
  int64_t channels;
  /// A patch's channels, rounded up to whole vectors, lie at planes + plane * plane_step + patch *
  /// patch_step.
  float* planes;
  int64_t plane_step, patch_step;
  FusedEpilogue fused;
  /// How many of a patch's last rows and columns are prefetched: those that no earlier patch has, or none.
  int64_t prefetched = 0;
};

struct WinogradKernels {
  using Kernel = void (*)(const WinogradArgs&);

  /// B' d. What does not exist reads as zero.
  Kernel from_inputs;
  /// A' m, through the fused epilogue.
  Kernel to_outputs;
  /// G g.
  Kernel from_weights;
  /// The weight gradient runs the last two the other way: A y, and G' m.
  Kernel from_outputs, to_weights;
};

/// Whether n points and r taps make a tile along so many axes. Any other loses too much, in speed or
/// accuracy.
constexpr bool is_winograd_tile(int64_t points, int64_t taps, int64_t axes) {
  return points == 8 ? axes == 1 && taps >= 3 && taps <= 5 : taps >= 2 && taps < points;
}

/// For a tile along one axis, or two alike.
using WinogradFinder = WinogradKernels (*)(int64_t points, int64_t taps, int64_t axes);

SW_DECLARE_KERNELS(WinogradFinder, winograd_kernels)

}  // namespace stridewise::impl::convolution
