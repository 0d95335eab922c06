// Dense convolution straight on the tile. Rows are output pixels, and taps in the padding are skipped.
#include <cstring>
#include <span>
#include <utility>

#include "convolution/job.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Half of a common L2.
constexpr int64_t kLargestCachedWeights = 512 << 10;

/// Neighbouring outputs along one axis that have the same taps inside the source.
struct Band {
  int64_t begin, size;
  int64_t first_tap, end_tap;
};

std::span<Band> list_bands(Scratch& scratch, const Correlation& c, int axis, const Box& box,
                           const Box& source) {
  const int64_t outputs = box.size[kDepth + axis], inputs = source.size[kDepth + axis];
  Band* bands = scratch.take<Band>(std::min(outputs, 2 * c.kernel[axis] + 1));
  size_t count = 0;
  int64_t start = box.begin[kDepth + axis] * c.stride[axis] - c.pad[axis] - source.begin[kDepth + axis];
  for (int64_t o = 0, first = c.kernel[axis], end = first, alike = 1; o < outputs;
       o += alike, start += alike * c.stride[axis]) {
    while (first > 0 && start + (first - 1) * c.step[axis] >= 0) --first;
    while (end > 0 && start + (end - 1) * c.step[axis] >= inputs) --end;
    if (count == 0 || bands[count - 1].first_tap != first || bands[count - 1].end_tap != end)
      bands[count++] = {o, 0, first, end};
    const bool is_whole = first == 0 && end == c.kernel[axis];
    alike = is_whole ? std::min((inputs - c.extent(axis) - start) / c.stride[axis] + 1, outputs - o) : 1;
    bands[count - 1].size += alike;
  }
  return {bands, count};
}

/// The pixels of a box that lie in one band of each axis.
struct Zone {
  std::array<Band, 3> bands;
  const Row* rows;
  int64_t row_count;
};

/// The pixels of one box, in any group.
class DirectJob {
 public:
  DirectJob(const Task& task, const Box& box)
      : task_(task),
        c_(task.correlation),
        layout_(task.layout),
        box_(box),
        pads_(pads_width(c_, task.plan)),
        // In a dense copy of one group, a line of taps is one run.
        stages_(pads_ || (c_.groups > 1 && c_.kernel[2] > 1 && layout_.scheme == Scheme::direct) ||
                !task.reads_pixels_in_place()),
        joins_taps_(stages_ || task.source.strides[kWidth] == c_.inputs),
        reach_(c_.real_reach(box)),
        kernel_(product_kernel(task.plan)) {
    if (pads_) {
      const Box padded = c_.reach(box);
      reach_.begin[kWidth] = padded.begin[kWidth], reach_.size[kWidth] = padded.size[kWidth];
    }
    for (int axis = 0; axis < 3; ++axis) bands_[axis] = list_bands(scratch_, c_, axis, box, reach_);
    const size_t zones = bands_[0].size() * bands_[1].size() * bands_[2].size();
    zones_ = {scratch_.take<Zone>(static_cast<int64_t>(zones)), zones};
    rows_ = scratch_.take<Row>(volume(box.size) / box.size[kChannel]);
    runs_ = scratch_.take<Run>(c_.taps());
  }

  /// `outputs` is the group's part of the box.
  void run(int64_t group, const Box& outputs, const Sink& sink) {
    Scratch of_group;
    group_ = group;
    reach_.begin[kChannel] = group * c_.inputs, reach_.size[kChannel] = c_.inputs;
    next_source_ = following(task_.source, reach_);
    source_ = stages_ ? task_.stage_pixels(of_group, reach_) : task_.fetch_pixels(of_group, reach_);
    if (layout_.operands.sum == data_type::s32) make_zero_pixel(of_group);
    for_each_block(layout_, outputs, [&](int64_t output, const Box& part) {
      Scratch scratch;
      const Sink::Target target = sink.open(scratch, part);
      if (target.view.strides != listed_for_) list_rows(target.view.strides);
      multiply(output, target);
      sink.close(target);
    });
  }

 private:
  /// A pixel at the zero point. Its product with the weights is what the zero point adds to a sum.
  void make_zero_pixel(Scratch& scratch) {
    const bool flipped = task_.source.type == data_type::s8 && layout_.operands.source == data_type::u8;
    if (!task_.zero_points && !flipped) return;
    const int64_t channels = layout_.words * layout_.operands.per_word;
    auto* values = scratch.take<int32_t>(channels);
    for (int64_t i = 0; i < channels; ++i) {
      values[i] = (task_.zero_points && i < c_.inputs ? task_.zero_points[group_ * c_.inputs + i] : 0) +
                  (flipped ? 128 : 0);
    }
    zero_pixel_ = scratch.take_bytes(layout_.words * 4);
    CopyAxis axis{channels, 1, 1};
    copy(task_.plan.isa, zero_pixel_, layout_.operands.source, values, data_type::s32, {&axis, 1});
  }

  void list_rows(const Index& dst_strides) {
    listed_for_ = dst_strides;
    const int64_t bytes = size_of(source_.type);
    Index step = source_.strides;
    int64_t origin = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t start =
          box_.begin[kDepth + axis] * c_.stride[axis] - c_.pad[axis] - reach_.begin[kDepth + axis];
      origin += start * source_.strides[kDepth + axis];
      step[kDepth + axis] *= c_.stride[axis];
    }
    Row* row = rows_;
    Zone* zone = zones_.data();
    for (const Band& depth : bands_[0]) {
      for (const Band& height : bands_[1]) {
        for (const Band& width : bands_[2]) {
          const Row* first = row;
          for_each_position({box_.size[kBatch], depth.size, height.size}, [&](const Spatial& at) {
            const Index start{at[0], 0, depth.begin + at[1], height.begin + at[2], width.begin};
            const Row line{(origin + dot(start, step)) * bytes, dot(start, dst_strides)};
            for (int64_t w = 0; w < width.size; ++w)
              *row++ = {line.src + w * step[kWidth] * bytes, line.dst + w * dst_strides[kWidth]};
          });
          *zone++ = {{depth, height, width}, first, row - first};
        }
      }
    }
  }

  /// The zone's share of words [begin, end) of the whole sum. Taps of a line that follow each other in memory
  /// make one run.
  int64_t list_runs(const Zone& zone, int64_t begin, int64_t end, int64_t row_bytes, bool of_zero_pixel) {
    const auto& [depth, height, width] = zone.bands;
    const int64_t word = layout_.word_bytes();
    const int64_t tap_bytes = c_.step[2] * source_.strides[kWidth] * size_of(source_.type);
    int64_t count = 0;
    for (int64_t d = depth.first_tap; d < depth.end_tap; ++d) {
      for (int64_t h = height.first_tap; h < height.end_tap; ++h) {
        const int64_t line = (d * c_.kernel[1] + h) * c_.kernel[2] * layout_.words;
        if (line >= end || line + c_.kernel[2] * layout_.words <= begin) continue;
        const int64_t row = source_.at({0, 0, d * c_.step[0], h * c_.step[1]}) - source_.data;
        for (int64_t w = width.first_tap; w < width.end_tap; ++w) {
          const int64_t tap_begin = line + w * layout_.words;
          const int64_t first = std::max(begin, tap_begin),
                        length = std::min(end, tap_begin + layout_.words) - first;
          if (length <= 0) continue;
          const int64_t pixel = of_zero_pixel ? 0 : row + w * tap_bytes;
          const Run run{pixel + (first - tap_begin) * word, first * row_bytes, length};
          Run& last = runs_[std::max<int64_t>(count - 1, 0)];
          if (joins_taps_ && w > width.first_tap && count > 0 && run.src == last.src + last.length * word &&
              run.weights == last.weights + last.length * row_bytes) {
            last.length += length;
          } else {
            runs_[count++] = run;
          }
        }
      }
    }
    return count;
  }

  void multiply(int64_t output, const Sink::Target& target) {
    const int64_t words = c_.taps() * layout_.words, depth = balanced(words, task_.plan.depth);
    const int64_t row_bytes =
        (layout_.scheme == Scheme::narrow ? 1 : layout_.width(output)) * layout_.word_bytes();
    Product product{};
    product.column_step = words;
    product.src = source_.data;
    product.weights = task_.weights + layout_.block_at(group_, output);
    product.dst = target.view.data;
    product.runs = runs_;
    product.src_step = layout_.word_bytes();
    product.columns = layout_.columns(output);
    for (int64_t begin = 0; begin < words; begin += depth) {
      const int64_t end = std::min(words, begin + depth);
      // Large weights come from afar for every job. Otherwise it is the source that does.
      Upcoming upcoming = layout_.bytes() > kLargestCachedWeights
                              ? Upcoming{product.weights + end * row_bytes, depth * row_bytes}
                              : next_source_.take(product.columns * (end - begin),
                                                  (c_.outputs - output) * words - product.columns * begin);
      int64_t rows_left = zones_.back().rows + zones_.back().row_count - rows_;
      for (const Zone& zone : zones_) {
        product.finish = finish_of_part(target.finish, product.dst, begin == 0, end == words);
        const void* results = target.finish.addend ? target.finish.addend : product.dst;
        product.far_results = begin == 0 && target.finish.narrow == data_type::undef ? results : nullptr;
        alignas(64) int32_t offsets[64];
        if (zero_pixel_ && begin == 0)
          product.finish.bias = offset_zero_point(product, zone, row_bytes, offsets);
        const Upcoming share = upcoming.take(zone.row_count, rows_left);
        rows_left -= zone.row_count;
        product.upcoming = share.data;
        product.upcoming_bytes = share.bytes;
        product.rows = zone.rows;
        product.row_count = zone.row_count;
        product.run_count = list_runs(zone, begin, end, row_bytes, false);
        if (product.run_count > 0 || begin == 0 || end == words) kernel_(product);
      }
    }
  }

  const int32_t* offset_zero_point(Product product, const Zone& zone, int64_t row_bytes, int32_t* offsets) {
    const Row row{};
    product.src = zero_pixel_;
    product.dst = offsets;
    product.rows = &row;
    product.row_count = 1;
    product.run_count = list_runs(zone, 0, INT64_MAX, row_bytes, true);
    product.finish = {};
    kernel_(product);
    // May wrap, as the kernel's sums do; the total fits.
    for (int64_t i = 0; i < product.columns; ++i) offsets[i] = static_cast<int32_t>(-int64_t{offsets[i]});
    return offsets;
  }

  Scratch scratch_;
  const Task& task_;
  const Correlation& c_;
  const Layout& layout_;
  int64_t group_ = 0;
  Box box_;
  bool pads_, stages_;
  /// Runs set a sum's rounding, so they are the same whether or not this box happens to be staged.
  bool joins_taps_;
  Box reach_;
  View source_;
  ProductKernel kernel_;
  Upcoming next_source_{};
  std::array<std::span<Band>, 3> bands_;
  std::span<Zone> zones_;
  Row* rows_;
  Run* runs_;
  Index listed_for_{-1};
  std::byte* zero_pixel_ = nullptr;
};

void forward(const Task& task, const Box& box, const Sink& sink) {
  DirectJob job(task, box);
  for_each_group(task.layout, box, [&](int64_t group, const Box& part) { job.run(group, part, sink); });
}

/// A panel of the gradient costs a copy, which so many rows repay by finding it dense and in L1.
constexpr int64_t kFewestRowsForPanel = 4 * kTileRows;

// The same product with other roles: a row is one input of one tap, and the sum runs over pixels.
void gradient(const Task& task, const Box& whole, const View& gradient) {
  const Correlation& c = task.correlation;
  const Layout& layout = task.layout;
  const int64_t word = layout.word_bytes();
  const bool skips_panel = c.taps() * c.inputs < kFewestRowsForPanel && gradient.strides[kChannel] == 1 &&
                           gradient.strides[kWidth] >= c.outputs && gradient.type == layout.operands.sum;
  for_each_group(layout, whole, [&](int64_t group, const Box& box) {
    Scratch scratch;
    const Box reach = task.own_inputs(c.reach(box));
    const View source = take_pixels(scratch, layout.operands.sum, reach.size,
                                    task.inputs < 16 ? task.inputs : spread_pitch(task.inputs));
    copy_padded(task.plan.isa, source, task.padded(), reach);
    const Spatial lines{box.size[kBatch], box.size[kDepth], box.size[kHeight]};
    Row* rows = scratch.take<Row>(c.taps() * c.inputs);
    Run* runs = scratch.take<Run>(lines[0] * lines[1] * lines[2]);
    std::byte* panel = scratch.take_bytes(volume(box.size) / box.size[kChannel] * layout.block * word);
    Product product{};
    product.src = source.data;
    product.rows = rows;
    product.runs = runs;
    product.src_step = c.stride[2] * source.strides[kWidth] * word;
    Upcoming next_source = following(task.source, c.real_reach(box));
    for_each_block(layout, box, [&](int64_t output, const Box& part) {
      const int64_t width = layout.width(output);
      View columns = gradient.from(part.begin);
      if (!skips_panel || width != part.size[kChannel]) {
        Index padded = part.size;
        padded[kChannel] = width;
        const View given =
            std::exchange(columns, {panel, layout.operands.sum, dense_strides(padded, Order::channels_last)});
        if (width != part.size[kChannel]) std::memset(panel, 0, volume(padded) * word);
        copy(task.plan.isa, columns, given, part.size);
      }
      if (product.columns != width || product.weights_pitch != columns.strides[kWidth]) {
        product.columns = width;
        product.weights_pitch = columns.strides[kWidth];
        product.row_count = product.run_count = 0;
        int64_t first_word = task.first_input;
        for_each_position(c.kernel, [&](const Spatial& tap) {
          const int64_t pixel =
              source.at({0, 0, tap[0] * c.step[0], tap[1] * c.step[1], tap[2] * c.step[2]}) - source.data;
          for (int64_t i = 0; i < task.inputs; ++i)
            rows[product.row_count++] = {pixel + i * word, (first_word + i) * width};
          first_word += c.inputs;
        });
        for_each_position(lines, [&](const Spatial& at) {
          const Run run{source.at({at[0], 0, at[1] * c.stride[0], at[2] * c.stride[1]}) - source.data,
                        columns.at({at[0], 0, at[1], at[2]}) - columns.data, box.size[kWidth]};
          Run& last = runs[std::max<int64_t>(product.run_count - 1, 0)];
          if (product.run_count > 0 && run.src == last.src + last.length * product.src_step &&
              run.weights == last.weights + last.length * product.weights_pitch * word) {
            last.length += run.length;
          } else {
            runs[product.run_count++] = run;
          }
        });
      }
      product.weights = columns.data;
      product.dst = task.weights + layout.block_at(group, output);
      const Upcoming share = next_source.take(part.size[kChannel], c.outputs - output);
      product.upcoming = share.data;
      product.upcoming_bytes = share.bytes;
      product.finish = finish_of_part({}, product.dst, false, false);
      product_kernel(task.plan)(product);
    });
  });
}

}  // namespace

const SchemeJobs kDirectJobs{forward, gradient};

}  // namespace stridewise::impl::convolution
