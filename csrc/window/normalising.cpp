#include "window/normalising.hpp"

namespace stridewise::impl::window {

bool is_affine(const Problem& problem) {
  const std::vector<PostOp>& post_ops = problem.attributes.post_ops;
  size_t taken = 0;
  for (const algorithm function : {algorithm::binary_sub, algorithm::binary_mul}) {
    if (taken == post_ops.size()) break;
    const PostOp& op = post_ops[taken];
    taken += op.kind == PostOp::Kind::binary && op.function == function &&
             op.operand.type == data_type::f32 && element_count(op.operand) == op.operand.dims[1];
  }
  return taken > 0 && taken == post_ops.size() && problem.to.dims[1] <= 4 && !needs_f64(problem.to.type) &&
         !needs_f64(problem.from.type) && problem.inner_type != data_type::f64;
}

Affine bind_affine(const Problem& problem, const Arguments& arguments) {
  Affine affine;
  for (int place = 0; const PostOp& op : problem.attributes.post_ops) {
    const auto* values = static_cast<const float*>(arguments.post_op[place++]);
    float* const to = op.function == algorithm::binary_sub ? affine.shifts : affine.scales;
    for (int64_t c = 0; c < problem.to.dims[1]; ++c)
      to[c] = values[op.operand.dims[1] > 1 ? c * op.operand.strides[1] : 0];
  }
  return affine;
}

}  // namespace stridewise::impl::window
