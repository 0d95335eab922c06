// A separable convolution is a weighted window along each axis, and has the window kernels' plans.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "separable/problem.hpp"
#include "tensor/operation.hpp"
#include "window/plan.hpp"

namespace stridewise::impl::separable {

using Plan = window::Plan;

/// Every plan for `cpu.isa`, the most promising first.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

std::string describe_work(const Problem& problem, const Plan& plan);

/// The problem's data tensors are strided and unblocked, and the plan is one of its candidates.
std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::separable
