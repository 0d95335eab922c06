// The whole C++ API. It needs C++11.
#pragma once

#ifdef __clang__  // For [[nodiscard]].
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wc++17-extensions"
#endif

#include "arrays.hpp"
#include "convolution.hpp"
#include "elementwise.hpp"
#include "error.hpp"
#include "plans.hpp"
#include "pooling.hpp"
#include "resampling.hpp"
#include "runtime.hpp"
#include "separable.hpp"

#ifdef __clang__
#pragma clang diagnostic pop
#endif
