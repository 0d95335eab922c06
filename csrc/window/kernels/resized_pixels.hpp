// The loops of `pixels` for resizing, and when each suits. `sliding_pixels` keeps source pixels in registers.
// `two_tap_pixels` has the least to set up for each pixel, and `copied_pixels` stores in order.
#pragma once

#include "window/kernels/any_pixels.hpp"

namespace stridewise::impl::window {
namespace {

/// The stretch of a row of results that `sliding_pixels` finishes before it moves on.
constexpr int64_t kStretchBytes = 16 << 10;
/// In elements. Narrow vectors would store a pixel from this width on in many parts, which is slow where
/// memory sets the pace.
constexpr int64_t kPixelInManyParts = 160;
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

}  // namespace
}  // namespace stridewise::impl::window
