// GEMMs whose K is a few neighbouring words of f32, as in a 1 x 1 layer on a picture. The registers hold all
// the weights, and the rows pass through. A tile would spend more on its set-up than on its products.
#pragma once

#include "convolution/kernels/tile.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Vectors of weights.
constexpr int kMostHeld = 8;

/// The rows of the first `tiles`, with the same bits as `tile` gives. With masks, they have one vector or a
/// part of one.
template <int Words, int Vectors>
[[gnu::noinline]] void held_weights(const GemmArgs& gemm, int64_t tiles) {
  constexpr int kStep = kLanes<float>, kRows = Words > 4 ? kTileRows : Vectors == 1 ? 3 : 2, kRowsAhead = 24;
  const FusedEpilogue fused = gemm.fused;
  const auto part = whole_unless_masked<float>(gemm.columns);
  Floats w[Words][Vectors], bias[Vectors];
  // Adding -0 changes nothing.
  SW_UNROLL for (int v = 0; v < Vectors; ++v) bias[v] =
      fused.bias ? load(static_cast<const float*>(fused.bias) + v * kStep, part) : splat(-0.0F);
  SW_UNROLL for (int i = 0; i < Words * Vectors; ++i) w[i / Vectors][i % Vectors] =
      load_one<Floats>(gemm.weights + gemm.k_segments->weights + i * kBytes);
  const std::byte* const src = gemm.src + gemm.k_segments->src;
  auto* const dst = static_cast<float*>(gemm.dst);
  const float* const dst_ahead = dst + kRowsAhead * (gemm.rows[1].dst - gemm.rows[0].dst);
  for (const GemmRow *rows = gemm.rows, *const end = rows + tiles * kTileRows; rows != end; rows += kRows) {
    Floats sums[kRows][Vectors] = {};
    SW_UNROLL for (int k = 0; k < Words; ++k) {
      SW_UNROLL for (int r = 0; r < kRows; ++r) add_row<Fma<float>>(sums[r], src + rows[r].src + 4 * k, w[k]);
    }
    int64_t at[kRows];
    SW_UNROLL for (int r = 0; r < kRows; ++r) {
      SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] += bias[v];
      at[r] = rows[r].dst;
      if (r * Vectors * kBytes % 64 == 0) prefetch(dst_ahead + at[r]);
    }
    finish_and_store(fused, dst, [&](auto&& visit) SW_LAMBDA {
      SW_UNROLL for (int r = 0; r < kRows; ++r) {
        SW_UNROLL for (int v = 0; v < Vectors; ++v) visit(sums[r][v], at[r] + v * kStep, part);
      }
    });
  }
}

}  // namespace
}  // namespace stridewise::impl::convolution
