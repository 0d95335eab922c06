#include "convolution/by_pixel.hpp"

#include "convolution/border_regions.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Compacts the rows so that each stands for `joined` neighbouring pixels, and returns how many remain. Where
/// `joined` does not divide a line's `width`, its last group overlaps the one before.
int64_t join_rows(GemmRow* rows, int64_t count, int64_t width, int64_t joined) {
  GemmRow* kept = rows;
  for (const GemmRow* line = rows; line < rows + count; line += width) {
    for (int64_t x = 0; x < width; x += joined) *kept++ = line[std::min(x, width - joined)];
  }
  return kept - rows;
}

/// One for each pixel of a box, in order. `in_box` is the part of the source that is there to read.
const TapMask* list_tap_masks(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box) {
  const auto taps_of = [&](int axis, int64_t output) {
    const int at = kDepth + axis;
    int64_t position = (box.begin[at] + output) * c.stride[axis] - c.pad[axis] - in_box.begin[at];
    uint64_t taps = 0;
    for (int64_t tap = 0; tap < c.kernel[axis]; ++tap, position += c.step[axis])
      taps |= uint64_t{position >= 0 && position < in_box.size[at]} << tap * kMaskBitsPerTap;
    return taps;
  };
  const int64_t width = box.size[kWidth], image = box.size[kDepth] * box.size[kHeight] * width;
  auto* const masks = scratch.take<TapMask>(box.size[kBatch] * image);
  for (int64_t x = 0; x < width; ++x) masks[x].columns = taps_of(2, x);
  TapMask* row = masks;
  for_each_position({1, box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
    const uint64_t lines = taps_of(0, at[1]) != 0 ? taps_of(1, at[2]) : 0;
    for (int64_t x = 0; x < width; ++x) *row++ = {masks[x].columns, lines};
  });
  for (int64_t n = 1; n < box.size[kBatch]; ++n) std::copy_n(masks, image, masks + n * image);
  return masks;
}

/// Points the kernel at a region's taps, and at those of them that no earlier pixel has read.
void set_taps(ByPixelArgs& args, const std::array<TapRange, 3>& ranges, const Spatial& new_taps) {
  args.first_src = args.first_weights = 0;
  int64_t last_src = 0;
  Spatial fresh{};
  for (int axis = 0; TapAxis* const taps : {&args.planes, &args.lines, &args.columns}) {
    const TapRange& range = ranges[axis];
    taps->count = std::max<int64_t>(range.end_tap - range.first_tap, 0);
    args.first_src += range.first_tap * taps->src, args.first_weights += range.first_tap * taps->weights;
    last_src += (range.end_tap - 1) * taps->src;
    fresh[axis] = std::min(new_taps[axis], taps->count);
    ++axis;
  }
  args.new_tap_count = 0;
  for_each_position(fresh, [&](const Spatial& back) {
    args.new_taps[args.new_tap_count++] =
        last_src - back[0] * args.planes.src - back[1] * args.lines.src - back[2] * args.columns.src;
  });
}

}  // namespace

void sum_by_pixel(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const Box in_box = c.clipped_input_box(box);
  const View fetched = source_for(scratch, task, writer, in_box);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  const bool has_bytes = size_of(fetched.type) == 1;
  // With masks the padding counts as present, so that the whole box is one region.
  const bool masks = !has_bytes && masks_taps(c);
  const Box present = masks ? c.input_box(box) : in_box;
  const View source = fetched.placed_at(in_box.begin).from(present.begin);
  BorderRegions regions(scratch, c, box, present);
  regions.list_rows(source, target.view.strides);
  ByPixelArgs args{};
  args.src = source.data, args.dst = target.view.data, args.type = source.type;
  args.weights = reinterpret_cast<const float*>(task.weights) + box.begin[kChannel] * c.taps();
  args.channels = box.size[kChannel], args.weights_per_vector = task.layout.weights_per_vector();
  args.fused = target.fused;
  args.masks = masks ? list_tap_masks(scratch, c, box, in_box) : nullptr;
  const bool adjoin = box.size[kChannel] == c.groups && source.strides[kWidth] == c.groups &&
                      target.view.strides[kWidth] == c.groups;
  const int64_t joined = has_bytes && adjoin ? joined_pixels(c) : 1;
  if (has_bytes) {
    args.zero_points = zero_points_for(task, writer, in_box);
    args.byte_blocks = scratch.take_bytes(ceil_div(joined * args.channels, kByteBlockChannels) *
                                          byte_block_bytes(args.weights_per_vector));
    by_pixel_kernels(task.plan.isa).fill_byte_blocks(args, joined);
  }
  const auto taps_along = [&](int axis, int64_t taps_between) -> TapAxis {
    return {0, c.step[axis] * source.strides[kDepth + axis] * size_of(source.type),
            taps_between * task.layout.lanes};
  };
  args.planes = taps_along(0, c.kernel[1] * c.kernel[2]), args.lines = taps_along(1, c.kernel[2]),
  args.columns = taps_along(2, 1);
  const Spatial new_taps = is_worth_prefetching(task) ? new_taps_of(c) : Spatial{};
  for (const auto& [ranges, rows, row_count] : regions.all) {
    const TapRange& width = ranges[2];
    const bool joins = joined > 1 && width.size >= joined;
    args.rows = rows, args.row_count = joins ? join_rows(rows, row_count, width.size, joined) : row_count;
    args.channels = box.size[kChannel] * (joins ? joined : 1);
    set_taps(args, ranges, new_taps);
    by_pixel_kernels(task.plan.isa).run(args);
  }
  writer.close(target);
}

}  // namespace stridewise::impl::convolution
