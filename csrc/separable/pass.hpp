// The stage that folds taps along one axis, or all at once, with the kernel that suits the table.
#pragma once

#include "separable/kernels/fold.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::separable {

/// How a pass on integers keeps its precision.
struct FixedPoint {
  /// Weights are whole multiples of 2^-weight_bits, and sums are shifted right by `shift`.
  int weight_bits = 0;
  int shift = 0;
  bool ties_to_even = false;
  /// Pillow rounds each weight on its own. Otherwise the errors are carried on, so that the sum stays exact.
  bool as_pillow = false;
  bool short_weights = false;
};

std::vector<int32_t> fixed_weights(const Table& table, const FixedPoint& fixed);

struct PassSpec {
  Fold fold = Fold::weigh;
  int axis = kAllAxes;
  data_type reads = data_type::f32;
  data_type writes = data_type::f32;
  /// Whether this pass, the last and along rows, applies the divisors of all axes.
  bool divides = false;
  /// Whether its sums must be taken in an order that is the same on every ISA.
  bool fixed_order = false;
  /// Whether its source and its destination are too large to be in cache.
  bool reads_far = false, writes_far = false;
  FixedPoint fixed{};
};

std::unique_ptr<Stage> make_pass(const PassSpec& spec, const Frame& frame, const Tables& tables);

}  // namespace stridewise::impl::separable
