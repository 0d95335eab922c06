// Five-axis windows onto memory: the form in which operations see every data tensor.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "base/scratch.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl {

inline constexpr int kBatch = 0, kChannel = 1, kDepth = 2, kHeight = 3, kWidth = 4, kAxes = 5;

/// One number per axis: a position, a size or strides.
using Index = std::array<int64_t, kAxes>;

constexpr int64_t volume(const Index& size) { return size[0] * size[1] * size[2] * size[3] * size[4]; }

constexpr int64_t dot(const Index& a, const Index& b) {
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3] + a[4] * b[4];
}

struct Box {
  Index begin{};
  Index size{};
};

struct View {
  std::byte* data = nullptr;
  data_type type = data_type::undef;
  /// In elements; zero and negative strides are allowed.
  Index strides{};

  [[nodiscard]] std::byte* at(const Index& position) const {
    return data + dot(position, strides) * size_of(type);
  }
  [[nodiscard]] View from(const Index& position) const { return {at(position), type, strides}; }
  /// The view in which this one's first element is at `position`.
  [[nodiscard]] View placed_at(const Index& position) const {
    return {data - dot(position, strides) * size_of(type), type, strides};
  }

  /// The view that goes backwards along an axis of that size.
  [[nodiscard]] View flipped(int axis, int64_t size) const {
    View result{data + (size - 1) * strides[axis] * size_of(type), type, strides};
    result.strides[axis] = -strides[axis];
    return result;
  }

  /// Every step-th element, starting at `first`.
  [[nodiscard]] View subsampled(const Index& first, const Index& step) const;
};

/// Whether every element is at the same offset in both. The stride of an axis of size 1 is never used.
bool same_offsets(const View& a, const View& b, const Index& size);

inline Index five_of(const Dims& values, int rank, int64_t missing) {
  return {values[0], values[1], rank == 5 ? values[2] : missing, rank >= 4 ? values[rank - 2] : missing,
          rank >= 3 ? values[rank - 1] : missing};
}

/// The sizes of an N, C, spatial tensor of rank 3 to 5, with missing spatial axes as leading ones.
inline Index sizes_of(const TensorDesc& desc) { return five_of(desc.dims, desc.rank, 1); }

/// The view of such a tensor, strided and unblocked, whose first element is at `data`.
inline View view_of(const TensorDesc& desc, void* data) {
  return {static_cast<std::byte*>(data), desc.type, five_of(desc.strides, desc.rank, 0)};
}

enum class Order { channels_first, channels_last };

constexpr std::array<int, kAxes> fastest_first(Order order) {
  if (order == Order::channels_first) return {kWidth, kHeight, kDepth, kChannel, kBatch};
  return {kChannel, kWidth, kHeight, kDepth, kBatch};
}

/// The order that is closer to how the tensor is stored. A single channel counts as channels-first.
Order order_of(const Index& size, const Index& strides);

inline Order order_of(const TensorDesc& desc) {
  return order_of(sizes_of(desc), view_of(desc, nullptr).strides);
}

Index dense_strides(const Index& size, Order order);

/// An uninitialised dense view.
View take_view(Scratch& scratch, data_type type, const Index& size, Order order);

/// Cuts `axis` of a box into equal pieces, each a multiple of `unit` and no shorter than `least`, until
/// bytes(box) is at most `budget`.
template <class Bytes>
void shrink(Index& box, int axis, int64_t least, int64_t unit, int64_t budget, const Bytes& bytes) {
  const int64_t whole = box[axis];
  least = round_up(least, unit);
  while (box[axis] > least) {
    const int64_t excess = bytes(box);
    if (excess <= budget) break;
    const double share = static_cast<double>(budget) / static_cast<double>(excess);
    box[axis] = std::max(least, static_cast<int64_t>(static_cast<double>(box[axis]) * share) / unit * unit);
  }
  if (box[axis] < whole) box[axis] = round_up(balanced(whole, box[axis]), unit);
}

/// A tensor cut into boxes of one size (smaller at the far edges), numbered with the batch axis slowest,
/// then the spatial axes, and the channel axis where `order` has it.
class Grid {
 public:
  Grid(const Index& size, const Index& box, Order order);
  [[nodiscard]] int64_t count() const { return volume(counts_); }
  Box operator[](int64_t number) const;

 private:
  Index size_, box_, counts_{}, steps_{};
};

/// Calls visit(position) for each position below `size`, the last axis fastest.
template <class Visit>
void for_each_position(const Spatial& size, const Visit& visit) {
  for (int64_t d = 0; d < size[0]; ++d) {
    for (int64_t h = 0; h < size[1]; ++h) {
      for (int64_t w = 0; w < size[2]; ++w) visit(Spatial{d, h, w});
    }
  }
}

}  // namespace stridewise::impl
