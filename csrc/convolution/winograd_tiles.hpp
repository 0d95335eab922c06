// How Winograd cuts a kernel into pieces, and its outputs into tiles.
#pragma once

#include "convolution/correlation.hpp"

namespace stridewise::impl::convolution {

/// One axis. A piece is made of taps that lie `phases` apart. Pieces just lengthen the sum, as more input
/// channels would. An axis that is not transformed has one point, and a piece for each tap.
struct WinogradAxis {
  int64_t kernel = 1, phases = 1, points = 1, taps = 1;
  /// Those that have all their taps come first.
  int64_t pieces = kernel, whole_pieces = kernel;

  [[nodiscard]] int64_t outputs() const { return points - taps + 1; }
  [[nodiscard]] int64_t first_tap(int64_t piece) const {
    return piece / phases * phases * taps + piece % phases;
  }
  [[nodiscard]] int64_t taps_of(int64_t piece) const {
    return std::min(taps, ceil_div(kernel - first_tap(piece), phases));
  }
  /// The products for one tile. At infinity only a piece's last tap counts, which a short piece lacks.
  [[nodiscard]] int64_t products() const { return pieces * (points - 1) + whole_pieces; }
};

struct WinogradTiles {
  WinogradTiles() = default;
  /// `taps` is 1 along an axis that is not transformed.
  WinogradTiles(const Spatial& kernel, const Spatial& phases, int64_t points, const Spatial& taps);

  std::array<WinogradAxis, 3> axes;

  [[nodiscard]] int64_t planes() const { return axes[0].points * axes[1].points * axes[2].points; }
  [[nodiscard]] Spatial piece_counts() const { return {axes[0].pieces, axes[1].pieces, axes[2].pieces}; }
  [[nodiscard]] int64_t pieces() const { return axes[0].pieces * axes[1].pieces * axes[2].pieces; }
  [[nodiscard]] int64_t outputs() const { return axes[0].outputs() * axes[1].outputs() * axes[2].outputs(); }
  [[nodiscard]] int transformed() const {
    return (axes[0].points > 1) + (axes[1].points > 1) + (axes[2].points > 1);
  }

  /// Under dilation a tile's outputs lie this far apart, and so many tiles interleave.
  [[nodiscard]] int64_t spacing(const Correlation& c, int axis) const;
  /// The outputs that those cover. Jobs are cut at its multiples, so that tiles do not depend on the cuts.
  [[nodiscard]] int64_t span(const Correlation& c, int axis) const {
    return axes[axis].outputs() * spacing(c, axis);
  }
  /// The tiles for so many outputs along an axis, or for a box.
  [[nodiscard]] int64_t count(const Correlation& c, int axis, int64_t outputs) const;
  [[nodiscard]] int64_t count(const Correlation& c, const Index& box) const;
};

/// Whether the kernels have such tiles.
bool are_known_tiles(int64_t points, const Spatial& taps);

/// The tiles' taps that are worth trying with so many points: along all axes, then along ever fewer. They do
/// not depend on the picture's size, so weights packed for one size suit any other.
std::vector<Spatial> tile_choices(const Correlation& c, int64_t points);

}  // namespace stridewise::impl::convolution
