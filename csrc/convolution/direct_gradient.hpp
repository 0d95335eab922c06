// The weight gradient of `direct`: its GEMM with other roles. A row is one input of one tap, and K runs over
// pixels.
#pragma once

#include "convolution/job.hpp"

namespace stridewise::impl::convolution {

void add_direct_gradient(const Task& task, const Box& whole, const View& gradient);

}  // namespace stridewise::impl::convolution
