// The one form that every direction of convolution and deconvolution takes. The "large side" is the tensor
// that windows slide over: a convolution's source, or a deconvolution's destination. The other is the small.
#pragma once

#include <algorithm>
#include <utility>

#include "convolution/problem.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::convolution {

/// The sizes of a correlation's weights. Channels are counted per group.
struct FilterShape {
  int64_t groups = 1, outputs = 1, inputs = 1;
  Spatial kernel{1, 1, 1};

  [[nodiscard]] int64_t taps() const { return kernel[0] * kernel[1] * kernel[2]; }
  [[nodiscard]] int64_t tap_number(const Spatial& tap) const {
    return (tap[0] * kernel[1] + tap[1]) * kernel[2] + tap[2];
  }
};

/// Along each axis, tap k of output o reads input o * stride - pad + k * step.
struct Correlation : FilterShape {
  int64_t batch = 1;
  Spatial in{}, out{}, stride{1, 1, 1}, step{1, 1, 1}, pad{};
  padding_mode padding = padding_mode::zeros;
  /// Whether both tensors have their channels first.
  bool has_planes = false;

  [[nodiscard]] Index in_size() const { return {batch, groups * inputs, in[0], in[1], in[2]}; }
  [[nodiscard]] Index out_size() const { return {batch, groups * outputs, out[0], out[1], out[2]}; }
  [[nodiscard]] int64_t out_pixels() const { return batch * out[0] * out[1] * out[2]; }
  [[nodiscard]] int64_t extent(int axis) const { return (kernel[axis] - 1) * step[axis] + 1; }

  /// What a box of outputs reads, padding included. The channels are those of the groups that it touches.
  [[nodiscard]] Box input_box(const Box& box) const;
  /// The same, without zero padding.
  [[nodiscard]] Box clipped_input_box(const Box& box) const;
  /// Where tap 0 of a box's first output reads, counted from the start of `in_box`.
  [[nodiscard]] int64_t first_position(int axis, const Box& box, const Box& in_box) const {
    return box.begin[kDepth + axis] * stride[axis] - pad[axis] - in_box.begin[kDepth + axis];
  }
  /// The part of a box of inputs that lies inside the source.
  [[nodiscard]] Box without_padding(const Box& inputs_box) const;

  /// The first output along an axis for which a tap lies inside the source, and the one after the last.
  [[nodiscard]] std::pair<int64_t, int64_t> outputs_with(int axis, int64_t tap) const;
  /// About what share of an axis' products do not fall on zero padding.
  [[nodiscard]] double share_inside(int axis) const;

  /// For a `scatter_correlation`: the inputs that add to a box of outputs.
  [[nodiscard]] Box scatter_input_box(const Box& box) const;

  /// Moves the stride of each axis with one tap into the source's view, so that staging skips unused pixels.
  /// `with_steps` does so on the other axes too, for what their stride and step have in common.
  void absorb_strides(View& source, bool with_steps = false);
};

/// Whether an axis' taps lie so far apart that most of what they span is of no use to a job.
inline bool is_sparse(const Correlation& c, int axis) {
  constexpr int64_t kWidestStep = 1024, kTallestStep = 16;
  return c.kernel[axis] > 1 && c.step[axis] > (axis == 2 ? kWidestStep : kTallestStep);
}

/// Whether taps `step` pixels apart lie a multiple of `period` apart, in the unit of a pixel's `pitch`. At 2
/// KiB they then share a few of L1's sets.
constexpr bool taps_alias(int64_t step, int64_t pitch, int64_t period) {
  return step % period * (pitch % period) % period == 0;
}

inline bool is_weight_gradient(const Problem& problem) {
  return problem.propagation == prop_kind::backward_weights ||
         problem.propagation == prop_kind::backward_bias;
}

/// How a problem's weights meet its correlation.
struct Orientation {
  explicit Orientation(const Problem& problem);

  /// The correlation's outputs are the weights' inputs.
  bool swapped;
  /// It runs from the small side to the large one: a deconvolution's forward pass, or a convolution's
  /// backward data. That takes a dense correlation for each phase of the stride, or overlap-add.
  bool is_transposed_conv;
  /// The source and the gradient trade roles. A 1 x 1 weight gradient is a plain GEMM, so either factor may
  /// fill the lanes, and with few outputs the inputs do. The small side then acts as the source, and every
  /// stride-th pixel of the large one as the gradient.
  bool exchanged;
};

/// The problem from its large side to its small one, as in a forward convolution, unless they are exchanged.
Correlation forward_correlation(const Problem& problem);

/// Its adjoint, a transposed convolution, where tap k of input i lands on output i * stride - pad + k * step.
Correlation scatter_correlation(const Correlation& fwd);

/// The phases into which a stride splits the taps. Taps that many apart read the same subsampled input.
Spatial phases_of(const Correlation& c);

/// The taps of a transposed convolution that reach one output lie this far apart.
Spatial tap_period(const Correlation& fwd);

/// How many phases of a transposed convolution have taps. The others hold only the bias.
inline int64_t phases_with_taps(const Correlation& fwd) {
  const Spatial period = tap_period(fwd);
  return period[0] * period[1] * period[2];
}

/// Part of a transposed convolution: every stride-th output from `first` on.
struct Phase {
  /// Its taps, last first, are those from `first_tap` on that lie a period apart. There may be none.
  Correlation correlation;
  Spatial first{}, first_tap{};
};

/// The phase that holds outputs `first`, which are below the strides.
Phase phase_of(const Correlation& fwd, const Spatial& first);

/// Phases differ by at most one tap and one output along each axis. This has the most of both.
Correlation widest_phase(const Correlation& fwd);

/// The correlation that plans are made for: the forward one, or a transposed convolution's widest phase.
Correlation typical_correlation(const Problem& problem);

inline Spatial spatial_of(const Index& index) { return {index[kDepth], index[kHeight], index[kWidth]}; }

inline Index index_of(int64_t batch, int64_t channel, const Spatial& spatial) {
  return {batch, channel, spatial[0], spatial[1], spatial[2]};
}

}  // namespace stridewise::impl::convolution
