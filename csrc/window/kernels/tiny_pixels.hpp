// Linear resizing of f32 pixels that fit in 16 bytes, for `rows` and `pixels`. They are loaded and stored
// without a mask, which is slow where stores overlap; the next outputs replace the rest.
#pragma once

#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

SW_INLINE bool has_tiny_pixels(const PassArgs& args) {
  const Taps& taps = args.taps;
  return args.length <= kLongestTinyPixel && taps.most <= 2 && taps.weight_step == 1 &&
         taps.src_stride == args.length && taps.tap_stride == args.length && taps.dst_stride == args.length;
}

/// The leading outputs of a row, from one or two lines, which are reduced first. Returns their number. One
/// load takes both taps of a line: the loop waits for memory, and fewer loads let it run further ahead.
template <int Lines, int Length>
[[gnu::noinline]] int64_t reduce_tiny_pixels(const PassArgs& args, const float* upper, float* const dst,
                                             float upper_weight, float lower_weight, int64_t ahead) {
  using Both = Vec<float, 2 * kLongestTinyPixel>;
  static_assert(kLongestTinyPixel == 4);
  const Taps taps = args.taps;
  // A store covers 3 / Length further pixels, and a load 7 / Length. Those must lie in the row.
  const int64_t last = taps.outputs - 1, end = taps.outputs - 3 / Length;
  if (taps.count[last] == 0) return 0;
  const int32_t last_first = taps.first[last] + taps.count[last] - 1 - 7 / Length;
  const float* const lower = opaque(upper + args.lines.tap_stride);
  const auto* const weights = static_cast<const float*>(taps.weights);
  const auto columns = [&](int64_t first) SW_LAMBDA {
    if (Lines == 2 && ahead != 0) [[unlikely]]
      prefetch_past<1>(upper + first * Length, ahead), prefetch_past<1>(lower + first * Length, ahead);
    const Both above = load<float, 8>(upper + first * Length) * upper_weight;
    return Lines == 1 ? above : fma(load<float, 8>(lower + first * Length), lower_weight - Both{}, above);
  };
  int64_t o = 0;
  for (; o < end; ++o) {
    Both sum{};
    if (taps.count[o] == 2 && taps.first[o] <= last_first) [[likely]] {
      const Both both = columns(taps.first[o]);
      const float* const own = weights + taps.weights_at[o];
      sum = fma(shuffle(both, both, [](int l) { return (l + Length) % 8; }), own[1] - Both{}, both * own[0]);
    } else if (taps.count[o] > 0) {
      if (taps.first[o] > last_first) break;
      sum = columns(taps.first[o]) * weights[taps.weights_at[o]];
    }
    store(dst + o * Length, __builtin_shufflevector(sum, sum, 0, 1, 2, 3));
  }
  if (args.clamp.applies) {
    for_each_vector<kLanes<float>>(o * Length, [&](int64_t i, auto part) SW_LAMBDA {
      store(dst + i, clamp(load(dst + i, part), splat(args.clamp.low), splat(args.clamp.high)), part);
    });
  }
  return o;
}

template <int Lines>
SW_INLINE int64_t reduce_tiny_pixels(const PassArgs& args, const float* upper, float* dst,
                                     float upper_weight = 1, float lower_weight = 0, int64_t ahead = 0) {
  int64_t done = 0;
  with_constant<kLongestTinyPixel>(args.length, [&](auto length) SW_LAMBDA {
    done = reduce_tiny_pixels<Lines, length>(args, upper, dst, upper_weight, lower_weight, ahead);
  });
  return done;
}

}  // namespace
}  // namespace stridewise::impl::window
