// The gradients of the weights and the bias.
#pragma once

#include "convolution/operation.hpp"

namespace stridewise::impl::convolution {

std::unique_ptr<Operation> make_gradient_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::convolution
