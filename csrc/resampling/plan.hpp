// The choices behind one way to run a resampling.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "resampling/problem.hpp"
#include "separable/filter.hpp"

namespace stridewise::impl::resampling {

using Plan = separable::Plan;

separable::Precision precision_of(const Problem& problem);

/// Every plan for `cpu.isa`, the most promising first. Cache sizes change only the order.
std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu);

/// A short name for the kernels that the plan runs, without the ISA.
std::string kernel_name(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::resampling
