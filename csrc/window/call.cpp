#include "window/call.hpp"

#include "tensor/copy.hpp"
#include "window/prefetch.hpp"

namespace stridewise::impl::window {
namespace {

constexpr int32_t kZero = 0, kOne = 1;
constexpr double kUnit = 1;
constexpr float kUnitWeight = 1;

/// An axis that the kernel does not filter.
struct Loop {
  int64_t size = 1, src_stride = 0, dst_stride = 0;
  const double* divisors = nullptr;
};

const double* divisors_of(const TileTable& table) {
  const bool has_some = table.piece && !table.piece->table.divisors.empty();
  return has_some ? &table.piece->table.divisors[table.first_output] : nullptr;
}

Taps taps_of(const TileTable& tile, const Axis& window, int axis, const Region& from, const Region& to) {
  const Table& table = tile.piece->table;
  const int64_t begin = std::max<int64_t>(tile.piece->regular.begin - tile.first_output, 0),
                end = std::min(tile.piece->regular.end() - tile.first_output, to.size[axis]);
  const int64_t period = tile.piece->regular_period,
                repeats = period == 1 ? end - begin : (end - begin) / period;
  return {to.size[axis],
          table.first.data() + tile.first_output,
          table.count.data() + tile.first_output,
          tile.piece->most_taps,
          tile.piece->are_mostly_full,
          tile.origin,
          from.values.strides[axis],
          from.values.strides[axis] * window.step,
          to.values.strides[axis],
          table.weights_at.data() + tile.first_output,
          table.weight_step,
          tile.piece->weights.data(),
          tile.piece->digit_stride,
          divisors_of(tile),
          {repeats > 0 ? begin : -period, period, std::max<int64_t>(repeats, 1),
           tile.piece->regular_step * from.values.strides[axis]},
          table.outputs() - tile.first_output - to.size[axis]};
}

/// Whether a pass stores narrow vectors in the order of their addresses, so that neighbouring pixels can fill
/// a cache line together.
bool stores_in_order(const Pass& pass, const Region& to, int64_t length) {
  return !traits(pass.isa).has_masks && pass.kernel->lanes == Lanes::across &&
         to.values.strides[pass.axis] == length && !sweeps_phases(pass);
}

/// Keeps streaming (non-temporal) stores only if they are aligned, and fill whole cache lines alone or with
/// the next ones. They are slow otherwise. The target is written in contiguous runs of `length` elements.
Prefetch settle_streaming(const Pass& pass, Prefetch prefetch, const Region& to, int64_t length) {
  if (!prefetch.streams || pass.kernel->streaming == Streaming::long_rows) return prefetch;
  prefetch.streams_repeats = repeats_long_rows(pass);
  const int64_t bytes = stores_in_order(pass, to, length) ? 32 : 64, unit = bytes / size_of(to.values.type);
  prefetch.streams = streams_aligned_rows(pass) && reinterpret_cast<uintptr_t>(to.values.data) % bytes == 0 &&
                     length % unit == 0;
  for (int axis = 0; axis < kAxes; ++axis) {
    const int64_t stride = std::abs(to.values.strides[axis]);
    // An axis with a shorter stride lies inside the run.
    prefetch.streams &= to.size[axis] == 1 || stride < length || stride % unit == 0;
  }
  if (prefetch.streams || prefetch.streams_repeats) prefetch.dst = 0;
  return prefetch;
}

/// The identity axis, for a kernel argument that the pass does not filter.
Taps one_line(data_type lanes) {
  const void* weight = lanes == data_type::f64 ? static_cast<const void*>(&kUnit) : &kUnitWeight;
  return {1, &kZero, &kOne, 1, true, 0, 0, 0, 0, &kZero, 0, weight, 0, &kUnit, {}};
}

/// Calls the kernel for each position of the outer loops.
void call_within(std::span<const Loop> loops, KernelFunction kernel, PassArgs& args, const Region& from,
                 const Region& to, int64_t src, int64_t dst, double divisor) {
  if (loops.empty()) {
    const auto at = [](const View& view, int64_t offset) { return view.data + offset * size_of(view.type); };
    args.planes.src = at(from.values, src), args.planes.src_labels = at(from.labels, src);
    args.planes.dst = at(to.values, dst), args.planes.dst_labels = at(to.labels, dst);
    args.division.divisor = divisor;
    return kernel(args);
  }
  const Loop& loop = loops.back();
  for (int64_t i = 0; i < loop.size; ++i) {
    call_within(loops.first(loops.size() - 1), kernel, args, from, to, src + i * loop.src_stride,
                dst + i * loop.dst_stride, loop.divisors ? divisor * loop.divisors[i] : divisor);
  }
}

/// Drops the first `count` outputs.
void skip(Taps& taps, int64_t count) {
  taps.outputs -= count;
  taps.first += count, taps.count += count, taps.weights_at += count;
  if (taps.divisors) taps.divisors += count;
}

/// Makes the first `widened` outputs of each row as whole vectors, and then the others as they are.
void call_widened(std::span<const Loop> loops, const Pass& pass, const PassArgs& whole, const Region& from,
                  const Region& to, int64_t src, int64_t dst, double divisor, int64_t widened) {
  PassArgs args = whole;
  auto& regular = args.taps.regular;
  args.length = step_across(pass), args.taps.outputs = widened;
  regular.count = std::min(regular.count, widened - regular.begin);
  if (regular.count < 1) regular = {};
  call_within(loops, pass.function, args, from, to, src, dst, divisor);
  args.length = whole.length, args.taps.outputs = whole.taps.outputs, regular = {};
  skip(args.taps, widened);
  call_within(loops, pass.function, args, from, to, src, dst + widened * args.taps.dst_stride, divisor);
}

/// With too few planes to fill a group, splits the rows into bands the size of `first` and passes those as
/// planes. The rows before and after the bands get calls of their own.
void call_in_bands(std::span<const Loop> loops, const Pass& pass, const PassArgs& whole, const Region& from,
                   const Region& to, double divisor, Range first) {
  const auto run = [&](Range rows, int64_t bands) {
    if (rows.size == 0) return;
    PassArgs args = whole;
    Taps& lines = args.lines;
    skip(lines, rows.begin);
    lines.outputs = rows.size;
    const Axis::Period& period = pass.lines->period;
    args.planes.count = bands;
    args.planes.src_stride = rows.size / period.outputs * period.inputs * lines.src_stride;
    args.planes.dst_stride = rows.size * lines.dst_stride;
    args.division = {pass.divides(), 1, &kUnit, 0, pass.divisor};
    call_within(loops, pass.function, args, from, to, 0, rows.begin * lines.dst_stride, divisor);
  };
  const int64_t rest = first.begin + kPlanesAtOnce * first.size;
  run({0, first.begin}, 1);
  run(first, kPlanesAtOnce);
  run({rest, whole.lines.outputs - rest}, 1);
}

}  // namespace

void call(const Pass& pass, Order order, const Prefetch& prefetch, const Affine& affine,
          const TileTables& tables, const Region& from, const Region& to) {
  std::array<Loop, kAxes> loops;
  size_t count = 0;
  int64_t length = is_by_channel(pass) ? pass.inner : 1;
  double divisor = 1;
  bool is_inside = true;
  // Dense axes inside the filtered one merge into `length`. The others become loops, merged where their
  // strides allow.
  for (const int axis : fastest_first(order)) {
    if (axis == pass.axis || (axis == kHeight && pass.lines)) {
      is_inside = false;
      continue;
    }
    if ((axis == kDepth && pass.layers) || (axis == kChannel && is_by_channel(pass))) continue;
    const Loop loop{to.size[axis], from.values.strides[axis], to.values.strides[axis],
                    pass.divides() ? divisors_of(tables[axis]) : nullptr};
    Loop& last = loops[count == 0 ? 0 : count - 1];
    if (loop.size == 1) {
      if (loop.divisors) divisor *= *loop.divisors;
    } else if (is_inside && count == 0 && (loop.src_stride == length || volume(from.size) == 0) &&
               loop.dst_stride == length) {
      length *= loop.size;
    } else if (count > 0 && !loop.divisors && !last.divisors &&
               loop.src_stride == last.size * last.src_stride &&
               loop.dst_stride == last.size * last.dst_stride) {
      last.size *= loop.size;
    } else {
      loops[count++] = loop;
    }
  }

  // The few slices of a small volume would leave many planes outside the kernel's groups.
  if (count > 1 && pass.kernel->lanes == Lanes::along && pass.kernel->groups_planes &&
      loops[0].size < 3 * kPlanesAtOnce && loops[0].size % kPlanesAtOnce != 0 &&
      loops[1].size >= 2 * kPlanesAtOnce)
    std::swap(loops[0], loops[1]);

  const Piece& piece = *tables[pass.axis].piece;
  const Loop& planes = loops[0];
  Scratch scratch;
  const int64_t scratch_bytes = pass.kernel->scratch_bytes(pass, piece);
  PassArgs args{
      {nullptr, nullptr, nullptr, nullptr, planes.size, planes.src_stride, planes.dst_stride},
      one_line(pass.signature.lanes),
      pass.lines && !is_flat(pass) ? taps_of(tables[kHeight], *pass.lines, kHeight, from, to)
                                   : one_line(pass.signature.lanes),
      taps_of(tables[pass.axis], *pass.window, pass.axis, from, to),
      piece.chunks,
      length,
      to.values.type,
      to.labels.type,
      {pass.divides(), 1, planes.divisors ? planes.divisors : &kUnit, planes.divisors ? 1 : 0, pass.divisor},
      piece.rounding,
      pass.clamp,
      settle_streaming(pass, prefetch, to,
                       pass.kernel->lanes == Lanes::along ? length * to.size[kWidth] : length),
      {from.values.strides[kChannel], to.values.strides[kChannel], affine},
      pass.rounding_order,
      scratch_bytes > 0 ? scratch.take_bytes(scratch_bytes) : nullptr};
  if (pass.kernel->lanes == Lanes::along) args.taps.src_stride = args.taps.dst_stride = length;
  args.chunks.list = piece.chunk_list.data();
  args.chunks.index = piece.index.data();
  args.chunks.masks = piece.masks.data();
  args.chunks.weights = piece.weights.data();
  args.chunks.divisors = piece.lane_divisors.data();
  args.chunks.doubts = piece.doubts.empty() ? nullptr : piece.doubts.data();
  if (pass.lines && planes.size < kPlanesAtOnce && !pass.layers) {
    const TileTable& table = tables[kHeight];
    const int64_t first = table.piece->outputs.begin + table.first_output, margin = pass.lines->period.margin;
    const int64_t begin = std::max<int64_t>(margin - first, 0),
                  end = std::min(args.lines.outputs, pass.lines->outputs - margin - first);
    if (const int64_t band = band_rows(pass, end - begin); band > 0)
      return call_in_bands(std::span(loops).first(count), pass, args, from, to, divisor, {begin, band});
  }
  const std::span<const Loop> outer = std::span(loops).subspan(1, count == 0 ? 0 : count - 1);
  const bool widens = piece.widened > 0 && args.taps.outputs == piece.outputs.size && length == pass.inner &&
                      args.taps.src_stride == length && args.taps.dst_stride == length;
  const auto run = [&](int64_t src, int64_t dst, double own_divisor) {
    widens ? call_widened(outer, pass, args, from, to, src, dst, own_divisor, piece.widened)
           : call_within(outer, pass.function, args, from, to, src, dst, own_divisor);
  };
  if (!pass.layers) return run(0, 0, divisor);
  const Taps depth = args.layers = taps_of(tables[kDepth], *pass.layers, kDepth, from, to);
  // Nearest growth repeats slices, which are quicker to copy than to make while the last one is in L2.
  constexpr int64_t kLargestCopiedSlice = 256 << 10;
  Index slice = to.size;
  slice[kDepth] = 1;
  const bool copies_slices = pass.signature.reduction == Reduction::copy && !args.prefetch.streams &&
                             (length < pass.lanes() || !traits(pass.isa).has_masks) &&
                             volume(slice) * size_of(to.values.type) <= kLargestCopiedSlice;
  for (int64_t d = 0; d < depth.outputs; ++d) {
    if (copies_slices && d > 0 && depth.first[d] == depth.first[d - 1]) {
      copy(pass.isa, to.values.from({0, 0, d}), to.values.from({0, 0, d - 1}), slice);
      continue;
    }
    args.layers.count = depth.count + d, args.layers.weights_at = depth.weights_at + d;
    run((depth.first[d] - depth.origin) * depth.src_stride, d * depth.dst_stride,
        pass.divides() && depth.divisors ? divisor * depth.divisors[d] : divisor);
  }
}

}  // namespace stridewise::impl::window
