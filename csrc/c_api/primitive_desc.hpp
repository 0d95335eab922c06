// What a C primitive descriptor holds.
#pragma once

#include "c_api/requests.hpp"

/// C's getters return pointers, so this owns everything that they point to.
struct dnnl_primitive_desc {
  stridewise::primitive_desc self;
  dnnl_engine_t engine;
  stridewise::c_api::Request request;
  dnnl_primitive_attr attr;
  stridewise::c_api::Translation translation;
  /// By C argument number.
  std::map<int, dnnl_memory_desc_t> tensors{};
  std::vector<uint8_t> cache_blob_id{};

  /// The C++ number of an argument, or DNNL_ARG_UNDEF if this primitive does not take it.
  [[nodiscard]] int number_of(int c_arg) const {
    if (c_arg < DNNL_ARG_ATTR_OUTPUT_SCALES) return c_arg;
    const auto found = translation.numbers.find(c_arg);
    return found != translation.numbers.end() ? found->second : DNNL_ARG_UNDEF;
  }
};
