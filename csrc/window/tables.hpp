// Building the tables that each kernel reads. A `prepare_` function fills them in from a piece's `outputs`,
// `inputs` and `table`, and the catalogue says which one a kernel has.
#pragma once

#include "window/piece.hpp"

namespace stridewise::impl::window {

// In output_tables.cpp.

/// Converts the weights to the kernel's type.
void prepare_weights(const Pass& pass, Piece& piece);
/// Does that, and finds the outputs that repeat.
void prepare_taps(const Pass& pass, Piece& piece);
/// `index` gets the first input and the end of the inputs of every `kTransposedAtOnce` outputs.
void prepare_across_rows(const Pass& pass, Piece& piece);
/// `index` gets the shuffle for the first tap, and `chunks.count` the pixels that one load gives.
void prepare_strided(const Pass& pass, Piece& piece);
/// Lists one chunk, at the start of the first window. `chunks.tap_stride` gets the stride.
void prepare_tree(const Pass& pass, Piece& piece);
/// `index` gets each output's first tap, and `chunks.count` the outputs that need no masks.
void prepare_samples(const Pass& pass, Piece& piece);
/// Needs only `outputs`. See `RampSteps`.
void prepare_ramp(const Pass& pass, Piece& piece);
/// Repeats each weight for the channels of its pixel.
void prepare_dot(const Pass& pass, Piece& piece);

// In lane_tables.cpp.

void prepare_permutes(const Pass& pass, Piece& piece);
void prepare_shifts(const Pass& pass, Piece& piece);
void prepare_flat(const Pass& pass, Piece& piece);
/// Also for `scan`: both need only the chunks and their divisors.
void prepare_ladder(const Pass& pass, Piece& piece);
/// `index` says whether even outputs lack the last tap, and whether odd ones lack the first.
void prepare_spread(const Pass& pass, Piece& piece);
void prepare_halve(const Pass& pass, Piece& piece);
/// For each round, `index` gets a permute of 32-bit words, and `weights` a shuffle of bytes.
void prepare_shuffles(const Pass& pass, Piece& piece);

// What both files use.

inline bool has_weights(const Pass& pass) {
  return pass.signature.reduction == Reduction::sum || pass.is_fixed_point();
}

/// At a constant stride: where the piece's first window starts among its inputs, padding included.
inline int64_t first_window_at(const Pass& pass, const Piece& piece) {
  return piece.outputs.begin * pass.window->period.inputs - pass.window->padding - piece.inputs.begin;
}

/// Calls body(W{}) with the type of the pass's weights, or of its labels.
template <class Body>
void with_weight_type(const Pass& pass, const Body& body) {
  const bool is_wide = size_of(pass.signature.lanes) == 8;
  if (pass.signature.lanes == data_type::u16) return body(uint16_t{});
  if (pass.signature.reduction == Reduction::sum) return is_wide ? body(double{}) : body(float{});
  return is_wide ? body(int64_t{}) : body(int32_t{});
}

/// Sizes a table for `count` zeroed elements, plus one vector so that a whole load at its end is safe.
template <class T>
T* resized(AlignedVector<std::byte>& bytes, int64_t count) {
  bytes.resize(count * sizeof(T) + 64);
  return reinterpret_cast<T*>(bytes.data());
}

}  // namespace stridewise::impl::window
