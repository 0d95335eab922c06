/* The types of dnnl.h and mkldnn.h. Each includes this with its own prefix for SW_ and SW_CONSTANT. */

typedef enum {
  SW_(success) = 0,
  SW_(out_of_memory) = 1,
  SW_(invalid_arguments) = 2,
  SW_(unimplemented) = 3,
  SW_(iterator_ends) = 4,
  SW_(runtime_error) = 5,
  SW_(not_required) = 6
} SW_(status_t);

typedef enum {
  SW_(data_type_undef) = 0,
  SW_(f16) = 1,
  SW_(bf16) = 2,
  SW_(f32) = 3,
  SW_(s32) = 4,
  SW_(s8) = 5,
  SW_(u8) = 6,
  SW_(f64) = 7
} SW_(data_type_t);

/* Packed weights report format_kind_wino, whatever their algorithm. */
typedef enum {
  SW_(format_kind_undef) = 0,
  SW_(format_kind_any) = 1,
  SW_(blocked) = 2,
  SW_(format_kind_wino) = 3,
  SW_(format_kind_rnn_packed) = 4
} SW_(format_kind_t);

typedef enum {
  SW_(prop_kind_undef) = 0,
  SW_(forward_training) = 64,
  SW_(forward) = 64,
  SW_(forward_inference) = 96,
  SW_(forward_scoring) = 96,
  SW_(backward) = 128,
  SW_(backward_data) = 160,
  SW_(backward_weights) = 192,
  SW_(backward_bias) = 193
} SW_(prop_kind_t);

typedef enum {
  SW_(undefined_primitive) = 0,
  SW_(reorder) = 1,
  SW_(sum) = 4,
  SW_(convolution) = 5,
  SW_(deconvolution) = 6,
  SW_(eltwise) = 7,
  SW_(pooling) = 9,
  SW_(binary) = 16,
  SW_(resampling) = 19,
  SW_(pooling_v2) = 20,
  SW_(prelu) = 22
} SW_(primitive_kind_t);

typedef enum {
  SW_(alg_kind_undef) = 0,
  SW_(convolution_direct) = 0x1,
  SW_(convolution_winograd) = 0x2,
  SW_(convolution_auto) = 0x3,
  SW_(deconvolution_direct) = 0xa,
  SW_(deconvolution_winograd) = 0xb,
  SW_(eltwise_relu) = 0x1f,
  SW_(eltwise_tanh) = 0x2f,
  SW_(eltwise_elu) = 0x3f,
  SW_(eltwise_square) = 0x4f,
  SW_(eltwise_abs) = 0x5f,
  SW_(eltwise_sqrt) = 0x6f,
  SW_(eltwise_linear) = 0x7f,
  SW_(eltwise_bounded_relu) = 0x8f,
  SW_(eltwise_soft_relu) = 0x9f,
  SW_(eltwise_soft_relu_v2) = 0xa0,
  SW_(eltwise_hardsigmoid) = 0xa1,
  SW_(eltwise_logistic) = 0xaf,
  SW_(eltwise_exp) = 0xbf,
  SW_(eltwise_gelu_tanh) = 0xcf,
  SW_(eltwise_gelu) = 0xcf,
  SW_(eltwise_swish) = 0xdf,
  SW_(eltwise_log) = 0xef,
  SW_(eltwise_clip) = 0xff,
  SW_(eltwise_clip_v2) = 0x10,
  SW_(eltwise_pow) = 0x20,
  SW_(eltwise_gelu_erf) = 0x30,
  SW_(eltwise_round) = 0x40,
  SW_(eltwise_logsigmoid) = 0x50,
  SW_(eltwise_mish) = 0x60,
  SW_(eltwise_hardswish) = 0x70,
  SW_(eltwise_relu_use_dst_for_bwd) = 0x100,
  SW_(eltwise_tanh_use_dst_for_bwd) = 0x101,
  SW_(eltwise_elu_use_dst_for_bwd) = 0x102,
  SW_(eltwise_sqrt_use_dst_for_bwd) = 0x103,
  SW_(eltwise_logistic_use_dst_for_bwd) = 0x104,
  SW_(eltwise_exp_use_dst_for_bwd) = 0x105,
  SW_(eltwise_clip_v2_use_dst_for_bwd) = 0x106,
  SW_(pooling_max) = 0x1ff,
  SW_(pooling_avg_include_padding) = 0x2ff,
  SW_(pooling_avg_exclude_padding) = 0x3ff,
  SW_(pooling_avg) = 0x3ff,
  SW_(binary_add) = 0x1fff0,
  SW_(binary_mul) = 0x1fff1,
  SW_(binary_max) = 0x1fff2,
  SW_(binary_min) = 0x1fff3,
  SW_(binary_div) = 0x1fff4,
  SW_(binary_sub) = 0x1fff5,
  SW_(binary_ge) = 0x1fff6,
  SW_(binary_gt) = 0x1fff7,
  SW_(binary_le) = 0x1fff8,
  SW_(binary_lt) = 0x1fff9,
  SW_(binary_eq) = 0x1fffa,
  SW_(binary_ne) = 0x1fffb,
  SW_(resampling_nearest) = 0x2fff0,
  SW_(resampling_linear) = 0x2fff1
} SW_(alg_kind_t);

typedef enum {
  SW_(query_undef) = 0,
  SW_(query_engine) = 1,
  SW_(query_primitive_kind) = 2,
  SW_(query_num_of_inputs_s32) = 3,
  SW_(query_num_of_outputs_s32) = 4,
  SW_(query_time_estimate_f64) = 5,
  SW_(query_memory_consumption_s64) = 6,
  SW_(query_scratchpad_engine) = 7,
  SW_(query_impl_info_str) = 8,
  SW_(query_reorder_src_engine) = 9,
  SW_(query_reorder_dst_engine) = 10,
  SW_(query_prop_kind) = 11,
  SW_(query_cache_blob_id_size_s64) = 12,
  SW_(query_cache_blob_id) = 13,
  SW_(query_op_d) = 65,
  SW_(query_convolution_d) = 66,
  SW_(query_deconvolution_d) = 67,
  SW_(query_eltwise_d) = 69,
  SW_(query_pooling_d) = 71,
  SW_(query_resampling_d) = 81,
  SW_(query_pooling_v2_d) = 82,
  SW_(query_src_md) = 129,
  SW_(query_diff_src_md) = 130,
  SW_(query_weights_md) = 131,
  SW_(query_diff_weights_md) = 132,
  SW_(query_dst_md) = 133,
  SW_(query_diff_dst_md) = 134,
  SW_(query_workspace_md) = 135,
  SW_(query_scratchpad_md) = 136,
  SW_(query_exec_arg_md) = 255
} SW_(query_t);

typedef enum { SW_(any_engine) = 0, SW_(cpu) = 1, SW_(gpu) = 2 } SW_(engine_kind_t);
typedef enum { SW_(scratchpad_mode_library) = 0, SW_(scratchpad_mode_user) = 1 } SW_(scratchpad_mode_t);
typedef enum { SW_(padding_zero) = 0 } SW_(padding_kind_t);

enum {
  SW_CONSTANT(ARG_SRC_0) = 1,
  SW_CONSTANT(ARG_SRC) = 1,
  SW_CONSTANT(ARG_FROM) = 1,
  SW_CONSTANT(ARG_SRC_1) = 2,
  SW_CONSTANT(ARG_DST_0) = 17,
  SW_CONSTANT(ARG_DST) = 17,
  SW_CONSTANT(ARG_TO) = 17,
  SW_CONSTANT(ARG_WEIGHTS_0) = 33,
  SW_CONSTANT(ARG_WEIGHTS) = 33,
  SW_CONSTANT(ARG_BIAS) = 41,
  SW_CONSTANT(ARG_WORKSPACE) = 64,
  SW_CONSTANT(ARG_SCRATCHPAD) = 80,
  SW_CONSTANT(ARG_DIFF_SRC_0) = 129,
  SW_CONSTANT(ARG_DIFF_SRC) = 129,
  SW_CONSTANT(ARG_DIFF_DST_0) = 145,
  SW_CONSTANT(ARG_DIFF_DST) = 145,
  SW_CONSTANT(ARG_DIFF_WEIGHTS_0) = 161,
  SW_CONSTANT(ARG_DIFF_WEIGHTS) = 161,
  SW_CONSTANT(ARG_DIFF_BIAS) = 169,
  SW_CONSTANT(ARG_ATTR_OUTPUT_SCALES) = 513,
  SW_CONSTANT(ARG_ATTR_ZERO_POINTS) = 4096,
  SW_CONSTANT(ARG_ATTR_MULTIPLE_POST_OP_BASE) = 16384
};

typedef int64_t SW_(dim_t);
typedef SW_(dim_t) SW_(dims_t)[12];

typedef struct {
  SW_(dims_t) strides;
  int inner_nblks;
  SW_(dims_t) inner_blks;
  SW_(dims_t) inner_idxs;
} SW_(blocking_desc_t);

/* How weights are packed, for the library's eyes only. */
typedef struct {
  uint16_t size;
  uint8_t bytes[294];
} SW_(packed_desc_t);

typedef struct {
  uint64_t flags;
  int compensation_mask;
  float scale_adjust;
  int asymm_compensation_mask;
  char reserved[60];
} SW_(memory_extra_desc_t);

typedef struct {
  int ndims;
  SW_(dims_t) dims;
  SW_(data_type_t) data_type;
  SW_(dims_t) padded_dims;
  SW_(dims_t) padded_offsets;
  SW_(dim_t) offset0;
  SW_(format_kind_t) format_kind;
  union {
    SW_(blocking_desc_t) blocking;
    SW_(packed_desc_t) packed;
  } format_desc;
  SW_(memory_extra_desc_t) extra;
} SW_(memory_desc_t);

/* Operation descriptors. The tensors that a direction does not use are zeroed. */

typedef struct {
  SW_(primitive_kind_t) primitive_kind;
  SW_(prop_kind_t) prop_kind;
  SW_(alg_kind_t) alg_kind;
  SW_(memory_desc_t) src_desc, diff_src_desc, weights_desc, diff_weights_desc;
  SW_(memory_desc_t) bias_desc, diff_bias_desc, dst_desc, diff_dst_desc;
  SW_(dims_t) strides, dilates, padding[2];
  SW_(data_type_t) accum_data_type;
  /* In four bytes that oneDNN leaves spare, so it is written but never read. */
  SW_(padding_kind_t) padding_kind;
} SW_(convolution_desc_t);
typedef SW_(convolution_desc_t) SW_(deconvolution_desc_t);

typedef struct {
  SW_(primitive_kind_t) primitive_kind;
  SW_(prop_kind_t) prop_kind;
  SW_(alg_kind_t) alg_kind;
  SW_(memory_desc_t) src_desc, diff_src_desc, dst_desc, diff_dst_desc;
  SW_(dims_t) strides, kernel, padding[2];
  SW_(data_type_t) accum_data_type;
} SW_(pooling_desc_t);

typedef struct {
  SW_(primitive_kind_t) primitive_kind;
  SW_(prop_kind_t) prop_kind;
  SW_(alg_kind_t) alg_kind;
  SW_(memory_desc_t) src_desc, diff_src_desc, dst_desc, diff_dst_desc;
  SW_(dims_t) strides, kernel, padding[2];
  SW_(data_type_t) accum_data_type;
  SW_(dims_t) dilation;
} SW_(pooling_v2_desc_t);

typedef struct {
  SW_(primitive_kind_t) primitive_kind;
  SW_(prop_kind_t) prop_kind;
  SW_(alg_kind_t) alg_kind;
  SW_(memory_desc_t) src_desc, diff_src_desc, dst_desc, diff_dst_desc;
  float factors[12];
} SW_(resampling_desc_t);

typedef struct {
  SW_(primitive_kind_t) primitive_kind;
  SW_(prop_kind_t) prop_kind;
  SW_(alg_kind_t) alg_kind;
  SW_(memory_desc_t) data_desc, diff_data_desc;
  float alpha, beta;
} SW_(eltwise_desc_t);

typedef void* SW_(op_desc_t);
typedef const void* SW_CONST(op_desc_t);

typedef struct SW_(engine) * SW_(engine_t);
typedef struct SW_(stream) * SW_(stream_t);
typedef struct SW_(memory) * SW_(memory_t);
typedef struct SW_(post_ops) * SW_(post_ops_t);
typedef struct SW_(primitive_attr) * SW_(primitive_attr_t);
typedef struct SW_(primitive_desc) * SW_(primitive_desc_t);
typedef struct SW_(primitive_desc_iterator) * SW_(primitive_desc_iterator_t);
typedef struct SW_(primitive) * SW_(primitive_t);
typedef const struct SW_(stream) * SW_CONST(stream_t);
typedef const struct SW_(memory) * SW_CONST(memory_t);
typedef const struct SW_(post_ops) * SW_CONST(post_ops_t);
typedef const struct SW_(primitive_attr) * SW_CONST(primitive_attr_t);
typedef const struct SW_(primitive_desc) * SW_CONST(primitive_desc_t);
typedef const struct SW_(primitive_desc_iterator) * SW_CONST(primitive_desc_iterator_t);
typedef const struct SW_(primitive) * SW_CONST(primitive_t);

typedef struct {
  int arg;
  SW_(memory_t) memory;
} SW_(exec_arg_t);

/* The release of oneDNN whose interface this is. `hash` is "stridewise". */
typedef struct {
  int major, minor, patch;
  const char* hash;
  unsigned cpu_runtime, gpu_runtime;
} SW_(version_t);
