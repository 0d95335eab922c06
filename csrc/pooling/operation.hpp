// Building the runnable for a pooling.
#pragma once

#include <memory>

#include "pooling/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::pooling {

/// The problem's data tensors are strided and unblocked, and the plan is one of its candidates.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::pooling
