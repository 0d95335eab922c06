#include "tensor/derived.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "base/error.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

void require_axes(const TensorDesc& desc, const char* action) {
  if (!desc.present()) refuse(action, ": got ", describe(desc), "; expected a descriptor with strides");
}

/// The place of packed weights' outputs among their axes.
int outputs_axis(const TensorDesc& packed) {
  return packed.rank - static_cast<int>(packed.packing.spatial_rank) - 2;
}

/// The only reshapes of packed weights: merging the groups' axis with the outputs', and splitting it off
/// again.
TensorDesc regrouped(const TensorDesc& packed, TensorDesc result) {
  const TensorDesc grouped = with_groups_apart(packed);
  const int64_t groups = outputs_axis(grouped) == 1 ? grouped.dims[0] : 1;
  const auto kept = static_cast<std::size_t>(packed.packing.spatial_rank + 1);
  result.format = Format::packed;
  result.packing = grouped.packing;
  const int first = outputs_axis(result);
  if (first < 0 || first > 1 || (first == 1 && result.dims[0] != groups) ||
      !std::ranges::equal(result.sizes().last(kept), packed.sizes().last(kept))) {
    decline("reshape: got dims ", describe(result.sizes()), "; expected only to join or part the groups of ",
            describe(packed));
  }
  if (first == 0 && groups > 1) result.packing.joined_groups = groups;
  return result;
}

/// Whether every new axis, from `first` on, lies within a run of old ones that step as one.
bool restride(TensorDesc& result, const TensorDesc& desc, int first) {
  int old_axis = desc.rank - 1;
  int64_t stride = desc.block_elements();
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
    const int64_t block = whole.blocks().along(axis);
    const int64_t end = offsets[axis] + sizes[axis];
    if (offsets[axis] % block != 0 || (end % block != 0 && end != whole.dims[axis])) {
      refuse_part("whole blocks of ");
    }
    part.dims[axis] = sizes[axis];
  }
  if (is_empty(part)) return part;
  for (int axis = 0; axis < whole.rank; ++axis) {
    part.offset += offsets[axis] / whole.blocks().along(axis) * whole.strides[axis];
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
  if (desc.format == Format::packed) return regrouped(desc, result);
  if (is_empty(desc)) return dense_desc(result, row_major_order());
  result.format = Format::strided;
  result.strides = desc.strides;
  const Blocks blocks = desc.blocks();
  result.set_blocks(blocks);
  result.offset = desc.offset;
  // Axes with blocks, and all axes before them, must stay as they are.
  const int first = desc.blocked() ? static_cast<int>(std::ranges::max(blocks.axes)) + 1 : 0;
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
  const auto given = [&] { return describe(std::vector<int64_t>(permutation.begin(), permutation.end())); };
  if (!std::ranges::is_permutation(permutation, std::span(axes).first(desc.rank)))
    refuse("permute_axes: got ", given(), "; expected each axis of ", describe(desc), " once");
  TensorDesc result = desc;
  for (int axis = 0; axis < desc.rank; ++axis) {
    result.dims[permutation[axis]] = desc.dims[axis];
    result.strides[permutation[axis]] = desc.strides[axis];
  }
  Blocks blocks = desc.blocks();
  for (int i = 0; i < blocks.count(); ++i) blocks.axes[i] = permutation[blocks.axes[i]];
  result.set_blocks(blocks);
  if (desc.format != Format::packed || std::ranges::is_sorted(permutation)) return result;
  AxisOrder exchange = axes;
  std::swap(exchange[outputs_axis(desc)], exchange[outputs_axis(desc) + 1]);
  if (desc.packing.joined_groups != 0 ||
      !std::equal(permutation.begin(), permutation.end(), exchange.begin()))
    decline("permute_axes: got ", given(), "; expected only to exchange a group's outputs and inputs in ",
            describe(desc));
  result.packing.swapped ^= 1;
  return result;
}

TensorDesc with_groups_apart(TensorDesc packed) {
  const int64_t groups = std::exchange(packed.packing.joined_groups, 0);
  if (groups == 0) return packed;
  if (groups < 2 || packed.packing.spatial_rank != packed.rank - 2 || packed.rank > 5 ||
      packed.dims[0] % groups != 0)
    refuse("weights: got ", groups, " groups in the sizes ", describe(packed.sizes()),
           "; expected a divisor");
  std::shift_right(packed.dims.begin(), packed.dims.end(), 1);
  ++packed.rank;
  packed.dims[0] = groups, packed.dims[1] /= groups;
  return packed;
}

}  // namespace stridewise::impl
