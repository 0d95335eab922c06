// The gradient of max pooling as a scatter: each pooled gradient is added at its arg-max, in a time that does
// not depend on the window.
#pragma once

#include <memory>

#include "base/work.hpp"
#include "pooling/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::pooling {

/// Offsets have 32 bits, so a plane, or an image if the channels are last, must have under 2^31 elements.
bool can_scatter(const Problem& problem);

/// `taps` counts the gradients that are added, and `stores` the vectors of zeros written first.
Work scatter_work(const Problem& problem, Isa isa);

inline constexpr Costs kScatterCost{{0, 0, 2.4, 2.6}, {0, 0, 3.1, 1.9}};

std::unique_ptr<Operation> make_scatter(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::pooling
