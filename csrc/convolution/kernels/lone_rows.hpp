// GEMMs of one row (GEMV). The lanes are columns, as in gemm.cpp. The registers that other rows would use
// hold further partial sums, or further columns.
#pragma once

#include "convolution/kernels/tile.hpp"

namespace stridewise::impl::convolution {
namespace {

/// One row has too few sums to hide an addition's latency, so four consecutive words of K each get their own.
template <int Vectors>
[[gnu::noinline]] void lone_row(const GemmArgs& gemm) {
  Floats sums[4][Vectors] = {};
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    const std::byte *src = gemm.src + segment->src + gemm.rows->src,
                    *weights = gemm.weights + segment->weights;
    const auto add = [&](Floats(&own)[Vectors]) SW_LAMBDA {
      Floats w[Vectors];
      SW_UNROLL for (int v = 0; v < Vectors; ++v, weights += kBytes) w[v] = load_one<Floats>(weights);
      add_row<Fma<float>>(own, src, w);
      src += sizeof(float);
    };
    for (int64_t turns = segment->length / 4; turns > 0; --turns) SW_UNROLL for (auto& own : sums) add(own);
    for (int64_t left = segment->length % 4; left > 0; --left) add(sums[0]);
  }
  Floats total[1][Vectors];
  SW_UNROLL for (int v = 0; v < Vectors; ++v) total[0][v] =
      (sums[0][v] + sums[1][v]) + (sums[2][v] + sums[3][v]);
  finish<Fma<float>>(gemm, gemm.rows, total);
}

#if defined(__AVX512F__)
/// One row does not repay pairing its weights in a panel. This pairs them in registers, and takes up to 256
/// columns at a time, since shorter reads of each weight row would miss the TLB too often.
void bfloat_row(const GemmArgs& given) {
  constexpr int kStep = kLanes<uint16_t>;
  const GemmArgs gemm = given;
  const int64_t inputs = gemm.k_segments->length;
  const auto sum = [&](int64_t column, auto loads, auto part) SW_LAMBDA {
    Floats sums[loads][2] = {};
    const uint16_t* row = reinterpret_cast<const uint16_t*>(gemm.weights) + column;
    for (int64_t k = 0; k < inputs; k += 2, row += 2 * gemm.weights_pitch) {
      const Floats x = splat(load_one<float>(gemm.src + 2 * k));
      SW_UNROLL for (int i = 0; i < loads.value; ++i) {
        const auto a = in_register(load(row + i * kStep, part)),
                   b = k + 1 < inputs ? load(row + gemm.weights_pitch + i * kStep, part) : Vec<uint16_t>{};
        sums[i][0] = Bf16Pairs::add(sums[i][0], x, bits_as<Floats>(zip_whole<false>(a, b)));
        sums[i][1] = Bf16Pairs::add(sums[i][1], x, bits_as<Floats>(zip_whole<true>(a, b)));
      }
    }
    const auto each = [&](auto&& visit) SW_LAMBDA {
      SW_UNROLL for (int v = 0; v < 2 * loads.value; ++v)
          visit(sums[v / 2][v % 2], column + v * kLanes<float>, half_of<float>(part, v % 2));
    };
    if (const auto* bias = static_cast<const float*>(gemm.fused.bias))
      each([offset = splat(*bias)](Floats& value, int64_t, auto) SW_LAMBDA { value += offset; });
    if (gemm.fused.narrow_type == data_type::undef)
      return finish_and_store(gemm.fused, static_cast<float*>(gemm.dst), each);
    finish_as_bfloats(gemm, each);
  };
  int64_t column = 0;
  for (; column + 8 * kStep <= gemm.columns; column += 8 * kStep)
    sum(column, std::integral_constant<int, 8>{}, Whole{});
  for (; column < gemm.columns; column += kStep)
    sum(column, std::integral_constant<int, 1>{}, lanes_of<uint16_t>(gemm.columns - column));
}
#endif

}  // namespace
}  // namespace stridewise::impl::convolution
