// Long unweighted windows at a stride of 1. Lanes are neighbouring outputs of a row, which is first copied to
// scratch with its padding.
//
// Windows grow fourfold from level to level. Each level sweeps the row, and merges four windows of the level
// before and up to three taps of the source into `kVectorsAtOnce` accumulators. So a window of k taps costs
// about 5 log4(k) loads.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
void ladder(const PassArgs& given) {
  using T = typename R::Lane;
  const PassArgs args = given;
  const R reducer(args);
  const Chunks& chunks = args.chunks;
  const int64_t step = chunks.tap_stride, before = -chunks.list[0].src;
  const int64_t outputs = row_length(chunks);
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
    const AlongWriter<R, 1> write(args, plane, 0, 0);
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

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return ladder<R>; };

KernelFunction find(const Signature& s) {
  return sum_or_max<kInstance, uint8_t, int8_t, uint16_t, int16_t, int64_t>(s);
}

}  // namespace

constinit const KernelFinder SW_ISA::ladder_kernels{find};

}  // namespace stridewise::impl::window
