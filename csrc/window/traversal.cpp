#include "window/traversal.hpp"

#include <cstdlib>

namespace stridewise::impl::window {

bool sweeps_phases(const Pass& pass) {
  constexpr int64_t kMostPhases = 4, kNarrowPixel = 32, kMostCachedElements = 2 << 20;
  const Signature& s = pass.signature;
  const Axis& axis = *pass.window;
  const IsaTraits isa = traits(pass.isa);
  if (axis.period.outputs <= 1 || axis.period.outputs > kMostPhases) return false;
  if (s.kernel != KernelId::pixels) {
    // Two taps have a lean loop in order too.
    return s.kernel == KernelId::rows && pass.axis == kWidth && isa.specialises &&
           s.reduction == Reduction::sum && s.is_weighted && s.reads == data_type::f32 &&
           s.writes == data_type::f32 && axis.period.inputs == 1 && axis.taps > 1 &&
           axis.taps <= kMostUnrolledTaps && pass.inner <= (axis.taps == 2 ? kNarrowPixel / 2 : kNarrowPixel);
  }
  // The gradient of pooling spends longer on a pixel's taps than on its few vectors.
  if (isa.specialises && (pass.has_labels() || axis.is_stride2_gradient))
    return pass.inner <= (volume(pass.out) <= kMostCachedElements ? 4 : 2) * kNarrowPixel;
  return pass.inner <= std::max((pass.has_labels() ? 4 : 2) * pass.lanes(), kNarrowPixel);
}

int64_t band_rows(const Pass& pass, int64_t rows) {
  if (!pass.lines || pass.lines->period.outputs == 0 || pass.kernel->lanes != Lanes::along || is_flat(pass) ||
      !pass.kernel->groups_planes)
    return 0;
  const int64_t period = pass.lines->period.outputs;
  return std::max<int64_t>(rows, 0) / kPlanesAtOnce / period * period;
}

int64_t overread(const Pass& pass) {
  if (pass.kernel->id == KernelId::spread) return traits(pass.isa).has_masks ? 0 : 128;
  if (pass.pairs_by_permute() && !stages_rows(pass))
    return round_up(2 * (pass.window->taps + 1) * pass.inner, 64) + 128;
  if (pass.kernel->instances != shift_kernels ||
      size_of(pass.signature.lanes) >= traits(pass.isa).narrowest_masked_load)
    return 0;
  const auto span = [](const Axis& axis) {
    return axis.unit_stride_taps * axis.step + std::abs(axis.padding);
  };
  const int64_t pixels = span(*pass.window) + (is_flat(pass) ? span(*pass.lines) * pass.window->inputs : 0);
  return round_up((pixels * pass.inner + 2 * pass.lanes()) * size_of(pass.signature.lanes), 64);
}

}  // namespace stridewise::impl::window
