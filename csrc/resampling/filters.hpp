// Every filter and convention, as a window along one axis.
#pragma once

#include "resampling/problem.hpp"
#include "window/axis.hpp"

namespace stridewise::impl::resampling {

/// Forward, for depth (0), height (1) or width (2).
window::Axis make_axis(const Problem& problem, int axis);

}  // namespace stridewise::impl::resampling
