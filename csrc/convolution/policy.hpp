// The user's say in which requests may use Winograd or Fourier transforms.
#pragma once

#include "convolution/problem.hpp"

namespace stridewise::impl::convolution {

enum class Policy { by_request = 0, exact = 1, fast = 2 };

/// This thread's. Raises if it would come from a bad STRIDEWISE_CONVOLUTION.
Policy current_policy();

/// What a request is planned as.
Method method_under(Policy policy, Method requested);

}  // namespace stridewise::impl::convolution
