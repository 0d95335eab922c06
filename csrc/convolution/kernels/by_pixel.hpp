// Depthwise convolution of listed pixels.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// Some taps along one axis, and the distance between two: in bytes of the source, and in elements of the
/// weights of a vector of channels. The kernel adds those up, since on a Zen 5 one scalar load among its
/// vector loads would slow them by a third.
struct TapAxis {
  int64_t count, src, weights;
};

/// The columns and lines of a 2-D kernel that a pixel has inside the source: bit 4 * i for the i-th. A tile
/// keeps those of its other pixels in the bits between.
struct TapMask {
  uint64_t columns, lines;
};
inline constexpr int kMaskBitsPerTap = 4, kMostMaskedTaps = 64 / kMaskBitsPerTap;

struct ByPixelArgs {
  const std::byte* src;
  const float* weights;
  void* dst;
  /// Of the source: f32, or where `slides_on_narrow_types` also bf16 or f16, and the destination has the
  /// same. With AVX-512's VNNI, each may be u8 or s8.
  data_type type;
  const GemmRow* rows;
  int64_t row_count;
  /// For floats: one for each row, or null if all rows have all taps.
  const TapMask* masks;
  TapAxis planes, lines, columns;
  /// Where the first tap lies.
  int64_t first_src, first_weights;
  int64_t channels, weights_per_vector;
  FusedEpilogue fused;
  /// Source offsets of the taps that no earlier pixel has read, to prefetch for later pixels. A count of 0
  /// turns prefetching off.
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

/// Calls visit(src, weights) with the offsets of the first tap of each line.
[[gnu::always_inline]] inline void for_each_line(const ByPixelArgs& args, auto&& visit) {
  const TapAxis lines = args.lines;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    int64_t src = args.first_src + plane * args.planes.src,
            weights = args.first_weights + plane * args.planes.weights;
    for (int64_t left = lines.count; left > 0; --left, src += lines.src, weights += lines.weights)
      visit(src, weights);
  }
}

SW_DECLARE_KERNELS(ByPixelKernel, by_pixel_kernels)

}  // namespace stridewise::impl::convolution
