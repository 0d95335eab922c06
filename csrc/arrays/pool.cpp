// Pooling arrays.
#include <cmath>

#include "arrays/axes.hpp"
#include "arrays/cache.hpp"
#include "arrays/geometry.hpp"
#include "base/arithmetic.hpp"
#include "tensor/names.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

/// `axes` are those of the source, and `pooled` has the result's shape.
pooling::Problem pooling_of(algorithm reduction, const ArrayAxes& axes, const const_array_view& pooled,
                            const char* name, const pool_options& options, const const_array_view& indices) {
  pooling::Problem problem;
  problem.reduction = reduction;
  problem.adaptive = options.kernel.empty();
  set_options(problem, {.ceil_mode = options.ceil_mode,
                        .indices = static_cast<bool>(indices),
                        .padding_mode = options.padding_mode});
  if (indices && (indices.type != data_type::s64 || indices.shape != pooled.shape ||
                  axes.letters_of(indices) != axes.letters_of(pooled))) {
    refuse("indices: got ", name_of(indices.type), " of shape ", describe(indices.shape),
           "; expected s64, with the shape and the layout of ", name);
  }
  const bool slides = !options.stride.empty() || options.dilation != per_axis{1} ||
                      options.padding.rule != padding::given || !options.padding.before.empty() ||
                      !options.padding.after.empty();
  if (problem.adaptive && slides)
    refuse("kernel: got none; expected one to go with a stride, a dilation or padding");
  if (problem.adaptive) return problem;
  const SpatialWindows windows = fit(axes.spatial_sizes(), axes.rank(), request_of(options));
  axes.check_shape(pooled, name, axes.channels(), outputs_of(windows));
  set_windows(problem, windows);
  return problem;
}

/// Means of s64 are taken in f64, which must hold their sums.
void check_sums(const ArrayAxes& axes, const const_array_view& x, const pooling::Problem& problem) {
  if (is_empty(problem.src)) return;
  double taps = 1;
  for (int axis = 2; axis < problem.src.rank; ++axis) {
    taps *= static_cast<double>(
        problem.adaptive ? ceil_div(problem.src.dims[axis], std::max<int64_t>(problem.dst.dims[axis], 1)) + 1
                         : problem.kernel[axis + 3 - problem.src.rank]);
  }
  std::vector<int64_t> extremes(problem.src.dims[0] * problem.src.dims[1]);
  for (const algorithm reduction : {algorithm::pooling_max, algorithm::pooling_min}) {
    pool(reduction, x, {extremes.data(), axes.shape(axes.channels(), {1, 1, 1})});
    for (const int64_t value : extremes) {
      if (std::abs(static_cast<double>(value)) * taps >= 0x1p52)
        refuse("x: got the value ", value,
               "; expected 64-bit integers whose sum over a window is below 2^52, for an exact mean");
    }
  }
}

}  // namespace
}  // namespace impl::arrays

using namespace impl::arrays;

memory::dims result_shape(const const_array_view& x, const pool_options& options) {
  const ArrayAxes axes(x);
  return axes.shape(axes.channels(), outputs_of(fit(axes.spatial_sizes(), axes.rank(), request_of(options))));
}

void pool(algorithm reduction, const const_array_view& x, const array_view& out, const pool_options& options,
          const array_view& indices) {
  const ArrayAxes axes(x);
  const Operand source = axes.operand(x, "x", Use::source), result = axes.operand(out, "out", Use::output),
                argmax = indices ? axes.operand(indices, "indices", Use::output) : Operand();
  impl::pooling::Problem problem = pooling_of(reduction, axes, out, "out", options, indices);
  problem.src = source.taken;
  problem.dst = result.taken;
  problem.sums_fit_f64 = problem.is_mean() && x.type == data_type::s64;
  if (problem.sums_fit_f64) check_sums(axes, x, problem);
  run(*primitive_for(problem, &source),
      {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}, {DNNL_ARG_WORKSPACE, argmax}});
}

void pool_gradient(algorithm reduction, const const_array_view& gradient, const array_view& of_x,
                   const pool_options& options, const const_array_view& indices) {
  const ArrayAxes axes(of_x);
  const Operand result = axes.operand(of_x, "of_x", Use::output), incoming = axes.gradient(gradient, result),
                argmax = indices ? axes.operand(indices, "indices", Use::input) : Operand();
  impl::pooling::Problem problem = pooling_of(reduction, axes, gradient, "gradient", options, indices);
  if (!problem.is_mean() && !indices) impl::refuse("indices: got none; expected those that the pooling gave");
  problem.propagation = prop_kind::backward_data;
  problem.src = result.taken;
  problem.dst = incoming.taken;
  problem.workspace = argmax.taken;
  run(*primitive_for(problem),
      {{DNNL_ARG_DIFF_SRC, result}, {DNNL_ARG_DIFF_DST, incoming}, {DNNL_ARG_WORKSPACE, argmax}});
}

}  // namespace stridewise
