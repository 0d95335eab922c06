// Primitives: creation, cache blobs and execution.
#include <algorithm>
#include <span>

#include "c_api/descriptors.hpp"
#include "c_api/primitive_desc.hpp"

using namespace stridewise;
using namespace stridewise::c_api;

struct dnnl_primitive {
  primitive self;
  dnnl_primitive_desc desc;
};

namespace {

/// Output scales come as a row of values, and the post-op that applies them wants the destination's rank.
memory as_operand(const memory& scales, const memory::desc& operand) {
  const memory::desc given = scales.get_desc();
  if (given.get_data_type() != data_type::f32 || given.get_ndims() != 1 ||
      given.get_extent() != operand.get_extent())
    refuse("output scales: got ", given.describe(), "; expected a row of ",
           operand.get_size() / sizeof(float), " f32 values");
  return {operand, scales.get_engine(), scales.get_data_handle()};
}

/// oneDNN lets a caller pass the parent memory where the descriptor is of a submemory. The C++ descriptors
/// have no offset0, so it is applied here.
memory view_for(const dnnl_primitive_desc& pd, int arg, const dnnl_memory& given) {
  const auto found = pd.tensors.find(arg);
  if (found == pd.tensors.end() || given.handle == nullptr) return given.view;
  const dnnl_memory_desc_t &part = found->second, &whole = given.desc;
  if (part.offset0 == whole.offset0 || part.ndims != whole.ndims ||
      std::equal(part.dims, part.dims + part.ndims, whole.dims))
    return given.view;
  const memory::desc parent = given.view.get_desc(), own = to_desc(part, "memory_desc");
  if (part.offset0 < whole.offset0 ||
      !std::ranges::equal(own.get_dims(), parent.get_dims(), std::less_equal()) ||
      offset_bytes(part) + own.get_extent() > offset_bytes(whole) + parent.get_extent())
    refuse("args: got ", parent.describe(), " for ", arg, "; expected ", own.describe(), " or its parent");
  const memory::desc cut(own.get_dims(), parent.get_data_type(), parent.get_strides(),
                         parent.get_inner_blks(), parent.get_inner_idxs());
  return {cut, given.view.get_engine(), static_cast<std::byte*>(given.handle) + offset_bytes(part)};
}

}  // namespace

SW_ENTRY(dnnl_status_t, primitive_create)(dnnl_primitive_t* out, const_dnnl_primitive_desc_t pd) {
  return create(out, "primitive", [&] { return dnnl_primitive{required(pd, "primitive_desc").self, *pd}; });
}

SW_ENTRY(dnnl_status_t, primitive_create_from_cache_blob)(dnnl_primitive_t* out,
                                                          const_dnnl_primitive_desc_t pd, size_t size,
                                                          const uint8_t* blob) {
  return create(out, "primitive", [&] {
    if (size > 1 << 20) refuse("size: got ", size, "; expected a cache blob of at most 1 MiB");
    required(blob, "cache_blob");
    dnnl_primitive made{primitive(required(pd, "primitive_desc").self, {blob, blob + size}), *pd};
    made.desc.self = made.self.get_primitive_desc();
    return made;
  });
}

SW_ENTRY(dnnl_status_t, primitive_get_cache_blob)(const_dnnl_primitive_t self, size_t* size, uint8_t* out) {
  return entry([&] {
    const std::vector<uint8_t> blob = required(self, "primitive").self.get_cache_blob();
    size_t& room = required(size, "size");
    if (out != nullptr) {
      if (room < blob.size()) refuse("size: got ", room, "; expected the blob's ", blob.size(), " bytes");
      std::ranges::copy(blob, out);
    }
    room = blob.size();
  });
}

SW_ENTRY(dnnl_status_t, primitive_get_primitive_desc)(const_dnnl_primitive_t self,
                                                      const_dnnl_primitive_desc_t* pd) {
  return entry([&] { required(pd, "primitive_desc") = &required(self, "primitive").desc; });
}

SW_ENTRY(dnnl_status_t, primitive_execute)(const_dnnl_primitive_t self, dnnl_stream_t strm, int nargs,
                                           const dnnl_exec_arg_t* args) {
  return entry([&] {
    const dnnl_primitive_desc& pd = required(self, "primitive").desc;
    if (nargs < 0) refuse("nargs: got ", nargs, "; expected 0 or more");
    if (nargs > 0) required(args, "args");
    std::unordered_map<int, memory> memories = pd.translation.constants;
    for (const auto& [arg, given] : std::span(args, nargs)) {
      const int number = pd.number_of(arg);
      if (given == nullptr || number == DNNL_ARG_UNDEF) continue;
      const bool scales = arg == DNNL_ARG_ATTR_OUTPUT_SCALES && pd.translation.scales_post_op;
      const memory view = scales ? as_operand(given->view, pd.self.query_md(query::exec_arg_md, number))
                                 : view_for(pd, arg, *given);
      if (!memories.emplace(number, view).second)
        refuse("args: got the argument ", arg, " twice; expected it once");
    }
    self->self.execute(required(strm, "stream").self, memories);
  });
}

SW_ENTRY(dnnl_status_t, primitive_destroy)(dnnl_primitive_t self) { return destroy(self); }
