// Window kernels whose lanes lie across the axis that they filter: the channels of a pixel, or a whole row.
// Every lane has the same taps, so the tables are scalars and the loads are plain.
#include "window/kernels/fixed_point.hpp"

namespace stridewise::impl::window {
namespace {

template <class R, int Vectors>
SW_INLINE void write_group(const R& reducer, typename R::State (&states)[Vectors], int64_t at, auto last,
                           const Division& division, auto&& divisor) {
  if constexpr (R::kDivides) {
    if (division.divisor != 0) {
      const auto by = splat(static_cast<typename R::Lane>(divisor()));
      SW_UNROLL for (auto& state : states) state /= by;
    }
  }
  in_group<Vectors>(last,
                    [&](int v, auto part) SW_LAMBDA { reducer.write(at + v * R::kStep, states[v], part); });
}

/// Two axes in one pass, with a pixel's channels in the lanes.
template <class R>
void pixels(const PassArgs& args) {
  const R reducer(args);
  const Planes planes = args.planes;
  const Taps lines = args.lines, taps = args.taps;
  const int64_t length = args.length;
  for (int64_t plane = 0; plane < planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      const int64_t src_row = plane * planes.src_stride + first_tap(lines, y);
      const int64_t line_count = count_of<R>(lines, y), line_weights = lines.weights_at[y];
      int64_t dst = plane * planes.dst_stride + y * lines.dst_stride;
      for (int64_t x = 0; x < taps.outputs; ++x, dst += taps.dst_stride) {
        const int64_t src = src_row + first_tap(taps, x);
        const int64_t tap_count = count_of<R>(taps, x), tap_weights = taps.weights_at[x];
        const auto weight = [&](int64_t l, int64_t t) SW_LAMBDA {
          return splat(R::combine(R::weight(lines, line_weights + l * lines.weight_step),
                                  R::weight(taps, tap_weights + t * taps.weight_step)));
        };
        for_each_group<R::kStep, R::kGroup>(length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
          typename R::State states[vectors];
          in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
            states[v] = R::identity();
            if constexpr (R::kRecords)
              states[v] = R::term(reducer.read(src + i + v * R::kStep, part), weight(0, 0));
          });
          for (int64_t l = 0, line = src + i; l < line_count; ++l, line += lines.tap_stride) {
            for (int64_t t = 0, at = line; t < tap_count; ++t, at += taps.tap_stride) {
              const auto w = weight(l, t);
              in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
                states[v] = R::join(states[v], reducer.read(at + v * R::kStep, part), w);
              });
            }
          }
          write_group(reducer, states, dst + i, last, args.division, [&]() SW_LAMBDA {
            return plane_divisor(args.division, plane) * lines.divisors[y] * taps.divisors[x];
          });
        });
      }
    }
  }
}

/// Adds taps [begin, end) of an output whose first tap lies at `src`, and whose weights start at `weights`.
template <class R, int Vectors>
SW_INLINE void add_taps(const R& reducer, typename R::State (&states)[Vectors], const Taps& taps, int64_t src,
                        int64_t weights, int64_t begin, int64_t end, auto last) {
  int64_t at = src + begin * taps.tap_stride;
  if constexpr (R::kFixedPoint) {
    for (int64_t t = begin; t < end; t += 2, at += 2 * taps.tap_stride) {
      const auto w = R::pair_weights(taps, weights + t / 2);
      const int64_t second = t + 1 < end ? at + taps.tap_stride : at;
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        reducer.add_pair(states[v], at + v * R::kStep, second + v * R::kStep, w, part);
      });
    }
  } else {
    for (int64_t t = begin; t < end; ++t, at += taps.tap_stride) {
      const auto w = splat(R::weight(taps, weights + t * taps.weight_step));
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        states[v] = R::join(states[v], reducer.read(at + v * R::kStep, part), w);
      });
    }
  }
}

/// One axis. Memory's prefetchers follow only a few streams, so a long window is taken a few rows at a time.
template <class R>
void rows(const PassArgs& args) {
  using State = typename R::State;
  constexpr int64_t kSegment = kPartialSumBytes / sizeof(State) * R::kStep;
  const R reducer(args);
  const Planes planes = args.planes;
  const Taps taps = args.taps;
  const int64_t length = args.length, streams = length > R::kGroup * R::kStep ? kMostStreams : INT32_MAX;
  State* const partial = static_cast<State*>(args.scratch);
  for (int64_t plane = 0; plane < planes.count; ++plane) {
    for (int64_t o = 0; o < taps.outputs; ++o) {
      const int64_t count = count_of<R>(taps, o), weights = taps.weights_at[o];
      int64_t src = plane * planes.src_stride + first_tap(taps, o);
      int64_t dst = plane * planes.dst_stride + o * taps.dst_stride;
      for (int64_t left = length, begin = 0; left > 0;) {
        const int64_t end = min(begin + streams, count);
        for_each_group<R::kStep, R::kGroup>(
            min(left, kSegment), [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
              State states[vectors];
              State* const kept = partial + static_cast<uint64_t>(i) / R::kStep;
              in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
                states[v] = R::identity();
                if constexpr (R::kRecords)
                  states[v] =
                      R::term(reducer.read(src + i + v * R::kStep, part), splat(R::weight(taps, weights)));
              });
              if (begin > 0) [[unlikely]] {
                SW_UNROLL for (int v = 0; v < vectors.value; ++v) states[v] = kept[v];
              }
              add_taps(reducer, states, taps, src + i, weights, begin, end, last);
              if (end < count) [[unlikely]] {
                SW_UNROLL for (int v = 0; v < vectors.value; ++v) kept[v] = states[v];
                return;
              }
              write_group(reducer, states, dst + i, last, args.division,
                          [&]() SW_LAMBDA { return plane_divisor(args.division, plane) * taps.divisors[o]; });
            });
        begin = end < count ? end : 0;
        if (begin == 0) left -= kSegment, src += kSegment, dst += kSegment;
      }
    }
  }
}

/// One axis, in a time that does not depend on the window's length (van Herk; Gil and Werman). A window is
/// cut at `split`: what lies before comes from a table of suffixes, and what lies after from a running
/// prefix. When a window starts past the split, its end becomes the next. Nothing is ever taken out of a sum.
template <class R>
void van_herk(const PassArgs& args) {
  using State = typename R::State;
  const R reducer(args);
  const Planes planes = args.planes;
  const Taps taps = args.taps;
  for (int64_t plane = 0; plane < planes.count; ++plane) {
    for_each_group<R::kStep, R::kGroup>(args.length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      auto* const suffixes = static_cast<State(*)[vectors]>(args.scratch);
      const int64_t src = plane * planes.src_stride + i, dst = plane * planes.dst_stride + i;
      State prefix[vectors] = {}, states[vectors];
      for (int64_t o = 0, split = INT64_MIN, reached = 0; o < taps.outputs; ++o) {
        const int64_t first = taps.first[o], end = first + taps.count[o];
        // A weight belongs to a position. A label counts from position 0 until the result is known.
        const int64_t origin = taps.weights_at[o] - first * taps.weight_step;
        const auto for_each_term = [&](int64_t position, auto&& body) SW_LAMBDA {
          const auto w = splat(R::weight(taps, (R::kRecords ? 0 : origin) + position * taps.weight_step));
          in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
            body(v,
                 R::term(reducer.read(src + (position - taps.origin) * taps.src_stride + v * R::kStep, part),
                         w));
          });
        };
        if (first >= split) {
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) suffixes[0][v] = prefix[v] = states[v] =
              R::identity();
          for (reached = split = end; end - reached < taps.count[o]; --reached) {
            for_each_term(reached - 1, [&](int v, State term) SW_LAMBDA {
              suffixes[end - reached + 1][v] = states[v] = R::merge(term, states[v]);
            });
          }
          reached = end;
        }
        for (; reached < end; ++reached) {
          for_each_term(reached, [&](int v, State term) SW_LAMBDA { prefix[v] = R::merge(prefix[v], term); });
        }
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
          states[v] = R::merge(suffixes[split - first][v], prefix[v]);
          if constexpr (R::kRecords) states[v] = R::term(states[v], splat(R::weight(taps, origin)));
        }
        write_group(reducer, states, dst + o * taps.dst_stride, last, args.division,
                    [&]() SW_LAMBDA { return plane_divisor(args.division, plane) * taps.divisors[o]; });
      }
    });
  }
}

template <class R>
KernelFunction any_of(KernelId kernel) {
  return kernel == KernelId::rows ? rows<R> : kernel == KernelId::pixels ? pixels<R> : van_herk<R>;
}

/// In f32, `pixels` converts at both ends, and the kernels for one axis at either.
template <template <class, class, class> class R, class... Narrow>
KernelFunction in_floats(const Signature& s) {
  if (s.reads == s.lanes && s.writes == s.lanes) return any_of<R<float, float, float>>(s.kernel);
  return among<Narrow...>(s.reads == s.lanes ? s.writes : s.reads, [&]<class T>(T) -> KernelFunction {
    if (s.kernel == KernelId::pixels) return s.reads == s.writes ? pixels<R<T, float, T>> : nullptr;
    if (s.reads == s.lanes) return s.kernel == KernelId::rows ? rows<R<float, float, T>> : nullptr;
    if (s.writes != s.lanes) return nullptr;
    return s.kernel == KernelId::rows ? rows<R<T, float, float>> : van_herk<R<T, float, float>>;
  });
}

KernelFunction find(const Signature& s) {
  const bool converts = s.reads != s.lanes || s.writes != s.lanes;
  switch (s.reduction) {
    case Reduction::sum:
      if (s.lanes == data_type::f32)
        return in_floats<Sum, uint8_t, int8_t, uint16_t, int16_t, Half, BFloat>(s);
      if (!converts) return any_of<Sum<double, double, double>>(s.kernel);
      if (s.kernel != KernelId::rows || s.writes != s.lanes) return nullptr;
      return among<uint8_t, int8_t, uint16_t, int16_t, int32_t, Half, BFloat, float>(
          s.reads, []<class T>(T) { return rows<Sum<T, double, double>>; });
    case Reduction::max:
      if (s.lanes == data_type::f32) return in_floats<Max, Half, BFloat>(s);
      if (converts) return nullptr;
      return among<uint8_t, int8_t, uint16_t, int16_t, double>(
          s.lanes, [&]<class T>(T) { return any_of<Max<T, T, T>>(s.kernel); });
    case Reduction::argmax:
      if (converts) return nullptr;
      return among<float, double>(s.lanes, [&]<class T>(T) -> KernelFunction {
        using Carrying = ArgMax<T, IntegerOf<T>>;
        if (s.labels == data_type::undef) return any_of<ArgMax<T, void>>(s.kernel);
        return s.kernel == KernelId::rows ? rows<Carrying> : van_herk<Carrying>;
      });
    case Reduction::argmax_gradient:
      if (converts || s.kernel != KernelId::pixels) return nullptr;
      return among<float, double>(s.lanes, [&]<class T>(T) {
        return among<uint8_t, int64_t>(s.labels,
                                       []<class Label>(Label) { return pixels<ArgMaxGradient<T, Label>>; });
      });
    case Reduction::copy:
      return among<uint8_t, uint16_t, float, double>(
          s.lanes, [&]<class T>(T) { return s.kernel == KernelId::rows ? rows<Copy<T>> : pixels<Copy<T>>; });
    case Reduction::fixed_sum:
      if (s.kernel != KernelId::rows) return nullptr;
      return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
        return among<uint8_t, int8_t, int16_t>(
            s.reads, [&]<class In>(In) { return rows<FixedSumAcross<In, Out, digits, vnni>>; });
      });
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::across_kernels{find};

}  // namespace stridewise::impl::window
