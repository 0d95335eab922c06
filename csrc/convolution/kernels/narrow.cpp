// The GEMM for a few columns, which would leave most of the usual tile's lanes empty. Here the lanes lie
// along K. Each output of 4 rows (6 with 32 registers) has a vector of partial sums, reduced at the end.
#include "convolution/kernels/gemm.hpp"
#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kRows = kRegisters >= 32 ? 6 : 4;

/// The totals of up to four vectors, in the first lanes.
template <int Count>
SW_INLINE Floats totals(const Floats (&sums)[Count]) {
  const auto fold = [](Floats a, Floats b) SW_LAMBDA { return zip<false>(a, b) + zip<true>(a, b); };
  const Floats even = fold(sums[0], sums[Count > 2 ? 2 : 0]),
               odd = Count == 1 ? even : fold(sums[min(1, Count - 1)], sums[Count - 1]);
  return reduce<4>(fold(even, odd), [](Floats a, Floats b) SW_LAMBDA { return a + b; });
}

SW_INLINE Doubles totals(const Doubles (&sums)[1]) {
  return reduce(sums[0], [](Doubles a, Doubles b) SW_LAMBDA { return a + b; });
}

/// Rows past `count` repeat the last, and are not stored.
template <class T, int Columns>
[[gnu::noinline]] void narrow_tile(const GemmArgs& gemm, const GemmRow* rows, int64_t count) {
  using V = Vec<T>;
  constexpr int kStep = kLanes<T>;
  V sums[kRows][Columns];
  int64_t offsets[kRows];
  SW_UNROLL for (int r = 0; r < kRows; ++r) {
    offsets[r] = rows[min<int64_t>(r, count - 1)].src;
    SW_UNROLL for (V& sum : sums[r]) sum = V{};
  }
  const int64_t column_step = gemm.column_step;
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    const std::byte* src = gemm.src + segment->src;
    const auto* weights = reinterpret_cast<const T*>(gemm.weights + segment->weights);
    for_each_vector<kStep>(segment->length, [&](int64_t /*offset*/, auto part) SW_LAMBDA {
      V w[Columns];
      SW_UNROLL for (int c = 0; c < Columns; ++c) w[c] = in_register(load(weights + c * column_step, part));
      SW_UNROLL for (int r = 0; r < kRows; ++r) {
        const V x = in_register(load(reinterpret_cast<const T*>(src + offsets[r]), part));
        SW_UNROLL for (int c = 0; c < Columns; ++c) sums[r][c] = fma(x, w[c], sums[r][c]);
      }
      src = opaque(src + kBytes), weights = opaque(weights + kStep);
    });
  }
  const FusedEpilogue& fused = gemm.fused;
  const Part columns = first_lanes(Columns);
  const V bias = fused.bias ? load(static_cast<const T*>(fused.bias), columns) : V{};
  V results[kRows];
  SW_UNROLL for (int r = 0; r < kRows; ++r) results[r] = totals(sums[r]) + bias;
  finish_and_store(fused, static_cast<T*>(gemm.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int r = 0; r < kRows; ++r) {
      if (r < count) visit(results[r], rows[r].dst, columns);
    }
  });
}

template <class T>
void multiply(const GemmArgs& gemm) {
  with_constant<narrow_columns(Isa::SW_ISA, sizeof(T))>(gemm.columns, [&](auto columns) SW_LAMBDA {
    for (int64_t row = 0; row < gemm.row_count; row += kRows)
      narrow_tile<T, columns>(gemm, gemm.rows + row, gemm.row_count - row);
  });
}

}  // namespace

constinit const NarrowKernels SW_ISA::narrow_kernels{multiply<float>, multiply<double>};

}  // namespace stridewise::impl::convolution
