// Prefetching for the kernels that slide.
#pragma once

#include "convolution/kernels/thin.hpp"
#include "simd/simd.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// Fetches the next `bytes` of the upcoming destination row, and their share of the source row.
template <int Stride>
SW_INLINE void prefetch_rows(const convolution::SlideArgs& slide, int64_t& fetched, int64_t bytes) {
  for (const int64_t end = fetched + bytes; fetched < end; fetched += 64) {
    SW_UNROLL for (int s = 0; s < Stride; ++s) prefetch(slide.prefetch_src + fetched * Stride + 64 * s);
    prefetch(slide.prefetch_dst + fetched);
  }
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
