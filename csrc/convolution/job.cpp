#include "convolution/job.hpp"

#include <cstring>

#include "base/work.hpp"
#include "convolution/kernels/mix.hpp"
#include "convolution/kernels/thin.hpp"
#include "convolution/rolling.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Each job reads all its weights, or updates all their gradients, so it needs enough GEMM rows to repay
/// that. A Winograd row is a whole tile. `Costly` is for gradients and for dilated kernels with one vector of
/// outputs, and `Streaming` for a single block of large weights.
constexpr int64_t kFewestRows = 48, kFewestWinogradRows = 12, kFewestCostlyRows = 96,
                  kFewestStreamingRows = 256;
/// A gradient by tap enters the GEMM for each tap, and loads and stores all its sums in every job.
constexpr int64_t kFewestRowsByTap = 512;

/// An odd number of cache lines, so that the pixels of the copy use all of L1's sets. For `by_pixel` it is
/// whole tiles instead, and an odd number of those.
constexpr int64_t kStagedChannels = 80, kStagedByPixel = 320;

/// In bytes: the narrowest vector.
constexpr int64_t kShortestCopiedPixel = 16;

bool flips_signs(const Task& task) {
  return task.source.type == data_type::s8 && task.layout.operands.source == data_type::u8;
}

/// Adds 128 to signed bytes, which makes them unsigned.
void flip_signs(std::byte* bytes, int64_t count) {
  using Sixteen = uint8_t __attribute__((vector_size(16)));
  for (; count >= 16; count -= 16, bytes += 16) *reinterpret_cast<Sixteen*>(bytes) ^= 0x80;
  for (; count > 0; --count) *bytes++ ^= std::byte{0x80};
}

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
  const int64_t inputs =
      plan.scheme == Scheme::pointwise && c.groups == 1 ? kMixedLines : c.inputs * c.stride[2];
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
  shrink(box, kChannel, 1, c.groups > 1 ? c.outputs : kTileRows, plan.job_bytes, bytes);
  return box;
}

/// Several tiles long, so that few lanes at its end are wasted.
Index pointwise_box(const Correlation& c, const Plan& plan) {
  const auto pixels = [](const Index& box) { return volume(box) / box[kChannel]; };
  const auto bytes = [&](const Index& box) { return pixels(box) * c.outputs * 4; };
  Index box = c.out_size();
  shrink(box, kBatch, 1, 1, plan.job_bytes, bytes);
  for (const int axis : {kDepth, kHeight, kWidth})
    shrink(box, axis, ceil_div(4 * plan.block * box[axis], pixels(box)), axis == kWidth ? plan.block : 1,
           plan.job_bytes, bytes);
  return box;
}

/// The share of pixels that lose taps to the padding along every padded axis, and how many of those have the
/// same taps.
std::pair<double, int64_t> corners_of(const Correlation& c) {
  double share = 1;
  int64_t alike = c.batch;
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t cut =
        std::min(c.out[axis], 2 * ceil_div(std::max<int64_t>(c.pad[axis], 0), c.stride[axis]));
    if (cut > 0) share *= static_cast<double>(cut) / static_cast<double>(c.out[axis]);
    alike *= cut > 0 ? std::min(cut, ceil_div(c.step[axis], c.stride[axis])) : c.out[axis];
  }
  return {share, alike};
}

/// Whether border regions too small to fill a GEMM tile would take much of the time.
bool has_lone_pixels(const Correlation& c, const Plan& plan) {
  if (c.padding != padding_mode::zeros || c.pad[2] <= c.step[2]) return false;
  const auto [share, alike] = corners_of(c);
  // A tile of one vector needs twice the rows to hide its latency. In f32 it has two sums for each.
  const bool is_narrow = plan.scheme == Scheme::direct && plan.block == lanes_of(plan.isa, plan.arithmetic) &&
                         operands_of(plan.arithmetic).per_word > 1 && traits(plan.isa).registers >= 32;
  const int64_t rows = is_narrow ? 2 * kTileRows : kTileRows;
  return alike < rows && share * static_cast<double>(rows - alike) > 0.3 * static_cast<double>(alike);
}

/// A corner's pixels have taps of their own, and only those of other images can fill their tiles. Alone they
/// take six times as long, which shows once they are a twentieth of all.
bool needs_several_images(const Correlation& c) {
  return c.padding == padding_mode::zeros && c.pad[2] > c.step[2] && corners_of(c).first > 0.05;
}

}  // namespace

bool Task::is_usable_in_place(const Box& box) const {
  const bool needs_no_subtraction = !zero_points || layout.operands.sum == data_type::s32;
  return source.type == layout.operands.source && layout.inputs % layout.operands.per_word == 0 &&
         needs_no_subtraction && correlation.without_padding(box).size == box.size;
}

bool Task::rolls() const { return plan.rolls && can_roll(correlation, plan); }

bool Task::can_store(data_type type) const {
  // No kernel narrows sums of f64.
  if (plan.arithmetic == Arithmetic::f64) return false;
  if (plan.scheme == Scheme::depthwise) {
    if (plan.arithmetic == Arithmetic::u8s8_dot) return size_of(type) == 1;
    const bool is_plain =
        layout.inputs == 1 && layout.outputs == 1 && correlation.padding == padding_mode::zeros;
    if (!is_plain || source.strides[kChannel] != 1) return false;
    if (plan.by_pixel && size_of(type) == 1) return plan.u8s8_dot && size_of(source.type) == 1;
    RollShape shape = roll_shape(correlation, plan.scheme);
    shape.type = type, shape.u8s8_dot = plan.u8s8_dot && type == data_type::u8;
    const bool has_instance =
        rolls() ? rolling_kernels(plan.isa).find(shape) != nullptr : slides_on_narrow_types(plan.isa);
    return has_instance && source.type == type && type != data_type::s8;
  }
  // A narrow destination cannot hold partial sums, so K must be a single block.
  if (plan.scheme == Scheme::pointwise)
    return plan.arithmetic == Arithmetic::bf16_pairs && type == data_type::bf16 &&
           layout.inputs <= 2 * plan.k_block;
  if (plan.scheme != Scheme::direct || layout.taps() * layout.words > plan.k_block ||
      sums_by_tap(correlation, plan))
    return false;
  if (plan.arithmetic == Arithmetic::bf16_pairs) return type == data_type::bf16;
  if (type == data_type::f16) return plan.arithmetic == Arithmetic::f32 && stores_halves(plan.isa);
  return size_of(type) == 1;
}

View Task::fetch_pixels(Scratch& scratch, const Box& box) const {
  return is_channels_last_in_place(box) ? source.from(box.begin) : stage_pixels(scratch, box);
}

View Task::stage_pixels(Scratch& scratch, const Box& box) const {
  const int64_t channels = box.size[kChannel], stride = plan.folds ? correlation.stride[2] : 1;
  const int64_t length = channels * layout.folded_taps, pitch = round_up(length, layout.operands.per_word);
  const bool flips = flips_signs(*this);
  // Rows are whole strides, so that all pixels are evenly spaced. Those past a row's last window are unused.
  Index size = box.size;
  size[kWidth] = ceil_div(size[kWidth], stride);
  const View staged = take_pixels(scratch, flips ? data_type::s8 : layout.operands.source, size, pitch);
  const int64_t pixels = volume(size) / channels, element = size_of(staged.type),
                bytes = pixels * pitch * element;
  // Integer kernels do not subtract zero points, so the padding must hold them.
  const bool pads_with_points = zero_points && !is_float(staged.type);
  const Padded from = padded(pads_with_points ? zero_points_from(box.begin[kChannel]) : View{});
  if (plan.folds || (pitch != length && length * element < kShortestCopiedPixel)) {
    // Copying such short rows one by one would take as long as their products.
    size[kWidth] *= stride;
    const View dense{scratch.take_bytes((volume(size) + length) * element), staged.type,
                     dense_strides(size, Order::channels_last)};
    copy_padded(plan.isa, dense, from, box);
    copy_kernels(plan.isa).pad_to_words(
        {staged.data, dense.data, pixels, length * element, pitch * element, stride * channels * element});
  } else {
    if (pitch != length) std::memset(staged.data, 0, bytes);
    copy_padded(plan.isa, staged, from, box);
  }
  if (flips) flip_signs(staged.data, bytes);
  if (is_float(staged.type)) subtract_zero_points(staged, box);
  return staged;
}

View Task::stage_spread_pixels(Scratch& scratch, const Box& box) const {
  const int64_t channels = box.size[kChannel];
  const View staged =
      take_pixels(scratch, layout.operands.sum, box.size, channels < 16 ? channels : spread_pitch(channels));
  copy_padded(plan.isa, staged, padded(), box);
  return staged;
}

bool Task::has_zero_pixel() const {
  return layout.operands.sum == data_type::s32 && (zero_points || flips_signs(*this));
}

const std::byte* Task::zero_pixel(Scratch& scratch, int64_t first, int64_t channels) const {
  const int64_t length = channels * layout.folded_taps, pitch = round_up(length, layout.operands.per_word);
  auto* const values = scratch.take<int32_t>(pitch);
  std::fill_n(values, pitch, 0);
  for (int64_t at = 0; zero_points && at < length; at += channels)
    std::copy_n(zero_points + first, channels, values + at);
  for (int32_t& value : std::span(values, flips_signs(*this) ? pitch : 0)) value += 128;
  std::byte* const pixel = scratch.take_bytes(pitch * size_of(layout.operands.source));
  CopyAxis axis{pitch, 1, 1};
  copy(plan.isa, pixel, layout.operands.source, values, data_type::s32, {&axis, 1});
  return pixel;
}

View Task::zero_points_from(int64_t channel) const {
  return {reinterpret_cast<std::byte*>(const_cast<int32_t*>(zero_points + channel)), data_type::s32, {0, 1}};
}

void Task::subtract_zero_points(const View& staged, const Box& box) const {
  if (!zero_points) return;
  const Box real = correlation.padding == padding_mode::zeros ? correlation.without_padding(box) : box;
  if (volume(real.size) == 0) return;
  Index at{};
  for (int axis = 0; axis < kAxes; ++axis) at[axis] = real.begin[axis] - box.begin[axis];
  const View points = zero_points_from(box.begin[kChannel]);
  const Epilogue subtract{
      plan.isa, staged.from(at), {{PostOp::Kind::binary, algorithm::binary_sub, 0, 0, points}}};
  subtract.write({{}, real.size}, staged.from(at));
}

View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order) {
  const data_type type = task.layout.operands.sum;
  if (gradient.type == type && gradient.strides[fastest_first(order)[0]] == 1)
    return gradient.from(box.begin);
  const View staged = take_view(scratch, type, box.size, order);
  copy(task.plan.isa, staged, gradient.from(box.begin), box.size);
  return staged;
}

PrefetchRange PrefetchRange::take(int64_t part, int64_t whole) {
  const PrefetchRange taken{data, bytes * part / whole};
  data += taken.bytes;
  bytes -= taken.bytes;
  return taken;
}

PrefetchRange range_after(const View& tensor, const Box& box) {
  if ((tensor.strides[kChannel] != 1 && box.size[kChannel] > 1) ||
      tensor.strides[kWidth] != box.size[kChannel])
    return {};
  Index last = box.begin;
  for (int axis = 0; axis < kAxes; ++axis) last[axis] += box.size[axis] - 1;
  return {tensor.at(last), volume(box.size) * size_of(tensor.type)};
}

const SchemeJobs& jobs_of(Scheme scheme) {
  switch (scheme) {
    case Scheme::direct:
    case Scheme::narrow: return kDirectJobs;
    case Scheme::depthwise: return kDepthwiseJobs;
    case Scheme::planar: return kPlanarJobs;
    case Scheme::interleaved: return kInterleavedJobs;
    case Scheme::fft: return kFftJobs;
    case Scheme::overlap_add: return kOverlapJobs;
    case Scheme::pointwise: return kPointwiseJobs;
    case Scheme::four_points:
    case Scheme::six_points:
    case Scheme::eight_points: break;
  }
  return kWinogradJobs;
}

bool sums_by_column(const Correlation& c, const Plan& plan) {
  // With fewer words the sums are too short. With more, the weights are too many to read for each row.
  constexpr int64_t kFewestWords = 8, kMostWords = 64;
  constexpr int64_t kRowsOfOneVector = 8;
  const int64_t per_word = operands_of(plan.arithmetic).per_word, words = c.inputs / per_word;
  if (plan.scheme != Scheme::direct || plan.folds || c.kernel[1] == 1 || words < kFewestWords ||
      words > kMostWords || !has_lone_pixels(c, plan))
    return false;
  // Such a kernel is too wide for `pads_width`.
  if (c.pad[2] > c.in[2]) return true;
  // Multiplying a few zeros costs less than short sums or half-empty tiles, above all in narrow types.
  const bool fills_tiles =
      c.batch * c.out[2] > kRowsOfOneVector || c.outputs > lanes_of(plan.isa, plan.arithmetic);
  const double most_inside = words >= 2 * kFewestWords ? 0.9 : per_word == 1 ? 0.8 : 0.65;
  return fills_tiles && c.share_inside(2) < most_inside;
}

bool sums_by_tap(const Correlation& c, const Plan& plan) {
  // Fewer words would not repay loading and storing the sums.
  constexpr int64_t kFewestWords = 32;
  if (sums_by_column(c, plan)) return true;
  const int64_t words = c.inputs / operands_of(plan.arithmetic).per_word;
  if (plan.scheme != Scheme::direct || words < kFewestWords) return false;
  const auto [share, alike] = corners_of(c);
  if (c.pad[2] > c.step[2]) return has_lone_pixels(c, plan) && share > 0.3;
  // With little padding only a tiny map has many corners. Each would read its weights alone, and wait for its
  // few sums, the more so in a narrow tile.
  return c.padding == padding_mode::zeros && c.pad[2] > 0 && c.out_pixels() > c.batch && alike < kTileRows &&
         share * real(std::min<int64_t>(words, 128)) > real(4 * tile_vectors(plan.isa) * alike);
}

bool has_gradient_by_tap(const Correlation& c) {
  // A tap's rows must fill two tiles, and the products that it saves repay the shorter sums.
  return c.inputs >= 2 * kTileRows && c.share_inside(0) * c.share_inside(1) * c.share_inside(2) < 0.98;
}

bool gathers_rows(const Correlation& c, const Plan& plan) {
  // Jobs are sized by their outputs, so the copy is bounded only if there are not many more inputs.
  // A narrow panel of a few inputs is too little for a strided copy of its own.
  const bool is_little = !traits(plan.isa).has_masks && c.inputs <= 64;
  return (c.out[2] < plan.block || is_little) && c.inputs <= 2 * c.outputs;
}

bool copies_groups(const Correlation& c, const Plan& plan) {
  constexpr int64_t kFewestWords = 16;
  return plan.scheme == Scheme::direct && c.groups > 1 && c.kernel[2] > 1 &&
         (c.outputs > lanes_of(plan.isa, plan.arithmetic) ||
          c.inputs < kFewestWords * operands_of(plan.arithmetic).per_word);
}

bool pads_width(const Correlation& c, const Plan& plan) {
  return plan.folds || (has_lone_pixels(c, plan) && c.pad[2] <= c.in[2] && !sums_by_tap(c, plan));
}

int64_t inputs_at_once(const Correlation& c, const Plan& plan, bool for_gradient) {
  constexpr int64_t kMostWords = 256;
  if (!for_gradient || is_thin(plan.scheme)) return c.inputs;
  const int64_t most = std::max<int64_t>(kMostWords / tiles_of(c, plan).pieces(), 32);
  return std::min(c.inputs, round_up(balanced(c.inputs, most), 16));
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
    if (transforms) return tiles.count(c, box) * tiles.planes() * (tiles.pieces() * inputs + plan.block) * 4;
    const Index source = c.input_box({{}, box}).size;
    int64_t source_pixels = box[kBatch];
    for (int axis = 0; axis < 3; ++axis) {
      const bool skips_padding = plan.by_pixel && c.padding == padding_mode::zeros;
      source_pixels *= std::min(source[kDepth + axis], skips_padding ? c.in[axis]
                                                       : thin        ? INT32_MAX
                                                                     : box[kDepth + axis] * c.kernel[axis]);
    }
    // Bytes are then neither widened nor summed in memory, unless a post-op cannot be fused.
    if (plan.by_pixel && plan.u8s8_dot) return (source_pixels + pixels(box)) * box[kChannel];
    return source_pixels * (thin ? source[kChannel] / c.inputs * planes : inputs) * size_of(operands.source) +
           pixels(box) * (thin ? box[kChannel] : plan.block) * size_of(operands.sum);
  };
  const auto bytes = [&](const Index& box) {
    return std::max(working(box), phases > 1 || !plan.u8s8_dot ? phases * volume(box) * 4 : 0);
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
  const bool streams = !for_gradient && !transforms && c.outputs <= plan.block &&
                       c.taps() * c.inputs * c.outputs * size_of(operands.weights) > plan.job_bytes / 2;
  // Each column that the padding cuts is a region of its own, and should fill several such tiles.
  const bool has_cut_columns = plan.scheme == Scheme::direct && !for_gradient && c.outputs <= 16 &&
                               c.pad[2] > c.step[2] && c.out[2] <= 16 * c.pad[2] && !pads_width(c, plan);
  const bool by_tap = for_gradient && plan.scheme == Scheme::direct && has_gradient_by_tap(c);
  const int64_t fewest = (thin              ? 1
                          : has_cut_columns ? std::clamp(8 * kTileRows * c.out[2], kFewestStreamingRows,
                                                         8 * kFewestStreamingRows)
                          : by_tap          ? kFewestRowsByTap
                          : streams         ? kFewestStreamingRows
                          : needs_more      ? kFewestCostlyRows
                          : transforms      ? kFewestWinogradRows
                                            : kFewestRows) *
                         tiles.outputs();
  const Index unit = job_unit(c, plan);
  if (plan.stages) box[kChannel] = std::min(box[kChannel], plan.by_pixel ? kStagedByPixel : kStagedChannels);
  for (const int axis : {kBatch, kDepth, kHeight, kWidth}) {
    int64_t least = ceil_div(fewest, pixels(box) / box[axis]);
    if (axis == kBatch && !thin && !transforms && !for_gradient && needs_several_images(c))
      least = std::max<int64_t>(least, kTileRows);
    if (thin && axis > kBatch) least = 4 * (c.extent(axis - kDepth) - 1) / c.stride[axis - kDepth] + 1;
    if (thin && axis == kWidth) least = std::max<int64_t>(least, fewest_thin_columns(c, plan));
    shrink(box, axis, std::min(least, thin ? 256 : least), thin && axis == kWidth ? 1 : unit[axis],
           plan.job_bytes, bytes);
  }
  return box;
}

Index job_unit(const Correlation& c, const Plan& plan) {
  const WinogradTiles tiles = tiles_of(c, plan);
  Index unit{1, c.outputs, tiles.span(c, 0), plan.rolls ? 4 : tiles.span(c, 1), tiles.span(c, 2)};
  if (plan.scheme == Scheme::depthwise) {
    unit[kChannel] *= lanes_of(plan.isa, plan.arithmetic) / std::max(c.inputs, c.outputs);
  } else if (plan.scheme == Scheme::interleaved) {
    unit[kChannel] = c.groups;
  } else if (c.groups == 1 && !is_thin(plan.scheme) && plan.scheme != Scheme::overlap_add) {
    unit[kChannel] = plan.block;
  }
  if (is_thin(plan.scheme)) unit[kWidth] = 16;
  return unit;
}

GemmKernel gemm_kernel(const Plan& plan) {
  if (plan.scheme == Scheme::narrow)
    return plan.arithmetic == Arithmetic::f64 ? narrow_kernels(plan.isa).f64 : narrow_kernels(plan.isa).f32;
  switch (plan.arithmetic) {
    case Arithmetic::bf16_pairs: return gemm_kernels(plan.isa).bf16_pairs;
    case Arithmetic::u8s8_dot: return gemm_kernels(plan.isa).u8s8_dot;
    case Arithmetic::s16_pairs: return gemm_kernels(plan.isa).s16_pairs;
    case Arithmetic::f64: return gemm_kernels(plan.isa).f64;
    default: return gemm_kernels(plan.isa).f32;
  }
}

}  // namespace stridewise::impl::convolution
