#include "separable/table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace stridewise::impl::separable {

int64_t Table::most_taps() const { return std::ranges::max(count); }

double Table::mean_taps() const {
  return static_cast<double>(std::accumulate(count.begin(), count.end(), int64_t{0})) /
         static_cast<double>(outputs());
}

bool Table::is_identity() const {
  if (inputs != outputs()) return false;
  for (int64_t o = 0; o < inputs; ++o) {
    if (first[o] != o || count[o] != 1 || weight(o, 0) != 1) return false;
  }
  return true;
}

Range Table::reach(Range outputs) const {
  int64_t begin = inputs, end = 0;
  for (int64_t o = outputs.begin; o < outputs.begin + outputs.size; ++o) {
    if (count[o] == 0) continue;
    begin = std::min<int64_t>(begin, first[o]);
    end = std::max(end, first[o] + (count[o] - 1) * step + 1);
  }
  return begin < end ? Range{begin, end - begin} : Range{};
}

int64_t Table::alike_from(int64_t output, int64_t most) const {
  const auto is_alike = [&](int64_t o) {
    if (count[o] != count[output] || first[o] - first[o - 1] != first[output + 1] - first[output])
      return false;
    if (!divisors.empty() && divisors[o] != divisors[output]) return false;
    const auto of = [&](int64_t which) { return weights.begin() + weights_at[which]; };
    return !is_weighted() || std::equal(of(o), of(o) + count[o], of(output));
  };
  int64_t alike = 1;
  while (alike < most && is_alike(output + alike)) ++alike;
  return alike;
}

double Table::largest_weight() const {
  double most = is_weighted() ? 0 : 1;
  for (const double each : weights) most = std::max(most, std::abs(each));
  return most;
}

double Table::gain() const {
  double most = 0;
  for (int64_t o = 0; o < outputs(); ++o) {
    double sum = 0;
    for (int64_t tap = 0; tap < count[o]; ++tap) sum += std::abs(weight(o, tap));
    most = std::max(most, sum);
  }
  return most;
}

void Table::append(int64_t from, std::span<const double> tap_weights) {
  size_t begin = 0, end = tap_weights.size();
  while (begin < end && tap_weights[end - 1] == 0) --end;
  while (begin < end && tap_weights[begin] == 0) ++begin;
  first.push_back(static_cast<int32_t>(from + static_cast<int64_t>(begin)));
  count.push_back(static_cast<int32_t>(end - begin));
  weights_at.push_back(static_cast<int64_t>(weights.size()));
  for (size_t tap = begin; tap < end; ++tap) weights.push_back(tap_weights[tap]);
}

Table transposed(const Table& table) {
  Table result;
  result.inputs = table.outputs();
  result.first.resize(table.inputs);
  result.count.resize(table.inputs);
  const auto for_each_tap = [&](const auto& visit) {
    for (int32_t o = 0; o < table.outputs(); ++o) {
      for (int32_t tap = 0; tap < table.count[o]; ++tap) visit(o, tap, table.first[o] + tap);
    }
  };
  for_each_tap([&](int32_t o, int32_t /*tap*/, int32_t i) {
    if (result.count[i] == 0) result.first[i] = o;
    result.count[i] = o - result.first[i] + 1;
  });
  if (!table.is_weighted()) return result;
  result.weights_at.resize(table.inputs);
  std::exclusive_scan(result.count.begin(), result.count.end(), result.weights_at.begin(), int64_t{0});
  result.weights.resize(result.weights_at.back() + result.count.back());
  for_each_tap([&](int32_t o, int32_t tap, int32_t i) {
    result.weights[result.weights_at[i] + o - result.first[i]] = table.weight(o, tap);
  });
  return result;
}

}  // namespace stridewise::impl::separable
