// Fourier transforms of many blocks at once, in f32. A lane has a row of its own, with one block as the real
// part and another as the imaginary part, so a transform needs no shuffles. Distances are in elements.
#pragma once

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"

namespace stridewise::impl::convolution {

/// Row r has its real part in bin b at data[b * bin_step + r]. Bins are in digit-reversed order.
struct Spectra {
  float* data;
  int64_t bins, bin_step;
  /// From a real part to its imaginary part.
  int64_t imaginary;
  /// For each size from `bins` down by fours, and each of its first quarter: three complex factors.
  const float* twiddles;
};

/// Row r has a block at data + r * row_step, and another `partner` further on.
struct SignalBlocks {
  float* data;
  int64_t rows, row_step, partner;
  /// A block has at most `length` elements, and ends `limit` - r * `row_shift` from the start of its row.
  int64_t length, limit, row_shift;
};

/// One of the source's spectra, some rows further on, and its filter. Both are offsets.
struct SpectrumPair {
  int64_t source, filter;
};

struct FftKernels {
  /// What a block lacks reads as zero. Returns the largest magnitude, or NaN. Given a filter, it goes on
  /// to multiply by that and to transform back, while the bins are in L1, and prefetches `results`.
  float (*to_spectra)(const SignalBlocks& from, const Spectra& to, const Spectra* filter,
                      const float* results);
  /// For so many rows: the sum over the terms of a source times its filter's conjugate.
  void (*multiply)(const Spectra& sources, const Spectra& filters, const SpectrumPair* terms,
                   int64_t term_count, int64_t rows, const Spectra& to);
  /// Without the division by `bins`. The bias is one number. It clobbers the spectra.
  void (*from_spectra)(const Spectra& from, bool is_filtered, const SignalBlocks& to,
                       const FusedEpilogue& fused);
};

SW_DECLARE_KERNELS(FftKernels, fft_kernels)

}  // namespace stridewise::impl::convolution
