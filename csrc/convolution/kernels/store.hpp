// Finishing and storing a kernel's sums.
#pragma once

#include "convolution/kernels/finish.hpp"
#include "simd/simd.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// each(visit) calls visit(sum, offset, part) for every sum. The bias is already in them.
template <class T, class Each>
SW_INLINE void finish_and_store(const convolution::Finish& finish, T* dst, Each&& each) {
  using convolution::Clamp;
  if (const T* addend = static_cast<const T*>(finish.addend)) {
    const Vec<T> scale = splat(static_cast<T>(finish.addend_scale));
    each([&](Vec<T>& sum, int64_t at, auto part)
             SW_LAMBDA { sum = fma(load(addend + at, part), scale, sum); });
  }
  if constexpr (std::is_same_v<T, float>) {
    if (finish.clamp == Clamp::relu) {
      each([](Floats& sum, int64_t, auto) SW_LAMBDA { sum = max(Floats{}, sum); });
    } else if (finish.clamp == Clamp::range) {
      const Floats low = splat(finish.low), high = splat(finish.high);
      each([&](Floats& sum, int64_t, auto) SW_LAMBDA { sum = min(max(sum, low), high); });
    }
  }
  each([&](Vec<T>& sum, int64_t at, auto part) SW_LAMBDA { store(dst + at, sum, part); });
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
