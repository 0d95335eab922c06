#include "convolution/direct_gradient.hpp"

#include <numeric>
#include <utility>

#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Packing the gradient into a dense panel costs a copy, which pays if at least so many rows then read it.
/// With 64-byte vectors a tile reads four cache lines of each pixel, so gaps cost less and the copy pays
/// later.
int64_t fewest_rows_for_panel(Isa isa) {
  return traits(isa).vector_bytes >= 64 ? 48 * kTileRows : 4 * kTileRows;
}

/// Where a tap's source starts, in bytes, and where its sums do, in a block of `width` columns.
GemmRow start_of(const Task& task, const View& source, const Spatial& tap, int64_t width) {
  const Correlation& c = task.correlation;
  return {source.at({0, 0, tap[0] * c.step[0], tap[1] * c.step[1], tap[2] * c.step[2]}) - source.data,
          task.plain ? std::inner_product(tap.begin(), tap.end(), task.plain->tap.begin(), int64_t{0})
                     : ((tap[0] * c.kernel[1] + tap[1]) * c.kernel[2] + tap[2]) * c.inputs * width};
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

/// A K segment for each line of `pixels`, or for several that follow each other. Returns their number.
int64_t list_lines(const Correlation& c, const View& source, const View& gradient, const Box& pixels,
                   KSegment* segments) {
  if (volume(pixels.size) == 0) return 0;
  const int64_t word = size_of(source.type), length = pixels.size[kWidth];
  const Index in = source.subsampled({}, index_of(1, 1, c.stride)).strides, out = gradient.strides;
  KSegment* end = segments;
  // Where the last line would go on.
  int64_t src_after = 0, gradient_after = 0;
  for_each_position({1, pixels.size[kBatch], pixels.size[kDepth]}, [&](const Spatial& sheet) {
    const Index first{sheet[1], 0, pixels.begin[kDepth] + sheet[2], pixels.begin[kHeight],
                      pixels.begin[kWidth]};
    int64_t src = dot(first, in), at = dot(first, out);
    for (int64_t left = pixels.size[kHeight]; left > 0; --left, src += in[kHeight], at += out[kHeight]) {
      if (end != segments && src == src_after && at == gradient_after)
        end[-1].length += length;
      else
        *end++ = {src * word, at * word, length};
      src_after = src + length * in[kWidth], gradient_after = at + length * out[kWidth];
    }
  });
  return end - segments;
}

/// The part of a box, counted from its start, for which a tap lies inside the source.
Box pixels_with(const Correlation& c, const Box& box, const Spatial& tap) {
  Box part{{}, box.size};
  for (int axis = 0; axis < 3; ++axis) {
    const int at = kDepth + axis;
    const auto outputs_before = [&](int64_t input) {
      const int64_t output = ceil_div(input + c.pad[axis] - tap[axis] * c.step[axis], c.stride[axis]);
      return std::clamp<int64_t>(output - box.begin[at], 0, box.size[at]);
    };
    part.begin[at] = outputs_before(0), part.size[at] = outputs_before(c.in[axis]) - part.begin[at];
  }
  return part;
}

}  // namespace

void add_direct_gradient(const Task& task, const Box& whole, const View& gradient) {
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  const int64_t word = layout.word_bytes();
  const PlainWeights* const plain = task.plain;
  const bool by_tap = has_gradient_by_tap(c);
  // A gradient of one block is such a panel already.
  const bool skips_panel = (c.taps() * c.inputs < fewest_rows_for_panel(task.plan.isa) ||
                            gradient.strides[kWidth] <= layout.block) &&
                           gradient.strides[kChannel] == 1 && gradient.strides[kWidth] >= c.outputs &&
                           gradient.type == layout.operands.sum;
  const bool reads_parts = traits(task.plan.isa).has_masks && task.plan.arithmetic == Arithmetic::f32;
  for_each_group(layout, whole, [&](int64_t group, const Box& box) {
    Scratch scratch;
    const Box in_box = task.own_inputs(c.input_box(box));
    View source = task.source.from(in_box.begin);
    // K steps from pixel to pixel, which must not crowd into a few of the cache's sets.
    if (!task.is_usable_in_place(in_box) || source.strides[kChannel] != 1 ||
        c.stride[2] * source.strides[kWidth] % 128 == 0) {
      source = take_pixels(scratch, layout.operands.sum, in_box.size,
                           task.inputs < 16 ? task.inputs : spread_pitch(task.inputs));
      copy_padded(task.plan.isa, source, task.padded(), in_box);
    }
    GemmRow* rows = scratch.take<GemmRow>(c.taps() * c.inputs);
    KSegment* k_segments = scratch.take<KSegment>(volume(box.size) / box.size[kChannel] / box.size[kWidth]);
    std::byte* panel = scratch.take_bytes(volume(box.size) / box.size[kChannel] * layout.block * word);
    GemmArgs gemm{};
    gemm.rows = rows;
    gemm.k_segments = k_segments;
    gemm.src_step = c.stride[2] * source.strides[kWidth] * word;
    PrefetchRange next_source = range_after(task.source, c.clipped_input_box(box));
    for_each_block(layout, box, [&](int64_t output, const Box& part) {
      const int64_t width = layout.width(output);
      View columns = gradient.from(part.begin);
      const bool is_in_place = skips_panel && (reads_parts || width == part.size[kChannel]);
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
      const PrefetchRange share = next_source.take(part.size[kChannel], c.outputs - output);
      gemm.prefetch_from = share.data, gemm.prefetch_bytes = share.bytes;
      std::byte* const sums = task.weights + (plain ? (plain->offset + group * plain->group + output) * word
                                                    : layout.block_at(group, output));
      const auto multiply = [&](const GemmRow& start) {
        gemm.src = source.data + start.src, gemm.dst = sums + start.dst * word;
        gemm.prefetch_dst = plain ? gemm.dst : nullptr;
        gemm.fused = fused_for_k_block({}, gemm.dst, plain != nullptr, false);
        gemm_kernel(task.plan)(gemm);
        gemm.prefetch_bytes = 0;
      };
      if (!is_listed)
        gemm.row_count = list_inputs(task, source, by_tap ? Spatial{1, 1, 1} : c.kernel, width, rows);
      if (by_tap) {
        return for_each_position(c.kernel, [&](const Spatial& tap) {
          gemm.k_segment_count = list_lines(c, source, columns, pixels_with(c, box, tap), k_segments);
          multiply(start_of(task, source, tap, width));
        });
      }
      if (!is_listed) gemm.k_segment_count = list_lines(c, source, columns, {{}, box.size}, k_segments);
      multiply({});
    });
  });
}

}  // namespace stridewise::impl::convolution
