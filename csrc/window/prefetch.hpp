// When a pass uses software prefetch, and when streaming (non-temporal) stores.
#pragma once

#include "window/schedule.hpp"

namespace stridewise::impl::window {

/// Prefetching gains up to 2.5 times on data from memory, and costs up to a fifth on data in L3, of which a
/// core on a shared Zen 5 could count on about this much.
inline constexpr int64_t kLargestCached = 10 << 20;

/// The prefetch distances for a pass that reads or writes a large tensor directly.
Prefetch choose_prefetch(const Problem& problem, const Schedule& schedule, const Pass& pass);

/// Whether `threads` threads keep both tensors in L3, so that a result that one thread would stream needs
/// neither streaming nor prefetch. Each thread adds its share of L3, but no memory bandwidth.
bool stays_in_cache(const Problem& problem, int64_t threads);

}  // namespace stridewise::impl::window
