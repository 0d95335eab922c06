// The mkldnn_ functions that differ from their dnnl_ twins. SW_ENTRY makes the others.
#include "compat/v2/mkldnn.h"

#include "c_api/boundary.hpp"
#include "c_api/tags.hpp"
#include "compat/v2/dnnl.h"

using namespace stridewise::c_api;

namespace {

dnnl_format_tag_t renumbered(mkldnn_format_tag_t tag) {
#define SW_CASE(name, ...) \
  case mkldnn_##name: return dnnl_##name;
  switch (tag) {
    SW_COMMON_TAGS(SW_CASE)
    STRIDEWISE_OTHER_BLOCKED_TAGS(SW_CASE)
    case mkldnn_format_tag_undef: return dnnl_format_tag_undef;
    case mkldnn_format_tag_any: return dnnl_format_tag_any;
    default: decline_tag(tag);
  }
#undef SW_CASE
}

}  // namespace

SW_VERSIONED(mkldnn_version)
const mkldnn_version_t* mkldnn_version() {
  static constexpr mkldnn_version_t kVersion{MKLDNN_VERSION_MAJOR, MKLDNN_VERSION_MINOR, MKLDNN_VERSION_PATCH,
                                             "stridewise",         DNNL_CPU_RUNTIME,     DNNL_GPU_RUNTIME};
  return &kVersion;
}

SW_VERSIONED(mkldnn_memory_desc_init_by_tag)
mkldnn_status_t mkldnn_memory_desc_init_by_tag(mkldnn_memory_desc_t* out, int ndims, const mkldnn_dims_t dims,
                                               mkldnn_data_type_t type, mkldnn_format_tag_t tag) {
  dnnl_format_tag_t twin{};
  auto code = static_cast<int>(guard([&] { twin = renumbered(tag); }));
  if (code == mkldnn_success) {
    code = dnnl_memory_desc_init_by_tag(reinterpret_cast<dnnl_memory_desc_t*>(out), ndims, dims,
                                        static_cast<dnnl_data_type_t>(type), twin);
  }
  return static_cast<mkldnn_status_t>(code);
}
