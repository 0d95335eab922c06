#include "convolution/border_regions.hpp"

#include <bit>
#include <utility>

#include "convolution/staging.hpp"

namespace stridewise::impl::convolution {

std::span<TapRange> list_tap_ranges(Scratch& scratch, const Correlation& c, int axis, const Box& box,
                                    const Box& in_box, int64_t longest) {
  const int64_t outputs = box.size[kDepth + axis], inputs = in_box.size[kDepth + axis];
  int64_t start = c.first_position(axis, box, in_box);
  TapRange* ranges = scratch.take<TapRange>(std::min(outputs, 2 * c.kernel[axis] + 1 + outputs / longest));
  size_t count = 0;
  for (int64_t o = 0, first = c.kernel[axis], end = first, alike = 1; o < outputs;
       o += alike, start += alike * c.stride[axis]) {
    while (first > 0 && start + (first - 1) * c.step[axis] >= 0) --first;
    while (end > 0 && start + (end - 1) * c.step[axis] >= inputs) --end;
    if (count == 0 || ranges[count - 1].first_tap != first || ranges[count - 1].end_tap != end ||
        ranges[count - 1].size == longest)
      ranges[count++] = {o, 0, first, end};
    const bool is_whole = first == 0 && end == c.kernel[axis];
    alike = is_whole
                ? std::min({(inputs - c.extent(axis) - start) / c.stride[axis] + 1, outputs - o, longest})
                : 1;
    ranges[count - 1].size += alike;
  }
  return {ranges, count};
}

BorderRegions::BorderRegions(Scratch& scratch, const Correlation& c, const Box& box, const Box& in_box,
                             int64_t tallest)
    : batch_(box.size[kBatch]),
      stride_(c.stride),
      rows_(scratch.take<GemmRow>(volume(box.size) / box.size[kChannel])) {
  for (int axis = 0; axis < 3; ++axis) {
    start_[axis] = c.first_position(axis, box, in_box);
    ranges[axis] = list_tap_ranges(scratch, c, axis, box, in_box, axis == 1 ? tallest : INT32_MAX);
  }
  const size_t count = ranges[0].size() * ranges[1].size() * ranges[2].size();
  all = {scratch.take<BorderRegion>(static_cast<int64_t>(count)), count};
}

void BorderRegions::list_rows(const View& source, const Index& dst_strides) {
  // Both offsets move as one vector: with a short K, listing a row takes nearly as long as its sum.
  using Both = int64_t __attribute__((vector_size(sizeof(GemmRow))));
  const int64_t bytes = size_of(source.type);
  const auto step = [&](int axis, int64_t stride) {
    return Both{source.strides[axis] * stride * bytes, dst_strides[axis]};
  };
  const Both image = step(kBatch, 1), plane = step(kDepth, stride_[0]), line = step(kHeight, stride_[1]),
             pixel = step(kWidth, stride_[2]);
  GemmRow* row = rows_;
  BorderRegion* region = all.data();
  Both of_plane{dot(index_of(0, 0, start_), source.strides) * bytes, 0};
  for (const TapRange& depth : ranges[0]) {
    Both of_line = of_plane;
    for (const TapRange& height : ranges[1]) {
      Both corner = of_line;
      for (const TapRange& width : ranges[2]) {
        GemmRow* const first = row;
        for_each_position({batch_, depth.size, height.size}, [&](const Spatial& at) {
          Both next = corner + at[0] * image + at[1] * plane + at[2] * line;
          GemmRow *to = std::exchange(row, row + width.size), *const end = row;
          // In fours, so that no addition waits for the one before.
          for (; end - to >= 4; to += 4, next += 4 * pixel) {
            _Pragma("GCC unroll 4") for (int64_t i = 0; i < 4; ++i) to[i] =
                std::bit_cast<GemmRow>(next + i * pixel);
          }
          for (; to != end; ++to, next += pixel) *to = std::bit_cast<GemmRow>(next);
        });
        *region++ = {{depth, height, width}, first, row - first};
        corner += width.size * pixel;
      }
      of_line += height.size * line;
    }
    of_plane += depth.size * plane;
  }
}

}  // namespace stridewise::impl::convolution
