// A few pixels at a time go through all their taps. Every product needs a load, but memory is read nearly in
// order, and neither a short row nor a dilation costs anything. A mask for each pixel skips its taps in the
// padding, so that the pixels of a small map, which differ in those, still fill their tiles.
//
//   registers:  sums[4 pixels, or 2 with 16 registers][4 vectors of channels], and one tap's weights
#include "convolution/kernels/by_pixel.hpp"

#include "convolution/kernels/byte_tiles.hpp"
#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>, kPixels = kRegisters >= 32 ? 4 : 2, kVectors = 4;
/// Cache blocking: `kPixelsAtOnce` pixels go through a slice of channels that has about `kWeightsAtOnce`
/// weights, so that the weights and the source stay in L1. Bytes are not sliced: their weights are smaller,
/// and they gain more from reading memory in order.
constexpr int64_t kPixelsAtOnce = 64, kWeightsAtOnce = 2560;

/// The pixels that go together, and those whose memory they prefetch, if any.
struct PixelTile {
  const GemmRow *rows, *later;
  /// Set only if `has_padding`, which says that some pixel has a tap in the padding. The mask starts at the
  /// first line and column that any pixel has, whose offsets from tap 0 are `first_src` and `first_weights`.
  TapMask mask;
  int64_t first_src, first_weights;
  bool has_padding;
};

template <class In, int Vectors>
SW_INLINE void prefetch_later(const ByPixelArgs& args, const GemmRow* later, int64_t channel) {
  for (int p = 0; p < kPixels; ++p) {
    const In* const from = reinterpret_cast<const In*>(args.src + later[p].src) + channel;
    for (int t = 0; t < args.new_tap_count; ++t) prefetch_past<Vectors * kStep>(from, args.new_taps[t]);
    prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + later[p].dst + channel, 0);
  }
}

template <class In, int Vectors, class Which>
SW_INLINE void sum_float_tile(const ByPixelArgs& args, const PixelTile& tile,
                              const std::byte* const (&pixels)[kPixels], int64_t channel, Which last) {
  if (tile.later) prefetch_later<In, Vectors>(args, tile.later, channel);
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  const int64_t pitch = args.weights_per_vector, column = args.columns.src;
  const float* const weights = args.weights + static_cast<uint64_t>(channel) / kStep * pitch;
  Floats sums[kPixels][Vectors], w[Vectors];
  in_group<Vectors>(last, [&](int v, auto part)
                              SW_LAMBDA { w[v] = bias ? load(bias + channel + v * kStep, part) : Floats{}; });
  SW_UNROLL for (int p = 0; p < kPixels; ++p) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[p][v] = w[v];
  }
  const auto add_tap = [&](int64_t offset, const float* weight, uint64_t has_it) SW_LAMBDA {
    SW_UNROLL for (Floats& of_vector : w) {
      of_vector = in_register(load(weight));
      weight = opaque(weight + pitch);
    }
    SW_UNROLL for (int p = 0; p < kPixels; ++p) {
      if (__builtin_expect(!(has_it >> p & 1), 0)) continue;
      const auto* const from = reinterpret_cast<const In*>(pixels[p] + offset);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        sums[p][v] = fma(load_factor(from + v * kStep, part), w[v], sums[p][v]);
      });
    }
  };
  constexpr uint64_t kAllPixels = (1 << kMaskBitsPerTap) - 1, kEachTap = ~uint64_t{0} / kAllPixels;
  if (tile.has_padding) {
    const float* line_weights = weights + tile.first_weights;
    int64_t line = tile.first_src + channel * int64_t{sizeof(In)};
    for (uint64_t lines = tile.mask.lines; lines != 0; lines >>= kMaskBitsPerTap) {
      const float* weight = line_weights;
      int64_t offset = line;
      for (uint64_t left = tile.mask.columns & (lines & kAllPixels) * kEachTap; left != 0;
           left >>= kMaskBitsPerTap)
        add_tap(opaque(offset), weight, left), offset += column, weight += kStep;
      line += args.lines.src, line_weights += args.lines.weights;
    }
  } else {
    for_each_line(args, [&, count = args.columns.count](int64_t offset, int64_t at) SW_LAMBDA {
      offset += channel * int64_t{sizeof(In)};
      for (const float *weight = weights + at, *end = weight + count * kStep; weight != end; weight += kStep)
        add_tap(opaque(offset), weight, kAllPixels), offset += column;
    });
  }
  finish_and_store(args.fused, static_cast<In*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < kPixels; ++p) {
      const int64_t at = opaque(tile.rows[p].dst + channel);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { visit(sums[p][v], at + v * kStep, part); });
    }
  });
}

/// The channels [channel, end) of a tile, which has `count` different pixels.
template <class In>
SW_INLINE void sum_channels(const ByPixelArgs& args, const PixelTile& tile, int64_t count, int64_t channel,
                            int64_t end) {
  // The arguments are opaque, or the epilogue's constants would take the registers of the weights.
  if constexpr (sizeof(In) == 1) {
    for (; channel < end; channel += kBytes) {
      if (tile.later) prefetch_later<In, kVectors>(args, tile.later, channel);
      // Border regions have few rows, so one or two get a smaller tile.
      count > kPixels / 2 ? sum_byte_tile<kPixels>(*opaque(&args), tile.rows, channel)
                          : sum_byte_tile<kPixels / 2>(*opaque(&args), tile.rows, channel);
    }
  } else {
    const std::byte* pixels[kPixels];
    SW_UNROLL for (int p = 0; p < kPixels; ++p) pixels[p] = opaque(args.src + tile.rows[p].src);
    for (; channel + kVectors * kStep <= end; channel += kVectors * kStep)
      sum_float_tile<In, kVectors>(*opaque(&args), tile, pixels, channel, Whole{});
    const auto sum_rest = [&](auto vectors) SW_LAMBDA {
      const int64_t lanes = end - channel - (vectors - 1) * kStep;
      if constexpr (vectors == 2) {
        if (lanes == kStep) return sum_float_tile<In, 2>(*opaque(&args), tile, pixels, channel, Whole{});
      }
      sum_float_tile<In, vectors>(*opaque(&args), tile, pixels, channel, lanes_of<float>(lanes));
    };
    if (channel < end) with_constant<kVectors>((end - channel + kStep - 1) / kStep, sum_rest);
  }
}

/// Joins the masks of a tile's pixels, the last of which may repeat.
SW_INLINE void set_mask(PixelTile& tile, const ByPixelArgs& args, const TapMask* masks, int64_t count) {
  TapMask mask{};
  SW_UNROLL for (int p = 0; p < kPixels; ++p) {
    const TapMask own = masks[min<int64_t>(p, count - 1)];
    mask.columns |= own.columns << p, mask.lines |= own.lines << p;
  }
  tile.has_padding = __builtin_popcountll(mask.columns) + __builtin_popcountll(mask.lines) !=
                     kPixels * (args.columns.count + args.lines.count);
  if (!tile.has_padding || mask.columns == 0 || mask.lines == 0) return;
  const int column = __builtin_ctzll(mask.columns) / kMaskBitsPerTap,
            line = __builtin_ctzll(mask.lines) / kMaskBitsPerTap;
  tile.mask = {mask.columns >> column * kMaskBitsPerTap, mask.lines >> line * kMaskBitsPerTap};
  tile.first_src = line * args.lines.src + column * args.columns.src;
  tile.first_weights = line * args.lines.weights + column * kStep;
}

template <class In>
[[gnu::noinline]] void sum_all(const ByPixelArgs& args) {
  if constexpr (sizeof(In) == 1) start_byte_sums(args);
  const int64_t count = args.row_count, channels = args.channels;
  // The last row is repeated to fill its tile, which is harmless: a tile loads all before it stores.
  GemmRow last_rows[kPixels];
  SW_UNROLL for (int p = 0; p < kPixels; ++p) last_rows[p] =
      args.rows[min(count - count % kPixels + p, count - 1)];
  // Narrow pixels are prefetched further ahead.
  const int64_t ahead = kPixels * (sizeof(In) == 1 ? 2 : channels >= 128 ? 1 : channels >= 32 ? 4 : 8);
  const int64_t tiles_at_once = max<int64_t>(kWeightsAtOnce / kVectors / args.weights_per_vector, 1),
                at_once = sizeof(In) == 1 ? channels : tiles_at_once * kVectors * kStep;
  for (int64_t start = 0; start < count; start += kPixelsAtOnce) {
    for (int64_t channel = 0; channel < channels; channel += at_once) {
      for (int64_t first = start; first < min(start + kPixelsAtOnce, count); first += kPixels) {
        PixelTile tile{};
        tile.rows = first + kPixels <= count ? args.rows + first : last_rows;
        if (args.new_tap_count > 0 && first + ahead + kPixels <= count)
          tile.later = args.rows + first + ahead;
        if (sizeof(In) > 1 && args.masks) set_mask(tile, args, args.masks + first, count - first);
        sum_channels<In>(args, tile, count - first, channel, min(channel + at_once, channels));
      }
    }
  }
}

template <bool Narrows = slides_on_narrow_types(Isa::SW_ISA)>
void by_pixel(const ByPixelArgs& args) {
  if constexpr (Narrows) {
    if (args.byte_blocks) return sum_all<uint8_t>(args);
    if (args.type == data_type::bf16) return sum_all<BFloat>(args);
    if (args.type == data_type::f16) return sum_all<Half>(args);
  }
  sum_all<float>(args);
}

}  // namespace

constinit const ByPixelKernel SW_ISA::by_pixel_kernels{by_pixel<>,
                                                       kIsa.has_masks ? fill_byte_blocks : nullptr};

}  // namespace stridewise::impl::convolution
