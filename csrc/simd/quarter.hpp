// What ISAs of 16-byte vectors leave to the compiler. With portable.hpp, the reference for what an ISA
// provides.
#pragma once

#include "simd/pieces.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

template <class T>
SW_INLINE Vec<T> load(const T* from, Part part) {
  return load_piece<T, kLanes<T>>(from, part.count);
}

template <class T>
SW_INLINE void store(T* to, Vec<T> value, Part part) {
  if (part.count == kLanes<T>) return store(to, value);
  store_piece(to, value, part.count);
}

/// Loads 8- or 16-bit integers, one into each 32-bit lane.
template <class T, class Lanes = Whole>
SW_INLINE Ints load_widened(const T* from, Lanes part = {}) {
  if constexpr (std::is_same_v<Lanes, Whole>) {
    return __builtin_convertvector(load<T, 4>(from), Ints);
  } else {
    return __builtin_convertvector(load_piece<T, 4>(from, part.count), Ints);
  }
}

/// The reverse, for values that T can hold.
template <class T, class Lanes = Whole>
SW_INLINE void store_narrowed(T* to, Ints value, Lanes part = {}) {
  const auto narrow = __builtin_convertvector(value, Vec<T, 4>);
  if constexpr (std::is_same_v<Lanes, Whole>) {
    store(to, narrow);
  } else {
    store_piece(to, narrow, part.count);
  }
}

/// a b / 2^15, with halves rounded up.
SW_INLINE Vec<int16_t> multiply_rounded(Vec<int16_t> a, Vec<int16_t> b) {
  SW_UNROLL for (int l = 0; l < kLanes<int16_t>; ++l) a[l] =
      static_cast<int16_t>((a[l] * b[l] + (1 << 14)) >> 15);
  return a;
}

/// Loads 16 bytes into every quarter, or in place of one.
SW_INLINE Vec<uint8_t> broadcast_quarter(const void* from) { return load(static_cast<const uint8_t*>(from)); }

template <int Which>
SW_INLINE Vec<uint8_t> with_quarter(Vec<uint8_t> /*value*/, const void* from) {
  return broadcast_quarter(from);
}

template <int Which>
SW_INLINE Vec<uint8_t, 16> quarter_of(Vec<uint8_t> value) {
  return value;
}

/// Lane l of the result is lane index[l] of `value`.
SW_INLINE Vec<int16_t> permute_shorts(Vec<int16_t> value, Vec<int16_t> index) {
  Vec<int16_t> result{};
  SW_UNROLL for (int l = 0; l < kLanes<int16_t>; ++l) result[l] = value[index[l]];
  return result;
}

/// Loads a vector of shorts, from shorts or bytes.
template <class T>
SW_INLINE Vec<int16_t> load_shorts(const T* from, auto part) {
  if constexpr (std::is_same_v<decltype(part), Whole>) {
    return __builtin_convertvector(load<T, kLanes<int16_t>>(from), Vec<int16_t>);
  } else {
    return __builtin_convertvector(load_piece<T, kLanes<int16_t>>(from, part.count), Vec<int16_t>);
  }
}

/// With `otherwise` outside the mask. Lanes narrower than the ISA's `narrowest_masked_load` are all read.
template <class T>
SW_INLINE Vec<T> load_or(const T* from, Mask<T> mask, Vec<T> otherwise) {
  return select(mask, load(from), otherwise);
}

/// All lanes of `count` are equal.
SW_INLINE Ints shift_right(Ints x, Ints count) { return x >> count[0]; }

/// The high halves of the products.
SW_INLINE Vec<uint16_t> multiply_high(Vec<uint16_t> a, Vec<uint16_t> b) {
  const auto x = bits_as<Vec<uint32_t>>(a), y = bits_as<Vec<uint32_t>>(b);
  return bits_as<Vec<uint16_t>>((x & 0xffff) * (y & 0xffff) >> 16 | ((x >> 16) * (y >> 16) & 0xffff0000));
}

template <class V>
SW_INLINE bool same_bits(V a, V b) {
  const auto difference = bits_as<Vec<uint64_t>>(a) ^ bits_as<Vec<uint64_t>>(b);
  return (difference[0] | difference[1]) == 0;
}

/// Like a Part, for loads of 32- or 64-bit lanes from `begin` up to `end`.
struct Span {
  int begin, end;
};

SW_INLINE Span lanes_between(int begin, int end) { return {begin, end}; }

template <class T>
[[gnu::noinline]] Vec<T> load(const T* from, Span span) {
  Vec<T> value{};
  for (int lane = span.begin; lane < span.end; ++lane) value[lane] = from[lane];
  return value;
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
