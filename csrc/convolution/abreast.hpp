// Depthwise jobs for the `abreast` kernel.
#pragma once

#include "convolution/job.hpp"
#include "convolution/kernels/abreast.hpp"

namespace stridewise::impl::convolution {

/// Whether a plan of this scheme and arithmetic may set `abreast`: a pixel fits in a vector on both sides.
bool can_go_abreast(const Problem& problem, const Correlation& c, const Plan& plan);

/// Whether each output reads only the pixel in its own place, so that rows may be joined.
inline bool has_one_to_one_pixels(const Correlation& c) {
  return c.taps() == 1 && c.stride == Spatial{1, 1, 1} && c.pad == Spatial{} && c.in == c.out;
}

/// How many outputs share a vector, if their windows start `src_step` elements apart.
int64_t pixels_abreast(const Correlation& c, int64_t src_step, int64_t element_bytes);

/// How many neighbouring taps of so many outputs lie within one load.
int64_t taps_in_load(const Correlation& c, int64_t pitch, int64_t pixels, int64_t element_bytes);

/// The terms that so many neighbouring taps take: one for each input, or for each word that their bytes
/// reach.
int64_t terms_of_taps(const Correlation& c, int64_t pitch, int64_t taps, int64_t element_bytes);

/// Makes a box of outputs, which holds all channels.
void sum_abreast(const Task& task, const Box& box, const OutputWriter& writer);

}  // namespace stridewise::impl::convolution
