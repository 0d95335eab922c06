// oneDNN v3's names for our classes, so that a program written for it compiles unchanged. Link with
// libstridewise. Only oneDNN's own names are here, so `using namespace dnnl` brings no surprises.
#pragma once

// Programs count on oneDNN's header to include these.
#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <ostream>

#include "../../stridewise/stridewise.hpp"
#include "../runtimes.h"

#define DNNL_VERSION_MAJOR 3
#define DNNL_VERSION_MINOR 13
#define DNNL_VERSION_PATCH 0

using dnnl_dim_t = stridewise::memory::dim;
using dnnl_status_t = stridewise::status;
inline constexpr dnnl_status_t dnnl_success = dnnl_status_t::success;
inline constexpr dnnl_status_t dnnl_out_of_memory = dnnl_status_t::out_of_memory;
inline constexpr dnnl_status_t dnnl_invalid_arguments = dnnl_status_t::invalid_arguments;
inline constexpr dnnl_status_t dnnl_unimplemented = dnnl_status_t::unimplemented;
inline constexpr dnnl_status_t dnnl_last_impl_reached = dnnl_status_t::last_impl_reached;
inline constexpr dnnl_status_t dnnl_runtime_error = dnnl_status_t::runtime_error;
inline constexpr dnnl_status_t dnnl_not_required = dnnl_status_t::not_required;

inline const char* dnnl_status2str(dnnl_status_t code) { return stridewise::status_name(code); }

namespace stridewise {

/// oneDNN's status is a C enum, which prints as its number.
inline std::ostream& operator<<(std::ostream& out, status code) { return out << static_cast<int>(code); }

}  // namespace stridewise

namespace dnnl {

using stridewise::accumulation_mode, stridewise::algorithm, stridewise::fpmath_mode, stridewise::prop_kind,
    stridewise::query, stridewise::scratchpad_mode, stridewise::status;
using stridewise::convolution_backward_data, stridewise::convolution_backward_weights,
    stridewise::convolution_forward, stridewise::deconvolution_backward_data,
    stridewise::deconvolution_backward_weights, stridewise::deconvolution_forward;
using stridewise::eltwise_forward, stridewise::pooling_backward, stridewise::pooling_forward,
    stridewise::reorder, stridewise::resampling_backward, stridewise::resampling_forward;
using stridewise::engine, stridewise::error, stridewise::handle, stridewise::memory, stridewise::post_ops,
    stridewise::primitive, stridewise::primitive_attr, stridewise::primitive_desc,
    stridewise::primitive_desc_base, stridewise::set_verbose, stridewise::stream;

// Real oneDNN may be in the same program, with inline functions of the same names.
inline namespace on_stridewise {

struct version_t {
  int major, minor, patch;
  const char* hash;
  unsigned cpu_runtime, gpu_runtime;
};

/// The release of oneDNN whose interface this is.
inline const version_t* version() {
  static constexpr version_t kVersion{DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR, DNNL_VERSION_PATCH,
                                      "stridewise",       DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
  return &kVersion;
}

enum class cpu_isa {
  isa_default = 0,
  sse41 = 0x1,
  avx = 0x3,
  avx2 = 0x7,
  avx2_vnni = 0xf,
  avx512_core = 0x27,
  avx512_core_vnni = 0x67,
  avx512_core_bf16 = 0xe7,
};

inline status set_max_cpu_isa(cpu_isa isa) {
  stridewise::set_max_isa(isa == cpu_isa::isa_default || isa > cpu_isa::avx512_core ? "avx512"
                          : isa == cpu_isa::avx512_core                             ? "avx512_base"
                          : isa >= cpu_isa::avx2                                    ? "avx2"
                                                                                    : "portable");
  return status::success;
}

/// Says avx512_core whichever extras the CPU has.
inline cpu_isa get_effective_cpu_isa() {
  const std::string name = stridewise::isa();
  return name == "portable" ? cpu_isa::sse41 : name == "avx2" ? cpu_isa::avx2 : cpu_isa::avx512_core;
}

/// Creation takes microseconds, so there is no primitive cache, whatever is asked for.
inline int get_primitive_cache_capacity() { return 0; }
inline void set_primitive_cache_capacity(int capacity) {
  if (capacity < 0)
    throw error(status::invalid_arguments, "capacity: got a negative number; expected 0 or more");
}

}  // namespace on_stridewise
}  // namespace dnnl

namespace oneapi {
namespace dnnl = ::dnnl;
}  // namespace oneapi
