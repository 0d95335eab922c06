#include "problems.hpp"

#include <algorithm>
#include <numeric>

using namespace stridewise;
using enum algorithm;
using Dims = memory::dims;
using Tag = memory::format_tag;

namespace {

constexpr auto f32 = data_type::f32, f16 = data_type::f16, bf16 = data_type::bf16, f64 = data_type::f64,
               u8 = data_type::u8, s8 = data_type::s8, u16 = data_type::u16, s16 = data_type::s16,
               s32 = data_type::s32;

const engine kCpu(engine::kind::cpu, 0);

/// Absurd numbers are for the library to refuse, not for this file to overflow on.
int64_t tame(int64_t value) { return std::clamp<int64_t>(value, 1, 1 << 20); }

data_type float_type(Choices& c) { return c.among({f32, f32, bf16, f16, f64}); }
data_type any_type(Choices& c) { return c.among({f32, u8, f32, u8, bf16, f16, f64, s8, s16, u16, s32}); }
int64_t channels(Choices& c) {
  return c.rarely() ? c.number(1, 80) : c.among<int64_t>({1, 2, 3, 4, 8, 16, 17, 32});
}

Dims data_sizes(Choices& c, int64_t channel_count) {
  Dims sizes{c.among<int64_t>({1, 1, 1, 1, 2, 2, 3, 0}), channel_count};
  const int rank = 1 + c.below(3);
  for (int axis = 0; axis < rank; ++axis) sizes.push_back(c.number(1, std::array{250, 45, 12}[rank - 1]));
  return sizes;
}

/// Row-major, channels-last, blocked, or in any order with gaps.
memory::desc laid_out(Choices& c, const Dims& sizes, data_type type) {
  const int rank = static_cast<int>(sizes.size());
  const int kind = c.below(8);
  if (kind == 7 && rank >= 3 && rank <= 5) {
    const std::array tags{Tag::nCw8c, Tag::nChw8c, Tag::nCdhw8c, Tag::nCw16c, Tag::nChw16c, Tag::nCdhw16c};
    if (c.rarely())
      return {sizes, type, {}, {c.number(1, 5), c.number(2, 4)}, {c.number(0, 2), c.number(0, 1)}};
    return {sizes, type, tags[rank - 3 + 3 * c.below(2)]};
  }
  std::vector<int> order(rank);
  std::iota(order.begin(), order.end(), 0);
  if (kind % 2 == 1 && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  for (int i = 1; i < rank && kind == 6; ++i) std::swap(order[i], order[c.below(i + 1)]);
  Dims strides(rank);
  uint64_t stride = 1;
  for (int i = rank - 1; i >= 0; --i) {
    if (kind >= 4 && c.rarely()) stride += c.number(1, 5);
    strides[order[i]] = static_cast<int64_t>(stride);
    stride *= std::max<int64_t>(sizes[order[i]], 1);
  }
  return {sizes, type, strides};
}

memory::desc or_any(Choices& c, const Dims& sizes, data_type type) {
  return c.below(2) == 0 ? memory::desc(sizes, type, Tag::any) : laid_out(c, sizes, type);
}

algorithm eltwise_function(Choices& c) { return static_cast<algorithm>(c.number(0x20, 0x34)); }

primitive_attr with_post_ops(Choices& c, const Dims& dst, bool sums) {
  post_ops ops;
  for (int count = c.rarely() ? 1 + c.below(3) : 0; count > 0; --count) {
    const int kind = c.below(5);
    if (kind == 0 && sums) {
      ops.append_sum(c.among({1.0F, 0.5F, 0.0F}), c.among({0, 3}));
    } else if (kind == 1) {
      Dims sizes = dst;
      for (int64_t& size : sizes) size = c.below(2) == 0 ? size : 1;
      const memory::desc operand = or_any(c, sizes, any_type(c));
      ops.append_binary(static_cast<algorithm>(c.number(0x1fff0, 0x1fffb)), operand);
    } else if (kind == 2) {
      ops.append_prelu(c.among({0, 2, 6}));
    } else {
      ops.append_eltwise(kind == 3 ? eltwise_relu : eltwise_function(c), c.among({0.0F, 0.5F}), 2);
    }
  }
  primitive_attr attr;
  attr.set_post_ops(ops);
  return attr;
}

struct Window {
  Dims kernel, strides, gaps, before, after;
  /// The data's sizes, with the number of windows on each spatial axis.
  Dims sizes;

  Window(Choices& c, Dims data, bool ceil_mode) : sizes(std::move(data)) {
    const bool usual = c.below(3) == 0;
    for (size_t axis = 2; axis < sizes.size(); ++axis) {
      kernel.push_back(usual ? 3 : c.rarely() ? c.number(1, 12) : c.number(1, 3));
      strides.push_back(usual ? 1 : c.among<int64_t>({1, 1, 2, 2, 3, 5}));
      gaps.push_back(usual ? 0 : c.among<int64_t>({0, 0, 0, 1, 4}));
      const int64_t extent =
          (tame(kernel.back()) - 1) * (std::clamp<int64_t>(gaps.back(), 0, 1 << 20) + 1) + 1;
      const int most = static_cast<int>(std::min<int64_t>(extent - 1, 20));
      before.push_back(c.number(0, most));
      after.push_back(c.number(0, most));
      const int64_t start = tame(sizes[axis]) + std::clamp<int64_t>(before.back(), 0, INT32_MAX);
      const int64_t room = start + std::clamp<int64_t>(after.back(), -9, INT32_MAX) - extent;
      const int64_t step = tame(strides.back());
      const int64_t last = (room + (ceil_mode ? step - 1 : 0)) / step;
      sizes[axis] = ceil_mode && last * step >= start ? last : last + 1;
    }
  }
};

primitive_desc resampling(Choices& c, bool backward) {
  const Dims from = data_sizes(c, channels(c));
  Dims to = from;
  resampling_options options;
  const bool scaled = c.rarely();
  for (size_t axis = 2; axis < to.size(); ++axis) {
    if (scaled) options.scales.push_back(c.among({0.3, 0.5, 1.0, 1.5, 2.05}));
    if (!c.rarely()) to[axis] = c.number(1, to.size() == 5 ? 20 : 90);
  }
  if (c.rarely()) {
    options.match = c.among({match_mode::pillow, match_mode::torch, match_mode::opencv});
  } else {
    options.antialias = c.below(2) == 1;
    options.coordinates = static_cast<coordinate_mode>(c.number(0, 4));
    options.rounding = static_cast<rounding_mode>(c.number(0, 3));
    options.edge = static_cast<edge_mode>(c.number(0, 1));
  }
  for (size_t axis = 2, has_box = !backward && c.rarely(); has_box && axis < from.size(); ++axis) {
    const auto size = static_cast<double>(from[axis]);
    options.box.emplace_back(c.among({0.0, 0.25, 0.4}) * size, c.among({1.0, 0.5, 0.41}) * size);
  }
  options.alpha = !backward && from[1] > 1 && c.rarely();
  const algorithm filter =
      c.among({resampling_nearest, resampling_linear, resampling_cubic, resampling_lanczos, resampling_area});
  const data_type type = backward ? float_type(c) : any_type(c);
  const memory::desc src = laid_out(c, from, type);
  using Forward = resampling_forward::primitive_desc;
  if (scaled) to = Forward(kCpu, prop_kind::forward, filter, src, {}, options).dst_desc().get_dims();
  const memory::desc dst = or_any(c, to, c.rarely() && !backward ? any_type(c) : type);
  const Forward forward(kCpu, prop_kind::forward, filter, src, dst, options, with_post_ops(c, to, true));
  if (!backward) return forward;
  return resampling_backward::primitive_desc(kCpu, filter, src, dst, forward);
}

primitive_desc pooling(Choices& c, bool backward) {
  const Dims from = data_sizes(c, channels(c));
  const algorithm reduction = c.among(
      {pooling_max, pooling_max, pooling_min, pooling_avg_include_padding, pooling_avg_exclude_padding});
  const bool adaptive = c.rarely();
  pooling_options options{!adaptive && c.rarely(),
                          (reduction == pooling_max || reduction == pooling_min) && c.rarely()};
  if (!backward && c.rarely()) options.padding_mode = static_cast<padding_mode>(c.number(0, 4));
  Window w(c, from, options.ceil_mode);
  for (size_t axis = 2; adaptive && axis < from.size(); ++axis) w.sizes[axis] = c.number(1, 9);
  const data_type type = backward ? float_type(c) : any_type(c);
  const memory::desc src = laid_out(c, from, type);
  const memory::desc dst = or_any(c, w.sizes, c.rarely() && !backward ? any_type(c) : type);
  const prop_kind prop =
      backward ? prop_kind::forward : c.among({prop_kind::forward_inference, prop_kind::forward});
  const primitive_attr attr = with_post_ops(c, w.sizes, false);
  using Forward = pooling_forward::primitive_desc;
  using Backward = pooling_backward::primitive_desc;
  const Forward forward = adaptive ? Forward(kCpu, prop, reduction, src, dst, options, attr)
                                   : Forward(kCpu, prop, reduction, src, dst, w.strides, w.kernel, w.gaps,
                                             w.before, w.after, options, attr);
  if (!backward) return forward;
  return adaptive
             ? Backward(kCpu, reduction, src, dst, forward)
             : Backward(kCpu, reduction, src, dst, w.strides, w.kernel, w.gaps, w.before, w.after, forward);
}

primitive_desc separable(Choices& c) {
  const Dims from = data_sizes(c, channels(c));
  Dims to = from, strides, before, after;
  std::vector<std::vector<double>> kernels;
  for (size_t axis = 2; axis < from.size(); ++axis) {
    const int taps = std::clamp(c.among({0, 2, 3, 3, 5, 8, 37}), 0, 1000);
    kernels.emplace_back(taps, c.among({1.0, -3.0}) / (taps + 1));
    strides.push_back(c.among<int64_t>({1, 1, 2, 3}));
    before.push_back(c.among<int64_t>({taps / 2, taps / 2, 0, 20}));
    after.push_back(c.among<int64_t>({taps / 2, taps / 2, taps}));
    const auto margin = [](int64_t padding) { return padding == 0 ? 0 : tame(padding); };
    const int64_t padded = tame(from[axis]) + margin(before.back()) + margin(after.back());
    to[axis] = (padded - std::max(taps, 1)) / tame(strides.back()) + 1;
  }
  const data_type type = any_type(c);
  const memory::desc src = laid_out(c, from, type), dst = or_any(c, to, c.rarely() ? any_type(c) : type);
  const auto mode = static_cast<padding_mode>(c.number(0, 4));
  return separable_forward::primitive_desc(kCpu, prop_kind::forward, src, dst, kernels, strides, before,
                                           after, mode, with_post_ops(c, to, true));
}

template <primitive_kind Kind>
primitive_desc convolution(Choices& c, prop_kind direction) {
  constexpr bool kTransposed = Kind == primitive_kind::deconvolution;
  const int shape = c.below(4);
  const int64_t groups = shape == 3 ? channels(c) : shape == 2 ? c.number(2, 5) : 1;
  const int64_t inputs = shape == 3 ? 1 : shape == 2 ? c.number(1, 9) : channels(c);
  const int64_t outputs = shape == 3   ? c.among<int64_t>({1, 1, 2})
                          : shape == 2 ? c.number(1, 9)
                                       : channels(c);
  Dims from = data_sizes(c, 0);
  const Window w(c, from, false);
  Dims to = w.sizes;
  if (kTransposed) std::swap(from, to);
  from[1] = tame(groups) * tame(inputs);
  to[1] = tame(groups) * tame(outputs);
  Dims kernel{groups, outputs, inputs};
  kernel.insert(kernel.end(), w.kernel.begin(), w.kernel.end());
  if (groups == 1) kernel.erase(kernel.begin());

  const bool quantised = direction == prop_kind::forward && c.rarely();
  const data_type type = quantised ? c.among({u8, s8}) : float_type(c);
  const bool converts = direction == prop_kind::forward && (type == f32 || type == f64) && c.rarely();
  const memory::desc src = laid_out(c, from, converts ? any_type(c) : type);
  const memory::desc weights = or_any(c, kernel, quantised ? s8 : type);
  const memory::desc bias = c.below(2) == 0 ? memory::desc() : or_any(c, {to[1]}, quantised ? f32 : type);
  const memory::desc dst = or_any(c, to,
                                  quantised  ? c.among({u8, s8, s32, f32, bf16})
                                  : converts ? any_type(c)
                                             : type);
  primitive_attr attr = with_post_ops(c, to, true);
  if (quantised && c.below(2) == 1) attr.set_scales_mask(DNNL_ARG_WEIGHTS, c.among({0, groups == 1 ? 1 : 3}));
  for (const int arg : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
    if (quantised && c.below(2) == 1) attr.set_scales_mask(arg, 0);
    if (quantised && c.below(2) == 1) attr.set_zero_points_mask(arg, c.among({0, 2}));
  }
  const algorithm alg = kTransposed ? c.among({deconvolution_auto, deconvolution_direct})
                                    : c.among({convolution_auto, convolution_auto, convolution_direct});
  const padding_mode mode =
      !kTransposed && c.rarely() ? static_cast<padding_mode>(c.number(1, 4)) : padding_mode::zeros;
  const typename basic_convolution_forward<Kind>::primitive_desc forward(
      kCpu, prop_kind::forward, alg, src, weights, bias, dst, w.strides, w.gaps, w.before, w.after, mode,
      attr);
  if (direction == prop_kind::forward) return forward;
  if (direction == prop_kind::backward_data)
    return typename basic_convolution_backward_data<Kind>::primitive_desc(
        kCpu, alg, src, weights, dst, w.strides, w.gaps, w.before, w.after, forward);
  return typename basic_convolution_backward_weights<Kind>::primitive_desc(
      kCpu, c.rarely() ? prop_kind::backward_bias : direction, alg, src, weights, bias, dst, w.strides,
      w.gaps, w.before, w.after, forward);
}

primitive_desc elementwise(Choices& c, bool applies_function) {
  const Dims sizes = data_sizes(c, channels(c));
  const memory::desc src = laid_out(c, sizes, any_type(c));
  const memory::desc dst = laid_out(c, sizes, any_type(c));
  if (applies_function) {
    const algorithm function = eltwise_function(c);
    if (c.rarely()) return eltwise_backward::primitive_desc(kCpu, function, src, dst, src, 0.5F, 2, {});
    return eltwise_forward::primitive_desc(kCpu, prop_kind::forward, function, src, dst, 0.5F, 2,
                                           with_post_ops(c, sizes, false));
  }
  primitive_attr attr;
  for (const int arg : {DNNL_ARG_SRC, DNNL_ARG_DST}) {
    if (c.rarely()) attr.set_scales_mask(arg, c.among({0, 1, 2, 6}));
    if (c.rarely()) attr.set_zero_points_mask(arg, c.among({0, 2}));
  }
  return reorder::primitive_desc(kCpu, src, kCpu, dst, attr);
}

}  // namespace

primitive_desc choose_problem(Choices& c) {
  const int family = c.below(10);
  if (family == 9) return separable(c);
  if (family < 2) return resampling(c, c.rarely());
  if (family < 4) return pooling(c, c.rarely());
  if (family == 4) return elementwise(c, c.below(2) == 1);
  const prop_kind direction = std::array{prop_kind::forward, prop_kind::forward, prop_kind::backward_data,
                                         prop_kind::backward_weights}[c.below(4)];
  return family == 5 ? convolution<primitive_kind::deconvolution>(c, direction)
                     : convolution<primitive_kind::convolution>(c, direction);
}
