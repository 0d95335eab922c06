#include "convolution/job_box.hpp"

#include "convolution/direct_choices.hpp"
#include "convolution/fft.hpp"
#include "convolution/kernels/gemm.hpp"
#include "convolution/kernels/mix.hpp"
#include "convolution/kernels/thin.hpp"
#include "convolution/packed_weights.hpp"
#include "convolution/prefetch.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Each job reads all its weights, or updates all their gradients, so it needs enough GEMM rows to repay
/// that. A Winograd row is a whole tile. `kFewestCostlyRows` is for gradients and for dilated kernels with
/// one vector of outputs, and `kFewestStreamingRows` for a single block of large weights.
constexpr int64_t kFewestRows = 48, kFewestWinogradRows = 12, kFewestCostlyRows = 96,
                  kFewestStreamingRows = 256;
/// A gradient by tap enters the GEMM for each tap, and loads and stores all its sums in every job.
constexpr int64_t kFewestRowsByTap = 512;

/// An odd number of cache lines, so that the pixels of the copy use all of L1's sets. For `by_pixel` it is
/// whole tiles instead, and an odd number of those.
constexpr int64_t kStagedChannels = 80, kStagedByPixel = 320;

/// Source pixels at a box's edges are multiplied again for its neighbours, so it spans many kernel extents.
Index overlap_box(const Correlation& c, const Plan& plan) {
  constexpr int64_t kFewestOverlaps = 12;
  const auto sources = [&](const Index& box, int axis) {
    return ceil_div(box[kDepth + axis], c.stride[axis]);
  };
  const auto pixels = [&](const Index& box) {
    return box[kBatch] * sources(box, 0) * sources(box, 1) * sources(box, 2);
  };
  const auto bytes = [&](const Index& box) {
    return (pixels(box) * c.inputs + volume(box) / c.groups) * size_of(operands_of(plan.arithmetic).sum);
  };
  Index box = c.out_size();
  shrink(box, kBatch, ceil_div(kFewestRows * box[kBatch], pixels(box)), 1, plan.job_bytes, bytes);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t stride = c.stride[axis], fewest = ceil_div(kFewestRows * sources(box, axis), pixels(box));
    shrink(box, kDepth + axis, std::max(fewest * stride, kFewestOverlaps * (c.extent(axis) - stride)), stride,
           plan.job_bytes, bytes);
  }
  return box;
}

/// The narrowest job that pays for entering the kernel. Rolling passes over a row once for each vector of
/// channels, so with many channels in a tensor too large for the cache, a shorter row is better.
int64_t fewest_thin_columns(const Correlation& c, const Plan& plan) {
  constexpr int64_t kManyChannels = 128, kMostCachedElements = 1 << 20, kShortRow = 24;
  const int64_t usual = 8 * slide_outputs(plan.isa);
  return plan.rolls && c.groups >= kManyChannels &&
                 volume(c.out_size()) * c.stride[1] * c.stride[2] > kMostCachedElements
             ? std::min<int64_t>(usual, kShortRow)
             : usual;
}

/// `mix` walks along planes, so they stay long, and the outputs are cut instead.
Index long_planes_box(const Correlation& c, const Plan& plan) {
  // Partial sums then wait in L2, which costs less than shorter streams from memory would. Each cut of the
  // outputs reads the inputs again, so many of both make do with less.
  constexpr int64_t kShortest = 2048, kLongest = 8192;
  // `pointwise` copies a few of its inputs at a time.
  const int64_t inputs = plan.scheme == Scheme::planar ? static_cast<int64_t>(copied_per_pixel(c))
                         : c.groups == 1               ? kMixedLines
                                                       : c.inputs;
  const int64_t longest = c.inputs * c.taps() <= kMixedLines
                              ? kLongest
                              : std::clamp(plan.job_bytes / 4 / (c.outputs + inputs), kShortest, kLongest);
  const auto pixels = [](const Index& box) { return volume(box) / box[kChannel]; };
  const auto bytes = [&](const Index& box) {
    return pixels(box) * (box[kChannel] + (c.groups > 1 ? box[kChannel] / c.outputs * inputs : 0)) * 4;
  };
  Index box = c.out_size();
  for (const int axis : {kBatch, kDepth, kHeight, kWidth})
    shrink(box, axis, 1, axis == kWidth ? plan.block : 1, longest, pixels);
  shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
  shrink(box, kChannel, 1, job_unit(c, plan)[kChannel], plan.job_bytes, bytes);
  return box;
}

/// Several tiles long, so that few lanes at its end are wasted.
Index pointwise_box(const Correlation& c, const Plan& plan) {
  const auto pixels = [](const Index& box) { return volume(box) / box[kChannel]; };
  const auto bytes = [&](const Index& box) { return pixels(box) * c.outputs * 4; };
  Index box = c.out_size();
  shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
  for (const int axis : {kDepth, kHeight, kWidth}) {
    shrink(box, axis, ceil_div(4 * plan.block * box[axis], pixels(box)), axis == kWidth ? plan.block : 1,
           plan.job_bytes, bytes);
    // Whole rows and slices are one stretch, which a further cut would break up.
    if (box[axis] > 1) break;
  }
  return box;
}

}  // namespace

int64_t inputs_at_once(const Correlation& c, const Plan& plan, bool for_gradient) {
  if (!(for_gradient || plan.slices) || is_thin(plan.scheme)) return c.inputs;
  const int64_t words = plan.slices ? kSliceWords : 256;
  const int64_t most = std::max<int64_t>(words / tiles_of(c, plan).pieces(), 32);
  return std::min(c.inputs, round_up(balanced(c.inputs, most), 16));
}

int64_t outputs_held(const Correlation& c, const Plan& plan) {
  return plan.slices ? round_up(c.outputs, lanes_of(plan.isa, plan.arithmetic)) : plan.block;
}

int64_t planes_at_once(const Correlation& c) {
  constexpr int64_t kFewest = 8;
  constexpr double kMostPixels = 1024;
  if (c.groups > 1) return c.inputs;
  const Index read = c.input_box({{}, c.out_size()}).size;
  const double pixels = real(read[kBatch]) * real(read[kDepth]) * real(read[kHeight]) * real(read[kWidth]);
  const auto times = static_cast<int64_t>(std::clamp(kMostPixels / pixels, 1.0, kMostPixels));
  return std::min(c.inputs, kFewest * times);
}

Index job_box(const Correlation& c, const Plan& plan, bool for_gradient, int64_t phases) {
  if (plan.scheme == Scheme::fft) return FftShape(c, plan).box;
  if (plan.scheme == Scheme::overlap_add) return overlap_box(c, plan);
  if (plan.mixes) return long_planes_box(c, plan);
  if (plan.scheme == Scheme::pointwise) return pointwise_box(c, plan);
  const WinogradTiles tiles = tiles_of(c, plan);
  const int64_t inputs = inputs_at_once(c, plan, for_gradient);
  const bool transforms = is_winograd(plan.scheme);
  const Operands operands = operands_of(plan.arithmetic);
  const bool thin = is_thin(plan.scheme);
  const int64_t planes = for_gradient && plan.scheme == Scheme::planar ? planes_at_once(c) : c.inputs;
  const auto pixels = [](const Index& size) { return volume(size) / size[kChannel]; };
  const auto working = [&](const Index& box) {
    // Dense schemes take a group and a block at a time, so only that much counts.
    if (transforms)
      return tiles.count(c, box) * tiles.planes() * (tiles.pieces() * inputs + outputs_held(c, plan)) * 4;
    const Index source = c.input_box({{}, box}).size;
    int64_t source_pixels = box[kBatch];
    for (int axis = 0; axis < 3; ++axis) {
      const bool skips_padding = (plan.by_pixel || plan.abreast) && c.padding == padding_mode::zeros;
      source_pixels *= std::min(source[kDepth + axis], skips_padding ? c.in[axis]
                                                       : thin        ? INT32_MAX
                                                                     : box[kDepth + axis] * c.kernel[axis]);
    }
    // Bytes are then neither widened nor summed in memory, unless a post-op cannot be fused.
    if ((plan.by_pixel || plan.abreast) && plan.sums_bytes)
      return source_pixels * source[kChannel] + volume(box);
    return source_pixels * (thin ? source[kChannel] / c.inputs * planes : inputs) * size_of(operands.source) +
           pixels(box) * (thin ? box[kChannel] : plan.block) * size_of(operands.sum);
  };
  const auto bytes = [&](const Index& box) {
    return std::max(working(box), phases > 1 || !plan.sums_bytes ? phases * volume(box) * 4 : 0);
  };
  Index box = c.out_size();
  if (has_plain_weights(plan.scheme)) {
    const int64_t rows = c.out[1] == 1 ? 1 : slide_outputs(plan.isa) * (c.stride[1] <= 2 ? c.step[1] : 1),
                  lanes = lanes_of(plan.isa, plan.arithmetic);
    // Transposing from or to channels-last needs several channels at once.
    const int64_t groups =
        plan.scheme == Scheme::interleaved
            ? c.groups
            : std::min(c.groups, plan.block == lanes ? 1 : ceil_div(plan.block, c.outputs));
    // A gradient reduces its vectors once for all the images of a job.
    if (!for_gradient) shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
    shrink(box, kChannel, 1, c.outputs * groups, plan.job_bytes, bytes);
    shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
    shrink(box, kDepth, 2 * c.extent(0) - 1, 1, plan.job_bytes, bytes);
    shrink(box, kHeight, std::min(2 * c.extent(1), 8 * rows), for_gradient ? 1 : rows, plan.job_bytes, bytes);
    // Whole rows keep hardware prefetchers going.
    shrink(box, kWidth, std::max(4 * lanes, 4 * c.extent(2)),
           c.out[1] == 1 ? lanes * slide_outputs(plan.isa) : lanes,
           plan.job_bytes * (c.inputs > 1 || c.out[1] == 1 ? 4 : 16), bytes);
    return box;
  }
  // A tile of one vector needs all its rows, which the small border regions of a dilated kernel would not
  // fill.
  const bool needs_more = for_gradient || (c.outputs <= 16 && c.step[2] > 1 && !transforms);
  // With one block of outputs no source is read again, so it need not stay in cache. Once the weights alone
  // take half of a job's bytes, that budget would leave too few rows to repay reading them.
  const bool has_large_weights =
      !for_gradient && !transforms && c.outputs <= plan.block &&
      c.taps() * c.inputs * c.outputs * size_of(operands.weights) > plan.job_bytes / 2;
  // Each column that the padding cuts is a region of its own, and should fill several such tiles.
  const bool has_cut_columns = plan.scheme == Scheme::direct && !for_gradient && c.outputs <= 16 &&
                               c.pad[2] > c.step[2] && c.out[2] <= 16 * c.pad[2] && !pads_width(c, plan);
  const bool by_tap = for_gradient && plan.scheme == Scheme::direct && has_gradient_by_tap(c);
  const int64_t fewest = (thin                ? 1
                          : has_cut_columns   ? std::clamp(8 * kTileRows * c.out[2], kFewestStreamingRows,
                                                           8 * kFewestStreamingRows)
                          : by_tap            ? kFewestRowsByTap
                          : has_large_weights ? kFewestStreamingRows
                          : needs_more        ? kFewestCostlyRows
                          : transforms        ? kFewestWinogradRows
                                              : kFewestRows) *
                         tiles.outputs();
  const Index unit = job_unit(c, plan);
  if (plan.stages) box[kChannel] = std::min(box[kChannel], plan.by_pixel ? kStagedByPixel : kStagedChannels);
  if (plan.scheme == Scheme::depthwise && c.has_planes) {
    // Channels are cut before rows, so that planes are transposed in long stretches to a pitch that suits L1.
    shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
    shrink(box, kChannel, kStagedChannels, round_up(16, unit[kChannel]), plan.job_bytes, bytes);
  }
  for (const int axis : {kBatch, kDepth, kHeight, kWidth}) {
    int64_t least = ceil_div(fewest, pixels(box) / box[axis]);
    if (axis == kBatch && !thin && !transforms && !for_gradient && needs_several_images(c))
      least = std::max<int64_t>(least, kTileRows);
    if (thin && axis > kBatch) {
      // Neighbouring boxes both read the inputs that their windows share. Where they share none, whole rows
      // of narrow pixels are the longest streams.
      const int64_t extent = c.extent(axis - kDepth), stride = c.stride[axis - kDepth];
      const bool streams_rows =
          extent <= stride && !c.has_planes && c.inputs * c.outputs == 1 && c.groups <= kMostChannelsInOrder;
      least = streams_rows ? 1 : 4 * (extent - 1) / stride + 1;
    }
    if (thin && axis == kWidth) least = std::max<int64_t>(least, fewest_thin_columns(c, plan));
    shrink(box, axis, std::min(least, thin ? 256 : least), thin && axis == kWidth ? 1 : unit[axis],
           plan.job_bytes, bytes);
  }
  return box;
}

Index job_unit(const Correlation& c, const Plan& plan) {
  const WinogradTiles tiles = tiles_of(c, plan);
  Index unit{1, c.outputs, tiles.span(c, 0), plan.rolls ? 4 : tiles.span(c, 1), tiles.span(c, 2)};
  if (plan.mixes) {
    unit[kChannel] = c.groups > 1 ? c.outputs : 2 * kMixedOutputs;
  } else if (plan.scheme == Scheme::depthwise) {
    unit[kChannel] *= lanes_of(plan.isa, plan.arithmetic) / std::max(c.inputs, c.outputs);
  } else if (plan.scheme == Scheme::interleaved) {
    unit[kChannel] = c.groups;
  } else if (c.groups == 1 && !is_thin(plan.scheme) && plan.scheme != Scheme::overlap_add) {
    unit[kChannel] = plan.block;
  }
  if (is_thin(plan.scheme)) unit[kWidth] = 16;
  return unit;
}

}  // namespace stridewise::impl::convolution
