#include "convolution/fft.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "convolution/job.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

constexpr int64_t kLargestSize = kFftSizes.back();
/// The limit on the filters' spectra, and on those of one job's source.
constexpr double kMostSpectraBytes = 8 << 20;
/// Rows come in multiples of the widest vector.
constexpr int64_t kRowUnit = 16;
/// Up to so many filter rows are quicker one at a time than in a vector that they leave mostly empty.
constexpr int64_t kMostLoneRows = 5;

/// All sizes share one table: each size's factors are followed by those of the next smaller size.
const float* twiddles_for(int64_t bins) {
  // On the heap, or GCC would put its 128 KiB into the library. Never freed, for calls at exit.
  static const float* const kTwiddles = [] {
    float *const table = new float[2 * kLargestSize]{}, *to = table;
    for (int64_t size = kLargestSize; size > 4; size /= 4) {
      for (int64_t i = 0; i < size / 4; ++i) {
        for (int64_t k = 1; k < 4; ++k) {
          const double angle = -2 * std::numbers::pi * static_cast<double>(i * k) / static_cast<double>(size);
          *to++ = static_cast<float>(std::cos(angle));
          *to++ = static_cast<float>(std::sin(angle));
        }
      }
    }
    return table;
  }();
  return &kTwiddles[2 * (kLargestSize - bins)];
}

/// The real and the imaginary part of a bin each have room for `pitch` rows.
Spectra take_spectra(Scratch& scratch, int64_t bins, int64_t pitch) {
  // An odd number of cache lines lies between bins, so that they do not share cache sets.
  const int64_t bin_step = 2 * pitch + (pitch > kRowUnit ? kRowUnit : 0);
  return {scratch.take<float>(bins * bin_step + kRowUnit), bins, bin_step, pitch, twiddles_for(bins)};
}

int64_t filter_rows(const Correlation& c, const FftShape& shape) {
  return c.groups * c.outputs * c.inputs * c.kernel[0] * shape.taps;
}

/// A bin's frequency: its index with the base-4 digits reversed.
int64_t frequency_of(int64_t bin, int64_t bins) {
  int64_t frequency = 0;
  for (; bins > 1; bins /= 4, bin /= 4) frequency = 4 * frequency + bin % 4;
  return frequency;
}

/// Multiplies each of 16 rows by its twiddles for a transform 16 times as long. That of row 4i + j is the
/// product of factor i of the second level and factor j of the first.
void apply_twiddles(const Spectra& spectra) {
  using Four = float __attribute__((vector_size(16)));
  const auto multiply = [](Four& re, Four& im, auto cosine, auto sine) {
    const Four product = re * cosine - im * sine;
    im = re * sine + im * cosine, re = product;
  };
  const float *const firsts = twiddles_for(16 * spectra.bins), *const seconds =
                                                                   twiddles_for(4 * spectra.bins);
  for (int64_t bin = 0; bin < spectra.bins; ++bin) {
    const int64_t at = 6 * frequency_of(bin, spectra.bins);
    const float *const first = firsts + at, *const second = seconds + at;
    const Four cosines{1, first[0], first[2], first[4]}, sines{0, first[1], first[3], first[5]};
    auto* const rows = reinterpret_cast<Four*>(spectra.data + bin * spectra.bin_step);
    for (int64_t i = 0; i < 4; ++i) {
      multiply(rows[i], rows[4 + i], cosines, sines);
      if (i > 0) multiply(rows[i], rows[4 + i], second[2 * i - 2], second[2 * i - 1]);
    }
  }
}

/// A lone row would use one lane, so it takes the four-step FFT: decimate it into 16 rows, transform those,
/// apply twiddles, and transform across them. Returns the largest magnitude.
float four_step_transform(Isa isa, const float* row, int64_t length, const Spectra& to) {
  const int64_t bins = to.bins / kRowUnit, part = length / kRowUnit, pitch = bins + kRowUnit;
  const auto transform = fft_kernels(isa).to_spectra;
  Scratch scratch;
  auto* const decimated = scratch.take<float>(length);
  std::array<CopyAxis, 2> into_rows{{{part, 1, kRowUnit}, {kRowUnit, part, 1}}};
  copy(isa, decimated, data_type::f32, row, data_type::f32, into_rows);
  const Spectra along = take_spectra(scratch, bins, kRowUnit);
  const float largest = transform({decimated, kRowUnit, part, part, part, part, 0}, along, nullptr, nullptr);
  apply_twiddles(along);
  const Spectra across{scratch.take<float>(2 * kRowUnit * pitch), kRowUnit, 2 * pitch, pitch,
                       twiddles_for(kRowUnit)};
  transform({along.data, bins, along.bin_step, kRowUnit, kRowUnit, 2 * kRowUnit, 0}, across, nullptr,
            nullptr);
  std::array<CopyAxis, 2> into_bins{{{2 * kRowUnit, to.imaginary, pitch}, {bins, kRowUnit * to.bin_step, 1}}};
  copy(isa, to.data, data_type::f32, across.data, data_type::f32, into_bins);
  return largest;
}

/// Returns false, having written nothing, if a value is too large or not finite.
bool correlate_group(const Task& task, const FftShape& shape, const Box& box, const View& source,
                     const OutputWriter::OpenBox& target, int64_t group) {
  const Correlation& c = task.correlation;
  const FftKernels& kernels = fft_kernels(task.plan.isa);
  const int64_t bins = task.plan.k_block, width = box.size[kWidth], planes = c.inputs * c.kernel[0];
  const int64_t rows = shape.is_flat ? ceil_div(width, 2 * shape.hop) : box.size[kHeight];
  const int64_t pitch = round_up(shape.source_rows(rows), kRowUnit);
  const auto blocks = [&](const View& view, const Index& corner, int64_t count, int64_t length,
                          int64_t limit) {
    auto* const data = reinterpret_cast<float*>(view.at(corner));
    return shape.is_flat ? SignalBlocks{data, count, shape.hop, rows * shape.hop, length, limit, shape.hop}
                         : SignalBlocks{data, count, view.strides[kHeight], shape.hop, length, limit, 0};
  };
  Scratch scratch;
  const bool has_one_term = shape.has_one_term(c);
  const Spectra sources = take_spectra(scratch, bins, planes * pitch),
                sums = has_one_term ? sources : take_spectra(scratch, bins, round_up(rows, kRowUnit));
  Spectra filters = task.filters.spectra;
  filters.data += (box.begin[kChannel] + group * c.outputs) * planes * shape.taps;
  SpectrumPair* const terms = scratch.take<SpectrumPair>(planes * shape.taps);
  for (int64_t plane = 0; plane < planes; ++plane) {
    Spectra own = sources;
    own.data += plane * pitch;
    const Index corner{0, group * c.inputs + plane / c.kernel[0], plane % c.kernel[0] * c.step[0]};
    const float largest = kernels.to_spectra(
        blocks(source, corner, shape.source_rows(rows), bins, width + c.extent(2) - 1), own,
        has_one_term ? &filters : nullptr, reinterpret_cast<const float*>(target.view.at({0, group})));
    if (!(largest <= task.filters.safe_magnitude)) return false;
    for (int64_t tap = 0; tap < shape.taps; ++tap)
      terms[plane * shape.taps + tap] = {plane * pitch + tap * shape.step, plane * shape.taps + tap};
  }
  for (int64_t channel = group * c.outputs; channel < (group + 1) * c.outputs; ++channel) {
    if (!has_one_term) kernels.multiply(sources, filters, terms, planes * shape.taps, rows, sums);
    filters.data += planes * shape.taps;
    kernels.from_spectra(sums, has_one_term, blocks(target.view, {0, channel}, rows, shape.hop, width),
                         target.fused_at({0, channel}));
  }
  return true;
}

void forward(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const FftShape shape(c, task.plan);
  Scratch scratch;
  const Box in_box = c.input_box(box);
  View source = task.source.from(in_box.begin);
  if (source.strides[kWidth] != 1 || !task.is_usable_in_place(in_box)) {
    source = take_view(scratch, data_type::f32, in_box.size, Order::channels_first);
    copy_padded(task.plan.isa, source, task.padded(), in_box);
  }
  OutputWriter::OpenBox target = writer.open(scratch, box);
  for (int64_t group = 0; group < box.size[kChannel] / c.outputs; ++group) {
    if (correlate_group(task, shape, box, source, target, group)) continue;
    // A transform would spread NaN and Inf over its blocks, so the rest is summed directly.
    Box rest = box;
    target.box.size[kChannel] = group * c.outputs;
    rest.begin[kChannel] += target.box.size[kChannel];
    rest.size[kChannel] -= target.box.size[kChannel];
    kPlanarJobs.forward(task, rest, writer);
    break;
  }
  if (volume(target.box.size) > 0) writer.close(target);
}

}  // namespace

FftShape::FftShape(const Correlation& c, const Plan& plan)
    : is_flat(c.kernel[1] == 1 && (c.out[1] == 1 || 2 * c.extent(2) > plan.k_block)),
      hop(plan.k_block - c.extent(2) + 1),
      taps(c.kernel[1]),
      step(is_flat ? 1 : c.step[1]) {
  if (is_flat && 2 * hop < plan.k_block) hop = plan.k_block / 2, taps = ceil_div(c.extent(2), hop);
  // Blocks that lie an odd number of cache lines apart are read and written in whole lines, in different
  // sets.
  if (is_flat && taps == 1 && hop >= 512) hop -= (hop + 16) % 32;
  // Neighbouring jobs both transform the `shared` rows, so a job takes at least twice as many of its own.
  const int64_t shared = (taps - 1) * step,
                fitting =
                    plan.job_bytes / (8 * plan.k_block * (has_one_term(c) ? 1 : c.inputs * c.kernel[0] + 1));
  rows = round_up(std::max({fitting, 2 * shared, kRowUnit}) + shared, kRowUnit) - shared;
  const int64_t needed = is_flat ? ceil_div(c.out[2], 2 * hop) : c.out[1];
  rows = std::min(rows, needed);
  const int64_t lanes = lanes_of(plan.isa, plan.arithmetic);
  // Transposing from or to channels-last needs several channels at once.
  const int64_t groups = std::min(c.groups, plan.block == lanes ? 1 : ceil_div(lanes, c.outputs));
  box = {1, groups * c.outputs, 1, is_flat ? 1 : rows, std::min(c.out[2], 2 * hop * (is_flat ? rows : 1))};
}

bool suits_fft(const Correlation& c, const Plan& plan) {
  if (c.kernel[1] > 1 && 4 * c.extent(2) > 3 * plan.k_block) return false;
  const FftShape shape(c, plan);
  const double row_bytes = 8 * static_cast<double>(plan.k_block);
  const double planes = static_cast<double>(c.inputs) * static_cast<double>(c.kernel[0]);
  return row_bytes * planes * static_cast<double>(c.groups * c.outputs) * static_cast<double>(shape.taps) <=
             kMostSpectraBytes &&
         row_bytes * planes * static_cast<double>(shape.source_rows(shape.rows)) <= kMostSpectraBytes;
}

FilterSpectra transform_filters(Scratch& scratch, const Correlation& c, const Plan& plan,
                                const std::byte* weights) {
  const FftShape shape(c, plan);
  const int64_t rows = filter_rows(c, shape), bins = plan.k_block;
  const bool are_few = rows <= kMostLoneRows && bins >= kRowUnit * kRowUnit;
  const Spectra spectra = take_spectra(scratch, bins, are_few ? rows : round_up(rows, kRowUnit));
  // Rows with their dilation, and with the inverse transform's division, which is exact.
  Scratch staging;
  const int64_t length = shape.is_flat && shape.taps > 1 ? shape.hop : round_up(c.extent(2), kRowUnit);
  auto* const plain = staging.take<float>(rows * length);
  std::fill_n(plain, rows * length, 0.0F);
  const auto* weight = reinterpret_cast<const float*>(weights);
  const float scale = 1 / static_cast<float>(bins);
  for (float* filter = plain; filter < plain + rows * length; filter += shape.taps * length) {
    for (int64_t x = 0; x < c.kernel[2]; ++x) {
      for (int64_t y = 0; y < c.kernel[1]; ++y) filter[y * length + x * c.step[2]] = *weight++ * scale;
    }
  }
  float largest = 0;
  if (are_few) {
    for (Spectra one = spectra; one.data < spectra.data + rows; ++one.data) {
      const float own =
          four_step_transform(plan.isa, plain + (one.data - spectra.data) * length, length, one);
      if (std::isnan(own) || own > largest) largest = own;
    }
  } else {
    largest = fft_kernels(plan.isa).to_spectra({plain, rows, length, length, length, length, 0}, spectra,
                                               nullptr, nullptr);
  }
  const auto size = static_cast<double>(bins), terms = static_cast<double>(c.inputs * c.taps());
  const double growth = 4 * size * std::max(size * terms * largest, 1.0);
  return {spectra,
          static_cast<float>(std::isfinite(largest) ? std::numeric_limits<float>::max() / growth : -1)};
}

const SchemeJobs kFftJobs{forward, nullptr};

}  // namespace stridewise::impl::convolution
