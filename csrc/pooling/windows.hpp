// A pooling's windows along one axis, as tables.
#pragma once

#include "pooling/problem.hpp"
#include "separable/table.hpp"

namespace stridewise::impl::pooling {

/// The number by which a maximum's place is recorded is a sum over the axes. Along one, an output's taps
/// contribute first[o], first[o] + step...
struct Labels {
  std::vector<int32_t> first;
  int32_t step = 0;
};

struct Windows {
  separable::Table table;
  /// Empty unless places are recorded.
  Labels labels;
};

/// For depth (0), height (1) or width (2). Backward, the table lists the windows that cover each input.
Windows make_windows(const Problem& problem, int axis);

}  // namespace stridewise::impl::pooling
