// The values that a tile's passes work on, where they are not the tensors' own.
#pragma once

#include "tensor/view.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// Part of a tensor in scratch. Its rows are dense, and follow each other at one pitch.
struct ScratchTile {
  View view;
  Index size;
  Order order;
};

/// Fills `buffer` with the recoded `source`, which may be the same memory.
void recode(Isa isa, Recoding recoding, const ScratchTile& buffer, const View& source);

void undo_recoding(Isa isa, Recoding recoding, const ScratchTile& buffer);

/// Rounds f64 values to those of u16 or s32, as Pillow does after each pass.
void round_to(Isa isa, data_type type, const ScratchTile& buffer);

/// Whether alpha can be applied to interleaved pixels. Otherwise the channels have to be planes.
bool can_premultiply_interleaved(const Problem& problem);

}  // namespace stridewise::impl::window
