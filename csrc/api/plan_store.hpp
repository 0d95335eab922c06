// The process's store of plans, and the tuning that fills it.
#pragma once

#include <optional>

#include "api/objects.hpp"

namespace stridewise::impl {

/// The plan for a valid problem, if one is stored or tuning is on.
std::optional<Choice> stored_or_tuned(const AnyProblem& problem, const Cpu& cpu, convolution::Policy policy);

/// Increases whenever `stored_or_tuned` may give another answer, so that caches can be invalidated. Raises if
/// STRIDEWISE_PLANS or STRIDEWISE_TUNE is bad.
int64_t plan_store_version();

}  // namespace stridewise::impl
