// Where each weight lies once packed.
#pragma once

#include "convolution/plan.hpp"
#include "convolution/winograd_tiles.hpp"

namespace stridewise::impl::convolution {

/// The types that an arithmetic works on, and how many source values make one word of the tile.
struct Operands {
  data_type source, weights, sum;
  int64_t per_word;
};

constexpr Operands operands_of(Arithmetic arithmetic) {
  using enum data_type;
  switch (arithmetic) {
    case Arithmetic::f64: return {f64, f64, f64, 1};
    case Arithmetic::bf16_pairs: return {bf16, bf16, f32, 2};
    case Arithmetic::s16_pairs: return {s16, s16, s32, 2};
    case Arithmetic::u8s8_dot: return {u8, s8, s32, 4};
    default: return {f32, f32, f32, 1};
  }
}

constexpr int64_t lanes_of(Isa isa, Arithmetic arithmetic) {
  return traits(isa).vector_bytes / size_of(operands_of(arithmetic).sum);
}

/// A correlation's tiles under a plan: single pixels unless that is Winograd's.
WinogradTiles tiles_of(const Correlation& c, const Plan& plan);

/// Whether weights are packed as single values, not as vectors.
constexpr bool has_plain_weights(Scheme scheme) {
  return scheme == Scheme::planar || scheme == Scheme::interleaved || scheme == Scheme::fft ||
         scheme == Scheme::pointwise;
}
/// Whether a vector holds neighbouring pixels of one channel.
constexpr bool has_lanes_along_rows(Scheme scheme) {
  return has_plain_weights(scheme) && scheme != Scheme::interleaved;
}
/// Whether the scheme's weights are packed without blocks of output channels. Besides the schemes of the thin
/// kernels, that includes `fft` and `pointwise`.
constexpr bool is_thin(Scheme scheme) { return scheme == Scheme::depthwise || has_plain_weights(scheme); }

/// One filter's packed weights, slowest axis first:
///   direct     group, block of outputs, tap, word of inputs, output in the block, input in the word
///   folded     as direct with one tap along the width, whose inputs are those of each real tap in turn
///   Winograd   as direct, then: group, block of outputs, plane, piece, input, output in the block
///   overlap    as direct with one tap, whose outputs are those of each of the `spread` taps in turn
///   narrow     group, output, tap, input
///   depthwise  vector of groups, depth tap, height tap, word of inputs, width tap, group in the vector,
///              output, input in the word
///   planar     group, output, input, depth tap, width tap, height tap; likewise interleaved, fft, pointwise
/// Blocks and vectors are filled up to whole vectors, and words to whole words, with zeros. Offsets are in
/// bytes.
struct WeightLayout : FilterShape {
  WeightLayout(const FilterShape& filter, const Packing& packing);

  Scheme scheme;
  Operands operands;
  int64_t block, lanes;
  /// Of the inputs of one tap.
  int64_t words;
  WinogradTiles tiles;
  Spatial spread{1, 1, 1};
  /// The taps along the width that `inputs` includes.
  int64_t folded_taps = 1;

  [[nodiscard]] int64_t word_bytes() const { return size_of(operands.sum); }
  /// The columns of the block that starts at `output`, with and without those that fill it up.
  [[nodiscard]] int64_t columns(int64_t output) const { return std::min(block, outputs - output); }
  [[nodiscard]] int64_t width(int64_t output) const { return round_up(columns(output), column_unit()); }
  [[nodiscard]] int64_t block_at(int64_t group, int64_t output) const {
    return columns_before(group, output) * taps() * words * word_bytes();
  }

  /// A plane of a block has one row more than it needs, so that planes do not share cache sets.
  [[nodiscard]] int64_t plane_rows() const { return (tiles.pieces() * inputs) | 1; }
  [[nodiscard]] int64_t planes_at(int64_t group, int64_t output) const {
    return block_at(groups, 0) + columns_before(group, output) * tiles.planes() * plane_rows() * word_bytes();
  }

  [[nodiscard]] int64_t groups_per_vector() const { return lanes / std::max(inputs, outputs); }
  /// In words.
  [[nodiscard]] int64_t weights_per_vector() const { return taps() * words * lanes; }

  [[nodiscard]] int64_t bytes() const;

 private:
  [[nodiscard]] int64_t column_unit() const { return scheme == Scheme::narrow ? 1 : lanes; }
  [[nodiscard]] int64_t columns_before(int64_t group, int64_t output) const {
    return group * round_up(outputs, column_unit()) + output;
  }
};

/// Whether there are several groups, each of exactly one vector of inputs and one of outputs.
constexpr bool has_vector_groups(const FilterShape& filter, int64_t lanes) {
  return filter.groups > 1 && filter.inputs == lanes && filter.outputs == lanes;
}

/// Whether a scheme's layout and kernels can hold such a filter.
bool supports_filter(Scheme scheme, Arithmetic arithmetic, int64_t lanes, const FilterShape& filter);

/// Whether a line of taps has fewer words if they are folded. With many inputs that gains too little.
bool can_fold(Scheme scheme, Arithmetic arithmetic, const FilterShape& filter);

Packing packing_of(const Problem& problem, const Plan& plan);

/// All the weights as the correlation sees them.
FilterShape filter_of(const TensorDesc& weights, const Packing& packing);

/// A transposed convolution's weights are packed as one filter for each first tap, in order. Others are one
/// such filter.
FilterShape phase_filter(const FilterShape& whole, const Packing& packing, const Spatial& first_tap);

inline constexpr int64_t kMostPhases = int64_t{1} << 20;

/// Where each of those starts, and last where they end.
std::vector<int64_t> phase_offsets(const FilterShape& whole, const Packing& packing);

}  // namespace stridewise::impl::convolution
