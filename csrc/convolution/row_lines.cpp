#include "convolution/row_lines.hpp"

namespace stridewise::impl::convolution {

RowLines::RowLines(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box,
                   const View& source, InRow in_row)
    : c_(c),
      strides_(source.strides),
      in_row_(in_row),
      first_plane_(c.first_position(0, box, in_box)),
      planes_(in_box.size[kDepth]),
      first_row_(c.first_position(1, box, in_box)),
      lines_(scratch.take<ThinLine>(c.kernel[0] * c.kernel[1] * in_row.lines)),
      heights_(list_tap_ranges(scratch, c, 1, box, in_box).data()) {}

void RowLines::list_plane(int64_t plane) {
  int64_t count = 0;
  for_each_position({c_.kernel[1], c_.kernel[0], in_row_.lines}, [&](const Spatial& tap) {
    const int64_t d = first_plane_ + plane * c_.stride[0] + tap[1] * c_.step[0];
    if (d < 0 || d >= planes_) return;
    lines_[count++] = {dot({0, 0, d, tap[0] * c_.step[1]}, strides_) + tap[2] * in_row_.src,
                       ((tap[1] * c_.kernel[1] + tap[0]) * in_row_.lines + tap[2]) * in_row_.weights,
                       static_cast<int32_t>(tap[2])};
  });
  lines_per_tap_ = count / c_.kernel[1], height_ = heights_;
}

}  // namespace stridewise::impl::convolution
