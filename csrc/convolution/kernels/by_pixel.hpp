// Depthwise convolution of listed pixels, and that of groups of one vector.
#pragma once

#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// The distance between two taps along one axis: in bytes of the source, and in elements of the weights of a
/// vector of channels. The kernel adds those up, since on a Zen 5 one scalar load among its vector loads
/// would slow them by a third.
struct TapStep {
  int64_t src, weights;
};

/// Pixels that have the same taps inside the source.
struct PixelRun {
  const GemmRow* rows;
  int64_t row_count, channels;
  /// How many taps there are along each axis. If there are none at all, `planes` is 0.
  int64_t planes, lines, columns;
  /// From tap 0 to the first of them, from past a line's end to the next line, and likewise for a plane.
  TapStep first, to_line, to_plane;
};

/// The pixels in a tile. Floats of one vector (up to two on AVX-512) take the larger number, to hide the
/// latency of their sums, and so do bytes that share a vector.
inline constexpr int64_t kPixelsInTile = 4, kNarrowPixelsInTile = 8;

struct ByPixelArgs {
  const std::byte* src;
  const float* weights;
  void* dst;
  /// Of the source: f32, or where `slides_on_narrow_types` also bf16 or f16, and the destination has the
  /// same. With AVX2, or AVX-512's VNNI, each may be u8 or s8.
  data_type type;
  /// The rows of each run follow those of the one before.
  const PixelRun* runs;
  int64_t run_count;
  /// In bytes, from one tap of a line to the next.
  int64_t column;
  int64_t channels, weights_per_vector;
  /// Unless it is 0, each vector of f32 is a group, whose every input has weights for the whole vector.
  int64_t weights_per_input;
  /// All runs go through so many channels before the next.
  int64_t slice;
  /// Only without masks: whether tiles have at most two pixels.
  bool in_pairs;
  /// For bytes: how many pixels share a vector. Its block has their channels in each piece.
  int64_t sharing;
  FusedEpilogue fused;
  /// The rows before `last_prefetching` prefetch for those `rows_ahead` further on: at
  /// the source offsets of the taps that no earlier pixel has read.
  const GemmRow* last_prefetching;
  int64_t rows_ahead, new_taps[8];
  int new_tap_count;
  /// So many neighbouring outputs start their windows within a cache line, and share their prefetches.
  int64_t pixels_in_line;
  /// For bytes: one zero point for each channel or null, and scratch for each vector of them. Of a vector's
  /// weights, only those from the first that any run has to the last are laid out there.
  const int32_t* zero_points;
  std::byte* byte_blocks;
  struct {
    int64_t begin, end;
  } used_weights;
};

/// A ByteBlock's 13 vectors, and one for each tap.
[[gnu::always_inline]] constexpr int64_t byte_block_bytes(Isa isa, int64_t weights_per_vector) {
  return 13 * int64_t{traits(isa).vector_bytes} + 4 * weights_per_vector;
}

struct ByPixelKernel {
  void (*run)(const ByPixelArgs&);
  /// Comes before any `run` on bytes.
  void (*fill_byte_blocks)(const ByPixelArgs&);
};

SW_DECLARE_KERNELS(ByPixelKernel, by_pixel_kernels)

}  // namespace stridewise::impl::convolution
