// Which inputs each output reads along one axis, and with what weights.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/arithmetic.hpp"

namespace stridewise::impl::separable {

struct Range {
  int64_t begin = 0;
  int64_t size = 0;
};

/// Output o reads the count[o] inputs first[o], first[o] + step..., all of which exist.
struct Table {
  int64_t inputs = 0;
  int64_t step = 1;
  std::vector<int32_t> first;
  std::vector<int32_t> count;
  /// Output o's weights start at weights[weights_at[o]]. Both are empty when every weight is 1.
  std::vector<int64_t> weights_at;
  std::vector<double> weights;
  /// What each output is divided by, or empty. Every axis of a filter has divisors, or none.
  std::vector<int32_t> divisors;

  [[nodiscard]] int64_t outputs() const { return static_cast<int64_t>(first.size()); }
  [[nodiscard]] bool is_weighted() const { return !weights_at.empty(); }
  [[nodiscard]] double weight(int64_t output, int64_t tap) const {
    return is_weighted() ? weights[weights_at[output] + tap] : 1;
  }

  [[nodiscard]] int64_t most_taps() const;
  [[nodiscard]] double mean_taps() const;
  /// Divisors aside.
  [[nodiscard]] bool is_identity() const;
  /// The inputs that the given outputs read.
  [[nodiscard]] Range reach(Range outputs) const;
  /// How many of the `most` outputs from `output` on have its weights, on windows that lie evenly apart.
  [[nodiscard]] int64_t alike_from(int64_t output, int64_t most) const;
  [[nodiscard]] double largest_weight() const;
  /// The largest sum of one output's absolute weights.
  [[nodiscard]] double gain() const;

  /// Adds an output that reads from `from` on, leaving out zero weights at either end.
  void append(int64_t from, std::span<const double> tap_weights);
};

/// Depth, height and width.
using Tables = std::array<Table, 3>;

/// The table of the transposed matrix, for a step of 1.
Table transposed(const Table& table);

}  // namespace stridewise::impl::separable
