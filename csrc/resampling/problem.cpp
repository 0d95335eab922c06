#include "resampling/problem.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <utility>

#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::resampling {
namespace {

struct Scaled {
  int64_t size;
  /// Whether the scale just stands for that size.
  bool whole;
};

Scaled scale_size(double size, double scale, int axis, const char* name) {
  const double product = size * scale;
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
TensorDesc scaled_shape(const Problem& problem, std::span<const Real> scales, const char* name) {
  const TensorDesc& src = problem.src;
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
    dst.dims[axis] =
        scale_size(problem.length(axis + 3 - src.rank), scales[axis - 2], axis + 3 - src.rank, name).size;
  }
  return dst;
}

void validate_scales(Problem& problem) {
  const Spatial outputs = spatial_sizes(problem.dst, problem.dst.rank - 2);
  for (int axis = 0; axis < 3; ++axis) {
    double& scale = problem.scales[axis];
    const Scaled scaled =
        scale == 0 ? Scaled{outputs[axis], true} : scale_size(problem.length(axis), scale, axis, "scales");
    if (scaled.size != outputs[axis]) {
      refuse("dst: got a ", axis_name(axis), " of ", outputs[axis], "; expected ", scaled.size, ", from ",
             problem.length(axis), " and scales of ", scale);
    }
    // Pillow knows only sizes.
    if (scaled.whole || axis < 5 - problem.src.rank || problem.match == match_mode::pillow) scale = 0;
    if (scale == 0 || problem.box_stop[axis] == 0) continue;
    // The box that the outputs cover gives the scale's coordinates.
    const double covered = static_cast<double>(outputs[axis]) / std::exchange(scale, 0);
    if (problem.coordinates == coordinate_mode::half_pixel_symmetric)
      problem.box_start[axis] += (problem.length(axis) - covered) / 2;
    problem.box_stop[axis] = std::min(problem.box_start[axis] + covered, problem.box_stop[axis]);
  }
}

void check_box(int axis, double start, double stop, int64_t size) {
  if (!(start >= 0 && start < stop && stop <= static_cast<double>(size))) {
    refuse(std::setprecision(15), "box: got (", start, ", ", stop, ") for a ", axis_name(axis), " of ", size,
           "; expected 0 <= start < stop <= ", size);
  }
}

void validate_box(Problem& problem) {
  const Spatial sizes = spatial_sizes(problem.src, problem.src.rank - 2);
  for (int axis = 0; axis < 3; ++axis) {
    double &start = problem.box_start[axis], &stop = problem.box_stop[axis];
    if (start == 0 && stop == 0) continue;
    const auto size = static_cast<double>(sizes[axis]);
    check_box(axis, start, stop, sizes[axis]);
    if (problem.match == match_mode::pillow) {
      start = static_cast<float>(start), stop = std::min<double>(static_cast<float>(stop), size);
      check_box(axis, start, stop, sizes[axis]);
    }
    if (start == 0 && stop == size) stop = 0;
    if (stop != 0 && axis < 5 - problem.src.rank)
      refuse("box: got one for the ", axis_name(axis), "; expected none, as src lacks it");
  }
}

void validate_pictures(Problem& problem) {
  using enum data_type;
  const data_type type = problem.src.type;
  if (problem.alpha && problem.src.dims[1] < 2)
    refuse("alpha: got it with ", problem.src.dims[1], " channel; expected colours, and then opacity");
  if (problem.integer_passes &&
      (problem.match != match_mode::pillow || (type != u8 && type != u16 && type != s32) ||
       (problem.alpha && type != u8))) {
    refuse("integer_passes: got them for ", name_of(type), " and match ", name_of(problem.match),
           "; expected match pillow, and u8 or, without alpha, u16 or s32");
  }
  if (type == u8 && problem.dst.type == u8) problem.integer_passes = false;
  if (!is_forward(problem.propagation) && (problem.has_box() || problem.alpha || problem.integer_passes))
    decline("hint: got a resampling with a box, alpha or integer passes; expected one that has a gradient");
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
    if (static_cast<double>(problem.dst.dims[axis]) > problem.length(axis + 3 - problem.src.rank)) {
      refuse("dst: got sizes ", describe(problem.dst.sizes()), " from ", describe(problem.src.sizes()),
             "; expected no axis to grow, as the area filter of match opencv only shrinks");
    }
  }
}

}  // namespace

double Problem::length(int axis) const {
  if (box_stop[axis] == 0) return static_cast<double>(spatial_sizes(src, src.rank - 2)[axis]);
  const double exact = box_stop[axis] - box_start[axis];
  return match == match_mode::pillow ? static_cast<float>(exact) : exact;
}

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
  problem.alpha = options.alpha;
  problem.integer_passes = options.integer_passes;

  if (!options.box.empty()) {
    check_data(problem.src, "src");
    const int rank = problem.src.rank - 2;
    if (std::ssize(options.box) != rank)
      refuse("box: got ", options.box.size(), " pairs; expected ", rank, ", one per spatial axis");
    for (int axis = 3 - rank; const auto& [start, stop] : options.box) {
      check_box(axis, start, stop, problem.src.dims[axis + rank - 1]);
      problem.box_start[axis] = start;
      problem.box_stop[axis++] = stop;
    }
    validate_box(problem);
  }
  if (options.scales.empty()) return;
  const TensorDesc scaled = scaled_shape<double>(problem, options.scales, "scales");
  if (!problem.dst.present()) problem.dst = scaled;
  std::ranges::copy(options.scales, problem.scales.end() - std::ssize(options.scales));
}

void set_factors(Problem& problem, std::span<const float> factors) {
  if (!problem.dst.present()) problem.dst = scaled_shape(problem, factors, "factors");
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
  problem.box_start = forward.box_start;
  problem.box_stop = forward.box_stop;
  problem.alpha = forward.alpha;
  problem.integer_passes = forward.integer_passes;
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
  validate_box(problem);
  validate_scales(problem);
  validate_pictures(problem);
  if (problem.match != match_mode::none) apply_match(problem);

  const bool forward = is_forward(problem.propagation);
  impl::validate(
      problem.attributes, problem.dst,
      {.primitive = forward ? "resampling" : "backward resampling", .sum = forward, .functions = forward});
}

}  // namespace stridewise::impl::resampling
