// The choices behind one way to run a pooling.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "pooling/problem.hpp"
#include "window/plan.hpp"

namespace stridewise::impl::pooling {

using Plan = window::Plan;

/// Every plan for `cpu.isa`, the most promising first.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

std::string describe_work(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::pooling
