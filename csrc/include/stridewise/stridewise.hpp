// The whole C++ API. It needs C++17.
#pragma once

#include "stridewise/convolution.hpp"
#include "stridewise/elementwise.hpp"
#include "stridewise/error.hpp"
#include "stridewise/pooling.hpp"
#include "stridewise/resampling.hpp"
#include "stridewise/runtime.hpp"
