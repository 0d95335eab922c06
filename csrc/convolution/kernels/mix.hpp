// Layers with too few inputs or outputs for the GEMM's tile, on planes of f32.
#pragma once

#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

/// The weights that stay in registers.
inline constexpr int kMixedOutputs = 3, kMixedLines = 4;

/// dst[output][x] = fused(sum over the lines of weights[output][line.weights] * src[line.src + x]), with a
/// bias for each output. A pitch is the elements from one output to the next, or in `src` from one group.
struct MixArgs {
  const float *src, *weights;
  float* dst;
  int64_t src_pitch, weights_pitch, dst_pitch;
  /// Outputs are counted in each group.
  int64_t groups, outputs, length;
  const ThinLine* lines;
  int64_t line_count;
  /// A line reads 0 unless x + line.shift lies in [begin, end). No shift is negative.
  int64_t begin, end, largest_shift;
  FusedEpilogue fused;
};

using MixKernel = void (*)(const MixArgs&);

SW_DECLARE_KERNELS(MixKernel, mix_kernel)

}  // namespace stridewise::impl::convolution
