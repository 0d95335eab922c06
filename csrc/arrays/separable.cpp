// Filtering arrays an axis at a time.
#include <cmath>
#include <numeric>

#include "arrays/axes.hpp"
#include "arrays/cache.hpp"
#include "arrays/geometry.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

SpatialWindows windows_of(const ArrayAxes& axes, const separable_options& options) {
  if (std::ssize(options.kernels) != axes.rank())
    refuse("kernels: got ", options.kernels.size(), "; expected ", axes.rank(), ", one per spatial axis");
  Spatial taps{};
  for (int i = 0; i < axes.rank(); ++i) taps[i] = std::max<int64_t>(std::ssize(options.kernels[i]), 1);
  return fit(
      axes.spatial_sizes(), axes.rank(),
      {std::span(taps).first(axes.rank()), options.stride, std::array<int64_t, 1>{1}, options.padding});
}

/// As SciPy's: a sampled Gaussian, normalised to sum to 1.
std::vector<double> gaussian_kernel(double sigma, std::optional<int64_t> given_radius) {
  constexpr int64_t kWidest = (separable::kMostTaps - 1) / 2;
  if (!(sigma >= 0) || std::isinf(sigma) || (!given_radius && 4 * sigma > kWidest))
    refuse("sigma: got ", sigma, "; expected 0 to ", kWidest / 4, ", or more with a radius");
  const int64_t radius = given_radius ? *given_radius : std::llround(4 * sigma);
  if (radius < 0 || radius > kWidest) refuse("radius: got ", radius, "; expected 0 to ", kWidest);
  if (sigma <= 1e-15) return {};
  std::vector<double> kernel(2 * radius + 1);
  for (int64_t i = 0; i <= radius; ++i)
    kernel[radius - i] = kernel[radius + i] = std::exp(-0.5 / (sigma * sigma) * static_cast<double>(i * i));
  const double sum = std::accumulate(kernel.begin(), kernel.end(), 0.0);
  for (double& weight : kernel) weight /= sum;
  return kernel;
}

}  // namespace
}  // namespace impl::arrays

using namespace impl::arrays;

memory::dims result_shape(const const_array_view& x, const separable_options& options) {
  const ArrayAxes axes(x);
  return axes.shape(axes.channels(), outputs_of(windows_of(axes, options)));
}

void separable_conv(const const_array_view& x, const array_view& out, const separable_options& options) {
  const ArrayAxes axes(x);
  const SpatialWindows windows = windows_of(axes, options);
  axes.check_shape(out, "out", axes.channels(), outputs_of(windows));
  const Operand source = axes.operand(x, "x", Use::source), result = axes.operand(out, "out", Use::output);
  impl::separable::Problem problem;
  problem.src = source.taken;
  problem.dst = result.taken;
  problem.padding = options.padding_mode;
  set_kernels(problem, options.kernels);
  set_windows(problem, windows);
  run(*primitive_for(problem, &source), {{DNNL_ARG_SRC, source}, {DNNL_ARG_DST, result}});
}

void gaussian_blur(const const_array_view& x, const array_view& out, const gaussian_options& options) {
  const int rank = spatial_rank(x);
  const std::vector<double> sigmas = broadcast_to(options.sigma, rank, "sigma");
  const memory::dims radii =
      options.radius.empty() ? memory::dims() : broadcast_to(options.radius, rank, "radius");
  separable_options filter{.padding_mode = options.padding_mode};
  for (int i = 0; i < rank; ++i)
    filter.kernels.push_back(
        gaussian_kernel(sigmas[i], radii.empty() ? std::nullopt : std::optional(radii[i])));
  separable_conv(x, out, filter);
}

}  // namespace stridewise
