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

#include "convolution/kernels/held_weights.hpp"
#include "convolution/kernels/lone_rows.hpp"
#include "convolution/kernels/paired_tiles.hpp"

namespace stridewise::impl::convolution {
namespace {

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
  const bool reads_part = reads_part_of_row(Isa::SW_ISA) && std::is_same_v<Math, Fma<float>> &&
                          gemm.weights_pitch != 0 && gemm.columns % kStep != 0;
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
    // Unrolled, since one step of a narrow tile is too short to hide the loop's overhead when two SMT threads
    // share a core's decoders.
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
            SW_UNROLL for (const std::byte* row : from) prefetch<Into::l1>(row + to_next_tile);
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
    if constexpr (requires { requires Math::kStoresBFloat; }) {
      if (gemm.prefetches_bfloats) {
        // As many bytes ahead as for floats. Rows of one vector share a cache line in pairs.
        SW_UNROLL for (int r = 0; r < Rows; r += Vectors == 1 ? 2 : 1)
            prefetch_past<Vectors * kLanes<float>>(static_cast<uint16_t*>(gemm.dst) + rows[r].dst, ahead);
      }
    }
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

/// Repeats the last of `count` rows to fill a tile. That is harmless, since a tile loads all before it
/// stores.
template <int Height>
SW_INLINE void fill_tile(GemmRow (&filled)[Height], const GemmRow* rows, int64_t count) {
  SW_UNROLL for (int r = 0; r < Height; ++r) filled[r] = rows[min<int64_t>(r, count - 1)];
}

/// Calls tiles(height, rows, count) for all rows, with the last tile filled.
template <int Tallest, int Shortest>
SW_INLINE void in_filled_tiles(const GemmArgs& gemm, auto&& tiles) {
  const int64_t count = gemm.row_count / Tallest, left = gemm.row_count - count * Tallest;
  if (count > 0) tiles(std::integral_constant<int, Tallest>{}, gemm.rows, count);
  if (left == 0) return;
  GemmRow rest[Tallest];
  fill_tile(rest, gemm.rows + count * Tallest, left);
  with_constant<Tallest / Shortest>((left + Shortest - 1) / Shortest, [&](auto parts) SW_LAMBDA {
    tiles(std::integral_constant<int, parts * Shortest>{}, rest, 1);
  });
}

/// Computes the leading tiles by one of the special loops, if any applies. Returns their number.
template <class Math, int Vectors>
SW_INLINE int64_t run_special_loops(const GemmArgs& gemm, int64_t tiles, PrefetchCursor& cursor) {
  if (gemm.weights_pitch != 0 || gemm.is_bias_by_row) return 0;
  if constexpr (std::is_same_v<Math, Fma<float>> && Vectors == 2) {
    if (gemm.is_lone_row) return lone_row<Vectors>(gemm), tiles;
  }
  // With more registers, a tile of several vectors is long enough to hide its own set-up.
  if constexpr ((kRegisters == 16 || Vectors == 1) && std::is_same_v<Math, Fma<float>>) {
    if (gemm.k_segment_count == 1 && gemm.src_step == 4 &&
        (kIsa.has_masks || gemm.columns == Vectors * kLanes<float>) &&
        gemm.fused.narrow_type == data_type::undef) {
      const int64_t length = gemm.k_segments->length, whole = gemm.row_count / kTileRows;
      static_assert(kMostHeld < kFewestPairedWords, "the number of rows must not choose how a sum rounds");
      if (whole >= 2 && length <= kMostHeld / Vectors) {
        with_constant<kMostHeld / Vectors>(
            length, [&](auto words) SW_LAMBDA { held_weights<words, Vectors>(gemm, whole); });
        return whole;
      }
      if constexpr (Vectors > 1) {
        // Unless all tiles are full, the last three are left to `multiply`, which evens out their rows.
        const int64_t count = whole == tiles ? tiles : tiles - 3;
        if (count >= 2 && length % 4 == 0) return one_segment_tiles<Vectors>(gemm, count, cursor), count;
      }
    }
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
      in_filled_tiles<kRows, kRows == 12 ? 4 : kRows>(
          gemm, [&](auto height, const GemmRow* rows, int64_t count)
                    SW_LAMBDA { shallow_tiles<Math, height, 1>(gemm, rows, count); });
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

template <class Math, int Vectors>
SW_INLINE void wide_tiles(const GemmArgs& gemm, PrefetchCursor& cursor) {
  constexpr int kRows = wide_tile_rows(Vectors);
  for (int64_t done = 0; done < gemm.row_count;) {
    const int64_t left = gemm.row_count - done;
    with_constant<kRows>(left > kRows && left < 2 * kRows ? (left + 1) / 2 : left,
                         [&](auto height) SW_LAMBDA {
                           tile<Math, height, Vectors>(gemm, gemm.rows + done, cursor);
                           done += height;
                         });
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
  if constexpr (has_wide_tiles(Isa::SW_ISA) && std::is_same_v<Math, Fma<float>>) {
    if (gemm.columns > 2 * kStep)
      return gemm.columns > 3 * kStep ? wide_tiles<Math, 4>(gemm, cursor) : wide_tiles<Math, 3>(gemm, cursor);
  }
  with_constant<tile_vectors(Isa::SW_ISA)>((gemm.columns + kStep - 1) / kStep, [&](auto vectors) SW_LAMBDA {
    int64_t made = 0;
    if constexpr (kIsa.specialises && sizeof(typename Math::Word) == 4 &&
                  (kRegisters < 32 || !std::is_same_v<Math, S16Pairs>))
      made = run_special_loops<Math, vectors>(gemm, tiles, cursor);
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
        // Two tiles of four rows would each wait as long.
        if (more == 2 && left < 9 && !gemm.is_bias_by_row) {
          GemmRow filled[9];
          fill_tile(filled, rows, left);
          GemmArgs own = gemm;
          own.rows = filled, own.row_count = 9;
          return tile<Math, 9, 1>(own, filled, cursor);
        }
      }
      // A narrow tile leaves registers for twice the rows, which halves what it spends on all but products.
      // It must leave whole tiles, or at least two tiles of four rows.
      if constexpr (kRegisters >= 32 && vectors <= 2) {
        if (left >= 2 * kTileRows + 8 || (left == more * kTileRows && more >= 2)) {
          tile<Math, 2 * kTileRows, vectors>(gemm, rows, cursor);
          rows += 2 * kTileRows, left -= 2 * kTileRows;
          continue;
        }
      }
      const int64_t count = more > 3    ? kTileRows
                            : more == 3 ? (left + 2) / 3
                            : more == 2 ? (left + 1) / 2
                                        : left;
      with_constant<kTileRows>(count, [&](auto wanted) SW_LAMBDA {
        // Portable code does without tiles of three and five rows, and so shares less evenly.
        constexpr int kHeight = kIsWorthCode || wanted == 1 ? wanted : wanted / 2 * 2;
        tile<Math, kHeight, vectors>(gemm, rows, cursor);
        rows += kHeight, left -= kHeight;
      });
    }
  });
}

}  // namespace

constinit const GemmKernels SW_ISA::gemm_kernels{
    multiply<Fma<float>>, multiply<Fma<double>>,
    multiply<S16Pairs>,
#if defined(__AVX2__)
    multiply<U8S8Dot>,
#endif
#if defined(__AVX512F__)
    multiply<Bf16Pairs>,  bfloat_row,
#endif
};

}  // namespace stridewise::impl::convolution
