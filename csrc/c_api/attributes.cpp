#include "c_api/attributes.hpp"

#include <algorithm>
#include <bit>

#include "c_api/descriptors.hpp"

namespace stridewise::c_api {
namespace {

using Entry = dnnl_post_ops::Entry;
template <class T>
using Values = dnnl_primitive_attr::Values<T>;

/// Appends `op`. Returns the C++ argument number of its operand, or 0 if it has none.
int append(post_ops& ops, const Entry& op) {
  const int base = DNNL_ARG_ATTR_MULTIPLE_POST_OP(ops.len());
  if (op.kind == dnnl_binary) {
    ops.append_binary(static_cast<algorithm>(op.algorithm), to_desc(op.operand, "src1_desc"));
    return base | DNNL_ARG_SRC_1;
  }
  if (op.kind == dnnl_prelu) {
    ops.append_prelu(op.mask);
    return base | DNNL_ARG_WEIGHTS;
  }
  if (op.kind == dnnl_sum) {
    ops.append_sum(op.scale, op.zero_point, static_cast<data_type>(op.type));
  } else {
    const EltwiseFunction function = function_of(op.algorithm, op.alpha, op.beta);
    ops.append_eltwise(function.alg, function.alpha, function.beta);
    if (op.scale != 1) ops.append_eltwise(algorithm::eltwise_linear, op.scale, 0);
  }
  return 0;
}

dnnl_status_t push(dnnl_post_ops_t self, const auto& make) {
  return entry([&] {
    std::vector<Entry>& entries = required(self, "post_ops").entries;
    const Entry op = make();
    // Translating the whole chain checks both the new entry and the length.
    post_ops trial;
    for (const Entry& earlier : entries) append(trial, earlier);
    append(trial, op);
    entries.push_back(op);
  });
}

const Entry& entry_at(const_dnnl_post_ops_t self, int index) {
  const std::vector<Entry>& entries = required(self, "post_ops").entries;
  if (index < 0 || index >= std::ssize(entries))
    refuse("index: got ", index, "; expected one of the ", entries.size(), " post-ops");
  return entries[index];
}

dnnl_status_t inspect(const_dnnl_post_ops_t self, int index, dnnl_primitive_kind_t kind, const auto& read) {
  return entry([&] {
    const Entry& op = entry_at(self, index);
    if (op.kind != kind)
      refuse("index: got ", index, ", a post-op of kind ", op.kind, "; expected kind ", kind);
    read(op);
  });
}

bool is_runtime_value(float value) {
  return std::bit_cast<uint32_t>(value) == std::bit_cast<uint32_t>(DNNL_RUNTIME_F32_VAL);
}
bool is_runtime_value(int32_t value) { return value == DNNL_RUNTIME_S32_VAL; }

template <class T>
Values<T> values_of(dnnl_dim_t count, int mask, const T* values, const char* name) {
  if (count < 1 || count > INT32_MAX || mask < 0)
    refuse(name, ": got ", count, " values and the mask ", mask,
           "; expected at least one, and a mask of axes");
  return {mask, {values, values + (is_runtime_value(required(values, name)) ? 1 : count)}};
}

template <class T>
void write_values(const Values<T>& given, dnnl_dim_t* count, int* mask, const T** values) {
  write_optional(count, std::ssize(given.values));
  write_optional(mask, given.mask);
  write_optional(values, given.values.data());
}

template <class Attr>
auto& zero_points_of(Attr& attr, int arg) {
  if (arg == DNNL_ARG_WEIGHTS) return attr.weights_zero_points;
  if (arg != DNNL_ARG_SRC && arg != DNNL_ARG_DST)
    decline("arg: got ", arg, "; expected ARG_SRC, ARG_WEIGHTS or ARG_DST for zero points");
  return arg == DNNL_ARG_SRC ? attr.src_zero_points : attr.dst_zero_points;
}

/// The tensor's sizes, with 1 on the axes that the mask leaves out.
memory::dims masked(memory::dims sizes, int mask, const char* name) {
  if (mask >> sizes.size() != 0)
    refuse(name, ": got the mask ", mask, "; expected bits for ", sizes.size(), " axes");
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if ((mask >> axis & 1) == 0) sizes[axis] = 1;
  }
  return sizes;
}

/// Makes scales or zero points the C++ argument `arg`: a constant, or `c_arg` of each call if they come at
/// run time. Returns its descriptor, which is zero if all values are `neutral` and nothing was added.
template <class T>
memory::desc bind_values(Translation& to, const Values<T>& given, T neutral, const memory::dims& sizes,
                         int c_arg, int arg, const char* name) {
  if (std::ranges::count(given.values, neutral) == std::ssize(given.values)) return {};
  const memory::desc desc(masked(sizes, given.mask, name),
                          std::is_integral_v<T> ? data_type::s32 : data_type::f32, memory::dims());
  if (is_runtime_value(given.values[0])) {
    to.numbers[c_arg] = arg;
  } else if (desc.get_size() == given.values.size() * sizeof(T)) {
    const memory& constant = to.constants[arg] = memory(desc, engine(engine::kind::cpu, 0));
    std::ranges::copy(given.values, constant.map_data<T>());
  } else {
    refuse(name, ": got ", given.values.size(), " values; expected ", desc.get_size() / sizeof(T),
           " for the mask ", given.mask);
  }
  return desc;
}

}  // namespace

EltwiseFunction function_of(dnnl_alg_kind_t alg, float alpha, float beta) {
  using enum algorithm;
#define SW_SAME(name)                                            \
  case dnnl_eltwise_##name: return { eltwise_##name, alpha, beta \
    }
  switch (alg) {
    SW_SAME(relu);
    SW_SAME(tanh);
    SW_SAME(elu);
    SW_SAME(square);
    SW_SAME(abs);
    SW_SAME(sqrt);
    SW_SAME(linear);
    SW_SAME(hardsigmoid);
    SW_SAME(logistic);
    SW_SAME(exp);
    SW_SAME(gelu_tanh);
    SW_SAME(swish);
    SW_SAME(log);
    SW_SAME(clip);
    SW_SAME(clip_v2);
    SW_SAME(pow);
    SW_SAME(gelu_erf);
    SW_SAME(round);
    SW_SAME(mish);
    case dnnl_eltwise_bounded_relu: return {eltwise_clip, 0, alpha};
    case dnnl_eltwise_soft_relu: return {eltwise_soft_relu, 1, 0};
    case dnnl_eltwise_soft_relu_v2: return {eltwise_soft_relu, alpha, 0};
    case dnnl_eltwise_logsigmoid: return {eltwise_soft_relu, -1, 0};
    case dnnl_eltwise_hardswish: return {eltwise_hardswish, 1.0F / 6, 0.5F};
    default:
      if (alg < dnnl_eltwise_relu_use_dst_for_bwd || alg > dnnl_eltwise_clip_v2_use_dst_for_bwd)
        refuse("alg_kind: got ", alg, "; expected an eltwise algorithm");
      return {static_cast<algorithm>(alg), alpha, beta};
  }
#undef SW_SAME
}

Translation translate(const dnnl_primitive_attr& attr, dnnl_primitive_kind_t kind, const memory::dims& src,
                      const memory::dims& dst) {
  if (std::ranges::any_of(attr.weights_zero_points.values, [](int32_t point) { return point != 0; }))
    decline("zero points: got some for the weights; expected none, or 0");
  Translation to;
  post_ops ops;
  // v2 scales after the bias and v3 before it, so only a reorder's scales mean the same in both.
  const int scales_arg = kind == dnnl_reorder ? DNNL_ARG_ATTR_SCALES | DNNL_ARG_SRC
                                              : DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1;
  const memory::desc scales = bind_values(to, attr.output_scales, 1.0F, dst, DNNL_ARG_ATTR_OUTPUT_SCALES,
                                          scales_arg, "output scales");
  to.scales_post_op = !scales.is_zero() && kind != dnnl_reorder;
  if (to.scales_post_op) {
    ops.append_binary(algorithm::binary_mul, scales);
  } else if (!scales.is_zero()) {
    to.attr.set_scales_mask(DNNL_ARG_SRC, attr.output_scales.mask);
  }
  for (const int arg : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
    const Values<int32_t>& points = zero_points_of(attr, arg);
    if (!bind_values(to, points, 0, arg == DNNL_ARG_SRC ? src : dst, kZeroPointsArg | arg,
                     DNNL_ARG_ATTR_ZERO_POINTS | arg, "zero points")
             .is_zero())
      to.attr.set_zero_points_mask(arg, points.mask);
  }
  for (int index = 0; const Entry& op : attr.post_ops.entries) {
    if (const int arg = append(ops, op))
      to.numbers[post_op_arg(index) | arg % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE] = arg;
    ++index;
  }
  to.attr.set_post_ops(ops);
  return to;
}

}  // namespace stridewise::c_api

using namespace stridewise::c_api;

SW_ENTRY(dnnl_status_t, post_ops_create)(dnnl_post_ops_t* out) {
  return create(out, "post_ops", [] { return dnnl_post_ops{}; });
}

SW_ENTRY(dnnl_status_t, post_ops_destroy)(dnnl_post_ops_t self) { return destroy(self); }

SW_ENTRY(int, post_ops_len)(const_dnnl_post_ops_t self) {
  return guard_or(-1, [&] { return static_cast<int>(required(self, "post_ops").entries.size()); });
}

SW_ENTRY(dnnl_primitive_kind_t, post_ops_get_kind)(const_dnnl_post_ops_t self, int index) {
  return guard_or(dnnl_undefined_primitive, [&] { return entry_at(self, index).kind; });
}

SW_ENTRY(dnnl_status_t, post_ops_append_sum)(dnnl_post_ops_t self, float scale) {
  return dnnl_post_ops_append_sum_v3(self, scale, 0, dnnl_data_type_undef);
}

SW_ENTRY(dnnl_status_t, post_ops_append_sum_v2)(dnnl_post_ops_t self, float scale, dnnl_data_type_t type) {
  return dnnl_post_ops_append_sum_v3(self, scale, 0, type);
}

SW_ENTRY(dnnl_status_t, post_ops_append_sum_v3)(dnnl_post_ops_t self, float scale, int32_t zero_point,
                                                dnnl_data_type_t type) {
  return push(
      self, [&] { return Entry{.kind = dnnl_sum, .scale = scale, .zero_point = zero_point, .type = type}; });
}

SW_ENTRY(dnnl_status_t, post_ops_append_eltwise)(dnnl_post_ops_t self, float scale, dnnl_alg_kind_t alg,
                                                 float alpha, float beta) {
  return push(self, [&] { return Entry{dnnl_eltwise, scale, alg, alpha, beta}; });
}

SW_ENTRY(dnnl_status_t, post_ops_append_binary)(dnnl_post_ops_t self, dnnl_alg_kind_t alg,
                                                const dnnl_memory_desc_t* src1) {
  return push(self, [&] {
    return Entry{.kind = dnnl_binary, .algorithm = alg, .operand = required(src1, "src1_desc")};
  });
}

SW_ENTRY(dnnl_status_t, post_ops_append_prelu)(dnnl_post_ops_t self, int mask) {
  return push(self, [&] { return Entry{.kind = dnnl_prelu, .mask = mask}; });
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_sum)(const_dnnl_post_ops_t self, int index, float* scale) {
  return dnnl_post_ops_get_params_sum_v3(self, index, scale, nullptr, nullptr);
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_sum_v2)(const_dnnl_post_ops_t self, int index, float* scale,
                                                    dnnl_data_type_t* type) {
  return dnnl_post_ops_get_params_sum_v3(self, index, scale, nullptr, type);
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_sum_v3)(const_dnnl_post_ops_t self, int index, float* scale,
                                                    int32_t* zero_point, dnnl_data_type_t* type) {
  return inspect(self, index, dnnl_sum, [&](const Entry& op) {
    write_optional(scale, op.scale);
    write_optional(zero_point, op.zero_point);
    write_optional(type, op.type);
  });
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_eltwise)(const_dnnl_post_ops_t self, int index, float* scale,
                                                     dnnl_alg_kind_t* alg, float* alpha, float* beta) {
  return inspect(self, index, dnnl_eltwise, [&](const Entry& op) {
    write_optional(scale, op.scale);
    write_optional(alg, op.algorithm);
    write_optional(alpha, op.alpha);
    write_optional(beta, op.beta);
  });
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_binary)(const_dnnl_post_ops_t self, int index,
                                                    dnnl_alg_kind_t* alg, const dnnl_memory_desc_t** src1) {
  return inspect(self, index, dnnl_binary, [&](const Entry& op) {
    write_optional(alg, op.algorithm);
    write_optional(src1, &op.operand);
  });
}

SW_ENTRY(dnnl_status_t, post_ops_get_params_prelu)(const_dnnl_post_ops_t self, int index, int* mask) {
  return inspect(self, index, dnnl_prelu, [&](const Entry& op) { write_optional(mask, op.mask); });
}

SW_ENTRY(dnnl_status_t, primitive_attr_create)(dnnl_primitive_attr_t* out) {
  return create(out, "attr", [] { return dnnl_primitive_attr{}; });
}

SW_ENTRY(dnnl_status_t, primitive_attr_clone)(dnnl_primitive_attr_t* out, const_dnnl_primitive_attr_t self) {
  return create(out, "clone", [&] { return required(self, "attr"); });
}

SW_ENTRY(dnnl_status_t, primitive_attr_destroy)(dnnl_primitive_attr_t self) { return destroy(self); }

SW_ENTRY(dnnl_status_t, primitive_attr_set_post_ops)(dnnl_primitive_attr_t self, const_dnnl_post_ops_t ops) {
  return entry([&] { required(self, "attr").post_ops = required(ops, "post_ops"); });
}

SW_ENTRY(dnnl_status_t, primitive_attr_get_post_ops)(const_dnnl_primitive_attr_t self,
                                                     const_dnnl_post_ops_t* ops) {
  return entry([&] { required(ops, "post_ops") = &required(self, "attr").post_ops; });
}

SW_ENTRY(dnnl_status_t, primitive_attr_set_scratchpad_mode)(dnnl_primitive_attr_t self,
                                                            dnnl_scratchpad_mode_t mode) {
  return entry([&] {
    if (mode != dnnl_scratchpad_mode_library && mode != dnnl_scratchpad_mode_user)
      refuse("mode: got ", mode, "; expected library or user");
    required(self, "attr").scratchpad_mode = mode;
  });
}

SW_ENTRY(dnnl_status_t, primitive_attr_get_scratchpad_mode)(const_dnnl_primitive_attr_t self,
                                                            dnnl_scratchpad_mode_t* mode) {
  return entry([&] { required(mode, "mode") = required(self, "attr").scratchpad_mode; });
}

SW_ENTRY(dnnl_status_t, primitive_attr_set_output_scales)(dnnl_primitive_attr_t self, dnnl_dim_t count,
                                                          int mask, const float* scales) {
  return entry([&] { required(self, "attr").output_scales = values_of(count, mask, scales, "scales"); });
}

SW_ENTRY(dnnl_status_t, primitive_attr_get_output_scales)(const_dnnl_primitive_attr_t self, dnnl_dim_t* count,
                                                          int* mask, const float** scales) {
  return entry([&] { write_values(required(self, "attr").output_scales, count, mask, scales); });
}

SW_ENTRY(dnnl_status_t, primitive_attr_set_zero_points)(dnnl_primitive_attr_t self, int arg, dnnl_dim_t count,
                                                        int mask, const int32_t* zero_points) {
  return entry([&] {
    zero_points_of(required(self, "attr"), arg) = values_of(count, mask, zero_points, "zero_points");
  });
}

SW_ENTRY(dnnl_status_t, primitive_attr_get_zero_points)(const_dnnl_primitive_attr_t self, int arg,
                                                        dnnl_dim_t* count, int* mask,
                                                        const int32_t** zero_points) {
  return entry([&] { write_values(zero_points_of(required(self, "attr"), arg), count, mask, zero_points); });
}
