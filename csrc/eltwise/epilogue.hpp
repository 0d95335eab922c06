// Finishing results that are still in cache: post-ops, quantisation, conversion and the store.
#pragma once

#include <vector>

#include "base/isa.hpp"
#include "eltwise/attributes.hpp"
#include "tensor/operation.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl {

/// One thing done to every value.
struct Step {
  PostOp::Kind kind = PostOp::Kind::eltwise;
  algorithm function = algorithm::undef;
  /// A sum adds alpha * (operand - beta).
  double alpha = 0;
  double beta = 0;
  /// Indexed like the destination, with stride 0 where it broadcasts. For a sum, the destination itself.
  View operand;
  /// Whether an eltwise step gives its function's slope, in place of its value.
  bool differentiates = false;
};

/// A destination and the steps on the way to it, bound to the buffers of one call.
struct Epilogue {
  Isa isa = Isa::portable;
  View dst;
  std::vector<Step> steps;

  /// Takes `values` through the steps and stores them in `box` of the destination. `values` is f32 or f64,
  /// starts at the box's first element, and may be clobbered.
  void write(const Box& box, const View& values) const;

  /// The same, for every step-th element of the destination starting at `first`.
  [[nodiscard]] Epilogue subsampled(const Index& first, const Index& step) const;
};

/// Adds what it is given to `dst`.
inline Epilogue adding_to(Isa isa, const View& dst) {
  return {isa, dst, {{PostOp::Kind::sum, algorithm::undef, 1, 0, dst}}};
}

/// For an N, C, spatial destination at `data`: the post-ops, then its scale and zero point.
Epilogue bind_epilogue(Isa isa, const Attributes& attributes, const TensorDesc& dst, void* data,
                       const Arguments& arguments);

}  // namespace stridewise::impl
