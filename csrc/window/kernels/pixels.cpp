// Two or three axes in one pass, with no intermediate buffer. Lanes are the channels of one output pixel,
// with an accumulator for each of a few vectors. A tap is a plain load, and its weight is a broadcast product
// of the axes' weights.
//
// `square_pixels` unrolls small windows and keeps their weights in registers. `sliding_pixels` keeps source
// pixels there instead. `two_tap_pixels` has the least to set up for each pixel. `any_pixels` loops over any
// window.
#include "window/kernels/wide_windows.hpp"

namespace stridewise::impl::window {
namespace {

/// One plane, or with `is_pair` the next one too.
struct PlaneOrPair {
  int64_t plane;
  bool is_pair;
};

/// The stretch of a row of results that `sliding_pixels` finishes before it moves on.
constexpr int64_t kStretchBytes = 16 << 10;
/// In elements. Narrow vectors would store a pixel from this width on in many parts, which is slow where
/// memory sets the pace.
constexpr int64_t kPixelInManyParts = 160;
/// In elements. A row of such pixels is quicker to make again than to copy.
constexpr int64_t kPixelMadeAgain = 128;

template <class R>
SW_INLINE auto line_weight(const PassArgs& args, int64_t y, int64_t layer, int64_t line) {
  const Taps &layers = args.layers, &lines = args.lines;
  return R::combine(R::weight(layers, *layers.weights_at + layer * layers.weight_step),
                    R::weight(lines, lines.weights_at[y] + line * lines.weight_step));
}

/// Outputs [x, end) in row y of `pixels`, with any number of taps, in one plane or in a group of them.
template <class R>
[[gnu::noinline]] void any_pixels(const PassArgs& args, int64_t plane, int64_t y, int64_t x, int64_t end,
                                  bool is_group = false) {
  const Taps lines = args.lines, taps = args.taps;
  const int64_t length = args.length;
  const Prefetch ahead = args.prefetch;
  const R reducer(args);
  AcrossWriter<R> writer(args, plane, R::kDivides && lines.divisors ? lines.divisors[y] : 1);
  const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
  const int64_t line_count = lines.count[y], layer_count = *args.layers.count;
  [[maybe_unused]] const bool tries_wide =
      kIsa.has_masks ? !is_group : length >= R::kStep && length <= kLongestOverlappedPixel;
  // Narrow pixels with a period go in groups too: one phase of several periods at a time.
  const int64_t period = taps.regular.period,
                regular_end = min(end, taps.regular.begin + period * taps.regular.count);
  Planes periods{};
  periods.src_stride = taps.regular.src_stride, periods.dst_stride = period * taps.dst_stride;
  for (int64_t phases_left = 0; x < end;) {
    if (kGroupsNarrowPixels<R> && period > 1 && !is_group && phases_left == 0 && x >= taps.regular.begin &&
        x + R::kGroup * period <= regular_end)
      phases_left = period;
    const auto dst = target_of<R>(args, plane) + y * lines.dst_stride + x * taps.dst_stride;
    const int64_t count = taps.count[x], weights = taps.weights_at[x];
    const auto src = row + taps.first[x] * taps.src_stride;
    writer.start(taps, x);
    if constexpr (kHasWideWindows<R>) {
      const WideWindow window{{layer_count, args.layers.tap_stride},
                              {line_count, lines.tap_stride},
                              {count, taps.tap_stride},
                              writer.divisor()};
      if (const int64_t made =
              !tries_wide || phases_left > 0 ? 0 : try_wide_windows<R>(args, window, src, dst, x, end);
          made > 0) {
        x += made;
        continue;
      }
    }
    x += in_any_groups<R>(
        taps, length, x, end,
        is_group          ? &args.planes
        : phases_left > 0 ? &periods
                          : nullptr,
        [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
          typename R::State states[vectors];
          writer.template prefetch<vectors>(dst + i, last);
          start_group(
              reducer, states, src + i,
              [&]() SW_LAMBDA { return R::combine(line_weight<R>(args, y, 0, 0), R::weight(taps, weights)); },
              last);
          for (int64_t layer = 0; layer < layer_count; ++layer) {
            auto line = src + i + layer * args.layers.tap_stride;
            for (int64_t l = 0; l < line_count; ++l, line += lines.tap_stride) {
              const auto of_line = line_weight<R>(args, y, layer, l);
              if (ahead.src != 0 && l >= line_count - ahead.fresh_lines) {
                for (int64_t t = max<int64_t>(count - ahead.fresh_taps, 0); t < count; ++t)
                  prefetch_group<R, vectors>(line + t * taps.tap_stride, last, ahead.src);
              }
              add_taps(reducer, states, taps, line, weights, 0, count, last,
                       [&](auto weight) SW_LAMBDA { return R::combine(of_line, weight); });
            }
          }
          writer(reducer, states, dst + i, last);
        });
    if (phases_left > 0 && --phases_left == 0) x += (R::kGroup - 1) * period;
  }
}

template <class R>
SW_INLINE void any_pixels(const PassArgs& args, PlaneOrPair planes, int64_t y, int64_t x, int64_t end) {
  for (int64_t p = 0; p <= int64_t{planes.is_pair}; ++p) any_pixels<R>(args, planes.plane + p, y, x, end);
}

/// Clears output x of a row, which has no taps, with its repeats, and with the next outputs that are like it.
/// Returns the last of those.
template <class R>
[[gnu::noinline]] int64_t clear_pixels(const PassArgs& args, typename R::Target row, int64_t x,
                                       bool is_pair) {
  const Taps& taps = args.taps;
  const auto& [begin, period, count, src_stride] = taps.regular;
  const int64_t limit = taps.dst_stride != args.length ? x
                        : x < begin                    ? begin
                        : x < begin + period           ? begin + period
                                                       : taps.outputs;
  int64_t end = x + 1;
  while (end < limit && taps.count[end] == 0) ++end;
  for (int64_t p = 0; p <= int64_t{is_pair}; ++p)
    clear_row<R>(row + p * args.planes.dst_stride + x * taps.dst_stride, (end - x) * args.length,
                 args.prefetch, repeats_of(taps, x), period * taps.dst_stride);
  return end - 1;
}

/// Up to this side, windows that are nearly square are unrolled too: those at the edges of a mean, and in the
/// gradient of an odd window at a stride of 2.
template <class R>
inline constexpr int kMostMixed = [] {
  if (!R::kMayBeEmpty || !std::is_same_v<typename R::Target, float*>) return 0;
  const bool is_common = R::kMostUnrolled >= 3 && !R::kWeighs;
  return is_common && kIsa.has_masks ? 3 : 2;
}();

/// Whether a lone line of three taps is unrolled too, as in the gradient of a signal's maxima of five.
template <class R>
inline constexpr bool kUnrollsLongLine = !kIsa.has_masks && R::kMostUnrolled == 3 && kMostMixed<R> > 0;

/// Windows of up to 2 x 2 weighted taps, as in linear resizing, on pixels of at least a cache line. The
/// height goes first, so that no weights are multiplied. Prefetches would only slow narrow vectors.
template <class R>
[[gnu::noinline]] void two_tap_pixels(const PassArgs& args, int64_t plane, int64_t y, int64_t end) {
  const Taps lines = args.lines, taps = args.taps;
  const R reducer(args);
  const AcrossWriter<R> writer(args, plane);
  const int64_t length = args.length;
  constexpr int kInLine = 64 / kBytes, kLine = kInLine * R::kStep;
  for (; y < end; ++y) {
    const bool has_lower = lines.count[y] == 2;
    const auto upper = line_weight<R>(args, y, 0, 0), lower = line_weight<R>(args, y, 0, has_lower);
    const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
    auto dst = target_of<R>(args, plane) + y * lines.dst_stride;
    const int64_t ahead = kIsa.has_masks ? source_ahead<R>(args, y) : 0;
    for (int64_t x = 0; x < taps.outputs; ++x, dst += taps.dst_stride) {
      const auto make = [&](auto height, auto width) SW_LAMBDA {
        const auto left = R::weight(taps, taps.weights_at[x]),
                   right = R::weight(taps, taps.weights_at[x] + width - 1);
        const auto a = row + taps.first[x] * taps.src_stride, b = opaque(a + (width - 1) * taps.tap_stride),
                   c = opaque(a + (height - 1) * lines.tap_stride),
                   d = opaque(b + (height - 1) * lines.tap_stride);
        const auto line_of_cache = [&](int64_t i) SW_LAMBDA {
          typename R::State states[kInLine];
          SW_UNROLL for (int v = 0; v < kInLine; ++v) {
            const int64_t at = i + v * R::kStep;
            const auto column = [&](auto top, auto bottom) SW_LAMBDA {
              const auto sum = R::term(reducer.read(top + at, Whole{}), upper);
              return height == 1 ? sum : R::join(sum, reducer.read(bottom + at, Whole{}), lower);
            };
            states[v] = R::term(column(a, c), left);
            if (width == 2) states[v] = R::join(states[v], column(b, d), right);
          }
          writer(reducer, states, dst + i, Whole{});
          if (ahead == 0) [[likely]]
            return;
          prefetch_past<1>(a + i, ahead), prefetch_past<1>(b + i, ahead), prefetch_past<1>(c + i, ahead),
              prefetch_past<1>(d + i, ahead);
        };
        for (int64_t i = 0; i < length - kLine; i += kLine) line_of_cache(i);
        line_of_cache(length - kLine);
      };
      // At some ratios, such as 5 to 3, a third of the outputs lie on a source pixel and have one tap.
      if (taps.count[x] == 2 && has_lower) [[likely]] {
        make(kConstant<2>, kConstant<2>);
      } else if (!R::kClamps && taps.count[x] == 2) {
        make(kConstant<1>, kConstant<2>);
      } else if (taps.count[x] == 0) {
        any_pixels<R>(args, plane, y, x, x + 1);
      } else {
        make(1 + has_lower, taps.count[x]);
      }
    }
  }
}

/// A row of nearest resizing, on pixels of several narrow vectors. Its stores are in order, and a load costs
/// nothing beside them.
template <class R>
[[gnu::noinline]] void copied_pixels(const PassArgs& args, int64_t plane, int64_t y) {
  const Taps taps = args.taps;
  const int64_t last = args.length - R::kStep, src_ahead = args.prefetch.src, dst_ahead = args.prefetch.dst;
  const auto row =
      source_of<R>(args, plane, taps) + (args.lines.first[y] - args.lines.origin) * args.lines.src_stride;
  auto dst = target_of<R>(args, plane) + y * args.lines.dst_stride;
  const auto copy_all = [&](bool prefetches, auto&& put) SW_LAMBDA {
    for (int64_t x = 0; x < taps.outputs; ++x, dst += taps.dst_stride) {
      const auto src = row + taps.first[x] * taps.src_stride;
      int64_t i = 0;
      do {
        const auto a = load(src + i), b = load(src + i + R::kStep);
        put(dst + i, a), put(dst + i + R::kStep, b);
        if (prefetches) prefetch_past<1>(src + i, src_ahead), prefetch_past<1>(dst + i, dst_ahead);
      } while ((i += 2 * R::kStep) <= last - R::kStep);
      if (i < last) put(dst + i, load(src + i));
      if (i < last + R::kStep) put(dst + last, load(src + last));
    }
  };
  if constexpr (kMayStream<R>) {
    if (args.prefetch.streams)
      return copy_all(false, [](auto* to, auto value) SW_LAMBDA { stream(to, value); });
  }
  const auto plainly = [](auto* to, auto value) SW_LAMBDA { store(to, value); };
  src_ahead != 0 || dst_ahead != 0 ? copy_all(true, plainly) : copy_all(false, plainly);
}

/// Whether a volume's window with this side loops over its layers, and unrolls each. Means and maxima of bf16
/// do. In f32 that pays only for means of 3 x 3.
template <class R, int Side>
inline constexpr bool kLoopsOverLayers =
    std::is_same_v<typename R::Target, BFloat*>
        ? Side <= R::kMostUnrolled && !R::kWeighs
        : Side == 3 && R::kMostUnrolled == kMostUnrolledTaps && R::kDivides && kIsa.has_masks;

/// Rows of `pixels` from y on, for as long as they have `Lines` source rows. Returns the next.
template <class R, int Lines, int Layers = 1>
[[gnu::noinline]] int64_t square_pixels(const PassArgs& given, PlaneOrPair planes, int64_t y) {
  const int64_t plane = planes.plane;
  const PassArgs args = given;
  const Taps &lines = args.lines, &taps = args.taps;
  const R reducer(args);
  const bool has_run = has_long_run(taps, args.length);
  // With one tap the loop's overhead matters most, so wider pixels take the narrow path too.
  constexpr int kNarrow = Lines == 1 && !kIsa.has_masks ? R::kGroup : min(R::kGroup, 2);
  with_vector_groups<R, R::kGroup, kNarrow>(
      args.length, has_run, planes.is_pair ? &args.planes : nullptr,
      [&](auto&& visit_groups, bool is_narrow) SW_LAMBDA {
        do {
          AcrossWriter<R> writer(args, plane, R::kDivides && lines.divisors ? lines.divisors[y] : 1);
          constexpr int kAllLines = max(Layers, 1) * Lines;
          decltype(R::weight(lines, 0)) line_weights[kAllLines];
          SW_UNROLL for (int l = 0; l < kAllLines; ++l) line_weights[l] =
              line_weight<R>(args, y, l / Lines, l % Lines);
          const auto row =
              source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
          const auto dst = target_of<R>(args, plane) + y * lines.dst_stride;
          for (int64_t x = 0; x < taps.outputs; x = next_output(taps, x)) {
            const auto few = [&](auto width) SW_LAMBDA {
              reduce_unrolled<Layers, Lines, width>(
                  reducer, writer, args, visit_groups, is_narrow, has_run, x, row, dst,
                  [&](int l, int t) SW_LAMBDA {
                    return R::combine(line_weights[l],
                                      R::weight(taps, taps.weights_at[x] + t * taps.weight_step));
                  });
            };
            constexpr int kFewer = Layers == 1 && Lines > 1 && Lines <= kMostMixed<R> ? Lines - 1 : Lines,
                          kMore = Layers == 1 && Lines < kMostMixed<R> ? Lines + 1 : Lines,
                          kMost = Lines == 1 && kUnrollsLongLine<R> ? 3 : kMore;
            if (R::kOneTap || taps.count[x] == Lines) [[likely]] {
              few(kConstant<Lines>);
            } else if (kFewer != Lines && taps.count[x] == kFewer) {
              few(kConstant<kFewer>);
            } else if (kMore != Lines && taps.count[x] == kMore) {
              few(kConstant<kMore>);
            } else if (kMost != kMore && taps.count[x] == kMost) {
              few(kConstant<kMost>);
            } else if (R::kMayBeEmpty && taps.count[x] == 0) {
              x = clear_pixels<R>(given, dst, x, planes.is_pair);
            } else {
              for (int64_t o = x, left = repeats_of(taps, x); left > 0; --left, o += taps.regular.period)
                any_pixels<R>(given, planes, y, o, o + 1);
            }
          }
        } while (++y < lines.outputs && lines.count[y] == Lines);
      });
  return y;
}

/// Computes `Rows` output rows that read the same source rows. Each source column is reduced along the height
/// once, and stays in registers for as long as outputs read it, which is long in upsampling.
template <class R, int Lines, int Width, int Rows = 1>
[[gnu::noinline]] void sliding_pixels(const PassArgs& given, PlaneOrPair planes, int64_t y) {
  const int64_t plane = planes.plane;
  using State = typename R::State;
  const PassArgs args = given;
  const Taps &lines = args.lines, &taps = args.taps;
  const R reducer(args);
  decltype(R::weight(lines, 0)) line_weights[Rows][Lines];
  SW_UNROLL for (int i = 0; i < Rows * Lines; ++i) line_weights[i / Lines][i % Lines] =
      line_weight<R>(args, y + i / Lines, 0, i % Lines);
  const auto row = source_of<R>(args, plane, taps) + (lines.first[y] - lines.origin) * lines.src_stride;
  const auto dst_row = target_of<R>(args, plane) + y * lines.dst_stride;
  const AcrossWriter<R> writer(args, plane);
  // With 16 registers, four vectors push some weights out, and are still a third quicker than two.
  constexpr int kGroup = R::kClamps && Width <= 2 && kIsa.specialises ? 4 : kRegisters / 4 / max(Width, 2);
  // Wide pixels are made a part at a time, so a few at once keep the stores nearly in order.
  const int64_t span = kStretchBytes / sizeof *dst_row / args.length;
  with_vector_groups<R, kGroup, kGroup>(
      args.length, false, planes.is_pair ? &args.planes : nullptr,
      [&](auto&& visit_groups, bool is_narrow) SW_LAMBDA {
        for (int64_t begin = 0, end = 0; begin < taps.outputs; begin = end) {
          end = min(begin + span, taps.outputs);
          visit_groups(1, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
            State columns[Width][Rows][vectors] = {}, states[Rows][vectors];
            const auto for_each_state = [&](auto&& body) SW_LAMBDA {
              SW_UNROLL for (int n = 0; n < Rows * vectors.value; ++n)
                  body(n / vectors.value, n % vectors.value);
            };
            auto dst = dst_row + begin * taps.dst_stride + i;
            for (int64_t o = begin, held = -2; o < end; ++o, dst += taps.dst_stride) {
              const int64_t first = taps.first[o];
              const auto fill = [&](auto& column, int64_t t) SW_LAMBDA {
                const auto src = row + i + first * taps.src_stride + t * taps.tap_stride;
                SW_UNROLL for (int l = 0; l < Lines; ++l) {
                  const auto line = opaque(src + l * lines.tap_stride);
                  SW_UNROLL for (int r = 0; r < Rows; ++r)
                      add_tap(reducer, column[r], l == 0, line, line_weights[r][l], last);
                }
              };
              const auto add = [&](const auto& column, int64_t t, bool starts) SW_LAMBDA {
                const auto weight = R::weight(taps, taps.weights_at[o] + t * taps.weight_step);
                for_each_state([&](int r, int v) SW_LAMBDA {
                  states[r][v] =
                      starts ? R::term(column[r][v], weight) : R::join(states[r][v], column[r][v], weight);
                });
              };
              if (R::kOneTap || taps.count[o] == Width) [[likely]] {
                if (first != held) {
                  SW_UNROLL for (int t = 0; t < Width - 1; ++t) {
                    for_each_state([&](int r, int v) SW_LAMBDA { columns[t][r][v] = columns[t + 1][r][v]; });
                    if (first != held + 1) fill(columns[t], t);
                  }
                  fill(columns[Width - 1], Width - 1);
                  held = first;
                  if (args.prefetch.src != 0) [[unlikely]] {
                    SW_UNROLL for (int l = 0; l < Lines; ++l) prefetch_group<R, vectors>(
                        row + i + first * taps.src_stride + l * lines.tap_stride, last, args.prefetch.src);
                  }
                  // The hardware does not follow a walk with gaps.
                  SW_UNROLL for (int l = 0; l < Lines; ++l) {
                    if (is_narrow) break;
                    const auto next =
                        opaque(row + i + (first + Width + 1) * taps.src_stride + l * lines.tap_stride);
                    SW_UNROLL for (int v = 0; v < vectors.value; v += 64 / kBytes)
                        prefetch<Into::l1>(next + v * R::kStep);
                  }
                }
                SW_UNROLL for (int t = 0; t < Width; ++t) add(columns[t], t, t == 0);
              } else {
                for_each_state([&](int r, int v) SW_LAMBDA { states[r][v] = R::identity(); });
                // At an odd factor, some outputs lie exactly on a source pixel and have one tap.
                if (Width == 2 && taps.count[o] == 1 && first == held + 1) {
                  add(columns[Width - 1], 0, false);
                } else {
                  for (int64_t t = 0; t < taps.count[o]; ++t) fill(columns[0], t), add(columns[0], t, false);
                  held = -2;
                }
              }
              SW_UNROLL for (int r = 0; r < Rows; ++r) {
                writer(reducer, states[r], dst + r * lines.dst_stride, last);
                writer.template prefetch<vectors>(dst + r * lines.dst_stride, last);
              }
            }
          });
        }
      });
}

/// For the windows of a volume whose layers are square.
template <class R>
SW_INLINE auto find_layered(int64_t layers, int64_t side)
    -> int64_t (*)(const PassArgs&, PlaneOrPair, int64_t) {
  if constexpr (kLoopsOverLayers<R, 2>) {
    if (layers > 0 && side == 2) return square_pixels<R, 2, 0>;
  } else if constexpr (R::kMostUnrolled == kMostUnrolledTaps || std::is_same_v<R, BFloatSum<true>>) {
    if (layers == 2 && side == 2) return square_pixels<R, 2, 2>;
  }
  if constexpr (kLoopsOverLayers<R, 3>) {
    if (layers > 0 && side == 3) return square_pixels<R, 3, 0>;
  }
  return nullptr;
}

/// For nearest, linear and cubic, and for the gradient of means that do not overlap.
template <class R>
SW_INLINE auto find_slider(int64_t lines, int64_t width) -> void (*)(const PassArgs&, PlaneOrPair, int64_t) {
  if constexpr (R::kOneTap) {
    return sliding_pixels<R, 1, 1>;
  } else {
    if (width == 1 && lines == 1) return sliding_pixels<R, 1, 1>;
    if (width == 2 && (lines == 1 || lines == 2))
      return lines == 1 ? sliding_pixels<R, 1, 2> : sliding_pixels<R, 2, 2>;
    if constexpr (R::kMostUnrolled >= 4) {
      if (width == 4 && lines == 4) return sliding_pixels<R, 4, 4>;
    }
    return nullptr;
  }
}

/// Whether `sliding_pixels` would stream the vectors that whole groups leave over, half a cache line at a
/// time.
template <class R>
SW_INLINE bool streams_leftovers(const PassArgs& args) {
  return !kIsa.has_masks && args.prefetch.may_stream && args.length > kVectorsAtOnce * R::kStep &&
         args.length % (kVectorsAtOnce * R::kStep) != 0;
}

template <class R>
SW_INLINE bool suits_sliding(const PassArgs& args, int64_t lines) {
  const Taps& taps = args.taps;
  if (args.length * sizeof(typename R::Lane) > kStretchBytes / 8 ||
      !(taps.most == 1 || (taps.are_mostly_full && taps.tap_stride == taps.src_stride)))
    return false;
  // Narrow pixels with a period suit `square_pixels`, which loads weights once for each phase. Without one,
  // it spends more on each output.
  const bool is_narrow = args.length <= 2 * R::kStep,
             has_period = 2 * taps.regular.period * taps.regular.count > taps.outputs;
  if (args.length <= kVectorsAtOnce * R::kStep && !has_period) return true;
  if (is_narrow && !kIsa.has_masks && !R::kOneTap && taps.most <= 2 && lines == taps.most) return false;
  const bool only_doubles = taps.most == 1 && has_period && taps.regular.period <= 2;
  if (!kIsa.has_masks && args.length >= kPixelInManyParts && (args.prefetch.may_stream || only_doubles))
    return false;
  if (streams_leftovers<R>(args)) return false;
  // A copy of a lone row has only loads to save, which repays leaving address order if each is used often.
  const int64_t uses = R::kOneTap && !is_narrow && args.lines.outputs == 1 ? 2 : 1;
  return taps.outputs > uses * (taps.first[taps.outputs - 1] - taps.first[0]) + taps.most + 2;
}

/// The answer changes the rounding, so it must not depend on the threads or on a cold cache.
template <class R>
SW_INLINE bool suits_two_taps(const PassArgs& args) {
  constexpr int64_t kGroup = kVectorsAtOnce * R::kStep;
  const Taps& taps = args.taps;
  const int64_t inputs = taps.first[taps.outputs - 1] - taps.first[0] + 2;
  if (taps.most != 2 || args.lines.most > 2 || taps.weight_step != 1 || args.length < 64 / kBytes * R::kStep)
    return false;
  // In bf16, the other loops are unrolled only for full squares.
  if (!R::kClamps) return (!taps.are_mostly_full || args.lines.most == 1) && 3 * taps.outputs < 4 * inputs;
  // Narrow pixels gain only where memory sets the pace, by their whole loads.
  const bool is_narrow = args.length <= 32 && !(kIsa.has_masks && args.prefetch.may_stream);
  if (is_narrow || args.lines.most == 1) return false;
  if (!taps.are_mostly_full) return taps.outputs <= inputs;
  if (kIsa.has_masks) return 3 * taps.outputs < 2 * inputs;
  // Growth repays `sliding_pixels`: later if that leaves vectors over, and later still if it would store wide
  // pixels in many parts. The widest are left to `square_pixels` while they are in cache.
  const bool is_wide = args.prefetch.may_stream
                           ? args.length >= 4 * kGroup
                           : args.length >= kPixelInManyParts && args.length <= 16 * kGroup;
  const int64_t most_tenths = streams_leftovers<R>(args)  ? (args.length < 2 * kGroup ? 40 : 23)
                              : is_wide                   ? 23
                              : args.length % kGroup == 0 ? 13
                                                          : 19;
  return 10 * taps.outputs < most_tenths * inputs;
}

/// Whether to filter two planes at once. A pixel of one narrow vector, as in blocks of 8 channels, is too
/// little work to hide a loop's overhead. Four taps are excluded: cubic upsampling has registers for one
/// plane only.
template <class R>
SW_INLINE bool pairs_planes(const PassArgs& args) {
  return !kIsa.has_masks && R::kMostUnrolled > 0 && args.length == R::kStep && args.taps.most < 4 &&
         args.division.plane_step == 0 && !has_long_run(args.taps, args.length);
}

/// Whether row y equals the one before it, and is quicker to copy: from narrow vectors, or since a copy can
/// be streamed.
template <class R>
SW_INLINE bool repeats_row(const PassArgs& args, int64_t y) {
  return y > 0 && ((!kIsa.has_masks && args.length < kPixelMadeAgain) || args.prefetch.streams_repeats) &&
         args.taps.dst_stride == args.length && *args.layers.count == 1 && !args.prefetch.streams &&
         repeats_last<R>(args.lines, y);
}

template <class R>
void pixels(const PassArgs& args) {
  const int64_t step = pairs_planes<R>(args) ? 2 : 1;
  int64_t plane = 0;
  // Rows of a few narrow pixels are too short for any loop along them, so planes share the overhead.
  if (kGroupsNarrowPixels<R> && args.taps.outputs <= 6 && args.length <= R::kStep &&
      args.division.plane_step == 0) {
    for (; plane + R::kGroup <= args.planes.count; plane += R::kGroup) {
      for (int64_t y = 0; y < args.lines.outputs; ++y)
        any_pixels<R>(args, plane, y, 0, args.taps.outputs, true);
    }
  }
  for (; plane < args.planes.count; plane += step) {
    const PlaneOrPair planes{plane, step == 2 && plane + 1 < args.planes.count};
    for (int64_t y = 0; y < args.lines.outputs; ++y) {
      const int64_t lines = args.lines.count[y], width = args.taps.most;
      if (R::kMayBeEmpty && (lines == 0 || *args.layers.count == 0) && args.taps.dst_stride == args.length) {
        clear_row<R>(target_of<R>(args, plane) + y * args.lines.dst_stride, args.taps.outputs * args.length,
                     args.prefetch, planes.is_pair ? 2 : 1, args.planes.dst_stride);
        continue;
      }
      if constexpr (kRepeatsTaps<R> && kIsa.specialises && (!kIsa.has_masks || R::kOneTap)) {
        if (repeats_row<R>(args, y)) {
          for (int64_t p = plane; p <= plane + int64_t{planes.is_pair}; ++p) {
            repeat_row<R::kOneTap>(args, target_of<R>(args, p) + y * args.lines.dst_stride,
                                   args.taps.outputs * args.length, y);
          }
          continue;
        }
      }
      if constexpr (R::kOneTap && kIsa.specialises && (!kIsa.has_masks || R::kClamps)) {
        // Wide vectors gain by it only where plain stores go to memory.
        const bool gains = !kIsa.has_masks || ((args.prefetch.dst != 0 || args.prefetch.streams_repeats) &&
                                               !args.prefetch.streams);
        if (gains && args.length > kVectorsAtOnce * R::kStep && !args.clamp.applies) {
          copied_pixels<R>(args, plane, y);
          continue;
        }
      }
      if (!R::kOneTap && *args.layers.count != 1) {
        if (const auto square = lines == width ? find_layered<R>(*args.layers.count, width) : nullptr)
          y = square(args, planes, y) - 1;
        else
          any_pixels<R>(args, planes, y, 0, args.taps.outputs);
        continue;
      }
      if constexpr (kRepeatsTaps<R> && R::kMostUnrolled > 0) {
        if constexpr ((R::kClamps && R::kWeighs) || std::is_same_v<R, BFloatSum<true>>) {
          if (lines > 0 && suits_two_taps<R>(args)) {
            int64_t end = y + 1;
            while (end < args.lines.outputs && args.lines.count[end] > 0) ++end;
            two_tap_pixels<R>(args, plane, y, end);
            y = end - 1;
            continue;
          }
        }
        if (const auto slide = find_slider<R>(lines, width); slide && suits_sliding<R>(args, lines)) {
          if constexpr (kRegisters >= 32 && R::kClamps) {
            if (lines == width && width <= 2 &&
                end_of_run(args.lines, y, min(y + 2, args.lines.outputs)) == y + 2) {
              with_constant<R::kOneTap ? 1 : 2>(
                  width, [&](auto taps) SW_LAMBDA { sliding_pixels<R, taps, taps, 2>(args, planes, y); });
              ++y;
              continue;
            }
          }
          slide(args, planes, y);
          continue;
        }
      }
      unrolled_or_looped<R::kFewestUnrolled, min(R::kMostUnrolled, 3)>(
          (width == lines && (args.taps.are_mostly_full || width == 1)) ||
                  (kUnrollsLongLine<R> && lines == 1 && width == 3) ||
                  max(width, lines) <= min<int64_t>(kMostMixed<R>, min(width, lines) + 1)
              ? lines
              : 0,
          [&](auto count) SW_LAMBDA { y = square_pixels<R, count>(args, planes, y) - 1; },
          [&]() SW_LAMBDA { any_pixels<R>(args, planes, y, 0, args.taps.outputs); });
    }
  }
}

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return pixels<R>; };

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::argmax) return arg_max<kInstance>(s);
  if (s.reduction == Reduction::argmax_gradient) return arg_max_gradient<kInstance, false, float, double>(s);
  if (s.reduction == Reduction::copy)
    return among<uint8_t, uint16_t, float, double>(s.lanes, []<class T>(T) { return pixels<Copy<T>>; });
  if constexpr (kIsa.has_masks) {
    if (s.reduction == Reduction::sum && s.lanes == data_type::f64 && !converts(s))
      return pixels<UnrolledSum<double, double>>;
  }
  if (!converts(s)) return sum_or_max<kInstance, uint8_t, int8_t, uint16_t, int16_t>(s);
  if (s.lanes == data_type::u16 && s.reads == data_type::u8 && s.writes == data_type::u8)
    return pixels<ShortSum<uint8_t, uint8_t>>;
  if (const KernelFunction found = in_bfloats<kInstance>(s)) return found;
  return in_floats<kInstance, true, true>(s);
}

}  // namespace

constinit const KernelFinder SW_ISA::pixels_kernels{find};

}  // namespace stridewise::impl::window
