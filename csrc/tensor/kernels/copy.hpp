// Kernels that move a two-dimensional block. None writes outside it, or reads before a row's first element or
// after its last.
#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl {

/// `rows` rows of `length` elements. Pitches are in bytes.
struct CopyBlock {
  std::byte* dst;
  const std::byte* src;
  int64_t rows;
  int64_t length;
  int64_t dst_pitch;
  int64_t src_pitch;
};

/// How the bytes of 16-byte pieces of a row are rearranged.
struct Mirror {
  /// The bytes of a piece that hold whole pixels: its first, or its last if the row is read `backwards`.
  int step;
  bool backwards;
  /// For each byte of the result, its place in the piece.
  uint8_t index[16];
};

/// Channel c becomes (x - shifts[c]) * scales[c].
struct Affine {
  float shifts[4] = {0, 0, 0, 0}, scales[4] = {1, 1, 1, 1};
};

struct CopyKernels {
  /// The elements are bytes.
  void (*move)(const CopyBlock&);
  /// The same, inverting the bits that are set in a mask, which repeats.
  void (*flip_bits)(const CopyBlock&, uint64_t mask);
  /// The same, for rows of at least 16 bytes. `src` is the lowest address of its row.
  void (*mirror)(const CopyBlock&, const Mirror&);
  /// One of the two types is f32, or both need f64, or bytes become 16-bit integers that hold them.
  void (*convert)(const CopyBlock&, data_type to, data_type from);
  /// From f64 to f32, setting the last bit where others are lost. Rounding that again is as good as rounding
  /// once.
  void (*round_to_odd)(const CopyBlock&);
  /// Source row i becomes destination column i. Elements have 4 or 8 bytes.
  void (*transpose)(const CopyBlock&, int element_bytes);
  /// Rows of `length` packed pixels, of u8 or f32, become rows of f32 in planes that lie so many bytes apart.
  void (*split)(const CopyBlock&, data_type from, int channels, int64_t plane_pitch, const Affine&);
  /// Elements within a row lie the given numbers of elements apart.
  void (*restride)(const CopyBlock&, int element_bytes, int64_t dst_step, int64_t src_step);
  /// Fills up rows of bytes with zeros, to whole 32-bit words. Rows touch in the destination. In the source
  /// they touch or overlap, which leaves room for whole vectors to be stored.
  void (*pad_to_words)(const CopyBlock&);
  /// Each two rows of 16-bit elements become one of 32-bit words. An odd last row is paired with zeros.
  void (*pair_rows)(const CopyBlock&);
  /// Likewise each four rows of bytes. None may be left over.
  void (*join_four_rows)(const CopyBlock&);
};

/// Up to this step, `restride` takes elements of 4 bytes a vector at a time.
inline constexpr int64_t kWidestDecimation = 4;

SW_DECLARE_KERNELS(CopyKernels, copy_kernels)

}  // namespace stridewise::impl
