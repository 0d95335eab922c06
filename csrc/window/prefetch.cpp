#include "window/prefetch.hpp"

#include <cmath>

#include "tensor/residence.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// A source this many times its result makes the stores negligible.
constexpr double kStrongShrinking = 256;
/// How many rows the hardware prefetcher follows at once: in each of a few planes, or in a single plane.
constexpr int64_t kMostPlainRows = 4, kMostPlainRowsOfOnePlane = 16;
/// Bounds on the prefetch distance in bytes. It is a whole number of rows, unless those would not stay in L2.
constexpr int64_t kNearest = 4 << 10, kFarthest = 256 << 10, kFarthestInSmallL2 = 32 << 10;

/// The largest result that stays in cache beside a small source. Past it, plain stores take twice as long as
/// streaming ones whenever other cores use their share of L3.
constexpr int64_t kLargestKept = kLargestCached * 5 / 4;

/// In bytes. Shorter rows would mostly wait for the cache lines at their ends.
constexpr int64_t kShortestStreamed = 1024;
/// Where streamed and plain rows alternate, those of 2 KiB took twice as long as plain ones alone.
constexpr int64_t kShortestStreamedRepeat = 8 << 10;

int64_t bytes_of(const TensorDesc& tensor) { return element_count(tensor) * size_of(tensor.type); }

double bytes_moved(const Problem& problem) {
  return problem.bytes_read() + static_cast<double>(bytes_of(problem.to));
}

int64_t row_bytes(const Pass& pass) {
  return pass.window->outputs * pass.inner * size_of(pass.signature.writes);
}

bool can_stream(const Pass& pass) {
  const Signature& s = pass.signature;
  if (pass.kernel->streaming == Streaming::long_rows)
    return s.writes == s.lanes && row_bytes(pass) >= kShortestStreamed;
  return streams_aligned_rows(pass) || repeats_long_rows(pass);
}

/// Whether the pass reads a few new rows at a time, from end to end and with little to do for each cache
/// line. Its own loads then run far enough ahead, and prefetches would add a third to its time. With
/// conversions, or permutes of narrower vectors, they halve it.
bool reads_plain_streams(const Problem& problem, const Schedule& schedule, const Pass& pass,
                         bool pools_pixels) {
  const Axis& height = problem.axes[1];
  const bool touches = height.period.outputs == 1 && height.period.inputs == height.taps && height.taps > 1;
  // A long window over a signal is one stream, which a prefetch after its last tap would only fetch again.
  if (pass.kernel->id == KernelId::rows && pass.axis == kWidth &&
      pass.inner <= kVectorsAtOnce * pass.lanes() &&
      pass.window->taps * pass.inner * size_of(pass.signature.reads) > kFarthest)
    return true;
  if (pass.signature.reads != pass.signature.lanes) return false;
  if (pass.axis == kHeight) {
    return pass.kernel->id == KernelId::rows && &pass == schedule.passes().data() && touches &&
           height.taps <= kMostPlainRowsOfOnePlane;
  }
  if (!pass.lines || pass.signature.reads != data_type::f32) return false;
  if (pools_pixels) return touches && (goes_by_row_groups(pass) || height.taps <= kMostPlainRows);
  if (height.taps > kMostPlainRows) return false;
  // Short rows share their pages, and the hardware then loses track of them.
  const bool is_long = pass.window->inputs * pass.inner * 4 >= kNearest,
             halves = height.period.outputs == 1 && height.period.inputs == 2;
  return traits(pass.isa).has_masks && pass.kernel->tables == Tables::by_lane &&
         schedule.passes().size() == 1 && !schedule.result.copies && is_long && (touches || halves) &&
         chunk_shape(pass, pass.window->taps).taps_per_load == pass.window->taps;
}

/// Whether the hardware keeps up on its own for as long as the tensors are in L3. A Zen 5 does, unless very
/// many rows are open at once or the sums are in fixed point. A Zen 3 needs a few long streams that are
/// mostly read, or mostly stored.
bool is_easy(const Problem& problem, const Pass& pass, bool pools_pixels) {
  const Axis& height = problem.axes[1];
  if (traits(pass.isa).has_masks) {
    const bool walks_down = pass.kernel->id == KernelId::van_herk ||
                            (pass.axis == kHeight && height.taps > kMostPlainRowsOfOnePlane),
               grows_planes = pass.kernel->instances == permute_kernels && pass.lines && pass.inner == 1 &&
                              height.ratio() < 1;
    return !walks_down && !grows_planes && !pass.is_fixed_point();
  }
  if (pools_pixels || pass.kernel->id == KernelId::dot) return true;
  if (pass.kernel->id == KernelId::pixels &&
      problem.bytes_read() > kStrongShrinking * static_cast<double>(bytes_of(problem.to)))
    return true;
  if (pass.inner < kWidePixel) return false;
  return problem.reduction == Reduction::copy
             ? height.outputs == 1
             : pass.lines && interpolates(*pass.window) && height.ratio() > 1.5;
}

/// Whether a lone pass shrinks a source that takes all of a thread's share of L3. The result would push part
/// of it out, and a Zen 5 gains a tenth by streaming.
bool leaves_no_room(const Problem& problem, const Schedule& schedule, const Pass& pass) {
  const double read = problem.bytes_read();
  // The loops for larger windows do not stream.
  const bool is_small = !pass.layers && pass.window->taps <= 3;
  return traits(pass.isa).has_masks && is_small && schedule.passes().size() == 1 && !schedule.result.copies &&
         read > kLargestKept && 10 * static_cast<double>(bytes_of(problem.to)) > read && can_stream(pass);
}

}  // namespace

bool streams_aligned_rows(const Pass& pass) {
  const Signature& s = pass.signature;
  const bool has_floats =
                 s.lanes == data_type::f32 && size_of(s.writes) == 4 && s.reduction != Reduction::argmax,
             sums_doubles = s.reads == data_type::f64 && s.writes == s.reads &&
                            s.reduction == Reduction::sum && !traits(pass.isa).has_masks;
  return pass.kernel->streaming == Streaming::aligned_rows && traits(pass.isa).specialises &&
         (has_floats || sums_doubles);
}

bool repeats_long_rows(const Pass& pass) {
  if (pass.signature.reduction != Reduction::copy || !pass.lines || row_bytes(pass) < kShortestStreamedRepeat)
    return false;
  if (traits(pass.isa).has_masks) return pass.kernel->id == KernelId::pixels && pass.lines->ratio() < 0.6;
  return pass.isa == Isa::avx2 && pass.kernel->id != KernelId::shuffle && pass.lines->ratio() < 0.7;
}

Probed choose_probed(const Problem& problem) {
  const double bytes = bytes_moved(problem);
  if (bytes < kSmallestProbed || bytes > 2 * kLargestCached || problem.unpicked) return Probed::neither;
  return 2 * problem.bytes_read() >= bytes ? Probed::source : Probed::result;
}

double streamed_share(const Problem& problem, int64_t threads) {
  const int64_t room = std::min(threads * kLargestKept, host_cpu().l3_bytes * 3 / 4);
  const double kept =
      (static_cast<double>(room) - 1.5 * problem.bytes_read()) / static_cast<double>(bytes_of(problem.to));
  // A smaller part has left the cache by the time that it is stored again.
  return kept < 0.35 ? 1 : std::max(1 - kept, 0.0);
}

Prefetch choose_prefetch(const Problem& problem, const Schedule& schedule, const Pass& pass, bool is_cold) {
  const Axis& height = problem.axes[1];
  const double read = problem.bytes_read();
  // Pooled pixels have too little arithmetic to hide a prefetch for each tap. The gradient of nearest growth
  // pools too.
  const bool pools_pixels = pass.kernel->lanes == Lanes::across && pass.axis == kWidth &&
                            (!problem.backward || pass.window->ratio() > 1.5) && !pass.window->is_weighted &&
                            problem.reduction != Reduction::copy && !schedule.result.copies &&
                            schedule.passes().size() == 1 &&
                            (pass.lines ? height.ratio() > 1.5 : !has_short_line_loop(pass));
  const bool fills_l3 = leaves_no_room(problem, schedule, pass);
  const Prefetch no_distances{.streams = fills_l3 && host_cpu().fast_streaming, .may_stream = fills_l3};
  if (reads_plain_streams(problem, schedule, pass, pools_pixels)) return no_distances;
  const bool fits_cache = bytes_moved(problem) <=
                          (is_easy(problem, pass, pools_pixels) ? 2 * kLargestCached : kLargestUnprefetched);
  if (fits_cache && !is_cold) return no_distances;
  const auto distance = [&](const TensorDesc& tensor, double rows_per_output, double pixels) -> int64_t {
    if (bytes_of(tensor) <= (is_cold ? kSmallestProbed / 4 : kLargestCached / 8)) return 0;
    const int64_t row = view_of(tensor, nullptr).strides[kHeight] * size_of(tensor.type);
    if (sizes_of(tensor)[kHeight] == 1) return kNearest;
    const auto rows = static_cast<int64_t>(
        std::ceil(static_cast<double>(ceil_div(kNearest, std::abs(row))) * rows_per_output));
    if (rows * std::abs(row) <= (host_cpu().l2_bytes >= 4 * kFarthest ? kFarthest : kFarthestInSmallL2))
      return rows * row;
    return std::clamp(static_cast<int64_t>(pixels) * pass.inner * size_of(tensor.type), kNearest, kFarthest);
  };
  const bool reads = &pass == schedule.passes().data() && !pass.staging.copies && !problem.unpicked;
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
  if (src == 0 && dst == 0) return no_distances;
  // A source of about the result's size takes half of the cache.
  const bool has_large_source = 2 * read > static_cast<double>(bytes_of(problem.to));
  const bool is_evicted = bytes_of(problem.to) > (has_large_source ? kLargestCached * 3 / 4 : kLargestKept);
  // A result that is streamed for being cold would be cold in the next call too.
  const bool may_stream = fills_l3 || (writes && !fits_cache && is_evicted && can_stream(pass));
  return {src,
          dst,
          static_cast<int64_t>(fresh(pass.lines)),
          static_cast<int64_t>(fresh(pass.window)),
          may_stream && host_cpu().fast_streaming,
          may_stream};
}

}  // namespace stridewise::impl::window
