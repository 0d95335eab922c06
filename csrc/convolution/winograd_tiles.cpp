#include "convolution/winograd_tiles.hpp"

#include <cmath>
#include <numeric>

#include "convolution/kernels/winograd.hpp"

namespace stridewise::impl::convolution {
namespace {

/// A job holds at least the tiles that interleave, and all the pieces of each.
constexpr int64_t kMostInterleaved = 512, kMostPieces = 1024;

int64_t spacing_of(const Correlation& c, int axis) {
  return c.step[axis] / std::gcd(c.stride[axis], c.step[axis]);
}

/// Roughly the cycles for one output pixel.
double cycles_per_output(const Correlation& c, const WinogradTiles& tiles) {
  const auto inputs = static_cast<double>(c.inputs), outputs = static_cast<double>(ceil_div(c.outputs, 16));
  double products = inputs * outputs;
  for (const WinogradAxis& axis : tiles.axes) products *= static_cast<double>(axis.products());
  const double transforms = 6 * static_cast<double>(tiles.pieces() * ceil_div(c.inputs, 16)) + 8 * outputs;
  return (products + static_cast<double>(tiles.planes()) * transforms) / static_cast<double>(tiles.outputs());
}

}  // namespace

WinogradTiles::WinogradTiles(const Spatial& kernel, const Spatial& phases, int64_t points,
                             const Spatial& taps) {
  for (int axis = 0; axis < 3; ++axis) {
    axes[axis] = {kernel[axis]};
    if (taps[axis] == 1) continue;
    const int64_t apart = phases[axis], round = apart * taps[axis];
    const int64_t whole = kernel[axis] / round * apart, rest = kernel[axis] % round;
    axes[axis] = {kernel[axis],
                  apart,
                  points,
                  taps[axis],
                  whole + std::min(rest, apart),
                  whole + std::max<int64_t>(rest - (round - apart), 0)};
  }
}

int64_t WinogradTiles::spacing(const Correlation& c, int axis) const {
  return axes[axis].points == 1 || c.step[axis] == 1 ? 1 : spacing_of(c, axis);
}

int64_t WinogradTiles::count(const Correlation& c, int axis, int64_t outputs) const {
  const int64_t apart = spacing(c, axis), whole = apart * axes[axis].outputs();
  return outputs / whole * apart + std::min(outputs % whole, apart);
}

int64_t WinogradTiles::count(const Correlation& c, const Index& box) const {
  return box[kBatch] * count(c, 0, box[kDepth]) * count(c, 1, box[kHeight]) * count(c, 2, box[kWidth]);
}

bool are_known_tiles(int64_t points, const Spatial& taps) {
  const int64_t axes = 3 - std::ranges::count(taps, 1);
  const bool is_square = taps[1] == 1 || taps[2] == 1 || taps[1] == taps[2];
  return (taps[1] != 1 || taps[2] != 1) && is_square && std::ranges::all_of(taps, [&](int64_t each) {
           return each == 1 || is_winograd_tile(points, each, axes);
         });
}

std::vector<Spatial> tile_choices(const Correlation& c, int64_t points) {
  std::vector<Spatial> choices;
  const Spatial phases = phases_of(c);
  for (int slowest = 0; slowest < 3; ++slowest) {
    if (c.kernel[slowest] <= phases[slowest]) continue;
    int64_t interleaved = 1;
    Spatial is_transformed{};
    for (int axis = slowest; axis < 3; ++axis) {
      is_transformed[axis] = c.kernel[axis] > phases[axis] ? 1 : 0;
      if (is_transformed[axis] != 0) interleaved *= spacing_of(c, axis);
    }
    double least = INFINITY;
    Spatial best{};
    for (int64_t taps = 2; taps < points && interleaved <= kMostInterleaved; ++taps) {
      Spatial each{};
      for (int axis = 0; axis < 3; ++axis) each[axis] = is_transformed[axis] != 0 ? taps : 1;
      const WinogradTiles tiles(c.kernel, phases, points, each);
      if (!are_known_tiles(points, each) || tiles.pieces() > kMostPieces) continue;
      if (const double cycles = cycles_per_output(c, tiles); cycles < least) least = cycles, best = each;
    }
    if (least != INFINITY) choices.push_back(best);
  }
  return choices;
}

}  // namespace stridewise::impl::convolution
