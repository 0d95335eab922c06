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

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "prop_kind", self.propagation);
    visit(2, "deconvolution", self.deconvolution);
    visit(3, "algorithm", self.method);
    visit(4, "src", self.src);
    visit(5, "weights", self.weights);
    visit(6, "bias", self.bias);
    visit(7, "dst", self.dst);
    visit(8, "strides", self.stride);
    visit(9, "dilation_step", self.tap_step);
    visit(10, "padding_l", self.pad_before);
    visit(11, "padding_r", self.pad_after);
    visit(12, "padding_mode", self.padding);
    visit(13, "attr", self.attributes);
  }

  /// The data that a pass which has weights reads, and that which it writes.
  [[nodiscard]] const TensorDesc& input() const {
    return propagation == prop_kind::backward_data ? dst : src;
  }
  [[nodiscard]] const TensorDesc& output() const {
    return propagation == prop_kind::backward_data ? src : dst;
  }
};

/// The public name of a method.
algorithm algorithm_of(Method method, bool deconvolution);

/// Raises unless the algorithm is one of a convolution's, or a deconvolution's.
Method method_of(algorithm alg, bool deconvolution);

/// Gives a backward problem the padding mode of its forward one.
void follow(Problem& problem, const Problem& forward);

/// Checks every field, and settles each `any` layout but that of weights that are read. Validating twice
/// changes nothing.
void validate(Problem& problem);

}  // namespace stridewise::impl::convolution
