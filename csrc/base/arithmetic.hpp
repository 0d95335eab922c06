// Integer helpers for sizes and positions.
#pragma once

#include <cstdint>

#include "base/error.hpp"

namespace stridewise::impl {

using std::int32_t;
using std::int64_t;

/// These three take a positive divisor and a numerator of either sign.
constexpr int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0 ? 1 : 0); }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0 ? 1 : 0); }
constexpr int64_t floor_mod(int64_t a, int64_t b) { return a - floor_div(a, b) * b; }

constexpr int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

/// The size of each piece when `total` is cut into as few, and as equal, pieces of at most `most` as
/// possible.
constexpr int64_t balanced(int64_t total, int64_t most) {
  return total <= 0 ? 1 : ceil_div(total, ceil_div(total, most < 1 ? 1 : most));
}

/// `what` names the quantity in the error raised on overflow.
inline int64_t checked_mul(int64_t a, int64_t b, const char* what) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result)) refuse(what, ": ", a, " x ", b, " does not fit in 64 bits");
  return result;
}

}  // namespace stridewise::impl
