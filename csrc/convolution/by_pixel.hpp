// Depthwise jobs that list their pixels and taps for the `by_pixel` kernel.
#pragma once

#include <bit>

#include "convolution/job.hpp"
#include "convolution/kernels/by_pixel.hpp"

namespace stridewise::impl::convolution {

/// Whether a plan of this scheme and arithmetic may set `by_pixel`.
inline bool can_go_by_pixel(const Problem& problem, const Correlation& c, const Plan& plan) {
  const bool suits =
      (c.inputs == 1 && c.outputs == 1) ||
      (has_vector_groups(c, lanes_of(plan.isa, Arithmetic::f32)) && is_float(problem.weights.type));
  return plan.scheme == Scheme::depthwise && plan.arithmetic == Arithmetic::f32 && suits &&
         !is_weight_gradient(problem);
}

/// The weights of a slice of floats stay in L1 with its part of the source. The `unit` is whole tiles, and
/// whole cache lines.
inline int64_t channels_in_slice(const Correlation& c, int64_t unit) {
  constexpr int64_t kWeightsAtOnce = 2560;
  return std::max<int64_t>(kWeightsAtOnce / c.taps() / c.inputs / unit, 1) * unit;
}

/// Neighbours share their taps' pixels but lie in different regions, so a region of floats spans only the
/// images that stay in L1: a power of two, to fill its tiles. `bytes` are those of one image in one slice.
inline int64_t images_at_once(int64_t images, int64_t bytes) {
  constexpr int64_t kBytesAtOnce = 36 << 10;
  const auto fit = static_cast<uint64_t>(kBytesAtOnce / std::clamp<int64_t>(bytes, 1, kBytesAtOnce));
  return std::min(images, static_cast<int64_t>(std::bit_floor(fit)));
}

/// How many neighbouring pixels of bytes `by_pixel` treats as one wide pixel, so that they fill at least 7/8
/// of their vectors.
inline int64_t joined_pixels(const Correlation& c, Isa isa) {
  if (c.stride[2] != 1) return 1;
  int64_t joined = 1;
  while (joined * c.groups * 8 < round_up(joined * c.groups, traits(isa).vector_bytes) * 7) ++joined;
  // They must have the same taps.
  return std::max(c.in[2] - c.extent(2) + 1, c.step[2]) >= joined ? joined : 1;
}

/// How many pixels of bytes share a vector if they are not joined, as at a stride.
inline int64_t sharing_pixels(int64_t channels, Isa isa) {
  const int64_t fit =
      std::clamp<int64_t>(traits(isa).vector_bytes / channels, 1, traits(isa).has_masks ? 4 : 8);
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(fit)));
}

void sum_by_pixel(const Task& task, const Box& box, const OutputWriter& writer);

}  // namespace stridewise::impl::convolution
