// The counts of the kernels whose lanes lie across their axis: `rows`, `pixels` and `van_herk`.
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// The cost of a load from L2, relative to one from L1.
constexpr double kRereading = 2.5;
/// The cost of a store in a pattern with gaps, relative to a sequential one.
constexpr double kStoreWithGaps = 2.5;

/// Whether `pixels` has an instance for the number of its taps. Its 3 x 3 means of f32 volumes do not count:
/// they wait for their many rows as the loop does.
bool is_unrolled(const Pass& pass) {
  if (pass.signature.reduction == Reduction::copy) return true;
  const int64_t layers = pass.layers ? pass.layers->taps : 1, taps = pass.window->taps;
  const Signature& s = pass.signature;
  const bool has_masks = traits(pass.isa).has_masks, grows = pass.window->ratio() < 1;
  // As `kMostMixed` in the kernel.
  const bool is_maximum = s.reduction == Reduction::max || s.reduction == Reduction::argmax;
  const bool is_common = !s.is_weighted && s.labels != data_type::s64;
  const int64_t most_mixed = is_maximum || s.reads != data_type::f32 ? 0 : has_masks && is_common ? 3 : 2;
  // As `kUnrollsLongLine`.
  if (!has_masks && traits(pass.isa).specialises && s.labels == data_type::u8 && s.reads == data_type::f32 &&
      taps == 3 && line_taps(pass) == 1)
    return true;
  // As `find_slider` and `suits_two_taps`.
  if (has_masks && s.reads == data_type::bf16 && s.writes == s.reads && interpolates(*pass.window) &&
      pass.lines->taps == 1 && layers == 1 && pass.inner >= pass.lanes())
    return true;
  // In the gradient of an odd window at a stride of 2, counts alternate. In that of a resizing they vary.
  const bool is_mixed =
      taps != pass.lines->taps || ((grows || s.is_weighted) && pass.window->mean_taps < real(taps) - 0.25);
  if (is_mixed &&
      std::max(taps, pass.lines->taps) > std::min(most_mixed, std::min(taps, pass.lines->taps) + 1))
    return false;
  if (s.reads == data_type::f64)
    return has_masks && s.reduction == Reduction::sum && taps <= 2 && layers == 1;
  if (s.reads == data_type::bf16) {
    return has_masks && s.writes == s.reads && taps <= (s.is_weighted || is_maximum ? 2 : 3) &&
           (layers <= 2 || !s.is_weighted);
  }
  const int64_t most = layers == 1 ? (grows && pass.window->is_weighted ? 4 : 3) : layers == 2 ? 2 : 0;
  if (s.lanes == data_type::u8) return !has_masks && layers == 1 && taps <= most;
  return (s.reads == data_type::f32 || s.lanes == data_type::u16) && taps <= most;
}

/// Whether `rows` runs `two_tap_rows` on a signal. In a picture that grows, `pixels` is quicker still.
bool has_two_tap_loop(const Pass& pass) {
  const Signature& s = pass.signature;
  return pass.kernel->id == KernelId::rows && pass.axis == kWidth && pass.out[kHeight] == 1 &&
         interpolates(*pass.window) && s.lanes == data_type::f32 && s.reads == s.writes &&
         pass.inner <= kLongestTwoTapPixel;
}

/// Whether it is the gradient of a global mean on planes, for which `rows` runs `filled_rows`.
bool fills_rows(const Pass& pass) {
  const Signature& s = pass.signature;
  return pass.kernel->id == KernelId::rows && pass.axis == kWidth && pass.inner == 1 &&
         pass.window->inputs == 1 && pass.window->mean_taps > 0.99 && pass.window->outputs > 1 &&
         s.reduction == Reduction::sum && s.is_weighted && is_float(s.reads) && s.writes == s.lanes &&
         !pass.divides() && (traits(pass.isa).specialises || s.reads == s.lanes);
}

/// Whether taking neighbouring outputs together lowers the price of `pixels`. Wider pixels are grouped too,
/// but gain as much by it in `rows`.
bool groups_outputs(const Pass& pass) {
  if (pass.signature.reads != data_type::f32 || pass.inner > 2 * pass.lanes()) return false;
  if (pass.window->period.outputs == 1) return line_taps(pass) > 1;
  return traits(pass.isa).has_masks && sweeps_phases(pass) && pass.window->outputs >= 64;
}

/// Whether `sliding_pixels` grows a picture of whole vectors, with little to set up for each pixel.
bool slides_lightly(const Pass& pass) {
  const bool is_linear = pass.signature.is_weighted && pass.window->taps <= 2 &&
                         (pass.window->taps == 1 || pass.inner > 2 * pass.lanes());
  return pass.lines && !pass.layers && is_unrolled(pass) && pass.window->ratio() < 1 &&
         pass.inner >= pass.lanes() && (pass.signature.reduction == Reduction::copy || is_linear);
}

/// Whether narrow pixels are stored a phase at a time, too far apart for the hardware to fetch their lines
/// ahead. `pixels` repeats a sum in order.
bool stores_with_gaps(const Pass& pass) {
  return pass.axis == kWidth && pass.window->taps == 1 && pass.window->period.outputs > 4 &&
         pass.window->period.inputs == 1 && pass.inner <= kVectorsAtOnce * pass.lanes() &&
         (!pass.lines || pass.has_labels());
}

/// Whether it makes several rows from the same few, which stay in L1 and leave the CPU only the stores to
/// wait for.
bool blends_near_rows(const Pass& pass) {
  return pass.axis == kHeight && pass.window->ratio() < 0.6 && pass.signature.is_weighted &&
         !pass.is_fixed_point();
}

/// Whether it is a mean or a maximum, under a window too large to unroll.
bool is_large_pooling(const Pass& pass) {
  const Signature& s = pass.signature;
  return (s.reduction == Reduction::sum || s.reduction == Reduction::max) && !s.is_weighted &&
         pass.window->taps > 3 && pass.window->ratio() >= 1;
}

/// Whether it loops over one line of taps that have no weights, and most of which it has just
/// read. Each then costs little more than its load.
bool has_plain_loop(const Pass& pass) {
  const Signature& s = pass.signature;
  const bool is_plain = pass.lines
                            ? line_taps(pass) == 1 && s.lanes != data_type::f64 && s.reads != data_type::f32
                            : pass.kernel->id == KernelId::rows && s.reads == data_type::f32;
  return is_plain && pass.window->unit_stride_taps > (pass.lines ? 1 : 3) && !s.is_weighted &&
         (s.reduction == Reduction::sum || s.reduction == Reduction::max);
}

/// Whether `pixels` is priced as leaving most outputs to `wide_windows`, which has little to set up for each.
/// On AVX-512 that also takes wider pixels, which `looped_tap` prices.
bool has_wide_loop(const Pass& pass) {
  const Signature& s = pass.signature;
  return pass.lines && traits(pass.isa).specialises && !is_unrolled(pass) &&
         (s.reduction == Reduction::sum || s.reduction == Reduction::max) && !s.is_weighted &&
         s.reads == data_type::f32 && s.writes == data_type::f32 && !pass.clamp.applies &&
         pass.inner >= pass.lanes() && pass.inner <= kLongestOverlappedPixel &&
         pass.window->period.outputs == 1 && pass.window->period.inputs > 1 && pass.window->outputs >= 8;
}

/// What a tap counts for in the loop of `pixels`. The prices were fitted to small windows, and overrate the
/// many taps of a large one on wide pixels, as long as L1 holds them and they do not crowd into a few sets.
double looped_tap(const Pass& pass) {
  const int64_t pitch = pass.inner * size_of(pass.signature.reads);
  const double window_bytes = real(pass.window->taps) * line_taps(pass) * real(pitch);
  const bool is_cached = window_bytes <= real(kLargestInL1) && pitch % 2048 != 0;
  if (has_wide_loop(pass)) return pass.layers ? 1.4 : 1.15;
  if (!is_large_pooling(pass) || pass.layers || line_taps(pass) <= 1 || !is_cached) return 1.3;
  return pass.inner > kLongestOverlappedPixel && pass.signature.reads == data_type::f32 ? 1 : 1.3;
}

/// Whether a pass down the height fetches its overlapping rows again, since a window of them outgrows L1.
bool rereads_rows(const Pass& pass) {
  return pass.kernel->id == KernelId::rows && pass.axis == kHeight && is_large_pooling(pass) &&
         pass.signature.reads == data_type::f32 && real(pass.window->taps) > pass.window->ratio() &&
         real(pass.window->taps) * real(pass.inner * size_of(pass.signature.reads)) > real(kLargestInL1);
}

/// The effective taps of an output: the number that would take the same time in a plain loop.
double across_taps(const Pass& pass) {
  const Axis& axis = *pass.window;
  if (pass.kernel->id == KernelId::van_herk) return 2 * axis.ratio() + 1;
  if (!pass.lines) return axis.mean_taps;
  // Where a picture grows, `pixels` reads a source pixel once for all the outputs around it.
  if (is_unrolled(pass) && !pass.layers && !axis.is_box && axis.ratio() < 1)
    return axis.mean_taps * (1 + axis.ratio() * line_taps(pass)) / 2;
  return axis.mean_taps * line_taps(pass) * (is_unrolled(pass) ? 1 : looped_tap(pass));
}

/// The share of the outputs that `rows` and `pixels` process as one contiguous run: see `is_one_run` in the
/// kernels.
double share_in_run(const Pass& pass) {
  const Axis& axis = *pass.window;
  if (pass.axis != kWidth || pass.kernel->tables == Tables::shared) return 0;
  if (axis.is_uniform && axis.is_weighted && !pass.lines) return axis.period.inputs == 1 ? 1 : 0;
  if (axis.unit_stride_taps == 0 || axis.period.outputs != 1 || axis.taps > kMostRegularTaps) return 0;
  const int64_t edges = std::max<int64_t>(axis.padding, 0) * (axis.is_weighted ? 4 : 2);
  return std::max(1 - real(edges) / real(axis.outputs), 0.0);
}

bool loops_over_taps(const Pass& pass) { return pass.lines && !is_unrolled(pass); }

double groups_in_pixel(const Pass& pass) {
  return real(ceil_div(pass.inner, step_across(pass) * kVectorsAtOnce));
}

/// Without masks, an unrolled loop over outputs that repeat finds its taps once for the whole row.
double per_repeated_tap(const Pass& pass) {
  return pass.lines && is_unrolled(pass) && !pass.has_labels() && !traits(pass.isa).has_masks ? 0.05 : 0.25;
}

/// The visits that an output counts for, and each of its taps. A plain loop has 1 and 1/4. The other figures
/// are those that chose the quickest plans among random cases timed on a Zen 5 and, without masks, a Zen 3.
struct Overhead {
  double setting_up, per_tap;
};

Overhead overhead_of_loop(const Pass& pass, bool has_runs) {
  const int64_t step = step_across(pass);
  const double groups = groups_in_pixel(pass);
  const bool loops = loops_over_taps(pass);
  double per_tap = has_plain_loop(pass) ? 0.08 : 0.25;
  double setting_up = 1 + real(pass.inner / step % kVectorsAtOnce) / 4 / groups;
  if (has_two_tap_loop(pass)) {
    // The stores of tiny pixels overlap, which is slow under a mask.
    setting_up = pass.inner <= kLargestSampledPixel ? 0.4 : 0, per_tap = 0.1;
    // Growth converts each pixel again for every output that reads it.
    if (pass.signature.reads == data_type::bf16 && pass.window->ratio() < 0.6 && traits(pass.isa).has_masks)
      setting_up += 0.25 + 0.25 * real(pass.inner) / real(step);
  } else if (has_short_line_loop(pass) || (!pass.lines && sweeps_phases(pass)) || has_wide_loop(pass)) {
    setting_up = 0.4, per_tap = pass.lines && pass.inner <= 2 * step ? 0.01 : 0.06;
  } else if (!pass.lines && pass.signature.lanes == data_type::f32 && size_of(pass.signature.writes) == 1) {
    // Rounding floats to bytes has no unrolled loop.
    setting_up += 1;
  } else if (has_runs || (loops && !groups_outputs(pass))) {
    setting_up += has_runs && pass.lines ? 3 : 1;
  } else if (slides_lightly(pass)) {
    setting_up = (pass.window->taps == 1 ? 0.15 : 0.7) * (groups > 1 ? 2 : 1);
  } else if (pass.inner <= 2 * step) {
    // Pixels of up to two vectors have loops of their own.
    const bool repeats_a_pixel =
        pass.lines && pass.window->taps == 1 &&
        (pass.signature.reduction == Reduction::sum ||
         (pass.signature.reduction == Reduction::copy && pass.window->ratio() < 0.2));
    setting_up =
        pass.window->period.outputs == 1 || pass.window->is_stride2_gradient || repeats_a_pixel ? 0.3 : 0.6;
    // Shrinking a signal by copies only moves each pixel.
    if (pass.lines && pass.signature.reduction == Reduction::copy && pass.in[kHeight] == 1 &&
        pass.window->ratio() > 1 && traits(pass.isa).has_masks)
      setting_up = 0.1;
    // Without masks, the unrolled loop of `rows` finds its taps once for a whole signal.
    if (!pass.lines && pass.window->period.outputs == 1 && pass.window->taps <= kMostUnrolledTaps &&
        pass.signature.reads == data_type::f32 && !traits(pass.isa).has_masks)
      per_tap = 0.1;
    if (pass.lines && !loops && pass.inner >= step) {
      if (pass.window->period.outputs == 1 || pass.window->period.outputs == 2)
        setting_up = 0.3, per_tap = per_repeated_tap(pass);
      if (pairs_images(pass)) setting_up /= 2;
    }
  }
  if (pass.lines && !loops && pass.inner > 2 * step && sweeps_phases(pass) &&
      ((pass.has_labels() && pass.window->taps == 1) || pass.window->is_stride2_gradient))
    setting_up *= pass.window->outputs < 32 ? 0.9 : 0.6, per_tap = 0.15;
  return {setting_up, per_tap};
}

/// Corrects for windows that their loop takes more slowly or quickly than most.
Overhead with_odd_windows(const Pass& pass, Overhead overhead) {
  double& setting_up = overhead.setting_up;
  // `rows` has no loop for a lone tap, as in the gradient of means that do not overlap.
  if (!pass.lines && pass.axis == kWidth && pass.window->taps == 1 && pass.window->ratio() < 1 &&
      pass.signature.reduction == Reduction::sum)
    setting_up += 0.7;
  // The windows of a volume's gradient are too small and too varied for the loop over layers.
  if (pass.layers && pass.layers->taps > 1 && pass.window->is_stride2_gradient &&
      pass.signature.reduction == Reduction::sum)
    setting_up += 3.5;
  // In f64, neither a small window nor its edges are unrolled.
  if (loops_over_taps(pass) && pass.signature.lanes == data_type::f64 && pass.window->is_stride2_gradient &&
      traits(pass.isa).has_masks)
    setting_up += 0.5;
  // Each of a tiny pixel's taps loads a whole vector, which mostly straddles two cache lines.
  if (pass.layers && pass.signature.is_weighted && pass.inner <= kLargestSampledPixel) setting_up += 4;
  // The gradient of windows that do not overlap is one loop for each phase.
  if (pass.signature.reduction == Reduction::argmax_gradient && pass.lines && !loops_over_taps(pass) &&
      pass.window->taps == 1 && traits(pass.isa).has_masks &&
      pass.inner <= kVectorsAtOnce * step_across(pass))
    setting_up *= 0.45;
  // Towards the corners, inputs lie under ever fewer windows, and are set up one by one.
  if (pass.signature.reduction == Reduction::argmax_gradient && pass.lines) {
    const auto edge_share = [](const Axis& axis) { return real(axis.taps - 1) / real(axis.inputs); };
    setting_up += 12 * edge_share(*pass.window) * edge_share(*pass.lines);
  }
  // `pixels` stores wide pixels in parts. On a signal far beyond L2, that costs more than the loads that it
  // saves.
  if (pass.signature.reduction == Reduction::copy && pass.lines && pass.out[kHeight] == 1 &&
      groups_in_pixel(pass) > 1 &&
      real(volume(pass.out)) * size_of(pass.signature.writes) > 8 * kLargestNearSource)
    setting_up *= 2;
  return overhead;
}

Overhead with_partial_vectors(const Pass& pass, Overhead overhead) {
  const int64_t step = step_across(pass);
  auto& [setting_up, per_tap] = overhead;
  // Without masks, a partial vector of f64 is slow to load and to store, and no specialised loop hides that.
  if (pass.signature.lanes == data_type::f64 && pass.inner < step && !traits(pass.isa).has_masks)
    setting_up += 2;
  // Without masks, a partial vector of narrow elements or of byte labels is assembled piecewise for every
  // tap.
  if (pass.inner % step != 0 && pass.inner < (loops_over_taps(pass) ? kVectorsAtOnce : 1) * step &&
      !traits(pass.isa).has_masks) {
    if (pass.signature.labels == data_type::u8) per_tap += 2;
    // Only the last few pixels of a row cannot be widened.
    const bool widens = widens_pixels(pass);
    const double share =
        widens ? std::min(real(ceil_div(step, pass.inner)) / real(pass.window->outputs), 1.0) : 1;
    if (size_of(pass.signature.reads) < 4) setting_up += 2 * share, per_tap += share;
    // Maxima of bytes and fixed point have lean loops, and short means of bytes unrolled ones.
    if (widens && (pass.is_fixed_point() || pass.signature.lanes == data_type::u8))
      setting_up *= 0.6, per_tap *= 0.6;
    else if (widens && (pass.signature.lanes != data_type::u16 || pass.window->taps > 3))
      setting_up += 1.2, per_tap += 0.1;
  }
  return overhead;
}

}  // namespace

Work across_work(const Pass& pass) {
  if (fills_rows(pass)) return {rows_of(pass), 0, 0, real(volume(pass.out)) / real(pass.lanes())};
  const int64_t step = step_across(pass);
  const double all = rows_of(pass) * real(pass.window->outputs), pixels = all * (1 - share_in_run(pass));
  const double runs = pixels < all ? rows_of(pass) : 0,
               in_runs = (all - pixels) * real(pass.inner) / real(step) + runs / 2;
  const double vectors = pixels * real(ceil_div(pass.inner, step)) + in_runs, taps = across_taps(pass);
  // A vector of bytes has four of sums, each with half as many taps. A lone vector waits for every tap.
  const double width = pass.is_fixed_point() ? 4 : 1, groups = groups_in_pixel(pass);
  const bool loops = loops_over_taps(pass);
  const auto [setting_up, per_tap] =
      with_partial_vectors(pass, with_odd_windows(pass, overhead_of_loop(pass, runs > 0)));
  // Narrow vectors make many groups, and those after a position's first have little to set up.
  const bool has_cheap_later_groups =
      !traits(pass.isa).has_masks && pass.kernel->tables != Tables::shared && !loops;
  const double visits = has_cheap_later_groups ? 1 + (groups - 1) / 3 : groups;
  // Masked loads of gradients and of labels straddle cache lines, for each of several windows.
  const bool straddles = pass.signature.reduction == Reduction::argmax_gradient &&
                         traits(pass.isa).has_masks && pass.inner > step && pass.inner % step != 0 &&
                         pass.window->mean_taps > 1.6;
  // Each plane is entered on its own, which shows if it has only a few outputs.
  const double planes = pass.lines && pass.inner < step && !traits(pass.isa).has_masks
                            ? rows_of(pass) / real(pass.lines->outputs)
                            : 0;
  return {(pixels * visits + runs) * (setting_up + taps * per_tap) + 4 * planes +
              in_runs / kVectorsAtOnce *
                  ((loops ? 2 : 0.5) + taps * (has_plain_loop(pass) ? per_tap : per_repeated_tap(pass))),
          vectors * taps *
              (straddles            ? (line_taps(pass) > 1 ? 2 * kRereading : 2)
               : rereads_rows(pass) ? kRereading
                                    : 1),
          vectors * taps * instructions_per_tap(pass) * width,
          vectors * width *
              (stores_with_gaps(pass)   ? kStoreWithGaps
               : blends_near_rows(pass) ? 0.2
                                        : 1)};
}

/// It walks down the axis a few vectors wide, an order that hardware prefetchers do not follow.
Work van_herk_work(const Pass& pass) {
  Work work = across_work(pass);
  if (real(volume(pass.in)) * size_of(pass.signature.reads) > kLargestNearSource) work.loads *= 5;
  // Along the width it is mostly the last pass, and then stores in that order to a result beyond the cache.
  if (pass.axis == kWidth && real(volume(pass.out)) * size_of(pass.signature.writes) > 8 * kLargestNearSource)
    work.stores *= 6;
  if (traits(pass.isa).has_masks) return work;
  // Narrow vectors take more walks, each of which waits for memory.
  if (real(volume(pass.in)) * size_of(pass.signature.reads) > 8 * kLargestNearSource) work.loads *= 2;
  // It has no loop of its own for narrow pixels, and each walk starts with a window of its own.
  const double walks = rows_of(pass) * real(ceil_div(pass.inner, kVectorsAtOnce * pass.lanes()));
  const bool has_part = pass.inner % pass.lanes() != 0 && pass.inner < kVectorsAtOnce * pass.lanes();
  work.visits = std::max(work.visits, walks * real(pass.window->outputs) * (has_part ? 3 : 2.1)) +
                2 * walks * real(pass.window->taps);
  // A partial vector of bytes or shorts is a call for each load and store.
  if (has_part && size_of(pass.signature.lanes) < 4) work.visits *= 2.5;
  return work;
}

}  // namespace stridewise::impl::window
