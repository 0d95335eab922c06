// Operation descriptors, and the C++ descriptors that they ask for.
#pragma once

#include <variant>

#include "c_api/attributes.hpp"

namespace stridewise::c_api {

/// A reorder has no struct in C.
struct ReorderDesc {
  dnnl_primitive_kind_t primitive_kind = dnnl_reorder;
  dnnl_memory_desc_t src_desc, dst_desc;
};

/// A pooling_desc_t is held as a pooling_v2_desc_t, which starts with the same fields.
using Request = std::variant<ReorderDesc, dnnl_eltwise_desc_t, dnnl_resampling_desc_t, dnnl_pooling_v2_desc_t,
                             dnnl_convolution_desc_t>;

/// A copy of the caller's struct, whose first field says which it is.
Request request_of(const_dnnl_op_desc_t op_desc);

dnnl_primitive_kind_t kind_of(const Request& request);

/// The request's descriptor for an argument, or null. It may be a zero descriptor.
const dnnl_memory_desc_t* tensor_of(const Request& request, int arg);

/// `hint` may be empty.
primitive_desc plan(const Request& request, const primitive_attr& attr, const primitive_desc& hint);

}  // namespace stridewise::c_api
