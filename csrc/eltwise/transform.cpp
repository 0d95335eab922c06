#include "eltwise/transform.hpp"

#include <algorithm>
#include <cstring>

#include "eltwise/kernels.hpp"
#include "eltwise/tiling.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::eltwise {
namespace {

/// A tile's values, an operand and what streams past them share a 32 KiB L1 cache.
constexpr int64_t kTileBytes = int64_t{8} << 10;

/// Shorter rows leave most of a vector empty, and are better gathered by `copy`.
constexpr int64_t kShortestRow = 8;

using WorkOrder = std::array<int, kAxes>;

/// The order of the work, innermost first: the source's, unless `copy` has to touch it anyway or its rows are
/// much the shorter.
WorkOrder work_order(const Index& size, const View& dst, const View& src, data_type work) {
  const WorkOrder of_src = inner_first(size, src.strides);
  const bool long_src = size[of_src[0]] >= kShortestRow;
  if (long_src && src.type == work) return of_src;
  const WorkOrder of_dst = inner_first(size, dst.strides);
  return size[of_dst[0]] >= kShortestRow ? of_dst : of_src;
}

/// Runs the steps on one tile at a time.
class StepRunner {
 public:
  StepRunner(Isa isa, data_type work, const WorkOrder& order, const Index& tile)
      : isa_(isa), work_(work), order_(order), tile_(tile) {
    int64_t stride = 1;
    for (const int axis : order) {
      dense_[axis] = stride;
      stride *= tile[axis];
    }
    shortest_row_ = std::min(stride, kShortestRow);
  }

  void run(const View& dst, const Box& box, View current, std::span<const Step> steps) {
    const View buffer{values_, work_, dense_}, target = dst.from(box.begin);
    if (!has_rows(current, 1)) {
      copy(isa_, buffer, current, box.size);
      current = buffer;
    }
    const bool direct = has_rows(target, 1);
    for (const Step& step : steps) {
      const View& out = direct && &step == &steps.back() ? target : buffer;
      apply(step, out, current, step.kind == PostOp::Kind::eltwise ? current : fetch(step.operand, box),
            box.size);
      current = buffer;
    }
    if (!direct) copy(isa_, target, buffer, box.size);
  }

 private:
  /// Whether a kernel can use the view as it is, in rows whose elements are `step` apart.
  [[nodiscard]] bool has_rows(const View& view, int64_t step) const {
    return view.type == work_ && has_rows(view.strides, step);
  }

  [[nodiscard]] bool has_rows(const Index& strides, int64_t step) const {
    for (const int axis : order_) {
      if (dense_[axis] >= shortest_row_) break;
      if (tile_[axis] > 1 && strides[axis] != dense_[axis] * step) return false;
    }
    return true;
  }

  View fetch(const View& whole, const Box& box) {
    const View operand = whole.from(box.begin);
    if (has_rows(operand, 1) || has_rows(operand, 0)) return operand;
    // Repeated values are converted once, unless it takes the repeats to fill a row.
    View buffer{operand_, work_, dense_};
    Index size = box.size;
    const bool constant_rows = has_rows(operand.strides, 0);
    for (int axis = 0; axis < kAxes; ++axis) {
      if (operand.strides[axis] != 0 || (dense_[axis] < shortest_row_ && !constant_rows)) continue;
      size[axis] = 1;
      buffer.strides[axis] = 0;
    }
    if (constant_rows || !repeat_pattern(buffer, operand, size)) copy(isa_, buffer, operand, size);
    return buffer;
  }

  /// Fills the buffer by doubling, if the operand varies only within less than a row: a few channels, say.
  bool repeat_pattern(const View& buffer, const View& operand, Index size) const {
    const int64_t bytes = size_of(work_);
    int64_t filled = 1, needed = 1;
    for (const int axis : order_) {
      if (size[axis] > 1) needed = size[axis] * dense_[axis];
      if (tile_[axis] > 1 && operand.strides[axis] != 0) filled = tile_[axis] * dense_[axis];
    }
    if (filled >= kShortestRow) return false;
    for (int axis = 0; axis < kAxes; ++axis) {
      if (dense_[axis] >= filled) size[axis] = 1;
    }
    copy(isa_, buffer, operand, size);
    for (; filled < needed; filled *= 2) {
      std::memcpy(buffer.data + filled * bytes, buffer.data, std::min(filled, needed - filled) * bytes);
    }
    return true;
  }

  void apply(const Step& step, const View& out, const View& in, const View& operand,
             const Index& size) const {
    // Axes that follow on in all three views become one. The first loop always runs along a row.
    struct RowLoop {
      int64_t count = 1, out = 0, in = 0, operand = 0;
    };
    const bool broadcast = !has_rows(operand.strides, 1);
    std::array<RowLoop, kAxes> loops{{{1, 1, 1, broadcast ? 0 : 1}}};
    RowLoop* last = loops.data();
    for (const int axis : order_) {
      if (size[axis] == 1) continue;
      const RowLoop next{size[axis], out.strides[axis], in.strides[axis], operand.strides[axis]};
      const int64_t count = last->count;
      if (next.out == last->out * count && next.in == last->in * count &&
          next.operand == last->operand * count) {
        last->count *= next.count;
      } else {
        *++last = next;
      }
    }

    const EltwiseKernels& table = kernels(isa_);
    const bool wide = work_ == data_type::f64;
    const EltwiseKernel kernel = step.differentiates
                                     ? table.derivative[wide ? 1 : 0]
                                     : (wide ? table.f64 : table.f32)[static_cast<int>(step.kind)];
    EltwiseArgs rows{.count = loops[1].count,
                     .length = loops[0].count,
                     .out_stride = loops[1].out,
                     .in_stride = loops[1].in,
                     .operand_stride = loops[1].operand,
                     .broadcast = broadcast,
                     .function = step.function,
                     .alpha = step.alpha,
                     .beta = step.beta};
    const RowLoop &a = loops[4], &b = loops[3], &c = loops[2];
    const int64_t bytes = size_of(work_);
    for (int64_t i = 0; i < a.count; ++i) {
      for (int64_t j = 0; j < b.count; ++j) {
        for (int64_t k = 0; k < c.count; ++k) {
          rows.out = out.data + (i * a.out + j * b.out + k * c.out) * bytes;
          rows.in = in.data + (i * a.in + j * b.in + k * c.in) * bytes;
          rows.operand = operand.data + (i * a.operand + j * b.operand + k * c.operand) * bytes;
          kernel(rows);
        }
      }
    }
  }

  alignas(64) std::byte values_[kTileBytes];
  alignas(64) std::byte operand_[kTileBytes];
  Isa isa_;
  data_type work_;
  WorkOrder order_;
  Index tile_;
  /// The strides of both buffers.
  Index dense_{};
  int64_t shortest_row_;
};

}  // namespace

void transform(Isa isa, const View& dst, const Box& box, const View& src, std::span<const Step> steps,
               data_type work) {
  if (steps.empty()) return copy(isa, dst.from(box.begin), src, box.size);
  const int64_t elements = volume(box.size), most = work == data_type::f64 ? kTileBytes / 8 : kTileBytes / 4;
  if (elements == 0) return;
  const WorkOrder order = work_order(box.size, dst, src, work);
  // A lone step that reads and writes in place needs no buffer, and so no tiles.
  const auto is_in_place = [&](const View& view) { return view.type == work && view.strides[order[0]] == 1; };
  const bool is_direct = steps.size() == 1 && box.size[order[0]] >= kShortestRow && is_in_place(src) &&
                         is_in_place(dst) &&
                         (steps[0].kind == PostOp::Kind::eltwise || is_in_place(steps[0].operand));
  const Index tile =
      elements <= most || is_direct ? box.size : choose_tile(box.size, dst.strides, src.strides, most);
  StepRunner runner(isa, work, order, tile);
  for (Index at{};;) {
    Box piece;
    for (int axis = 0; axis < kAxes; ++axis) {
      piece.begin[axis] = box.begin[axis] + at[axis];
      piece.size[axis] = std::min(tile[axis], box.size[axis] - at[axis]);
    }
    runner.run(dst, piece, src.from(at), steps);
    const auto moves_on = [&](int axis) {
      at[axis] = at[axis] + tile[axis] < box.size[axis] ? at[axis] + tile[axis] : 0;
      return at[axis] != 0;
    };
    if (std::find_if(order.begin(), order.end(), moves_on) == order.end()) return;
  }
}

}  // namespace stridewise::impl::eltwise
