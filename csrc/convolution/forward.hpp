// The directions that read weights and write data: forward and backward data.
#pragma once

#include "convolution/operation.hpp"

namespace stridewise::impl::convolution {

std::unique_ptr<Operation> make_forward_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::convolution
