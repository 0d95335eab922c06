// Creating and querying primitive descriptors.
#include "c_api/primitive_desc.hpp"

#include "c_api/descriptors.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

struct dnnl_primitive_desc_iterator {
  dnnl_primitive_desc current;
  bool ended = false;
};

namespace {

constexpr dnnl_memory_desc_t kZeroDesc{};

/// The arguments that query_src_md and the seven after it ask about.
constexpr std::array kQueried{DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS,   DNNL_ARG_DIFF_WEIGHTS,
                              DNNL_ARG_DST, DNNL_ARG_DIFF_DST, DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD};

/// Updates the C structs that queries point to, from the current plan.
void refresh(dnnl_primitive_desc& pd) {
  const auto note = [&](int arg) {
    const memory::desc desc = pd.self.query_md(query::exec_arg_md, pd.number_of(arg));
    if (desc.is_zero()) return;
    // The caller's own descriptor has its offset, and its strides for axes of size 1.
    const dnnl_memory_desc_t* given = tensor_of(pd.request, arg);
    pd.tensors[arg] =
        given != nullptr && given->format_kind != dnnl_format_kind_any ? *given : to_struct(desc);
  };
  for (const int arg : kQueried) note(arg);
  for (const int arg : {DNNL_ARG_BIAS, DNNL_ARG_DIFF_BIAS}) note(arg);
  for (const auto& [arg, number] : pd.translation.numbers) note(arg);
  pd.cache_blob_id = pd.self.get_cache_blob_id();
  if (auto* op = std::get_if<dnnl_convolution_desc_t>(&pd.request))
    op->alg_kind = static_cast<dnnl_alg_kind_t>(pd.self.get_algorithm());
}

dnnl_primitive_desc make_primitive_desc(const Request& request, const_dnnl_primitive_attr_t given,
                                        dnnl_engine_t eng, const_dnnl_primitive_desc_t hint) {
  required(eng, "engine");
  const dnnl_primitive_attr attr = given != nullptr ? *given : dnnl_primitive_attr{};
  const auto sizes = [&](int arg, const char* name) {
    return to_desc(*tensor_of(request, arg), name).get_dims();
  };
  const bool is_backward_data =
      tensor_of(request, DNNL_ARG_DST)->ndims == 0 && tensor_of(request, DNNL_ARG_DIFF_SRC) != nullptr;
  const Translation translation = translate(
      attr, kind_of(request), sizes(DNNL_ARG_SRC, "src_desc"),
      is_backward_data ? sizes(DNNL_ARG_DIFF_SRC, "diff_src_desc") : sizes(DNNL_ARG_DST, "dst_desc"));
  dnnl_primitive_desc pd{plan(request, translation.attr, hint != nullptr ? hint->self : primitive_desc()),
                         eng, request, attr, translation};
  refresh(pd);
  return pd;
}

const dnnl_memory_desc_t* queried_tensor(const dnnl_primitive_desc& pd, dnnl_query_t what, int index) {
  int arg = index;
  if (what != dnnl_query_exec_arg_md) {
    if (what < dnnl_query_src_md || what > dnnl_query_scratchpad_md)
      decline("what: got ", what, "; expected a query that this primitive answers");
    arg = index == 0                                         ? kQueried[what - dnnl_query_src_md]
          : index == 1 && what == dnnl_query_weights_md      ? DNNL_ARG_BIAS
          : index == 1 && what == dnnl_query_diff_weights_md ? DNNL_ARG_DIFF_BIAS
                                                             : DNNL_ARG_UNDEF;
  }
  const auto found = pd.tensors.find(arg);
  return found != pd.tensors.end() ? &found->second : &kZeroDesc;
}

bool asks_for_request(dnnl_query_t what, dnnl_primitive_kind_t kind) {
  switch (what) {
    case dnnl_query_op_d: return kind != dnnl_reorder;
    case dnnl_query_convolution_d: return kind == dnnl_convolution;
    case dnnl_query_deconvolution_d: return kind == dnnl_deconvolution;
    case dnnl_query_eltwise_d: return kind == dnnl_eltwise;
    case dnnl_query_pooling_d:
    case dnnl_query_pooling_v2_d: return kind == dnnl_pooling || kind == dnnl_pooling_v2;
    case dnnl_query_resampling_d: return kind == dnnl_resampling;
    default: return false;
  }
}

void answer(const dnnl_primitive_desc& pd, dnnl_query_t what, int index, void* result) {
  const auto give = [&]<class T>(T value) { required(static_cast<T*>(result), "result") = value; };
  const auto count = [&] { return static_cast<int>(pd.self.query_s64(static_cast<query>(what))); };
  switch (what) {
    case dnnl_query_engine:
    case dnnl_query_scratchpad_engine:
    case dnnl_query_reorder_src_engine:
    case dnnl_query_reorder_dst_engine: return give(pd.engine);
    case dnnl_query_primitive_kind: return give(kind_of(pd.request));
    case dnnl_query_prop_kind: return give(static_cast<dnnl_prop_kind_t>(pd.self.get_prop_kind()));
    case dnnl_query_num_of_inputs_s32: return give(count() - (pd.translation.scales_post_op ? 1 : 0));
    case dnnl_query_num_of_outputs_s32: return give(count());
    case dnnl_query_memory_consumption_s64: return give(dnnl_dim_t{0});
    case dnnl_query_impl_info_str: return give(pd.self.impl_info_str());
    case dnnl_query_cache_blob_id_size_s64: return give(static_cast<dnnl_dim_t>(pd.cache_blob_id.size()));
    case dnnl_query_cache_blob_id: return give(pd.cache_blob_id.data());
    default:
      if (!asks_for_request(what, kind_of(pd.request))) return give(queried_tensor(pd, what, index));
      return give(std::visit([](const auto& op) -> const void* { return &op; }, pd.request));
  }
}

}  // namespace

SW_ENTRY(dnnl_status_t, primitive_desc_create)(dnnl_primitive_desc_t* out, const_dnnl_op_desc_t op_desc,
                                               const_dnnl_primitive_attr_t attr, dnnl_engine_t eng,
                                               const_dnnl_primitive_desc_t hint) {
  return create(out, "primitive_desc",
                [&] { return make_primitive_desc(request_of(op_desc), attr, eng, hint); });
}

SW_ENTRY(dnnl_status_t,
         reorder_primitive_desc_create)(dnnl_primitive_desc_t* out, const dnnl_memory_desc_t* src,
                                        dnnl_engine_t src_engine, const dnnl_memory_desc_t* dst,
                                        dnnl_engine_t dst_engine, const_dnnl_primitive_attr_t attr) {
  return create(out, "primitive_desc", [&] {
    required(dst_engine, "dst_engine");
    return make_primitive_desc(
        ReorderDesc{dnnl_reorder, required(src, "src_desc"), required(dst, "dst_desc")}, attr, src_engine,
        nullptr);
  });
}

SW_ENTRY(dnnl_status_t, primitive_desc_clone)(dnnl_primitive_desc_t* out, const_dnnl_primitive_desc_t self) {
  return create(out, "clone", [&] { return required(self, "primitive_desc"); });
}

SW_ENTRY(dnnl_status_t, primitive_desc_get_attr)(const_dnnl_primitive_desc_t self,
                                                 const_dnnl_primitive_attr_t* attr) {
  return entry([&] { required(attr, "attr") = &required(self, "primitive_desc").attr; });
}

SW_ENTRY(dnnl_status_t, primitive_desc_query)(const_dnnl_primitive_desc_t self, dnnl_query_t what, int index,
                                              void* result) {
  return entry([&] { answer(required(self, "primitive_desc"), what, index, result); });
}

SW_ENTRY(const dnnl_memory_desc_t*, primitive_desc_query_md)(const_dnnl_primitive_desc_t self,
                                                             dnnl_query_t what, int index) {
  return guard_or<const dnnl_memory_desc_t*>(
      nullptr, [&] { return queried_tensor(required(self, "primitive_desc"), what, index); });
}

SW_ENTRY(int, primitive_desc_query_s32)(const_dnnl_primitive_desc_t self, dnnl_query_t what, int index) {
  int result = 0;
  guard([&] {
    if (what != dnnl_query_num_of_inputs_s32 && what != dnnl_query_num_of_outputs_s32)
      refuse("what: got ", what, "; expected a query that ends in _s32");
    answer(required(self, "primitive_desc"), what, index, &result);
  });
  return result;
}

SW_ENTRY(dnnl_status_t, primitive_desc_destroy)(dnnl_primitive_desc_t self) { return destroy(self); }

SW_ENTRY(dnnl_status_t, primitive_desc_iterator_create)(dnnl_primitive_desc_iterator_t* out,
                                                        const_dnnl_op_desc_t op_desc,
                                                        const_dnnl_primitive_attr_t attr, dnnl_engine_t eng,
                                                        const_dnnl_primitive_desc_t hint) {
  return create(out, "iterator", [&] {
    return dnnl_primitive_desc_iterator{make_primitive_desc(request_of(op_desc), attr, eng, hint)};
  });
}

SW_ENTRY(dnnl_status_t, primitive_desc_iterator_next)(dnnl_primitive_desc_iterator_t self) {
  return entry([&] {
    auto& [current, ended] = required(self, "iterator");
    ended = !current.self.next_impl();
    if (ended) throw error(status::last_impl_reached, "there are no more plans");
    refresh(current);
  });
}

SW_ENTRY(dnnl_primitive_desc_t, primitive_desc_iterator_fetch)(const_dnnl_primitive_desc_iterator_t self) {
  dnnl_primitive_desc_t pd = nullptr;
  create(&pd, "primitive_desc", [&] {
    if (required(self, "iterator").ended) refuse("iterator: got one that has ended; expected one at a plan");
    return self->current;
  });
  return pd;
}

SW_ENTRY(dnnl_status_t, primitive_desc_iterator_destroy)(dnnl_primitive_desc_iterator_t self) {
  return destroy(self);
}
