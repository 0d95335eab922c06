// post_ops and primitive_attr. What C++ returns through references comes back as a tuple.
#include "class.hpp"

namespace stridewise::python {
namespace {

std::string describe_post_ops(const post_ops& ops) {
  std::string text;
  for (int i = 0; i < ops.len(); ++i) text += (i > 0 ? ", " : "") + name_of(ops.kind(i));
  return "[" + text + "]";
}

std::string describe_attr(const primitive_attr& attr) {
  return "post_ops=" + describe_post_ops(attr.get_post_ops());
}

template <class... Outputs>
std::tuple<Outputs...> outputs(void (post_ops::*get)(int, Outputs&...) const, const post_ops& ops,
                               int index) {
  std::tuple<Outputs...> result;
  std::apply([&](Outputs&... each) { (ops.*get)(index, each...); }, result);
  return result;
}

}  // namespace

void define_attributes(const Scope& module) {
  const Scope ops = define_handle<post_ops, describe_post_ops>(
      module, "post_ops", "post_ops",
      "Steps that a primitive applies to its results, in order, before it stores them.");
  add_pointer_constructors(ops, handle_type<post_ops>);
  ops.method("len", &post_ops::len)
      .method("kind", &post_ops::kind, "index")
      .method("append_sum", &post_ops::append_sum,
              "scale=1.0, zero_point=0, data_type=memory.data_type.undef")
      .method("append_eltwise", &post_ops::append_eltwise, "aalgorithm, alpha=0.0, beta=0.0")
      .method("append_eltwise_f64", &post_ops::append_eltwise_f64, "aalgorithm, alpha=0.0, beta=0.0",
              "Like `append_eltwise`, but f64 data meets `alpha` and `beta` unrounded.")
      .method("append_binary", &post_ops::append_binary, "aalgorithm, src1_desc")
      .method("append_prelu", &post_ops::append_prelu, "mask")
      .method(
          "get_params_sum",
          [](const post_ops& self, int index) {
            void (post_ops::*get)(int, float&, int32_t&, data_type&) const = &post_ops::get_params_sum;
            return outputs(get, self, index);
          },
          "index", "(scale, zero_point, data_type)")
      .method(
          "get_params_eltwise",
          [](const post_ops& self, int index) { return outputs(&post_ops::get_params_eltwise, self, index); },
          "index", "(algorithm, alpha, beta)")
      .method(
          "get_params_binary",
          [](const post_ops& self, int index) { return outputs(&post_ops::get_params_binary, self, index); },
          "index", "(algorithm, src1_desc)")
      .method(
          "get_params_prelu",
          [](const post_ops& self, int index) {
            return std::get<0>(outputs(&post_ops::get_params_prelu, self, index));
          },
          "index", "The mask.");

  const Scope attr = define_handle<primitive_attr, describe_attr>(
      module, "primitive_attr", "primitive_attr",
      "Post-ops, scales and zero points. A primitive descriptor copies them.");
  add_pointer_constructors(attr, handle_type<primitive_attr>);
  attr.method("set_post_ops", &primitive_attr::set_post_ops, "ops")
      .method("get_post_ops", &primitive_attr::get_post_ops)
      .method("set_scales_mask", &primitive_attr::set_scales_mask, "arg, mask")
      .method("set_zero_points_mask", &primitive_attr::set_zero_points_mask, "arg, mask")
      .method(
          "set_scales",
          [](primitive_attr& self, int arg, int mask, const DimList& groups, data_type type) {
            self.set_scales(arg, mask, groups, type);
          },
          "arg, mask, groups, data_type=memory.data_type.f32")
      .method(
          "set_zero_points",
          [](primitive_attr& self, int arg, int mask, const DimList& groups, data_type type) {
            self.set_zero_points(arg, mask, groups, type);
          },
          "arg, mask, groups, data_type=memory.data_type.s32")
      .method("set_scratchpad_mode", &primitive_attr::set_scratchpad_mode, "mode")
      .method("get_scratchpad_mode", &primitive_attr::get_scratchpad_mode)
      .method("set_fpmath_mode", &primitive_attr::set_fpmath_mode, "mode, apply_to_int=False")
      .method("get_fpmath_mode", [](const primitive_attr& self) { return self.get_fpmath_mode(); })
      .method("set_accumulation_mode", &primitive_attr::set_accumulation_mode, "mode")
      .method("get_accumulation_mode", &primitive_attr::get_accumulation_mode)
      .method("set_deterministic", &primitive_attr::set_deterministic, "value")
      .method("get_deterministic", &primitive_attr::get_deterministic);
}

}  // namespace stridewise::python
