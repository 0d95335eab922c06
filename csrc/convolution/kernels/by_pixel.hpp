// Depthwise convolution of listed pixels that have the same taps.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// Bytes from a pixel's source, and elements from the weights of a vector of channels.
struct PixelTap {
  int64_t src, weights;
};

struct ByPixelArgs {
  const std::byte* src;
  const float* weights;
  void* dst;
  /// Of both tensors: f32, or where `slides_on_narrow_types` also bf16 or f16.
  data_type type;
  const GemmRow* rows;
  int64_t row_count;
  const PixelTap* taps;
  int64_t tap_count;
  int64_t channels, weights_per_vector;
  FusedEpilogue fused;
  /// The sources of the taps that no earlier pixel has read. Later pixels' are prefetched, if there are any.
  int64_t new_taps[8];
  int new_tap_count;
};

struct ByPixelKernel {
  void (*run)(const ByPixelArgs&);
};

SW_DECLARE_KERNELS(ByPixelKernel, by_pixel_kernels)

}  // namespace stridewise::impl::convolution
