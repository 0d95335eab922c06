/* Doubles a 2 x 2 image with a primitive that is restored from its cache blob.
 *
 * docs/embedding.md says how to build it. */
#include <dnnl.h>
#include <stdio.h>
#include <stdlib.h>

static void check(dnnl_status_t status) {
  if (status == dnnl_success) return;
  fprintf(stderr, "%s: %s\n", dnnl_status2str(status), stridewise_last_error());
  exit(1);
}

int main(void) {
  float source[2 * 2] = {0, 4, 8, 12};
  float result[4 * 4];

  dnnl_engine_t engine;
  dnnl_stream_t stream;
  check(dnnl_engine_create(&engine, dnnl_cpu, 0));
  check(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));

  const dnnl_dims_t sizes = {1, 1, 2, 2};
  const float factors[] = {2, 2};
  dnnl_memory_desc_t src;
  dnnl_resampling_desc_t request;
  dnnl_primitive_desc_t pd;
  check(dnnl_memory_desc_init_by_tag(&src, 4, sizes, dnnl_f32, dnnl_nchw));
  check(dnnl_resampling_forward_desc_init(&request, dnnl_forward_inference, dnnl_resampling_linear, factors,
                                          &src, NULL));
  check(dnnl_primitive_desc_create(&pd, &request, NULL, engine, NULL));

  dnnl_primitive_t first, restored;
  uint8_t blob[2048];
  size_t size = sizeof blob;
  check(dnnl_primitive_create(&first, pd));
  check(dnnl_primitive_get_cache_blob(first, &size, blob));
  check(dnnl_primitive_create_from_cache_blob(&restored, pd, size, blob));

  dnnl_exec_arg_t args[] = {{DNNL_ARG_SRC, NULL}, {DNNL_ARG_DST, NULL}};
  check(dnnl_memory_create(&args[0].memory, &src, engine, source));
  check(dnnl_memory_create(&args[1].memory, dnnl_primitive_desc_query_md(pd, dnnl_query_dst_md, 0), engine,
                           result));
  check(dnnl_primitive_execute(restored, stream, 2, args));
  for (int i = 0; i < 16; ++i) printf("%g%c", result[i], i % 4 == 3 ? '\n' : ' ');

  for (int i = 0; i < 2; ++i) dnnl_memory_destroy(args[i].memory);
  dnnl_primitive_destroy(restored);
  dnnl_primitive_destroy(first);
  dnnl_primitive_desc_destroy(pd);
  dnnl_stream_destroy(stream);
  dnnl_engine_destroy(engine);
  return 0;
}
