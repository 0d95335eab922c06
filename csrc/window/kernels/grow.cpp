// Linear growth of pictures of f32, in one pass. Lanes are neighbouring elements of a row, with the tables of
// `permute1`.
//
// A row of results lies between two source lines. The lower is filtered along the width as the row is made,
// and kept in scratch to be the upper line of later rows. Permutes thus overlap the stores, which in a pass
// of their own would wait for memory.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

using R = Sum<float, float, float, true, false>;

/// Lines that have been filtered, with a vector for each chunk.
struct KeptLines {
  Floats *upper, *lower;
};

/// `Rows` rows from y on, which have the same lines. `src` is the last of those. The first `whole` chunks
/// load and store whole vectors.
template <int Rows>
SW_INLINE void blend_rows(const PassArgs& args, int64_t whole, const float* src, KeptLines kept, float* dst,
                          int64_t y) {
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  Floats of_upper[Rows], of_lower[Rows];
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    // Adding -0 changes nothing.
    of_upper[r] = lines.count[y] == 2 ? R::weight(lines, lines.weights_at[y + r]) : splat(-0.0F);
    of_lower[r] = R::weight(lines, lines.weights_at[y + r] + lines.count[y] - 1);
  }
  const Ints tap_step = splat(static_cast<int32_t>(chunks.tap_stride));
  const auto blend = [&](int64_t c, auto loaded, auto stored) SW_LAMBDA {
    const Chunk& chunk = chunks.list[c];
    const float* const weights = static_cast<const float*>(chunks.weights) + 2 * c * R::kStep;
    const Floats x = load(src + chunk.src, loaded), second = load(weights + R::kStep);
    const Ints index = load(chunks.index + c * R::kStep);
    // A weight of 0 stands for a missing tap, which might be Inf.
    const auto right = bits_as<Floats>(bits_as<Ints>(permute(x, index + tap_step)) & (second != 0));
    const Floats upper = kept.upper[c], lower = fma(right, second, permute(x, index) * load(weights));
    float* to = dst + chunk.dst;
    kept.lower[c] = lower;
    SW_UNROLL for (int r = 0; r < Rows; ++r, to += lines.dst_stride) {
      store(to, fma(lower, of_lower[r], upper * of_upper[r]), stored);
      prefetch(reinterpret_cast<char*>(to) + args.prefetch.dst);
    }
  };
  for (int64_t c = 0; c < whole; ++c) blend(c, Whole{}, Whole{});
  for (int64_t c = whole; c < chunks.count; ++c)
    blend(c, lanes_of<float>(chunks.src_length), first_lanes(chunks.list[c].stored));
}

[[gnu::noinline]] void clamp_row(const Clamp limits, float* row, int64_t length) {
  for_each_vector<R::kStep>(length, [&](int64_t i, auto part) SW_LAMBDA {
    store(row + i, clamp(load(row + i, part), splat(limits.low), splat(limits.high)), part);
  });
}

[[maybe_unused]] void grow(const PassArgs& given) {
  const PassArgs args = given;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  int64_t whole = chunks.src_length >= R::kStep ? chunks.count : 0;
  while (whole > 0 && chunks.list[whole - 1].stored < R::kStep) --whole;
  auto* const zeros = static_cast<Floats*>(args.scratch);
  __builtin_memset(zeros, 0, chunks.count * kBytes);
  KeptLines kept{zeros + chunks.count, zeros + 2 * chunks.count};
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    // The numbers of the kept lines.
    int64_t upper = -1, lower = -1;
    for (int64_t y = 0; y < lines.outputs;) {
      const int64_t first = lines.first[y], last = first + lines.count[y] - 1;
      if (first != last && first == lower) kept = {kept.lower, kept.upper}, upper = first;
      // Where a job starts, or a line is skipped, the row is first made just to filter its upper line.
      const bool is_ready = first == last || first == upper;
      lower = is_ready ? last : first;
      const int64_t end = is_ready ? end_of_run(lines, y, min(y + 2, lines.outputs)) : y;
      const float* const src = source_of<R>(args, plane, lines) + lower * lines.src_stride;
      float* dst = target_of<R>(args, plane) + y * lines.dst_stride;
      const KeptLines own{first == lower ? zeros : kept.upper, kept.lower};
      end == y + 2 ? blend_rows<2>(args, whole, src, own, dst, y)
                   : blend_rows<1>(args, whole, src, own, dst, y);
      for (; args.clamp.applies && y < end; ++y, dst += lines.dst_stride)
        clamp_row(args.clamp, dst, row_length(chunks));
      y = end;
    }
  }
}

KernelFunction find([[maybe_unused]] const Signature& s) {
  // With 32 registers, `permute1` keeps both lines there.
  if constexpr (kIsa.specialises && kRegisters == 16) {
    if (s.reduction == Reduction::sum && s.lanes == data_type::f32 && !converts(s)) return grow;
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::grow_kernels{find};

}  // namespace stridewise::impl::window
