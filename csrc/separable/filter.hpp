// From three tables to an operation: the order of the passes, and the types between them.
#pragma once

#include "separable/pass.hpp"

namespace stridewise::impl::separable {

enum class Precision {
  f32,
  f64,
  /// Maxima of bytes.
  u8,
  /// Weighted sums of 8-bit integers, exact up to their last rounding and the same on every ISA.
  fixed_point,
  /// The same with Pillow's roundings, and bytes between the passes.
  pillow,
  /// As Pillow's, with weights of 16 bits.
  torch,
};

std::unique_ptr<Operation> make_filter(Ends ends, Tables tables, Fold fold, Precision precision,
                                       const Plan& plan);

}  // namespace stridewise::impl::separable
