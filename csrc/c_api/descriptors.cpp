#include "c_api/descriptors.hpp"

#include <algorithm>
#include <cstring>

#include "c_api/tags.hpp"

namespace stridewise::c_api {
namespace {

using enum memory::format_tag;

constexpr dnnl_dim_t kMaxOffset = dnnl_dim_t{1} << 45;

data_type type_of(dnnl_data_type_t type) {
  if (type < dnnl_data_type_undef || type > dnnl_f64)
    refuse("data_type: got ", type, "; expected f16, bf16, f32, s32, s8, u8 or f64");
  return static_cast<data_type>(type);
}

memory::format_tag tag_of(dnnl_format_tag_t tag) {
#define SW_CASE(name, ...) \
  case dnnl_##name: return name;
  switch (tag) {
    SW_COMMON_TAGS(SW_CASE)
    SW_LATER_TAGS(SW_CASE)
    STRIDEWISE_OTHER_BLOCKED_TAGS(SW_CASE)
    case dnnl_format_tag_undef: return undef;
    case dnnl_format_tag_any: return any;
    default: decline_tag(tag);
  }
#undef SW_CASE
}

/// Sets `*out` to what `derive` makes of a descriptor, and keeps its offset.
template <class Derive>
dnnl_status_t init_from(dnnl_memory_desc_t* out, const dnnl_memory_desc_t* source, Derive&& derive) {
  return entry([&] {
    dnnl_memory_desc_t result = to_struct(derive(to_desc(required(source, "source"), "source")));
    result.offset0 += source->offset0;
    required(out, "memory_desc") = result;
  });
}

}  // namespace

memory::dims dims_of(const dnnl_dim_t* values, int count, const char* name) {
  if (count < 0 || count > DNNL_MAX_NDIMS)
    refuse(name, ": got ", count, " axes; expected 0 to ", DNNL_MAX_NDIMS);
  if (count > 0) required(values, name);
  return {values, values + count};
}

memory::desc to_desc(const dnnl_memory_desc_t& md, const char* name) {
  const memory::dims sizes = dims_of(md.dims, md.ndims, name);
  if (sizes.empty()) return {};
  if (md.offset0 < 0 || md.offset0 > kMaxOffset)
    refuse(name, ": got offset0 ", md.offset0, "; expected 0 to 2^45");
  if (md.extra.flags != 0) decline(name, ": got extra flags; expected none");
  const auto& [size, bytes] = md.format_desc.packed;
  switch (md.format_kind) {
    case dnnl_format_kind_any: return {sizes, type_of(md.data_type), any};
    case dnnl_blocked: {
      const dnnl_blocking_desc_t& blocking = md.format_desc.blocking;
      return {sizes, type_of(md.data_type), dims_of(blocking.strides, md.ndims, name),
              dims_of(blocking.inner_blks, blocking.inner_nblks, name),
              dims_of(blocking.inner_idxs, blocking.inner_nblks, name)};
    }
    case dnnl_format_kind_wino:
      return memory::desc(std::vector<uint8_t>(bytes, bytes + std::min<size_t>(size, sizeof bytes)));
    default:
      refuse(name, ": got the format_kind ", md.format_kind, "; expected any, blocked or packed weights");
  }
}

dnnl_memory_desc_t to_struct(const memory::desc& desc) {
  dnnl_memory_desc_t md;
  std::memset(&md, 0, sizeof md);  // The padding too: programs compare these with memcmp.
  md.ndims = desc.get_ndims();
  md.data_type = static_cast<dnnl_data_type_t>(desc.get_data_type());
  md.format_kind = static_cast<dnnl_format_kind_t>(desc.get_format_kind());
  md.offset0 = desc.get_submemory_offset();
  std::ranges::copy(desc.get_dims(), md.dims);
  std::ranges::copy(desc.get_padded_dims(), md.padded_dims);
  if (md.format_kind == dnnl_format_kind_wino) {
    const std::vector<uint8_t> blob = desc.get_blob();
    dnnl_packed_desc_t& packed = md.format_desc.packed;
    if (blob.size() > sizeof packed.bytes)
      decline("weights: got ", desc.describe(), ", which C cannot describe");
    packed.size = static_cast<uint16_t>(blob.size());
    std::ranges::copy(blob, packed.bytes);
  } else {
    dnnl_blocking_desc_t& blocking = md.format_desc.blocking;
    blocking.inner_nblks = desc.get_inner_nblks();
    std::ranges::copy(desc.get_strides(), blocking.strides);
    std::ranges::copy(desc.get_inner_blks(), blocking.inner_blks);
    std::ranges::copy(desc.get_inner_idxs(), blocking.inner_idxs);
  }
  return md;
}

std::size_t offset_bytes(const dnnl_memory_desc_t& md) {
  return md.ndims == 0 ? 0 : md.offset0 * dnnl_data_type_size(md.data_type);
}

}  // namespace stridewise::c_api

using namespace stridewise;
using namespace stridewise::c_api;

SW_VERSIONED(dnnl_memory_desc_init_by_tag)
dnnl_status_t dnnl_memory_desc_init_by_tag(dnnl_memory_desc_t* out, int ndims, const dnnl_dims_t dims,
                                           dnnl_data_type_t type, dnnl_format_tag_t tag) {
  return entry([&] {
    required(out, "memory_desc") = to_struct({dims_of(dims, ndims, "dims"), type_of(type), tag_of(tag)});
  });
}

SW_ENTRY(dnnl_status_t, memory_desc_init_by_strides)(dnnl_memory_desc_t* out, int ndims,
                                                     const dnnl_dims_t dims, dnnl_data_type_t type,
                                                     const dnnl_dims_t strides) {
  return entry([&] {
    required(out, "memory_desc") = to_struct(
        {dims_of(dims, ndims, "dims"), type_of(type), dims_of(strides, strides ? ndims : 0, "strides")});
  });
}

SW_ENTRY(dnnl_status_t, memory_desc_init_submemory)(dnnl_memory_desc_t* out, const dnnl_memory_desc_t* parent,
                                                    const dnnl_dims_t dims, const dnnl_dims_t offsets) {
  return init_from(out, parent, [&](const memory::desc& whole) {
    return whole.submemory_desc(dims_of(dims, parent->ndims, "dims"),
                                dims_of(offsets, parent->ndims, "offsets"));
  });
}

SW_ENTRY(dnnl_status_t, memory_desc_reshape)(dnnl_memory_desc_t* out, const dnnl_memory_desc_t* source,
                                             int ndims, const dnnl_dims_t dims) {
  return init_from(out, source,
                   [&](const memory::desc& desc) { return desc.reshape(dims_of(dims, ndims, "dims")); });
}

SW_ENTRY(dnnl_status_t, memory_desc_permute_axes)(dnnl_memory_desc_t* out, const dnnl_memory_desc_t* source,
                                                  const int* permutation) {
  return init_from(out, source, [&](const memory::desc& desc) {
    required(permutation, "permutation");
    return desc.permute_axes({permutation, permutation + source->ndims});
  });
}

SW_ENTRY(int, memory_desc_equal)(const dnnl_memory_desc_t* lhs, const dnnl_memory_desc_t* rhs) {
  return lhs == rhs || guard_or(false, [&] {
           return to_desc(required(lhs, "lhs"), "lhs") == to_desc(required(rhs, "rhs"), "rhs") &&
                  offset_bytes(*lhs) == offset_bytes(*rhs);
         });
}

SW_ENTRY(size_t, memory_desc_get_size)(const dnnl_memory_desc_t* md) {
  return guard_or(size_t{0}, [&] { return to_desc(required(md, "memory_desc"), "memory_desc").get_size(); });
}

SW_ENTRY(size_t, data_type_size)(dnnl_data_type_t type) {
  return guard_or(size_t{0}, [&] { return memory::data_type_size(type_of(type)); });
}
