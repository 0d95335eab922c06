// Copying from a tensor and from the padding around it.
#pragma once

#include "base/isa.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl {

/// A stretch of padded positions along one axis, and where it comes from.
struct PaddedStretch {
  int64_t begin, size;
  int64_t source;
  /// How the source moves from one position to the next: 1, -1 or 0.
  int64_t direction;
  bool is_zero;
};

/// The longest stretch from `position` on, up to `end`, on an axis of `size` pixels.
PaddedStretch stretch_at(int64_t position, int64_t end, int64_t size, padding_mode mode);

/// A tensor that goes on for ever along its spatial axes.
struct Padded {
  View view;
  Spatial size;
  padding_mode mode;
  /// May hold what stands for zero in each channel.
  View zeros{};
};

/// `dst` starts with the box.
void copy_padded(Isa isa, const View& dst, const Padded& source, const Box& box);

}  // namespace stridewise::impl
