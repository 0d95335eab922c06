// What the tiles of the GEMM share: their multiply-adds, which are the `Math` parameter, and their epilogue.
#pragma once

#include "convolution/kernels/gemm.hpp"
#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

template <class T>
struct Fma {
  using Word = T;
  using Sum = T;
  static constexpr bool kStoresBFloat = false;
  SW_INLINE static Vec<T> add(Vec<T> sum, Vec<T> x, Vec<T> weights) {
    if constexpr (kRegisters == 16 && std::is_same_v<T, float>) return fma_in_place(x, weights, sum);
    return fma(x, weights, sum);
  }
};

struct S16Pairs {
  using Word = int32_t;
  using Sum = int32_t;
  SW_INLINE static Ints add(Ints sum, Ints x, Ints weights) {
    return in_register(sum + multiply_pairs(x, weights));
  }
};

#if defined(__AVX512F__)
struct Bf16Pairs {
  using Word = float;
  using Sum = float;
  static constexpr bool kStoresBFloat = true, kReadsTails = true;
  SW_INLINE static Floats add(Floats sum, Floats x, Floats weights) {
    return add_bfloat_pairs(sum, x, weights);
  }
  SW_INLINE static Floats add_from(Floats sum, const std::byte* word, Floats weights) {
    return add_bfloat_pairs(sum, reinterpret_cast<const float*>(word), weights);
  }
};

#endif

#if defined(__AVX2__)
struct U8S8Dot {
  using Word = int32_t;
  using Sum = int32_t;
  static constexpr bool kReadsTails = true;
  SW_INLINE static Ints add(Ints sum, Ints x, Ints weights) { return add_u8s8_dot(sum, x, weights); }
};
#endif

/// Adds the products of one source word to a row of sums.
template <class Math, int Vectors>
SW_INLINE void add_row(Vec<typename Math::Sum> (&sums)[Vectors], const std::byte* word,
                       const Vec<typename Math::Word> (&weights)[Vectors]) {
  // The compiler does not fold a broadcast into assembly.
  if constexpr (Vectors == 1 && requires { Math::add_from; }) {
    sums[0] = Math::add_from(sums[0], word, weights[0]);
  } else {
    const auto x = splat(load_one<typename Math::Word>(word));
    SW_UNROLL for (int v = 0; v < Vectors; ++v) {
      sums[v] = Math::add(sums[v], x, weights[v]);
      // With three vectors, GCC would move a third of these sums to another register and back.
      if constexpr (Vectors == 3 && !std::is_same_v<Math, Fma<typename Math::Word>>)
        sums[v] = in_register(sums[v]);
    }
  }
}

template <class Sums, int Rows, int Vectors>
SW_INLINE void finish_as_bytes(const GemmArgs& gemm, const GemmRow* rows, const Sums (&sums)[Rows][Vectors],
                               Part last) {
  const Floats low = splat(gemm.fused.low), high = splat(gemm.fused.high);
  Quantiser quantisers[Vectors];
  in_group<Vectors>(
      last, [&](int v, auto part) SW_LAMBDA { quantisers[v] = {gemm.fused, v * kLanes<float>, part}; });
  const Part columns = first_lanes(static_cast<int>(gemm.columns));
  auto* dst = static_cast<uint8_t*>(gemm.dst);
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    if constexpr (kIsa.has_masks && Vectors <= 2) {
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        store_narrowed(dst + rows[r].dst + v * kLanes<float>,
                       quantisers[v](__builtin_convertvector(sums[r][v], Floats), low, high), part);
      });
      continue;
    }
    Ints values[4] = {};
    // Without its sign, a signed byte packs as an unsigned one does.
    SW_UNROLL for (int v = 0; v < Vectors; ++v) values[v] =
        quantisers[v](__builtin_convertvector(sums[r][v], Floats), low, high) & 255;
    const Vec<uint8_t> bytes = saturate_to_bytes(values);
    if (Vectors < 4 && gemm.columns == Vectors * kLanes<float>) {
      // GCC would copy three quarters through the stack.
      constexpr bool kHasThree = Vectors == 3 && kBytes == 64;
      __builtin_memcpy(dst + rows[r].dst, &bytes, (Vectors - kHasThree) * kLanes<float>);
      if constexpr (kHasThree) store(dst + rows[r].dst + 32, quarter_of<2>(bytes));
    } else {
      store(dst + rows[r].dst, bytes, columns);
    }
  }
}

/// Rows of results lie too far apart for hardware prefetchers.
template <class Sum, int Rows, int Vectors>
SW_INLINE void prefetch_results(const GemmArgs& gemm, const GemmRow* rows) {
  if (!gemm.prefetch_dst) return;
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    const Sum* row = static_cast<const Sum*>(gemm.prefetch_dst) + rows[r].dst;
    SW_UNROLL for (int at = 0; at < Vectors * kBytes; at += 64) prefetch<Into::l1>(row + at / sizeof(Sum));
    // A tile of one cache line is too short to wait for memory, so it prefetches the next block's too.
    if constexpr (Vectors * kBytes <= 64) {
      if (gemm.prefetch_dst == gemm.dst) continue;
      prefetch(row + Vectors * kLanes<Sum>);
      prefetch(static_cast<const Sum*>(gemm.dst) + rows[r].dst + Vectors * kLanes<Sum>);
    }
  }
}

SW_INLINE void finish_as_bfloats(const GemmArgs& gemm, auto&& each) {
  apply_clamp(gemm.fused, each);
  auto* dst = static_cast<uint16_t*>(gemm.dst);
  each([&](Floats sum, int64_t at, auto part) SW_LAMBDA { store_bfloats(dst + at, sum, part); });
}

/// Adds the partial word that may follow the last K segment.
template <class Math, int Rows, int Vectors>
SW_INLINE void add_tail(const GemmArgs& gemm, const GemmRow* rows,
                        Vec<typename Math::Sum> (&sums)[Rows][Vectors]) {
  using Words = Vec<typename Math::Word>;
  if (gemm.tail_bytes == 0 || gemm.k_segment_count == 0) [[likely]]
    return;
  rows = opaque(rows);  // Or every tile would keep its offsets through the loop over K.
  const KSegment& last = gemm.k_segments[gemm.k_segment_count - 1];
  // A word that ends with the tail stays inside the pixel. What it has of the word before is shifted out.
  const int spare = 4 - gemm.tail_bytes;
  const auto shift = splat(static_cast<uint32_t>(8 * spare));
  const std::byte* const src = gemm.src + last.src + last.length * 4 - spare;
  const std::byte* const weights = gemm.weights + last.weights + last.length * Vectors * kBytes;
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    // In a register, or GCC would shift it as a scalar and then broadcast that.
    const auto x = bits_as<Words>(in_register(splat(load_one<uint32_t>(src + rows[r].src))) >> shift);
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
        Math::add(sums[r][v], x, load_one<Words>(weights + v * kBytes));
  }
}

/// Takes a tile's sums through their tail and the fused epilogue.
template <class Math, int Rows, int Vectors>
SW_INLINE void finish(const GemmArgs& gemm, const GemmRow* rows,
                      Vec<typename Math::Sum> (&sums)[Rows][Vectors]) {
  using Sum = typename Math::Sum;
  constexpr int kStep = kLanes<Sum>;
  if constexpr (requires { Math::kReadsTails; }) add_tail<Math>(gemm, rows, sums);
  // Or GCC may keep two copies of each through the loop over K.
  SW_UNROLL for (auto& row : sums) SW_UNROLL for (auto& sum : row) sum = in_register(sum);
  const FusedEpilogue& fused = gemm.fused;
  const Part last = first_lanes(static_cast<int>(gemm.columns) - (Vectors - 1) * kStep);
  const Sum* bias = static_cast<const Sum*>(fused.bias);
  if (std::is_same_v<Sum, float> && bias && gemm.is_bias_by_row) {
    SW_UNROLL for (int r = 0; r < Rows; ++r) {
      SW_UNROLL for (auto& sum : sums[r]) sum += splat(bias[rows - gemm.rows + r]);
    }
  } else if (bias) {
    in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
      const Vec<Sum> offset = load(bias + v * kStep, part);
      SW_UNROLL for (int r = 0; r < Rows; ++r) sums[r][v] += offset;
    });
  }
  const auto each_with = [&](auto end) SW_LAMBDA {
    return [&, end](auto&& visit) SW_LAMBDA {
      SW_UNROLL for (int r = 0; r < Rows; ++r) {
        const int64_t at = rows[r].dst;
        in_group<Vectors>(end, [&](int v, auto part) SW_LAMBDA { visit(sums[r][v], at + v * kStep, part); });
      }
    };
  };
  const auto each = each_with(last);
  if (fused.narrow_type == data_type::undef) {
    // Only AVX-512's masks are free.
    if (!kIsa.has_masks && gemm.columns == Vectors * kStep)
      return finish_and_store(fused, static_cast<Sum*>(gemm.dst), each_with(Whole{}));
    return finish_and_store(fused, static_cast<Sum*>(gemm.dst), each);
  }
  if constexpr (std::is_same_v<Math, Fma<float>> && stores_halves(Isa::SW_ISA)) {
    if (!fused.scales) return finish_and_store(fused, static_cast<Half*>(gemm.dst), each);
  }
  if constexpr (std::is_same_v<Sum, int32_t> || std::is_same_v<Math, Fma<float>>) {
    finish_as_bytes(gemm, rows, sums, last);
  } else if constexpr (Math::kStoresBFloat) {
    finish_as_bfloats(gemm, each);
  }
}

}  // namespace
}  // namespace stridewise::impl::convolution
