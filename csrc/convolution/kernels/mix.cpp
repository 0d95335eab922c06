// The lanes are neighbouring pixels, and the registers hold the weights of up to 3 outputs by 4 lines, each
// of which is one tap of one input. They walk along those planes, and partial sums wait in the destination.
// Such layers wait for memory, which this reads and writes in a few long streams. A tile of the GEMM would
// touch a little of every plane.
#include "convolution/kernels/mix.hpp"

#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin_lanes.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;

/// What the sums start from: planes, or with a step of 0 the same vectors everywhere.
struct InitialSums {
  const float* data;
  int64_t pitch, step;
};

/// A few outputs and lines of one group.
struct Block {
  const float *src, *weights;
  float* dst;
  const ThinLine* lines;
  InitialSums start;
  bool is_last;
};

template <int Outputs, int Lines>
[[gnu::noinline]] void mix_block(const MixArgs& mix, const Block& block) {
  Floats w[max(Lines, 1)][Outputs];
  int64_t offsets[max(Lines, 1)];
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    offsets[l] = block.lines[l].src;
    SW_UNROLL for (int o = 0; o < Outputs; ++o) w[l][o] =
        splat(block.weights[o * mix.weights_pitch + block.lines[l].weights]);
  }
  const int64_t dst_pitch = mix.dst_pitch, length = mix.length,
                whole_end = min(mix.end - mix.largest_shift, length) - kStep;
  const bool clamps = block.is_last && mix.fused.clamp != ClampMode::none;
  const float* const src = block.src;
  float* const dst = block.dst;
  InitialSums start = block.start;
  int64_t x = 0;
  const auto step = [&](auto part, auto inside) SW_LAMBDA {
    Floats sums[Outputs];
    SW_UNROLL for (int o = 0; o < Outputs; ++o) sums[o] = load(start.data + o * start.pitch, part);
    start.data = opaque(start.data + start.step);
    const float* const from = opaque(src + x);
    SW_UNROLL for (int l = 0; l < Lines; ++l) {
      const Floats value = in_register(load(from + offsets[l], lanes_for(block.lines[l], inside)));
      SW_UNROLL for (int o = 0; o < Outputs; ++o) sums[o] = fma(value, w[l][o], sums[o]);
    }
    // Opaque, or the limits would take the registers of weights.
    if (clamps) [[unlikely]] {
      apply_clamp(opaque(&mix)->fused,
                  [&](auto&& visit) SW_LAMBDA { SW_UNROLL for (Floats& sum : sums) visit(sum, 0, part); });
    }
    float* const to = opaque(dst + x);
    SW_UNROLL for (int o = 0; o < Outputs; ++o) store(to + o * dst_pitch, sums[o], part);
    x += kStep;
  };
  while (x < length) {
    if (x >= mix.begin && x <= whole_end) {
      do {
        step(Whole{}, Whole{});
      } while (x <= whole_end);
      continue;
    }
    const auto lanes = static_cast<int>(min<int64_t>(length - x, kStep));
    step(first_lanes(lanes), Edges{mix.begin - x, mix.end - x, lanes});
  }
}

/// Writes the bias and the scaled addend of one output, by taking that for its only line.
[[gnu::noinline]] void start_from_addend(const MixArgs& mix, int64_t output, const float* bias) {
  MixArgs own = mix;
  own.begin = own.largest_shift = 0, own.end = own.length;
  const ThinLine line{};
  const int64_t at = output * mix.dst_pitch;
  mix_block<1, 1>(own, {static_cast<const float*>(mix.fused.addend) + at,
                        &mix.fused.addend_scale,
                        mix.dst + at,
                        &line,
                        {bias, 0, 0},
                        false});
}

/// All lines of a few outputs, the first of which is number `first` among all groups.
template <int Outputs>
SW_INLINE void mix_outputs(const MixArgs& mix, const float* src, int64_t first) {
  const auto* const bias = static_cast<const float*>(mix.fused.bias);
  alignas(kBytes) float biases[Outputs][kStep];
  SW_UNROLL for (int o = 0; o < Outputs; ++o) store(biases[o], bias ? splat(bias[first + o]) : Floats{});
  Block block{src,
              mix.weights + first * mix.weights_pitch,
              mix.dst + first * mix.dst_pitch,
              mix.lines,
              {biases[0], kStep, 0},
              false};
  const InitialSums partial{block.dst, mix.dst_pitch, kStep};
  if (const auto* const addend = static_cast<const float*>(mix.fused.addend)) {
    block.start = partial;
    if (!bias && mix.fused.addend_scale == 1) {
      block.start.data = addend + first * mix.dst_pitch;
    } else {
      for (int o = 0; o < Outputs; ++o) start_from_addend(mix, first + o, biases[o]);
    }
  }
  for (int64_t left = mix.line_count; !block.is_last; left -= kMixedLines) {
    block.is_last = left <= kMixedLines;
    with_constant<kMixedLines, 0>(left, [&](auto lines) SW_LAMBDA { mix_block<Outputs, lines>(mix, block); });
    block.lines += kMixedLines, block.start = partial;
  }
}

void mix_all(const MixArgs& mix) {
  constexpr int kMost = kIsWorthCode ? kMixedOutputs : 1;
  for (int64_t group = 0, first = 0; group < mix.groups; ++group) {
    for (int64_t left = mix.outputs; left > 0;) {
      with_constant<kMost>(next_tile(left), [&](auto outputs) SW_LAMBDA {
        mix_outputs<outputs>(mix, mix.src + group * mix.src_pitch, first);
        first += outputs, left -= outputs;
      });
    }
  }
}

}  // namespace

constinit const MixKernel SW_ISA::mix_kernel = mix_all;

}  // namespace stridewise::impl::convolution
