// The weight gradient with neighbouring pixels in the lanes.
#pragma once

#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

/// The sums that stay in registers: those of so many outputs by so many lines, or more lines of a lone
/// output.
inline constexpr int kPlaneTileOutputs = 3, kPlaneTileLines = 4, kLoneOutputLines = 9;

/// An axis that is summed over, with its strides in elements.
struct SummedAxis {
  int64_t size, src, gradient;
};

/// Adds, for each output and line, the sum of src * gradient over three axes and a row's `length` elements to
/// sums[output * sums_pitch + line].
struct PlaneGradientArgs {
  const void *src, *gradient;
  void* sums;
  SummedAxis images, slices, rows;
  int64_t length;
  const ThinLine* lines;
  int64_t line_count;
  int64_t outputs, gradient_pitch, sums_pitch;
};

struct PlaneGradientKernels {
  void (*f32)(const PlaneGradientArgs&);
  void (*f64)(const PlaneGradientArgs&);
};

SW_DECLARE_KERNELS(PlaneGradientKernels, plane_gradient_kernels)

}  // namespace stridewise::impl::convolution
