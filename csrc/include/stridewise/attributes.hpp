// Post-ops, scales and zero points.
#pragma once

#include <cstdint>

#include "memory.hpp"

namespace stridewise {

// DNNL_ARG_ATTR_SCALES, _ZERO_POINTS and _MULTIPLE_POST_OP, for files in which oneDNN 2.x gives those other
// values.
constexpr int arg_scales = 4096, arg_zero_points = 8192;
constexpr int arg_post_op(int index) { return 32768 * (index + 1); }

// These three are kept and reported, and change nothing: temporary memory is always the library's own, and
// no result is less precise than in strict mode.
enum class scratchpad_mode { library = 0, user = 1 };
enum class fpmath_mode { STRIDEWISE_FPMATH_MODES(STRIDEWISE_ENUMERATOR) };
enum class accumulation_mode { STRIDEWISE_ACCUMULATION_MODES(STRIDEWISE_ENUMERATOR) };

/// The mode that new attributes start with. It too changes no result.
STRIDEWISE_API status set_default_fpmath_mode(fpmath_mode mode);
STRIDEWISE_API fpmath_mode get_default_fpmath_mode();

/// Up to 32 steps that a primitive applies to its results, in order, before it stores them.
struct STRIDEWISE_API post_ops : handle<post_ops_t> {
  post_ops();

  [[nodiscard]] int len() const;
  [[nodiscard]] primitive_kind kind(int index) const;

  /// Adds scale * (old destination - zero_point), reading the destination as `type` if one is given.
  void append_sum(float scale = 1, std::int32_t zero_point = 0, data_type type = data_type::undef);
  void append_eltwise(algorithm alg, float alpha, float beta);
  /// The same, but f64 data gets `alpha` and `beta` unrounded. `get_params_eltwise` still rounds them.
  void append_eltwise_f64(algorithm alg, double alpha, double beta);
  /// The operand has the destination's rank, and size 1 on the axes that it is broadcast along.
  void append_binary(algorithm alg, const memory::desc& src1_desc);
  /// Bit i of the mask says that the slopes vary along axis i.
  void append_prelu(int mask);

  void get_params_sum(int index, float& scale, std::int32_t& zero_point, data_type& type) const;
  void get_params_sum(int index, float& scale, data_type& type) const {
    std::int32_t zero_point = 0;
    get_params_sum(index, scale, zero_point, type);
  }
  void get_params_sum(int index, float& scale) const {
    data_type type{};
    get_params_sum(index, scale, type);
  }
  void get_params_eltwise(int index, algorithm& alg, float& alpha, float& beta) const;
  void get_params_binary(int index, algorithm& alg, memory::desc& src1_desc) const;
  void get_params_prelu(int index, int& mask) const;
};

/// A primitive descriptor copies its attributes, so later changes do not reach it.
struct STRIDEWISE_API primitive_attr : handle<primitive_attr_t> {
  primitive_attr();

  void set_post_ops(const post_ops& ops);
  [[nodiscard]] post_ops get_post_ops() const;

  /// Bit i of a mask says that the values vary along axis i. The values come with each call: f32 scales for
  /// DNNL_ARG_SRC, _WEIGHTS or _DST, and s32 zero points for DNNL_ARG_SRC or _DST.
  void set_scales_mask(int arg, int mask);
  void set_zero_points_mask(int arg, int mask);
  /// The same. Groups, and other types, are unimplemented.
  void set_scales(int arg, int mask, const memory::dims_in& groups, data_type type = data_type::f32);
  void set_zero_points(int arg, int mask, const memory::dims_in& groups, data_type type = data_type::s32);

  void set_scratchpad_mode(scratchpad_mode mode);
  [[nodiscard]] scratchpad_mode get_scratchpad_mode() const;
  void set_fpmath_mode(fpmath_mode mode, bool apply_to_int = false);
  void get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const;
  [[nodiscard]] fpmath_mode get_fpmath_mode() const;
  void set_accumulation_mode(accumulation_mode mode);
  [[nodiscard]] accumulation_mode get_accumulation_mode() const;
  /// Kept and reported; results are deterministic either way.
  void set_deterministic(bool value);
  [[nodiscard]] bool get_deterministic() const;
};

}  // namespace stridewise
