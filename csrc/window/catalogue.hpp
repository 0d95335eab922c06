// The table of window kernels. Planning, descriptions and operations know them only through it.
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
  /// The height's window, if this pass along the width filters that too.
  const Axis* lines;
  /// The depth's window, if that has no pass of its own: `pixels` filters it, or a copy just reads other
  /// planes.
  const Axis* planes;
  /// The sizes of the whole tensor before and after.
  Index in, out;
  /// The elements that share a position along the axis.
  int64_t inner;
  Signature signature;
  KernelFunction function;
  /// Of the pass's source.
  Staging staging;
  /// For the last pass of a mean, the largest divisor; else 0.
  double divisor;
  Clamp clamp;
  /// For a pass in fixed point that filters both: whether the width is rounded before the height.
  bool is_width_first;

  [[nodiscard]] bool filters(int other) const {
    return other == axis || (other == kHeight && lines) || (other == kDepth && planes);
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
  /// Whether a lane of a row in fixed point pairs any two neighbours, by a permute. Otherwise the row is cut
  /// into fixed groups beforehand.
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

/// Whether a vector lies across the axis being filtered, or along it. The latter needs dense rows. A vector
/// may also hold one channel of some pixels.
enum class Lanes { across, along, by_channel };

/// Whether a pass along the width may filter the height too. The last takes a plane as one row.
enum class Fusing { never, optional, always, whole_planes };

/// Whether a kernel's tables list the taps of each output or of each lane. It needs no such list if
/// overlapping windows share partial results, or if it computes its taps.
enum class Tables { by_output, by_lane, shared, computed };

struct CatalogueEntry {
  KernelId id;
  const char* name;
  const KernelFinder& (*instances)(Isa);
  Lanes lanes;
  Fusing fusing;
  Tables tables;
  /// Whether it serves the height and depth as well as the width.
  bool filters_lines;
  /// Whether its stores of f32 can go past the cache.
  bool streams = false;
  /// For a kernel along the row: whether it works on several planes at once.
  bool groups_planes = true;
  /// Whether it adds the table's taps in order, as a problem needs whose bits no plan may change.
  bool sums_plainly = true;
  /// `suits` is a quick filter on an axis and the elements in a pixel. `applies` decides for a complete pass.
  bool (*suits)(const Axis&, int64_t inner);
  bool (*applies)(const Pass&);
  Work (*work)(const Pass&);
  Costs cost;
  /// Turns a piece's table into what the kernel reads.
  void (*prepare)(const Pass&, Piece&);
  int64_t (*scratch_bytes)(const Pass&, const Piece&);
};

inline bool is_flat(const Pass& pass) { return pass.kernel->fusing == Fusing::whole_planes; }

inline bool is_by_channel(const Pass& pass) { return pass.kernel->lanes == Lanes::by_channel; }

/// Whether `pixels` takes two images at a time, since a pixel is just one narrow vector.
inline bool pairs_images(const Pass& pass) {
  return pass.kernel->id == KernelId::pixels && !traits(pass.isa).has_masks && pass.inner == pass.lanes() &&
         pass.out[kBatch] > 1 && pass.window->taps < 4;
}

/// Whether a fixed-point kernel along the row reads copies of the rows, made by `on_staged_rows`.
inline bool stages_rows(const Pass& pass) {
  return pass.is_fixed_point() && !(pass.pairs_by_permute() && pass.signature.reads == data_type::s16);
}

std::span<const CatalogueEntry> catalogue();
const CatalogueEntry& kernel_with(KernelId id);

/// The price of staging copies. Their `taps` count the vectors transposed.
extern const Costs kCopyCost;
/// The price of gathering a sparse source, by rows, cache lines and runs.
extern const Costs kPickCost;
/// The price of memory traffic. `visits`: calls of a kernel on one plane of a volume. `loads`: bytes of the
/// tensors, when several passes take turns to wait for memory. `taps`: bytes that a pass waits for, such as
/// those of large tables and tall windows. `stores`: bytes of tables that a call builds: all that are too
/// large to keep, and a share of a long signal's.
extern const Costs kMemoryCost;

/// The elements that one load of a permuting kernel brings in.
inline int64_t loaded_lanes(const Pass& pass) {
  return pass.lanes() * (pass.kernel->id == KernelId::permute2 ? 2 : 1) * (pass.pairs_by_permute() ? 2 : 1);
}

/// In outputs. The tables of a shorter row are soon made, and stay in L1.
inline constexpr int64_t kShortestRamp = 1024;

/// How many output pixels `ramp` makes at once from so many vectors of a row.
inline int64_t ramp_pixels(const Pass& pass, int64_t vectors) {
  const Axis::Ramp& ramp = pass.window->ramp;
  return std::min(pass.lanes() / pass.inner,
                  (vectors * pass.lanes() / pass.inner - 1) * ramp.per_input / ramp.per_output + 1);
}

/// How many output pixels `strided` makes from as much of a row as one shuffle reaches.
inline int64_t pixels_in_reach(const Pass& pass) {
  const int64_t room = shuffle_reach(pass.isa) / (pass.inner * size_of(pass.signature.reads));
  return std::min(floor_div(room - pass.window->taps, pass.window->period.inputs) + 1, room / 2);
}

/// `prepare_taps` looks for periodic outputs only in windows of up to this many taps.
inline constexpr int64_t kMostRegularTaps = 64;

inline constexpr int64_t kMostShuffledTaps = 8;

/// The rounds of `shuffle` for each tap. The higher the ratio, the more source words feed 16 bytes of the
/// result, and a round covers four.
inline int64_t shuffle_rounds(const Pass& pass) {
  const double ratio = pass.window->ratio();
  return ratio < 0.7 ? 1 : ratio < 1.7 ? 2 : ratio < 2.7 ? 3 : ratio < 12 ? 4 : 1;
}

/// Most kernels along the row work on `kPlanesAtOnce` planes. With fewer, bands of `rows` that have the same
/// taps can stand in for planes. Returns the height of a band, or 0 if that is impossible.
int64_t band_rows(const Pass& pass, int64_t rows);

/// How far outside its source the pass reads, in bytes. Such a source has to be scratch.
int64_t overread(const Pass& pass);

}  // namespace stridewise::impl::window
