// oneDNN 2.x's header beside our C++ API, and the objects behind its handles.
#pragma once

#include "compat/v2/dnnl.h"

namespace stridewise::c_api {

// v2's values, saved before the C++ API's headers redefine the macros with v3's.
inline constexpr int kZeroPointsArg = DNNL_ARG_ATTR_ZERO_POINTS;
constexpr int post_op_arg(int index) { return DNNL_ARG_ATTR_MULTIPLE_POST_OP(index); }

}  // namespace stridewise::c_api

#undef DNNL_ARG_ATTR_MULTIPLE_POST_OP
#undef DNNL_MEMORY_ALLOCATE
#undef DNNL_MEMORY_NONE

#include <optional>
#include <vector>

#include "c_api/boundary.hpp"
#include "stridewise/stridewise.hpp"

#ifdef __APPLE__  // Mach-O has no such attribute.
#define SW_TWIN(name) asm(".globl _mkldnn_" #name "\n.set _mkldnn_" #name ", _dnnl_" #name);
#else
#define SW_TWIN(name) \
  extern "C" STRIDEWISE_API decltype(dnnl_##name) mkldnn_##name __attribute__((alias("dnnl_" #name)));
#endif

/// Starts the definition of dnnl_<name>, and makes mkldnn_<name> a second symbol for the same code.
#define SW_ENTRY(Result, name) \
  SW_TWIN(name) SW_VERSIONED(dnnl_##name) SW_VERSIONED(mkldnn_##name) Result dnnl_##name

struct dnnl_engine {
  stridewise::engine self;
};

struct dnnl_stream {
  stridewise::stream self;
  dnnl_engine_t engine;
};

struct dnnl_memory {
  dnnl_memory_desc_t desc;
  dnnl_engine_t engine;
  /// Starts at the first element, which lies offset0 after `handle`.
  stridewise::memory view;
  stridewise::memory owned;
  void* handle = nullptr;
};

struct dnnl_post_ops {
  struct Entry {
    dnnl_primitive_kind_t kind;
    float scale = 1;
    dnnl_alg_kind_t algorithm = dnnl_alg_kind_undef;
    float alpha = 0;
    float beta = 0;
    int32_t zero_point = 0;
    dnnl_data_type_t type = dnnl_data_type_undef;
    int mask = 0;
    dnnl_memory_desc_t operand{};
  };
  std::vector<Entry> entries;
};

struct dnnl_primitive_attr {
  template <class T>
  struct Values {
    int mask = 0;
    std::vector<T> values;
  };
  dnnl_post_ops post_ops;
  dnnl_scratchpad_mode_t scratchpad_mode = dnnl_scratchpad_mode_library;
  Values<float> output_scales{0, {1}};
  Values<int32_t> src_zero_points{0, {0}};
  Values<int32_t> dst_zero_points{0, {0}};
  Values<int32_t> weights_zero_points{0, {0}};
};

namespace stridewise::c_api {

/// Runs the body of an entry point. The statuses have the same numbers in v2 and v3.
template <class Body>
dnnl_status_t entry(Body&& body) noexcept {
  return static_cast<dnnl_status_t>(guard(body));
}

/// Sets `*out` to a new object, or on failure leaves it alone.
template <class Object, class Make>
dnnl_status_t create(Object** out, const char* name, Make&& make) noexcept {
  return entry([&] {
    Object*& handle = required(out, name);
    handle = new Object(make());
  });
}

template <class Object>
dnnl_status_t destroy(Object* object) noexcept {
  delete object;
  return dnnl_success;
}

/// Writes to an output parameter that may be NULL.
template <class T>
void write_optional(T* out, const std::type_identity_t<T>& value) {
  if (out != nullptr) *out = value;
}

}  // namespace stridewise::c_api
