// The process's store of plans, and the tuning that fills it.
#pragma once

#include <optional>

#include "api/objects.hpp"

namespace stridewise::impl {

/// The plan for a valid problem, if one is stored or tuning is on.
std::optional<Choice> stored_or_tuned(const AnyProblem& problem, const Cpu& cpu, convolution::Policy policy);

/// Changes whenever that function may answer otherwise. Raises if the environment's settings are bad.
int64_t plan_store_version();

}  // namespace stridewise::impl
