// The weight gradient of the depthwise scheme, where a group has several inputs.
#pragma once

#include "convolution/job.hpp"

namespace stridewise::impl::convolution {

void add_group_gradient(const Task& task, const Box& box, const View& whole_gradient);

}  // namespace stridewise::impl::convolution
