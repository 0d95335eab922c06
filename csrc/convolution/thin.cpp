#include "convolution/thin.hpp"

#include <span>

namespace stridewise::impl::convolution {

Slider::Slider(Scratch& scratch, const Task& task, int axis, int64_t position)
    : kernel_(for_arithmetic(slide_kernels(task.plan.isa), task.plan)),
      segments_(scratch.take<TapSegment>(task.correlation.kernel[axis])),
      stride_(task.correlation.stride[axis]),
      position_(position),
      element_bytes_(task.layout.word_bytes()) {
  const Correlation& c = task.correlation;
  if (stride_ == 1 && c.out[axis] >= 4 * c.step[axis]) sets_ = c.step[axis];
  const bool slides = c.step[axis] == sets_ && stride_ <= 2 && longest_segment(task.plan.isa, stride_) > 1;
  for (int64_t tap = 0; tap < c.kernel[axis];) {
    const int64_t left = c.kernel[axis] - tap;
    const int taps = !slides     ? 1
                     : left == 4 ? 2
                     : left == 6 || left == 8
                         ? 3
                         : static_cast<int>(std::min<int64_t>(left, longest_segment(task.plan.isa, stride_)));
    segments_[count_++] = {taps, tap, position + tap * c.step[axis], 0, 0};
    tap += taps;
  }
}

void Slider::operator()(SlideArgs& slide) const {
  slide.segments = segments_;
  slide.segment_count = count_;
  slide.stride = stride_;

  if (sets_ == 1) return kernel_(slide);
  const int64_t element = slide.stored != data_type::undef ? size_of(slide.stored) : element_bytes_;
  const int64_t result =
      slide.fused.narrow_type != data_type::undef ? size_of(slide.fused.narrow_type) : element;
  for (int64_t set = 0; set < std::min(sets_, slide.outputs); ++set) {
    const int64_t first_input = floor_mod(position_ + set, sets_), skipped = set * slide.dst_step * result;
    for (TapSegment& segment : std::span(segments_, count_))
      segment.position = floor_div(position_ + set, sets_) + segment.first_tap;
    SlideArgs part = slide;
    part.src = static_cast<const std::byte*>(slide.src) + first_input * slide.src_step * element;
    part.dst = static_cast<std::byte*>(slide.dst) + skipped;
    if (slide.fused.addend) part.fused.addend = static_cast<const std::byte*>(slide.fused.addend) + skipped;
    part.inputs = ceil_div(slide.inputs - first_input, sets_);
    part.outputs = ceil_div(slide.outputs - set, sets_);
    part.src_step *= sets_;
    part.dst_step *= sets_;
    if (slide.prefetch_src) {
      const int64_t fetched = set * part.outputs * slide.vectors.dst_length * element;
      part.prefetch_src += fetched;
      part.prefetch_dst += fetched;
    }
    kernel_(part);
  }
}

void correlate_planes(const Task& task, CorrelateArgs correlate, const Box& box, const View& source,
                      const View& gradient) {
  const Correlation& c = task.correlation;
  correlate.rows = box.size[kHeight];
  correlate.src_row = c.stride[1] * source.strides[kHeight];
  correlate.gradient_row = gradient.strides[kHeight];
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    correlate.src = source.at({at[1], 0, at[2] * c.stride[0]});
    correlate.gradient = gradient.at({at[1], 0, at[2]});
    for_arithmetic(correlate_kernels(task.plan.isa), task.plan)(correlate);
  });
}

}  // namespace stridewise::impl::convolution
