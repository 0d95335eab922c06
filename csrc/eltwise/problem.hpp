// A request to apply a function to every element, or for its gradient, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::eltwise {

struct Problem {
  prop_kind propagation = prop_kind::forward_inference;
  algorithm function = algorithm::eltwise_relu;
  float alpha = 0;
  float beta = 0;
  /// Of any rank and types; either may be channel-blocked. They may be the same memory.
  /// In backward_data a gradient stands where its tensor does.
  TensorDesc src;
  TensorDesc dst;
  /// Post-ops only.
  Attributes attributes;
  /// For a gradient: the source of the forward pass, or its destination.
  TensorDesc data;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "prop_kind", self.propagation);
    visit(2, "algorithm", self.function);
    visit(3, "alpha", self.alpha);
    visit(4, "beta", self.beta);
    visit(5, "src", self.src);
    visit(6, "dst", self.dst);
    visit(7, "attr", self.attributes);
    visit(8, "data", self.data);
  }

  [[nodiscard]] bool data_is_dst() const {
    return function >= algorithm::eltwise_relu_use_dst_for_bwd &&
           function <= algorithm::eltwise_clip_v2_use_dst_for_bwd;
  }
};

/// Checks two descriptors, and that they have the same sizes.
void validate_pair(TensorDesc& src, TensorDesc& dst);

/// Raises unless a gradient has the sizes of its hint.
void follow(const Problem& problem, const Problem& forward);

/// Checks every field, and settles `any` layouts.
void validate(Problem& problem);

}  // namespace stridewise::impl::eltwise
