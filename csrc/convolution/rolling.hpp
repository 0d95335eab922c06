// Jobs for the rolling kernel.
#pragma once

#include "convolution/kernels/rolling.hpp"
#include "convolution/schemes.hpp"

namespace stridewise::impl::convolution {

/// Whether there is an instance of the kernel for a correlation under a thin scheme.
bool can_roll(const Correlation& correlation, const Plan& plan);

/// The instance for f32, one row at a time.
RollShape roll_shape(const Correlation& correlation, Scheme scheme);

/// Runs the kernel. With taps `step` apart, outputs that far apart share their inputs, and each such set
/// rolls on its own.
void roll_sets(Isa isa, const RollShape& shape, Roll roll, int64_t step);

/// One job of the depthwise scheme.
void roll_channels(const Task& task, const Box& box, const Sink& sink);

}  // namespace stridewise::impl::convolution
