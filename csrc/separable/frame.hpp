// How a filter's tensors are laid out for its kernels, and cut into jobs.
#pragma once

#include <span>

#include "separable/plan.hpp"
#include "separable/table.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::separable {

/// These stand for all three spatial axes, and for none, where one is expected.
inline constexpr int kAllAxes = -1, kNoAxis = -2;

/// With this many channels a pixel is wide: kernels need no dense row, and a job may take some channels only.
inline constexpr int64_t kWidePixel = 64;

/// With a larger source, kernels prefetch. Below this, Zen 4's own prefetchers did as well.
inline constexpr int64_t kLargestCachedBytes = 2 << 20;

struct Frame {
  Frame(const TensorDesc& from, const TensorDesc& to, Isa for_isa);

  Isa isa;
  Index in, out;
  /// That of the larger tensor; the other is transposed on the way if it differs.
  Order order;
  /// Whether that is channels-last only because the planes are small.
  bool turned = false;
  /// The axis along a row: the width, unless that is 1 throughout. The other two follow, slower first.
  int row_axis;
  std::array<int, 2> line_axes;
  /// The outputs of one job.
  Index box;

  /// The elements of a pixel.
  [[nodiscard]] int64_t inner() const { return order == Order::channels_last ? in[kChannel] : 1; }
  /// Whether kernels can work on the tensor where it is.
  [[nodiscard]] bool suits(const TensorDesc& desc) const;

  /// Sets `box` for passes along `axes`, in turn, whose results have elements of `element_bytes`.
  void choose_box(const Tables& tables, std::span<const int> axes, int element_bytes, int64_t job_bytes,
                  int64_t planes_at_once = 1);
};

inline const Table& table_of(const Tables& tables, int axis) { return tables[axis - kDepth]; }
inline Range range_of(const Box& box, int axis) { return {box.begin[axis], box.size[axis]}; }

}  // namespace stridewise::impl::separable
