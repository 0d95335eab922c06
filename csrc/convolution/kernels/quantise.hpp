// Finishing bytes whose sums a kernel has left in scratch.
#pragma once

#include "convolution/kernels/fused_epilogue.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {

struct QuantiseKernels {
  /// The sums are f32 or s32, and have their bias. Each column has a scale and a shift, or `by_row` each row.
  void (*run)(const CopyBlock&, data_type sum, const FusedEpilogue&, bool by_row);
};

SW_DECLARE_KERNELS(QuantiseKernels, quantise_kernels)

}  // namespace stridewise::impl::convolution
