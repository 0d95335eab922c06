// A permute spreads one input of a source pixel over its group's lanes. It then meets the gradient of each
// output that reads it under some tap, so that several products share the permute. On AVX2 the permutes take
// as long as the products, so a group that has the vector to itself is broadcast instead.
//
//   registers:  sums[up to 4 inputs][up to 5 taps], and a gradient for each tap
#include "convolution/kernels/correlate_groups.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

template <bool Broadcasts, int Taps, int Inputs>
[[gnu::noinline]] void sum_tile(GroupGradientArgs& args, const TapStretch& stretch, int64_t first_input) {
  const GroupGradientArgs::Steps &of_src = args.src_steps, &of_gradient = args.gradient_steps;
  Floats sums[Inputs][Taps];
  // With 16 registers the indices are loaded for each use, as is the source, or sums would be spilled.
  constexpr bool kReloads = !Broadcasts && kRegisters < 32 && Taps * Inputs > 9;
  std::conditional_t<kReloads, volatile Ints, Ints> index[Inputs];
  SW_UNROLL for (int i = 0; i < Inputs; ++i) {
    index[i] = load(args.index) + static_cast<int32_t>(first_input + i);
    SW_UNROLL for (Floats& sum : sums[i]) sum = Floats{};
  }
  const std::byte *next_src = args.next_src.next, *next_gradient = args.next_gradient.next;
  const int64_t src_pixel = of_src.pixel, gradient_pixel = of_gradient.pixel;
  const float *src_image = args.src + stretch.src + (Broadcasts ? first_input : 0), *src_row = src_image,
              *gradient_image = args.gradient + stretch.gradient, *gradient_row = gradient_image;
  for (int64_t images = args.images, rows = stretch.rows;;) {
    const float *src = src_row, *gradient = gradient_row;
    int64_t left = stretch.pixels;
    do {
      prefetch(next_src), prefetch(next_gradient);
      next_src += args.next_src.step, next_gradient += args.next_gradient.step;
      Floats g[Taps];
      SW_UNROLL for (int t = 0; t < Taps; ++t) g[t] = in_register(load(gradient + t * args.gradient_per_tap));
      SW_UNROLL for (int i = 0; i < Inputs; ++i) {
        const Floats x =
            Broadcasts ? splat(src[i]) : permute(load(kReloads ? src = opaque(src) : src), index[i]);
        SW_UNROLL for (int t = 0; t < Taps; ++t) sums[i][t] = fma(x, g[t], sums[i][t]);
      }
      src = opaque(src + src_pixel), gradient = opaque(gradient + gradient_pixel);
    } while (--left > 0);
    src_row += of_src.row, gradient_row += of_gradient.row;
    if (--rows > 0) continue;
    if (--images == 0) break;
    rows = stretch.rows, src_row = src_image += of_src.image,
    gradient_row = gradient_image += of_gradient.image;
  }
  args.next_src.next = next_src, args.next_gradient.next = next_gradient;
  const int64_t per_input = args.sums_per_input, per_tap = args.sums_per_tap;
  float* of_input = args.sums + stretch.sums + first_input * per_input;
  SW_UNROLL for (int i = 0; i < Inputs; ++i, of_input += per_input) {
    float* to = opaque(of_input);
    SW_UNROLL for (int t = 0; t < Taps; ++t, to = opaque(to + per_tap)) store(to, load(to) + sums[i][t]);
  }
}

template <bool Broadcasts>
void sum_stretches(GroupGradientArgs& args) {
  for (const TapStretch* stretch = args.stretches; stretch != args.stretches + args.stretch_count;
       ++stretch) {
    for (int64_t first = 0; first < args.inputs; first += args.inputs_at_once) {
      with_constant<group_gradient_taps(Isa::SW_ISA)>(stretch->taps, [&](auto taps) SW_LAMBDA {
        with_constant<group_gradient_inputs(Isa::SW_ISA)>(
            min(args.inputs - first, args.inputs_at_once),
            [&](auto inputs) SW_LAMBDA { sum_tile<Broadcasts, taps, inputs>(args, *stretch, first); });
      });
    }
  }
}

void correlate_groups(GroupGradientArgs& args) {
  if constexpr (kIsa.specialises && !kIsa.has_masks) {
    if (same_bits(load(args.index), Ints{})) return sum_stretches<true>(args);
  }
  sum_stretches<false>(args);
}

}  // namespace

constinit const GroupGradientKernel SW_ISA::group_gradient_kernels = correlate_groups;

}  // namespace stridewise::impl::convolution
