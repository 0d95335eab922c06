// What depthwise and planar jobs share.
#pragma once

#include "convolution/kernels/thin.hpp"
#include "convolution/schemes.hpp"

namespace stridewise::impl::convolution {

const ThinKernels& thin_kernels_of(const Plan& plan);

/// Sliding reads rows in an order that memory's prefetchers do not follow. Past a few megabytes that shows.
inline bool is_worth_prefetching(const Task& task) {
  return volume(task.correlation.out_size()) * size_of(task.source.type) > 4 << 20;
}

/// Cuts an axis' taps into segments. `position` is where tap 0 of output 0 reads.
void list_segments(Slide& slide, Scratch& scratch, const Correlation& c, int axis, int64_t position);

/// A box of the output gradient in the sums' type, with unit stride along the lanes.
View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order);

/// Runs `correlate` on each plane of a box, from the given positions in the source and the gradient.
void correlate_planes(const Task& task, Correlate correlate, const Box& box, const View& source,
                      const View& gradient);

}  // namespace stridewise::impl::convolution
