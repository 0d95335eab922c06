// The gradient of max pooling from the side of the outputs, in a time that does not depend on the window.
#pragma once

#include <memory>

#include "base/work.hpp"
#include "pooling/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::pooling {

/// Its taps are the gradients that it adds, and it stores zeros first.
Work scatter_work(const Problem& problem, Isa isa);

inline constexpr Costs kScatterCost{{18, 0, 2.8, 3.1}, {1.8, 0, 4, 1.7}};

std::unique_ptr<Operation> make_scatter(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::pooling
