#include "pooling/plan.hpp"

#include <algorithm>

#include "pooling/keyed.hpp"
#include "pooling/scatter.hpp"
#include "pooling/strips.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::pooling {

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  const bool backward = problem.propagation == prop_kind::backward_data;
  separable::Outline outline{backward ? problem.dst : problem.src, backward ? problem.src : problem.dst};
  const Index in = sizes_of(problem.src), out = sizes_of(problem.dst);
  double places = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto inputs = static_cast<double>(in[kDepth + axis]),
               outputs = static_cast<double>(out[kDepth + axis]);
    const auto kernel = static_cast<double>(problem.kernel[axis]);
    const double window = problem.adaptive ? inputs / outputs + 1 : kernel;
    outline.taps[axis] = std::min(window, inputs) * (backward ? outputs / inputs : 1);
    places *= problem.record == Record::index ? inputs : kernel;
  }
  if (problem.record != Record::nothing && places > INT32_MAX) {
    raise(status::unimplemented,
          concat("max pooling records at most 2^31 - 1 places, but the ",
                 problem.record == Record::index ? "source" : "kernel", " has ", places));
  }
  outline.regular =
      problem.adaptive ? in[kHeight] % out[kHeight] == 0 && !backward : !backward || problem.stride[1] == 1;
  outline.may_fuse = !backward || !(needs_f64(problem.src.type) || needs_f64(problem.dst.type));
  outline.must_fuse = problem.record != Record::nothing;
  // The last pass divides, and only one along rows can.
  if (problem.reduction != algorithm::pooling_max && !backward) outline.width_first = false;
  std::vector<Plan> plans = separable::candidates(outline, cpu);
  if (suits_strips(problem, cpu.isa)) {
    for (const int64_t kib : {16, 48})
      plans.insert(plans.begin(), {.isa = cpu.isa, .fused = true, .job_bytes = kib << 10, .strips = true});
  }
  return plans;
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  if (problem.record == Record::nothing) return separable::order_name(plan);
  if (problem.propagation != prop_kind::backward_data)
    return prefers_keys(problem) ? "keyed_places" : "record_places";
  return prefers_scatter(problem, plan.isa) ? "scatter_places" : "gather_places";
}

}  // namespace stridewise::impl::pooling
