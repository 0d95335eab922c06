#include "convolution/packing.hpp"

#include <cstring>

#include "base/threads.hpp"
#include "convolution/winograd_transforms.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// A block of weights that is strided on both sides. The axes' destination is the packed side.
struct WeightCopy {
  int64_t packed_bytes, plain_elements;
  std::array<CopyAxis, 7> axes;
};

/// The copies that pack a layout come in sets, which can run in parallel: a block of outputs, or a few small
/// ones. Those are the whole blocks of one group, or the only blocks of several.
struct WeightSet {
  int64_t group, output, blocks;
};

int64_t blocks_in_set(const WeightLayout& layout) {
  constexpr int64_t kFewestBytes = 16 << 10;
  return layout.scheme == Scheme::direct ? ceil_div(kFewestBytes, layout.block_at(0, layout.width(0))) : 1;
}

/// For overlap-add, a block's columns run through the outputs of one tap after another. Whole taps of a line
/// make one copy.
template <class Visit>
void for_each_overlap_copy(const WeightLayout& layout, const PlainWeights& plain, int64_t group,
                           int64_t first, const Visit& visit) {
  const auto [depth, height, width] = layout.spread;
  const int64_t outputs = layout.outputs / (depth * height * width), end = first + layout.columns(first);
  for (int64_t column = first; column < end;) {
    const int64_t tap = column / outputs, output = column % outputs;
    const int64_t count = std::min(outputs - output, end - column);
    const int64_t taps = count < outputs ? 1 : std::min((end - column) / outputs, width - tap % width);
    visit({layout.block_at(group, first) + (column - first) * layout.word_bytes(),
           plain.offset + group * plain.group + output * plain.output + tap / width / height * plain.tap[0] +
               tap / width % height * plain.tap[1] + tap % width * plain.tap[2],
           {{{layout.inputs, layout.width(first), plain.input},
             {taps, outputs, plain.tap[2]},
             {count, 1, plain.output},
             {1, 0, 0},
             {1, 0, 0},
             {1, 0, 0},
             {1, 0, 0}}}});
    column += taps * count;
  }
}

template <class Visit>
void for_each_copy(const WeightLayout& layout, const PlainWeights& plain, const WeightSet& set,
                   const Visit& visit) {
  const auto [depth, height, width] = layout.kernel;
  const auto taps = [&](int64_t depth_stride, int64_t height_stride, int64_t width_stride, CopyAxis a,
                        CopyAxis b, CopyAxis c, CopyAxis d = {1, 0, 0}) {
    return std::array<CopyAxis, 7>{{{depth, depth_stride, plain.tap[0]},
                                    {height, height_stride, plain.tap[1]},
                                    {width, width_stride, plain.tap[2]},
                                    a,
                                    b,
                                    c,
                                    d}};
  };
  if (has_plain_weights(layout.scheme)) {
    const int64_t per_output = layout.inputs * layout.taps();
    visit({0, plain.offset,
           taps(width * height, 1, height, {layout.inputs, layout.taps(), plain.input},
                {layout.outputs, per_output, plain.output},
                {layout.groups, layout.outputs * per_output, plain.group})});
  } else if (layout.scheme == Scheme::depthwise) {
    const int64_t per_word = layout.operands.per_word, per_vector = layout.groups_per_vector(),
                  row = width * layout.lanes * per_word, whole = layout.groups / per_vector;
    const auto vectors = [&](int64_t first, int64_t count, int64_t groups) {
      for (int64_t i = 0; i < per_word; ++i) {
        visit(
            {first * layout.weights_per_vector() * layout.word_bytes() + i * size_of(layout.operands.weights),
             plain.offset + first * per_vector * plain.group + i * plain.input,
             taps(height * layout.words * row, layout.words * row, layout.lanes * per_word,
                  {layout.words, row, per_word * plain.input}, {layout.outputs, per_word, plain.output},
                  {groups, layout.outputs * per_word, plain.group},
                  {count, layout.weights_per_vector() * per_word, per_vector * plain.group})});
      }
    };
    vectors(0, whole, per_vector);
    vectors(whole, 1, layout.groups % per_vector);
  } else {
    const int64_t group = set.group, output = set.output;
    const CopyAxis blocks{set.blocks, layout.block_at(0, layout.width(0)) / size_of(layout.operands.weights),
                          layout.outputs > layout.block ? layout.block * plain.output : plain.group};
    if (layout.scheme == Scheme::overlap_add)
      return for_each_overlap_copy(layout, plain, group, output, visit);
    if (const int64_t inputs = layout.inputs; layout.scheme == Scheme::narrow) {
      return visit({layout.block_at(group, output),
                    plain.offset + group * plain.group + output * plain.output,
                    taps(height * width * inputs, width * inputs, inputs, {inputs, 1, plain.input},
                         {layout.columns(output), layout.taps() * inputs, plain.output}, {1, 0, 0})});
    }
    const int64_t per_word = layout.operands.per_word, row = layout.width(output) * per_word,
                  tap = layout.words * row;
    const auto words = [&](int64_t first, int64_t count, int64_t inputs) {
      visit({layout.block_at(group, output) + first * layout.width(output) * layout.word_bytes(),
             plain.offset + group * plain.group + output * plain.output + first * per_word * plain.input,
             taps(height * width * tap, width * tap, tap, {count, row, per_word * plain.input},
                  {layout.columns(output), per_word, plain.output}, {inputs, 1, plain.input}, blocks)});
    };
    if (layout.folded_taps > 1) {
      // An input has the same place in its word in every per_word-th tap.
      const int64_t inputs = layout.inputs / layout.folded_taps;
      for (int64_t i = 0; i < inputs * std::min(per_word, layout.folded_taps); ++i) {
        visit({layout.block_at(group, output) +
                   (i / per_word * row + i % per_word) * size_of(layout.operands.weights),
               plain.offset + group * plain.group + output * plain.output + i / inputs * plain.tap[2] +
                   i % inputs * plain.input,
               taps(height * tap, tap, 0,
                    {ceil_div(layout.folded_taps - i / inputs, per_word), inputs * row,
                     per_word * plain.tap[2]},
                    {layout.columns(output), per_word, plain.output}, blocks)});
      }
      return;
    }
    words(0, layout.inputs / per_word, per_word);
    words(layout.inputs / per_word, 1, layout.inputs % per_word);
  }
}

/// Calls visit(layout, the phase's offset, its plain weights, set) for every set of every phase, in parallel.
template <class Visit>
void for_each_set(const TensorDesc& packed, const TensorDesc& plain, const Visit& visit) {
  const Packing& packing = packed.packing;
  const FilterShape whole = filter_of(packed, packing);
  int64_t offset = 0;
  for_each_position(packing.tap_period, [&](const Spatial& first_tap) {
    const WeightLayout layout(phase_filter(whole, packing, first_tap), packing);
    const PlainWeights weights = plain_weights(plain, packing, layout, first_tap);
    const bool joins_groups = layout.outputs <= layout.block;
    const int64_t at_once = blocks_in_set(layout),
                  alike = joins_groups ? layout.groups : layout.outputs / layout.block;
    const int64_t sets =
        ceil_div(alike, at_once) + (joins_groups || layout.outputs % layout.block == 0 ? 0 : 1);
    parallel_for(is_thin(layout.scheme) ? 1 : sets * (joins_groups ? 1 : layout.groups),
                 static_cast<double>(layout.bytes()) / 8, [&](int64_t number) {
                   const int64_t first = std::min(number % sets * at_once, alike),
                                 blocks = std::clamp<int64_t>(alike - first, 1, at_once);
                   visit(layout, offset, weights,
                         joins_groups ? WeightSet{first, 0, blocks}
                                      : WeightSet{number / sets, first * layout.block, blocks});
                 });
    offset += layout.bytes();
  });
}

}  // namespace

PlainWeights plain_weights(const TensorDesc& plain, const Packing& packing, const FilterShape& filter,
                           const Spatial& first_tap) {
  const auto outputs_axis = static_cast<int>(plain.rank - packing.spatial_rank - 2);
  PlainWeights weights{0, plain.strides[0], plain.strides[outputs_axis], plain.strides[outputs_axis + 1]};
  if (packing.swapped != 0) std::swap(weights.output, weights.input);
  for (int back = 1; back <= packing.spatial_rank; ++back) {
    const int axis = 3 - back;
    const int64_t stride = plain.strides[plain.rank - back];
    weights.offset += first_tap[axis] * stride;
    weights.tap[axis] = stride * packing.tap_period[axis];
    if (packing.flipped == 0) continue;
    weights.offset += (filter.kernel[axis] - 1) * weights.tap[axis];
    weights.tap[axis] = -weights.tap[axis];
  }
  return weights;
}

void pack_weights(Isa isa, const TensorDesc& packed, void* packed_data, const TensorDesc& plain,
                  const void* plain_data) {
  for_each_set(
      packed, plain,
      [&](const WeightLayout& layout, int64_t offset, const PlainWeights& weights, const WeightSet& set) {
        std::byte* base = static_cast<std::byte*>(packed_data) + offset;
        const auto [group, output, blocks] = set;
        if (is_thin(layout.scheme)) {
          std::memset(base, 0, layout.bytes());
        } else if (layout.columns(output) != layout.width(output) ||
                   layout.inputs % layout.operands.per_word != 0) {
          std::memset(base + layout.block_at(group, output), 0,
                      blocks * layout.block_at(0, layout.width(output)));
        }
        for_each_copy(layout, weights, set, [&](WeightCopy part) {
          copy(isa, base + part.packed_bytes, layout.operands.weights,
               static_cast<const std::byte*>(plain_data) + part.plain_elements * size_of(plain.type),
               plain.type, part.axes);
        });
        if (is_winograd(layout.scheme)) transform_weights(isa, layout, base, group, output, true);
      });
}

void unpack_weights(Isa isa, const TensorDesc& plain, void* plain_data, const TensorDesc& packed,
                    const void* packed_data) {
  for_each_set(
      packed, plain,
      [&](const WeightLayout& layout, int64_t offset, const PlainWeights& weights, const WeightSet& set) {
        for_each_copy(layout, weights, set, [&](WeightCopy part) {
          for (CopyAxis& axis : part.axes) std::swap(axis.dst_stride, axis.src_stride);
          copy(isa, static_cast<std::byte*>(plain_data) + part.plain_elements * size_of(plain.type),
               plain.type, static_cast<const std::byte*>(packed_data) + offset + part.packed_bytes,
               layout.operands.weights, part.axes);
        });
      });
}

bool is_sound_packing(const TensorDesc& packed) {
  const Packing& packing = packed.packing;
  const auto within = [](int64_t value, int64_t low, int64_t high) { return value >= low && value <= high; };
  if (!within(packing.scheme, 0, kSchemeCount - 1) ||
      !within(packing.arithmetic, 0, static_cast<int64_t>(Arithmetic::u8s8_dot)) ||
      !within(packing.spatial_rank, 1, 3) || !within(packed.rank - packing.spatial_rank, 2, 3) ||
      !within(packing.swapped, 0, 1) || !within(packing.flipped, 0, 1)) {
    return false;
  }
  const auto scheme = static_cast<Scheme>(packing.scheme);
  const auto arithmetic = static_cast<Arithmetic>(packing.arithmetic);
  const bool known_lanes =
      std::ranges::any_of(std::array{Isa::portable, Isa::avx2, Isa::avx512},
                          [&](Isa isa) { return packing.lanes == lanes_of(isa, arithmetic); });
  if (!known_lanes || !within(packing.block, 1, 4 * packing.lanes) ||
      (scheme != Scheme::narrow && packing.block % packing.lanes != 0))
    return false;
  double weights = 1;
  for (int axis = 0; axis < packed.rank; ++axis)
    weights *= static_cast<double>(std::max<int64_t>(packed.dims[axis], 0));
  const FilterShape whole = filter_of(packed, packing);
  if (weights < 1 || weights > 0x1p48 || !supports_filter(scheme, arithmetic, packing.lanes, whole))
    return false;
  for (int axis = 0; axis < 3; ++axis) {
    if (!within(packing.tap_period[axis], 1, packing.flipped != 0 ? whole.kernel[axis] : 1) ||
        !within(packing.tile_phases[axis], 1, is_winograd(scheme) ? whole.kernel[axis] : 1))
      return false;
  }
  if (is_winograd(scheme) ? !are_known_tiles(winograd_points(scheme), packing.tile_taps)
                          : packing.tile_taps != Packing{}.tile_taps)
    return false;
  if (scheme == Scheme::overlap_add && packing.flipped != 0) return false;
  if (!within(packing.folded, 0, packing.flipped == 0 && can_fold(scheme, arithmetic, whole) ? 1 : 0))
    return false;
  const Spatial& period = packing.tap_period;
  return period[0] * period[1] * period[2] <= kMostPhases &&
         packing.bytes == phase_offsets(whole, packing).back();
}

}  // namespace stridewise::impl::convolution
