// What depthwise, planar and pointwise jobs share.
#pragma once

#include <span>

#include "convolution/job.hpp"
#include "convolution/kernels/mix.hpp"
#include "convolution/kernels/thin.hpp"
#include "convolution/packed_weights.hpp"
#include "convolution/prefetch.hpp"

namespace stridewise::impl::convolution {

/// Picks a kernel table's f32 or f64 entry.
auto for_arithmetic(const auto& kernels, const Plan& plan) {
  return plan.arithmetic == Arithmetic::f64 ? kernels.f64 : kernels.f32;
}

/// Along each axis: how many of an output's last taps no earlier output has read, up to two.
inline Spatial new_taps_of(const Correlation& c) {
  Spatial taps{};
  for (int axis = 0; axis < 3; ++axis) taps[axis] = std::min({c.stride[axis], c.kernel[axis], int64_t{2}});
  return taps;
}

/// The zero points of a box's channels, if the kernels read its bytes where they lie and so must subtract
/// them.
inline const int32_t* zero_points_for(const Task& task, const OutputWriter& writer, const Box& in_box) {
  const bool subtracts = task.zero_points && writer.narrow_type() != data_type::undef;
  return subtracts ? task.zero_points + in_box.begin[kChannel] : nullptr;
}

/// Kernels that store a narrow type read the source in that type, where it lies.
inline View source_for(Scratch& scratch, const Task& task, const OutputWriter& writer, const Box& in_box) {
  return writer.narrow_type() != data_type::undef ? task.source.from(in_box.begin)
                                                  : task.fetch_pixels(scratch, in_box);
}

/// The channels and weights of a box, which holds whole groups or a part of one.
inline MixArgs mix_args_for(const Task& task, const OutputWriter::OpenBox& target) {
  const Correlation& c = task.correlation;
  MixArgs mix{};
  mix.groups = ceil_div(target.box.size[kChannel], c.outputs);
  mix.outputs = target.box.size[kChannel] / mix.groups;
  mix.weights_pitch = c.inputs * c.taps(), mix.dst_pitch = target.view.strides[kChannel];
  mix.weights = reinterpret_cast<const float*>(task.weights) + target.box.begin[kChannel] * mix.weights_pitch;
  return mix;
}

/// The axis that a kernel slides or rolls on, in one tensor.
struct WalkAxis {
  int64_t size, stride;
};

/// Splits the outputs into sets whose members lie `step` apart. `position` is where tap 0 of output 0 reads.
std::span<OutputSet> list_sets(Scratch& scratch, int64_t step, int64_t stride, int64_t position,
                               WalkAxis source, WalkAxis result);

/// Whether `slide` takes a dilated axis in such sets, rather than a tap at a time. Shorter sets do not pay.
inline bool slides_in_sets(const Correlation& c, int axis) {
  return c.stride[axis] <= 2 && c.out[axis] >= 3 * c.step[axis];
}

/// Fills in the sets, the segments, the stride and the steps, to slide along one axis of a correlation.
void slide_along(SlideArgs& slide, Scratch& scratch, const Task& task, int axis, int64_t position,
                 WalkAxis source, WalkAxis result);

/// A box's windows along one axis, with positions counted from the start of `in_box`.
inline PaddedAxis padded_axis(const Correlation& c, const Box& box, const Box& in_box, int axis) {
  return {c.first_position(axis, box, in_box), c.stride[axis], c.step[axis], in_box.size[kDepth + axis]};
}

}  // namespace stridewise::impl::convolution
