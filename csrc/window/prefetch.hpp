// When a pass uses software prefetch, and when streaming (non-temporal) stores.
#pragma once

#include "window/schedule.hpp"

namespace stridewise::impl::window {

/// Prefetching gains up to 2.5 times on data from memory, and costs up to a fifth on data in L3, of which a
/// core on a shared Zen 5 could count on about this much.
inline constexpr int64_t kLargestCached = 10 << 20;

/// Up to here, tensors are in L3 unless other cores use their share of it, which makes them cold.
inline constexpr int64_t kLargestUnprefetched = kLargestCached * 3 / 2;

enum class Probed { neither, source, result };

/// Of two tensors that may or may not be in cache, the larger: each call finds out whether it is cold.
Probed choose_probed(const Problem& problem);

/// The prefetch distances for a pass that reads or writes a tensor directly, if that is large or cold.
Prefetch choose_prefetch(const Problem& problem, const Schedule& schedule, const Pass& pass, bool is_cold);

/// How much of a streamed result really goes past the cache. Its end is stored plainly, as far as it fits in
/// L3 beside the source. Each thread adds its share of L3, but no memory bandwidth. At 0, nothing needs
/// prefetching either.
double streamed_share(const Problem& problem, int64_t threads);

/// Whether a pass can stream all its stores, if its result turns out to be whole cache lines.
bool streams_aligned_rows(const Pass& pass);
/// Whether it makes many of its rows by copying the one before. It can stream those at any alignment.
bool repeats_long_rows(const Pass& pass);

}  // namespace stridewise::impl::window
