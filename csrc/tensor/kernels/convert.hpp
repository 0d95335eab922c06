// Loading any type of up to 32 bits as a vector of floats, and storing one as any such type.
#pragma once

#include "simd/simd.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

template <class T, class Lanes = Whole>
SW_INLINE Floats load_floats(const T* from, Lanes part = {}) {
  if constexpr (std::is_same_v<T, float>) {
    return load(from, part);
  } else if constexpr (std::is_same_v<T, int32_t>) {
    return to_floats(load(from, part));
  } else if constexpr (std::is_integral_v<T>) {
    return to_floats(load_widened(from, part));
  } else if constexpr (std::is_same_v<T, Half>) {
    return load_halves(reinterpret_cast<const uint16_t*>(from), part);
  } else {
    const Ints bits = load_widened(reinterpret_cast<const uint16_t*>(from), part);
    return bits_as<Floats>(bits_as<Vec<uint32_t>>(bits) << 16);
  }
}

/// Rounds to nearest, ties to even. Integers saturate, and NaN becomes 0.
template <class T, class Lanes = Whole>
SW_INLINE void store_floats(T* to, Floats x, Lanes part = {}) {
  if constexpr (std::is_same_v<T, float>) {
    store(to, x, part);
  } else if constexpr (std::is_same_v<T, Half>) {
    store_halves(reinterpret_cast<uint16_t*>(to), x, part);
  } else if constexpr (std::is_same_v<T, BFloat>) {
    const auto bits = bits_as<Vec<uint32_t>>(x);
    const Vec<uint32_t> rounded = x == x ? bits + 0x7fff + ((bits >> 16) & 1) : bits | 0x400000;
    store_narrowed(reinterpret_cast<uint16_t*>(to), bits_as<Ints>(rounded >> 16), part);
  } else {
    constexpr int64_t kRange = int64_t{1} << (8 * sizeof(T) - (std::is_signed_v<T> ? 1 : 0));
    if constexpr (std::is_signed_v<T>) x = x == x ? x : Floats{};
    x = max(x, splat(std::is_signed_v<T> ? -static_cast<float>(kRange) : 0.0F));
    if constexpr (sizeof(T) == 4) {
      store(to, x < 0x1p31F ? round_to_ints(min(x, splat(0x1.fffffep30F))) : splat(INT32_MAX), part);
    } else {
      store_narrowed(to, round_to_ints(min(x, splat(static_cast<float>(kRange - 1)))), part);
    }
  }
}

/// The low (0) or high (1) half of a vector, in lanes twice as wide.
template <class T, int Which, class V>
SW_INLINE Vec<T> widen_half(V x) {
#ifdef __OPTIMIZE__
  // Given just a half, GCC converts it a quarter at a time.
  const auto both = __builtin_convertvector(x, Vec<T, 2 * kLanes<T>>);
  return [&]<int... L>(std::integer_sequence<int, L...>) SW_LAMBDA {
    return __builtin_shufflevector(both, both, (L + Which * kLanes<T>)...);
  }(std::make_integer_sequence<int, kLanes<T>>{});
#else
  // Without optimisation, GCC 12 crashes on the above.
  Vec<T> half{};
  for (int l = 0; l < kLanes<T>; ++l) half[l] = static_cast<T>(x[l + Which * kLanes<T>]);
  return half;
#endif
}

/// Loads a vector of T from elements of another type. 64-bit integers lose their high halves.
template <class T, class From>
SW_INLINE Vec<T> load_as(const From* from, auto part) {
  if constexpr (std::is_same_v<T, From>) {
    return load(from, part);
  } else if constexpr (std::is_same_v<T, float>) {
    return load_floats(from, part);
  } else if constexpr (sizeof(T) == 2) {
    return bits_as<Vec<T>>(load_shorts(from, part));
  } else if constexpr (std::is_same_v<T, double> && requires { load_doubles(from, part); }) {
    return load_doubles(from, part);
  } else if constexpr (sizeof(T) == 8) {
    using Narrow = std::conditional_t<std::is_integral_v<From>, int32_t, float>;
    if constexpr (std::is_same_v<decltype(part), Whole>) return load_as<T>(from, first_lanes(kLanes<T>));
    return widen_half<T, 0>(load_as<Narrow>(from, part));
  } else if constexpr (sizeof(From) == 8) {
    const auto half = [&](int which) SW_LAMBDA {
      return bits_as<Ints>(load(from + which * kLanes<From>, half_of<From>(part, which)));
    };
    return shuffle(half(0), half(1), [](int l) { return 2 * l; });
  } else {
    return load_widened(from, part);
  }
}

/// Stores floats as any narrower type, shorts as bytes, 32-bit integers as 64-bit ones, or a type as itself.
template <class T, class To>
SW_INLINE void store_as(To* to, Vec<T> value, auto part) {
  if constexpr (std::is_same_v<T, To>) {
    store(to, value, part);
  } else if constexpr (std::is_same_v<T, float>) {
    store_floats(to, value, part);
  } else if constexpr (sizeof(T) == 2) {
    store_bytes(to, value, part);
  } else {
    store(to, widen_half<To, 0>(value), half_of<To>(part, 0));
    store(to + kLanes<To>, widen_half<To, 1>(value), half_of<To>(part, 1));
  }
}

/// Calls body(T{}) with the element type, which has at most 32 bits.
template <class Body>
SW_INLINE void with_narrow_type(data_type type, Body&& body) {
  switch (type) {
    case data_type::f16: return body(Half{});
    case data_type::bf16: return body(BFloat{});
    case data_type::s32: return body(int32_t{});
    case data_type::s16: return body(int16_t{});
    case data_type::u16: return body(uint16_t{});
    case data_type::s8: return body(int8_t{});
    case data_type::u8: return body(uint8_t{});
    default: return body(float{});
  }
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
