// The arithmetic of sums from bytes to bytes. It follows from the problem alone, so no plan changes a byte.
#pragma once

#include "window/catalogue.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// The most taps for which 32-bit sums leave the weights enough bits: in a pass that reads the 16-bit
/// intermediate values, and in one that reads bytes.
inline constexpr int64_t kMostTapsOnShorts = 1024, kMostTapsOnBytes = 16383;

/// Whether fixed point keeps its error bound. The second pass of a 2-D problem may be too long for it, and
/// then runs in f64. Needs `problem.width_first` to be set.
bool fits_fixed_point(const Problem& problem);

/// Whether a pass of a fixed-point problem is such a second pass, which runs in f64.
inline bool leaves_fixed_point(const Pass& pass, data_type reads) {
  return reads == data_type::s16 && pass.window->taps > kMostTapsOnShorts;
}

/// The absolute sum of an output's weights must be below this.
inline constexpr double kLargestFixedPointGain = 1.75;

/// How many digits each weight of a pass is split into: see `Signature::digits`.
int digits_for(const Problem& problem, const Pass& pass);

struct FixedPointFormat {
  int digits = 0, weight_bits = 0;
  /// Whether each weight takes on the rounding error of those before, so that they add up to exactly 1.
  bool carries_error = false;
  /// Whether the kernel sums the low digits only where they might change the result.
  bool defers_low_digits = false;
  Rounding rounding{};
};

/// For a pass in fixed point.
FixedPointFormat format_for(const Problem& problem, const Pass& pass, bool is_last);

/// For one piece of that pass. If low digits are deferred, the high ones take all the bits that they can.
FixedPointFormat fitted_to(const Table& table, FixedPointFormat format);

/// Quantises a table's weights, and packs those of 2 or 4 neighbouring taps into each 32-bit word. All words
/// of the high digit come first. With an `origin`, words cover fixed groups of inputs from there on, and
/// `first` and `count` then count groups. `are_shared` says that all outputs have the same weights, as on a
/// uniform axis.
void pack_weights(Table& table, const FixedPointFormat& format, std::optional<int64_t> origin,
                  bool are_shared);

/// For a table that was packed in two digits, and is applied to bytes.
std::vector<Doubt> doubts_of(const Table& table, int low_bits);

}  // namespace stridewise::impl::window
