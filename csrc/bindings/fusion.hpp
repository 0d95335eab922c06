// The native side of stridewise.torch.freeze: fused element-wise steps.
#pragma once

#include "ndarrays.hpp"
#include "stridewise/detail/fusion.hpp"

namespace stridewise::python {

/// From None, or from a list of (algorithm, alpha, beta, array or None).
struct ElementSteps {
  explicit ElementSteps(py::handle given);

  std::vector<impl::ElementStep> list;
  /// Keeps the operands alive.
  std::vector<py::object> arrays;
};

}  // namespace stridewise::python
