#include "window/tiling.hpp"

#include <cmath>
#include <numeric>

#include "window/piece.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// Neighbouring tiles both compute the inputs that they share. A tile spans this many times that overlap.
constexpr double kOverlaps = 10;
/// Shorter rows leave memory's prefetchers no time to start.
constexpr int64_t kShortestRow = 1024;
/// Past this multiple of the plan's size, cache misses cost more than overlap and short rows.
constexpr int64_t kMostExcess = 16;
/// The tables of one piece stay in L2.
constexpr int64_t kMostPieceWeights = 1 << 16;
/// The lines that `sample` keeps stay in L1, beside its tables.
constexpr int64_t kMostKeptLineBytes = 20 << 10;

/// How many of a pixel's channels a pass over several axes should take at once, so that L1 keeps one output's
/// window for the next.
int64_t channels_in_l1(const Pass& pass, int64_t channels) {
  constexpr int64_t kLargestPart = 24 << 10;
  if (!pass.lines) return channels;
  const int64_t bytes = std::min(pass.window->taps, kLargestInL1) * std::min(pass.lines->taps, kLargestInL1) *
                        size_of(pass.signature.reads);
  if (channels <= kLargestInL1 / bytes) return channels;
  return std::min(channels,
                  round_up(balanced(channels, std::max(kLargestPart / bytes, 2 * kWidePixel)), kWidePixel));
}

}  // namespace

Tiling choose_tiling(const Problem& problem, const Schedule& schedule, int64_t job_bytes) {
  const std::span<const Pass> passes = schedule.passes();
  const Index in = problem.input_size(), out = sizes_of(problem.to);
  const auto window = [&](int axis) -> const Axis& { return problem.axes[axis - kDepth]; };
  const auto overlap = [&](int axis) {
    return std::max(0.0, static_cast<double>(window(axis).extent()) - window(axis).ratio());
  };
  // The buffers, and a share of the source and destination, which only stream through.
  const auto bytes = [&](const Index& outputs) {
    Index size = outputs;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      const double span = static_cast<double>(outputs[axis]) * window(axis).ratio() + overlap(axis);
      size[axis] = std::clamp<int64_t>(std::llround(span), 1, in[axis]);
    }
    int64_t total =
        (volume(size) * size_of(problem.from.type) + volume(outputs) * size_of(problem.to.type)) / 8;
    if (problem.recoding != Recoding::none) total += volume(outputs) * size_of(problem.inner_type);
    if (problem.unpicked) total += volume(size) * size_of(problem.from.type);
    const int copies = problem.labels.present() ? 2 : 1;
    for (const Pass& pass : passes) {
      if (pass.staging.copies) total += volume(size) * size_of(pass.signature.reads) * copies;
      size = pass.result_size(size, outputs);
      if (&pass != &passes.back() || schedule.result.copies)
        total += volume(size) * size_of(pass.signature.writes) * copies;
    }
    return total;
  };
  const auto least = [&](int axis, double overlaps = kOverlaps) {
    // A first pass that reads the source itself repeats nothing, unless it shares work between windows.
    const Pass& first = passes.front();
    const bool is_first = first.filters(axis) && !first.staging.copies &&
                          first.kernel->tables != Tables::shared && !problem.unpicked;
    return std::clamp<int64_t>(std::llround(is_first ? 1 : overlaps * overlap(axis) / window(axis).ratio()),
                               1, out[axis]);
  };

  const auto along =
      std::ranges::find(passes, Lanes::along, [](const Pass& pass) { return pass.kernel->lanes; });
  const bool is_along = along != passes.end(), is_flat = is_along && window::is_flat(*along);
  const bool planar = schedule.order == Order::channels_first;
  const int64_t inner = planar ? 1 : out[kChannel];
  // The innermost axis that a kernel along the rows does not filter comes in groups.
  Index unit{1, 1, 1, 1, is_along ? 16 : 1};
  for (const int axis : {kHeight, kDepth, kChannel, kBatch}) {
    const bool is_filtered =
        is_along && (axis == kHeight ? along->lines != nullptr : axis == kDepth && along->layers);
    if (!is_along || is_filtered || out[axis] == 1 || (axis == kChannel && !planar)) continue;
    unit[axis] = along->kernel->id == KernelId::across_rows && along != passes.begin() ? 16 : kPlanesAtOnce;
    break;
  }
  // Bands of rows stand in for planes that are too few.
  if (is_along && along->lines && !is_flat &&
      volume(along->out) < kPlanesAtOnce * along->out[kHeight] * along->out[kWidth] * inner)
    unit[kHeight] = std::clamp<int64_t>(kPlanesAtOnce * along->lines->period.outputs, 1, 16);
  const bool transposes = passes.front().staging.transposes || schedule.result.transposes;
  if (transposes) unit[kChannel] = 16;

  // Fixed point finishes a row so quickly that a tile's fixed costs matter more than staying in L1.
  // Other passes gain a little too, as long as that leaves many threads a tile each.
  if (passes.front().is_fixed_point() && passes.front().axis != kWidth)
    job_bytes *= 3;
  else if (passes.size() > 1 && bytes(out) > 48 * job_bytes)
    job_bytes *= 2;

  Index tile = out;
  // The weights of a box belong to its inputs, so outputs share them.
  const auto has_own_weights = [&](int axis) {
    return window(axis).is_weighted && !window(axis).is_box && !window(axis).is_uniform;
  };
  const auto weights = [&](int axis) {
    const bool has_lane_tables = axis == kWidth && is_along && along->kernel->tables == Tables::by_lane;
    const int64_t per_tap = axis == kWidth && is_along ? inner : 1;
    return per_tap * (has_lane_tables || has_own_weights(axis) ? window(axis).taps : 1);
  };
  const auto longest_piece = [&](int axis) {
    if (axis == kWidth && is_along && keeps_lines(*along))
      return kMostKeptLineBytes / (along->lines->taps * inner * size_of(along->signature.lanes));
    return std::clamp<int64_t>(kMostPieceWeights / weights(axis), 1, kLongestPiece);
  };
  const auto cut = [&](int axis, int64_t fewest, int64_t budget) {
    shrink(tile, axis, fewest, unit[axis], budget, bytes);
  };
  for (int axis = kDepth; axis < (is_flat ? kHeight : kAxes); ++axis) {
    const int64_t most = has_own_weights(axis) ? longest_piece(axis)
                                               : std::max(longest_piece(axis),
                                                          std::min(least(axis), 4 * window(axis).extent()));
    if (out[axis] > most)
      tile[axis] =
          std::min(out[axis], round_up(balanced(out[axis], most), most >= unit[axis] ? unit[axis] : 1));
  }
  if (pairs_images(passes.front())) unit[kBatch] = 2;
  // Pictures of a few planes fill a group together, unless bands do.
  if (unit[kChannel] == kPlanesAtOnce && out[kChannel] < kPlanesAtOnce && passes.size() == 1 &&
      along->kernel->groups_planes && !has_bands(*along))
    unit[kBatch] = kPlanesAtOnce / std::gcd(out[kChannel], kPlanesAtOnce);
  cut(kBatch, 1, job_bytes);
  const bool may_part =
      problem.recoding != Recoding::premultiplied && !passes.front().kernel->rounds_each_axis;
  if (may_part && (planar || (transposes && inner >= kWidePixel))) cut(kChannel, 1, job_bytes);
  cut(kDepth, least(kDepth), job_bytes);
  const int64_t most = kMostExcess * job_bytes;
  if (!is_flat) {
    // `across_rows` has a source row in each lane, so a tile's last group of rows wastes lanes. As the first
    // pass it is also the costlier one, so its tiles are tall.
    const double source_rows = passes.front().kernel->id == KernelId::across_rows
                                   ? std::max(96.0, 3 * kOverlaps * overlap(kHeight))
                                   : 0;
    cut(kHeight, std::max(least(kHeight), static_cast<int64_t>(source_rows / window(kHeight).ratio())),
        job_bytes);
    // Whole rows keep memory's prefetchers going, which is worth leaving L1 for.
    cut(kWidth, std::max(least(kWidth), kShortestRow / inner), most / 4);
    if (may_part && inner >= kWidePixel) {
      // A source that is read only once need not stay in cache, and streams best in long stretches.
      const bool rereads = overlap(kDepth) + overlap(kHeight) + overlap(kWidth) > 0;
      unit[kChannel] = kWidePixel;
      // Threads can share the columns of a first pass, and so need no cut either.
      const bool is_shared = !rereads && passes.size() > 1 && tile[kHeight] * tile[kWidth] == 1;
      const int64_t streamed = is_shared ? volume(in) / in[kBatch] * size_of(problem.from.type) / 8 : 0;
      cut(kChannel, rereads ? 1 : kShortestRow / 4, rereads ? most / 4 : most + streamed);
      if (overlap(kWidth) > 0) tile[kChannel] = channels_in_l1(passes.front(), tile[kChannel]);
    }
    for (const int axis : {kDepth, kHeight, kWidth}) cut(axis, least(axis, kOverlaps / 4), most);
  }

  Tiling tiling{tile, tile};
  for (int axis = kDepth; axis < kAxes; ++axis) {
    int64_t &size = tiling.tile[axis], &piece = tiling.piece[axis];
    const int64_t period = std::lcm(window(axis).period.outputs, unit[axis]);
    // On a long axis, tiles that are whole periods can share their tables.
    if (period != 0 && period <= size && out[axis] > 4 * size &&
        (axis == kWidth || out[axis] > kLongestPiece))
      size -= size % period;
    size = std::min(size, out[axis]);
    piece = axis == kWidth ? size : size * std::max<int64_t>(longest_piece(axis) / size, 1);
  }
  return tiling;
}

}  // namespace stridewise::impl::window
