#include "arrays/strides.hpp"

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "base/allocation.hpp"
#include "base/cpu.hpp"
#include "tensor/copy.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl::arrays {
namespace {

/// Larger than any real tensor, and small enough that sums of sizes and strides cannot overflow.
constexpr auto kMostElements = static_cast<double>(int64_t{1} << 56);

/// A stable sort that allocates nothing.
void sort_falling(AxisOrder& order, int rank, const Dims& keys) {
  for (int i = 1; i < rank; ++i) {
    for (int j = i; j > 0 && keys[order[j - 1]] < keys[order[j]]; --j) std::swap(order[j - 1], order[j]);
  }
}

}  // namespace

void check_stride_count(const const_array_view& array, const char* name) {
  if (!array.strides.empty() && array.strides.size() != array.shape.size())
    refuse(name, ": got the strides ", describe(array.strides), "; expected one for each axis of ",
           describe(array.shape));
}

TensorDesc desc_of(const const_array_view& array, const char* name) {
  const auto rank = static_cast<int>(std::min<size_t>(array.shape.size(), kMaxRank));
  const int bytes = size_of(array.type);
  if (bytes == 0) refuse(name, ": got the data type ", name_of(array.type), "; expected a real one");
  if (rank < 1 || rank > 5 || std::ranges::min(array.shape) < 0)
    refuse(name, ": got the shape ", describe(array.shape), "; expected 1 to 5 sizes, none of them negative");
  check_stride_count(array, name);
  TensorDesc desc{
      .rank = rank, .type = array.type, .format = Format::strided, .packing = {}, .other_blocks = {}};
  double elements = 1, spanned = 0;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const int64_t size = desc.dims[axis] = array.shape[axis];
    if (size > 1)
      desc.strides[axis] = array.strides.empty() ? static_cast<int64_t>(elements) : array.strides[axis];
    elements *= static_cast<double>(std::max<int64_t>(size, 1));
    spanned += std::abs(static_cast<double>(desc.strides[axis])) * static_cast<double>(size);
    if (std::max(elements, spanned) > kMostElements)
      refuse(name, ": an array of the shape ", describe(array.shape),
             " spans more than 2^48 bytes; expected a smaller one");
  }
  if (!is_empty(desc) &&
      (array.data == nullptr || (reinterpret_cast<uintptr_t>(array.data) & (bytes - 1)) != 0))
    refuse(name, ": got the address ", array.data, "; expected that of a ", name_of(array.type), " element");
  return desc;
}

TensorDesc with_positive_strides(TensorDesc desc) {
  for (int axis = 0; axis < desc.rank; ++axis) desc.strides[axis] = std::abs(desc.strides[axis]);
  return desc;
}

int64_t lowest_offset(const TensorDesc& desc) {
  int64_t offset = 0;
  for (int axis = 0; axis < desc.rank; ++axis)
    offset += std::min<int64_t>(desc.strides[axis], 0) * (desc.dims[axis] - 1);
  return offset * size_of(desc.type);
}

bool has_nested_strides(const TensorDesc& desc) {
  // A fast path for row-major arrays.
  int inner = desc.rank - 1;
  for (int64_t span = 1; inner >= 0 && (desc.dims[inner] == 1 || desc.strides[inner] >= span); --inner)
    span += desc.strides[inner] * (desc.dims[inner] - 1);
  if (inner < 0 || is_empty(desc)) return true;
  Dims steps{};
  for (int axis = 0; axis < desc.rank; ++axis) steps[axis] = std::abs(desc.strides[axis]);
  AxisOrder order = row_major_order();
  sort_falling(order, desc.rank, steps);
  int64_t span = 1;
  for (int i = desc.rank - 1; i >= 0; --i) {
    if (desc.dims[order[i]] > 1 && steps[order[i]] < span) return false;
    span += steps[order[i]] * (desc.dims[order[i]] - 1);
  }
  return true;
}

AxisOrder memory_order(const const_array_view& array) {
  AxisOrder order = row_major_order();
  const auto rank = static_cast<int>(array.strides.size());
  Dims steps{};
  bool falls = true;
  for (int64_t axis = 0, step = INT64_MAX, outer = INT64_MAX; axis < rank; ++axis) {
    if (array.strides[axis] != 0) step = std::abs(std::max(array.strides[axis], -INT64_MAX));
    steps[axis] = step;
    if (array.shape[axis] > 1) falls &= step <= std::exchange(outer, step);
  }
  // An axis of size 1 may have any stride, and moves no row-major array out of that order.
  if (!falls) sort_falling(order, rank, steps);
  return order;
}

void check_fits_memory(std::span<const int64_t> sizes, data_type type) {
  double bytes = size_of(type);
  for (const int64_t size : sizes) bytes *= static_cast<double>(std::max<int64_t>(size, 1));
  if (bytes > static_cast<double>(kMaxTensorBytes))
    refuse("an array of the shape ", describe(sizes),
           " would hold more than 2^48 bytes; expected smaller sizes");
  if (std::ranges::min(sizes) > 0 && !could_ever_allocate(static_cast<int64_t>(bytes))) {
    raise(status::out_of_memory,
          concat("an array of the shape ", describe(sizes), " and type ", name_of(type), " would take ",
                 static_cast<int64_t>(bytes) >> 30, " GiB, more than this machine's memory"));
  }
}

void copy_tensor(const TensorDesc& to, void* dst, const TensorDesc& from, const void* src) {
  const Isa isa = host_cpu().isa;
  if (to.rank >= 3 && to.rank <= kAxes) {
    // The vectorised copy reverses only its source, so move any negative strides there.
    const Index size = sizes_of(to);
    View target = view_of(to, dst), source = view_of(from, const_cast<void*>(src));
    for (int axis = 0; axis < kAxes; ++axis) {
      if (target.strides[axis] >= 0) continue;
      target = target.flipped(axis, size[axis]);
      source = source.flipped(axis, size[axis]);
    }
    return copy(isa, target, source, size);
  }
  std::array<CopyAxis, kMaxRank> axes{};
  for (int axis = 0; axis < to.rank; ++axis)
    axes[axis] = {to.dims[axis], to.strides[axis], from.strides[axis]};
  copy(isa, dst, to.type, src, from.type, std::span(axes).first(to.rank));
}

}  // namespace stridewise::impl::arrays
