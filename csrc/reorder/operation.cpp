#include "reorder/operation.hpp"

#include <utility>

#include "eltwise/sweep.hpp"

namespace stridewise::impl::reorder {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  std::vector<eltwise::Link> chain;
  eltwise::append_dequantisation(chain, problem.attributes, problem.src);
  eltwise::append_epilogue(chain, problem.attributes, problem.dst);
  return eltwise::make_sweep(plan.isa, problem.dst, problem.src, std::move(chain));
}

}  // namespace stridewise::impl::reorder
