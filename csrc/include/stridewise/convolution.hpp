// Convolution and deconvolution, which have the same constructors. Weights are [groups,] outputs, inputs,
// spatial. A dilation of 0 means dense, and a bias that is a zero descriptor means none.
#pragma once

#include "primitive.hpp"

namespace stridewise {

namespace impl {

/// The arguments of any constructor below. In a backward pass, `src` may be diff_src, and so on.
struct ConvolutionRequest {
  primitive_kind kind;
  prop_kind prop;
  algorithm alg;
  const memory::desc &src, &weights, &bias, &dst;
  const memory::dims_out &strides, &dilates, &padding_l, &padding_r;
  padding_mode padding;
  /// Null for a forward pass.
  const primitive_desc* hint;
  const primitive_attr& attr;
};

/// `direction` is what the class computes: forward, backward_data or backward_weights.
STRIDEWISE_API void create(primitive_desc& pd, const engine& eng, prop_kind direction,
                           const ConvolutionRequest& request, bool allow_empty);

}  // namespace impl

template <primitive_kind Kind>
struct basic_convolution_forward : primitive {
  struct primitive_desc : primitive_desc_of<primitive_desc, Kind, prop_kind::forward> {
    using primitive_desc_of<primitive_desc, Kind, prop_kind::forward>::primitive_desc_of;
    primitive_desc() = default;
    /// A deconvolution takes only padding_mode::zeros.
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& dilates, const memory::dims& padding_l,
                   const memory::dims& padding_r, padding_mode padding, const primitive_attr& attr = {},
                   bool allow_empty = false) {
      impl::create(*this, eng, prop_kind::forward,
                   {Kind, prop, alg, src, weights, bias, dst, strides, dilates, padding_l, padding_r, padding,
                    nullptr, attr},
                   allow_empty);
    }
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& dilates, const memory::dims& padding_l,
                   const memory::dims& padding_r, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, weights, bias, dst, strides, dilates, padding_l, padding_r,
                         padding_mode::zeros, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst, const memory::dims& strides,
                   const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, weights, memory::desc(), dst, strides, dilates, padding_l,
                         padding_r, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& bias, const memory::desc& dst,
                   const memory::dims& strides, const memory::dims& padding_l, const memory::dims& padding_r,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, weights, bias, dst, strides, memory::dims(), padding_l,
                         padding_r, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& weights, const memory::desc& dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, weights, memory::desc(), dst, strides, memory::dims(),
                         padding_l, padding_r, attr, allow_empty) {}
  };

  basic_convolution_forward() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  basic_convolution_forward(const primitive_desc& pd) : primitive(pd) {}
  basic_convolution_forward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

/// In both backward directions the padding mode is the hint's, or zeros if the hint is empty.
template <primitive_kind Kind>
struct basic_convolution_backward_data : primitive {
  struct primitive_desc : primitive_desc_of<primitive_desc, Kind, prop_kind::backward_data> {
    using primitive_desc_of<primitive_desc, Kind, prop_kind::backward_data>::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& weights, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& dilates, const memory::dims& padding_l, const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false) {
      impl::create(*this, eng, prop_kind::backward_data,
                   {Kind, prop_kind::backward_data, alg, diff_src, weights, memory::desc(), diff_dst, strides,
                    dilates, padding_l, padding_r, padding_mode::zeros, &hint, attr},
                   allow_empty);
    }
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& weights, const memory::desc& diff_dst, const memory::dims& strides,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, weights, diff_dst, strides, memory::dims(), padding_l, padding_r,
                         hint, attr, allow_empty) {}
  };

  basic_convolution_backward_data() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  basic_convolution_backward_data(const primitive_desc& pd) : primitive(pd) {}
  basic_convolution_backward_data(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

template <primitive_kind Kind>
struct basic_convolution_backward_weights : primitive {
  struct primitive_desc : primitive_desc_of<primitive_desc, Kind, prop_kind::backward_weights> {
    using primitive_desc_of<primitive_desc, Kind, prop_kind::backward_weights>::primitive_desc_of;
    primitive_desc() = default;
    /// `prop` is backward_weights, or backward_bias, whose calls take only diff_dst and diff_bias.
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_bias,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false) {
      impl::create(*this, eng, prop_kind::backward_weights,
                   {Kind, prop, alg, src, diff_weights, diff_bias, diff_dst, strides, dilates, padding_l,
                    padding_r, padding_mode::zeros, &hint, attr},
                   allow_empty);
    }
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_bias,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& dilates,
                   const memory::dims& padding_l, const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop_kind::backward_weights, alg, src, diff_weights, diff_bias, diff_dst,
                         strides, dilates, padding_l, padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_dst,
                   const memory::dims& strides, const memory::dims& dilates, const memory::dims& padding_l,
                   const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, alg, src, diff_weights, memory::desc(), diff_dst, strides, dilates, padding_l,
                         padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_bias,
                   const memory::desc& diff_dst, const memory::dims& strides, const memory::dims& padding_l,
                   const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, alg, src, diff_weights, diff_bias, diff_dst, strides, memory::dims(), padding_l,
                         padding_r, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& src,
                   const memory::desc& diff_weights, const memory::desc& diff_dst,
                   const memory::dims& strides, const memory::dims& padding_l, const memory::dims& padding_r,
                   const typename basic_convolution_forward<Kind>::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, alg, src, diff_weights, memory::desc(), diff_dst, strides, memory::dims(),
                         padding_l, padding_r, hint, attr, allow_empty) {}
  };

  basic_convolution_backward_weights() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  basic_convolution_backward_weights(const primitive_desc& pd) : primitive(pd) {}
  basic_convolution_backward_weights(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

using convolution_forward = basic_convolution_forward<primitive_kind::convolution>;
using convolution_backward_data = basic_convolution_backward_data<primitive_kind::convolution>;
using convolution_backward_weights = basic_convolution_backward_weights<primitive_kind::convolution>;
using deconvolution_forward = basic_convolution_forward<primitive_kind::deconvolution>;
using deconvolution_backward_data = basic_convolution_backward_data<primitive_kind::deconvolution>;
using deconvolution_backward_weights = basic_convolution_backward_weights<primitive_kind::deconvolution>;

}  // namespace stridewise
