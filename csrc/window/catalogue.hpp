// The table of window kernels: where each applies, what it costs, and what tables and scratch it needs.
#pragma once

#include <span>

#include "base/work.hpp"
#include "tensor/view.hpp"
#include "window/axis.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {

struct CatalogueEntry;
struct Piece;

/// Whether a tile is copied, to change its type or its layout.
struct Staging {
  bool copies = false, transposes = false;
};

/// One kernel at work on one axis of a problem.
struct Pass {
  const CatalogueEntry* kernel;
  Isa isa;
  /// kDepth, kHeight or kWidth, and its window.
  int axis;
  const Axis* window;
  /// The height's window if this pass along the width filters the height too, or null. A line is a source row
  /// that an output row reads.
  const Axis* lines;
  /// The depth's window if this pass handles the depth too, or null. A kernel that `filters_layers` then
  /// filters it, and a copy selects its slices. A layer is a source slice that an output slice reads.
  const Axis* layers;
  /// The sizes of the whole tensor before and after.
  Index in, out;
  /// The contiguous elements at each position along the axis: a pixel's channels, or whole rows or slices.
  int64_t inner;
  Signature signature;
  KernelFunction function;
  /// How the pass's source is copied first.
  Staging staging;
  /// For the last pass of a mean, the largest divisor; else 0.
  double divisor;
  Clamp clamp;
  RoundingOrder rounding_order;

  [[nodiscard]] bool filters(int other) const {
    return other == axis || (other == kHeight && lines) || (other == kDepth && layers);
  }
  /// The size of its result for a source block of `size`, in a tile whose final size is `outputs`.
  [[nodiscard]] Index result_size(const Index& size, const Index& outputs) const {
    const auto of = [&](int a) { return filters(a) ? outputs[a] : size[a]; };
    return {size[kBatch], size[kChannel], of(kDepth), of(kHeight), of(kWidth)};
  }
  [[nodiscard]] bool has_labels() const {
    return signature.reduction == Reduction::argmax || signature.reduction == Reduction::argmax_gradient;
  }
  [[nodiscard]] bool divides() const { return divisor != 0; }
  [[nodiscard]] int64_t lanes() const { return traits(isa).vector_bytes / size_of(signature.lanes); }
  /// How many taps a lane holds.
  [[nodiscard]] int taps_in_lane() const { return !is_fixed_point() ? 1 : signature.digits == 3 ? 4 : 2; }
  /// Fixed point multiplies two neighbouring taps in each lane. True if the kernel's own permute pairs them,
  /// so that a window may start anywhere. Otherwise inputs are grouped at fixed positions beforehand.
  [[nodiscard]] bool pairs_by_permute() const {
    if (!is_fixed_point() ||
        (signature.kernel != KernelId::permute1 && signature.kernel != KernelId::permute2))
      return false;
    return traits(isa).permutes_shorts ||
           (traits(isa).shuffles_bytes() && signature.kernel == KernelId::permute1 &&
            size_of(signature.reads) == 1);
  }
  [[nodiscard]] bool is_fixed_point() const { return signature.reduction == Reduction::fixed_sum; }
};

/// The type of the arg-max labels in scratch, for values of this type.
constexpr data_type label_type(data_type values) {
  return size_of(values) == 8 ? data_type::s64 : data_type::s32;
}

/// What a vector's lanes hold.
///   across:     elements at one position of the filtered axis, which all have the same taps
///   along:      neighbouring positions in a row, which must be dense
///   by_channel: one channel of neighbouring pixels
enum class Lanes { across, along, by_channel };

/// Whether a pass along the width filters the height too. `whole_planes` always does, by treating a plane as
/// one long row.
enum class Fusing { never, optional, always, whole_planes };

/// How a kernel finds its taps.
///   by_output: a table of scalars for each output
///   by_lane:   vectors of indices, masks and weights for each chunk
///   shared:    overlapping windows share partial results, so each tile pays to start them
///   computed:  in registers, with no table
enum class Tables { by_output, by_lane, shared, computed };

/// When a kernel's stores can go past the cache.
///   aligned_rows: in f32, and on AVX2 for sums of f64, if all that it stores is whole cache lines
///   long_rows:    in f32 and f64. It stores the partial cache lines at a row's ends plainly.
enum class Streaming { never, aligned_rows, long_rows };

struct CatalogueEntry {
  KernelId id;
  const char* name;
  const KernelFinder& (*instances)(Isa);
  Lanes lanes;
  Fusing fusing;
  Tables tables;
  /// Whether it serves the height and depth as well as the width.
  bool serves_any_axis;
  /// Whether a pass that filters the height with the width can take the depth too.
  bool filters_layers = false;
  /// Whether it takes whole pixels of bytes, and rounds after each axis as our own separate passes would.
  bool rounds_each_axis = false;
  Streaming streaming = Streaming::never;
  /// For a kernel along the row: whether it works on several planes at once.
  bool groups_planes = true;
  /// Whether it adds taps one by one in the table's order. Problems whose bits must not depend on the plan
  /// need that.
  bool sums_in_order = true;
  /// `suits` is a quick filter on an axis and the elements in a pixel. `applies` decides for a complete pass,
  /// whose staging so far says only whether its source is converted.
  bool (*suits)(const Axis&, int64_t inner);
  bool (*applies)(const Pass&);
  Work (*work)(const Pass&);
  Costs cost;
  /// Turns a piece's table into what the kernel reads.
  void (*prepare)(const Pass&, Piece&);
  int64_t (*scratch_bytes)(const Pass&, const Piece&);
};

std::span<const CatalogueEntry> catalogue();
const CatalogueEntry& kernel_with(KernelId id);

/// The price of staging copies. Their `taps` count the vectors transposed.
extern const Costs kCopyCost;
/// The price of gathering a sparse source, by rows, cache lines, runs and calls.
extern const Costs kPickCost;
/// The price of memory traffic, which gives the fields of `Work` other meanings.
///   visits: kernel calls on one slice of a volume
///   loads:  bytes of both tensors, if there are several passes and so memory and arithmetic do not overlap
///   taps:   bytes that a pass stalls on, such as those of large tables and tall windows
///   stores: bytes of tables built in each call (those too large to keep), and a share of a long signal's
extern const Costs kMemoryCost;

}  // namespace stridewise::impl::window
