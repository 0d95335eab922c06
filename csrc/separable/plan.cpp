#include "separable/plan.hpp"

#include <algorithm>
#include <cmath>

#include "separable/frame.hpp"
#include "separable/kernels/fold.hpp"

namespace stridewise::impl::separable {
namespace {

/// Storing a vector and loading it again in the next pass costs about as much as this many taps.
constexpr double kStoreTaps = 4;
/// A tap along a row of narrow pixels needs a permute, or its share of two transpositions.
constexpr double kNarrowTaps = 2.5;

}  // namespace

double estimate(const Outline& outline, const Plan& plan) {
  const Frame frame(outline.from, outline.to, plan.isa);
  auto elements = static_cast<double>(volume(frame.in));
  const auto ratio_of = [&](int axis) {
    return static_cast<double>(frame.in[axis]) / static_cast<double>(frame.out[axis]);
  };
  // Wide pixels fill whole vectors, and each costs about half a vector to set up.
  const double per_pixel =
      static_cast<double>(round_up(frame.inner(), 16) + 8) / static_cast<double>(frame.inner());
  if (plan.fused) {
    const double all = outline.taps[0] * outline.taps[1] * outline.taps[2],
                 along = outline.taps[frame.row_axis - kDepth];
    const auto outputs = static_cast<double>(volume(frame.out));
    // Bytes that must be widened have no quick kernel for several lines.
    if (outline.from.type == data_type::u8 && frame.inner() < kWidePixel) return HUGE_VAL;
    if (frame.inner() >= 16) return outputs * (all + kStoreTaps) * per_pixel;
    // Narrow rows are folded together a window at a time, and windows overlap.
    const double ratio = ratio_of(frame.row_axis), windows = std::max(ratio, 1.0) + (along > ratio ? 0.5 : 0);
    const bool quick =
        outline.regular && along <= kMostQuickChunkTaps && along * static_cast<double>(frame.inner()) <= 16;
    return outputs * (all / along * windows + kNarrowTaps * (along + ratio) + kStoreTaps) * (quick ? 1 : 4);
  }
  double cost = 0;
  const auto [slow, middle] = frame.line_axes;
  for (const int axis : plan.width_first ? std::array{frame.row_axis, middle, slow}
                                         : std::array{slow, middle, frame.row_axis}) {
    const double taps = outline.taps[axis - kDepth];
    if (frame.in[axis] == frame.out[axis] && taps <= 1) continue;
    const double ratio = ratio_of(axis);
    const bool narrow = axis == frame.row_axis && frame.inner() < 16;
    elements /= ratio;
    cost += elements * (narrow ? kNarrowTaps * (taps + ratio) + kStoreTaps
                               : (taps + kStoreTaps) * (axis == frame.row_axis ? per_pixel : 1));
  }
  return cost;
}

std::vector<Plan> candidates(const Outline& outline, const Cpu& cpu) {
  std::vector<Plan> orders;
  if (!outline.must_fuse) {
    for (const bool width_first : {false, true}) {
      if (outline.width_first.value_or(width_first) == width_first)
        orders.push_back({cpu.isa, false, width_first});
    }
  }
  if (outline.must_fuse || outline.may_fuse) orders.push_back({cpu.isa, true});
  if (orders.size() > 1 && outline.from.dims[0] * outline.from.dims[1] > 0) {
    std::ranges::stable_sort(orders, {}, [&](const Plan& plan) { return estimate(outline, plan); });
  }
  std::vector<Plan> plans;
  for (const int64_t kib : {48, 144, 16}) {
    for (Plan plan : orders) {
      plan.job_bytes = kib << 10;
      plans.push_back(plan);
    }
  }
  return plans;
}

}  // namespace stridewise::impl::separable
