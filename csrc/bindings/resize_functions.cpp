// The native side of the functions that resize and filter.
#include <array>

#include "arguments.hpp"
#include "gil.hpp"
#include "layouts.hpp"

namespace stridewise::python {
namespace {

using py::handle;

algorithm filter_named(handle method) {
  using enum algorithm;
  constexpr std::array kFilters{resampling_linear, resampling_nearest, resampling_cubic,  resampling_lanczos,
                                resampling_area,   resampling_linear,  resampling_linear, resampling_cubic};
  return kFilters[choice(
      method, "method",
      {"linear", "nearest", "cubic", "lanczos", "area", "bilinear", "trilinear", "bicubic"})];
}

std::optional<bool> optional_flag(handle value, const char* name) {
  if (value.is_none()) return std::nullopt;
  py::detail::make_caster<bool> flag;
  if (!PyLong_Check(value.ptr()) && !flag.load(value, false)) refuse_type(name, value, "True, False or None");
  return truth(value);
}

/// The options that a resize shares with its gradient.
resize_options resize_conventions(int rank, handle scale, algorithm method, handle antialias,
                                  handle coordinates, handle match) {
  constexpr std::array kMatches{match_mode::pillow, match_mode::torch, match_mode::opencv};
  return {.method = method,
          .antialias = optional_flag(antialias, "antialias"),
          .coordinates = optional_member<coordinate_mode>(coordinates, "coordinates"),
          .match = match.is_none() ? match_mode::none
                                   : kMatches[choice(match, "match", {"pillow", "torch", "opencv"})],
          .scales = scale.is_none() ? std::vector<double>() : reals(scale, rank, "scale")};
}

std::vector<std::pair<double, double>> box_of(handle box, int rank) {
  if (box.is_none()) return {};
  const auto complain = [&] {
    refuse_value("box", box, "a (start, stop) pair for each of " + std::to_string(rank) + " spatial axes");
  };
  py::tuple axes = entries_of(box).value_or(py::tuple());
  if (rank == 1 && axes.size() == 2) axes = py::make_tuple(axes);
  if (std::ssize(axes) != rank) complain();
  std::vector<std::pair<double, double>> pairs;
  for (const handle axis : axes) {
    const py::tuple ends = entries_of(axis).value_or(py::tuple());
    if (ends.size() != 2) complain();
    pairs.emplace_back(real(py::object(ends[0]), "box"), real(py::object(ends[1]), "box"));
  }
  return pairs;
}

one_or_each<double> per_channel(handle value, const char* name) {
  if (value.is_none()) return {};
  const std::optional<py::tuple> entries = entries_of(value);
  if (!entries) return real(value, name);
  if (entries->empty()) refuse_value(name, value, "a number, or one for each channel");
  one_or_each<double> numbers;
  numbers.reserve(entries->size());
  for (const handle entry : *entries) numbers.push_back(real(entry, name));
  return numbers;
}

py::object resize_array(handle given, handle size, handle scale, handle method, handle antialias,
                        handle coordinates, handle rounding, handle cubic_a, handle edge, handle match,
                        handle box, handle alpha, handle mean, handle stddev, handle dtype, handle layout,
                        handle out_layout, handle out, handle integer_passes) {
  if (size.is_none() == scale.is_none())
    refuse(std::string("size and scale: got ") + (size.is_none() ? "neither" : "both") +
           "; expected exactly one");
  const algorithm filter = filter_named(method);
  const bool normalises = !mean.is_none() || !stddev.is_none(),
             selects = filter == algorithm::resampling_nearest && !normalises;
  Input x(given, "x", selects ? Accepts::anything : Accepts::numbers, false);
  const int rank = resolve_layout(x, layout, {size, scale});
  resize_options options = resize_conventions(rank, scale, filter, antialias, coordinates, match);
  options.rounding = optional_member<rounding_mode>(rounding, "rounding");
  if (!cubic_a.is_none()) options.cubic_a = real(cubic_a, "cubic_a");
  options.edge = optional_member<edge_mode>(edge, "edge");
  options.box = box_of(box, rank);
  options.alpha = optional_flag(alpha, "alpha").value_or(false);
  options.integer_passes = truth(integer_passes);
  options.mean = per_channel(mean, "mean");
  options.stddev = per_channel(stddev, "std");

  const py::dtype type = !dtype.is_none() ? dtype_named(dtype)
                         : normalises     ? py::dtype::of<float>()
                                          : x.array.dtype();
  const bool copies = selects && type.equal(x.array.dtype());
  if (selects && !copies) data_type_for(x.array.dtype(), "x", Accepts::numbers);
  const memory::dims shape =
      size.is_none() ? result_shape(x.view, options) : result_shape(x.view, integers(size, rank, "size"));
  Output result(
      out, "out",
      result_like(x.view, shape, copies ? x.view.type : data_type_for(type, "dtype", Accepts::numbers),
                  parse_layout(out_layout, "out_layout")),
      type);
  // Elements wider than any of the core's, such as complex128, are moved a word at a time.
  without_gil([&, words = (type.itemsize() + 7) / 8] {
    for (int word = 0; word < words; ++word) {
      resize(x.view, result.view, options);
      for (const void** data : {&x.view.data, &result.view.data}) *data = static_cast<const char*>(*data) + 8;
    }
  });
  return result.finish();
}

void resize_array_gradient(handle given, handle of_x, handle layout, handle scale, handle method,
                           handle antialias, handle coordinates, handle match) {
  const Input gradient(given, "gradient", Accepts::numbers);
  const Output result(of_x, "of_x", parse_layout(layout));
  const resize_options options = resize_conventions(spatial_rank(result.view), scale, filter_named(method),
                                                    antialias, coordinates, match);
  without_gil([&] { resize_gradient(gradient.view, result.view, options); });
  result.finish();
}

Output filter_output(const Input& x, const memory::dims& shape, handle dtype, handle out) {
  const py::dtype type = dtype.is_none() ? x.array.dtype() : dtype_named(dtype);
  return {out, "out", result_like(x.view, shape, data_type_for(type, "dtype", Accepts::numbers)), type};
}

std::vector<std::vector<double>> kernels_of(handle kernels) {
  const std::optional<py::tuple> entries = entries_of(kernels);
  if (!entries) refuse_type("kernels", kernels, "a 1-D kernel, or None, for each spatial axis");
  std::vector<std::vector<double>> all;
  for (const handle entry : *entries) {
    std::vector<double>& weights = all.emplace_back();
    if (entry.is_none()) continue;
    const py::array_t<double, py::array::c_style | py::array::forcecast> kernel(
        Input(entry, "kernels", Accepts::uint64).array);
    // OpenCV makes its kernels as columns.
    const bool is_column = kernel.ndim() == 2 && kernel.shape(1) == 1;
    if ((kernel.ndim() != 1 && !is_column) || kernel.size() == 0)
      refuse_value("kernels", entry, "a 1-D kernel, or None, for each spatial axis");
    weights.assign(kernel.data(), kernel.data() + kernel.size());
  }
  return all;
}

py::object separable_conv_array(handle given, handle kernels, handle stride, handle pad, handle mode,
                                handle dtype, handle layout, handle out) {
  Input x(given, "x", Accepts::numbers);
  separable_options options{.kernels = kernels_of(kernels),
                            .padding_mode = member<padding_mode>(mode, "padding_mode")};
  const int rank = resolve_layout(x, layout, {kernels});
  options.stride = integers(stride, rank, "stride");
  options.padding = padding_of(pad, rank);
  const Output result = filter_output(x, result_shape(x.view, options), dtype, out);
  without_gil([&] { separable_conv(x.view, result.view, options); });
  return result.finish();
}

py::object gaussian_blur_array(handle given, handle sigma, handle radius, handle mode, handle dtype,
                               handle layout, handle out) {
  Input x(given, "x", Accepts::numbers);
  const int rank = resolve_layout(x, layout, {sigma, radius});
  const gaussian_options options{reals(sigma, rank, "sigma"),
                                 radius.is_none() ? per_axis() : integers(radius, rank, "radius", 0),
                                 member<padding_mode>(mode, "padding_mode")};
  const Output result = filter_output(x, x.view.shape, dtype, out);
  without_gil([&] { gaussian_blur(x.view, result.view, options); });
  return result.finish();
}

}  // namespace

void define_resize_functions(const Scope& module) {
  module
      .function("_resize", resize_array,
                "x, size=None, scale=None, method='linear', antialias=None, coordinates=None, rounding=None, "
                "cubic_a=None, edge=None, "
                "match=None, box=None, alpha=None, mean=None, std=None, dtype=None, layout=None, "
                "out_layout=None, out=None, integer_passes=None")
      .function(
          "_resize_gradient", resize_array_gradient,
          "gradient, of_x, layout, scale=None, method='linear', antialias=None, coordinates=None, match=None")
      .function("_separable_conv", separable_conv_array,
                "x, kernels, stride, padding, padding_mode, dtype, layout, out")
      .function("_gaussian_blur", gaussian_blur_array, "x, sigma, radius, padding_mode, dtype, layout, out");
}

}  // namespace stridewise::python
