// Dense convolution as an indirect GEMM: rows are output pixels, columns are output channels, and K runs over
// taps and input channels. Each border region gets its own list of K segments.
#include <span>
#include <utility>

#include "convolution/border_regions.hpp"
#include "convolution/direct_gradient.hpp"
#include "convolution/job.hpp"
#include "convolution/zero_point_offsets.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Half of a common L2.
constexpr int64_t kLargestCachedWeights = 512 << 10;
/// On a Zen 5, prefetching a bf16 destination lost time at 1.2 million elements, and gained at 6 million.
constexpr int64_t kMostCachedBFloats = 2 << 20;

/// Room for every tap of every region, of which small maps use little.
constexpr int64_t kMostKeptSegments = 2048;

/// What is left to do on the source that `stage_pixels` makes for a box that starts at output `x`.
Correlation after_staging(Correlation c, const Plan& plan, int64_t x) {
  if (!plan.folds) return c;
  c.pad[2] = x - (x * c.stride[2] - c.pad[2]);
  c.inputs *= std::exchange(c.kernel[2], 1);
  c.stride[2] = 1;
  return c;
}

/// The bytes in a pixel's last, partial word if the kernel can read it in place, and else 0. With one tap, a
/// copy that fills up the words would take a third of the time.
int tail_bytes_of(const Task& task) {
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  const bool suits = c.taps() == 1 && c.pad == Spatial{} && c.padding == padding_mode::zeros &&
                     layout.words > 1 && layout.words <= task.plan.k_block &&
                     task.source.strides[kChannel] == 1 && task.source.type == layout.operands.source &&
                     task.plan.arithmetic != Arithmetic::s16_pairs;
  return suits ? static_cast<int>(c.inputs % layout.operands.per_word * size_of(task.source.type)) : 0;
}

/// The pixels of one box, in any group.
class DirectJob {
 public:
  DirectJob(const Task& task, const Box& box)
      : task_(task),
        c_(after_staging(task.correlation, task.plan, box.begin[kWidth])),
        layout_(task.layout),
        box_(box),
        by_tap_(sums_by_tap(task.correlation, task.plan)),
        by_column_(by_tap_ && sums_by_column(task.correlation, task.plan)),
        pads_(pads_width(task.correlation, task.plan)),
        tail_bytes_(tail_bytes_of(task)),
        stages_(pads_ || copies_groups(c_, task.plan) || (tail_bytes_ == 0 && !task.reads_pixels_in_place())),
        joins_taps_(stages_ || (c_.groups == 1 && task.source.strides[kWidth] == c_.inputs)),
        in_box_(task.correlation.clipped_input_box(box)),
        kernel_(gemm_kernel(task.plan)) {
    if (pads_) {
      const Box padded = task.correlation.input_box(box);
      in_box_.begin[kWidth] = padded.begin[kWidth], in_box_.size[kWidth] = padded.size[kWidth];
    }
    regions_ = {scratch_, c_, box, in_box_};
    // Groups, and blocks of outputs, would list the same segments again.
    const int64_t regions = std::ssize(regions_.all);
    if (!by_tap_ && c_.taps() * layout_.words <= task.plan.k_block &&
        regions * c_.taps() <= kMostKeptSegments)
      kept_counts_ = scratch_.take<int64_t>(regions);
    k_segments_ = scratch_.take<KSegment>(c_.taps() * (kept_counts_ ? regions : 1));
    if (task.has_zero_pixel()) offsets_.emplace(scratch_, c_, task.plan.block);
  }

  /// `outputs` is the group's part of the box.
  void run(int64_t group, const Box& outputs, const OutputWriter& writer) {
    Scratch of_group;
    group_ = group;
    in_box_.size[kChannel] = task_.correlation.inputs,
    in_box_.begin[kChannel] = group * in_box_.size[kChannel];
    next_source_ = range_after(task_.source, in_box_);
    // Weights that outgrow L2 miss it in every job, so prefetch their next K block, unless the next job's
    // source is even larger.
    prefetches_weights_ = layout_.bytes() > std::max(kLargestCachedWeights, next_source_.bytes);
    source_ = stages_            ? task_.stage_pixels(of_group, in_box_)
              : tail_bytes_ != 0 ? task_.source.from(in_box_.begin)
                                 : task_.fetch_pixels(of_group, in_box_);
    if (task_.has_zero_pixel())
      zero_pixel_ = task_.zero_pixel(of_group, in_box_.begin[kChannel], in_box_.size[kChannel]);
    for_each_block(layout_, outputs, [&](int64_t output, const Box& part) {
      Scratch scratch;
      const OutputWriter::OpenBox target = writer.open(scratch, part);
      if (target.view.strides != listed_for_) regions_.list_rows(source_, listed_for_ = target.view.strides);
      multiply(output, target);
      writer.close(target);
    });
  }

 private:
  /// Lists the region's part of words [begin, end) of K. Taps of a line that follow each other in memory make
  /// one segment.
  int64_t list_k_segments(KSegment* segments, const BorderRegion& region, int64_t begin, int64_t end,
                          int64_t row_bytes) {
    const auto& [depth, height, width] = region.ranges;
    const int64_t word = layout_.word_bytes();
    const int64_t tap_bytes = c_.step[2] * source_.strides[kWidth] * size_of(source_.type);
    const bool touch = joins_taps_ && tap_bytes == layout_.words * word;
    const int64_t joined = touch ? width.end_tap - width.first_tap : 1;
    int64_t count = 0;
    for (int64_t d = depth.first_tap; d < depth.end_tap; ++d) {
      for (int64_t h = height.first_tap; h < height.end_tap; ++h) {
        const int64_t line = c_.tap_number({d, h, 0}) * layout_.words;
        if (line >= end || line + c_.kernel[2] * layout_.words <= begin) continue;
        const int64_t row = source_.at({0, 0, d * c_.step[0], h * c_.step[1]}) - source_.data;
        for (int64_t w = width.first_tap; w < width.end_tap; w += joined) {
          const int64_t tap_begin = line + w * layout_.words;
          const int64_t first = std::max(begin, tap_begin),
                        length = std::min(end, tap_begin + joined * layout_.words) - first;
          const int64_t pixel = row + w * tap_bytes;
          if (length > 0) segments[count++] = {pixel + (first - tap_begin) * word, first * row_bytes, length};
        }
      }
    }
    if (tail_bytes_ != 0 && count > 0) --segments->length;
    return count;
  }

  void multiply(int64_t output, const OutputWriter::OpenBox& target) {
    const int64_t words = c_.taps() * layout_.words, k_block = balanced(words, task_.plan.k_block);
    const int64_t row_bytes =
        (layout_.scheme == Scheme::narrow ? 1 : layout_.width(output)) * layout_.word_bytes();
    GemmArgs gemm{};
    gemm.column_step = words;
    gemm.weights = task_.weights + layout_.block_at(group_, output);
    gemm.dst = target.view.data;
    gemm.k_segments = k_segments_;
    gemm.src_step = layout_.word_bytes();
    gemm.columns = layout_.columns(output);
    gemm.tail_bytes = tail_bytes_;
    gemm.prefetches_bfloats =
        target.fused.narrow_type == data_type::bf16 && volume(c_.out_size()) > kMostCachedBFloats;
    gemm.is_lone_row = c_.out_pixels() == 1;
    if (offsets_) {
      gemm.src = zero_pixel_;
      const int64_t whole_words = layout_.words - (tail_bytes_ != 0 ? 1 : 0),
                    tap_bytes = layout_.words * row_bytes;
      if (volume(box_.size) == box_.size[kChannel]) {
        // With an empty K, the call only finishes its bias.
        const void* const sums =
            offsets_->with_lone_pixel(kernel_, gemm, regions_, source_, whole_words, tap_bytes);
        gemm.fused = target.fused, gemm.fused.bias = sums;
        gemm.rows = regions_.all.front().rows, gemm.row_count = 1;
        return kernel_(gemm);
      }
      offsets_->sum(kernel_, gemm, regions_, whole_words, tap_bytes);
    }
    gemm.src = source_.data;
    if (by_tap_) return multiply_by_tap(gemm, target.fused, row_bytes);
    const bool are_kept = kept_counts_ && std::exchange(kept_for_, row_bytes) == row_bytes;
    for (int64_t begin = 0; begin < words; begin += k_block) {
      const int64_t end = std::min(words, begin + k_block);
      PrefetchRange to_prefetch =
          prefetches_weights_ ? PrefetchRange{gemm.weights + end * row_bytes, k_block * row_bytes}
                              : next_source_.take(gemm.columns * (end - begin),
                                                  (c_.outputs - output) * words - gemm.columns * begin);
      int64_t rows_left = volume(box_.size) / box_.size[kChannel];
      for (const BorderRegion& region : regions_.all) {
        gemm.fused = fused_for_k_block(target.fused, gemm.dst, begin == 0, end == words);
        const void* results = target.fused.addend ? target.fused.addend : gemm.dst;
        gemm.prefetch_dst = begin == 0 && target.fused.narrow_type == data_type::undef ? results : nullptr;
        if (offsets_ && begin == 0) gemm.fused.bias = offsets_->of(region);
        const PrefetchRange share = to_prefetch.take(region.row_count, rows_left);
        rows_left -= region.row_count;
        gemm.prefetch_from = share.data;
        gemm.prefetch_bytes = share.bytes;
        gemm.rows = region.rows;
        gemm.row_count = region.row_count;
        const int64_t number = kept_counts_ ? &region - regions_.all.data() : 0;
        KSegment* const segments = k_segments_ + number * c_.taps();
        gemm.k_segments = segments;
        gemm.k_segment_count =
            are_kept ? kept_counts_[number] : list_k_segments(segments, region, begin, end, row_bytes);
        if (kept_counts_) kept_counts_[number] = gemm.k_segment_count;
        if (gemm.k_segment_count > 0 || begin == 0 || end == words) kernel_(gemm);
      }
    }
  }

  /// Partial sums stay in the target between taps. Calls with an empty K write the bias first and clamp last.
  void multiply_by_tap(GemmArgs gemm, const FusedEpilogue& fused, int64_t row_bytes) {
    const auto without_taps = [&](bool starts) {
      for (const BorderRegion& region : regions_.all) {
        gemm.fused = fused_for_k_block(fused, gemm.dst, starts, !starts);
        if (offsets_ && starts) gemm.fused.bias = offsets_->of(region);
        gemm.rows = region.rows, gemm.row_count = region.row_count, gemm.k_segment_count = 0;
        kernel_(gemm);
      }
    };
    without_taps(true);
    gemm.fused = fused_for_k_block(fused, gemm.dst, false, false);
    by_column_ ? add_columns(gemm, row_bytes) : add_taps(gemm, row_bytes);
    without_taps(false);
  }

  /// Adds one column of the kernel at a time. Among regions with the same depth and height taps, those that
  /// have a given column are consecutive, so one GEMM call takes all their rows.
  void add_columns(GemmArgs gemm, int64_t row_bytes) {
    const std::span<const TapRange> widths = regions_.ranges[2];
    const std::byte* const weights = gemm.weights;
    const int64_t lines_at_once = std::max<int64_t>(task_.plan.k_block / layout_.words, 1);
    for (size_t row = 0; row < regions_.all.size(); row += widths.size()) {
      const std::span<const BorderRegion> regions = regions_.all.subspan(row, widths.size());
      BorderRegion column = regions.front();
      column.ranges[2].first_tap = 0, column.ranges[2].end_tap = 1;
      const int64_t lines = list_k_segments(k_segments_, column, 0, c_.taps() * layout_.words, row_bytes);
      // Later pixels have earlier taps.
      size_t begin = widths.size(), end = begin;
      for (int64_t w = widths.back().first_tap; w < widths.front().end_tap; ++w) {
        while (begin > 0 && widths[begin - 1].first_tap <= w) --begin;
        while (widths[end - 1].end_tap <= w) --end;
        if (begin >= end) continue;
        gemm.rows = regions[begin].rows;
        gemm.row_count = regions[end - 1].rows + regions[end - 1].row_count - gemm.rows;
        gemm.src = source_.at({0, 0, 0, 0, w * c_.step[2]});
        gemm.weights = weights + w * layout_.words * row_bytes;
        for (int64_t line = 0; line < lines; line += lines_at_once) {
          gemm.k_segments = k_segments_ + line, gemm.k_segment_count = std::min(lines_at_once, lines - line);
          kernel_(gemm);
        }
      }
    }
  }

  /// Each tap's weights are read once.
  void add_taps(GemmArgs gemm, int64_t row_bytes) {
    const int64_t tap_bytes = layout_.words * row_bytes;
    Scratch scratch;
    GemmRow* const rows = scratch.take<GemmRow>(volume(box_.size) / box_.size[kChannel]);
    gemm.rows = rows, gemm.k_segment_count = 1, gemm.prefetch_bytes = tap_bytes;
    const auto has = [](const TapRange& range, int64_t tap) {
      return tap >= range.first_tap && tap < range.end_tap;
    };
    regions_.for_each_used_tap([&](const Spatial& tap) {
      const int64_t weights = c_.tap_number(tap) * tap_bytes;
      GemmRow* end = rows;
      for (const auto& [ranges, first, count] : regions_.all) {
        if (has(ranges[2], tap[2]) && has(ranges[1], tap[1]) && has(ranges[0], tap[0])) {
          for (const GemmRow& row : std::span(first, count)) *end++ = row;
        }
      }
      const std::byte* const pixel =
          source_.at({0, 0, tap[0] * c_.step[0], tap[1] * c_.step[1], tap[2] * c_.step[2]});
      *k_segments_ = {pixel - source_.data, weights, layout_.words};
      gemm.prefetch_from = gemm.weights + weights + tap_bytes;
      if ((gemm.row_count = end - rows) > 0) kernel_(gemm);
    });
  }

  Scratch scratch_;
  const Task& task_;
  const Correlation c_;
  const WeightLayout& layout_;
  int64_t group_ = 0;
  Box box_;
  bool by_tap_, by_column_, pads_;
  int tail_bytes_;
  bool stages_;
  /// K segments set a sum's rounding, so they are the same whether or not this box happens to be staged.
  bool joins_taps_;
  Box in_box_;
  View source_;
  GemmKernel kernel_;
  PrefetchRange next_source_{};
  bool prefetches_weights_ = false;
  BorderRegions regions_;
  KSegment* k_segments_;
  /// If each region keeps segments of its own: how many, and for which length of a row of weights.
  int64_t* kept_counts_ = nullptr;
  int64_t kept_for_ = 0;
  Index listed_for_{-1};
  const std::byte* zero_pixel_ = nullptr;
  std::optional<ZeroPointOffsets> offsets_;
};

void run_groups(const Task& task, const Box& box, const OutputWriter& writer) {
  DirectJob job(task, box);
  for_each_group(task.layout, box, [&](int64_t group, const Box& part) { job.run(group, part, writer); });
}

/// Small groups are transposed together, on their way in and out.
void forward(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const int64_t groups = writer.is_fused() ? 1 : groups_in_bundle(c, box);
  if (groups == 1) return run_groups(task, box, writer);
  // With one tap along the width, the copy has no say in how K is cut.
  const bool shares_source = c.kernel[2] == 1 && c.padding == padding_mode::zeros &&
                             task.plan.arithmetic == Arithmetic::f32 && !task.zero_points &&
                             !task.reads_pixels_in_place();
  for_each_bundle(task.layout, box, groups, [&](const Box& bundle) {
    Scratch scratch;
    Task own = task;
    if (shares_source) {
      const Box inputs = c.clipped_input_box(bundle);
      own.source = task.stage_pixels(scratch, inputs).placed_at(inputs.begin);
    }
    const OutputWriter::OpenBox target = writer.open(scratch, bundle);
    run_groups(own, bundle, writer.within(target));
    writer.close(target);
  });
}

}  // namespace

const SchemeJobs kDirectJobs{forward, add_direct_gradient};

}  // namespace stridewise::impl::convolution
