// Bringing the part of a source that a job reads into the form that its kernels want.
#pragma once

#include "tensor/padding.hpp"

namespace stridewise::impl::convolution {

/// A channels-last view whose pixels lie `pitch` elements apart.
View take_pixels(Scratch& scratch, data_type type, const Index& size, int64_t pitch);

/// A pitch of whole vectors for `channels` f32 values that spreads neighbouring pixels over all cache sets.
int64_t spread_pitch(int64_t channels);

}  // namespace stridewise::impl::convolution
