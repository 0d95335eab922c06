// Groups too small for the GEMM, with channels in the lanes.
#include <span>

#include "convolution/abreast.hpp"
#include "convolution/by_pixel.hpp"
#include "convolution/group_gradient.hpp"
#include "convolution/rolling.hpp"
#include "convolution/row_lines.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

/// How the groups of a box fill vectors.
struct GroupLanes {
  GroupLanes(const Task& task, const Box& box) {
    const WeightLayout& layout = task.layout;
    const int64_t groups = box.size[kChannel] / layout.outputs, per_vector = layout.groups_per_vector();
    lanes = layout.inputs == 1 && layout.outputs == 1 ? ThinLanes::channels : ThinLanes::groups;
    steps = {groups * layout.words, box.size[kChannel], per_vector * layout.words,
             per_vector * layout.outputs};
    weights =
        task.weights + box.begin[kChannel] / steps.dst * layout.weights_per_vector() * layout.word_bytes();
    for (int64_t lane = 0; lane < steps.dst; ++lane)
      index[lane] = static_cast<int32_t>(lane / layout.outputs * layout.words);
  }

  ThinLanes lanes;
  VectorSteps steps;
  std::byte* weights;
  std::array<int32_t, 16> index{};
};

/// Pixels of bytes, as pixels of 32-bit words.
View as_words(Scratch& scratch, const Task& task, const Box& in_box) {
  const auto is_whole = [](const View& view) {
    return std::ranges::all_of(std::array{kBatch, kDepth, kHeight, kWidth},
                               [&](int axis) { return view.strides[axis] % 4 == 0; });
  };
  View words =
      is_whole(task.source) ? task.fetch_pixels(scratch, in_box) : task.stage_pixels(scratch, in_box);
  for (const int axis : {kBatch, kDepth, kHeight, kWidth}) words.strides[axis] /= 4;
  words.type = data_type::s32;
  return words;
}

/// The negated share of the zero points in each sum, found by running `slide` on a row of zero points.
const int32_t* offset_zero_points(Scratch& scratch, const Task& task, const Box& in_box, SlideArgs slide) {
  const Correlation& c = task.correlation;
  ThinLine* const lines = scratch.take<ThinLine>(c.kernel[0] * c.kernel[1] * task.layout.words);
  for_each_position({1, c.kernel[0] * c.kernel[1], task.layout.words}, [&](const Spatial& tap) {
    lines[slide.line_count] = {0, slide.line_count * c.kernel[2] * task.layout.lanes,
                               static_cast<int32_t>(tap[2])};
    ++slide.line_count;
  });
  auto* const offsets = scratch.take<int32_t>(slide.vectors.dst_length);
  slide.src = task.zero_pixel(scratch, in_box.begin[kChannel], in_box.size[kChannel]);
  slide.dst = offsets, slide.lines = lines;
  slide_along(slide, scratch, task, 2, 0, {c.extent(2), 0}, {1, 0});
  slide_kernels(task.plan.isa).f32(slide);
  for (int32_t& offset : std::span(offsets, slide.vectors.dst_length)) offset = -offset;
  return offsets;
}

/// A row of a staged job's result is a small part of each pixel, which no hardware prefetcher follows.
/// GCC would drop a call that only prefetches.
[[gnu::always_inline]] inline void prefetch_pixels(const View& row, const Index& size) {
  for (int64_t x = 0; x < size[kWidth]; ++x) {
    const std::byte* const pixel = row.at({0, 0, 0, 0, x});
    for (int64_t at = 0; at < size[kChannel] * size_of(row.type); at += 64)
      __builtin_prefetch(pixel + at, 0, 2);
  }
}

/// Brings a box of whole pixels into the cache.
void read_in_order(const View& source, const Box& box) {
  if (source.strides[kChannel] != 1 || source.strides[kWidth] != box.size[kChannel]) return;
  const int64_t bytes = box.size[kWidth] * box.size[kChannel] * size_of(source.type);
  for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
    const volatile std::byte* const row = source.from(box.begin).at({at[0], 0, at[1], at[2]});
    for (int64_t i = 0; i < bytes; i += 64) [[maybe_unused]]
      const std::byte loaded = row[i];
  });
}

void forward(const Task& task, const Box& box, const OutputWriter& writer) {
  if (task.plan.abreast) return sum_abreast(task, box, writer);
  const Fetching fetching = fetching_for(task);
  if (fetching == Fetching::by_reading_first)
    read_in_order(task.source, task.correlation.without_padding(task.correlation.input_box(box)));
  if (task.rolls()) return roll_channels(task, box, writer);
  if (task.plan.by_pixel) return sum_by_pixel(task, box, writer);
  const Correlation& c = task.correlation;
  Scratch scratch;
  // Integer kernels do not subtract zero points. Padding with them gives every sum the same offset.
  const bool has_words = task.layout.operands.per_word > 1;
  const bool is_offset = task.has_zero_pixel();
  const Box padded = c.input_box(box), in_box = is_offset ? padded : c.clipped_input_box(box);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  const View source = has_words          ? as_words(scratch, task, in_box)
                      : task.plan.stages ? task.stage_pixels(scratch, in_box)
                                         : source_for(scratch, task, writer, in_box);
  const GroupLanes groups(task, box);
  SlideArgs slide{};
  slide.lanes = groups.lanes;
  slide.stored = has_words ? data_type::s32 : writer.narrow_type();
  slide.weights = groups.weights;
  slide.vectors = groups.steps;
  slide.weights_per_vector = task.layout.weights_per_vector();
  slide.index = groups.index.data();
  slide.zero_points = zero_points_for(task, writer, in_box);
  const int32_t* const offsets = is_offset ? offset_zero_points(scratch, task, in_box, slide) : nullptr;
  const bool prefetches = fetching == Fetching::by_prefetches && !has_words && !task.plan.stages;
  const bool prefetches_pixels = is_worth_prefetching(task) && task.plan.stages && writer.is_fused();
  const Spatial new_taps = new_taps_of(c);
  auto* const other_rows = scratch.take<int64_t>(new_taps[0] * new_taps[1]);
  slide.other_rows = other_rows;
  for_each_position({1, new_taps[0], new_taps[1]}, [&](const Spatial& back) {
    const int64_t rows = dot({0, 0, back[1] * c.step[0], back[2] * c.step[1]}, source.strides);
    if (back != Spatial{}) other_rows[slide.other_row_count++] = -rows * size_of(source.type);
  });
  slide_along(slide, scratch, task, 2, c.first_position(2, box, in_box),
              {in_box.size[kWidth], source.strides[kWidth]}, {box.size[kWidth], target.view.strides[kWidth]});
  const auto kernel = for_arithmetic(slide_kernels(task.plan.isa), task.plan);
  RowLines rows(scratch, c, box, in_box, source, {task.layout.words, 0, c.kernel[2] * task.layout.lanes});
  for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
    const std::span<const ThinLine> lines = rows.next(at);
    slide.lines = lines.data(), slide.line_count = std::ssize(lines);
    const int64_t top = rows.top(at[2]);
    const Index row{at[0], 0, at[1], at[2]};
    slide.src = source.at({at[0], 0, 0, top});
    slide.dst = target.view.at(row);
    slide.fused = target.fused_at(row);
    if (offsets) slide.fused.bias = offsets;
    if (prefetches && slide.line_count > 0) {
      // The next row, or the next box of a signal.
      const int64_t down = c.out[1] > 1 ? 1 : 0, along = c.out[1] > 1 ? 0 : box.size[kWidth];
      slide.prefetch_src = source.at({at[0], 0, 0, top + down * c.stride[1], along * c.stride[2]}) +
                           slide.lines[slide.line_count - 1].src * size_of(source.type);
      const Index next{at[0], 0, at[1], at[2] + down, along};
      slide.prefetch_dst = target.view.at(next);
      slide.prefetch_addend = static_cast<const std::byte*>(target.fused_at(next).addend);
    }
    if (prefetches_pixels) prefetch_pixels(target.view.from({at[0], 0, at[1], at[2] + 1}), box.size);
    kernel(slide);
  });
  writer.close(target);
}

bool has_3x3_gradient(const Task& task) {
  const Correlation& c = task.correlation;
  return task.plan.arithmetic == Arithmetic::f32 && c.outputs == 1 && c.kernel[1] == 3 && c.kernel[2] == 3 &&
         c.stride[2] <= 2 && c.step[2] == 1 && task.plan.isa != Isa::portable;
}

/// The source of a weight gradient, whose walk from pixel to pixel should use many of L1's sets.
View fetch_walked_pixels(Scratch& scratch, const Task& task, const Box& box) {
  // A narrow vector would lose the other half of its cache line, which repays a copy.
  constexpr int64_t kMostKeptPixels = 16;
  const bool loses_lines = traits(task.plan.isa).vector_bytes < 64 &&
                           task.source.strides[kWidth] % 512 == 0 &&
                           box.size[kHeight] * box.size[kWidth] > kMostKeptPixels;
  // What is copied anyway takes another pitch for nothing.
  const bool spreads = task.is_channels_last_in_place(box) ? loses_lines : box.size[kChannel] % 128 == 0;
  return spreads ? task.stage_spread_pixels(scratch, box) : task.fetch_pixels(scratch, box);
}

void add_3x3_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  const Correlation& c = task.correlation;
  Scratch scratch;
  const Box in_box = c.clipped_input_box(box);
  const View source = fetch_walked_pixels(scratch, task, in_box);
  const View gradient = fetch_gradient(scratch, task, whole_gradient, box, Order::channels_last);
  const auto along = [&](int axis) { return padded_axis(c, box, in_box, axis); };
  Correlate3x3Args plane{};
  plane.channels = box.size[kChannel], plane.sums_step = task.layout.weights_per_vector();
  plane.rows = box.size[kHeight], plane.columns = box.size[kWidth];
  plane.src_row = source.strides[kHeight], plane.src_step = source.strides[kWidth];
  plane.gradient_row = gradient.strides[kHeight], plane.gradient_step = gradient.strides[kWidth];
  plane.width = along(2);
  if (is_worth_prefetching(task)) {
    plane.prefetch_gradient = range_after(whole_gradient, box).data;
    plane.prefetch_src = plane.prefetch_gradient ? range_after(task.source, in_box).data : nullptr;
  }
  auto* const sums = reinterpret_cast<float*>(GroupLanes(task, box).weights);
  const PaddedAxis depth = along(0);
  for_each_position({box.size[kBatch], box.size[kDepth], c.kernel[0]}, [&](const Spatial& at) {
    const int64_t d = depth.position + at[1] * depth.stride + at[2] * depth.step;
    const bool exists = d >= 0 && d < depth.inputs;
    plane.src = reinterpret_cast<const float*>(source.at({at[0], 0, exists ? d : 0}));
    plane.gradient = reinterpret_cast<const float*>(gradient.at({at[0], 0, at[1]}));
    plane.sums = sums + at[2] * 9 * task.layout.lanes;
    plane.height = exists ? along(1) : PaddedAxis{};
    correlate_kernels(task.plan.isa).f32_3x3(plane);
    plane.prefetch_src = nullptr;
  });
}

void add_gradient(const Task& task, const Box& box, const View& whole_gradient) {
  if (task.layout.inputs > 1) return add_group_gradient(task, box, whole_gradient);
  if (has_3x3_gradient(task)) return add_3x3_gradient(task, box, whole_gradient);
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  Scratch scratch;
  const View source = fetch_walked_pixels(scratch, task, c.input_box(box));
  const View gradient = fetch_gradient(scratch, task, whole_gradient, box, Order::channels_last);
  const GroupLanes groups(task, box);
  ThinLine* lines = scratch.take<ThinLine>(c.taps());
  CorrelateArgs correlate{};
  for_each_position(c.kernel, [&](const Spatial& tap) {
    const int64_t line = correlate.line_count++;
    lines[line] = {dot({0, 0, tap[0] * c.step[0], tap[1] * c.step[1], tap[2] * c.step[2]}, source.strides),
                   line * layout.lanes, 0};
  });
  correlate.lanes = groups.lanes;
  correlate.rows = box.size[kHeight], correlate.steps = box.size[kWidth];
  correlate.src_row = c.stride[1] * source.strides[kHeight];
  correlate.gradient_row = gradient.strides[kHeight];
  correlate.src_step = c.stride[2] * source.strides[kWidth];
  correlate.gradient_step = gradient.strides[kWidth];
  correlate.lines = lines;
  correlate.index = groups.index.data();
  const auto for_each_slice = [&](auto kernel, int64_t input, int64_t output) {
    for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
      correlate.src = source.at({at[1], input, at[2] * c.stride[0]});
      correlate.gradient = gradient.at({at[1], output, at[2]});
      kernel(correlate);
    });
  };
  if (c.taps() == 1 && c.outputs == 1 && task.plan.arithmetic == Arithmetic::f32) {
    correlate.sums = groups.weights, correlate.src_lanes = static_cast<int>(box.size[kChannel]);
    return for_each_slice(correlate_kernels(task.plan.isa).f32_one_tap, 0, 0);
  }
  const VectorSteps& steps = groups.steps;
  PrefetchRange next_source = range_after(task.source, c.clipped_input_box(box)),
                next_gradient = range_after(whole_gradient, box);
  // Windows that share no rows are a few plain streams, which hardware prefetchers follow better alone.
  const bool is_plain =
      c.stride[1] > 1 && c.stride[1] >= c.extent(1) && c.groups <= kMostChannelsInOrder && c.outputs == 1;
  const bool prefetches = !is_plain && is_worth_prefetching(task) && next_source.data && next_gradient.data;
  for (int64_t v = 0; v * steps.dst < steps.dst_length; ++v) {
    if (prefetches) {
      const int64_t left = ceil_div(steps.dst_length, steps.dst) - v;
      correlate.prefetch_src = next_source.take(1, left).data;
      correlate.prefetch_gradient = next_gradient.take(1, left).data;
    }
    correlate.sums = groups.weights + v * layout.weights_per_vector() * layout.word_bytes();
    correlate.src_lanes = static_cast<int>(std::min(layout.lanes, steps.src_length - v * steps.src));
    correlate.gradient_lanes = static_cast<int>(std::min(steps.dst, steps.dst_length - v * steps.dst));
    for_each_slice(for_arithmetic(correlate_kernels(task.plan.isa), task.plan), v * steps.src, v * steps.dst);
  }
}

}  // namespace

const SchemeJobs kDepthwiseJobs{forward, add_gradient};

}  // namespace stridewise::impl::convolution
