// Channels-first layers of one tap, as a GEMM with other roles: a row is an output channel, whose weights
// are broadcast, and pixels fill the lanes. So the data needs no change of layout. With few inputs or
// outputs, `mix` may take the GEMM's place.
#include <cstring>
#include <utility>

#include "convolution/thin.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

bool has_pairs(const Task& task) { return task.plan.arithmetic == Arithmetic::bf16_pairs; }

int64_t words_of(const Task& task) {
  return ceil_div(task.correlation.inputs, operands_of(task.plan.arithmetic).per_word);
}

/// A row of words for each output of a box. They are packed as f32, from which bf16 comes back exactly.
const std::byte* fetch_weights(Scratch& scratch, const Task& task, const Box& box) {
  const int64_t inputs = task.correlation.inputs, count = box.size[kChannel], words = words_of(task);
  const std::byte* const packed = task.weights + box.begin[kChannel] * inputs * 4;
  if (!has_pairs(task)) return packed;
  std::byte* const pairs = scratch.take_bytes(count * words * 4);
  if (inputs % 2 != 0) std::memset(pairs, 0, count * words * 4);
  std::array<CopyAxis, 2> axes{{{inputs, 1, 1}, {count, 2 * words, inputs}}};
  copy(task.plan.isa, pairs, data_type::bf16, packed, data_type::f32, axes);
  return pairs;
}

/// Copies `columns` pixels of some inputs to a panel, which has a row of `width` words for each word of K.
void fill_panel(const Task& task, std::byte* panel, int64_t width, View source, int64_t inputs,
                int64_t columns) {
  const Index size{1, inputs, 1, 1, columns}, strides{0, width, 0, 0, 1};
  if (!has_pairs(task)) return copy(task.plan.isa, {panel, data_type::f32, strides}, source, size);
  Scratch scratch;
  if (source.type != data_type::bf16 || source.strides[kWidth] != 1) {
    const View dense{scratch.take_bytes(inputs * width * 2), data_type::bf16, strides};
    copy(task.plan.isa, dense, std::exchange(source, dense), size);
  }
  copy_kernels(task.plan.isa)
      .pair_rows({panel, source.data, inputs, columns, width * 4, source.strides[kChannel] * 2});
}

/// Where a panel is one cache line of f32 wide, several are filled at once. A line from each of many planes
/// is more than the hardware can fetch ahead, above all if the planes share their cache sets.
constexpr int64_t kNarrowPanel = 16, kNarrowPanelsAtOnce = 8;

/// The panels start `pitch` bytes apart.
void fill_narrow_panels(std::byte* panels, int64_t pitch, int64_t count, const View& source, int64_t inputs) {
  constexpr int64_t kBytes = kNarrowPanel * 4, kPlanesAhead = 6;
  const int64_t plane = source.strides[kChannel] * 4;
  for (int64_t i = 0; i < inputs; ++i) {
    // After the last plane comes the next part of the first.
    const int64_t ahead =
        kPlanesAhead * plane + (i + kPlanesAhead < inputs ? 0 : count * kBytes - inputs * plane);
    for (int64_t p = 0; p < count; ++p) {
      const std::byte* const from = source.data + i * plane + p * kBytes;
      std::memcpy(panels + p * pitch + i * kBytes, from, kBytes);
      __builtin_prefetch(from + ahead + kBytes - 1, 0, 2);
    }
  }
}

/// `length` neighbouring pixels of one group, from `source` to `at` of the target.
void multiply_stretch(const Task& task, const std::byte* weights, const View& source,
                      const OutputWriter::OpenBox& target, Index at, int64_t length) {
  const int64_t words = words_of(task), per_word = operands_of(task.plan.arithmetic).per_word,
                lanes = task.layout.lanes, count = target.box.size[kChannel];
  const int64_t k_block = balanced(words, task.plan.k_block);
  Scratch scratch;
  GemmRow* rows = scratch.take<GemmRow>(count);
  for (int64_t r = 0; r < count; ++r) rows[r] = {r * words * 4, r * target.view.strides[kChannel]};
  const bool has_plain_rows = source.type == data_type::f32 && per_word == 1 && source.strides[kWidth] == 1;
  const bool is_narrow = has_plain_rows && task.plan.block == kNarrowPanel;
  const int64_t pitch = (k_block | 1) * task.plan.block * 4;
  std::byte* panel = scratch.take_bytes(pitch * (is_narrow ? kNarrowPanelsAtOnce : 1));
  KSegment segment{};
  GemmArgs gemm{weights, panel, nullptr, rows, count, &segment, 1, 4, 0, {}, nullptr, 0};
  gemm.is_bias_by_row = true;
  if (has_pairs(task) && task.correlation.outputs == 1 && source.type == data_type::bf16 &&
      source.strides[kWidth] == 1) {
    segment.length = task.correlation.inputs;
    gemm.weights = source.data, gemm.weights_pitch = source.strides[kChannel], gemm.columns = length;
    gemm.dst = target.view.at(at), gemm.fused = target.fused_at(at);
    return gemm_kernels(task.plan.isa).bf16_row(gemm);
  }
  int64_t panels = 1;
  for (int64_t& x = at[kWidth]; x < length; x += panels * gemm.columns) {
    const FusedEpilogue fused = target.fused_at(at);
    const int64_t vectors = ceil_div(length - x, lanes);
    // A lone last vector would take twice its share of the time, so it joins the two before it.
    const bool ends_wide = is_narrow && has_wide_tiles(task.plan.isa) && vectors % 2 == 1 && vectors > 1;
    const int64_t width =
        lanes * (ends_wide && vectors == 3 ? 3 : balanced(vectors, task.plan.block / lanes));
    gemm.columns = std::min(width, length - x);
    // A few tiles do not repay a copy, unless the planes would crowd into a few of the cache's sets.
    const bool in_place = count <= 4 * kTileRows && gemm.columns == width && has_plain_rows &&
                          source.strides[kChannel] > 0 && source.strides[kChannel] % 256 != 0;
    const bool takes_several = is_narrow && gemm.columns == kNarrowPanel;
    panels = takes_several ? std::min(kNarrowPanelsAtOnce, (length - x) / width - (ends_wide ? 1 : 0)) : 1;
    gemm.weights_pitch = in_place ? source.strides[kChannel] : 0;
    // Unused lanes are multiplied too, and whatever scratch held there could be subnormal, which is very
    // slow.
    if (gemm.columns < width) std::memset(panel, 0, k_block * width * 4);
    for (int64_t begin = 0; begin < words; begin += k_block) {
      segment = {begin * 4, 0, std::min(k_block, words - begin)};
      const View part = source.from({0, begin * per_word, 0, 0, x});
      if (!in_place && takes_several) {
        fill_narrow_panels(panel, pitch, panels, part, segment.length);
      } else if (!in_place) {
        fill_panel(task, panel, width, part,
                   std::min(k_block * per_word, task.correlation.inputs - begin * per_word), gemm.columns);
      }
      gemm.weights = in_place ? part.data : panel;
      gemm.dst = target.view.at(at);
      gemm.fused = fused_for_k_block(fused, gemm.dst, begin == 0, begin + k_block >= words);
      for (int64_t p = 1;; ++p) {
        // A narrow tile's first cache line is the last one of the tile before, unless both are aligned.
        gemm.prefetch_dst = begin > 0 || fused.narrow_type != data_type::undef ? nullptr
                            : fused.addend ? gemm.fused.addend
                                           : static_cast<float*>(gemm.dst) + (takes_several ? width - 1 : 0);
        gemm_kernel(task.plan)(gemm);
        if (p == panels) break;
        gemm.weights += in_place ? width * 4 : pitch;
        gemm.dst = static_cast<float*>(gemm.dst) + width;
        if (gemm.fused.addend) gemm.fused.addend = static_cast<const float*>(gemm.fused.addend) + width;
      }
    }
  }
}

/// Calls visit(position, length) for the stretches of a box. Rows and slices that follow each other in
/// both views are one.
void for_each_stretch(const View& source, const View& target, Index size, const auto& visit) {
  int64_t length = 1;
  for (const int axis : {kWidth, kHeight, kDepth}) {
    if (axis != kWidth && size[axis] > 1 &&
        (source.strides[axis] != length * source.strides[kWidth] || target.strides[axis] != length))
      break;
    length *= std::exchange(size[axis], 1);
  }
  for_each_position({size[kBatch], size[kDepth], size[kHeight]},
                    [&](const Spatial& line) { visit(Index{line[0], 0, line[1], line[2]}, length); });
}

/// One group's part of a box, by the GEMM.
void multiply_box(const Task& task, const OutputWriter::OpenBox& target) {
  Scratch scratch;
  const Box in_box = task.correlation.input_box(target.box);
  View source = task.source.from(in_box.begin);
  if (source.strides[kWidth] != 1 && gathers_rows(task.correlation, task.plan)) {
    const View dense = take_view(scratch, source.type, in_box.size, Order::channels_first);
    copy(task.plan.isa, dense, source, in_box.size);
    source = dense;
  }
  const std::byte* const weights = fetch_weights(scratch, task, target.box);
  for_each_stretch(source, target.view, target.box.size, [&](const Index& at, int64_t length) {
    multiply_stretch(task, weights, source.from(at), target, at, length);
  });
}

/// Whole groups, or a part of one, by `mix`. A source of another type, or with gaps, is copied a few planes
/// at a time.
void mix_box(const Task& task, const OutputWriter::OpenBox& target) {
  constexpr int64_t kCopiedFloats = 8192;
  const Correlation& c = task.correlation;
  Box in_box = c.input_box(target.box);
  const bool copies = task.source.type != data_type::f32 || task.source.strides[kWidth] != 1;
  MixArgs mix = mix_args_for(task, target);
  const int64_t at_once = copies && mix.groups == 1
                              ? round_up(ceil_div(kCopiedFloats, volume(in_box.size) / c.inputs), kMixedLines)
                              : c.inputs;
  for (int64_t begin = 0; begin < c.inputs; begin += at_once, in_box.begin[kChannel] += at_once) {
    Scratch scratch;
    mix.line_count = std::min(at_once, c.inputs - begin), in_box.size[kChannel] = mix.groups * mix.line_count;
    View source = task.source.from(in_box.begin);
    if (copies) {
      const View dense = take_view(scratch, data_type::f32, in_box.size, Order::channels_first);
      copy(task.plan.isa, dense, std::exchange(source, dense), in_box.size);
    }
    ThinLine* const lines = scratch.take<ThinLine>(mix.line_count);
    for (int64_t l = 0; l < mix.line_count; ++l) lines[l] = {l * source.strides[kChannel], begin + l, 0};
    mix.lines = lines, mix.src_pitch = c.inputs * source.strides[kChannel];
    for_each_stretch(source, target.view, target.box.size, [&](const Index& at, int64_t length) {
      mix.src = reinterpret_cast<const float*>(source.at(at)), mix.end = mix.length = length;
      mix.dst = reinterpret_cast<float*>(target.view.at(at));
      mix.fused = fused_for_k_block(target.fused_at(at), mix.dst, begin == 0, begin + at_once >= c.inputs);
      mix_kernel(task.plan.isa)(mix);
    });
  }
}

void forward(const Task& task, const Box& whole, const OutputWriter& writer) {
  const auto run = [&](int64_t /*group*/, const Box& box) {
    Scratch scratch;
    const OutputWriter::OpenBox target = writer.open(scratch, box);
    task.plan.mixes ? mix_box(task, target) : multiply_box(task, target);
    writer.close(target);
  };
  task.plan.mixes ? run(0, whole) : for_each_group(task.layout, whole, run);
}

}  // namespace

const SchemeJobs kPointwiseJobs{forward, nullptr};

}  // namespace stridewise::impl::convolution
