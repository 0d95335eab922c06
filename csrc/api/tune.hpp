// Ranking a problem's candidate plans by timing them.
#pragma once

#include "api/objects.hpp"
#include "stridewise/plans.hpp"

namespace stridewise::impl {

struct Tuned {
  Choice choice;
  /// The time of one run under the descriptor's plan, and under the chosen one. 0 if they were not timed.
  double seconds_before, seconds;
};

void check_tuning_time(double seconds);

/// With `layouts`, `any` weights may be packed another way.
Tuned tune(const PrimitiveDesc& pd, double seconds, bool layouts, const tuning::watcher& watch);

}  // namespace stridewise::impl
