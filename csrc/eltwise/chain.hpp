// Attributes spelt out as steps, before any buffer is known.
#pragma once

#include <vector>

#include "eltwise/epilogue.hpp"

namespace stridewise::impl::eltwise {

/// A step, and where its operand will be.
struct Link {
  Step step;
  /// Of the destination's rank; absent for an eltwise step.
  TensorDesc operand;
  /// The operand's place in `Arguments`: this member or, if it is null, that element of `post_op`.
  void* Arguments::* member = nullptr;
  int post_op = 0;

  [[nodiscard]] std::byte* data(const Arguments& arguments) const {
    return static_cast<std::byte*>(member != nullptr ? arguments.*member : arguments.post_op[post_op]);
  }
};

/// Takes off the source's zero point, and applies its scale.
void append_dequantisation(std::vector<Link>& chain, const Attributes& attributes, const TensorDesc& src);

/// The post-ops, then the destination's scale and zero point.
void append_epilogue(std::vector<Link>& chain, const Attributes& attributes, const TensorDesc& dst);

}  // namespace stridewise::impl::eltwise
