// How much of the result is computed at a time.
#pragma once

#include "window/schedule.hpp"

namespace stridewise::impl::window {

struct Tiling {
  /// The outputs of one tile.
  Index tile;
  /// Along each spatial axis, the outputs that share a table: one tile's for the width, else several.
  Index piece;
};

/// Tiles whose buffers take about `job_bytes`, where the windows allow that.
Tiling choose_tiling(const Problem& problem, const Schedule& schedule, int64_t job_bytes);

/// The prefetch distances for a pass that reads or writes a large tensor directly.
Prefetch choose_prefetch(const Problem& problem, const Schedule& schedule, const Pass& pass);

/// Whether so many threads keep a result in the last cache, without prefetches, where one would stream past
/// it. Each brings its share of that cache, but no more of memory's bandwidth.
bool stays_in_cache(const Problem& problem, int64_t threads);

}  // namespace stridewise::impl::window
