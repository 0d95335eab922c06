// The one form that resampling, pooling, their gradients and separable filters take: a window along each
// axis, and a reduction.
#pragma once

#include <memory>
#include <optional>

#include "eltwise/attributes.hpp"
#include "tensor/view.hpp"
#include "window/axis.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {

/// An f32 sum of this many like terms has lost about half of its digits in the worst case.
inline constexpr int64_t kMostFloatTaps = 4096;

/// How sums of integers are rounded.
enum class ByteRounding {
  /// Once, at the end, with ties to even.
  nearest,
  /// After each pass, as these libraries do.
  pillow,
  torch,
};

/// What is done to the source on its way to the passes, and undone in their results.
enum class Recoding {
  none,
  /// Floats are negated and integers' bits inverted, so that the maximum kernels find a minimum.
  complemented,
  /// Colours are multiplied by the last channel.
  premultiplied,
};

struct Problem {
  Reduction reduction = Reduction::sum;
  /// `from` may have negative strides, and an offset from the argument's address.
  TensorDesc from, to;
  /// The arg-max labels: each is a tap's number in its window, or its flat index in the source. They have the
  /// shape of `to`, or for the gradient of `from`.
  TensorDesc labels;
  /// Whether it reads the arguments' `dst` and writes their `src`.
  bool backward = false;
  Attributes attributes;
  /// Depth, height and width.
  std::array<Axis, 3> axes;
  /// What fills the axes' borders.
  padding_mode padding = padding_mode::zeros;
  Recoding recoding = Recoding::none;
  /// If set, results become this type before anything else is done to them. Recoding is done in it too.
  data_type inner_type = data_type::undef;
  /// For a mean, its largest divisor.
  double largest_divisor = 0;
  ByteRounding rounding = ByteRounding::nearest;
  /// Where every plan and ISA must give the same bits: whether the width goes before the height.
  std::optional<bool> width_first;
  /// If the source is picked from that of another problem (see picking.hpp): that problem.
  std::shared_ptr<const Problem> unpicked;

  // The passes' own source and result.
  [[nodiscard]] Index input_size() const;
  [[nodiscard]] data_type input_type() const { return recoding == Recoding::none ? from.type : inner_type; }
  [[nodiscard]] data_type output_type() const {
    return inner_type == data_type::undef ? to.type : inner_type;
  }
  /// Whether post-ops take the last pass's unrounded result. With an `inner_type` they take it rounded, and
  /// this is false.
  [[nodiscard]] bool has_post_ops() const {
    return inner_type == data_type::undef && !attributes.post_ops.empty();
  }

  /// An estimate of the bytes of `from` that are read, leaving out the cache lines that no window touches.
  [[nodiscard]] double bytes_read() const;

  [[nodiscard]] bool has_border() const { return axes[0].border || axes[1].border || axes[2].border; }
};

/// The tensor whose layout the kernels work in. The other is transposed on the way if it differs.
const TensorDesc& larger_tensor(const Problem& problem);

/// Leaves out last axes that have one input and one output, so that a row is as long as it can be.
void drop_unit_axes(Problem& problem);

}  // namespace stridewise::impl::window
