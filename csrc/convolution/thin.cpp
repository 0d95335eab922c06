#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {

std::span<OutputSet> list_sets(Scratch& scratch, int64_t step, int64_t stride, int64_t position,
                               WalkAxis source, WalkAxis result) {
  const int64_t count = std::min(step, result.size);
  auto* const sets = scratch.take<OutputSet>(count);
  for (int64_t set = 0; set < count; ++set, position += stride) {
    const int64_t first_input = floor_mod(position, step);
    sets[set] = {first_input * source.stride, set * result.stride, floor_div(position, step),
                 ceil_div(source.size - first_input, step), ceil_div(result.size - set, step)};
  }
  return {sets, static_cast<size_t>(count)};
}

void slide_along(SlideArgs& slide, Scratch& scratch, const Task& task, int axis, int64_t position,
                 WalkAxis source, WalkAxis result) {
  const Correlation& c = task.correlation;
  const int64_t apart = slides_in_sets(c, axis) ? c.step[axis] : 1, tap_step = c.step[axis] / apart;
  const std::span<const OutputSet> sets = list_sets(scratch, apart, c.stride[axis], position, source, result);
  slide.sets = sets.data(), slide.set_count = std::ssize(sets);
  slide.src_step = apart * source.stride, slide.dst_step = apart * result.stride;
  slide.stride = c.stride[axis], slide.avoids_masks = !host_cpu().cheap_masks;
  const int64_t longest =
      tap_step == 1 && slide.stride <= 2
          ? longest_segment(task.plan.isa, slide.stride, size_of(task.layout.operands.sum))
          : 1;
  slide.segments = scratch.take<TapSegment>(c.kernel[axis]), slide.segment_count = 0;
  for (int64_t tap = 0; tap < c.kernel[axis];) {
    // The kernel has no segments of 4, 6 or 8 taps.
    const int64_t left = c.kernel[axis] - tap;
    const int64_t taps = std::min(left == 4 ? 2 : left == 6 || left == 8 ? 3 : left, longest);
    slide.segments[slide.segment_count++] = {static_cast<int>(taps), tap, tap * tap_step, 0, 0};
    tap += taps;
  }
}

}  // namespace stridewise::impl::convolution
