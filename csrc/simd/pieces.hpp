// Partial loads and stores for ISAs without masks: a few moves of halving size.
#pragma once

#include "simd/vector.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// Copies `bytes` bytes, at most Most.
template <int Most>
SW_INLINE void copy_piece(void* to, const void* from, int bytes) {
  if (bytes >= Most) {
    __builtin_memcpy(to, from, Most);
  } else if constexpr (Most > 1) {
    constexpr int kHalf = Most / 2;
    if (bytes <= kHalf) return copy_piece<kHalf>(to, from, bytes);
    __builtin_memcpy(to, from, kHalf);
    __builtin_memcpy(static_cast<char*>(to) + bytes - kHalf, static_cast<const char*>(from) + bytes - kHalf,
                     kHalf);
  }
}

// Out of line: these sit at the end of every unrolled loop, and would otherwise dwarf it.
template <class T, int Lanes>
[[gnu::noinline]] Vec<T, Lanes> load_piece(const T* from, int count) {
  Vec<T, Lanes> value{};
  copy_piece<sizeof value>(&value, from, count * static_cast<int>(sizeof(T)));
  return value;
}

template <class T, class V>
[[gnu::noinline]] void store_piece(T* to, V value, int count) {
  copy_piece<sizeof value>(to, &value, count * static_cast<int>(sizeof(T)));
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
