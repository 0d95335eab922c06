// Every filter and convention, as a window along one axis.
#pragma once

#include "resampling/problem.hpp"
#include "window/axis.hpp"

namespace stridewise::impl::resampling {

/// The inputs that taps may read, along depth (0), height (1) or width (2).
window::Range input_range(const Problem& problem, int axis);

/// The forward axis. Its inputs are those of `input_range`.
window::Axis make_axis(const Problem& problem, int axis);

}  // namespace stridewise::impl::resampling
