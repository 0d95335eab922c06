// The loop of `pixels` that takes any window, and that its other loops leave odd outputs to.
#pragma once

#include "window/kernels/wide_windows.hpp"

namespace stridewise::impl::window {
namespace {

/// One plane, or with `is_pair` the next one too.
struct PlaneOrPair {
  int64_t plane;
  bool is_pair;
};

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

}  // namespace
}  // namespace stridewise::impl::window
