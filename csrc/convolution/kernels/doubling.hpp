// Transposed depthwise 3 x 3 at a stride of 2, with its four phases in one pass.
#pragma once

#include <cstdint>

#include "base/isa.hpp"

namespace stridewise::impl::convolution {

/// Two rows of the result, in f32 with channels last. Positions count from the start of the padding, so
/// source pixel x reaches 2 x, 2 x + 1 and 2 x + 2. Distances are in elements.
struct DoublingArgs {
  /// Pixel 0 of the row whose last tap reaches the upper result, and of the next. Null if there is no such
  /// row.
  const float* src[2];
  /// Position `begin` of each result, or null if it is not wanted.
  float* dst[2];
  int64_t inputs, begin, end, channels, src_step, dst_step;
  /// For each tap: its first vector of channels, and the distance to the next.
  const float* weights[3][3];
  int64_t weight_steps[3][3];
};

using DoublingKernel = void (*)(const DoublingArgs&);

SW_DECLARE_KERNELS(DoublingKernel, doubling_kernel)

}  // namespace stridewise::impl::convolution
