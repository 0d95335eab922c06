// Whether two tensors share memory.
#pragma once

#include "tensor/desc.hpp"

namespace stridewise::impl {

/// Whether some byte belongs to an element of both. Exact, so tensors may interleave. The pointers are to the
/// first elements, and neither tensor is empty or `any`.
bool overlap(const TensorDesc& a, const void* a_data, const TensorDesc& b, const void* b_data);

}  // namespace stridewise::impl
