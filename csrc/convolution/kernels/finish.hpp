// What kernels do to a sum while it is still in a register.
#pragma once

#include <cstdint>

namespace stridewise::impl::convolution {

enum class Clamp {
  none,
  /// NaN stays NaN.
  relu,
  /// NaN becomes `low`.
  range,
};

/// result = clamp(sum + bias + addend_scale * addend). Both tensors are optional, and have the sums' type.
struct Finish {
  const void* bias;
  /// Laid out as the destination is.
  const void* addend;
  float addend_scale;
  Clamp clamp;
  float low, high;
};

}  // namespace stridewise::impl::convolution
