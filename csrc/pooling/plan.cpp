#include "pooling/plan.hpp"

#include "pooling/scatter.hpp"
#include "pooling/windows.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::pooling {

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  const Index size = sizes_of(problem.has_padding_mode ? with_padding_in_source(problem).src : problem.src);
  double argmax_count = 1;
  for (int axis = 0; axis < 3; ++axis) {
    argmax_count *=
        static_cast<double>(problem.record == Record::index ? size[kDepth + axis] : problem.kernel[axis]);
  }
  if (problem.record != Record::nothing && argmax_count > INT32_MAX) {
    decline("max pooling records at most 2^31 - 1 positions, but the ",
            problem.record == Record::index ? "source" : "kernel", " has ", argmax_count);
  }
  const window::Problem windows = as_windows(problem);
  std::vector<window::Ranked> ranked = rank_kernels(windows, cpu);
  if (windows.reduction == window::Reduction::argmax_gradient && can_scatter(problem)) {
    ranked.push_back({{.isa = cpu.isa, .width_kernel = window::KernelId::scatter},
                      scatter_work(problem, cpu.isa).times(kScatterCost.on(cpu.isa))});
  }
  return window::candidates(std::move(ranked));
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  return plan.width_kernel == window::KernelId::scatter ? "scatter" : kernel_name(as_windows(problem), plan);
}

std::string describe_work(const Problem& problem, const Plan& plan) {
  if (plan.width_kernel == window::KernelId::scatter)
    return describe_work("scatter", scatter_work(problem, plan.isa), kScatterCost.on(plan.isa));
  return describe_work(as_windows(problem), plan);
}

}  // namespace stridewise::impl::pooling
