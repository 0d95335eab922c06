// A few pixels at a time go through all their channels. Every product needs a load, but memory is read in
// order, and neither a short row nor a dilation costs anything.
//
//   registers:  sums[4 pixels][4 vectors of channels], and those vectors' weights for one tap
#include "convolution/kernels/by_pixel.hpp"

#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>, kPixels = kRegisters >= 32 ? 4 : 2, kVectors = 4;

template <class In, int Pixels, int Vectors, class Which>
SW_INLINE void sum_tile(const ByPixelArgs& args, const GemmRow (&rows)[Pixels], int64_t channel, Which last) {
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

/// Rows [first, end). The last row fills up a tile, which is harmless: a tile loads all before it stores.
template <class In, int Pixels>
[[gnu::noinline]] void sum_rows(const ByPixelArgs& args, int64_t first, int64_t end) {
  const auto row = [&](int64_t number) SW_LAMBDA { return args.rows[min(number, args.row_count - 1)]; };
  const int64_t channels = args.channels;
  // At least two kilobytes.
  const int64_t ahead = Pixels * (1 + 128 / channels);
  for (; first < end; first += Pixels) {
    GemmRow rows[Pixels];
    SW_UNROLL for (int p = 0; p < Pixels; ++p) rows[p] = row(first + p);
    const auto fetch_ahead = [&]<int Vectors>(int64_t channel) SW_LAMBDA {
      for (int p = 0; p < Pixels && args.new_tap_count > 0; ++p) {
        const GemmRow later = row(first + ahead + p);
        const In* const from = reinterpret_cast<const In*>(args.src + later.src) + channel;
        for (int t = 0; t < args.new_tap_count; ++t) prefetch_past<Vectors * kStep>(from, args.new_taps[t]);
        prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + later.dst + channel, 0);
      }
    };
    int64_t channel = 0;
    for (; channel + kVectors * kStep <= channels; channel += kVectors * kStep) {
      fetch_ahead.template operator()<kVectors>(channel);
      sum_tile<In, Pixels, kVectors>(args, rows, channel, Whole{});
    }
    for (; channel + kStep < channels; channel += 2 * kStep) {
      fetch_ahead.template operator()<2>(channel);
      sum_tile<In, Pixels, 2>(args, rows, channel, lanes_of<float>(channels - channel - kStep));
    }
    if (channel < channels) {
      fetch_ahead.template operator()<1>(channel);
      sum_tile<In, Pixels, 1>(args, rows, channel, lanes_of<float>(channels - channel));
    }
  }
}

template <class In>
void sum_all(const ByPixelArgs& args) {
  const int64_t left = args.row_count % kPixels, whole = args.row_count - (left > kPixels / 2 ? 0 : left);
  if (whole > 0) sum_rows<In, kPixels>(args, 0, whole);
  if (whole < args.row_count) sum_rows<In, kPixels / 2>(args, whole, args.row_count);
}

void by_pixel(const ByPixelArgs& args) {
  if constexpr (slides_on_narrow_types(Isa::SW_ISA)) {
    if (args.type == data_type::bf16) return sum_all<BFloat>(args);
    if (args.type == data_type::f16) return sum_all<Half>(args);
  }
  sum_all<float>(args);
}

}  // namespace

constinit const ByPixelKernel SW_ISA::by_pixel_kernels{by_pixel};

}  // namespace stridewise::impl::convolution
