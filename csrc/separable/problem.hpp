// A request to correlate each spatial axis with a kernel of its own, as a value.
#pragma once

#include <vector>

#include "eltwise/attributes.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::separable {

/// Three such kernels fit a cache blob.
inline constexpr int64_t kMostTaps = 32768;

struct Problem {
  prop_kind propagation = prop_kind::forward_inference;
  TensorDesc src;
  TensorDesc dst;
  /// For the depth, the height and the width. An empty one stands for {1}.
  std::array<std::vector<double>, 3> kernels;
  Spatial stride{1, 1, 1};
  static constexpr Spatial tap_step{1, 1, 1};  // NOLINT(readability-identifier-naming)
  Spatial pad_before{};
  Spatial pad_after{};
  padding_mode padding = padding_mode::zeros;
  Attributes attributes;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "prop_kind", self.propagation);
    visit(2, "src", self.src);
    visit(3, "dst", self.dst);
    visit(4, "depth_kernel", self.kernels[0]);
    visit(5, "height_kernel", self.kernels[1]);
    visit(6, "width_kernel", self.kernels[2]);
    visit(7, "strides", self.stride);
    visit(8, "padding_l", self.pad_before);
    visit(9, "padding_r", self.pad_after);
    visit(10, "padding_mode", self.padding);
    visit(11, "attr", self.attributes);
  }
};

/// Takes one kernel for each spatial axis of the problem's source.
void set_kernels(Problem& problem, const std::vector<std::vector<double>>& kernels);

/// For depth (0), height (1) or width (2).
WindowAxis window_axis(const Problem& problem, int axis);

/// Checks every field, and settles `any` layouts. Validating twice changes nothing.
void validate(Problem& problem);

}  // namespace stridewise::impl::separable
