#include "pooling/operation.hpp"

#include "pooling/scatter.hpp"
#include "pooling/windows.hpp"
#include "window/operation.hpp"

namespace stridewise::impl::pooling {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  if (plan.row_kernel == window::KernelId::scatter) return make_scatter(problem, plan);
  return window::make_operation(as_windows(problem), plan);
}

}  // namespace stridewise::impl::pooling
