// The whole C++ API. It needs C++17.
#pragma once

#include "arrays.hpp"
#include "convolution.hpp"
#include "elementwise.hpp"
#include "error.hpp"
#include "plans.hpp"
#include "pooling.hpp"
#include "resampling.hpp"
#include "runtime.hpp"
#include "separable.hpp"
