#include "convolution/zero_point_offsets.hpp"

namespace stridewise::impl::convolution {

ZeroPointOffsets::ZeroPointOffsets(Scratch& scratch, const Correlation& c, int64_t block)
    : c_(c),
      block_(block),
      sums_(scratch.take<uint32_t>(c.kernel[0] * c.kernel[1] * (c.kernel[2] + 1) * block)),
      offsets_(scratch.take<uint32_t>(block)),
      segments_(scratch.take<KSegment>(c.kernel[2])) {}

uint32_t* ZeroPointOffsets::sums_before(const Spatial& tap) const {
  return sums_ + ((tap[0] * c_.kernel[1] + tap[1]) * (c_.kernel[2] + 1) + tap[2]) * block_;
}

void ZeroPointOffsets::sum(GemmKernel kernel, GemmArgs gemm, const BorderRegions& regions, int64_t words,
                           int64_t tap_bytes) {
  const GemmRow row{};
  const std::span<const TapRange> widths = regions.ranges[2];
  columns_ = gemm.columns;
  gemm.rows = &row, gemm.row_count = 1, gemm.k_segments = segments_;
  regions.for_each_used_tap([&](const Spatial& tap) {
    uint32_t* const before = sums_before(tap);
    if (tap[2] == widths.back().first_tap) std::fill_n(before, columns_, 0), gemm.fused.bias = before;
    segments_[gemm.k_segment_count++] = {0, c_.tap_number(tap) * tap_bytes, words};
    // With one range along the width, only each line's total is read.
    if (widths.size() == 1 && tap[2] + 1 < widths.front().end_tap) return;
    gemm.dst = before + block_;
    kernel(gemm);
    gemm.fused.bias = gemm.dst, gemm.k_segment_count = 0;
  });
}

const void* ZeroPointOffsets::of(const BorderRegion& region) {
  const auto& [depth, height, width] = region.ranges;
  std::fill_n(offsets_, columns_, 0);
  for (int64_t d = depth.first_tap; d < depth.end_tap && width.first_tap < width.end_tap; ++d) {
    for (int64_t h = height.first_tap; h < height.end_tap; ++h) {
      const uint32_t *first = sums_before({d, h, width.first_tap}), *end = sums_before({d, h, width.end_tap});
      for (int64_t i = 0; i < columns_; ++i) offsets_[i] += first[i] - end[i];
    }
  }
  return offsets_;
}

const void* ZeroPointOffsets::with_lone_pixel(GemmKernel kernel, GemmArgs gemm, const BorderRegions& regions,
                                              const View& source, int64_t words, int64_t tap_bytes) {
  GemmRow rows[] = {{0, 0}, {0, block_}};
  std::fill_n(sums_, 2 * block_, 0);
  gemm.rows = rows, gemm.row_count = 2, gemm.k_segments = segments_, gemm.k_segment_count = 1;
  gemm.dst = sums_, gemm.fused.addend = sums_, gemm.fused.addend_scale = 1;
  regions.for_each_used_tap([&](const Spatial& tap) {
    const std::byte* const pixel =
        source.at({0, 0, tap[0] * c_.step[0], tap[1] * c_.step[1], tap[2] * c_.step[2]});
    // The pixel and the zero point lie in different allocations, whose pointers cannot be subtracted.
    rows[0].src = reinterpret_cast<intptr_t>(pixel) - reinterpret_cast<intptr_t>(gemm.src) +
                  regions.all.front().rows->src;
    *segments_ = {0, c_.tap_number(tap) * tap_bytes, words};
    kernel(gemm);
  });
  for (int64_t i = 0; i < gemm.columns; ++i) offsets_[i] = sums_[i] - sums_[block_ + i];
  return offsets_;
}

}  // namespace stridewise::impl::convolution
