// Depthwise convolution three taps wide, with all of a vector's weights in registers.
#pragma once

#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

struct RollingKernels {
  /// Does what `slide` does, for f32 channels, at least one line, and one segment of three taps. Null except
  /// on AVX2, where `slide` holds too few outputs to pay for setting up each vector.
  void (*roll)(const Slide&);
};

SW_DECLARE_KERNELS(RollingKernels, rolling_kernels)

}  // namespace stridewise::impl::convolution
