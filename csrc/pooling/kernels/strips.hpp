// Pooling along rows of narrow pixels, a strip of rows at a time: each output row's lines are folded into a
// padded buffer, and that is folded along its length, with no special case at the edges.
#pragma once

#include <cstdint>

#include "base/isa.hpp"

namespace stridewise::impl::pooling {

/// An output row. Distances are in elements, here and below.
struct StripRow {
  /// Its first source line, and itself.
  int64_t src, dst;
  /// It has slow_taps * middle_taps lines, at least one.
  int32_t slow_taps, middle_taps;
  float divisor;
};

struct Strips {
  const void* src;
  void* dst;
  const StripRow* rows;
  int64_t row_count;
  /// From one line to the next, along the two other axes.
  int64_t slow_step, middle_step;
  /// The lengths of a source and an output row.
  int64_t inputs, outputs;

  /// Output x folds buffer[start + x * stride + tap * tap_stride]. A stride of 2 or 4 needs f32 and dense
  /// taps.
  int64_t start, stride, taps, tap_stride;
  /// For a mean: results are divided by divisors[x] and the row's divisor.
  const float* divisors;

  /// `buffer_rows` rows of `pitch` elements, whose inputs start at `lead`. There is room after the last
  /// window for `stride` more taps, even if a row has fewer outputs than a vector.
  void* buffer;
  int64_t buffer_rows, pitch, lead;
  /// Whether the source is worth prefetching.
  bool reads_far;
};

struct StripKernels {
  struct Kernel {
    /// Fills the buffer's padding.
    void (*prepare)(const Strips&);
    void (*run)(const Strips&);
  };
  Kernel mean, max, max_of_bytes;
};

SW_DECLARE_KERNELS(StripKernels, strip_kernels)

}  // namespace stridewise::impl::pooling
