// Weighted sums of floats along rows of up to four channels, where permutes across a vector are slow. The
// registers hold one output pixel of up to four vectors' worth of rows, so that pixels of one or two channels
// share their weights as widely as the others.
#include "window/kernels/across_rows.hpp"

#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// Element i of each row goes to columns[i * apart].
template <class T>
[[gnu::noinline]] void transpose_rows(Vec<T>* columns, int64_t apart, const T* src,
                                      OffsetsOfRows<kLanes<T>> rows, int64_t elements, int64_t ahead) {
  constexpr int kSide = 16 / sizeof(T);
  const auto at = [&](int r, int64_t i)
                      SW_LAMBDA { return reinterpret_cast<const char*>(src + i) + rows.of[r]; };
  if (elements < kSide) {
    for (int64_t i = 0; i < elements; ++i) {
      for (int r = 0; r < kLanes<T>; ++r) columns[i * apart][r] = load_one<T>(at(r, i));
    }
    return;
  }
  in_steps<kSide>(elements, [&](int64_t i) SW_LAMBDA {
    if (ahead != 0 && i % (4 * kSide) == 0) {
      SW_UNROLL for (int r = 0; r < kLanes<T>; ++r) prefetch(at(r, i) + ahead);
    }
    Vec<T> square[kSide];
    SW_UNROLL for (int r = 0; r < kSide; ++r) square[r] =
        bits_as<Vec<T>>(load_quarters([&](int q) SW_LAMBDA { return at(kSide * q + r, i); }));
    transpose_in_quarters(square);
    SW_UNROLL for (int r = 0; r < kSide; ++r) columns[(i + r) * apart] = square[r];
  });
}

/// The reverse.
template <class T>
[[gnu::noinline]] void write_rows(const Vec<T>* columns, int64_t apart, T* dst, OffsetsOfRows<kLanes<T>> rows,
                                  int64_t elements, int64_t ahead) {
  constexpr int kSide = 16 / sizeof(T);
  const auto at = [&](int r, int64_t i)
                      SW_LAMBDA { return reinterpret_cast<uint8_t*>(dst + i) + rows.of[r]; };
  if (elements < kSide) {
    for (int64_t i = 0; i < elements; ++i) {
      for (int r = 0; r < kLanes<T>; ++r) *reinterpret_cast<T*>(at(r, i)) = columns[i * apart][r];
    }
    return;
  }
  in_steps<kSide>(elements, [&](int64_t i) SW_LAMBDA {
    if (ahead != 0 && i % (4 * kSide) == 0) {
      SW_UNROLL for (int r = 0; r < kLanes<T>; ++r) prefetch(at(r, i) + ahead);
    }
    Vec<T> square[kSide];
    SW_UNROLL for (int r = 0; r < kSide; ++r) square[r] = columns[(i + r) * apart];
    transpose_in_quarters(square);
    SW_UNROLL for (int r = 0; r < kSide; ++r)
        for_each_quarter(square[r], [&](int q, Quarter row) SW_LAMBDA { store(at(kSide * q + r, i), row); });
  });
}

/// The sums of outputs [begin, end), from columns of `Vectors` that start at position `first`.
template <class T, int Vectors>
[[gnu::noinline]] void sum_columns(Vec<T>* results, const Vec<T>* columns, int64_t first,
                                   const PassArgs& args, int64_t begin, int64_t end) {
  using R = Sum<T, T, T>;
  const Taps taps = args.taps;
  const Clamp limits = args.clamp;
  for (int64_t o = begin; o < end; ++o) {
    Vec<T> sums[Vectors] = {};
    const Vec<T>* column = columns + (taps.first[o] - first) * Vectors;
    const T* weight = static_cast<const T*>(taps.weights) + taps.weights_at[o];
    if (const Vec<T>* const last = column + taps.count[o] * Vectors; column != last) [[likely]] {
      unroll<Vectors>([&](auto v) SW_LAMBDA { sums[v] = R::term(column[v], splat(*weight)); });
      while ((column += Vectors) != last) {
        weight += taps.weight_step;
        unroll<Vectors>([&](auto v) SW_LAMBDA { sums[v] = R::join(sums[v], column[v], splat(*weight)); });
      }
    }
    clamp_all<R>(limits, sums);
    unroll<Vectors>([&](auto v) SW_LAMBDA { *results++ = sums[v]; });
  }
}

template <class T>
void across_float_rows(const PassArgs& args) {
  constexpr int64_t kRows = kLanes<T>, kSize = sizeof(T);
  const Planes planes = args.planes;
  const int64_t channels = args.length;
  auto* const results = static_cast<Vec<T>*>(args.scratch);
  Vec<T>* const columns = results + kVectorsAtOnce * kTransposedAtOnce;
  for (int64_t row = 0, groups = 0; row < planes.count; row += groups * kRows) {
    groups = min(kVectorsAtOnce / channels, (planes.count - row + kRows - 1) / kRows);
    // Calls `transpose` for each group, on `pixels` from `first` on.
    const auto in_groups = [&](auto transpose, Vec<T>* vectors, auto* rows, int64_t stride, int64_t first,
                               int64_t pixels, bool prefetches) SW_LAMBDA {
      for (int64_t g = 0, top = row; g < groups; ++g, top += kRows) {
        transpose(vectors + g, groups, rows + top * stride + first * channels,
                  {planes.count - top, stride * kSize}, pixels * channels,
                  prefetches ? groups * kRows * stride * kSize : 0);
      }
    };
    in_stretches(args, [&](int64_t begin, int64_t end, int64_t first, int64_t last) SW_LAMBDA {
      in_groups(transpose_rows<T>, columns, static_cast<const T*>(planes.src), planes.src_stride,
                first - args.taps.origin, last - first, args.prefetch.src != 0);
      with_constant<kVectorsAtOnce>(channels * groups, [&](auto vectors) SW_LAMBDA {
        sum_columns<T, vectors>(results, columns, first, args, begin, end);
      });
      in_groups(write_rows<T>, results, static_cast<T*>(planes.dst), planes.dst_stride, begin, end - begin,
                args.prefetch.dst != 0);
    });
  }
}

KernelFunction find(const Signature& s) {
  if (s.reduction != Reduction::sum || converts(s)) return nullptr;
  return among<float, double>(s.lanes, []<class T>(T) -> KernelFunction {
    if constexpr (kIsa.specialises && !kIsa.permutes_two_vectors) return across_float_rows<T>;
    return nullptr;
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::across_float_rows_kernels{find};

}  // namespace stridewise::impl::window
