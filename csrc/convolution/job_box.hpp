// How large the jobs of a plan are.
#pragma once

#include "base/work.hpp"
#include "convolution/correlation.hpp"
#include "convolution/plan.hpp"

namespace stridewise::impl::convolution {

/// The outputs of one job, as the plan has them: the same for any number of threads. `phases` is how many
/// phases of a transposed convolution keep their sums in scratch together, or 0.
Index job_box(const Correlation& correlation, const Plan& plan, bool for_gradient, int64_t phases = 0);

/// The words of a tile in one slice of a forward pass. So few leave room for many tiles, which share the
/// reading of all the weights.
constexpr int64_t kSliceWords = 128;

/// How many of a group's input channels a job takes. A dense weight gradient takes them in slices, whose sums
/// stay in cache from box to box. So does a forward pass if its plan says so.
int64_t inputs_at_once(const Correlation& correlation, const Plan& plan, bool for_gradient);

/// How many of a group's outputs have their sums in a Winograd job's planes at once.
int64_t outputs_held(const Correlation& correlation, const Plan& plan);

/// How many inputs of a lone group the planar weight gradient reads, or copies, at a time. Its jobs then have
/// room for long stretches of each plane, which memory delivers three times as fast as short ones. With few
/// pixels in all, it takes more.
int64_t planes_at_once(const Correlation& correlation);

/// At most so many elements does a planar job copy for each pixel of its outputs, if it cannot read its
/// source in place.
inline double copied_per_pixel(const Correlation& c) {
  return real(c.inputs) * real(c.stride[2]) * real(std::max(c.extent(1), c.stride[1])) *
         real(std::max(c.extent(0), c.stride[0]));
}

/// Jobs are cut at multiples of this.
Index job_unit(const Correlation& correlation, const Plan& plan);

}  // namespace stridewise::impl::convolution
