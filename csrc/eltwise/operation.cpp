#include "eltwise/operation.hpp"

#include <utility>

#include "eltwise/sweep.hpp"

namespace stridewise::impl::eltwise {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  std::vector<Link> chain{{{PostOp::Kind::eltwise, problem.function, problem.alpha, problem.beta, {}}, {}}};
  append_epilogue(chain, problem.attributes, problem.dst);
  return make_sweep(plan.isa, problem.dst, problem.src, std::move(chain));
}

}  // namespace stridewise::impl::eltwise
