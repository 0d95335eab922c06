/* The resize filter of Apple's BNNS. Link with libstridewise_c. */
#ifndef STRIDEWISE_COMPAT_BNNS_H
#define STRIDEWISE_COMPAT_BNNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "../../stridewise/last_error.h"

#define BNNS_MAX_TENSOR_DIMENSION 8

typedef enum {
  BNNSInterpolationMethodNearest = 0,
  BNNSInterpolationMethodLinear = 1
} BNNSInterpolationMethod;

/* The low byte is the width in bits. */
typedef enum {
  BNNSDataTypeFloat16 = 0x10010,
  BNNSDataTypeFloat32 = 0x10020,
  BNNSDataTypeBFloat16 = 0x18010,
  BNNSDataTypeInt8 = 0x20008,
  BNNSDataTypeInt16 = 0x20010,
  BNNSDataTypeInt32 = 0x20020,
  BNNSDataTypeUInt8 = 0x40008,
  BNNSDataTypeUInt16 = 0x40010,
  /* These two can only be copied: nearest, to the same type. */
  BNNSDataTypeUInt32 = 0x40020,
  BNNSDataTypeBoolean = 0x100008,
  /* Refused. */
  BNNSDataTypeIndexed8 = 0x80008
} BNNSDataType;

/* The rank is the value >> 16. Sizes are listed from the fastest axis, except in the FirstMajor layouts. */
typedef enum {
  BNNSDataLayoutVector = 0x10000,
  BNNSDataLayoutRowMajorMatrix = 0x20000,
  BNNSDataLayoutColumnMajorMatrix = 0x20001,
  BNNSDataLayoutImageCHW = 0x30000,
  BNNSDataLayoutSNE = 0x30001,
  BNNSDataLayoutNSE = 0x30002,
  BNNSDataLayoutConvolutionWeightsOIHW = 0x40000,
  BNNSDataLayout1DLastMajor = 0x18000,
  BNNSDataLayout1DFirstMajor = 0x18001,
  BNNSDataLayout2DLastMajor = 0x28000,
  BNNSDataLayout2DFirstMajor = 0x28001,
  BNNSDataLayout3DLastMajor = 0x38000,
  BNNSDataLayout3DFirstMajor = 0x38001,
  BNNSDataLayout4DLastMajor = 0x48000,
  BNNSDataLayout4DFirstMajor = 0x48001,
  BNNSDataLayout5DLastMajor = 0x58000,
  BNNSDataLayout5DFirstMajor = 0x58001,
  BNNSDataLayout6DLastMajor = 0x68000,
  BNNSDataLayout6DFirstMajor = 0x68001,
  BNNSDataLayout7DLastMajor = 0x78000,
  BNNSDataLayout7DFirstMajor = 0x78001,
  BNNSDataLayout8DLastMajor = 0x88000,
  BNNSDataLayout8DFirstMajor = 0x88001
} BNNSDataLayout;

enum { BNNSNDArrayFlagBackpropSet = 0, BNNSNDArrayFlagBackpropAccumulate = 1, BNNSFlagsUseClientPtr = 1 };
typedef uint32_t BNNSNDArrayFlags;

typedef struct {
  BNNSNDArrayFlags flags;
  BNNSDataLayout layout;
  size_t size[8];
  /* In elements, always from the fastest axis. 0 means contiguous. */
  size_t stride[8];
  /* Ignored: the buffers come with each call. */
  void* data;
  BNNSDataType data_type;
  void* table_data;
  BNNSDataType table_data_type;
  /* An integer x stands for data_scale * x + data_bias. A scale of 0 means 1. */
  float data_scale;
  float data_bias;
} BNNSNDArrayDescriptor;

typedef struct {
  BNNSInterpolationMethod method;
  BNNSNDArrayDescriptor i_desc;
  BNNSNDArrayDescriptor o_desc;
  bool align_corners;
} BNNSLayerParametersResize;

typedef int (*BNNSAlloc)(void** memory, size_t alignment, size_t size);
typedef void (*BNNSFree)(void* memory);

typedef struct {
  uint32_t flags;
  /* 0 means the library's setting. */
  size_t n_threads;
  /* Both or neither. They provide the filter object; its tables come from the C++ heap. */
  BNNSAlloc alloc_memory;
  BNNSFree free_memory;
} BNNSFilterParameters;

typedef void* BNNSFilter;

#ifdef __APPLE__ /* Accelerate has these symbols. */
#define BNNSFilterCreateLayerResize stridewise_BNNSFilterCreateLayerResize
#define BNNSFilterApply stridewise_BNNSFilterApply
#define BNNSFilterApplyBatch stridewise_BNNSFilterApplyBatch
#define BNNSFilterDestroy stridewise_BNNSFilterDestroy
#endif

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Resizes every axis whose sizes differ: all of them up or all down, and at most two if linear. NULL on
 * failure, with a message for stridewise_last_error(). filter_params may be NULL. */
BNNSFilter BNNSFilterCreateLayerResize(const BNNSLayerParametersResize* layer_params,
                                       const BNNSFilterParameters* filter_params);

/* These give 0, or -1 and a message. The strides count elements. */
int BNNSFilterApply(BNNSFilter filter, const void* in, void* out);
int BNNSFilterApplyBatch(BNNSFilter filter, size_t batch_size, const void* in, size_t in_stride, void* out,
                         size_t out_stride);

void BNNSFilterDestroy(BNNSFilter filter);

/* Not in BNNS: how many elements the buffers of one call span. */
int stridewise_bnns_extents(BNNSFilter filter, size_t* in, size_t* out);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
