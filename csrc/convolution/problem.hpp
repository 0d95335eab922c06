// A convolution or deconvolution request, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::convolution {

enum class Method { direct = 0, winograd = 1, automatic = 2 };

struct Problem {
  /// In the backward directions a gradient stands where its tensor does. backward_bias writes `bias` alone.
  prop_kind propagation = prop_kind::forward_inference;
  bool deconvolution = false;
  Method method = Method::direct;
  TensorDesc src;
  /// [groups,] outputs, inputs, spatial. The one tensor that may still be `any`, and only where it is read.
  TensorDesc weights;
  TensorDesc bias;
  TensorDesc dst;
  Spatial stride{1, 1, 1};
  /// The distance between taps: 1 is dense.
  Spatial tap_step{1, 1, 1};
  Spatial pad_before{};
  Spatial pad_after{};
  /// Always zeros for a deconvolution.
  padding_mode padding = padding_mode::zeros;
  Attributes attributes;
};

}  // namespace stridewise::impl::convolution
