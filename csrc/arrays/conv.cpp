// Convolving arrays.
#include <cmath>

#include "arrays/axes.hpp"
#include "arrays/cache.hpp"
#include "arrays/geometry.hpp"
#include "arrays/steps.hpp"
#include "arrays/strides.hpp"
#include "arrays/weights.hpp"
#include "base/arithmetic.hpp"
#include "tensor/names.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

/// The groups, output channels and windows that follow from the shapes of the source and the weights.
struct ConvLayer {
  ConvLayer(const ArrayAxes& axes, const const_array_view& x, const const_array_view& weight,
            const conv_options& options)
      : groups(options.groups),
        is_shared(std::ssize(weight.shape) == axes.rank()),
        is_transposed(options.transposed) {
    const memory::dims& shape = weight.shape;
    const int64_t channels = outputs = axes.channels();
    if (!is_shared && std::ssize(shape) != axes.rank() + 2) {
      refuse("weight: got the shape ", describe(shape), "; expected ", axes.rank() + 2, " axes, or ",
             axes.rank(), " spatial ones, for the layout '", spelling(x.layout), "'");
    }
    if (std::ranges::min(shape) < 1 || channels < 1)
      refuse("weight and x: got the shapes ", describe(shape), " and ", describe(x.shape),
             "; expected no empty axis but the batch");
    if (is_shared) {
      if (groups != 1 && groups != channels)
        refuse("groups: got ", groups, "; expected 1, as this weight filters every channel alike");
      groups = channels;
    } else {
      if (groups < 1 || shape[0] % groups != 0)
        refuse("groups: got ", groups, "; expected a divisor of the weight's first size, ", shape[0]);
      const int64_t others = checked_mul(shape[1], groups, "weight"),
                    inputs = is_transposed ? shape[0] : others;
      outputs = is_transposed ? others : shape[0];
      if (channels != inputs) {
        refuse("x: got the shape ", describe(x.shape), ", with ", channels, " channels where the weight ",
               describe(shape), " and groups=", groups, " take ", inputs);
      }
      if (!axes.has_channels() && outputs != 1)
        refuse("layout: got '", spelling(x.layout), "'; expected a c axis, as the weight gives ", outputs,
               " channels");
    }
    if (is_transposed && options.output_padding.empty())
      refuse("output_padding: got no value; expected one, or one per spatial axis");
    windows = fit(axes.spatial_sizes(), axes.rank(),
                  {std::span(shape).last(axes.rank()), options.stride, options.dilation, options.padding,
                   false, is_transposed ? options.output_padding : std::span<const int64_t>()});
  }

  /// As [groups,] outputs, inputs, spatial.
  [[nodiscard]] Operand weights(const const_array_view& array, const char* name, Use use) const {
    Operand result(array, name, use);
    result.rearrange([&](const Operand::Shape& own, TensorDesc& grouped) {
      const int added = is_shared ? 3 : 1;
      grouped.rank = own.rank + added;
      std::copy_n(own.dims.begin(), own.rank, grouped.dims.begin() + added);
      std::copy_n(own.strides.begin(), own.rank, grouped.strides.begin() + added);
      grouped.dims[0] = groups;
      if (is_shared) {
        grouped.dims[1] = grouped.dims[2] = 1;
        std::fill_n(grouped.strides.begin(), added, 0);
        return;
      }
      grouped.dims[1] /= groups;
      grouped.strides[0] = grouped.dims[1] * own.strides[0];
      if (!is_transposed) return;
      std::swap(grouped.dims[1], grouped.dims[2]);
      std::swap(grouped.strides[1], grouped.strides[2]);
    });
    if (groups == 1) {
      // Drop the groups axis, as users of the primitive classes do, so that both share stored plans.
      result.rearrange([](const Operand::Shape& own, TensorDesc& plain) {
        plain.rank = own.rank - 1;
        std::shift_left(plain.dims.begin(), plain.dims.end(), 1);
        std::shift_left(plain.strides.begin(), plain.strides.end(), 1);
      });
    }
    if (!is_shared || groups == 1) return result;
    if (use == Use::output) refuse(name, ": got a kernel alone; expected the axes of outputs and inputs too");
    result.taken = laid_out(result.given, row_major_order());
    return result;
  }

  [[nodiscard]] Operand bias(const const_array_view& array, const char* name, Use use) const {
    if (!array) return {};
    if (is_shared && use == Use::input && (array.shape.empty() || array.shape == memory::dims{1}))
      return {{array.data, array.type, {outputs}, "", {0}}, name, use};
    if (array.shape != memory::dims{outputs})
      refuse(name, ": got the shape ", describe(array.shape), "; expected [", outputs,
             "], one per output channel");
    return {array, name, use};
  }

  [[nodiscard]] convolution::Problem problem(prop_kind propagation, const conv_options& options) const {
    convolution::Problem result;
    result.propagation = propagation;
    result.deconvolution = is_transposed;
    result.method = convolution::method_of(options.algorithm, false);
    result.padding = options.padding_mode;
    set_windows(result, windows);
    return result;
  }

  int64_t groups, outputs;
  /// Whether one kernel filters every channel alike.
  bool is_shared, is_transposed;
  SpatialWindows windows;
};

struct ConvAccumulation {
  data_type type;
  /// Whether the sums are of integers, which only the direct schemes keep exact.
  bool are_exact;
};

ConvAccumulation accumulation_for(data_type x, data_type out, const Operand& weights, int64_t outputs,
                                  const Operand& bias, const conv_operands& operands) {
  const data_type type = needs_f64(x) || needs_f64(out) ? data_type::f64
                         : is_float(x) && x == out      ? x
                                                        : data_type::f32;
  if (is_float(x) || needs_f64(x)) return {type, !is_float(x)};
  const double gain =
      integer_gain(weights, outputs, operands.cache ? operands.cache->contents.get() : nullptr);
  if (gain < 0) return {type, false};
  // f32 holds every integer up to 2^24. Kernels add a residual partway through a deep sum, so a large one
  // would round the terms after it.
  const double largest = std::ldexp(gain, 8 * size_of(x)) + (operands.bias ? largest_magnitude(bias) : 0);
  return {largest <= 0x1p24 && !operands.residual ? type : data_type::f64, true};
}

/// A dense copy, and a view of it.
const_array_view copied(const const_array_view& array, const char* name, std::shared_ptr<void>& data) {
  if (!array) return {};
  const_array_view result(array.data, array.type, array.shape.empty() ? memory::dims{1} : array.shape, "",
                          array.strides);
  const TensorDesc given = desc_of(result, name), dense = laid_out(given, row_major_order());
  check_fits_memory(dense.sizes(), dense.type);
  data = allocate(std::max<int64_t>(span_bytes(dense), 1));
  copy_tensor(dense, data.get(), given, array.data);
  return {data.get(), array.type, array.shape};
}

void refuse_activation(const conv_options& options) {
  if (options.activation.function != algorithm::undef)
    refuse("activation: got one; expected none for a gradient");
}

}  // namespace
}  // namespace impl::arrays

using namespace impl::arrays;

memory::dims result_shape(const const_array_view& x, const const_array_view& weight,
                          const conv_options& options) {
  const ArrayAxes axes(x);
  const ConvLayer layer(axes, x, weight, options);
  return axes.shape(layer.outputs, outputs_of(layer.windows));
}

void conv(const const_array_view& x, const array_view& out, const conv_operands& operands,
          const conv_options& options) {
  impl::conv_then(x, out, operands, options, {});
}

void impl::conv_then(const const_array_view& x, const array_view& out, const conv_operands& operands,
                     const conv_options& options, const std::vector<ElementStep>& steps) {
  if (operands.cache && !operands.cache->contents)
    refuse("cache: got one that was moved from; expected a usable one");
  const ArrayAxes axes(x);
  const ConvLayer layer(axes, x, operands.weight, options);
  axes.check_shape(out, "out", layer.outputs, outputs_of(layer.windows));
  const Operand source = axes.operand(x, "x", Use::source), result = axes.operand(out, "out", Use::output);
  Operand weights = layer.weights(operands.weight, "weight", Use::input),
          bias = layer.bias(operands.bias, "bias", Use::input);
  const ConvAccumulation sums = accumulation_for(x.type, out.type, weights, layer.outputs, bias, operands);
  weights.convert_to(sums.type);
  if (operands.bias) bias.convert_to(sums.type == data_type::f64 ? sums.type : data_type::f32);

  impl::convolution::Problem problem = layer.problem(prop_kind::forward_inference, options);
  problem.src = source.taken;
  problem.dst = result.taken;
  problem.weights = weights.taken;
  problem.bias = bias.taken;
  if (operands.cache) problem.weights.format = impl::Format::any;
  if (sums.are_exact) problem.method = impl::convolution::Method::direct;
  PostOpChain chain(axes, sums.type, problem.attributes);
  if (operands.residual) {
    axes.check_shape(operands.residual, "residual", layer.outputs, outputs_of(layer.windows));
    // In place, the residual is a sum post-op, unless the primitive writes to a temporary copy of `out`.
    if (operands.residual.data == result.data && result.taken == result.given &&
        axes.operand(operands.residual, "residual", Use::input).given == result.given) {
      problem.attributes.post_ops.push_back({.kind = PostOp::Kind::sum, .alpha = 1, .operand = {}});
    } else {
      chain.add({{algorithm::binary_add}, operands.residual}, "residual");
    }
  }
  if (options.activation.function != algorithm::undef) chain.add({options.activation});
  for (const ElementStep& step : steps) chain.add(step);
  // The fast policy would treat a request for direct as auto.
  const SharedPrimitive primitive =
      primitive_for(problem, &source,
                    sums.are_exact ? impl::convolution::Policy::exact : impl::convolution::current_policy());
  if (operands.cache) {
    weights =
        packed(*operands.cache->contents, weights, layer.outputs,
               primitive->desc->find(DNNL_ARG_WEIGHTS)->desc, impl::isa_of(primitive->desc->choice.plan));
  }
  run(*primitive,
      {{DNNL_ARG_SRC, source}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_BIAS, bias}, {DNNL_ARG_DST, result}},
      chain.arguments());
}

Conv::Conv(const const_array_view& weight, const const_array_view& bias, conv_options options)
    : weight_(copied(weight, "weight", weight_data_)),
      bias_(copied(bias, "bias", bias_data_)),
      options_(std::move(options)) {}

void conv_gradient(const const_array_view& gradient, const array_view& of_x, const const_array_view& weight,
                   const conv_options& options) {
  refuse_activation(options);
  const ArrayAxes axes(of_x);
  const ConvLayer layer(axes, of_x, weight, options);
  axes.check_shape(gradient, "gradient", layer.outputs, outputs_of(layer.windows));
  const Operand result = axes.operand(of_x, "of_x", Use::output), incoming = axes.gradient(gradient, result);
  Operand weights = layer.weights(weight, "weight", Use::input);
  weights.convert_to(gradient.type);
  impl::convolution::Problem problem = layer.problem(prop_kind::backward_data, options);
  problem.src = result.taken;
  problem.dst = incoming.taken;
  problem.weights = weights.taken;
  run(*primitive_for(problem),
      {{DNNL_ARG_DIFF_SRC, result}, {DNNL_ARG_WEIGHTS, weights}, {DNNL_ARG_DIFF_DST, incoming}});
}

void conv_weight_gradients(const const_array_view& gradient, const const_array_view& x,
                           const array_view& of_weight, const array_view& of_bias,
                           const conv_options& options) {
  refuse_activation(options);
  const ArrayAxes axes(x);
  const ConvLayer layer(axes, x, of_weight, options);
  axes.check_shape(gradient, "gradient", layer.outputs, outputs_of(layer.windows));
  const Operand source = axes.operand(x, "x", Use::input), incoming = axes.gradient(gradient, source),
                weights = layer.weights(of_weight, "of_weight", Use::output),
                bias = layer.bias(of_bias, "of_bias", Use::output);
  impl::convolution::Problem problem = layer.problem(prop_kind::backward_weights, options);
  problem.src = source.taken;
  problem.dst = incoming.taken;
  problem.weights = weights.taken;
  problem.bias = bias.taken;
  run(*primitive_for(problem), {{DNNL_ARG_SRC, source},
                                {DNNL_ARG_DIFF_DST, incoming},
                                {DNNL_ARG_DIFF_WEIGHTS, weights},
                                {DNNL_ARG_DIFF_BIAS, bias}});
}

}  // namespace stridewise
