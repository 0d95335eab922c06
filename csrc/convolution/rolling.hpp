// Jobs for the rolling kernel.
#pragma once

#include "convolution/kernels/rolling.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {

/// Whether there is an instance of the kernel for a correlation under a thin scheme.
bool can_roll(const Correlation& correlation, const Plan& plan);

/// Whether the rolling kernel reads planes at a stride of 2 where they lie, without a copy split into phases.
/// Many outputs of one input would repay that copy.
bool decimates_rows(const Correlation& correlation, const Plan& plan);

/// Whether a dilated walk over pixels `pitch` elements apart stays in one or two of L1's sets. It is then up
/// to twice as fast with two rows at a time, and if the next walk takes the next strip of the same pixels.
bool has_crowded_walks(const Correlation& correlation, int64_t pitch, data_type type);

/// The instance for f32, one row at a time.
RollShape roll_shape(const Correlation& correlation, const Plan& plan);

/// The arguments with the sets and steps for one axis. `position` is that of the first output's first tap.
RollArgs roll_along(Scratch& scratch, const Correlation& c, int axis, int64_t position, WalkAxis source,
                    WalkAxis result);

/// Enlarges the box of a job that rolls across channels without buffers, and so need not fit in cache.
Index largest_rolling_box(const Task& task, const OutputWriter& writer, Index box);

/// One job of the depthwise scheme.
void roll_channels(const Task& task, const Box& box, const OutputWriter& writer);

}  // namespace stridewise::impl::convolution
