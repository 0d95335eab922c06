#include "tensor/derived.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

void require_axes(const TensorDesc& desc, const char* action) {
  if (desc.format != Format::strided && desc.format != Format::any) {
    refuse(action, ": got ", describe(desc), "; expected a descriptor with strides");
  }
}

/// Whether every new axis, from `first` on, lies within a run of old ones that step as one.
bool restride(TensorDesc& result, const TensorDesc& desc, int first) {
  int old_axis = desc.rank - 1;
  int64_t stride = desc.channel_block;
  // What is left of the run that the new axes are being cut from.
  int64_t run = 1;
  for (int axis = result.rank - 1; axis >= first; --axis) {
    for (; run % result.dims[axis] != 0; --old_axis) {
      if (desc.dims[old_axis] == 1) continue;
      if (run == 1) stride = desc.strides[old_axis];
      if (desc.strides[old_axis] != stride * run) return false;
      run *= desc.dims[old_axis];
    }
    result.strides[axis] = stride;
    stride *= result.dims[axis];
    run /= result.dims[axis];
  }
  return true;
}

}  // namespace

TensorDesc shape_of(std::span<const int64_t> sizes, data_type type) {
  if (sizes.size() > kMaxRank) refuse("dims: got ", sizes.size(), " axes; expected at most ", kMaxRank);
  TensorDesc shape;
  if (sizes.empty()) return shape;
  shape.rank = static_cast<int>(sizes.size());
  shape.type = type;
  shape.format = Format::any;
  std::ranges::copy(sizes, shape.dims.begin());
  check(shape, "dims");
  return shape;
}

TensorDesc part_of(const TensorDesc& whole, std::span<const int64_t> sizes,
                   std::span<const int64_t> offsets) {
  if (whole.format != Format::strided) {
    refuse("submemory_desc: got ", describe(whole), "; expected a descriptor with strides");
  }
  const auto refuse_part = [&](const char* expected) {
    refuse("submemory_desc: got dims ", describe(sizes), " at offsets ", describe(offsets), "; expected ",
           expected, describe(whole));
  };
  if (std::ssize(sizes) != whole.rank || std::ssize(offsets) != whole.rank)
    refuse_part("one of each per axis of ");
  TensorDesc part = whole;
  for (int axis = 0; axis < whole.rank; ++axis) {
    if (offsets[axis] < 0 || sizes[axis] < 0 || sizes[axis] > whole.dims[axis] - offsets[axis]) {
      refuse_part("a part of ");
    }
    const int64_t block = axis == 1 ? whole.channel_block : 1;
    const int64_t end = offsets[axis] + sizes[axis];
    if (offsets[axis] % block != 0 || (end % block != 0 && end != whole.dims[axis])) {
      refuse_part("whole channel blocks of ");
    }
    part.dims[axis] = sizes[axis];
  }
  if (is_empty(part)) return part;
  for (int axis = 0; axis < whole.rank; ++axis) {
    part.offset += offsets[axis] / (axis == 1 ? whole.channel_block : 1) * whole.strides[axis];
  }
  return part;
}

TensorDesc reshaped(const TensorDesc& desc, std::span<const int64_t> sizes) {
  require_axes(desc, "reshape");
  TensorDesc result = shape_of(sizes, desc.type);
  if (!result.present() || element_count(result) != element_count(desc)) {
    refuse("reshape: got dims ", describe(sizes), "; expected the ", element_count(desc), " elements of ",
           describe(desc));
  }
  if (desc.format == Format::any) return result;
  if (is_empty(desc)) return dense_desc(result, row_major_order());
  result.format = Format::strided;
  result.strides = desc.strides;
  result.channel_block = desc.channel_block;
  result.offset = desc.offset;
  // Blocks tie the first two axes down.
  const int first = desc.blocked() ? 2 : 0;
  if (result.rank < first || !std::equal(sizes.begin(), sizes.begin() + first, desc.dims.begin()) ||
      !restride(result, desc, first)) {
    refuse("reshape: got dims ", describe(sizes),
           "; expected to split or join only axes that are stored together in ", describe(desc));
  }
  return result;
}

TensorDesc permuted(const TensorDesc& desc, std::span<const int> permutation) {
  require_axes(desc, "permute_axes");
  const AxisOrder axes = row_major_order();
  if (!std::ranges::is_permutation(permutation, std::span(axes).first(desc.rank)) ||
      (desc.blocked() && permutation[1] != 1)) {
    refuse("permute_axes: got ", describe(std::vector<int64_t>(permutation.begin(), permutation.end())),
           "; expected each axis of ", describe(desc), " once",
           desc.blocked() ? ", with the channels in place" : "");
  }
  TensorDesc result = desc;
  for (int axis = 0; axis < desc.rank; ++axis) {
    result.dims[permutation[axis]] = desc.dims[axis];
    result.strides[permutation[axis]] = desc.strides[axis];
  }
  return result;
}

}  // namespace stridewise::impl
