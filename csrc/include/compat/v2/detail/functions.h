/* The functions of dnnl.h and mkldnn.h. One that fails leaves its outputs alone, and a message for
 * stridewise_last_error(). A pointer that a getter returns lasts as long as the object that it came from. */

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

const SW_(version_t) * SW_(version)(void);
SW_(status_t) SW_(set_verbose)(int level);
const char* SW_(status2str)(SW_(status_t) status);

/* Engines and streams. */

size_t SW_(engine_get_count)(SW_(engine_kind_t) kind);
SW_(status_t) SW_(engine_create)(SW_(engine_t) * engine, SW_(engine_kind_t) kind, size_t index);
SW_(status_t) SW_(engine_get_kind)(SW_(engine_t) engine, SW_(engine_kind_t) * kind);
SW_(status_t) SW_(engine_destroy)(SW_(engine_t) engine);
SW_(status_t) SW_(stream_create)(SW_(stream_t) * stream, SW_(engine_t) engine, unsigned flags);
SW_(status_t) SW_(stream_get_engine)(SW_CONST(stream_t) stream, SW_(engine_t) * engine);
SW_(status_t) SW_(stream_wait)(SW_(stream_t) stream);
SW_(status_t) SW_(stream_destroy)(SW_(stream_t) stream);

/* Memory descriptors. NULL strides are row-major. */

SW_(status_t)
SW_(memory_desc_init_by_tag)(SW_(memory_desc_t) * memory_desc, int ndims, const SW_(dims_t) dims,
                             SW_(data_type_t) data_type, SW_(format_tag_t) tag);
SW_(status_t)
SW_(memory_desc_init_by_strides)(SW_(memory_desc_t) * memory_desc, int ndims, const SW_(dims_t) dims,
                                 SW_(data_type_t) data_type, const SW_(dims_t) strides);
SW_(status_t)
SW_(memory_desc_init_submemory)(SW_(memory_desc_t) * memory_desc, const SW_(memory_desc_t) * parent,
                                const SW_(dims_t) dims, const SW_(dims_t) offsets);
SW_(status_t)
SW_(memory_desc_reshape)(SW_(memory_desc_t) * memory_desc, const SW_(memory_desc_t) * source, int ndims,
                         const SW_(dims_t) dims);
SW_(status_t)
SW_(memory_desc_permute_axes)(SW_(memory_desc_t) * memory_desc, const SW_(memory_desc_t) * source,
                              const int* permutation);
int SW_(memory_desc_equal)(const SW_(memory_desc_t) * lhs, const SW_(memory_desc_t) * rhs);
size_t SW_(memory_desc_get_size)(const SW_(memory_desc_t) * memory_desc);
size_t SW_(data_type_size)(SW_(data_type_t) data_type);

/* Memory. `handle` is a buffer to borrow, MEMORY_ALLOCATE or MEMORY_NONE. */

SW_(status_t)
SW_(memory_create)(SW_(memory_t) * memory, const SW_(memory_desc_t) * memory_desc, SW_(engine_t) engine,
                   void* handle);
SW_(status_t) SW_(memory_get_memory_desc)(SW_CONST(memory_t) memory, const SW_(memory_desc_t) * *memory_desc);
SW_(status_t) SW_(memory_get_engine)(SW_CONST(memory_t) memory, SW_(engine_t) * engine);
SW_(status_t) SW_(memory_get_data_handle)(SW_CONST(memory_t) memory, void** handle);
SW_(status_t) SW_(memory_set_data_handle)(SW_(memory_t) memory, void* handle);
SW_(status_t) SW_(memory_set_data_handle_v2)(SW_(memory_t) memory, void* handle, SW_(stream_t) stream);
SW_(status_t) SW_(memory_map_data)(SW_CONST(memory_t) memory, void** mapped);
SW_(status_t) SW_(memory_unmap_data)(SW_CONST(memory_t) memory, void* mapped);
SW_(status_t) SW_(memory_destroy)(SW_(memory_t) memory);

/* Post-ops. A getter skips the outputs that are NULL. */

SW_(status_t) SW_(post_ops_create)(SW_(post_ops_t) * post_ops);
SW_(status_t) SW_(post_ops_destroy)(SW_(post_ops_t) post_ops);
int SW_(post_ops_len)(SW_CONST(post_ops_t) post_ops);
SW_(primitive_kind_t) SW_(post_ops_get_kind)(SW_CONST(post_ops_t) post_ops, int index);
SW_(status_t) SW_(post_ops_append_sum)(SW_(post_ops_t) post_ops, float scale);
SW_(status_t) SW_(post_ops_append_sum_v2)(SW_(post_ops_t) post_ops, float scale, SW_(data_type_t) data_type);
SW_(status_t)
SW_(post_ops_append_sum_v3)(SW_(post_ops_t) post_ops, float scale, int32_t zero_point,
                            SW_(data_type_t) data_type);
SW_(status_t)
SW_(post_ops_append_eltwise)(SW_(post_ops_t) post_ops, float scale, SW_(alg_kind_t) alg_kind, float alpha,
                             float beta);
SW_(status_t)
SW_(post_ops_append_binary)(SW_(post_ops_t) post_ops, SW_(alg_kind_t) alg_kind,
                            const SW_(memory_desc_t) * src1_desc);
SW_(status_t) SW_(post_ops_append_prelu)(SW_(post_ops_t) post_ops, int mask);
SW_(status_t) SW_(post_ops_get_params_sum)(SW_CONST(post_ops_t) post_ops, int index, float* scale);
SW_(status_t)
SW_(post_ops_get_params_sum_v2)(SW_CONST(post_ops_t) post_ops, int index, float* scale,
                                SW_(data_type_t) * data_type);
SW_(status_t)
SW_(post_ops_get_params_sum_v3)(SW_CONST(post_ops_t) post_ops, int index, float* scale, int32_t* zero_point,
                                SW_(data_type_t) * data_type);
SW_(status_t)
SW_(post_ops_get_params_eltwise)(SW_CONST(post_ops_t) post_ops, int index, float* scale,
                                 SW_(alg_kind_t) * alg_kind, float* alpha, float* beta);
SW_(status_t)
SW_(post_ops_get_params_binary)(SW_CONST(post_ops_t) post_ops, int index, SW_(alg_kind_t) * alg_kind,
                                const SW_(memory_desc_t) * *src1_desc);
SW_(status_t) SW_(post_ops_get_params_prelu)(SW_CONST(post_ops_t) post_ops, int index, int* mask);

/* Attributes. dst = post_ops((sum + bias) * output scale) + dst zero point. */

SW_(status_t) SW_(primitive_attr_create)(SW_(primitive_attr_t) * attr);
SW_(status_t) SW_(primitive_attr_clone)(SW_(primitive_attr_t) * clone, SW_CONST(primitive_attr_t) attr);
SW_(status_t) SW_(primitive_attr_destroy)(SW_(primitive_attr_t) attr);
SW_(status_t) SW_(primitive_attr_set_post_ops)(SW_(primitive_attr_t) attr, SW_CONST(post_ops_t) post_ops);
SW_(status_t)
SW_(primitive_attr_get_post_ops)(SW_CONST(primitive_attr_t) attr, SW_CONST(post_ops_t) * post_ops);
SW_(status_t)
SW_(primitive_attr_set_scratchpad_mode)(SW_(primitive_attr_t) attr, SW_(scratchpad_mode_t) mode);
SW_(status_t)
SW_(primitive_attr_get_scratchpad_mode)(SW_CONST(primitive_attr_t) attr, SW_(scratchpad_mode_t) * mode);
SW_(status_t)
SW_(primitive_attr_set_output_scales)(SW_(primitive_attr_t) attr, SW_(dim_t) count, int mask,
                                      const float* scales);
SW_(status_t)
SW_(primitive_attr_get_output_scales)(SW_CONST(primitive_attr_t) attr, SW_(dim_t) * count, int* mask,
                                      const float** scales);
SW_(status_t)
SW_(primitive_attr_set_zero_points)(SW_(primitive_attr_t) attr, int arg, SW_(dim_t) count, int mask,
                                    const int32_t* zero_points);
SW_(status_t)
SW_(primitive_attr_get_zero_points)(SW_CONST(primitive_attr_t) attr, int arg, SW_(dim_t) * count, int* mask,
                                    const int32_t** zero_points);

/* Operation descriptors. A NULL padding_r equals padding_l, a NULL or zero bias means none, and a dilation of
 * 0 is dense. */

/* One of factors and dst_desc may be NULL. With dst_desc, the factors are ignored. */
SW_(status_t)
SW_(resampling_forward_desc_init)(SW_(resampling_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                  SW_(alg_kind_t) alg_kind, const float* factors,
                                  const SW_(memory_desc_t) * src_desc, const SW_(memory_desc_t) * dst_desc);
SW_(status_t)
SW_(resampling_backward_desc_init)(SW_(resampling_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                   const float* factors, const SW_(memory_desc_t) * diff_src_desc,
                                   const SW_(memory_desc_t) * diff_dst_desc);

SW_(status_t)
SW_(pooling_forward_desc_init)(SW_(pooling_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                               SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                               const SW_(memory_desc_t) * dst_desc, const SW_(dims_t) strides,
                               const SW_(dims_t) kernel, const SW_(dims_t) padding_l,
                               const SW_(dims_t) padding_r);
SW_(status_t)
SW_(pooling_backward_desc_init)(SW_(pooling_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                const SW_(memory_desc_t) * diff_src_desc,
                                const SW_(memory_desc_t) * diff_dst_desc, const SW_(dims_t) strides,
                                const SW_(dims_t) kernel, const SW_(dims_t) padding_l,
                                const SW_(dims_t) padding_r);
SW_(status_t)
SW_(pooling_v2_forward_desc_init)(SW_(pooling_v2_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                  SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                                  const SW_(memory_desc_t) * dst_desc, const SW_(dims_t) strides,
                                  const SW_(dims_t) kernel, const SW_(dims_t) dilation,
                                  const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);
SW_(status_t)
SW_(pooling_v2_backward_desc_init)(SW_(pooling_v2_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                   const SW_(memory_desc_t) * diff_src_desc,
                                   const SW_(memory_desc_t) * diff_dst_desc, const SW_(dims_t) strides,
                                   const SW_(dims_t) kernel, const SW_(dims_t) dilation,
                                   const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);

SW_(status_t)
SW_(convolution_forward_desc_init)(SW_(convolution_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                   SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                                   const SW_(memory_desc_t) * weights_desc,
                                   const SW_(memory_desc_t) * bias_desc, const SW_(memory_desc_t) * dst_desc,
                                   const SW_(dims_t) strides, const SW_(dims_t) padding_l,
                                   const SW_(dims_t) padding_r);
SW_(status_t)
SW_(convolution_backward_data_desc_init)(SW_(convolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                         const SW_(memory_desc_t) * diff_src_desc,
                                         const SW_(memory_desc_t) * weights_desc,
                                         const SW_(memory_desc_t) * diff_dst_desc, const SW_(dims_t) strides,
                                         const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);
SW_(status_t)
SW_(convolution_backward_weights_desc_init)(SW_(convolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                            const SW_(memory_desc_t) * src_desc,
                                            const SW_(memory_desc_t) * diff_weights_desc,
                                            const SW_(memory_desc_t) * diff_bias_desc,
                                            const SW_(memory_desc_t) * diff_dst_desc,
                                            const SW_(dims_t) strides, const SW_(dims_t) padding_l,
                                            const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_convolution_forward_desc_init)(SW_(convolution_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                           SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                                           const SW_(memory_desc_t) * weights_desc,
                                           const SW_(memory_desc_t) * bias_desc,
                                           const SW_(memory_desc_t) * dst_desc, const SW_(dims_t) strides,
                                           const SW_(dims_t) dilates, const SW_(dims_t) padding_l,
                                           const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_convolution_backward_data_desc_init)(SW_(convolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                                 const SW_(memory_desc_t) * diff_src_desc,
                                                 const SW_(memory_desc_t) * weights_desc,
                                                 const SW_(memory_desc_t) * diff_dst_desc,
                                                 const SW_(dims_t) strides, const SW_(dims_t) dilates,
                                                 const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_convolution_backward_weights_desc_init)(SW_(convolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                                    const SW_(memory_desc_t) * src_desc,
                                                    const SW_(memory_desc_t) * diff_weights_desc,
                                                    const SW_(memory_desc_t) * diff_bias_desc,
                                                    const SW_(memory_desc_t) * diff_dst_desc,
                                                    const SW_(dims_t) strides, const SW_(dims_t) dilates,
                                                    const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);

SW_(status_t)
SW_(deconvolution_forward_desc_init)(SW_(deconvolution_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                     SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                                     const SW_(memory_desc_t) * weights_desc,
                                     const SW_(memory_desc_t) * bias_desc,
                                     const SW_(memory_desc_t) * dst_desc, const SW_(dims_t) strides,
                                     const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);
SW_(status_t)
SW_(deconvolution_backward_data_desc_init)(SW_(deconvolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                           const SW_(memory_desc_t) * diff_src_desc,
                                           const SW_(memory_desc_t) * weights_desc,
                                           const SW_(memory_desc_t) * diff_dst_desc,
                                           const SW_(dims_t) strides, const SW_(dims_t) padding_l,
                                           const SW_(dims_t) padding_r);
SW_(status_t)
SW_(deconvolution_backward_weights_desc_init)(SW_(deconvolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                              const SW_(memory_desc_t) * src_desc,
                                              const SW_(memory_desc_t) * diff_weights_desc,
                                              const SW_(memory_desc_t) * diff_bias_desc,
                                              const SW_(memory_desc_t) * diff_dst_desc,
                                              const SW_(dims_t) strides, const SW_(dims_t) padding_l,
                                              const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_deconvolution_forward_desc_init)(SW_(deconvolution_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                                             SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
                                             const SW_(memory_desc_t) * weights_desc,
                                             const SW_(memory_desc_t) * bias_desc,
                                             const SW_(memory_desc_t) * dst_desc, const SW_(dims_t) strides,
                                             const SW_(dims_t) dilates, const SW_(dims_t) padding_l,
                                             const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_deconvolution_backward_data_desc_init)(SW_(deconvolution_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                                   const SW_(memory_desc_t) * diff_src_desc,
                                                   const SW_(memory_desc_t) * weights_desc,
                                                   const SW_(memory_desc_t) * diff_dst_desc,
                                                   const SW_(dims_t) strides, const SW_(dims_t) dilates,
                                                   const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);
SW_(status_t)
SW_(dilated_deconvolution_backward_weights_desc_init)(
    SW_(deconvolution_desc_t) * desc, SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * src_desc,
    const SW_(memory_desc_t) * diff_weights_desc, const SW_(memory_desc_t) * diff_bias_desc,
    const SW_(memory_desc_t) * diff_dst_desc, const SW_(dims_t) strides, const SW_(dims_t) dilates,
    const SW_(dims_t) padding_l, const SW_(dims_t) padding_r);

SW_(status_t)
SW_(eltwise_forward_desc_init)(SW_(eltwise_desc_t) * desc, SW_(prop_kind_t) prop_kind,
                               SW_(alg_kind_t) alg_kind, const SW_(memory_desc_t) * data_desc, float alpha,
                               float beta);
/* data_desc is the forward pass's source, or its destination for the _use_dst_for_bwd algorithms. */
SW_(status_t)
SW_(eltwise_backward_desc_init)(SW_(eltwise_desc_t) * desc, SW_(alg_kind_t) alg_kind,
                                const SW_(memory_desc_t) * diff_data_desc,
                                const SW_(memory_desc_t) * data_desc, float alpha, float beta);

/* Primitive descriptors. attr may be NULL, and so may the hint, except in backward max pooling. */

SW_(status_t)
SW_(primitive_desc_create)(SW_(primitive_desc_t) * primitive_desc, SW_CONST(op_desc_t) op_desc,
                           SW_CONST(primitive_attr_t) attr, SW_(engine_t) engine,
                           SW_CONST(primitive_desc_t) hint);
SW_(status_t)
SW_(reorder_primitive_desc_create)(SW_(primitive_desc_t) * primitive_desc,
                                   const SW_(memory_desc_t) * src_desc, SW_(engine_t) src_engine,
                                   const SW_(memory_desc_t) * dst_desc, SW_(engine_t) dst_engine,
                                   SW_CONST(primitive_attr_t) attr);
SW_(status_t)
SW_(primitive_desc_clone)(SW_(primitive_desc_t) * clone, SW_CONST(primitive_desc_t) primitive_desc);
SW_(status_t)
SW_(primitive_desc_get_attr)(SW_CONST(primitive_desc_t) primitive_desc, SW_CONST(primitive_attr_t) * attr);
SW_(status_t)
SW_(primitive_desc_query)(SW_CONST(primitive_desc_t) primitive_desc, SW_(query_t) what, int index,
                          void* result);
const SW_(memory_desc_t) *
    SW_(primitive_desc_query_md)(SW_CONST(primitive_desc_t) primitive_desc, SW_(query_t) what, int index);
int SW_(primitive_desc_query_s32)(SW_CONST(primitive_desc_t) primitive_desc, SW_(query_t) what, int index);
SW_(status_t) SW_(primitive_desc_destroy)(SW_(primitive_desc_t) primitive_desc);

/* The candidate plans, the most promising first. */
SW_(status_t)
SW_(primitive_desc_iterator_create)(SW_(primitive_desc_iterator_t) * iterator, SW_CONST(op_desc_t) op_desc,
                                    SW_CONST(primitive_attr_t) attr, SW_(engine_t) engine,
                                    SW_CONST(primitive_desc_t) hint);
SW_(status_t) SW_(primitive_desc_iterator_next)(SW_(primitive_desc_iterator_t) iterator);
SW_(primitive_desc_t) SW_(primitive_desc_iterator_fetch)(SW_CONST(primitive_desc_iterator_t) iterator);
SW_(status_t) SW_(primitive_desc_iterator_destroy)(SW_(primitive_desc_iterator_t) iterator);

/* Primitives. */

SW_(status_t) SW_(primitive_create)(SW_(primitive_t) * primitive, SW_CONST(primitive_desc_t) primitive_desc);
SW_(status_t)
SW_(primitive_create_from_cache_blob)(SW_(primitive_t) * primitive, SW_CONST(primitive_desc_t) primitive_desc,
                                      size_t size, const uint8_t* cache_blob);
/* With a NULL cache_blob, sets *size. Otherwise *size is the room that cache_blob has. */
SW_(status_t)
SW_(primitive_get_cache_blob)(SW_CONST(primitive_t) primitive, size_t* size, uint8_t* cache_blob);
SW_(status_t)
SW_(primitive_get_primitive_desc)(SW_CONST(primitive_t) primitive,
                                  SW_CONST(primitive_desc_t) * primitive_desc);
SW_(status_t)
SW_(primitive_execute)(SW_CONST(primitive_t) primitive, SW_(stream_t) stream, int nargs,
                       const SW_(exec_arg_t) * args);
SW_(status_t) SW_(primitive_destroy)(SW_(primitive_t) primitive);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
