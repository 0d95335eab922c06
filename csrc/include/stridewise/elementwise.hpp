// Primitives that treat each element alone: conversions of layout and type, and activation functions.
#pragma once

#include "primitive.hpp"

namespace stridewise {

/// Copies a tensor to another layout or type, packed weights included:
/// dst = (src scale * (src - src zero point) + sum post-op) / dst scale + dst zero point.
struct STRIDEWISE_API reorder : primitive {
  struct STRIDEWISE_API primitive_desc : primitive_desc_of<primitive_desc, kind::reorder, prop_kind::undef> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& src_engine, const memory::desc& src, const engine& dst_engine,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false);
    primitive_desc(const memory& src, const memory& dst, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(src.get_engine(), src.get_desc(), dst.get_engine(), dst.get_desc(), attr,
                         allow_empty) {}

    [[nodiscard]] engine get_src_engine() const { return get_engine(); }
    [[nodiscard]] engine get_dst_engine() const { return get_engine(); }
  };

  reorder() = default;
  reorder(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  reorder(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
  reorder(const memory& src, const memory& dst, const primitive_attr& attr = {})
      : primitive(primitive_desc(src, dst, attr)) {}

  using primitive::execute;
  void execute(const stream& strm, const memory& src, const memory& dst) const {
    execute(strm, {{DNNL_ARG_FROM, src}, {DNNL_ARG_TO, dst}});
  }
};

/// Applies a function to every element. Source and destination may be the same memory.
struct STRIDEWISE_API eltwise_forward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::eltwise, prop_kind::forward> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, float alpha, float beta, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, float alpha, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, alpha, 0.0F, attr, allow_empty) {}
    primitive_desc(const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src,
                   const memory::desc& dst, const primitive_attr& attr = {}, bool allow_empty = false)
        : primitive_desc(eng, prop, alg, src, dst, 0.0F, 0.0F, attr, allow_empty) {}
  };

  eltwise_forward() = default;
  eltwise_forward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  eltwise_forward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

/// diff_src = diff_dst * f'(x), which may overwrite either input. `data` is the forward pass's DNNL_ARG_SRC,
/// or for the _use_dst_for_bwd algorithms its DNNL_ARG_DST. The hint may be empty.
struct STRIDEWISE_API eltwise_backward : primitive {
  struct STRIDEWISE_API primitive_desc
      : primitive_desc_of<primitive_desc, kind::eltwise, prop_kind::backward_data> {
    using primitive_desc_of::primitive_desc_of;
    primitive_desc() = default;
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data, float alpha, float beta,
                   const eltwise_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false);
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data, float alpha,
                   const eltwise_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, diff_dst, data, alpha, 0.0F, hint, attr, allow_empty) {}
    primitive_desc(const engine& eng, algorithm alg, const memory::desc& diff_src,
                   const memory::desc& diff_dst, const memory::desc& data,
                   const eltwise_forward::primitive_desc& hint, const primitive_attr& attr = {},
                   bool allow_empty = false)
        : primitive_desc(eng, alg, diff_src, diff_dst, data, 0.0F, 0.0F, hint, attr, allow_empty) {}
  };

  eltwise_backward() = default;
  eltwise_backward(const primitive_desc& pd) : primitive(pd) {}  // NOLINT(google-explicit-constructor)
  eltwise_backward(const primitive_desc& pd, const stable::list<std::uint8_t>& cache_blob)
      : primitive(pd, cache_blob) {}
};

}  // namespace stridewise
