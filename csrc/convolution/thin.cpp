#include "convolution/thin.hpp"

#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {

const ThinKernels& thin_kernels_of(const Plan& plan) {
  return plan.arithmetic == Arithmetic::f64 ? thin_kernels(plan.isa).f64 : thin_kernels(plan.isa).f32;
}

void list_segments(Slide& slide, Scratch& scratch, const Correlation& c, int axis, int64_t position) {
  Segment* segments = scratch.take<Segment>(c.kernel[axis]);
  slide.segments = segments;
  slide.stride = c.stride[axis];
  const bool slides = c.step[axis] == 1 && c.stride[axis] <= 2;
  for (int64_t tap = 0; tap < c.kernel[axis];) {
    const int64_t left = c.kernel[axis] - tap;
    const int taps = !slides                  ? 1
                     : left == 4              ? 2
                     : left == 6 || left == 8 ? 3
                                              : static_cast<int>(std::min<int64_t>(left, 7));
    segments[slide.segment_count++] = {taps, tap, position + tap * c.step[axis]};
    tap += taps;
  }
}

View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order) {
  const data_type type = task.layout.operands.sum;
  if (gradient.type == type && gradient.strides[fastest_first(order)[0]] == 1)
    return gradient.from(box.begin);
  const View staged = take_view(scratch, type, box.size, order);
  copy(task.plan.isa, staged, gradient.from(box.begin), box.size);
  return staged;
}

void correlate_planes(const Task& task, Correlate correlate, const Box& box, const View& source,
                      const View& gradient) {
  const Correlation& c = task.correlation;
  correlate.rows = box.size[kHeight];
  correlate.src_row = c.stride[1] * source.strides[kHeight];
  correlate.gradient_row = gradient.strides[kHeight];
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    correlate.src = source.at({at[1], 0, at[2] * c.stride[0]});
    correlate.gradient = gradient.at({at[1], 0, at[2]});
    thin_kernels_of(task.plan).correlate(correlate);
  });
}

}  // namespace stridewise::impl::convolution
