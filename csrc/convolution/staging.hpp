// Bringing the part of a source that a job reads into the form that its kernels want.
#pragma once

#include "base/isa.hpp"
#include "convolution/correlation.hpp"

namespace stridewise::impl::convolution {

/// A stretch of padded positions along one axis, and where it comes from.
struct Stretch {
  int64_t begin, size;
  int64_t source;
  /// How the source moves from one position to the next: 1, -1 or 0.
  int64_t direction;
  bool is_zero;
};

/// The longest stretch from `position` on, up to `end`, on an axis of `size` pixels.
Stretch stretch_at(int64_t position, int64_t end, int64_t size, padding_mode mode);

/// Copies `box` of the padded source to `dst`. `zeros` may hold what stands for zero in each of its channels.
void copy_padded(Isa isa, const View& dst, const View& source, const Correlation& correlation, const Box& box,
                 const View& zeros = {});

/// A channels-last view whose pixels lie `pitch` elements apart.
View take_pixels(Scratch& scratch, data_type type, const Index& size, int64_t pitch);

/// A pitch of whole vectors for `channels` f32 values that spreads neighbouring pixels over all cache sets.
int64_t spread_pitch(int64_t channels);

}  // namespace stridewise::impl::convolution
