// Kernels that turn the search for a first maximum into a plain maximum, which is separable.
//
// A key is an f64 whose bits hold a value's rank above the complement of its position, so that the largest
// key belongs to the first of the largest values. NaN ranks highest, and keeps its plain position so that the
// last one wins. Both zeros rank alike, and the lowest bit keeps their sign.
#pragma once

#include <cstdint>

#include "base/isa.hpp"

namespace stridewise::impl::pooling {

/// One row. A position has 30 bits: depth, height and width side by side.
struct KeyRow {
  float* values;
  double* keys;
  int64_t length;
  /// Element x stands for columns[x] + offset: its position, or what its window adds to the label.
  const int32_t* columns;
  int32_t offset;

  // For `read`: label = that + the sum of (position >> shifts[axis] & masks[axis]) * units[axis].
  int32_t* labels;
  int32_t shifts[3], masks[3], units[3];
};

struct KeyKernels {
  void (*make)(const KeyRow&);
  void (*read)(const KeyRow&);
};

SW_DECLARE_KERNELS(KeyKernels, key_kernels)

}  // namespace stridewise::impl::pooling
