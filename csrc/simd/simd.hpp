// The vector layer. Only files under kernels/ include it; they are compiled once per ISA.
//
// Vectors are the compiler's own, so arithmetic, comparisons and ?: are operators. An ISA's header adds what
// operators cannot say. Kernels call no out-of-line code from the standard library or from baseline headers:
// the linker could keep the AVX-512 copy for everyone.
#pragma once

#include "simd/vector.hpp"

#if defined(__AVX512F__)
#include "simd/avx512.hpp"
#elif defined(__AVX2__)
#include "simd/avx2.hpp"
#elif defined(SW_NEON)
#include "simd/neon.hpp"
#else
#include "simd/portable.hpp"
#endif

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// Calls body(offset, part) for each vector of `count` elements; `part` is Whole, or a Part for the last.
template <int Lanes, class Body>
SW_INLINE void for_each_vector(int64_t count, Body&& body) {
  int64_t i = 0;
  for (; i + Lanes <= count; i += Lanes) body(i, Whole{});
  if (i < count) body(i, first_lanes(static_cast<int>(count - i)));
}

/// Where the tail of `count` elements starts, for work that may be done twice. Without masks a partial vector
/// is slow, so the tail then overlaps what is `done` and takes a whole `lanes`, if there are so many.
SW_INLINE int64_t start_of_last(int64_t done, int64_t count, int64_t lanes) {
  return !kIsa.has_masks && count >= lanes ? count - lanes : done;
}

/// Calls body(offset, vectors, last) over `count` elements, where `last` is the part of the last vector.
template <int Step, int Group, bool MayRepeat = false, class Body>
SW_INLINE void for_each_group(int64_t count, Body&& body) {
  int64_t x = 0;
  for (; x + Group * Step <= count; x += Group * Step) body(x, std::integral_constant<int, Group>{}, Whole{});
  if (x == count) return;
  with_constant<Group>((count - x + Step - 1) / Step, [&](auto vectors) SW_LAMBDA {
    if constexpr (MayRepeat) x = start_of_last(x, count, vectors * Step);
    body(x, vectors, first_lanes(static_cast<int>(count - x) - (vectors - 1) * Step));
  });
}

/// Calls body(v, part) for each vector of a group.
template <int Vectors, class Last, class Body>
SW_INLINE void in_group(Last last, Body&& body) {
  SW_UNROLL for (int v = 0; v < Vectors - 1; ++v) body(v, Whole{});
  body(Vectors - 1, last);
}

/// The first `count` lanes, where `count` may be negative or more than there are.
template <class T>
SW_INLINE Part lanes_of(int64_t count) {
  return first_lanes(static_cast<int>(min<int64_t>(max<int64_t>(count, 0), kLanes<T>)));
}

/// For a loop that takes fewer than a vector's `count` elements only where masks are free.
template <class T>
SW_INLINE auto whole_unless_masked([[maybe_unused]] int64_t count) {
  if constexpr (kIsa.has_masks)
    return lanes_of<T>(count);
  else
    return Whole{};
}

/// Of a part that spans two vectors of T, what lies in the first (0) or the second (1).
template <class T>
SW_INLINE Whole half_of(Whole /*part*/, int /*which*/) {
  return {};
}

template <class T>
SW_INLINE Vec<T> load_or(const T* from, Whole /*lanes*/, Vec<T> /*otherwise*/) {
  return load(from);
}

SW_INLINE void copy_bytes(uint8_t* to, const uint8_t* from, int64_t count) {
  if (count < kBytes) {
    const Part part = first_lanes(static_cast<int>(count));
    return store(to, load(from, part), part);
  }
  for (int64_t i = 0; i < count - kBytes; i += kBytes) store(to + i, load(from + i));
  store(to + count - kBytes, load(from + count - kBytes));
}

/// All the values in order, each limited to [0, 255].
SW_INLINE Vec<uint8_t> saturate_to_bytes(const Ints (&values)[4]) {
  const auto words = bits_as<Ints>(
      pack_to_bytes(pack_to_shorts(values[0], values[1]), pack_to_shorts(values[2], values[3])));
  return bits_as<Vec<uint8_t>>(
      shuffle(words, words, [](int l) { return l % (kBytes / 16) * 4 + l / (kBytes / 16); }));
}

/// As `fma`, in the sum's register. In an unrolled loop GCC would overwrite another operand, and have to move
/// the sums back.
SW_INLINE Floats fma_in_place(Floats a, Floats b, Floats sum) {
#if defined(__AVX2__)
  asm volatile("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
#else
  return fma(a, b, sum);
#endif
}

/// Limits x to [low, high]. NaN stays NaN.
template <class V>
SW_INLINE V clamp(V x, V low, V high) {
  return min(high, max(low, x));
}

/// Joins all lanes that lie a multiple of Apart from each other, leaving the result in each.
template <int Apart = 1, class V, class Join>
SW_INLINE V reduce(V x, Join&& join) {
  unroll<log2_of(sizeof(V) / sizeof(x[0]) / Apart)>([&]<class Level>(Level) SW_LAMBDA {
    x = join(x, shuffle(x, x, [](int l) { return l ^ (Apart << Level::value); }));
  });
  return x;
}

/// Among rows that lie Apart from each other, lines up all first 16-byte quarters, then all second ones...
template <int Apart, class V, int Rows>
SW_INLINE void gather_quarters(V (&rows)[Rows]) {
  static constexpr int kPerQuarter = 16 / sizeof(rows[0][0]);
  unroll<log2_of(kBytes / 16)>([&](auto) SW_LAMBDA {
    V next[Rows];
    unroll<Rows / 2>([&](auto pair) SW_LAMBDA {
      constexpr int from = pair / Apart * 2 * Apart + pair % Apart;
      const V a = rows[from], b = rows[from + Apart];
      constexpr auto even = [](int l) { return l / kPerQuarter * 2 * kPerQuarter + l % kPerQuarter; };
      next[pair] = shuffle(a, b, even);
      next[pair + Rows / 2] = shuffle(a, b, [](int l) { return decltype(even){}(l) + kPerQuarter; });
    });
    unroll<Rows>([&](auto i) SW_LAMBDA { rows[i] = next[i]; });
  });
}

/// Alternates the lanes of a and b, from the low or the high half of each 16-byte quarter.
template <bool High, class V>
SW_INLINE V zip(V a, V b) {
  static constexpr int kCount = sizeof(V) / sizeof(a[0]), kPerQuarter = 16 / sizeof(a[0]);
  return shuffle(a, b, [](int l) {
    return l - l % kPerQuarter + (l % kPerQuarter + (High ? kPerQuarter : 0)) / 2 + l % 2 * kCount;
  });
}

/// As `zip`, over the whole vector.
template <bool High, class V>
SW_INLINE V zip_whole(V a, V b) {
  static constexpr int kCount = sizeof(V) / sizeof(a[0]);
  return shuffle(a, b, [](int l) { return (l + (High ? kCount : 0)) / 2 + l % 2 * kCount; });
}

/// In each quarter, the even or odd lanes of a and then of b. That is far quicker than leaving the quarter.
template <int Odd>
SW_INLINE Floats alternate(Floats a, Floats b) {
  return shuffle(a, b, [](int l) { return l / 4 * 4 + l % 2 * 2 + Odd + l % 4 / 2 * kLanes<float>; });
}

/// Transposes each square of neighbouring rows that lies within one 16-byte quarter.
template <class V, int Lanes>
SW_INLINE void transpose_in_quarters(V (&rows)[Lanes]) {
  static constexpr int kPerQuarter = 16 / sizeof(rows[0][0]);
  unroll<log2_of(kPerQuarter)>([&](auto) SW_LAMBDA {
    V next[Lanes];
    unroll<Lanes / 2>([&](auto pair) SW_LAMBDA {
      constexpr int base = pair / (kPerQuarter / 2) * kPerQuarter, i = pair % (kPerQuarter / 2);
      const V a = rows[base + i], b = rows[base + i + kPerQuarter / 2];
      next[base + 2 * i] = zip<false>(a, b);
      next[base + 2 * i + 1] = zip<true>(a, b);
    });
    unroll<Lanes>([&](auto i) SW_LAMBDA { rows[i] = next[i]; });
  });
}

/// Exchanges rows and lanes.
template <class V, int Lanes>
SW_INLINE void transpose(V (&rows)[Lanes]) {
  transpose_in_quarters(rows);
  gather_quarters<16 / sizeof(rows[0][0])>(rows);
}

/// 16 bytes of a vector, at any width: what x86 calls a 128-bit lane. Most shuffles stay within one.
using Quarter = Vec<uint8_t, 16>;
inline constexpr int kQuarters = kBytes / 16;

/// Quarter q of the result is loaded from address(q).
SW_INLINE Vec<uint8_t> load_quarters(auto&& address) {
  auto all = broadcast_quarter(address(0));
  unroll<kQuarters - 1>([&](auto q) SW_LAMBDA { all = with_quarter<q + 1>(all, address(q + 1)); });
  return all;
}

/// Calls body(q, quarter) for each.
template <class V>
SW_INLINE void for_each_quarter(V value, auto&& body) {
  unroll<kQuarters>([&](auto q) SW_LAMBDA { body(q.value, quarter_of<q>(bits_as<Vec<uint8_t>>(value))); });
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
