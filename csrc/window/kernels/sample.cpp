// Up to 4 x 4 weighted taps on pixels of up to four channels, one output at a time. It reads only what lies
// around its taps, so it suits a picture that shrinks without antialiasing. One load takes two taps of a
// line:
//
//     loaded    r0 g0 b0 r1 g1 b1 .  .
//     weights   w0 w0 w0 w1 w1 w1 .  .
//
// The lines are reduced first, and the two halves are added last. A load of f64 takes one tap. Where several
// rows read the same line, it is instead filtered once and kept in scratch.
//
// The loop waits for memory, so what counts is how few instructions and cache lines an output takes. Hence
// it has no masks: a store's spare lanes are replaced by the next outputs. And AVX-512 uses these 32-byte
// vectors too, since even the masked lanes of a wider load fetch their cache line.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
[[maybe_unused]] inline constexpr int kTapsInLoad = R::kStep / kLargestSampledPixel;

/// The weights of one load's taps, each in the lanes of its pixel.
template <class R>
SW_INLINE auto spread_weights(const typename R::Lane* weights, Ints second_tap) {
  if constexpr (kTapsInLoad<R> == 1) {
    return splat(*weights);
  } else {
    const auto both = bits_as<Vec<uint8_t>>(splat(load_one<double>(weights)));
    return bits_as<Floats>(permute_in_quarters(both, bits_as<Vec<uint8_t>>(second_tap)));
  }
}

/// Pixels of up to 8 bytes take narrower loads, which reach into fewer cache lines.
template <class T>
SW_INLINE Vec<T> load_small(const T* from) {
  return sizeof(T) == 8 ? splat(*from) : bits_as<Vec<T>>(broadcast_quarter(from));
}

/// A row of results, and its lines.
template <class R>
struct SampledRow {
  typename R::Lane* dst;
  typename R::Source src;
  int64_t lines;
  const typename R::Lane* line_weights;
  /// The elements to prefetch ahead, or 0.
  int64_t ahead;
};

/// Outputs [begin, end) of a row. `Lines` and `Taps` may be 0 for any number. Unless `Taps` is 0, loads and
/// stores go past their pixels, which needs room in the row.
template <class R, int Lines, int Taps, bool IsSmall = false>
[[gnu::noinline]] void sample_row(const PassArgs& args, const SampledRow<R>& given, int64_t begin,
                                  int64_t end) {
  using T = typename R::Lane;
  const int64_t length = args.length, line_stride = args.lines.tap_stride, line_count = given.lines;
  const int64_t taps = Taps > 0 ? Taps : args.chunks.taps, ahead = given.ahead;
  const auto row = given.src, next = row + ahead;
  T* dst = given.dst + begin * length;
  const int32_t* const starts = args.chunks.index;
  const T* const weights = static_cast<const T*>(args.chunks.weights);
  const auto read_weight = [&](int64_t l)
                               SW_LAMBDA { return splat(given.line_weights[l * args.lines.weight_step]); };
  Vec<T> held_weights[Lines + 1];
  SW_UNROLL for (int l = 0; l < Lines; ++l) held_weights[l] = read_weight(l);
  const Ints second_half = lane_numbers<int32_t>() + static_cast<int32_t>(length);
  const Ints weight_bytes = lane_numbers<int32_t>() < second_half[0] ? splat(0x03020100) : splat(0x07060504);
  const auto make = [&](int64_t o) SW_LAMBDA {
    Vec<T> sum{};
    for_count<Taps / kTapsInLoad<R>>(0, taps / kTapsInLoad<R>, [&](int64_t n) SW_LAMBDA {
      const int64_t at = starts[o] + n * kTapsInLoad<R> * length;
      Vec<T> columns{};
      for_count<Lines>(0, line_count, [&](int64_t l) SW_LAMBDA {
        const auto from = opaque(row + l * line_stride) + at;
        Vec<T> x;
        if constexpr (IsSmall)
          x = load_small(from);
        else
          x = Taps > 0 ? R::read(from, Whole{}) : R::read(from, lanes_of<T>(args.chunks.src_length - at));
        const Vec<T> weight = Lines > 0 ? held_weights[l] : read_weight(l);
        columns = l == 0 ? x * weight : fma(x, weight, columns);
      });
      const Vec<T> weight = spread_weights<R>(weights + o * taps + n * kTapsInLoad<R>, weight_bytes);
      // A tap that the output lacks has a weight of 0, which must not meet an Inf.
      if constexpr (!std::is_integral_v<std::remove_pointer_t<typename R::Source>>)
        columns = weight != 0 ? columns : Vec<T>{};
      sum = n == 0 ? columns * weight : fma(columns, weight, sum);
    });
    if constexpr (kTapsInLoad<R> == 2) sum += permute(sum, second_half);
    if constexpr (Taps == 0) {
      store(dst, sum, first_lanes(static_cast<int>(length)));
    } else {
      store(dst, __builtin_shufflevector(sum, sum, 0, 1, 2, 3));
    }
    dst += length;
  };
  int64_t o = begin;
  for (; Taps > 0 && ahead != 0 && o < end; ++o) {
    make(o);
    for_count<Lines>(0, line_count,
                     [&](int64_t l) SW_LAMBDA { prefetch(opaque(next + l * line_stride) + starts[o]); });
  }
  // One output is so few instructions that the loop's place in memory would change its speed by a third.
  for (; Taps == 2 && Lines > 0 && o + 4 <= end; o += 4) SW_UNROLL for (int i = 0; i < 4; ++i) make(o + i);
  for (; o < end; ++o) make(o);
}

/// The loop for outputs that have room in their row. Signals and square windows have their lines unrolled.
template <class R>
SW_INLINE auto find_row(int64_t lines, int64_t taps, int64_t channels) {
  using T = typename R::Lane;
  if constexpr (std::is_same_v<typename R::Source, const T*>) {
    if (taps == 2 && lines <= 2 && channels * sizeof(T) <= 8)
      return lines == 1 ? sample_row<R, 1, 2, true> : sample_row<R, 2, 2, true>;
  }
  if (taps == 2)
    return lines == 1 ? sample_row<R, 1, 2> : lines == 2 ? sample_row<R, 2, 2> : sample_row<R, 0, 2>;
  return lines == 1 ? sample_row<R, 1, 4> : lines == 4 ? sample_row<R, 4, 4> : sample_row<R, 0, 4>;
}

template <class R>
[[gnu::noinline]] void whole_row(const PassArgs& args, const SampledRow<R>& row) {
  const int64_t taps = args.chunks.taps, done = taps <= kMostUnrolledTaps ? args.chunks.count : 0;
  if (done > 0) find_row<R>(row.lines, taps, args.length)(args, row, 0, done);
  if (done < args.taps.outputs) sample_row<R, 0, 0>(args, row, done, args.taps.outputs);
}

/// The last few lines, filtered along the width. Making one at a time, between the rows that need them, lets
/// memory be read and written at once.
template <class R>
class KeptLines {
 public:
  using T = typename R::Lane;

  /// `first` is the number of the row's first line.
  SW_INLINE void make(const PassArgs& args, const SampledRow<R>& row, int64_t first) {
    static constexpr T kOne = 1;
    const int64_t length = args.taps.outputs * args.length;
    T* const dst = row.dst;
    with_constant<kMostUnrolledTaps>(row.lines, [&](auto count) SW_LAMBDA {
      const T* filtered[count];
      Vec<T> weights[count];
      SW_UNROLL for (int l = 0; l < count.value; ++l) {
        const int64_t slot = (first + l) & (kMostUnrolledTaps - 1);
        T* const kept = static_cast<T*>(args.scratch) + slot * ((length + 15) & ~15);
        if (const auto line = row.src + l * args.lines.tap_stride; sources_[slot] != line)
          whole_row<R>(args, {kept, sources_[slot] = line, 1, &kOne, row.ahead});
        filtered[l] = kept;
      }
      SW_UNROLL for (int l = 0; l < count.value; ++l) weights[l] =
          splat(row.line_weights[l * args.lines.weight_step]);
      const auto blend = [&](int64_t i, auto part) SW_LAMBDA {
        Vec<T> sum = load(filtered[0] + i) * weights[0];
        SW_UNROLL for (int l = 1; l < count.value; ++l) sum = fma(load(filtered[l] + i), weights[l], sum);
        store(dst + i, sum, part);
      };
      int64_t i = 0;
      for (const int64_t ahead = args.prefetch.dst; i + 2 * R::kStep <= length; i += 2 * R::kStep) {
        blend(i, Whole{}), blend(i + R::kStep, Whole{});
        if (ahead != 0) [[unlikely]]
          prefetch_past<1>(dst + i, ahead);
      }
      if (length < R::kStep) return blend(0, lanes_of<T>(length));
      for (; i < length; i += R::kStep) blend(min(i, length - R::kStep), Whole{});
    });
  }

 private:
  typename R::Source sources_[kMostUnrolledTaps] = {};
};

template <class R>
void sample(const PassArgs& args) {
  const auto& lines = args.lines;
  const int64_t outputs = args.taps.outputs;
  [[maybe_unused]] KeptLines<R> kept;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      auto* const dst = target_of<R>(args, plane) + y * lines.dst_stride;
      if (lines.count[y] == 0) {
        clear_row<R>(dst, outputs * args.length, args.prefetch);
        continue;
      }
      const SampledRow<R> row{dst, source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride,
                              lines.count[y],
                              static_cast<const typename R::Lane*>(lines.weights) + lines.weights_at[y],
                              source_ahead<R>(args, y) / int64_t{sizeof(*typename R::Source{})}};
      if constexpr (std::is_same_v<typename R::Source, const typename R::Lane*>) {
        args.scratch ? kept.make(args, row, lines.first[y]) : whole_row(args, row);
      } else {
        whole_row(args, row);
      }
      if constexpr (R::kClamps) {
        for_each_vector<R::kStep>(args.clamp.applies ? outputs * args.length : 0,
                                  [&](int64_t i, auto part) SW_LAMBDA {
                                    Floats values[] = {load(dst + i, part)};
                                    clamp_all<R>(args.clamp, values);
                                    store(dst + i, values[0], part);
                                  });
      }
    }
  }
}

KernelFunction find(const Signature& s) {
  if (s.reduction != Reduction::sum || s.writes != s.lanes) return nullptr;
  return among<float, double, uint16_t, int16_t, Half, BFloat>(s.reads, [&]<class In>(In) -> KernelFunction {
    using T = std::conditional_t<sizeof(In) == 8, double, float>;
    if constexpr (kIsa.specialises && kLanes<double> == kLargestSampledPixel) {
      if (s.lanes == kTypeOf<T>) return sample<Sum<In, T, T>>;
    }
    return nullptr;
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::sample_kernels{find};

}  // namespace stridewise::impl::window
