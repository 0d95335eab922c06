// What depthwise and planar jobs share.
#pragma once

#include "convolution/job.hpp"
#include "convolution/kernels/by_pixel.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

/// The one of some kernels that computes in the plan's type.
auto for_arithmetic(const auto& kernels, const Plan& plan) {
  return plan.arithmetic == Arithmetic::f64 ? kernels.f64 : kernels.f32;
}

/// Sliding and rolling read rows in an order that hardware prefetchers do not follow. Past so many bytes of
/// source and result, that shows.
inline constexpr int64_t kLargestCachedSlide = 8 << 20, kLargestCachedRoll = 16 << 20;

inline bool is_worth_prefetching(const Task& task) {
  const Correlation& c = task.correlation;
  const int64_t elements = volume(c.out_size()) + c.batch * c.groups * c.inputs * c.in[0] * c.in[1] * c.in[2];
  return elements * size_of(task.source.type) > (task.plan.rolls ? kLargestCachedRoll : kLargestCachedSlide);
}

/// Whether a plan of this scheme and arithmetic may set `by_pixel`. Bytes also need VNNI.
inline bool can_go_by_pixel(const Problem& problem, const Correlation& c, const Plan& plan) {
  return plan.scheme == Scheme::depthwise && plan.arithmetic == Arithmetic::f32 && c.inputs == 1 &&
         c.outputs == 1 && !is_weight_gradient(problem);
}

/// How many neighbouring pixels of bytes `by_pixel` takes for one, so that they fill 7/8 of their vectors.
inline int64_t joined_pixels(const Correlation& c) {
  if (c.groups % 8 != 0 || c.stride[2] != 1) return 1;
  int64_t joined = 1;
  while (joined * c.groups * 8 < round_up(joined * c.groups, kByteBlockChannels) * 7) ++joined;
  return joined;
}

/// Those of a box's channels, if the kernels read its bytes where they lie and so must subtract them.
inline const int32_t* zero_points_for(const Task& task, const OutputWriter& writer, const Box& in_box) {
  const bool subtracts = task.zero_points && writer.narrow_type() != data_type::undef;
  return subtracts ? task.zero_points + in_box.begin[kChannel] : nullptr;
}

/// Kernels that store a narrow type read the source in that type, where it lies.
inline View source_for(Scratch& scratch, const Task& task, const OutputWriter& writer, const Box& in_box) {
  return writer.narrow_type() != data_type::undef ? task.source.from(in_box.begin)
                                                  : task.fetch_pixels(scratch, in_box);
}

/// Runs the sliding kernel along one axis of a correlation.
class Slider {
 public:
  /// `position` is where tap 0 of output 0 reads.
  Slider(Scratch& scratch, const Task& task, int axis, int64_t position);

  /// Sets the segments and the stride itself.
  void operator()(SlideArgs& slide) const;

 private:
  void (*kernel_)(const SlideArgs&);
  TapSegment* segments_;
  int64_t count_ = 0;
  int64_t stride_, position_, element_bytes_;
  /// Outputs this far apart share their inputs when the taps do; each such set slides on its own.
  int64_t sets_ = 1;
};

/// Runs `correlate` on each plane of a box, from the given positions in the source and the gradient.
void correlate_planes(const Task& task, CorrelateArgs correlate, const Box& box, const View& source,
                      const View& gradient);

}  // namespace stridewise::impl::convolution
