// Convolutions whose groups are too small for the tile. Depthwise jobs put channels in the lanes and slide
// along the width; planar jobs put the width in the lanes and slide down the height.
#include "convolution/kernels/thin.hpp"

#include <span>

#include "convolution/schemes.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

const ThinKernels& kernels_of(const Plan& plan) {
  return plan.arithmetic == Arithmetic::f64 ? thin_kernels(plan.isa).f64 : thin_kernels(plan.isa).f32;
}

/// Cuts an axis' taps into segments. `position` is where tap 0 of output 0 reads.
void list_segments(Slide& slide, Scratch& scratch, const Correlation& c, int axis, int64_t position) {
  Segment* segments = scratch.take<Segment>(c.kernel[axis]);
  slide.segments = segments;
  slide.stride = c.stride[axis];
  const bool slides = c.step[axis] == 1 && c.stride[axis] <= 2;
  for (int64_t tap = 0; tap < c.kernel[axis];) {
    const int64_t left = c.kernel[axis] - tap;
    const int taps = !slides     ? 1
                     : left == 6 ? 3
                     : left == 8 ? 4
                                 : static_cast<int>(std::min<int64_t>(left, 7));
    segments[slide.segment_count++] = {taps, tap, position + tap * c.step[axis]};
    tap += taps;
  }
}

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

void depthwise_forward(const Task& task, const Box& box, const Sink& sink) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const Box padded = c.reach(box), reach = c.real_reach(box);
  const View source = task.fetch_pixels(scratch, reach);
  const GroupLanes groups(task, box);
  ThinLine* lines = scratch.take<ThinLine>(c.kernel[0] * c.kernel[1] * c.inputs);
  const Sink::Target target = sink.open(scratch, box);
  Slide slide{};
  slide.lanes = groups.lanes;
  slide.weights = groups.weights;
  slide.inputs = reach.size[kWidth];
  slide.outputs = box.size[kWidth];
  slide.src_step = source.strides[kWidth];
  slide.dst_step = target.view.strides[kWidth];
  slide.lines = lines;
  slide.vectors = groups.steps;
  slide.weights_per_vector = task.layout.weights_per_vector();
  slide.index = groups.index.data();
  list_segments(slide, scratch, c, 2, padded.begin[kWidth] - reach.begin[kWidth]);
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
    kernels_of(task.plan).slide(slide);
  });
  sink.close(target);
}

/// A box of the output gradient in the sums' type, with unit stride along the lanes.
View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order) {
  const data_type type = task.layout.operands.sum;
  if (gradient.type == type && gradient.strides[fastest_first(order)[0]] == 1)
    return gradient.from(box.begin);
  const View staged = take_view(scratch, type, box.size, order);
  copy(task.plan.isa, staged, gradient.from(box.begin), box.size);
  return staged;
}

/// Runs `correlate` on each plane of a box, from the given positions in the source and the gradient.
void correlate_planes(const Task& task, Correlate correlate, const Box& box, const View& source,
                      const View& gradient) {
  const Correlation& c = task.correlation;
  correlate.rows = box.size[kHeight];
  correlate.src_row = c.stride[1] * source.strides[kHeight];
  correlate.gradient_row = gradient.strides[kHeight];
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    correlate.src = source.at({at[1], 0, at[2] * c.stride[0]});
    correlate.gradient = gradient.at({at[1], 0, at[2]});
    kernels_of(task.plan).correlate(correlate);
  });
}

void depthwise_gradient(const Task& task, const Box& box, const View& whole_gradient) {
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
  for (int64_t v = 0; v * steps.dst < steps.dst_length; ++v) {
    correlate.sums = groups.weights + v * layout.weights_per_vector() * layout.word_bytes();
    correlate.src_lanes = static_cast<int>(std::min(layout.lanes, steps.src_length - v * steps.src));
    correlate.gradient_lanes = static_cast<int>(std::min(steps.dst, steps.dst_length - v * steps.dst));
    correlate_planes(task, correlate, box, source.from({0, v * steps.src}),
                     gradient.from({0, v * steps.dst}));
  }
}

/// A padded box as planes. Each row is split by the remainder of its positions over the stride, so that a tap
/// reads contiguous values for neighbouring outputs.
class Planes {
 public:
  Planes(Scratch& scratch, const Task& task, const Box& box)
      : phases_(task.correlation.stride[2]), phase_pitch_(spread_pitch(ceil_div(box.size[kWidth], phases_))) {
    const auto take = [&](int64_t pitch) {
      Index size = box.size;
      size[kWidth] = pitch;
      return take_view(scratch, task.layout.operands.source, size, Order::channels_first);
    };
    const View rows = view = take(spread_pitch(box.size[kWidth]));
    copy_padded(task.plan.isa, rows, task.source, task.correlation, box);
    task.centre(rows, box);
    if (phases_ == 1) return;
    const int64_t used = std::min(phases_, task.correlation.extent(2));
    view = take(used * phase_pitch_);
    for (int64_t phase = 0; phase < used; ++phase) {
      Index size = box.size;
      size[kWidth] = ceil_div(size[kWidth] - phase, phases_);
      copy(task.plan.isa, view.from({0, 0, 0, 0, column(phase)}),
           rows.subsampled({0, 0, 0, 0, phase}, {1, 1, 1, 1, phases_}), size);
    }
  }

  /// Where position `x` of a row lies.
  [[nodiscard]] int64_t column(int64_t x) const {
    return phases_ == 1 ? x : x % phases_ * phase_pitch_ + x / phases_;
  }

  View view;

 private:
  int64_t phases_, phase_pitch_;
};

/// A box's source as planes, with a line for each input and tap; or, to slide, for each but the height's
/// taps.
struct PlanarSource {
  PlanarSource(Scratch& scratch, const Task& task, const Box& box, bool slides)
      : planes(scratch, task, task.correlation.reach(box)) {
    const Correlation& c = task.correlation;
    const int64_t heights = slides ? 1 : c.kernel[1];
    ThinLine* line = scratch.take<ThinLine>(c.inputs * c.kernel[0] * c.kernel[2] * heights);
    lines = {line, static_cast<size_t>(c.inputs * c.kernel[0] * c.kernel[2] * heights)};
    int64_t weights = 0;
    for_each_position({c.inputs, c.kernel[0], c.kernel[2]}, [&](const Spatial& tap) {
      for (int64_t h = 0; h < heights; ++h) {
        const Index at{0, tap[0], tap[1] * c.step[0], h * c.step[1], planes.column(tap[2] * c.step[2])};
        *line++ = {dot(at, planes.view.strides), weights + h, 0};
      }
      weights += c.kernel[1];
    });
  }

  /// The planes of the group that the box's `channel` is in.
  [[nodiscard]] View group_of(const Correlation& c, int64_t channel) const {
    return planes.view.from({0, channel / c.outputs * c.inputs});
  }

  Planes planes;
  std::span<const ThinLine> lines;
};

std::byte* planar_weights(const Task& task, int64_t channel) {
  return task.weights + channel * task.layout.inputs * task.layout.taps() * task.layout.word_bytes();
}

void planar_forward(const Task& task, const Box& box, const Sink& sink) {
  const Correlation& c = task.correlation;
  const int64_t lanes = task.layout.lanes, width = box.size[kWidth];
  // With no height to slide down, the row's own vectors take its place.
  const bool flat = c.out[1] == 1;
  Scratch scratch;
  const PlanarSource source(scratch, task, box, !flat);
  const Sink::Target target = sink.open(scratch, box);
  const Segment each_vector{1, 0, 0};
  Slide slide{};
  slide.lanes = Lanes::pixels;
  slide.inputs = INT64_MAX / 2;
  slide.lines = source.lines.data();
  slide.line_count = static_cast<int64_t>(source.lines.size());
  slide.src_step = flat ? lanes : source.planes.view.strides[kHeight];
  slide.dst_step = flat ? lanes : target.view.strides[kHeight];
  if (flat) {
    slide.segments = &each_vector;
    slide.segment_count = slide.stride = 1;
  } else {
    list_segments(slide, scratch, c, 1, 0);
  }
  for_each_position({box.size[kBatch], box.size[kChannel], box.size[kDepth]}, [&](const Spatial& at) {
    const auto run = [&](int64_t x, int64_t length, int64_t outputs) {
      const Index start{at[0], at[1], at[2], 0, x};
      slide.src = source.group_of(c, at[1]).at({at[0], 0, at[2] * c.stride[0], 0, x});
      slide.dst = target.view.at(start);
      slide.finish = target.finish_at(start);
      slide.outputs = outputs;
      slide.vectors = {length, length, lanes, lanes};
      kernels_of(task.plan).slide(slide);
    };
    slide.weights = planar_weights(task, box.begin[kChannel] + at[1]);
    if (!flat) return run(0, width, box.size[kHeight]);
    run(0, lanes, width / lanes);
    run(width / lanes * lanes, width % lanes, 1);
  });
  sink.close(target);
}

void planar_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  const int64_t lanes = task.layout.lanes, width = box.size[kWidth];
  Scratch scratch;
  const PlanarSource source(scratch, task, box, false);
  const View gradient = fetch_gradient(scratch, task, whole_gradient, box, Order::channels_first);
  Correlate correlate{};
  correlate.lanes = Lanes::pixels;
  correlate.src_step = correlate.gradient_step = lanes;
  correlate.lines = source.lines.data();
  correlate.line_count = static_cast<int64_t>(source.lines.size());
  for (int64_t channel = 0; channel < box.size[kChannel]; ++channel) {
    correlate.sums = planar_weights(task, box.begin[kChannel] + channel);
    const auto run = [&](int64_t x, int64_t length, int64_t steps) {
      if (length * steps == 0) return;
      correlate.steps = steps;
      correlate.src_lanes = correlate.gradient_lanes = static_cast<int>(length);
      correlate_planes(task, correlate, box, source.group_of(task.correlation, channel).from({0, 0, 0, 0, x}),
                       gradient.from({0, channel, 0, 0, x}));
    };
    run(0, lanes, width / lanes);
    run(width / lanes * lanes, width % lanes, 1);
  }
}

}  // namespace

const SchemeJobs kDepthwiseJobs{depthwise_forward, depthwise_gradient};
const SchemeJobs kPlanarJobs{planar_forward, planar_gradient};

}  // namespace stridewise::impl::convolution
