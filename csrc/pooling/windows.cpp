#include "pooling/windows.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "tensor/spatial.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::pooling {
namespace {

using window::Range;
using window::Table;

/// The windows along one axis.
struct Windows : WindowAxis {
  Windows(const Problem& problem, int axis)
      : WindowAxis(window_axis(problem, axis)),
        reduction(problem.reduction),
        is_mean(problem.is_mean()),
        record(problem.record),
        adaptive(problem.adaptive) {
    for (int faster = axis + 1; faster < 3 && record != Record::nothing; ++faster) {
      unit *= record == Record::index ? sizes_of(problem.src)[kDepth + faster] : problem.kernel[faster];
    }
  }

  /// Where tap 0 of a window lies.
  [[nodiscard]] int64_t start(int64_t o) const { return o * stride - before; }

  [[nodiscard]] int64_t taps_before(int64_t o, int64_t end) const {
    return std::clamp<int64_t>(step == 1 ? end - start(o) : ceil_div(end - start(o), step), 0, kernel);
  }

  /// The first input that an output reads, and how many.
  [[nodiscard]] Range taps(int64_t o) const {
    if (adaptive) return {o * inputs / outputs, ceil_div((o + 1) * inputs, outputs) - o * inputs / outputs};
    const int64_t skipped = taps_before(o, 0), count = taps_before(o, inputs) - skipped;
    return {count > 0 ? start(o) + skipped * step : 0, count};
  }

  /// The first output that reads an input, and how many do. They lie `cover_step` apart.
  [[nodiscard]] Range covers(int64_t i, int64_t cover_step) const {
    if (adaptive) return {i * outputs / inputs, ceil_div((i + 1) * outputs, inputs) - i * outputs / inputs};
    int64_t first = std::max<int64_t>(ceil_div(i + before - (kernel - 1) * step, stride), 0);
    const int64_t last = std::min((i + before) / stride, outputs - 1),
                  tried = std::min(last + 1, first + cover_step);
    while (step > 1 && first < tried && (i - start(first)) % step != 0) ++first;
    return first < tried ? Range{first, (last - first) / cover_step + 1} : Range{};
  }

  [[nodiscard]] double divisor(int64_t o) const {
    const bool counts_padding = reduction == algorithm::pooling_avg_include_padding && !adaptive;
    return static_cast<double>(
        std::max<int64_t>(counts_padding ? taps_before(o, inputs + after) : taps(o).size, 1));
  }

  /// This axis' share of the label of an input within a window.
  [[nodiscard]] int64_t label(int64_t input, int64_t output) const {
    return (record == Record::index ? input : (input - start(output)) / step) * unit;
  }

  algorithm reduction;
  bool is_mean;
  Record record;
  bool adaptive;
  int64_t unit = 1;
};

/// taps_of(o) gives an output's first tap and their count; label_of(tap, o) the label of one.
template <class TapsOf, class Label>
Table list_taps(const Windows& windows, Range range, int64_t step, const TapsOf& taps_of,
                const Label& label_of) {
  Table table = Table::unweighted(range.size);
  for (int64_t o = 0; o < range.size; ++o) {
    const auto [first, count] = taps_of(range.begin + o);
    table.first[o] = static_cast<int32_t>(first);
    table.count[o] = static_cast<int32_t>(count);
    if (windows.record == Record::nothing || count == 0) continue;
    table.weights_at[o] = static_cast<int32_t>(label_of(first, range.begin + o));
    if (count > 1) table.weight_step = label_of(first + step, range.begin + o) - table.weights_at[o];
  }
  return table;
}

Table forward_table(const Windows& windows, Range outputs) {
  Table table = list_taps(
      windows, outputs, windows.step, [&](int64_t o) { return windows.taps(o); },
      [&](int64_t input, int64_t o) { return windows.label(input, o); });
  if (!windows.is_mean) return table;
  table.divisors.resize(outputs.size);
  for (int64_t o = 0; o < outputs.size; ++o) table.divisors[o] = windows.divisor(outputs.begin + o);
  return table;
}

Table backward_table(const Windows& windows, Range inputs, int64_t step) {
  Table table = list_taps(
      windows, inputs, step, [&](int64_t i) { return windows.covers(i, step); },
      [&](int64_t o, int64_t input) { return windows.label(input, o); });
  if (!windows.is_mean) return table;
  // A window's weight is the same for all its inputs.
  const Range covering = inputs_of(table, {0, inputs.size}, step);
  table.weight_step = step;
  table.weights.resize(std::max<int64_t>(covering.size, 1));
  for (int64_t o = 0; o < covering.size; ++o) table.weights[o] = 1 / windows.divisor(covering.begin + o);
  for (int64_t i = 0; i < inputs.size; ++i)
    table.weights_at[i] = static_cast<int32_t>(std::max<int64_t>(table.first[i] - covering.begin, 0));
  return table;
}

/// Integer rows this long are not merged: they fill vectors already, and f32 holds their shorter sums
/// exactly.
constexpr int64_t kLongRow = 128;
/// A gradient lists every element of its row, which slows the making of a primitive.
constexpr int64_t kLongestMergedGradient = 4096;
/// An f32 sum of so many like terms keeps five digits.
constexpr int64_t kLongestSide = 512;

/// For a window over all of a large plane, whose axes are `stored` and the width.
bool is_quicker_in_two_passes(const Problem& problem, int stored) {
  // Planes far beyond L2 are best read in one stream.
  constexpr int64_t kMostPlanarElements = 2 << 20, kMostNarrowChannels = 8;
  const TensorDesc& src = problem.src;
  if (!is_float(src.type) || src.type == data_type::f64) return false;
  const bool has_pixels = src.strides[src.rank - 1] > 1;
  if (!problem.is_mean())
    return has_pixels && src.dims[1] <= kMostNarrowChannels && problem.record == Record::nothing;
  // One sum so long would be in f64.
  return std::max(src.dims[src.rank - 1], src.dims[stored]) <= kLongestSide &&
         (has_pixels || element_count(src) <= kMostPlanarElements);
}

/// One window over a whole dense plane of short rows is one window over a long row, which fills vectors far
/// better.
Problem with_whole_axes_merged(Problem problem) {
  const auto is_whole = [&](int axis) {
    const Windows windows(problem, axis);
    return windows.outputs == 1 && (problem.adaptive || (windows.kernel == windows.inputs &&
                                                         windows.before == 0 && windows.step == 1));
  };
  TensorDesc& src = problem.src;
  const int width = src.rank - 1;
  if (!is_float(src.type) && src.dims[width] >= kLongRow) return problem;
  for (int axis = 1, stored = width - 1; stored >= 2 && is_whole(2) && is_whole(axis); --axis, --stored) {
    const int64_t merged = src.dims[width] * src.dims[stored];
    if (src.dims[width] == 1 || merged > kMaxExtent ||
        (src.dims[stored] > 1 && src.strides[stored] != src.dims[width] * src.strides[width]))
      break;
    if (problem.propagation == prop_kind::backward_data && merged > kLongestMergedGradient) break;
    // Merged, these axes would be so long that the depth must merge too, so its taps count.
    const bool takes_depth = stored == 3 && is_whole(0) && merged > kLongestSide &&
                             src.dims[2] <= kLongestSide && src.strides[width] > 1 && problem.is_mean();
    if (merged > window::kMostFloatTaps / (takes_depth ? src.dims[2] : 1) &&
        is_quicker_in_two_passes(problem, stored))
      break;
    src.dims[width] = merged;
    src.dims[stored] = 1;
    if (!problem.adaptive) problem.kernel[2] = merged, problem.kernel[axis] = 1;
  }
  return problem;
}

window::Axis make_axis(const Problem& problem, int axis_number) {
  const Windows w(problem, axis_number);
  const bool is_mean = problem.is_mean();
  const int64_t common = std::gcd(w.inputs, w.outputs);
  window::Axis axis;
  axis.inputs = w.inputs;
  axis.outputs = w.outputs;
  axis.step = w.step;
  axis.taps = w.adaptive ? ceil_div(w.inputs, w.outputs) + (common == w.outputs ? 0 : 1)
                         : std::min(w.kernel, ceil_div(w.inputs, w.step));
  axis.mean_taps = static_cast<double>(axis.taps);
  axis.is_box = w.adaptive || !sees_only_padding(problem);
  // A flat index includes the position along an axis that is not pooled, so such an axis still needs a pass.
  axis.is_identity = w.inputs == w.outputs && w.kernel == 1 && w.before == 0 &&
                     (w.inputs == 1 || (w.stride == 1 && w.record != Record::index));
  if (!w.adaptive) axis.padding = w.before;
  if (w.stride == 1 && !w.adaptive) axis.unit_stride_taps = w.kernel;
  axis.period = {1, w.stride, ceil_div(std::max(w.before, w.after), w.stride) + 2};
  if (w.adaptive) axis.period = {w.outputs / common, w.inputs / common, 0};
  axis.is_uniform =
      w.adaptive ? common == w.outputs : w.before == 0 && w.start(w.outputs - 1) + w.extent() <= w.inputs;
  axis.table = [w](Range outputs) { return forward_table(w, outputs); };
  if (problem.propagation == prop_kind::backward_data) {
    std::swap(axis.inputs, axis.outputs);
    axis.step = w.step / std::gcd(w.stride, w.step);
    axis.taps = w.adaptive ? ceil_div(w.outputs, w.inputs) + (common == w.outputs ? 0 : 1)
                           : ceil_div(w.extent(), w.stride * axis.step);
    axis.taps = std::min(axis.taps, w.outputs);
    axis.mean_taps *= axis.ratio();
    axis.is_weighted = is_mean;
    axis.is_uniform = false;
    axis.is_stride2_gradient = !w.adaptive && w.stride == 2 && w.step == 1 && w.kernel <= 4;
    axis.is_box = w.stride == 1 && is_mean;
    axis.padding = w.extent() - 1 - w.before;
    axis.period = {axis.period.inputs, axis.period.outputs,
                   w.adaptive ? 0 : axis.period.margin * w.stride + w.extent()};
    axis.table = [w, step = axis.step](Range inputs) { return backward_table(w, inputs, step); };
  }
  if (w.record == Record::index) axis.period = {};
  return axis;
}

}  // namespace

Problem with_padding_in_source(Problem problem) {
  for (int axis = 5 - problem.src.rank; axis < 3; ++axis) {
    const int64_t after = std::max<int64_t>(problem.pad_after[axis], 0);
    problem.src.dims[axis + problem.src.rank - 3] += std::exchange(problem.pad_before[axis], 0) + after;
    problem.pad_after[axis] -= after;
  }
  return problem;
}

window::Problem as_windows(const Problem& given) {
  using enum window::Reduction;
  const bool backward = given.propagation == prop_kind::backward_data, is_mean = given.is_mean();
  const bool merges = !backward || (is_mean && given.src.strides[given.src.rank - 1] == 1);
  const Problem problem = given.has_padding_mode ? with_padding_in_source(given)
                          : merges               ? with_whole_axes_merged(given)
                                                 : given;
  window::Problem windows;
  windows.reduction = is_mean                             ? sum
                      : backward                          ? argmax_gradient
                      : problem.record == Record::nothing ? max
                                                          : argmax;
  windows.backward = backward;
  windows.from = backward ? problem.dst : problem.src;
  windows.to = backward ? problem.src : problem.dst;
  windows.labels = problem.workspace;
  windows.attributes = problem.attributes;
  windows.largest_divisor = is_mean && !backward ? 1 : 0;
  for (int axis = 0; axis < 3; ++axis) {
    windows.axes[axis] = make_axis(problem, axis);
    windows.largest_divisor *= static_cast<double>(std::max(windows.axes[axis].taps, problem.kernel[axis]));
  }
  if (given.reduction == algorithm::pooling_min && !backward) {
    windows.recoding = window::Recoding::complemented;
    windows.inner_type = given.src.type;
  }
  if (given.has_padding_mode) {
    windows.from = given.src;
    windows.padding = given.padding;
    for (int i = 0; i < 3; ++i) {
      window::Axis& axis = windows.axes[i];
      axis.border = {given.pad_before[i], std::max<int64_t>(given.pad_after[i], 0)};
      axis.is_identity &= !axis.border;
    }
  }
  drop_unit_axes(windows);
  return windows;
}

}  // namespace stridewise::impl::pooling
