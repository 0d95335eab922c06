// Channels-first layers of one tap, as a GEMM with other roles: a row is an output channel, whose weights
// are broadcast, and pixels fill the lanes. So the data needs no change of layout.
#include <cstring>
#include <utility>

#include "convolution/job.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// `length` neighbouring pixels of one group, from `source` to `at` of the target.
void multiply_stretch(const Task& task, const View& source, const OutputWriter::Target& target, Index at,
                      int64_t length) {
  const int64_t inputs = task.correlation.inputs, lanes = task.layout.lanes,
                count = target.box.size[kChannel];
  const int64_t k_block = balanced(inputs, task.plan.k_block);
  Scratch scratch;
  GemmRow* rows = scratch.take<GemmRow>(count);
  for (int64_t r = 0; r < count; ++r)
    rows[r] = {(target.box.begin[kChannel] + r) * inputs * 4, r * target.view.strides[kChannel]};
  std::byte* panel = scratch.take_bytes(k_block * task.plan.block * 4);
  KSegment segment{};
  GemmArgs gemm{task.weights, panel, nullptr, rows, count, &segment, 1, 4, 0, {}, nullptr, 0};
  gemm.is_bias_by_row = true;
  for (int64_t& x = at[kWidth]; x < length; x += gemm.columns) {
    const int64_t width = lanes * balanced(ceil_div(length - x, lanes), task.plan.block / lanes);
    const FusedEpilogue fused = target.fused_at(at);
    gemm.dst = target.view.at(at);
    gemm.columns = std::min(width, length - x);
    // A few tiles do not repay a copy, unless the planes would crowd into a few of the cache's sets.
    const bool in_place = count <= 4 * kTileRows && gemm.columns == width && source.type == data_type::f32 &&
                          source.strides[kWidth] == 1 && source.strides[kChannel] > 0 &&
                          source.strides[kChannel] % 256 != 0;
    gemm.weights_pitch = in_place ? source.strides[kChannel] : 0;
    // Spare lanes are multiplied too, and whatever scratch held there could be subnormal, which is very slow.
    if (gemm.columns < width) std::memset(panel, 0, k_block * width * 4);
    for (int64_t begin = 0; begin < inputs; begin += k_block) {
      segment = {begin * 4, 0, std::min(k_block, inputs - begin)};
      const View part = source.from({0, begin, 0, 0, x});
      if (!in_place)
        copy(task.plan.isa, {panel, data_type::f32, {0, width, 0, 0, 1}}, part,
             {1, segment.length, 1, 1, gemm.columns});
      gemm.weights = in_place ? part.data : panel;
      gemm.fused = fused_for_k_block(fused, gemm.dst, begin == 0, begin + k_block >= inputs);
      gemm.prefetch_dst = begin > 0 ? nullptr : fused.addend ? fused.addend : gemm.dst;
      gemm_kernel(task.plan)(gemm);
    }
  }
}

void forward(const Task& task, const Box& whole, const OutputWriter& writer) {
  for_each_group(task.layout, whole, [&](int64_t /*group*/, const Box& box) {
    Scratch scratch;
    const OutputWriter::Target target = writer.open(scratch, box);
    const View source = task.source.from(task.correlation.input_box(box).begin);
    // Rows and slices that follow each other on both sides are one stretch.
    Index stretches = box.size;
    int64_t length = 1;
    for (const int axis : {kWidth, kHeight, kDepth}) {
      if (axis != kWidth && box.size[axis] > 1 &&
          (source.strides[axis] != length * source.strides[kWidth] || target.view.strides[axis] != length))
        break;
      length *= std::exchange(stretches[axis], 1);
    }
    for_each_position({stretches[kBatch], stretches[kDepth], stretches[kHeight]}, [&](const Spatial& line) {
      const Index at{line[0], 0, line[1], line[2]};
      multiply_stretch(task, source.from(at), target, at, length);
    });
    writer.close(target);
  });
}

}  // namespace

const SchemeJobs kPointwiseJobs{forward, nullptr};

}  // namespace stridewise::impl::convolution
