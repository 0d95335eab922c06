#include "convolution/rolling.hpp"

#include <utility>

#include "convolution/staging.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

constexpr int64_t kLongestJoinedRow = 16;
/// In bytes. Rows of 130 KiB were a fifth slower than short ones.
constexpr int64_t kLongestRow = 56 << 10;

void roll_set_by_set(RollFinder::Kernel kernel, RollArgs roll) {
  for (int64_t left = std::exchange(roll.set_count, 1); left > 0; --left, ++roll.sets) kernel(roll);
}

/// `height` lines from row `top` on, in each of the kernel's planes from `front` on. Unless `twin` is 0, each
/// is followed by one that starts so many channels later.
void point_at_lines(RollArgs& roll, const Correlation& c, const View& source, const Box& in_box,
                    int64_t front, int64_t top, int64_t height, int64_t twin) {
  // Missing lines point at a real one: a fully masked load is slow if its address is unmapped or uncached.
  const auto nearest = [&](int64_t i, int axis) {
    return std::max<int64_t>(std::min(i, in_box.size[axis] - 1), 0);
  };
  const bool is_empty = in_box.size[kDepth] == 0 || in_box.size[kHeight] == 0;
  const int64_t row_stride = source.strides[kHeight], step = c.step[1];
  unsigned line = 0, missing = 0;
  for (int64_t plane = 0, d = front; plane < c.kernel[0]; ++plane, d += c.step[0]) {
    const int64_t start = nearest(d, kDepth) * source.strides[kDepth];
    const bool has_plane = !is_empty && nearest(d, kDepth) == d;
    for (int64_t h = top; h != top + height * step; h += step) {
      const int64_t row = nearest(h, kHeight);
      if (!has_plane || row != h) missing |= (twin != 0 ? 3U : 1U) << line;
      roll.lines[line++] = start + row * row_stride;
      if (twin != 0) roll.lines[line++] = start + row * row_stride + twin * source.strides[kChannel];
    }
  }
  roll.missing_lines = missing;
}

}  // namespace

RollShape roll_shape(const Correlation& c, const Plan& plan) {
  const int axis = plan.scheme == Scheme::depthwise ? 2 : 1;
  const bool is_planar = plan.scheme == Scheme::planar;
  return {.taps = c.kernel[axis],
          .stride = c.stride[axis],
          .lines = c.taps() / std::max<int64_t>(c.kernel[axis], 1),
          .lanes_are_pixels = axis == 1,
          .broadcasts = is_planar,
          .decimates = is_planar && traits(plan.isa).has_masks && c.stride[1] == 2 && c.stride[2] == 2 &&
                       c.step[2] == 1 && c.outputs <= 4};
}

bool can_roll(const Correlation& c, const Plan& plan) {
  const bool has_channels = plan.scheme == Scheme::depthwise;
  // A lone line of three taps has little arithmetic, and with more channels `by_pixel` reads it faster.
  const bool beats_by_pixel =
      c.taps() != 3 || c.groups <= (plan.sums_bytes ? 96 : 2 * lanes_of(plan.isa, Arithmetic::f32));
  const bool suits =
      has_channels ? c.outputs == 1 && !is_sparse(c, 2) && beats_by_pixel : c.kernel[0] == 1 && c.out[1] > 1;
  return is_thin(plan.scheme) && plan.arithmetic == Arithmetic::f32 && c.inputs == 1 && suits &&
         (has_channels || c.step[1] == 1 || c.stride[1] == 1) &&
         rolling_kernels(plan.isa).find(roll_shape(c, plan)) != nullptr;
}

bool decimates_rows(const Correlation& c, const Plan& plan) {
  return plan.rolls && roll_shape(c, plan).decimates && can_roll(c, plan);
}

bool has_crowded_walks(const Correlation& c, int64_t pitch, data_type type) {
  constexpr int64_t kHalfPage = 2048 / sizeof(float);
  return type == data_type::f32 && c.step[2] > 1 && taps_alias(c.step[2], pitch, kHalfPage);
}

RollArgs roll_along(Scratch& scratch, const Correlation& c, int axis, int64_t position, WalkAxis source,
                    WalkAxis result) {
  RollArgs roll{};
  const int64_t step = c.step[axis];
  const std::span<const OutputSet> sets = list_sets(scratch, step, c.stride[axis], position, source, result);
  roll.sets = sets.data(), roll.set_count = std::ssize(sets);
  roll.src_step = step * source.stride;
  roll.dst_step = step * std::max<int64_t>(result.stride, 1);
  return roll;
}

Index largest_rolling_box(const Task& task, const OutputWriter& writer, Index box) {
  const Correlation& c = task.correlation;
  if (task.plan.scheme != Scheme::depthwise || !writer.is_fused() || !task.rolls()) return box;
  if (writer.narrow_type() == data_type::undef &&
      !task.is_channels_last_in_place(c.clipped_input_box({{}, c.out_size()})))
    return box;
  box[kHeight] = c.out[1];
  // Narrow types wait for arithmetic rather than memory, so short rows only start their sums more often.
  // Prefetches from memory gain from long stretches too.
  if (const int64_t element = size_of(task.source.type); element < 4 || outgrows_cache(task)) {
    const int64_t most = ceil_div(kLongestRow, c.groups * element);
    box[kWidth] = std::max(box[kWidth], balanced(c.out[2], most));
  }
  return box;
}

void roll_channels(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const int64_t lanes = task.layout.lanes, channels = box.size[kChannel];
  Scratch scratch;
  const Box padded = c.input_box(box), in_box = c.clipped_input_box(box);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  const View source = source_for(scratch, task, writer, in_box);
  RollShape shape = roll_shape(c, task.plan);
  shape.type = source.type;
  shape.sums_bytes = task.plan.sums_bytes && source.type == data_type::u8;
  const bool prefetches = is_worth_prefetching(task);
  const bool is_crowded = has_crowded_walks(c, source.strides[kWidth], source.type);
  // For 1, 2 and 4 rows at once.
  std::array<RollFinder::Kernel, 3> kernels{};
  int64_t most_rows = 1;
  for (RollFinder::Kernel& kernel : kernels) {
    if (shape.rows > 1 && (c.kernel[0] > 1 || c.stride[1] != c.stride[2])) break;
    if (shape.rows * c.stride[1] > 2 && shape.rows > 1 && prefetches)
      break;  // Prefetching from memory keeps up with only a few rows at once.
    if (shape.rows > 2 && is_crowded) break;
    if ((kernel = rolling_kernels(task.plan.isa).find(shape))) most_rows = shape.rows;
    shape.rows *= 2;
  }
  // At such a pitch, pixels map to so few of L1's sets that a cache line is evicted before the next strip
  // reads its second half. Twins read both halves at once.
  shape.twins =
      channels % (2 * lanes) == 0 && source.strides[kWidth] * c.stride[2] % (most_rows > 1 ? 512 : 128) == 0;
  const RollFinder::Kernel twins = shape.twins ? rolling_kernels(task.plan.isa).find(shape) : nullptr;
  if (twins) kernels[0] = twins, most_rows = 1;

  RollArgs roll = roll_along(scratch, c, 2, padded.begin[kWidth] - in_box.begin[kWidth],
                             {in_box.size[kWidth], source.strides[kWidth]},
                             {box.size[kWidth], target.view.strides[kWidth]});
  auto* const strips = scratch.take<Strip>(ceil_div(channels, lanes));
  for (int64_t channel = 0; channel < channels; channel += twins ? 2 * lanes : lanes) {
    strips[roll.strip_count++] = {channel,
                                  (box.begin[kChannel] + channel) * c.taps(),
                                  channel,
                                  static_cast<int>(std::min(lanes, channels - channel)),
                                  {}};
  }
  roll.strips = strips;
  roll.weights = reinterpret_cast<const float*>(task.weights);
  roll.zero_points = zero_points_for(task, writer, in_box);
  roll.dst_row = twins ? lanes : c.step[1] * target.view.strides[kHeight];
  roll.planes.count = 1;
  if (!is_crowded && source.strides[kWidth] == channels && target.view.strides[kWidth] == channels)
    roll.dense_outputs = box.size[kWidth];
  // A short row does not repay setting up a strip, so the rows of a small map are sets of one call.
  const bool joins_rows = c.step == Spatial{1, 1, 1} &&
                          c.out[2] <= kLongestJoinedRow * (c.taps() <= 4 && c.groups <= 2 * lanes ? 4 : 1) &&
                          !prefetches;
  OutputSet* const sets = joins_rows ? scratch.take<OutputSet>(box.size[kHeight]) : nullptr;
  if (joins_rows) sets[0] = *std::exchange(roll.sets, sets);
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    roll.src = source.at({at[1]});
    for (int64_t y = 0; y < box.size[kHeight]; ++y) {
      // Rows that lie a step apart share their lines. Fewer than `most_rows` at the end go in twos and ones.
      const int64_t number = y / c.step[1], count = number + ceil_div(box.size[kHeight] - y, c.step[1]);
      for (shape.rows = most_rows; (number | (shape.rows - 1)) >= count;) shape.rows /= 2;
      if ((number & (shape.rows - 1)) != 0) continue;
      const int64_t top = padded.begin[kHeight] - in_box.begin[kHeight] + y * c.stride[1];
      const int64_t height = c.kernel[1] + (shape.rows - 1) * c.stride[1];
      point_at_lines(roll, c, source, in_box,
                     padded.begin[kDepth] - in_box.begin[kDepth] + at[2] * c.stride[0], top, height,
                     twins ? lanes : 0);
      const Index row{at[1], 0, at[2], y};
      roll.dst = target.view.at(row);
      roll.fused = target.fused_at(row);
      if (prefetches) {
        const bool ends_band = (y + 1) % c.step[1] == 0;
        const int64_t next = (ends_band ? (shape.rows - 1) * c.step[1] + 1 : 1) * size_of(source.type);
        roll.src_ahead = next * c.stride[1] * source.strides[kHeight];
        roll.dst_ahead = next * target.view.strides[kHeight];
      }
      if (joins_rows) {
        // The rows that follow and have all their lines too.
        const int64_t lines_after = in_box.size[kHeight] - (top + height);
        roll.set_count = roll.missing_lines != 0 ? 1
                                                 : std::min(lines_after / c.stride[1] / shape.rows + 1,
                                                            (box.size[kHeight] - y) / shape.rows);
        for (int64_t set = 1; set < roll.set_count; ++set) {
          sets[set] = sets[set - 1];
          sets[set].src += shape.rows * c.stride[1] * source.strides[kHeight];
          sets[set].dst += shape.rows * target.view.strides[kHeight];
        }
        y += (roll.set_count - 1) * shape.rows;
      }
      is_crowded ? roll_set_by_set(kernels[shape.rows / 2], roll) : kernels[shape.rows / 2](roll);
      if (c.step[1] == 1) y += shape.rows - 1;
    }
  });
  writer.close(target);
}

}  // namespace stridewise::impl::convolution
