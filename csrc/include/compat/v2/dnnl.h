/* oneDNN 2.x's C API for resampling, pooling and convolution, with its ABI. Link with libstridewise_c. */
#ifndef STRIDEWISE_COMPAT_DNNL_H
#define STRIDEWISE_COMPAT_DNNL_H

#include <stddef.h>
#include <stdint.h>

#include "../../stridewise/last_error.h"
#include "../../stridewise/plans.h"
#include "../runtimes.h"

#define DNNL_VERSION_MAJOR 2
#define DNNL_VERSION_MINOR 7
#define DNNL_VERSION_PATCH 0

#define DNNL_MAX_NDIMS 12
#define DNNL_MEMORY_NONE ((void*)0)
#define DNNL_MEMORY_ALLOCATE ((void*)(size_t)-1)
#define DNNL_ARG_ATTR_MULTIPLE_POST_OP(index) (DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE * ((index) + 1))

/* In place of a scale or a zero point: the values come with each call. */
#define DNNL_RUNTIME_F32_VAL __builtin_nanf("0xd0")
#define DNNL_RUNTIME_S32_VAL (-0x7fffffff - 1)

#define SW_(name) dnnl_##name
#define SW_CONST(name) const_dnnl_##name
#define SW_CONSTANT(name) DNNL_##name

typedef enum {
  dnnl_format_tag_undef = 0,
  dnnl_format_tag_any = 1,
  dnnl_a = 2,
  dnnl_ab = 3,
  dnnl_abc = 4,
  dnnl_abcd = 5,
  dnnl_acbd = 6,
  dnnl_abcde = 7,
  dnnl_abcdef = 8,
  dnnl_abcdefg = 9,
  dnnl_abcdefgh = 10,
  dnnl_abcdefghi = 11,
  dnnl_abcdefghij = 12,
  dnnl_abcdefghijk = 13,
  dnnl_abcdefghijkl = 14,
  dnnl_abdc = 15,
  dnnl_abdec = 16,
  dnnl_acb = 17,
  dnnl_acbde = 18,
  dnnl_acbdef = 19,
  dnnl_acdb = 20,
  dnnl_acdeb = 21,
  dnnl_ba = 22,
  dnnl_bac = 23,
  dnnl_bacd = 24,
  dnnl_bacde = 25,
  dnnl_bca = 26,
  dnnl_bcda = 27,
  dnnl_bcdea = 28,
  dnnl_cba = 29,
  dnnl_cdba = 30,
  dnnl_dcab = 31,
  dnnl_cdeba = 32,
  dnnl_decab = 33,
  dnnl_defcab = 34,
  dnnl_aBc16b = 47,
  dnnl_aBc8b = 60,
  dnnl_aBcd16b = 69,
  dnnl_aBcd8b = 93,
  dnnl_aBcde16b = 112,
  dnnl_aBcde8b = 133,
  dnnl_gowi = dnnl_abdc,
  dnnl_wigo = dnnl_dcab,
  dnnl_iodhw = dnnl_bacde,
  dnnl_giodhw = dnnl_acbdef,
  dnnl_dhwigo = dnnl_defcab,
  dnnl_blocked_tags = 0, /* Not a tag: the next file counts from it. */
#include "detail/blocked_tags.h"
#include "detail/tag_aliases.h"
} dnnl_format_tag_t;

/* Execution is synchronous with any of these. */
typedef enum {
  dnnl_stream_in_order = 1,
  dnnl_stream_out_of_order = 2,
  dnnl_stream_default_flags = 1
} dnnl_stream_flags_t;

#include "detail/types.h"

/* These come after the types. */
#include "detail/functions.h"

#undef SW_
#undef SW_CONST
#undef SW_CONSTANT

#endif
