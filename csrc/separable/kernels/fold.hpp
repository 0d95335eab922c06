// Kernels that filter rows along one axis. They differ in what a vector's lanes hold.
#pragma once

#include "base/isa.hpp"
#include "separable/kernels/chunk.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl::separable {

/// How an output comes from its taps.
enum class Fold { weigh, max };

/// A source row that contributes to an output row, when several axes are filtered at once.
/// Weights that need more than f32 take a pass for each axis.
struct Line {
  int64_t offset;
  float weight;
};

/// Integer sums lose this many bits, with ties rounded up or to even.
struct Rounding {
  int shift;
  bool ties_to_even;
};

/// `rows` rows, each a sequence of pixels of `inner` contiguous elements. Distances are in elements.
/// Weights and divisors have the type of the sums: that of a floating-point destination, else int32.
struct Pass {
  const void* src;
  void* dst;
  int64_t rows, src_row, dst_row;
  int64_t inner, src_pixel, dst_pixel;
  /// The source row holds `inputs` pixels, of which the first is number `origin`.
  int64_t origin, inputs;
  int64_t outputs;
  int64_t tap_stride;

  // Per output pixel, as in Table. Without `weights_at` every weight is 1.
  const int32_t* first;
  const int32_t* count;
  const int64_t* weights_at;
  const void* weights;
  int64_t most_taps;
  /// If not null, results are divided by divisors[output] * row_divisors[row].
  const void* divisors;
  const void* row_divisors;

  /// If not null, `wide` and `chunked` fold these rows together. Not in fixed point.
  const Line* lines;
  int64_t line_count;
  /// How many of a row's last lines are unlikely to be in cache, and worth prefetching. No lines count as
  /// one.
  int64_t fresh_lines;
  /// Whether the destination is worth prefetching.
  bool writes_far;

  Rounding rounding;
  /// Whether every integer weight fits in 16 bits.
  bool short_weights;

  /// For `chunked`, whose weights (most_taps a chunk) and divisors are then vectors.
  ChunkRun run;
  /// Short weights need most_taps vectors, `sliding` needs 4 * most_taps vectors, and `transposed` as many
  /// and (inputs + outputs) * inner + 32 more.
  void* scratch;
  /// Whether `transposed` runs `sliding` in place of `wide`.
  bool slide;
};

struct FoldKernels {
  using Kernel = void (*)(const Pass&);
  /// Lanes hold the elements of one pixel.
  Kernel wide;
  /// The same, in constant time per pixel. Weights are 1, taps are dense, and windows never move back.
  Kernel sliding;
  /// Lanes hold neighbouring elements of a dense row. Not for f64.
  Kernel chunked;
  /// Lanes hold the same element of different dense rows.
  Kernel transposed;
  /// Lanes hold the taps of one output, which are contiguous; `inner` is 1.
  Kernel along;
};

struct FoldTable {
  /// For sums: f32 or u8 to f32, f64 to f64, and u8 or s32 to either in fixed point.
  /// For maxima: f32, f64 or u8 to the same.
  FoldKernels (*find)(Fold fold, data_type from, data_type to);
};

SW_DECLARE_KERNELS(FoldTable, fold_kernels)

/// Faster forms of two of those kernels, which keep a few taps in registers and take no care over NaN.
/// They return false when they decline a pass or meet a NaN; the careful kernel must then do it all.
struct QuickKernels {
  using Kernel = bool (*)(const Pass&);
  Kernel wide, chunked;
};

inline constexpr int kMostQuickLines = 4, kMostQuickChunkTaps = 5;

struct QuickTable {
  QuickKernels (*find)(Fold fold, data_type from, data_type to);
};

SW_DECLARE_KERNELS(QuickTable, quick_kernels)

}  // namespace stridewise::impl::separable
