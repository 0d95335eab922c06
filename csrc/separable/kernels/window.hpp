// Reading a chunk's inputs and writing its outputs.
#pragma once

#include "separable/kernels/chunk.hpp"
#include "tensor/kernels/convert.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// Loads elements of type In into lanes of type T.
template <class T, class In, class Lanes = Whole>
SW_INLINE Vec<T> load_as(const In* from, Lanes part = {}) {
  if constexpr (std::is_same_v<T, In>) {
    return load(from, part);
  } else if constexpr (std::is_same_v<T, float>) {
    return load_floats(from, part);
  } else {
    return load_widened(from, part);
  }
}

/// One or two vectors of 32-bit lanes from which any element can be picked.
template <class T, int Vectors>
struct Window {
  Vec<T> values[Vectors];

  /// Loads the window, of which only `valid` elements may exist.
  template <class In>
  SW_INLINE void fill(const In* from, int64_t valid) {
    if (valid >= Vectors * kLanes<T>) {
      SW_UNROLL for (int v = 0; v < Vectors; ++v) values[v] = load_as<T>(from + v * kLanes<T>);
    } else {
      SW_UNROLL for (int v = 0; v < Vectors; ++v) {
        values[v] = load_as<T>(from + v * kLanes<T>, lanes_of<T>(valid - v * kLanes<T>));
      }
    }
  }

  SW_INLINE Vec<T> operator[](Ints index) const {
    if constexpr (Vectors == 1) return permute(values[0], index);
    if constexpr (Vectors == 2) return permute(values[0], values[1], index);
  }
};

/// Fills windows that lie `step` elements apart.
template <class W, int Count, class In>
SW_INLINE void fill_all(W (&windows)[Count], const In* from, int64_t step, int64_t valid) {
  if (valid >= static_cast<int64_t>(sizeof(W) / 4)) {
    SW_UNROLL for (int i = 0; i < Count; ++i) windows[i].fill(from + i * step, INT32_MAX);
  } else {
    SW_UNROLL for (int i = 0; i < Count; ++i) windows[i].fill(from + i * step, valid);
  }
}

/// Calls body(part) with the lanes to store. Where the row has room that is all of them, since the next chunk
/// overwrites the excess.
template <class Body>
SW_INLINE void with_stored_lanes(const separable::ChunkRun& run, const separable::Chunk& chunk, Body&& body) {
  if (chunk.dst + kLanes<float> <= run.dst_end) {
    body(Whole{});
  } else {
    body(first_lanes(chunk.length));
  }
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
