// Post-ops and primitive attributes.
#include "api/describe.hpp"
#include "api/objects.hpp"

namespace stridewise {
namespace {

using impl::object_of;
using impl::PostOp;
using impl::refuse;

void append(post_ops& ops, const PostOp& op) {
  if (ops.len() == impl::kMaxPostOps) refuse("post_ops: got one more; expected at most ", impl::kMaxPostOps);
  ops.get()->chain.push_back(op);
}

const PostOp& entry(const post_ops& ops, int index) {
  if (index < 0 || index >= ops.len())
    refuse("index: got ", index, "; expected one of the ", ops.len(), " post-ops");
  return ops.get()->chain[index];
}

const PostOp& entry(const post_ops& ops, int index, primitive_kind kind) {
  if (ops.kind(index) != kind) {
    refuse("index: got ", index, ", a post-op of kind ", impl::name_of(ops.kind(index)), "; expected ",
           impl::name_of(kind));
  }
  return entry(ops, index);
}

int checked_mask(int mask) {
  if (mask < 0 || mask >= 1 << impl::kMaxRank)
    refuse("mask: got ", mask, "; expected a bit for each of some axes");
  return mask;
}

template <class Mode>
Mode checked_mode(Mode mode, Mode last, const char* name) {
  if (mode < Mode{} || mode > last) {
    refuse(name, ": got ", static_cast<int>(mode), "; expected 0 to ", static_cast<int>(last));
  }
  return mode;
}

void require_plain_values(const char* name, const memory::dims& groups, data_type type, data_type usual) {
  if (groups.empty() && type == usual) return;
  impl::decline(name, ": got ", impl::name_of(type), " in the groups ", impl::describe(groups), "; expected ",
                impl::name_of(usual), " and no groups");
}

constinit std::atomic<fpmath_mode> default_fpmath = fpmath_mode::strict;

impl::Attributes& attributes_in(const primitive_attr& attr) { return object_of(attr, "attr").attributes; }
impl::Modes& modes_in(const primitive_attr& attr) { return object_of(attr, "attr").modes; }

}  // namespace

post_ops::post_ops() { object_ = std::make_shared<impl::PostOps>(); }

int post_ops::len() const { return static_cast<int>(object_of(*this, "post_ops").chain.size()); }

primitive_kind post_ops::kind(int index) const {
  using enum primitive_kind;
  return std::array{sum, eltwise, binary, prelu}[static_cast<int>(entry(*this, index).kind)];
}

void post_ops::append_sum(float scale, std::int32_t zero_point, data_type type) {
  append(
      *this,
      {.kind = PostOp::Kind::sum, .alpha = scale, .zero_point = zero_point, .sum_type = type, .operand = {}});
}

void post_ops::append_eltwise(algorithm alg, float alpha, float beta) {
  append_eltwise_f64(alg, alpha, beta);
}

void post_ops::append_eltwise_f64(algorithm alg, double alpha, double beta) {
  impl::check_eltwise(alg, alpha, beta, "algorithm");
  append(*this,
         {.kind = PostOp::Kind::eltwise, .function = alg, .alpha = alpha, .beta = beta, .operand = {}});
}

void post_ops::append_binary(algorithm alg, const memory::desc& src1_desc) {
  if (!impl::is_binary(alg)) refuse("algorithm: got ", impl::name_of(alg), "; expected a binary algorithm");
  append(*this, {.kind = PostOp::Kind::binary, .function = alg, .operand = impl::tensor_of(src1_desc)});
}

void post_ops::append_prelu(int mask) {
  append(*this, {.kind = PostOp::Kind::prelu, .mask = checked_mask(mask), .operand = {}});
}

void post_ops::get_params_sum(int index, float& scale, std::int32_t& zero_point, data_type& type) const {
  const PostOp& op = entry(*this, index, primitive_kind::sum);
  scale = static_cast<float>(op.alpha);
  zero_point = op.zero_point;
  type = op.sum_type;
}

void post_ops::get_params_eltwise(int index, algorithm& alg, float& alpha, float& beta) const {
  const PostOp& op = entry(*this, index, primitive_kind::eltwise);
  alg = op.function;
  alpha = static_cast<float>(op.alpha);
  beta = static_cast<float>(op.beta);
}

void post_ops::get_params_binary(int index, algorithm& alg, memory::desc& src1_desc) const {
  const PostOp& op = entry(*this, index, primitive_kind::binary);
  alg = op.function;
  src1_desc = impl::public_desc(op.operand);
}

void post_ops::get_params_prelu(int index, int& mask) const {
  mask = entry(*this, index, primitive_kind::prelu).mask;
}

status set_default_fpmath_mode(fpmath_mode mode) {
  if (mode < fpmath_mode::strict || mode > fpmath_mode::tf32) return status::invalid_arguments;
  default_fpmath = mode;
  return status::success;
}

fpmath_mode get_default_fpmath_mode() { return default_fpmath; }

primitive_attr::primitive_attr() {
  object_ = std::make_shared<impl::PrimitiveAttr>();
  object_->modes.fpmath = default_fpmath;
}

void primitive_attr::set_post_ops(const post_ops& ops) {
  attributes_in(*this).post_ops = object_of(ops, "post_ops").chain;
}

post_ops primitive_attr::get_post_ops() const {
  post_ops ops;
  ops.get()->chain = attributes_in(*this).post_ops;
  return ops;
}

void primitive_attr::set_scales_mask(int arg, int mask) {
  if (arg != DNNL_ARG_SRC && arg != DNNL_ARG_WEIGHTS && arg != DNNL_ARG_DST) {
    refuse("arg: got ", impl::argument_name(arg), "; expected DNNL_ARG_SRC, _WEIGHTS or _DST for scales");
  }
  impl::Attributes& to = attributes_in(*this);
  (arg == DNNL_ARG_SRC   ? to.src_scales
   : arg == DNNL_ARG_DST ? to.dst_scales
                         : to.weights_scales) = checked_mask(mask);
}

void primitive_attr::set_zero_points_mask(int arg, int mask) {
  if (arg == DNNL_ARG_WEIGHTS)
    impl::decline("arg: got DNNL_ARG_WEIGHTS; expected DNNL_ARG_SRC or _DST for zero points");
  if (arg != DNNL_ARG_SRC && arg != DNNL_ARG_DST) {
    refuse("arg: got ", impl::argument_name(arg), "; expected DNNL_ARG_SRC or _DST for zero points");
  }
  impl::Attributes& to = attributes_in(*this);
  (arg == DNNL_ARG_SRC ? to.src_zero_points : to.dst_zero_points) = checked_mask(mask);
}

void primitive_attr::set_scales(int arg, int mask, const memory::dims_in& groups, data_type type) {
  require_plain_values("scales", groups, type, data_type::f32);
  set_scales_mask(arg, mask);
}

void primitive_attr::set_zero_points(int arg, int mask, const memory::dims_in& groups, data_type type) {
  require_plain_values("zero points", groups, type, data_type::s32);
  set_zero_points_mask(arg, mask);
}

void primitive_attr::set_scratchpad_mode(scratchpad_mode mode) {
  modes_in(*this).scratchpad = checked_mode(mode, scratchpad_mode::user, "scratchpad_mode");
}

void primitive_attr::set_fpmath_mode(fpmath_mode mode, bool apply_to_int) {
  modes_in(*this).fpmath = checked_mode(mode, fpmath_mode::tf32, "fpmath_mode");
  modes_in(*this).fpmath_for_integers = apply_to_int;
}

void primitive_attr::get_fpmath_mode(fpmath_mode& mode, bool& apply_to_int) const {
  mode = get_fpmath_mode();
  apply_to_int = modes_in(*this).fpmath_for_integers;
}

void primitive_attr::set_accumulation_mode(accumulation_mode mode) {
  modes_in(*this).accumulation = checked_mode(mode, accumulation_mode::f16, "accumulation_mode");
}

void primitive_attr::set_deterministic(bool value) { modes_in(*this).deterministic = value; }

scratchpad_mode primitive_attr::get_scratchpad_mode() const { return modes_in(*this).scratchpad; }
fpmath_mode primitive_attr::get_fpmath_mode() const { return modes_in(*this).fpmath; }
accumulation_mode primitive_attr::get_accumulation_mode() const { return modes_in(*this).accumulation; }
bool primitive_attr::get_deterministic() const { return modes_in(*this).deterministic; }

}  // namespace stridewise
