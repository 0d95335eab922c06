// What kernels do to a sum while it is still in a register.
#pragma once

#include <cstdint>

#include "stridewise/types.hpp"

namespace stridewise::impl::convolution {

enum class ClampMode {
  none,
  /// NaN stays NaN.
  keeping_nan,
  /// NaN becomes `low`.
  dropping_nan,
};

/// result = clamp(sum + bias + addend_scale * addend). Both tensors are optional, and have the sums' type.
struct FusedEpilogue {
  const void* bias;
  /// Laid out as the destination is.
  const void* addend;
  float addend_scale;
  ClampMode clamp;
  float low, high;
  /// What the destination holds, if not the sums' type. There is then no addend.
  data_type narrow_type{};
  /// For a destination of bytes: result = clamp((sum + bias) * scale + shift), with one of each per channel.
  const float* scales{};
  const float* shifts{};
};

}  // namespace stridewise::impl::convolution
