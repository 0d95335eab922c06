// Building the runnable for an elementwise function.
#pragma once

#include <memory>

#include "eltwise/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::eltwise {

/// Takes channel-blocked tensors and operands as they are, and zeroes the destination's padding.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::eltwise
