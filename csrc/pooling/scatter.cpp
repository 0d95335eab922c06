#include "pooling/scatter.hpp"

#include <cmath>

#include "tensor/copy.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace separable;

constexpr double kMostListedTaps = 1 << 16;
/// The offset of a label that names no tap.
constexpr int64_t kNowhere = -1;

/// Neighbouring gradients often share a place, so they are added one by one, in order. The sums lie in a box
/// that holds every window whole, padding included, so that no place needs checking.
class Scatter : public Stage {
 public:
  Scatter(const Problem& problem, const Frame& frame)
      : Stage(kAllAxes, data_type::f32, data_type::f32),
        problem_(problem),
        frame_(frame),
        taps_(static_cast<uint32_t>(problem.kernel[0] * problem.kernel[1] * problem.kernel[2])) {}

  void run(const Region& from, const Region& to, const Arguments& arguments) const override {
    if (volume(from.box.size) == 0) return clear(frame_.isa, to.view, to.box.size);
    Box whole = to.box;
    Index steps{1, 1}, first_window{}, wanted{};
    for (int axis = kDepth; axis < kAxes; ++axis) {
      const int i = axis - kDepth;
      steps[axis] = problem_.stride[i];
      const int64_t begin = from.box.begin[axis] * steps[axis] - problem_.pad_before[i];
      const int64_t end = begin + (from.box.size[axis] - 1) * steps[axis] +
                          (problem_.kernel[i] - 1) * problem_.tap_step[i] + 1;
      whole.begin[axis] = std::min(begin, to.box.begin[axis]);
      whole.size[axis] = std::max(end, to.box.begin[axis] + to.box.size[axis]) - whole.begin[axis];
      first_window[axis] = begin - whole.begin[axis];
      wanted[axis] = to.box.begin[axis] - whole.begin[axis];
    }
    Scratch scratch;
    const bool in_place = whole.size == to.box.size;
    const View sums = in_place ? to.view : take_view(scratch, data_type::f32, whole.size, frame_.order);
    clear(frame_.isa, sums, whole.size);
    auto* offsets = scratch.take<int64_t>(std::max(taps_ + 1, 256U));
    int64_t* offset = offsets;
    for_each_corner({1, 1, problem_.kernel[0], problem_.kernel[1], problem_.kernel[2]}, {1, 1, 1, 1, 1},
                    frame_.order, [&](const Index& tap) {
                      *offset++ = dot({0, 0, tap[2] * problem_.tap_step[0], tap[3] * problem_.tap_step[1],
                                       tap[4] * problem_.tap_step[2]},
                                      sums.strides);
                    });
    std::fill(offset, offsets + std::max(taps_ + 1, 256U), kNowhere);

    const View labels = view_of(problem_.workspace, arguments.workspace).from(from.box.begin);
    const View windows = sums.subsampled(first_window, steps);
    if (labels.type == data_type::u8) {
      add_all<uint8_t>(from, labels, windows, [offsets](uint8_t tap, const Index&) { return offsets[tap]; });
    } else if (labels.type == data_type::s32) {
      add_all<uint32_t>(from, labels, windows, [offsets, last = taps_](uint32_t tap, const Index&) {
        return offsets[std::min(tap, last)];
      });
    } else {
      add_all<uint64_t>(from, labels, windows,
                        [&](uint64_t index, const Index& output) { return offsets[tap_of(index, output)]; });
    }
    if (!in_place) copy(frame_.isa, to.view, sums.from(wanted), to.box.size);
  }

 private:
  /// The number of the tap at a flat index, or the number of taps.
  [[nodiscard]] int64_t tap_of(uint64_t index, const Index& output) const {
    if (index > INT32_MAX) return taps_;
    const auto columns = static_cast<uint32_t>(frame_.out[kWidth]),
               rows = static_cast<uint32_t>(frame_.out[kHeight]);
    const uint32_t line = static_cast<uint32_t>(index) / columns, plane = line < rows ? 0 : line / rows;
    const Spatial place{plane, line - plane * rows, static_cast<uint32_t>(index) - line * columns};
    int64_t number = 0;
    for (int i = 0; i < 3; ++i) {
      const int64_t tap = place[i] - (output[kDepth + i] * problem_.stride[i] - problem_.pad_before[i]);
      if (tap < 0 || tap >= problem_.kernel[i]) return taps_;
      number = number * problem_.kernel[i] + tap;
    }
    return number;
  }

  /// `windows` has each output's first tap, from which offset_of(label, output) leads to its place.
  template <class Label, class Offset>
  void add_all(const Region& from, const View& labels, const View& windows, const Offset offset_of) const {
    const bool by_pixel = frame_.inner() >= 4;
    // Two axes go in the inner loops, since rows and pixels may be short.
    const int inner = by_pixel ? kChannel : kWidth, outer = by_pixel ? kWidth : kHeight;
    Index sheet{1, 1, 1, 1, 1};
    for (const int axis : {inner, outer}) sheet[axis] = from.box.size[axis];
    const auto steps = [&](int axis) {
      return std::array{from.view.strides[axis], labels.strides[axis], windows.strides[axis]};
    };
    for_each_corner(from.box.size, sheet, frame_.order, [&](const Index& corner) {
      const auto [gradient_step, label_step, window_step] = steps(inner);
      const auto [gradient_row, label_row, window_row] = steps(outer);
      const auto* gradients = reinterpret_cast<const float*>(from.view.data) + dot(corner, from.view.strides);
      const auto* recorded = reinterpret_cast<const Label*>(labels.data) + dot(corner, labels.strides);
      float* first_taps = reinterpret_cast<float*>(windows.data) + dot(corner, windows.strides);
      const int64_t depth = from.box.begin[kDepth] + corner[kDepth],
                    top = from.box.begin[kHeight] + corner[kHeight], left = from.box.begin[kWidth];
      for (int64_t j = 0, rows = sheet[outer], length = sheet[inner]; j < rows; ++j) {
        const float* gradient = gradients + j * gradient_row;
        const Label* label = recorded + j * label_row;
        float* window = first_taps + j * window_row;
        for (int64_t i = 0; i < length;
             ++i, gradient += gradient_step, label += label_step, window += window_step) {
          const int64_t offset =
              offset_of(*label, {0, 0, depth, by_pixel ? top : top + j, left + (by_pixel ? j : i)});
          if (offset != kNowhere) [[likely]]
            window[offset] += *gradient;
        }
      }
    });
  }

  Problem problem_;
  Frame frame_;
  uint32_t taps_;
};

}  // namespace

bool prefers_scatter(const Problem& problem, Isa isa) {
  if (problem.adaptive || needs_f64(problem.src.type) || needs_f64(problem.dst.type)) return false;
  const Frame frame(problem.dst, problem.src, isa);
  double windows = 1, taps = 1;
  for (int axis = 0; axis < 3; ++axis) {
    const auto kernel = static_cast<double>(problem.kernel[axis]);
    const int64_t span = (problem.kernel[axis] - 1) * problem.tap_step[axis] + problem.stride[axis];
    if (span > 2 * frame.out[kDepth + axis] + 8) return false;
    const double over = std::min(kernel / static_cast<double>(problem.stride[axis]),
                                 static_cast<double>(frame.in[kDepth + axis]));
    windows *= axis == 2 && frame.inner() == 1 ? std::ceil(over) : over;
    taps *= kernel;
  }
  if (taps > kMostListedTaps || (problem.record == Record::index && problem.tap_step != Spatial{1, 1, 1}))
    return false;
  // Cycles on Zen 4. Gathering pays for each row or pixel, and for each window over each of its vectors.
  const int64_t lanes = vector_bytes(isa) / 4;
  const int64_t run =
      frame.inner() >= lanes * 3 / 4 ? frame.inner() : frame.inner() * frame.out[frame.row_axis];
  const double per_run =
      static_cast<double>(ceil_div(run, lanes)) * (windows * (run == frame.inner() ? 2.5 : 5) + 4) +
      6 * windows + 20;
  const auto inputs = static_cast<double>(volume(frame.out)), outputs = static_cast<double>(volume(frame.in));
  return outputs * (problem.record == Record::index ? 16
                    : frame.inner() == 1            ? 5
                                                    : 6.5) +
             inputs * 0.4 <
         inputs / static_cast<double>(run) * per_run;
}

std::unique_ptr<Operation> make_scatter(const Problem& problem, Ends ends, Tables tables, const Plan& plan) {
  Frame frame(ends.from, ends.to, plan.isa);
  // Windows that reach into two jobs are visited by both, and sums are read back, as if there were two
  // passes.
  frame.choose_box(tables, std::array{kNoAxis, kAllAxes}, 4, plan.job_bytes);
  return make_pipeline(std::move(ends), frame, std::move(tables),
                       [&](const Tables& /*kept*/, Stages& stages) {
                         stages.push_back(std::make_unique<Scatter>(problem, frame));
                       });
}

}  // namespace stridewise::impl::pooling
