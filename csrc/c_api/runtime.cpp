// The version, engines and streams.
#include "c_api/v2.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

SW_VERSIONED(dnnl_version)
const dnnl_version_t* dnnl_version() {
  static constexpr dnnl_version_t kVersion{DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR, DNNL_VERSION_PATCH,
                                           "stridewise",       DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
  return &kVersion;
}

SW_ENTRY(dnnl_status_t, set_verbose)(int level) {
  return entry([&] {
    if (set_verbose(level) != status::success) refuse("level: got ", level, "; expected 0 or more");
  });
}

SW_ENTRY(const char*, status2str)(dnnl_status_t code) {
  return code == dnnl_iterator_ends ? "iterator_ends" : status_name(static_cast<status>(code));
}

SW_ENTRY(size_t, engine_get_count)(dnnl_engine_kind_t kind) {
  return engine::get_count(static_cast<engine::kind>(kind));
}

SW_ENTRY(dnnl_status_t, engine_create)(dnnl_engine_t* out, dnnl_engine_kind_t kind, size_t index) {
  return create(out, "engine", [&] { return dnnl_engine{engine(static_cast<engine::kind>(kind), index)}; });
}

SW_ENTRY(dnnl_status_t, engine_get_kind)(dnnl_engine_t self, dnnl_engine_kind_t* kind) {
  return entry([&] {
    required(self, "engine");
    required(kind, "kind") = dnnl_cpu;
  });
}

SW_ENTRY(dnnl_status_t, engine_destroy)(dnnl_engine_t self) { return destroy(self); }

SW_ENTRY(dnnl_status_t, stream_create)(dnnl_stream_t* out, dnnl_engine_t eng, unsigned flags) {
  return create(out, "stream", [&] {
    if (flags > 7) refuse("flags: got ", flags, "; expected stream flags");
    return dnnl_stream{stream(required(eng, "engine").self), eng};
  });
}

SW_ENTRY(dnnl_status_t, stream_get_engine)(const_dnnl_stream_t self, dnnl_engine_t* eng) {
  return entry([&] { required(eng, "engine") = required(self, "stream").engine; });
}

SW_ENTRY(dnnl_status_t, stream_wait)(dnnl_stream_t self) {
  return entry([&] { required(self, "stream").self.wait(); });
}

SW_ENTRY(dnnl_status_t, stream_destroy)(dnnl_stream_t self) { return destroy(self); }
