#include "pooling/scatter.hpp"

#include <cstring>
#include <utility>

#include "base/threads.hpp"
#include "tensor/copy.hpp"
#include "tensor/view.hpp"

namespace stridewise::impl::pooling {
namespace {

/// Rows that are contiguous in memory are merged into one loop, of up to this many outputs.
constexpr int64_t kLongestRun = 1024;
/// In larger windows, the offsets of taps are found by division.
constexpr int64_t kMostListedTaps = 1 << 18;
/// An offset that stays outside any tile.
constexpr int64_t kNowhere = INT64_MIN / 2;

/// Under a large window, neighbouring outputs add to the same element, and each addition waits for the last.
/// This many planes are interleaved to hide that, if they are small enough to stay in L1 together.
constexpr int kPlanesInTurn = 4;
constexpr uint64_t kLargestPlaneInTurn = 1024;

struct PlaneSteps {
  int64_t gradients, labels, sums, origin;
};

/// The ways from a label to the flat offset that it names, counted from the label's origin.
struct LabelOffsets {
  /// For each tap and then `kNowhere`, which is at `last`, unless the window is too large.
  const int64_t* listed;
  size_t last;
  const Problem* problem;
  const Index* flat_strides;
  int64_t pixel;

  [[nodiscard]] int64_t of_byte(uint8_t tap) const { return listed[tap]; }
  [[nodiscard]] int64_t of_listed(uint32_t tap) const { return listed[std::min<size_t>(tap, last)]; }
  /// An index beyond any plane must not wrap around into one.
  [[nodiscard]] int64_t of_index(uint64_t index) const {
    return static_cast<int64_t>(std::min(index, uint64_t{INT32_MAX})) * pixel;
  }
  [[nodiscard]] int64_t of_any(int64_t tap) const {
    int64_t offset = 0;
    for (int axis = 2; axis >= 0; tap /= problem->kernel[axis--])
      offset += tap % problem->kernel[axis] * problem->tap_step[axis] * (*flat_strides)[kDepth + axis];
    return offset;
  }
};

/// One run of outputs in each of `planes` planes, whose labels count from `origin` + `starts`.
struct OutputRuns {
  const void *gradients, *labels;
  void* sums;
  PlaneSteps steps;
  int64_t planes;
  std::span<const int64_t> starts;
  uint64_t origin, tile_elements;
};

/// How a gradient reaches its element.
enum class Landing {
  /// No element gets a second gradient, so it is stored without a load.
  alone,
  added,
  /// Added with no branch on whether it is in the tile. That costs a tenth, but at the rim of a tile the
  /// channels of a
  /// pixel fall on either side at random.
  added_blindly,
};

/// It takes `Planes` at a time.
template <Landing How, int Planes, class T, class Label, auto OffsetOf>
void add_dense(const OutputRuns& runs, const LabelOffsets& given_offsets) {
  const auto* gradients = static_cast<const T*>(runs.gradients);
  const auto* labels = static_cast<const Label*>(runs.labels);
  auto* sums = static_cast<T*>(runs.sums);
  const LabelOffsets offsets = given_offsets;
  const PlaneSteps steps = runs.steps;
  const std::span<const int64_t> starts = runs.starts;
  const uint64_t tile_elements = runs.tile_elements;
  uint64_t origin = runs.origin;
  T unwanted[8] = {};
  const auto add = [&]<int Count>(std::integral_constant<int, Count>, size_t first) {
    // A load may wait until the addresses of earlier stores are known, so compute several offsets first.
    uint64_t found[Count];
    _Pragma("GCC unroll 8") for (int n = 0; n < Count; ++n) found[n] =
        origin + starts[first + n / Planes] +
        (offsets.*OffsetOf)(labels[first + n / Planes + n % Planes * steps.labels]);
    _Pragma("GCC unroll 8") for (int n = 0; n < Count; ++n) {
      constexpr bool kIsBlind = How == Landing::added_blindly;
      const bool is_inside =
          __builtin_expect_with_probability(found[n] < tile_elements, true, kIsBlind ? 0.5 : 0.99);
      if (!kIsBlind && !is_inside) continue;
      T& sum = *(is_inside ? sums + n % Planes * steps.sums + found[n] : unwanted + n);
      sum = (How == Landing::alone ? 0 : sum) + gradients[first + n / Planes + n % Planes * steps.gradients];
    }
  };
  for (int64_t planes = runs.planes; planes > 0; planes -= Planes) {
    size_t i = 0;
    for (; Planes == 1 && i + 8 <= starts.size(); i += 8) add(std::integral_constant<int, 8>{}, i);
    for (; i < starts.size(); ++i) add(std::integral_constant<int, Planes>{}, i);
    gradients += Planes * steps.gradients, labels += Planes * steps.labels;
    sums += Planes * steps.sums, origin += Planes * steps.origin;
  }
}

struct AddFunctions {
  using Add = void (*)(const OutputRuns&, const LabelOffsets&);
  Add in_turns, overlapping, blindly, apart;
};

template <class T, class Label, auto OffsetOf>
constexpr AddFunctions kAddFunctions{add_dense<Landing::added, kPlanesInTurn, T, Label, OffsetOf>,
                                     add_dense<Landing::added, 1, T, Label, OffsetOf>,
                                     add_dense<Landing::added_blindly, 1, T, Label, OffsetOf>,
                                     add_dense<Landing::alone, 1, T, Label, OffsetOf>};

/// Each tile of the result is a range of flat spatial indices, so one comparison tells whether an arg-max is
/// in it, even for a corrupt label. Gradients often share an element, so they are added one by one, in order.
class Scatter : public Operation {
 public:
  Scatter(const Problem& problem, const Plan& plan)
      : problem_(problem),
        isa_(plan.isa),
        overlaps_(overlaps(problem)),
        order_(order_of(problem.src)),
        sum_(needs_f64(problem.src.type) || needs_f64(problem.dst.type) ? data_type::f64 : data_type::f32),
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
    const int64_t taps = problem.kernel[0] * problem.kernel[1] * problem.kernel[2];
    if (problem.record != Record::tap || taps > kMostListedTaps) return;
    tap_offsets_.assign(std::max<int64_t>(taps + 1, 256), kNowhere);
    for (int64_t tap = 0; tap < taps; ++tap) tap_offsets_[tap] = label_offsets().of_any(tap);
  }

  static bool overlaps(const Problem& problem) {
    return problem.adaptive || std::ranges::any_of(std::array{0, 1, 2}, [&](int axis) {
             return window_axis(problem, axis).extent() > problem.stride[axis];
           });
  }

  void run(const Arguments& arguments) const override {
    const Grid grid(size_, tile_, order_);
    parallel_for(grid.count(), scatter_work(problem_, isa_).times(kScatterCost.on(isa_)),
                 [&](int64_t job) { run_tile(grid[job], arguments); });
  }

 private:
  [[nodiscard]] LabelOffsets label_offsets() const {
    return {tap_offsets_.data(), tap_offsets_.size() - 1, &problem_, &flat_strides_, flat_strides_[kWidth]};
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
    bool in_place = result.type == sum_ && (order_ == Order::channels_first || result.strides[kChannel] == 1);
    for (int axis = kDepth; axis < kAxes; ++axis)
      in_place &= tile.size[axis] == 1 || result.strides[axis] == flat_strides_[axis];
    const View sums = in_place ? result : take_view(scratch, sum_, tile.size, order_);
    if (same_offsets(sums, {nullptr, sum_, dense_strides(tile.size, order_)}, tile.size)) {
      std::memset(sums.data, 0, volume(tile.size) * size_of(sum_));
    } else {
      clear(isa_, sums, tile.size);
    }
    // The loops need the gradients and the labels dense along their fastest axis.
    const auto dense = [&](const TensorDesc& desc, void* data, data_type type) {
      const View given = view_of(desc, data).from(outputs.begin);
      const int fastest = fastest_first(order_)[0];
      if (given.type == type && (given.strides[fastest] == 1 || outputs.size[fastest] == 1)) return given;
      const View staged = take_view(scratch, type, outputs.size, order_);
      copy(isa_, staged, given, outputs.size);
      return staged;
    };
    const View gradients = dense(problem_.dst, arguments.dst, sum_),
               labels = dense(problem_.workspace, arguments.workspace, problem_.workspace.type);
    add_all({tile, outputs, sums, gradients, labels},
            sum_ == data_type::f64 ? add_functions<double>() : add_functions<float>());
    if (!in_place) copy(isa_, result, sums, tile.size);
  }

  struct ScatterTile {
    Box tile, outputs;
    View sums, gradients, labels;
  };

  template <class T>
  [[nodiscard]] AddFunctions add_functions() const {
    if (problem_.workspace.type == data_type::u8) return kAddFunctions<T, uint8_t, &LabelOffsets::of_byte>;
    if (problem_.workspace.type != data_type::s32) return kAddFunctions<T, uint64_t, &LabelOffsets::of_index>;
    return tap_offsets_.empty() ? kAddFunctions<T, uint32_t, &LabelOffsets::of_any>
                                : kAddFunctions<T, uint32_t, &LabelOffsets::of_listed>;
  }

  void add_all(const ScatterTile& views, const AddFunctions& functions) const {
    const auto& [tile, outputs, sums, gradients, labels] = views;
    // The offset from the tile's start to the origin of the labels, and how that moves with the output.
    const bool is_planar = order_ == Order::channels_first;
    Index moves{0, is_planar ? 0 : 1};
    int64_t origin = -dot(tile.begin, flat_strides_);
    for (int axis = kDepth; axis < kAxes && problem_.record == Record::tap; ++axis) {
      moves[axis] = problem_.stride[axis - kDepth] * flat_strides_[axis];
      origin += outputs.begin[axis] * moves[axis] - problem_.pad_before[axis - kDepth] * flat_strides_[axis];
    }
    const Index sum_steps{sums.strides[kBatch], is_planar ? sums.strides[kChannel] : 0};
    const auto [inner, middle, outer] =
        is_planar ? std::array{kWidth, kHeight, kChannel} : std::array{kChannel, kWidth, kHeight};
    const int64_t gradient_row = gradients.strides[middle], label_row = labels.strides[middle];
    const auto tile_elements = static_cast<uint64_t>(tile.size[kDepth] * tile.size[kHeight] *
                                                     tile.size[kWidth] * flat_strides_[kWidth]);
    const int64_t count = outputs.size[inner], lines = outputs.size[middle];
    const int64_t columns = std::min(count, kLongestRun);
    const bool joins = columns == count && gradient_row == count && label_row == count;
    const int64_t rows = joins ? std::min(lines, kLongestRun / std::max<int64_t>(count, 1)) : 1;
    Scratch scratch;
    int64_t* const starts = scratch.take<int64_t>(rows * columns);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column)
        starts[row * columns + column] = row * moves[middle] + column * moves[inner];
    }
    const PlaneSteps steps{gradients.strides[outer], labels.strides[outer], sum_steps[outer], moves[outer]};
    const bool is_one_run = rows == lines && columns == count;
    const LabelOffsets offsets = label_offsets();
    const int64_t sum_bytes = size_of(sum_), label_bytes = size_of(labels.type);
    const bool has_wide_rim = !is_planar && count > 4 && volume(tile_) < volume(size_) / size_[kBatch];
    const auto one_plane = !overlaps_     ? functions.apart
                           : has_wide_rim ? functions.blindly
                                          : functions.overlapping;
    OutputRuns runs{};
    runs.steps = steps, runs.tile_elements = tile_elements;
    for_each_position({1, outputs.size[kBatch], outputs.size[kDepth]}, [&](const Spatial& sheet) {
      const Index at{sheet[1], 0, sheet[2]};
      const std::byte *gradient = gradients.at(at), *label = labels.at(at);
      std::byte* own_sums = sums.data + dot(at, sum_steps) * sum_bytes;
      int64_t start = origin + dot(at, moves);
      for (int64_t left = outputs.size[outer], planes = 0; left > 0; left -= planes) {
        const bool take_turns =
            overlaps_ && is_planar && tile_elements <= kLargestPlaneInTurn && left >= kPlanesInTurn;
        const int64_t at_once = take_turns ? kPlanesInTurn : 1;
        // A plane of a few outputs would not repay a call of its own.
        planes = is_one_run ? left - left % at_once : at_once;
        const auto add = take_turns ? functions.in_turns : one_plane;
        runs.sums = own_sums, runs.planes = planes;
        for (int64_t line = 0; line < lines; line += rows) {
          for (int64_t i = 0; i < count; i += columns) {
            runs.gradients = gradient + (line * gradient_row + i) * sum_bytes;
            runs.labels = label + (line * label_row + i) * label_bytes;
            runs.starts = {starts,
                           static_cast<size_t>(std::min(rows, lines - line) * std::min(columns, count - i))};
            runs.origin = start + line * moves[middle] + i * moves[inner];
            add(runs, offsets);
          }
        }
        gradient += planes * steps.gradients * sum_bytes, label += planes * steps.labels * label_bytes;
        own_sums += planes * steps.sums * sum_bytes, start += planes * steps.origin;
      }
    });
  }

  Problem problem_;
  Isa isa_;
  bool overlaps_;
  Order order_;
  data_type sum_;
  Index size_, tile_;
  /// The strides of the spatial axes in a dense result.
  Index flat_strides_;
  std::vector<int64_t> tap_offsets_;
};

}  // namespace

Work scatter_work(const Problem& problem, Isa isa) {
  const auto outputs = static_cast<double>(element_count(problem.dst));
  const Index size = sizes_of(problem.dst);
  const int64_t run = size[kWidth] * size[order_of(problem.src) == Order::channels_last ? kChannel : kHeight];
  // Under overlapping windows, the channels of a pixel add to many cache lines. In planes at a stride of 1,
  // neighbours often add to one element, and wait for each other.
  const bool is_planar = order_of(problem.src) == Order::channels_first;
  const bool waits = Scatter::overlaps(problem) &&
                     (!is_planar || (problem.stride[2] == 1 && !problem.adaptive && traits(isa).has_masks));
  // Planes under windows that do not overlap are written in order, and the prices overrate that.
  const bool is_in_order = is_planar && !Scatter::overlaps(problem) && traits(isa).has_masks;
  const double zeros = static_cast<double>(element_count(problem.src)) *
                       std::max(size_of(problem.src.type), 4) / traits(isa).vector_bytes;
  const double runs = outputs / static_cast<double>(run);
  return is_in_order ? Work{0.3 * runs, 0, 0.8 * outputs, 0.7 * zeros}
                     : Work{runs, 0, outputs * (waits ? 1.4 : 1), zeros};
}

std::unique_ptr<Operation> make_scatter(const Problem& problem, const Plan& plan) {
  return std::make_unique<Scatter>(problem, plan);
}

}  // namespace stridewise::impl::pooling
