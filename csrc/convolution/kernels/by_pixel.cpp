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
/// So many pixels finish a group of channels before the next, while its weights and their taps are in L1.
/// Bytes have a quarter of the weights, and gain more from reading memory in order.
constexpr int64_t kPixelsAtOnce = 64;

template <class In, int Pixels, int Vectors, class Which>
[[gnu::noinline]] void sum_tile(const ByPixelArgs& args, const GemmRow* rows, const TapMask* masks,
                                int64_t channel, Which last) {
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  const int64_t pitch = args.weights_per_vector;
  const float* const weights = args.weights + channel / kStep * pitch;
  Floats sums[Pixels][Vectors], w[Vectors];
  in_group<Vectors>(last, [&](int v, auto part)
                              SW_LAMBDA { w[v] = bias ? load(bias + channel + v * kStep, part) : Floats{}; });
  const std::byte* pixels[Pixels];
  TapMask any = 0, all = ~any;
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    pixels[p] = opaque(args.src + rows[p].src + channel * int64_t{sizeof(In)});
    any |= masks[p], all &= masks[p];
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[p][v] = w[v];
  }
  const auto add_tap = [&](const PixelTap& tap, auto&& has_it) SW_LAMBDA {
    const float* weight = weights + tap.weights;
    SW_UNROLL for (Floats& of_vector : w) {
      of_vector = in_register(load(weight));
      weight = opaque(weight + pitch);
    }
    const int64_t offset = tap.src;
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      if (__builtin_expect(!has_it(p), 0)) continue;
      const auto* const from = reinterpret_cast<const In*>(pixels[p] + offset);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        sums[p][v] = fma(load_factor(from + v * kStep, part), w[v], sums[p][v]);
      });
    }
  };
  const PixelTap* const taps = args.taps;
  if (all == args.whole_mask) {
    for (const PixelTap *tap = taps, *end = tap + args.tap_count; tap != end; ++tap)
      add_tap(*tap, [](int) SW_LAMBDA { return true; });
  } else {
    // The masks stay in memory, which leaves the registers to the pixels.
    for (; any != 0; any &= any - 1)
      add_tap(taps[__builtin_ctzll(any)],
              [&, bit = any & -any](int p) SW_LAMBDA { return opaque(masks)[p] & bit; });
  }
  finish_and_store(args.fused, static_cast<In*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const int64_t at = opaque(rows[p].dst + channel);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { visit(sums[p][v], at + v * kStep, part); });
    }
  });
}

/// All rows, and whole tiles of the channels [begin, end), unless they are a part of one.
template <class In, int Pixels, int Vectors, class Which>
[[gnu::noinline]] void sum_tiles(const ByPixelArgs& given, int64_t begin, int64_t end, Which last) {
  const ByPixelArgs args = given;
  // The last row fills up its tile, which is harmless: a tile loads all before it stores.
  const int64_t whole = args.row_count - args.row_count % Pixels;
  GemmRow last_rows[Pixels];
  TapMask last_masks[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    const int64_t row = min(whole + p, args.row_count - 1);
    last_rows[p] = args.rows[row];
    if constexpr (sizeof(In) > 1) last_masks[p] = args.masks[row];
  }
  // Narrow pixels are prefetched further ahead.
  const int64_t ahead = kPixels * (sizeof(In) == 1        ? 2
                                   : args.channels >= 128 ? 1
                                   : args.channels >= 32  ? 4
                                                          : 8);
  for (int64_t start = 0, stop = 0; start < args.row_count; start = stop) {
    stop = min(args.row_count, start + (sizeof(In) == 1 ? Pixels : kPixelsAtOnce));
    int64_t channel = begin;
    do {
      for (int64_t first = start; first < stop; first += Pixels) {
        for (int p = 0; p < Pixels && args.new_tap_count > 0 && first + ahead + Pixels <= args.row_count;
             ++p) {
          const GemmRow later = args.rows[first + ahead + p];
          const In* const from = reinterpret_cast<const In*>(args.src + later.src) + channel;
          for (int t = 0; t < args.new_tap_count; ++t)
            prefetch_past<Vectors * kStep>(from, given.new_taps[t]);
          prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + later.dst + channel, 0);
        }
        const GemmRow* const rows = first < whole ? args.rows + first : last_rows;
        if constexpr (sizeof(In) > 1)
          sum_tile<In, Pixels, Vectors>(given, rows, first < whole ? args.masks + first : last_masks, channel,
                                        last);
        else
          sum_byte_tile<Pixels>(given, rows, channel);
      }
    } while (std::is_same_v<Which, Whole> && (channel += Vectors * kStep) < end);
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
    const auto sum_rest = [&]<int Pixels, int Vectors>() SW_LAMBDA {
      sum_tiles<In, Pixels, Vectors>(args, channel, end,
                                     lanes_of<float>(end - channel - (Vectors - 1) * kStep));
      channel += Vectors * kStep;
    };
    if (end - channel > 3 * kStep) sum_rest.template operator()<2 * kPixels, 2>();
    if (end - channel > 2 * kStep) sum_rest.template operator()<kPixels, 3>();
    if (end - channel > kStep) sum_rest.template operator()<2 * kPixels, 2>();
    if (end > channel) sum_rest.template operator()<2 * kPixels, 1>();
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
