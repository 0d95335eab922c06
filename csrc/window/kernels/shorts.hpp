// Fixed point along a row works on shorts.
#pragma once

#include "window/kernels/planes.hpp"

namespace stridewise::impl::window {
namespace {

/// Runs a fixed-point kernel on a few rows at a time, which become shorts in scratch, and pairs if it wants.
template <class In, class R, KernelFunction Kernel>
void on_shorts(const PassArgs& given) {
  constexpr bool kPaired = R::kLoaded == R::kStep;
  if constexpr (sizeof(In) == 2 && !kPaired) return Kernel(given);
  const PixelPairer pair_up(kPaired ? static_cast<int32_t>(given.length) : 1);
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const rows = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = rows;
  args.planes.src_stride = kPaired ? pitch / 2 : pitch;
  args.prefetch.src = 0;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    // A whole group is quicker than a few lone rows, so the last repeats some.
    args.planes.count = min<int64_t>(given.planes.count, kPlanesAtOnce);
    plane = min(plane, given.planes.count - args.planes.count);
    args.planes.dst = target_of<R>(given, plane);
    for (int64_t p = 0; p < args.planes.count; ++p) {
      pair_up(rows + p * pitch,
              static_cast<const In*>(given.planes.src) + (plane + p) * given.planes.src_stride, length,
              given.prefetch.src);
    }
    Kernel(args);
  }
}

/// `Paired` says whether the kernel wants its rows cut into pairs of taps beforehand.
template <auto Of, bool Paired>
KernelFunction in_fixed_point(const Signature& s) {
  return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
    using R = FixedSumAlong<Out, decltype(digits)::value, decltype(vnni)::value, Paired>;
    return among<uint8_t, int8_t, int16_t>(s.reads,
                                           []<class In>(In) { return on_shorts<In, R, Of(With<R>{})>; });
  });
}

}  // namespace
}  // namespace stridewise::impl::window
