// Bringing the part of a source that a job reads into the form that its kernels want.
#pragma once

#include "tensor/padding.hpp"

namespace stridewise::impl::convolution {

/// A channels-last view whose pixels lie `pitch` elements apart.
View take_pixels(Scratch& scratch, data_type type, const Index& size, int64_t pitch);

/// A pitch of whole vectors for `channels` f32 values that spreads neighbouring pixels over all cache sets.
int64_t spread_pitch(int64_t channels);

/// A value for each channel of so many pixels that lie `period` apart, with zeros between them.
template <class T>
const T* repeat_channels(Scratch& scratch, const T* values, int64_t channels, int64_t pixels,
                         int64_t period) {
  T* const all = scratch.take<T>(pixels * period);
  for (int64_t pixel = 0; pixel < pixels; ++pixel)
    std::fill_n(std::copy_n(values, channels, all + pixel * period), period - channels, T{});
  return all;
}

}  // namespace stridewise::impl::convolution
