// The second half of overlap-add, also known as col2im.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// Neighbouring columns that land side by side. Distances are in elements.
struct Landing {
  int64_t column, dst, length;
};

/// dst[rows[r].dst + landing.dst + i] += products[r * pitch + landing.column + i], a row at a time.
struct OverlapAddArgs {
  const void* products;
  int64_t pitch;
  void* dst;
  const GemmRow* rows;
  int64_t row_count;
  const Landing* landings;
  int64_t landing_count;
};

struct OverlapKernels {
  void (*f32)(const OverlapAddArgs&);
  void (*f64)(const OverlapAddArgs&);
};

SW_DECLARE_KERNELS(OverlapKernels, overlap_kernels)

}  // namespace stridewise::impl::convolution
