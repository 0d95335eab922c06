// The operation that takes each job's box through a sequence of stages.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "eltwise/attributes.hpp"
#include "separable/frame.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl::separable {

/// A box of a tensor, and a view that starts at the box's first element.
struct Region {
  View view;
  Box box;
};

class Stage {
 public:
  Stage(int along, data_type from, data_type to) : axis(along), reads(from), writes(to) {}
  virtual ~Stage() = default;

  /// Fills `to` from `from`. Both suit the frame, and their boxes differ only along `axis`.
  virtual void run(const Region& from, const Region& to, const Arguments& arguments) const = 0;

  /// A spatial axis, kAllAxes or kNoAxis.
  const int axis;
  const data_type reads, writes;
};

/// A pipeline's two ends.
struct Ends {
  TensorDesc from, to;
  /// Whether it reads the arguments' `dst` and writes their `src`.
  bool backward = false;
  Attributes attributes;
};

using Stages = std::vector<std::unique_ptr<Stage>>;

/// add_stages(tables, stages) sees the tables where they will stay, so its stages may refer to them.
std::unique_ptr<Operation> make_pipeline(Ends ends, const Frame& frame, Tables tables,
                                         const std::function<void(const Tables&, Stages&)>& add_stages);

/// Calls visit(position) for each multiple of `step` below `size`, in the order given.
template <class Visit>
void for_each_corner(const Index& size, const Index& step, Order order, const Visit& visit) {
  if (volume(size) == 0) return;
  for (Index corner{};;) {
    visit(corner);
    for (const int axis : fastest_first(order)) {
      corner[axis] += step[axis];
      if (corner[axis] < size[axis]) break;
      if (axis == kBatch) return;
      corner[axis] = 0;
    }
  }
}

/// Calls visit(slow, middle) for each pair of taps that an output row has along the frame's line axes.
template <class Visit>
void for_each_line(const Table& slow, int64_t slow_output, const Table& middle, int64_t middle_output,
                   const Visit& visit) {
  for (int64_t a = 0; a < slow.count[slow_output]; ++a) {
    for (int64_t b = 0; b < middle.count[middle_output]; ++b) visit(a, b);
  }
}

/// The offset, within a region, of an output's tap along one axis.
inline int64_t tap_offset(const Region& region, int axis, const Table& table, int64_t output, int64_t tap) {
  return (table.first[output] + tap * table.step - region.box.begin[axis]) * region.view.strides[axis];
}

}  // namespace stridewise::impl::separable
