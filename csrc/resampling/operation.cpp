#include "resampling/operation.hpp"

#include "window/operation.hpp"

namespace stridewise::impl::resampling {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  return window::make_operation(as_windows(problem, plan.isa), plan);
}

}  // namespace stridewise::impl::resampling
