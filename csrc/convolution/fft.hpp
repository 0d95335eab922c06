// Long kernels with few channels, by Fourier transforms along the width and overlap-save.
#pragma once

#include "convolution/kernels/fft.hpp"
#include "convolution/packed_weights.hpp"

namespace stridewise::impl::convolution {

inline constexpr std::array<int64_t, 5> kFftSizes{64, 256, 1024, 4096, 16384};

/// How a correlation is cut into blocks of `plan.k_block` inputs, and those into jobs.
struct FftShape {
  FftShape(const Correlation& c, const Plan& plan);

  /// Whether the blocks of one long row stand in for rows. A long kernel then goes in pieces of `hop`, which
  /// stand in for the taps along the height.
  bool is_flat;
  /// The outputs of a block.
  int64_t hop;
  /// The taps or pieces that are summed over rows, and the rows from one to the next.
  int64_t taps, step;
  /// The outputs of a job, and the rows that they make.
  Index box;
  int64_t rows;

  /// Whether each source row is multiplied by just one filter row, so that there is no sum over spectra.
  [[nodiscard]] bool has_one_term(const Correlation& c) const {
    return c.inputs * c.kernel[0] * taps * c.outputs == 1;
  }
  /// The source rows that so many rows of outputs read.
  [[nodiscard]] int64_t source_rows(int64_t outputs) const { return outputs + (taps - 1) * step; }
};

/// Whether enough of each block is left for outputs after the overlap, and the spectra fit in cache.
bool suits_fft(const Correlation& c, const Plan& plan);

/// The spectrum of each row of each filter.
struct FilterSpectra {
  Spectra spectra;
  /// The largest source magnitude for which no sum can overflow. Negative if a weight is not finite.
  float safe_magnitude;
};

FilterSpectra transform_filters(Scratch& scratch, const Correlation& c, const Plan& plan,
                                const std::byte* weights);

}  // namespace stridewise::impl::convolution
