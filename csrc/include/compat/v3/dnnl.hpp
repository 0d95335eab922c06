// oneDNN v3's names for our classes, so that a program written for it compiles unchanged. Link with
// libstridewise. Only oneDNN's own names are here, so `using namespace dnnl` brings no surprises.
#pragma once

// Programs count on oneDNN's header to include these.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <ostream>

#include "dnnl.h"

namespace stridewise {

/// oneDNN's status is a C enum, which prints as its number.
inline std::ostream& operator<<(std::ostream& out, status code) { return out << static_cast<int>(code); }

}  // namespace stridewise

namespace dnnl {

using stridewise::accumulation_mode;
using stridewise::algorithm;
using stridewise::convolution_backward_data;
using stridewise::convolution_backward_weights;
using stridewise::convolution_forward;
using stridewise::deconvolution_backward_data;
using stridewise::deconvolution_backward_weights;
using stridewise::deconvolution_forward;
using stridewise::eltwise_backward;
using stridewise::eltwise_forward;
using stridewise::engine;
using stridewise::error;
using stridewise::fpmath_mode;
using stridewise::get_default_fpmath_mode;
using stridewise::handle;
using stridewise::memory;
using stridewise::pooling_backward;
using stridewise::pooling_forward;
using stridewise::post_ops;
using stridewise::primitive;
using stridewise::primitive_attr;
using stridewise::primitive_desc;
using stridewise::primitive_desc_base;
using stridewise::prop_kind;
using stridewise::query;
using stridewise::reorder;
using stridewise::resampling_backward;
using stridewise::resampling_forward;
using stridewise::scratchpad_mode;
using stridewise::set_default_fpmath_mode;
using stridewise::set_verbose;
using stridewise::status;
using stridewise::stream;

// Real oneDNN may be in the same program, with inline functions of the same names.
inline namespace on_stridewise {

using version_t = dnnl_version_t;
inline const version_t* version() { return dnnl_version(); }

enum class cpu_isa { isa_default, STRIDEWISE_CPU_ISAS(STRIDEWISE_ENUMERATOR) };
inline status set_max_cpu_isa(cpu_isa isa) { return dnnl_set_max_cpu_isa(memory::convert_to_c(isa)); }
inline cpu_isa get_effective_cpu_isa() { return static_cast<cpu_isa>(dnnl_get_effective_cpu_isa()); }

inline int get_primitive_cache_capacity() { return 0; }
inline void set_primitive_cache_capacity(int capacity) {
  error::wrap_c_api(dnnl_set_primitive_cache_capacity(capacity),
                    "capacity: got a negative number; expected 0 or more");
}

template <class Enum>
stridewise::impl::AnyEnumerator convert_to_c(Enum value) {
  return memory::convert_to_c(value);
}

}  // namespace on_stridewise
}  // namespace dnnl

namespace oneapi {
namespace dnnl = ::dnnl;
}  // namespace oneapi
