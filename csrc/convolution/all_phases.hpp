// Jobs for the kernels that make all phases of a transposed depthwise layer in one pass: `doubling` under a
// plan that rolls, and `all_phases` under one that goes by pixel.
#pragma once

#include <span>

#include "convolution/correlation.hpp"
#include "convolution/plan.hpp"

namespace stridewise::impl::convolution {

/// Whether a problem has a shape that `doubling` takes, whatever its types and post-ops.
bool may_double(const Problem& problem);

/// What the cost model expects of `has_all_phases_kernel` for a `by_pixel` plan on unblocked tensors.
bool is_priced_as_all_phases(const Problem& problem, Isa isa);

/// Whether the plan has such a kernel for the transposed convolution of `fwd` between these tensors.
bool has_all_phases_kernel(const Correlation& fwd, const Plan& plan, const View& source, const View& dst);

struct AllPhasesJob {
  const Correlation& fwd;
  const Plan& plan;
  const std::byte* weights;
  /// The offset of each phase's packed weights.
  std::span<const int64_t> phases;
  const std::byte* bias;
  View source, dst;
  /// Of the result.
  Box box;
};

void run_all_phases(const AllPhasesJob& job);

}  // namespace stridewise::impl::convolution
