// From the options of a call to the windows of a problem.
#pragma once

#include <algorithm>

#include "stridewise/arrays.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::arrays {

inline void set_last(Spatial& field, const memory::dims& values) {
  std::ranges::copy(values, field.end() - std::ssize(values));
}

template <class Problem>
void set_windows(Problem& problem, const window_geometry& windows) {
  set_last(problem.stride, windows.stride);
  set_last(problem.pad_before, windows.before);
  set_last(problem.pad_after, windows.after);
  if constexpr (!std::is_const_v<decltype(Problem::tap_step)>) set_last(problem.tap_step, windows.dilation);
}

}  // namespace stridewise::impl::arrays
