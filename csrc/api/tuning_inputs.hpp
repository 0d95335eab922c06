// The values on which plans are timed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "stridewise/attributes.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl {

/// Fills an argument's buffer with values that trigger neither shortcuts nor slow paths, such as subnormals.
inline void fill_for_tuning(int arg, data_type type, void* data, int64_t bytes) {
  if ((arg & DNNL_ARG_ATTR_ZERO_POINTS) != 0) {
    // A call skips the work of zero points that are all 0.
    std::fill_n(static_cast<int32_t*>(data), bytes / size_of(data_type::s32), 1);
  } else {
    // Repeated, this byte is a small normal number in every floating-point type.
    std::memset(data, is_float(type) ? 0x3c : 0, bytes);
  }
}

}  // namespace stridewise::impl
