#include "window/picking.hpp"

#include <bit>
#include <cstring>

#include "window/prefetch.hpp"

namespace stridewise::impl::window {
namespace {

/// Bounds the memory of `Picker::starts_`.
constexpr int64_t kMostOutputs = 1 << 20;
constexpr int64_t kWidestMove = 64;

bool is_sparse(const Axis& axis) {
  return axis.step == 1 && axis.outputs > 1 && axis.outputs <= kMostOutputs &&
         2 * axis.inputs >= 3 * axis.outputs * axis.taps;
}

int32_t start_of(const Axis& axis, const Table& table, int64_t output) {
  return static_cast<int32_t>(std::min<int64_t>(table.first[output], axis.inputs - axis.taps));
}

Axis picked(const Axis& whole) {
  Axis axis = whole;
  axis.inputs = whole.outputs * whole.taps;
  axis.unit_stride = {}, axis.ramp = {};
  // The last output's inputs may have been moved back from the end.
  axis.period = {whole.period.outputs, whole.period.outputs * whole.taps, whole.period.margin + 1};
  axis.is_box = axis.is_uniform = false;
  axis.table = [whole](Range outputs) {
    Table table = whole.table(outputs);
    for (int64_t o = 0; o < outputs.size; ++o)
      table.first[o] += static_cast<int32_t>((outputs.begin + o) * whole.taps) - start_of(whole, table, o);
    return table;
  };
  return axis;
}

/// Runs of pixels are moved as they lie in memory, so the picks are flipped wherever those are.
bool stays_flipped(const TensorDesc& whole, Order order, int axis) {
  return (axis == kWidth || (axis == kChannel && order == Order::channels_last)) &&
         view_of(whole, nullptr).strides[axis] < 0;
}

/// The runs of pixels to pick from each row: `length` bytes at each start.
struct Runs {
  std::span<const int32_t> starts;
  int64_t pixel, length;
  /// So many leave room in their row for a move of a fixed size.
  int64_t roomy;
  /// Whether to prefetch those of each next row.
  bool prefetches;
};

/// Copies the runs of some rows of a plane.
template <int Bytes>
std::byte* move_runs(std::byte* to, const std::byte* plane, std::span<const int64_t> rows, const Runs runs) {
  for (size_t h = 0; h < rows.size(); ++h) {
    const std::byte *row = plane + rows[h], *later = plane + rows[std::min(h + 1, rows.size() - 1)];
    const auto move = [&](int32_t start, int64_t bytes) {
      std::memcpy(to, row + start * runs.pixel, bytes);
      to += runs.length;
    };
    const std::span<const int32_t> roomy = runs.starts.first(runs.roomy);
    if (runs.prefetches) {
      _Pragma("GCC unroll 2") for (const int32_t start : roomy) {
        move(start, Bytes);
        __builtin_prefetch(later + start * runs.pixel, 0, 2);
      }
    } else {
      _Pragma("GCC unroll 4") for (const int32_t start : roomy) move(start, Bytes);
    }
    for (const int32_t start : runs.starts.subspan(runs.roomy)) move(start, runs.length);
  }
  return to;
}

}  // namespace

std::optional<Problem> picked(const Problem& whole) {
  const Index size = sizes_of(whole.from), strides = view_of(whole.from, nullptr).strides;
  const Order order = order_of(whole.from);
  const bool has_dense_rows =
      order == Order::channels_first
          ? std::abs(strides[kWidth]) == 1
          : std::abs(strides[kChannel]) == 1 && std::abs(strides[kWidth]) == size[kChannel];
  if (whole.backward || whole.labels.present() || whole.has_border() || !has_dense_rows ||
      !(is_sparse(whole.axes[0]) || is_sparse(whole.axes[2])))
    return std::nullopt;
  Problem problem = whole;
  problem.whole = std::make_shared<const Problem>(whole);
  Index picks = size;
  for (int axis = 0; axis < 3; ++axis) {
    if (!is_sparse(whole.axes[axis])) continue;
    Axis& window = problem.axes[axis] = picked(whole.axes[axis]);
    // For a copy, picking is all that the axis needs.
    window.is_identity = whole.reduction == Reduction::copy;
    picks[kDepth + axis] = window.inputs;
  }
  const Index dense = dense_strides(picks, order);
  for (int stored = 0; stored < problem.from.rank; ++stored) {
    const int axis = stored < 2 ? stored : stored + kAxes - problem.from.rank;
    problem.from.dims[stored] = picks[axis];
    problem.from.strides[stored] = stays_flipped(whole.from, order, axis) ? -dense[axis] : dense[axis];
  }
  return problem;
}

Picker::Picker(const Problem& problem)
    : whole_(problem.whole->from),
      order_(order_of(whole_)),
      size_(sizes_of(problem.from)),
      prefetches_(problem.whole->bytes_read() > kLargestCached / 2.0) {
  for (int axis = kDepth; axis < kAxes; ++axis) {
    const Axis& window = problem.whole->axes[axis - kDepth];
    if (!is_sparse(window)) continue;
    const Table table = window.table({0, window.outputs});
    for (int64_t o = 0; o < window.outputs; ++o) starts_[axis].push_back(start_of(window, table, o));
    taps_[axis] = window.taps;
    if (!stays_flipped(whole_, order_, axis)) continue;
    std::ranges::reverse(starts_[axis]);
    for (int32_t& start : starts_[axis]) start = static_cast<int32_t>(window.inputs - window.taps - start);
  }
}

int64_t Picker::input_at(int axis, int64_t position) const {
  return taps_[axis] == 0 ? position : starts_[axis][position / taps_[axis]] + position % taps_[axis];
}

View Picker::operator()(Scratch& scratch, void* data, Box box) const {
  View source = view_of(whole_, data);
  for (const int axis : {kChannel, kWidth}) {
    if (!stays_flipped(whole_, order_, axis)) continue;
    source = source.flipped(axis, sizes_of(whole_)[axis]);
    box.begin[axis] = size_[axis] - box.begin[axis] - box.size[axis];
  }
  View picks = pick(scratch, source, box);
  for (const int axis : {kChannel, kWidth}) {
    if (stays_flipped(whole_, order_, axis)) picks = picks.flipped(axis, box.size[axis]);
  }
  return picks;
}

View Picker::pick(Scratch& scratch, const View& source, const Box& box) const {
  const bool is_planar = order_ == Order::channels_first;
  const int64_t pixel = source.strides[kWidth] * size_of(source.type), width = sizes_of(whole_)[kWidth];
  // Whole pixels, and whole runs of them.
  Index size = box.size, skipped{};
  if (!is_planar) size[kChannel] = source.strides[kWidth], skipped[kChannel] = box.begin[kChannel];
  const auto first = static_cast<int32_t>(box.begin[kWidth]);
  std::span<const int32_t> starts(&first, 1);
  int64_t run = size[kWidth] * pixel;
  if (const int64_t taps = taps_[kWidth]; taps != 0) {
    skipped[kWidth] = first % taps;
    starts = std::span(starts_[kWidth]).subspan(first / taps, ceil_div(skipped[kWidth] + size[kWidth], taps));
    size[kWidth] = std::ssize(starts) * taps;
    run = taps * pixel;
  }
  // Moves of a fixed size, but for those that would pass the row's end.
  constexpr std::array kMoves{move_runs<4>, move_runs<8>, move_runs<16>, move_runs<32>,
                              move_runs<kWidestMove>};
  const auto move = static_cast<int64_t>(std::bit_ceil<uint64_t>(std::clamp<int64_t>(run, 4, kWidestMove)));
  const auto move_rows = kMoves[std::countr_zero<uint64_t>(move / 4)];
  const auto fits = [&](int32_t start) { return run <= move && start * pixel + move <= width * pixel; };
  const Runs runs{starts, pixel, run, std::ranges::find_if_not(starts, fits) - starts.begin(), prefetches_};

  const View picks{scratch.take_bytes(volume(size) * size_of(source.type) + kWidestMove), source.type,
                   dense_strides(size, order_)};
  std::byte* to = picks.data;
  const std::span rows(scratch.take<int64_t>(size[kDepth] * size[kHeight]), size[kDepth] * size[kHeight]);
  for (int64_t h = 0; h < size[kHeight]; ++h)
    rows[h] = input_at(kHeight, box.begin[kHeight] + h) * source.strides[kHeight] * size_of(source.type);
  // The first layer comes last, since the others start from its rows.
  for (int64_t d = size[kDepth]; d-- > 0;) {
    const int64_t layer =
        input_at(kDepth, box.begin[kDepth] + d) * source.strides[kDepth] * size_of(source.type);
    for (int64_t h = 0; h < size[kHeight]; ++h) rows[d * size[kHeight] + h] = rows[h] + layer;
  }
  for_each_position({1, size[kBatch], is_planar ? size[kChannel] : 1}, [&](const Spatial& at) {
    to = move_rows(to, source.at({box.begin[kBatch] + at[1], is_planar ? box.begin[kChannel] + at[2] : 0}),
                   rows, runs);
  });
  return picks.from(skipped);
}

}  // namespace stridewise::impl::window
