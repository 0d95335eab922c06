// What ISAs without mask registers share. A partial load or store is a few moves of halving size, and a mask
// is a vector. These are also the reference for avx512.hpp's versions.
#pragma once

#include "simd/vector.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// The first lanes of a vector: none, some or all. Memory under the others is not touched, and loads as zero.
struct Part {
  int count;
};

SW_INLINE Part first_lanes(int count) { return {count}; }

template <class T>
SW_INLINE Part half_of(Part part, int which) {
  return {min(max(part.count - which * kLanes<T>, 0), kLanes<T>)};
}

/// Calls body(part), with Whole where that is quicker and right.
template <class T, class Body>
SW_INLINE void with_lanes(Part part, Body&& body) {
  if (part.count == kLanes<T>) return body(Whole{});
  body(part);
}

/// Any of the lanes of a vector of T.
template <class T>
struct Mask {
  Vec<IntegerOf<T>> lanes;
};

/// From a bit for each lane.
template <class T>
SW_INLINE Mask<T> lanes_in(uint64_t bits) {
  using Lane = IntegerOf<T>;
  constexpr int kBits = 8 * sizeof(T);
  const Vec<Lane> own_bit = splat<Lane>(1) << (lane_numbers<Lane>() & (kBits - 1));
  auto spread = splat(static_cast<Lane>(bits));
  if constexpr (kLanes<T> > kBits) {
    spread = bits_as<Vec<Lane>>(splat(static_cast<uint32_t>(bits)));
    spread = shuffle(spread, spread, [](int l) { return l / 16 * 16 + l / 8; });
  }
  return {(spread & own_bit) == own_bit};
}

/// Calls body(mask), with Whole where that is quicker and right.
template <class T, class Body>
SW_INLINE void with_mask(uint64_t bits, Body&& body) {
  if (bits == (uint64_t{1} << kLanes<T>)-1) return body(Whole{});
  body(lanes_in<T>(bits));
}

template <class T, class V>
SW_INLINE V select(Mask<T> mask, V a, V b) {
  // A blend looks at the sign alone.
  return mask.lanes < 0 ? a : b;
}

/// The lanes where x > y, or x is NaN.
template <class V>
SW_INLINE auto greater_or_nan(V x, V y) {
  return Mask<std::remove_cvref_t<decltype(x[0])>>{(x > y) | (x != x)};
}

/// NaN if either is.
template <class V>
SW_INLINE V max_keeping_nan(V a, V b) {
  return bits_as<V>(bits_as<decltype(b != b)>(max(b, a)) | (b != b));
}

/// The maximum and the sum within a mask, and `a` outside.
SW_INLINE Floats max_where(Mask<float> mask, Floats a, Floats b) { return max(a, select(mask, b, a)); }

template <class T>
SW_INLINE Vec<T> add_where(Mask<T> mask, Vec<T> a, Vec<T> b) {
  return a + bits_as<Vec<T>>(bits_as<decltype(mask.lanes)>(b) & mask.lanes);
}

template <class T>
SW_INLINE Mask<T> equal_where(Mask<T> mask, Vec<IntegerOf<T>> a, Vec<IntegerOf<T>> b) {
  return {mask.lanes & (a == b)};
}

/// The sum and the maximum with what lies in memory, under a mask or Whole.
template <class T>
SW_INLINE Vec<T> add_from(auto mask, Vec<T> sum, const T* from) {
  return sum + load_or(from, mask, Vec<T>{});
}

template <class T>
SW_INLINE Vec<T> max_from(auto mask, Vec<T> best, const T* from) {
  return max(best, load_or(from, mask, best));
}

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

// Out of line: these sit at the end of every unrolled loop, and would otherwise dwarf it. They are static so
// that the compiler knows which registers they leave alone.
#ifdef __AVX2__
/// Whole words come from a masked load. Through memory, the vector would wait for its pieces to be stored.
[[gnu::noinline, maybe_unused]] static Ints load_bytes(const uint8_t* from, int count) {
  uint64_t rest = 0;
  if (count >= 4) {
    rest = uint64_t{load_one<uint32_t>(from + count - 4)} >> (32 - 8 * (count & 3));
  } else if (count > 0) {
    rest = from[0] | from[count >> 1] << 8 * (count >> 1) | from[count - 1] << 8 * (count - 1);
  }
  const Ints lane = lane_numbers<int32_t>(), words = splat(count >> 2);
  return bits_as<Ints>(
             _mm256_maskload_ps(reinterpret_cast<const float*>(from), bits_as<__m256i>(lane < words))) |
         (splat(static_cast<int32_t>(rest)) & (lane == words));
}

template <class T, int Lanes>
SW_INLINE Vec<T, Lanes> load_any_piece(const T* from, int count) {
  const Ints all = load_bytes(reinterpret_cast<const uint8_t*>(from), count * static_cast<int>(sizeof(T)));
  return load_one<Vec<T, Lanes>>(&all);
}
#else
template <class T, int Lanes>
[[gnu::noinline]] Vec<T, Lanes> load_any_piece(const T* from, int count) {
  Vec<T, Lanes> value{};
  copy_piece<sizeof value>(&value, from, count * static_cast<int>(sizeof(T)));
  return value;
}
#endif

template <class T, int Lanes>
SW_INLINE Vec<T, Lanes> load_piece(const T* from, int count) {
  if (count == Lanes) return load<T, Lanes>(from);
  if (!__builtin_constant_p(count)) return load_any_piece<T, Lanes>(from, count);
  // GCC would put these together on the stack, where the vector then waits for its pieces.
  if constexpr (Lanes * sizeof(T) >= 16) {
    if (count * sizeof(T) == 8)
      return bits_as<Vec<T, Lanes>>(Vec<uint64_t, Lanes * sizeof(T) / 8>{load_one<uint64_t>(from)});
  }
  Vec<T, Lanes> value{};
  __builtin_memcpy(&value, from, count * sizeof(T));
  return value;
}

template <class T, class V>
[[gnu::noinline]] static void store_piece(T* to, V value, int count) {
  copy_piece<sizeof value>(to, &value, count * static_cast<int>(sizeof(T)));
}

/// Stores the low byte of each 16-bit lane.
SW_INLINE void store_bytes(uint8_t* to, Vec<uint16_t> value, auto part) {
  const auto bytes = __builtin_convertvector(value, Vec<uint8_t, kLanes<uint16_t>>);
  if constexpr (std::is_same_v<decltype(part), Part>) {
    if (part.count != kLanes<uint16_t>) return store_piece(to, bytes, part.count);
  }
  store(to, bytes);
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
