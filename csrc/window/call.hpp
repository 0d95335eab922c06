// One pass over one tile: from views to a kernel's arguments.
#pragma once

#include "window/piece.hpp"

namespace stridewise::impl::window {

/// Part of a tensor, with the labels beside it if it has any.
struct Region {
  View values, labels;
  Index size;
};

/// Where a tile lies in the table of one axis.
struct TileTable {
  /// Null for an axis that no pass filters.
  const Piece* piece = nullptr;
  int64_t first_output = 0;
  /// The table's position at which the tile's source starts.
  int64_t origin = 0;
};

using TileTables = std::array<TileTable, kAxes>;

/// Fills `PassArgs` and calls the pass's kernel, looping over the axes that the kernel does not. The regions
/// differ in size only along the pass's axes.
void call(const Pass& pass, Order order, const Prefetch& prefetch, const Affine& affine,
          const TileTables& tables, const Region& from, const Region& to);

}  // namespace stridewise::impl::window
