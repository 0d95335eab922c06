// The arithmetic that the kernels of a fold share.
#pragma once

#include "separable/kernels/fold.hpp"
#include "separable/kernels/window.hpp"

namespace stridewise::impl::separable {
namespace {

using namespace simd;

/// The arithmetic of a kernel that reads In, folds in T and writes Out.
template <Fold F, class InType, class Type, class OutType>
struct Folder {
  using In = InType;
  using T = Type;
  using Out = OutType;
  using V = Vec<T>;
  using Inside = Folder<F, T, T, T>;
  static constexpr int kStep = kLanes<T>;
  static constexpr bool kWeighs = F == Fold::weigh;
  static constexpr bool kFixed = kWeighs && std::is_integral_v<T>;
  static constexpr bool kDivides = kWeighs && !kFixed;

  SW_INLINE static V nothing() {
    if constexpr (std::is_integral_v<T>) return V{};
    if constexpr (!std::is_integral_v<T>) return splat<T>(kWeighs ? -0.0 : -__builtin_inf());
  }

  SW_INLINE static V join(V sum, V x) {
    if constexpr (kWeighs) return sum + x;
    if constexpr (!kWeighs) return x == x ? max(x, sum) : x;
  }

  SW_INLINE static V fold(V sum, V x, V weight) {
    // No FMA in f64, which stands in for fixed point where that would overflow: every ISA must agree.
    if constexpr (kWeighs && std::is_same_v<T, float>) return fma(x, weight, sum);
    if constexpr (kWeighs) x *= weight;
    return join(sum, x);
  }

  SW_INLINE static V rounded(Rounding rounding, V sum) {
    if constexpr (kFixed) {
      if (rounding.ties_to_even)
        return round_to_ints(to_floats(sum) * bits_as<float>((127 - rounding.shift) << 23));
      return (sum + (1 << rounding.shift >> 1)) >> rounding.shift;
    }
    return sum;
  }

  SW_INLINE static V finished(const Pass& pass, V sum, int64_t row, int64_t output) {
    if constexpr (kDivides) {
      const auto* divisors = static_cast<const T*>(pass.divisors);
      if (divisors) return sum / (divisors[output] * static_cast<const T*>(pass.row_divisors)[row]);
    }
    return rounded(pass.rounding, sum);
  }

  template <class Lanes>
  SW_INLINE static void put(Out* to, V value, Lanes part) {
    if constexpr (std::is_same_v<T, Out>) {
      store(to, value, part);
    } else {
      if constexpr (kWeighs) value = clamp(value, V{}, splat(255));
      store_narrowed(to, value, part);
    }
  }
};

/// Many taps are more streams than the hardware follows. This fetches those that the next output adds;
/// `from` is the first tap of output `o`.
template <class In>
SW_INLINE void prefetch_next_taps(const Pass& pass, int64_t o, const In* from) {
  if (pass.fresh_lines == 0 || o == 0) return;
  const int64_t taps = pass.count[o], end = taps + min<int64_t>(pass.first[o] - pass.first[o - 1], taps);
  for (int64_t tap = taps; tap < end; ++tap) prefetch(from + tap * pass.tap_stride);
}

/// Returns body(wide, narrow) with the folders for these types. Kernels that permute need 32-bit lanes.
template <class Body>
SW_INLINE auto with_folders(Fold fold, data_type from, data_type to, Body&& body) {
  const auto both = [&](auto folder) SW_LAMBDA { return body(folder, folder); };
  const auto weighing = [&]<class T, class Out>(T, Out) SW_LAMBDA {
    if (from == data_type::u8) return both(Folder<Fold::weigh, uint8_t, T, Out>{});
    return both(Folder<Fold::weigh, T, T, Out>{});
  };
  if (fold == Fold::max) {
    if (to == data_type::f32) return both(Folder<Fold::max, float, float, float>{});
    if (to == data_type::f64) return both(Folder<Fold::max, double, double, double>{});
    return body(Folder<Fold::max, uint8_t, uint8_t, uint8_t>{},
                Folder<Fold::max, uint8_t, int32_t, uint8_t>{});
  }
  if (to == data_type::f32) return weighing(float{}, float{});
  if (to == data_type::u8) return weighing(int32_t{}, uint8_t{});
  if (to == data_type::s32) return weighing(int32_t{}, int32_t{});
  return both(Folder<Fold::weigh, double, double, double>{});
}

}  // namespace
}  // namespace stridewise::impl::separable
