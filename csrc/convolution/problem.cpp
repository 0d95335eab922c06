#include "convolution/problem.hpp"

#include <algorithm>

#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::convolution {
namespace {

bool reads_weights(const Problem& problem) {
  return is_forward(problem.propagation) || problem.propagation == prop_kind::backward_data;
}

bool is_grouped(const Problem& problem) { return problem.weights.rank > problem.src.rank; }

/// Weights of f32 or f64 take any source that they can hold, a job at a time, and give any type.
bool converts_source(const Problem& problem) {
  return is_forward(problem.propagation) &&
         (problem.weights.type == data_type::f64 ||
          (problem.weights.type == data_type::f32 && !needs_f64(problem.src.type)));
}

bool is_quantised(const Problem& problem) {
  const bool has_bytes = problem.input().type == data_type::u8 || problem.input().type == data_type::s8;
  return reads_weights(problem) && has_bytes && !converts_source(problem);
}

/// Spatial, inputs, groups, outputs: the order in which the weight gradient is computed.
AxisOrder gradient_order(const Problem& problem) {
  const int rank = problem.weights.rank;
  const int channel_axes = is_grouped(problem) ? 3 : 2;
  AxisOrder order = row_major_order();
  std::rotate(order.begin(), order.begin() + channel_axes - 1, order.begin() + channel_axes);
  std::rotate(order.begin(), order.begin() + channel_axes, order.begin() + rank);
  return order;
}

void validate_weights(Problem& problem, const TensorNames& names) {
  TensorDesc& weights = problem.weights;
  impl::validate(weights, names.weights);
  if ((weights.rank != problem.src.rank && weights.rank != problem.src.rank + 1) || is_empty(weights)) {
    refuse(names.weights, ": got ", describe(weights), "; expected [groups,] outputs, inputs and ",
           problem.src.rank - 2, " spatial axes, none of them empty");
  }
  const int first = is_grouped(problem) ? 1 : 0;
  const int64_t groups = first == 1 ? weights.dims[0] : 1;
  const auto check_channels = [&](const TensorDesc& data, const char* name, int64_t per_group) {
    if (data.dims[1] != groups * per_group) {
      refuse(name, ": got ", data.dims[1], " channels; expected ", groups * per_group, ", as ", names.weights,
             " has sizes ", describe(weights.sizes()), first == 1 ? " (groups, " : " (",
             "outputs, inputs, kernel)");
    }
  };
  check_channels(problem.src, names.src, weights.dims[first + 1]);
  check_channels(problem.dst, names.dst, weights.dims[first]);
  if (reads_weights(problem)) return;
  if (weights.format == Format::packed)
    refuse(names.weights, ": got packed weights; expected strides or any");
  if (weights.format == Format::any) weights = dense_desc(weights, gradient_order(problem));
}

void validate_bias(Problem& problem, const TensorNames& names) {
  TensorDesc& bias = problem.bias;
  impl::validate(bias, names.bias);
  if (!bias.present() && problem.propagation != prop_kind::backward_bias) return;
  if (problem.propagation == prop_kind::backward_data)
    refuse("bias: got one; expected none in backward_data");
  if (bias.rank != 1 || bias.dims[0] != problem.dst.dims[1] || bias.format == Format::packed) {
    refuse(names.bias, ": got ", describe(bias), "; expected sizes [", problem.dst.dims[1],
           "], one per channel of ", names.dst);
  }
  if (bias.format == Format::any) bias = dense_desc(bias, row_major_order());
}

void check_types(const Problem& problem, const TensorNames& names) {
  const bool quantised = is_quantised(problem);
  const auto check_result = [&](const TensorDesc& desc, const char* name) {
    using enum data_type;
    const data_type type = desc.type;
    if (!desc.present() ||
        (quantised ? (is_float(type) && type != f64) || type == s32 || type == s8 || type == u8
                   : is_float(type)))
      return;
    decline(name, ": got ", name_of(type), "; expected f32, bf16, f16",
            quantised ? ", s32, s8 or u8" : " or f64");
  };
  const auto check_factor = [](const TensorDesc& desc, const char* name, data_type type,
                               const TensorDesc& other, const char* other_name) {
    if (desc.type != type) {
      decline(name, ": got ", name_of(desc.type), "; expected ", name_of(type), ", to go with ",
              name_of(other.type), " ", other_name);
    }
  };
  if (converts_source(problem)) return check_result(problem.bias, names.bias);
  if (is_forward(problem.propagation)) {
    if (!quantised && !is_float(problem.src.type)) {
      decline("weights: got ", name_of(problem.weights.type), "; expected ",
              needs_f64(problem.src.type) ? "" : "f32 or ", "f64, to go with ", name_of(problem.src.type),
              " src");
    }
    check_factor(problem.weights, names.weights, quantised ? data_type::s8 : problem.src.type, problem.src,
                 names.src);
  } else {
    check_result(problem.src, names.src);
    check_result(problem.weights, names.weights);
  }
  check_result(problem.dst, names.dst);
  check_result(problem.bias, names.bias);
  if (problem.propagation == prop_kind::backward_data) {
    check_factor(problem.weights, names.weights, quantised ? data_type::s8 : problem.dst.type, problem.dst,
                 names.dst);
  } else if (!is_forward(problem.propagation)) {
    check_factor(problem.src, names.src, problem.dst.type, problem.dst, names.dst);
  }
}

void check_window(const Problem& problem, const TensorNames& names) {
  check_padding_mode(problem.padding);
  if (problem.deconvolution && problem.padding != padding_mode::zeros)
    refuse("padding_mode: got ", name_of(problem.padding), "; expected zeros in a deconvolution");
  if (is_quantised(problem) && !is_forward(problem.propagation) && problem.padding != padding_mode::zeros)
    decline("padding_mode: got ", name_of(problem.padding), "; expected zeros in a quantised backward pass");
  // A deconvolution's windows slide over its destination.
  const bool swap = problem.deconvolution;
  const int spatial_rank = problem.src.rank - 2;
  const Spatial inputs = spatial_sizes(swap ? problem.dst : problem.src, spatial_rank);
  const Spatial outputs = spatial_sizes(swap ? problem.src : problem.dst, spatial_rank);
  const Spatial kernel = spatial_sizes(problem.weights, spatial_rank);
  for (int i = 0; i < 3; ++i) {
    const WindowAxis axis{inputs[i],           outputs[i],          kernel[i],
                          problem.stride[i],   problem.tap_step[i], problem.pad_before[i],
                          problem.pad_after[i]};
    axis.check_ranges(i, i >= 3 - spatial_rank);
    // Negative padding adds outputs to a deconvolution, and PyTorch allows as many as the dilation leaves
    // out.
    axis.check_after(i, 1 - (swap ? std::max(axis.stride, axis.step) : axis.stride));
    axis.check_outputs(i, swap ? names.dst : names.src, swap ? names.src : names.dst);
  }
}

void validate_attributes(Problem& problem) {
  const bool forward = is_forward(problem.propagation);
  Allowed allowed{.primitive = forward ? "floating-point convolution" : "backward convolution",
                  .sum = forward,
                  .functions = forward || is_quantised(problem)};
  const int per_output_channel = is_grouped(problem) ? 0b11 : 0b1;
  if (forward && is_quantised(problem)) {
    allowed.primitive = "quantised convolution";
    allowed.src_scales = 0;
    allowed.weights_scales = per_output_channel;
    allowed.dst_scales = allowed.src_zero_points = allowed.dst_zero_points = 0b10;
  }
  impl::validate(problem.attributes, problem.output(), allowed);
  const int mask = problem.attributes.weights_scales;
  if (mask != kNoMask && mask != 0 && mask != per_output_channel) {
    decline("weights scales: got the mask ", mask, "; expected 0, or ", per_output_channel,
            " for one per output channel");
  }
}

}  // namespace

algorithm algorithm_of(Method method, bool deconvolution) {
  const algorithm direct = deconvolution ? algorithm::deconvolution_direct : algorithm::convolution_direct;
  return static_cast<algorithm>(static_cast<int>(direct) + static_cast<int>(method));
}

Method method_of(algorithm alg, bool deconvolution) {
  for (const Method method : {Method::direct, Method::winograd, Method::automatic}) {
    if (alg == algorithm_of(method, deconvolution)) return method;
  }
  refuse("algorithm: got ", name_of(alg), "; expected ", deconvolution ? "de" : "",
         "convolution_direct, _winograd or _auto");
}

void follow(Problem& problem, const Problem& forward) {
  const TensorNames names(problem.propagation);
  check_hinted(problem.src, forward.src, names.src);
  check_hinted(problem.weights, forward.weights, names.weights);
  check_hinted(problem.dst, forward.dst, names.dst);
  problem.padding = forward.padding;
}

void validate(Problem& problem) {
  if (!reads_weights(problem) && problem.propagation != prop_kind::backward_weights &&
      problem.propagation != prop_kind::backward_bias) {
    refuse("prop_kind: got ", name_of(problem.propagation), "; expected a forward or backward direction");
  }
  if (problem.method < Method::direct || problem.method > Method::automatic) {
    refuse("algorithm: got ", static_cast<int>(problem.method), "; expected direct, winograd or auto");
  }
  const TensorNames names(problem.propagation);
  validate_data(problem.src, problem.dst, problem.propagation);
  validate_weights(problem, names);
  validate_bias(problem, names);
  check_types(problem, names);
  check_window(problem, names);
  validate_attributes(problem);
}

}  // namespace stridewise::impl::convolution
