#include "window/tiling.hpp"

#include <cmath>
#include <numeric>

#include "window/piece.hpp"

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

/// Prefetching gains up to 2.5 times on data from memory, and costs up to a fifth on data in L3, of which a
/// core on a shared Zen 5 could count on about this much.
constexpr int64_t kLargestCached = 10 << 20;
/// Where a source is so many times its result, the stores do not count.
constexpr double kStrongShrinking = 256;
/// Where a result is so many times its source, the loads do not count.
constexpr double kStrongSpreading = 16;
/// The hardware follows so many rows at once.
constexpr int64_t kMostPlainRows = 4;
/// Bounds on the prefetch distance in bytes. It is a whole number of rows, unless those would not stay in L2.
constexpr int64_t kNearest = 4 << 10, kFarthest = 256 << 10;

/// How many of a pixel's channels a pass over several axes should take at once, so that L1 keeps one output's
/// window for the next.
int64_t channels_in_l1(const Pass& pass, int64_t channels) {
  // With an L1 of 48 KiB, cutting lost a tenth on windows of 36 KiB, and gained a fifth on those of 40.
  constexpr int64_t kLargestWhole = 39 << 10, kLargestPart = 24 << 10;
  if (!pass.lines) return channels;
  const int64_t bytes = std::min(pass.window->taps, kLargestWhole) *
                        std::min(pass.lines->taps, kLargestWhole) * size_of(pass.signature.reads);
  if (channels <= kLargestWhole / bytes) return channels;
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
    if (problem.whole) total += volume(size) * size_of(problem.from.type);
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
                          first.kernel->tables != Tables::shared && !problem.whole;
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
        is_along && (axis == kHeight ? along->lines != nullptr : axis == kDepth && along->planes);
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

  // Fixed point is through a row so soon that a tile's fixed costs count for more than L1 does.
  if (passes.front().is_fixed_point() && passes.front().axis == kHeight) job_bytes *= 3;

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
  cut(kBatch, pairs_images(passes.front()) ? 2 : 1, job_bytes);
  // Premultiplying and `gather` need all channels of a pixel in one tile.
  const bool may_part = problem.recoding != Recoding::premultiplied && !is_by_channel(passes.front());
  if (may_part && (planar || (transposes && inner >= kWidePixel))) cut(kChannel, 1, job_bytes);
  cut(kDepth, least(kDepth), job_bytes);
  const int64_t most = kMostExcess * job_bytes;
  if (!is_flat) {
    // `across_rows` has a source row in each lane, so a tile's last group of rows wastes lanes. As the first
    // pass it is also the costlier one, so its tiles are tall.
    const double source_rows = passes.front().kernel->id == KernelId::across_rows
                                   ? std::max(96.0, 2 * kOverlaps * overlap(kHeight))
                                   : 0;
    cut(kHeight, std::max(least(kHeight), static_cast<int64_t>(source_rows / window(kHeight).ratio())),
        job_bytes);
    // Whole rows keep memory's prefetchers going, which is worth leaving L1 for.
    cut(kWidth, std::max(least(kWidth), kShortestRow / inner), most / 4);
    if (inner >= kWidePixel) {
      // A source that is read only once need not stay in cache, and streams best in long stretches.
      const bool rereads = overlap(kDepth) + overlap(kHeight) + overlap(kWidth) > 0;
      unit[kChannel] = kWidePixel;
      cut(kChannel, rereads ? 1 : kShortestRow / 4, rereads ? most / 4 : most);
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

bool stays_in_cache(const Problem& problem, int64_t threads) {
  const int64_t room = std::min(threads * kLargestCached, host_cpu().l3_bytes * 3 / 4);
  return threads > 1 && problem.bytes_read() <=
                            static_cast<double>(room - element_count(problem.to) * size_of(problem.to.type));
}

Prefetch choose_prefetch(const Problem& problem, const Schedule& schedule, const Pass& pass) {
  const auto bytes_of = [](const TensorDesc& tensor) { return element_count(tensor) * size_of(tensor.type); };
  const Axis& height = problem.axes[1];
  const double read = problem.bytes_read();
  // Pooled pixels have too little arithmetic to hide a prefetch for each tap. If their windows only touch,
  // each row is one plain stream.
  const bool pools_pixels = pass.kernel->lanes == Lanes::across && pass.axis == kWidth && !problem.backward &&
                            !pass.window->is_weighted && problem.reduction != Reduction::copy &&
                            !schedule.result.copies && schedule.passes().size() == 1 &&
                            (!pass.lines || height.ratio() > 1.5);
  if (pools_pixels && pass.lines && height.period.inputs == height.taps && height.taps <= kMostPlainRows)
    return {};
  // A few long streams that are only read, or only copied, are the hardware's best case.
  const bool is_easy =
      pools_pixels || pass.kernel->id == KernelId::dot ||
      (pass.kernel->id == KernelId::pixels &&
       read > kStrongShrinking * static_cast<double>(bytes_of(problem.to))) ||
      (problem.reduction == Reduction::copy && height.outputs == 1 && pass.inner >= kWidePixel);
  // A result that is spread from a far smaller source has the cache nearly to itself.
  const bool only_writes =
      problem.backward && kStrongSpreading * read < static_cast<double>(bytes_of(problem.to));
  // Beside the arithmetic of fixed point, a prefetch costs next to nothing.
  const int64_t cached = is_easy                 ? 2 * kLargestCached
                         : only_writes           ? kLargestCached * 3 / 2
                         : pass.is_fixed_point() ? kLargestCached / 5
                                                 : kLargestCached;
  if (read + static_cast<double>(bytes_of(problem.to)) <= static_cast<double>(cached)) return {};
  const auto distance = [&](const TensorDesc& tensor, double rows_per_output, double pixels) -> int64_t {
    if (bytes_of(tensor) <= kLargestCached / 8) return 0;
    const int64_t row = view_of(tensor, nullptr).strides[kHeight] * size_of(tensor.type);
    if (sizes_of(tensor)[kHeight] == 1) return kNearest;
    const auto rows = static_cast<int64_t>(
        std::ceil(static_cast<double>(ceil_div(kNearest, std::abs(row))) * rows_per_output));
    if (rows * std::abs(row) <= kFarthest) return rows * row;
    return std::clamp(static_cast<int64_t>(pixels) * pass.inner * size_of(tensor.type), kNearest, kFarthest);
  };
  const bool reads = &pass == schedule.passes().data() && !pass.staging.copies && !problem.whole;
  const bool writes = &pass == &schedule.passes().back() && !schedule.result.copies;
  const bool filters_height = pass.lines || pass.axis == kHeight;
  const auto fresh = [](const Axis* axis) { return axis ? std::ceil(axis->ratio()) : 1; };
  // Rows that are read a group at a time.
  const double group = pass.kernel->lanes == Lanes::along && !pass.lines ? kPlanesAtOnce : 1;
  const double rows = filters_height ? std::max(height.ratio(), 1.0) : group;
  // In a lone row of wide pixels, a fixed distance would mostly fetch those that no window reads.
  const bool skips =
      sizes_of(problem.from)[kHeight] == 1 && pass.inner >= kWidePixel && problem.axes[2].share_read() < 0.5;
  const int64_t src = reads && !skips ? distance(problem.from, rows, pass.lines ? fresh(pass.window) : 0) : 0;
  const int64_t dst = writes ? distance(problem.to, group, 0) : 0;
  if (src == 0 && dst == 0) return {};
  const bool has_streaming_kernel =
      traits(pass.isa).specialises && pass.kernel->streams && pass.signature.lanes == data_type::f32 &&
      size_of(pass.signature.writes) == 4 && pass.signature.reduction != Reduction::argmax;
  return {
      src, dst, static_cast<int64_t>(fresh(pass.lines)), static_cast<int64_t>(fresh(pass.window)),
      writes && has_streaming_kernel && bytes_of(problem.to) > kLargestCached && host_cpu().fast_streaming};
}

}  // namespace stridewise::impl::window
