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

}  // namespace stridewise::impl::window
