#include "eltwise/problem.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::eltwise {
namespace {

void validate_gradient(Problem& problem) {
  TensorDesc& data = problem.data;
  validate(data, "data");
  if (!std::ranges::equal(data.sizes(), problem.src.sizes()) || data.format == Format::packed)
    refuse("data: got ", describe(data), ", expected strides and diff_src's sizes ",
           describe(problem.src.sizes()));
  settle_layouts(data, problem.dst.format == Format::any ? problem.src : problem.dst);
  if (!has_derivative(problem.function))
    decline("algorithm: got ", name_of(problem.function), ", expected one that has a gradient");
  for (const TensorDesc* desc : {&data, &problem.src, &problem.dst}) {
    if (!is_float(desc->type))
      decline("backward eltwise: got ", name_of(desc->type), ", expected floating-point types");
  }
  // A negative slope would hide the source's sign.
  if (problem.alpha < 0 && (problem.function == algorithm::eltwise_relu_use_dst_for_bwd ||
                            problem.function == algorithm::eltwise_elu_use_dst_for_bwd))
    refuse("alpha: got ", problem.alpha, ", expected 0 or more for ", name_of(problem.function));
}

}  // namespace

void follow(const Problem& problem, const Problem& forward) {
  check_hinted(problem.src, forward.src, "diff_src");
}

void validate_pair(TensorDesc& src, TensorDesc& dst) {
  validate(src, "src");
  validate(dst, "dst");
  if (!src.present()) refuse("src: got a zero descriptor, expected a tensor");
  if (!std::ranges::equal(src.sizes(), dst.sizes())) {
    refuse("dst: got the sizes ", describe(dst.sizes()), ", expected src's ", describe(src.sizes()));
  }
}

void validate(Problem& problem) {
  const bool forward = is_forward(problem.propagation);
  if (!forward && problem.propagation != prop_kind::backward_data) {
    refuse("prop_kind: got ", name_of(problem.propagation),
           ", expected forward_training, forward_inference or backward_data");
  }
  check_eltwise(problem.function, problem.alpha, problem.beta, "algorithm");
  validate_pair(problem.src, problem.dst);
  if (problem.src.format == Format::packed) refuse("src: got packed weights, expected a strided layout");
  if (problem.dst.format == Format::packed) refuse("dst: got packed weights, expected a strided layout");
  forward ? void(problem.data = {}) : validate_gradient(problem);
  settle_layouts(problem.src, problem.dst);
  validate(problem.attributes, problem.dst,
           {.primitive = forward ? "eltwise" : "backward eltwise", .sum = forward, .functions = forward});
}

}  // namespace stridewise::impl::eltwise
