// A pooling as a window along each axis.
#pragma once

#include "pooling/problem.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::pooling {

/// Backward, an axis lists the windows that cover each input.
window::Problem as_windows(const Problem& problem);

}  // namespace stridewise::impl::pooling
