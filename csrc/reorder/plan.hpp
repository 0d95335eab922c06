// The choices behind one way to run a reorder.
#pragma once

#include <string>
#include <vector>

#include "eltwise/plan.hpp"
#include "reorder/problem.hpp"

namespace stridewise::impl::reorder {

using Plan = eltwise::Plan;

/// Every plan for `cpu.isa`: there is one.
inline std::vector<Plan> candidates(const Problem& /*problem*/, const Cpu& cpu) { return {{cpu.isa}}; }

/// A short name for the kernels that the plan runs, without the ISA.
inline std::string kernel_name(const Problem& /*problem*/, const Plan& /*plan*/) { return "reorder"; }

}  // namespace stridewise::impl::reorder
