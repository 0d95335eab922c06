// The matrix product behind every dense convolution: source words are broadcast, weights fill the lanes.
#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"

namespace stridewise::impl::convolution {

/// Rows that the tile holds in registers, and the most vectors of columns beside them.
inline constexpr int kTileRows = 6;
constexpr int tile_vectors(Isa isa) { return traits(isa).tile_vectors; }

/// A sum of so few words in short runs, as in a first layer, takes no longer than setting up its tile.
inline constexpr int64_t kMostShallowWords = 64;
[[gnu::always_inline]] constexpr bool is_shallow(int64_t words, int64_t runs) {
  return words <= kMostShallowWords && words <= 16 * runs;
}

/// A stretch of the sum. A word is one f32 or f64, two 16-bit values or four bytes.
struct Run {
  /// In bytes, from a row's source and from the weights.
  int64_t src, weights;
  /// In words, at least 1.
  int64_t length;
};

/// Where a row's source starts, in bytes, and where its results go, in elements.
struct Row {
  int64_t src, dst;
};

/// dst[row][column] = finish(sum over runs and words of src[row][word] * weights[word][column])
struct Product {
  const std::byte* src;
  /// Each word has `columns`, rounded up to whole vectors.
  const std::byte* weights;
  void* dst;
  const Row* rows;
  int64_t row_count;
  const Run* runs;
  int64_t run_count;
  /// Bytes from one word of a source row to the next.
  int64_t src_step;
  /// At most tile_vectors vectors.
  int64_t columns;
  Finish finish;
  /// Memory that a later call needs, and its size: it is fetched a little at a time.
  const std::byte* upcoming;
  int64_t upcoming_bytes;
  /// The destination or the addend, if its rows are worth fetching while their sums are computed.
  const void* far_results = nullptr;
  /// For the narrow kernel, each column has its words side by side, and the next starts so many further on.
  int64_t column_step = 0;
  /// In f32, the bias may belong to the rows.
  bool is_bias_by_row = false;
  /// Words from one row of the weights to the next, if there is a gap between them.
  int64_t weights_pitch = 0;
};

using ProductKernel = void (*)(const Product&);

struct TileKernels {
  ProductKernel f32, f64;
  /// The sums are int32.
  ProductKernel s16_pairs;
  /// For CPUs with VNNI, where the source's bytes are unsigned and the weights' signed, and with BF16.
  ProductKernel byte_quads = nullptr, bf16_pairs = nullptr;
};

SW_DECLARE_KERNELS(TileKernels, tile_kernels)

/// In f32, for up to so many columns.
constexpr int narrow_columns(Isa isa) { return traits(isa).registers >= 32 ? 4 : 3; }
SW_DECLARE_KERNELS(ProductKernel, narrow_kernel)

}  // namespace stridewise::impl::convolution
