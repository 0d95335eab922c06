// Finding out afterwards whether a kernel's maxima met a NaN.
#pragma once

#include "simd/simd.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

#if defined(__AVX2__)
/// GCC takes `_mm_getcsr` for a pure function, and would reuse its result.
SW_INLINE unsigned float_status() {
  unsigned status = 0;
  asm volatile("vstmxcsr %0" : "=m"(status) : : "memory");
  return status;
}

/// Runs `body`, and tells whether `max` was given a NaN in it, or may have been. The instruction raises the
/// invalid flag, so this costs nothing for each value. The caller's flags and traps stay as they were.
SW_INLINE bool meets_nan(auto&& body) {
  constexpr unsigned kInvalid = _MM_EXCEPT_INVALID;
  const unsigned before = float_status(), watching = (before | _MM_MASK_INVALID) & ~kInvalid;
  if (watching != before) _mm_setcsr(watching);
  body();
  const unsigned after = float_status();
  if (watching != before || (after & kInvalid) != 0) _mm_setcsr(before);
  return (after & kInvalid) != 0;
}

/// Some emulators keep no flags.
SW_INLINE bool can_watch_nan() {
  return meets_nan([]() SW_LAMBDA {
    Floats x = splat(__builtin_nanf(""));
    asm volatile("vmaxps %0, %0, %0" : "+v"(x));
  });
}
#else
SW_INLINE bool meets_nan(auto&& /*body*/) { return true; }
SW_INLINE bool can_watch_nan() { return false; }
#endif

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
