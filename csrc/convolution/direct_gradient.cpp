#include "convolution/direct_gradient.hpp"

#include <memory>
#include <numeric>
#include <span>
#include <utility>

#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// So few pixels of a group's gradient stay in L1 as they lie, and need no panel.
constexpr int64_t kMostLoosePixels = 32;

bool reads_parts(const Plan& plan) {
  return reads_part_of_row(plan.isa) && plan.arithmetic == Arithmetic::f32;
}

/// Where a tap's source starts, in bytes, and where its sums do, in a block of `width` columns.
GemmRow start_of(const Task& task, const View& source, const Spatial& tap, int64_t width) {
  const Correlation& c = task.correlation;
  return {source.at({0, 0, tap[0] * c.step[0], tap[1] * c.step[1], tap[2] * c.step[2]}) - source.data,
          task.plain ? std::inner_product(tap.begin(), tap.end(), task.plain->tap.begin(), int64_t{0})
                     : c.tap_number(tap) * c.inputs * width};
}

/// A row for each input of the first `taps`. Returns their number.
int64_t list_inputs(const Task& task, const View& source, const Spatial& taps, int64_t width, GemmRow* rows) {
  const int64_t step = task.plain ? task.plain->input : width, word = size_of(source.type);
  GemmRow* end = rows;
  for_each_position(taps, [&](const Spatial& tap) {
    const GemmRow first = start_of(task, source, tap, width);
    for (int64_t i = 0; i < task.inputs; ++i)
      *end++ = {first.src + i * word, first.dst + (task.first_input + i) * step};
  });
  return end - rows;
}

/// Pixels that some rows sum over, and where those rows start.
struct PixelSum {
  GemmRow start;
  std::span<const KSegment> lines;
};

/// In bytes, from one output pixel to the next along each axis.
struct PixelSteps {
  PixelSteps(const Correlation& c, const View& source, const View& gradient)
      : src(source.subsampled({}, index_of(1, 1, c.stride)).strides), weights(gradient.strides) {
    for (int axis = 0; axis < kAxes; ++axis)
      src[axis] *= size_of(source.type), weights[axis] *= size_of(source.type);
  }

  [[nodiscard]] KSegment line(const Index& first, int64_t length) const {
    return {dot(first, src), dot(first, weights), length};
  }

  Index src, weights;
};

/// One sum for all taps, over all lines of a box. Lines that follow each other are joined.
std::span<const PixelSum> sum_of_all(Scratch& scratch, const PixelSteps& steps, const Index& size) {
  KSegment *const lines = scratch.take<KSegment>(size[kBatch] * size[kDepth] * size[kHeight]), *end = lines;
  for_each_position({size[kBatch], size[kDepth], size[kHeight]}, [&](const Spatial& at) {
    const KSegment line = steps.line({at[0], 0, at[1], at[2]}, size[kWidth]);
    if (end != lines && line.src == end[-1].src + end[-1].length * steps.src[kWidth] &&
        line.weights == end[-1].weights + end[-1].length * steps.weights[kWidth])
      end[-1].length += line.length;
    else
      *end++ = line;
  });
  return {std::construct_at(scratch.take<PixelSum>(1), PixelSum{{}, {lines, end}}), 1};
}

/// The outputs of a box, counted from its start, for which a tap lies inside the source.
struct OutputRange {
  int64_t begin, size;
};

OutputRange outputs_with_tap(const Correlation& c, const Box& box, int axis, int64_t tap) {
  const auto in_box = [&](int64_t output) {
    return std::clamp<int64_t>(output - box.begin[kDepth + axis], 0, box.size[kDepth + axis]);
  };
  const auto [begin, end] = c.outputs_with(axis, tap);
  return {in_box(begin), in_box(end) - in_box(begin)};
}

/// A sum for each tap, over the pixels that have it. Lines are listed by height first, so the taps of a
/// column of the kernel take runs of one list.
std::span<const PixelSum> sums_of_taps(Scratch& scratch, const Task& task, const View& source,
                                       const PixelSteps& steps, const Box& box, int64_t width) {
  const Correlation& c = task.correlation;
  auto* const heights = scratch.take<OutputRange>(c.kernel[1]);
  for (int64_t tap = 0; tap < c.kernel[1]; ++tap) heights[tap] = outputs_with_tap(c, box, 1, tap);
  PixelSum *const sums = scratch.take<PixelSum>(c.taps()), *end = sums;
  for_each_position({c.kernel[0], 1, c.kernel[2]}, [&](Spatial tap) {
    const OutputRange depth = outputs_with_tap(c, box, 0, tap[0]),
                      across = outputs_with_tap(c, box, 2, tap[2]);
    const int64_t per_row = across.size > 0 ? box.size[kBatch] * depth.size : 0;
    KSegment *const lines = scratch.take<KSegment>(box.size[kHeight] * per_row), *line = lines;
    for_each_position(
        {per_row > 0 ? box.size[kHeight] : 0, box.size[kBatch], depth.size}, [&](const Spatial& at) {
          *line++ = steps.line({at[1], 0, depth.begin + at[2], at[0], across.begin}, across.size);
        });
    for (; tap[1] < c.kernel[1]; ++tap[1]) {
      const KSegment* const first = lines + heights[tap[1]].begin * per_row;
      *end++ = {start_of(task, source, tap, width), {first, first + heights[tap[1]].size * per_row}};
    }
  });
  return {sums, end};
}

/// A view that starts with the box's padded inputs. If `by_tap`, the padding is never read, and so not
/// staged.
View fetch_source(Scratch& scratch, const Task& task, const Box& box, bool by_tap) {
  const Correlation& c = task.correlation;
  const Box padded = task.own_inputs(c.input_box(box)), read = by_tap ? c.without_padding(padded) : padded;
  // K steps from pixel to pixel, which must not crowd into a few of the cache's sets.
  if (task.is_channels_last_in_place(read) && c.stride[2] * task.source.strides[kWidth] % 128 != 0)
    return task.source.from(padded.begin);
  return task.stage_spread_pixels(scratch, read).placed_at(read.begin).from(padded.begin);
}

/// For a box of some groups, which share the copy of their source and the lists of rows and pixels.
void add_bundle(const Task& task, const Box& whole, const View& gradient) {
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  const int64_t word = layout.word_bytes();
  const PlainWeights* const plain = task.plain;
  const bool by_tap = has_gradient_by_tap(c);
  const int64_t pixels = volume(whole.size) / whole.size[kChannel];
  // A gradient no wider than one block is a dense panel already.
  const bool skips_panel =
      (c.taps() * c.inputs < fewest_rows_for_panel(task.plan.isa) ||
       (c.groups > 1 && pixels <= kMostLoosePixels) || gradient.strides[kWidth] <= layout.block) &&
      gradient.strides[kChannel] == 1 && gradient.strides[kWidth] >= c.outputs &&
      gradient.type == layout.operands.sum;
  Scratch scratch;
  const View sources = fetch_source(scratch, task, whole, by_tap);
  GemmRow* rows = scratch.take<GemmRow>((by_tap ? 1 : c.taps()) * task.inputs);
  std::span<const PixelSum> pixel_sums;
  std::byte* panel = scratch.take_bytes(pixels * layout.block * word);
  GemmArgs gemm{};
  gemm.rows = rows;
  gemm.src_step = c.stride[2] * sources.strides[kWidth] * word;
  for_each_group(layout, whole, [&](int64_t group, const Box& box) {
    const View source = sources.from({0, (group - whole.begin[kChannel] / c.outputs) * c.inputs});
    // There are prefetches enough for one of the next job's tensors.
    PrefetchRange next = std::ranges::max(range_after(task.source, c.clipped_input_box(box)),
                                          skips_panel ? range_after(gradient, box) : PrefetchRange{}, {},
                                          &PrefetchRange::bytes);
    for_each_block(layout, box, [&](int64_t output, const Box& part) {
      const int64_t width = layout.width(output);
      View columns = gradient.from(part.begin);
      const bool is_in_place = skips_panel && (reads_parts(task.plan) || width == part.size[kChannel]);
      if (!is_in_place) {
        Index padded = part.size;
        padded[kChannel] = width;
        const View given =
            std::exchange(columns, {panel, layout.operands.sum, dense_strides(padded, Order::channels_last)});
        copy(task.plan.isa, columns, given, part.size);
        padded[kChannel] -= part.size[kChannel];
        if (padded[kChannel] > 0) clear(task.plan.isa, columns.from({0, part.size[kChannel]}), padded);
      }
      const int64_t count = is_in_place || plain ? part.size[kChannel] : width;
      const bool is_listed = gemm.columns == count && gemm.weights_pitch == columns.strides[kWidth];
      gemm.columns = count, gemm.weights_pitch = columns.strides[kWidth];
      gemm.weights = columns.data;
      const PrefetchRange share = next.take(part.size[kChannel], c.outputs - output);
      gemm.prefetch_from = share.data, gemm.prefetch_bytes = share.bytes;
      std::byte* const sums = task.weights + (plain ? (plain->offset + group * plain->group + output) * word
                                                    : layout.block_at(group, output));
      if (!is_listed) {
        const PixelSteps steps(c, source, columns);
        gemm.row_count = list_inputs(task, source, by_tap ? Spatial{1, 1, 1} : c.kernel, width, rows);
        pixel_sums = by_tap ? sums_of_taps(scratch, task, source, steps, box, width)
                            : sum_of_all(scratch, steps, box.size);
      }
      for (const auto& [start, lines] : pixel_sums) {
        gemm.k_segments = lines.data(), gemm.k_segment_count = std::ssize(lines);
        gemm.src = source.data + start.src, gemm.dst = sums + start.dst * word;
        gemm.prefetch_dst = plain ? gemm.dst : nullptr;
        gemm.fused = fused_for_k_block({}, gemm.dst, plain != nullptr, false);
        gemm_kernel(task.plan)(gemm);
        gemm.prefetch_bytes = 0;
      }
    });
  });
}

/// With few pixels, storing the result takes longest, and groups that lie side by side in it are best stored
/// together.
bool goes_across_groups(const Task& task, const View& gradient) {
  const Correlation& c = task.correlation;
  // Wider groups fill several cache lines on their own. Twice the pixels of a one-line group stay in L1.
  constexpr int64_t kMostOutputs = 64;
  const bool is_readable = (reads_parts(task.plan) || c.outputs % task.layout.lanes == 0) &&
                           (gradient.strides[kChannel] != 1 || gradient.strides[kWidth] >= c.outputs);
  return task.plain && c.groups > 1 && task.plain->group == c.outputs && c.outputs <= kMostOutputs &&
         task.inputs == c.inputs && c.out_pixels() <= kMostLoosePixels * (c.outputs <= 16 ? 2 : 1) &&
         is_readable;
}

/// A tile's rows go through all groups, in the order of their addresses.
void add_across_groups(const Task& task, const Box& box, const View& gradient) {
  const Correlation& c = task.correlation;
  const PlainWeights& plain = *task.plain;
  const int64_t word = task.layout.word_bytes();
  // Enough rows to repay a call, and few enough for the lines that they write to stay in L1.
  const int64_t at_once = c.outputs <= task.layout.lanes ? 16 : 2 * kTileRows;
  const bool by_tap = has_gradient_by_tap(c);
  Scratch scratch;
  const View source = fetch_source(scratch, task, box, by_tap);
  const View columns = fetch_gradient(scratch, task, gradient, box, Order::channels_last);
  GemmRow* const rows = scratch.take<GemmRow>(c.taps() * task.inputs);
  const int64_t count = list_inputs(task, source, by_tap ? Spatial{1, 1, 1} : c.kernel, 0, rows);
  const PixelSteps steps(c, source, columns);
  GemmArgs gemm{};
  gemm.src_step = steps.src[kWidth], gemm.weights_pitch = columns.strides[kWidth];
  const GemmKernel kernel = gemm_kernel(task.plan);
  for (const auto& [start, lines] :
       by_tap ? sums_of_taps(scratch, task, source, steps, box, 0) : sum_of_all(scratch, steps, box.size)) {
    gemm.k_segments = lines.data(), gemm.k_segment_count = std::ssize(lines);
    for (gemm.rows = rows; gemm.rows < rows + count; gemm.rows += gemm.row_count) {
      gemm.row_count = std::min<int64_t>(at_once, rows + count - gemm.rows);
      for (int64_t group = 0; group * c.outputs < box.size[kChannel]; ++group) {
        gemm.src = source.data + start.src + group * c.inputs * word;
        for (int64_t output = 0; output < c.outputs; output += gemm.columns) {
          const int64_t channel = group * c.outputs + output;
          gemm.columns = task.layout.columns(output), gemm.weights = columns.data + channel * word;
          gemm.dst = task.weights + (plain.offset + box.begin[kChannel] + channel + start.dst) * word;
          kernel(gemm);
        }
      }
    }
  }
}

}  // namespace

void add_direct_gradient(const Task& task, const Box& box, const View& gradient) {
  if (goes_across_groups(task, gradient)) return add_across_groups(task, box, gradient);
  const int64_t groups = task.inputs == task.correlation.inputs ? groups_in_bundle(task.correlation, box) : 1;
  for_each_bundle(task.layout, box, groups, [&](const Box& bundle) { add_bundle(task, bundle, gradient); });
}

}  // namespace stridewise::impl::convolution
