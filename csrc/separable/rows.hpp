// Seeing two regions as blocks of rows for a kernel that works along one axis.
#pragma once

#include "separable/kernels/fold.hpp"
#include "separable/pipeline.hpp"

namespace stridewise::impl::separable {

/// One loop over the axes that a pass leaves alone.
struct Loop {
  int64_t size = 1, src = 0, dst = 0;
};

/// Sets the pass' pixel and rows, and calls visit() for each block of them. The axes other than `axis` merge
/// into the pixel where they are contiguous, and into as few loops as possible.
template <class Visit>
void for_each_block_of_rows(Pass& pass, Order order, int axis, const Region& from, const Region& to,
                            const Visit& visit) {
  std::array<Loop, kAxes> loops{};
  int count = 0;
  bool in_pixel = true;
  pass.inner = 1;
  for (const int other : fastest_first(order)) {
    const Loop loop{to.box.size[other], from.view.strides[other], to.view.strides[other]};
    if (other == axis) in_pixel = false;
    if (other == axis || loop.size == 1) continue;
    in_pixel = in_pixel && loop.src == pass.inner && loop.dst == pass.inner;
    Loop& last = loops[std::max(count - 1, 0)];
    if (in_pixel) {
      pass.inner *= loop.size;
    } else if (count > 0 && loop.src == last.size * last.src && loop.dst == last.size * last.dst) {
      last.size *= loop.size;
    } else {
      loops[count++] = loop;
    }
  }
  pass.rows = loops[0].size;
  pass.src_row = loops[0].src;
  pass.dst_row = loops[0].dst;
  for (int64_t c = 0; c < loops[3].size; ++c) {
    for (int64_t b = 0; b < loops[2].size; ++b) {
      for (int64_t a = 0; a < loops[1].size; ++a) {
        pass.src = from.view.data +
                   (a * loops[1].src + b * loops[2].src + c * loops[3].src) * size_of(from.view.type);
        pass.dst =
            to.view.data + (a * loops[1].dst + b * loops[2].dst + c * loops[3].dst) * size_of(to.view.type);
        visit();
      }
    }
  }
}

}  // namespace stridewise::impl::separable
