/* The functions of dnnl.h under MKL-DNN 1.0's names and numbers. Link with libstridewise_c. */
#ifndef STRIDEWISE_COMPAT_MKLDNN_H
#define STRIDEWISE_COMPAT_MKLDNN_H

#include <stddef.h>
#include <stdint.h>

#include "../../stridewise/last_error.h"

#define MKLDNN_VERSION_MAJOR 1
#define MKLDNN_VERSION_MINOR 0
#define MKLDNN_VERSION_PATCH 0

#define MKLDNN_MAX_NDIMS 12
#define MKLDNN_MEMORY_NONE ((void*)0)
#define MKLDNN_MEMORY_ALLOCATE ((void*)(size_t)-1)

#define SW_(name) mkldnn_##name
#define SW_CONST(name) const_mkldnn_##name
#define SW_CONSTANT(name) MKLDNN_##name

typedef enum {
  mkldnn_format_tag_undef = 0,
  mkldnn_format_tag_any = 1,
  mkldnn_a = 2,
  mkldnn_ab = 3,
  mkldnn_abc = 4,
  mkldnn_abcd = 5,
  mkldnn_abcde = 6,
  mkldnn_abcdef = 7,
  mkldnn_abdec = 8,
  mkldnn_acb = 9,
  mkldnn_acbde = 10,
  mkldnn_acdb = 11,
  mkldnn_acdeb = 12,
  mkldnn_ba = 13,
  mkldnn_bac = 14,
  mkldnn_bacd = 15,
  mkldnn_bca = 16,
  mkldnn_bcda = 17,
  mkldnn_bcdea = 18,
  mkldnn_cba = 19,
  mkldnn_cdba = 20,
  mkldnn_cdeba = 21,
  mkldnn_decab = 22,
  mkldnn_aBc16b = 25,
  mkldnn_aBc8b = 33,
  mkldnn_aBcd16b = 40,
  mkldnn_aBcd8b = 52,
  mkldnn_aBcde16b = 65,
  mkldnn_aBcde8b = 79,
  mkldnn_blocked_tags = 1000, /* Not a tag: the next file counts from it. */
#include "detail/blocked_tags.h"
#include "detail/tag_aliases.h"
} mkldnn_format_tag_t;

/* Execution is synchronous with any of these. */
typedef enum {
  mkldnn_stream_default_order = 1,
  mkldnn_stream_in_order = 2,
  mkldnn_stream_out_of_order = 4,
  mkldnn_stream_default_flags = 1
} mkldnn_stream_flags_t;

#include "detail/types.h"

/* These come after the types. */
#include "detail/functions.h"

#undef SW_
#undef SW_CONST
#undef SW_CONSTANT

#endif
