// Which inputs each output reads along one axis, and with what weights.
#pragma once

#include <algorithm>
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

/// A sparse matrix for a range of outputs. Output o reads count[o] inputs: first[o], first[o] + step and so
/// on, all within bounds.
struct Table {
  std::vector<int32_t> first, count;
  /// Tap t has weights[weights_at[o] + t * weight_step]. Where taps have labels, that index is the label.
  std::vector<int32_t> weights_at;
  int64_t weight_step = 1;
  std::vector<double> weights;
  /// What each output of a mean is divided by, or empty.
  std::vector<double> divisors;

  /// A table whose outputs have no taps yet. Taps added later have a weight of 1.
  static Table unweighted(int64_t outputs);

  [[nodiscard]] int64_t outputs() const { return std::ssize(first); }
  [[nodiscard]] double weight(int64_t output, int64_t tap) const {
    return weights[weights_at[output] + tap * weight_step];
  }
};

/// A summary of an axis for the planner, and a function that builds its tables on demand.
struct Axis {
  int64_t inputs = 1, outputs = 1;
  /// An upper bound on the taps of an output, and the distance between taps.
  /// For an adjoint, `taps` is only an estimate: size nothing by it.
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

  /// For windows at a constant stride, and their gradient: how many taps of the first lie before the inputs.
  int64_t padding = 0;
  /// If the stride is 1, the taps of a window, with those in the padding. Else 0.
  int64_t unit_stride_taps = 0;

  /// Except within `margin` outputs of either end, the taps of output o + `outputs` are those of output o,
  /// moved by `inputs`. `outputs` is 0 if there is no such period.
  struct Period {
    int64_t outputs = 0, inputs = 0, margin = 0;
  } period;

  /// How many of `inputs` at each end are padding, filled as the problem's padding mode says.
  struct Border {
    int64_t before = 0, after = 0;

    explicit operator bool() const { return before + after > 0; }
  } border;

  /// Linear interpolation in exact integers. The distance from input i to output o is offset + o * per_output
  /// - i * per_input, and the weight is max(1 - |distance| / radius, 0). Other filters have a `radius` of 0.
  struct Ramp {
    int64_t offset = 0, per_output = 0, per_input = 0, radius = 0;
    bool is_gradient = false;

    [[nodiscard]] int64_t taps() const { return ceil_div(2 * radius, per_input); }
    /// The first input within the radius, or else the one after the output. It may lie outside the axis.
    [[nodiscard]] int64_t first_input(int64_t o) const {
      return floor_div(offset + o * per_output - radius, per_input) + 1;
    }
  } ramp;

  /// Whether it is the gradient of windows of up to 4 neighbouring taps at a stride of 2.
  bool is_stride2_gradient = false;

  std::function<Table(Range outputs)> table;

  [[nodiscard]] double ratio() const { return static_cast<double>(inputs) / static_cast<double>(outputs); }
  /// About what share of the inputs any window reads.
  [[nodiscard]] double share_read() const { return std::min(static_cast<double>(taps) / ratio(), 1.0); }
  [[nodiscard]] int64_t extent() const { return (taps - 1) * step + 1; }
};

/// Whether each output interpolates between at most two inputs. Uniform axes are excluded, as they are user
/// filters whose weights need not add up to 1.
inline bool interpolates(const Axis& axis) { return axis.taps <= 2 && axis.is_weighted && !axis.is_uniform; }

/// A mean over `count` adjacent blocks of `size` inputs each.
Axis blocks(int64_t size, int64_t count);

/// The same weights for every output, at a stride, over `inputs` and a border.
Axis sliding(std::vector<double> weights, int64_t stride, int64_t inputs, Axis::Border border,
             int64_t outputs);

/// The adjoint (the transposed matrix), which maps gradients of outputs to those of inputs. Needs a step of
/// 1.
Axis adjoint(const Axis& forward);

/// The span of the inputs that a range of a table's outputs reads. `setback` bounds how far a window may
/// start or end before an earlier one, so that only the two ends of the range are scanned.
Range inputs_of(const Table& table, Range outputs, int64_t step, int64_t setback = INT32_MAX);

/// Without dilation, windows move back only as far as dropping zero weights takes them.
inline Range inputs_of(const Table& table, Range outputs, const Axis& axis) {
  return inputs_of(table, outputs, axis.step, axis.step == 1 ? 2 * axis.taps + 2 : INT32_MAX);
}

}  // namespace stridewise::impl::window
