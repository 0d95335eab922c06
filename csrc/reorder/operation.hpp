// Building the runnable for a reorder.
#pragma once

#include <memory>

#include "reorder/plan.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::reorder {

/// Both tensors are strided, not packed. Either may be channel-blocked; the destination's padding is zeroed.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::reorder
