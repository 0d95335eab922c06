// How `direct` treats padding and groups. Its jobs, their sizes and their costs all ask here.
#pragma once

#include "convolution/correlation.hpp"
#include "convolution/kernels/gemm.hpp"
#include "convolution/plan.hpp"

namespace stridewise::impl::convolution {

/// Whether the direct schemes multiply the zeros beside a row. Under a long kernel on a small picture, nearly
/// every pixel would otherwise be a border region of its own.
bool pads_width(const Correlation& correlation, const Plan& plan);

/// Whether `direct` copies each group's pixels, so that a line of taps is one K segment. A tile of one vector
/// has too little work to repay that, unless its segments would be short and many.
bool copies_groups(const Correlation& correlation, const Plan& plan);

/// Whether `direct` adds one tap at a time to all the pixels that have it. With many inputs that beats
/// padding the width, since it wastes no products. A plan that folds has too few inputs for it.
bool sums_by_tap(const Correlation& correlation, const Plan& plan);

/// Whether it then takes a whole column of taps at once, for the pixels that have the same lines. That makes
/// the sums long enough where inputs are few.
bool sums_by_column(const Correlation& correlation, const Plan& plan);

/// Whether its weight gradient takes a tap at a time, over just the pixels that have it.
bool has_gradient_by_tap(const Correlation& correlation);

/// A corner's pixels have taps of their own, and only those of other images can fill their tiles. Alone they
/// take six times as long, which shows once they are a twentieth of all.
bool needs_several_images(const Correlation& correlation);

/// Packing a weight gradient's columns into a dense panel costs a copy, which pays if at least so many rows
/// then read it. With 64-byte vectors a tile reads four cache lines of each pixel, so gaps cost less and the
/// copy pays later.
constexpr int64_t fewest_rows_for_panel(Isa isa) {
  return traits(isa).vector_bytes >= 64 ? 48 * kTileRows : 4 * kTileRows;
}

}  // namespace stridewise::impl::convolution
