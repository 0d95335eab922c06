// The one routine that moves elements between layouts and types. It runs on the calling thread.
#pragma once

#include <span>

#include "base/isa.hpp"
#include "tensor/kernels/copy.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl {

/// Strides are in elements, and may be negative; a source stride of 0 broadcasts.
struct CopyAxis {
  int64_t size;
  int64_t dst_stride;
  int64_t src_stride;
};

/// Copies a block of any rank; `axes` is clobbered. Equal types are copied bit for bit. Otherwise values
/// round to nearest, ties to even, integers saturate, and NaN becomes the integer 0. Every ISA gives the same
/// bits.
void copy(Isa isa, void* dst, data_type dst_type, const void* src, data_type src_type,
          std::span<CopyAxis> axes);

void copy(Isa isa, const View& dst, const View& src, const Index& size);

/// From pixels of 2 to 4 channels of u8 or f32 to planes of f32. Both have dense rows.
void split_channels(Isa isa, const View& dst, const View& src, const Index& size, const Affine& affine);

/// Makes larger values the smaller ones, and is its own inverse: it negates floats, and inverts integers'
/// bits. It may work in place. False, having done nothing, unless the views have one type and the same dense
/// rows.
bool copy_complemented(Isa isa, const View& dst, const View& src, const Index& size);

/// Sets every element's bits to zero.
void clear(Isa isa, const View& dst, const Index& size);

/// Whether `rows` rows are joined into words of a narrow type on their way to being columns. If not,
/// narrow elements are widened for it.
inline bool transposes_in_words(data_type to, data_type from, int64_t rows, int64_t length) {
  // Pixels of up to four channels, or of up to four whole words, have shuffles of their own. A part of a word
  // takes a pass of its own, which a few rows do not repay.
  if (size_of(to) >= 4 || std::min(rows, length) <= kWidestDecimation) return false;
  const int64_t bytes = rows * size_of(to);
  if (bytes % 4 != 0) return to == from && rows > 32;
  return to == from || bytes <= 4 * kWidestDecimation;
}

}  // namespace stridewise::impl
