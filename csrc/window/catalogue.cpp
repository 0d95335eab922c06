#include "window/catalogue.hpp"

#include <cmath>

#include "window/tables.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// Kernels along a row have tables for every element and tap, which stop paying beyond these limits: the
/// channels of a pixel, the taps of a window, and the elements of a plane for `flat`.
constexpr int64_t kWidestPixel = 48, kMostListedTaps = 256, kLargestFlatPlane = 13000;

/// In taps and in its stride. Past that, `dot` fills its vectors.
constexpr int64_t kLongestTreeWindow = 32;

/// In taps. Shorter windows do not repay joining the totals of a row.
constexpr int64_t kShortestTotal = 256;

/// For `across_rows` in floats. Past it, what is transposed at once outgrows L2, and `dot` fills its vectors.
constexpr double kLargestTransposedRatio = 32;

bool fits_lane_tables(const Axis& axis, int64_t inner) {
  // Tables count the bytes of a piece in 32 bits.
  const double piece = std::min(real(axis.inputs), real(kLongestPiece) * axis.ratio() + real(axis.extent()));
  return inner <= kWidestPixel && piece * real(inner) * 8 < INT32_MAX;
}

bool can_permute(const Axis& axis, int64_t inner) {
  return fits_lane_tables(axis, inner) && axis.taps <= kMostListedTaps;
}

/// These kernels visit padding like any other tap, so the window must not be much longer than the row.
bool has_unit_stride(const Axis& axis, int64_t inner) {
  const int64_t kernel = axis.unit_stride_taps;
  return fits_lane_tables(axis, inner) && kernel > 0 && (kernel - 1) * axis.step <= 2 * axis.inputs + 64;
}

bool can_shift(const Axis& axis, int64_t inner) {
  return has_unit_stride(axis, inner) && axis.unit_stride_taps <= kMostListedTaps;
}

bool is_long_box(const Axis& axis, int64_t inner) {
  return has_unit_stride(axis, inner) && axis.unit_stride_taps > 6 && !axis.is_weighted;
}

/// Whether whole windows have `taps` neighbouring taps, and lie a constant stride apart. If there were no
/// more inputs than taps, the windows might be longer.
bool is_strided_box(const Axis& axis) {
  return axis.is_box && axis.step == 1 && axis.taps > 1 && axis.inputs > axis.taps &&
         axis.period.outputs == 1 && axis.period.inputs > 1;
}

/// Whether the axis is plain linear resizing that grows, or shrinks by less than 1.5.
bool grows_linearly(const Axis& axis) {
  return axis.ramp.radius != 0 && !axis.ramp.is_gradient && axis.taps == 2 && axis.ratio() < 1.5;
}

/// Whether no weight is negative. A cubic has so few taps only if there are no more inputs.
bool stays_between(const Axis& axis) { return interpolates(axis) && (axis.taps == 1 || axis.inputs > 2); }

/// Whether each output copies one input and inputs repeat, as in nearest growth.
bool repeats_inputs(const Axis& axis) { return axis.taps == 1 && !axis.is_weighted && axis.ratio() < 1; }

/// A row with its padding, and room for whole groups of vectors.
int64_t padded_bytes(const Pass& pass, const Piece& piece) {
  const int64_t padded =
      (piece.outputs.size + (pass.window->unit_stride_taps - 1) * pass.window->step) * pass.inner;
  return (padded + 2 * kVectorsAtOnce * pass.lanes()) * size_of(pass.signature.lanes);
}

bool any_axis(const Axis& /*axis*/, int64_t /*inner*/) { return true; }
bool any_pass(const Pass& /*pass*/) { return true; }

/// A load must span more than one pixel. Pixels of exactly one vector need no permute.
bool fits_permute(const Pass& pass) {
  if (pass.is_fixed_point()) return pass.inner <= pass.lanes();
  return pass.inner < loaded_lanes(pass) && pass.inner != pass.lanes();
}

/// Both axes have a stride of 1, and the taps of a chunk lie within two neighbouring vectors.
bool fits_flat(const Pass& pass) {
  const int64_t kernel = pass.window->unit_stride_taps, padding = pass.window->padding;
  const int64_t span = (kernel - 1) * pass.window->step, rows = pass.lines->outputs;
  return can_shift(*pass.lines, 1) && span * pass.inner <= pass.lanes() && padding >= 0 && padding <= span &&
         rows > 1 && rows * pass.window->outputs * pass.inner <= kLargestFlatPlane;
}

int64_t staged_rows_bytes(const Pass& pass, const Piece& piece) {
  return stages_rows(pass) ? kPlanesAtOnce * (2 * piece.inputs.size * pass.inner + 256) +
                                 4 * piece.chunks.taps * pass.inner + 256
                           : 0;
}

int64_t no_scratch(const Pass& /*pass*/, const Piece& /*piece*/) { return 0; }

// Costs are in cycles for each of {visits, loads, taps, stores}, as tools/fit_costs.py prints them.
constexpr auto kCatalogue = std::to_array<CatalogueEntry>({
    {.id = KernelId::rows,
     .name = "rows",
     .instances = rows_kernels,
     .lanes = Lanes::across,
     .fusing = Fusing::never,
     .tables = Tables::by_output,
     .serves_any_axis = true,
     .streaming = Streaming::aligned_rows,
     .suits = any_axis,
     .applies = any_pass,
     .work = across_work,
     .cost = {.with_masks = {15, 0.44, 0.093, 0.98}, .without = {12.2, 0.45, 0.12, 1.5}},
     .prepare = prepare_taps,
     .scratch_bytes =
         [](const Pass&, const Piece& piece) {
           return piece.most_taps > kMostCrowdedRows ? kPartialSumBytes : 0;
         }},
    {.id = KernelId::pixels,
     .name = "pixels",
     .instances = pixels_kernels,
     .lanes = Lanes::across,
     .fusing = Fusing::always,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .filters_layers = true,
     .streaming = Streaming::aligned_rows,
     .suits = any_axis,
     .applies = any_pass,
     .work = across_work,
     .cost = {.with_masks = {9.2, 0.59, 0.17, 2.1}, .without = {9.8, 0.58, 0.155, 1.05}},
     .prepare = prepare_taps,
     .scratch_bytes = no_scratch},
    {.id = KernelId::van_herk,
     .name = "van_herk",
     .instances = van_herk_kernels,
     .lanes = Lanes::across,
     .fusing = Fusing::never,
     .tables = Tables::shared,
     .serves_any_axis = true,
     .suits = [](const Axis& axis,
                 int64_t) { return axis.is_box && axis.step == 1 && real(axis.taps) > 2 * axis.ratio() + 2; },
     .applies = [](const Pass& pass) { return pass.kernel->suits(*pass.window, 1); },
     .work = van_herk_work,
     .cost = {.with_masks = {11, 0.13, 0.087, 1.43}, .without = {4.3, 0.34, 0.094, 1.9}},
     .prepare = prepare_taps,
     .scratch_bytes =
         [](const Pass& pass, const Piece&) {
           return (pass.window->taps + 1) *
                  std::min<int64_t>(ceil_div(pass.inner, pass.lanes()), kVectorsAtOnce) * 128;
         }},
    {.id = KernelId::permute1,
     .name = "permute1",
     .instances = permute_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .suits = can_permute,
     .applies = fits_permute,
     .work = permute_work,
     .cost = {.with_masks = {1.67, 0.92, 0.53, 1.15}, .without = {1.15, 0.87, 1.07, 1.2}},
     .prepare = prepare_permutes,
     .scratch_bytes = staged_rows_bytes},
    {.id = KernelId::permute2,
     .name = "permute2",
     .instances = permute_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .suits = can_permute,
     .applies = fits_permute,
     .work = permute_work,
     .cost = {.with_masks = {1.61, 0.93, 0.51, 3.5}, .without = {1.7, 0.48, 0.8, 2.3}},
     .prepare = prepare_permutes,
     .scratch_bytes = staged_rows_bytes},
    {.id = KernelId::shift,
     .name = "shift",
     .instances = shift_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .suits = can_shift,
     .applies = any_pass,
     .work = shift_work,
     .cost = {.with_masks = {1.72, 0.55, 0.43, 4}, .without = {1.37, 0.42, 0.35, 4.9}},
     .prepare = prepare_shifts,
     .scratch_bytes = no_scratch},
    {.id = KernelId::flat,
     .name = "flat",
     .instances = shift_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::whole_planes,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .suits = [](const Axis& axis,
                 int64_t inner) { return can_shift(axis, inner) && axis.inputs == axis.outputs; },
     .applies = fits_flat,
     .work = flat_work,
     .cost = {.with_masks = {1.21, 0.73, 0.23, 1.76}, .without = {1.1, 1.2, 0.58, 2}},
     .prepare = prepare_flat,
     .scratch_bytes = no_scratch},
    {.id = KernelId::ladder,
     .name = "ladder",
     .instances = ladder_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::shared,
     .serves_any_axis = false,
     .suits = is_long_box,
     .applies = any_pass,
     .work = ladder_work,
     .cost = {.with_masks = {21, 1.3, 0.2, 1.02}, .without = {21, 1.6, 0.21, 1.1}},
     .prepare = prepare_ladder,
     .scratch_bytes = [](const Pass& pass, const Piece& piece) { return 2 * padded_bytes(pass, piece); }},
    {.id = KernelId::dot,
     .name = "dot",
     .instances = dot_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .sums_in_order = false,
     .suits = [](const Axis& axis,
                 int64_t inner) { return axis.step == 1 && axis.taps * inner >= 6 && axis.ratio() > 2; },
     .applies = [](const Pass& pass) { return 2 * pass.inner <= pass.lanes(); },
     .work = dot_work,
     .cost = {.with_masks = {2.2, 0.3, 0.41, 7.9}, .without = {3.5, 0.32, 0.39, 5}},
     .prepare = prepare_dot,
     .scratch_bytes = staged_rows_bytes},
    {.id = KernelId::across_rows,
     .name = "across_rows",
     .instances = across_rows_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .suits = [](const Axis& axis, int64_t inner) { return axis.is_weighted && inner <= 4; },
     .applies =
         [](const Pass& pass) {
           return pass.is_fixed_point() ||
                  (!pass.divides() && pass.window->taps > 2 && pass.window->step == 1 &&
                   pass.window->ratio() <= kLargestTransposedRatio);
         },
     .work = across_rows_work,
     .cost = {.with_masks = {2.4, 4, 0.31, 8.1}, .without = {4.5, 1.47, 0.27, 4.9}},
     .prepare = prepare_across_rows,
     .scratch_bytes =
         [](const Pass& pass, const Piece& piece) {
           const int64_t vectors = pass.is_fixed_point() ? pass.inner : kVectorsAtOnce;
           return (kVectorsAtOnce * kTransposedAtOnce + (piece.chunks.taps + 8) * vectors) *
                  traits(pass.isa).vector_bytes;
         }},
    {.id = KernelId::shuffle,
     .name = "shuffle",
     .instances = shuffle_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           return fits_lane_tables(axis, inner) &&
                  (axis.taps == 1 || (axis.step == 1 && axis.taps <= kMostShuffledTaps));
         },
     .applies =
         [](const Pass& pass) {
           const bool suits =
               pass.signature.reduction == Reduction::copy || (pass.window->is_box && !pass.lines);
           return suits && pass.inner * pass.window->taps < pass.lanes();
         },
     .work = shuffle_work,
     .cost = {.with_masks = {8.6, 1.83, 1.46, 1.74}, .without = {10, 1.2, 2.7, 1.3}},
     .prepare = prepare_shuffles,
     .scratch_bytes = no_scratch},
    {.id = KernelId::spread,
     .name = "spread",
     .instances = spread_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::always,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .streaming = Streaming::aligned_rows,
     .groups_planes = false,
     .suits = [](const Axis& axis, int64_t inner) { return inner == 1 && axis.is_stride2_gradient; },
     .applies =
         [](const Pass& pass) {
           return pass.inner == 1 && (pass.lines->is_stride2_gradient || pass.lines->is_identity);
         },
     .work = spread_work,
     .cost = {.with_masks = {2.6, 0.5, 0.56, 1.4}, .without = {3.5, 0.51, 0.61, 1.5}},
     .prepare = prepare_spread,
     .scratch_bytes = no_scratch},
    {.id = KernelId::scan,
     .name = "scan",
     .instances = scan_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::shared,
     .serves_any_axis = false,
     .suits = is_long_box,
     .applies =
         [](const Pass& pass) { return pass.window->step * pass.inner <= pass.lanes() && pass.divides(); },
     .work = scan_work,
     .cost = {.with_masks = {20, 1.04, 0.54, 3.1}, .without = {20, 1, 0.5, 3}},
     .prepare = prepare_ladder,
     .scratch_bytes = [](const Pass& pass,
                         const Piece& piece) { return kPlanesAtOnce * padded_bytes(pass, piece); }},
    {.id = KernelId::strided,
     .name = "strided",
     .instances = strided_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           return axis.is_uniform && !axis.is_weighted && axis.step == 1 && axis.ratio() > 1.5 &&
                  axis.taps * inner <= 16;
         },
     .applies = [](const Pass& pass) { return pixels_in_reach(pass) > 0; },
     .work = strided_work,
     .cost = {.with_masks = {16, 1.28, 0.93, 0.99}, .without = {28, 1.1, 0.89, 2.4}},
     .prepare = prepare_strided,
     .scratch_bytes = no_scratch},
    {.id = KernelId::gather,
     .name = "gather",
     .instances = gather_kernels,
     .lanes = Lanes::by_channel,
     .fusing = Fusing::always,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .rounds_each_axis = true,
     .suits = [](const Axis& axis,
                 int64_t inner) { return interpolates(axis) && !axis.is_identity && inner <= 4; },
     .applies =
         [](const Pass& pass) { return pass.kernel->suits(*pass.window, 1) && interpolates(*pass.lines); },
     .work = gather_work,
     .cost = {.with_masks = {7.8, 11, 2, 3.4}, .without = {7.9, 6.2, 1.7, 3.2}},
     .prepare = prepare_weights,
     .scratch_bytes = [](const Pass& pass,
                         const Piece& piece) { return (piece.outputs.size + 2 * pass.lanes()) * 52; }},
    {.id = KernelId::halve,
     .name = "halve",
     .instances = halve_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .groups_planes = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           return inner == 1 && is_strided_box(axis) && axis.taps == 3 && axis.period.inputs == 2;
         },
     .applies = [](const Pass& pass) { return pass.kernel->suits(*pass.window, pass.inner); },
     .work = halve_work,
     .cost = {.with_masks = {22, 1.19, 0, 3}, .without = {}},
     .prepare = prepare_halve,
     .scratch_bytes = no_scratch},
    {.id = KernelId::sample,
     .name = "sample",
     .instances = sample_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .filters_layers = true,
     .streaming = Streaming::long_rows,
     .groups_planes = false,
     .sums_in_order = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           // The kernel treats a weight of 0 as a missing tap. That rules out user filters, whose axes are
           // uniform.
           return axis.is_weighted && !axis.is_uniform && axis.taps <= kMostUnrolledTaps && axis.step == 1 &&
                  axis.inputs >= kMostUnrolledTaps && inner <= kLargestSampledPixel &&
                  fits_lane_tables(axis, inner);
         },
     .applies =
         [](const Pass& pass) {
           const int64_t lines = pass.lines ? pass.lines->taps : 1;
           if (pass.layers && std::max({pass.layers->taps, lines, pass.window->taps}) > 2) return false;
           return !pass.divides() && lines <= kMostUnrolledTaps && lines * pass.window->taps > 1;
         },
     .work = sample_work,
     .cost = {.with_masks = {37, 1.27, 1.18, 8.6}, .without = {31, 1.27, 1.55, 3}},
     .prepare = prepare_samples,
     .scratch_bytes =
         [](const Pass& pass, const Piece& piece) {
           return kMostUnrolledTaps * sampled_line_pitch(piece.outputs.size * pass.inner) *
                  size_of(pass.signature.lanes);
         }},
    {.id = KernelId::ramp,
     .name = "ramp",
     .instances = ramp_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::never,
     .tables = Tables::computed,
     .serves_any_axis = false,
     .groups_planes = false,
     .sums_in_order = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           // Distances, and offsets within a piece, must fit 32-bit lanes.
           return axis.ramp.radius != 0 && std::max(axis.ramp.per_input, axis.ramp.per_output) < 1 << 29 &&
                  axis.ratio() < 1024 && axis.outputs >= kShortestRamp && fits_lane_tables(axis, inner);
         },
     .applies = [](const Pass& pass) { return pass.inner <= pass.lanes(); },
     .work = ramp_work,
     .cost = {.with_masks = {175, 0.38, 4.2, 12}, .without = {120, 1.6, 3.9, 12}},
     .prepare = prepare_ramp,
     .scratch_bytes = no_scratch},
    {.id = KernelId::tree,
     .name = "tree",
     .instances = tree_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::optional,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .sums_in_order = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           return inner == 1 && is_strided_box(axis) && fits_lane_tables(axis, inner) &&
                  std::max(axis.taps, axis.period.inputs) <= kLongestTreeWindow;
         },
     .applies = [](const Pass& pass) { return pass.kernel->suits(*pass.window, pass.inner); },
     .work = tree_work,
     .cost = {.with_masks = {}, .without = {9.6, 0.98, 4, 3.9}},
     .prepare = prepare_tree,
     .scratch_bytes = no_scratch},
    {.id = KernelId::total,
     .name = "total",
     .instances = total_kernels,
     .lanes = Lanes::across,
     .fusing = Fusing::never,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .sums_in_order = false,
     .suits = [](const Axis& axis,
                 int64_t) { return axis.is_box && !axis.is_weighted && axis.taps >= kShortestTotal; },
     // A window may be a whole tensor, which is too large to convert first.
     .applies = [](const Pass& pass) { return !pass.staging.copies; },
     .work = total_work,
     .cost = {.with_masks = {12, 1.2, 0.1, 6}, .without = {12, 0.8, 0.1, 6}},
     .prepare = prepare_weights,
     .scratch_bytes =
         [](const Pass& pass, const Piece&) {
           // A tile may have fewer channels than the tensor, and so other rows.
           return (std::max(pass.inner, 2 * kTotalledAtOnce * pass.lanes() * pass.lanes()) +
                   2 * pass.lanes()) *
                  8;
         }},
    {.id = KernelId::grow,
     .name = "grow",
     .instances = grow_kernels,
     .lanes = Lanes::along,
     .fusing = Fusing::always,
     .tables = Tables::by_lane,
     .serves_any_axis = false,
     .groups_planes = false,
     .sums_in_order = false,
     .suits =
         [](const Axis& axis, int64_t inner) {
           return (grows_linearly(axis) || repeats_inputs(axis)) && inner <= 2 &&
                  fits_lane_tables(axis, inner);
         },
     .applies =
         [](const Pass& pass) {
           // Where every line repeats, `permute1` does as well.
           if (pass.signature.reduction == Reduction::copy)
             return repeats_inputs(*pass.lines) && pass.lines->ratio() > 0.5;
           return grows_linearly(*pass.window) && grows_linearly(*pass.lines) &&
                  chunk_shape(pass, 2).taps_per_load == 2;
         },
     .work = grow_work,
     .cost = {.with_masks = {}, .without = {23, 3.6, 8, 4.6}},
     .prepare =
         [](const Pass& pass, Piece& piece) {
           piece.most_taps = pass.window->taps;
           prepare_permutes(pass, piece);
         },
     .scratch_bytes =
         [](const Pass& pass, const Piece& piece) {
           return 3 * piece.chunks.count * traits(pass.isa).vector_bytes;
         }},
    {.id = KernelId::blend,
     .name = "blend",
     .instances = blend_kernels,
     .lanes = Lanes::across,
     .fusing = Fusing::optional,
     .tables = Tables::by_output,
     .serves_any_axis = false,
     .filters_layers = true,
     .rounds_each_axis = true,
     .suits = [](const Axis& axis,
                 int64_t inner) { return stays_between(axis) && !axis.is_identity && inner > 4; },
     .applies =
         [](const Pass& pass) {
           return (!pass.lines || stays_between(*pass.lines)) &&
                  (!pass.layers || stays_between(*pass.layers)) &&
                  (traits(pass.isa).has_masks || pass.inner >= 2 * pass.lanes());
         },
     .work = blend_work,
     .cost = {.with_masks = {0.8, 4.6, 42, 0.56}, .without = {3.6, 4.5, 64, 0.38}},
     .prepare = prepare_weights,
     .scratch_bytes = no_scratch},
});

}  // namespace

constinit const Costs kCopyCost{{0.75, 5, 8.2, 0}, {1.25, 2.7, 3.5, 0}};
constinit const Costs kPickCost{{11, 4.9, 3, 1070}, {6.5, 15, 1.8, 1000}};
constinit const Costs kMemoryCost{{165, 0.026, 0.04, 1.2}, {125, 0.028, 0.023, 0.77}};

std::span<const CatalogueEntry> catalogue() { return kCatalogue; }

const CatalogueEntry& kernel_with(KernelId id) {
  return *std::ranges::find(kCatalogue, id, &CatalogueEntry::id);
}

}  // namespace stridewise::impl::window
