// A resampling request, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::resampling {

struct Problem {
  /// Forward, or backward_data, where `src` and `dst` describe the gradients.
  prop_kind propagation = prop_kind::forward_inference;
  algorithm filter = algorithm::resampling_linear;
  TensorDesc src;
  TensorDesc dst;
  // With `match`, these hold what that library decides.
  bool antialias = false;
  coordinate_mode coordinates = coordinate_mode::half_pixel;
  rounding_mode rounding = rounding_mode::half_up;
  edge_mode edge = edge_mode::clamp;
  double cubic_a = -0.75;
  match_mode match = match_mode::none;
  /// The scale that sets an axis' coordinates, or 0 where they come from the sizes.
  std::array<double, 3> scales{};
  Attributes attributes;
};

}  // namespace stridewise::impl::resampling
