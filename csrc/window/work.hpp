// The cost model's counts: how much work each kernel does in a pass. The catalogue has the prices.
#pragma once

#include "window/traversal.hpp"

namespace stridewise::impl::window {

/// The largest window, in bytes, that counts as staying in L1. With an L1 of 48 KiB, splitting a window's
/// channels lost a tenth at 36 KiB, and gained a fifth at 40.
inline constexpr int64_t kLargestInL1 = 39 << 10;

/// In bytes. A larger source is taken to come from beyond L2.
inline constexpr double kLargestNearSource = 1 << 20;

/// How many independent rows the pass filters.
inline double rows_of(const Pass& pass) {
  return real(volume(pass.out)) / real(pass.window->outputs * pass.inner);
}

inline double line_taps(const Pass& pass) {
  return (pass.lines ? pass.lines->mean_taps : 1) * (pass.layers ? pass.layers->mean_taps : 1);
}

/// Relative to a weighted sum, which counts as 1.
double instructions_per_tap(const Pass& pass);

// One for each kernel. `across_work` serves `rows` and `pixels`, and is in across_work.cpp with
// `van_herk_work`.
Work across_work(const Pass& pass);
Work van_herk_work(const Pass& pass);
Work permute_work(const Pass& pass);
Work shift_work(const Pass& pass);
Work flat_work(const Pass& pass);
Work spread_work(const Pass& pass);
Work halve_work(const Pass& pass);
Work sample_work(const Pass& pass);
Work ramp_work(const Pass& pass);
Work ladder_work(const Pass& pass);
Work scan_work(const Pass& pass);
Work dot_work(const Pass& pass);
Work across_rows_work(const Pass& pass);
Work strided_work(const Pass& pass);
Work tree_work(const Pass& pass);
Work total_work(const Pass& pass);
Work grow_work(const Pass& pass);
Work shuffle_work(const Pass& pass);
Work gather_work(const Pass& pass);
Work blend_work(const Pass& pass);

/// How a permuting kernel covers a row with windows of `taps`.
struct ChunkShape {
  int64_t taps_per_load;
  /// Roughly how many outputs a chunk has.
  double lanes;
};

ChunkShape chunk_shape(const Pass& pass, int64_t taps);

/// The approximate size of the tables for the whole axis.
double table_bytes(const Pass& pass);

}  // namespace stridewise::impl::window
