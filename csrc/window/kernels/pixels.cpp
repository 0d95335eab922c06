// Two or three axes in one pass, with no intermediate buffer. Lanes are the channels of one output pixel,
// with an accumulator for each of a few vectors. A tap is a plain load, and its weight is a broadcast product
// of the axes' weights.
//
// `square_pixels` unrolls small windows and keeps their weights in registers. `pixels` chooses between it,
// the loops of resized_pixels.hpp and `any_pixels`.
#include "window/kernels/resized_pixels.hpp"

namespace stridewise::impl::window {
namespace {

/// In elements. A row of such pixels is quicker to make again than to copy.
constexpr int64_t kPixelMadeAgain = 128;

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
