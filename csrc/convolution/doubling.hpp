// Jobs for the kernel that does all phases of a transposed depthwise layer at once.
#pragma once

#include <span>

#include "convolution/correlation.hpp"
#include "convolution/plan.hpp"

namespace stridewise::impl::convolution {

/// Whether a problem has a shape that the kernel takes, whatever its types and post-ops.
bool may_double(const Problem& problem);

/// Whether the kernel can compute the transposed convolution of `fwd` between these tensors. Only plans that
/// roll use it.
bool can_use_doubling(const Correlation& fwd, const Plan& plan, const View& source, const View& dst);

/// A box of the result. `phases` has the offset of each phase's packed weights.
void run_doubling(const Correlation& fwd, Isa isa, const std::byte* weights, std::span<const int64_t> phases,
                  const std::byte* bias, const View& source, const View& dst, const Box& box);

}  // namespace stridewise::impl::convolution
