// A few pixels at a time go through all their taps. Every product needs a load, but memory is read nearly in
// order, and neither a short row nor a dilation costs anything.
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
SW_INLINE void sum_tile(const ByPixelArgs& args, const GemmRow* rows, int64_t channel, Which last) {
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  Floats sums[Pixels][Vectors], w[Vectors];
  const float* weights[Vectors];
  in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
    w[v] = bias ? load(bias + channel + v * kStep, part) : Floats{};
    weights[v] = opaque(args.weights + (channel / kStep + v) * args.weights_per_vector);
  });
  const std::byte* pixels[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    pixels[p] = opaque(args.src + rows[p].src + channel * int64_t{sizeof(In)});
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[p][v] = w[v];
  }
  for (const PixelTap *tap = args.taps, *end = tap + args.tap_count; tap != end; ++tap) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) w[v] = in_register(load(weights[v] + tap->weights));
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const auto* const from = reinterpret_cast<const In*>(pixels[p] + tap->src);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        if constexpr (std::is_same_v<In, BFloat>)
          sums[p][v] = fma(load_high_halves(from + v * kStep, part), w[v], sums[p][v]);
        else
          sums[p][v] = fma(load_floats(from + v * kStep, part), w[v], sums[p][v]);
      });
    }
  }
  finish_and_store(args.fused, static_cast<In*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const int64_t at = opaque(rows[p].dst + channel);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { visit(sums[p][v], at + v * kStep, part); });
    }
  });
}

/// Whole tiles of rows, and of channels [begin, end) unless they are a part of one.
template <class In, int Pixels, int Vectors, class Which>
[[gnu::noinline]] void sum_tiles(const ByPixelArgs& given, const GemmRow* rows, int64_t count, int64_t begin,
                                 int64_t end, Which last) {
  const ByPixelArgs args = given;
  // Narrow pixels are prefetched more tiles ahead.
  const int64_t ahead = Pixels * (sizeof(In) == 1        ? 2
                                  : args.channels >= 128 ? 1
                                  : args.channels >= 32  ? 4
                                                         : 8);
  for (int64_t batch = 0; count > 0; rows += batch, count -= batch) {
    batch = min(count, sizeof(In) == 1 ? Pixels : kPixelsAtOnce);
    int64_t channel = begin;
    do {
      for (int64_t first = 0; first < batch; first += Pixels) {
        for (int p = 0; p < Pixels && args.new_tap_count > 0 && first + ahead < count; ++p) {
          const GemmRow later = rows[first + ahead + p];
          const In* const from = reinterpret_cast<const In*>(args.src + later.src) + channel;
          for (int t = 0; t < args.new_tap_count; ++t)
            prefetch_past<Vectors * kStep>(from, given.new_taps[t]);
          prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + later.dst + channel, 0);
        }
        if constexpr (sizeof(In) == 1)
          sum_byte_tile<Pixels>(args, rows + first, channel);
        else
          sum_tile<In, Pixels, Vectors>(args, rows + first, channel, last);
      }
    } while (std::is_same_v<Which, Whole> && (channel += Vectors * kStep) < end);
  }
}

template <class In, int Pixels>
void sum_rows(const ByPixelArgs& args, const GemmRow* rows, int64_t count) {
  const int64_t end = args.channels;
  int64_t channel = sizeof(In) == 1 ? end : end - end % (kVectors * kStep);
  if (channel > 0) sum_tiles<In, Pixels, kVectors>(args, rows, count, 0, channel, Whole{});
  if constexpr (sizeof(In) > 1) {
    for (; channel + kStep < end; channel += 2 * kStep)
      sum_tiles<In, Pixels, 2>(args, rows, count, channel, end, lanes_of<float>(end - channel - kStep));
    if (channel < end)
      sum_tiles<In, Pixels, 1>(args, rows, count, channel, end, lanes_of<float>(end - channel));
  }
}

template <class In>
void sum_all(const ByPixelArgs& args) {
  if constexpr (sizeof(In) == 1) start_byte_sums(args);
  const int64_t left = args.row_count % kPixels, whole = args.row_count - left;
  if (whole > 0) sum_rows<In, kPixels>(args, args.rows, whole);
  if (left == 0) return;
  // The last row fills up its tile, which is harmless: a tile loads all before it stores.
  GemmRow rows[kPixels];
  SW_UNROLL for (int p = 0; p < kPixels; ++p) rows[p] = args.rows[whole + min<int64_t>(p, left - 1)];
  left > kPixels / 2 ? sum_rows<In, kPixels>(args, rows, kPixels)
                     : sum_rows<In, kPixels / 2>(args, rows, kPixels / 2);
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
