#include "resampling/plan.hpp"

#include "resampling/tables.hpp"

namespace stridewise::impl::resampling {
namespace {

bool only_picks(const Problem& problem) {
  return problem.filter == algorithm::resampling_nearest && problem.propagation != prop_kind::backward_data;
}

}  // namespace

using separable::Precision;

Precision precision_of(const Problem& problem) {
  const data_type src = problem.src.type, dst = problem.dst.type;
  if (src == data_type::u8 && dst == data_type::u8) {
    if (problem.match == match_mode::pillow) return Precision::pillow;
    // PyTorch's bytes differ from the exact ones only where a filter overshoots.
    const bool overshoots =
        problem.filter == algorithm::resampling_cubic || problem.filter == algorithm::resampling_lanczos;
    if (problem.match == match_mode::torch && overshoots) return Precision::torch;
  }
  // A post-op could magnify the error of fixed point.
  if (size_of(src) == 1 && size_of(dst) == 1 && problem.attributes.post_ops.empty())
    return Precision::fixed_point;
  return needs_f64(src) || needs_f64(dst) ? Precision::f64 : Precision::f32;
}

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  const bool backward = problem.propagation == prop_kind::backward_data;
  separable::Outline outline{backward ? problem.dst : problem.src, backward ? problem.src : problem.dst};
  const Index in = sizes_of(problem.src), out = sizes_of(problem.dst);
  for (int axis = 0; axis < 3; ++axis) {
    const double growth = static_cast<double>(out[kDepth + axis]) / static_cast<double>(in[kDepth + axis]);
    outline.taps[axis] = estimate_taps(problem, axis) * (backward ? growth : 1);
  }
  const auto [from, to] = backward ? std::pair{out, in} : std::pair{in, out};
  outline.regular = from[kHeight] % to[kHeight] == 0;
  outline.must_fuse = only_picks(problem);
  const Precision precision = precision_of(problem);
  if (precision == Precision::pillow) {
    outline.width_first = in[kHeight] - out[kHeight] <= std::max<int64_t>(0, 2 * (in[kWidth] - out[kWidth]));
  } else if (precision == Precision::torch) {
    outline.width_first = true;
  } else if (precision == Precision::fixed_point) {
    // No plan may round differently from another.
    outline.width_first =
        estimate(outline, {.width_first = true}) < estimate(outline, {.width_first = false});
  }
  outline.may_fuse = precision == Precision::f32;
  return separable::candidates(outline, cpu);
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  if (only_picks(problem)) return "pick";
  const Precision precision = precision_of(problem);
  const bool fixed = precision != Precision::f32 && precision != Precision::f64;
  return std::string(separable::order_name(plan)) + (fixed ? "_fixed_point" : "");
}

}  // namespace stridewise::impl::resampling
