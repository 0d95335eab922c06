// Convolution of pixels with a few channels, several of which lie abreast in a vector, at any stride.
#pragma once

#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

/// The elements of a source row that one permute picks from: two vectors of f32, or one of a narrower type.
/// Gaps between pixels are loaded too.
[[gnu::always_inline]] constexpr int64_t abreast_reach(int64_t element_bytes) {
  return element_bytes == 1 ? 64 : 32;
}

/// One tap of one input for each lane, or those whose bytes share a word.
struct AbreastTerm {
  /// Which loaded element the lane takes: its number for f32, that in the high half for bf16, and the number
  /// of its word for bytes. For f16, the first 16 shorts are the numbers.
  int32_t selector[16];
  /// The bits of an f32, or for bytes a word with each weight where the source's byte lies in its own.
  uint32_t weights[16];
};

/// One row of outputs. Distances are in elements.
struct AbreastArgs {
  const void* src;
  void* dst;
  /// Of the source: f32; bf16 or f16, and the destination has the same; or with VNNI u8 or s8.
  data_type type;
  /// Neighbouring taps share a load, as far as it reaches. Here a `ThinLine` is one such load of a source
  /// row: its `weights` is the number of its first term, and its `shift` its own number in the row.
  const ThinLine* lines;
  int64_t line_count;
  const AbreastTerm* terms;
  int64_t load_step, last_load, terms_in_load, terms_in_last;
  /// How many elements of a load are used.
  int64_t span;
  /// Where the first vector's first tap reads, and where the source's row ends. It starts at 0.
  int64_t position, src_length;
  /// The vectors of the row, the distances between them, and the lanes of each and of the last.
  int64_t vectors, src_step, dst_step;
  int lanes, last_lanes;
  /// For bytes: a stretch of pixels at the zero point, or null.
  const uint8_t* zeros;
  /// Its values are repeated for each pixel of a vector.
  FusedEpilogue fused;
};

/// Only for ISAs with masks.
using AbreastKernel = void (*)(const AbreastArgs&);
SW_DECLARE_KERNELS(AbreastKernel, abreast_kernel)

}  // namespace stridewise::impl::convolution
