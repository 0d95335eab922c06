/* Uses oneDNN 2.x's C API and prints all that it gets, as "name: numbers" lines. The tests link one object
 * file of this with oneDNN and with stridewise, and compare. Inputs are small integers, so sums are exact. */
#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)

static dnnl_engine_t engine;
static dnnl_stream_t stream;

static void check(dnnl_status_t status, const char* call) {
  if (status == dnnl_success) return;
  fprintf(stderr, "status %d from %s\n", status, call);
  exit(1);
}

static dnnl_memory_desc_t describe(int rank, const dnnl_dim_t* sizes, dnnl_data_type_t type,
                                   dnnl_format_tag_t tag) {
  dnnl_memory_desc_t desc;
  CHECK(dnnl_memory_desc_init_by_tag(&desc, rank, sizes, type, tag));
  return desc;
}

static dnnl_memory_desc_t data(int n, int c, int h, int w, dnnl_data_type_t type, dnnl_format_tag_t tag) {
  return describe(4, (dnnl_dims_t){n, c, h, w}, type, tag);
}

static dnnl_memory_t allocate(const dnnl_memory_desc_t* desc) {
  dnnl_memory_t memory;
  CHECK(dnnl_memory_create(&memory, desc, engine, DNNL_MEMORY_ALLOCATE));
  return memory;
}

static void execute(dnnl_primitive_desc_t pd, int count, const dnnl_exec_arg_t* args) {
  dnnl_primitive_t primitive;
  CHECK(dnnl_primitive_create(&primitive, pd));
  CHECK(dnnl_primitive_execute(primitive, stream, count, args));
  CHECK(dnnl_stream_wait(stream));
  CHECK(dnnl_primitive_destroy(primitive));
}

static void reorder(dnnl_memory_t from, dnnl_memory_t to) {
  const dnnl_memory_desc_t *source, *target;
  dnnl_primitive_desc_t pd;
  CHECK(dnnl_memory_get_memory_desc(from, &source));
  CHECK(dnnl_memory_get_memory_desc(to, &target));
  CHECK(dnnl_reorder_primitive_desc_create(&pd, source, engine, target, engine, NULL));
  execute(pd, 2, (dnnl_exec_arg_t[]){{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}});
  CHECK(dnnl_primitive_desc_destroy(pd));
}

/* Row-major f32 memory of the same sizes. */
static dnnl_memory_t plain(const dnnl_memory_desc_t* like, float** values, size_t* count) {
  dnnl_memory_desc_t desc;
  CHECK(dnnl_memory_desc_init_by_strides(&desc, like->ndims, like->dims, dnnl_f32, NULL));
  const dnnl_memory_t memory = allocate(&desc);
  CHECK(dnnl_memory_get_data_handle(memory, (void**)values));
  *count = dnnl_memory_desc_get_size(&desc) / sizeof(float);
  return memory;
}

static dnnl_memory_t filled(const dnnl_memory_desc_t* desc, unsigned seed) {
  float* values;
  size_t count;
  const dnnl_memory_t source = plain(desc, &values, &count), memory = allocate(desc);
  for (size_t i = 0; i < count; ++i) {
    seed = seed * 1664525 + 1013904223;
    values[i] = (float)(seed >> 28) - 7;
  }
  reorder(source, memory);
  CHECK(dnnl_memory_destroy(source));
  return memory;
}

static void show(const char* name, int arg, dnnl_memory_t memory) {
  const dnnl_memory_desc_t* desc;
  float* values;
  size_t count;
  CHECK(dnnl_memory_get_memory_desc(memory, &desc));
  const dnnl_memory_t copy = plain(desc, &values, &count);
  reorder(memory, copy);
  printf("%s, argument %d:", name, arg);
  for (size_t i = 0; i < count; ++i) printf(" %.9g", values[i]);
  printf("\n");
  CHECK(dnnl_memory_destroy(copy));
}

static dnnl_memory_t workspace;

/* Plans and runs an operation on whatever arguments it reports, and prints its outputs. */
static dnnl_primitive_desc_t run(const char* name, const void* op, dnnl_primitive_attr_t attr,
                                 dnnl_primitive_desc_t hint) {
  const int numbers[] = {DNNL_ARG_SRC,
                         DNNL_ARG_WEIGHTS,
                         DNNL_ARG_BIAS,
                         DNNL_ARG_DIFF_DST,
                         DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1,
                         DNNL_ARG_DST,
                         DNNL_ARG_DIFF_SRC,
                         DNNL_ARG_DIFF_WEIGHTS,
                         DNNL_ARG_DIFF_BIAS};
  dnnl_primitive_desc_t pd;
  dnnl_primitive_kind_t kind;
  dnnl_exec_arg_t args[10];
  int count = 0, inputs = 0;
  CHECK(dnnl_primitive_desc_create(&pd, op, attr, engine, hint));
  CHECK(dnnl_primitive_desc_query(pd, dnnl_query_primitive_kind, 0, &kind));
  printf("%s, kind and counts: %d %d %d\n", name, kind,
         dnnl_primitive_desc_query_s32(pd, dnnl_query_num_of_inputs_s32, 0),
         dnnl_primitive_desc_query_s32(pd, dnnl_query_num_of_outputs_s32, 0));
  for (int i = 0; i < 9; ++i) {
    const dnnl_memory_desc_t* desc = dnnl_primitive_desc_query_md(pd, dnnl_query_exec_arg_md, numbers[i]);
    if (desc->ndims > 0) args[count++] = (dnnl_exec_arg_t){numbers[i], filled(desc, i)};
    if (i < 5) inputs = count;
  }
  const dnnl_memory_desc_t* record = dnnl_primitive_desc_query_md(pd, dnnl_query_workspace_md, 0);
  if (record->ndims > 0 && hint == NULL) {
    if (workspace != NULL) CHECK(dnnl_memory_destroy(workspace));
    workspace = allocate(record);
  }
  args[count] = (dnnl_exec_arg_t){DNNL_ARG_WORKSPACE, workspace};
  execute(pd, count + (record->ndims > 0), args);
  for (int i = 0; i < count; ++i) {
    if (i >= inputs) show(name, args[i].arg, args[i].memory);
    CHECK(dnnl_memory_destroy(args[i].memory));
  }
  return pd;
}

static void finish(dnnl_primitive_desc_t pd) { CHECK(dnnl_primitive_desc_destroy(pd)); }

static void show_bytes(const char* name, const void* bytes, size_t size) {
  printf("%s:", name);
  for (size_t i = 0; i < size; ++i) printf(" %d", ((const unsigned char*)bytes)[i]);
  printf("\n");
}

static const dnnl_dims_t ones = {1, 1}, twos = {2, 2}, threes = {3, 3};

static void descriptors(void) {
  const dnnl_format_tag_t tags[] = {dnnl_nchw,   dnnl_nhwc,    dnnl_hwio,
                                    dnnl_nChw8c, dnnl_nChw16c, dnnl_format_tag_any};
  for (int i = 0; i < 6; ++i) {
    const dnnl_memory_desc_t desc = data(2, 19, 4, 5, dnnl_f32, tags[i]);
    show_bytes("descriptor", &desc, sizeof desc);
    printf("size: %zu\n", dnnl_memory_desc_get_size(&desc));
  }
  for (int i = 0; i < 4; i += 3) {
    const dnnl_memory_desc_t whole = data(2, 24, 4, 5, dnnl_f32, tags[i]);
    dnnl_memory_desc_t part;
    dnnl_memory_t view;
    void* handle;
    CHECK(
        dnnl_memory_desc_init_submemory(&part, &whole, (dnnl_dims_t){2, 8, 2, 3}, (dnnl_dims_t){0, 8, 1, 2}));
    show_bytes("submemory", &part, sizeof part);
    const dnnl_memory_t memory = filled(&whole, 1);
    CHECK(dnnl_memory_get_data_handle(memory, &handle));
    CHECK(dnnl_memory_create(&view, &part, engine, handle));
    show("submemory", 0, view);
    printf("equal: %d %d\n", dnnl_memory_desc_equal(&whole, &part), dnnl_memory_desc_equal(&part, &part));
    CHECK(dnnl_memory_destroy(view));
    CHECK(dnnl_memory_destroy(memory));
  }
}

static void resampling(dnnl_alg_kind_t filter, dnnl_format_tag_t tag) {
  const dnnl_memory_desc_t src = data(2, 3, 4, 6, dnnl_f32, tag), dst = data(2, 3, 8, 9, dnnl_f32, tag);
  dnnl_resampling_desc_t op;
  CHECK(
      dnnl_resampling_forward_desc_init(&op, dnnl_forward_training, filter, (float[]){2, 1.5f}, &src, NULL));
  show_bytes("resampling sizes", op.dst_desc.dims, sizeof op.dst_desc.dims);
  show_bytes("resampling factors", op.factors, sizeof op.factors);
  const dnnl_primitive_desc_t forward = run("resampling", &op, NULL, NULL);
  CHECK(dnnl_resampling_backward_desc_init(&op, filter, NULL, &src, &dst));
  finish(run("resampling backward", &op, NULL, forward));
  finish(forward);
}

static void pooling(dnnl_alg_kind_t reduction, dnnl_format_tag_t tag) {
  const dnnl_memory_desc_t src = data(2, 16, 7, 7, dnnl_f32, tag), dst = data(2, 16, 4, 4, dnnl_f32, tag);
  const dnnl_memory_desc_t fewer = data(2, 16, 3, 3, dnnl_f32, tag);
  dnnl_pooling_desc_t op;
  dnnl_pooling_v2_desc_t dilated;
  CHECK(dnnl_pooling_forward_desc_init(&op, dnnl_forward_training, reduction, &src, &dst, twos, threes, ones,
                                       NULL));
  show_bytes("pooling desc", &op.src_desc, sizeof op - 20);
  const dnnl_primitive_desc_t forward = run("pooling", &op, NULL, NULL);
  CHECK(dnnl_pooling_backward_desc_init(&op, reduction, &src, &dst, twos, threes, ones, ones));
  finish(run("pooling backward", &op, NULL, forward));
  finish(forward);
  CHECK(dnnl_pooling_v2_forward_desc_init(&dilated, dnnl_forward_inference, reduction, &src, &fewer, twos,
                                          threes, ones, ones, ones));
  finish(run("dilated pooling", &dilated, NULL, NULL));
}

static void convolution(dnnl_format_tag_t tag) {
  const dnnl_memory_desc_t src = data(2, 4, 9, 9, dnnl_f32, tag), dst = data(2, 6, 4, 4, dnnl_f32, tag);
  const dnnl_memory_desc_t weights = describe(5, (dnnl_dims_t){2, 3, 2, 3, 3}, dnnl_f32, dnnl_format_tag_any);
  const dnnl_memory_desc_t bias = describe(1, (dnnl_dims_t){6}, dnnl_f32, dnnl_x);
  dnnl_convolution_desc_t op;
  CHECK(dnnl_dilated_convolution_forward_desc_init(&op, dnnl_forward_training, dnnl_convolution_direct, &src,
                                                   &weights, &bias, &dst, twos, ones, ones, NULL));
  show_bytes("convolution desc", &op.src_desc, sizeof op - 20);
  const dnnl_primitive_desc_t forward = run("convolution", &op, NULL, NULL);
  CHECK(dnnl_dilated_convolution_backward_data_desc_init(&op, dnnl_convolution_direct, &src, &weights, &dst,
                                                         twos, ones, ones, ones));
  finish(run("convolution backward data", &op, NULL, forward));
  CHECK(dnnl_dilated_convolution_backward_weights_desc_init(&op, dnnl_convolution_direct, &src, &weights,
                                                            &bias, &dst, twos, ones, ones, ones));
  finish(run("convolution backward weights", &op, NULL, forward));
  finish(forward);
}

static void deconvolution(dnnl_format_tag_t tag) {
  const dnnl_memory_desc_t src = data(2, 4, 4, 4, dnnl_f32, tag), dst = data(2, 6, 7, 7, dnnl_f32, tag);
  const dnnl_memory_desc_t weights = data(6, 4, 3, 3, dnnl_f32, dnnl_format_tag_any);
  const dnnl_memory_desc_t bias = describe(1, (dnnl_dims_t){6}, dnnl_f32, dnnl_x);
  dnnl_deconvolution_desc_t op;
  CHECK(dnnl_deconvolution_forward_desc_init(&op, dnnl_forward_training, dnnl_deconvolution_direct, &src,
                                             &weights, &bias, &dst, twos, ones, ones));
  const dnnl_primitive_desc_t forward = run("deconvolution", &op, NULL, NULL);
  CHECK(dnnl_deconvolution_backward_data_desc_init(&op, dnnl_deconvolution_direct, &src, &weights, &dst, twos,
                                                   ones, ones));
  finish(run("deconvolution backward data", &op, NULL, forward));
  CHECK(dnnl_deconvolution_backward_weights_desc_init(&op, dnnl_deconvolution_direct, &src, &weights, &bias,
                                                      &dst, twos, ones, ones));
  finish(run("deconvolution backward weights", &op, NULL, forward));
  finish(forward);
}

static void fused(dnnl_data_type_t type) {
  const int quantised = type != dnnl_f32;
  const dnnl_memory_desc_t src = data(1, 8, 5, 5, type, dnnl_nhwc),
                           dst = data(1, 4, 5, 5, quantised ? dnnl_s8 : type, dnnl_nhwc);
  const dnnl_memory_desc_t weights = data(4, 8, 3, 3, quantised ? dnnl_s8 : type, dnnl_format_tag_any);
  const dnnl_memory_desc_t bias = describe(1, (dnnl_dims_t){4}, quantised ? dnnl_s32 : type, dnnl_x);
  const dnnl_memory_desc_t operand = data(1, 4, 1, 1, dnnl_f32, dnnl_nchw);
  dnnl_convolution_desc_t op;
  dnnl_post_ops_t ops;
  dnnl_primitive_attr_t attr;
  CHECK(dnnl_convolution_forward_desc_init(&op, dnnl_forward_inference, dnnl_convolution_direct, &src,
                                           &weights, &bias, &dst, ones, ones, ones));
  CHECK(dnnl_post_ops_create(&ops));
  CHECK(dnnl_post_ops_append_sum(ops, 2));
  CHECK(dnnl_post_ops_append_binary(ops, dnnl_binary_add, &operand));
  CHECK(dnnl_post_ops_append_eltwise(ops, 1, dnnl_eltwise_relu, 0.5f, 0));
  printf("post-ops: %d %d %d\n", dnnl_post_ops_len(ops), dnnl_post_ops_get_kind(ops, 1),
         dnnl_post_ops_get_kind(ops, 7));
  CHECK(dnnl_primitive_attr_create(&attr));
  CHECK(dnnl_primitive_attr_set_post_ops(attr, ops));
  if (quantised) CHECK(dnnl_primitive_attr_set_output_scales(attr, 4, 2, (float[]){0.5f, 0.25f, 0.125f, 2}));
  finish(run("fused", &op, attr, NULL));
  CHECK(dnnl_primitive_attr_destroy(attr));
  CHECK(dnnl_post_ops_destroy(ops));
}

static void eltwise(void) {
  const dnnl_alg_kind_t functions[] = {
      dnnl_eltwise_relu,     dnnl_eltwise_tanh,       dnnl_eltwise_elu,          dnnl_eltwise_square,
      dnnl_eltwise_abs,      dnnl_eltwise_linear,     dnnl_eltwise_bounded_relu, dnnl_eltwise_soft_relu,
      dnnl_eltwise_logistic, dnnl_eltwise_exp,        dnnl_eltwise_gelu_tanh,    dnnl_eltwise_swish,
      dnnl_eltwise_clip,     dnnl_eltwise_clip_v2,    dnnl_eltwise_pow,          dnnl_eltwise_gelu_erf,
      dnnl_eltwise_round,    dnnl_eltwise_logsigmoid, dnnl_eltwise_mish,         dnnl_eltwise_hardswish};
  const dnnl_memory_desc_t src = data(1, 2, 4, 4, dnnl_f32, dnnl_nchw);
  for (size_t i = 0; i < sizeof functions / sizeof *functions; ++i) {
    dnnl_eltwise_desc_t op;
    CHECK(dnnl_eltwise_forward_desc_init(&op, dnnl_forward_inference, functions[i], &src, 1.5f, 3));
    finish(run("eltwise", &op, NULL, NULL));
  }
}

static void refusals(void) {
  const dnnl_memory_desc_t src = data(1, 3, 8, 8, dnnl_f32, dnnl_nchw),
                           dst = data(1, 3, 5, 5, dnnl_f32, dnnl_nchw);
  dnnl_memory_desc_t desc;
  dnnl_pooling_desc_t pool;
  dnnl_resampling_desc_t resize;
  dnnl_engine_t other;
  printf("refusals: %d %d %d %d %d %d\n",
         dnnl_memory_desc_init_by_tag(&desc, 3, src.dims, dnnl_f32, dnnl_nchw),
         dnnl_pooling_forward_desc_init(&pool, dnnl_forward, dnnl_pooling_max, &src, &dst, twos, twos, threes,
                                        NULL),
         dnnl_pooling_forward_desc_init(&pool, dnnl_forward, dnnl_pooling_max, &src, &dst, NULL, twos, ones,
                                        NULL),
         dnnl_resampling_forward_desc_init(&resize, dnnl_forward, dnnl_resampling_linear, NULL, &src, NULL),
         dnnl_resampling_forward_desc_init(&resize, dnnl_forward, dnnl_pooling_max, NULL, &src, &dst),
         dnnl_engine_create(&other, dnnl_cpu, 1));
}

int main(void) {
  CHECK(dnnl_engine_create(&engine, dnnl_cpu, 0));
  CHECK(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
  descriptors();
  const dnnl_format_tag_t tags[] = {dnnl_nchw, dnnl_nhwc};
  for (int i = 0; i < 2; ++i) {
    resampling(dnnl_resampling_nearest, tags[i]);
    resampling(dnnl_resampling_linear, tags[i]);
    pooling(dnnl_pooling_max, tags[i]);
    pooling(dnnl_pooling_avg_include_padding, tags[i]);
    pooling(dnnl_pooling_avg_exclude_padding, tags[i]);
    convolution(tags[i]);
    deconvolution(tags[i]);
  }
  pooling(dnnl_pooling_max, dnnl_nChw8c);
  fused(dnnl_f32);
  fused(dnnl_u8);
  eltwise();
  refusals();
  CHECK(dnnl_memory_destroy(workspace));
  CHECK(dnnl_stream_destroy(stream));
  CHECK(dnnl_engine_destroy(engine));
  fprintf(stderr, "%s\n", dnnl_version()->hash);
  return 0;
}
