// Groups too small for the tile, with channels in the lanes. Kernels slide along the width.
#include "convolution/rolling.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

/// How the groups of a box fill vectors.
struct GroupLanes {
  GroupLanes(const Task& task, const Box& box) {
    const Layout& layout = task.layout;
    const int64_t groups = box.size[kChannel] / layout.outputs, per_vector = layout.groups_per_vector();
    lanes = layout.inputs == 1 && layout.outputs == 1 ? Lanes::channels : Lanes::groups;
    steps = {groups * layout.inputs, box.size[kChannel], per_vector * layout.inputs,
             per_vector * layout.outputs};
    weights =
        task.weights + box.begin[kChannel] / steps.dst * layout.weights_per_vector() * layout.word_bytes();
    for (int64_t lane = 0; lane < steps.dst; ++lane)
      index[lane] = static_cast<int32_t>(lane / layout.outputs * layout.inputs);
  }

  Lanes lanes;
  VectorSteps steps;
  std::byte* weights;
  std::array<int32_t, 16> index{};
};

void forward(const Task& task, const Box& box, const Sink& sink) {
  if (task.rolls()) return roll_channels(task, box, sink);
  const Correlation& c = task.correlation;
  Scratch scratch;
  const Box padded = c.reach(box), reach = c.real_reach(box);
  const bool is_narrow = sink.narrow() != data_type::undef;
  const View source = is_narrow ? task.source.from(reach.begin) : task.fetch_pixels(scratch, reach);
  const GroupLanes groups(task, box);
  ThinLine* lines = scratch.take<ThinLine>(c.kernel[0] * c.kernel[1] * c.inputs);
  const Sink::Target target = sink.open(scratch, box);
  Slide slide{};
  slide.lanes = groups.lanes;
  slide.stored = sink.narrow();
  slide.weights = groups.weights;
  slide.inputs = reach.size[kWidth];
  slide.outputs = box.size[kWidth];
  slide.src_step = source.strides[kWidth];
  slide.dst_step = target.view.strides[kWidth];
  slide.lines = lines;
  slide.vectors = groups.steps;
  slide.weights_per_vector = task.layout.weights_per_vector();
  slide.index = groups.index.data();
  const bool prefetches = is_worth_prefetching(task);
  const Slider slider(scratch, task, 2, padded.begin[kWidth] - reach.begin[kWidth]);
  for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
    slide.line_count = 0;
    int64_t weights = 0;
    for_each_position({c.kernel[0], c.kernel[1], c.inputs}, [&](const Spatial& tap) {
      const int64_t d = padded.begin[kDepth] - reach.begin[kDepth] + at[1] * c.stride[0] + tap[0] * c.step[0];
      const int64_t h =
          padded.begin[kHeight] - reach.begin[kHeight] + at[2] * c.stride[1] + tap[1] * c.step[1];
      if (d >= 0 && d < reach.size[kDepth] && h >= 0 && h < reach.size[kHeight]) {
        lines[slide.line_count++] = {dot({0, 0, d, h}, source.strides), weights,
                                     static_cast<int32_t>(tap[2])};
      }
      weights += c.kernel[2] * task.layout.lanes;
    });
    const Index row{at[0], 0, at[1], at[2]};
    slide.src = source.at({at[0]});
    slide.dst = target.view.at(row);
    slide.finish = target.finish_at(row);
    if (prefetches && slide.line_count > 0) {
      const int64_t next_line = lines[slide.line_count - 1].src + c.stride[1] * source.strides[kHeight];
      slide.upcoming_src = source.at({at[0]}) + next_line * size_of(source.type);
      slide.upcoming_dst = target.view.at({at[0], 0, at[1], at[2] + 1});
    }
    slider(slide);
  });
  sink.close(target);
}

void add_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  const Correlation& c = task.correlation;
  const Layout& layout = task.layout;
  Scratch scratch;
  const View source = task.fetch_pixels(scratch, c.reach(box));
  const View gradient = fetch_gradient(scratch, task, whole_gradient, box, Order::channels_last);
  const GroupLanes groups(task, box);
  ThinLine* lines = scratch.take<ThinLine>(c.taps() * c.inputs);
  Correlate correlate{};
  for_each_position({c.kernel[0], c.kernel[1], c.inputs}, [&](const Spatial& tap) {
    for (int64_t w = 0; w < c.kernel[2]; ++w, ++correlate.line_count) {
      lines[correlate.line_count] = {
          dot({0, 0, tap[0] * c.step[0], tap[1] * c.step[1], w * c.step[2]}, source.strides),
          correlate.line_count * layout.lanes, static_cast<int32_t>(tap[2])};
    }
  });
  correlate.lanes = groups.lanes;
  correlate.steps = box.size[kWidth];
  correlate.src_step = c.stride[2] * source.strides[kWidth];
  correlate.gradient_step = gradient.strides[kWidth];
  correlate.lines = lines;
  correlate.index = groups.index.data();
  const VectorSteps& steps = groups.steps;
  Upcoming next_source = following(task.source, c.real_reach(box)),
           next_gradient = following(whole_gradient, box);
  const bool prefetches = is_worth_prefetching(task) && next_source.data && next_gradient.data;
  for (int64_t v = 0; v * steps.dst < steps.dst_length; ++v) {
    if (prefetches) {
      const int64_t left = ceil_div(steps.dst_length, steps.dst) - v;
      correlate.upcoming_src = next_source.take(1, left).data;
      correlate.upcoming_gradient = next_gradient.take(1, left).data;
    }
    correlate.sums = groups.weights + v * layout.weights_per_vector() * layout.word_bytes();
    correlate.src_lanes = static_cast<int>(std::min(layout.lanes, steps.src_length - v * steps.src));
    correlate.gradient_lanes = static_cast<int>(std::min(steps.dst, steps.dst_length - v * steps.dst));
    correlate_planes(task, correlate, box, source.from({0, v * steps.src}),
                     gradient.from({0, v * steps.dst}));
  }
}

}  // namespace

const SchemeJobs kDepthwiseJobs{forward, add_gradient};

}  // namespace stridewise::impl::convolution
