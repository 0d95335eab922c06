#include "tensor/desc.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

/// Axes with several steps by falling stride, after all the others.
AxisOrder sorted_order(const TensorDesc& desc) {
  const auto key = [&](int axis) { return desc.steps(axis) > 1 ? desc.strides[axis] : INT64_MAX; };
  AxisOrder order = row_major_order();
  for (int i = 1; i < desc.rank; ++i) {
    for (int j = i; j > 0 && key(order[j - 1]) < key(order[j]); --j) std::swap(order[j - 1], order[j]);
  }
  return order;
}

bool is_stored_in(const TensorDesc& desc, const AxisOrder& order) {
  int64_t outer = INT64_MAX;
  for (int i = 0; i < desc.rank; ++i) {
    if (desc.steps(order[i]) <= 1) continue;
    if (desc.strides[order[i]] > outer) return false;
    outer = desc.strides[order[i]];
  }
  return true;
}

/// An order that depends on no stride of an axis with one step.
AxisOrder canonical_order(const TensorDesc& desc) {
  if (const AxisOrder order = row_major_order(); is_stored_in(desc, order)) return order;
  if (const AxisOrder order = channels_last_order(desc.rank); is_stored_in(desc, order)) return order;
  return sorted_order(desc);
}

[[noreturn]] void refuse_size(const TensorDesc& desc, const char* name) {
  refuse(name, ": sizes ", describe(desc.sizes()), " of ", name_of(desc.type),
         " span more than 2^48 bytes in this layout; expected a smaller tensor");
}

void check_blocks(const TensorDesc& desc, const char* name) {
  if (desc.channel_block != 1 && (desc.rank < 2 || (desc.channel_block != 8 && desc.channel_block != 16))) {
    refuse(name, ": got a channel block of ", desc.channel_block, " in ", desc.rank,
           " axes; expected 8 or 16, in at least 2 axes");
  }
  if (!desc.blocked() && desc.other_blocks == Blocks{}) return;
  const Blocks blocks = desc.blocks();
  TensorDesc remade;
  remade.set_blocks(blocks_of(std::span(blocks.sizes).first(blocks.count()),
                              std::span(blocks.axes).first(blocks.count()), desc.rank));
  if (remade.other_blocks != desc.other_blocks) refuse(name, ": got stray blocks; expected one list of them");
}

void check_strides(const TensorDesc& desc, const char* name, int64_t most_elements) {
  check_blocks(desc, name);
  if (desc.offset < 0 || desc.offset > most_elements) {
    refuse(name, ": got the offset ", desc.offset, "; expected 0 to ", most_elements);
  }
  if (is_empty(desc)) return;
  const AxisOrder order = sorted_order(desc);
  int64_t span = desc.block_elements();
  for (int i = desc.rank - 1; i >= 0; --i) {
    const int axis = order[i];
    if (desc.steps(axis) == 1) continue;
    if (desc.strides[axis] == 0)
      decline(name, ": got a stride of 0 on axis ", axis, "; expected each element to have its own address");
    if (desc.strides[axis] < span) {
      refuse(name, ": got strides ", describe(std::span(desc.strides).first(desc.rank)), " for sizes ",
             describe(desc.sizes()), "; expected at least ", span, " on axis ", axis,
             ", so that it does not overlap the axes inside it");
    }
    int64_t reach = 0;
    if (__builtin_mul_overflow(desc.strides[axis], desc.steps(axis) - 1, &reach) ||
        reach > most_elements - desc.offset - span) {
      refuse_size(desc, name);
    }
    span += reach;
  }
}

}  // namespace

Blocks blocks_of(std::span<const int64_t> sizes, std::span<const int64_t> axes, int64_t rank) {
  const auto is_axis = [&](int64_t axis) { return axis >= 0 && axis < rank; };
  if (sizes.size() != axes.size() || !std::ranges::all_of(axes, is_axis) ||
      std::ranges::any_of(sizes, [](int64_t size) { return size < 1; })) {
    refuse("blocks: got the sizes ", describe(sizes), " on the axes ", describe(axes),
           "; expected a positive size and one of ", rank, " axes for each");
  }
  if (sizes.size() > Blocks::kMost ||
      std::accumulate(sizes.begin(), sizes.end(), 1.0, std::multiplies<double>()) > Blocks::kMostElements) {
    decline("blocks: got the sizes ", describe(sizes), "; expected at most ", Blocks::kMost, ", with ",
            Blocks::kMostElements, " elements in all");
  }
  Blocks blocks;
  std::ranges::copy(sizes, blocks.sizes.begin());
  std::ranges::copy(axes, blocks.axes.begin());
  return blocks;
}

void TensorDesc::set_blocks(const Blocks& given) {
  const bool of_channels = given == Blocks{{8}, {1}} || given == Blocks{{16}, {1}};
  channel_block = of_channels ? given.sizes[0] : 1;
  other_blocks = of_channels ? Blocks{} : given;
}

bool operator==(const TensorDesc& a, const TensorDesc& b) {
  if (a.rank != b.rank || a.type != b.type || a.format != b.format || a.channel_block != b.channel_block ||
      ((a.other_blocks.sizes[0] | b.other_blocks.sizes[0]) != 0 && a.other_blocks != b.other_blocks) ||
      a.offset != b.offset || (a.format == Format::packed && a.packing != b.packing)) {
    return false;
  }
  bool same_strides = true;
  bool empty = false;
  for (int axis = 0; axis < a.rank; ++axis) {
    if (a.dims[axis] != b.dims[axis]) return false;
    same_strides &= a.strides[axis] == b.strides[axis] || a.steps(axis) == 1;
    empty |= a.dims[axis] == 0;
  }
  return same_strides || empty || a.format != Format::strided;
}

void check(const TensorDesc& desc, const char* name) {
  if (desc.rank < 0 || desc.rank > kMaxRank) {
    refuse(name, ": got ", desc.rank, " axes; expected at most ", kMaxRank);
  }
  if (!desc.present()) return;
  if (size_of(desc.type) == 0)
    refuse(name, ": got the data type ", name_of(desc.type), "; expected a real one");
  const int64_t most_elements = kMaxTensorBytes / size_of(desc.type);
  int64_t elements = 1;
  for (const int64_t size : desc.sizes()) {
    if (size < 0) refuse(name, ": got sizes ", describe(desc.sizes()), "; expected none to be negative");
    if (__builtin_mul_overflow(elements, std::max<int64_t>(size, 1), &elements) || elements > most_elements) {
      refuse_size(desc, name);
    }
  }
  switch (desc.format) {
    case Format::strided: return check_strides(desc, name, most_elements);
    case Format::packed:
      if (desc.packing.bytes <= 0 || desc.packing.bytes > kMaxTensorBytes) {
        refuse(name, ": got packed weights of ", desc.packing.bytes, " bytes; expected 1 to 2^48");
      }
      return;
    case Format::any: return;
    default:
      refuse(name, ": got the format ", static_cast<int>(desc.format), "; expected any, strided or packed");
  }
}

void normalise(TensorDesc& desc) {
  if (!desc.present()) {
    desc = {};
    return;
  }
  std::fill(desc.dims.begin() + desc.rank, desc.dims.end(), 0);
  std::fill(desc.strides.begin() + desc.rank, desc.strides.end(), 0);
  if (desc.format != Format::packed) desc.packing = {};
  if (desc.format != Format::strided) {
    desc.strides = {};
    desc.set_blocks({});
    desc.offset = 0;
  } else if (is_empty(desc)) {
    desc.strides = laid_out(desc, row_major_order(), desc.blocks()).strides;
  } else {
    const AxisOrder order = canonical_order(desc);
    int64_t next = desc.block_elements();
    for (int i = desc.rank - 1; i >= 0; --i) {
      if (desc.steps(order[i]) == 1) desc.strides[order[i]] = next;
      next = desc.strides[order[i]] * desc.steps(order[i]);
    }
  }
}

int64_t span_bytes(const TensorDesc& desc) {
  if (desc.format == Format::packed) return desc.packing.bytes;
  if (desc.format != Format::strided || is_empty(desc)) return 0;
  int64_t span = desc.block_elements();
  for (int axis = 0; axis < desc.rank; ++axis) span += desc.strides[axis] * (desc.steps(axis) - 1);
  return span * size_of(desc.type);
}

AxisOrder row_major_order() {
  AxisOrder order;
  std::iota(order.begin(), order.end(), 0);
  return order;
}

AxisOrder channels_last_order(int rank) {
  AxisOrder order = row_major_order();
  if (rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.begin() + rank);
  return order;
}

AxisOrder storage_order(const TensorDesc& desc) {
  if (is_empty(desc)) return desc.strides[1] == 1 ? channels_last_order(desc.rank) : row_major_order();
  // With one channel or one pixel both usual orders fit. Strides that came from a tag still tell which it
  // was.
  const AxisOrder channels_last = channels_last_order(desc.rank);
  if (desc.rank > 2 && desc.strides[1] < desc.strides[2] && is_stored_in(desc, channels_last))
    return channels_last;
  return canonical_order(desc);
}

TensorDesc laid_out(const TensorDesc& shape, const AxisOrder& order, const Blocks& blocks) {
  TensorDesc desc;
  desc.rank = shape.rank;
  desc.type = shape.type;
  desc.format = Format::strided;
  desc.dims = shape.dims;
  if (blocks.sizes[0] != 0) desc.set_blocks(blocks);
  int64_t stride = blocks.elements();
  for (int i = desc.rank - 1; i >= 0; --i) {
    desc.strides[order[i]] = stride;
    stride *= std::max<int64_t>(desc.steps(order[i]), 1);
  }
  return desc;
}

TensorDesc dense_desc(const TensorDesc& shape, const AxisOrder& order, const Blocks& blocks) {
  TensorDesc desc = laid_out(shape, order, blocks);
  normalise(desc);
  return desc;
}

TensorDesc dense_like(const TensorDesc& shape, const TensorDesc& model) {
  return dense_desc(shape, storage_order(model), model.blocks());
}

void settle_layouts(TensorDesc& a, TensorDesc& b) {
  if (a.format == Format::any && b.format == Format::any) {
    a = dense_desc(a, channels_last_order(a.rank));
    b = dense_desc(b, channels_last_order(b.rank));
  } else if (a.format == Format::any) {
    a = dense_like(a, b);
  } else if (b.format == Format::any) {
    b = dense_like(b, a);
  }
}

}  // namespace stridewise::impl
