// The choices behind one way to run a resampling.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "resampling/problem.hpp"
#include "window/plan.hpp"

namespace stridewise::impl::resampling {

using Plan = window::Plan;

window::Problem as_windows(const Problem& problem, Isa isa);

/// Every plan for `cpu.isa`, the most promising first.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

std::string describe_work(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::resampling
