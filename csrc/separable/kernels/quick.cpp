#include "separable/kernels/folder.hpp"

namespace stridewise::impl::separable {
namespace {

/// Rows that share one load of a chunk's tables. More would be more streams than prefetchers follow.
constexpr int64_t kRowsAtOnce = 8;

/// Notices NaN on the adders, which folds leave idle. Infinities of both signs raise a false alarm.
template <class K>
struct Probe {
  using V = typename K::V;
  V sum{};

  SW_INLINE void see(V x) {
    if constexpr (std::is_floating_point_v<typename K::T>) sum += x;
  }
  [[nodiscard]] SW_INLINE bool is_clear() const {
    const auto all = reduce(sum, [](V a, V b) SW_LAMBDA { return a + b; })[0];
    return all == all;
  }
};

/// Folds get(i) for i below Count. A maximum shows the probe its inputs, since it loses their NaNs.
template <class K, int Count, class Get>
SW_INLINE typename K::V fold_all(Get&& get, const typename K::V* weights, Probe<K>* probe) {
  // Long sums run as two chains.
  constexpr int kChains = Count > 4 ? 2 : 1;
  typename K::V sums[kChains], seen{};
  SW_UNROLL for (int i = 0; i < Count; ++i) {
    const typename K::V x = get(i);
    auto& sum = sums[i % kChains];
    if constexpr (K::kWeighs) {
      sum = i < kChains ? x * weights[i] : K::fold(sum, x, weights[i]);
    } else {
      sum = i < kChains ? x : max(x, sum);
      seen = i == 0 ? x : seen + x;
    }
  }
  if (!K::kWeighs && probe) probe->see(seen);
  if constexpr (kChains == 2) return K::kWeighs ? sums[0] + sums[1] : max(sums[1], sums[0]);
  return sums[0];
}

/// Division as three multiplications, with the same result. An infinite sum becomes NaN.
template <class V>
struct Divisor {
  V value, reciprocal;

  SW_INLINE V operator()(V sum) const {
    const V guess = sum * reciprocal;
    return fma(-fma(guess, value, -sum), reciprocal, guess);
  }
};

/// Outputs from `begin` to `end`, which have Taps taps.
template <class K, int Lines, int Taps, bool Divides>
[[gnu::noinline]] void wide_run(const Pass& pass, int64_t begin, int64_t end, Probe<K>& shared) {
  using T = typename K::T;
  using V = typename K::V;
  using In = typename K::In;
  Probe<K> probe = shared;
  int64_t offsets[Lines];
  V line_weights[Lines], weights[Lines * Taps];
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    offsets[l] = pass.lines ? pass.lines[l].offset : 0;
    line_weights[l] = splat(pass.lines ? static_cast<T>(pass.lines[l].weight) : T{1});
    SW_UNROLL for (int t = 0; t < Taps; ++t) weights[l * Taps + t] = line_weights[l];
  }
  const int64_t inner = pass.inner, whole = inner - inner % K::kStep, tap_stride = pass.tap_stride;
  const Part rest = first_lanes(static_cast<int>(inner - whole));
  const Rounding rounding = pass.rounding;
  const bool writes_far = pass.writes_far;
  Divisor<V> divide{};
  for (int64_t row = 0; row < pass.rows; ++row) {
    const In* src = static_cast<const In*>(pass.src) + row * pass.src_row - pass.origin * pass.src_pixel;
    auto* dst = static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + begin * pass.dst_pixel;
    for (int64_t o = begin; o < end; ++o, dst += pass.dst_pixel) {
      if (K::kWeighs && pass.weights_at) {
        const T* own = static_cast<const T*>(pass.weights) + pass.weights_at[o];
        SW_UNROLL for (int i = 0; i < Lines * Taps; ++i) {
          weights[i] = K::kFixed ? splat(own[i % Taps]) : splat(own[i % Taps]) * line_weights[i / Taps];
        }
      }
      if constexpr (Divides) {
        const T by = static_cast<const T*>(pass.divisors)[o] * static_cast<const T*>(pass.row_divisors)[row];
        if (by != divide.value[0]) divide = {splat(by), splat(1 / by)};
      }
      const In* from = src + pass.first[o] * pass.src_pixel;
      const auto result = [&](int64_t x, auto part) SW_LAMBDA {
        const auto get = [&](int i) SW_LAMBDA {
          return load_as<T>(from + offsets[i / Taps] + i % Taps * tap_stride + x, part);
        };
        V sum = fold_all<K, Lines * Taps>(get, weights, &probe);
        if constexpr (Divides) probe.see(sum = divide(sum));
        return K::rounded(rounding, sum);
      };
      // Vectors go a few at a time, since a short sum cannot hide the branches of its loop.
      constexpr bool kPacks = K::kFixed && sizeof(*dst) == 1;
      constexpr int kGroup = kPacks ? 4 : (Lines * Taps <= 4 ? 128 : 64) / kBytes;
      int64_t x = 0;
      for (;; x += kGroup * K::kStep) {
        if (__builtin_expect(writes_far, 0)) {
          SW_UNROLL for (unsigned at = 0; at < kGroup * K::kStep; at += 64 / sizeof(*dst))
              prefetch(dst + x + at + 4096 / sizeof(*dst));
        }
        if (x + kGroup * K::kStep > whole) break;
        V results[kGroup];
        SW_UNROLL for (int v = 0; v < kGroup; ++v) results[v] = result(x + v * K::kStep, Whole{});
        if constexpr (kPacks) {
          store(dst + x, saturate_to_bytes(results));
        } else {
          SW_UNROLL for (int v = 0; v < kGroup; ++v) K::put(dst + x + v * K::kStep, results[v], Whole{});
        }
      }
      for (; x < whole; x += K::kStep) K::put(dst + x, result(x, Whole{}), Whole{});
      if (whole == inner) continue;
      // Overlapping the vector before is cheaper than masks.
      if (whole > 0) K::put(dst + inner - K::kStep, result(inner - K::kStep, Whole{}), Whole{});
      if (whole == 0) K::put(dst, result(0, rest), rest);
    }
  }
  shared = probe;
}

/// Outputs from `begin` to `end`, which have no taps.
template <class K>
void clear_run(const Pass& pass, int64_t begin, int64_t end) {
  for (int64_t row = 0; row < pass.rows; ++row) {
    for (int64_t o = begin; o < end; ++o) {
      auto* dst = static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + o * pass.dst_pixel;
      for_each_vector<K::kStep>(pass.inner,
                                [&](int64_t x, auto part) SW_LAMBDA { K::put(dst + x, K::nothing(), part); });
    }
  }
}

/// Any number of taps on bytes: two rows at a time meet a pair of 16-bit weights.
template <class K>
void weigh_byte_pairs(const Pass& given) {
  using Bytes = Vec<uint8_t>;
  const Pass pass = given;
  for (int64_t row = 0; row < pass.rows; ++row) {
    for (int64_t o = 0; o < pass.outputs; ++o) {
      const uint8_t* src = static_cast<const uint8_t*>(pass.src) + row * pass.src_row +
                           (pass.first[o] - pass.origin) * pass.src_pixel;
      auto* dst = static_cast<typename K::Out*>(pass.dst) + row * pass.dst_row + o * pass.dst_pixel;
      const int taps = pass.count[o];
      const int32_t* weights = static_cast<const int32_t*>(pass.weights) + pass.weights_at[o];
      auto* pairs = static_cast<uint32_t*>(pass.scratch);
      for (int t = 0; t < taps; t += 2) {
        pairs[t / 2] = (weights[t] & 0xffff) | static_cast<uint32_t>(t + 1 < taps ? weights[t + 1] : 0) << 16;
      }
      // The last vector overlaps the one before.
      for (int64_t next = 0; next < pass.inner; next += kBytes) {
        const int64_t x = min<int64_t>(next, pass.inner - kBytes);
        Ints sums[4] = {};
        const auto add = [&](Bytes a, Bytes b, uint32_t pair) SW_LAMBDA {
          const Bytes halves[2] = {zip<false>(a, b), zip<true>(a, b)};
          SW_UNROLL for (int v = 0; v < 4; ++v) {
            const Bytes wide =
                v % 2 == 0 ? zip<false>(halves[v / 2], Bytes{}) : zip<true>(halves[v / 2], Bytes{});
            sums[v] += multiply_pairs(bits_as<Ints>(wide), bits_as<Ints>(splat(pair)));
          }
        };
        const uint8_t* from = src + x;
        prefetch_next_taps(pass, o, from);
        for (int t = 0; t < taps / 2; ++t, from += 2 * pass.tap_stride)
          add(load(from), load(from + pass.tap_stride), pairs[t]);
        if (taps % 2 != 0) add(load(from), Bytes{}, pairs[taps / 2]);
        gather_quarters<1>(sums);
        SW_UNROLL for (Ints& sum : sums) sum = K::rounded(pass.rounding, sum);
        if constexpr (sizeof(typename K::Out) == 1) {
          store(dst + x, saturate_to_bytes(sums));
        } else {
          SW_UNROLL for (int v = 0; v < 4; ++v) store(dst + x + v * K::kStep, sums[v]);
        }
      }
    }
  }
}

template <class K>
bool wide(const Pass& pass) {
  constexpr bool kFuses = !K::kFixed && sizeof(typename K::In) == sizeof(typename K::T);
  constexpr int kMostTaps = 4, kMostAlone = K::kFixed ? kMostTaps : 7;
  if constexpr (K::kFixed && sizeof(typename K::In) == 1) {
    if (pass.short_weights && pass.weights_at && pass.inner >= kBytes) return weigh_byte_pairs<K>(pass), true;
  }
  const int64_t lines = pass.lines ? pass.line_count : 1;
  if (lines < 1 || lines > (kFuses ? kMostQuickLines : 1) ||
      pass.most_taps > (lines == 1 ? kMostAlone : kMostTaps))
    return false;
  Probe<K> probe;
  for (int64_t begin = 0, end = 0; begin < pass.outputs; begin = end) {
    while (end < pass.outputs && pass.count[end] == pass.count[begin]) ++end;
    if (pass.count[begin] == 0) {
      clear_run<K>(pass, begin, end);
      continue;
    }
    with_constant<kFuses ? kMostQuickLines : 1>(lines, [&](auto line_count) SW_LAMBDA {
      with_constant<line_count == 1 ? kMostAlone : kMostTaps>(pass.count[begin], [&](auto taps) SW_LAMBDA {
        (pass.divisors ? wide_run<K, line_count, taps, K::kDivides>
                       : wide_run<K, line_count, taps, false>)(pass, begin, end, probe);
      });
    });
  }
  return probe.is_clear();
}

/// Lanes with fewer taps repeat their last one for a maximum, and weigh it by zero for a sum.
template <class K, int Vectors, int Taps, bool Fused>
[[gnu::noinline]] bool chunk_rows(const Pass& given) {
  using T = typename K::T;
  using V = typename K::V;
  const Pass pass = given;
  const ChunkRun& run = pass.run;
  Probe<K> probe;
  const int64_t fresh_lines = Fused ? pass.fresh_lines : min<int64_t>(pass.fresh_lines, 1);
  const bool is_plain = fresh_lines == 0 && !pass.writes_far && !pass.divisors;
  for (int64_t first_row = 0; first_row < pass.rows;) {
    const int64_t end_row = pass.rows - first_row < 2 * kRowsAtOnce ? pass.rows : first_row + kRowsAtOnce;
    for (int64_t c = 0; c < run.count; ++c) {
      const Chunk chunk = run.chunks[c];
      const Ints first_index = load(run.index + c * K::kStep), taps = load(run.taps + c * K::kStep);
      Ints index[Taps];
      V weights[Taps];
      SW_UNROLL for (int t = 0; t < Taps; ++t) {
        const Ints next = first_index + t * static_cast<int32_t>(pass.tap_stride);
        index[t] = K::kWeighs || t == 0 ? next : taps > t ? next : index[t - 1];
        if constexpr (K::kWeighs)
          weights[t] = pass.weights ? static_cast<const V*>(pass.weights)[c * Taps + t]
                       : taps > t   ? splat<T>(1)
                                    : V{};
      }
      const auto* src =
          static_cast<const typename K::In*>(pass.src) + first_row * pass.src_row + chunk.src - run.src_begin;
      auto* dst =
          static_cast<typename K::Out*>(pass.dst) + first_row * pass.dst_row + chunk.dst - run.dst_begin;
      T row_divisor = 0;
      Divisor<V> divide{};
      // A plain row has nothing to prefetch or divide, and so no branch.
      const auto rows = [&](auto plain, auto low, auto high, auto stored) SW_LAMBDA {
        for (int64_t row = first_row; row < end_row; ++row, src += pass.src_row, dst += pass.dst_row) {
          Window<T, Vectors> window;
          V seen{};
          const auto take = [&](const Line* line, bool is_first) SW_LAMBDA {
            const auto* from = src + (Fused ? line->offset : 0);
            SW_UNROLL for (int v = 0; v < Vectors; ++v) {
              const V x = v == 0 ? load_as<T>(from, low) : load_as<T>(from + K::kStep, high);
              V& value = window.values[v];
              if constexpr (!K::kWeighs) {
                value = is_first ? x : max(x, value);
                seen = is_first && v == 0 ? x : seen + x;
              } else if constexpr (Fused) {
                const V weight = splat(static_cast<T>(line->weight));
                value = is_first ? x * weight : fma(x, weight, value);
              } else {
                value = x;
              }
            }
          };
          take(pass.lines, true);
          for (int64_t line = 0; !plain && line < fresh_lines; ++line) {
            const auto* ahead = src + 2 * kRowsAtOnce * pass.src_row +
                                (Fused ? pass.lines[pass.line_count - 1 - line].offset : 0);
            SW_UNROLL for (int v = 0; v < Vectors; ++v) prefetch(ahead + v * K::kStep);
          }
          for (int64_t l = 1; Fused && l < pass.line_count; ++l) take(pass.lines + l, false);
          V sum = fold_all<K, Taps>([&](int t) SW_LAMBDA { return window[index[t]]; }, weights, nullptr);
          if constexpr (K::kDivides && !plain) {
            if (pass.divisors) {
              const T by = static_cast<const T*>(pass.row_divisors)[row];
              if (by != row_divisor) {
                row_divisor = by;
                divide.value = static_cast<const V*>(pass.divisors)[c] * by;
                divide.reciprocal = 1 / divide.value;
              }
              sum = divide(sum);
            }
          }
          probe.see(K::kWeighs ? sum : seen);
          if (!plain && pass.writes_far) prefetch(dst + 2 * kRowsAtOnce * pass.dst_row);
          K::put(dst, K::rounded(pass.rounding, sum), stored);
        }
      };
      const int64_t valid = chunk.taps == 0 ? 0 : run.src_end - chunk.src;
      if (valid >= Vectors * K::kStep && chunk.dst + K::kStep <= run.dst_end) {
        if (!Fused && is_plain) {
          rows(std::true_type{}, Whole{}, Whole{}, Whole{});
        } else {
          rows(std::false_type{}, Whole{}, Whole{}, Whole{});
        }
      } else {
        rows(std::false_type{}, lanes_of<T>(valid), lanes_of<T>(valid - K::kStep), first_lanes(chunk.length));
      }
    }
    first_row = end_row;
  }
  return probe.is_clear();
}

template <class K>
bool chunked(const Pass& pass) {
  constexpr bool kFuses = std::is_same_v<typename K::In, float>;
  if (pass.most_taps < 1 || pass.most_taps > min(kMostQuickChunkTaps, pass.run.taps_per_window)) return false;
  if (pass.lines && (!kFuses || pass.line_count == 0)) return false;
  bool done = false;
  with_constant<2>(pass.run.window_vectors, [&](auto vectors) SW_LAMBDA {
    with_constant<kMostQuickChunkTaps>(pass.most_taps, [&](auto taps) SW_LAMBDA {
      done =
          pass.lines ? chunk_rows<K, vectors, taps, kFuses>(pass) : chunk_rows<K, vectors, taps, false>(pass);
    });
  });
  return done;
}

QuickKernels find(Fold fold, data_type from, data_type to) {
  return with_folders(fold, from, to, []<class Wide, class Narrow>(Wide, Narrow) -> QuickKernels {
    // f64 and the portable kernels are not tuned, and would double the size of this file's code.
    if constexpr (sizeof(typename Narrow::T) == 4 && kBytes > vector_bytes(Isa::portable))
      return {wide<Wide>, chunked<Narrow>};
    return {};
  });
}

}  // namespace

constinit const QuickTable SW_ISA::quick_kernels{find};

}  // namespace stridewise::impl::separable
