// The functions that fill in operation descriptors.
#include <algorithm>
#include <cstring>

#include "c_api/descriptors.hpp"
#include "c_api/requests.hpp"
#include "stridewise/detail/tuning.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

namespace {

using Md = const dnnl_memory_desc_t*;
using AxisValues = const dnnl_dim_t*;

struct WindowArguments {
  AxisValues strides, dilations, padding_l, padding_r;
};

/// For each tensor, whether the descriptor's diff_ field is filled in rather than the plain one.
struct Direction {
  dnnl_prop_kind_t prop;
  bool diff_src, diff_weights, diff_dst;
};
constexpr Direction kBackwardData{dnnl_backward_data, true, false, true};
constexpr Direction kBackwardWeights{dnnl_backward_weights, false, true, true};
constexpr Direction forward(dnnl_prop_kind_t prop) { return {prop, false, false, false}; }

void check_forward(dnnl_prop_kind_t prop) {
  if (prop != dnnl_forward_training && prop != dnnl_forward_inference)
    refuse("prop_kind: got ", prop, "; expected forward_training or forward_inference");
}

template <class Desc>
Desc common_fields(dnnl_primitive_kind_t kind, Direction to, dnnl_alg_kind_t alg, Md src, Md dst) {
  if (!to.diff_dst) check_forward(to.prop);
  Desc op;
  std::memset(&op, 0, sizeof op);
  op.primitive_kind = kind;
  op.prop_kind = to.prop;
  op.alg_kind = alg;
  (to.diff_src ? op.diff_src_desc : op.src_desc) = required(src, to.diff_src ? "diff_src_desc" : "src_desc");
  (to.diff_dst ? op.diff_dst_desc : op.dst_desc) = required(dst, to.diff_dst ? "diff_dst_desc" : "dst_desc");
  return op;
}

void copy_axes(dnnl_dims_t to, AxisValues from, Md data, const char* name) {
  std::ranges::copy(dims_of(from, std::max(data->ndims, 2) - 2, name), to);
}

void set_window(auto& op, dnnl_dims_t dilations, const WindowArguments& window, Md data) {
  copy_axes(op.strides, window.strides, data, "strides");
  copy_axes(op.padding[0], window.padding_l, data, "padding_l");
  copy_axes(op.padding[1], window.padding_r != nullptr ? window.padding_r : window.padding_l, data,
            "padding_r");
  if (window.dilations != nullptr) copy_axes(dilations, window.dilations, data, "dilation");
  const bool integer =
      data->data_type == dnnl_s32 || data->data_type == dnnl_s8 || data->data_type == dnnl_u8;
  op.accum_data_type = integer ? dnnl_s32 : data->data_type == dnnl_f64 ? dnnl_f64 : dnnl_f32;
}

/// Raises if the request is invalid. As in oneDNN, an unimplemented one fails later, in
/// primitive_desc_create.
void check(const Request& request) {
  // The attributes are not known yet, so this may not be the problem that will run.
  const impl::DefaultPlansOnly untuned;
  try {
    plan(request, {}, {});
  } catch (const error& failure) {
    if (failure.status != status::unimplemented) throw;
  }
}

/// The destination that factors give.
dnnl_memory_desc_t dst_from_factors(Md src, const float* factors) {
  if (factors == nullptr) refuse("factors and dst_desc: got neither; expected at least one");
  const memory::desc source = to_desc(required(src, "src_desc"), "src_desc");
  const impl::DefaultPlansOnly untuned;
  const resampling_forward::primitive_desc pd(
      engine(engine::kind::cpu, 0), prop_kind::forward, algorithm::resampling_nearest,
      std::vector(factors, factors + std::max(src->ndims - 2, 0)), source);
  return to_struct({pd.dst_desc().get_dims(), source.get_data_type(), memory::format_tag::any});
}

void init_resampling(dnnl_resampling_desc_t* out, Direction to, dnnl_alg_kind_t alg, const float* factors,
                     Md src, Md given_dst) {
  const dnnl_memory_desc_t result =
      given_dst != nullptr && given_dst->ndims != 0 ? *given_dst : dst_from_factors(src, factors);
  const Md dst = &result;
  auto op = common_fields<dnnl_resampling_desc_t>(dnnl_resampling, to, alg, src, dst);
  check(op);
  for (int axis = 2; axis < src->ndims && axis < DNNL_MAX_NDIMS; ++axis)
    op.factors[axis - 2] =
        static_cast<float>(static_cast<double>(dst->dims[axis]) / static_cast<double>(src->dims[axis]));
  required(out, "desc") = op;
}

template <class Desc>
dnnl_status_t init_pooling(Desc* out, Direction to, dnnl_alg_kind_t alg, Md src, Md dst, AxisValues kernel,
                           const WindowArguments& window) {
  return entry([&] {
    constexpr auto kKind = std::is_same_v<Desc, dnnl_pooling_desc_t> ? dnnl_pooling : dnnl_pooling_v2;
    auto op = common_fields<dnnl_pooling_v2_desc_t>(kKind, to, alg, src, dst);
    set_window(op, op.dilation, window, src);
    copy_axes(op.kernel, kernel, src, "kernel");
    // A backward pass may need a hint, which comes later. So check the forward pass with the same window.
    dnnl_pooling_v2_desc_t forward_pass = op;
    forward_pass.prop_kind = dnnl_forward_inference;
    forward_pass.src_desc = *src;
    forward_pass.dst_desc = *dst;
    check(forward_pass);
    std::memcpy(&required(out, "desc"), &op, sizeof *out);
  });
}

dnnl_status_t init_convolution(dnnl_convolution_desc_t* out, dnnl_primitive_kind_t kind, Direction to,
                               dnnl_alg_kind_t alg, Md src, Md weights, Md bias, Md dst,
                               const WindowArguments& window) {
  return entry([&] {
    auto op = common_fields<dnnl_convolution_desc_t>(kind, to, alg, src, dst);
    (to.diff_weights ? op.diff_weights_desc : op.weights_desc) =
        required(weights, to.diff_weights ? "diff_weights_desc" : "weights_desc");
    if (bias != nullptr) (to.diff_weights ? op.diff_bias_desc : op.bias_desc) = *bias;
    set_window(op, op.dilates, window, src);
    check(op);
    required(out, "desc") = op;
  });
}

}  // namespace

SW_ENTRY(dnnl_status_t, resampling_forward_desc_init)(dnnl_resampling_desc_t* out, dnnl_prop_kind_t prop,
                                                      dnnl_alg_kind_t alg, const float* factors, Md src,
                                                      Md dst) {
  return entry([&] { init_resampling(out, forward(prop), alg, factors, src, dst); });
}

SW_ENTRY(dnnl_status_t, resampling_backward_desc_init)(dnnl_resampling_desc_t* out, dnnl_alg_kind_t alg,
                                                       const float* factors, Md diff_src, Md diff_dst) {
  return entry([&] { init_resampling(out, kBackwardData, alg, factors, diff_src, diff_dst); });
}

SW_ENTRY(dnnl_status_t, pooling_forward_desc_init)(dnnl_pooling_desc_t* out, dnnl_prop_kind_t prop,
                                                   dnnl_alg_kind_t alg, Md src, Md dst, AxisValues strides,
                                                   AxisValues kernel, AxisValues padding_l,
                                                   AxisValues padding_r) {
  return init_pooling(out, forward(prop), alg, src, dst, kernel, {strides, nullptr, padding_l, padding_r});
}

SW_ENTRY(dnnl_status_t, pooling_backward_desc_init)(dnnl_pooling_desc_t* out, dnnl_alg_kind_t alg,
                                                    Md diff_src, Md diff_dst, AxisValues strides,
                                                    AxisValues kernel, AxisValues padding_l,
                                                    AxisValues padding_r) {
  return init_pooling(out, kBackwardData, alg, diff_src, diff_dst, kernel,
                      {strides, nullptr, padding_l, padding_r});
}

SW_ENTRY(dnnl_status_t, pooling_v2_forward_desc_init)(dnnl_pooling_v2_desc_t* out, dnnl_prop_kind_t prop,
                                                      dnnl_alg_kind_t alg, Md src, Md dst, AxisValues strides,
                                                      AxisValues kernel, AxisValues dilation,
                                                      AxisValues padding_l, AxisValues padding_r) {
  return init_pooling(out, forward(prop), alg, src, dst, kernel, {strides, dilation, padding_l, padding_r});
}

SW_ENTRY(dnnl_status_t, pooling_v2_backward_desc_init)(dnnl_pooling_v2_desc_t* out, dnnl_alg_kind_t alg,
                                                       Md diff_src, Md diff_dst, AxisValues strides,
                                                       AxisValues kernel, AxisValues dilation,
                                                       AxisValues padding_l, AxisValues padding_r) {
  return init_pooling(out, kBackwardData, alg, diff_src, diff_dst, kernel,
                      {strides, dilation, padding_l, padding_r});
}

/// The three directions of one family. The last argument is the parameter list of its window.
#define SW_DIRECTIONS(family, kind, dilations, ...)                                                         \
  SW_ENTRY(dnnl_status_t, family##_forward_desc_init)(dnnl_convolution_desc_t * out, dnnl_prop_kind_t prop, \
                                                      dnnl_alg_kind_t alg, Md src, Md weights, Md bias,     \
                                                      Md dst, __VA_ARGS__) {                                \
    return init_convolution(out, kind, forward(prop), alg, src, weights, bias, dst,                         \
                            {strides, dilations, before, after});                                           \
  }                                                                                                         \
  SW_ENTRY(dnnl_status_t, family##_backward_data_desc_init)(                                                \
      dnnl_convolution_desc_t * out, dnnl_alg_kind_t alg, Md src, Md weights, Md dst, __VA_ARGS__) {        \
    return init_convolution(out, kind, kBackwardData, alg, src, weights, nullptr, dst,                      \
                            {strides, dilations, before, after});                                           \
  }                                                                                                         \
  SW_ENTRY(dnnl_status_t, family##_backward_weights_desc_init)(dnnl_convolution_desc_t * out,               \
                                                               dnnl_alg_kind_t alg, Md src, Md weights,     \
                                                               Md bias, Md dst, __VA_ARGS__) {              \
    return init_convolution(out, kind, kBackwardWeights, alg, src, weights, bias, dst,                      \
                            {strides, dilations, before, after});                                           \
  }

SW_DIRECTIONS(convolution, dnnl_convolution, nullptr, AxisValues strides, AxisValues before, AxisValues after)
SW_DIRECTIONS(deconvolution, dnnl_deconvolution, nullptr, AxisValues strides, AxisValues before,
              AxisValues after)
SW_DIRECTIONS(dilated_convolution, dnnl_convolution, dilates, AxisValues strides, AxisValues dilates,
              AxisValues before, AxisValues after)
SW_DIRECTIONS(dilated_deconvolution, dnnl_deconvolution, dilates, AxisValues strides, AxisValues dilates,
              AxisValues before, AxisValues after)

SW_ENTRY(dnnl_status_t, eltwise_forward_desc_init)(dnnl_eltwise_desc_t* out, dnnl_prop_kind_t prop,
                                                   dnnl_alg_kind_t alg, Md data, float alpha, float beta) {
  return entry([&] {
    check_forward(prop);
    const dnnl_eltwise_desc_t op{dnnl_eltwise, prop, alg, required(data, "data_desc"), {}, alpha, beta};
    check(op);
    required(out, "desc") = op;
  });
}

SW_ENTRY(dnnl_status_t, eltwise_backward_desc_init)(dnnl_eltwise_desc_t* out, dnnl_alg_kind_t alg,
                                                    Md diff_data, Md data, float alpha, float beta) {
  return entry([&] {
    const dnnl_eltwise_desc_t op{dnnl_eltwise,
                                 dnnl_backward_data,
                                 alg,
                                 required(data, "data_desc"),
                                 required(diff_data, "diff_data_desc"),
                                 alpha,
                                 beta};
    check(op);
    required(out, "desc") = op;
  });
}
