// AVX-512 F, BW, DQ and VL. portable.hpp, quarter.hpp and pieces.hpp say what each function means.
#pragma once

#include <immintrin.h>

#include "simd/vector.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

struct Part {
  uint64_t mask;
};

SW_INLINE Part first_lanes(int count) { return {_bzhi_u64(~uint64_t{0}, static_cast<unsigned>(count))}; }

template <class T>
SW_INLINE Vec<T> load(const T* from, Part part) {
  if constexpr (sizeof(T) == 1) return bits_as<Vec<T>>(_mm512_maskz_loadu_epi8(part.mask, from));
  if constexpr (sizeof(T) == 2) return bits_as<Vec<T>>(_mm512_maskz_loadu_epi16(part.mask, from));
  if constexpr (sizeof(T) == 4) return bits_as<Vec<T>>(_mm512_maskz_loadu_ps(part.mask, from));
  if constexpr (sizeof(T) == 8) return bits_as<Vec<T>>(_mm512_maskz_loadu_pd(part.mask, from));
}

template <class T>
SW_INLINE void store(T* to, Vec<T> value, Part part) {
  if constexpr (sizeof(T) == 1) _mm512_mask_storeu_epi8(to, part.mask, bits_as<__m512i>(value));
  if constexpr (sizeof(T) == 2) _mm512_mask_storeu_epi16(to, part.mask, bits_as<__m512i>(value));
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, part.mask, bits_as<__m512>(value));
  if constexpr (sizeof(T) == 8) _mm512_mask_storeu_pd(to, part.mask, bits_as<__m512d>(value));
}

/// A non-temporal store, to an aligned address.
SW_INLINE void stream(float* to, Floats value) { _mm512_stream_ps(to, value); }

template <class T>
SW_INLINE Part half_of(Part part, int which) {
  return {part.mask >> which * kLanes<T>};
}

template <class T, class Body>
SW_INLINE void with_lanes(Part part, Body&& body) {
  body(part);
}

template <class T>
struct Mask {
  std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, __mmask64, __mmask32>,
                     std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>>
      bits;
};

template <class T>
SW_INLINE Mask<T> lanes_in(uint64_t bits) {
  return {static_cast<decltype(Mask<T>::bits)>(bits)};
}

template <class T, class Body>
SW_INLINE void with_mask(uint64_t bits, Body&& body) {
  // Masking narrow lanes takes an instruction more.
  if constexpr (sizeof(T) < 4) {
    if (bits == ~uint64_t{0} >> (64 - kLanes<T>)) return body(Whole{});
  }
  body(lanes_in<T>(bits));
}

template <class T, class V>
SW_INLINE V select(Mask<T> mask, V a, V b) {
  static_assert(sizeof(T) >= 2);
  if constexpr (std::is_same_v<V, Floats>) return _mm512_mask_mov_ps(b, mask.bits, a);
  const auto x = bits_as<__m512i>(a), y = bits_as<__m512i>(b);
  if constexpr (sizeof(T) == 2) return bits_as<V>(_mm512_mask_mov_epi16(y, mask.bits, x));
  return bits_as<V>(sizeof(T) == 4 ? _mm512_mask_mov_epi32(y, mask.bits, x)
                                   : _mm512_mask_mov_epi64(y, mask.bits, x));
}

template <class T>
SW_INLINE Vec<T> load_or(const T* from, Mask<T> mask, Vec<T> otherwise) {
  const auto rest = bits_as<__m512i>(otherwise);
  if constexpr (sizeof(T) == 1) return bits_as<Vec<T>>(_mm512_mask_loadu_epi8(rest, mask.bits, from));
  if constexpr (sizeof(T) == 2) return bits_as<Vec<T>>(_mm512_mask_loadu_epi16(rest, mask.bits, from));
  if constexpr (sizeof(T) == 4) return bits_as<Vec<T>>(_mm512_mask_loadu_epi32(rest, mask.bits, from));
  if constexpr (sizeof(T) == 8) return bits_as<Vec<T>>(_mm512_mask_loadu_epi64(rest, mask.bits, from));
}

SW_INLINE Mask<float> greater_or_nan(Floats x, Floats y) {
  return {_kor_mask16(_mm512_cmp_ps_mask(x, y, _CMP_GT_OQ), _mm512_cmp_ps_mask(x, x, _CMP_UNORD_Q))};
}

SW_INLINE Mask<double> greater_or_nan(Doubles x, Doubles y) {
  return {_kor_mask8(_mm512_cmp_pd_mask(x, y, _CMP_GT_OQ), _mm512_cmp_pd_mask(x, x, _CMP_UNORD_Q))};
}

SW_INLINE Mask<int64_t> greater_or_nan(Vec<int64_t> x, Vec<int64_t> y) {
  return {_mm512_cmpgt_epi64_mask(bits_as<__m512i>(x), bits_as<__m512i>(y))};
}

/// The instruction gives its second operand if either is NaN, so only a NaN in the first needs guarding.
template <class V>
SW_INLINE V max_keeping_nan(V a, V b) {
  if constexpr (std::is_same_v<V, Floats>)
    return _mm512_mask_max_ps(b, _mm512_cmp_ps_mask(b, b, _CMP_ORD_Q), b, a);
  if constexpr (std::is_same_v<V, Doubles>)
    return _mm512_mask_max_pd(b, _mm512_cmp_pd_mask(b, b, _CMP_ORD_Q), b, a);
  return max(a, b);
}

SW_INLINE Floats max_where(Mask<float> mask, Floats a, Floats b) {
  return _mm512_mask_max_ps(a, mask.bits, a, b);
}

template <class T>
SW_INLINE Mask<T> equal_where(Mask<T> mask, Vec<IntegerOf<T>> a, Vec<IntegerOf<T>> b) {
  const auto x = bits_as<__m512i>(a), y = bits_as<__m512i>(b);
  if constexpr (sizeof(T) == 4) return {_mm512_mask_cmpeq_epi32_mask(mask.bits, x, y)};
  if constexpr (sizeof(T) == 8) return {_mm512_mask_cmpeq_epi64_mask(mask.bits, x, y)};
}

template <class T>
SW_INLINE Vec<T> add_where(Mask<T> mask, Vec<T> a, Vec<T> b) {
  if constexpr (sizeof(T) == 2) return select(mask, a + b, a);
  if constexpr (sizeof(T) == 4) return _mm512_mask_add_ps(a, mask.bits, a, b);
  if constexpr (sizeof(T) == 8) return _mm512_mask_add_pd(a, mask.bits, a, b);
}

// The compiler does not fold a masked load into the instruction that uses it.

template <class T>
SW_INLINE Vec<T> add_from(Mask<T> mask, Vec<T> sum, const T* from) {
  if constexpr (sizeof(T) != 4) return sum + load_or(from, mask, Vec<T>{});
  asm("vaddps %1, %0, %0%{%2%}"
      : "+v"(sum)
      : "m"(*reinterpret_cast<const T(*)[kLanes<T>]>(from)), "Yk"(mask.bits));
  return sum;
}

SW_INLINE Floats max_from(Mask<float> mask, Floats best, const float* from) {
  asm("vmaxps %1, %0, %0%{%2%}"
      : "+v"(best)
      : "m"(*reinterpret_cast<const float (*)[kLanes<float>]>(from)), "Yk"(mask.bits));
  return best;
}

SW_INLINE Mask<float> equal_bytes_from(auto part, Vec<uint8_t, kLanes<float>> value, const uint8_t* from) {
  const auto bytes = bits_as<__m128i>(value);
  if constexpr (std::is_same_v<decltype(part), Whole>) {
    return {_mm_cmpeq_epi8_mask(bytes, bits_as<__m128i>(load<uint8_t, 16>(from)))};
  } else {
    __mmask16 equal;
    asm("vpcmpeqb %2, %1, %0%{%3%}"
        : "=k"(equal)
        : "v"(bytes), "m"(*reinterpret_cast<const uint8_t (*)[16]>(from)),
          "Yk"(static_cast<__mmask16>(part.mask)));
    return {equal};
  }
}

template <class T, class Lanes = Whole>
SW_INLINE Ints load_widened(const T* from, Lanes part = {}) {
  if constexpr (std::is_same_v<Lanes, Part>) {
    static_assert(std::is_integral_v<T> && sizeof(T) <= 2 && !std::is_same_v<T, char>);
    Ints wide;
    const auto& narrow = *reinterpret_cast<const T(*)[kLanes<float>]>(from);
    const auto mask = static_cast<__mmask16>(part.mask);
    if constexpr (std::is_same_v<T, uint8_t>)
      asm("vpmovzxbd %1, %0%{%2%}%{z%}" : "=v"(wide) : "m"(narrow), "Yk"(mask));
    if constexpr (std::is_same_v<T, int8_t>)
      asm("vpmovsxbd %1, %0%{%2%}%{z%}" : "=v"(wide) : "m"(narrow), "Yk"(mask));
    if constexpr (std::is_same_v<T, uint16_t>)
      asm("vpmovzxwd %1, %0%{%2%}%{z%}" : "=v"(wide) : "m"(narrow), "Yk"(mask));
    if constexpr (std::is_same_v<T, int16_t>)
      asm("vpmovsxwd %1, %0%{%2%}%{z%}" : "=v"(wide) : "m"(narrow), "Yk"(mask));
    return wide;
  } else if constexpr (sizeof(T) == 1) {
    const auto raw = bits_as<__m128i>(load<T, 16>(from));
    return bits_as<Ints>(std::is_signed_v<T> ? _mm512_cvtepi8_epi32(raw) : _mm512_cvtepu8_epi32(raw));
  } else {
    const auto raw = bits_as<__m256i>(load<T, 16>(from));
    return bits_as<Ints>(std::is_signed_v<T> ? _mm512_cvtepi16_epi32(raw) : _mm512_cvtepu16_epi32(raw));
  }
}

// A store that both narrows and masks is slow on Zen, so `in_register` keeps the two apart.

SW_INLINE void store_half_vector(auto* to, __m256i value, auto part) {
  if constexpr (std::is_same_v<decltype(part), Whole>) store(to, value);
  if constexpr (std::is_same_v<decltype(part), Part>)
    _mm256_mask_storeu_epi16(to, part.mask, in_register(value));
}

template <class T, class Lanes = Whole>
SW_INLINE void store_narrowed(T* to, Ints value, Lanes part = {}) {
  constexpr bool kWhole = std::is_same_v<Lanes, Whole>;
  if constexpr (sizeof(T) == 1) {
    const __m128i raw = _mm512_cvtepi32_epi8(bits_as<__m512i>(value));
    if constexpr (kWhole) store(to, raw);
    if constexpr (!kWhole) _mm_mask_storeu_epi8(to, part.mask, in_register(raw));
  } else {
    store_half_vector(to, _mm512_cvtepi32_epi16(bits_as<__m512i>(value)), part);
  }
}

/// Each lane is the bf16 whose number lies in the high half of its index.
SW_INLINE Floats pick_high_halves(Vec<int16_t> values, Ints index) {
  return bits_as<Floats>(
      _mm512_maskz_permutexvar_epi16(0xaaaaaaaa, bits_as<__m512i>(index), bits_as<__m512i>(values)));
}

/// Lane l is the f16 whose number is short l of the index.
SW_INLINE Floats pick_halves(Vec<int16_t> values, Ints index) {
  return _mm512_cvtph_ps(
      _mm512_castsi512_si256(_mm512_permutexvar_epi16(bits_as<__m512i>(index), bits_as<__m512i>(values))));
}

/// Loads bf16 with one permute, where widening and shifting take two instructions.
SW_INLINE Floats load_high_halves(const void* from, auto part) {
  __m512i raw;
  if constexpr (std::is_same_v<decltype(part), Whole>) {
#ifdef __clang__
    raw = _mm512_castsi256_si512(load_one<__m256i>(from));
#else
    // GCC would load into one of the first 16 registers, and copy that to widen it.
    asm("vmovdqu16 %1, %t0" : "=v"(raw) : "m"(*static_cast<const __m256i_u*>(from)));
#endif
  } else {
    raw = _mm512_castsi256_si512(_mm256_maskz_loadu_epi16(part.mask, from));
  }
  return pick_high_halves(bits_as<Vec<int16_t>>(raw), bits_as<Ints>(lane_numbers<int16_t>() / 2));
}

/// Rounds to bf16, ties to even. The low half of a NaN must be 0, as it is in one that came from bf16.
SW_INLINE void store_high_halves(void* to, Floats x, auto part) {
  const auto bits = bits_as<__m512i>(x);
  const __m512i rounded = _mm512_mask_add_epi32(_mm512_add_epi32(bits, _mm512_set1_epi32(0x7fff)),
                                                _mm512_test_epi32_mask(bits, _mm512_set1_epi32(0x10000)),
                                                bits, _mm512_set1_epi32(0x8000));
  const __m512i halves = _mm512_permutexvar_epi16(bits_as<__m512i>(2 * lane_numbers<int16_t>() + 1), rounded);
  store_half_vector(static_cast<uint16_t*>(to), _mm512_castsi512_si256(halves), part);
}

/// Replaces any NaN by the default one.
SW_INLINE Floats without_payload(Floats x) { return _mm512_fixupimm_ps(x, x, _mm512_set1_epi32(0x33), 0); }

SW_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
SW_INLINE Vec<float, 8> fma(Vec<float, 8> a, Vec<float, 8> b, Vec<float, 8> c) {
  return _mm256_fmadd_ps(a, b, c);
}
SW_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm512_fmadd_pd(a, b, c); }
SW_INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
SW_INLINE Floats min(Floats a, Floats b) { return _mm512_min_ps(a, b); }
SW_INLINE Floats sqrt(Floats x) { return _mm512_sqrt_ps(x); }
SW_INLINE Floats round(Floats x) { return _mm512_roundscale_ps(x, _MM_FROUND_NO_EXC); }

SW_INLINE Ints round_to_ints(Floats x) {
  return bits_as<Ints>(_mm512_cvt_roundps_epi32(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC));
}

SW_INLINE Floats load_halves(const uint16_t* from, Whole /*part*/) {
  return _mm512_cvtph_ps(bits_as<__m256i>(load<uint16_t, 16>(from)));
}

SW_INLINE Floats load_halves(const uint16_t* from, Part part) {
  return _mm512_cvtph_ps(_mm256_maskz_loadu_epi16(part.mask, from));
}

SW_INLINE void store_halves(uint16_t* to, Floats x, auto part) {
  store_half_vector(to, _mm512_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT), part);
}

template <class V>
SW_INLINE V permute(V value, Ints index) {
  return bits_as<V>(_mm512_permutexvar_ps(bits_as<__m512i>(index), bits_as<__m512>(value)));
}

template <class V>
SW_INLINE V permute(V low, V high, Ints index) {
  // The index of a short is a short.
  if constexpr (sizeof low[0] == 2)
    return bits_as<V>(
        _mm512_permutex2var_epi16(bits_as<__m512i>(low), bits_as<__m512i>(index), bits_as<__m512i>(high)));
  return bits_as<V>(
      _mm512_permutex2var_ps(bits_as<__m512>(low), bits_as<__m512i>(index), bits_as<__m512>(high)));
}

SW_INLINE Vec<uint8_t> permute_in_quarters(Vec<uint8_t> value, Vec<uint8_t> index) {
  return bits_as<Vec<uint8_t>>(_mm512_shuffle_epi8(bits_as<__m512i>(value), bits_as<__m512i>(index)));
}

/// Each half or quarter of a vector of bytes has its own address, at(piece), and all have the same `part`.
template <int Pieces, class Which>
SW_INLINE Ints load_pieces(auto&& at, Which part) {
  constexpr bool kWhole = std::is_same_v<Which, Whole>;
  const auto quarter = [&](int piece) SW_LAMBDA {
    if constexpr (kWhole)
      return load_one<__m128i>(at(piece));
    else
      return _mm_maskz_loadu_epi8(part.mask, at(piece));
  };
  const auto half = [&](int h) SW_LAMBDA {
    if constexpr (Pieces == 4)
      return _mm256_set_m128i(quarter(2 * h + 1), quarter(2 * h));
    else if constexpr (kWhole)
      return load_one<__m256i>(at(h));
    else
      return _mm256_maskz_loadu_epi8(part.mask, at(h));
  };
  return bits_as<Ints>(_mm512_inserti64x4(_mm512_castsi256_si512(half(0)), half(1), 1));
}

template <int Pieces, class Which>
SW_INLINE void store_pieces(auto&& at, Ints value, Which part) {
  const auto all = bits_as<__m512i>(value);
  unroll<Pieces>([&](auto piece) SW_LAMBDA {
    if constexpr (Pieces == 2) {
      const __m256i half = _mm512_extracti64x4_epi64(all, piece.value);
      if constexpr (std::is_same_v<Which, Whole>)
        store(at(piece), half);
      else
        _mm256_mask_storeu_epi8(at(piece), part.mask, in_register(half));
    } else {
      const __m128i quarter = _mm512_extracti32x4_epi32(all, piece.value);
      if constexpr (std::is_same_v<Which, Whole>)
        store(at(piece), quarter);
      else
        _mm_mask_storeu_epi8(at(piece), part.mask, in_register(quarter));
    }
  });
}

SW_INLINE Vec<uint8_t> broadcast_quarter(const void* from) {
  return bits_as<Vec<uint8_t>>(_mm512_broadcast_i32x4(load_one<__m128i>(from)));
}

/// Up to four words. The other quarters are undefined.
SW_INLINE Ints load_first_quarter(const int32_t* from, Part part) {
  return bits_as<Ints>(_mm512_castsi128_si512(_mm_maskz_loadu_epi32(part.mask, from)));
}

template <int Which>
SW_INLINE Vec<uint8_t> with_quarter(Vec<uint8_t> value, const void* from) {
  return bits_as<Vec<uint8_t>>(_mm512_inserti32x4(bits_as<__m512i>(value), load_one<__m128i>(from), Which));
}

template <int Which>
SW_INLINE Vec<uint8_t, 16> quarter_of(Vec<uint8_t> value) {
  return bits_as<Vec<uint8_t, 16>>(_mm512_extracti32x4_epi32(bits_as<__m512i>(value), Which));
}

SW_INLINE Ints shift_right(Ints x, Ints count) {
  return bits_as<Ints>(_mm512_srav_epi32(bits_as<__m512i>(x), bits_as<__m512i>(count)));
}

SW_INLINE Vec<int16_t> pack_to_shorts(Ints a, Ints b) {
  return bits_as<Vec<int16_t>>(_mm512_packs_epi32(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

SW_INLINE Vec<uint8_t> pack_to_bytes(Vec<int16_t> a, Vec<int16_t> b) {
  return bits_as<Vec<uint8_t>>(_mm512_packus_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

SW_INLINE Vec<int16_t> permute_shorts(Vec<int16_t> value, Vec<int16_t> index) {
  return bits_as<Vec<int16_t>>(_mm512_permutexvar_epi16(bits_as<__m512i>(index), bits_as<__m512i>(value)));
}

SW_INLINE void store_bytes(uint8_t* to, Vec<uint16_t> value, auto part) {
  const __m256i raw = _mm512_cvtepi16_epi8(bits_as<__m512i>(value));
  if constexpr (std::is_same_v<decltype(part), Whole>) store(to, raw);
  if constexpr (std::is_same_v<decltype(part), Part>)
    _mm256_mask_storeu_epi8(to, part.mask, in_register(raw));
}

template <class T>
SW_INLINE Vec<int16_t> load_shorts(const T* from, auto part) {
  if constexpr (sizeof(T) == 2) {
    return load(from, part);
  } else {
    __m256i raw;
    if constexpr (std::is_same_v<decltype(part), Whole>) raw = bits_as<__m256i>(load<T, 32>(from));
    if constexpr (std::is_same_v<decltype(part), Part>) raw = _mm256_maskz_loadu_epi8(part.mask, from);
    return bits_as<Vec<int16_t>>(std::is_signed_v<T> ? _mm512_cvtepi8_epi16(raw) : _mm512_cvtepu8_epi16(raw));
  }
}

SW_INLINE Vec<int16_t> multiply_rounded(Vec<int16_t> a, Vec<int16_t> b) {
  return bits_as<Vec<int16_t>>(_mm512_mulhrs_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

SW_INLINE Ints multiply_byte_pairs(Ints unsigned_bytes, Ints signed_bytes) {
  return bits_as<Ints>(
      _mm512_maddubs_epi16(bits_as<__m512i>(unsigned_bytes), bits_as<__m512i>(signed_bytes)));
}

SW_INLINE Vec<uint16_t> multiply_high(Vec<uint16_t> a, Vec<uint16_t> b) {
  return bits_as<Vec<uint16_t>>(_mm512_mulhi_epu16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

template <class V>
SW_INLINE bool same_bits(V a, V b) {
  return _mm512_cmpneq_epi32_mask(bits_as<__m512i>(a), bits_as<__m512i>(b)) == 0;
}

SW_INLINE Ints multiply_pairs(Ints a, Ints b) {
  return bits_as<Ints>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
}

// VNNI and BF16 instructions are written as assembly, so that no file needs a second build with them switched
// on.

template <bool Vnni>
SW_INLINE Ints add_short_pairs(Ints sum, Ints a, Ints b) {
  if constexpr (!Vnni) return sum + multiply_pairs(a, b);
  asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

SW_INLINE Doubles load_doubles(const float* from, Whole /*part*/) {
  return _mm512_cvtps_pd(_mm256_loadu_ps(from));
}

/// VNNI: adds the four products of each lane's unsigned and signed bytes.
SW_INLINE Ints add_u8s8_dot(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(unsigned_bytes), "v"(signed_bytes));
  return sum;
}

/// BF16: adds the two products of each lane's halves.
SW_INLINE Floats add_bfloat_pairs(Floats sum, Floats a, Floats b) {
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

/// The same, with one pair for all lanes.
SW_INLINE Floats add_bfloat_pairs(Floats sum, const float* pair, Floats b) {
  asm("vdpbf16ps %2%{1to16%}, %1, %0" : "+v"(sum) : "v"(b), "m"(*pair));
  return sum;
}

/// BF16: rounds to nearest, ties to even. As in those products, subnormal numbers become 0.
SW_INLINE void store_bfloats(uint16_t* to, Floats value, auto part) {
  __m256i halves;
  asm("vcvtneps2bf16 %1, %0" : "=v"(halves) : "v"(value));
  store_half_vector(to, halves, part);
}

struct Span {
  uint64_t mask;
};

SW_INLINE Span lanes_between(int begin, int end) {
  return {first_lanes(end).mask & ~first_lanes(begin).mask};
}

template <class T>
SW_INLINE Vec<T> load(const T* from, Span span) {
  return load(from, Part{span.mask});
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
