// The part of `sample` that filters along the width.
#pragma once

#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {

/// Makes one row in the lanes' type, from one line or from the weighted sum of as many lines as an output has
/// taps. It prefetches `ahead` elements past what it reads, unless that is 0.
using SampleRow = void (*)(const PassArgs&, const void* src, const void* line_weights, void* row,
                           int64_t ahead);

struct SampleRows {
  SampleRow of_one_line, of_all_lines;
};

struct SampleRowFinder {
  SampleRows (*find)(data_type reads, int64_t channels, int64_t taps);
};

/// Only AVX2 has instances. AVX-512 uses them too, since the narrow loads set the pace.
SW_DECLARE_KERNELS(SampleRowFinder, sample_rows)

}  // namespace stridewise::impl::window
