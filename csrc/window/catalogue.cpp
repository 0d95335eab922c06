#include "window/catalogue.hpp"

#include <cmath>

#include "window/piece.hpp"

namespace stridewise::impl::window {
namespace {

/// Kernels along a row have tables for every element, and for every tap. Past these, they gain nothing.
constexpr int64_t kWidestPixel = 48, kMostListedTaps = 256, kLargestFlatPlane = 13000;

double real(int64_t value) { return static_cast<double>(value); }

/// How many times the pass goes along its axis.
double rows_of(const Pass& pass) { return real(volume(pass.out)) / real(pass.window->outputs * pass.inner); }

double line_taps(const Pass& pass) { return pass.lines ? pass.lines->mean_taps : 1; }

/// The instructions for a tap, beside those of a weighted sum.
double effort(const Pass& pass) {
  switch (pass.signature.reduction) {
    case Reduction::max: return is_float(pass.signature.lanes) ? 1.5 : 0.7;
    case Reduction::argmax: return 4;
    case Reduction::argmax_gradient: return 3;
    case Reduction::copy: return 0.3;
    default:
      return pass.signature.digits *
             (pass.signature.reads == pass.signature.lanes || pass.is_fixed_point() ? 1 : 2);
  }
}

/// Fixed point takes several taps at a time, from a multiple of as many pixels on.
int64_t listed_taps(const Pass& pass) { return ceil_div(pass.window->taps - 1, pass.taps_in_lane()) + 1; }

/// Vectors for `on_pairs` to rearrange.
double pairing(const Pass& pass) {
  return pass.is_fixed_point() ? real(volume(pass.in)) / real(pass.taps_in_lane() * pass.lanes()) : 0;
}

/// For each output, as many as would take the same time in a plain loop.
double across_taps(const Pass& pass) {
  const Axis& axis = *pass.window;
  if (pass.kernel->id == KernelId::van_herk) return 2 * axis.ratio() + 1;
  if (!pass.lines) return axis.mean_taps;
  const bool is_f32 = pass.signature.reads == data_type::f32;
  // Where a picture grows, `pixels` reads a source pixel once for all the outputs around it.
  if (is_f32 && axis.is_weighted && axis.ratio() < 1 && axis.taps <= 4 && axis.taps == pass.lines->taps)
    return axis.mean_taps * (1 + axis.ratio() * line_taps(pass)) / 2;
  const bool is_unrolled = is_f32 && axis.taps <= 3;
  return axis.mean_taps * line_taps(pass) * (is_unrolled ? 1 : 1.3);
}

Work across_work(const Pass& pass) {
  const int64_t step = pass.is_fixed_point() ? traits(pass.isa).vector_bytes : pass.lanes();
  const double pixels = rows_of(pass) * real(pass.window->outputs),
               vectors = pixels * real(ceil_div(pass.inner, step));
  const double taps = across_taps(pass);
  // A vector of bytes has four of sums, each with half as many taps. A lone vector waits for every tap.
  const double width = pass.is_fixed_point() ? 4 : 1,
               groups = real(ceil_div(pass.inner, step * kVectorsAtOnce));
  return {pixels * groups * (1 + taps / 4), vectors * taps, vectors * taps * effort(pass) * width,
          vectors * width};
}

Work permute_work(const Pass& pass) {
  const int64_t taps = listed_taps(pass), vectors = loaded_lanes(pass) / pass.lanes();
  const ChunkShape shape = chunk_shape(pass, taps);
  const double chunks = rows_of(pass) * std::ceil(real(pass.window->outputs * pass.inner) / shape.lanes);
  const double loads = real(ceil_div(taps, shape.taps_per_load) * vectors) * line_taps(pass);
  const bool by_line =
      pass.signature.reduction == Reduction::argmax || pass.signature.reduction == Reduction::argmax_gradient;
  const double permutes = real(taps) * (by_line ? line_taps(pass) : std::min(line_taps(pass), 1.0));
  const double per_permute = vectors == 2 && !traits(pass.isa).permutes_two_vectors ? 3 : 1;
  // Rows that are filtered together come in groups only if there are planes enough.
  const double planes = rows_of(pass) / (pass.lines ? real(pass.lines->outputs) : 1);
  return {chunks * (2 + loads / real(vectors) + permutes) / (planes < kPlanesAtOnce ? 1 : kPlanesAtOnce),
          chunks * loads + pairing(pass),
          chunks * (permutes * (effort(pass) + per_permute) +
                    (by_line ? 0 : std::max(loads - 1, 0.0) * effort(pass))),
          chunks + pairing(pass)};
}

Work shift_work(const Pass& pass) {
  const int64_t rows = pass.kernel->id == KernelId::flat && pass.axis == kWidth ? pass.out[kHeight] : 1;
  const double chunks =
      rows_of(pass) / real(rows) * real(ceil_div(rows * pass.window->outputs * pass.inner, pass.lanes()));
  const double taps = chunks * real(pass.window->unit_stride.kernel);
  return {(2 * chunks + taps) / (rows_of(pass) < real(rows * kPlanesAtOnce) ? 1 : kPlanesAtOnce), taps,
          taps * effort(pass), chunks};
}

Work ladder_work(const Pass& pass) {
  const double levels = std::ceil(std::log2(real(pass.window->unit_stride.kernel) / 6) / 2) + 1;
  const double vectors =
      rows_of(pass) *
      (real((pass.window->outputs + pass.window->extent() / 2) * pass.inner) / real(pass.lanes()) + 2);
  return {rows_of(pass) * levels, vectors * 5 * levels, vectors * 5 * levels * effort(pass),
          vectors * (levels + 2)};
}

Work dot_work(const Pass& pass) {
  const int64_t per_vector = pass.lanes() / pass.inner;
  const double pixels = rows_of(pass) * real(pass.window->outputs),
               vectors = real(ceil_div(listed_taps(pass), per_vector));
  return {pixels * (2 + vectors) / (rows_of(pass) < kPlanesAtOnce ? 1 : kPlanesAtOnce),
          pixels * vectors + pairing(pass),
          pixels * (vectors + 2 * std::ceil(std::log2(real(per_vector)))) * effort(pass),
          pixels + pairing(pass)};
}

Work across_rows_work(const Pass& pass) {
  const double groups = std::ceil(rows_of(pass) / real(pass.lanes())),
               pixels = groups * real(pass.window->outputs);
  return {pixels, groups * real(pass.window->inputs) / (pass.inner == 1 ? 4 : 1),
          pixels * real(listed_taps(pass) * pass.inner) *
              (pass.signature.digits == 3 ? 3 : 1.5 * pass.signature.digits),
          pixels * real(pass.inner)};
}

Work shuffle_work(const Pass& pass) {
  const double pixel = real(pass.inner * size_of(pass.signature.lanes)), ratio = pass.window->ratio();
  const double width = traits(pass.isa).vector_bytes, bytes = std::clamp(2 * width / ratio, pixel, width);
  const double chunks = rows_of(pass) * std::ceil(real(pass.window->outputs) * pixel / bytes);
  return {rows_of(pass), 2 * chunks, chunks * real(shuffle_rounds(pass) * pass.window->taps), chunks};
}

bool is_narrow(const Axis& axis, int64_t inner) {
  // Tables count the bytes of a piece in 32 bits.
  const double piece = std::min(real(axis.inputs), real(kLongestPiece) * axis.ratio() + real(axis.extent()));
  return inner <= kWidestPixel && piece * real(inner) * 8 < INT32_MAX;
}

bool can_permute(const Axis& axis, int64_t inner) {
  return is_narrow(axis, inner) && axis.taps <= kMostListedTaps;
}

/// Its padding is visited like any other tap, so it must not dwarf the row.
bool has_unit_stride(const Axis& axis, int64_t inner) {
  const int64_t kernel = axis.unit_stride.kernel;
  return is_narrow(axis, inner) && kernel > 0 && (kernel - 1) * axis.step <= 2 * axis.inputs + 64;
}

bool can_shift(const Axis& axis, int64_t inner) {
  return has_unit_stride(axis, inner) && axis.unit_stride.kernel <= kMostListedTaps;
}

bool any_axis(const Axis& /*axis*/, int64_t /*inner*/) { return true; }
bool any_pass(const Pass& /*pass*/) { return true; }
bool fits_permute(const Pass& pass) {
  return pass.inner <= (pass.is_fixed_point() ? pass.lanes() : loaded_lanes(pass));
}

int64_t pair_bytes(const Pass& pass, const Piece& piece) {
  return pass.is_fixed_point() ? kPlanesAtOnce * (2 * piece.inputs.size * pass.inner + 256) +
                                     4 * piece.chunks.taps * pass.inner + 256
                               : 0;
}

int64_t no_scratch(const Pass& /*pass*/, const Piece& /*piece*/) { return 0; }

constexpr std::array<Kernel, 11> kCatalogue{{
    {KernelId::rows,
     "rows",
     Lanes::across,
     Fusing::never,
     true,
     any_axis,
     any_pass,
     across_work,
     {6.5, 0.55, 0.23, 1.5},
     prepare_taps,
     [](const Pass&, const Piece& piece) { return piece.most_taps > kMostStreams ? kPartialSumBytes : 0; }},
    {KernelId::pixels,
     "pixels",
     Lanes::across,
     Fusing::always,
     false,
     any_axis,
     any_pass,
     across_work,
     {4, 0.85, 0.2, 1.8},
     prepare_taps,
     no_scratch},
    {KernelId::van_herk,
     "van_herk",
     Lanes::across,
     Fusing::never,
     true,
     [](const Axis& axis, int64_t) {
       return axis.is_box && axis.step == 1 && real(axis.taps) > 2 * axis.ratio() + 2;
     },
     [](const Pass& pass) { return pass.kernel->suits(*pass.window, 1); },
     across_work,
     {6.3, 0.7, 0.1, 2.6},
     prepare_taps,
     [](const Pass& pass, const Piece&) {
       return (pass.window->taps + 1) *
              std::min<int64_t>(ceil_div(pass.inner, pass.lanes()), kVectorsAtOnce) * 128;
     }},
    {KernelId::permute1,
     "permute1",
     Lanes::along,
     Fusing::optional,
     false,
     can_permute,
     fits_permute,
     permute_work,
     {1.2, 1.2, 0.3, 2.4},
     prepare_permutes,
     pair_bytes},
    {KernelId::permute2,
     "permute2",
     Lanes::along,
     Fusing::optional,
     false,
     can_permute,
     fits_permute,
     permute_work,
     {1, 1, 0.42, 2.8},
     prepare_permutes,
     pair_bytes},
    {KernelId::shift,
     "shift",
     Lanes::along,
     Fusing::never,
     false,
     can_shift,
     any_pass,
     shift_work,
     {1.5, 0.6, 0.4, 2.4},
     prepare_shifts,
     no_scratch},
    {KernelId::flat,
     "flat",
     Lanes::along,
     Fusing::never,
     true,
     [](const Axis& axis, int64_t inner) { return can_shift(axis, inner) && axis.inputs == axis.outputs; },
     [](const Pass& pass) {
       const int64_t plane = pass.out[kHeight] * (pass.axis == kWidth ? pass.out[kWidth] : 1) * pass.inner;
       return pass.kernel->suits(*pass.window, 1) && pass.out[kHeight] > 1 && plane <= kLargestFlatPlane;
     },
     shift_work,
     {1, 0.9, 0.35, 2.4},
     prepare_shifts,
     no_scratch},
    {KernelId::ladder,
     "ladder",
     Lanes::along,
     Fusing::never,
     false,
     [](const Axis& axis, int64_t inner) {
       return has_unit_stride(axis, inner) && axis.unit_stride.kernel > 6 && !axis.is_weighted;
     },
     any_pass,
     ladder_work,
     {20, 1.2, 0.2, 1},
     prepare_ladder,
     [](const Pass& pass, const Piece& piece) {
       const int64_t padded =
           (piece.table.outputs() + (pass.window->unit_stride.kernel - 1) * pass.window->step) * pass.inner;
       return 2 * (padded + 2 * kVectorsAtOnce * pass.lanes()) * size_of(pass.signature.lanes);
     }},
    {KernelId::dot,
     "dot",
     Lanes::along,
     Fusing::never,
     false,
     [](const Axis& axis, int64_t inner) {
       return axis.step == 1 && axis.taps * inner >= 6 && axis.ratio() > 2;
     },
     [](const Pass& pass) { return 2 * pass.inner <= pass.lanes(); },
     dot_work,
     {1.7, 0.3, 0.37, 6},
     prepare_dot,
     pair_bytes},
    {KernelId::across_rows,
     "across_rows",
     Lanes::along,
     Fusing::never,
     false,
     [](const Axis& axis, int64_t inner) { return axis.is_weighted && inner <= 4; },
     any_pass,
     across_rows_work,
     {2, 4.7, 0.39, 3.9},
     prepare_across_rows,
     [](const Pass&, const Piece& piece) { return (piece.inputs.size + 128) * 128; }},
    {KernelId::shuffle,
     "shuffle",
     Lanes::along,
     Fusing::optional,
     false,
     [](const Axis& axis, int64_t inner) {
       return is_narrow(axis, inner) &&
              (axis.taps == 1 || (axis.step == 1 && axis.taps <= kMostShuffledTaps));
     },
     [](const Pass& pass) {
       const bool suits = pass.signature.reduction == Reduction::copy || (pass.window->is_box && !pass.lines);
       return suits && pass.inner * pass.window->taps < pass.lanes();
     },
     shuffle_work,
     {18, 1.2, 2, 1.5},
     prepare_shuffles,
     no_scratch},
}};

}  // namespace

constinit const Work kCopyCost{2, 3, 5.7, 0};

std::string describe_work(const char* kernel, const Work& work) {
  return concat("; work: ", kernel, ' ', work.visits, ' ', work.loads, ' ', work.taps, ' ', work.stores);
}

std::span<const Kernel> catalogue() { return kCatalogue; }

const Kernel& kernel_with(KernelId id) { return *std::ranges::find(kCatalogue, id, &Kernel::id); }

ChunkShape chunk_shape(const Pass& pass, int64_t taps) {
  const double ratio = pass.window->ratio() / pass.taps_in_lane();
  const int64_t pixels = loaded_lanes(pass) / pass.inner;
  const double load = real(loaded_lanes(pass) / pass.lanes()) * line_taps(pass);
  ChunkShape best{1, real(pass.inner)};
  double least = INFINITY;
  // More taps for a load leave less room for the outputs to spread.
  for (int64_t loads = 1, per_load = taps; per_load > 0;
       per_load = std::min(per_load - 1, ceil_div(taps, ++loads))) {
    const int64_t room = pixels - 1 - (per_load - 1) * pass.window->step;
    if (room < 0) continue;
    const double lanes =
        std::min(real(pass.lanes()), (std::floor(real(room) / ratio) + 1) * real(pass.inner));
    const double cost = (real(ceil_div(taps, per_load)) * load + real(taps) + 2) / lanes;
    if (cost < least) least = cost, best = {per_load, lanes};
  }
  return best;
}

int64_t overread(const Pass& pass) {
  const bool shifts = pass.kernel->id == KernelId::shift || pass.kernel->id == KernelId::flat;
  if (!shifts || size_of(pass.signature.lanes) >= traits(pass.isa).narrowest_masked_load) return 0;
  return round_up((pass.window->unit_stride.kernel * pass.window->step * pass.inner + pass.lanes()) *
                      size_of(pass.signature.lanes),
                  64);
}

}  // namespace stridewise::impl::window
