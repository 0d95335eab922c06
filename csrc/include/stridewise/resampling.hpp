// Resizing the spatial axes of an N, C, spatial tensor.
#pragma once

#include "options.hpp"
#include "primitive.hpp"

namespace stridewise {

struct STRIDEWISE_API resampling_forward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::resampling, prop_kind::forward> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const resampling_options& options,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, resampling_options{}, attr, allow_empty) {}
    /// Factors give the sizes of a destination that is a zero descriptor, and never set coordinates.
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const stable::list<float>& factors,
                   const memory::desc& src, const memory::desc& dst, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const stable::list<float>& factors,
                   const memory::desc& src, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, factors, src, memory::desc(), attr, allow_empty) {}
  };

  resampling_forward() = default;
  resampling_forward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  resampling_forward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

/// The transpose of the forward pass. Its options are the hint's, or the defaults if the hint is empty.
struct STRIDEWISE_API resampling_backward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::resampling, prop_kind::backward_data> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const resampling_forward::primitive_desc& hint,
                   const primitive_attr& attr = {}, bool allow_empty = false);
    /// The factors are ignored, since the sizes determine them.
    primitive_desc(const engine& eng, algorithm alg, const stable::list<float>& /*factors*/,
                   const memory::desc& diff_src, const memory::desc& diff_dst,
                   const resampling_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, diff_dst, hint, attr, allow_empty) {}
  };

  resampling_backward() = default;
  resampling_backward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  resampling_backward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

}  // namespace stridewise
