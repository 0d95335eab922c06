// v2's attributes in the terms of the C++ API, which are v3's.
#pragma once

#include <map>
#include <unordered_map>

#include "c_api/v2.hpp"

namespace stridewise::c_api {

struct EltwiseFunction {
  algorithm alg;
  float alpha;
  float beta;
};

EltwiseFunction function_of(dnnl_alg_kind_t alg, float alpha, float beta);

struct Translation {
  primitive_attr attr;
  /// Scales and zero points, which v2 keeps in the attributes and v3 takes with each call.
  std::unordered_map<int, memory> constants;
  /// The C++ number of each argument that the attributes add, by its C number.
  std::map<int, int> numbers;
  /// Whether the output scales became a post-op, whose operand C does not count as an input.
  bool scales_post_op = false;
};

/// `src` and `dst` are the sizes of those tensors.
Translation translate(const dnnl_primitive_attr& attr, dnnl_primitive_kind_t kind, const memory::dims& src,
                      const memory::dims& dst);

}  // namespace stridewise::c_api
