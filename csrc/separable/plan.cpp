#include "separable/plan.hpp"

#include <cmath>

#include "window/fixed_point.hpp"
#include "window/operation.hpp"

namespace stridewise::impl::separable {
namespace {

/// Whether bytes can be summed in fixed point, where no pass may magnify them by much.
bool suits_fixed_point(const Problem& problem) {
  double gain = 1;
  for (const std::vector<double>& kernel : problem.kernels) {
    if (std::ssize(kernel) > window::kMostTapsOnShorts) return false;
    double own = 0;
    for (const double weight : kernel) own += std::abs(weight);
    gain *= std::max(own, 1.0);
  }
  return problem.src.type == data_type::u8 && problem.dst.type == data_type::u8 &&
         problem.attributes.post_ops.empty() && gain < window::kLargestFixedPointGain;
}

window::Problem as_windows(const Problem& problem) {
  window::Problem windows;
  windows.from = problem.src;
  windows.to = problem.dst;
  windows.attributes = problem.attributes;
  windows.padding = problem.padding;
  for (int i = 0; i < 3; ++i) {
    const WindowAxis axis = window_axis(problem, i);
    windows.axes[i] =
        window::sliding(problem.kernels[i].empty() ? std::vector{1.0} : problem.kernels[i], axis.stride,
                        axis.inputs, {axis.before, std::max<int64_t>(axis.after, 0)}, axis.outputs);
  }
  if (suits_fixed_point(problem)) {
    windows.reduction = window::Reduction::fixed_sum;
    windows.width_first = false;
  }
  drop_unit_axes(windows);
  return windows;
}

}  // namespace

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  return window::candidates(rank_kernels(as_windows(problem), cpu));
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  return kernel_name(as_windows(problem), plan);
}

std::string describe_work(const Problem& problem, const Plan& plan) {
  return describe_work(as_windows(problem), plan);
}

std::unique_ptr<Operation> make_operation(const Problem& problem, const Plan& plan) {
  return window::make_operation(as_windows(problem), plan);
}

}  // namespace stridewise::impl::separable
