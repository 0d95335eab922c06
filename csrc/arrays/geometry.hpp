// From the options of a call to the windows of a problem.
#pragma once

#include "arrays/axes.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::arrays {

/// `WindowAxis` for each of the depth, the height and the width. In a transposed convolution, the output
/// padding is subtracted from `after`.
using SpatialWindows = std::array<WindowAxis, 3>;

struct WindowRequest {
  std::span<const int64_t> kernel, stride, dilation;
  const stridewise::padding& padding;
  bool ceil_mode = false;
  /// Empty unless it is a transposed convolution.
  std::span<const int64_t> output_padding{};
};

inline WindowRequest request_of(const pool_options& options) {
  return {options.kernel, options.stride.empty() ? options.kernel : options.stride, options.dilation,
          options.padding, options.ceil_mode};
}

/// Checks the request and computes padding and output sizes, for the last `rank` axes of `inputs`.
SpatialWindows fit(const Spatial& inputs, int rank, const WindowRequest& request);

inline Spatial outputs_of(const SpatialWindows& windows) {
  return {windows[0].outputs, windows[1].outputs, windows[2].outputs};
}

template <class Problem>
void set_windows(Problem& problem, const SpatialWindows& windows) {
  for (int i = 0; i < 3; ++i) {
    problem.stride[i] = windows[i].stride;
    problem.pad_before[i] = windows[i].before;
    problem.pad_after[i] = windows[i].after;
    if constexpr (!std::is_const_v<decltype(Problem::tap_step)>) problem.tap_step[i] = windows[i].step;
    if constexpr (requires { problem.kernel; }) problem.kernel[i] = windows[i].kernel;
  }
}

}  // namespace stridewise::impl::arrays
