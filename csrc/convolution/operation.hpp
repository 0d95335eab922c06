// Building the runnable for a convolution.
#pragma once

#include <memory>

#include "convolution/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::convolution {

/// The problem's data tensors are strided, and unblocked unless it `takes_blocks`. The plan is one of its
/// candidates.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::convolution
