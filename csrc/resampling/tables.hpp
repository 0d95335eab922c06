// Every filter and convention, as a table for one axis.
#pragma once

#include "resampling/problem.hpp"
#include "separable/table.hpp"

namespace stridewise::impl::resampling {

/// The forward table for depth (0), height (1) or width (2).
separable::Table make_table(const Problem& problem, int axis);

/// Roughly how many inputs each of its outputs reads.
double estimate_taps(const Problem& problem, int axis);

}  // namespace stridewise::impl::resampling
