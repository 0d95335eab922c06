// Linear and nearest growth of pictures of f32, up to two rows at a time. Lanes are neighbouring elements of
// a row, with the tables of `permute1`.
//
// A row of linear results lies between two source lines. The lower is filtered along the width as the row is
// made, and kept in scratch to be the upper line of later rows. Permutes thus overlap the stores, which in a
// pass of their own would wait for memory.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

using R = Sum<float, float, float, true, false>;

/// Lines that have been filtered, with a vector for each chunk.
struct KeptLines {
  Floats *upper, *lower;
};

/// Calls body(chunk, source, part that is stored) along a line. The first `whole` chunks load and store whole
/// vectors.
SW_INLINE void for_each_chunk(const Chunks& chunks, int64_t whole, const float* src, auto&& body) {
  for (int64_t c = 0; c < whole; ++c) body(c, load(src + chunks.list[c].src), Whole{});
  for (int64_t c = whole; c < chunks.count; ++c)
    body(c, load(src + chunks.list[c].src, lanes_of<float>(chunks.src_length)),
         first_lanes(chunks.list[c].stored));
}

SW_INLINE int64_t count_whole(const Chunks& chunks) {
  int64_t whole = chunks.src_length >= R::kStep ? chunks.count : 0;
  while (whole > 0 && chunks.list[whole - 1].stored < R::kStep) --whole;
  return whole;
}

/// Stores value_of(r) in each of `Rows` rows.
template <int Rows>
SW_INLINE void store_rows(const PassArgs& args, float* to, auto part, auto&& value_of) {
  SW_UNROLL for (int r = 0; r < Rows; ++r, to += args.lines.dst_stride) {
    store(to, value_of(r), part);
    prefetch(reinterpret_cast<char*>(to) + args.prefetch.dst);
  }
}

/// `Rows` rows from y on, which have the same lines. `src` is the last of those.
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
  for_each_chunk(chunks, whole, src, [&](int64_t c, Floats x, auto part) SW_LAMBDA {
    const float* const weights = static_cast<const float*>(chunks.weights) + 2 * c * R::kStep;
    const Floats second = load(weights + R::kStep);
    const Ints index = load(chunks.index + c * R::kStep);
    // A weight of 0 stands for a missing tap, which might be Inf.
    const auto right = bits_as<Floats>(bits_as<Ints>(permute(x, index + tap_step)) & (second != 0));
    const Floats upper = kept.upper[c], lower = fma(right, second, permute(x, index) * load(weights));
    kept.lower[c] = lower;
    store_rows<Rows>(args, dst + chunks.list[c].dst, part,
                     [&](int r) SW_LAMBDA { return fma(lower, of_lower[r], upper * of_upper[r]); });
  });
}

[[gnu::noinline]] void clamp_rows(const PassArgs& args, float* row, int64_t count) {
  const Floats low = splat(args.clamp.low), high = splat(args.clamp.high);
  for (; count > 0; --count, row += args.lines.dst_stride) {
    for_each_vector<R::kStep>(row_length(args.chunks), [&](int64_t i, auto part) SW_LAMBDA {
      store(row + i, clamp(load(row + i, part), low, high), part);
    });
  }
}

[[maybe_unused]] void grow_linearly(const PassArgs& given) {
  const PassArgs args = given;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t whole = count_whole(chunks);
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
      float* const dst = target_of<R>(args, plane) + y * lines.dst_stride;
      const KeptLines own{first == lower ? zeros : kept.upper, kept.lower};
      end == y + 2 ? blend_rows<2>(args, whole, src, own, dst, y)
                   : blend_rows<1>(args, whole, src, own, dst, y);
      if (args.clamp.applies) clamp_rows(given, dst, end - y);
      y = end;
    }
  }
}

[[maybe_unused]] void grow_by_copies(const PassArgs& given) {
  const PassArgs args = given;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t whole = count_whole(chunks);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0, end = 0; y < lines.outputs; y = end) {
      const float* const src = source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride;
      float* const dst = target_of<R>(args, plane) + y * lines.dst_stride;
      end = end_of_run(lines, y, min(y + 2, lines.outputs));
      with_constant<2>(end - y, [&](auto rows) SW_LAMBDA {
        for_each_chunk(chunks, whole, src, [&](int64_t c, Floats x, auto part) SW_LAMBDA {
          x = permute(x, load(chunks.index + c * R::kStep));
          store_rows<rows>(args, dst + chunks.list[c].dst, part, [&](int) SW_LAMBDA { return x; });
        });
      });
      if (args.clamp.applies) clamp_rows(given, dst, end - y);
    }
  }
}

KernelFunction find([[maybe_unused]] const Signature& s) {
  // With 32 registers, `permute1` keeps both lines there.
  if constexpr (kIsa.specialises && kRegisters == 16) {
    if (s.lanes != data_type::f32 || converts(s)) return nullptr;
    if (s.reduction == Reduction::sum && s.is_weighted) return grow_linearly;
    if (s.reduction == Reduction::copy) return grow_by_copies;
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::grow_kernels{find};

}  // namespace stridewise::impl::window
