#include "separable/kernels/fold.hpp"

#include "separable/kernels/folder.hpp"

namespace stridewise::impl::separable {
namespace {

template <class K>
void wide(const Pass& given) {
  using T = typename K::T;
  const Pass pass = given;
  static constexpr T kOne = 1;
  const int64_t weight_step = pass.weights_at ? 1 : 0;
  for (int64_t row = 0; row < pass.rows; ++row) {
    for (int64_t o = 0; o < pass.outputs; ++o) {
      const auto* src = static_cast<const typename K::In*>(pass.src) + row * pass.src_row +
                        (pass.first[o] - pass.origin) * pass.src_pixel;
      auto* dst = static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + o * pass.dst_pixel;
      const T* weights = pass.weights_at ? static_cast<const T*>(pass.weights) + pass.weights_at[o] : &kOne;
      const int taps = pass.count[o];
      const auto group = [&](int64_t x, auto vectors, auto last) SW_LAMBDA {
        typename K::V sums[vectors];
        SW_UNROLL for (auto& sum : sums) sum = K::nothing();
        const auto add_line = [&](const typename K::In* from, auto&& scaled) SW_LAMBDA {
          const T* weight = weights;
          _Pragma("GCC unroll 2") for (int tap = taps; tap > 0;
                                       --tap, from += pass.tap_stride, weight += weight_step) {
            const auto factor = splat<T>(scaled(*weight));
            in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
              sums[v] = K::fold(sums[v], load_as<T>(from + v * K::kStep, part), factor);
            });
          }
        };
        if (K::kFixed || !pass.lines) {
          add_line(src + x, [](T weight) { return weight; });
        } else {
          for (const Line* line = pass.lines; line < pass.lines + pass.line_count; ++line) {
            add_line(src + x + line->offset,
                     [scale = static_cast<T>(line->weight)](T w) { return w * scale; });
          }
        }
        in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
          K::put(dst + x + v * K::kStep, K::finished(pass, sums[v], row, o), part);
        });
      };
      // Each tap is a jump through memory, so long pixels take more from each.
      constexpr int kLong = kRegisters == 32 ? 16 : 8;
      int64_t done = 0;
      for (; done + kLong * K::kStep <= pass.inner; done += kLong * K::kStep)
        group(done, std::integral_constant<int, kLong>{}, Whole{});
      for_each_group<K::kStep>(pass.inner - done, [&](int64_t x, auto vectors, auto last)
                                                      SW_LAMBDA { group(done + x, vectors, last); });
    }
  }
}

// A window is split at `middle`: the folds of its left part's suffixes are kept, and the right part's grows
// as the window moves. When the window has passed `middle`, it all becomes the left part. Nothing is
// subtracted.
template <class K>
void sliding(const Pass& given) {
  using V = typename K::V;
  const Pass pass = given;
  for (int64_t row = 0; row < pass.rows; ++row) {
    for_each_group<K::kStep>(pass.inner, [&](int64_t x, auto vectors, auto last) SW_LAMBDA {
      const auto* src = static_cast<const typename K::In*>(pass.src) + row * pass.src_row + x;
      auto* dst = static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + x;
      V* suffixes = static_cast<V*>(pass.scratch);
      V right[vectors];
      const auto take = [&](int64_t input) SW_LAMBDA {
        in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
          right[v] =
              K::join(right[v], load_as<typename K::T>(src + input * pass.src_pixel + v * K::kStep, part));
        });
      };
      int64_t middle = 0, taken = 0;
      for (int64_t o = 0; o < pass.outputs; ++o) {
        const int64_t begin = pass.first[o] - pass.origin, end = begin + pass.count[o];
        if (begin >= middle || o == 0) {
          SW_UNROLL for (auto& sum : right) sum = K::nothing();
          for (int64_t i = end - 1; i >= begin; --i) {
            take(i);
            SW_UNROLL for (int v = 0; v < vectors.value; ++v) suffixes[(end - 1 - i) * vectors + v] =
                right[v];
          }
          SW_UNROLL for (auto& sum : right) sum = K::nothing();
          middle = taken = end;
        }
        for (; taken < end; ++taken) take(taken);
        const V* left = suffixes + (middle - 1 - begin) * vectors;
        in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
          K::put(dst + o * pass.dst_pixel + v * K::kStep,
                 K::finished(pass, K::join(left[v], right[v]), row, o), part);
        });
      }
    });
  }
}

template <class K, class W>
SW_INLINE void fold_lines(W& window, const Pass& pass, const typename K::In* from, int64_t valid) {
  SW_UNROLL for (auto& value : window.values) value = K::nothing();
  for (const Line* line = pass.lines; line < pass.lines + pass.line_count; ++line) {
    W next;
    next.fill(from + line->offset, valid);
    const auto weight = splat(static_cast<typename K::T>(line->weight));
    SW_UNROLL for (unsigned v = 0; v < sizeof(W) / kBytes; ++v) window.values[v] =
        K::fold(window.values[v], next.values[v], weight);
  }
}

/// Filters Rows rows at once, so that they share the loads from the tables.
template <class K, int Vectors, int Rows>
void chunk_rows(const Pass& pass, int64_t row) {
  using T = typename K::T;
  using V = typename K::V;
  const ChunkRun run = pass.run;
  const int64_t src_row = pass.src_row, dst_row = pass.dst_row, tap_stride = pass.tap_stride;
  const auto* src = static_cast<const typename K::In*>(pass.src) + row * src_row;
  auto* dst = static_cast<typename K::Out*>(pass.dst) + row * dst_row;
  const Ints next_tap = splat(static_cast<int32_t>(tap_stride));
  const V* weights = static_cast<const V*>(pass.weights);
  const int64_t weights_per_chunk = pass.most_taps;
  for (int64_t c = 0; c < run.count; ++c) {
    const Chunk chunk = run.chunks[c];
    const Ints first_index = load(run.index + c * K::kStep);
    Ints left = load(run.taps + c * K::kStep);
    V sums[Rows];
    SW_UNROLL for (V& sum : sums) sum = K::nothing();
    for (int tap = 0; tap < chunk.taps;) {
      const int64_t at = chunk.src + tap * tap_stride, valid = run.src_end - at;
      Window<T, Vectors> windows[Rows];
      if (Rows == 1 && pass.lines) {
        fold_lines<K>(windows[0], pass, src + at - run.src_begin, valid);
      } else {
        fill_all(windows, src + at - run.src_begin, src_row, valid);
      }
      Ints index = first_index;
      const int end = min(chunk.taps, tap + run.taps_per_window);
      do {
        const V weight = K::kWeighs && weights ? weights[c * weights_per_chunk + tap] : splat<T>(1);
        SW_UNROLL for (int r = 0; r < Rows; ++r) {
          const V next = K::fold(sums[r], windows[r][index], weight);
          sums[r] = K::kFixed ? next : left > 0 ? next : sums[r];
        }
        index += next_tap;
        left -= 1;
      } while (++tap < end);
    }
    SW_UNROLL for (int r = 0; r < Rows; ++r) {
      if (K::kDivides && pass.divisors) {
        sums[r] /=
            static_cast<const V*>(pass.divisors)[c] * static_cast<const T*>(pass.row_divisors)[row + r];
      }
      sums[r] = K::rounded(pass.rounding, sums[r]);
    }
    with_stored_lanes(run, chunk, [&](auto part) SW_LAMBDA {
      SW_UNROLL for (int r = 0; r < Rows; ++r)
          K::put(dst + r * dst_row + chunk.dst - run.dst_begin, sums[r], part);
    });
  }
}

template <class K>
void chunked(const Pass& pass) {
  with_constant<2>(pass.run.window_vectors, [&](auto vectors) SW_LAMBDA {
    constexpr int kRows = kRegisters == 16 && vectors == 2 ? 3 : kUnroll;
    int64_t row = 0;
    for (; row + kRows <= pass.rows && !pass.lines; row += kRows) chunk_rows<K, vectors, kRows>(pass, row);
    for (; row < pass.rows; ++row) chunk_rows<K, vectors, 1>(pass, row);
  });
}

/// Turns elements [x, end) of up to a vector of rows into columns, or a little more. Returns how far it got.
template <class K>
SW_INLINE int64_t to_columns(typename K::V* columns, const typename K::In* src, int64_t src_row, int rows,
                             int64_t x, int64_t end, int64_t length) {
  using V = typename K::V;
  constexpr int kSide = K::kStep;
  const auto turn = [&](auto(&square)[kSide], auto&& get) SW_LAMBDA {
    const auto* from = src + x;
    SW_UNROLL for (int r = 0; r < kSide; ++r) {
      square[r] = get(from);
      prefetch(from + 256 / sizeof(*from));
      from = opaque(r + 1 < rows ? from + src_row : from);
    }
    transpose(square);
  };
  if constexpr (sizeof(typename K::In) == 1) {
    // Bytes turn four to a lane, and are taken apart afterwards.
    for (; x < end && x + kBytes <= length; x += kBytes) {
      Vec<uint32_t> square[kSide];
      turn(square, [](const uint8_t* from) SW_LAMBDA { return bits_as<Vec<uint32_t>>(load(from)); });
      SW_UNROLL for (int i = 0; i < kSide; ++i) {
        SW_UNROLL for (int b = 0; b < 4; ++b) {
          columns[x + 4 * i + b] = __builtin_convertvector(bits_as<Ints>((square[i] >> 8 * b) & 255), V);
        }
      }
    }
  }
  for (; x < end; x += kSide) {
    V square[kSide];
    if (x + kSide <= length) {
      turn(square, [](const auto* from) SW_LAMBDA { return load_as<typename K::T>(from); });
    } else {
      turn(square, [part = lanes_of<typename K::T>(length - x)](const auto* from)
                       SW_LAMBDA { return load_as<typename K::T>(from, part); });
    }
    SW_UNROLL for (int i = 0; i < kSide; ++i) columns[x + i] = square[i];
  }
  return x;
}

template <class K>
SW_INLINE void from_columns(typename K::Out* dst, int64_t dst_row, int rows, const typename K::V* columns,
                            int64_t length) {
  for_each_vector<K::kStep>(length, [&](int64_t x, auto part) SW_LAMBDA {
    typename K::V square[K::kStep];
    SW_UNROLL for (int i = 0; i < K::kStep; ++i) square[i] = columns[x + i];
    transpose(square);
    auto* to = dst + x;
    SW_UNROLL for (int r = 0; r < K::kStep; ++r, to = opaque(to + dst_row)) {
      if (r < rows) K::put(to, square[r], part);
    }
  });
}

template <class K>
void transposed(const Pass& pass) {
  using T = typename K::T;
  using V = typename K::V;
  constexpr int kSide = K::kStep;
  const int64_t src_length = pass.inputs * pass.inner;
  V* const columns = static_cast<V*>(pass.scratch);
  V* const results = columns + src_length + kSide;
  Pass inside = pass;
  inside.src = columns;
  inside.dst = results;
  inside.scratch = results + pass.outputs * pass.inner + kSide;
  inside.rows = 1;
  inside.inner = inside.src_pixel = inside.dst_pixel = pass.inner * kSide;
  inside.tap_stride = pass.tap_stride * kSide;
  inside.divisors = nullptr;
  // Outputs follow closely on their inputs, which are then still in L1. A sliding window is better left to
  // slide.
  const int64_t at_once = pass.slide ? pass.outputs : pass.inner == 1 ? 64 : 16;
  for (int64_t row = 0; row < pass.rows; row += kSide) {
    const int rows = static_cast<int>(min<int64_t>(pass.rows - row, kSide));
    const auto* src = static_cast<const typename K::In*>(pass.src) + row * pass.src_row;
    for (int64_t begin = 0, turned = 0; begin < pass.outputs; begin += at_once) {
      inside.outputs = min(at_once, pass.outputs - begin);
      inside.first = pass.first + begin;
      inside.count = pass.count + begin;
      if (pass.weights_at) inside.weights_at = pass.weights_at + begin;
      int64_t needed = 0;
      for (int64_t o = 0; o < inside.outputs; ++o) {
        needed = max(needed, (inside.first[o] - pass.origin + 1) * pass.inner +
                                 (inside.count[o] - 1) * pass.tap_stride);
      }
      turned = to_columns<K>(columns, src, pass.src_row, rows, turned, min(needed, src_length), src_length);
      if constexpr (K::kFixed) {
        wide<typename K::Inside>(inside);
      } else {
        pass.slide ? sliding<typename K::Inside>(inside) : wide<typename K::Inside>(inside);
      }
      if (K::kDivides && pass.divisors) {
        const V row_divisors =
            max(load(static_cast<const T*>(pass.row_divisors) + row, first_lanes(rows)), splat<T>(1));
        for (int64_t o = 0; o < inside.outputs; ++o) {
          const V divisor = row_divisors * static_cast<const T*>(pass.divisors)[begin + o];
          for (int64_t i = 0; i < pass.inner; ++i) results[o * pass.inner + i] /= divisor;
        }
      }
      from_columns<K>(static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + begin * pass.inner,
                      pass.dst_row, rows, results, inside.outputs * pass.inner);
    }
  }
}

/// Four rows at a time, whose last steps share a vector.
template <class K>
void along(const Pass& given) {
  using T = typename K::T;
  using V = typename K::V;
  constexpr int kRows = 16 / sizeof(T);
  const Pass pass = given;
  for (int64_t row = 0; row < pass.rows; row += kRows) {
    const int rows = static_cast<int>(min<int64_t>(pass.rows - row, kRows));
    const typename K::In* sources[kRows];
    SW_UNROLL for (int r = 0; r < kRows; ++r) {
      sources[r] = static_cast<const typename K::In*>(pass.src) + (row + min(r, rows - 1)) * pass.src_row -
                   pass.origin;
    }
    for (int64_t o = 0; o < pass.outputs; ++o) {
      const T* weights =
          K::kWeighs && pass.weights_at ? static_cast<const T*>(pass.weights) + pass.weights_at[o] : nullptr;
      const int64_t first = pass.first[o], taps = pass.count[o];
      V sums[kRows];
      SW_UNROLL for (V& sum : sums) sum = K::nothing();
      for_each_vector<K::kStep>(taps, [&]<class Lanes>(int64_t tap, Lanes part) SW_LAMBDA {
        const V weight = weights ? load(weights + tap, part) : splat<T>(1);
        SW_UNROLL for (int r = 0; r < kRows; ++r) {
          V x = load_as<T>(sources[r] + first + tap, part);
          if constexpr (!K::kWeighs && !std::is_same_v<Lanes, Whole>) {
            x = lane_numbers<T>() < static_cast<T>(taps - tap) ? x : K::nothing();
          }
          sums[r] = K::fold(sums[r], x, weight);
        }
      });
      const auto join = [](V a, V b) SW_LAMBDA { return K::join(a, b); };
      const auto pair = [&](V a, V b) SW_LAMBDA { return join(zip<false>(a, b), zip<true>(a, b)); };
      V all = pair(sums[0], sums[kRows / 2]);
      if constexpr (kRows == 4) all = pair(all, pair(sums[1], sums[3]));
      all = K::rounded(pass.rounding, reduce<kRows>(all, join));
      if constexpr (!std::is_same_v<T, typename K::Out>) all = clamp(all, V{}, splat<T>(255));
      auto results = load<T, kRows>(reinterpret_cast<const T*>(&all));
      if (K::kDivides && pass.divisors) {
        const V by =
            max(load(static_cast<const T*>(pass.row_divisors) + row, first_lanes(rows)), splat<T>(1));
        results /= load<T, kRows>(reinterpret_cast<const T*>(&by)) * static_cast<const T*>(pass.divisors)[o];
      }
      SW_UNROLL for (int r = 0; r < kRows; ++r) {
        if (r < rows)
          static_cast<typename K::Out*>(pass.dst)[(row + r) * pass.dst_row + o] =
              static_cast<typename K::Out>(results[r]);
      }
    }
  }
}

FoldKernels find(Fold fold, data_type from, data_type to) {
  return with_folders(fold, from, to, []<class Wide, class Narrow>(Wide, Narrow) {
    FoldKernels kernels{wide<Wide>, nullptr, nullptr, transposed<Narrow>, along<Narrow>};
    if constexpr (!Wide::kFixed) kernels.sliding = sliding<Wide>;
    if constexpr (sizeof(typename Narrow::T) == 4) kernels.chunked = chunked<Narrow>;
    return kernels;
  });
}

}  // namespace

constinit const FoldTable SW_ISA::fold_kernels{find};

}  // namespace stridewise::impl::separable
