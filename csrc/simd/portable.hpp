// The rest of a 16-byte ISA, from the compiler's extensions alone.
#pragma once

#include "simd/quarter.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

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

/// Decodes binary16 numbers.
SW_INLINE Floats load_halves(const uint16_t* from, auto part) {
  const Ints bits = load_widened(from, part);
  const Ints size = bits & 0x7fff;
  const Ints normal = (size << 13) + ((127 - 15) << 23);
  const Ints special = (size << 13) | (size > 0x7c00 ? 0x7fc00000 : 0x7f800000);
  const auto tiny = bits_as<Ints>(to_floats(size) * 0x1p-24F);
  const Ints result = size >= 0x7c00 ? special : size >= 0x400 ? normal : tiny;
  return bits_as<Floats>(bits > 0x7fff ? result | INT32_MIN : result);
}

/// Encodes as binary16, to nearest with ties to even.
SW_INLINE void store_halves(uint16_t* to, Floats x, auto part) {
  const Ints size = bits_as<Ints>(x) & INT32_MAX;
  const Ints normal = (size - ((127 - 15) << 23) + 0xfff + ((size >> 13) & 1)) >> 13;
  // Added to 0.5, a subnormal half lands in the last bits, rounded.
  const Ints tiny = bits_as<Ints>(bits_as<Floats>(size) + 0.5F) - bits_as<int32_t>(0.5F);
  const Ints finite = size < (127 - 14) << 23 ? tiny : min(normal, splat(0x7c00));
  const Ints unsigned_bits = size > 0x7f800000 ? 0x7e00 | ((size >> 13) & 0x3ff) : finite;
  store_narrowed(to, unsigned_bits | ((bits_as<Ints>(x) >> 16) & 0x8000), part);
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

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
