#include "tensor/copy.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace stridewise::impl {
namespace {

/// Elements in each of the buffers between two steps; both then fit in L1 beside the data passing through.
constexpr int64_t kPiece = 2048;

/// A plane of fewer rows does not repay its call. In a copy of up to so many elements, as of packed weights,
/// the order matters little, and the longest axis takes their place.
constexpr int64_t kFewestRows = 8, kMostCached = 64 << 10;

int64_t count_of(std::span<const CopyAxis> axes) {
  int64_t count = 1;
  for (const CopyAxis& axis : axes) count *= axis.size;
  return count;
}

/// Drops axes of size 1, sorts the others by destination stride and merges those that continue each other.
std::span<CopyAxis> simplify(std::span<CopyAxis> axes) {
  const auto end =
      std::remove_if(axes.begin(), axes.end(), [](const CopyAxis& axis) { return axis.size == 1; });
  std::sort(axes.begin(), end, [](const CopyAxis& a, const CopyAxis& b) {
    return std::abs(a.dst_stride) < std::abs(b.dst_stride);
  });
  size_t count = 0;
  for (auto axis = axes.begin(); axis != end; ++axis) {
    CopyAxis& last = axes[count == 0 ? 0 : count - 1];
    if (count > 0 && axis->dst_stride == last.size * last.dst_stride &&
        axis->src_stride == last.size * last.src_stride) {
      last.size *= axis->size;
    } else {
      axes[count++] = *axis;
    }
  }
  return axes.first(count);
}

/// Whether the destination runs along `inner` and the source along `outer`: element by element, or at a
/// stride that `restride` takes in vectors.
bool transposes(const CopyAxis& inner, const CopyAxis& outer, data_type to, data_type from) {
  const bool decimates = to == from && size_of(from) == 4 && outer.src_stride > 1 &&
                         outer.src_stride <= kWidestDecimation && inner.src_stride > kWidestDecimation &&
                         outer.size >= 8;
  return inner.dst_stride == 1 && inner.src_stride != 0 && (outer.src_stride == 1 || decimates);
}

/// Copies planes made of two axes: `inner`, the destination's fastest, and `outer`.
class PlaneCopier {
 public:
  PlaneCopier(Isa isa, data_type to, data_type from, CopyAxis inner, CopyAxis outer)
      : kernels_(copy_kernels(isa)), to_(to), from_(from), inner_(inner), outer_(outer) {
    // Between equal types only the size matters, and these stand-ins pass through f32 unchanged.
    if (to == from) {
      const int bytes = size_of(to);
      to_ = from_ = bytes == 1   ? data_type::u8
                    : bytes == 2 ? data_type::u16
                    : bytes == 4 ? data_type::f32
                                 : to;
    }
  }

  void operator()(std::byte* dst, const std::byte* src) const {
    const int to_bytes = size_of(to_), from_bytes = size_of(from_);
    const CopyBlock rows{
        dst, src, outer_.size, inner_.size, outer_.dst_stride * to_bytes, outer_.src_stride * from_bytes};
    if (inner_.dst_stride == 1 && inner_.src_stride == 1) {
      convert(rows, to_, from_);
    } else if (transposes(inner_, outer_, to_, from_)) {
      transpose({dst, src, inner_.size, outer_.size, rows.dst_pitch, inner_.src_stride * from_bytes});
    } else {
      restride(rows);
    }
  }

 private:
  void convert(const CopyBlock& given, data_type to, data_type from) const {
    const int to_bytes = size_of(to), from_bytes = size_of(from);
    const bool joins =
        given.dst_pitch == given.length * to_bytes && given.src_pitch == given.length * from_bytes;
    const int64_t length = given.length * (joins ? given.rows : 1) * (to == from ? to_bytes : 1);
    // Field by field, since wide loads of the struct would wait for the caller's stores.
    const CopyBlock block{given.dst, given.src,       joins ? 1 : given.rows,
                          length,    given.dst_pitch, given.src_pitch};
    to == from ? kernels_.move(block) : change_type(block, to, from);
  }

  void change_type(const CopyBlock& block, data_type to, data_type from) const {
    const int to_bytes = size_of(to), from_bytes = size_of(from);
    if (to == data_type::f32 || from == data_type::f32 || (needs_f64(to) && needs_f64(from)) ||
        (to == data_type::s16 && from_bytes == 1) || (to == data_type::u16 && from == data_type::u8)) {
      return kernels_.convert(block, to, from);
    }
    // f64 goes through s32, or is rounded to odd, which avoids double rounding.
    const data_type between = from == data_type::f64 && !is_float(to) ? data_type::s32 : data_type::f32;
    alignas(64) std::byte buffer[kPiece * 4];
    in_pieces(block, kPiece, [&](int64_t row, int64_t column, int64_t rows, int64_t length) {
      const std::byte* src = block.src + row * block.src_pitch + column * from_bytes;
      std::byte* dst = block.dst + row * block.dst_pitch + column * to_bytes;
      const CopyBlock first{buffer, src, rows, length, length * 4, block.src_pitch};
      from == data_type::f64&& is_float(to) ? kernels_.round_to_odd(first) : convert(first, between, from);
      convert({dst, buffer, rows, length, block.dst_pitch, length * 4}, to, between);
    });
  }

  /// Narrow elements of neighbouring rows are joined, and transposed as words. Rows left over are skipped.
  void transpose_in_words(CopyBlock block) const {
    const int bytes = size_of(to_), joined = 4 / bytes;
    block.rows /= joined;
    alignas(64) std::byte narrowed[kPiece * 4], words[kPiece * 4];
    in_pieces(
        block, transposed_at_once(block), [&](int64_t row, int64_t column, int64_t rows, int64_t length) {
          CopyBlock piece{words,         block.src + row * joined * block.src_pitch + column * size_of(from_),
                          rows * joined, length,
                          length * 4,    block.src_pitch};
          if (to_ != from_) {
            convert({narrowed, piece.src, piece.rows, length, length * bytes, piece.src_pitch}, to_, from_);
            piece.src = narrowed, piece.src_pitch = length * bytes;
          }
          (bytes == 1 ? kernels_.join_four_rows : kernels_.pair_rows)(piece);
          kernels_.transpose({block.dst + column * block.dst_pitch + row * 4, words, rows, length,
                              block.dst_pitch, length * 4},
                             4);
        });
  }

  static int64_t transposed_at_once(const CopyBlock& block) {
    return block.rows < 32 ? kPiece / block.rows / 16 * 16 : 64;
  }

  void transpose(const CopyBlock& block) const {
    const int to_bytes = size_of(to_), from_bytes = size_of(from_);
    const int64_t step = outer_.src_stride;
    if (to_ == from_ && to_bytes >= 4 && step == 1) return kernels_.transpose(block, to_bytes);
    if (transposes_in_words(to_, from_, block.rows, block.length)) {
      transpose_in_words(block);
      // A last word overlaps the one before it.
      const int64_t joined = 4 / to_bytes, first = block.rows - joined;
      if (block.rows % joined == 0) return;
      return transpose_in_words({block.dst + first * to_bytes, block.src + first * block.src_pitch, joined,
                                 block.length, block.dst_pitch, block.src_pitch});
    }
    const data_type carrier = to_bytes >= 4 ? to_ : from_bytes >= 4 ? from_ : data_type::f32;
    const int bytes = size_of(carrier);
    alignas(64) std::byte before[kPiece * 8], after[kPiece * 8];
    in_pieces(block, transposed_at_once(block),
              [&](int64_t row, int64_t column, int64_t rows, int64_t length) {
                CopyBlock piece{block.dst + column * block.dst_pitch + row * to_bytes,
                                block.src + row * block.src_pitch + column * step * from_bytes,
                                rows,
                                length,
                                block.dst_pitch,
                                block.src_pitch};
                if (from_ != carrier || step != 1) {
                  const CopyBlock dense{before, piece.src, rows, length, length * bytes, piece.src_pitch};
                  step != 1 ? kernels_.restride(dense, bytes, 1, step) : convert(dense, carrier, from_);
                  piece.src = before;
                  piece.src_pitch = length * bytes;
                }
                if (to_ == carrier) return kernels_.transpose(piece, bytes);
                kernels_.transpose({after, piece.src, rows, length, rows * bytes, piece.src_pitch}, bytes);
                convert({piece.dst, after, length, rows, piece.dst_pitch, rows * bytes}, to_, carrier);
              });
  }

  void restride(const CopyBlock& block) const {
    const int to_bytes = size_of(to_), from_bytes = size_of(from_);
    if (to_ == from_) return kernels_.restride(block, to_bytes, inner_.dst_stride, inner_.src_stride);
    alignas(64) std::byte before[kPiece * 8], after[kPiece * 8];
    in_pieces(block, kPiece, [&](int64_t row, int64_t column, int64_t rows, int64_t length) {
      CopyBlock piece{block.dst + row * block.dst_pitch + column * inner_.dst_stride * to_bytes,
                      block.src + row * block.src_pitch + column * inner_.src_stride * from_bytes,
                      rows,
                      length,
                      block.dst_pitch,
                      block.src_pitch};
      if (inner_.src_stride != 1) {
        kernels_.restride({before, piece.src, rows, length, length * from_bytes, piece.src_pitch}, from_bytes,
                          1, inner_.src_stride);
        piece.src = before;
        piece.src_pitch = length * from_bytes;
      }
      if (inner_.dst_stride == 1) return convert(piece, to_, from_);
      convert({after, piece.src, rows, length, length * to_bytes, piece.src_pitch}, to_, from_);
      kernels_.restride({piece.dst, after, rows, length, piece.dst_pitch, length * to_bytes}, to_bytes,
                        inner_.dst_stride, 1);
    });
  }

  /// Calls body(row, column, rows, length) for pieces that fit a buffer, with rows of at most `longest`.
  template <class Body>
  static void in_pieces(const CopyBlock& block, int64_t longest, const Body& body) {
    const int64_t length = std::min(block.length, longest), most = kPiece / length;
    const int64_t rows = most >= block.rows || most < 16 ? most : most / 16 * 16;
    for (int64_t row = 0; row < block.rows; row += rows) {
      for (int64_t column = 0; column < block.length; column += length) {
        body(row, column, std::min(rows, block.rows - row), std::min(length, block.length - column));
      }
    }
  }

  const CopyKernels& kernels_;
  data_type to_, from_;
  CopyAxis inner_, outer_;
};

template <class Copier>
void copy_planes(const Copier& copier, std::span<const CopyAxis> axes, std::byte* dst, int dst_bytes,
                 const std::byte* src, int src_bytes) {
  if (axes.empty()) return copier(dst, src);
  const CopyAxis axis = axes.back();
  for (int64_t i = 0; i < axis.size; ++i) {
    copy_planes(copier, axes.first(axes.size() - 1), dst + i * axis.dst_stride * dst_bytes, dst_bytes,
                src + i * axis.src_stride * src_bytes, src_bytes);
  }
}

std::array<CopyAxis, kAxes> axes_of(const View& dst, const View& src, const Index& size) {
  std::array<CopyAxis, kAxes> axes{};
  for (int axis = 0; axis < kAxes; ++axis) axes[axis] = {size[axis], dst.strides[axis], src.strides[axis]};
  return axes;
}

/// Calls visit(block) for all the rows of `length` that lie along `axes`.
template <class Visit>
void for_each_block(const View& dst, const View& src, int64_t length, std::span<const CopyAxis> axes,
                    const Visit& visit) {
  const int bytes = size_of(src.type), dst_bytes = size_of(dst.type);
  const CopyAxis rows = axes.empty() ? CopyAxis{1, 0, 0} : axes[0];
  const auto copier = [&](std::byte* to, const std::byte* from) {
    visit({to, from, rows.size, length, rows.dst_stride * dst_bytes, rows.src_stride * bytes});
  };
  copy_planes(copier, axes.subspan(axes.empty() ? 0 : 1), dst.data, dst_bytes, src.data, bytes);
}

/// Pixels of a few bytes, whose order along the width is flipped, or whose channels are. False for others.
bool copy_mirrored(Isa isa, const View& dst, const View& src, const Index& size) {
  const Order order = order_of(size, src.strides);
  const int64_t channels = order == Order::channels_last ? size[kChannel] : 1;
  const int element = size_of(src.type);
  const bool flips_width = src.strides[kWidth] < 0,
             flips_channels = channels > 1 && src.strides[kChannel] < 0;
  const auto has_rows = [&](const View& view) {
    return view.strides[kWidth] == channels && (channels == 1 || view.strides[kChannel] == 1);
  };
  View upright = flips_width ? src.flipped(kWidth, size[kWidth]) : src;
  if (flips_channels) upright = upright.flipped(kChannel, channels);
  const int64_t pixel = channels * element, length = size[kWidth] * pixel;
  if (!(flips_width || flips_channels) || pixel > 16 || length < 16 || !has_rows(upright) ||
      volume(size) == 0)
    return false;

  Mirror mirror{static_cast<int>(16 / pixel * pixel), flips_width, {}};
  for (int64_t start = 0, byte = 0; start < mirror.step; start += pixel) {
    for (int64_t c = 0; c < channels; ++c) {
      const int64_t from =
          (flips_width ? 16 - pixel - start : start) + (flips_channels ? channels - 1 - c : c) * element;
      for (int i = 0; i < element; ++i) mirror.index[byte++] = static_cast<uint8_t>(from + i);
    }
  }
  Scratch scratch;
  const View to = dst.type == src.type && has_rows(dst) ? dst : take_view(scratch, src.type, size, order);
  std::array<CopyAxis, kAxes> axes = axes_of(to, upright, size);
  axes[kWidth].size = 1;
  if (channels > 1) axes[kChannel].size = 1;
  for_each_block(to, upright, length, simplify(axes),
                 [&](const CopyBlock& block) { copy_kernels(isa).mirror(block, mirror); });
  if (to.data != dst.data) copy(isa, dst, to, size);
  return true;
}

}  // namespace

void copy(Isa isa, void* dst, data_type dst_type, const void* src, data_type src_type,
          std::span<CopyAxis> axes) {
  if (std::ranges::any_of(axes, [](const CopyAxis& axis) { return axis.size <= 0; })) return;
  axes = simplify(axes);
  CopyAxis plane[2] = {{1, 1, 1}, {1, 0, 0}};
  if (axes.size() >= 2 && axes[0].src_stride != 1) {
    // Pair the destination's fastest axis with the source's; failing that, run along the longer of two.
    const auto fastest = std::find_if(axes.begin() + 1, axes.end(), [&](const CopyAxis& axis) {
      return transposes(axes[0], axis, dst_type, src_type);
    });
    if (fastest != axes.end()) {
      std::rotate(axes.begin() + 1, fastest, fastest + 1);
    } else if (axes[0].size < 4 && axes[1].size > axes[0].size) {
      std::swap(axes[0], axes[1]);
    }
  }
  if (axes.size() > 2 && axes[0].src_stride == 1 && axes[1].size < kFewestRows &&
      count_of(axes) <= kMostCached)
    std::swap(axes[1], *std::ranges::max_element(axes.subspan(1), {}, &CopyAxis::size));
  const size_t used = std::min<size_t>(axes.size(), 2);
  std::copy_n(axes.begin(), used, plane);
  copy_planes(PlaneCopier(isa, dst_type, src_type, plane[0], plane[1]), axes.subspan(used),
              static_cast<std::byte*>(dst), size_of(dst_type), static_cast<const std::byte*>(src),
              size_of(src_type));
}

void copy(Isa isa, const View& dst, const View& src, const Index& size) {
  if ((src.strides[kWidth] < 0 || src.strides[kChannel] < 0) && copy_mirrored(isa, dst, src, size)) return;
  const bool has_byte_pixels = src.type == data_type::u8 && size[kChannel] > 1 && size[kChannel] <= 4 &&
                               src.strides[kChannel] == 1 && src.strides[kWidth] == size[kChannel];
  if (has_byte_pixels && dst.type == data_type::f32 && dst.strides[kWidth] == 1 && size[kWidth] >= 32 &&
      volume(size) > 0)
    return split_channels(isa, dst, src, size, {});
  std::array<CopyAxis, kAxes> axes = axes_of(dst, src, size);
  copy(isa, dst.data, dst.type, src.data, src.type, axes);
}

void split_channels(Isa isa, const View& dst, const View& src, const Index& size, const Affine& affine) {
  std::array<CopyAxis, kAxes> axes = axes_of(dst, src, size);
  axes[kChannel].size = axes[kWidth].size = 1;
  for_each_block(dst, src, size[kWidth], simplify(axes), [&](const CopyBlock& block) {
    copy_kernels(isa).split(block, src.type, static_cast<int>(size[kChannel]), 4 * dst.strides[kChannel],
                            affine);
  });
}

bool copy_complemented(Isa isa, const View& dst, const View& src, const Index& size) {
  std::array<CopyAxis, kAxes> all = axes_of(dst, src, size);
  const std::span<CopyAxis> axes = simplify(all);
  const CopyAxis row = axes.empty() ? CopyAxis{1, 1, 1} : axes[0];
  if (dst.type != src.type || row.dst_stride != 1 || row.src_stride != 1) return false;
  const int bits = 8 * size_of(src.type);
  uint64_t mask = is_float(src.type) ? 0 : ~uint64_t{0};
  for (int sign = bits - 1; sign < 64; sign += bits) mask |= uint64_t{1} << sign;
  for_each_block(dst, src, row.size * bits / 8, axes.subspan(axes.empty() ? 0 : 1),
                 [&](const CopyBlock& block) { copy_kernels(isa).flip_bits(block, mask); });
  return true;
}

void clear(Isa isa, const View& dst, const Index& size) {
  alignas(8) std::byte zero[8]{};
  copy(isa, dst, {zero, dst.type, {}}, size);
}

}  // namespace stridewise::impl
