// What kernels share whose lanes lie across the axis that they filter: the channels of a pixel, or a whole
// row. Every lane has the same taps, so the tables are scalars and the loads are plain.
#pragma once

#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// Passed as `last`, in place of the mask of a group's last vector, when the group's vectors lie a stride
/// apart and share one mask: neighbouring outputs, two planes, or two overlapping vectors of a pixel. Narrow
/// pixels thus get independent sums to hide latency, and share the loop's overhead.
template <class Which>
struct StridedGroup {
  Which part;
  int64_t src_stride, dst_stride;
};

template <class Last>
inline constexpr bool kIsStridedGroup = requires(Last last) { last.src_stride; };

/// Calls body(v, source offset, target offset, part) for each vector of a group.
template <class R, int Vectors, class Last>
SW_INLINE void in_vectors(Last last, auto&& body) {
  if constexpr (kIsStridedGroup<Last>) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) body(v, v * last.src_stride, v * last.dst_stride, last.part);
  } else {
    SW_UNROLL for (int v = 0; v < Vectors - 1; ++v) body(v, v * R::kStep, v * R::kStep, Whole{});
    body(Vectors - 1, (Vectors - 1) * R::kStep, (Vectors - 1) * R::kStep, last);
  }
}

/// Whether the regular outputs are contiguous in both the source and the target, as at a stride of 1. They
/// can then be processed as one long position, which fills its vectors.
SW_INLINE bool is_one_run(const Taps& taps, int64_t length) {
  return taps.regular.period == 1 && taps.regular.src_stride == length && taps.dst_stride == length;
}

/// Whether that run is enough of the row to give up the loops for narrow pixels. At a ratio near 1, a few
/// outputs make one by chance.
SW_INLINE bool has_long_run(const Taps& taps, int64_t length) {
  return is_one_run(taps, length) && 4 * taps.regular.count > taps.outputs;
}

/// How many outputs from o up to `end` differ only in their place. It is not positive for an irregular one.
SW_INLINE int64_t alike_from(const Taps& taps, int64_t o, int64_t end) {
  const auto& [begin, period, count, src_stride] = taps.regular;
  return period == 1 && o >= begin ? min(begin + count, end) - o : 0;
}

template <class R>
inline constexpr bool kGroupsNarrowPixels =
    (R::kMostUnrolled >= 3 || std::is_same_v<R, NanDroppingMax<BFloat>>) && !R::kFixedPoint && kIsa.has_masks;

/// Calls reduce(offset, vectors, last) for each group of vectors of output o, and maybe of the next few
/// before `end`. Returns how many outputs that made. Given `planes`, a group is one vector from each of
/// those.
template <class R>
SW_INLINE int64_t in_any_groups(const Taps& taps, int64_t length, int64_t o, int64_t end,
                                const Planes* planes, auto&& reduce) {
  const int64_t alike = alike_from(taps, o, end);
  const int64_t outputs = alike > 1 && is_one_run(taps, length) ? alike : 1;
  if constexpr (kGroupsNarrowPixels<R>) {
    // On its own, such a pixel would end with a group too small to hide the latency of its taps.
    const bool ends_narrow = length < 8 * R::kStep && (length - 1) % (R::kGroup * R::kStep) < 3 * R::kStep;
    if (planes || (outputs == 1 && ends_narrow && alike >= R::kGroup)) {
      for (int64_t i = 0; i < length; i += R::kStep)
        reduce(i, kConstant<R::kGroup>,
               StridedGroup<Part>{lanes_of<typename R::Lane>(length - i),
                                  planes ? planes->src_stride : taps.regular.src_stride,
                                  planes ? planes->dst_stride : taps.dst_stride});
      return planes ? 1 : R::kGroup;
    }
  }
  int64_t done = 0;
  // Memory is quicker in longer stretches, and more vectors share each weight.
  if constexpr (kRegisters >= 32 && R::kClamps && !R::kOneTap) {
    for (; done + 2 * R::kGroup * R::kStep <= outputs * length; done += 2 * R::kGroup * R::kStep)
      reduce(done, kConstant<2 * R::kGroup>, Whole{});
  }
  for_each_group<R::kStep, R::kGroup, true>(outputs * length - done,
                                            [&](int64_t i, auto vectors, auto last)
                                                SW_LAMBDA { reduce(done + i, vectors, last); });
  return outputs;
}

/// Prefetches `ahead` bytes past the source of a group, or with `Stores` past its target.
template <class R, int Vectors, bool Stores = false>
SW_INLINE void prefetch_group(auto at, auto last, int64_t ahead) {
  if constexpr (kIsStridedGroup<decltype(last)>) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v)
        prefetch_past<1>(at + v * (Stores ? last.dst_stride : last.src_stride), ahead);
  } else {
    prefetch_past<Vectors * R::kStep>(at, ahead);
  }
}

/// Divides, clamps and stores the accumulators of one output.
template <class R>
class AcrossWriter {
 public:
  SW_INLINE AcrossWriter(const PassArgs& args, int64_t plane, double line_divisor = 1)
      : divides_(R::kDivides && args.division.applies),
        shared_(divides_ ? plane_divisor(args.division, plane) * line_divisor : 0),
        clamp_(args.clamp),
        ahead_(args.prefetch.dst),
        streams_(args.prefetch.streams),
        is_plain_(!streams_ && !clamp_.applies) {}

  SW_INLINE void start(const Taps& taps, int64_t output) {
    if constexpr (R::kDivides) {
      if (divides_) divisor_ = splat(static_cast<typename R::Lane>(shared_ * taps.divisors[output]));
    }
  }

  template <int Vectors>
  SW_INLINE void operator()(const R& reducer, typename R::State (&states)[Vectors], typename R::Target to,
                            auto last) const {
    if constexpr (R::kDivides) {
      if (divides_) reducer.divide(states, divisor_);
    }
    if ((R::kClamps || kMayStream<R>) && !is_plain_) [[unlikely]] {
      clamp_all<R>(clamp_, states);
      if constexpr (kMayStream<R>) {
        if (streams_)
          return in_vectors<R, Vectors>(last, [&](int v, int64_t, int64_t at, auto) SW_LAMBDA {
            stream(reinterpret_cast<float*>(to + at), bits_as<Floats>(states[v]));
          });
      }
    }
    in_vectors<R, Vectors>(last, [&](int v, int64_t, int64_t at, auto part)
                                     SW_LAMBDA { reducer.write(to + at, states[v], part); });
  }

  /// The divisor of the output that was started, or 0.
  [[nodiscard]] SW_INLINE auto divisor() const { return divisor_[0]; }

  template <int Vectors>
  SW_INLINE void prefetch(typename R::Target to, auto last) const {
    if (ahead_ != 0) [[unlikely]]
      prefetch_group<R, Vectors, true>(to, last, ahead_);
  }

 private:
  bool divides_;
  double shared_;
  const Clamp& clamp_;
  int64_t ahead_;
  bool streams_, is_plain_;
  Vec<typename R::Lane> divisor_{};
};

template <class R, class Which>
SW_INLINE auto join_loaded(const R& reducer, typename R::State state, typename R::Source from, auto weight,
                           Which part) {
  // One masked instruction both loads and accumulates.
  if constexpr (kIsa.has_masks && R::kClamps && !R::kWeighs && !R::kOneTap && std::is_same_v<Which, Part>)
    return R::join_from(lanes_in<float>(part.mask), state, from, weight);
  else
    return R::join(state, reducer.read(from, part), weight);
}

/// Accumulates one tap into a group of states, or initialises them with it. Fixed point takes two taps at
/// once, the second from `next`.
template <class R, int Vectors>
SW_INLINE void add_tap(const R& reducer, typename R::State (&states)[Vectors], bool starts,
                       typename R::Source from, auto weight, auto last, typename R::Source next = {}) {
  in_vectors<R, Vectors>(last, [&](int v, int64_t at, int64_t, auto part) SW_LAMBDA {
    if constexpr (R::kFixedPoint) {
      if (starts) reducer.start(states[v]);
      R::add_pair(states[v], from + at, next + at, weight, part);
    } else {
      states[v] = starts ? R::term(reducer.read(from + at, part), weight)
                         : join_loaded(reducer, states[v], from + at, weight, part);
    }
  });
}

/// Calls body(visit_groups, is_narrow). visit_groups(outputs, visit) calls visit(offset, vectors, last) for
/// each group of vectors in `outputs` positions, which is 1 unless they form one run. A narrow pixel is a
/// single group, whose size is chosen here, outside the loop over pixels.
///
/// With `pair`, the group is one vector from each of two planes. The caller must ensure that the ISA has no
/// masks, Narrow >= 2, length == R::kStep and !has_run: no other path writes the second plane.
template <class R, int Group = R::kGroup, int Narrow = R::kFixedPoint ? 0 : min(Group, 2)>
SW_INLINE void with_vector_groups(int64_t length, bool has_run, const Planes* pair, auto&& body) {
  if constexpr (Narrow > 0) {
    if (length <= Narrow * R::kStep && !has_run) {
      return with_constant<Narrow>(
          pair ? 2 : (length + R::kStep - 1) / R::kStep, [&](auto vectors) SW_LAMBDA {
            const auto last = [&]() SW_LAMBDA {
              if constexpr (vectors == 2 && !kIsa.has_masks) {
                // Two vectors that overlap are quicker than a part of one.
                const int64_t rest = length - R::kStep;
                return StridedGroup<Whole>{
                    {}, pair ? pair->src_stride : rest, pair ? pair->dst_stride : rest};
              } else {
                return first_lanes(static_cast<int>(length) - (vectors - 1) * R::kStep);
              }
            }();
            body([&](int64_t /*outputs*/, auto&& visit) SW_LAMBDA { visit(int64_t{0}, vectors, last); },
                 true);
          });
    }
  }
  body(
      [&](int64_t outputs, auto&& visit) SW_LAMBDA {
        int64_t i = 0;
        const int64_t end = outputs * length;
        // Without masks, what is left over goes a vector at a time. Rather than three or more, a last group
        // overlaps the one before.
        const int64_t last = end - Group * R::kStep;
        const bool overlaps = !kIsa.has_masks && Group > 2 && !R::kFixedPoint && last >= 0;
        for (const int64_t limit = overlaps ? end - 2 * R::kStep - 1 : last; i <= limit;
             i += Group * R::kStep)
          visit(overlaps ? min(i, last) : i, kConstant<Group>, Whole{});
        if (i >= end) return;
        if constexpr (kIsa.has_masks && R::kMostUnrolled > 0 && std::is_same_v<typename R::State, Floats>) {
          return with_constant<Group>((end - i + R::kStep - 1) / R::kStep, [&](auto vectors) SW_LAMBDA {
            visit(i, vectors, first_lanes(static_cast<int>(end - i) - (vectors - 1) * R::kStep));
          });
        }
        if (Group > 1 && !kIsa.has_masks && end >= R::kStep) {
          // The last vector overlaps the one before, which is quicker than a part of one.
          for (; i < end; i += R::kStep) visit(min(i, end - R::kStep), kConstant<1>, Whole{});
          return;
        }
        for (; Group > 1 && kIsa.has_masks && i <= end - R::kStep; i += R::kStep)
          visit(i, kConstant<1>, Whole{});
        if (i == end) return;
        i = start_of_last(i, end, R::kStep);
        visit(i, kConstant<1>, first_lanes(static_cast<int>(end - i)));
      },
      false);
}

/// How many outputs are computed together with output o: all its repeats if it is in the first regular
/// period, and else 1.
SW_INLINE int64_t repeats_of(const Taps& taps, int64_t o) {
  return o >= taps.regular.begin && o < taps.regular.begin + taps.regular.period ? taps.regular.count : 1;
}

SW_INLINE int64_t next_output(const Taps& taps, int64_t o) {
  const auto& [begin, period, count, src_stride] = taps.regular;
  return o + 1 == begin + period ? begin + period * count : o + 1;
}

/// Output o and its repeats: pixels or rows, of Layers x Lines x Width taps, whose weights stay in registers.
/// Taps without weights may have any number of layers, for which `Layers` is 0.
template <int Layers, int Lines, int Width, class R>
SW_INLINE void reduce_unrolled(const R& reducer, AcrossWriter<R>& writer, const PassArgs& args,
                               auto&& visit_groups, bool is_narrow, bool has_run, int64_t o,
                               typename R::Source src, typename R::Target dst, auto&& weight_of) {
  constexpr int kTaps = max(Layers, 1) * Lines * Width;
  const Taps& taps = args.taps;
  decltype(weight_of(0, 0)) weights[kTaps];
  SW_UNROLL for (int n = 0; n < kTaps; ++n) weights[n] = weight_of(n / Width, n % Width);
  writer.start(taps, o);
  const int64_t line_stride = args.lines.tap_stride, tap_stride = taps.tap_stride;
  const int64_t layer_stride = args.layers.tap_stride, dst_stride = taps.regular.period * taps.dst_stride;
  src += taps.first[o] * taps.src_stride, dst += o * taps.dst_stride;
  int64_t left = repeats_of(taps, o);
  const int64_t together = has_run && !is_narrow ? left : 1;
  const auto reduce = [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
    auto first = src + i;
    const auto tap = [&](int n) SW_LAMBDA {
      const auto layer = opaque(first + n / Width / Lines * layer_stride);
      return opaque(opaque(layer + n / Width % Lines * line_stride) + n % Width * tap_stride);
    };
    typename R::State states[vectors];
    const auto add_all = [&](bool starts) SW_LAMBDA {
      SW_UNROLL for (int n = 0; n < kTaps; n += R::kFixedPoint ? 2 : 1)
          add_tap(reducer, states, starts && n == 0, tap(n), weights[n], last, tap(min(n + 1, kTaps - 1)));
    };
    if constexpr (Layers == 0) {
      SW_UNROLL for (auto& state : states) state = R::identity();
      for (int64_t layers = *args.layers.count; add_all(false), --layers > 0;) first += layer_stride;
    } else {
      add_all(true);
    }
    writer(reducer, states, dst + i, last);
    if (args.prefetch.fresh_taps > 0) [[unlikely]] {
      writer.template prefetch<vectors>(dst + i, last);
      SW_UNROLL for (int n = 0; n < kTaps; ++n) {
        if (args.prefetch.src != 0 &&
            (n == kTaps - 1 || args.prefetch.fresh_lines * args.prefetch.fresh_taps > 1))
          prefetch_group<R, vectors>(tap(n), last, args.prefetch.src);
      }
    }
  };
  do {
    visit_groups(together, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      // A single accumulator is bound by the latency of its many taps, so several repeats run together.
      if constexpr (kTaps >= 4 && vectors == 1 && std::is_same_v<decltype(last), Part> && kIsa.has_masks &&
                    R::kClamps) {
        for (; is_narrow && left > R::kGroup; left -= R::kGroup) {
          reduce(0, kConstant<R::kGroup>, StridedGroup<Part>{last, taps.regular.src_stride, dst_stride});
          src += R::kGroup * taps.regular.src_stride, dst += R::kGroup * dst_stride;
        }
      }
      // Without masks, it is the loads of a part that are slow, even if that is the whole vector.
      if constexpr (kTaps >= 4 && vectors == 1 && std::is_same_v<decltype(last), Part> && !kIsa.has_masks &&
                    R::kClamps && !R::kWeighs) {
        for (; is_narrow && last.count == R::kStep && left > 2; left -= 2) {
          reduce(0, kConstant<2>, StridedGroup<Whole>{{}, taps.regular.src_stride, dst_stride});
          src += 2 * taps.regular.src_stride, dst += 2 * dst_stride;
        }
      }
      reduce(i, vectors, last);
    });
    src += taps.regular.src_stride, dst += dst_stride;
  } while ((left -= together) > 0);
}

/// Adds taps [begin, end) of an output whose first tap is at `src` and whose weights start at `weights`.
template <class R, int Vectors>
SW_INLINE void add_taps(const R& reducer, typename R::State (&states)[Vectors], const Taps& taps,
                        typename R::Source src, int64_t weights, int64_t begin, int64_t end, auto last,
                        auto&& with_line) {
  constexpr int kAtOnce = R::kFixedPoint ? 2 : 1;
  src += begin * taps.tap_stride;
  weights += begin / kAtOnce * taps.weight_step;
  for (int64_t t = begin; t < end;
       t += kAtOnce, weights += taps.weight_step, src = opaque(src + kAtOnce * taps.tap_stride)) {
    add_tap(reducer, states, false, src, with_line(R::weight(taps, weights)), last,
            t + 1 < end ? src + taps.tap_stride : src);
  }
}

/// An arg-max starts from its first tap, whose label stands if all are -inf.
template <class R, int Vectors>
SW_INLINE void start_group(const R& reducer, typename R::State (&states)[Vectors], typename R::Source src,
                           auto&& first_weight, auto last) {
  if constexpr (R::kIsArgMax) {
    add_tap(reducer, states, true, src, first_weight(), last);
  } else if constexpr (R::kFixedPoint) {
    SW_UNROLL for (auto& state : states) reducer.start(state);
  } else {
    SW_UNROLL for (auto& state : states) state = R::identity();
  }
}

}  // namespace
}  // namespace stridewise::impl::window
