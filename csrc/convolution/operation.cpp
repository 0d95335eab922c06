#include "convolution/operation.hpp"

#include "convolution/correlation.hpp"
#include "convolution/forward.hpp"
#include "convolution/gradient.hpp"

namespace stridewise::impl::convolution {

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  return is_weight_gradient(problem) ? make_gradient_operation(problem, plan)
                                     : make_forward_operation(problem, plan);
}

}  // namespace stridewise::impl::convolution
