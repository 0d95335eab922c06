// The cost model that ranks plans.
#pragma once

#include "convolution/correlation.hpp"
#include "convolution/plan.hpp"

namespace stridewise::impl::convolution {

/// Roughly the time of one call, in units of one vector FMA. `typical` is the correlation that it runs; for a
/// transposed convolution, the widest phase's.
double estimate(const Problem& problem, const Correlation& typical, const Plan& plan, const Cpu& cpu);

}  // namespace stridewise::impl::convolution
