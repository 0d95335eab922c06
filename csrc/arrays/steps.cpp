#include "arrays/steps.hpp"

#include "arrays/cache.hpp"

namespace stridewise::impl {

void arrays::PostOpChain::add(const ElementStep& step, const char* name) {
  const auto [function, alpha, beta] = step.step;
  std::vector<PostOp>& post_ops = attributes_.post_ops;
  if (!step.operand) {
    const auto rounded = [&](double value) {
      return sums_ == data_type::f64 ? value : static_cast<float>(value);
    };
    post_ops.push_back({.kind = PostOp::Kind::eltwise,
                        .function = function,
                        .alpha = rounded(alpha),
                        .beta = rounded(beta),
                        .operand = {}});
    return;
  }
  // `arguments_` holds references into this vector, so it must never reallocate.
  operands_.reserve(kMostStepOperands);
  if (std::ssize(operands_) == kMostStepOperands)
    refuse("steps: got more than ", kMostStepOperands, " with an array");
  const Operand& operand = operands_.emplace_back(axes_.operand(step.operand, name, Use::input));
  arguments_.push_back(
      {DNNL_ARG_ATTR_MULTIPLE_POST_OP(static_cast<int>(post_ops.size())) | DNNL_ARG_SRC_1, operand});
  post_ops.push_back({.kind = PostOp::Kind::binary, .function = function, .operand = operand.taken});
}

void map_elements(const const_array_view& x, const array_view& out, const std::vector<ElementStep>& steps) {
  using namespace arrays;
  const ArrayAxes axes(x);
  const Operand source = axes.operand(x, "x", Use::input), result = axes.operand(out, "out", Use::output);
  if (steps.empty()) {
    reorder::Problem copy;
    copy.src = source.taken, copy.dst = result.taken;
    return run(*primitive_for(copy), {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}});
  }
  // The eltwise problem's own function has f32 parameters and no operand. If the first step needs more, that
  // function is the identity, 1 * x + -0, which keeps the sign of zeros, and every step is a post-op.
  const bool leads = !steps[0].operand && out.type != data_type::f64;
  const auto [function, alpha, beta] = leads ? steps[0].step : activation{algorithm::eltwise_linear, 1, -0.0};
  eltwise::Problem problem{prop_kind::forward_inference,
                           function,
                           static_cast<float>(alpha),
                           static_cast<float>(beta),
                           source.taken,
                           result.taken,
                           {},
                           {}};
  PostOpChain chain(axes, out.type, problem.attributes);
  for (const ElementStep& step : std::span(steps).subspan(leads ? 1 : 0)) chain.add(step);
  run(*primitive_for(problem), {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}}, chain.arguments());
}

}  // namespace stridewise::impl
