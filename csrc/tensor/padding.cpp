#include "tensor/padding.hpp"

#include "tensor/copy.hpp"

namespace stridewise::impl {
namespace {

/// The axes before `axis` are settled: `source` has moved along them, and `size` is the stretch's.
void copy_from_axis(Isa isa, int axis, const View& dst, const View& source, Index size, const Padded& padded,
                    const Box& box) {
  if (axis == kAxes) return copy(isa, dst, source, size);
  const int64_t end = box.begin[axis] + box.size[axis], stride = source.strides[axis];
  for (int64_t position = box.begin[axis]; position < end; position += size[axis]) {
    const PaddedStretch stretch = stretch_at(position, end, padded.size[axis - kDepth], padded.mode);
    Index at{};
    at[axis] = position - box.begin[axis];
    size[axis] = stretch.size;
    if (stretch.is_zero) {
      padded.zeros.data ? copy(isa, dst.from(at), padded.zeros, size) : clear(isa, dst.from(at), size);
      continue;
    }
    View from = source;
    from.data += stretch.source * stride * size_of(source.type);
    from.strides[axis] = stride * stretch.direction;
    copy_from_axis(isa, axis + 1, dst.from(at), from, size, padded, box);
  }
}

}  // namespace

PaddedStretch stretch_at(int64_t position, int64_t end, int64_t size, padding_mode mode) {
  const auto until = [&](int64_t length, int64_t source, int64_t direction) {
    return PaddedStretch{position, std::min(length, end - position), source, direction, false};
  };
  if (position >= 0 && position < size) return until(size - position, position, 1);
  if (mode == padding_mode::circular)
    return until(size - floor_mod(position, size), floor_mod(position, size), 1);
  if (mode == padding_mode::reflect && size > 1) {
    const int64_t turn = floor_mod(position, 2 * (size - 1));
    return turn < size - 1 ? until(size - 1 - turn, turn, 1)
                           : until(2 * (size - 1) - turn, 2 * (size - 1) - turn, -1);
  }
  if (mode == padding_mode::symmetric && size > 1) {
    const int64_t turn = floor_mod(position, 2 * size);
    return turn < size ? until(size - turn, turn, 1) : until(2 * size - turn, 2 * size - 1 - turn, -1);
  }
  PaddedStretch edge = position < 0 ? until(-position, 0, 0) : until(end - position, size - 1, 0);
  edge.is_zero = mode == padding_mode::zeros;
  return edge;
}

void copy_padded(Isa isa, const View& dst, const Padded& source, const Box& box) {
  copy_from_axis(isa, kDepth, dst, source.view.from({box.begin[kBatch], box.begin[kChannel]}), box.size,
                 source, box);
}

}  // namespace stridewise::impl
