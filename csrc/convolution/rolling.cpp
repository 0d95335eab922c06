#include "convolution/rolling.hpp"

#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {

RollShape roll_shape(const Correlation& c, Scheme scheme) {
  const int axis = scheme == Scheme::depthwise ? 2 : 1;
  return {.taps = c.kernel[axis],
          .stride = c.stride[axis],
          .lines = c.taps() / std::max<int64_t>(c.kernel[axis], 1),
          .lanes_are_pixels = axis == 1,
          .broadcasts = scheme == Scheme::planar};
}

bool can_roll(const Correlation& c, const Plan& plan) {
  const bool has_channels = plan.scheme == Scheme::depthwise;
  const int axis = has_channels ? 2 : 1;
  const bool suits = has_channels ? c.outputs == 1 && !is_sparse(c, 2) : c.kernel[0] == 1 && c.out[1] > 1;
  return is_thin(plan.scheme) && plan.arithmetic == Arithmetic::f32 && c.inputs == 1 && suits &&
         (c.step[axis] == 1 || c.stride[axis] == 1) &&
         rolling_kernels(plan.isa).find(roll_shape(c, plan.scheme)) != nullptr;
}

void roll_sets(Isa isa, const RollShape& shape, Roll roll, int64_t step) {
  const RollFinder::Kernel kernel = rolling_kernels(isa).find(shape);
  if (step == 1) return kernel(roll);
  const Roll whole = roll;
  roll.src_step *= step;
  roll.dst_step *= step;
  for (int64_t set = 0; set < std::min(step, whole.outputs); ++set) {
    const int64_t first_input = floor_mod(whole.position + set, step),
                  skipped = set * whole.dst_step * size_of(shape.type);
    roll.src = static_cast<const std::byte*>(whole.src) + first_input * whole.src_step * size_of(shape.type);
    roll.dst = static_cast<std::byte*>(whole.dst) + skipped;
    if (whole.finish.addend)
      roll.finish.addend = static_cast<const std::byte*>(whole.finish.addend) + skipped;
    roll.position = floor_div(whole.position + set, step);
    roll.inputs = ceil_div(whole.inputs - first_input, step);
    roll.outputs = ceil_div(whole.outputs - set, step);
    kernel(roll);
  }
}

void roll_channels(const Task& task, const Box& box, const Sink& sink) {
  const Correlation& c = task.correlation;
  const int64_t lanes = task.layout.lanes, channels = box.size[kChannel];
  Scratch scratch;
  const Box padded = c.reach(box), reach = c.real_reach(box);
  const bool is_narrow = sink.narrow() != data_type::undef;
  const View source = is_narrow ? task.source.from(reach.begin) : task.fetch_pixels(scratch, reach);
  const Sink::Target target = sink.open(scratch, box);
  RollShape shape = roll_shape(c, Scheme::depthwise);
  shape.type = source.type;
  shape.byte_quads = task.plan.byte_quads && source.type == data_type::u8;
  shape.rows = 2;
  const bool pairs_rows = c.kernel[0] == 1 && c.stride[1] == 1 && rolling_kernels(task.plan.isa).find(shape);

  Roll roll{};
  auto* const strips = scratch.take<Strip>(ceil_div(channels, lanes));
  for (int64_t channel = 0; channel < channels; channel += lanes) {
    strips[roll.strip_count++] = {channel,
                                  (box.begin[kChannel] + channel) * c.taps(),
                                  channel,
                                  static_cast<int>(std::min(lanes, channels - channel)),
                                  {}};
  }
  roll.strips = strips;
  roll.weights = reinterpret_cast<const float*>(task.weights);
  roll.position = padded.begin[kWidth] - reach.begin[kWidth];
  roll.inputs = reach.size[kWidth];
  roll.outputs = box.size[kWidth];
  roll.src_step = source.strides[kWidth];
  roll.dst_step = std::max<int64_t>(target.view.strides[kWidth], 1);
  roll.dst_row = c.step[1] * target.view.strides[kHeight];
  roll.planes.count = 1;
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    roll.src = source.at({at[1]});
    for (int64_t y = 0; y < box.size[kHeight]; ++y) {
      // Rows that lie a step apart share their lines.
      if (pairs_rows && y / c.step[1] % 2 == 1) continue;
      shape.rows = pairs_rows && y + c.step[1] < box.size[kHeight] ? 2 : 1;
      int line = 0;
      roll.missing_lines = 0;
      for_each_position({1, c.kernel[0], c.kernel[1] + shape.rows - 1}, [&](const Spatial& tap) {
        const int64_t d =
            padded.begin[kDepth] - reach.begin[kDepth] + at[2] * c.stride[0] + tap[1] * c.step[0];
        const int64_t h = padded.begin[kHeight] - reach.begin[kHeight] + y * c.stride[1] + tap[2] * c.step[1];
        const bool exists = d >= 0 && d < reach.size[kDepth] && h >= 0 && h < reach.size[kHeight];
        roll.missing_lines |= (exists ? 0U : 1U) << line;
        roll.lines[line++] = dot({0, 0, d, h}, source.strides);
      });
      const Index row{at[1], 0, at[2], y};
      roll.dst = target.view.at(row);
      roll.finish = target.finish_at(row);
      if (is_worth_prefetching(task)) {
        const int64_t next = (c.step[1] == 1 ? shape.rows : 1) * size_of(source.type);
        roll.src_ahead = next * c.stride[1] * source.strides[kHeight];
        roll.dst_ahead = next * target.view.strides[kHeight];
      }
      roll_sets(task.plan.isa, shape, roll, c.step[2]);
    }
  });
  sink.close(target);
}

}  // namespace stridewise::impl::convolution
