// Zero-point compensation. Integer kernels do not subtract the source's zero point, so the sums of each
// border region start at minus its share.
#pragma once

#include "convolution/border_regions.hpp"

namespace stridewise::impl::convolution {

/// Multiplies each tap by the zero point once, however many regions have it, and keeps running sums along the
/// kernel's lines. They may wrap, as the kernel's sums do; the total fits.
class ZeroPointOffsets {
 public:
  /// For up to `block` outputs at a time.
  ZeroPointOffsets(Scratch& scratch, const Correlation& c, int64_t block);

  /// `gemm` has the weights of some outputs, and a pixel at the zero point as its source. A tap has
  /// `tap_bytes` of weights, and `words` whole words of that pixel.
  void sum(GemmKernel kernel, GemmArgs gemm, const BorderRegions& regions, int64_t words, int64_t tap_bytes);

  /// Valid until the next call.
  const void* of(const BorderRegion& region);

  /// In place of both, for a box of one pixel: its whole sums, less the zero point's share. The two are rows
  /// of one tile, so the weights are read once. `source` is the box's.
  const void* with_lone_pixel(GemmKernel kernel, GemmArgs gemm, const BorderRegions& regions,
                              const View& source, int64_t words, int64_t tap_bytes);

 private:
  [[nodiscard]] uint32_t* sums_before(const Spatial& tap) const;

  const Correlation& c_;
  int64_t block_, columns_ = 0;
  uint32_t *sums_, *offsets_;
  KSegment* segments_;
};

}  // namespace stridewise::impl::convolution
