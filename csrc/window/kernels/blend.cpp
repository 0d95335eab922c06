// Linear resizing of pixels of bytes in one pass. Lanes are a pixel's channels, in 16 bits.
//
// It gives the bytes of a fixed-point pass for each axis. Two weights that add up to 1 need only one product,
// with the difference of their taps.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

#if defined(__AVX2__)

using UnsignedShorts = Vec<uint16_t>;

/// An output's taps along one axis. A lone tap is read twice.
struct TapPair {
  int64_t stride;
  /// The second tap's weight in 15 bits, and negated, since only -1 fits.
  Shorts weight;
};

SW_INLINE TapPair pair_of(const Taps& taps, int64_t o) {
  const int32_t second = static_cast<const int32_t*>(taps.weights)[taps.weights_at[o]] >> 16;
  return {taps.count[o] > 1 ? taps.tap_stride : 0,
          splat(static_cast<int16_t>(-second * (1 << (15 - kDigitBits))))};
}

/// Bytes as 16-bit lanes with `Fraction` bits, signed ones 128 higher. One vector holds half a load. Two hold
/// the even and the odd bytes of a whole one, which needs no shuffles.
template <int Vectors, int Fraction>
struct Channels {
  static constexpr int kStep = Vectors * kLanes<int16_t>;
  Shorts of[Vectors];

  SW_INLINE static Channels read(const uint8_t* from, Shorts signs, [[maybe_unused]] auto part) {
    if constexpr (Vectors == 1) {
      return {(load_shorts(from, part) ^ signs) * int16_t{1 << Fraction}};
    } else {
      const auto both = bits_as<Ints>(bits_as<Shorts>(load(from)) ^ signs);
      const auto times = [&](auto factors) SW_LAMBDA {
        return bits_as<Shorts>(multiply_byte_pairs(both, splat(factors << Fraction)));
      };
      return {times(0x00010001), times(0x01000100)};
    }
  }

  SW_INLINE void write(uint8_t* to, Shorts signs, [[maybe_unused]] auto part) const {
    if constexpr (Vectors == 1)
      store_bytes(to, bits_as<UnsignedShorts>(of[0] ^ signs), part);
    else
      store(to, bits_as<Bytes>((of[0] | of[1] << 8) ^ signs));
  }

  /// Moves towards `second`, with halves rounded up. The last axis rounds to whole bytes, ties to even.
  template <bool IsLast>
  SW_INLINE void blend(const Channels& second, Shorts weight) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) {
      const Shorts fall = of[v] - second.of[v];
      of[v] += multiply_rounded(fall, weight);
      if (!IsLast) continue;
      // What that rounding dropped, from -1/2 to 1/2 of the last bit.
      const auto dropped =
          bits_as<Shorts>(bits_as<UnsignedShorts>(fall) * (bits_as<UnsignedShorts>(weight) << 1));
      const Shorts raised = of[v] + int16_t{1 << Fraction >> 1};
      if constexpr (Fraction == 0)
        of[v] = dropped == int16_t{INT16_MIN} ? raised & int16_t{~1} : raised;
      else
        of[v] = (dropped < (raised >> Fraction & int16_t{1}) ? raised - int16_t{1} : raised) >> Fraction;
    }
  }
};

/// Applies the first `Done` of `Axes` pairs.
template <int Done, int Axes>
SW_INLINE auto filtered(const uint8_t* src, const TapPair* pairs, auto&& read) {
  if constexpr (Done == 0) {
    return read(src);
  } else {
    const auto [stride, weight] = pairs[Done - 1];
    auto channels = filtered<Done - 1, Axes>(src, pairs, read);
    channels.template blend<Done == Axes>(filtered<Done - 1, Axes>(src + stride, pairs, read), weight);
    return channels;
  }
}

/// One row, or with one vector the first half load of each pixel. `others` holds the other axes' pairs in the
/// order of their roundings, with a gap at `WidthAt`.
template <int Vectors, int Axes, int WidthAt>
void blend_row(const PassArgs& args, uint8_t* dst, const uint8_t* row, const TapPair* others) {
  using C = Channels<Vectors, Axes == 1 ? 0 : kFractionBits>;
  const Taps taps = args.taps;
  TapPair pairs[Axes];
  SW_UNROLL for (int n = 0; n < Axes; ++n) pairs[n] = others[n];
  const auto part = whole_unless_masked<int16_t>(args.length);
  const auto signs = splat(static_cast<int16_t>(args.dst_type == data_type::u8 ? 0
                                                : Vectors == 2                 ? 0x8080
                                                                               : 0x80));
  // The last vector overlaps the one before.
  const int64_t last = args.length - C::kStep;
  for (int64_t x = 0; x < taps.outputs; ++x, dst += taps.dst_stride) {
    const uint8_t* const src = row + taps.first[x] * taps.src_stride;
    pairs[WidthAt] = pair_of(taps, x);
    for (int64_t i = 0;; i = min(i + C::kStep, last)) {
      filtered<Axes, Axes>(src + i, pairs, [&](const uint8_t* from) SW_LAMBDA {
        return C::read(from, signs, part);
      }).write(dst + i, signs, part);
      if (Vectors == 1 || i == last) break;
    }
  }
}

template <int V>
constexpr decltype(&blend_row<V, 1, 0>) kRows[3][3] = {
    {blend_row<V, 1, 0>},
    {blend_row<V, 2, 0>, blend_row<V, 2, 1>},
    {blend_row<V, 3, 0>, blend_row<V, 3, 1>, blend_row<V, 3, 2>}};

void blend(const PassArgs& args) {
  const auto& rows = args.length < kBytes ? kRows<1> : kRows<2>;
  const int64_t rest = args.length - kBytes / 2;
  const Taps &lines = args.lines, &layers = args.layers;
  const auto [is_width_first, is_depth_last] = args.rounding_order;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      TapPair pairs[3] = {};
      int axes = 0;
      // A lone tap changes nothing, unless it comes last and so rounds a second time.
      if (!is_depth_last && *layers.count > 1) pairs[axes++] = pair_of(layers, 0);
      if (!is_width_first && lines.count[y] > 1) pairs[axes++] = pair_of(lines, y);
      const int width_at = axes++;
      if (is_width_first) pairs[axes++] = pair_of(lines, y);
      if (is_depth_last) pairs[axes++] = pair_of(layers, 0);
      auto* const dst =
          static_cast<uint8_t*>(args.planes.dst) + plane * args.planes.dst_stride + y * lines.dst_stride;
      const auto* const src = static_cast<const uint8_t*>(args.planes.src) + plane * args.planes.src_stride +
                              (lines.first[y] - lines.origin) * lines.src_stride -
                              args.taps.origin * args.taps.src_stride;
      const auto make = rows[axes - 1][width_at];
      make(args, dst, src, pairs);
      if (rest > 0 && args.length < kBytes) make(args, dst + rest, src + rest, pairs);
    }
  }
}

KernelFunction find(const Signature& s) {
  const bool has_bytes = s.reads == s.writes && (s.reads == data_type::u8 || s.reads == data_type::s8);
  return s.reduction == Reduction::fixed_sum && s.digits == 1 && has_bytes ? blend : nullptr;
}

#else

KernelFunction find(const Signature& /*signature*/) { return nullptr; }

#endif

}  // namespace

constinit const KernelFinder SW_ISA::blend_kernels{find};

}  // namespace stridewise::impl::window
