// Linear resizing of pixels of bytes in one pass. Lanes are a pixel's channels, in 16 bits.
//
// It gives the bytes of two fixed-point passes. The first needs one product, since its weights add up to 1,
// and its two results stay in registers for the second.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// An output's taps along one axis. A lone tap is read twice.
struct TapPair {
  int64_t stride;
  /// The second tap's is in the high half.
  int32_t weights;

  SW_INLINE TapPair(const Taps& taps, int64_t o)
      : stride(taps.count[o] > 1 ? taps.tap_stride : 0),
        weights(static_cast<const int32_t*>(taps.weights)[taps.weights_at[o]]) {}
};

template <class T, bool HasTwoAxes>
SW_INLINE void blend_pixel(uint8_t* dst, const T* src, int64_t length, TapPair first, TapPair last) {
  const Shorts second_weight = splat(static_cast<int16_t>(first.weights >> 16));
  const Ints last_weights = splat(last.weights);
  const auto part = whole_unless_masked<int16_t>(length);
  const auto filtered = [&](const T* from) SW_LAMBDA {
    const Shorts a = load_lifted(from, part);
    return HasTwoAxes ? between_bytes(a, load_lifted(from + first.stride, part), second_weight)
                      : a * int16_t{1 << kFractionBits};
  };
  // The last vector overlaps the one before. Without masks, a pixel is at least one.
  const int64_t end = max<int64_t>(length - kLanes<int16_t>, 0);
  for (int64_t i = 0;; i = min(i + kLanes<int16_t>, end)) {
    const Shorts a = filtered(src + i), b = filtered(src + i + last.stride);
    const auto sums = [&](Shorts pairs) SW_LAMBDA {
      return to_whole_bytes(multiply_pairs(bits_as<Ints>(pairs), last_weights));
    };
    store_as_bytes(dst + i, pack_to_shorts(sums(zip<false>(a, b)), sums(zip<true>(a, b))),
                   std::is_signed_v<T> ? 0x80 : 0, part);
    if (i == end) return;
  }
}

template <class T>
void blend(const PassArgs& args) {
  const Taps lines = args.lines, taps = args.taps;
  const int64_t length = args.length;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      const T* const row = static_cast<const T*>(args.planes.src) + plane * args.planes.src_stride +
                           (lines.first[y] - lines.origin) * lines.src_stride;
      auto* dst =
          static_cast<uint8_t*>(args.planes.dst) + plane * args.planes.dst_stride + y * lines.dst_stride;
      const auto for_each_pixel = [&](auto&& make) SW_LAMBDA {
        for (int64_t x = 0; x < taps.outputs; ++x, dst += taps.dst_stride)
          make(row + (taps.first[x] - taps.origin) * taps.src_stride, TapPair(taps, x));
      };
      const TapPair down(lines, y);
      if (args.channels.is_width_first) {
        for_each_pixel([&](const T* src, TapPair along)
                           SW_LAMBDA { blend_pixel<T, true>(dst, src, length, along, down); });
      } else if (lines.count[y] > 1) {
        for_each_pixel([&](const T* src, TapPair along)
                           SW_LAMBDA { blend_pixel<T, true>(dst, src, length, down, along); });
      } else {
        for_each_pixel([&](const T* src, TapPair along)
                           SW_LAMBDA { blend_pixel<T, false>(dst, src, length, down, along); });
      }
    }
  }
}

template <bool Exists = kIsa.specialises>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    if (s.reduction == Reduction::fixed_sum && s.digits == 1 && s.writes == s.reads)
      return among<uint8_t, int8_t>(s.reads, []<class T>(T) { return blend<T>; });
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::blend_kernels{find<>};

}  // namespace stridewise::impl::window
