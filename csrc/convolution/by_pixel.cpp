#include "convolution/by_pixel.hpp"

#include <numeric>
#include <utility>

#include "convolution/border_regions.hpp"
#include "convolution/staging.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Compacts a region's rows to `kept`, so that each stands for `joined` neighbouring pixels, and returns how
/// many remain. Where `joined` does not divide the region's width, a line's last group overlaps the one
/// before.
int64_t join_rows(GemmRow* kept, const BorderRegion& region, int64_t joined) {
  const int64_t width = region.ranges[2].size;
  int64_t count = 0;
  for (const GemmRow* line = region.rows; line < region.rows + region.row_count; line += width) {
    for (int64_t x = 0; x < width; x += joined) kept[count++] = line[std::min(x, width - joined)];
  }
  return count;
}

TapStep operator+(TapStep a, TapStep b) { return {a.src + b.src, a.weights + b.weights}; }
TapStep operator*(int64_t count, TapStep step) { return {count * step.src, count * step.weights}; }

void list_runs(ByPixelArgs& args, Scratch& scratch, const BorderRegions& regions,
               const std::array<TapStep, 3>& steps, int64_t joined) {
  const auto& [plane, line, column] = steps;
  GemmRow *const first_row = regions.all.front().rows, *rows = first_row;
  PixelRun* const runs = scratch.take<PixelRun>(std::ssize(regions.all));
  args.runs = runs, args.run_count = 0, args.used_weights = {args.weights_per_vector, 0};
  for (const BorderRegion& region : regions.all) {
    const auto& [depth, height, width] = region.ranges;
    const int64_t together = width.size >= joined ? joined : 1;
    const int64_t lines = height.end_tap - height.first_tap, columns = width.end_tap - width.first_tap;
    const TapStep first = depth.first_tap * plane + height.first_tap * line + width.first_tap * column;
    const int64_t planes = lines > 0 && columns > 0 ? depth.end_tap - depth.first_tap : 0;
    const int64_t count = joined > 1 ? join_rows(rows, region, together) : region.row_count;
    const TapStep to_line = line + -columns * column, to_plane = plane + -lines * line;
    const int64_t channels = args.channels * together;
    runs[args.run_count++] = {rows, count, channels, planes, lines, columns, first, to_line, to_plane};
    rows += count;
    if (planes <= 0) continue;
    const TapStep end = first + (planes - 1) * plane + (lines - 1) * line + columns * column;
    args.used_weights = {std::min(args.used_weights.begin, first.weights),
                         std::max(args.used_weights.end, end.weights)};
  }
  // Narrow pixels are prefetched further ahead.
  args.rows_ahead = args.byte_blocks ? 8 : args.channels >= 128 ? 4 : args.channels >= 32 ? 16 : 32;
  args.last_prefetching =
      args.new_tap_count > 0
          ? rows - std::min<int64_t>(args.rows_ahead + kNarrowPixelsInTile - 1, rows - first_row)
          : first_row;
}

/// The channels of so many pixels that lie `period` apart in a vector, with their weights, scales and zero
/// points.
ByPixelArgs repeated(Scratch& scratch, ByPixelArgs args, int64_t pixels, int64_t period, int64_t lanes) {
  const int64_t channels = std::exchange(args.channels, pixels * period), pitch = args.weights_per_vector;
  const auto repeat = [&](auto& values) {
    values = repeat_channels(scratch, values, channels, pixels, period);
  };
  repeat(args.fused.scales), repeat(args.fused.shifts);
  if (args.zero_points) repeat(args.zero_points);
  const int shift = std::countr_zero(static_cast<uint64_t>(lanes));
  auto* const weights = scratch.take<float>(ceil_div(args.channels, lanes) * pitch);
  for (int64_t to = 0, from = 0; to < round_up(args.channels, lanes);
       ++to, from = from + 1 < period ? from + 1 : 0) {
    const float* const source =
        args.weights + (std::min(from, channels - 1) >> shift) * pitch + (from & (lanes - 1));
    float* const target = weights + (to >> shift) * pitch + (to & (lanes - 1));
    for (int64_t tap = args.used_weights.begin; tap < args.used_weights.end; tap += lanes)
      target[tap] = source[tap];
  }
  args.weights = weights;
  return args;
}

/// The height of a region in a flat image, which keeps its source in L1. It is enough for the region at the
/// left edge to fill whole tiles, unless pixels of f32 use only a few of L1's sets. Groups read far more
/// weights than pixels, and share them among all the rows.
int64_t rows_at_once(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box,
                     int64_t element_bytes) {
  const int64_t pixel_bytes = in_box.size[kChannel] * element_bytes;
  constexpr int64_t kBytesAtOnce = 12 << 10;
  if (in_box.size[kDepth] > 1 || c.inputs > 1) return INT32_MAX;
  if (element_bytes == 4 && pixel_bytes % 1024 == 0) return 1;
  const int64_t edge = list_tap_ranges(scratch, c, 2, box, in_box).front().size;
  return std::max(kBytesAtOnce / std::max(in_box.size[kWidth] * pixel_bytes, pixel_bytes),
                  kPixelsInTile / std::gcd(kPixelsInTile, edge));
}

}  // namespace

void sum_by_pixel(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const ByPixelKernel& kernel = by_pixel_kernels(task.plan.isa);
  Scratch scratch;
  const Box in_box = c.clipped_input_box(box);
  const View source =
      task.plan.stages ? task.stage_pixels(scratch, in_box) : source_for(scratch, task, writer, in_box);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  const int64_t element_bytes = size_of(source.type);
  ByPixelArgs args{};
  args.type = source.type, args.fused = target.fused;
  args.weights = reinterpret_cast<const float*>(task.weights) + box.begin[kChannel] * c.taps() * c.inputs;
  args.channels = box.size[kChannel], args.weights_per_vector = task.layout.weights_per_vector();
  std::array<TapStep, 3> steps{};
  const int64_t line = c.kernel[2] * task.layout.lanes;
  const Spatial weight_steps{c.kernel[1] * c.inputs * line, c.inputs * line, task.layout.lanes};
  for (int axis = 0; axis < 3; ++axis)
    steps[axis] = {c.step[axis] * source.strides[kDepth + axis] * element_bytes, weight_steps[axis]};
  args.weights_per_input = c.inputs > 1 ? line : 0;
  args.column = steps[2].src;
  if (fetching_for(task) == Fetching::by_prefetches) {
    const int64_t pitch =
        std::max({c.stride[2] * source.strides[kWidth], target.view.strides[kWidth], int64_t{1}});
    args.pixels_in_line = std::max<int64_t>(64 / element_bytes / pitch, 1);
    for_each_position(new_taps_of(c), [&](const Spatial& back) {
      int64_t& offset = args.new_taps[args.new_tap_count++];
      for (int axis = 0; axis < 3; ++axis) offset += (c.kernel[axis] - 1 - back[axis]) * steps[axis].src;
    });
  }
  const bool adjoin = box.size[kChannel] == c.groups && source.strides[kWidth] == c.groups &&
                      target.view.strides[kWidth] == c.groups;
  const int64_t joined = element_bytes == 1 && adjoin ? joined_pixels(c, task.plan.isa) : 1;
  // Bytes gain more from reading memory in order than from blocking, and take long to start a region.
  int64_t images = box.size[kBatch], rows = INT32_MAX;
  args.slice = args.channels, args.sharing = 1;
  if (element_bytes == 1) {
    args.zero_points = zero_points_for(task, writer, in_box);
    if (joined == 1) args.sharing = sharing_pixels(args.channels, task.plan.isa);
    args.byte_blocks =
        scratch.take_bytes(ceil_div(joined * args.channels, traits(task.plan.isa).vector_bytes) *
                           byte_block_bytes(task.plan.isa, args.weights_per_vector));
  } else {
    // Three narrow vectors end within a cache line, which these would lose before its other half is read.
    const bool lacks_masks = !traits(task.plan.isa).has_masks;
    args.in_pairs = lacks_masks && args.channels > 3 * task.layout.lanes &&
                    (args.new_tap_count > 0 || args.channels % 512 == 0);
    const int64_t unit = lacks_masks ? (args.in_pairs ? 64 : 48) : c.inputs > 1 ? c.inputs : 64;
    args.slice = std::min(channels_in_slice(c, unit), args.channels);
    images =
        images_at_once(images, volume(in_box.size) / images / args.channels * args.slice * element_bytes);
    rows = rows_at_once(scratch, c, box, in_box, element_bytes);
  }
  // The same runs serve each group of images, but a last one that is smaller.
  for (int64_t first = 0; first < box.size[kBatch]; first += images) {
    Box group = box;
    group.size[kBatch] = std::min(images, box.size[kBatch] - first);
    if (first == 0 || group.size[kBatch] < images) {
      BorderRegions regions(scratch, c, group, in_box, rows);
      regions.list_rows(source, target.view.strides);
      list_runs(args, scratch, regions, steps, joined);
      const int64_t lanes = task.layout.lanes, period = joined > 1 ? args.channels : 4 * lanes / args.sharing;
      if (args.byte_blocks)
        kernel.fill_byte_blocks(
            joined * args.sharing > 1 ? repeated(scratch, args, joined * args.sharing, period, lanes) : args);
    }
    args.src = source.at({first}), args.dst = target.view.at({first}), args.fused = target.fused_at({first});
    kernel.run(args);
  }
  writer.close(target);
}

}  // namespace stridewise::impl::convolution
