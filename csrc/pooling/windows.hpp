// A pooling as a window along each axis.
#pragma once

#include "pooling/problem.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::pooling {

/// The equivalent pooling of an explicitly padded source. Only the sizes of that source are valid, not its
/// strides.
Problem with_padding_in_source(Problem problem);

/// Backward, an axis lists the windows that cover each input.
window::Problem as_windows(const Problem& problem);

}  // namespace stridewise::impl::pooling
