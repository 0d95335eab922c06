// Whether the thin kernels and Winograd's transforms prefetch. Hardware prefetchers do not follow the order
// in which they read.
#pragma once

#include "convolution/job.hpp"
#include "tensor/residence.hpp"

namespace stridewise::impl::convolution {

inline int64_t bytes_moved(const Task& task) {
  return (volume(task.correlation.out_size()) + volume(task.correlation.in_size())) *
         size_of(task.source.type);
}

/// The limits are in bytes of source and result, and rise with what a needless prefetch costs.
inline bool outgrows_cache(const Task& task) {
  constexpr int64_t kForCheap = 3 << 20, kForThin = 8 << 20, kForCostly = 20 << 20;
  const Plan& plan = task.plan;
  const bool is_cheap =
      is_winograd(plan.scheme) || (plan.scheme == Scheme::depthwise && task.correlation.inputs > 1);
  // Windows of one line, or that share no pixels, are read as a few plain streams, with little else to do.
  const Correlation& c = task.correlation;
  const bool is_plain =
      plan.by_pixel && !traits(plan.isa).has_masks &&
      (c.taps() == c.kernel[2] || (c.stride[1] >= c.extent(1) && c.stride[2] >= c.extent(2)));
  const bool is_costly =
      is_plain || (plan.rolls && size_of(task.source.type) > 1) || (plan.stages && !plan.by_pixel);
  return bytes_moved(task) > (is_cheap ? kForCheap : is_costly ? kForCostly : kForThin);
}

/// For a source that is not blocked. Winograd, and rolling f32, gain nothing from prefetches at these sizes,
/// even from memory, and `abreast` always prefetches.
inline bool has_cold_source(const Task& task) {
  const bool gains =
      is_thin(task.plan.scheme) && !task.plan.abreast && !(task.plan.rolls && size_of(task.source.type) >= 4);
  return gains && bytes_moved(task) >= kSmallestProbed && !outgrows_cache(task) &&
         is_cold_source(task.source, task.correlation.in_size());
}

inline bool is_worth_prefetching(const Task& task) { return task.is_cold || outgrows_cache(task); }

/// The most channels that a walk over windows which share no pixels reads nearly in order.
inline constexpr int64_t kMostChannelsInOrder = 96;

/// How a forward depthwise job gets its source into the cache.
enum class Fetching { by_hardware, by_prefetches, by_reading_first };

inline Fetching fetching_for(const Task& task) {
  if (!is_worth_prefetching(task)) return Fetching::by_hardware;
  const Correlation& c = task.correlation;
  // Each such output opens so many cache lines that prefetch instructions fall behind plain loads.
  const auto is_wide = [&](int axis) {
    return c.stride[axis] > 2 && c.kernel[axis] == c.stride[axis] && c.step[axis] == 1;
  };
  if (!is_wide(1) || !is_wide(2)) return Fetching::by_prefetches;
  if (task.plan.by_pixel && c.inputs == 1)
    return c.groups <= kMostChannelsInOrder ? Fetching::by_hardware : Fetching::by_prefetches;
  return c.groups * c.inputs >= 16 ? Fetching::by_reading_first : Fetching::by_prefetches;
}

}  // namespace stridewise::impl::convolution
