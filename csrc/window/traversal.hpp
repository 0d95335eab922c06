// Predicts which of its loops a kernel will take for a pass, and their shapes, for costs, tables and calls.
// The kernel decides for itself, so a change there needs the same here.
#pragma once

#include "window/catalogue.hpp"

namespace stridewise::impl::window {

inline bool is_flat(const Pass& pass) { return pass.kernel->fusing == Fusing::whole_planes; }

inline bool is_by_channel(const Pass& pass) { return pass.kernel->lanes == Lanes::by_channel; }

/// Whether `pixels` takes two images at a time, since a pixel is just one narrow vector.
inline bool pairs_images(const Pass& pass) {
  return pass.kernel->id == KernelId::pixels && !traits(pass.isa).has_masks && pass.inner == pass.lanes() &&
         pass.out[kBatch] > 1 && pass.window->taps < 4;
}

/// Whether the pass pools narrow pixels at a stride, and most of its outputs take the loop for `is_short`
/// windows.
inline bool has_short_line_loop(const Pass& pass) {
  const Axis& axis = *pass.window;
  const Signature& s = pass.signature;
  return pass.kernel->id == KernelId::rows && traits(pass.isa).specialises &&
         (s.reduction == Reduction::sum || s.reduction == Reduction::max) && !s.is_weighted &&
         s.reads == data_type::f32 && s.writes == data_type::f32 && pass.inner <= kLongestOverlappedPixel &&
         axis.period.outputs == 1 && axis.period.inputs > 1 && axis.outputs >= 8 && !pass.clamp.applies &&
         axis.taps > kMostUnrolledTaps && axis.taps <= kMostOverlappedTaps;
}

/// Whether `pixels` takes large windows of f32 a few rows at a time, as `reduce_by_row_groups` does.
inline bool goes_by_row_groups(const Pass& pass) {
  return traits(pass.isa).has_masks && !pass.has_labels() && pass.inner >= pass.lanes() &&
         pass.inner <= kVectorsAtOnce * pass.lanes() &&
         pass.window->ratio() >= static_cast<double>(pass.window->taps);
}

/// The elements that a kernel across its axis takes in one vector.
inline int64_t step_across(const Pass& pass) {
  return pass.is_fixed_point() ? traits(pass.isa).vector_bytes : pass.lanes();
}

/// Whether a kernel across its axis is told that narrow pixels are a whole vector. Without masks, a part of a
/// vector of narrow elements is loaded and stored in pieces, and `blend` would take two halves. What spills
/// over a pixel is overwritten by the next.
inline bool widens_pixels(const Pass& pass) {
  const Signature& s = pass.signature;
  if (s.kernel == KernelId::blend)
    return pass.inner < step_across(pass) && 2 * pass.inner > step_across(pass);
  return (s.kernel == KernelId::rows || s.kernel == KernelId::pixels) && pass.axis == kWidth &&
         !traits(pass.isa).has_masks && pass.inner < step_across(pass) &&
         std::min(size_of(s.reads), size_of(s.writes)) < 4 && s.reduction != Reduction::copy &&
         pass.window->unit_stride_taps == 0 && !(pass.window->is_uniform && pass.window->period.inputs == 1);
}

/// Whether a row is made a phase of its period at a time, so that unrolled loops find their taps only once.
/// That leaves gaps between the stores, and so pays only for narrow pixels.
bool sweeps_phases(const Pass& pass);

/// Whether `sample` filters each line once and keeps it, since rows share their lines.
inline bool keeps_lines(const Pass& pass) {
  return pass.kernel->id == KernelId::sample && pass.lines && !pass.layers && pass.lines->taps > 1 &&
         1.7 * pass.lines->ratio() <= pass.lines->mean_taps;
}

/// Whether a fixed-point kernel along the row reads copies of the rows, made by `on_staged_rows`.
inline bool stages_rows(const Pass& pass) {
  return pass.is_fixed_point() && !(pass.pairs_by_permute() && pass.signature.reads == data_type::s16);
}

/// The elements that one load of a permuting kernel brings in.
inline int64_t loaded_lanes(const Pass& pass) {
  return pass.lanes() * (pass.kernel->id == KernelId::permute2 ? 2 : 1) * (pass.pairs_by_permute() ? 2 : 1);
}

/// The fewest outputs for which `ramp` is considered. A shorter row's tables are cheap to build and stay in
/// L1.
inline constexpr int64_t kShortestRamp = 1024;

/// How many output pixels `ramp` computes in one step, if it loads `vectors` source vectors for each tap.
inline int64_t ramp_pixels(const Pass& pass, int64_t vectors) {
  const Axis::Ramp& ramp = pass.window->ramp;
  return std::min(pass.lanes() / pass.inner,
                  (vectors * pass.lanes() / pass.inner - 1) * ramp.per_input / ramp.per_output + 1);
}

/// How many output pixels `strided` computes from one load of `shuffle_reach` bytes.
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

/// Whether the rows of a typical job are enough for bands.
inline bool has_bands(const Pass& pass) {
  constexpr int64_t kUsualRowsInJob = 48;
  return pass.lines &&
         band_rows(pass, std::min(pass.out[kHeight] - 2 * pass.lines->period.margin, kUsualRowsInJob)) > 0;
}

/// How far outside its source the pass reads, in bytes. Such a source has to be scratch.
int64_t overread(const Pass& pass);

}  // namespace stridewise::impl::window
