// Skipping the taps in the padding: a box is cut into regions whose pixels have the same taps in the source.
#pragma once

#include <span>

#include "base/scratch.hpp"
#include "convolution/correlation.hpp"
#include "convolution/kernels/gemm.hpp"

namespace stridewise::impl::convolution {

/// Neighbouring outputs along one axis that have the same taps inside the source.
struct TapRange {
  int64_t begin, size;
  int64_t first_tap, end_tap;
};

/// Those of a box along one axis, in order, of up to `longest` outputs each. `in_box` is the part of the
/// source that is there to read.
std::span<TapRange> list_tap_ranges(Scratch& scratch, const Correlation& c, int axis, const Box& box,
                                    const Box& in_box, int64_t longest = INT32_MAX);

/// The pixels of a box that have one TapRange along each axis. The interior is one such region too.
struct BorderRegion {
  std::array<TapRange, 3> ranges;
  GemmRow* rows;
  int64_t row_count;
};

struct BorderRegions {
  BorderRegions() = default;
  /// `in_box` is the part of the source that is there to read. No region has more than `tallest` rows.
  BorderRegions(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box,
                int64_t tallest = INT32_MAX);

  /// Fills the indirection table: a GemmRow for each pixel of each region. The view starts where `in_box`
  /// does.
  void list_rows(const View& source, const Index& dst_strides);

  /// In order, from the first tap that any pixel has along each axis to the last.
  void for_each_used_tap(const auto& visit) const {
    Spatial first{}, count{};
    for (int axis = 0; axis < 3; ++axis) {
      first[axis] = ranges[axis].back().first_tap;
      count[axis] = std::max<int64_t>(ranges[axis].front().end_tap - first[axis], 0);
    }
    for_each_position(count, [&](const Spatial& at) {
      visit(Spatial{first[0] + at[0], first[1] + at[1], first[2] + at[2]});
    });
  }

  std::array<std::span<TapRange>, 3> ranges;
  std::span<BorderRegion> all;

 private:
  int64_t batch_ = 0;
  /// The source position of the first output's first tap, and the distance to the next output's.
  Spatial start_{}, stride_{};
  GemmRow* rows_ = nullptr;
};

}  // namespace stridewise::impl::convolution
