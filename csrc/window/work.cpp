#include "window/work.hpp"

#include <cmath>

#include "window/piece.hpp"
#include "window/prefetch.hpp"

namespace stridewise::impl::window {
namespace {

/// The mean number of planes in flight. Those left over from whole groups go one by one.
double planes_at_once(const Pass& pass) {
  const double planes = rows_of(pass) / (pass.lines ? real(pass.lines->outputs) : 1);
  if (planes >= 4 * kPlanesAtOnce || has_bands(pass)) return kPlanesAtOnce;
  if (!pass.lines) return planes >= kPlanesAtOnce ? kPlanesAtOnce : 1;
  return std::max(planes, 1.0) /
         std::max(planes - (kPlanesAtOnce - 1) * std::floor(planes / kPlanesAtOnce), 1.0);
}

/// Fixed point takes several taps at a time, and a window may start anywhere in a fixed group.
int64_t listed_taps(const Pass& pass) {
  if (pass.pairs_by_permute()) return ceil_div(pass.window->taps, 2);
  return ceil_div(pass.window->taps - 1, pass.taps_in_lane()) + 1;
}

/// The vectors that `on_staged_rows` rearranges.
double staged_vectors(const Pass& pass) {
  return stages_rows(pass) ? real(volume(pass.in)) / real(pass.taps_in_lane() * pass.lanes()) : 0;
}

/// The share of its rows that a kernel along them makes. Where it grows by copies, it repeats the others.
double share_not_repeated(const Pass& pass) {
  const bool repeats = pass.signature.reduction == Reduction::copy ||
                       (pass.lines && pass.lines->taps == 1 && pass.signature.is_weighted &&
                        !traits(pass.isa).permutes_two_vectors);
  const bool is_short = !traits(pass.isa).has_masks && pass.window->outputs * pass.inner < 2 * pass.lanes();
  return pass.lines && repeats && !is_short ? std::min(pass.lines->ratio() + 0.25, 1.0) : 1;
}

}  // namespace

double instructions_per_tap(const Pass& pass) {
  switch (pass.signature.reduction) {
    case Reduction::max:
      return pass.signature.lanes == data_type::f64 || pass.signature.reads != pass.signature.lanes ? 1.5
                                                                                                    : 0.8;
    case Reduction::argmax: return 4;
    case Reduction::argmax_gradient:
      if (pass.kernel->id != KernelId::pixels) return 3;
      if (!traits(pass.isa).has_masks)
        return pass.window->is_stride2_gradient && pass.window->taps > 1 ? 8 : 3.5;
      return pass.signature.labels == data_type::u8 && pass.signature.lanes == data_type::f32 ? 1.5 : 3;
    case Reduction::copy: return 0.3;
    default:
      return pass.signature.digits *
             (pass.signature.reads == pass.signature.lanes || pass.is_fixed_point() ? 1 : 2);
  }
}

Work permute_work(const Pass& pass) {
  const int64_t taps = listed_taps(pass), vectors = pass.kernel->id == KernelId::permute2 ? 2 : 1;
  const ChunkShape shape = chunk_shape(pass, taps);
  const double chunks = rows_of(pass) * std::ceil(real(pass.window->outputs * pass.inner) / shape.lanes);
  const double loads = real(ceil_div(taps, shape.taps_per_load) * vectors) * line_taps(pass);
  const bool by_line = pass.has_labels();
  const double permutes = real(taps) * (by_line ? line_taps(pass) : std::min(line_taps(pass), 1.0));
  const bool shuffles = pass.pairs_by_permute() && traits(pass.isa).shuffles_bytes();
  const double per_permute = shuffles ? 0.2 : vectors == 2 && !traits(pass.isa).permutes_two_vectors ? 3 : 1;
  // With masks, one register of gradients and one of labels serve many taps at half the usual price.
  const bool is_dense_gradient = pass.signature.reduction == Reduction::argmax_gradient &&
                                 traits(pass.isa).has_masks && pass.window->period.outputs == 1;
  const double per_tap = (instructions_per_tap(pass) + per_permute) * (is_dense_gradient ? 0.5 : 1);

  const int64_t lines = pass.lines ? pass.lines->taps : 1;
  const bool is_f64 = pass.signature.lanes == data_type::f64;
  const bool unrolls_only_two =
      is_f64 || (pass.signature.lanes == data_type::f32 && pass.signature.reads != data_type::f32);
  const bool has_instance =
      !is_f64 || pass.signature.reduction == Reduction::copy ||
      (pass.signature.reduction == Reduction::sum && vectors == 2 && traits(pass.isa).permutes_two_vectors);
  const bool unrolls = has_instance && shape.taps_per_load == taps && (lines == 1 || lines == taps) &&
                       taps <= (planes_at_once(pass) > 1 && !unrolls_only_two ? kMostUnrolledTaps : 2);
  // Without masks, a row shorter than a load is put together from pieces.
  const bool has_pieces = !traits(pass.isa).has_masks && !pass.is_fixed_point() &&
                          pass.window->inputs * pass.inner < loaded_lanes(pass);
  const double piecing = !has_pieces ? 0 : pass.signature.labels == data_type::u8 ? 16 : 2;
  // Beyond L2, the rows of a gradient wait for their cache lines.
  const bool waits = pass.signature.reduction == Reduction::argmax_gradient &&
                     real(volume(pass.out)) * 4 > 2 * kLargestNearSource;
  // The loop over source rows is then not unrolled either, which tells in f64 and in resizing. Several planes
  // at once hide that, unless the height grows in f64, when rows are filtered again for each output.
  // At a growth of over four and a half, that tells even if the taps are unrolled.
  const bool refilters = is_f64 && pass.signature.reduction == Reduction::sum && lines == 1 && pass.lines &&
                         pass.lines->ratio() < 0.22;
  const bool is_lone = planes_at_once(pass) == 1,
             loops_twice = pass.lines && (!unrolls || refilters) &&
                           (is_f64 ? is_lone || pass.lines->ratio() < 1
                                   : is_lone && pass.lines->is_weighted && !pass.lines->is_box);
  // Where only the width shrinks, or a window has several lines, nearly every line is loaded for several
  // rows, from L2 at best.
  const bool reloads = vectors == 2 && lines > 1 && pass.lines->is_weighted &&
                       pass.signature.reads == pass.signature.lanes &&
                       ((pass.lines->ratio() < 1.3 && pass.window->ratio() > 1.3) ||
                        (lines > 2 && !pass.lines->is_box && traits(pass.isa).has_masks));
  // Rows without taps are only cleared, which in f64 is far quicker than those loops.
  const bool repeats_rows = planes_at_once(pass) == 1 || !traits(pass.isa).permutes_two_vectors;
  const double made = chunks * (repeats_rows ? share_not_repeated(pass) : 1),
               visited = made * (is_f64 ? std::min(line_taps(pass), 1.0) : 1);
  // Setting up a plane shows if it has only a few rows.
  const double entering = pass.lines ? 8 * rows_of(pass) / real(pass.lines->outputs) : 0;
  // A sparse copy fetches whole vectors for a few elements, and more slowly from each new slice of a volume.
  const bool is_sparse = pass.signature.reduction == Reduction::copy && pass.window->ratio() > 7 &&
                         real(volume(pass.in)) * size_of(pass.signature.lanes) > 2 * kLargestNearSource;
  const double fetching = reloads ? 1.5 : !is_sparse ? 1 : pass.layers ? 6 : 3;
  return {visited * ((2 + loads / real(vectors) + permutes) *
                         (loops_twice              ? 4
                          : unrolls && !has_pieces ? 1
                                                   : 2) /
                         planes_at_once(pass) +
                     piecing) +
              entering,
          made * loads * fetching + staged_vectors(pass),
          made * (permutes * per_tap + (by_line ? 0 : std::max(loads - 1, 0.0) * instructions_per_tap(pass))),
          chunks * (waits ? 3 : 1) + staged_vectors(pass)};
}

/// `visits` are the lines that it filters, `loads` their chunks, and `taps` those that are parts of vectors.
Work grow_work(const Pass& pass) {
  const double chunks =
      std::ceil(real(pass.window->outputs * pass.inner) / chunk_shape(pass, pass.window->taps).lanes);
  const bool copies = pass.signature.reduction == Reduction::copy;
  const double lines =
      rows_of(pass) * (std::max(pass.lines->ratio(), 0.5) + (copies ? 0 : 2 / real(pass.lines->outputs)));
  const double parts = pass.window->inputs * pass.inner < pass.lanes()         ? chunks
                       : pass.window->outputs * pass.inner % pass.lanes() != 0 ? 1
                                                                               : 0;
  // A copy has one permute and no product.
  const double share = copies ? 0.4 : 1;
  return {lines, lines * chunks * share, lines * parts, rows_of(pass) * chunks * share};
}

Work shift_work(const Pass& pass) {
  const double chunks = rows_of(pass) * real(ceil_div(pass.window->outputs * pass.inner, pass.lanes()));
  const double taps = chunks * real(pass.window->unit_stride_taps);
  return {(2 * chunks + taps) / planes_at_once(pass), taps, taps * instructions_per_tap(pass), chunks};
}

Work flat_work(const Pass& pass) {
  const int64_t rows = pass.lines->outputs;
  const double chunks =
      rows_of(pass) / real(rows) * real(rows * pass.window->outputs * pass.inner / pass.lanes() + 2);
  const double lines = real(pass.lines->unit_stride_taps), taps = real(pass.window->unit_stride_taps);
  const bool has_constant_shifts = traits(pass.isa).specialises && pass.lanes() == 8 && lines == taps &&
                                   (taps == 3 || taps == 5) && pass.window->step * pass.inner == 1;
  const double per_permute = traits(pass.isa).permutes_two_vectors || has_constant_shifts ? 1 : 3;
  return {chunks * (2 + lines + taps) / planes_at_once(pass), chunks * lines,
          chunks * ((lines + taps) * instructions_per_tap(pass) + (taps - 1) * per_permute), chunks};
}

Work spread_work(const Pass& pass) {
  const double stores = rows_of(pass) * real(round_up(pass.window->outputs, 2 * pass.lanes()) / pass.lanes());
  const double taps = stores * pass.window->mean_taps * line_taps(pass);
  // The rows at a plane's edges take a slower loop. Under four taps, labels do not fit in registers either.
  const double edges = rows_of(pass) / real(pass.lines->outputs) * (pass.lines->mean_taps - 1);
  // So do all rows if padding makes each pair straddle two windows of two rows.
  const bool straddles =
      pass.lines->taps == 1 && pass.lines->mean_taps > 0.75 && pass.lines->padding % 2 == 0;
  return {rows_of(pass) + stores * (pass.window->mean_taps > 1.6 ? 1.5 : 0.5) + 25 * std::max(edges, 0.0) +
              (straddles ? 4 * stores : 0),
          taps * size_of(pass.signature.labels) / 8, taps, stores};
}

Work halve_work(const Pass& pass) {
  const double stores = rows_of(pass) * real(ceil_div(pass.window->outputs, pass.lanes()));
  return {rows_of(pass), 2 * stores * line_taps(pass), 0, stores};
}

/// `visits` are calls for a row or a line, `loads` the narrow loads, and `stores` the vectors of two lines
/// that are blended.
Work sample_work(const Pass& pass) {
  const int64_t taps = round_up(pass.window->taps, 2);
  // In a gradient the number of lines varies, and only a full set is blended as it is loaded.
  const bool blends_after =
      pass.lines && !pass.layers && (keeps_lines(pass) || std::abs(line_taps(pass) - real(taps)) > 0.25);
  const double rows = rows_of(pass),
               filtered = blends_after ? rows * std::min(pass.lines->ratio(), line_taps(pass))
                                       : rows * (pass.layers ? pass.layers->mean_taps : 1),
               read = blends_after ? filtered : rows * line_taps(pass);
  const int64_t in_vector =
      kLargestSampledPixel * 8 / size_of(pass.signature.lanes) / (pass.inner == 3 ? 4 : pass.inner);
  // Three channels are packed, and end a row with slower loads.
  const double vectors = real(ceil_div(pass.window->outputs, in_vector) + (pass.inner == 3 ? 2 : 0));
  const double widening = pass.signature.reads != pass.signature.lanes ? 1.3 : 0,
               loads = real(taps == 4 && in_vector == 8 ? 5 : std::max<int64_t>(in_vector, 2)) + widening;
  const double blended =
      blends_after || pass.layers || pass.signature.writes != pass.signature.lanes ? rows : 0;
  return {filtered + blended, read * vectors * loads * real(taps) / 2,
          filtered * vectors * (real(taps) + (pass.inner == 3 ? 0.5 : 0)),
          blended * real(ceil_div(pass.window->outputs * pass.inner, pass.lanes())) *
              (blends_after ? line_taps(pass) : 1) / 2};
}

Work ramp_work(const Pass& pass) {
  const int64_t pixels = ramp_pixels(pass, 2);
  const double vectors = rows_of(pass) * real(ceil_div(pass.window->outputs, pixels)),
               taps = vectors * real(pass.window->ramp.taps());
  return {rows_of(pass), taps * (ramp_pixels(pass, 1) < pixels ? 2 : 1), taps, vectors};
}

Work ladder_work(const Pass& pass) {
  const double levels = std::ceil(std::log2(real(pass.window->unit_stride_taps) / 6) / 2) + 1;
  const double vectors =
      rows_of(pass) *
      (real((pass.window->outputs + pass.window->extent() / 2) * pass.inner) / real(pass.lanes()) + 2);
  return {rows_of(pass) * levels, vectors * 5 * levels, vectors * 5 * levels * instructions_per_tap(pass),
          vectors * (levels + 2)};
}

Work scan_work(const Pass& pass) {
  const double vectors =
      rows_of(pass) *
      (real((pass.window->outputs + pass.window->extent() / 2) * pass.inner) / real(pass.lanes()) + 1);
  return {rows_of(pass) / planes_at_once(pass), 3 * vectors, vectors * (8 + 8 / planes_at_once(pass)),
          vectors};
}

Work dot_work(const Pass& pass) {
  const int64_t per_vector = pass.lanes() / pass.inner;
  const double pixels = rows_of(pass) * real(pass.window->outputs),
               vectors = real(ceil_div(listed_taps(pass), per_vector));
  // Without masks, an output's last few narrow elements are put together from pieces.
  const bool has_pieces = !traits(pass.isa).has_masks && size_of(pass.signature.reads) < 4 &&
                          !pass.is_fixed_point() && pass.lanes() % pass.inner != 0;
  return {pixels * ((2 + vectors) / planes_at_once(pass) + (has_pieces ? 16 : 0)),
          pixels * vectors + staged_vectors(pass),
          pixels * (vectors + 2 * std::ceil(std::log2(real(per_vector)))) * instructions_per_tap(pass),
          pixels + staged_vectors(pass)};
}

/// `visits` are the vectors of totals, and `stores` their updates.
Work total_work(const Pass& pass) {
  const int64_t width = totalled_pixels(pass.inner, pass.lanes()) * pass.inner;
  const double outputs = rows_of(pass) * real(pass.window->outputs),
               vectors = outputs * pass.window->mean_taps * real(pass.inner) / real(pass.lanes());
  return {outputs * real(2 * width / pass.lanes() + pass.inner / 2 + 8), vectors,
          vectors * instructions_per_tap(pass), vectors / real(totalled_rows(width, pass.lanes()))};
}

Work across_rows_work(const Pass& pass) {
  const double groups = std::ceil(rows_of(pass) / real(pass.lanes())),
               pixels = groups * real(pass.window->outputs);
  if (!pass.is_fixed_point()) {
    // Floats are transposed four to a quarter, and have no pairs of taps. Narrow pixels share their visits.
    const double vectors = pixels * real(pass.inner);
    return {pixels * (pass.inner > 2 ? 1.5 : 0.75), groups * real(pass.window->inputs * pass.inner) * 4,
            vectors * pass.window->mean_taps * 3.5, vectors * 0.9};
  }
  const int64_t in_quarter = 4 / pass.inner * 4 / size_of(pass.signature.reads);
  return {pixels, groups * real(pass.window->inputs) * 4 / real(in_quarter),
          pixels * real(listed_taps(pass) * pass.inner) *
              (pass.signature.digits == 3 ? 3 : 1.5 * pass.signature.digits),
          pixels * real(pass.inner)};
}

Work strided_work(const Pass& pass) {
  const int64_t pixels = pixels_in_reach(pass) * traits(pass.isa).vector_bytes / shuffle_reach(pass.isa);
  const double vectors = rows_of(pass) * real(ceil_div(pass.window->outputs, pixels));
  const bool unrolls = pass.lines && pass.lines->taps == 2 && pass.window->taps == 2;
  return {rows_of(pass), vectors * line_taps(pass),
          vectors * line_taps(pass) * real(pass.window->taps) * (unrolls ? 1 : 2), vectors};
}

/// `taps` counts the loads under a mask, in the vectors at a row's ends.
Work tree_work(const Pass& pass) {
  const Axis& axis = *pass.window;
  const int64_t vectors = ceil_div(axis.outputs, pass.lanes()), stride = axis.period.inputs;
  const int64_t overhang = (std::max(axis.outputs, pass.lanes()) - 1) * stride - axis.padding - axis.inputs +
                           (stride == 2 ? axis.taps : std::max<int64_t>(axis.taps, 4));
  const int64_t masked = std::min(vectors, int64_t{axis.padding > 0} + int64_t{overhang > 0});
  const double loads =
      rows_of(pass) * line_taps(pass) *
      real(stride == 2 ? round_up(axis.taps, 2) : (stride == 3 ? 3 : 2) * round_up(axis.taps, 4));
  return {rows_of(pass), loads * real(vectors), loads * real(masked), rows_of(pass) * real(vectors)};
}

Work shuffle_work(const Pass& pass) {
  const double pixel = real(pass.inner * size_of(pass.signature.lanes)), ratio = pass.window->ratio();
  const double width = traits(pass.isa).vector_bytes, bytes = std::clamp(2 * width / ratio, pixel, width);
  // A narrow vector holds the whole windows of only a few wide pixels.
  const bool leaves_pixels = !traits(pass.isa).has_masks && pass.window->taps > 1 && 8 * pixel > width;
  const double chunks =
      rows_of(pass) * std::ceil(real(pass.window->outputs) * pixel / bytes) * (leaves_pixels ? 2 : 1);
  const double made = chunks * share_not_repeated(pass);
  // Without masks, a row shorter than the two loads comes in pieces.
  const bool is_short = !traits(pass.isa).has_masks && real(pass.window->inputs) * pixel < 2 * width;
  // Loads that give only a few pixels wait for the cache.
  const double fetching = pass.signature.reduction == Reduction::copy && ratio > 7 ? 2.5 : 1;
  return {rows_of(pass) * (is_short ? 2 : 1), 2 * made * fetching,
          made * real(shuffle_rounds(pass) * pass.window->taps), chunks};
}

Work gather_work(const Pass& pass) {
  const double rows = rows_of(pass), vectors = rows * real(ceil_div(pass.window->outputs, pass.lanes()));
  const double lines =
      pass.is_fixed_point() && !pass.rounding_order.is_width_first ? 2 : std::min(pass.lines->ratio(), 2.0);
  return {4 * rows + real(pass.window->outputs), vectors * lines, vectors * lines * real(pass.inner) / 2,
          vectors * real(pass.inner)};
}

Work blend_work(const Pass& pass) {
  const double pixels = rows_of(pass) * real(pass.window->outputs),
               vectors = pixels * real(ceil_div(pass.inner, step_across(pass)));
  return {pixels, vectors * (pass.layers ? 8 : pass.lines ? 4 : 2), rows_of(pass), vectors};
}

ChunkShape chunk_shape(const Pass& pass, int64_t taps) {
  // The positions that a tap covers.
  const int64_t covered = pass.pairs_by_permute() ? 2 : 1;
  const double ratio = pass.window->ratio() * real(covered) / pass.taps_in_lane();
  const int64_t pixels = loaded_lanes(pass) / pass.inner;
  const double load = real(loaded_lanes(pass) / pass.lanes() / covered) * line_taps(pass);
  // From the first window's start to the last one's. In a short row, the ratio overrates it.
  const Axis& axis = *pass.window;
  const int64_t spread =
      axis.is_box && axis.period.outputs == 1
          ? std::min((axis.outputs - 1) * axis.period.inputs, axis.inputs - (axis.taps + 1) / 2)
          : INT64_MAX;
  ChunkShape best{1, real(pass.inner)};
  double least = INFINITY;
  // More taps for a load leave less room for the outputs to spread.
  for (int64_t loads = 1, per_load = taps; per_load > 0;
       per_load = std::min(per_load - 1, ceil_div(taps, ++loads))) {
    const int64_t room = pixels - covered - (per_load - 1) * covered * pass.window->step;
    if (room < 0) continue;
    const double outputs = spread <= room ? real(axis.outputs) : std::floor(real(room) / ratio) + 1,
                 lanes = std::min(real(pass.lanes()), outputs * real(pass.inner));
    const double cost = (real(ceil_div(taps, per_load)) * load + real(taps) + 2) / lanes;
    if (cost < least) least = cost, best = {per_load, lanes};
  }
  return best;
}

double table_bytes(const Pass& pass) {
  const Axis& axis = *pass.window;
  if (pass.kernel->tables != Tables::by_lane)
    return real(axis.outputs) * (12 + (axis.is_weighted ? 4 * axis.mean_taps : 0));
  const bool permutes = pass.kernel->work == permute_work;
  return 4 * real(axis.outputs * pass.inner) * real(listed_taps(pass) + 1) *
         (permutes ? real(pass.lanes()) / chunk_shape(pass, listed_taps(pass)).lanes : 1);
}

}  // namespace stridewise::impl::window
