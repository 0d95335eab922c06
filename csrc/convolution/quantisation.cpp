#include "convolution/quantisation.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

template <class T>
T first_value(const void* values, int mask, T absent) {
  return mask == kNoMask ? absent : *static_cast<const T*>(values);
}

/// Followed by padding, so that loops over them may take `kWidestLanes` at a time, which compilers
/// vectorise.
template <class T>
T* by_channel(Scratch& scratch, int64_t channels, const void* values, int mask, T absent) {
  T* const all = scratch.take<T>(channels + 2 * kWidestLanes);
  const T first = first_value(values, mask, absent);
  for (int64_t c = mask > 0 ? channels : 0; c < channels + kWidestLanes; c += kWidestLanes)
    std::fill_n(all + c, kWidestLanes, first);
  if (mask > 0) std::copy_n(static_cast<const T*>(values), channels, all);
  return all;
}

Step per_channel(algorithm function, void* values, data_type type) {
  return {PostOp::Kind::binary, function, 0, 0, {static_cast<std::byte*>(values), type, {0, 1}}};
}

/// With at most a ReLU, a clip or a clamp between them, the destination's scale and zero point merge into the
/// sums' scales and shifts, and the kernels can finish bytes themselves.
void merge_output_scale(const Attributes& attributes, const Arguments& arguments, int64_t channels,
                        float* scales, float* shifts, std::vector<Step>& steps) {
  // Not every post-op has a step: a sum with scale 0 has none.
  const size_t post_ops = steps.size() - (attributes.dst_scales != kNoMask ? 1 : 0) -
                          (attributes.dst_zero_points != kNoMask ? 1 : 0);
  if (attributes.dst_scales > 0 || attributes.dst_zero_points > 0 || post_ops > 1) return;
  const float scale = first_value(arguments.dst_scales, attributes.dst_scales, 1.0F);
  const auto zero = static_cast<float>(first_value(arguments.dst_zero_points, attributes.dst_zero_points, 0));
  if (!std::isnormal(scale) || scale < 0) return;
  if (post_ops == 1) {
    Step& clamp = steps.front();
    const bool is_relu = clamp.function == algorithm::eltwise_relu && clamp.alpha == 0;
    const bool is_range = clamp.function == algorithm::eltwise_clip ||
                          clamp.function == algorithm::eltwise_clip_v2 ||
                          clamp.function == algorithm::eltwise_clamp;
    if (!is_relu && !is_range) return;
    clamp = {clamp.kind,
             algorithm::eltwise_clip,
             clamp.alpha / scale + zero,
             is_relu ? HUGE_VALF : clamp.beta / scale + zero,
             {}};
  }
  steps.resize(post_ops);
  if (scale == 1 && zero == 0) return;
  for (int64_t c = 0; c < channels; ++c) {
    scales[c] /= scale;
    shifts[c] = shifts[c] / scale + zero;
  }
}

}  // namespace

std::byte* dense_bias(Scratch& scratch, Isa isa, const TensorDesc& bias, void* data, data_type type) {
  if (bias.type == type && bias.strides[0] == 1) return static_cast<std::byte*>(data);
  std::byte* dense = scratch.take_bytes(bias.dims[0] * size_of(type));
  CopyAxis axis{bias.dims[0], 1, bias.strides[0]};
  copy(isa, dense, type, data, bias.type, {&axis, 1});
  return dense;
}

void bind_scales(Scratch& scratch, const Problem& problem, const Arguments& arguments, Epilogue& epilogue) {
  const Attributes& attributes = problem.attributes;
  const int64_t channels = problem.output().dims[1];
  const bool to_bytes = size_of(problem.output().type) == 1;
  const data_type bias_type = needs_f64(problem.output().type) ? data_type::f64 : data_type::f32;
  void* bias = problem.bias.present()
                   ? dense_bias(scratch, epilogue.isa, problem.bias, arguments.bias, bias_type)
                   : nullptr;
  float* const scales =
      by_channel(scratch, channels, arguments.weights_scales, attributes.weights_scales, 1.0F);
  const float src_scale = first_value(arguments.src_scales, attributes.src_scales, 1.0F);
  for (int64_t c = 0; c < channels; c += kWidestLanes) {
    for (int64_t i = 0; i < kWidestLanes; ++i) scales[c + i] *= src_scale;
  }
  std::vector<Step>& steps = epilogue.steps;
  if (to_bytes) {
    auto* shifts = scratch.take<float>(channels);
    bias ? std::copy_n(static_cast<const float*>(bias), channels, shifts)
         : std::fill_n(shifts, channels, 0.0F);
    merge_output_scale(attributes, arguments, channels, scales, shifts, steps);
    bias = shifts;
  }
  if (bias) steps.insert(steps.begin(), per_channel(algorithm::binary_add, bias, bias_type));
  if (to_bytes || attributes.src_scales != kNoMask || attributes.weights_scales != kNoMask) {
    steps.insert(steps.begin(), per_channel(algorithm::binary_mul, scales, data_type::f32));
  }
}

const int32_t* bind_zero_points(Scratch& scratch, const Problem& problem, const Arguments& arguments) {
  const int mask = problem.attributes.src_zero_points;
  if (mask == kNoMask) return nullptr;
  const int64_t channels = problem.src.dims[1];
  const int32_t lowest = problem.src.type == data_type::s8 ? -128 : 0;
  const std::span given(static_cast<const int32_t*>(arguments.src_zero_points), mask == 0 ? 1 : channels);
  for (const int32_t point : given) {
    if (point < lowest || point > lowest + 255) {
      refuse("src zero point: got ", point, "; expected a value that the source can hold, from ", lowest,
             " to ", lowest + 255);
    }
  }
  if (std::ranges::all_of(given, [](int32_t point) { return point == 0; })) return nullptr;
  return by_channel(scratch, channels, given.data(), mask, 0);
}

}  // namespace stridewise::impl::convolution
