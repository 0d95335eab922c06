#include "pooling/windows.hpp"

#include <algorithm>
#include <numeric>

#include "tensor/view.hpp"

namespace stridewise::impl::pooling {
namespace {

using separable::Table;

struct Axis {
  Axis(const Problem& problem, int axis)
      : inputs(sizes_of(problem.src)[kDepth + axis]),
        outputs(sizes_of(problem.dst)[kDepth + axis]),
        kernel(problem.kernel[axis]),
        stride(problem.stride[axis]),
        step(problem.tap_step[axis]),
        before(problem.pad_before[axis]),
        after(problem.pad_after[axis]) {}

  /// Where tap 0 of a window lies.
  [[nodiscard]] int64_t start(int64_t o) const { return o * stride - before; }
  [[nodiscard]] int64_t taps_before(int64_t o, int64_t end) const {
    return std::clamp<int64_t>(step == 1 ? end - start(o) : ceil_div(end - start(o), step), 0, kernel);
  }

  int64_t inputs, outputs, kernel, stride, step, before, after;
};

Table forward_table(const Problem& problem, const Axis& axis) {
  Table table;
  table.inputs = axis.inputs;
  table.step = axis.step;
  table.first.resize(axis.outputs);
  table.count.resize(axis.outputs);
  if (problem.reduction != algorithm::pooling_max) table.divisors.resize(axis.outputs);
  for (int64_t o = 0; o < axis.outputs; ++o) {
    int64_t first = 0, count = 0, divisor = 0;
    if (problem.adaptive) {
      first = o * axis.inputs / axis.outputs;
      count = divisor = ceil_div((o + 1) * axis.inputs, axis.outputs) - first;
    } else {
      const int64_t skipped = axis.taps_before(o, 0);
      count = axis.taps_before(o, axis.inputs) - skipped;
      first = count > 0 ? axis.start(o) + skipped * axis.step : 0;
      const bool with_padding = problem.reduction == algorithm::pooling_avg_include_padding;
      divisor = with_padding ? axis.taps_before(o, axis.inputs + axis.after) : count;
    }
    table.first[o] = static_cast<int32_t>(first);
    table.count[o] = static_cast<int32_t>(count);
    if (!table.divisors.empty()) table.divisors[o] = static_cast<int32_t>(std::max<int64_t>(divisor, 1));
  }
  return table;
}

/// The windows over one input lie step / gcd(stride, step) apart. Takes time in proportion to the sizes
/// alone.
Table backward_table(const Problem& problem, const Axis& axis) {
  Table table;
  table.inputs = axis.outputs;
  table.step = axis.step / std::gcd(axis.stride, axis.step);
  table.first.resize(axis.inputs);
  table.count.resize(axis.inputs);
  for (int64_t i = 0; i < axis.inputs; ++i) {
    int64_t first = 0, last = 0;
    if (problem.adaptive) {
      first = i * axis.outputs / axis.inputs;
      last = ceil_div((i + 1) * axis.outputs, axis.inputs) - 1;
    } else {
      first = std::max<int64_t>(ceil_div(i + axis.before - (axis.kernel - 1) * axis.step, axis.stride), 0);
      last = std::min((i + axis.before) / axis.stride, axis.outputs - 1);
      const int64_t tried = std::min(last + 1, first + table.step);
      while (first < tried && (i - axis.start(first)) % axis.step != 0) ++first;
      if (first >= tried) continue;
    }
    table.first[i] = static_cast<int32_t>(first);
    table.count[i] = static_cast<int32_t>((last - first) / table.step + 1);
  }
  if (problem.reduction == algorithm::pooling_max) return table;
  // A window's weight is the same for all its inputs. Sorted by remainder, an input's weights are contiguous.
  const Table forward = forward_table(problem, axis);
  const int64_t remainders = std::min(table.step, axis.outputs),
                per_remainder = ceil_div(axis.outputs, remainders);
  const auto place = [&](int64_t o) { return o % remainders * per_remainder + o / remainders; };
  table.weights.resize(remainders * per_remainder);
  for (int64_t o = 0; o < axis.outputs; ++o) table.weights[place(o)] = 1.0 / forward.divisors[o];
  for (const int32_t first : table.first) table.weights_at.push_back(place(first));
  return table;
}

}  // namespace

Windows make_windows(const Problem& problem, int axis_number) {
  const Axis axis(problem, axis_number);
  const bool backward = problem.propagation == prop_kind::backward_data;
  Windows windows{backward ? backward_table(problem, axis) : forward_table(problem, axis), {}};
  if (problem.record == Record::nothing) return windows;

  const Table& table = windows.table;
  const bool by_index = problem.record == Record::index;
  int64_t unit = 1;
  for (int faster = axis_number + 1; faster < 3; ++faster) {
    unit *= by_index ? sizes_of(problem.src)[kDepth + faster] : problem.kernel[faster];
  }
  const auto label = [&](int64_t row, int64_t tap) {
    const int64_t column = table.first[row] + tap * table.step;
    const int64_t input = backward ? row : column, output = backward ? column : row;
    return (by_index ? input : (input - axis.start(output)) / axis.step) * unit;
  };
  for (int64_t row = 0; row < table.outputs(); ++row) {
    windows.labels.first.push_back(table.count[row] > 0 ? static_cast<int32_t>(label(row, 0)) : 0);
    if (table.count[row] > 1) windows.labels.step = static_cast<int32_t>(label(row, 1) - label(row, 0));
  }
  return windows;
}

}  // namespace stridewise::impl::pooling
