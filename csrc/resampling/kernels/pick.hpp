// Kernels that copy chosen pixels, bit for bit.
#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "separable/kernels/chunk.hpp"

namespace stridewise::impl::resampling {

/// Where an output row and its source row start, in bytes.
struct RowPair {
  int64_t dst, src;
};

/// The same rows in each of `planes` planes. Distances are in bytes.
struct Pick {
  const std::byte* src;
  std::byte* dst;
  int64_t planes, src_plane, dst_plane;
  const RowPair* rows;
  int64_t row_count;

  // For `pixels`: output o copies `pixel_bytes` from pixel first[o] - origin.
  const int32_t* first;
  int64_t origin, outputs;
  int64_t pixel_bytes, src_pixel, dst_pixel;

  // For dense rows. The elements of `run` are 32-bit words or bytes; bytes have 16 indices a chunk.
  separable::ChunkRun run;
  const uint8_t* byte_index;
  /// Whether the destination is worth prefetching.
  bool writes_far;
};

struct PickKernels {
  void (*pixels)(const Pick&);
  void (*words)(const Pick&);
  void (*bytes)(const Pick&);
};

SW_DECLARE_KERNELS(PickKernels, pick_kernels)

}  // namespace stridewise::impl::resampling
