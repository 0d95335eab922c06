#include "convolution/by_pixel.hpp"

#include "convolution/border_regions.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Keeps the first of each `joined` rows in lines of `width`, and returns their number. The last of a line
/// overlaps the one before it.
int64_t join_rows(GemmRow* rows, int64_t count, int64_t width, int64_t joined) {
  GemmRow* kept = rows;
  for (const GemmRow* line = rows; line < rows + count; line += width) {
    for (int64_t x = 0; x < width; x += joined) *kept++ = line[std::min(x, width - joined)];
  }
  return kept - rows;
}

/// One for each pixel of a box, in order. `in_box` is the part of the source that is there to read.
void list_tap_masks(TapMask* masks, const Correlation& c, const Box& box, const Box& in_box) {
  masks[0] = 1;
  // Each axis repeats the masks so far for its outputs, and within a mask the bits so far for its taps.
  int64_t count = 1, bits = 1;
  for (int axis = 2; axis >= 0; bits *= c.kernel[axis], --axis) {
    const int at = kDepth + axis;
    for (int64_t o = box.size[at] - 1; o >= 0; --o) {
      int64_t position = (box.begin[at] + o) * c.stride[axis] - c.pad[axis] - in_box.begin[at];
      TapMask repeats = 0;
      for (int64_t tap = 0; tap < c.kernel[axis]; ++tap, position += c.step[axis])
        repeats |= TapMask{position >= 0 && position < in_box.size[at]} << tap * bits;
      for (int64_t i = 0; i < count; ++i) masks[o * count + i] = masks[i] * repeats;
    }
    count *= box.size[at];
  }
  for (int64_t image = 1; image < box.size[kBatch]; ++image) std::copy_n(masks, count, masks + image * count);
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
  const bool masks = !has_bytes && c.taps() <= kMostMaskedTaps;
  const Box present = masks ? c.input_box(box) : in_box;
  const View source = fetched.placed_at(in_box.begin).from(present.begin);
  BorderRegions regions(scratch, c, box, present);
  regions.list_rows(source, target.view.strides);
  auto* const taps = scratch.take<PixelTap>(c.taps());
  ByPixelArgs args{};
  args.src = source.data, args.dst = target.view.data, args.type = source.type;
  args.weights = reinterpret_cast<const float*>(task.weights) + box.begin[kChannel] * c.taps();
  args.taps = taps;
  args.channels = box.size[kChannel], args.weights_per_vector = task.layout.weights_per_vector();
  args.fused = target.fused;
  if (!has_bytes) {
    const int64_t pixels = volume(box.size) / box.size[kChannel];
    auto* const list = scratch.take<TapMask>(pixels);
    args.masks = list, args.whole_mask = ~TapMask{0} >> (masks ? kMostMaskedTaps - c.taps() : 0);
    if (masks)
      list_tap_masks(list, c, box, in_box);
    else
      std::fill_n(list, pixels, args.whole_mask);
  }
  const bool adjoin = box.size[kChannel] == c.groups && source.strides[kWidth] == c.groups &&
                      target.view.strides[kWidth] == c.groups;
  const int64_t joined = has_bytes && adjoin ? joined_pixels(c) : 1;
  if (has_bytes) {
    args.zero_points = zero_points_for(task, writer, in_box);
    args.byte_blocks = scratch.take_bytes(ceil_div(joined * args.channels, kByteBlockChannels) *
                                          byte_block_bytes(args.weights_per_vector));
    by_pixel_kernels(task.plan.isa).fill_byte_blocks(args, joined);
  }
  const Spatial new_taps = new_taps_of(c);
  Spatial tap_bytes{};
  for (int axis = 0; axis < 3; ++axis)
    tap_bytes[axis] = c.step[axis] * source.strides[kDepth + axis] * size_of(source.type);
  const bool prefetches = is_worth_prefetching(task);
  for (const auto& [ranges, rows, row_count] : regions.all) {
    const auto& [depth, height, width] = ranges;
    const bool joins = joined > 1 && width.size >= joined;
    args.rows = rows, args.row_count = joins ? join_rows(rows, row_count, width.size, joined) : row_count;
    args.channels = box.size[kChannel] * (joins ? joined : 1);
    args.tap_count = args.new_tap_count = 0;
    for (int64_t d = depth.first_tap; d < depth.end_tap; ++d) {
      for (int64_t h = height.first_tap; h < height.end_tap; ++h) {
        for (int64_t w = width.first_tap; w < width.end_tap; ++w) {
          const int64_t src = d * tap_bytes[0] + h * tap_bytes[1] + w * tap_bytes[2];
          taps[args.tap_count++] = {src, c.tap_number({d, h, w}) * task.layout.lanes};
          if (prefetches && d + new_taps[0] >= depth.end_tap && h + new_taps[1] >= height.end_tap &&
              w + new_taps[2] >= width.end_tap)
            args.new_taps[args.new_tap_count++] = src;
        }
      }
    }
    by_pixel_kernels(task.plan.isa).run(args);
  }
  writer.close(target);
}

}  // namespace stridewise::impl::convolution
