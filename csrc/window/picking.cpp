#include "window/picking.hpp"

#include <bit>
#include <cstring>

#include "window/prefetch.hpp"

namespace stridewise::impl::window {
namespace {

/// Bounds the memory of `Picker::starts_`.
constexpr int64_t kMostOutputs = 1 << 20;
constexpr int64_t kWidestMove = 64;
/// With fewer runs in a row, the row loop's overhead dominates, so all rows of a plane are listed as one.
constexpr int64_t kFewestRuns = 16;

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
  axis.unit_stride_taps = axis.padding = 0, axis.ramp = {};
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
  /// How many leading runs can be copied by a fixed-size move without reading past the row.
  int64_t fixed_size_moves;
};

/// Copies the runs of some rows of a plane, and may prefetch those of each next row.
template <int Bytes, bool Prefetches>
std::byte* move_runs(std::byte* to, const std::byte* plane, std::span<const int64_t> rows, const Runs runs) {
  // Hardware prefetchers start anew in each row, and catch up sooner in several of its parts at once. Moves
  // that are longer than their runs overlap, and must go in order.
  constexpr int kParts = 4;
  const int64_t count = std::ssize(runs.starts),
                part = runs.length == Bytes && rows.size() > 1 ? count / kParts : 0;
  for (size_t h = 0; h < rows.size(); ++h, to += count * runs.length) {
    const std::byte *row = plane + rows[h], *later = plane + rows[std::min(h + 1, rows.size() - 1)];
    const auto move = [&](int64_t run, int64_t length, int64_t bytes) {
      const int64_t offset = runs.starts[run] * runs.pixel;
      std::memcpy(to + run * length, row + offset, bytes);
      if constexpr (Prefetches) __builtin_prefetch(later + offset, 0, 2);
    };
    for (int64_t run = 0; run < part; ++run) {
      _Pragma("GCC unroll 4") for (int i = 0; i < kParts; ++i) move(run + i * part, Bytes, Bytes);
    }
    // Unrolled so far, no load instruction has a stride that makes the hardware prefetch the skipped cache
    // lines.
    constexpr int kUnrolled = Prefetches || Bytes > 8 ? 4 : 16;
    int64_t next = kParts * part;
    for (; next + kUnrolled <= runs.fixed_size_moves; next += kUnrolled) {
      _Pragma("GCC unroll 16") for (int i = 0; i < kUnrolled; ++i) move(next + i, runs.length, Bytes);
    }
    for (; next < runs.fixed_size_moves; ++next) move(next, runs.length, Bytes);
    for (int64_t run = runs.fixed_size_moves; run < count; ++run) move(run, runs.length, runs.length);
  }
  return to;
}

/// By the logarithm of the bytes moved. A far source waits for memory, so its shortest moves need no
/// instances.
template <bool Prefetches, int Fewest = (Prefetches ? 4 : 1)>
constexpr std::array kMovers{move_runs<Fewest, Prefetches>,     move_runs<std::max(Fewest, 2), Prefetches>,
                             move_runs<4, Prefetches>,          move_runs<8, Prefetches>,
                             move_runs<16, Prefetches>,         move_runs<32, Prefetches>,
                             move_runs<kWidestMove, Prefetches>};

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
  problem.unpicked = std::make_shared<const Problem>(whole);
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
    : whole_(problem.unpicked->from),
      order_(order_of(whole_)),
      size_(sizes_of(problem.from)),
      prefetches_(problem.unpicked->bytes_read() > kLargestUnprefetched) {
  for (int axis = kDepth; axis < kAxes; ++axis) {
    const Axis& window = problem.unpicked->axes[axis - kDepth];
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
  const auto move = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(std::clamp<int64_t>(run, prefetches_ ? 4 : 1, kWidestMove)));
  const auto move_rows = (prefetches_ ? kMovers<true> : kMovers<false>)[std::countr_zero<uint64_t>(move)];
  const auto fits = [&](int32_t start) { return run <= move && start * pixel + move <= width * pixel; };

  const View picks{scratch.take_bytes(volume(size) * size_of(source.type) + kWidestMove), source.type,
                   dense_strides(size, order_)};
  std::byte* to = picks.data;
  std::span rows(scratch.take<int64_t>(size[kDepth] * size[kHeight]), size[kDepth] * size[kHeight]);
  for (int64_t h = 0; h < size[kHeight]; ++h)
    rows[h] = input_at(kHeight, box.begin[kHeight] + h) * source.strides[kHeight] * size_of(source.type);
  // The first layer comes last, since the others start from its rows.
  for (int64_t d = size[kDepth]; d-- > 0;) {
    const int64_t layer =
        input_at(kDepth, box.begin[kDepth] + d) * source.strides[kDepth] * size_of(source.type);
    for (int64_t h = 0; h < size[kHeight]; ++h) rows[d * size[kHeight] + h] = rows[h] + layer;
  }
  // Planes of a single row are taken as the rows of one plane.
  int64_t planes = is_planar ? size[kChannel] : 1;
  if (rows.size() == 1) {
    const int64_t row = rows[0];
    rows = {scratch.take<int64_t>(planes), static_cast<size_t>(std::exchange(planes, 1))};
    for (int64_t c = 0; c < std::ssize(rows); ++c)
      rows[c] = row + c * source.strides[kChannel] * size_of(source.type);
  }
  // Sparse windows lie further apart than they are long, so their starts ascend.
  Runs runs{starts, pixel, run, std::ranges::partition_point(starts, fits) - starts.begin()};
  if (planes > 1 && !prefetches_ && run == move && std::ssize(starts) < kFewestRuns &&
      span_bytes(whole_) <= INT32_MAX) {
    runs.fixed_size_moves = std::ssize(rows) * std::ssize(starts);
    auto* joined = scratch.take<int32_t>(runs.fixed_size_moves);
    runs.starts = {joined, joined + runs.fixed_size_moves};
    for (const int64_t row : rows) {
      const int64_t down = (row - rows[0]) / pixel;
      for (const int32_t start : starts) *joined++ = static_cast<int32_t>(down + start);
    }
    rows = rows.first(1);
  }
  for_each_position({1, size[kBatch], planes}, [&](const Spatial& at) {
    to = move_rows(to, source.at({box.begin[kBatch] + at[1], is_planar ? box.begin[kChannel] + at[2] : 0}),
                   rows, runs);
  });
  return picks.from(skipped);
}

}  // namespace stridewise::impl::window
