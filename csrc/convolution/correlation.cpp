#include "convolution/correlation.hpp"

#include <numeric>

#include "tensor/spatial.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The f32 lanes of the widest vector.
constexpr int64_t kFewOutputs = 16;

}  // namespace

Box Correlation::input_box(const Box& box) const {
  Box result = box;
  const int64_t first_group = box.begin[kChannel] / outputs;
  result.begin[kChannel] = first_group * inputs;
  result.size[kChannel] =
      (ceil_div(box.begin[kChannel] + box.size[kChannel], outputs) - first_group) * inputs;
  for (int axis = 0; axis < 3; ++axis) {
    result.begin[kDepth + axis] = box.begin[kDepth + axis] * stride[axis] - pad[axis];
    result.size[kDepth + axis] = (box.size[kDepth + axis] - 1) * stride[axis] + extent(axis);
  }
  return result;
}

Box Correlation::clipped_input_box(const Box& box) const {
  return padding == padding_mode::zeros ? without_padding(input_box(box)) : input_box(box);
}

Box Correlation::without_padding(const Box& inputs_box) const {
  Box result = inputs_box;
  for (int axis = 0; axis < 3; ++axis) {
    int64_t &begin = result.begin[kDepth + axis], &size = result.size[kDepth + axis];
    const int64_t end = std::clamp<int64_t>(begin + size, 0, in[axis]);
    begin = std::clamp<int64_t>(begin, 0, in[axis]);
    size = end - begin;
  }
  return result;
}

std::pair<int64_t, int64_t> Correlation::outputs_with(int axis, int64_t tap) const {
  const auto outputs_before = [&](int64_t input) {
    return std::clamp<int64_t>(ceil_div(input + pad[axis] - tap * step[axis], stride[axis]), 0, out[axis]);
  };
  return {outputs_before(0), outputs_before(in[axis])};
}

double Correlation::share_inside(int axis) const {
  if (padding != padding_mode::zeros || kernel[axis] == 1) return 1;
  constexpr int64_t kSamples = 16;
  const int64_t samples = std::min(kernel[axis], kSamples);
  double inside = 0;
  for (int64_t sample = 0; sample < samples; ++sample) {
    const auto [begin, end] = outputs_with(axis, (2 * sample + 1) * kernel[axis] / (2 * samples));
    inside += static_cast<double>(end - begin);
  }
  return std::max(inside / static_cast<double>(samples * out[axis]), 0.02);
}

Box Correlation::scatter_input_box(const Box& box) const {
  Box result = input_box(box);
  for (int axis = 0; axis < 3; ++axis) {
    const int64_t first = box.begin[kDepth + axis] + pad[axis], last = first + box.size[kDepth + axis] - 1;
    const int64_t begin = std::clamp<int64_t>(ceil_div(first - extent(axis) + 1, stride[axis]), 0, in[axis]);
    result.begin[kDepth + axis] = begin;
    result.size[kDepth + axis] = std::clamp(floor_div(last, stride[axis]) + 1, begin, in[axis]) - begin;
  }
  return result;
}

void Correlation::absorb_strides(View& source, bool with_steps) {
  for (int axis = 0; axis < 3 && padding == padding_mode::zeros; ++axis) {
    const int64_t gap = kernel[axis] == 1 ? stride[axis]
                        : with_steps      ? std::gcd(stride[axis], step[axis])
                                          : 1;
    if (gap == 1) continue;
    Index first{}, every{1, 1, 1, 1, 1};
    first[kDepth + axis] = floor_mod(-pad[axis], gap);
    every[kDepth + axis] = gap;
    source = source.subsampled(first, every);
    in[axis] = std::max<int64_t>(ceil_div(in[axis] - first[kDepth + axis], gap), 0);
    pad[axis] = ceil_div(pad[axis], gap);
    stride[axis] /= gap;
    if (kernel[axis] > 1) step[axis] /= gap;
  }
}

Orientation::Orientation(const Problem& problem) {
  const bool backward_data = problem.propagation == prop_kind::backward_data;
  const bool of_weights = is_weight_gradient(problem);
  const TensorDesc &large = problem.deconvolution ? problem.dst : problem.src,
                   &small = problem.deconvolution ? problem.src : problem.dst;
  // Outputs that fill their vectors are better than more inputs that do not.
  const bool leaves_a_part = small.dims[1] == kFewOutputs && large.dims[1] % kFewOutputs != 0;
  exchanged = of_weights && small.dims[1] <= kFewOutputs && large.dims[1] >= 2 * kFewOutputs &&
              element_count(problem.weights) == large.dims[1] * small.dims[1] &&
              spatial_sizes(problem.weights, large.rank - 2) == Spatial{1, 1, 1} &&
              problem.pad_before == Spatial{} && std::ranges::max(problem.pad_after) <= 0 &&
              order_of(large) == Order::channels_last && !leaves_a_part;
  swapped = backward_data || (of_weights && problem.deconvolution != exchanged);
  is_transposed_conv = !of_weights && backward_data != problem.deconvolution;
}

Correlation forward_correlation(const Problem& problem) {
  const Index large = sizes_of(problem.deconvolution ? problem.dst : problem.src);
  const Index small = sizes_of(problem.deconvolution ? problem.src : problem.dst);
  const TensorDesc& weights = problem.weights;
  Correlation result;
  result.groups = weights.rank > problem.src.rank ? weights.dims[0] : 1;
  result.outputs = small[kChannel] / result.groups;
  result.inputs = large[kChannel] / result.groups;
  for (int back = 1; back <= problem.src.rank - 2; ++back)
    result.kernel[3 - back] = weights.dims[weights.rank - back];
  result.batch = large[kBatch];
  result.in = spatial_of(large);
  result.out = spatial_of(small);
  result.stride = problem.stride;
  result.step = problem.tap_step;
  result.pad = problem.pad_before;
  result.padding = problem.padding;
  result.has_planes =
      order_of(problem.src) == Order::channels_first && order_of(problem.dst) == Order::channels_first;
  if (Orientation(problem).exchanged) {
    std::swap(result.inputs, result.outputs);
    result.in = result.out;
    result.stride = {1, 1, 1};
  }
  return result;
}

Correlation scatter_correlation(const Correlation& fwd) {
  Correlation scatter = fwd;
  std::swap(scatter.inputs, scatter.outputs);
  std::swap(scatter.in, scatter.out);
  scatter.padding = padding_mode::zeros;
  return scatter;
}

Spatial phases_of(const Correlation& c) {
  Spatial phases{};
  for (int axis = 0; axis < 3; ++axis) phases[axis] = c.stride[axis] / std::gcd(c.stride[axis], c.step[axis]);
  return phases;
}

Spatial tap_period(const Correlation& fwd) {
  Spatial period = phases_of(fwd);
  for (int axis = 0; axis < 3; ++axis) period[axis] = std::min(period[axis], fwd.kernel[axis]);
  return period;
}

Phase phase_of(const Correlation& fwd, const Spatial& first) {
  Phase phase{scatter_correlation(fwd), first};
  Correlation& scatter = phase.correlation;
  const Spatial period = tap_period(fwd);
  for (int axis = 0; axis < 3; ++axis) {
    // Tap k of the small side's pixel x lands on x * stride - pad + k * step.
    const int64_t stride = fwd.stride[axis], step = fwd.step[axis], target = first[axis] + fwd.pad[axis];
    int64_t tap = step == 1 ? std::min(floor_mod(target, stride), period[axis]) : 0;
    while (tap < period[axis] && (target - tap * step) % stride != 0) ++tap;
    phase.first_tap[axis] = tap;
    scatter.kernel[axis] = tap < period[axis] ? ceil_div(fwd.kernel[axis] - tap, period[axis]) : 0;
    scatter.out[axis] = ceil_div(fwd.in[axis] - first[axis], stride);
    scatter.stride[axis] = 1;
    scatter.step[axis] = step / std::gcd(stride, step);
    scatter.pad[axis] = (scatter.kernel[axis] - 1) * scatter.step[axis] - (target - tap * step) / stride;
  }
  return phase;
}

Correlation widest_phase(const Correlation& fwd) {
  Spatial first{};
  for (int axis = 0; axis < 3; ++axis) first[axis] = floor_mod(-fwd.pad[axis], fwd.stride[axis]);
  Correlation widest = phase_of(fwd, first).correlation;
  for (int axis = 0; axis < 3; ++axis) widest.out[axis] = ceil_div(fwd.in[axis], fwd.stride[axis]);
  return widest;
}

Correlation typical_correlation(const Problem& problem) {
  Correlation fwd = forward_correlation(problem);
  fwd.batch = std::max<int64_t>(fwd.batch, 1);
  return Orientation(problem).is_transposed_conv ? widest_phase(fwd) : fwd;
}

}  // namespace stridewise::impl::convolution
