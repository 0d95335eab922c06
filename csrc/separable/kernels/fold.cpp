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
      for_each_group<K::kStep>(pass.inner, [&](int64_t x, auto vectors, auto last) SW_LAMBDA {
        typename K::V sums[vectors];
        SW_UNROLL for (auto& sum : sums) sum = K::nothing();
        const auto add_line = [&](const typename K::In* from, auto&& scaled) SW_LAMBDA {
          const T* weight = weights;
          for (int tap = taps; tap > 0; --tap, from += pass.tap_stride, weight += weight_step) {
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
      });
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
      sums[r] = K::rounded(pass, sums[r]);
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

template <class K>
void transposed(const Pass& pass) {
  using T = typename K::T;
  using V = typename K::V;
  constexpr int kSide = K::kStep;
  const int64_t src_length = pass.inputs * pass.inner, dst_length = pass.outputs * pass.inner;
  const int64_t src_row = pass.src_row, dst_row = pass.dst_row;
  V* const columns = static_cast<V*>(pass.scratch);
  V* const results = columns + src_length;
  Pass inside = pass;
  inside.src = columns;
  inside.dst = results;
  inside.scratch = results + dst_length;
  inside.rows = 1;
  inside.inner = inside.src_pixel = inside.dst_pixel = pass.inner * kSide;
  inside.tap_stride = pass.tap_stride * kSide;
  inside.divisors = nullptr;
  for (int64_t row = 0; row < pass.rows; row += kSide) {
    const int rows = static_cast<int>(min<int64_t>(pass.rows - row, kSide));
    int64_t done = 0;
    if constexpr (sizeof(typename K::In) == 1) {
      // Bytes turn four to a lane, and are taken apart afterwards.
      for (; done + kBytes <= src_length; done += kBytes) {
        Ints square[kSide];
        const uint8_t* from = static_cast<const uint8_t*>(pass.src) + row * src_row + done;
        SW_UNROLL for (int r = 0; r < kSide; ++r, from += src_row) square[r] =
            r < rows ? bits_as<Ints>(load(from)) : Ints{};
        transpose(square);
        for (int i = 0; i < kSide; ++i) {
          SW_UNROLL for (int b = 0; b < 4; ++b) columns[done + 4 * i + b] =
              __builtin_convertvector((square[i] >> 8 * b) & 255, V);
        }
      }
    }
    for_each_vector<kSide>(src_length - done, [&]<class Lanes>(int64_t rest, Lanes part) SW_LAMBDA {
      const int64_t x = done + rest;
      V square[kSide];
      const auto* from = static_cast<const typename K::In*>(pass.src) + row * src_row + x;
      SW_UNROLL for (int r = 0; r < kSide; ++r, from += src_row) square[r] =
          r < rows ? load_as<T>(from, part) : V{};
      transpose(square);
      SW_UNROLL for (int i = 0; i < kSide; ++i) {
        if (std::is_same_v<Lanes, Whole> || x + i < src_length) columns[x + i] = square[i];
      }
    });
    if constexpr (K::kFixed) {
      wide<typename K::Inside>(inside);
    } else {
      pass.slide ? sliding<typename K::Inside>(inside) : wide<typename K::Inside>(inside);
    }
    if (K::kDivides && pass.divisors) {
      const V row_divisors =
          max(load(static_cast<const T*>(pass.row_divisors) + row, first_lanes(rows)), splat<T>(1));
      for (int64_t o = 0; o < pass.outputs; ++o) {
        const V divisor = row_divisors * static_cast<const T*>(pass.divisors)[o];
        for (int64_t i = 0; i < pass.inner; ++i) results[o * pass.inner + i] /= divisor;
      }
    }
    for_each_vector<kSide>(dst_length, [&]<class Lanes>(int64_t x, Lanes part) SW_LAMBDA {
      V square[kSide];
      SW_UNROLL for (int i = 0; i < kSide; ++i) {
        square[i] = std::is_same_v<Lanes, Whole> || x + i < dst_length ? results[x + i] : V{};
      }
      transpose(square);
      auto* to = static_cast<typename K::Out*>(pass.dst) + row * dst_row + x;
      SW_UNROLL for (int r = 0; r < kSide; ++r, to += dst_row) {
        if (r < rows) K::put(to, square[r], part);
      }
    });
  }
}

template <class K>
void along(const Pass& given) {
  using T = typename K::T;
  using V = typename K::V;
  const Pass pass = given;
  for (int64_t row = 0; row < pass.rows; ++row) {
    for (int64_t o = 0; o < pass.outputs; ++o) {
      const auto* src =
          static_cast<const typename K::In*>(pass.src) + row * pass.src_row + pass.first[o] - pass.origin;
      const T* weights =
          K::kWeighs && pass.weights_at ? static_cast<const T*>(pass.weights) + pass.weights_at[o] : nullptr;
      const int64_t taps = pass.count[o];
      V sums[2] = {K::nothing(), K::nothing()};
      for_each_vector<K::kStep>(taps, [&]<class Lanes>(int64_t tap, Lanes part) SW_LAMBDA {
        V x = load_as<T>(src + tap, part);
        if constexpr (!K::kWeighs && !std::is_same_v<Lanes, Whole>) {
          x = lane_numbers<T>() < static_cast<T>(taps - tap) ? x : K::nothing();
        }
        const V next = weights ? K::fold(sums[0], x, load(weights + tap, part)) : K::join(sums[0], x);
        sums[0] = sums[1];
        sums[1] = next;
      });
      const V all = reduce(K::join(sums[0], sums[1]), [](V a, V b) SW_LAMBDA { return K::join(a, b); });
      T result = K::rounded(pass, all)[0];
      if (K::kDivides && pass.divisors) {
        result /= static_cast<const T*>(pass.divisors)[o] * static_cast<const T*>(pass.row_divisors)[row];
      }
      if constexpr (!std::is_same_v<T, typename K::Out>) result = clamp<T>(result, 0, 255);
      static_cast<typename K::Out*>(pass.dst)[row * pass.dst_row + o] = static_cast<typename K::Out>(result);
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
