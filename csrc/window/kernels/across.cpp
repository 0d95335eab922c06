// Window kernels whose lanes lie across the axis that they filter: the channels of a pixel, or a whole row.
// Every lane has the same taps, so the tables are scalars and the loads are plain.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// What the kernels do to the states of one output.
template <class R>
class Finisher {
 public:
  SW_INLINE Finisher(const PassArgs& args, int64_t plane, double line_divisor = 1)
      : divides_(R::kDivides && args.division.applies),
        shared_(divides_ ? plane_divisor(args.division, plane) * line_divisor : 0),
        clamp_(args.clamp) {}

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
    clamp_all<R>(clamp_, states);
    in_group<Vectors>(last,
                      [&](int v, auto part) SW_LAMBDA { reducer.write(to + v * R::kStep, states[v], part); });
  }

 private:
  bool divides_;
  double shared_;
  const Clamp& clamp_;
  Vec<typename R::Lane> divisor_{};
};

/// Joins one tap to a group of states, or starts them with it. Fixed point takes `next` too.
template <bool Starts, class R, int Vectors>
SW_INLINE void add_tap(const R& reducer, typename R::State (&states)[Vectors], typename R::Source from,
                       auto weight, auto last, typename R::Source next = {}) {
  in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
    if constexpr (R::kFixedPoint) {
      if (Starts) states[v] = reducer.start();
      R::add_pair(states[v], from + v * R::kStep, next + v * R::kStep, weight, part);
    } else {
      const auto x = reducer.read(from + v * R::kStep, part);
      states[v] = Starts ? R::term(x, weight) : R::join(states[v], x, weight);
    }
  });
}

/// Calls body(pieces, is_narrow), where pieces(visit) calls visit(offset, vectors, last) for each group of
/// vectors in `length` elements. A narrow pixel is one group, whose size is then known outside the loop over
/// the pixels.
template <class R, int Group = R::kGroup, int Narrow = R::kFixedPoint ? 0 : min(Group, 2)>
SW_INLINE void with_pieces(int64_t length, auto&& body) {
  if constexpr (Narrow > 0) {
    if (length <= Narrow * R::kStep) {
      return with_constant<Narrow>((length + R::kStep - 1) / R::kStep, [&](auto vectors) SW_LAMBDA {
        const Part last = first_lanes(static_cast<int>(length) - (vectors - 1) * R::kStep);
        body([&](auto&& visit) SW_LAMBDA { visit(int64_t{0}, vectors, last); }, true);
      });
    }
  }
  const int64_t grouped = length / (Group * R::kStep) * Group * R::kStep,
                whole = length / R::kStep * R::kStep;
  const Part last = first_lanes(static_cast<int>(length - whole));
  body(
      [&](auto&& visit) SW_LAMBDA {
        int64_t i = 0;
        for (; i < grouped; i += Group * R::kStep) visit(i, kConstant<Group>, Whole{});
        if (grouped == length) return;
        for (; Group > 1 && i < whole; i += R::kStep) visit(i, kConstant<1>, Whole{});
        if (whole != length) visit(whole, kConstant<1>, last);
      },
      false);
}

/// How many outputs are made with number o: all of its phase if it is among the first regular ones.
SW_INLINE int64_t repeats_of(const Taps& taps, int64_t o) {
  return o >= taps.regular.begin && o < taps.regular.begin + taps.regular.period ? taps.regular.count : 1;
}

SW_INLINE int64_t next_output(const Taps& taps, int64_t o) {
  const auto& [begin, period, count, src_stride] = taps.regular;
  return o + 1 == begin + period ? begin + period * count : o + 1;
}

/// Output o and its repeats: pixels or rows, of Layers x Lines x Width taps, whose weights stay in registers.
template <int Layers, int Lines, int Width, class R>
SW_INLINE void reduce_few(const R& reducer, Finisher<R>& finish, const PassArgs& args, auto&& pieces,
                          int64_t o, typename R::Source src, typename R::Target dst, auto&& weight_of) {
  constexpr int kTaps = Layers * Lines * Width;
  const Taps& taps = args.taps;
  decltype(weight_of(0, 0)) weights[kTaps];
  SW_UNROLL for (int n = 0; n < kTaps; ++n) weights[n] = weight_of(n / Width, n % Width);
  finish.start(taps, o);
  const int64_t line_stride = args.lines.tap_stride, tap_stride = taps.tap_stride;
  const int64_t layer_stride = args.layers.tap_stride, dst_stride = taps.regular.period * taps.dst_stride;
  src += taps.first[o] * taps.src_stride, dst += o * taps.dst_stride;
  int64_t left = repeats_of(taps, o);
  do {
    pieces([&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      const auto tap = [&](int n) SW_LAMBDA {
        const auto layer = opaque(src + i + n / Width / Lines * layer_stride);
        return opaque(opaque(layer + n / Width % Lines * line_stride) + n % Width * tap_stride);
      };
      typename R::State states[vectors];
      unroll<kTaps>([&](auto n) SW_LAMBDA {
        if (!R::kFixedPoint || n % 2 == 0)
          add_tap<n == 0>(reducer, states, tap(n), weights[n], last, tap(min(n + 1, kTaps - 1)));
      });
      finish(reducer, states, dst + i, last);
      if (args.prefetch.fresh_taps > 0) [[unlikely]] {
        constexpr int kElements = vectors * R::kStep;
        prefetch_past<kElements>(dst + i, args.prefetch.dst);
        SW_UNROLL for (int n = 0; n < kTaps; ++n) {
          if (args.prefetch.src != 0 && (n == kTaps - 1 || args.prefetch.fresh_taps > 1))
            prefetch_past<kElements>(tap(n), args.prefetch.src);
        }
      }
    });
    src += taps.regular.src_stride, dst += dst_stride;
  } while (--left > 0);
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
    add_tap<false>(reducer, states, src, with_line(R::weight(taps, weights)), last,
                   t + 1 < end ? src + taps.tap_stride : src);
  }
}

/// An arg-max starts from its first tap, whose label stands if all are -inf.
template <class R, int Vectors>
SW_INLINE void start_group(const R& reducer, typename R::State (&states)[Vectors], typename R::Source src,
                           auto&& first_weight, auto last) {
  if constexpr (R::kRecords) {
    add_tap<true>(reducer, states, src, first_weight(), last);
  } else if constexpr (R::kFixedPoint) {
    SW_UNROLL for (auto& state : states) state = reducer.start();
  } else {
    SW_UNROLL for (auto& state : states) state = R::identity();
  }
}

template <class R>
SW_INLINE auto line_weight(const PassArgs& args, int64_t y, int64_t layer, int64_t line) {
  const Taps &layers = args.layers, &lines = args.lines;
  return R::combine(R::weight(layers, *layers.weights_at + layer * layers.weight_step),
                    R::weight(lines, lines.weights_at[y] + line * lines.weight_step));
}

/// Outputs [x, end) in row y of `pixels`, with any number of taps.
template <class R>
[[gnu::noinline]] void any_pixels(const PassArgs& args, int64_t plane, int64_t y, int64_t x, int64_t end) {
  const Taps lines = args.lines, taps = args.taps;
  const int64_t length = args.length;
  const Prefetch ahead = args.prefetch;
  const R reducer(args);
  Finisher<R> finish(args, plane, R::kDivides && lines.divisors ? lines.divisors[y] : 1);
  const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
  const int64_t line_count = lines.count[y], layer_count = *args.layers.count;
  for (auto dst = target_of<R>(args, plane) + y * lines.dst_stride + x * taps.dst_stride; x < end;
       ++x, dst += taps.dst_stride) {
    const int64_t count = taps.count[x], weights = taps.weights_at[x];
    const auto src = row + taps.first[x] * taps.src_stride;
    finish.start(taps, x);
    for_each_group<R::kStep, R::kGroup>(length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      typename R::State states[vectors];
      if (ahead.dst != 0) prefetch_past<vectors * R::kStep>(dst + i, ahead.dst);
      start_group(
          reducer, states, src + i,
          [&]() SW_LAMBDA { return R::combine(line_weight<R>(args, y, 0, 0), R::weight(taps, weights)); },
          last);
      for (int64_t layer = 0; layer < layer_count; ++layer) {
        auto line = src + i + layer * args.layers.tap_stride;
        for (int64_t l = 0; l < line_count; ++l, line += lines.tap_stride) {
          const auto of_line = line_weight<R>(args, y, layer, l);
          // Lines come in bursts, which memory's prefetchers do not follow.
          for (int64_t t = 0; ahead.src != 0 && ahead.fresh_taps > kMostUnrolledTaps && t < count; ++t)
            prefetch_past<vectors * R::kStep>(line + t * taps.tap_stride,
                                              2 * count * taps.tap_stride * int64_t{sizeof *src});
          add_taps(reducer, states, taps, line, weights, 0, count, last,
                   [&](auto weight) SW_LAMBDA { return R::combine(of_line, weight); });
        }
      }
      finish(reducer, states, dst + i, last);
    });
  }
}

/// Rows of `pixels` from y on, for as long as they have `Lines` source rows. Returns the next. Most windows
/// are square, but for the gradient of halving.
template <class R, int Lines, int Layers = 1>
[[gnu::noinline]] int64_t square_pixels(const PassArgs& given, int64_t plane, int64_t y) {
  const PassArgs args = given;
  const Taps &lines = args.lines, &taps = args.taps;
  const R reducer(args);
  with_pieces<R>(args.length, [&](auto&& pieces, bool /*is_narrow*/) SW_LAMBDA {
    do {
      Finisher<R> finish(args, plane, R::kDivides && lines.divisors ? lines.divisors[y] : 1);
      decltype(R::weight(lines, 0)) line_weights[Layers * Lines];
      SW_UNROLL for (int l = 0; l < Layers * Lines; ++l) line_weights[l] =
          line_weight<R>(args, y, l / Lines, l % Lines);
      const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
      const auto dst = target_of<R>(args, plane) + y * lines.dst_stride;
      for (int64_t x = 0; x < taps.outputs; x = next_output(taps, x)) {
        const auto few = [&](auto width) SW_LAMBDA {
          reduce_few<Layers, Lines, width>(
              reducer, finish, args, pieces, x, row, dst, [&](int l, int t) SW_LAMBDA {
                return R::combine(line_weights[l],
                                  R::weight(taps, taps.weights_at[x] + t * taps.weight_step));
              });
        };
        constexpr int kOther = R::kMayBeEmpty && Layers == 1 && Lines <= 2 ? 3 - Lines : Lines;
        if (R::kOneTap || taps.count[x] == Lines) [[likely]] {
          few(kConstant<Lines>);
        } else if (kOther != Lines && taps.count[x] == kOther) {
          few(kConstant<kOther>);
        } else {
          for (int64_t o = x, left = repeats_of(taps, x); left > 0; --left, o += taps.regular.period) {
            if (R::kMayBeEmpty && taps.count[x] == 0) {
              clear_row<R>(dst + o * taps.dst_stride, args.length, args.prefetch.dst);
            } else {
              any_pixels<R>(given, plane, y, o, o + 1);
            }
          }
        }
      }
    } while (++y < lines.outputs && lines.count[y] == Lines);
  });
  return y;
}

/// A row of `pixels` in a picture that grows. Source pixels stay in registers while the outputs between them
/// are made.
template <class R, int Lines, int Width>
[[gnu::noinline]] void grow_pixels(const PassArgs& given, int64_t plane, int64_t y) {
  using State = typename R::State;
  const PassArgs args = given;
  const Taps &lines = args.lines, &taps = args.taps;
  const R reducer(args);
  decltype(R::weight(lines, 0)) line_weights[Lines];
  SW_UNROLL for (int l = 0; l < Lines; ++l) line_weights[l] = line_weight<R>(args, y, 0, l);
  const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
  const auto dst_row = target_of<R>(args, plane) + y * lines.dst_stride;
  const Finisher<R> finish(args, plane);
  constexpr int kGroup = kRegisters / 4 / max(Width, 2);
  with_pieces<R, kGroup, kGroup>(args.length, [&](auto&& pieces, bool is_narrow) SW_LAMBDA {
    State columns[Width][kGroup];
    SW_UNROLL for (auto& column : columns) SW_UNROLL for (State& state : column) state = State{};
    int64_t held = -2;
    for (int64_t x = 0, end = 0; x < taps.outputs; x = end) {
      end = end_of_run(taps, x, taps.outputs);
      if (!R::kOneTap && taps.count[x] != Width) [[unlikely]] {
        any_pixels<R>(given, plane, y, x, end);
        continue;
      }
      const auto src = row + taps.first[x] * taps.src_stride;
      pieces([&](int64_t i, auto vectors, auto last) SW_LAMBDA {
        const auto fill = [&](int t) SW_LAMBDA {
          State column[vectors];
          unroll<Lines>([&](auto l) SW_LAMBDA {
            add_tap<l == 0>(reducer, column, opaque(src + i + t * taps.tap_stride + l * lines.tap_stride),
                            line_weights[l], last);
          });
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) columns[t][v] = column[v];
        };
        if (is_narrow && taps.first[x] == held + 1) {
          SW_UNROLL for (int t = 1; t < Width; ++t) SW_UNROLL for (int v = 0; v < vectors.value; ++v)
              columns[t - 1][v] = columns[t][v];
        } else {
          SW_UNROLL for (int t = 0; t < Width - 1; ++t) fill(t);
        }
        fill(Width - 1);
        held = taps.first[x];
        auto dst = dst_row + x * taps.dst_stride + i;
        int64_t o = x;
        do {
          decltype(R::weight(taps, 0)) weights[Width];
          SW_UNROLL for (int t = 0; t < Width; ++t) weights[t] =
              R::weight(taps, taps.weights_at[o] + t * taps.weight_step);
          State states[vectors];
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
            states[v] = R::term(columns[0][v], weights[0]);
            SW_UNROLL for (int t = 1; t < Width; ++t) states[v] =
                R::join(states[v], columns[t][v], weights[t]);
          }
          finish(reducer, states, dst, last);
          if (args.prefetch.dst != 0) [[unlikely]]
            prefetch_past<vectors * R::kStep>(dst, args.prefetch.dst);
          dst += taps.dst_stride;
        } while (++o < end);
      });
    }
  });
}

/// For nearest, linear and cubic.
template <class R>
SW_INLINE auto find_growth(int64_t lines, int64_t width) -> void (*)(const PassArgs&, int64_t, int64_t) {
  if constexpr (R::kOneTap) {
    return grow_pixels<R, 1, 1>;
  } else {
    if (width == 2 && (lines == 1 || lines == 2))
      return lines == 1 ? grow_pixels<R, 1, 2> : grow_pixels<R, 2, 2>;
    return width == 4 && lines == 4 ? grow_pixels<R, 4, 4> : nullptr;
  }
}

/// Two or three axes in one pass, with a pixel's channels in the lanes.
template <class R>
void pixels(const PassArgs& args) {
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < args.lines.outputs; ++y) {
      const int64_t lines = args.lines.count[y], width = args.taps.most;
      if (R::kMayBeEmpty && lines == 0 && args.taps.dst_stride == args.length) {
        clear_row<R>(target_of<R>(args, plane) + y * args.lines.dst_stride, args.taps.outputs * args.length,
                     args.prefetch.dst);
        continue;
      }
      if (!R::kOneTap && *args.layers.count != 1) {
        if constexpr (R::kMostUnrolled == kMostUnrolledTaps) {
          if (*args.layers.count == 2 && lines == 2 && width == 2) {
            y = square_pixels<R, 2, 2>(args, plane, y) - 1;
            continue;
          }
        }
        any_pixels<R>(args, plane, y, 0, args.taps.outputs);
        continue;
      }
      if constexpr (kMayGrow<R> && R::kMostUnrolled > 0) {
        // Memory takes stores best in order, and growth writes wide pixels a part at a time.
        const bool is_in_order = args.prefetch.dst == 0 || args.length <= 4 * R::kStep;
        if (const auto grow = find_growth<R>(lines, width);
            grow && is_in_order && (R::kOneTap || args.taps.are_mostly_full) &&
            args.taps.outputs > args.taps.first[args.taps.outputs - 1] - args.taps.first[0] + width + 2) {
          grow(args, plane, y);
          continue;
        }
      }
      unrolled_or_looped<min(R::kMostUnrolled, 3)>(
          (width == lines && args.taps.are_mostly_full) || (R::kMayBeEmpty && width == 2 && lines <= 2)
              ? lines
              : 0,
          [&](auto count) SW_LAMBDA { y = square_pixels<R, count>(args, plane, y) - 1; },
          [&]() SW_LAMBDA { any_pixels<R>(args, plane, y, 0, args.taps.outputs); });
    }
  }
}

/// One output of `rows`. Memory's prefetchers follow only so many streams, so a long window over rows that
/// are not in cache is taken a few rows at a time.
template <class R>
[[gnu::noinline]] void in_blocks(const PassArgs& args, const Finisher<R>& finish, int64_t o,
                                 typename R::Source src, typename R::Target dst) {
  using State = typename R::State;
  constexpr int64_t kSegment = kPartialSumBytes / sizeof(State) * R::kStep;
  const Taps taps = args.taps;
  const R reducer(args);
  const int64_t count = taps.count[o], weights = taps.weights_at[o],
                ahead = kRowsInBlock * taps.tap_stride * static_cast<int64_t>(sizeof *src);
  for (int64_t at = 0; at < args.length; at += kSegment) {
    for (int64_t begin = 0; begin < count; begin += kRowsInBlock) {
      const int64_t end = min(begin + kRowsInBlock, count), length = min(args.length - at, kSegment);
      const auto add = [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
        State states[vectors];
        State* const kept = static_cast<State*>(args.scratch) + static_cast<uint64_t>(i) / R::kStep;
        start_group(
            reducer, states, src + at + i, [&]() SW_LAMBDA { return R::weight(taps, weights); }, last);
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) states[v] = begin > 0 ? kept[v] : states[v];
        for (int64_t t = begin; t < end && args.prefetch.src != 0; ++t)
          prefetch_past<vectors * R::kStep>(src + at + i + t * taps.tap_stride, ahead);
        add_taps(reducer, states, taps, src + at + i, weights, begin, end, last,
                 [](auto weight) SW_LAMBDA { return weight; });
        if (end == count) return finish(reducer, states, dst + at + i, last);
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) kept[v] = states[v];
      };
      int64_t i = 0;
      for (; i + R::kGroup * R::kStep <= length; i += R::kGroup * R::kStep)
        add(i, kConstant<R::kGroup>, Whole{});
      for (; i < length; i += R::kStep)
        add(i, kConstant<1>, first_lanes(static_cast<int>(min<int64_t>(length - i, R::kStep))));
    }
  }
}

/// Outputs [o, end) of `rows`, with any number of taps.
template <class R>
[[gnu::noinline]] void any_rows(const PassArgs& args, int64_t plane, int64_t o, int64_t end) {
  const Taps taps = args.taps;
  const Prefetch ahead = args.prefetch;
  const int64_t length = args.length;
  const R reducer(args);
  Finisher<R> finish(args, plane);
  const auto source = source_of<R>(args, plane, taps);
  for (auto dst = target_of<R>(args, plane) + o * taps.dst_stride; o < end; ++o, dst += taps.dst_stride) {
    const int64_t count = taps.count[o], weights = taps.weights_at[o];
    const auto src = source + taps.first[o] * taps.src_stride;
    finish.start(taps, o);
    if (count > kMostStreams && (ahead.src != 0 || taps.outputs == 1) && length > 4 * R::kGroup * R::kStep)
        [[unlikely]] {
      in_blocks<R>(args, Finisher<R>(finish), o, src, dst);
      continue;
    }
    for_each_group<R::kStep, R::kGroup>(length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      typename R::State states[vectors];
      start_group(reducer, states, src + i, [&]() SW_LAMBDA { return R::weight(taps, weights); }, last);
      add_taps(reducer, states, taps, src + i, weights, 0, count, last,
               [](auto weight) SW_LAMBDA { return weight; });
      finish(reducer, states, dst + i, last);
      if (ahead.fresh_taps == 0) [[likely]]
        return;
      prefetch_past<vectors * R::kStep>(dst + i, ahead.dst);
      for (int64_t t = max<int64_t>(count - ahead.fresh_taps, 0); t < count && ahead.src != 0; ++t) {
        prefetch_past<vectors * R::kStep>(src + i + t * taps.tap_stride, ahead.src);
      }
    });
  }
}

/// Outputs from o on, for as long as they have `Width` taps. Returns the next.
template <class R, int Width>
[[gnu::noinline]] int64_t short_rows(const PassArgs& given, int64_t plane, int64_t o) {
  const PassArgs args = given;
  const Taps& taps = args.taps;
  const R reducer(args);
  Finisher<R> finish(args, plane);
  const auto src = source_of<R>(args, plane, taps);
  const auto dst = target_of<R>(args, plane);
  with_pieces<R>(args.length, [&](auto&& pieces, bool /*is_narrow*/) SW_LAMBDA {
    do {
      reduce_few<1, 1, Width>(reducer, finish, args, pieces, o, src, dst, [&](int /*line*/, int t) SW_LAMBDA {
        return R::weight(taps, taps.weights_at[o] + (R::kFixedPoint ? t / 2 : t * taps.weight_step));
      });
    } while ((o = next_output(taps, o)) < taps.outputs && (R::kOneTap || taps.count[o] == Width));
  });
  return o;
}

/// One axis. Where counts vary, only long rows repay a call for each run of outputs.
template <class R>
void rows(const PassArgs& args) {
  const Taps& taps = args.taps;
  const bool unrolls =
      taps.most <= R::kMostUnrolled && (taps.are_mostly_full || args.length >= 16 * R::kStep);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t o = 0; o < taps.outputs;) {
      unrolled_or_looped<R::kMostUnrolled>(
          unrolls ? taps.count[o] : 0,
          [&](auto count) SW_LAMBDA { o = short_rows<R, count>(args, plane, o); },
          [&]() SW_LAMBDA {
            const int64_t end = unrolls ? o + 1 : taps.outputs;
            any_rows<R>(args, plane, o, end);
            o = end;
          });
    }
  }
}

/// One axis, in a time that does not depend on the window's length (van Herk; Gil and Werman). A window is
/// cut at `split`: what lies before comes from a table of suffixes, and what lies after from a running
/// prefix. When a window starts past the split, its end becomes the next. Nothing is ever taken out of a sum.
template <class R>
void van_herk(const PassArgs& given) {
  using State = typename R::State;
  const PassArgs args = given;
  const Taps& taps = args.taps;
  const R reducer(args);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    Finisher<R> finish(args, plane);
    for_each_group<R::kStep, R::kGroup>(args.length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      auto* const suffixes = static_cast<State(*)[vectors]>(args.scratch);
      const auto src = source_of<R>(args, plane, taps) + i;
      auto dst = target_of<R>(args, plane) + i;
      State prefix[vectors] = {}, states[vectors];
      for (int64_t o = 0, split = INT64_MIN, reached = 0; o < taps.outputs; ++o, dst += taps.dst_stride) {
        const int64_t first = taps.first[o], end = first + taps.count[o];
        // A weight belongs to a position. A label counts from position 0 until the result is known.
        const int64_t origin = taps.weights_at[o] - first * taps.weight_step;
        const auto for_each_term = [&](int64_t position, auto&& body) SW_LAMBDA {
          const auto from = opaque(src + position * taps.src_stride);
          const auto weight = R::weight(taps, (R::kRecords ? 0 : origin) + position * taps.weight_step);
          in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
            body(v, R::term(reducer.read(from + v * R::kStep, part), weight));
          });
          // The walk is against the grain of memory, so it asks for what a later walk will read.
          if (args.prefetch.src != 0) prefetch_past<vectors * R::kStep>(from, 2 * vectors * kBytes);
        };
        if (first >= split) {
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) suffixes[0][v] = prefix[v] = states[v] =
              R::identity();
          for (int64_t position = reached = split = end; position-- > first;) {
            for_each_term(position, [&](int v, State term) SW_LAMBDA {
              suffixes[end - position][v] = states[v] = R::merge(term, states[v]);
            });
          }
        }
        for (; reached < end; ++reached) {
          for_each_term(reached, [&](int v, State term) SW_LAMBDA { prefix[v] = R::merge(prefix[v], term); });
        }
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
          states[v] = R::merge(suffixes[split - first][v], prefix[v]);
          if constexpr (R::kRecords) states[v] = R::term(states[v], R::weight(taps, origin));
        }
        finish.start(taps, o);
        finish(reducer, states, dst, last);
      }
    });
  }
}

template <class R>
KernelFunction any_of(KernelId kernel) {
  return kernel == KernelId::rows ? rows<R> : kernel == KernelId::pixels ? pixels<R> : van_herk<R>;
}

template <class In, class T, class Out>
using AnySum = Sum<In, T, Out>;

/// In f32, `pixels` converts at both ends, and the kernels for one axis at either.
template <template <class, class, class> class R, class... Narrow>
KernelFunction in_floats(const Signature& s) {
  return among<Narrow...>(s.reads == s.lanes ? s.writes : s.reads, [&]<class T>(T) -> KernelFunction {
    if (s.kernel == KernelId::pixels) return s.reads == s.writes ? pixels<R<T, float, T>> : nullptr;
    if (s.reads == s.lanes) return s.kernel == KernelId::rows ? rows<R<float, float, T>> : nullptr;
    if (s.writes != s.lanes) return nullptr;
    return s.kernel == KernelId::rows ? rows<R<T, float, float>> : van_herk<R<T, float, float>>;
  });
}

KernelFunction in_shorts(const Signature& s) {
  const bool reads_bytes = s.reads == data_type::u8, writes_bytes = s.writes == data_type::u8;
  if (s.kernel == KernelId::van_herk)
    return reads_bytes && !writes_bytes ? van_herk<ShortSum<uint8_t, uint16_t>> : nullptr;
  if (s.kernel == KernelId::pixels)
    return reads_bytes && writes_bytes ? pixels<ShortSum<uint8_t, uint8_t>> : nullptr;
  if (reads_bytes) return writes_bytes ? nullptr : rows<ShortSum<uint8_t, uint16_t>>;
  return writes_bytes ? rows<ShortSum<uint16_t, uint8_t>> : nullptr;
}

KernelFunction find(const Signature& s) {
  const bool converts = s.reads != s.lanes || s.writes != s.lanes;
  switch (s.reduction) {
    case Reduction::sum:
      if (s.lanes == data_type::u16) return in_shorts(s);
      if (s.lanes == data_type::f32 && !converts)
        return with_float_sum(s, [&]<class R>(std::type_identity<R>) { return any_of<R>(s.kernel); });
      if (s.lanes == data_type::f32)
        return in_floats<AnySum, uint8_t, int8_t, uint16_t, int16_t, Half, BFloat>(s);
      if (!converts) return any_of<Sum<double, double, double>>(s.kernel);
      if (s.kernel != KernelId::rows || s.writes != s.lanes) return nullptr;
      return among<uint8_t, int8_t, uint16_t, int16_t, int32_t, Half, BFloat, float>(
          s.reads, []<class T>(T) { return rows<Sum<T, double, double>>; });
    case Reduction::max:
      if (converts) return s.lanes == data_type::f32 ? in_floats<Max, Half, BFloat>(s) : nullptr;
      if (s.lanes == data_type::f32)
        return float_max<[]<class R>(std::type_identity<R>, KernelId id) { return any_of<R>(id); }>(s.kernel);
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
