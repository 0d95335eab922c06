// What `slide`, `mix` and `correlate` share: loading a source vector for each kind of ThinLanes.
#pragma once

#include "convolution/kernels/thin.hpp"
#include "tensor/kernels/convert.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

/// The sums of stored type In. As a source, int32_t is a word of four bytes.
template <class In>
using SumOf = std::conditional_t<std::is_same_v<In, double> || std::is_same_v<In, int32_t>, In, float>;

/// The lanes of a vector of pixels that lie inside the source's row, before a line shifts them.
struct Edges {
  int64_t begin, end;
  int lanes;
};

template <class Which>
SW_INLINE auto lanes_for(const ThinLine& line, Which part) {
  if constexpr (std::is_same_v<Which, Edges>) {
    const auto lane = [&](int64_t edge) {
      return static_cast<int>(clamp<int64_t>(edge - line.shift, 0, part.lanes));
    };
    return lanes_between(lane(part.begin), lane(part.end));
  } else {
    return part;
  }
}

template <ThinLanes L, class In, class Which>
SW_INLINE Vec<SumOf<In>> load_source(const In* from, Which part, Ints index) {
  if constexpr (std::is_same_v<In, int32_t> && std::is_same_v<Which, Part>) {
    return permute(load_first_quarter(from, part), index);
  } else if constexpr (L == ThinLanes::groups) {
    return permute(load(from, part), index);
  } else if constexpr (sizeof(In) >= 4) {
    return in_register(load(from, part));
  } else {
    return load_floats(from, part);
  }
}

/// Calls body(lanes) with `lanes`, which are not pixels, as a constant expression.
template <class T, class Body>
SW_INLINE void with_channel_lanes(ThinLanes lanes, Body&& body) {
  if constexpr (std::is_same_v<T, float>) {
    if (lanes == ThinLanes::groups) return body(std::integral_constant<ThinLanes, ThinLanes::groups>{});
  }
  body(std::integral_constant<ThinLanes, ThinLanes::channels>{});
}

}  // namespace
}  // namespace stridewise::impl::convolution
