// Layers of one tap with too few inputs or outputs for the GEMM's tile, on planes of f32.
#pragma once

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"

namespace stridewise::impl::convolution {

/// The weights that stay in registers.
inline constexpr int kMixedOutputs = 3, kMixedInputs = 4;

/// dst[output][x] = fused(sum over the inputs of weights[output][input] * src[input][x]), with a bias for
/// each output. A pitch is the elements from one plane, or one output's weights, to the next.
struct MixArgs {
  const float *src, *weights;
  float* dst;
  int64_t src_pitch, weights_pitch, dst_pitch;
  int64_t inputs, outputs, length;
  FusedEpilogue fused;
};

using MixKernel = void (*)(const MixArgs&);

SW_DECLARE_KERNELS(MixKernel, mix_kernel)

}  // namespace stridewise::impl::convolution
