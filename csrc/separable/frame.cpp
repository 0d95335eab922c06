#include "separable/frame.hpp"

#include <algorithm>
#include <cmath>

namespace stridewise::impl::separable {
namespace {

/// Neighbouring jobs both compute the inputs that they share. A job spans this many times that overlap.
constexpr double kOverlaps = 10;
/// Kernels that share work between rows want this many in a job, and others this many elements in a row.
constexpr int64_t kFewestRows = 16, kShortestRow = 1024;
constexpr int64_t kShortestPlanarRow = 18;
/// Past this multiple of the plan's size, cache misses cost more than overlap and short rows.
constexpr int64_t kMostExcess = 16;

}  // namespace

Frame::Frame(const TensorDesc& from, const TensorDesc& to, Isa for_isa)
    : isa(for_isa),
      in(sizes_of(from)),
      out(sizes_of(to)),
      order(order_of(volume(out) > volume(in) ? to : from)),
      row_axis(kWidth),
      line_axes{kDepth, kHeight},
      box(out) {
  while (row_axis > kDepth && in[row_axis] == 1 && out[row_axis] == 1) --row_axis;
  if (row_axis != kWidth) line_axes = {row_axis == kDepth ? kHeight : kDepth, kWidth};
  // Short rows leave vectors half empty and loops hardly started: turning many such planes is quicker.
  const int64_t longest = std::max(in[row_axis], out[row_axis]);
  // A row that is folded into one output has its own kernels.
  turned = order == Order::channels_first && longest < kShortestPlanarRow && in[kChannel] > longest &&
           out[row_axis] > 1;
  if (turned || longest == 1) order = Order::channels_last;
}

bool Frame::suits(const TensorDesc& desc) const {
  const Index size = sizes_of(desc), strides = view_of(desc, nullptr).strides;
  if (inner() > 1 && strides[kChannel] != 1) return false;
  return inner() >= kWidePixel || size[row_axis] == 1 || strides[row_axis] == inner();
}

void Frame::choose_box(const Tables& tables, std::span<const int> axes, int element_bytes, int64_t job_bytes,
                       int64_t planes_at_once) {
  std::array<double, kAxes> ratio{}, overlap{};
  for (int axis = kDepth; axis < kAxes; ++axis) {
    const Table& table = table_of(tables, axis);
    ratio[axis] = static_cast<double>(in[axis]) / static_cast<double>(out[axis]);
    overlap[axis] =
        std::max(0.0, static_cast<double>((table.most_taps() - 1) * table.step + 1) - ratio[axis]);
  }
  // What passes between the stages, and a share of the source and destination, which only stream through.
  const auto bytes = [&](const Index& outputs) {
    Index size = outputs;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      const double span = static_cast<double>(outputs[axis]) * ratio[axis] + overlap[axis];
      size[axis] = std::clamp<int64_t>(std::llround(span), 1, in[axis]);
    }
    int64_t elements = (volume(size) + volume(outputs)) / 8;
    for (const int axis : axes.first(axes.size() - 1)) {
      if (axis != kNoAxis) size[axis] = outputs[axis];
      elements += volume(size);
    }
    return elements * element_bytes;
  };
  const auto least = [&](int axis) {
    // The first pass reads the source itself, so there only a window that slides has work to repeat.
    const bool repeats = axes[0] != kAllAxes && (axis != axes[0] || !table_of(tables, axis).is_weighted());
    const double pixels = repeats ? kOverlaps * overlap[axis] / ratio[axis] : 1;
    return std::clamp<int64_t>(std::llround(std::min(pixels, 1e12)), 1, out[axis]);
  };
  const bool narrow = inner() < 16;
  const auto [slow, middle] = line_axes;
  const int64_t plane_rows = out[slow] * out[middle];
  const auto rows_from = [&](int64_t rows) { return narrow ? ceil_div(kFewestRows, rows) : 1; };
  const int64_t planes = order == Order::channels_first ? out[kChannel] : 1;
  shrink(box, kBatch, rows_from(plane_rows * planes), 1, job_bytes, bytes);
  if (order == Order::channels_first)
    shrink(box, kChannel, 1, std::max(rows_from(plane_rows), planes_at_once), job_bytes, bytes);
  if (turned && inner() >= kWidePixel) shrink(box, kChannel, 32, 32, job_bytes / 4, bytes);
  shrink(box, slow, std::max(least(slow), rows_from(out[middle])), 1, job_bytes, bytes);
  shrink(box, middle, least(middle), narrow ? kFewestRows : 1, job_bytes, bytes);
  // Whole rows keep memory's prefetchers going, which is worth leaving L1 for.
  const int64_t most = kMostExcess * job_bytes;
  shrink(box, row_axis, std::max(least(row_axis), kShortestRow / inner()), narrow ? 16 : 1, most / 4, bytes);
  if (inner() >= kWidePixel) shrink(box, kChannel, kWidePixel, kWidePixel, most / 4, bytes);
  for (const int axis : {slow, middle, row_axis})
    shrink(box, axis, std::max<int64_t>(least(axis) / 8, 1), 1, most, bytes);
}

}  // namespace stridewise::impl::separable
