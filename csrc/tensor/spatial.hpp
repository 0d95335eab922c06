// The checks that resampling, pooling and convolution share. Their data tensors are N, C, spatial.
#pragma once

#include <span>
#include <string>

#include "base/error.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl {

/// The limit on a spatial size, kernel, stride, dilation or padding.
inline constexpr int64_t kMaxExtent = INT32_MAX;

constexpr bool is_forward(prop_kind propagation) {
  return propagation == prop_kind::forward_training || propagation == prop_kind::forward_inference;
}

/// What errors call the tensors of a problem: a gradient has "diff_" before its name.
struct TensorNames {
  explicit TensorNames(prop_kind propagation);
  const char *src, *weights, *bias, *dst;
};

/// A strided or `any` tensor with 1 to 3 spatial axes, none of them empty.
void check_data(const TensorDesc& desc, const char* name);

/// Two such tensors of one rank and batch size. Settles their layouts and normalises them.
void validate_data(TensorDesc& src, TensorDesc& dst, prop_kind propagation);

/// The same for resampling and pooling, with their common rules on direction, channels and types.
/// s64 passes only if `keeps_s64`, which says that no value would be rounded.
void validate_channelwise(TensorDesc& src, TensorDesc& dst, prop_kind propagation, bool keeps_s64);

/// Raises unless it is one of the enumerators.
void check_padding_mode(padding_mode mode);

/// Raises unless a backward problem's tensor has the sizes of its hint's.
void check_hinted(const TensorDesc& desc, const TensorDesc& hinted, const char* name);

/// The last `spatial_rank` sizes, after leading ones.
Spatial spatial_sizes(const TensorDesc& desc, int spatial_rank);

/// "depth", "height" or "width".
const char* axis_name(int axis);

/// One axis of a sliding window. Tap k of output o reads input o * stride - before + k * step.
struct WindowAxis {
  int64_t inputs, outputs, kernel, stride, step, before, after;
  bool ceil_mode = false;

  [[nodiscard]] int64_t extent() const { return (kernel - 1) * step + 1; }
  /// How many windows the inputs have room for; less than 1 if none.
  [[nodiscard]] int64_t windows() const;

  /// Checks each number's range but that of `after`, whose lower limit is the primitive's. `used` is false on
  /// a leading axis that the tensors lack.
  void check_ranges(int axis, bool used) const;
  void check_after(int axis, int64_t least) const;
  /// For padding that holds values, and so counts as part of the axis.
  void check_padded_size(int axis) const;
  /// Checks `outputs`. The names are those of the tensors that have the inputs and the outputs.
  void check_outputs(int axis, const char* input_name, const char* output_name) const;
};

}  // namespace stridewise::impl
