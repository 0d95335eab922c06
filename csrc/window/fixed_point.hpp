// The arithmetic of sums from bytes to bytes. It follows from the problem alone, so no plan changes a byte.
#pragma once

#include "window/catalogue.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// Past this many taps on an axis, 32-bit sums have too few bits for the weights.
inline constexpr int64_t kMostFixedPointTaps = 1024;

/// How many 16-bit digits the weights along an axis have.
int digits_for(const Problem& problem, const Axis& axis);

struct FixedPointFormat {
  int digits = 0, weight_bits = 0;
  /// Whether each weight takes on the rounding error of those before, so that they add up to exactly 1.
  bool carries_error = false;
  Rounding rounding{};
};

/// For a pass in fixed point. Every absolute sum of an output's weights must be below 1.75.
FixedPointFormat format_for(const Problem& problem, const Pass& pass, bool is_last);

/// Replaces a table's weights with words that hold those of two neighbouring taps, high digits first.
/// With an `origin`, pairs start an even distance from there, and positions and counts become those of pairs.
void pair_weights(Table& table, const FixedPointFormat& format, std::optional<int64_t> origin);

}  // namespace stridewise::impl::window
