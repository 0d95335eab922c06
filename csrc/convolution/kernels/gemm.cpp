// The GEMM microkernel. A tile of sums stays in registers for the whole of K: 6 rows by 2 vectors with 16
// registers, 6 by 4 with 32. Each step of K loads one row of the weights, broadcasts one word from each
// source row, and multiplies all pairs.
//
//                    w[0]        w[1]          <- weights[k], columns in the lanes
//   src[row 0][k]    sums[0][0]  sums[0][1]
//   ...
//   src[row 5][k]    sums[5][0]  sums[5][1]
//
// Rows and K are both indirect (GemmRow, KSegment), so a convolution needs no im2col buffer. The `Math`
// parameter is the multiply-add: FMA, or a dot product of the 2 or 4 narrow values in a 32-bit word.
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

/// Shorter segments of K do not repay the set-up of `paired_tiles`.
constexpr int64_t kFewestPairedWords = 9;

/// Adds the products of one source word to a row of sums.
template <class Math, int Vectors>
SW_INLINE void add_row(Vec<typename Math::Sum> (&sums)[Vectors], const std::byte* word,
                       const Vec<typename Math::Word> (&weights)[Vectors]) {
  // The compiler does not fold a broadcast into assembly.
  if constexpr (Vectors == 1 && requires { Math::add_from; }) {
    sums[0] = Math::add_from(sums[0], word, weights[0]);
  } else {
    const auto x = splat(load_one<typename Math::Word>(word));
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[v] = Math::add(sums[v], x, weights[v]);
  }
}

/// The next address to prefetch, and the bytes that it advances for each word of K.
struct PrefetchCursor {
  const std::byte* next;
  int64_t step;
};

template <class Sums, int Rows, int Vectors>
SW_INLINE void store_bytes(const GemmArgs& gemm, const GemmRow* rows, const Sums (&sums)[Rows][Vectors],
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
      __builtin_memcpy(dst + rows[r].dst, &bytes, Vectors * kLanes<float>);
    } else {
      store(dst + rows[r].dst, bytes, columns);
    }
  }
}

/// Rows of results lie too far apart for the hardware to fetch them ahead.
template <class Sum, int Rows, int Vectors>
SW_INLINE void prefetch_results(const GemmArgs& gemm, const GemmRow* rows) {
  if (!gemm.prefetch_dst) return;
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    const Sum* row = static_cast<const Sum*>(gemm.prefetch_dst) + rows[r].dst;
    SW_UNROLL for (int at = 0; at < Vectors * kBytes; at += 64) __builtin_prefetch(row + at / sizeof(Sum));
    // A tile of one cache line is too short to wait for memory, so it asks for the next block's.
    if constexpr (Vectors * kBytes <= 64) {
      if (gemm.prefetch_dst == gemm.dst) continue;
      prefetch(row + Vectors * kLanes<Sum>);
      prefetch(static_cast<const Sum*>(gemm.dst) + rows[r].dst + Vectors * kLanes<Sum>);
    }
  }
}

/// Takes a tile's sums through the fused epilogue.
template <class Math, int Rows, int Vectors>
SW_INLINE void finish(const GemmArgs& gemm, const GemmRow* rows,
                      Vec<typename Math::Sum> (&sums)[Rows][Vectors]) {
  using Sum = typename Math::Sum;
  constexpr int kStep = kLanes<Sum>;
  // Or GCC may keep two copies of each through the loop over K.
  SW_UNROLL for (auto& row : sums) SW_UNROLL for (auto& sum : row) sum = in_register(sum);
  const FusedEpilogue& fused = gemm.fused;
  const Part last = first_lanes(static_cast<int>(gemm.columns) - (Vectors - 1) * kStep);
  const Sum* bias = static_cast<const Sum*>(fused.bias);
  if (std::is_same_v<Math, Fma<float>> && bias && gemm.is_bias_by_row) {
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
  if constexpr (std::is_same_v<Sum, int32_t> || std::is_same_v<Math, Fma<float>>) {
    store_bytes(gemm, rows, sums, last);
  } else if constexpr (Math::kStoresBFloat) {
    apply_clamp(fused, each);
    auto* dst = static_cast<uint16_t*>(gemm.dst);
    each([&](Floats sum, int64_t at, auto part) SW_LAMBDA { store_bfloats(dst + at, sum, part); });
  }
}

/// Whether the rows start at neighbouring words.
SW_INLINE bool adjoin(const GemmRow* rows, int count) {
  for (int r = 1; r < count; ++r) {
    if (rows[r].src != rows[r - 1].src + 4) return false;
  }
  return true;
}

template <class Math, int Rows, int Vectors>
[[gnu::noinline]] void tile(const GemmArgs& gemm, const GemmRow* rows, PrefetchCursor& cursor) {
  using Word = typename Math::Word;
  using Sum = typename Math::Sum;
  constexpr int kStep = kLanes<Sum>;
  Vec<Sum> sums[Rows][Vectors];
  SW_UNROLL for (int r = 0; r < Rows; ++r) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] = Vec<Sum>{};
  }
  constexpr bool kUnrolls = kIsa.specialises && Rows >= 4 && Vectors <= 2 && sizeof(Word) == 4 &&
                            !(Vectors == 1 && std::is_same_v<Math, Fma<float>>);
  prefetch_results<Sum, Rows, Vectors>(gemm, rows);
  const int64_t src_step = gemm.src_step, prefetch_step = cursor.step * ((Rows + kTileRows - 1) / kTileRows);
  const int64_t pitch = gemm.weights_pitch != 0 ? gemm.weights_pitch : Vectors * kStep;
  const bool reads_part = kIsa.has_masks && std::is_same_v<Math, Fma<float>> && gemm.weights_pitch != 0 &&
                          gemm.columns % kStep != 0;
  const bool unrolls = kUnrolls && !reads_part && src_step == sizeof(Word) && pitch == Vectors * kStep;
  // The rows of a weight gradient are mostly neighbouring words, which need no registers for their offsets.
  const bool rows_adjoin = Rows > kTileRows && std::is_same_v<Math, Fma<float>> && src_step != sizeof(Word) &&
                           !reads_part && adjoin(rows, Rows);
  const std::byte* prefetch_from = cursor.next;
  // A tile of one vector uses up a cache line of each row in every unrolled turn. If the caller gave no range
  // to prefetch, as for rows with gaps, it prefetches the next tile's rows.
  [[maybe_unused]] const int64_t to_next_tile =
      Vectors == 1 && prefetch_step == 0 && rows + Rows < gemm.rows + gemm.row_count
          ? rows[Rows].src - rows[0].src
          : 0;
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    const std::byte* src = gemm.src + segment->src;
    const auto* weights = reinterpret_cast<const Word*>(gemm.weights + segment->weights);
    const Word* const end = weights + segment->length * pitch;
    const auto add_word = [&](const Word* own_weights, auto last, auto&& address_in_row) SW_LAMBDA {
      Vec<Word> w[Vectors];
      in_group<Vectors>(
          last, [&](int v, auto part) SW_LAMBDA { w[v] = in_register(load(own_weights + v * kStep, part)); });
      SW_UNROLL for (int r = 0; r < Rows; ++r) add_row<Math>(sums[r], address_in_row(r), w);
    };
    // A word of a narrow tile is too short to hide the loop when two threads share a core's decoders.
    if constexpr (kUnrolls) {
      if (unrolls) {
        const std::byte* from[Rows];
        SW_UNROLL for (int r = 0; r < Rows; ++r) from[r] = src + rows[r].src;
        constexpr int kWords = 16 / Vectors / Vectors;
        const auto add = [&](int word) SW_LAMBDA {
          add_word(weights + word * Vectors * kStep, Whole{},
                   [&](int r) SW_LAMBDA { return from[r] + word * sizeof(Word); });
        };
        for (int64_t left = segment->length; left >= kWords; left -= kWords) {
          if (to_next_tile != 0) {
            SW_UNROLL for (const std::byte* row : from) __builtin_prefetch(row + to_next_tile);
          }
          if (prefetch_step != 0) {
            SW_UNROLL for (int i = 0; i < kWords / 2; ++i, prefetch_from += 2 * prefetch_step)
                prefetch(prefetch_from);
          }
          SW_UNROLL for (int word = 0; word < kWords; ++word) add(word);
          SW_UNROLL for (auto& row : from) row = opaque(row + kWords * sizeof(Word));
          weights += kWords * Vectors * kStep;
        }
        for (int64_t at = 0; weights != end; weights += Vectors * kStep, at = opaque(at + 4))
          add_word(weights, Whole{}, [&](int r) SW_LAMBDA { return from[r] + at; });
        continue;
      }
    }
    const auto add_segment = [&](auto last, auto&& offset_of) SW_LAMBDA {
      do {
        prefetch(prefetch_from);
        add_word(weights, last, [&](int r) SW_LAMBDA { return src + offset_of(r); });
        src = opaque(src + src_step), weights += pitch, prefetch_from += prefetch_step;
      } while (weights != end);
    };
    if (rows_adjoin) {
      src += rows[0].src;
      add_segment(Whole{}, [](int r) SW_LAMBDA { return r * sizeof(Word); });
    } else {
      int64_t offsets[Rows];
      SW_UNROLL for (int r = 0; r < Rows; ++r) offsets[r] = rows[r].src;
      const auto offset_of = [&](int r) SW_LAMBDA { return offsets[r]; };
      reads_part ? add_segment(first_lanes(static_cast<int>(gemm.columns % kStep)), offset_of)
                 : add_segment(Whole{}, offset_of);
    }
  }
  cursor.next = prefetch_from;
  if constexpr (kIsa.has_masks && requires { Math::kReadsTails; }) {
    if (gemm.tail_bytes != 0 && gemm.k_segment_count != 0) {
      const KSegment& last = gemm.k_segments[gemm.k_segment_count - 1];
      const auto* const src =
          reinterpret_cast<const uint8_t*>(gemm.src + last.src + last.length * sizeof(Word));
      const Word* const weights =
          reinterpret_cast<const Word*>(gemm.weights + last.weights) + last.length * pitch;
      SW_UNROLL for (int r = 0; r < Rows; ++r) {
        const auto x = splat(bits_as<Vec<Word>>(load(src + rows[r].src, first_lanes(gemm.tail_bytes)))[0]);
        SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[r][v] =
            Math::add(sums[r][v], x, load(weights + v * kStep));
      }
    }
  }
  finish<Math>(gemm, rows, sums);
}

/// As `tile`, for `count` tiles of all rows that share one set-up. for_each_word(rows, add) calls
/// add(offset in the source, weights) for each word of one tile's sum.
template <class Math, int Rows, int Vectors>
SW_INLINE void whole_tiles(const GemmArgs& gemm, int64_t count, auto&& for_each_word) {
  using Word = typename Math::Word;
  for (const GemmRow* rows = gemm.rows; count > 0; --count, rows += Rows) {
    Vec<typename Math::Sum> sums[Rows][Vectors];
    const std::byte* from[Rows];
    SW_UNROLL for (int r = 0; r < Rows; ++r) {
      from[r] = opaque(gemm.src + rows[r].src);
      SW_UNROLL for (auto& sum : sums[r]) sum = Vec<typename Math::Sum>{};
    }
    for_each_word(rows, [&](int64_t offset, const std::byte* weights) SW_LAMBDA {
      Vec<Word> w[Vectors];
      SW_UNROLL for (int v = 0; v < Vectors; ++v) w[v] =
          in_register(load_one<Vec<Word>>(weights + v * kBytes));
      SW_UNROLL for (int r = 0; r < Rows; ++r) add_row<Math>(sums[r], from[r] + offset, w);
    });
    finish<Math>(gemm, rows, sums);
  }
}

/// For a short K, whose segments are flattened once into a list of words.
template <class Math, int Rows, int Vectors>
[[gnu::noinline]] void shallow_tiles(const GemmArgs& given, const GemmRow* first, int64_t count) {
  GemmArgs gemm = given;
  gemm.rows = first;
  gemm.is_bias_by_row = false;  // Known, and so compiled away.
  struct ListedWord {
    int64_t src;
    const std::byte* weights;
  } words[kMostShallowWords], *end = words;
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    for (int64_t i = 0; i < segment->length; ++i)
      *end++ = {segment->src + i * gemm.src_step, gemm.weights + segment->weights + i * Vectors * kBytes};
  }
  const int64_t ahead = 4 * Rows * (gemm.rows[1].dst - gemm.rows[0].dst) * int64_t{sizeof(float)};
  whole_tiles<Math, Rows, Vectors>(gemm, count, [&](const GemmRow* rows, auto&& add) SW_LAMBDA {
    for (const ListedWord* word = words; word != end; ++word) add(word->src, word->weights);
    if (gemm.fused.narrow_type != data_type::undef) return;
    SW_UNROLL for (int r = 0; r < Rows; ++r)
        prefetch_past<Vectors * kLanes<float>>(static_cast<float*>(gemm.dst) + rows[r].dst, ahead);
  });
}

/// For a K of one contiguous segment, unrolled by four, as in a 1 x 1 layer or between Winograd's transforms.
template <int Vectors>
[[gnu::noinline]] void one_segment_tiles(const GemmArgs& given, int64_t count, PrefetchCursor& cursor) {
  constexpr int kColumns = Vectors * kLanes<float>;
  GemmArgs gemm = given;
  gemm.src += gemm.k_segments->src;
  // These are known, and so compiled away.
  gemm.columns = kColumns, gemm.is_bias_by_row = false, gemm.fused.narrow_type = data_type::undef;
  const std::byte* const first = gemm.weights + gemm.k_segments->weights;
  const int64_t bytes = gemm.k_segments->length * 4, step = 2 * cursor.step;
  const std::byte* next = cursor.next;
  whole_tiles<Fma<float>, kTileRows, Vectors>(gemm, count, [&](const GemmRow* rows, auto&& add) SW_LAMBDA {
    prefetch_results<float, kTileRows, Vectors>(gemm, rows);
    const std::byte* weights = first;
    int64_t at = 0;
    do {
      prefetch(next), prefetch(next + step);
      SW_UNROLL for (int word = 0; word < 4; ++word) add(at + 4 * word, weights + word * Vectors * kBytes);
      next += 2 * step, weights += 4 * Vectors * kBytes, at = opaque(at + 16);
    } while (at != bytes);
  });
  cursor.next = next;
}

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
        // Without a range to prefetch, as for rows with gaps, the next tile's rows are.
        if (left >= kPairsInLine && step == 0) {
          SW_UNROLL for (const std::byte* row : from) __builtin_prefetch(row + opaque(at + to_next_tile));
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
  const std::byte* next = cursor.next;
  for (const KSegment* segment = gemm.k_segments; segment < gemm.k_segments + gemm.k_segment_count;
       ++segment) {
    const std::byte* src = gemm.src + segment->src + rows->src;
    const auto* weights = reinterpret_cast<const float*>(gemm.weights + segment->weights);
    for (const float* const end = weights + segment->length * pitch; weights != end; weights += pitch) {
      const Floats w = kIsa.has_masks ? load(weights, columns) : load(weights);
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

/// Calls tiles(height, rows, count) for all rows, of which the last is repeated to fill its tile. That is
/// harmless, since a tile loads all before it stores.
template <int Tallest, int Shortest>
SW_INLINE void in_filled_tiles(const GemmArgs& gemm, auto&& tiles) {
  const int64_t count = gemm.row_count / Tallest, left = gemm.row_count - count * Tallest;
  if (count > 0) tiles(std::integral_constant<int, Tallest>{}, gemm.rows, count);
  if (left == 0) return;
  GemmRow rest[Tallest];
  SW_UNROLL for (int r = 0; r < Tallest; ++r) rest[r] =
      gemm.rows[count * Tallest + min<int64_t>(r, left - 1)];
  with_constant<Tallest / Shortest>((left + Shortest - 1) / Shortest, [&](auto parts) SW_LAMBDA {
    tiles(std::integral_constant<int, parts * Shortest>{}, rest, 1);
  });
}

/// One row has too few sums to hide an addition's latency, so four words in a row each get their own.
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

/// Computes the leading tiles by one of the loops above, if any applies. Returns their number.
template <class Math, int Vectors>
SW_INLINE int64_t take_whole(const GemmArgs& gemm, int64_t tiles, PrefetchCursor& cursor) {
  if (gemm.weights_pitch != 0 || gemm.is_bias_by_row || gemm.tail_bytes != 0) return 0;
  if constexpr (std::is_same_v<Math, Fma<float>> && Vectors == 2) {
    if (gemm.is_lone_row) return lone_row<Vectors>(gemm), tiles;
  }
  // With more registers, a tile is long enough to hide its own set-up.
  if constexpr (kRegisters == 16 && std::is_same_v<Math, Fma<float>> && Vectors > 1) {
    // The last two or three share out their rows, unless those fill them.
    const int64_t count = gemm.row_count == tiles * kTileRows ? tiles : tiles - 3;
    if (count >= 2 && gemm.k_segment_count == 1 && gemm.src_step == 4 && gemm.k_segments->length % 4 == 0 &&
        gemm.columns == Vectors * kLanes<float> && gemm.fused.narrow_type == data_type::undef)
      return one_segment_tiles<Vectors>(gemm, count, cursor), count;
  }
  constexpr int kJoined = kRegisters >= 32 && Vectors <= 2 ? 2 : 1, kRows = kJoined * kTileRows;
  if (tiles < 6 && Vectors > 1) return 0;
  int64_t words = 0;
  for (int64_t i = 0; i < gemm.k_segment_count && words <= kMostShallowWords; ++i)
    words += gemm.k_segments[i].length;
  const bool is_short = is_shallow(words, gemm.k_segment_count);
  if constexpr (Vectors == 1) {
    // Each of these loops rounds in its own way, so one takes all rows.
    if (gemm.src_step != 4) return 0;
    if (is_short && words < kFewestPairedWords * gemm.k_segment_count) {
      in_filled_tiles<kRows, kRows>(gemm, [&](auto height, const GemmRow* rows, int64_t count) SW_LAMBDA {
        shallow_tiles<Math, height, 1>(gemm, rows, count);
      });
      return tiles;
    }
    constexpr int kPairedRows = kRegisters >= 32 ? 8 : kTileRows;
    in_filled_tiles<kPairedRows, 2>(gemm, [&](auto height, const GemmRow* rows, int64_t count) SW_LAMBDA {
      paired_tiles<Math, height>(gemm, rows, count, cursor);
    });
    return tiles;
  } else {
    const int64_t count = is_short ? (tiles - 2) / kJoined : 0;
    if (count > 0) shallow_tiles<Math, kRows, Vectors>(gemm, gemm.rows, count);
    return count * kJoined;
  }
}

template <class Math>
void multiply(const GemmArgs& gemm) {
  constexpr int kStep = kLanes<typename Math::Sum>;
  const int64_t tiles = (gemm.row_count + kTileRows - 1) / kTileRows;
  PrefetchCursor cursor{gemm.weights, 0};
  if (gemm.prefetch_bytes > 0) {
    int64_t words = 1;
    for (int64_t i = 0; i < gemm.k_segment_count; ++i) words += gemm.k_segments[i].length;
    // A division of integers would take as long as a small tile.
    const float step = static_cast<float>(gemm.prefetch_bytes) / static_cast<float>(words * tiles);
    cursor = {gemm.prefetch_from, static_cast<int64_t>(min(step + 1, 64.0F))};
  }
  with_constant<tile_vectors(Isa::SW_ISA)>((gemm.columns + kStep - 1) / kStep, [&](auto vectors) SW_LAMBDA {
    int64_t made = 0;
    if constexpr (kIsa.specialises && sizeof(typename Math::Word) == 4 &&
                  (kRegisters < 32 || !std::is_same_v<Math, S16Pairs>))
      made = take_whole<Math, vectors>(gemm, tiles, cursor);
    const GemmRow* rows = gemm.rows + made * kTileRows;
    // The last tiles share their rows evenly: a tile of one or two rows would wait for its loads.
    for (int64_t left = gemm.row_count - made * kTileRows; left > 0;) {
      const int64_t more = (left + kTileRows - 1) / kTileRows;
      if constexpr (kIsa.specialises && vectors == 1 && std::is_same_v<Math, Fma<float>>) {
        if (left >= kAdjoiningRows && adjoin(rows, kAdjoiningRows)) {
          adjoining_tile<kAdjoiningRows>(gemm, rows, cursor);
          rows += kAdjoiningRows, left -= kAdjoiningRows;
          continue;
        }
        // Six sums do not hide an addition's latency, and a first layer's 27 rows are three tiles of these.
        if (const int64_t even = left / ((more + 1) / 2);
            even >= 9 && (even < 2 * kTileRows || kRegisters < 32)) {
          tile<Math, 9, 1>(gemm, rows, cursor);
          rows += 9, left -= 9;
          continue;
        }
      }
      // A narrow tile leaves registers for twice the rows, which halves what it spends on all but
      // products.
      if constexpr (kRegisters >= 32 && vectors <= 2) {
        if ((more > 4 || left == more * kTileRows) && more >= 2) {
          tile<Math, 2 * kTileRows, vectors>(gemm, rows, cursor);
          rows += 2 * kTileRows, left -= 2 * kTileRows;
          continue;
        }
      }
      const int64_t count = more > 3    ? kTileRows
                            : more == 3 ? (left + 2) / 3
                            : more == 2 ? (left + 1) / 2
                                        : left;
      with_constant<kTileRows>(
          count, [&](auto height) SW_LAMBDA { tile<Math, height, vectors>(gemm, rows, cursor); });
      rows += count;
      left -= count;
    }
  });
}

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

}  // namespace

constinit const GemmKernels SW_ISA::gemm_kernels{
    multiply<Fma<float>>, multiply<Fma<double>>, multiply<S16Pairs>,
#if defined(__AVX2__)
    multiply<U8S8Dot>,
#endif
#if defined(__AVX512F__)
    multiply<Bf16Pairs>,
#endif
};

}  // namespace stridewise::impl::convolution
