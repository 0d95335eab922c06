// Means and maxima at a constant stride on planes of f32, for ISAs whose permutes across a vector are slow.
// Taps are first merged in place, by plain loads. A few lanes then belong to each output, and a tree of
// shuffles within quarters merges those: two neighbours at a stride of 2, and a quarter's four at any other.
//
// Two planes go together, to share the loops.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

constexpr int kStep = kLanes<float>;

/// Each quarter gets the even lanes, or the odd ones, of that quarter of `a` and then of `b`.
template <int Odd>
SW_INLINE Floats every_other(Floats a, Floats b) {
  return shuffle(a, b, [](int l) { return l / 4 * 4 + l % 2 * 2 + l / 2 % 2 * kStep + Odd; });
}

template <class R>
SW_INLINE Floats merge_neighbours(Floats a, Floats b) {
  return R::merge(every_other<0>(a, b), every_other<1>(a, b));
}

/// The source under one vector of outputs, in `Count` planes. Unless the loads are known to lie `Inside` the
/// row, what lies outside counts as empty. `Lines` is the number of lines, or 0 for any.
template <class R, int Count, bool Inside, int Lines>
struct TapMerger {
  /// Merges read(from, v) into state v of each plane, for all lines. `from` is where `tap` starts.
  template <int Vectors>
  SW_INLINE void merge(Floats (&states)[Count][Vectors], int64_t tap, auto&& read) const {
    const float* line = first + tap;
    for_count<Lines>(0, lines, [&](int64_t) SW_LAMBDA {
      in_planes<Count>(line, plane_stride, [&](int p, const float* from) SW_LAMBDA {
        SW_UNROLL for (int v = 0; v < Vectors; ++v) states[p][v] = R::merge(states[p][v], read(from, v));
      });
      line += line_stride;
    });
  }

  SW_INLINE Floats vector(const float* from, int64_t tap, int64_t offset, Floats otherwise = R::identity(),
                          Ints wanted = ~Ints{}) const {
    if constexpr (Inside) return load(from + offset);
    const auto places =
        bits_as<Vec<uint32_t>>(lane_numbers<int32_t>() + static_cast<int32_t>(position + tap + offset));
    return load_or(from + offset, Mask<typename R::Lane>{(places < static_cast<uint32_t>(length)) & wanted},
                   otherwise);
  }

  /// Four elements from each of two places.
  SW_INLINE Floats quarters(const float* from, int64_t tap, int64_t low, int64_t high) const {
    if constexpr (Inside)
      return bits_as<Floats>(load_quarters([&](int q) SW_LAMBDA { return from + (q == 0 ? low : high); }));
    // Lanes past the last output may repeat another, and so stay near the row.
    low = min(low, length - position), high = min(high, length - position);
    const Ints is_low = lane_numbers<int32_t>() < 4;
    return vector(from, tap, high - 4, vector(from, tap, low, R::identity(), is_low), ~is_low);
  }

  /// The first window's start, and its position in a row of `length`.
  const float* first;
  int64_t position, length;
  int64_t lines, line_stride, plane_stride;
};

template <class R, int Count>
SW_INLINE void at_stride_2(Floats (&results)[Count], const auto& source, int64_t taps) {
  const auto add = [&](auto& states, int64_t t) SW_LAMBDA {
    source.merge(states, t, [&](const float* from, int v) SW_LAMBDA {
      return source.vector(from, t, v % 2 * kStep + v / 2);
    });
  };
  Floats pairs[Count][2];
  SW_UNROLL for (auto& each : pairs) each[0] = each[1] = R::identity();
  int64_t t = 0;
  for (; t + 2 <= taps && t + 3 != taps; t += 2) add(pairs, t);
  if (t == taps) {
    SW_UNROLL for (int p = 0; p < Count; ++p) results[p] = merge_neighbours<R>(pairs[p][0], pairs[p][1]);
  } else {
    // An odd window's last tap is the odd lanes of a pair that starts one tap earlier.
    Floats both[Count][4];
    SW_UNROLL for (int n = 0; n < 4 * Count; ++n) both[n / 4][n % 4] =
        n % 4 < 2 ? pairs[n / 4][n % 2] : R::identity();
    add(both, t);
    SW_UNROLL for (int p = 0; p < Count; ++p) results[p] =
        R::merge(merge_neighbours<R>(both[p][0], both[p][1]), every_other<1>(both[p][2], both[p][3]));
  }
  SW_UNROLL for (Floats& mixed : results) mixed =
      shuffle(mixed, mixed, [](int l) { return l / 2 % 2 * 4 + l / 4 * 2 + l % 2; });
}

/// State v holds four taps of output v, and four of output v + 4.
template <class R, int Count>
SW_INLINE void at_any_stride(Floats (&results)[Count], const auto& source, int64_t taps, int64_t stride) {
  Floats states[Count][4];
  SW_UNROLL for (int n = 0; n < 4 * Count; ++n) states[n / 4][n % 4] = R::identity();
  // The taps that whole fours leave over come first, so that what is loaded with them is easy to drop.
  const int64_t odd = (taps - 1) % 4 + 1;
  for (int64_t t = 0; t < taps; t += t == 0 ? odd : 4) {
    source.merge(states, t, [&](const float* from, int v) SW_LAMBDA {
      return source.quarters(from, t, v * stride, (v + 4) * stride);
    });
    if (t > 0 || odd == 4) continue;
    const Mask<typename R::Lane> kept{(lane_numbers<int32_t>() & 3) < static_cast<int32_t>(odd)};
    SW_UNROLL for (int n = 0; n < 4 * Count; ++n) states[n / 4][n % 4] = R::only(kept, states[n / 4][n % 4]);
  }
  SW_UNROLL for (int p = 0; p < Count; ++p) results[p] = merge_neighbours<R>(
      merge_neighbours<R>(states[p][0], states[p][1]), merge_neighbours<R>(states[p][2], states[p][3]));
}

template <class R, int Count>
[[maybe_unused]] constexpr int kMostSide = Count == 1 ? 0 : min(R::kMostUnrolled, 3);

/// The side of row y's windows if they are small squares at a stride of 2, and else 0.
template <class R, int Count>
SW_INLINE int64_t unrolled_side(const PassArgs& args, int64_t y) {
  const int64_t taps = args.chunks.taps;
  return args.chunks.tap_stride == 2 && taps <= kMostSide<R, Count> && args.lines.count[y] == taps ? taps : 0;
}

/// The vectors that start from `begin` to `last`, in rows from y on, for as long as they have this
/// `unrolled_side`. Returns the next row.
template <class R, int Count, bool Inside, bool Halves, int Side = 0>
[[gnu::noinline]] int64_t tree_rows(const PassArgs& args, int64_t plane, int64_t apart, int64_t y,
                                    int64_t begin, int64_t last) {
  const Chunks& chunks = args.chunks;
  const Taps& lines = args.lines;
  const R reducer(args);
  const int64_t taps = Side > 0 ? Side : chunks.taps, stride = Halves ? 2 : chunks.tap_stride,
                start = chunks.list[0].src, length = chunks.src_length, ahead = args.prefetch.src;
  const int64_t line_stride = lines.tap_stride, plane_stride = args.planes.src_stride * apart;
  const auto* const divisors = static_cast<const float*>(chunks.divisors);
  const float* const origin = source_of<R>(args, plane, lines) + start;
  const Part stored = lanes_of<float>(Inside ? kStep : args.taps.outputs);
  do {
    const AlongWriter<R, Count> write(args, plane, apart, y);
    const float* const row = origin + lines.first[y] * lines.src_stride;
    const int64_t count = Side > 0 ? Side : lines.count[y];
    for (int64_t x = begin;; x = min(x + kStep, last)) {
      const TapMerger<R, Count, Inside, Side> source{row + x * stride, start + x * stride, length, count,
                                                     line_stride,      plane_stride};
      Floats results[Count];
      if constexpr (Halves) at_stride_2<R>(results, source, taps);
      if constexpr (!Halves) at_any_stride<R>(results, source, taps, stride);
      write(reducer, results, x, stored, [&]() SW_LAMBDA { return load(divisors + x); });
      if (ahead != 0) [[unlikely]] {
        for (int64_t l = max<int64_t>(count - args.prefetch.fresh_lines, 0); l < count; ++l) {
          for (int64_t i = 0; i < kStep * stride; i += 16) {
            in_planes<Count>(source.first + l * line_stride + i, plane_stride,
                             [&](int, const float* from) SW_LAMBDA { prefetch_past<1>(from, ahead); });
          }
        }
      }
      if (!Inside || x == last) break;
    }
  } while (++y < lines.outputs && unrolled_side<R, Count>(args, y) == Side);
  return y;
}

template <class R, int Count, bool Inside>
SW_INLINE void tree_columns(const PassArgs& args, int64_t plane, int64_t apart, int64_t begin, int64_t last) {
  const bool halves = args.chunks.tap_stride == 2;
  for (int64_t y = 0; y < args.lines.outputs;) {
    unrolled_or_looped<2, kMostSide<R, Count>>(
        unrolled_side<R, Count>(args, y),
        [&](auto side)
            SW_LAMBDA { y = tree_rows<R, Count, Inside, true, side>(args, plane, apart, y, begin, last); },
        [&]() SW_LAMBDA {
          y = (halves ? tree_rows<R, Count, Inside, true>
                      : tree_rows<R, Count, Inside, false>)(args, plane, apart, y, begin, last);
        });
  }
}

/// The ends of the rows go a vector at a time down the planes, so that their masks are made once.
template <class R>
void tree(const PassArgs& args) {
  const Chunks& chunks = args.chunks;
  const int64_t stride = chunks.tap_stride, start = chunks.list[0].src, outputs = args.taps.outputs;
  const int64_t room = chunks.src_length - start - max<int64_t>(chunks.taps, stride == 2 ? 0 : 4);
  // The outputs whose loads lie inside the row.
  int64_t begin = max<int64_t>((stride - 1 - start) / stride, 0),
          end = min(room < 0 ? 0 : room / stride + 1, outputs);
  if (end - begin < kStep) begin = end = 0;
  // Those before them take whole vectors anyway.
  const int64_t head = (begin + kStep - 1) / kStep * kStep;
  in_groups<R::kMostUnrolled == 0 ? 1 : 2>(args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA {
    for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
      if (head < end)
        tree_columns<R, count, true>(args, plane, groups.apart, min(head, end - kStep), end - kStep);
      for (int64_t x = 0; (x = x == head ? max(end, x) : x) < outputs; x += kStep)
        tree_columns<R, count, false>(args, plane, groups.apart, max<int64_t>(min(x, outputs - kStep), 0), 0);
    }
  });
}

/// With two-vector permutes, `permute2` does as well.
template <bool Exists = kIsa.specialises && !kIsa.permutes_two_vectors>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    if (converts(s) || s.lanes != data_type::f32) return nullptr;
    constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return tree<R>; };
    if (s.reduction == Reduction::max) return float_max<kInstance>();
    if (s.reduction == Reduction::sum && !s.is_weighted)
      return kInstance(With<Sum<float, float, float, false>>{});
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::tree_kernels{find<>};

}  // namespace stridewise::impl::window
