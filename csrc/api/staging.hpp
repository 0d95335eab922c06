// Operations for cases that the families do not handle: unsupported layouts, which go through a temporary
// copy, and empty tensors.
#pragma once

#include <memory>
#include <vector>

#include "api/dispatch.hpp"

namespace stridewise::impl {

/// Raises if a checked descriptor is packed in a way that this library does not produce.
void check_packing(const TensorDesc& desc);

/// Whether `make_move` takes the pair: packed weights go only to and from unblocked strides of their own
/// type.
bool can_move(const TensorDesc& dst, const TensorDesc& src);

/// Copies `Arguments::src` to `Arguments::dst`. It also takes a tensor with other blocks and its `unblocked`
/// form.
std::unique_ptr<Operation> make_move(Isa isa, TensorDesc dst, TensorDesc src);

/// A temporary that stands in for one argument. Either move may be null.
struct StagedArgument {
  StagedArgument(ArgumentPlace where, int64_t size) : place(where), bytes(size) {}
  ArgumentPlace place;
  int64_t bytes;
  std::unique_ptr<Operation> load, store;
};

/// Runs `inner` between the stages' loads and stores.
std::unique_ptr<Operation> staged(std::unique_ptr<Operation> inner, std::vector<StagedArgument> stages);

/// Sets the written slots to zero: an empty batch still has a weight gradient.
std::unique_ptr<Operation> make_clear(Isa isa, std::vector<Slot> slots);

/// Fills a strided tensor from one of the same layout or, if `src` is null, with zeros.
void fill(Isa isa, const TensorDesc& desc, void* dst, const void* src);

}  // namespace stridewise::impl
