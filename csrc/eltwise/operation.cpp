#include "eltwise/operation.hpp"

#include <utility>

#include "eltwise/sweep.hpp"

namespace stridewise::impl::eltwise {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  std::vector<Link> chain{{{PostOp::Kind::eltwise, problem.function, problem.alpha, problem.beta, {}}, {}}};
  if (problem.propagation == prop_kind::backward_data) {
    chain[0].step.differentiates = true;
    chain.push_back(
        {{PostOp::Kind::binary, algorithm::binary_mul, 0, 0, {}}, problem.dst, &Arguments::workspace});
    // The sweep reads the forward data, which comes as the workspace, and takes diff_dst as its operand.
    return operation_from(
        [sweep = make_sweep(plan.isa, problem.src, problem.data, std::move(chain))](const Arguments& a) {
          sweep->run({.src = a.workspace, .dst = a.src, .workspace = a.dst});
        });
  }
  append_epilogue(chain, problem.attributes, problem.dst);
  return make_sweep(plan.isa, problem.dst, problem.src, std::move(chain));
}

}  // namespace stridewise::impl::eltwise
