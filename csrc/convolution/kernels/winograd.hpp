// Winograd's transforms for 3 x 3 kernels, on f32 with channels in the lanes.
//
// A tile of m x m outputs needs n x n inputs, n = m + 2. Its outputs are A'((G g G') * (B' d B))A, where * is
// element by element; so between the transforms there are n x n planes, each a plain matrix product.
#pragma once

#include "base/isa.hpp"
#include "convolution/kernels/finish.hpp"

namespace stridewise::impl::convolution {

/// A tile's corner in the image, and which of its rows and columns exist there, a bit each.
struct Patch {
  int64_t offset;
  uint32_t rows, columns;
};

/// Between patches of an image and their values in the planes. Distances are in elements.
struct Transform {
  float* image;
  int64_t image_row, image_pixel;
  const Patch* patches;
  int64_t patch_count;
  int64_t channels;
  /// A patch's channels, rounded up to whole vectors, lie at planes + plane * plane_step + patch *
  /// patch_step.
  float* planes;
  int64_t plane_step, patch_step;
  Finish finish;
};

/// Between the nine taps of `length` weights (whole vectors) and their planes.
struct WeightTransform {
  float* taps;
  int64_t tap_step;
  float* planes;
  int64_t plane_step;
  int64_t length;
};

struct WinogradKernels {
  /// B' d B. What does not exist reads as zero.
  void (*from_inputs)(const Transform&);
  /// A' m A, finished.
  void (*to_outputs)(const Transform&);
  /// G g G'.
  void (*from_weights)(const WeightTransform&);
  /// The weight gradient runs the last two the other way: A y A', and G' m G.
  void (*from_outputs)(const Transform&);
  void (*to_weights)(const WeightTransform&);
};

struct WinogradTable {
  WinogradKernels of_2x2, of_4x4;
};

SW_DECLARE_KERNELS(WinogradTable, winograd_kernels)

}  // namespace stridewise::impl::convolution
