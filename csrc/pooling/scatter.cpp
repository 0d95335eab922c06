#include "pooling/scatter.hpp"

#include <cstring>
#include <span>
#include <utility>

#include "base/threads.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::pooling {
namespace {

/// A sum waits for the one before if both go to one place, as neighbours' often do. Planes take turns to hide
/// that.
constexpr int64_t kPlanesAtOnce = 4;
/// The offsets of later taps are found by division.
constexpr int64_t kMostListedTaps = 1 << 14;
/// An offset that stays outside any tile.
constexpr int64_t kNowhere = INT64_MIN / 2;

/// Each tile of the result is a stretch of flat spatial indices, so one comparison tells whether a place is
/// in it, whatever nonsense a label holds. Gradients often share a place, so they are added one by one, in
/// order.
class Scatter : public Operation {
 public:
  Scatter(const Problem& problem, const Plan& plan)
      : problem_(problem),
        isa_(plan.isa),
        order_(order_of(problem.src)),
        sum_(needs_f64(problem.src.type) || needs_f64(problem.dst.type) ? data_type::f64 : data_type::f32),
        size_(sizes_of(problem.src)),
        tile_(size_),
        flat_{0, 0, size_[kHeight] * size_[kWidth], size_[kWidth], 1} {
    const int64_t budget = 2 * plan.job_bytes;
    const auto bytes = [&](const Index& tile) { return volume(tile) * size_of(sum_); };
    shrink(tile_, kBatch, 1, 1, budget, bytes);
    if (order_ == Order::channels_first)
      shrink(tile_, kChannel, 1, overlaps(problem) ? kPlanesAtOnce : 1, budget, bytes);
    for (int axis = kDepth; axis < kAxes; ++axis) {
      // Windows that reach into two tiles are visited by both.
      const WindowAxis window = window_axis(problem, axis - kDepth);
      const int64_t extent = problem.adaptive ? ceil_div(window.inputs, window.outputs) : window.extent();
      const int64_t stride = problem.adaptive ? extent : window.stride;
      shrink(tile_, axis, std::max<int64_t>(8 * (extent - stride), 1), stride, budget, bytes);
      tile_[axis] = std::min(tile_[axis], size_[axis]);
      if (tile_[axis] > 1) break;
    }
    if (problem.record != Record::tap) return;
    const int64_t taps = std::min(problem.kernel[0] * problem.kernel[1] * problem.kernel[2], kMostListedTaps);
    tap_offsets_.assign(std::max<int64_t>(taps, 256), kNowhere);
    for (int64_t tap = 0; tap < taps; ++tap) tap_offsets_[tap] = offset_of(tap);
  }

  static bool overlaps(const Problem& problem) { return problem.kernel[2] > problem.stride[2]; }

  void run(const Arguments& arguments) const override {
    const Grid grid(size_, tile_, order_);
    parallel_for(grid.count(), scatter_work(problem_, isa_).times(kScatterCost),
                 [&](int64_t job) { run_tile(grid[job], arguments); });
  }

 private:
  /// From a window's first tap to another, in flat indices.
  [[nodiscard]] int64_t offset_of(int64_t tap) const {
    int64_t offset = 0;
    for (int axis = 2; axis >= 0; tap /= problem_.kernel[axis--])
      offset += tap % problem_.kernel[axis] * problem_.tap_step[axis] * flat_[kDepth + axis];
    return offset;
  }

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
    const View result = view_of(problem_.src, arguments.src).from(tile.begin);
    const int64_t pixel = order_ == Order::channels_last ? tile.size[kChannel] : 1;
    bool in_place = result.type == sum_;
    for (int axis = kDepth; axis < kAxes; ++axis)
      in_place &= tile.size[axis] == 1 || result.strides[axis] == flat_[axis] * pixel;
    const View sums = in_place ? result : take_view(scratch, sum_, tile.size, order_);
    if (const Index dense = dense_strides(tile.size, order_);
        same_offsets(sums, {nullptr, sum_, dense}, tile.size)) {
      std::memset(sums.data, 0, volume(tile.size) * size_of(sum_));
    } else {
      clear(isa_, sums, tile.size);
    }
    View gradients = view_of(problem_.dst, arguments.dst).from(outputs.begin);
    if (gradients.type != sum_) {
      const View converted = take_view(scratch, sum_, outputs.size, order_);
      copy(isa_, converted, std::exchange(gradients, converted), outputs.size);
    }
    const View labels = view_of(problem_.workspace, arguments.workspace).from(outputs.begin);
    // Planes that take turns are each a stream, of which memory's prefetchers follow only a few.
    const int64_t channels = tile.size[kChannel],
                  at_once =
                      order_ == Order::channels_first && overlaps(problem_) ? 2 * kPlanesAtOnce : channels;
    for (Index at{}; at[kChannel] < channels; at[kChannel] += at_once) {
      Sides sides{tile, outputs, sums.from(at), gradients.from(at), labels.from(at), pixel};
      sides.tile.size[kChannel] = sides.outputs.size[kChannel] = std::min(at_once, channels - at[kChannel]);
      sum_ == data_type::f64 ? add_all<double>(sides) : add_all<float>(sides);
    }
    if (!in_place) copy(isa_, result, sums, tile.size);
  }

  struct Sides {
    Box tile, outputs;
    View sums, gradients, labels;
    /// In `sums`, from one flat index to the next.
    int64_t pixel;
  };

  template <class T>
  void add_all(const Sides& sides) const {
    if (sides.labels.type == data_type::u8) {
      add_all<T, uint8_t>(sides, [offsets = tap_offsets_.data()](uint8_t tap) { return offsets[tap]; });
    } else if (sides.labels.type == data_type::s32) {
      add_all<T, uint32_t>(sides, [this, offsets = std::span(tap_offsets_)](uint32_t tap) {
        return tap < offsets.size() ? offsets[tap] : offset_of(tap);
      });
    } else {
      add_all<T, uint64_t>(sides, [](uint64_t index) { return index; });
    }
  }

  template <class T, class Label, class Offset>
  void add_all(const Sides& sides, const Offset offset_of) const {
    const auto& [tile, outputs, sums, gradients, labels, pixel] = sides;
    const auto places = static_cast<uint64_t>(tile.size[kDepth] * tile.size[kHeight] * tile.size[kWidth]);
    // The way from the tile's start to what a label counts from, and how that moves with the output.
    Index moves{};
    int64_t origin = -dot(tile.begin, flat_);
    for (int axis = kDepth; axis < kAxes && problem_.record == Record::tap; ++axis) {
      moves[axis] = problem_.stride[axis - kDepth] * flat_[axis];
      origin += outputs.begin[axis] * moves[axis] - problem_.pad_before[axis - kDepth] * flat_[axis];
    }
    const bool by_pixel =
        tile.size[kChannel] >= kPlanesAtOnce && (order_ == Order::channels_last || overlaps(problem_));
    const int inner = by_pixel ? kChannel : kWidth, outer = by_pixel ? kWidth : kChannel;
    Index sum_steps{sums.strides[kBatch], sums.strides[kChannel]};
    const int64_t count = outputs.size[inner], stride = pixel, move = moves[inner],
                  sum_step = sum_steps[inner];
    const int64_t gradient_step = gradients.strides[inner], label_step = labels.strides[inner];
    for (Index at{}; at[kBatch] < outputs.size[kBatch]; ++at[kBatch]) {
      for (at[kDepth] = 0; at[kDepth] < outputs.size[kDepth]; ++at[kDepth]) {
        for (at[kHeight] = 0; at[kHeight] < outputs.size[kHeight]; ++at[kHeight]) {
          const T* gradient_row = reinterpret_cast<const T*>(gradients.data) + dot(at, gradients.strides);
          const Label* label_row = reinterpret_cast<const Label*>(labels.data) + dot(at, labels.strides);
          T* const sum_row = reinterpret_cast<T*>(sums.data) + dot(at, sum_steps);
          const int64_t row_start = origin + dot(at, moves);
          for (int64_t j = 0; j < outputs.size[outer]; ++j) {
            const T* gradient = gradient_row + j * gradients.strides[outer];
            const Label* label = label_row + j * labels.strides[outer];
            T* sum = sum_row + j * sum_steps[outer];
            uint64_t start = row_start + j * moves[outer];
            const auto add = [&](auto label_stride, auto gradient_stride, auto sum_stride, auto place_stride,
                                 auto moved) {
              _Pragma("GCC unroll 4") for (int64_t i = 0; i < count; ++i, start += moved) {
                const uint64_t place = start + offset_of(label[i * label_stride]);
                if (place < places) [[likely]]
                  sum[i * sum_stride + place * place_stride] += gradient[i * gradient_stride];
              }
            };
            constexpr std::integral_constant<int, 0> kZero;
            constexpr std::integral_constant<int, 1> kOne;
            if (label_step != 1 || gradient_step != 1) {
              add(label_step, gradient_step, sum_step, stride, move);
            } else if (by_pixel && sum_step == 1) {
              add(kOne, kOne, kOne, stride, kZero);
            } else {
              add(kOne, kOne, sum_step, stride, move);
            }
          }
        }
      }
    }
  }

  Problem problem_;
  Isa isa_;
  Order order_;
  data_type sum_;
  Index size_, tile_, flat_;
  std::vector<int64_t> tap_offsets_;
};

}  // namespace

window::Work scatter_work(const Problem& problem, Isa isa) {
  const auto outputs = static_cast<double>(element_count(problem.dst));
  const Index size = sizes_of(problem.dst);
  const int64_t run =
      size[size[kChannel] >= kPlanesAtOnce && order_of(problem.src) == Order::channels_last ? kChannel
                                                                                            : kWidth];
  return {outputs / static_cast<double>(run), 0, outputs,
          static_cast<double>(element_count(problem.src)) * 4 / traits(isa).vector_bytes};
}

std::unique_ptr<Operation> make_scatter(const Problem& problem, const Plan& plan) {
  return std::make_unique<Scatter>(problem, plan);
}

}  // namespace stridewise::impl::pooling
