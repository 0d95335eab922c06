// Loading a kernel's factors, and finishing and storing its sums.
#pragma once

#include "convolution/kernels/fused_epilogue.hpp"
#include "tensor/kernels/convert.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// each(visit) calls visit(sum, offset, part) for every sum. The bias is already in them.
template <class Each>
SW_INLINE void apply_clamp(const convolution::FusedEpilogue& fused, Each&& each) {
  if (fused.clamp == convolution::ClampMode::none) return;
  const Floats low = splat(fused.low), high = splat(fused.high);
  if (fused.clamp == convolution::ClampMode::keeping_nan) {
    each([&](Floats& sum, int64_t, auto) SW_LAMBDA { sum = clamp(sum, low, high); });
  } else {
    each([&](Floats& sum, int64_t, auto) SW_LAMBDA { sum = min(max(sum, low), high); });
  }
}

/// As `load_floats`, but bf16 takes one permute. That is quicker unless the products wait for it.
template <class In>
SW_INLINE Floats load_factor(const In* from, auto part) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<In, BFloat>) return load_high_halves(from, part);
#endif
  return load_floats(from, part);
}

/// As `store_floats`, but a NaN may lose its payload, which saves instructions.
template <class T>
SW_INLINE void store_sum(T* to, Floats sum, auto part) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, BFloat>) return store_high_halves(to, without_payload(sum), part);
#endif
  store_floats(to, sum, part);
}

/// Floats of 16 bits have sums in f32, and no addend.
template <class T, class Each>
  requires(sizeof(T) == 2)
SW_INLINE void finish_and_store(const convolution::FusedEpilogue& fused, T* dst, Each&& each) {
  apply_clamp(fused, each);
  each([&](Floats sum, int64_t at, auto part) SW_LAMBDA { store_sum(dst + at, sum, part); });
}

template <class T, class Each>
SW_INLINE void finish_and_store(const convolution::FusedEpilogue& fused, T* dst, Each&& each) {
  if (const T* addend = static_cast<const T*>(fused.addend)) {
    const Vec<T> scale = splat(static_cast<T>(fused.addend_scale));
    each([&](Vec<T>& sum, int64_t at, auto part)
             SW_LAMBDA { sum = fma(load(addend + at, part), scale, sum); });
  }
  if constexpr (std::is_same_v<T, float>) apply_clamp(fused, each);
  each([&](Vec<T>& sum, int64_t at, auto part) SW_LAMBDA { store(dst + at, sum, part); });
}

/// Turns the sums of one vector of channels into whole numbers that the destination's bytes can hold.
class Quantiser {
 public:
  Quantiser() = default;
  SW_INLINE Quantiser(Floats scale, Floats shift) : scale_(scale), shift_(shift) {}
  template <class Lanes>
  SW_INLINE Quantiser(const convolution::FusedEpilogue& fused, int64_t channel, Lanes part)
      : scale_(load(fused.scales + channel, part)), shift_(load(fused.shifts + channel, part)) {}

  // No FMA: every ISA must round alike. The range is within the bytes'.
  SW_INLINE Ints operator()(Floats sum, Floats low, Floats high) const {
    return round_to_ints(min(max(sum * scale_ + shift_, low), high));
  }

 private:
  Floats scale_, shift_;
};

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
