#include "resampling/problem.hpp"

#include <algorithm>
#include <cmath>

#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::resampling {
namespace {

struct Scaled {
  int64_t size;
  /// Whether the scale just stands for that size.
  bool whole;
};

Scaled scale_size(int64_t size, double scale, int axis, const char* name) {
  const double product = static_cast<double>(size) * scale;
  const double nearest = std::round(product);
  // A ratio of sizes that went through f32 must still give its size.
  const bool whole = std::abs(product - nearest) <= std::min(0x1p-22 * product, 0x1p-8);
  const double result = whole ? nearest : std::floor(product);
  if (!(result >= 1 && result <= kMaxExtent)) {
    refuse(name, ": got ", scale, " for a ", axis_name(axis), " of ", size,
           "; expected a scale that gives 1 to ", kMaxExtent, " outputs");
  }
  return {static_cast<int64_t>(result), whole};
}

/// An `any` destination of the source's type.
template <class Real>
TensorDesc scaled_shape(const TensorDesc& src, std::span<const Real> scales, const char* name) {
  check_data(src, "src");
  if (std::ssize(scales) != src.rank - 2) {
    refuse(name, ": got ", scales.size(), " values; expected ", src.rank - 2, ", one per spatial axis");
  }
  TensorDesc dst;
  dst.rank = src.rank;
  dst.type = src.type;
  dst.format = Format::any;
  dst.dims = src.dims;
  for (int axis = 2; axis < src.rank; ++axis) {
    dst.dims[axis] = scale_size(src.dims[axis], scales[axis - 2], axis + 3 - src.rank, name).size;
  }
  return dst;
}

void validate_scales(Problem& problem) {
  const Spatial inputs = spatial_sizes(problem.src, problem.src.rank - 2);
  const Spatial outputs = spatial_sizes(problem.dst, problem.dst.rank - 2);
  for (int axis = 0; axis < 3; ++axis) {
    double& scale = problem.scales[axis];
    const Scaled scaled =
        scale == 0 ? Scaled{outputs[axis], true} : scale_size(inputs[axis], scale, axis, "scales");
    if (scaled.size != outputs[axis]) {
      refuse("dst: got a ", axis_name(axis), " of ", outputs[axis], "; expected ", scaled.size, ", from ",
             inputs[axis], " and scales of ", scale);
    }
    // Pillow knows only sizes.
    if (scaled.whole || axis < 5 - problem.src.rank || problem.match == match_mode::pillow) scale = 0;
  }
}

template <class Enum>
void check_enum(const char* name, Enum value, Enum last) {
  if (value < Enum{} || value > last) {
    refuse(name, ": got ", name_of(value), "; expected one of ", name_of(Enum{}), " to ", name_of(last));
  }
}

void apply_match(Problem& problem) {
  const bool pillow = problem.match == match_mode::pillow;
  if (problem.match != match_mode::torch) problem.antialias = pillow;
  problem.edge = problem.antialias ? edge_mode::renormalize : edge_mode::clamp;
  problem.cubic_a = problem.antialias ? -0.5 : -0.75;
  const bool truncates = problem.filter == algorithm::resampling_nearest && !pillow;
  problem.coordinates = truncates ? coordinate_mode::asymmetric : coordinate_mode::half_pixel;
  problem.rounding = truncates ? rounding_mode::floor : rounding_mode::half_up;

  if (problem.match == match_mode::torch && problem.filter == algorithm::resampling_lanczos &&
      !problem.antialias) {
    refuse("antialias: got false; expected true, as match torch has lanczos only with antialias");
  }
  if (problem.match != match_mode::opencv || problem.filter != algorithm::resampling_area) return;
  for (int axis = 2; axis < problem.src.rank; ++axis) {
    if (problem.dst.dims[axis] > problem.src.dims[axis]) {
      refuse("dst: got sizes ", describe(problem.dst.sizes()), " from ", describe(problem.src.sizes()),
             "; expected no axis to grow, as the area filter of match opencv only shrinks");
    }
  }
}

}  // namespace

void set_options(Problem& problem, const resampling_options& options) {
  problem.match = options.match;
  const auto take = [&](const char* name, const auto& option, auto& field, bool decided) {
    if (!option) return;
    if (decided)
      refuse(name, ": got a value; expected none, as match ", name_of(options.match), " decides it");
    field = *option;
  };
  const bool matching = options.match != match_mode::none;
  take("antialias", options.antialias, problem.antialias, matching && options.match != match_mode::torch);
  problem.edge = problem.antialias ? edge_mode::renormalize : edge_mode::clamp;
  take("coordinates", options.coordinates, problem.coordinates, matching);
  take("rounding", options.rounding, problem.rounding, matching);
  take("cubic_a", options.cubic_a, problem.cubic_a, matching);
  take("edge", options.edge, problem.edge, matching);

  if (options.scales.empty()) return;
  const TensorDesc scaled = scaled_shape<double>(problem.src, options.scales, "scales");
  if (!problem.dst.present()) problem.dst = scaled;
  std::ranges::copy(options.scales, problem.scales.end() - std::ssize(options.scales));
}

void set_factors(Problem& problem, std::span<const float> factors) {
  if (!problem.dst.present()) problem.dst = scaled_shape(problem.src, factors, "factors");
}

void follow(Problem& problem, const Problem& forward) {
  if (problem.filter != forward.filter) {
    refuse("algorithm: got ", name_of(problem.filter), "; expected the hint's ", name_of(forward.filter));
  }
  check_hinted(problem.src, forward.src, "diff_src");
  check_hinted(problem.dst, forward.dst, "diff_dst");
  problem.antialias = forward.antialias;
  problem.coordinates = forward.coordinates;
  problem.rounding = forward.rounding;
  problem.edge = forward.edge;
  problem.cubic_a = forward.cubic_a;
  problem.match = forward.match;
  problem.scales = forward.scales;
}

void validate(Problem& problem) {
  using enum algorithm;
  const algorithm filter = problem.filter;
  if (filter != resampling_nearest && filter != resampling_linear &&
      (filter < resampling_cubic || filter > resampling_area)) {
    refuse("algorithm: got ", name_of(filter),
           "; expected resampling_nearest, _linear, _cubic, _lanczos or _area");
  }
  validate_channelwise(problem.src, problem.dst, problem.propagation, filter == resampling_nearest);
  check_enum("coordinates", problem.coordinates, coordinate_mode::half_pixel_symmetric);
  check_enum("rounding", problem.rounding, rounding_mode::ceil);
  check_enum("edge", problem.edge, edge_mode::renormalize);
  check_enum("match", problem.match, match_mode::opencv);
  if (!std::isfinite(problem.cubic_a)) refuse("cubic_a: got ", problem.cubic_a, "; expected a finite number");
  validate_scales(problem);
  if (problem.match != match_mode::none) apply_match(problem);

  const bool forward = is_forward(problem.propagation);
  impl::validate(
      problem.attributes, problem.dst,
      {.primitive = forward ? "resampling" : "backward resampling", .sum = forward, .functions = forward});
}

}  // namespace stridewise::impl::resampling
