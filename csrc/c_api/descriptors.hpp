// Memory descriptors as C structs and as C++ objects.
#pragma once

#include "c_api/v2.hpp"

namespace stridewise::c_api {

/// Checks a struct that anyone may have filled in. The result leaves out offset0, which is added to the
/// buffer's address instead.
memory::desc to_desc(const dnnl_memory_desc_t& md, const char* name);

dnnl_memory_desc_t to_struct(const memory::desc& desc);

/// The bytes before the first element of a checked descriptor.
std::size_t offset_bytes(const dnnl_memory_desc_t& md);

/// The first `count` entries of a dims_t.
memory::dims dims_of(const dnnl_dim_t* values, int count, const char* name);

}  // namespace stridewise::c_api
