// Few channels, or channels-first, with neighbouring pixels in the lanes. Kernels slide or roll down
// the height, or walk along the rows: `mix`, and that of the weight gradient.
#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "convolution/kernels/correlate_planes.hpp"
#include "convolution/rolling.hpp"
#include "convolution/staging.hpp"
#include "convolution/thin.hpp"
#include "tensor/copy.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The rows that a box of outputs reads, with unit stride from each output's taps to the next one's.
class SourceRows {
 public:
  /// Where it can, this leaves the source where it is, and zero padding to the kernel's masks.
  SourceRows(Scratch& scratch, const Task& task, const Box& box, bool may_leave_padding)
      : padded(task.correlation.input_box(box)),
        held(padded),
        phases_(decimates_rows(task.correlation, task.plan) ? 1 : task.correlation.stride[2]),
        phase_pitch_(spread_pitch(ceil_div(padded.size[kWidth], phases_) + 1)) {
    const Correlation& c = task.correlation;
    if (may_leave_padding && phases_ == 1) held = c.clipped_input_box(box);
    if (task.plan.scheme == Scheme::interleaved) {
      view = uncrowded(scratch, task, task.fetch_pixels(scratch, held), Order::channels_last);
      return;
    }
    if (phases_ == 1 && task.source.strides[kWidth] == 1 && task.is_usable_in_place(held)) {
      view = uncrowded(scratch, task, task.source.from(held.begin), Order::channels_first);
      return;
    }
    const auto take = [&](int64_t pitch) {
      Index size = held.size;
      size[kWidth] = pitch;
      // Planes are written a vector each at a time, and must not share cache sets.
      size[kHeight] |= 1;
      return take_view(scratch, task.layout.operands.source, size, Order::channels_first);
    };
    Box real = c.clipped_input_box(box);
    View rows = task.source.from(real.begin);
    if (phases_ == 1 || !task.is_usable_in_place(real) ||
        rows.strides[kWidth] * phases_ > kWidestDecimation) {
      rows = view = take(spread_pitch(held.size[kWidth]));
      copy_padded(task.plan.isa, rows, task.padded(), real = held);
      task.subtract_zero_points(rows, held);
      if (phases_ == 1) return;
    }
    // Each row is split by the remainder of its positions over the stride.
    const int64_t used = std::min(phases_, c.extent(2));
    view = take(used * phase_pitch_);
    if (real.size != held.size)
      std::memset(view.data, 0, held.size[kBatch] * view.strides[kBatch] * size_of(view.type));
    split(task.plan.isa, rows, real, used);
  }

  /// Where the padded box starts in the view.
  [[nodiscard]] int64_t start(int axis) const { return padded.begin[axis] - held.begin[axis]; }

  /// Lists a line for each input and each tap that exists, for outputs at `depth`. Height taps are left to
  /// segments unless `row` names the one row of outputs. A pixel has `together` elements.
  int64_t list_lines(ThinLine* lines, const Correlation& c, int64_t depth, std::optional<int64_t> row,
                     int64_t together, int64_t weight_size) const {
    int64_t count = 0, weights = 0;
    for_each_position({1, c.kernel[0], c.kernel[2]}, [&](const Spatial& tap) {
      const int64_t d = start(kDepth) + depth * c.stride[0] + tap[1] * c.step[0],
                    x = column(tap[2] * c.step[2]) * together;
      for (int64_t k = 0; k < (row ? c.kernel[1] : 1) && d >= 0 && d < held.size[kDepth]; ++k) {
        const int64_t h = row ? start(kHeight) + *row * c.stride[1] + k * c.step[1] : 0;
        if (row && (h < 0 || h >= held.size[kHeight])) continue;
        lines[count++] = {dot({0, 0, d, h}, view.strides) + start(kWidth) * together + x,
                          (weights + k) * weight_size, static_cast<int32_t>(phases_ == 1 ? x : 0)};
      }
      weights += c.kernel[1];
    });
    // Each further input has the lines of the one before, a plane on.
    const int64_t plane = view.strides[kChannel];
    for (const ThinLine *line = lines, *const end = lines + (c.inputs - 1) * count; line != end; ++line)
      lines[count++] = {line->src + plane, line->weights + weights * weight_size, line->shift};
    return count;
  }

  const Box padded;
  Box held;
  View view;

 private:
  /// A narrow vector that walks down rows a page apart loses the other half of each cache line. Several
  /// columns of taps, or several channels, repay a copy at another pitch.
  [[nodiscard]] View uncrowded(Scratch& scratch, const Task& task, const View& rows, Order order) const {
    const Correlation& c = task.correlation;
    if (traits(task.plan.isa).vector_bytes >= 64 || held.size[kHeight] <= 8 || task.plan.mixes ||
        c.kernel[2] * c.inputs * c.outputs <= 3 || rows.strides[kHeight] * size_of(rows.type) % 4096 != 0)
      return rows;
    Index size = held.size;
    size[kWidth] = spread_pitch(size[kWidth]);
    const View spread = take_view(scratch, rows.type, size, order);
    copy(task.plan.isa, spread, rows, held.size);
    return spread;
  }

  /// Copies the first `used` phases of the rows of `real`.
  void split(Isa isa, const View& rows, const Box& real, int64_t used) {
    const int64_t lead = real.begin[kWidth] - held.begin[kWidth];
    const View to =
        view.from({0, 0, real.begin[kDepth] - held.begin[kDepth], real.begin[kHeight] - held.begin[kHeight]});
    int64_t done = 0;
    // Long rows are read once, as if their phases were channels. That takes a call for each row, which on a
    // Zen 5 pays from these lengths on.
    constexpr int64_t kShortestForTwo = 288, kShortestForMore = 176;
    const int64_t shortest = phases_ == 2 ? kShortestForTwo : kShortestForMore;
    if (used == phases_ && phases_ <= kWidestDecimation && rows.strides[kWidth] == 1 &&
        real.size[kWidth] >= shortest) {
      skew_ = floor_mod(-lead, phases_), done = real.size[kWidth] / phases_ * phases_;
      std::array<CopyAxis, kAxes + 1> axes;
      for (int axis = 0; axis < kWidth; ++axis)
        axes[axis] = {real.size[axis], to.strides[axis], rows.strides[axis]};
      axes[kWidth] = {done / phases_, 1, phases_}, axes.back() = {phases_, phase_pitch_, 1};
      copy(isa, to.at({0, 0, 0, 0, column(lead)}), to.type, rows.data, rows.type, axes);
    }
    for (int64_t phase = 0; phase < used; ++phase) {
      const int64_t first = done + floor_mod(phase - lead, phases_);
      Index size = real.size;
      size[kWidth] = ceil_div(size[kWidth] - first, phases_);
      if (volume(size) > 0) {
        copy(isa, to.from({0, 0, 0, 0, column(lead + first)}),
             rows.subsampled({0, 0, 0, 0, first}, {1, 1, 1, 1, phases_}), size);
      }
    }
  }

  [[nodiscard]] int64_t column(int64_t x) const {
    return phases_ == 1 ? x : (x + skew_) % phases_ * phase_pitch_ + (x + skew_) / phases_;
  }

  int64_t phases_, phase_pitch_;
  /// Added to a position before it is split, so that the source's first column can be in the first phase.
  int64_t skew_ = 0;
};

std::byte* weights_of(const Task& task, int64_t channel) {
  return task.weights + channel * task.layout.inputs * task.layout.taps() * task.layout.word_bytes();
}

/// Spreads per-channel values over the lanes of interleaved pixels: result[vector][i][lane] is value i, of
/// `count`, of the channel that lies in that lane.
const std::byte* repeat_channels(Scratch& scratch, const WeightLayout& layout, const void* values,
                                 int64_t count, int64_t vectors) {
  const auto repeat = [&]<class T>(const T* from) {
    T* const result = scratch.take<T>(vectors * count * layout.lanes);
    for (int64_t vector = 0, channel = 0; vector < vectors; ++vector) {
      for (int64_t lane = 0; lane < layout.lanes;
           ++lane, channel = channel + 1 == layout.groups ? 0 : channel + 1) {
        for (int64_t i = 0; i < count; ++i)
          result[(vector * count + i) * layout.lanes + lane] = from[channel * count + i];
      }
    }
    return reinterpret_cast<const std::byte*>(result);
  };
  return layout.word_bytes() == 8 ? repeat(static_cast<const double*>(values))
                                  : repeat(static_cast<const float*>(values));
}

/// The bias spread over the lanes. Null if there is none, or if the kernel broadcasts it.
const void* interleaved_bias(Scratch& scratch, const Task& task, const FusedEpilogue& fused,
                             int64_t vectors) {
  if (task.plan.scheme != Scheme::interleaved || !fused.bias) return nullptr;
  return repeat_channels(scratch, task.layout, fused.bias, 1, vectors);
}

/// Each vector of a row rolls down the box.
void roll_rows(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const bool interleaved = task.plan.scheme == Scheme::interleaved;
  const int64_t lanes = task.layout.lanes, together = interleaved ? c.groups : 1;
  const int64_t length = box.size[kWidth] * together, period = together / std::gcd(together, lanes);
  Scratch scratch;
  const SourceRows rows(scratch, task, box, true);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  std::array<ThinLine, kMostRollLines> lines{};
  const int64_t begin = -rows.start(kWidth) * together, end = begin + rows.held.size[kWidth] * together;
  RollArgs roll =
      roll_along(scratch, c, 1, rows.start(kHeight), {rows.held.size[kHeight], rows.view.strides[kHeight]},
                 {box.size[kHeight], target.view.strides[kHeight]});
  const RollShape shape = roll_shape(c, task.plan);
  const RollFinder::Kernel kernel = rolling_kernels(task.plan.isa).find(shape);
  roll.planes = {box.size[kChannel] / together / c.outputs, rows.view.strides[kChannel],
                 c.outputs * target.view.strides[kChannel], c.outputs * c.taps(), c.outputs};
  // The kernel prefetches the next plane, so with a single plane, point it at the next box down.
  if (roll.planes.count == 1 && box.size[kHeight] < c.out[1]) {
    roll.planes.src = box.size[kHeight] * c.stride[1] * rows.view.strides[kHeight];
    roll.planes.dst = box.size[kHeight] * target.view.strides[kHeight];
  }
  if (interleaved && is_worth_prefetching(task)) roll.src_ahead = roll.dst_ahead = 4 * lanes * 4;
  const std::byte* weights = interleaved
                                 ? repeat_channels(scratch, task.layout, task.weights, c.taps(), period)
                                 : weights_of(task, box.begin[kChannel]);
  const void* bias = interleaved_bias(scratch, task, target.fused, period);
  auto* const strips = scratch.take<Strip>(roll.strip_count = ceil_div(length, lanes));
  roll.strips = strips;
  for (int64_t depth = 0; depth < box.size[kDepth]; ++depth) {
    // A plane in the padding has no lines, and its masks are empty.
    const int64_t line_count = rows.list_lines(lines.data(), c, depth, std::nullopt, together, 1);
    for (int64_t l = 0; l < c.kernel[2]; ++l) roll.lines[l] = lines[l].src;
    for (int64_t vector = 0, x = 0, turn = 0; x < length;
         ++vector, x += lanes, turn = turn + 1 == period ? 0 : turn + 1) {
      Strip& strip = strips[vector] = {
          x, turn * c.taps() * lanes, turn * lanes, static_cast<int>(std::min(lanes, length - x)), {}};
      const auto lanes_inside = [&](int64_t first, int64_t count) {
        const auto below = [&](int64_t edge) {
          return (1U << std::clamp<int64_t>(edge - first, 0, count)) - 1;
        };
        return static_cast<uint16_t>(below(end) & ~below(begin));
      };
      for (int64_t l = 0; l < (shape.decimates ? round_up(line_count, 2) : line_count); ++l) {
        strip.masks[l] = shape.decimates ? lanes_inside(2 * x + lines[l & ~1].shift + l % 2 * lanes, lanes)
                                         : lanes_inside(x + lines[l].shift, strip.lanes);
      }
    }
    for_each_position({1, box.size[kBatch], c.outputs}, [&](const Spatial& at) {
      const Index corner{at[1], at[2], depth};
      roll.src = rows.view.at({at[1]});
      roll.dst = target.view.at(corner);
      roll.weights = reinterpret_cast<const float*>(weights) + at[2] * c.taps();
      roll.fused = target.fused_at(corner);
      if (bias) roll.fused.bias = bias;
      kernel(roll);
    });
  }
  writer.close(target);
}

/// A row at a time, for whole groups or a part of one.
void mix_rows(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const SourceRows rows(scratch, task, box, true);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  ThinLine* const lines = scratch.take<ThinLine>(c.inputs * c.taps());
  MixArgs mix = mix_args_for(task, target);
  mix.src_pitch = c.inputs * rows.view.strides[kChannel];
  mix.length = box.size[kWidth], mix.lines = lines;
  mix.begin = -rows.start(kWidth), mix.end = mix.begin + rows.held.size[kWidth],
  mix.largest_shift = c.extent(2) - 1;
  for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
    const Index row{at[0], 0, at[1], at[2]};
    mix.line_count = rows.list_lines(lines, c, at[1], at[2], 1, 1);
    mix.src = reinterpret_cast<const float*>(rows.view.at({at[0]}));
    mix.dst = reinterpret_cast<float*>(target.view.at(row)), mix.fused = target.fused_at(row);
    mix_kernel(task.plan.isa)(mix);
  });
  writer.close(target);
}

/// How far ahead a signal is prefetched, or a quarter of that if it has many planes.
constexpr int64_t kVectorsAhead = 64;
/// How many of a group's planes are prefetched.
constexpr int64_t kMostSignalsAhead = 256, kMostPicturesAhead = 8;

void forward(const Task& task, const Box& box, const OutputWriter& writer) {
  if (task.rolls()) return roll_rows(task, box, writer);
  if (task.plan.mixes) return mix_rows(task, box, writer);
  const Correlation& c = task.correlation;
  const bool interleaved = task.plan.scheme == Scheme::interleaved;
  const int64_t together = interleaved ? c.groups : 1;
  const int64_t length = box.size[kWidth] * together, element = task.layout.word_bytes();
  // With no height to slide down, the row's own stretches take its place. Each is whole vectors and pixels.
  const bool flat = c.out[1] == 1;
  const int64_t lanes = task.layout.lanes, period = together / std::gcd(together, lanes),
                stretch = period * lanes;
  Scratch scratch;
  const SourceRows rows(scratch, task, box, true);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  ThinLine* lines = scratch.take<ThinLine>(c.inputs * c.taps());
  OutputSet whole_row{0, 0, 0, INT64_MAX / 2, 0};
  TapSegment each_vector{1, 0, 0, 0, 0};
  SlideArgs slide{};
  slide.lanes = ThinLanes::pixels;
  slide.broadcasts = !interleaved;
  slide.lines = lines;
  if (flat) {
    slide.sets = &whole_row, slide.segments = &each_vector;
    slide.set_count = slide.segment_count = slide.stride = 1;
    slide.src_step = slide.dst_step = stretch;
  } else {
    slide_along(slide, scratch, task, 1, rows.start(kHeight),
                {rows.held.size[kHeight], rows.view.strides[kHeight]},
                {box.size[kHeight], target.view.strides[kHeight]});
  }
  const auto other_planes =
      static_cast<int>(std::min(c.inputs, flat ? kMostSignalsAhead : kMostPicturesAhead) - 1);
  auto* const other_rows = scratch.take<int64_t>(other_planes);
  for (int p = 0; p < other_planes; ++p) other_rows[p] = (p + 1) * rows.view.strides[kChannel] * element;
  slide.other_rows = other_rows;
  slide.period = static_cast<uint32_t>(period);
  slide.weights_per_vector = c.taps() * task.layout.lanes;
  if (interleaved) slide.weights = repeat_channels(scratch, task.layout, task.weights, c.taps(), period);
  const void* bias = interleaved_bias(scratch, task, target.fused, period);
  // The elements of a row that exist, counted from the padded box's start; and the outputs that read no
  // others.
  const int64_t begin = -rows.start(kWidth) * together, end = begin + rows.held.size[kWidth] * together;
  const int64_t inner_begin = std::min(round_up(std::max<int64_t>(begin, 0), stretch), length);
  const int64_t inner_end = std::min(end - (c.extent(2) - 1) * together, length);
  const int64_t stretches = std::max<int64_t>(inner_end - inner_begin, 0) / stretch;
  for (int64_t depth = 0; depth < box.size[kDepth]; ++depth) {
    slide.line_count = rows.list_lines(lines, c, depth, flat ? std::optional<int64_t>(0) : std::nullopt,
                                       together, interleaved ? task.layout.lanes : 1);
    for_each_position({1, box.size[kBatch], box.size[kChannel] / together}, [&](const Spatial& at) {
      const auto run = [&](int64_t x, int64_t elements, int64_t outputs) {
        const Index corner{at[1], at[2], depth};
        slide.src = rows.view.at({at[1], at[2] / c.outputs * c.inputs}) + x * element;
        slide.dst = target.view.at(corner) + x * element;
        slide.fused = target.fused_at(corner);
        if (bias) slide.fused.bias = bias;
        if (slide.fused.addend)
          slide.fused.addend = static_cast<const std::byte*>(slide.fused.addend) + x * element;
        if (is_worth_prefetching(task)) {
          const int64_t band = flat ? kVectorsAhead / (c.inputs > 16 ? 4 : 1)
                                    : std::min<int64_t>(outputs, slide_outputs(task.plan.isa));
          const int64_t unread = flat ? band : rows.start(kHeight) + (band - 1) * c.stride[1] + c.extent(1);
          slide.prefetch_src = static_cast<const std::byte*>(slide.src) +
                               unread * (flat ? lanes : rows.view.strides[kHeight]) * element;
          slide.prefetch_dst = static_cast<const std::byte*>(slide.dst) +
                               band * (flat ? lanes : target.view.strides[kHeight]) * element;
          // A group's first output leaves the source in cache for the others.
          slide.other_row_count = at[2] % c.outputs == 0 ? other_planes : 0;
        }
        whole_row.outputs = outputs;
        slide.vectors = {elements, elements, lanes, lanes};
        slide.row_begin = begin - x;
        slide.row_end = end - x;
        for_arithmetic(slide_kernels(task.plan.isa), task.plan)(slide);
      };
      if (!interleaved) slide.weights = weights_of(task, box.begin[kChannel] + at[2]);
      if (!flat) return run(0, length, box.size[kHeight]);
      const int64_t rest = inner_begin + stretches * stretch;
      run(0, inner_begin, 1);
      run(inner_begin, stretch, stretches);
      run(rest, length - rest, 1);
    });
  }
  writer.close(target);
}

/// Adds the products of a box with all the inputs of the task's correlation. Its layout may have more.
void correlate_inputs(const Task& task, const Box& box, const View& gradient) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const SourceRows rows(scratch, task, box, false);
  const auto along = [&](int axis, int64_t stride) {
    return SummedAxis{box.size[axis], stride * rows.view.strides[axis], gradient.strides[axis]};
  };
  PlaneGradientArgs args{};
  args.images = along(kBatch, 1), args.slices = along(kDepth, c.stride[0]),
  args.rows = along(kHeight, c.stride[1]);
  args.length = box.size[kWidth];
  // Rows and slices that follow each other on both sides are one long row.
  for (SummedAxis* axis : {&args.rows, &args.slices}) {
    if (axis->src == args.length && axis->gradient == args.length)
      args.length *= std::exchange(axis->size, 1);
  }
  ThinLine* const lines = scratch.take<ThinLine>(c.inputs * c.taps());
  args.lines = lines, args.line_count = rows.list_lines(lines, c, 0, 0, 1, 1);
  args.outputs = c.outputs, args.gradient_pitch = gradient.strides[kChannel];
  args.sums_pitch = task.layout.inputs * c.taps();
  for (int64_t group = 0; group * c.outputs < box.size[kChannel]; ++group) {
    args.src = rows.view.at({0, group * c.inputs}), args.gradient = gradient.at({0, group * c.outputs});
    args.sums = weights_of(task, box.begin[kChannel] + group * c.outputs);
    for_arithmetic(plane_gradient_kernels(task.plan.isa), task.plan)(args);
  }
}

void add_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const View gradient = fetch_gradient(scratch, task, whole_gradient, box, Order::channels_first);
  Task part = task;
  const int64_t at_once = planes_at_once(c);
  for (int64_t first = 0; first < c.inputs; first += at_once) {
    part.correlation.inputs = std::min(at_once, c.inputs - first);
    part.source = task.source.from({0, first});
    part.weights = task.weights + first * c.taps() * task.layout.word_bytes();
    correlate_inputs(part, box, gradient);
  }
}

}  // namespace

const SchemeJobs kPlanarJobs{forward, add_gradient};
const SchemeJobs kInterleavedJobs{forward, nullptr};

}  // namespace stridewise::impl::convolution
