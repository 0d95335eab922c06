#include "tensor/blocks.hpp"

#include "base/threads.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl {
namespace {

/// Padding included. Each block is one more axis of the copy, and the jobs are the steps of the first axis.
void copy_blocks(Isa isa, const TensorDesc& blocked, std::byte* data, std::byte* plain, bool into_blocks) {
  std::array<CopyAxis, kMaxRank + Blocks::kMost> axes{};
  const Blocks blocks = blocked.blocks();
  const int count = blocked.rank + blocks.count(), bytes = size_of(blocked.type);
  Dims strides = with_padding(blocked).strides;
  const auto set = [&](int place, int64_t size, int64_t in_blocks, int64_t in_plain) {
    axes[place] = {size, into_blocks ? in_blocks : in_plain, into_blocks ? in_plain : in_blocks};
  };
  for (int64_t i = blocks.count() - 1, inside = 1; i >= 0; inside *= blocks.sizes[i--]) {
    set(blocked.rank + static_cast<int>(i), blocks.sizes[i], inside, strides[blocks.axes[i]]);
    strides[blocks.axes[i]] *= blocks.sizes[i];
  }
  for (int axis = 0; axis < blocked.rank; ++axis)
    set(axis, blocked.steps(axis), blocked.strides[axis], strides[axis]);
  std::byte *dst = into_blocks ? data : plain, *src = into_blocks ? plain : data;
  parallel_for(axes[0].size, static_cast<double>(element_count(blocked)), [&](int64_t i) {
    auto rest = axes;
    copy(isa, dst + i * axes[0].dst_stride * bytes, blocked.type, src + i * axes[0].src_stride * bytes,
         blocked.type, std::span(rest).subspan(1, count - 1));
  });
}

}  // namespace

TensorDesc with_padding(const TensorDesc& blocked) {
  TensorDesc shape = blocked;
  for (int axis = 0; axis < shape.rank; ++axis)
    shape.dims[axis] = blocked.steps(axis) * blocked.blocks().along(axis);
  return dense_desc(shape, channels_last_order(shape.rank));
}

TensorDesc unblocked(const TensorDesc& blocked) {
  TensorDesc plain = with_padding(blocked);
  plain.dims = blocked.dims;
  normalise(plain);
  return plain;
}

bool has_even_blocks(const TensorDesc& desc) {
  return desc.channel_block > 1 && desc.dims[1] % desc.channel_block == 0 &&
         (desc.dims[0] == 1 || desc.steps(1) == 1 || desc.strides[0] == desc.steps(1) * desc.strides[1]);
}

TensorDesc blocks_as_images(TensorDesc desc) {
  if (desc.steps(1) > 1) desc.strides[0] = desc.strides[1];
  desc.dims[0] *= desc.steps(1);
  desc.dims[1] = desc.channel_block, desc.strides[1] = desc.channel_block = 1;
  normalise(desc);
  return desc;
}

void copy_from_blocks(Isa isa, void* plain, const TensorDesc& blocked, const void* data) {
  copy_blocks(isa, blocked, static_cast<std::byte*>(const_cast<void*>(data)), static_cast<std::byte*>(plain),
              false);
}

void copy_into_blocks(Isa isa, const TensorDesc& blocked, void* data, void* plain) {
  static constexpr int64_t kZero = 0;
  const TensorDesc padded = with_padding(blocked);
  for (int cut = 0; cut < padded.rank; ++cut) {
    std::array<CopyAxis, kMaxRank> axes{};
    for (int axis = 0; axis < padded.rank; ++axis) axes[axis] = {padded.dims[axis], padded.strides[axis], 0};
    if ((axes[cut].size -= blocked.dims[cut]) == 0) continue;
    copy(isa, static_cast<std::byte*>(plain) + blocked.dims[cut] * padded.strides[cut] * size_of(padded.type),
         padded.type, &kZero, padded.type, std::span(axes).first(padded.rank));
  }
  copy_blocks(isa, blocked, static_cast<std::byte*>(data), static_cast<std::byte*>(plain), true);
}

}  // namespace stridewise::impl
