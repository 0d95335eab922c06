// Transposed depthwise 2 x 2, 3 x 3 or 4 x 4 at a stride of 2, with its four phases in one pass.
#pragma once

#include "convolution/kernels/all_phases.hpp"

namespace stridewise::impl::convolution {

/// Two rows of the result.
struct DoublingArgs : PhaseRow {
  /// Pixel 0 of the row whose tap 2 reaches the upper result, and of the next. Null if there is no such row.
  const float* src[2]{};
  /// Position `begin` of each result, or null if it is not wanted.
  float* dst[2]{};
  /// For each tap: its first vector of channels, and the distance to the next.
  const float* weights[4][4]{};
  int64_t weight_steps[4][4]{};
};

using DoublingKernel = void (*)(const DoublingArgs&);

SW_DECLARE_KERNELS(DoublingKernel, doubling_kernel)

}  // namespace stridewise::impl::convolution
