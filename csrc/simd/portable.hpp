// 16-byte vectors from the compiler's extensions alone. This is also the reference for what an ISA provides.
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
  const auto words = bits_as<Ints>(value);
  return bits_as<V>(Ints{words[index[0]], words[index[1]], words[index[2]], words[index[3]]});
}

/// The same, from two vectors laid end to end.
template <class V>
SW_INLINE V permute(V low, V high, Ints index) {
  return bits_as<V>((index & 4) != 0 ? permute(bits_as<Ints>(high), index)
                                     : permute(bits_as<Ints>(low), index));
}

/// The same for bytes, each from its own 16-byte quarter. An index with its top bit set gives 0.
SW_INLINE Vec<uint8_t> permute_in_quarters(Vec<uint8_t> value, Vec<uint8_t> index) {
  Vec<uint8_t> result{};
  SW_UNROLL for (int l = 0; l < kBytes; ++l) result[l] = index[l] < 16 ? value[index[l]] : 0;
  return result;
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

/// Each lane holds two int16; the result is the sum of their two products.
SW_INLINE Ints multiply_pairs(Ints a, Ints b) {
#if defined(__SSE2__)
  return __builtin_ia32_pmaddwd128(bits_as<Vec<int16_t>>(a), bits_as<Vec<int16_t>>(b));
#else
  const auto low = [](Ints x) { return bits_as<Ints>(bits_as<Vec<uint32_t>>(x) << 16) >> 16; };
  return low(a) * low(b) + (a >> 16) * (b >> 16);
#endif
}

/// The same, added to a sum. VNNI has it as one instruction.
template <bool Vnni>
SW_INLINE Ints add_short_pairs(Ints sum, Ints a, Ints b) {
  return sum + multiply_pairs(a, b);
}

/// Saturates. Each 16-byte quarter of the result holds that quarter of a, and then of b.
SW_INLINE Vec<int16_t> pack_to_shorts(Ints a, Ints b) {
  const auto shorts = [](Ints x) {
    return __builtin_convertvector(min(max(x, splat(-32768)), splat(32767)), Vec<int16_t, 4>);
  };
  return __builtin_shufflevector(shorts(a), shorts(b), 0, 1, 2, 3, 4, 5, 6, 7);
}

SW_INLINE Vec<uint8_t> pack_to_bytes(Vec<int16_t> a, Vec<int16_t> b) {
  const auto bytes = [](Vec<int16_t> x) {
    return __builtin_convertvector(min(max(x, Vec<int16_t>{}), splat<int16_t>(255)), Vec<uint8_t, 8>);
  };
  return __builtin_shufflevector(bytes(a), bytes(b), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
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
