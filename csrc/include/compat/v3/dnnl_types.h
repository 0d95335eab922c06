/* oneDNN v3's C types and constants, as far as they concern our primitives. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "../../stridewise/arguments.h"
#include "../../stridewise/enumerators.h"
#include "../../stridewise/format_tags.hpp"
#include "../runtimes.h"

#define DNNL_VERSION_MAJOR 3
#define DNNL_VERSION_MINOR 13
#define DNNL_VERSION_PATCH 0

/* clang-format off */
#define STRIDEWISE_CPU_ISAS(X) \
  X(sse41, 0x1) X(avx, 0x3) X(avx2, 0x7) X(avx2_vnni, 0xf) X(avx2_vnni_2, 0x1f) X(avx512_core, 0x27) \
  X(avx512_core_vnni, 0x67) X(avx512_core_bf16, 0xe7) X(avx10_1_512, 0x1ef) X(avx512_core_fp16, 0x1ef) \
  X(avx10_1_512_amx, 0xfef) X(avx512_core_amx, 0xfef) X(avx10_1_512_amx_fp16, 0x1fef) \
  X(avx512_core_amx_fp16, 0x1fef) X(avx10_2, 0x201ff) X(avx10_2_512, 0x201ff) X(avx10_2_amx_2, 0x22fff) \
  X(avx10_2_512_amx_2, 0x22fff)
/* clang-format on */

#define SW_NAME(name, value) dnnl_##name = (value),
#define SW_ALIAS(name, other) dnnl_##name = dnnl_##other,
#define SW_QUERY(name, value) dnnl_query_##name = (value),
#define SW_CPU_ISA(name, value) dnnl_cpu_isa_##name = (value),
#define SW_FPMATH(name, value) dnnl_fpmath_mode_##name = (value),
#define SW_ACCUMULATION(name, value) dnnl_accumulation_mode_##name = (value),

#ifdef __cplusplus
extern "C++" {
#include "../../stridewise/stridewise.hpp"

/* So that an error's status compares with both spellings. */
using dnnl_status_t = stridewise::status;
#define SW_STATUS(name, value) constexpr dnnl_status_t dnnl_##name = dnnl_status_t::name;
STRIDEWISE_STATUSES(SW_STATUS)
#undef SW_STATUS

using dnnl_engine_t = stridewise::engine_t;
using dnnl_stream_t = stridewise::stream_t;
using dnnl_memory_desc_t = stridewise::memory_desc_t;
using dnnl_memory_t = stridewise::memory_t;
using dnnl_post_ops_t = stridewise::post_ops_t;
using dnnl_primitive_attr_t = stridewise::primitive_attr_t;
using dnnl_primitive_desc_t = stridewise::primitive_desc_t;
using dnnl_primitive_t = stridewise::primitive_t;
}
#else
typedef enum { STRIDEWISE_STATUSES(SW_NAME) } dnnl_status_t;
#endif

typedef int64_t dnnl_dim_t;
typedef dnnl_dim_t dnnl_dims_t[DNNL_MAX_NDIMS];

typedef enum { dnnl_data_type_undef, STRIDEWISE_DATA_TYPES(SW_NAME) } dnnl_data_type_t;
typedef enum { dnnl_prop_kind_undef, STRIDEWISE_PROP_KINDS(SW_NAME) } dnnl_prop_kind_t;
typedef enum { dnnl_alg_kind_undef, STRIDEWISE_ALGORITHMS(SW_NAME) } dnnl_alg_kind_t;
typedef enum { dnnl_undefined_primitive, STRIDEWISE_PRIMITIVE_KINDS(SW_NAME) } dnnl_primitive_kind_t;
typedef enum { dnnl_query_undef, STRIDEWISE_QUERIES(SW_QUERY) } dnnl_query_t;
typedef enum {
  dnnl_format_tag_undef,
  dnnl_format_tag_any,
  STRIDEWISE_FORMAT_TAGS(SW_NAME) STRIDEWISE_FORMAT_TAG_ALIASES(SW_ALIAS)
} dnnl_format_tag_t;
typedef enum {
  dnnl_format_kind_undef,
  dnnl_format_kind_any,
  dnnl_blocked,
  dnnl_format_kind_opaque
} dnnl_format_kind_t;
typedef enum { dnnl_any_engine, dnnl_cpu, dnnl_gpu } dnnl_engine_kind_t;
typedef enum {
  dnnl_stream_in_order = 1,
  dnnl_stream_out_of_order = 2,
  dnnl_stream_default_flags = 1
} dnnl_stream_flags_t;
typedef enum { dnnl_scratchpad_mode_library, dnnl_scratchpad_mode_user } dnnl_scratchpad_mode_t;
typedef enum { STRIDEWISE_FPMATH_MODES(SW_FPMATH) } dnnl_fpmath_mode_t;
typedef enum { STRIDEWISE_ACCUMULATION_MODES(SW_ACCUMULATION) } dnnl_accumulation_mode_t;
typedef enum { dnnl_cpu_isa_default, STRIDEWISE_CPU_ISAS(SW_CPU_ISA) } dnnl_cpu_isa_t;

typedef struct {
  int major, minor, patch;
  const char* hash;
  unsigned cpu_runtime, gpu_runtime;
} dnnl_version_t;

#undef SW_NAME
#undef SW_ALIAS
#undef SW_QUERY
#undef SW_CPU_ISA
#undef SW_FPMATH
#undef SW_ACCUMULATION
