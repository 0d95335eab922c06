// Kernels that record where each maximum lies, and that send gradients back there.
#pragma once

#include "base/isa.hpp"
#include "separable/kernels/chunk.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl::pooling {

/// Kernels on chunks are fastest with a multiple of this many planes.
inline constexpr int kPlanesAtOnce = 4;

/// A source row of an output row, and its share of the labels.
struct LabelledLine {
  int64_t offset;
  /// Backward only: where the row's labels are.
  int64_t labels_offset;
  int32_t label;
};

struct LabelledRow {
  int64_t offset;
  /// Forward only: where the row's labels go.
  int64_t labels_offset;
  const LabelledLine* lines;
  int64_t line_count;
};

/// The same rows in each of `planes` planes. Distances are in elements. Forward, labels lie beside the
/// destination and are written; backward, they lie beside the source and are only compared.
struct Places {
  const void* src;
  void* dst;
  void* labels;
  int64_t planes, src_plane, dst_plane, labels_plane;
  const LabelledRow* rows;
  int64_t row_count;

  int64_t inner, src_pixel, dst_pixel, labels_pixel;
  int64_t origin, outputs, tap_step;
  const int32_t* first;
  const int32_t* count;
  /// The label of each output's first tap; for chunks, a vector of them for each.
  const int32_t* first_label;
  int32_t label_step;
  /// Its windows serve one tap each.
  separable::ChunkRun run;
};

struct PlaceKernels {
  using Kernel = void (*)(const Places&);
  /// Values are f32, with labels of s32 or (backward) u8; or f64, with labels of s64 and not in chunks.
  Kernel (*find)(bool backward, bool chunked, data_type labels);
};

SW_DECLARE_KERNELS(PlaceKernels, place_kernels)

}  // namespace stridewise::impl::pooling
