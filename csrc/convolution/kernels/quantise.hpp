// Finishing bytes whose sums a kernel has left in scratch.
#pragma once

#include "convolution/kernels/fused_epilogue.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {

struct QuantiseKernels {
  /// Each row is a pixel's channels, whose sums are f32 or s32 and have their bias.
  void (*run)(const CopyBlock&, data_type sum, const FusedEpilogue&);
};

SW_DECLARE_KERNELS(QuantiseKernels, quantise_kernels)

}  // namespace stridewise::impl::convolution
