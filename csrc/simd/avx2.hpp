// AVX2 with FMA and F16C. portable.hpp and quarter.hpp say what each function means.
#pragma once

#include <immintrin.h>

#include "simd/pieces.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

template <class T>
SW_INLINE Vec<T> load(const T* from, Part part) {
  if constexpr (sizeof(T) < 4) {
    return load_piece<T, kLanes<T>>(from, part.count);
  } else {
    if (__builtin_constant_p(part.count) && part.count == kLanes<T> / 2)
      return bits_as<Vec<T>>(_mm256_zextps128_ps256(load_one<__m128>(from)));
    if (__builtin_constant_p(part.count) && part.count == kLanes<T> / 4)
      return bits_as<Vec<T>>(_mm256_zextsi128_si256(_mm_loadu_si64(from)));
    const Ints mask = lane_numbers<int32_t>() < part.count * static_cast<int>(sizeof(T) / 4);
    return bits_as<Vec<T>>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), bits_as<__m256i>(mask)));
  }
}

template <class T>
SW_INLINE void store(T* to, Vec<T> value, Part part) {
  if constexpr (sizeof(T) < 4) {
    if (part.count == kLanes<T>) return store(to, value);
    store_piece(to, value, part.count);
  } else {
    // Masked stores are microcoded on AMD.
    const int count = part.count * static_cast<int>(sizeof(T) / 4);
    auto* at = reinterpret_cast<float*>(to);
    if (count == 8) return store(to, value);
    __m128 rest = _mm256_castps256_ps128(bits_as<__m256>(value));
    if (count & 4) {
      _mm_storeu_ps(at, rest);
      rest = _mm256_extractf128_ps(bits_as<__m256>(value), 1);
      at += 4;
    }
    if (count & 2) {
      _mm_storeu_si64(at, _mm_castps_si128(rest));
      rest = _mm_movehl_ps(rest, rest);
      at += 2;
    }
    if (count & 1) _mm_storeu_si32(at, _mm_castps_si128(rest));
  }
}

template <class T, class Lanes = Whole>
SW_INLINE Ints load_widened(const T* from, Lanes part = {}) {
  __m128i raw;
  if constexpr (!std::is_same_v<Lanes, Whole>) {
    // The last vector of a group is often full.
    if (part.count == 8) return load_widened(from);
    raw = bits_as<__m128i>(load_piece<T, 16 / sizeof(T)>(from, part.count));
  } else {
    raw = sizeof(T) == 1 ? _mm_loadu_si64(from) : _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  }
  if constexpr (sizeof(T) == 1) {
    return bits_as<Ints>(std::is_signed_v<T> ? _mm256_cvtepi8_epi32(raw) : _mm256_cvtepu8_epi32(raw));
  } else {
    return bits_as<Ints>(std::is_signed_v<T> ? _mm256_cvtepi16_epi32(raw) : _mm256_cvtepu16_epi32(raw));
  }
}

/// A quicker way than through a part of a whole vector, which only this ISA needs.
template <class T>
  requires(std::is_integral_v<T> && sizeof(T) < 4)
SW_INLINE Doubles load_doubles(const T* from, Whole /*part*/) {
  const __m128i raw = sizeof(T) == 1 ? _mm_loadu_si32(from) : _mm_loadu_si64(from);
  if constexpr (sizeof(T) == 1)
    return _mm256_cvtepi32_pd(std::is_signed_v<T> ? _mm_cvtepi8_epi32(raw) : _mm_cvtepu8_epi32(raw));
  return _mm256_cvtepi32_pd(std::is_signed_v<T> ? _mm_cvtepi16_epi32(raw) : _mm_cvtepu16_epi32(raw));
}

SW_INLINE Doubles load_doubles(const float* from, Whole /*part*/) {
  return _mm256_cvtps_pd(_mm_loadu_ps(from));
}

template <class T, class Lanes = Whole>
SW_INLINE void store_narrowed(T* to, Ints value, Lanes part = {}) {
  const __m128i low = _mm256_castsi256_si128(bits_as<__m256i>(value));
  const __m128i high = _mm256_extracti128_si256(bits_as<__m256i>(value), 1);
  __m128i raw = std::is_same_v<T, uint16_t> ? _mm_packus_epi32(low, high) : _mm_packs_epi32(low, high);
  if constexpr (sizeof(T) == 1)
    raw = std::is_signed_v<T> ? _mm_packs_epi16(raw, raw) : _mm_packus_epi16(raw, raw);
  if constexpr (!std::is_same_v<Lanes, Whole>) {
    if (part.count != 8) return store_piece(to, bits_as<Vec<T, 16 / sizeof(T)>>(raw), part.count);
  }
  __builtin_memcpy(to, &raw, 8 * sizeof(T));
}

SW_INLINE void stream(float* to, Floats value) { _mm256_stream_ps(to, value); }
SW_INLINE Floats fma(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
SW_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) { return _mm256_fmadd_pd(a, b, c); }
SW_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
SW_INLINE Floats min(Floats a, Floats b) { return _mm256_min_ps(a, b); }
SW_INLINE Floats sqrt(Floats x) { return _mm256_sqrt_ps(x); }
SW_INLINE Floats round(Floats x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }
SW_INLINE Ints round_to_ints(Floats x) { return bits_as<Ints>(_mm256_cvttps_epi32(round(x))); }

SW_INLINE Floats load_halves(const uint16_t* from, auto part) {
  if constexpr (!std::is_same_v<decltype(part), Whole>) {
    if (part.count != 8) return _mm256_cvtph_ps(bits_as<__m128i>(load_piece<uint16_t, 8>(from, part.count)));
  }
  return _mm256_cvtph_ps(load_one<__m128i>(from));
}

SW_INLINE void store_halves(uint16_t* to, Floats x, auto part) {
  const auto halves = bits_as<Vec<uint16_t, 8>>(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
  if constexpr (!std::is_same_v<decltype(part), Whole>) {
    if (part.count != 8) return store_piece(to, halves, part.count);
  }
  __builtin_memcpy(to, &halves, sizeof halves);
}

template <class V>
SW_INLINE V permute(V value, Ints index) {
  return bits_as<V>(_mm256_permutevar8x32_ps(bits_as<__m256>(value), bits_as<__m256i>(index)));
}

template <class V>
SW_INLINE V permute(V low, V high, Ints index) {
  return bits_as<V>(_mm256_blendv_ps(permute(bits_as<Floats>(low), index),
                                     permute(bits_as<Floats>(high), index),
                                     bits_as<__m256>(bits_as<Vec<uint32_t>>(index) << 28)));
}

SW_INLINE Vec<uint8_t> permute_in_quarters(Vec<uint8_t> value, Vec<uint8_t> index) {
  return bits_as<Vec<uint8_t>>(_mm256_shuffle_epi8(bits_as<__m256i>(value), bits_as<__m256i>(index)));
}

SW_INLINE Vec<uint8_t> broadcast_quarter(const void* from) {
  return bits_as<Vec<uint8_t>>(_mm256_broadcastsi128_si256(load_one<__m128i>(from)));
}

template <int Which>
SW_INLINE Vec<uint8_t> with_quarter(Vec<uint8_t> value, const void* from) {
  return bits_as<Vec<uint8_t>>(
      _mm256_inserti128_si256(bits_as<__m256i>(value), load_one<__m128i>(from), Which));
}

template <int Which>
SW_INLINE Vec<uint8_t, 16> quarter_of(Vec<uint8_t> value) {
  const auto all = bits_as<__m256i>(value);
  return bits_as<Vec<uint8_t, 16>>(Which == 0 ? _mm256_castsi256_si128(all)
                                              : _mm256_extracti128_si256(all, 1));
}

SW_INLINE Ints shift_right(Ints x, Ints count) {
  return bits_as<Ints>(_mm256_srav_epi32(bits_as<__m256i>(x), bits_as<__m256i>(count)));
}

SW_INLINE Vec<int16_t> pack_to_shorts(Ints a, Ints b) {
  return bits_as<Vec<int16_t>>(_mm256_packs_epi32(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

SW_INLINE Vec<uint8_t> pack_to_bytes(Vec<int16_t> a, Vec<int16_t> b) {
  return bits_as<Vec<uint8_t>>(_mm256_packus_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

SW_INLINE Vec<int16_t> permute_shorts(Vec<int16_t> value, Vec<int16_t> index) {
  const auto bytes = bits_as<Vec<uint8_t>>(value),
             picks = bits_as<Vec<uint8_t>>(static_cast<Vec<int16_t>>((index & 7) * 0x202 + 0x100));
  const auto crosses = bits_as<Vec<uint8_t>>(((index ^ lane_numbers<int16_t>()) & 8) != 0);
  // A pick with its top bit set gives 0.
  return bits_as<Vec<int16_t>>(
      permute_in_quarters(bytes, picks | crosses) |
      permute_in_quarters(shuffle(bytes, bytes, [](int l) { return l ^ 16; }), picks | ~crosses));
}

template <class T>
SW_INLINE Vec<int16_t> load_shorts(const T* from, auto part) {
  if constexpr (sizeof(T) == 2) {
    return load(from, part);
  } else {
    __m128i raw;
    if constexpr (std::is_same_v<decltype(part), Whole>) raw = bits_as<__m128i>(load<T, 16>(from));
    if constexpr (std::is_same_v<decltype(part), Part>)
      raw = bits_as<__m128i>(load_piece<T, 16>(from, part.count));
    return bits_as<Vec<int16_t>>(std::is_signed_v<T> ? _mm256_cvtepi8_epi16(raw) : _mm256_cvtepu8_epi16(raw));
  }
}

template <class T>
SW_INLINE Vec<T> load_or(const T* from, Mask<T> mask, Vec<T> otherwise) {
  if constexpr (sizeof(T) < 4) return select(mask, load(from), otherwise);
  const __m256 inside =
      _mm256_maskload_ps(reinterpret_cast<const float*>(from), bits_as<__m256i>(mask.lanes));
  return bits_as<Vec<T>>(bits_as<Ints>(inside) | (bits_as<Ints>(otherwise) & ~bits_as<Ints>(mask.lanes)));
}

/// Each of the equal pieces of a vector of bytes has its own address, at(piece). Halves may have a `part`, of
/// whole words.
template <int Pieces, class Which>
SW_INLINE Ints load_pieces(auto&& at, Which part) {
  if constexpr (Pieces == 2) {
    const auto half = [&](int piece) SW_LAMBDA {
      if constexpr (std::is_same_v<Which, Whole>)
        return load_one<__m128>(at(piece));
      else
        return _mm_maskload_ps(reinterpret_cast<const float*>(at(piece)),
                               _mm_cmpgt_epi32(_mm_set1_epi32(part.count), _mm_setr_epi32(0, 4, 8, 12)));
    };
    return bits_as<Ints>(_mm256_set_m128(half(1), half(0)));
  } else {
    using Piece = std::conditional_t<Pieces == 4, int64_t, int32_t>;
    Vec<Piece> all = splat(load_one<Piece>(at(0)));
    unroll<Pieces - 1>([&](auto before) SW_LAMBDA {
      constexpr int kFromHere = 255 << (before + 1) * 8 / Pieces & 255;
      const auto piece = bits_as<__m256i>(in_register(splat(load_one<Piece>(at(before + 1)))));
      all = bits_as<Vec<Piece>>(_mm256_blend_epi32(bits_as<__m256i>(all), piece, kFromHere));
    });
    return bits_as<Ints>(all);
  }
}

template <int Pieces, class Which>
SW_INLINE void store_pieces(auto&& at, Ints value, Which part) {
  const auto all = bits_as<__m256i>(value);
  const __m128i halves[2]{_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1)};
  unroll<Pieces>([&](auto piece) SW_LAMBDA {
    constexpr int kInHalf = Pieces / 2, kPieceBytes = 32 / Pieces, kSkipped = piece % kInHalf * kPieceBytes;
    const __m128i own = _mm_srli_si128(halves[piece / kInHalf], kSkipped);
    if constexpr (std::is_same_v<Which, Whole>)
      __builtin_memcpy(at(piece), &own, kPieceBytes);
    else
      store(reinterpret_cast<int32_t*>(at(piece)), bits_as<Ints>(_mm256_castsi128_si256(own)),
            Part{part.count / 4});
  });
}

SW_INLINE Vec<int16_t> multiply_rounded(Vec<int16_t> a, Vec<int16_t> b) {
  return bits_as<Vec<int16_t>>(_mm256_mulhrs_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

SW_INLINE Vec<uint16_t> multiply_high(Vec<uint16_t> a, Vec<uint16_t> b) {
  return bits_as<Vec<uint16_t>>(_mm256_mulhi_epu16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

template <class V>
SW_INLINE bool same_bits(V a, V b) {
  const __m256i difference = bits_as<__m256i>(a) ^ bits_as<__m256i>(b);
  return _mm256_testz_si256(difference, difference) != 0;
}

/// In each 16 bits, the sum of two products, saturated.
SW_INLINE Ints multiply_byte_pairs(Ints unsigned_bytes, Ints signed_bytes) {
  return bits_as<Ints>(
      _mm256_maddubs_epi16(bits_as<__m256i>(unsigned_bytes), bits_as<__m256i>(signed_bytes)));
}

SW_INLINE Ints multiply_pairs(Ints a, Ints b) {
  return bits_as<Ints>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
}

template <bool Vnni>
SW_INLINE Ints add_short_pairs(Ints sum, Ints a, Ints b) {
  return sum + multiply_pairs(a, b);
}

/// AVX-VNNI. avx512.hpp says what it does.
SW_INLINE Ints add_u8s8_dot(Ints sum, Ints unsigned_bytes, Ints signed_bytes) {
#ifdef SW_EMULATES_AVX_VNNI
  const auto a = bits_as<Vec<uint16_t>>(unsigned_bytes), b = bits_as<Vec<uint16_t>>(signed_bytes);
  const auto high = [](Vec<uint16_t> x) { return bits_as<Ints>(bits_as<Vec<int16_t>>(x) >> 8); };
  return sum + multiply_pairs(bits_as<Ints>(a & 255), high(b << 8)) +
         multiply_pairs(bits_as<Ints>(a >> 8), high(b));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum) : "x"(unsigned_bytes), "x"(signed_bytes));
  return sum;
#endif
}

struct Span {
  int begin, end;
};

SW_INLINE Span lanes_between(int begin, int end) { return {begin, end}; }

template <class T>
SW_INLINE Vec<T> load(const T* from, Span span) {
  const Ints lane = lane_numbers<int32_t>() / static_cast<int>(sizeof(T) / 4);
  const Ints mask = (lane >= span.begin) & (lane < span.end);
  return bits_as<Vec<T>>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), bits_as<__m256i>(mask)));
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
