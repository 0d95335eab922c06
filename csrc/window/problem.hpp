// The one form that resizing, pooling and their gradients take: a window along each axis, and a reduction.
#pragma once

#include <memory>
#include <optional>

#include "eltwise/attributes.hpp"
#include "window/axis.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {

/// How sums of bytes are rounded.
enum class ByteRounding {
  /// Once, at the end, with ties to even.
  nearest,
  /// After each pass, as these libraries do.
  pillow,
  torch,
};

struct Problem {
  Reduction reduction = Reduction::sum;
  TensorDesc from, to;
  /// The labels of an arg-max: beside `to`, or for its gradient beside `from`.
  TensorDesc labels;
  /// Whether it reads the arguments' `dst` and writes their `src`.
  bool backward = false;
  Attributes attributes;
  /// Depth, height and width.
  std::array<Axis, 3> axes;
  /// For a mean, its largest divisor.
  double largest_divisor = 0;
  ByteRounding rounding = ByteRounding::nearest;
  /// Where every plan and ISA must give the same bits: whether the width goes before the height.
  std::optional<bool> width_first;
  /// If the source is picked from that of another problem: that problem.
  std::shared_ptr<const Problem> whole;
};

/// The tensor whose layout the kernels work in. The other is transposed on the way if it differs.
const TensorDesc& larger_tensor(const Problem& problem);

/// Leaves out last axes that have one input and one output, so that a row is as long as it can be.
void drop_unit_axes(Problem& problem);

}  // namespace stridewise::impl::window
