// The weight gradient of small groups, with their outputs in the lanes.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// The most taps of a line, and inputs of a group, whose sums stay in registers together.
constexpr int group_gradient_taps(Isa isa) { return traits(isa).registers >= 32 ? 5 : 3; }
constexpr int group_gradient_inputs(Isa isa) { return traits(isa).specialises ? 4 : 2; }

/// Some taps of a line, and the source pixels that all of them read. Distances are in elements.
struct TapStretch {
  /// Of the first pixel and the first tap.
  int64_t src, gradient, sums;
  int64_t taps, rows, pixels;
};

/// One vector of groups. Source and gradient are read in whole vectors.
struct GroupGradientArgs {
  struct Steps {
    int64_t image, row, pixel;
  };

  const float *src, *gradient;
  Steps src_steps, gradient_steps;
  int64_t images;
  const TapStretch* stretches;
  int64_t stretch_count;
  /// For each lane, where its group starts in a vector of the source.
  int32_t index[16];
  int64_t inputs, inputs_at_once;
  /// These are added to.
  float* sums;
  int64_t gradient_per_tap, sums_per_tap, sums_per_input;
  /// These advance for each pixel of a tile.
  PrefetchCursor next_src, next_gradient;
};

using GroupGradientKernel = void (*)(GroupGradientArgs&);

SW_DECLARE_KERNELS(GroupGradientKernel, group_gradient_kernels)

}  // namespace stridewise::impl::convolution
