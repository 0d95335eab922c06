// Kernels that change the values of a tile in place, before, between or after its passes.
#pragma once

#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::window {

struct RecodingKernels {
  /// Multiplies or divides the colours at `dst` by the opacities at `src`. With 2 or 4 `channels`, both are
  /// the same pixels, whose last channel stays; with 1 they are planes. The type is u8, f32 or, for planes,
  /// f64. Bytes are fractions of 255, and are rounded as Pillow's are.
  void (*apply_alpha)(const CopyBlock&, data_type type, int channels, bool divides);
  /// Rounds the doubles at `dst`, ties away from zero, and limits them.
  void (*round)(const CopyBlock&, double low, double high);
};

SW_DECLARE_KERNELS(RecodingKernels, recoding_kernels)

}  // namespace stridewise::impl::window
