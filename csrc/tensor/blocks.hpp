// Copying out of and into blocked layouts.
#pragma once

#include "base/isa.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl {

/// The same sizes without blocks, channels-last, and with gaps for their padding. It takes `span_bytes` of
/// `with_padding`.
TensorDesc unblocked(const TensorDesc& blocked);

/// A dense channels-last tensor whose sizes are whole blocks.
TensorDesc with_padding(const TensorDesc& blocked);

/// Whether each block of channels can be taken for an image of its own: the blocks are whole and evenly
/// spaced.
bool has_even_blocks(const TensorDesc& desc);
/// Those images, channels-last.
TensorDesc blocks_as_images(TensorDesc desc);

/// Between a tensor and its `unblocked` form, on several threads.
void copy_from_blocks(Isa isa, void* plain, const TensorDesc& blocked, const void* data);
/// Zeroes the gaps in `plain` first.
void copy_into_blocks(Isa isa, const TensorDesc& blocked, void* data, void* plain);

/// An N, C, spatial tensor whose channel stride leads from one `block` of channels to the next.
struct BlockedView {
  View view;
  int64_t block;

  /// A view that is right for the block which holds `channel`.
  [[nodiscard]] View around(int64_t channel) const {
    View result = view.from({0, channel / block});
    result.strides[kChannel] = 1;
    return result.placed_at({0, channel / block * block});
  }

  /// Calls visit(view, part) for the part of a box in each block.
  template <class Visit>
  void for_each_block(const Box& box, const Visit& visit) const {
    const int64_t end = box.begin[kChannel] + box.size[kChannel];
    for (Box part = box; part.begin[kChannel] < end; part.begin[kChannel] += part.size[kChannel]) {
      part.size[kChannel] = std::min(block - part.begin[kChannel] % block, end - part.begin[kChannel]);
      visit(around(part.begin[kChannel]), part);
    }
  }
};

}  // namespace stridewise::impl
