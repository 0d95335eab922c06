// Depthwise convolution of listed pixels.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// Bytes from a pixel's source, and elements from the weights of a vector of channels.
struct PixelTap {
  int64_t src, weights;
};

/// Bit t says whether a pixel has tap t inside the source.
using TapMask = uint64_t;
inline constexpr int kMostMaskedTaps = 64;

struct ByPixelArgs {
  const std::byte* src;
  const float* weights;
  void* dst;
  /// Of the source: f32, or where `slides_on_narrow_types` also bf16 or f16, and the destination has the
  /// same. With AVX-512's VNNI, each may be u8 or s8.
  data_type type;
  const GemmRow* rows;
  int64_t row_count;
  /// For floats: one for each row, and that of a row with all the listed taps.
  const TapMask* masks;
  TapMask whole_mask;
  const PixelTap* taps;
  int64_t tap_count;
  int64_t channels, weights_per_vector;
  FusedEpilogue fused;
  /// The sources of the taps that no earlier pixel has read. Later pixels' are prefetched, if there are any.
  int64_t new_taps[8];
  int new_tap_count;
  /// For bytes: one zero point for each channel or null, and scratch for each 64 channels.
  const int32_t* zero_points;
  std::byte* byte_blocks;
};

inline constexpr int64_t kByteBlockChannels = 64;

/// A ByteBlock's 13 vectors, and one for each tap.
[[gnu::always_inline]] constexpr int64_t byte_block_bytes(int64_t weights_per_vector) {
  return 13 * kByteBlockChannels + 4 * weights_per_vector;
}

struct ByPixelKernel {
  void (*run)(const ByPixelArgs&);
  /// Comes before any `run` on bytes, which may then take `joined` neighbouring pixels for a single one.
  void (*fill_byte_blocks)(const ByPixelArgs&, int64_t joined);
};

SW_DECLARE_KERNELS(ByPixelKernel, by_pixel_kernels)

}  // namespace stridewise::impl::convolution
