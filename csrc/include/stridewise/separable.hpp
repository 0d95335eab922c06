// Correlating every channel of an N, C, spatial tensor with one 1-D kernel along each spatial axis.
#pragma once

#include "primitive.hpp"

namespace stridewise {

struct STRIDEWISE_API separable_forward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::separable, prop_kind::forward> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    /// A kernel has up to 32768 taps, and an empty one stands for {1}. The kernels are part of the request,
    /// and so of its cache blob.
    primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src, const memory::desc& dst,
                   const stable::list<stable::list<double>>& kernels, const memory::dims_in& strides,
                   const memory::dims_in& padding_l, const memory::dims_in& padding_r, padding_mode padding,
                   const primitive_attr& attr = {}, bool allow_empty = false);
  };

  separable_forward() = default;
  separable_forward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  separable_forward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

}  // namespace stridewise
