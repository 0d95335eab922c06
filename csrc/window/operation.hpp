// Running a window problem: a resampling, a pooling or a separable filter.
#pragma once

#include <memory>

#include "tensor/operation.hpp"
#include "window/plan.hpp"

namespace stridewise::impl::window {

std::unique_ptr<Operation> make_operation(Problem problem, const Plan& plan);

}  // namespace stridewise::impl::window
