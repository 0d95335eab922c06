// The forward pass. Backward data runs here too: it is a forward pass with the weights' channel axes swapped.
#pragma once

#include "convolution/operation.hpp"

namespace stridewise::impl::convolution {

std::unique_ptr<Operation> make_forward_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::convolution
