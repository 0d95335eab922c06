// The maximum, minimum or mean of each window of an N, C, spatial tensor. A dilation of 0 means dense.
#pragma once

#include "options.hpp"
#include "primitive.hpp"

namespace stridewise {

struct STRIDEWISE_API pooling_forward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::pooling, prop_kind::forward> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const memory::dims_in& strides, const memory::dims_in& kernel,
                   const memory::dims_in& dilation, const memory::dims_in& padding_l,
                   const memory::dims_in& padding_r, const pooling_options& options,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const memory::dims_in& strides, const memory::dims_in& kernel,
                   const memory::dims_in& dilation, const memory::dims_in& padding_l,
                   const memory::dims_in& padding_r, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, strides, kernel, dilation, padding_l, padding_r,
                         pooling_options{}, attr, allow_empty) {}
    /// Adaptive and global pooling: of O outputs from I inputs, number o covers [floor(o I / O), ceil((o + 1)
    /// I / O)).
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const pooling_options& options, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, pooling_options{}, attr, allow_empty) {}
  };

  pooling_forward() = default;
  pooling_forward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  pooling_forward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

/// Ceil mode and the workspace are the hint's. For an average the hint may be empty.
struct STRIDEWISE_API pooling_backward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::pooling, prop_kind::backward_data> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::dims_in& strides,
                   const memory::dims_in& kernel, const memory::dims_in& dilation,
                   const memory::dims_in& padding_l, const memory::dims_in& padding_r,
                   const pooling_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    /// Adaptive and global pooling.
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const pooling_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  pooling_backward() = default;
  pooling_backward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  pooling_backward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

}  // namespace stridewise
