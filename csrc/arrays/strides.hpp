// Descriptors whose strides may be anything, as those of arrays may.
#pragma once

#include "stridewise/array_view.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::arrays {

/// In the array's own order of axes. An axis of size 0 or 1 gets a stride of 0. Errors start with `name`.
TensorDesc desc_of(const const_array_view& array, const char* name);

void check_stride_count(const const_array_view& array, const char* name);

TensorDesc with_positive_strides(TensorDesc desc);

/// In bytes, from the first element to the one with the lowest address.
int64_t lowest_offset(const TensorDesc& desc);

/// Whether each stride steps over all the smaller ones, which ensures that no two elements share memory.
bool has_nested_strides(const TensorDesc& desc);

/// The axes by decreasing stride. A broadcast axis, of stride 0, stays next after the axis before it.
AxisOrder memory_order(const const_array_view& array);

/// Raises unless the machine's memory could hold the tensor. That comes before any table is built, which for
/// absurd sizes would take minutes.
void check_fits_memory(std::span<const int64_t> sizes, data_type type);

/// Copies between tensors of the same sizes.
void copy_tensor(const TensorDesc& to, void* dst, const TensorDesc& from, const void* src);

}  // namespace stridewise::impl::arrays
