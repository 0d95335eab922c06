#include "convolution/staging.hpp"

namespace stridewise::impl::convolution {

View take_pixels(Scratch& scratch, data_type type, const Index& size, int64_t pitch) {
  Index padded = size;
  padded[kChannel] = pitch;
  return take_view(scratch, type, padded, Order::channels_last);
}

int64_t spread_pitch(int64_t channels) {
  const int64_t pitch = round_up(channels, 16);
  return pitch % 64 == 0 ? pitch + 16 : pitch;
}

}  // namespace stridewise::impl::convolution
