// 16-byte vectors from the compiler's extensions alone. This is also the reference for what an ISA provides.
#pragma once

#include "simd/pieces.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// The first lanes of a vector: none, some or all. Memory under the others is not touched, and loads as zero.
struct Part {
  int count;
};

SW_INLINE Part first_lanes(int count) { return {count}; }

template <class T>
SW_INLINE Vec<T> load(const T* from, Part part) {
  return part.count == kLanes<T> ? load(from) : load_piece<T, kLanes<T>>(from, part.count);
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

SW_INLINE Floats sqrt(Floats x) {
  return Floats{__builtin_sqrtf(x[0]), __builtin_sqrtf(x[1]), __builtin_sqrtf(x[2]), __builtin_sqrtf(x[3])};
}

/// To the nearest whole number, ties to even.
SW_INLINE Floats round(Floats x) {
  const Ints sign = bits_as<Ints>(x) & INT32_MIN;
  const auto size = bits_as<Floats>(bits_as<Ints>(x) ^ sign);
  const Floats whole = size < 0x1p23F ? (size + 0x1p23F) - 0x1p23F : size;
  return bits_as<Floats>(bits_as<Ints>(whole) | sign);
}

/// The same, for values that int32 can hold.
SW_INLINE Ints round_to_ints(Floats x) { return __builtin_convertvector(round(x), Ints); }

/// Decodes the binary16 number in the low half of each lane.
SW_INLINE Floats from_half_bits(Ints bits) {
  const Ints size = bits & 0x7fff;
  const Ints normal = (size << 13) + ((127 - 15) << 23);
  const Ints special = (size << 13) | (size > 0x7c00 ? 0x7fc00000 : 0x7f800000);
  const auto tiny = bits_as<Ints>(to_floats(size) * 0x1p-24F);
  const Ints result = size >= 0x7c00 ? special : size >= 0x400 ? normal : tiny;
  return bits_as<Floats>(bits > 0x7fff ? result | INT32_MIN : result);
}

/// Encodes as binary16, to nearest with ties to even.
SW_INLINE Ints to_half_bits(Floats x) {
  const Ints size = bits_as<Ints>(x) & INT32_MAX;
  const Ints normal = (size - ((127 - 15) << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
  // Added to 0.5, a subnormal half lands in the last bits, rounded.
  const Ints tiny = bits_as<Ints>(bits_as<Floats>(size) + 0.5F) - bits_as<int32_t>(0.5F);
  const Ints finite = size < (127 - 14) << 23 ? tiny : min(normal, splat(0x7c00));
  return (size > 0x7f800000 ? 0x7e00 | ((size >> 13) & 0x3ff) : finite) | ((bits_as<Ints>(x) >> 16) & 0x8000);
}

/// Lane l of the result is 32-bit lane index[l] of `value`; indices wrap around.
template <class V>
SW_INLINE V permute(V value, Ints index) {
  index &= 3;
  return V{value[index[0]], value[index[1]], value[index[2]], value[index[3]]};
}

/// The same, from two vectors laid end to end.
template <class V>
SW_INLINE V permute(V low, V high, Ints index) {
  return (index & 4) != 0 ? permute(high, index) : permute(low, index);
}

/// The same for 16 bytes, with indices below 16.
SW_INLINE Vec<uint8_t, 16> permute_bytes(Vec<uint8_t, 16> value, Vec<uint8_t, 16> index) {
  Vec<uint8_t, 16> result{};
  SW_UNROLL for (int l = 0; l < 16; ++l) result[l] = value[index[l]];
  return result;
}

/// Each lane holds two int16; the result is the sum of their two products.
SW_INLINE Ints multiply_pairs(Ints a, Ints b) {
  const auto low = [](Ints x) { return bits_as<Ints>(bits_as<Vec<uint32_t>>(x) << 16) >> 16; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
}

/// All the values in order, each limited to [0, 255].
SW_INLINE Vec<uint8_t> saturate_to_bytes(const Ints (&values)[4]) {
  uint8_t bytes[kBytes];
  SW_UNROLL for (int v = 0; v < 4; ++v)
      store_narrowed(bytes + 4 * v, min(max(values[v], Ints{}), splat(255)));
  return load(bytes);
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
