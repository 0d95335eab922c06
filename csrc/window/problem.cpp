#include "window/problem.hpp"

#include <algorithm>

namespace stridewise::impl::window {

Index Problem::input_size() const {
  return {from.dims[0], from.dims[1], axes[0].inputs, axes[1].inputs, axes[2].inputs};
}

double Problem::bytes_read() const {
  // Along a row, the cache lines at both ends of a window come in whole.
  const auto pixel =
      static_cast<double>(std::abs(view_of(from, nullptr).strides[kWidth]) * size_of(from.type));
  const double of_row = (static_cast<double>(axes[2].extent()) + 64 / std::max(pixel, 1.0)) / axes[2].ratio();
  return static_cast<double>(element_count(from) * size_of(from.type)) * axes[0].share_read() *
         axes[1].share_read() * std::min(of_row, 1.0);
}

const TensorDesc& larger_tensor(const Problem& problem) {
  return element_count(problem.to) > element_count(problem.from) ? problem.to : problem.from;
}

void drop_unit_axes(Problem& problem) {
  while (problem.from.rank > 3 && problem.axes[2].is_identity && problem.axes[2].inputs == 1) {
    std::ranges::rotate(problem.axes, problem.axes.begin() + 2);
    const auto drop = [](TensorDesc& desc) { desc.rank -= desc.present() ? 1 : 0; };
    for (TensorDesc* desc : {&problem.from, &problem.to, &problem.labels}) drop(*desc);
    for (PostOp& op : problem.attributes.post_ops) drop(op.operand);
  }
}

}  // namespace stridewise::impl::window
