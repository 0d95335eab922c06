// Enumerations. Values that oneDNN v3 has are the same here.
#pragma once

#define STRIDEWISE_API __attribute__((visibility("default")))

namespace stridewise {

enum class status {
  success = 0,
  out_of_memory = 1,
  invalid_arguments = 2,
  unimplemented = 3,
  last_impl_reached = 4,
  runtime_error = 5,
  not_required = 6,
};

enum class data_type {
  undef = 0,
  f16 = 1,
  bf16 = 2,
  f32 = 3,
  s32 = 4,
  s8 = 5,
  u8 = 6,
  f64 = 7,
  s64 = 16,
  // Not in oneDNN.
  s16 = 0x100,
  u16 = 0x101,
  u32 = 0x102,
};

enum class prop_kind {
  undef = 0,
  forward_training = 64,
  forward = forward_training,
  forward_inference = 96,
  backward = 128,
  backward_data = 160,
  backward_weights = 192,
  backward_bias = 193,
};

enum class algorithm {
  undef = 0,
  convolution_direct = 1,
  convolution_winograd = 2,
  convolution_auto = 3,
  deconvolution_direct = 0xa,
  deconvolution_winograd = 0xb,
  eltwise_relu = 0x20,
  eltwise_tanh,
  eltwise_elu,
  eltwise_square,
  eltwise_abs,
  eltwise_sqrt,
  eltwise_linear,
  eltwise_soft_relu,
  eltwise_hardsigmoid,
  eltwise_logistic,
  eltwise_exp,
  eltwise_gelu_tanh,
  eltwise_swish,
  eltwise_log,
  eltwise_clip,
  eltwise_clip_v2,
  eltwise_pow,
  eltwise_gelu_erf,
  eltwise_round,
  eltwise_mish,
  eltwise_hardswish,
  eltwise_relu_use_dst_for_bwd = 0x100,
  eltwise_tanh_use_dst_for_bwd,
  eltwise_elu_use_dst_for_bwd,
  eltwise_sqrt_use_dst_for_bwd,
  eltwise_logistic_use_dst_for_bwd,
  eltwise_exp_use_dst_for_bwd,
  eltwise_clip_v2_use_dst_for_bwd,
  pooling_max = 0x1ff,
  pooling_avg_include_padding = 0x2ff,
  pooling_avg_exclude_padding = 0x3ff,
  binary_add = 0x1fff0,
  binary_mul,
  binary_max,
  binary_min,
  binary_div,
  binary_sub,
  binary_ge,
  binary_gt,
  binary_le,
  binary_lt,
  binary_eq,
  binary_ne,
  resampling_nearest = 0x2fff0,
  resampling_linear = 0x2fff1,
  // Not in oneDNN.
  resampling_cubic = 0x2fff8,
  resampling_lanczos,
  resampling_area,
  deconvolution_auto = 0xc,
  pooling_min = 0x4ff,
  /// Like eltwise_clip, but NaN stays NaN.
  eltwise_clamp = 0x80,
};

/// Where an output sample of a resampling lies in the source, as ONNX defines it.
enum class coordinate_mode {
  half_pixel,
  align_corners,
  asymmetric,
  pytorch_half_pixel,
  half_pixel_symmetric
};

/// How nearest resampling turns a position into an index.
enum class rounding_mode { half_up, half_down, floor, ceil };

/// What a resampling filter does with taps outside the source: repeat the edge, or drop them.
enum class edge_mode { clamp, renormalize };

/// The library whose resampling conventions to follow.
enum class match_mode { none, pillow, torch, opencv };

/// What a window reads beyond the ends of its source. For a b c, as far as need be:
enum class padding_mode {
  /// 0 0 | a b c | 0 0
  zeros,
  /// c b | a b c | b a
  reflect,
  /// a a | a b c | c c
  replicate,
  /// b c | a b c | a b
  circular,
  /// b a | a b c | c b
  symmetric,
};

}  // namespace stridewise
