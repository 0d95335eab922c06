// Depthwise jobs that list their pixels and taps for the `by_pixel` kernel.
#pragma once

#include "convolution/job.hpp"
#include "convolution/kernels/by_pixel.hpp"

namespace stridewise::impl::convolution {

/// Whether a plan of this scheme and arithmetic may set `by_pixel`. Bytes also need VNNI.
inline bool can_go_by_pixel(const Problem& problem, const Correlation& c, const Plan& plan) {
  return plan.scheme == Scheme::depthwise && plan.arithmetic == Arithmetic::f32 && c.inputs == 1 &&
         c.outputs == 1 && !is_weight_gradient(problem);
}

/// How many neighbouring pixels of bytes `by_pixel` treats as one wide pixel, so that they fill at least 7/8
/// of their vectors.
inline int64_t joined_pixels(const Correlation& c) {
  if (c.groups % 8 != 0 || c.stride[2] != 1) return 1;
  int64_t joined = 1;
  while (joined * c.groups * 8 < round_up(joined * c.groups, kByteBlockChannels) * 7) ++joined;
  return joined;
}

void sum_by_pixel(const Task& task, const Box& box, const OutputWriter& writer);

}  // namespace stridewise::impl::convolution
