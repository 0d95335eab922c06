/* oneDNN v3's service functions. Link with libstridewise. They are static, so that real oneDNN may be in the
 * same process. v3's C functions for primitives are not provided. */
#pragma once

#include "../../stridewise/services.h"
#include "dnnl_types.h"

/* The release of oneDNN whose interface this is. */
static inline const dnnl_version_t* dnnl_version(void) {
  static const dnnl_version_t version = {DNNL_VERSION_MAJOR, DNNL_VERSION_MINOR, DNNL_VERSION_PATCH,
                                         "stridewise",       DNNL_CPU_RUNTIME,   DNNL_GPU_RUNTIME};
  return &version;
}

static inline dnnl_status_t dnnl_set_verbose(int level) {
  return (dnnl_status_t)stridewise_v3_set_verbose(level);
}

static inline dnnl_status_t dnnl_set_max_cpu_isa(dnnl_cpu_isa_t isa) {
  return (dnnl_status_t)stridewise_v3_set_max_cpu_isa((int)isa);
}

/* Says avx512_core whichever extras the CPU has. */
static inline dnnl_cpu_isa_t dnnl_get_effective_cpu_isa(void) {
  return (dnnl_cpu_isa_t)stridewise_v3_get_effective_cpu_isa();
}

/* Creation takes microseconds, so there is no primitive cache, whatever is asked for. */
static inline dnnl_status_t dnnl_set_primitive_cache_capacity(int capacity) {
  return capacity < 0 ? dnnl_invalid_arguments : dnnl_success;
}

static inline dnnl_status_t dnnl_get_primitive_cache_capacity(int* capacity) {
  if (!capacity) return dnnl_invalid_arguments;
  *capacity = 0;
  return dnnl_success;
}

#define SW_NAME(name, value) \
  if ((int)given == (value)) return #name;
#define SW_CPU_ISA(name, value) SW_NAME(cpu_isa_##name, value)
#define SW_TO_STRING(short_name, Type, names) \
  static inline const char* dnnl_##short_name##2str(Type given) { names return "unknown " #short_name; }

/* clang-format off */
SW_TO_STRING(status, dnnl_status_t, STRIDEWISE_STATUSES(SW_NAME))
SW_TO_STRING(dt, dnnl_data_type_t, SW_NAME(undef, 0) STRIDEWISE_DATA_TYPES(SW_NAME))
SW_TO_STRING(prop_kind, dnnl_prop_kind_t, SW_NAME(undef, 0) STRIDEWISE_PROP_KINDS(SW_NAME))
SW_TO_STRING(alg_kind, dnnl_alg_kind_t, SW_NAME(undef, 0) STRIDEWISE_ALGORITHMS(SW_NAME))
SW_TO_STRING(prim_kind, dnnl_primitive_kind_t, SW_NAME(undef, 0) STRIDEWISE_PRIMITIVE_KINDS(SW_NAME))
SW_TO_STRING(fmt_tag, dnnl_format_tag_t, SW_NAME(undef, 0) SW_NAME(any, 1) STRIDEWISE_FORMAT_TAGS(SW_NAME))
SW_TO_STRING(fmt_kind, dnnl_format_kind_t, SW_NAME(undef, 0) SW_NAME(any, 1) SW_NAME(blocked, 2) SW_NAME(opaque, 3))
SW_TO_STRING(engine_kind, dnnl_engine_kind_t, SW_NAME(any_engine, 0) SW_NAME(cpu, 1) SW_NAME(gpu, 2))
SW_TO_STRING(scratchpad_mode, dnnl_scratchpad_mode_t, SW_NAME(library, 0) SW_NAME(user, 1))
SW_TO_STRING(fpmath_mode, dnnl_fpmath_mode_t, STRIDEWISE_FPMATH_MODES(SW_NAME))
SW_TO_STRING(accumulation_mode, dnnl_accumulation_mode_t, STRIDEWISE_ACCUMULATION_MODES(SW_NAME))
SW_TO_STRING(cpu_isa, dnnl_cpu_isa_t, SW_NAME(cpu_isa_default, 0) STRIDEWISE_CPU_ISAS(SW_CPU_ISA))
SW_TO_STRING(runtime, unsigned, SW_NAME(none, 0) SW_NAME(sequential, 1) SW_NAME(threadpool, 8))
/* clang-format on */

#undef SW_NAME
#undef SW_CPU_ISA
#undef SW_TO_STRING
