// Building the runnable for a resampling.
#pragma once

#include <memory>

#include "resampling/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::resampling {

/// The problem's data tensors are strided and unblocked, and the plan is one of its candidates.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::resampling
