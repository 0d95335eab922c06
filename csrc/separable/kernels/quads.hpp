// A pass along rows of bytes that takes four taps in one instruction. It needs AVX-512 VNNI.
#pragma once

#include "separable/kernels/fold.hpp"

namespace stridewise::impl::separable {

/// A weight is this many signed bytes, in base 256.
inline constexpr int kDigits = 3;

/// From bytes to bytes, for pixels of up to four channels; otherwise as `transposed`. The tables count quads
/// of pixels, which start at multiples of four. Each quad has kDigits words of weights.
void weigh_quads(const Pass& pass);

}  // namespace stridewise::impl::separable
