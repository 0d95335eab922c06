// A few pixels at a time go through all their taps. Every product needs a load, but memory is read nearly in
// order, and neither a short row nor a dilation costs anything. A mask for each pixel skips its taps in the
// padding, so that the pixels of a small map, which differ in those, still fill their tiles.
//
//   registers:  sums[4 pixels][4 vectors of channels], and those vectors' weights for one tap
#include "convolution/kernels/by_pixel.hpp"

#include "convolution/kernels/byte_tiles.hpp"
#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>, kPixels = kRegisters >= 32 ? 4 : 2, kVectors = 4;
/// So many pixels finish as many channels as have so many weights, which stay in L1 with their taps. Bytes
/// have smaller weights, and gain more from reading memory in order.
constexpr int64_t kPixelsAtOnce = 64, kWeightsAtOnce = 4096;

/// The pixels that go together, and those whose memory they prefetch, if any.
struct PixelTile {
  const GemmRow *rows, *later;
  /// Only if `is_cut`, as one of them lacks a tap.
  TapMask mask;
  bool is_cut;
};

template <class In, int Pixels, int Vectors, class Which>
SW_INLINE void sum_float_tile(const ByPixelArgs& args, const PixelTile& tile, int64_t channel, Which last) {
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  const int64_t pitch = args.weights_per_vector;
  const float* const weights = args.weights + channel / kStep * pitch;
  Floats sums[Pixels][Vectors], w[Vectors];
  in_group<Vectors>(last, [&](int v, auto part)
                              SW_LAMBDA { w[v] = bias ? load(bias + channel + v * kStep, part) : Floats{}; });
  const std::byte* pixels[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    pixels[p] = opaque(args.src + tile.rows[p].src + channel * int64_t{sizeof(In)});
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[p][v] = w[v];
  }
  const auto add_tap = [&](int64_t offset, const float* weight, uint64_t has_it) SW_LAMBDA {
    SW_UNROLL for (Floats& of_vector : w) {
      of_vector = in_register(load(weight));
      weight = opaque(weight + pitch);
    }
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      if (__builtin_expect(!(has_it >> p & 1), 0)) continue;
      const auto* const from = reinterpret_cast<const In*>(pixels[p] + offset);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        sums[p][v] = fma(load_factor(from + v * kStep, part), w[v], sums[p][v]);
      });
    }
  };
  constexpr uint64_t kEachTap = ~uint64_t{0} / 15, kAllPixels = (1 << Pixels) - 1;
  const TapAxis columns = args.columns;
  if (!tile.is_cut) {
    for_each_line(args, [&](int64_t offset, int64_t at) SW_LAMBDA {
      for (const float *weight = weights + at, *end = weight + columns.count * kStep; weight != end;
           weight += kStep)
        add_tap(opaque(offset), weight, kAllPixels), offset += columns.src;
    });
  } else if (TapMask mask = tile.mask; mask.columns != 0) {
    const int64_t skipped = __builtin_ctzll(mask.columns) / kMaskBitsPerTap;
    mask.columns >>= skipped * kMaskBitsPerTap;
    for_each_line(args, [&](int64_t offset, int64_t at) SW_LAMBDA {
      const float* weight = weights + at + skipped * kStep;
      offset += skipped * columns.src;
      for (uint64_t left = mask.columns & (mask.lines & kAllPixels) * kEachTap; left != 0;
           left >>= kMaskBitsPerTap)
        add_tap(opaque(offset), weight, left), offset += columns.src, weight += kStep;
      mask.lines >>= kMaskBitsPerTap;
    });
  }
  finish_and_store(args.fused, static_cast<In*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const int64_t at = opaque(tile.rows[p].dst + channel);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { visit(sums[p][v], at + v * kStep, part); });
    }
  });
}

/// The channels [begin, end), which are whole tiles unless they are a part of one.
template <class In, int Pixels, int Vectors, class Which>
[[gnu::noinline]] void sum_channels(const ByPixelArgs& given, const PixelTile& tile, int64_t begin,
                                    int64_t end, Which last) {
  for (int64_t channel = begin; channel < end; channel += Vectors * kStep) {
    // Opaque, or the epilogue's constants would take the registers of the weights.
    const ByPixelArgs& args = *opaque(&given);
    for (int p = 0; p < Pixels && tile.later; ++p) {
      const In* const from = reinterpret_cast<const In*>(args.src + tile.later[p].src) + channel;
      for (int t = 0; t < args.new_tap_count; ++t) prefetch_past<Vectors * kStep>(from, args.new_taps[t]);
      prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + tile.later[p].dst + channel, 0);
    }
    if constexpr (sizeof(In) > 1)
      sum_float_tile<In, Pixels, Vectors>(args, tile, channel, last);
    else
      sum_byte_tile<Pixels>(args, tile.rows, channel);
  }
}

template <class In, int Pixels, int Vectors, class Which>
void sum_tiles(const ByPixelArgs& args, int64_t begin, int64_t end, Which last) {
  const int64_t count = args.row_count, lines = args.planes.count * args.lines.count;
  // The last row fills up its tile, which is harmless: a tile loads all before it stores.
  GemmRow last_rows[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) last_rows[p] =
      args.rows[min(count - count % Pixels + p, count - 1)];
  // Narrow pixels are prefetched further ahead.
  const int64_t ahead = kPixels * (sizeof(In) == 1        ? 2
                                   : args.channels >= 128 ? 1
                                   : args.channels >= 32  ? 4
                                                          : 8);
  const int64_t tile_weights = Vectors * args.weights_per_vector,
                at_once =
                    sizeof(In) == 1 ? end : max<int64_t>(kWeightsAtOnce / tile_weights, 1) * Vectors * kStep;
  for (int64_t start = 0; start < count; start += kPixelsAtOnce) {
    for (int64_t channel = begin; channel < end; channel += at_once) {
      for (int64_t first = start; first < min(start + kPixelsAtOnce, count); first += Pixels) {
        PixelTile tile{first + Pixels <= count ? args.rows + first : last_rows, nullptr, {}, false};
        if (args.new_tap_count > 0 && first + ahead + Pixels <= count) tile.later = args.rows + first + ahead;
        if (sizeof(In) > 1 && args.masks) {
          SW_UNROLL for (int p = 0; p < Pixels; ++p) {
            const TapMask own = args.masks[min(first + p, count - 1)];
            tile.mask.columns |= own.columns << p, tile.mask.lines |= own.lines << p;
          }
          tile.is_cut = __builtin_popcountll(tile.mask.columns) + __builtin_popcountll(tile.mask.lines) !=
                        Pixels * (args.columns.count + lines);
        }
        sum_channels<In, Pixels, Vectors>(args, tile, channel, min(channel + at_once, end), last);
      }
    }
  }
}

template <class In>
void sum_all(const ByPixelArgs& args) {
  if constexpr (sizeof(In) == 1) {
    start_byte_sums(args);
    // Border regions have few rows, so one or two that are left get a smaller tile.
    const int64_t left = args.row_count % kPixels, few = left <= kPixels / 2 ? left : 0;
    ByPixelArgs part = args;
    if ((part.row_count -= few) > 0) sum_tiles<In, kPixels, kVectors>(part, 0, args.channels, Whole{});
    part.rows += part.row_count;
    if ((part.row_count = few) > 0) sum_tiles<In, kPixels / 2, kVectors>(part, 0, args.channels, Whole{});
  } else {
    const int64_t end = args.channels;
    int64_t channel = end - end % (kVectors * kStep);
    if (channel > 0) sum_tiles<In, kPixels, kVectors>(args, 0, channel, Whole{});
    const auto sum_rest = [&](auto vectors) SW_LAMBDA {
      sum_tiles<In, kPixels, vectors>(args, channel, end,
                                      lanes_of<float>(end - channel - (vectors - 1) * kStep));
    };
    if (channel < end) with_constant<kVectors>((end - channel + kStep - 1) / kStep, sum_rest);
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
