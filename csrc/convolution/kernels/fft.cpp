// Radix-4 FFTs, in place. A register holds one bin's real or imaginary part for a vector of rows, and a
// butterfly holds four bins. Twiddles are broadcast. Rows are transposed into the lanes on the way in, and
// back on the way out. The inverse undoes the forward transform's digit-reversed order, so bins are never
// sorted.
#include "convolution/kernels/fft.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;

struct Complex {
  Floats re, im;

  SW_INLINE Complex operator+(Complex other) const { return {re + other.re, im + other.im}; }
  SW_INLINE Complex operator-(Complex other) const { return {re - other.re, im - other.im}; }
  /// Exchanging the parts before and after a transform turns it into its inverse.
  [[nodiscard]] SW_INLINE Complex swapped(bool swaps) const { return swaps ? Complex{im, re} : *this; }
  [[nodiscard]] SW_INLINE Complex times(float real, float imaginary) const {
    const Floats c = splat(real), s = splat(imaginary);
    return {fma(re, c, im * -s), fma(re, s, im * c)};
  }
};

/// The transform of four points.
SW_INLINE void butterfly(Complex (&x)[4]) {
  const Complex a = x[0] + x[2], b = x[0] - x[2], c = x[1] + x[3], d = x[1] - x[3];
  x[0] = a + c, x[1] = {b.re + d.im, b.im - d.re}, x[2] = a - c, x[3] = {b.re - d.im, b.im + d.re};
}

/// `round_trip` goes forward, multiplies by a filter's conjugate, and comes back.
enum class FftMode { forward, inverse, round_trip };

/// Where the bins of a vector of rows lie, or those of one filter.
struct BinStrides {
  int64_t bin, imaginary;
};

/// Four bins that lie `step` apart, multiplied by the twiddle `factors` if `has_twiddles`.
template <FftMode mode>
SW_INLINE void combine(float* at, int64_t step, int64_t imaginary, bool has_twiddles, const float* factors,
                       BinStrides filter = {}) {
  constexpr bool kInverse = mode == FftMode::inverse;
  Complex x[4];
  SW_UNROLL for (int k = 0; k < 4; ++k) {
    x[k] = Complex{load(at + k * step), load(at + k * step + imaginary)}.swapped(kInverse);
    if (kInverse && has_twiddles && k > 0) x[k] = x[k].times(factors[2 * k - 2], factors[2 * k - 1]);
  }
  butterfly(x);
  if constexpr (mode == FftMode::round_trip) {
    SW_UNROLL for (int k = 0; k < 4; ++k) x[k] =
        x[k].swapped(true).times(factors[k * filter.bin], factors[k * filter.bin + filter.imaginary]);
    butterfly(x);
  }
  SW_UNROLL for (int k = 0; k < 4; ++k) {
    if (mode == FftMode::forward && has_twiddles && k > 0)
      x[k] = x[k].times(factors[2 * k - 2], factors[2 * k - 1]);
    store(at + k * step, x[k].swapped(mode != FftMode::forward).re);
    store(at + k * step + imaginary, x[k].swapped(mode != FftMode::forward).im);
  }
}

/// What a `round_trip` transform needs at each bin.
struct Filtering {
  const float* filter;
  BinStrides steps;
  /// Prefetched during the transform, while memory would idle: as many elements of each as it transforms.
  const float *next_source, *results;
};

/// One vector of rows, in place. Depth first, so that the small transforms stay in L1.
template <FftMode mode>
void transform(float* data, int64_t bins, const BinStrides steps, const float* twiddles,
               Filtering* filtering = nullptr) {
  const int64_t quarter = bins / 4, step = quarter * steps.bin;
  const auto level = [&]<FftMode kMode>(std::integral_constant<FftMode, kMode>) SW_LAMBDA {
    combine<kMode>(data, step, steps.imaginary, false, nullptr);
    for (int64_t i = 1; i < quarter; ++i)
      combine<kMode>(data + i * steps.bin, step, steps.imaginary, true, twiddles + 6 * i);
  };
  if constexpr (mode != FftMode::inverse) level(std::integral_constant<FftMode, FftMode::forward>{});
  for (float* part = data; part != data + 4 * step; part += step) {
    if (quarter != 4) {
      transform<mode>(part, quarter, steps, twiddles + 6 * quarter, filtering);
    } else if constexpr (mode != FftMode::round_trip) {
      combine<mode>(part, steps.bin, steps.imaginary, false, nullptr);
    } else {
      combine<mode>(part, steps.bin, steps.imaginary, false, filtering->filter, filtering->steps);
      filtering->filter += 4 * filtering->steps.bin;
      prefetch_past<8 * kStep>(filtering->next_source, 0), filtering->next_source += 8 * kStep;
      prefetch_past<8 * kStep>(filtering->results, 0), filtering->results += 8 * kStep;
    }
  }
  if constexpr (mode != FftMode::forward) level(std::integral_constant<FftMode, FftMode::inverse>{});
}

/// Calls body(bins, offset, lanes) for each square of a vector of rows, over `columns` columns of both
/// blocks. lanes(r) gives the part of a row that exists.
SW_INLINE void for_each_square(const SignalBlocks& blocks, const Spectra& spectra, int64_t row,
                               int64_t columns, auto&& body) {
  for (int block = 0; block < 2; ++block) {
    const auto length = [&](int64_t r) SW_LAMBDA {
      return r < blocks.rows
                 ? min(blocks.length, blocks.limit - block * blocks.partner - r * blocks.row_shift)
                 : 0;
    };
    const int64_t shortest = length(row + kStep - 1);
    for (int64_t i = 0; i < columns; i += kStep) {
      float* const bins = spectra.data + i * spectra.bin_step + block * spectra.imaginary + row;
      const int64_t offset = row * blocks.row_step + block * blocks.partner + i;
      if (i + kStep <= shortest) {
        body(bins, offset, [](int /*r*/) SW_LAMBDA { return Whole{}; });
      } else {
        body(bins, offset, [&](int r) SW_LAMBDA { return lanes_of<float>(length(row + r) - i); });
      }
    }
  }
}

float to_spectra(const SignalBlocks& given, const Spectra& spectra, const Spectra* filter,
                 const float* results) {
  const SignalBlocks from = given;
  const Spectra to = spectra;
  Ints largest{};
  Filtering filtering{nullptr, {}, from.data + from.limit, results};
  for (int64_t row = 0; row < from.rows; row += kStep) {
    for_each_square(from, to, row, to.bins, [&](float* bins, int64_t offset, auto&& lanes) SW_LAMBDA {
      Floats square[kStep];
      SW_UNROLL for (int r = 0; r < kStep; ++r, offset = opaque(offset + from.row_step)) {
        square[r] = load(from.data + offset, lanes(r));
        // As integers, magnitudes keep their order and NaN is the largest.
        largest = max(largest, bits_as<Ints>(square[r]) & INT32_MAX);
      }
      transpose(square);
      SW_UNROLL for (int i = 0; i < kStep; ++i, bins = opaque(bins + to.bin_step)) store(bins, square[i]);
    });
    const BinStrides steps{to.bin_step, to.imaginary};
    if (filter) {
      filtering.filter = filter->data, filtering.steps = {filter->bin_step, filter->imaginary};
      transform<FftMode::round_trip>(to.data + row, to.bins, steps, to.twiddles, &filtering);
    } else {
      transform<FftMode::forward>(to.data + row, to.bins, steps, to.twiddles);
    }
  }
  return bits_as<float>(reduce(largest, [](Ints a, Ints b) SW_LAMBDA { return max(a, b); })[0]);
}

void multiply(const Spectra& given_sources, const Spectra& given_filters, const SpectrumPair* terms,
              int64_t term_count, int64_t rows, const Spectra& given_to) {
  const Spectra sources = given_sources, filters = given_filters, to = given_to;
  for (int64_t bin = 0; bin < to.bins; ++bin) {
    const float* const filter = filters.data + bin * filters.bin_step;
    for_each_group<kStep, 4>(rows, [&](int64_t row, auto vectors, auto /*last*/) SW_LAMBDA {
      const float* const source = sources.data + bin * sources.bin_step + row;
      Complex sums[vectors];
      SW_UNROLL for (Complex& sum : sums) sum = {Floats{}, Floats{}};
      for (const SpectrumPair* term = terms; term < terms + term_count; ++term) {
        const Floats c = splat(filter[term->filter]), s = splat(filter[term->filter + filters.imaginary]);
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
          const float* from = source + term->source + v * kStep;
          const Floats re = in_register(load(from)), im = in_register(load(from + sources.imaginary));
          sums[v] = {fma(im, s, fma(re, c, sums[v].re)), fma(re, -s, fma(im, c, sums[v].im))};
        }
      }
      SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
        float* const at = to.data + bin * to.bin_step + row + v * kStep;
        store(at, sums[v].re), store(at + to.imaginary, sums[v].im);
      }
    });
  }
}

void from_spectra(const Spectra& spectra, bool is_filtered, const SignalBlocks& given,
                  const FusedEpilogue& given_fused) {
  const Spectra from = spectra;
  const SignalBlocks to = given;
  const FusedEpilogue fused = given_fused;
  const Floats bias = splat(fused.bias ? *static_cast<const float*>(fused.bias) : 0);
  for (int64_t row = 0; row < to.rows; row += kStep) {
    if (!is_filtered)
      transform<FftMode::inverse>(from.data + row, from.bins, {from.bin_step, from.imaginary}, from.twiddles);
    for_each_square(to, from, row, to.length, [&](const float* bins, int64_t offset, auto&& lanes) SW_LAMBDA {
      Floats square[kStep];
      SW_UNROLL for (int i = 0; i < kStep; ++i, bins = opaque(bins + from.bin_step)) square[i] =
          load(bins) + bias;
      transpose(square);
      finish_and_store(fused, to.data, [&](auto&& visit) SW_LAMBDA {
        int64_t at = offset;
        SW_UNROLL for (int r = 0; r < kStep; ++r, at = opaque(at + to.row_step))
            visit(square[r], at, lanes(r));
      });
    });
  }
}

}  // namespace

constinit const FftKernels SW_ISA::fft_kernels{to_spectra, multiply, from_spectra};

}  // namespace stridewise::impl::convolution
