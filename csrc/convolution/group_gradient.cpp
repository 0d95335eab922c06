#include "convolution/group_gradient.hpp"

#include <span>

#include "convolution/kernels/correlate_groups.hpp"
#include "convolution/prefetch.hpp"
#include "convolution/thin.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Dense pixels, past whose end a whole vector may be read.
View take_with_slack(Scratch& scratch, const Task& task, const Index& size) {
  float* const data = scratch.take<float>(volume(size) + task.layout.lanes);
  std::fill_n(data + volume(size), task.layout.lanes, 0);
  return {reinterpret_cast<std::byte*>(data), data_type::f32, dense_strides(size, Order::channels_last)};
}

struct GradientAxis : PaddedAxis {
  GradientAxis(const Correlation& c, const Box& box, const Box& in_box, int axis)
      : PaddedAxis(padded_axis(c, box, in_box, axis)), outputs(box.size[kDepth + axis]) {}

  [[nodiscard]] int64_t input_of(int64_t output, int64_t tap) const {
    return position + output * stride + tap * step;
  }
  /// The first output whose tap lies at `input` or beyond. It may be past the box.
  [[nodiscard]] int64_t first_at(int64_t input, int64_t tap) const {
    return std::max<int64_t>(ceil_div(input - input_of(0, tap), stride), 0);
  }

  int64_t outputs;
};

/// Taps that lie `period` apart read the same source pixels, from outputs that lie `shift` apart.
struct SharedPixels {
  explicit SharedPixels(const Correlation& c)
      : period(phases_of(c)[2]), shift(c.step[2] * period / c.stride[2]) {}

  int64_t period, shift;
};

/// Calls visit(position, output, first tap, taps, pixels) for the stretches of a line of the kernel. No
/// product falls outside the source or the box, so an Inf meets no zeros.
void for_each_stretch(const Task& task, const GradientAxis& width, const auto& visit) {
  const auto [period, shift] = SharedPixels(task.correlation);
  const int64_t kernel = task.correlation.kernel[2];
  for (int64_t phase = 0; phase < std::min(period, kernel); ++phase) {
    const int64_t most = balanced(ceil_div(kernel - phase, period), group_gradient_taps(task.plan.isa));
    for (int64_t tap = phase; tap < kernel; tap += most * period) {
      const int64_t taps = std::min(most, ceil_div(kernel - tap, period));
      const int64_t stop = std::min(width.first_at(width.inputs, tap), width.outputs + (taps - 1) * shift);
      // Where `tap` has output `o`, those numbered [first, last) from it have outputs in the box.
      for (int64_t o = width.first_at(0, tap), first = 0, last = 1, next = 0; o < stop; o = next) {
        while (o - first * shift >= width.outputs) ++first;
        while (last < taps && o >= last * shift) ++last;
        next = std::min({stop, width.outputs + first * shift, last < taps ? last * shift : stop});
        if (first < last)
          visit(width.input_of(o, tap), o - first * shift, tap + first * period, last - first, next - o);
      }
    }
  }
}

/// The stretches for one tap along the depth.
std::span<const TapStretch> list_stretches(Scratch& scratch, const Task& task, const GradientAxis& height,
                                           const GradientAxis& width, const View& source,
                                           const View& gradient) {
  const Correlation& c = task.correlation;
  TapStretch *const begin = scratch.take<TapStretch>(2 * c.kernel[1] * c.kernel[2]), *end = begin;
  for (int64_t line = 0; line < c.kernel[1]; ++line) {
    const int64_t row = height.first_at(0, line),
                  rows = std::min(height.first_at(height.inputs, line), height.outputs) - row;
    if (rows <= 0) continue;
    for_each_stretch(task, width,
                     [&](int64_t position, int64_t output, int64_t tap, int64_t taps, int64_t pixels) {
                       *end++ = {dot({0, 0, 0, height.input_of(row, line), position}, source.strides),
                                 dot({0, 0, 0, row, output}, gradient.strides),
                                 (line * c.inputs * c.kernel[2] + tap) * task.layout.lanes,
                                 taps,
                                 rows,
                                 pixels};
                     });
  }
  return {begin, end};
}

/// Spreads a range over so many turns of the kernel.
PrefetchCursor spread(const PrefetchRange& range, int64_t turns, const View& in_cache) {
  if (!range.data || turns == 0) return {in_cache.data, 0};
  return {range.data, std::min<int64_t>(ceil_div(range.bytes, turns), 64)};
}

}  // namespace

void add_group_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  const int64_t groups = layout.groups_per_vector(),
                vectors = ceil_div(box.size[kChannel], groups * c.outputs);
  const Box in_box = c.clipped_input_box(box);
  const auto ends_whole = [&](const Box& of, int64_t per_group) {
    return (vectors - 1) * groups * per_group + layout.lanes <= of.size[kChannel];
  };
  Scratch scratch;
  View source = task.source.from(in_box.begin), gradient = whole_gradient.from(box.begin);
  if (!ends_whole(in_box, c.inputs) || !task.is_channels_last_in_place(in_box)) {
    source = take_with_slack(scratch, task, in_box.size);
    copy_padded(task.plan.isa, source, task.padded(), in_box);
  }
  if (!ends_whole(box, c.outputs) || gradient.type != data_type::f32 || gradient.strides[kChannel] != 1) {
    gradient = take_with_slack(scratch, task, box.size);
    copy(task.plan.isa, gradient, whole_gradient.from(box.begin), box.size);
  }

  const GradientAxis depth(c, box, in_box, 0), height(c, box, in_box, 1), width(c, box, in_box, 2);
  const std::span stretches = list_stretches(scratch, task, height, width, source, gradient);
  const auto [period, shift] = SharedPixels(c);
  GroupGradientArgs args{};
  args.src_steps = {source.strides[kBatch], c.stride[1] * source.strides[kHeight],
                    c.stride[2] * source.strides[kWidth]};
  args.gradient_steps = {gradient.strides[kBatch], gradient.strides[kHeight], gradient.strides[kWidth]};
  args.images = box.size[kBatch];
  args.stretches = stretches.data(), args.stretch_count = std::ssize(stretches);
  for (int64_t lane = 0; lane < groups * c.outputs; ++lane)
    args.index[lane] = static_cast<int32_t>(lane / c.outputs * c.inputs);
  args.inputs = c.inputs, args.inputs_at_once = balanced(c.inputs, group_gradient_inputs(task.plan.isa));
  args.gradient_per_tap = -shift * gradient.strides[kWidth];
  args.sums_per_tap = period * layout.lanes, args.sums_per_input = c.kernel[2] * layout.lanes;

  int64_t turns = 0;
  if (is_worth_prefetching(task)) {
    for (const TapStretch& each : stretches) turns += each.rows * each.pixels;
  }
  turns *= vectors * args.images * depth.outputs * c.kernel[0] * ceil_div(c.inputs, args.inputs_at_once);
  args.next_src = spread(range_after(task.source, in_box), turns, source);
  args.next_gradient = spread(range_after(whole_gradient, box), turns, gradient);

  auto* const sums = reinterpret_cast<float*>(task.weights) +
                     box.begin[kChannel] / (groups * c.outputs) * layout.weights_per_vector();
  for_each_position({vectors, depth.outputs, c.kernel[0]}, [&](const Spatial& at) {
    const int64_t plane = depth.input_of(at[1], at[2]);
    if (plane < 0 || plane >= depth.inputs) return;
    args.src = reinterpret_cast<const float*>(source.at({0, at[0] * groups * c.inputs, plane}));
    args.gradient = reinterpret_cast<const float*>(gradient.at({0, at[0] * groups * c.outputs, at[1]}));
    args.sums =
        sums + at[0] * layout.weights_per_vector() + at[2] * c.kernel[1] * c.inputs * args.sums_per_input;
    group_gradient_kernels(task.plan.isa)(args);
  });
}

}  // namespace stridewise::impl::convolution
