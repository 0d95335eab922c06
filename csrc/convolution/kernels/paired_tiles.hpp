// Tiles of the GEMM that are one vector wide. The registers hold two vectors of sums for each pair of
// broadcast words, which halves the broadcast loads (PairSums).
#pragma once

#include "convolution/kernels/tile.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Shorter segments of K do not repay the set-up of `paired_tiles`.
constexpr int64_t kFewestPairedWords = 9;

/// With one vector of columns, each product would need a load of its own. So two neighbouring words are
/// broadcast at once, and meet half of the columns in each of two sums:
///
///   pair   a  b  a  b
///   low    a0 b0 a1 b1
///   high   a2 b2 a3 b3
template <class Math>
struct PairSums {
  using Words = Vec<typename Math::Word>;

  SW_INLINE void add(const std::byte* two_words, Words low_weights, Words high_weights) {
    const auto pair = in_register(bits_as<Words>(splat(load_one<double>(two_words))));
    low = Math::add(low, pair, low_weights), high = Math::add(high, pair, high_weights);
  }

  /// The sums of the first (0) or the second (1) words, in the order of the columns.
  template <int Which>
  [[nodiscard]] SW_INLINE auto of() const {
    return bits_as<decltype(low)>(alternate<Which>(bits_as<Floats>(low), bits_as<Floats>(high)));
  }

  Vec<typename Math::Sum> low{}, high{};
};

/// One vector of columns, where the pairs are neighbouring words of K.
template <class Math, int Rows>
[[gnu::noinline]] void paired_tiles(const GemmArgs& given, const GemmRow* rows, int64_t count,
                                    PrefetchCursor& cursor) {
  using Words = Vec<typename Math::Word>;
  constexpr int kPairsInLine = 8;
  GemmArgs gemm = given;
  gemm.is_bias_by_row = false;  // Known, and so compiled away.
  const KSegment *const first = gemm.k_segments, *const last = first + gemm.k_segment_count;
  const int64_t step = cursor.step * 2 * kPairsInLine / kTileRows;
  for (; count > 0; --count, rows += Rows) {
    PairSums<Math> pairs[Rows];
    const std::byte* from[Rows];
    SW_UNROLL for (int r = 0; r < Rows; ++r) from[r] = opaque(gemm.src + rows[r].src);
    prefetch_results<typename Math::Sum, Rows, 1>(gemm, rows);
    const int64_t to_next_tile = count > 1 ? rows[Rows].src - rows[0].src : 0;
    int64_t lengths = 0;
    for (const KSegment* segment = first; segment != last; ++segment) {
      const std::byte* weights = gemm.weights + segment->weights;
      lengths |= segment->length;
      for (int64_t at = segment->src, left = segment->length / 2; left > 0; left -= kPairsInLine) {
        // If the caller gave no range to prefetch, as for rows with gaps, prefetch the next tile's rows.
        if (left >= kPairsInLine && step == 0) {
          SW_UNROLL for (const std::byte* row : from) prefetch<Into::l1>(row + opaque(at + to_next_tile));
        } else if (left >= kPairsInLine) {
          const std::byte* next = cursor.next;
          SW_UNROLL for (int r = 0; r < Rows; ++r, next = opaque(next + step)) prefetch(next);
          cursor.next = next;
        }
        const int64_t end = at + 8 * min<int64_t>(left, kPairsInLine);
        do {
          const Floats even = in_register(load_one<Floats>(weights)),
                       odd = in_register(load_one<Floats>(weights + kBytes));
          const auto low = bits_as<Words>(zip<false>(even, odd)), high = bits_as<Words>(zip<true>(even, odd));
          SW_UNROLL for (int r = 0; r < Rows; ++r) pairs[r].add(from[r] + at, low, high);
          weights = opaque(weights + 2 * kBytes), at = opaque(at + 8);
        } while (at != end);
      }
    }
    Vec<typename Math::Sum> sums[Rows][1];
    SW_UNROLL for (int r = 0; r < Rows; ++r) sums[r][0] =
        pairs[r].template of<0>() + pairs[r].template of<1>();
    for (const KSegment* segment = first; lengths % 2 != 0 && segment != last; ++segment) {
      if (segment->length % 2 == 0) continue;
      const int64_t word = segment->length - 1, at = opaque(segment->src + 4 * word);
      const Words w[1]{in_register(load_one<Words>(gemm.weights + segment->weights + word * kBytes))};
      SW_UNROLL for (int r = 0; r < Rows; ++r) add_row<Math>(sums[r], from[r] + at, w);
    }
    finish<Math>(gemm, rows, sums);
  }
}

/// The rows of a weight gradient are mostly neighbouring words, and then they are the pairs.
constexpr int kAdjoiningRows = kRegisters >= 32 ? 16 : 8;

/// One vector of columns in f32, with the same bits as `tile` gives.
template <int Rows>
[[gnu::noinline]] void adjoining_tile(const GemmArgs& gemm, const GemmRow* rows, PrefetchCursor& cursor) {
  PairSums<Fma<float>> pairs[Rows / 2];
  const int64_t src_step = gemm.src_step, step = cursor.step * Rows / kTileRows,
                pitch = gemm.weights_pitch != 0 ? gemm.weights_pitch : kLanes<float>;
  const Part columns = first_lanes(static_cast<int>(gemm.columns));
  prefetch_results<float, Rows, 1>(gemm, rows);
  const std::byte* next = cursor.next;
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    const std::byte* src = gemm.src + segment->src + rows->src;
    const auto* weights = reinterpret_cast<const float*>(gemm.weights + segment->weights);
    for (const float* const end = weights + segment->length * pitch; weights != end; weights += pitch) {
      const Floats w = load(weights, columns);
      const Floats low = zip<false>(w, w), high = zip<true>(w, w);
      SW_UNROLL for (int p = 0; p < Rows / 2; ++p) pairs[p].add(src + 8 * p, low, high);
      prefetch(next);
      src = opaque(src + src_step), next += step;
    }
  }
  cursor.next = next;
  Floats sums[Rows][1];
  SW_UNROLL for (int p = 0; p < Rows / 2; ++p) sums[2 * p][0] = pairs[p].template of<0>(),
                                                        sums[2 * p + 1][0] = pairs[p].template of<1>();
  finish<Fma<float>>(gemm, rows, sums);
}

}  // namespace
}  // namespace stridewise::impl::convolution
