// The lanes are neighbouring pixels, and the registers hold the weights of up to 3 outputs by 4 inputs. They
// walk along those planes, and partial sums wait in the destination. Such layers wait for memory, and this
// reads and writes it in a few long streams, where a tile of the GEMM touches a line of every plane.
#include "convolution/kernels/mix.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;

/// What the sums start from: planes, or with a step of 0 the same vectors everywhere.
struct Start {
  const float* data;
  int64_t pitch, step;
};

template <int Outputs, int Inputs>
[[gnu::noinline]] void mix_planes(const MixArgs& given, Start start) {
  const MixArgs mix = given;
  Floats w[Outputs][Inputs];
  SW_UNROLL for (int n = 0; n < Outputs * Inputs; ++n) w[n / Inputs][n % Inputs] =
      splat(mix.weights[n / Inputs * mix.weights_pitch + n % Inputs]);
  for_each_vector<kStep>(mix.length, [&](int64_t x, auto part) SW_LAMBDA {
    Floats sums[Outputs];
    SW_UNROLL for (int o = 0; o < Outputs; ++o) sums[o] = load(start.data + o * start.pitch, part);
    start.data = opaque(start.data + start.step);
    const float* const from = opaque(mix.src + x);
    SW_UNROLL for (int i = 0; i < Inputs; ++i) {
      const Floats value = in_register(load(from + i * mix.src_pitch, part));
      SW_UNROLL for (int o = 0; o < Outputs; ++o) sums[o] = fma(value, w[o][i], sums[o]);
    }
    // Its limits would take the registers of weights.
    if (mix.fused.clamp != ClampMode::none) [[unlikely]] {
      apply_clamp(opaque(&given)->fused,
                  [&](auto&& visit) SW_LAMBDA { SW_UNROLL for (Floats& sum : sums) visit(sum, 0, part); });
    }
    float* const to = opaque(mix.dst + x);
    SW_UNROLL for (int o = 0; o < Outputs; ++o) store(to + o * mix.dst_pitch, sums[o], part);
  });
}

/// All inputs of a few outputs, the first of which is number `first`.
template <int Outputs>
SW_INLINE void mix_outputs(const MixArgs& all, int64_t first) {
  MixArgs mix = all;
  mix.dst += first * all.dst_pitch, mix.fused.clamp = ClampMode::none;
  const auto* const bias = static_cast<const float*>(all.fused.bias);
  alignas(kBytes) float biases[Outputs][kStep];
  SW_UNROLL for (int o = 0; o < Outputs; ++o) store(biases[o], bias ? splat(bias[first + o]) : Floats{});
  const Start partial{mix.dst, mix.dst_pitch, kStep};
  Start start{biases[0], kStep, 0};
  if (const auto* addend = static_cast<const float*>(all.fused.addend)) {
    addend += first * all.dst_pitch;
    const bool is_all = !bias && all.fused.addend_scale == 1;
    // Otherwise it is one more input, which each output has to itself.
    for (int o = 0; o < Outputs && !is_all; ++o) {
      MixArgs own = mix;
      own.src = addend + o * all.dst_pitch, own.dst += o * all.dst_pitch,
      own.weights = &all.fused.addend_scale;
      mix_planes<1, 1>(own, {biases[o], 0, 0});
    }
    start = is_all ? Start{addend, all.dst_pitch, kStep} : partial;
  }
  mix.weights += first * all.weights_pitch;
  for (int64_t left = all.inputs; left > 0; left -= kMixedInputs, start = partial) {
    if (left <= kMixedInputs) mix.fused.clamp = all.fused.clamp;
    with_constant<kMixedInputs>(left,
                                [&](auto inputs) SW_LAMBDA { mix_planes<Outputs, inputs>(mix, start); });
    mix.src += kMixedInputs * all.src_pitch, mix.weights += kMixedInputs;
  }
}

void mix_all(const MixArgs& all) {
  constexpr int kMost = kIsWorthCode ? kMixedOutputs : 1;
  for (int64_t first = 0; first < all.outputs;) {
    const int64_t left = all.outputs - first;
    with_constant<kMost>(left == 4 ? 2 : left, [&](auto outputs) SW_LAMBDA {
      mix_outputs<outputs>(all, first);
      first += outputs;
    });
  }
}

}  // namespace

constinit const MixKernel SW_ISA::mix_kernel = mix_all;

}  // namespace stridewise::impl::convolution
