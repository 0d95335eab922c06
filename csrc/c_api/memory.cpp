// Memory objects.
#include "c_api/descriptors.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

namespace {

void attach(dnnl_memory& self, void* handle) {
  if (handle == DNNL_MEMORY_ALLOCATE) refuse("handle: got MEMORY_ALLOCATE; expected a buffer, or NULL");
  self.view.set_data_handle(handle != nullptr ? static_cast<std::byte*>(handle) + offset_bytes(self.desc)
                                              : nullptr);
  self.handle = handle;
}

}  // namespace

SW_ENTRY(dnnl_status_t, memory_create)(dnnl_memory_t* out, const dnnl_memory_desc_t* md, dnnl_engine_t eng,
                                       void* handle) {
  return create(out, "memory", [&] {
    const memory::desc desc = to_desc(required(md, "memory_desc"), "memory_desc");
    dnnl_memory self{*md, eng, memory(desc, required(eng, "engine").self, nullptr), {}};
    if (handle == DNNL_MEMORY_ALLOCATE) {
      const auto bytes = static_cast<memory::dim>(offset_bytes(*md) + desc.get_size());
      self.owned = memory({{bytes}, data_type::u8, memory::format_tag::a}, eng->self);
      handle = self.owned.get_data_handle();
    }
    attach(self, handle);
    return self;
  });
}

SW_ENTRY(dnnl_status_t, memory_get_memory_desc)(const_dnnl_memory_t self, const dnnl_memory_desc_t** md) {
  return entry([&] { required(md, "memory_desc") = &required(self, "memory").desc; });
}

SW_ENTRY(dnnl_status_t, memory_get_engine)(const_dnnl_memory_t self, dnnl_engine_t* eng) {
  return entry([&] { required(eng, "engine") = required(self, "memory").engine; });
}

SW_ENTRY(dnnl_status_t, memory_get_data_handle)(const_dnnl_memory_t self, void** handle) {
  return entry([&] { required(handle, "handle") = required(self, "memory").handle; });
}

SW_ENTRY(dnnl_status_t, memory_set_data_handle)(dnnl_memory_t self, void* handle) {
  return entry([&] { attach(required(self, "memory"), handle); });
}

SW_ENTRY(dnnl_status_t, memory_set_data_handle_v2)(dnnl_memory_t self, void* handle,
                                                   dnnl_stream_t /*stream*/) {
  return dnnl_memory_set_data_handle(self, handle);
}

SW_ENTRY(dnnl_status_t, memory_map_data)(const_dnnl_memory_t self, void** mapped) {
  return dnnl_memory_get_data_handle(self, mapped);
}

SW_ENTRY(dnnl_status_t, memory_unmap_data)(const_dnnl_memory_t self, void* mapped) {
  return entry([&] {
    if (mapped != required(self, "memory").handle)
      refuse("mapped: got ", mapped, "; expected what memory_map_data gave");
  });
}

SW_ENTRY(dnnl_status_t, memory_destroy)(dnnl_memory_t self) { return destroy(self); }
