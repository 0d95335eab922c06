// Cutting a block of elements into tiles that suit both of the layouts between which it moves.
#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>

#include "tensor/view.hpp"

namespace stridewise::impl::eltwise {

template <std::size_t Rank>
using PerAxis = std::array<int64_t, Rank>;

/// The axes from the innermost outwards. Those that broadcast come late, and those of size 1 last.
template <std::size_t Rank>
std::array<int, Rank> inner_first(const PerAxis<Rank>& size, const PerAxis<Rank>& strides) {
  std::array<int, Rank> order{};
  PerAxis<Rank> keys{};
  for (int axis = 0; axis < static_cast<int>(Rank); ++axis) {
    const int64_t key = size[axis] == 1      ? INT64_MAX
                        : strides[axis] == 0 ? INT64_MAX - 1
                                             : std::abs(strides[axis]);
    int place = axis;
    for (; place > 0 && keys[place - 1] > key; --place) {
      keys[place] = keys[place - 1];
      order[place] = order[place - 1];
    }
    keys[place] = key;
    order[place] = axis;
  }
  return order;
}

/// A tile of at most `most` elements, longer than 1 on at most kAxes axes. It grows by doubling whichever
/// layout's runs of neighbouring elements are shorter.
template <std::size_t Rank>
PerAxis<Rank> choose_tile(const PerAxis<Rank>& size, const PerAxis<Rank>& dst_strides,
                          const PerAxis<Rank>& src_strides, int64_t most) {
  const std::array orders{inner_first(size, dst_strides), inner_first(size, src_strides)};
  PerAxis<Rank> tile;
  tile.fill(1);
  int64_t elements = 1;
  for (int long_axes = 0;;) {
    int chosen = -1;
    int64_t shortest = INT64_MAX;
    for (const auto& order : orders) {
      int64_t run = 1;
      for (const int axis : order) {
        run *= tile[axis];
        if (tile[axis] == size[axis]) continue;
        if (run < shortest) {
          shortest = run;
          chosen = axis;
        }
        break;
      }
    }
    if (chosen < 0 || (tile[chosen] == 1 && ++long_axes > kAxes)) return tile;
    const int64_t longer = tile[chosen] * 2 < size[chosen] ? tile[chosen] * 2 : size[chosen];
    elements = elements / tile[chosen] * longer;
    if (elements > most) return tile;
    tile[chosen] = longer;
  }
}

}  // namespace stridewise::impl::eltwise
