#include "window/recoding.hpp"

#include "tensor/copy.hpp"
#include "window/kernels/recoding.hpp"

namespace stridewise::impl::window {
namespace {

/// A `CopyBlock` over all the rows of a buffer, in place.
CopyBlock rows_of(const ScratchTile& buffer) {
  const auto& [view, size, order] = buffer;
  const int64_t length = size[kWidth] * view.strides[kWidth],
                pitch = view.strides[kHeight] * size_of(view.type);
  return {view.data, view.data, volume(size) / length, length, pitch, pitch};
}

void apply_alpha(Isa isa, const ScratchTile& buffer, bool divides) {
  const auto& [view, size, order] = buffer;
  const auto kernel = recoding_kernels(isa).apply_alpha;
  CopyBlock block = rows_of(buffer);
  if (order == Order::channels_last)
    return kernel(block, view.type, static_cast<int>(size[kChannel]), divides);
  block.rows = size[kDepth] * size[kHeight];
  for (int64_t n = 0; n < size[kBatch]; ++n) {
    block.src = view.at({n, size[kChannel] - 1});
    for (int64_t c = 0; c < size[kChannel] - 1; ++c) {
      block.dst = view.at({n, c});
      kernel(block, view.type, 1, divides);
    }
  }
}

}  // namespace

void recode(Isa isa, Recoding recoding, const ScratchTile& buffer, const View& source) {
  if (recoding == Recoding::complemented && copy_complemented(isa, buffer.view, source, buffer.size)) return;
  if (source.data != buffer.view.data) copy(isa, buffer.view, source, buffer.size);
  if (recoding == Recoding::premultiplied) return apply_alpha(isa, buffer, false);
  copy_complemented(isa, buffer.view, buffer.view, buffer.size);
}

void undo_recoding(Isa isa, Recoding recoding, const ScratchTile& buffer) {
  if (recoding == Recoding::premultiplied) apply_alpha(isa, buffer, true);
  if (recoding == Recoding::complemented) copy_complemented(isa, buffer.view, buffer.view, buffer.size);
}

void round_to(Isa isa, data_type type, const ScratchTile& buffer) {
  const bool is_signed = type == data_type::s32;
  recoding_kernels(isa).round(rows_of(buffer), is_signed ? INT32_MIN : 0, is_signed ? INT32_MAX : UINT16_MAX);
}

bool can_premultiply_interleaved(const Problem& problem) {
  const int64_t channels = problem.from.dims[1];
  return (channels == 2 || channels == 4) && problem.inner_type != data_type::f64;
}

}  // namespace stridewise::impl::window
