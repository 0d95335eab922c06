/* Each list is of X(name, value), for the enumerations of C++, C and Python. Values that oneDNN v3 has are
 * the same here. All but the statuses and the modes also have an `undef` of 0. */
#pragma once

/* clang-format off */

#define STRIDEWISE_STATUSES(X) \
  X(success, 0) X(out_of_memory, 1) X(invalid_arguments, 2) X(unimplemented, 3) X(last_impl_reached, 4) \
  X(runtime_error, 5) X(not_required, 6)

/* The last three are not in oneDNN. */
#define STRIDEWISE_DATA_TYPES(X) \
  X(f16, 1) X(bf16, 2) X(f32, 3) X(s32, 4) X(s8, 5) X(u8, 6) X(f64, 7) X(s64, 16) X(s16, 0x100) \
  X(u16, 0x101) X(u32, 0x102)

#define STRIDEWISE_PROP_KINDS(X) \
  X(forward_training, 64) X(forward, 64) X(forward_inference, 96) X(backward, 128) X(backward_data, 160) \
  X(backward_weights, 192) X(backward_bias, 193)

/* Those from resampling_cubic on are not in oneDNN. eltwise_clamp is like eltwise_clip, but NaN stays NaN. */
#define STRIDEWISE_ALGORITHMS(X) \
  X(convolution_direct, 1) X(convolution_winograd, 2) X(convolution_auto, 3) X(deconvolution_direct, 0xa) \
  X(deconvolution_winograd, 0xb) X(eltwise_relu, 0x20) X(eltwise_tanh, 0x21) X(eltwise_elu, 0x22) \
  X(eltwise_square, 0x23) X(eltwise_abs, 0x24) X(eltwise_sqrt, 0x25) X(eltwise_linear, 0x26) \
  X(eltwise_soft_relu, 0x27) X(eltwise_hardsigmoid, 0x28) X(eltwise_logistic, 0x29) X(eltwise_exp, 0x2a) \
  X(eltwise_gelu_tanh, 0x2b) X(eltwise_swish, 0x2c) X(eltwise_log, 0x2d) X(eltwise_clip, 0x2e) \
  X(eltwise_clip_v2, 0x2f) X(eltwise_pow, 0x30) X(eltwise_gelu_erf, 0x31) X(eltwise_round, 0x32) \
  X(eltwise_mish, 0x33) X(eltwise_hardswish, 0x34) X(eltwise_relu_use_dst_for_bwd, 0x100) \
  X(eltwise_tanh_use_dst_for_bwd, 0x101) X(eltwise_elu_use_dst_for_bwd, 0x102) \
  X(eltwise_sqrt_use_dst_for_bwd, 0x103) X(eltwise_logistic_use_dst_for_bwd, 0x104) \
  X(eltwise_exp_use_dst_for_bwd, 0x105) X(eltwise_clip_v2_use_dst_for_bwd, 0x106) X(pooling_max, 0x1ff) \
  X(pooling_avg_include_padding, 0x2ff) X(pooling_avg_exclude_padding, 0x3ff) X(binary_add, 0x1fff0) \
  X(binary_mul, 0x1fff1) X(binary_max, 0x1fff2) X(binary_min, 0x1fff3) X(binary_div, 0x1fff4) \
  X(binary_sub, 0x1fff5) X(binary_ge, 0x1fff6) X(binary_gt, 0x1fff7) X(binary_le, 0x1fff8) \
  X(binary_lt, 0x1fff9) X(binary_eq, 0x1fffa) X(binary_ne, 0x1fffb) X(resampling_nearest, 0x2fff0) \
  X(resampling_linear, 0x2fff1) X(resampling_cubic, 0x2fff8) X(resampling_lanczos, 0x2fff9) \
  X(resampling_area, 0x2fffa) X(deconvolution_auto, 0xc) X(pooling_min, 0x4ff) X(eltwise_clamp, 0x80)

/* The last is not in oneDNN. */
#define STRIDEWISE_PRIMITIVE_KINDS(X) \
  X(reorder, 1) X(sum, 4) X(convolution, 5) X(deconvolution, 6) X(eltwise, 7) X(binary, 13) \
  X(resampling, 15) X(pooling, 16) X(prelu, 18) X(separable, 0x100)

#define STRIDEWISE_QUERIES(X) \
  X(engine, 1) X(primitive_kind, 2) X(num_of_inputs_s32, 3) X(num_of_outputs_s32, 4) \
  X(time_estimate_f64, 5) X(memory_consumption_s64, 6) X(scratchpad_engine, 7) X(impl_info_str, 8) \
  X(reorder_src_engine, 9) X(reorder_dst_engine, 10) X(prop_kind, 11) X(cache_blob_id_size_s64, 12) \
  X(cache_blob_id, 13) X(strides, 14) X(dilations, 15) X(padding_l, 16) X(padding_r, 17) X(alg_kind, 20) \
  X(alpha_f32, 21) X(beta_f32, 22) X(factors, 27) X(kernel, 31) X(src_md, 129) X(diff_src_md, 130) \
  X(weights_md, 131) X(diff_weights_md, 132) X(dst_md, 133) X(diff_dst_md, 134) X(workspace_md, 135) \
  X(scratchpad_md, 136) X(exec_arg_md, 255)

#define STRIDEWISE_FPMATH_MODES(X) X(strict, 0) X(bf16, 1) X(f16, 2) X(any, 3) X(tf32, 4)
#define STRIDEWISE_ACCUMULATION_MODES(X) X(strict, 0) X(relaxed, 1) X(any, 2) X(s32, 3) X(f32, 4) X(f16, 5)

/* The options of resampling and padding, which oneDNN lacks. types.hpp says what they mean. */
#define STRIDEWISE_COORDINATE_MODES(X) \
  X(half_pixel, 0) X(align_corners, 1) X(asymmetric, 2) X(pytorch_half_pixel, 3) X(half_pixel_symmetric, 4)
#define STRIDEWISE_ROUNDING_MODES(X) X(half_up, 0) X(half_down, 1) X(floor, 2) X(ceil, 3)
#define STRIDEWISE_EDGE_MODES(X) X(clamp, 0) X(renormalize, 1)
#define STRIDEWISE_MATCH_MODES(X) X(none, 0) X(pillow, 1) X(torch, 2) X(opencv, 3)
#define STRIDEWISE_PADDING_MODES(X) X(zeros, 0) X(reflect, 1) X(replicate, 2) X(circular, 3) X(symmetric, 4)

#define STRIDEWISE_ENUMERATOR(name, value) name = (value),

/* clang-format on */
