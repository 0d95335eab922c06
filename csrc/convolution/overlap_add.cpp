// A transposed convolution as one GEMM, of each source pixel with all the taps, whose results are added
// where they land. An output gets its terms in an order that does not depend on the job's box.
#include "convolution/kernels/overlap_add.hpp"

#include <cstring>
#include <span>

#include "convolution/border_regions.hpp"
#include "convolution/job.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The products of so many pixels stay in L1.
constexpr int64_t kRowsAtOnce = 8 * kTileRows;

class OverlapJob {
 public:
  OverlapJob(const Task& task, int64_t group, const Box& box)
      : task_(task), c_(task.correlation), layout_(task.layout), group_(group), box_(box) {
    const Box sources = c_.scatter_input_box(box);
    const int64_t pixels = volume(sources.size) / c_.inputs;
    // The sums cover the box, and all else that its sources land on.
    Index size = box.size, corner{};
    Spatial first{};
    for (int axis = 0; axis < 3 && pixels > 0; ++axis) {
      const int at = kDepth + axis;
      first[axis] = sources.begin[at] * c_.stride[axis] - c_.pad[axis] - box.begin[at];
      const int64_t end = first[axis] + (sources.size[at] - 1) * c_.stride[axis] + c_.extent(axis);
      corner[at] = std::max<int64_t>(-first[axis], 0);
      size[at] = corner[at] + std::max(end, box.size[at]);
    }
    const View all = take_view(scratch_, layout_.operands.sum, size, Order::channels_last);
    std::memset(all.data, 0, volume(size) * layout_.word_bytes());
    sums_ = all.from(corner);
    if (pixels == 0) return;
    source_ = task.fetch_pixels(scratch_, sources);
    list_rows(sources, first, pixels);
  }

  void run(const OutputWriter& writer) const {
    for (int64_t column = 0; column < layout_.outputs; column += layout_.block) add_block(column);
    writer.write(box_, sums_);
  }

 private:
  /// Orders the pixels so that consecutive ones add to disjoint memory: a load that partly overlaps a recent
  /// store cannot be forwarded from it, and stalls.
  void list_rows(const Box& sources, const Spatial& first, int64_t pixels) {
    const int64_t apart = ceil_div(std::min(c_.extent(2) * c_.outputs, layout_.block) + layout_.lanes - 1,
                                   c_.stride[2] * c_.outputs);
    GemmRow* row = scratch_.take<GemmRow>(pixels);
    rows_ = {row, row + pixels};
    for_each_position(
        {sources.size[kBatch], sources.size[kDepth], sources.size[kHeight]}, [&](const Spatial& at) {
          const GemmRow line{
              source_.at({at[0], 0, at[1], at[2]}) - source_.data,
              dot({at[0], 0, first[0] + at[1] * c_.stride[0], first[1] + at[2] * c_.stride[1], first[2]},
                  sums_.strides)};
          for (int64_t set = 0; set < apart; ++set) {
            for (int64_t x = floor_mod(set - sources.begin[kWidth], apart); x < sources.size[kWidth];
                 x += apart) {
              *row++ = {line.src + x * source_.strides[kWidth] * layout_.word_bytes(),
                        line.dst + x * c_.stride[2] * c_.outputs};
            }
          }
        });
  }

  int64_t list_landings(int64_t first, Landing* landings) const {
    int64_t count = 0;
    for (int64_t column = 0, length = 0; column < layout_.columns(first); column += length) {
      const int64_t tap = (first + column) / c_.outputs, output = (first + column) % c_.outputs;
      const int64_t line = tap / c_.kernel[2],
                    dst = dot({0, output, line / c_.kernel[1] * c_.step[0], line % c_.kernel[1] * c_.step[1],
                               tap % c_.kernel[2] * c_.step[2]},
                              sums_.strides);
      const int64_t joined = c_.step[2] == 1 ? c_.kernel[2] - tap % c_.kernel[2] : 1;
      length = std::min(joined * c_.outputs - output, layout_.columns(first) - column);
      landings[count++] = {column, dst, length};
    }
    return count;
  }

  void add_block(int64_t first) const {
    const int64_t width = layout_.width(first), word = layout_.word_bytes();
    const int64_t k_block = balanced(c_.inputs, task_.plan.k_block), all = std::ssize(rows_);
    Scratch scratch;
    std::byte* products = scratch.take_bytes(kRowsAtOnce * width * word);
    GemmRow* rows = scratch.take<GemmRow>(kRowsAtOnce);
    auto* landings = scratch.take<Landing>(width);
    const int64_t landing_count = list_landings(first, landings);
    const std::byte* weights = task_.weights + layout_.block_at(group_, first);
    PrefetchRange next{weights + c_.inputs * width * word, c_.inputs * width * word};
    const OverlapKernels& adders = overlap_kernels(task_.plan.isa);
    for (int64_t done = 0, count = 0; done < all; done += count) {
      count = balanced(all - done, kRowsAtOnce);
      for (int64_t r = 0; r < count; ++r) rows[r] = {rows_[done + r].src, r * width};
      for (int64_t begin = 0; begin < c_.inputs; begin += k_block) {
        const KSegment segment{begin * word, begin * width * word, std::min(k_block, c_.inputs - begin)};
        const PrefetchRange share =
            next.take(count * segment.length, (all - done) * c_.inputs - count * begin);
        gemm_kernel(task_.plan)({source_.data, weights, products, rows, count, &segment, 1, word, width,
                                 fused_for_k_block({}, products, begin == 0, false), share.data,
                                 share.bytes});
      }
      (word == 8 ? adders.f64
                 : adders.f32)({products, width, sums_.data, &rows_[done], count, landings, landing_count});
    }
  }

  Scratch scratch_;
  const Task& task_;
  const Correlation& c_;
  const WeightLayout& layout_;
  int64_t group_;
  Box box_;
  View source_, sums_;
  std::span<const GemmRow> rows_;
};

/// For a plan that `stores_products`.
void store_products(const Task& task, int64_t group, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const WeightLayout& layout = task.layout;
  const int64_t word = layout.word_bytes(), line = c.kernel[2] * c.outputs;
  Scratch scratch;
  OutputWriter::OpenBox target = writer.open(scratch, box);
  const bool has_gaps = target.view.strides[kWidth] != c.outputs;
  if (has_gaps) target = {box, take_view(scratch, layout.operands.sum, box.size, Order::channels_last), {}};
  const Box sources = c.scatter_input_box(box);
  const View source = task.fetch_pixels(scratch, sources);
  // One tap of each source pixel, in a correlation whose outputs are whole windows.
  Correlation windows;
  windows.in = windows.out = spatial_of(sources.size);
  const Box all{{}, sources.size};
  BorderRegions pixels(scratch, windows, all, all);
  pixels.list_rows(source, target.view.subsampled({}, index_of(1, 1, c.stride)).strides);
  std::byte* const bias = target.fused.bias ? scratch.take_bytes(line * word) : nullptr;
  for (int64_t at = 0; bias && at < line; at += c.outputs)
    std::memcpy(bias + at * word, target.fused.bias, c.outputs * word);
  const KSegment segment{0, 0, c.inputs};
  GemmArgs gemm{
      source.data, nullptr, nullptr, pixels.all[0].rows, pixels.all[0].row_count, &segment, 1, word, 0,
      {},          nullptr, 0};
  for (int64_t first = 0; first < layout.outputs; first += layout.block) {
    // Further channels of a window's first pixel are those of the next ones.
    const Index corner{0, first % line, first / line / c.kernel[1], first / line % c.kernel[1]};
    gemm.weights = task.weights + layout.block_at(group, first), gemm.columns = layout.columns(first);
    gemm.prefetch_dst = gemm.dst = target.view.at(corner);
    gemm.fused = target.fused_at(corner);
    if (bias) gemm.fused.bias = bias + corner[kChannel] * word;
    gemm_kernel(task.plan)(gemm);
  }
  has_gaps ? writer.write(box, target.view) : writer.close(target);
}

void forward(const Task& task, const Box& whole, const OutputWriter& writer) {
  Box box = whole;
  box.size[kChannel] = task.correlation.outputs;
  for (; box.begin[kChannel] < whole.begin[kChannel] + whole.size[kChannel];
       box.begin[kChannel] += box.size[kChannel]) {
    const int64_t group = box.begin[kChannel] / box.size[kChannel];
    stores_products(task.correlation, task.plan) ? store_products(task, group, box, writer)
                                                 : OverlapJob(task, group, box).run(writer);
  }
}

}  // namespace

const SchemeJobs kOverlapJobs{forward, nullptr};

}  // namespace stridewise::impl::convolution
