// The choices behind one way to run a pooling.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "pooling/problem.hpp"
#include "separable/plan.hpp"

namespace stridewise::impl::pooling {

using Plan = separable::Plan;

/// Every plan for `cpu.isa`, the most promising first. Cache sizes change only the order.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::pooling
