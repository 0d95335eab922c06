// Which inputs each output reads along one axis, and with what weights.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"

namespace stridewise::impl::window {

struct Range {
  int64_t begin = 0;
  int64_t size = 0;

  [[nodiscard]] int64_t end() const { return begin + size; }
};

/// Some neighbouring outputs. Number o of them reads the count[o] inputs first[o], first[o] + step..., all of
/// which exist.
struct Table {
  std::vector<int32_t> first, count;
  /// Tap t has weights[weights_at[o] + t * weight_step]. Where taps have labels, that index is the label.
  std::vector<int32_t> weights_at;
  int64_t weight_step = 1;
  std::vector<double> weights;
  /// What each output of a mean is divided by, or empty.
  std::vector<double> divisors;

  /// So many outputs, without taps, and with a weight of 1 for any that they get.
  static Table unweighted(int64_t outputs);

  [[nodiscard]] int64_t outputs() const { return std::ssize(first); }
  [[nodiscard]] double weight(int64_t output, int64_t tap) const {
    return weights[weights_at[output] + tap * weight_step];
  }
};

/// What a planner can know of an axis, and the way to its tables.
struct Axis {
  int64_t inputs = 1, outputs = 1;
  /// The most that an output has, or a little more, and the distance between them.
  int64_t taps = 1, step = 1;
  double mean_taps = 1;
  /// Whether output o is input o, undivided.
  bool is_identity = true;
  /// Whether weights other than 1 occur.
  bool is_weighted = false;
  /// Whether windows never move back, and a weight depends only on the input.
  bool is_box = false;
  /// Whether no edge cuts a window, and each is the one before it, moved by the period.
  bool is_uniform = false;

  /// Output o's window starts at input o - padding, and has `kernel` taps. `kernel` is 0 on other axes.
  struct UnitStride {
    int64_t kernel = 0, padding = 0;
  } unit_stride;

  /// But for `margin` outputs at each end, the taps of output o + outputs lie `inputs` after those of o.
  /// `outputs` is 0 if there is no such period.
  struct Period {
    int64_t outputs = 0, inputs = 0, margin = 0;
  } period;

  /// So many of the inputs at each end are not the tensor's, but what the problem's padding mode makes of it.
  struct Border {
    int64_t before = 0, after = 0;

    explicit operator bool() const { return before + after > 0; }
  } border;

  /// Whether it is the gradient of windows of up to 4 neighbouring taps at a stride of 2.
  bool is_stride2_gradient = false;

  std::function<Table(Range outputs)> table;

  [[nodiscard]] double ratio() const { return static_cast<double>(inputs) / static_cast<double>(outputs); }
  [[nodiscard]] int64_t extent() const { return (taps - 1) * step + 1; }
};

/// `count` outputs, each with `size` inputs of its own, by which a mean divides.
Axis blocks(int64_t size, int64_t count);

/// The same weights for every output, at a stride, over `inputs` and a border.
Axis sliding(std::vector<double> weights, int64_t stride, int64_t inputs, Axis::Border border,
             int64_t outputs);

/// The axis of the transposed matrix, for a step of 1.
Axis adjoint(const Axis& forward);

/// The inputs that some of a table's outputs read. No window starts or ends more than `setback` before an
/// earlier one.
Range inputs_of(const Table& table, Range outputs, int64_t step, int64_t setback = INT32_MAX);

/// Without dilation, windows move back only as far as dropping zero weights takes them.
inline Range inputs_of(const Table& table, Range outputs, const Axis& axis) {
  return inputs_of(table, outputs, axis.step, axis.step == 1 ? 2 * axis.taps + 2 : INT32_MAX);
}

}  // namespace stridewise::impl::window
