// Transposed depthwise convolution of up to twice the stride in taps, with the pixels of a row in order.
#pragma once

#include <cstdint>

#include "base/isa.hpp"

namespace stridewise::impl::convolution {

/// Along the rows of a job, in f32 with channels last. Positions count from the start of the padding, so tap
/// k of source pixel x reaches x * stride + k. Distances are in elements.
struct PhaseRow {
  int64_t taps, inputs, begin, end, channels, src_step, dst_step;
  /// One for each channel, or null.
  const float* bias;
};

/// One row of the result.
struct AllPhasesArgs : PhaseRow {
  int64_t stride = 0;
  /// Pixel 0 of the last source row that reaches this one.
  const float* src = nullptr;
  /// For each tap of that row, `weights_step` apart: all channels, in whole vectors.
  const float* weights = nullptr;
  int64_t weights_step = 0;
  /// How many source rows reach it, up to two, and the steps to the one before.
  int64_t lines = 0, src_line = 0, weights_line = 0;
  /// Position `begin` of the result.
  float* dst = nullptr;
};

using AllPhasesKernel = void (*)(const AllPhasesArgs&);

SW_DECLARE_KERNELS(AllPhasesKernel, all_phases_kernel)

}  // namespace stridewise::impl::convolution
