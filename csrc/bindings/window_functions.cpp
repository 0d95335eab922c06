// The native side of the functions that pool and convolve.
#include <array>

#include "arguments.hpp"
#include "fusion.hpp"
#include "gil.hpp"
#include "layouts.hpp"

namespace stridewise::python {
namespace {

using py::handle;

pool_options windows_of(int rank, handle kernel, handle stride, handle pad, handle dilation,
                        handle ceil_mode) {
  return {integers(kernel, rank, "kernel"), stride.is_none() ? per_axis() : integers(stride, rank, "stride"),
          padding_of(pad, rank), integers(dilation, rank, "dilation"), truth(ceil_mode)};
}

std::vector<memory::dims> fitted_windows(const DimList& inputs, handle kernel, handle stride, handle pad,
                                         handle dilation, handle ceil_mode, handle output_padding) {
  const auto rank = static_cast<int>(inputs.size());
  const window_geometry fitted = fit_windows(
      inputs, windows_of(rank, kernel, stride, pad, dilation, ceil_mode),
      output_padding.is_none() ? per_axis() : integers(output_padding, rank, "output_padding", 0));
  return {fitted.outputs, fitted.kernel, fitted.stride, fitted.dilation, fitted.before, fitted.after};
}

Input pooled_input(handle x, algorithm reduction) {
  // Max and min select one of their inputs, so they are valid for palette indices and booleans.
  const bool selects = reduction == algorithm::pooling_max || reduction == algorithm::pooling_min;
  return {x, "x", selects ? Accepts::booleans : Accepts::int64, !selects};
}

/// `indices` is True for new ones, an array to fill, or False.
py::object run_pool(const Input& x, algorithm reduction, const memory::dims& shape,
                    const pool_options& options, handle indices, handle out) {
  const Output result(out, "out", result_like(x.view, shape, x.view.type), x.array.dtype());
  std::optional<Output> argmax;
  if (indices.ptr() != Py_False)
    argmax.emplace(indices.ptr() == Py_True ? py::none() : indices, "indices",
                   result_like(x.view, shape, data_type::s64), py::dtype::of<int64_t>());
  without_gil([&] { pool(reduction, x.view, result.view, options, argmax ? argmax->view : array_view()); });
  return argmax ? py::make_tuple(result.finish(), argmax->finish()) : result.finish();
}

py::object pool_array(handle given, algorithm reduction, handle kernel, handle stride, handle pad,
                      handle dilation, handle ceil_mode, handle mode, handle indices, handle layout,
                      handle out) {
  Input x = pooled_input(given, reduction);
  pool_options options = windows_of(resolve_layout(x, layout, {kernel, stride, pad, dilation}), kernel,
                                    stride, pad, dilation, ceil_mode);
  options.padding_mode = optional_member<padding_mode>(mode, "padding_mode");
  return run_pool(x, reduction, result_shape(x.view, options), options, indices, out);
}

py::object adaptive_pool_array(handle given, algorithm reduction, handle size, handle indices, handle layout,
                               handle out) {
  Input x = pooled_input(given, reduction);
  const int rank = resolve_layout(x, layout, {size});
  return run_pool(x, reduction, result_shape(x.view, integers(size, rank, "size")), {}, indices, out);
}

void pool_array_gradient(handle given, handle of_x, algorithm reduction, handle layout, handle indices,
                         handle kernel, handle stride, handle pad, handle dilation, handle ceil_mode) {
  const Input gradient(given, "gradient", Accepts::numbers);
  const OptionalInput argmax(indices, "indices", Accepts::int64);
  const Output result(of_x, "of_x", parse_layout(layout));
  const pool_options options =
      kernel.is_none() ? pool_options()
                       : windows_of(spatial_rank(result.view), kernel, stride, pad, dilation, ceil_mode);
  without_gil([&] { pool_gradient(reduction, gradient.view, result.view, options, argmax.view); });
  result.finish();
}

activation activation_of(handle value) {
  if (value.is_none()) return {};
  using enum algorithm;
  const std::optional<py::tuple> entries = entries_of(value);
  const py::tuple parts = entries && !entries->empty() ? *entries : py::tuple(py::make_tuple(value));
  // Each with the number of parameters (alpha, then beta) that the caller gives.
  constexpr std::array<std::pair<activation, size_t>, 9> kActivations{{{{eltwise_relu}, 0},
                                                                       {{eltwise_clamp, 0, 6}, 0},
                                                                       {{eltwise_gelu_erf}, 0},
                                                                       {{eltwise_swish, 1}, 0},
                                                                       {{eltwise_hardswish, 1.0 / 6, 0.5}, 0},
                                                                       {{eltwise_logistic}, 0},
                                                                       {{eltwise_tanh}, 0},
                                                                       {{eltwise_relu}, 1},
                                                                       {{eltwise_clamp}, 2}}};
  auto [result, numbers] = kActivations[choice(
      py::object(parts[0]), "activation",
      {"relu", "relu6", "gelu", "silu", "hardswish", "sigmoid", "tanh", "leaky_relu", "clip"})];
  if (parts.size() != numbers + 1)
    refuse_value("activation", value, "a name, ('leaky_relu', slope) or ('clip', low, high)");
  if (numbers > 0) result.alpha = real(py::object(parts[1]), "activation");
  if (numbers > 1) result.beta = real(py::object(parts[2]), "activation");
  if (numbers > 1 && !(result.alpha <= result.beta)) refuse_value("activation", value, "low <= high");
  return result;
}

algorithm method_named(handle name) {
  using enum algorithm;
  return std::array{convolution_auto, convolution_direct,
                    convolution_winograd}[choice(name, "algorithm", {"auto", "direct", "winograd"})];
}

/// An `output_padding` other than None makes the convolution transposed.
conv_options conv_geometry(int rank, handle stride, handle pad, handle dilation, int64_t groups,
                           handle output_padding) {
  return {.stride = integers(stride, rank, "stride"),
          .padding = padding_of(pad, rank),
          .dilation = integers(dilation, rank, "dilation"),
          .groups = groups,
          .transposed = !output_padding.is_none(),
          .output_padding =
              output_padding.is_none() ? per_axis() : integers(output_padding, rank, "output_padding", 0)};
}

constexpr const char* kCacheName = "stridewise.weight_cache";

const weight_cache* cache_in(handle capsule) {
  return capsule.is_none() ? nullptr : &capsule_contents<const weight_cache>(capsule, kCacheName);
}

/// The arguments of a convolution that do not depend on its input. A `Conv` reads them once.
class ParsedConv {
 public:
  ParsedConv(handle weight, handle bias, handle groups, handle mode, handle function, handle method,
             handle dtype, handle cache)
      : weight_(weight, "weight", Accepts::uint64),
        bias_(bias, "bias", Accepts::uint64),
        cache_(py::reinterpret_borrow<py::object>(cache)),
        operands_{weight_.view, bias_.view, {}, cache_in(cache)},
        groups_(integer(groups, "groups")),
        mode_(member<padding_mode>(mode, "padding_mode")),
        activation_(activation_of(function)),
        method_(method_named(method)) {
    if (!dtype.is_none()) data_type_for(dtype_.emplace(dtype_named(dtype)), "dtype", Accepts::numbers);
  }

  /// The geometry is read in each call, since the number of spatial axes may depend on `x`.
  py::object run(Input& x, handle stride, handle pad, handle dilation, handle layout, handle residual,
                 handle out, handle output_padding, handle given_steps) const {
    conv_options options =
        conv_geometry(resolve_layout(x, layout, weight_), stride, pad, dilation, groups_, output_padding);
    options.padding_mode = mode_, options.activation = activation_, options.algorithm = method_;
    OptionalInput addend(residual, "residual", Accepts::uint64);
    memory::dims shape;
    try {
      shape = result_shape(x.view, weight_.view, options);
    } catch (const error& failure) {
      const std::string message = failure.what();
      if (!layout.is_none() || !message.starts_with("x: got the shape")) throw;
      refuse(message + layout_advice(x.view.shape.size()));
    }
    const py::dtype type = dtype_ ? *dtype_ : x.has_integers ? py::dtype::of<float>() : x.array.dtype();
    const data_type element = data_type_for(type, "dtype", Accepts::numbers);
    // A given `out` brings its own strides.
    const Output result(out, "out",
                        out.is_none() ? result_like(x.view, shape, element)
                                      : array_view(nullptr, element, std::move(shape), x.view.layout),
                        type);
    // Copying the operands allocates, so only a call with a residual does.
    std::optional<conv_operands> with_residual;
    if (addend.view) with_residual.emplace(operands_).residual = std::move(addend.view);
    const conv_operands& operands = with_residual ? *with_residual : operands_;
    const ElementSteps steps(given_steps);
    without_gil([&] { impl::conv_then(x.view, result.view, operands, options, steps.list); });
    return result.finish();
  }

 private:
  /// These three keep alive what `operands_` points to.
  Input weight_;
  OptionalInput bias_;
  py::object cache_;
  conv_operands operands_;
  int64_t groups_;
  padding_mode mode_;
  activation activation_;
  algorithm method_;
  std::optional<py::dtype> dtype_;
};

constexpr const char* kLayerName = "stridewise.layer";

py::object make_layer(handle weight, handle bias, handle groups, handle mode, handle function, handle method,
                      handle dtype, handle cache) {
  return owning_capsule(new ParsedConv(weight, bias, groups, mode, function, method, dtype, cache),
                        kLayerName);
}

py::object run_layer(handle layer, handle given, handle stride, handle pad, handle dilation, handle layout,
                     handle residual, handle out) {
  Input x(given, "x", Accepts::uint64);
  return capsule_contents<const ParsedConv>(layer, kLayerName)
      .run(x, stride, pad, dilation, layout, residual, out, Py_None, Py_None);
}

py::object conv_array(handle given, handle weight, handle bias, handle stride, handle pad, handle dilation,
                      handle groups, handle mode, handle function, handle method, handle dtype, handle layout,
                      handle residual, handle out, handle output_padding, handle cache, handle steps) {
  Input x(given, "x", Accepts::uint64);
  return ParsedConv(weight, bias, groups, mode, function, method, dtype, cache)
      .run(x, stride, pad, dilation, layout, residual, out, output_padding, steps);
}

/// Each result may be None.
void conv_array_gradients(handle given, handle given_x, handle given_weight, handle of_x, handle of_weight,
                          handle of_bias, handle layout, handle stride, handle pad, handle dilation,
                          handle groups, handle output_padding) {
  Input x(given_x, "x", Accepts::numbers);
  const Input gradient(given, "gradient", Accepts::numbers), weight(given_weight, "weight", Accepts::numbers);
  const conv_options options = conv_geometry(resolve_layout(x, layout, weight), stride, pad, dilation,
                                             integer(groups, "groups"), output_padding);
  if (!of_x.is_none()) {
    const Output result(of_x, "of_x", x.view.layout);
    without_gil([&] { conv_gradient(gradient.view, result.view, weight.view, options); });
    result.finish();
  }
  if (of_weight.is_none()) return;
  const Output weights(of_weight, "of_weight");
  std::optional<Output> bias;
  if (!of_bias.is_none()) bias.emplace(of_bias, "of_bias");
  without_gil([&] {
    conv_weight_gradients(gradient.view, x.view, weights.view, bias ? bias->view : array_view(), options);
  });
  weights.finish();
  if (bias) bias->finish();
}

}  // namespace

void define_window_functions(const Scope& module) {
  module
      .function("_pool", pool_array,
                "x, reduction, kernel, stride=None, padding=0, dilation=1, ceil_mode=False, "
                "padding_mode=None, indices=False, layout=None, out=None")
      .function("_adaptive_pool", adaptive_pool_array,
                "x, reduction, size, indices=False, layout=None, out=None")
      .function("_pool_gradient", pool_array_gradient,
                "gradient, of_x, reduction, layout, indices=None, kernel=None, stride=None, padding=0, "
                "dilation=1, ceil_mode=False",
                "Without a kernel, that of an adaptive pooling.")
      .function(
          "_conv", conv_array,
          "x, weight, bias=None, stride=1, padding=0, dilation=1, groups=1, padding_mode='zeros', "
          "activation=None, algorithm='auto', "
          "dtype=None, layout=None, residual=None, out=None, output_padding=None, cache=None, steps=None",
          "With an `output_padding`, the transposed convolution.")
      .function("_conv_gradients", conv_array_gradients,
                "gradient, x, weight, of_x, of_weight, of_bias, layout, stride=1, padding=0, dilation=1, "
                "groups=1, output_padding=None")
      .function("_layer", make_layer,
                "weight, bias, groups, padding_mode, activation, algorithm, dtype, cache")
      .function("_run_layer", run_layer, "layer, x, stride, padding, dilation, layout, residual, out")
      .function(
          "_weight_cache", []() { return owning_capsule(new weight_cache, kCacheName); }, "",
          "Keeps the packed forms of one set of weights, which must never change.")
      .function(
          "_packed_forms", [](handle cache) { return cache.is_none() ? 0 : cache_in(cache)->size(); },
          "cache")
      .function("_windows", fitted_windows,
                "inputs, kernel, stride, padding, dilation, ceil_mode, output_padding")
      .function(
          "_integers",
          [](handle value, uint8_t rank, const std::string& name) -> memory::dims {
            const per_axis numbers = integers(value, rank, name.c_str());
            return numbers.size() == 1 ? memory::dims(rank, numbers[0]) : memory::dims(numbers);
          },
          "value, rank, name")
      .function(
          "_activation",
          [](handle value) {
            const auto [function, alpha, beta] = activation_of(value);
            return std::tuple(function, alpha, beta);
          },
          "activation", "Its algorithm, alpha and beta.")
      .function("clear_cache", clear_cache, "",
                "Forgets the plans that the functions have made. A `Conv` keeps its packed weights.");
}

}  // namespace stridewise::python
