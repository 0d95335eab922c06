// AArch64's NEON. portable.hpp says what each function means.
#pragma once

#include <arm_neon.h>

#include "simd/quarter.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

SW_INLINE Floats fma(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
SW_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return vfmaq_f64(c, a, b); }
SW_INLINE Floats sqrt(Floats x) { return vsqrtq_f32(x); }
SW_INLINE Floats round(Floats x) { return vrndnq_f32(x); }
SW_INLINE Ints round_to_ints(Floats x) { return vcvtnq_s32_f32(x); }

SW_INLINE Floats load_halves(const uint16_t* from, auto part) {
  return vcvt_f32_f16(vreinterpret_f16_s16(vmovn_s32(load_widened(from, part))));
}

SW_INLINE void store_halves(uint16_t* to, Floats x, auto part) {
  store_narrowed(to, bits_as<Ints>(vmovl_u16(vreinterpret_u16_f16(vcvt_f16_f32(x)))), part);
}

/// The places of the bytes of 32-bit lanes.
SW_INLINE uint8x16_t bytes_at(Ints index) { return bits_as<uint8x16_t>(index * 0x04040404 + 0x03020100); }

template <class V>
SW_INLINE V permute(V value, Ints index) {
  return bits_as<V>(vqtbl1q_u8(bits_as<uint8x16_t>(value), bytes_at(index & 3)));
}

template <class V>
SW_INLINE V permute(V low, V high, Ints index) {
  const uint8x16x2_t table{{bits_as<uint8x16_t>(low), bits_as<uint8x16_t>(high)}};
  return bits_as<V>(vqtbl2q_u8(table, bytes_at(index & 7)));
}

SW_INLINE Vec<uint8_t> permute_in_quarters(Vec<uint8_t> value, Vec<uint8_t> index) {
  return vqtbl1q_u8(value, index);
}

SW_INLINE Ints multiply_pairs(Ints a, Ints b) {
  const auto x = bits_as<int16x8_t>(a), y = bits_as<int16x8_t>(b);
  return vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_high_s16(x, y));
}

template <bool Vnni>
SW_INLINE Ints add_short_pairs(Ints sum, Ints a, Ints b) {
  return sum + multiply_pairs(a, b);
}

SW_INLINE Vec<int16_t> pack_to_shorts(Ints a, Ints b) { return vqmovn_high_s32(vqmovn_s32(a), b); }
SW_INLINE Vec<uint8_t> pack_to_bytes(Vec<int16_t> a, Vec<int16_t> b) {
  return vqmovun_high_s16(vqmovun_s16(a), b);
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
