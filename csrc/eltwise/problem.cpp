#include "eltwise/problem.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl::eltwise {

void validate_pair(TensorDesc& src, TensorDesc& dst) {
  validate(src, "src");
  validate(dst, "dst");
  if (!src.present()) refuse("src: got a zero descriptor, expected a tensor");
  if (!std::ranges::equal(src.sizes(), dst.sizes())) {
    refuse("dst: got the sizes ", describe(dst.sizes()), ", expected src's ", describe(src.sizes()));
  }
}

void validate(Problem& problem) {
  if (problem.propagation != prop_kind::forward_training &&
      problem.propagation != prop_kind::forward_inference) {
    refuse("prop_kind: got ", name_of(problem.propagation),
           ", expected forward_training or forward_inference");
  }
  check_eltwise(problem.function, problem.alpha, problem.beta, "algorithm");
  validate_pair(problem.src, problem.dst);
  if (problem.src.format == Format::packed) refuse("src: got packed weights, expected a strided layout");
  if (problem.dst.format == Format::packed) refuse("dst: got packed weights, expected a strided layout");
  settle_layouts(problem.src, problem.dst);
  validate(problem.attributes, problem.dst, {.primitive = "eltwise", .sum = true, .functions = true});
}

}  // namespace stridewise::impl::eltwise
