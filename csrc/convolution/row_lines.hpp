// The source rows that each row of a depthwise job's outputs sums over.
#pragma once

#include "convolution/border_regions.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {

class RowLines {
 public:
  /// The entries that each source row gets (a word of inputs each for `slide`, a load each for `abreast`),
  /// and the distances between their sources and their weights.
  struct InRow {
    int64_t lines, src, weights;
  };

  RowLines(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box, const View& source,
           InRow in_row);

  /// The source row from which the lines of output row `y` count.
  [[nodiscard]] int64_t top(int64_t y) const { return first_row_ + y * c_.stride[1]; }

  /// Rows must come in order. `at` is an image, a plane and a row of the box.
  std::span<const ThinLine> next(const Spatial& at) {
    if (at[2] == 0) list_plane(at[1]);
    if (at[2] == height_->begin + height_->size) ++height_;
    const int64_t taps = std::max<int64_t>(height_->end_tap - height_->first_tap, 0);
    return {lines_ + height_->first_tap * lines_per_tap_, static_cast<size_t>(taps * lines_per_tap_)};
  }

 private:
  /// By height first, so that the lines of each row are a stretch of them.
  void list_plane(int64_t plane);

  const Correlation& c_;
  Index strides_;
  InRow in_row_;
  int64_t first_plane_, planes_, first_row_;
  ThinLine* lines_;
  const TapRange *heights_, *height_ = nullptr;
  int64_t lines_per_tap_ = 0;
};

}  // namespace stridewise::impl::convolution
