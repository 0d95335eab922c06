#include "window/axis.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <numeric>
#include <ranges>

namespace stridewise::impl::window {
namespace {

/// The first output whose window starts at `input` or later. Dropping zero weights moves a start by less than
/// a window, which callers allow for.
int64_t first_output_from(const Axis& axis, int64_t input) {
  if (input <= 0 || input >= axis.inputs) return input <= 0 ? 0 : axis.outputs;
  int64_t low = 0, high = axis.outputs;
  while (low < high) {
    const int64_t middle = std::midpoint(low, high);
    axis.table({middle, 1}).first[0] < input ? low = middle + 1 : high = middle;
  }
  return low;
}

/// The outputs whose windows may reach some inputs.
struct CoveringOutputs {
  CoveringOutputs(const Axis& forward, Range of)
      : inputs(of),
        begin(first_output_from(forward, of.begin - 2 * forward.taps)),
        table(forward.table({begin, first_output_from(forward, of.end() + forward.taps) - begin})) {}

  Range inputs;
  int64_t begin;
  Table table;
};

/// Caches the forward table for windows longer than a piece of the axis. Rebuilding it for each piece would
/// take quadratic time.
class LongWindows {
 public:
  std::shared_ptr<const CoveringOutputs> covering(const Axis& forward, Range inputs) {
    // Never waits: a forked child may inherit the lock.
    const std::unique_lock lock(mutex_, std::try_to_lock);
    if (forward.taps <= inputs.size || !lock) return std::make_shared<CoveringOutputs>(forward, inputs);
    if (!last_ || inputs.begin < last_->inputs.begin || inputs.end() > last_->inputs.end())
      last_ = std::make_shared<CoveringOutputs>(forward, Range{inputs.begin, forward.taps});
    return last_;
  }

 private:
  std::mutex mutex_;
  std::shared_ptr<const CoveringOutputs> last_;
};

Table adjoint_table(const Axis& forward, Range inputs, const CoveringOutputs& covering) {
  const Table& table = covering.table;
  const auto for_each_tap = [&](const auto& visit) {
    for (int32_t o = 0; o < table.outputs(); ++o) {
      const int64_t first = table.first[o] - inputs.begin;
      for (int64_t i = std::max<int64_t>(first, 0); i < std::min(first + table.count[o], inputs.size); ++i)
        visit(static_cast<int32_t>(covering.begin + o), i, table.weight(o, i - first));
    }
  };
  Table result = Table::unweighted(inputs.size);
  for_each_tap([&](int32_t o, int64_t i, double /*weight*/) {
    if (result.count[i] == 0) result.first[i] = o;
    result.count[i] = o - result.first[i] + 1;
  });
  if (!forward.is_weighted) return result;
  std::exclusive_scan(result.count.begin(), result.count.end(), result.weights_at.begin(), 0);
  result.weights.assign(result.weights_at.back() + result.count.back(), 0);
  result.weight_step = 1;
  for_each_tap([&](int32_t o, int64_t i, double weight) {
    result.weights[result.weights_at[i] + o - result.first[i]] = weight;
  });
  return result;
}

Axis uniform(int64_t taps, int64_t stride, int64_t inputs, int64_t outputs) {
  Axis axis;
  axis.inputs = inputs, axis.outputs = outputs, axis.taps = taps;
  axis.mean_taps = static_cast<double>(taps);
  axis.is_uniform = true;
  axis.period = {1, stride, 0};
  return axis;
}

Table uniform_table(int64_t taps, int64_t stride, Range outputs) {
  Table table = Table::unweighted(outputs.size);
  for (int64_t o = 0; o < outputs.size; ++o)
    table.first[o] = static_cast<int32_t>((outputs.begin + o) * stride);
  std::ranges::fill(table.count, static_cast<int32_t>(taps));
  return table;
}

}  // namespace

Table Table::unweighted(int64_t outputs) {
  using Zeros = std::vector<int32_t>;
  return {Zeros(outputs), Zeros(outputs), Zeros(outputs), 0, {1}, {}};
}

Axis blocks(int64_t size, int64_t count) {
  Axis axis = uniform(size, size, size * count, count);
  axis.is_identity = size == 1;
  axis.is_box = true;
  axis.table = [size](Range outputs) {
    Table table = uniform_table(size, size, outputs);
    table.divisors.assign(outputs.size, static_cast<double>(size));
    return table;
  };
  return axis;
}

Axis sliding(std::vector<double> weights, int64_t stride, int64_t inputs, Axis::Border border,
             int64_t outputs) {
  Axis axis = uniform(std::ssize(weights), stride, border.before + inputs + border.after, outputs);
  axis.is_identity = weights == std::vector{1.0} && inputs == outputs && stride == 1 && !border;
  axis.is_weighted = true;
  axis.border = border;
  axis.table = [weights = std::move(weights), stride](Range range) {
    Table table = uniform_table(std::ssize(weights), stride, range);
    table.weight_step = 1;
    table.weights = weights;
    return table;
  };
  return axis;
}

Axis adjoint(const Axis& forward) {
  Axis axis = forward;
  std::swap(axis.inputs, axis.outputs);
  axis.is_uniform = false;
  axis.taps = std::min(ceil_div(forward.taps * forward.outputs, forward.inputs), forward.outputs);
  axis.mean_taps = forward.mean_taps / forward.ratio();
  axis.period = {forward.period.inputs, forward.period.outputs,
                 ceil_div(forward.period.margin * forward.inputs, forward.outputs) + 2 * forward.taps};
  const Axis::Ramp& ramp = forward.ramp;
  axis.ramp = {-ramp.offset, ramp.per_input, ramp.per_output, ramp.radius, true};
  axis.table = [forward, windows = std::make_shared<LongWindows>()](Range inputs) {
    return adjoint_table(forward, inputs, *windows->covering(forward, inputs));
  };
  return axis;
}

Range inputs_of(const Table& table, Range outputs, int64_t step, int64_t setback) {
  int64_t begin = INT32_MAX, end = 0;
  for (int64_t o = outputs.begin; o < outputs.end(); ++o) {
    if (table.count[o] == 0) continue;
    if (table.first[o] - setback > begin) break;
    begin = std::min<int64_t>(begin, table.first[o]);
  }
  for (int64_t o = outputs.end() - 1; o >= outputs.begin; --o) {
    if (table.count[o] == 0) continue;
    const int64_t own = table.first[o] + (table.count[o] - 1) * step + 1;
    if (own + setback < end) break;
    end = std::max(end, own);
  }
  return begin < end ? Range{begin, end - begin} : Range{};
}

}  // namespace stridewise::impl::window
