#include "c_api/requests.hpp"

#include <algorithm>
#include <cstring>

#include "c_api/descriptors.hpp"

namespace stridewise::c_api {
namespace {

engine cpu() { return {engine::kind::cpu, 0}; }

// The numbers of directions, and of all algorithms but eltwise, are the same in v2 and v3.
prop_kind prop_of(const auto& op) { return static_cast<prop_kind>(op.prop_kind); }
algorithm alg_of(const auto& op) { return static_cast<algorithm>(op.alg_kind); }

bool is_backward_data(const auto& op) {
  return op.prop_kind == dnnl_backward_data || op.prop_kind == dnnl_backward;
}

#define SW_DESC(name) to_desc(op.name, #name)

/// Reads the per-axis arrays of a descriptor whose data tensors are like `data`.
auto spatial_reader(const dnnl_memory_desc_t& data) {
  return [count = std::clamp(data.ndims, 2, DNNL_MAX_NDIMS) - 2](const dnnl_dim_t* values) {
    return memory::dims(values, values + count);
  };
}

template <class Forward>
typename Forward::primitive_desc as_hint(const primitive_desc& hint) {
  return typename Forward::primitive_desc(hint.get(true));
}

primitive_desc plan_for(const ReorderDesc& op, const primitive_attr& attr, const primitive_desc& /*hint*/) {
  return reorder::primitive_desc(cpu(), SW_DESC(src_desc), cpu(), SW_DESC(dst_desc), attr);
}

primitive_desc plan_for(const dnnl_eltwise_desc_t& op, const primitive_attr& attr,
                        const primitive_desc& hint) {
  const auto [alg, alpha, beta] = function_of(op.alg_kind, op.alpha, op.beta);
  if (is_backward_data(op)) {
    return eltwise_backward::primitive_desc(cpu(), alg, SW_DESC(diff_data_desc), SW_DESC(diff_data_desc),
                                            SW_DESC(data_desc), alpha, beta, as_hint<eltwise_forward>(hint),
                                            attr);
  }
  return eltwise_forward::primitive_desc(cpu(), prop_of(op), alg, SW_DESC(data_desc), SW_DESC(data_desc),
                                         alpha, beta, attr);
}

primitive_desc plan_for(const dnnl_resampling_desc_t& op, const primitive_attr& attr,
                        const primitive_desc& hint) {
  if (is_backward_data(op)) {
    return resampling_backward::primitive_desc(cpu(), alg_of(op), SW_DESC(diff_src_desc),
                                               SW_DESC(diff_dst_desc), as_hint<resampling_forward>(hint),
                                               attr);
  }
  return resampling_forward::primitive_desc(cpu(), prop_of(op), alg_of(op), SW_DESC(src_desc),
                                            SW_DESC(dst_desc), attr);
}

primitive_desc plan_for(const dnnl_pooling_v2_desc_t& op, const primitive_attr& attr,
                        const primitive_desc& hint) {
  const auto axes = spatial_reader(is_backward_data(op) ? op.diff_src_desc : op.src_desc);
  if (is_backward_data(op)) {
    return pooling_backward::primitive_desc(
        cpu(), alg_of(op), SW_DESC(diff_src_desc), SW_DESC(diff_dst_desc), axes(op.strides), axes(op.kernel),
        axes(op.dilation), axes(op.padding[0]), axes(op.padding[1]), as_hint<pooling_forward>(hint), attr);
  }
  return pooling_forward::primitive_desc(cpu(), prop_of(op), alg_of(op), SW_DESC(src_desc), SW_DESC(dst_desc),
                                         axes(op.strides), axes(op.kernel), axes(op.dilation),
                                         axes(op.padding[0]), axes(op.padding[1]), attr);
}

primitive_desc plan_for(const dnnl_convolution_desc_t& op, const primitive_attr& attr,
                        const primitive_desc& hint) {
  const bool of_data = op.prop_kind == dnnl_backward_data;
  const bool of_weights = op.prop_kind == dnnl_backward_weights || op.prop_kind == dnnl_backward_bias;
  const auto axes = spatial_reader(of_data ? op.diff_src_desc : op.src_desc);
  primitive_desc pd;
  impl::create(pd, cpu(),
               of_data      ? prop_kind::backward_data
               : of_weights ? prop_kind::backward_weights
                            : prop_kind::forward,
               {static_cast<primitive_kind>(op.primitive_kind), prop_of(op), alg_of(op),
                of_data ? SW_DESC(diff_src_desc) : SW_DESC(src_desc),
                of_weights ? SW_DESC(diff_weights_desc) : SW_DESC(weights_desc),
                of_weights ? SW_DESC(diff_bias_desc) : SW_DESC(bias_desc),
                of_data || of_weights ? SW_DESC(diff_dst_desc) : SW_DESC(dst_desc), axes(op.strides),
                axes(op.dilates), axes(op.padding[0]), axes(op.padding[1]), padding_mode::zeros,
                of_data || of_weights ? &hint : nullptr, attr},
               false);
  return pd;
}

#undef SW_DESC

template <class Desc>
Desc copy_of(const void* op_desc, std::size_t size = sizeof(Desc)) {
  Desc desc{};
  std::memcpy(&desc, op_desc, size);
  return desc;
}

}  // namespace

Request request_of(const_dnnl_op_desc_t op_desc) {
  switch (const auto kind = required(static_cast<const dnnl_primitive_kind_t*>(op_desc), "op_desc")) {
    case dnnl_eltwise: return copy_of<dnnl_eltwise_desc_t>(op_desc);
    case dnnl_resampling: return copy_of<dnnl_resampling_desc_t>(op_desc);
    case dnnl_pooling: return copy_of<dnnl_pooling_v2_desc_t>(op_desc, sizeof(dnnl_pooling_desc_t));
    case dnnl_pooling_v2: return copy_of<dnnl_pooling_v2_desc_t>(op_desc);
    case dnnl_convolution:
    case dnnl_deconvolution:
      return copy_of<dnnl_convolution_desc_t>(op_desc, offsetof(dnnl_convolution_desc_t, padding_kind));
    default:
      refuse("op_desc: got the primitive_kind ", kind,
             "; expected a descriptor from one of the desc_init functions");
  }
}

dnnl_primitive_kind_t kind_of(const Request& request) {
  return std::visit([](const auto& op) { return op.primitive_kind; }, request);
}

const dnnl_memory_desc_t* tensor_of(const Request& request, int arg) {
#define SW_FIELD(number, field)            \
  if constexpr (requires { op.field; }) {  \
    if (arg == (number)) return &op.field; \
  }
  return std::visit(
      [&](const auto& op) -> const dnnl_memory_desc_t* {
        SW_FIELD(DNNL_ARG_SRC, src_desc);
        SW_FIELD(DNNL_ARG_DST, dst_desc);
        SW_FIELD(DNNL_ARG_SRC, data_desc);
        SW_FIELD(DNNL_ARG_DST, data_desc);
        SW_FIELD(DNNL_ARG_DIFF_SRC, diff_data_desc);
        SW_FIELD(DNNL_ARG_DIFF_DST, diff_data_desc);
        SW_FIELD(DNNL_ARG_WEIGHTS, weights_desc);
        SW_FIELD(DNNL_ARG_BIAS, bias_desc);
        SW_FIELD(DNNL_ARG_DIFF_SRC, diff_src_desc);
        SW_FIELD(DNNL_ARG_DIFF_DST, diff_dst_desc);
        SW_FIELD(DNNL_ARG_DIFF_WEIGHTS, diff_weights_desc);
        SW_FIELD(DNNL_ARG_DIFF_BIAS, diff_bias_desc);
        return nullptr;
      },
      request);
#undef SW_FIELD
}

primitive_desc plan(const Request& request, const primitive_attr& attr, const primitive_desc& hint) {
  return std::visit([&](const auto& op) { return plan_for(op, attr, hint); }, request);
}

}  // namespace stridewise::c_api
