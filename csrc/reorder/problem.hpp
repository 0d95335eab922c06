// A request to copy a tensor to another layout or type, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::reorder {

/// dst = (src scale * (src - src zero point) + sum post-op) / dst scale + dst zero point.
struct Problem {
  TensorDesc src;
  TensorDesc dst;
  /// Scales and zero points along any axes, and at most one sum.
  Attributes attributes;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "src", self.src);
    visit(2, "dst", self.dst);
    visit(3, "attr", self.attributes);
  }
};

/// Checks every field. Either tensor may be packed; neither may be `any`.
void validate(Problem& problem);

}  // namespace stridewise::impl::reorder
