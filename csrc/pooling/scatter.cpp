#include "pooling/scatter.hpp"

#include <cstring>
#include <utility>

#include "base/threads.hpp"
#include "pooling/kernels/scatter.hpp"
#include "tensor/copy.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::pooling {
namespace {

bool overlaps(const Problem& problem) {
  return std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
    const WindowAxis window = window_axis(problem, axis);
    return problem.adaptive ? window.inputs % window.outputs != 0
                            : window.outputs > 1 && window.extent() > window.stride;
  });
}

/// Where no two gradients share an element, those of 16 bits need no conversion.
data_type sum_type(const Problem& problem) {
  const data_type type = problem.src.type;
  if (type == problem.dst.type && size_of(type) == 2 && !overlaps(problem)) return type;
  return needs_f64(type) || needs_f64(problem.dst.type) ? data_type::f64 : data_type::f32;
}

/// The elements of a plane, or of an image if the channels are last.
int64_t plane_elements(const Index& size, Order order) {
  return size[kDepth] * size[kHeight] * size[kWidth] * (order == Order::channels_last ? size[kChannel] : 1);
}

LabelFormat label_format(const Problem& problem, const Index& strides) {
  const Index size = sizes_of(problem.src);
  if (problem.record == Record::index) {
    const auto pixels = static_cast<int32_t>(plane_elements(size, Order::channels_first));
    return {problem.workspace.type, pixels, 1, pixels, static_cast<uint32_t>(strides[kWidth]), 0, 0};
  }
  const auto taps = [&](int axis) { return static_cast<int32_t>(problem.kernel[axis]); };
  const auto step = [&](int axis) {
    return static_cast<uint32_t>(problem.tap_step[axis]) * static_cast<uint32_t>(strides[kDepth + axis]);
  };
  return {problem.workspace.type,      taps(2), taps(1),
          taps(0) * taps(1) * taps(2), step(2), step(1) - taps(2) * step(2),
          step(0) - taps(1) * step(1)};
}

/// Each tile of the result is a range of flat spatial indices, so one comparison tells whether an arg-max is
/// in it, even for a corrupt label.
class Scatter : public Operation {
 public:
  Scatter(const Problem& problem, const Plan& plan)
      : problem_(problem),
        isa_(plan.isa),
        order_(order_of(problem.src)),
        sum_(sum_type(problem)),
        size_(sizes_of(problem.src)),
        tile_(size_),
        flat_strides_(dense_strides(size_, order_)) {
    flat_strides_[kBatch] = flat_strides_[kChannel] = 0;
    const int64_t budget = 2 * plan.job_bytes;
    const auto bytes = [&](const Index& tile) { return volume(tile) * size_of(sum_); };
    shrink(tile_, kBatch, 1, 1, budget, bytes);
    if (order_ == Order::channels_first) shrink(tile_, kChannel, 1, 1, budget, bytes);
    for (int axis = kDepth; axis < kAxes; ++axis) {
      // Windows that reach into two tiles are visited by both.
      const WindowAxis window = window_axis(problem, axis - kDepth);
      const int64_t extent = problem.adaptive ? ceil_div(window.inputs, window.outputs) : window.extent();
      const int64_t stride = problem.adaptive ? extent : window.stride;
      shrink(tile_, axis, std::max<int64_t>(16 * (extent - stride), 1), stride, budget, bytes);
      tile_[axis] = std::min(tile_[axis], size_[axis]);
      if (tile_[axis] > 1) break;
    }
    format_ = label_format(problem, flat_strides_);
    moves_[kChannel] = order_ == Order::channels_last ? 1 : 0;
    for (int axis = kDepth; axis < kAxes && problem.record == Record::tap; ++axis) {
      moves_[axis] = problem.stride[axis - kDepth] * flat_strides_[axis];
      first_origin_ -= problem.pad_before[axis - kDepth] * flat_strides_[axis];
    }
    list_run();
  }

  void run(const Arguments& arguments) const override {
    const Grid grid(size_, tile_, order_);
    parallel_for(grid.count(), scatter_work(problem_, isa_).times(kScatterCost.on(isa_)),
                 [&](int64_t job) { run_tile(grid[job], arguments); });
  }

 private:
  /// The outputs whose windows may reach a tile.
  [[nodiscard]] Box outputs_over(const Box& tile) const {
    Box box = tile;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      const WindowAxis w = window_axis(problem_, axis - kDepth);
      const int64_t begin = tile.begin[axis], end = begin + tile.size[axis];
      const int64_t first = problem_.adaptive ? begin * w.outputs / w.inputs
                                              : ceil_div(begin + w.before - w.extent() + 1, w.stride);
      const int64_t last =
          problem_.adaptive ? ceil_div(end * w.outputs, w.inputs) : ceil_div(end + w.before, w.stride);
      box.begin[axis] = std::clamp<int64_t>(first, 0, w.outputs);
      box.size[axis] = std::max<int64_t>(std::min(last, w.outputs) - box.begin[axis], 0);
    }
    return box;
  }

  void run_tile(const Box& tile, const Arguments& arguments) const {
    Scratch scratch;
    const Box outputs = outputs_over(tile);
    const auto is_dense = [&](const View& view, data_type type, const Index& size) {
      return view.type == type && same_offsets(view, {nullptr, type, dense_strides(size, order_)}, size);
    };
    const View result = view_of(problem_.src, arguments.src).from(tile.begin);
    const bool in_place = is_dense(result, sum_, tile.size);
    const View sums = in_place ? result : take_view(scratch, sum_, tile.size, order_);
    std::memset(sums.data, 0, volume(tile.size) * size_of(sum_));
    const auto fetch = [&](const TensorDesc& desc, void* data, data_type type) {
      const View given = view_of(desc, data).from(outputs.begin);
      if (is_dense(given, type, outputs.size)) return given.data;
      const View staged = take_view(scratch, type, outputs.size, order_);
      copy(isa_, staged, given, outputs.size);
      return staged.data;
    };
    if (volume(outputs.size) > 0) {
      add_all(tile, outputs,
              {sums.data, fetch(problem_.dst, arguments.dst, sum_),
               fetch(problem_.workspace, arguments.workspace, format_.type)});
    }
    if (!in_place) copy(isa_, result, sums, tile.size);
  }

  struct DenseTile {
    std::byte *sums, *gradients, *labels;
  };

  /// With the channels first, every plane counts as an image.
  [[nodiscard]] Index in_planes(Index size) const {
    if (order_ == Order::channels_first) size[kBatch] *= std::exchange(size[kChannel], 1);
    return size;
  }

  /// A run is a box of consecutive outputs. Its inner axes are whole, so that a shorter one is the start of a
  /// longer.
  void list_run() {
    const Index size = in_planes(outputs_over({{}, size_}).size);
    starts_.resize(std::min(volume(size), kLongestRun) + kRoomAfterRun);
    planes_.resize(starts_.size());
    if (volume(size) == 0) return;
    for (const int axis : fastest_first(order_)) {
      const int64_t listed = volume(run_);
      run_[axis] = std::min(size[axis], kLongestRun / listed);
      const auto move = static_cast<uint32_t>(moves_[axis]),
                 to_plane = static_cast<uint32_t>(axis == kBatch ? plane_elements(size_, order_) : 0);
      for (int64_t i = listed; i < listed * run_[axis]; ++i)
        starts_[i] = starts_[i - listed] + move, planes_[i] = planes_[i - listed] + to_plane;
      if (run_[axis] < size[axis] || (axis >= kDepth && tile_[axis] < size_[axis])) break;
    }
  }

  void add_all(const Box& tile, const Box& outputs, DenseTile data) const {
    const int64_t origin = first_origin_ + dot(outputs.begin, moves_) - dot(tile.begin, flat_strides_);
    Index size = in_planes(outputs.size);
    const Index steps = dense_strides(size, order_);
    const int64_t planes = size[kBatch], plane = plane_elements(tile.size, order_);
    const ScatterKernels& kernels = scatter_kernels(isa_);
    const auto kernel = sum_ == data_type::f64   ? kernels.f64
                        : sum_ == data_type::f32 ? kernels.f32
                                                 : kernels.bits16;
    ScatterArgs args{};
    args.format = format_, args.starts = starts_.data(), args.planes = planes_.data();
    args.plane_elements = static_cast<uint32_t>(plane);
    const auto add_planes = [&](int64_t first, int64_t count, int64_t runs) {
      size[kBatch] = count;
      args.runs = runs, args.outputs_apart = count * steps[kBatch], args.sums_apart = count * plane;
      const Grid grid(size, run_, order_);
      for (int64_t number = 0; number < grid.count(); ++number) {
        Box box = grid[number];
        box.begin[kBatch] += first;
        args.gradients = data.gradients + dot(box.begin, steps) * size_of(sum_);
        args.labels = data.labels + dot(box.begin, steps) * size_of(format_.type);
        args.sums = data.sums + box.begin[kBatch] * plane * size_of(sum_);
        args.outputs = volume(box.size), args.origin = static_cast<uint32_t>(origin + dot(box.begin, moves_));
        kernel(args);
      }
    };
    // Where neighbouring outputs add to the same element, each addition waits for the last, unless planes
    // take turns.
    const int64_t in_turns = order_ == Order::channels_first && overlaps(problem_) ? planes / kRunsInTurn : 0;
    add_planes(0, in_turns, kRunsInTurn);
    add_planes(in_turns * kRunsInTurn, planes - in_turns * kRunsInTurn, 1);
  }

  Problem problem_;
  Isa isa_;
  Order order_;
  data_type sum_;
  Index size_, tile_;
  /// The strides of the spatial axes in a dense result.
  Index flat_strides_;
  LabelFormat format_{};
  /// Where the first output's label counts from, and how that moves with the output.
  int64_t first_origin_ = 0;
  Index moves_{};
  Index run_{1, 1, 1, 1, 1};
  std::vector<uint32_t> starts_, planes_;
};

}  // namespace

bool can_scatter(const Problem& problem) {
  return plane_elements(sizes_of(problem.src), order_of(problem.src)) <= INT32_MAX;
}

Work scatter_work(const Problem& problem, Isa isa) {
  const double bytes = static_cast<double>(element_count(problem.src)) * size_of(sum_type(problem));
  // The channels of a pixel add to many cache lines.
  const double spreading = order_of(problem.src) == Order::channels_last ? 1.2 : 1;
  // At a stride of 1, neighbours mostly add to the same place and wait for each other. The prices with masks
  // include that.
  const double waiting = problem.stride[2] == 1 && !problem.adaptive && !traits(isa).has_masks ? 1.4 : 1;
  return {.taps = spreading * waiting * static_cast<double>(element_count(problem.dst)),
          .stores = bytes / traits(isa).vector_bytes};
}

std::unique_ptr<Operation> make_scatter(const Problem& problem, const Plan& plan) {
  return std::make_unique<Scatter>(problem, plan);
}

}  // namespace stridewise::impl::pooling
