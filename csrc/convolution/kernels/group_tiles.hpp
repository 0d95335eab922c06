// The tiles of `by_pixel` for groups of one vector, whose inputs are broadcast. A group's even and odd inputs
// have sums of their own, and so do the halves of a group of 16. Unlike the GEMM's, a tile of few pixels
// therefore has enough sums to go on with.
//
//   registers:  PairSums[pixels][parts of up to 8 inputs], and the weights of two inputs
#pragma once

#include "convolution/kernels/paired_tiles.hpp"
#include "convolution/kernels/pixel_taps.hpp"

namespace stridewise::impl::convolution {
namespace {

constexpr int kGroupPixels = kIsa.specialises ? 6 : 2;
constexpr int kPartInputs = kLanes<float> < 8 ? kLanes<float> : 8,
              kPartsOfGroup = kLanes<float> / kPartInputs;

/// How many groups go together. The weights of two groups of 16 would outgrow L1.
constexpr int groups_in_tile(int pixels) {
  return kPartsOfGroup > 1 ? 1 : pixels == 1 ? 4 : kGroupPixels / pixels;
}

template <int Pixels, int Groups>
SW_INLINE void sum_group_tile(const ByPixelArgs& args, const PixelRun& run, const GemmRow* rows,
                              int64_t channel) {
  // Fewer pixels do not repay zipping the weights. `low` then sums the even inputs, to the same bits.
  constexpr bool kZips = Pixels >= 3;
  constexpr int kStep = kLanes<float>, kParts = Groups * kPartsOfGroup;
  using Sums = PairSums<Fma<float>>;
  const std::byte* pixels[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) pixels[p] = opaque(args.src + run.first.src + rows[p].src);
  Sums parts[Pixels][kParts];
  const int64_t step = args.weights_per_input,
                pitch = Groups > 1 ? args.weights_per_vector : kPartInputs * step;
  const auto add = [&](int64_t offset, const float* weights) SW_LAMBDA {
    const int64_t end = offset + 4 * kPartInputs;
    do {
      SW_UNROLL for (int i = 0; i < kParts; ++i) {
        const Floats even = in_register(load(weights + i * pitch)),
                     odd = in_register(load(weights + i * pitch + step));
        SW_UNROLL for (int p = 0; p < Pixels; ++p) {
          const std::byte* const two = pixels[p] + offset + 4 * i * kPartInputs;
          Sums& sums = parts[p][i];
          if constexpr (kZips) {
            sums.add(two, zip<false>(even, odd), zip<true>(even, odd));
          } else {
            sums.low = Fma<float>::add(sums.low, splat(load_one<float>(two)), even);
            sums.high = Fma<float>::add(sums.high, splat(load_one<float>(two + 4)), odd);
          }
        }
      }
      offset = opaque(offset + 8), weights = opaque(weights + 2 * step);
    } while (offset != end);
  };
  const auto group = static_cast<uint64_t>(channel) / kStep;
  for_each_tap(args, run, 4 * channel, args.weights + group * args.weights_per_vector + run.first.weights,
               add);
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  Floats sums[Pixels][Groups];
  SW_UNROLL for (int g = 0; g < Groups; ++g) {
    const Floats start = bias ? load(bias + channel + g * kStep) : Floats{};
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      Sums all = parts[p][g];
      if constexpr (kPartsOfGroup > 1) all = {all.low + parts[p][1].low, all.high + parts[p][1].high};
      sums[p][g] = (kZips ? all.of<0>() + all.of<1>() : all.low + all.high) + start;
    }
  }
  finish_and_store(args.fused, static_cast<float*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      SW_UNROLL for (int g = 0; g < Groups; ++g)
          visit(sums[p][g], rows[p].dst + channel + g * kStep, Whole{});
    }
  });
}

}  // namespace
}  // namespace stridewise::impl::convolution
