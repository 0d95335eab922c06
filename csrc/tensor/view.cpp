#include "tensor/view.hpp"

#include <algorithm>
#include <cstdlib>

namespace stridewise::impl {

View View::subsampled(const Index& first, const Index& step) const {
  View result = from(first);
  for (int axis = 0; axis < kAxes; ++axis) result.strides[axis] *= step[axis];
  return result;
}

bool same_offsets(const View& a, const View& b, const Index& size) {
  for (int axis = 0; axis < kAxes; ++axis) {
    if (size[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

Order order_of(const Index& size, const Index& strides) {
  if (size[kChannel] == 1) return Order::channels_first;
  for (int axis = kDepth; axis < kAxes; ++axis) {
    if (size[axis] > 1 && std::abs(strides[axis]) < std::abs(strides[kChannel])) return Order::channels_first;
  }
  return Order::channels_last;
}

Index dense_strides(const Index& size, Order order) {
  Index strides{};
  int64_t stride = 1;
  for (const int axis : fastest_first(order)) {
    strides[axis] = stride;
    stride *= size[axis];
  }
  return strides;
}

View take_view(Scratch& scratch, data_type type, const Index& size, Order order) {
  return {scratch.take_bytes(volume(size) * size_of(type)), type, dense_strides(size, order)};
}

Grid::Grid(const Index& size, const Index& box, Order order) : size_(size), box_(box) {
  for (int axis = 0; axis < kAxes; ++axis) counts_[axis] = ceil_div(size[axis], box[axis]);
  steps_ = dense_strides(counts_, order);
}

Box Grid::operator[](int64_t number) const {
  Box result{{}, size_};
  for (int axis = 0; axis < kAxes; ++axis) {
    if (counts_[axis] == 1) continue;
    result.begin[axis] = number / steps_[axis] % counts_[axis] * box_[axis];
    result.size[axis] = std::min(box_[axis], size_[axis] - result.begin[axis]);
  }
  return result;
}

}  // namespace stridewise::impl
