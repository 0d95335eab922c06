#include "pooling/kernels/strips.hpp"

#include "separable/kernels/folder.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace simd;
using separable::Fold;
using separable::Folder;

/// On Zen 3 this did better than four times as far.
constexpr int kAheadBytes = 2 << 10;

/// Calls body(row, x, vectors, last, part) over each row's `length` elements. The last vector starts at
/// `last`, overlapping the one before where that saves a mask.
template <int Step, int Most, class Body>
SW_INLINE void for_each_piece(int64_t rows, int64_t length, Body&& body) {
  if (length < Step) {
    const Part part = first_lanes(static_cast<int>(length));
    for (int64_t row = 0; row < rows; ++row) body(row, 0, std::integral_constant<int, 1>{}, 0, part);
    return;
  }
  const int64_t bulk = (length - 1) / (Most * Step) * (Most * Step);
  with_constant<Most>((length - bulk + Step - 1) / Step, [&](auto rest) SW_LAMBDA {
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t x = 0; x < bulk; x += Most * Step)
        body(row, x, std::integral_constant<int, Most>{}, x + (Most - 1) * Step, Whole{});
      body(row, bulk, rest, length - Step, Whole{});
    }
  });
}

/// Unless it is Careful, a maximum loses NaNs.
template <class K, bool Careful>
SW_INLINE typename K::V join(typename K::V sum, typename K::V x) {
  return K::kWeighs || Careful ? K::join(sum, x) : max(x, sum);
}

template <class K>
constexpr bool kCanLoseNan = !K::kWeighs && std::is_floating_point_v<typename K::T>;

/// Returns false if it may have lost a NaN.
template <class K, bool Careful>
[[gnu::noinline]] bool fold_lines(const Strips& given, const StripRow* rows, int64_t count) {
  using T = typename K::T;
  using V = typename K::V;
  const Strips s = given;
  V probe{};
  for_each_piece<K::kStep, Careful ? 1 : 6>(
      count, s.inputs, [&](int64_t r, int64_t x, auto vectors, int64_t last, auto part) SW_LAMBDA {
        V sums[vectors];
        const auto take = [&](const T* line, bool is_first) SW_LAMBDA {
          V seen{};
          if (s.reads_far) {
            SW_UNROLL for (int at = 0; at < vectors.value * kBytes; at += 64)
                prefetch(line + x + (kAheadBytes + at) / sizeof(T));
          }
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
            V value = load(line + (v + 1 < vectors ? x + v * K::kStep : last), part);
            if constexpr (kCanLoseNan<K> && !Careful) {
              value = in_register(value);
              seen = v == 0 ? value : seen + value;
            }
            sums[v] = is_first ? value : join<K, Careful>(sums[v], value);
          }
          if constexpr (kCanLoseNan<K> && !Careful) probe += seen;
        };
        const StripRow& row = rows[r];
        const T* plane = static_cast<const T*>(s.src) + row.src;
        take(plane, true);
        for (int slow = row.slow_taps, middle = 1; slow > 0; --slow, plane += s.slow_step, middle = 0) {
          for (; middle < row.middle_taps; ++middle) take(plane + middle * s.middle_step, false);
        }
        T* to = static_cast<T*>(s.buffer) + r * s.pitch + s.lead;
        SW_UNROLL for (int v = 0; v < vectors.value; ++v)
            store(to + (v + 1 < vectors ? x + v * K::kStep : last), sums[v], part);
      });
  const auto all = reduce(probe, [](V a, V b) SW_LAMBDA { return a + b; })[0];
  return all == all;
}

/// Folds each Stride neighbouring lanes of Stride vectors into one lane. Only the last step leaves the
/// 16-byte quarters, within which shuffles are cheapest.
template <class K, bool Careful, int Stride>
SW_INLINE typename K::V condense(const typename K::V (&parts)[Stride]) {
  using V = typename K::V;
  if constexpr (Stride == 1) {
    return parts[0];
  } else {
    static constexpr int kCount = K::kStep, kEach = kCount / Stride, kInQuarter = 4 / Stride;
    const auto halve = [](V a, V b) SW_LAMBDA {
      const V even = shuffle(a, b, [](int l) { return l / 4 * 4 + l % 2 * 2 + l % 4 / 2 * kCount; });
      const V odd = shuffle(a, b, [](int l) { return l / 4 * 4 + l % 2 * 2 + l % 4 / 2 * kCount + 1; });
      return join<K, Careful>(even, odd);
    };
    V all = halve(parts[0], parts[1]);
    if constexpr (Stride == 4) all = halve(all, halve(parts[2], parts[3]));
    return shuffle(
        all, all, [](int l) { return l % kEach / kInQuarter * 4 + l / kEach * kInQuarter + l % kInQuarter; });
  }
}

template <class K, bool Careful, int Stride>
[[gnu::noinline]] void fold_windows(const Strips& given, const StripRow* rows, int64_t count) {
  using T = typename K::T;
  using V = typename K::V;
  const Strips s = given;
  const int64_t whole_taps = s.taps / Stride * Stride;
  const auto is_tap = lane_numbers<int32_t>() % Stride < static_cast<int>(s.taps - whole_taps);
  constexpr int kMost = Careful ? 1 : Stride == 1 ? 6 : 8 / Stride;
  for_each_piece<K::kStep, kMost>(
      count, s.outputs, [&](int64_t r, int64_t x, auto vectors, int64_t last, auto part) SW_LAMBDA {
        const T* from = static_cast<const T*>(s.buffer) + r * s.pitch + s.start;
        V sums[vectors][Stride];
        const auto take = [&](int64_t tap, auto&& fold) SW_LAMBDA {
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
            const T* window =
                from + tap * s.tap_stride + (v + 1 < vectors ? x + v * K::kStep : last) * Stride;
            SW_UNROLL for (int i = 0; i < Stride; ++i) sums[v][i] =
                fold(sums[v][i], load(window + i * K::kStep));
          }
        };
        take(0, [](V /*unset*/, V value) SW_LAMBDA { return value; });
        for (int64_t tap = Stride; tap < whole_taps; tap += Stride)
          take(tap, [](V sum, V value) SW_LAMBDA { return join<K, Careful>(sum, value); });
        if constexpr (Stride > 1) {
          if (whole_taps < s.taps)
            take(whole_taps,
                 [&](V sum, V value) SW_LAMBDA { return is_tap ? join<K, Careful>(sum, value) : sum; });
        }
        T* to = static_cast<T*>(s.dst) + rows[r].dst;
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
          const int64_t at = v + 1 < vectors ? x + v * K::kStep : last;
          V result = condense<K, Careful, Stride>(sums[v]);
          if constexpr (K::kDivides) result /= load(s.divisors + at) * rows[r].divisor;
          store(to + at, result, part);
        }
      });
}

template <class K, bool Careful>
bool run_strip(const Strips& s, int64_t first, int64_t count) {
  const StripRow* rows = s.rows + first;
  if (!fold_lines<K, Careful>(s, rows, count) && !Careful) return false;
  if constexpr (sizeof(typename K::T) == 4) {
    if (s.stride == 2) return fold_windows<K, Careful, 2>(s, rows, count), true;
    if (s.stride == 4) return fold_windows<K, Careful, 4>(s, rows, count), true;
  }
  return fold_windows<K, Careful, 1>(s, rows, count), true;
}

template <class K>
void run(const Strips& s) {
  for (int64_t first = 0; first < s.row_count; first += s.buffer_rows) {
    const int64_t count = min(s.buffer_rows, s.row_count - first);
    if (!run_strip<K, false>(s, first, count)) run_strip<K, kCanLoseNan<K>>(s, first, count);
  }
}

template <class K>
void prepare(const Strips& s) {
  for (int64_t r = 0; r < s.buffer_rows; ++r) {
    auto* row = static_cast<typename K::T*>(s.buffer) + r * s.pitch;
    for (int64_t x = 0; x < s.lead; x += K::kStep) store(row + x, K::nothing());
    for (int64_t x = s.lead + s.inputs / K::kStep * K::kStep; x < s.pitch; x += K::kStep)
      store(row + x, K::nothing());
  }
}

template <Fold F, class T>
constexpr StripKernels::Kernel kKernel{prepare<Folder<F, T, T, T>>, run<Folder<F, T, T, T>>};

}  // namespace

constinit const StripKernels SW_ISA::strip_kernels{kKernel<Fold::weigh, float>, kKernel<Fold::max, float>,
                                                   kKernel<Fold::max, uint8_t>};

}  // namespace stridewise::impl::pooling
