// Windows at a stride of 1 along a row, whose taps are plain loads.
#pragma once

#include "window/kernels/planes.hpp"

namespace stridewise::impl::window {
namespace {

/// For a stride of 1, where each tap is a plain load a little further on. The row may be a whole plane.
template <class R, int Count, int Width>
[[gnu::noinline]] void shift_planes(const PassArgs& given, const Groups groups) {
  using T = typename R::Lane;
  const PassArgs args = given;
  const Chunks& chunks = args.chunks;
  const R reducer(args);
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    const Writer<R, Count> write(args, plane, groups.apart, 0);
    const T* rows[Count];
    SW_UNROLL for (int p = 0; p < Count; ++p) rows[p] =
        opaque(source_of<R>(args, plane + p * groups.apart, args.lines));
    for (int64_t c = 0, entry = 0; c < chunks.count; ++c) {
      Vec<T> states[Count];
      SW_UNROLL for (Vec<T>& state : states) state = R::identity();
      // In bytes, so that an address is a sum of two registers.
      int64_t at = chunks.list[c].src * int64_t{sizeof(T)};
      counting<Width>(0, chunks.taps, [&](int64_t /*tap*/) SW_LAMBDA {
        const auto weights = R::weights(chunks, c, entry, 0);
        with_mask<T>(chunks.masks[entry++], [&](auto lanes) SW_LAMBDA {
          SW_UNROLL for (int p = 0; p < Count; ++p) states[p] =
              R::join_from(lanes, states[p],
                           reinterpret_cast<const T*>(reinterpret_cast<const char*>(rows[p]) + at), weights);
        });
        at = opaque(at + chunks.tap_stride * int64_t{sizeof(T)});
      });
      if (args.prefetch.src != 0) [[unlikely]] {
        SW_UNROLL for (const T* row : rows) prefetch_past<1>(row + chunks.list[c].src, args.prefetch.src);
      }
      write.chunk(reducer, states, chunks, c);
    }
  }
}

template <class R>
void shift(const PassArgs& args) {
  in_groups<kMostPlanes>(args.planes, [&](Groups groups, auto count) SW_LAMBDA {
    constexpr int kUnrolled = R::kMostUnrolled >= 3 ? 3 : 0;
    (args.chunks.taps == kUnrolled ? shift_planes<R, count, kUnrolled> : shift_planes<R, count, 0>)(args,
                                                                                                    groups);
  });
}

/// For a long window at a stride of 1, without weights. Each level holds windows four times as long as the
/// one before, and adds up to three taps of the source, so a window of k costs about 5 log4(k) loads.
template <class R>
void ladder(const PassArgs& given) {
  using T = typename R::Lane;
  const PassArgs args = given;
  const R reducer(args);
  const Chunks& chunks = args.chunks;
  const int64_t step = chunks.tap_stride, before = -chunks.list[0].src;
  const int64_t outputs = chunks.list[chunks.count - 1].dst + chunks.list[chunks.count - 1].stored;
  const int64_t padded = outputs + (chunks.taps - 1) * step;
  // Both have room for whole groups of vectors.
  T* const source = static_cast<T*>(args.scratch);
  T* const level = source + (padded / R::kStep + 2 * kVectorsAtOnce) * R::kStep;
  for (int64_t i = 0; source + i < level; i += R::kStep) store(source + i, R::identity());
  int top = 0;
  while (chunks.taps >> top > 7) top += 2;

  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for_each_vector<R::kStep>(chunks.src_length, [&](int64_t i, auto part) SW_LAMBDA {
      const auto from = source_of<R>(args, plane, args.lines) + i;
      if (args.prefetch.src != 0) prefetch_past<1>(from, args.prefetch.src);
      store(source + before + i, reducer.read(from, part), part);
    });
    const Writer<R, 1> write(args, plane, 0, 0);
    for (int64_t shift = top, held = 0; shift >= 0; held = chunks.taps >> shift, shift -= 2) {
      const int64_t taps = chunks.taps >> shift;
      const T* terms[7] = {};
      int count = 0;
      for (int64_t t = 0; t < taps; t += t < 4 * held ? held : 1)
        terms[count++] = (t < 4 * held ? level : source) + t * step;
      for (int64_t i = 0, c = 0; i < outputs + (chunks.taps - taps) * step; i += kVectorsAtOnce * R::kStep) {
        Vec<T> states[kVectorsAtOnce][1];
        SW_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) states[v][0] = load(terms[0] + i + v * R::kStep);
        for (int n = 1; n < count; ++n) {
          SW_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) states[v][0] =
              R::merge(states[v][0], load(terms[n] + i + v * R::kStep));
        }
        SW_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v, ++c) {
          if (shift > 0) store(level + i + v * R::kStep, states[v][0]);
          if (shift == 0 && c < chunks.count) write.chunk(reducer, states[v], chunks, c);
        }
      }
    }
  }
}

}  // namespace
}  // namespace stridewise::impl::window
