// Vector types, and the operations that are the same on every ISA.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "base/isa.hpp"

#define SW_INLINE [[gnu::always_inline]] inline
#define SW_LAMBDA __attribute__((always_inline))
#define SW_UNROLL _Pragma("GCC unroll 64")

#define SW_JOIN_NAMES(a, b) a##b
#define SW_JOIN(a, b) SW_JOIN_NAMES(a, b)
#define SW_SIMD SW_JOIN(for_, SW_ISA)

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

inline constexpr IsaTraits kIsa = traits(Isa::SW_ISA);
inline constexpr int kBytes = kIsa.vector_bytes, kRegisters = kIsa.registers;
/// False for the portable kernels, which few CPUs run and all carry, so that size counts for more than speed.
inline constexpr bool kIsWorthCode = kIsa.specialises || kRegisters >= 32;

template <class T>
inline constexpr int kLanes = kBytes / sizeof(T);

template <class T, int Lanes>
struct VectorOf {
  typedef T type __attribute__((vector_size(Lanes * sizeof(T))));
};

template <class T, int Lanes = kLanes<T>>
using Vec = typename VectorOf<T, Lanes>::type;

using Floats = Vec<float>;
using Doubles = Vec<double>;
using Ints = Vec<int32_t>;

/// The signed integer of the same size.
template <class T>
using IntegerOf = std::conditional_t<sizeof(T) <= 2, std::conditional_t<sizeof(T) == 1, int8_t, int16_t>,
                                     std::conditional_t<sizeof(T) == 4, int32_t, int64_t>>;

template <class To, class From>
SW_INLINE To bits_as(From value) {
  return __builtin_bit_cast(To, value);
}

/// Passed in place of a Part: all the lanes, known at compile time.
struct Whole {};

template <class T, int Lanes = kLanes<T>>
SW_INLINE Vec<T, Lanes> load(const T* from, Whole = {}) {
  Vec<T, Lanes> value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
SW_INLINE T load_one(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

/// L1 is for data that is needed within some hundred cycles. The values are the compilers' hints.
enum class Into { l2 = 2, l1 = 3 };

/// Prefetches a cache line. Any address will do.
template <Into Cache = Into::l2>
SW_INLINE void prefetch(const void* address) {
  __builtin_prefetch(address, 0, static_cast<int>(Cache));
}

/// Stops the compiler from loading a value again for each use.
template <class V>
SW_INLINE V in_register(V value) {
#if defined(__x86_64__)
  asm("" : "+v"(value));
#elif defined(__aarch64__)
  asm("" : "+w"(value));
#endif
  return value;
}

/// Stops the compiler from keeping every address of an unrolled walk on the stack.
template <class T>
SW_INLINE T opaque(T address) {
  asm("" : "+r"(address));
  return address;
}

/// Prefetches so many elements, starting `ahead` bytes past `data`.
template <int Elements, Into Cache = Into::l2, class T>
SW_INLINE void prefetch_past(const T* data, int64_t ahead) {
  // Opaque, or the addresses would be kept up to date whether or not they are used.
  const char* const from = opaque(reinterpret_cast<const char*>(opaque(data)) + ahead);
  SW_UNROLL for (unsigned i = 0; i < Elements * sizeof(T); i += 64) prefetch<Cache>(from + i);
}

template <class T, class V>
SW_INLINE void store(T* to, V value, Whole = {}) {
  // Unlike memcpy, a store of this type does not make the compiler reload everything else.
  typedef V Unaligned __attribute__((aligned(1)));
  *reinterpret_cast<Unaligned*>(to) = value;
}

template <class T>
SW_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};  // Adding would turn -0 into +0, and cost an instruction.
}

template <class Sequence>
struct Unroll;

template <int... I>
struct Unroll<std::integer_sequence<int, I...>> {
  SW_INLINE void operator()(auto&& body) const { (body(std::integral_constant<int, I>{}), ...); }
};

/// unroll<Count>(body) calls body(i) for i from 0 to Count - 1, with i a constant expression. It is one call
/// deep, because GCC optimises every level of inlined calls anew.
template <int Count>
inline constexpr Unroll<std::make_integer_sequence<int, Count>> unroll;

/// Calls body(i) from `begin` up to `end`, unrolled if that is known to be `End`.
template <int End>
SW_INLINE void for_count(int64_t begin, int64_t end, auto&& body) {
  if constexpr (End > 0) {
    SW_UNROLL for (int64_t i = begin; i < End; ++i) body(i);
  } else {
    for (int64_t i = begin; i < end; ++i) body(i);
  }
}

/// Calls body(value) with `value`, which lies in [Least, Most], as a constant expression.
template <int Most, int Least = 1, class Body>
SW_INLINE void with_constant(int64_t value, Body&& body) {
  if constexpr (Most > Least) {
    if (value < Most) return with_constant<Most - 1, Least>(value, body);
  }
  body(std::integral_constant<int, Most>{});
}

constexpr int log2_of(int value) { return value <= 1 ? 0 : 1 + log2_of(value / 2); }

/// Lane l of the result is lane Pick(l) of a and b laid end to end.
template <class V, class Pick>
SW_INLINE V shuffle(V a, V b, Pick /*pick*/) {
  return [&]<int... L>(std::integer_sequence<int, L...>) SW_LAMBDA {
    return __builtin_shufflevector(a, b, Pick{}(L)...);
  }(std::make_integer_sequence<int, sizeof(V) / sizeof(a[0])>{});
}

/// 0, 1, 2...
template <class T>
SW_INLINE Vec<T> lane_numbers() {
  return []<int... L>(std::integer_sequence<int, L...>)
             SW_LAMBDA { return Vec<T>{static_cast<T>(L)...}; }(std::make_integer_sequence<int, kLanes<T>>{});
}

/// As on x86, both give b when the two are equal or either is NaN.
template <class V>
SW_INLINE constexpr V max(V a, V b) {
  return a > b ? a : b;
}

template <class V>
SW_INLINE constexpr V min(V a, V b) {
  return a < b ? a : b;
}

/// a * b + c. For floating-point vectors, an ISA with FMA rounds once.
template <class V>
SW_INLINE V fma(V a, V b, V c) {
  return a * b + c;
}

SW_INLINE Floats to_floats(Ints value) { return __builtin_convertvector(value, Floats); }

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
