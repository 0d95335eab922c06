// The indirect GEMM behind every dense convolution: source words are broadcast, weights fill the lanes.
#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"

namespace stridewise::impl::convolution {

/// Rows that the tile holds in registers, and the most vectors of columns beside them.
inline constexpr int kTileRows = 6;
constexpr int tile_vectors(Isa isa) { return traits(isa).tile_vectors; }

/// On AVX2, tiles in f32 also come with three vectors by four rows, and four by two.
[[gnu::always_inline]] constexpr bool has_wide_tiles(Isa isa) {
  return traits(isa).specialises && traits(isa).registers == 16;
}
[[gnu::always_inline]] constexpr int wide_tile_rows(int64_t vectors) { return vectors == 3 ? 4 : 2; }

/// Whether tiles in f32 can store f16.
constexpr bool stores_halves(Isa isa) { return traits(isa).specialises; }

/// Whether tiles in f32 mask the last vector of weights that are not packed.
[[gnu::always_inline]] constexpr bool reads_part_of_row(Isa isa) {
  return traits(isa).narrowest_masked_load <= 4;
}

/// A K of so few words in short segments, as in a first layer, takes no longer than setting up its tile.
inline constexpr int64_t kMostShallowWords = 64;
[[gnu::always_inline]] constexpr bool is_shallow(int64_t words, int64_t k_segments) {
  return words <= kMostShallowWords && words <= 16 * k_segments;
}

/// A contiguous part of K, the axis that is summed over. A word is one f32 or f64, two 16-bit values or four
/// bytes.
struct KSegment {
  /// In bytes, from a row's source and from the weights.
  int64_t src, weights;
  /// In words, at least 1.
  int64_t length;
};

/// Where a row's source starts, in bytes, and where its results go, in elements.
struct GemmRow {
  int64_t src, dst;
};

/// dst[row][column] = fused(sum over K segments and their words of src[row][word] * weights[word][column])
struct GemmArgs {
  const std::byte* src;
  /// A row for each word of K, of `columns` rounded up to whole vectors.
  const std::byte* weights;
  void* dst;
  const GemmRow* rows;
  int64_t row_count;
  const KSegment* k_segments;
  int64_t k_segment_count;
  /// Bytes from one word of a source row to the next.
  int64_t src_step;
  /// At most `tile_vectors` vectors, or four if the kernel `has_wide_tiles`.
  int64_t columns;
  FusedEpilogue fused;
  /// Memory that a later call needs. Its prefetches are spread over the steps of K.
  const std::byte* prefetch_from;
  int64_t prefetch_bytes;
  /// The destination or the addend, if its rows are worth prefetching while their sums are computed.
  const void* prefetch_dst = nullptr;
  /// For the narrow kernel, each column has its words side by side, and the next starts so many further on.
  int64_t column_step = 0;
  /// With sums in f32, the bias may belong to the rows.
  bool is_bias_by_row = false;
  /// Words from one row of the weights to the next, if they are not packed. They are read in whole
  /// vectors, unless `reads_part_of_row`.
  int64_t weights_pitch = 0;
  /// For u8s8_dot and bf16_pairs: the bytes of a partial word that follows the last K segment, which must
  /// have a whole one. The words must be contiguous, and the weights be packed.
  int tail_bytes = 0;
  /// Whether tiles with a short K prefetch a bf16 destination. That costs a tenth if it is in cache already.
  bool prefetches_bfloats = false;
  /// In f32: whether the whole problem has one row, which may then be summed in an order of its own.
  bool is_lone_row = false;
};

/// The next address to prefetch, and the bytes that it advances in each turn of a kernel's loop.
struct PrefetchCursor {
  const std::byte* next;
  int64_t step;
};

using GemmKernel = void (*)(const GemmArgs&);

struct GemmKernels {
  GemmKernel f32, f64;
  /// The sums are int32.
  GemmKernel s16_pairs;
  /// For CPUs with VNNI, where the source's bytes are unsigned and the weights' signed, and with BF16.
  GemmKernel u8s8_dot = nullptr, bf16_pairs = nullptr;
  /// As `bf16_pairs` for one row, one K segment and any number of columns. The weights are not paired: the
  /// segment's length counts their rows, which lie `weights_pitch` elements apart.
  GemmKernel bf16_row = nullptr;
};

SW_DECLARE_KERNELS(GemmKernels, gemm_kernels)

/// The narrow kernel takes up to so many columns: several of f32, or one of f64.
constexpr int narrow_columns(Isa isa, int64_t word_bytes) {
  return word_bytes == 8 ? 1 : traits(isa).registers >= 32 ? 4 : 3;
}

struct NarrowKernels {
  GemmKernel f32, f64;
};
SW_DECLARE_KERNELS(NarrowKernels, narrow_kernels)

}  // namespace stridewise::impl::convolution
