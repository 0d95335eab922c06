#include "convolution/packed_weights.hpp"

#include <utility>

namespace stridewise::impl::convolution {

WeightLayout::WeightLayout(const FilterShape& filter, const Packing& packing)
    : FilterShape(filter),
      scheme(static_cast<Scheme>(packing.scheme)),
      operands(operands_of(static_cast<Arithmetic>(packing.arithmetic))),
      block(packing.block),
      lanes(packing.lanes) {
  if (packing.folded != 0) inputs *= folded_taps = std::exchange(kernel[2], 1);
  words = ceil_div(inputs, operands.per_word);
  if (is_winograd(scheme)) tiles = {kernel, packing.tile_phases, winograd_points(scheme), packing.tile_taps};
  if (scheme != Scheme::overlap_add) return;
  outputs *= taps();
  std::swap(spread, kernel);
}

WinogradTiles tiles_of(const Correlation& c, const Plan& plan) {
  return is_winograd(plan.scheme)
             ? WinogradTiles(c.kernel, phases_of(c), winograd_points(plan.scheme), plan.tile_taps)
             : WinogradTiles();
}

int64_t WeightLayout::bytes() const {
  switch (scheme) {
    case Scheme::direct:
    case Scheme::overlap_add:
    case Scheme::narrow: return block_at(groups, 0);
    case Scheme::depthwise:
      return ceil_div(groups, groups_per_vector()) * weights_per_vector() * word_bytes();
    case Scheme::planar:
    case Scheme::fft:
    case Scheme::pointwise:
    case Scheme::interleaved: return round_up(groups * outputs * inputs * taps() * word_bytes(), 64);
    case Scheme::four_points:
    case Scheme::six_points:
    case Scheme::eight_points: break;
  }
  return planes_at(groups, 0);
}

bool supports_filter(Scheme scheme, Arithmetic arithmetic, int64_t lanes, const FilterShape& filter) {
  const bool floats = arithmetic == Arithmetic::f32 || arithmetic == Arithmetic::f64;
  const int64_t widest = std::max(filter.inputs, filter.outputs);
  switch (scheme) {
    case Scheme::direct: return true;
    case Scheme::depthwise:
      if (arithmetic == Arithmetic::u8s8_dot)
        return lanes == lanes_of(Isa::avx512, arithmetic) && filter.groups > 1 && filter.inputs % 4 == 0 &&
               widest <= lanes;
      if (arithmetic == Arithmetic::f32 && has_vector_groups(filter, lanes)) return true;
      return floats && widest <= (arithmetic == Arithmetic::f32 ? lanes / 2 : 1);
    case Scheme::overlap_add:
    case Scheme::planar: return floats;
    case Scheme::narrow: return floats && filter.outputs < lanes;
    case Scheme::pointwise:
      return (arithmetic == Arithmetic::f32 || arithmetic == Arithmetic::bf16_pairs) && filter.taps() == 1;
    case Scheme::fft: return arithmetic == Arithmetic::f32;
    case Scheme::interleaved:
      return floats && widest == 1 && filter.groups > 1 &&
             (filter.groups <= lanes / 2 || (filter.groups % lanes != 0 && filter.groups < 3 * lanes));
    case Scheme::four_points:
    case Scheme::six_points:
    case Scheme::eight_points: break;
  }
  return arithmetic == Arithmetic::f32;
}

bool can_fold(Scheme scheme, Arithmetic arithmetic, const FilterShape& filter) {
  const int64_t per_word = operands_of(arithmetic).per_word;
  return scheme == Scheme::direct && filter.inputs < 4 * per_word &&
         ceil_div(filter.kernel[2] * filter.inputs, per_word) <
             filter.kernel[2] * ceil_div(filter.inputs, per_word);
}

Packing packing_of(const Problem& problem, const Plan& plan) {
  const Orientation orientation(problem);
  Packing packing{.scheme = static_cast<int64_t>(plan.scheme),
                  .arithmetic = static_cast<int64_t>(plan.arithmetic),
                  .block = plan.block,
                  .lanes = lanes_of(plan.isa, plan.arithmetic),
                  .spatial_rank = problem.src.rank - 2,
                  .swapped = orientation.swapped ? 1 : 0,
                  .flipped = orientation.is_transposed_conv && plan.scheme != Scheme::overlap_add ? 1 : 0,
                  .tile_taps = plan.tile_taps,
                  .folded = plan.folds ? 1 : 0};
  // Packed for `planar`, the weights also suit paddings that `pointwise` does not take.
  if (plan.scheme == Scheme::pointwise) {
    packing.scheme = static_cast<int64_t>(Scheme::planar), packing.block = packing.lanes;
    packing.arithmetic = static_cast<int64_t>(Arithmetic::f32);
  }
  // Likewise they suit the layouts that `interleaved` does not take. Narrow pixels keep the packing that
  // stored weights name.
  if (plan.scheme == Scheme::interleaved && problem.src.dims[1] > packing.lanes / 2)
    packing.scheme = static_cast<int64_t>(Scheme::planar);
  if (packing.flipped != 0) packing.tap_period = tap_period(forward_correlation(problem));
  if (is_winograd(plan.scheme) && !orientation.is_transposed_conv) {
    const WinogradTiles tiles = tiles_of(forward_correlation(problem), plan);
    for (int axis = 0; axis < 3; ++axis) packing.tile_phases[axis] = tiles.axes[axis].phases;
  }
  packing.bytes = phase_offsets(filter_of(problem.weights, packing), packing).back();
  return packing;
}

FilterShape filter_of(const TensorDesc& weights, const Packing& packing) {
  const auto outputs_axis = static_cast<int>(weights.rank - packing.spatial_rank - 2);
  FilterShape filter{outputs_axis == 1 ? weights.dims[0] : 1, weights.dims[outputs_axis],
                     weights.dims[outputs_axis + 1]};
  if (packing.swapped != 0) std::swap(filter.outputs, filter.inputs);
  for (int back = 1; back <= packing.spatial_rank; ++back)
    filter.kernel[3 - back] = weights.dims[weights.rank - back];
  return filter;
}

FilterShape phase_filter(const FilterShape& whole, const Packing& packing, const Spatial& first_tap) {
  FilterShape filter = whole;
  for (int axis = 0; axis < 3; ++axis)
    filter.kernel[axis] = ceil_div(whole.kernel[axis] - first_tap[axis], packing.tap_period[axis]);
  return filter;
}

std::vector<int64_t> phase_offsets(const FilterShape& whole, const Packing& packing) {
  std::vector<int64_t> offsets{0};
  for_each_position(packing.tap_period, [&](const Spatial& first_tap) {
    offsets.push_back(offsets.back() +
                      WeightLayout(phase_filter(whole, packing, first_tap), packing).bytes());
  });
  return offsets;
}

}  // namespace stridewise::impl::convolution
