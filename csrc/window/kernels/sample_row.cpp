// A vector of outputs is put together from narrow loads, each of which takes two taps:
//
//     loaded    a0 a1 | b0 b1 | c0 c1 | d0 d1
//     tap 0     a0 b0 c0 d0
//     tap 1     a1 b1 c1 d1
#include "window/kernels/sample_row.hpp"

#include "window/kernels/instances.hpp"

namespace stridewise::impl::window {
namespace {

/// How a vector holds pixels. Three channels take four lanes.
template <class T, int Channels>
struct Samples {
  static constexpr int kPixel = Channels == 3 ? 4 : Channels, kOutputs = kLanes<T> / kPixel;
  static constexpr int kQuarter = kLanes<T> / 2;
  /// The lanes that one load fills: an output's two taps, if they fit.
  static constexpr int kPiece = min(2 * kPixel, kLanes<T>);

  /// The first (0) or second (1) of the two vectors that hold two taps of all outputs. The pieces are in the
  /// order that lets `tap` shuffle within quarters. Whole loads of three channels go past their pixels.
  template <class In>
  SW_INLINE static Vec<T> load_half(const In* line, const int32_t* starts, int half, auto part) {
    if constexpr (kOutputs <= 2) {
      return load_as<T>(kOutputs == 1 ? line + starts[0] + half * Channels : line + starts[half], part);
    } else {
      constexpr int kRun = kOutputs / 4;
      const auto address = [&](int i)
                               SW_LAMBDA { return line + starts[(i / kRun * 2 + half) * kRun + i % kRun]; };
      if constexpr (kPiece * sizeof(In) == 16) return bits_as<Vec<T>>(load_quarters(address));
      using Loaded = std::conditional_t<kPiece * sizeof(In) == 4, float, double>;
      constexpr int kPieces = kLanes<T> * sizeof(In) / sizeof(Loaded);
      // Broadcasts and blends need no shuffle unit, as inserts would.
      const auto everywhere = [&](int i) SW_LAMBDA {
        return in_register(load_one<Loaded>(address(i)) - Vec<Loaded, kPieces>{});
      };
      auto pieces = everywhere(0);
      unroll<kPieces - 1>([&](auto i) SW_LAMBDA {
        pieces = in_register(shuffle(pieces, everywhere(i + 1),
                                     [](int l) { return l == decltype(i)::value + 1 ? l + kPieces : l; }));
      });
      return load_as<T>(reinterpret_cast<const In*>(&pieces), Whole{});
    }
  }

  /// One tap of all outputs, from those two vectors.
  template <int Tap>
  SW_INLINE static Vec<T> tap(Vec<T> a, Vec<T> b) {
    if constexpr (kOutputs == 1) {
      return Tap == 0 ? a : b;
    } else if constexpr (kOutputs > 2) {
      return shuffle(a, b, [](int l) {
        const int place = l % kQuarter / kPixel * kPiece + Tap * kPixel + l % kPixel;
        return place / kQuarter * kLanes<T> + l / kQuarter * kQuarter + place % kQuarter;
      });
    } else {
      const Vec<T> low = shuffle(a, b, [](int l) { return l / kPixel * kLanes<T> + l % kPixel; });
      if constexpr (Tap == 0) return low;
      const Vec<T> high = shuffle(a, b, [](int l) { return l / kPixel * kLanes<T> + l % kPixel + kPixel; });
      if constexpr (Channels == kPixel) return high;
      // GCC would merge the shuffles into slower ones.
      return shuffle(low, in_register(high),
                     [](int l) { return l % kPixel == 0 ? l + 3 : kLanes<T> + l - 1; });
    }
  }

  /// Each output's weight, in all of its lanes.
  SW_INLINE static Vec<T> spread(const T* weights) {
    if constexpr (kPixel == 1) {
      return load(weights);
    } else if constexpr (kOutputs == 1) {
      return splat(*weights);
    } else {
      const auto all = kOutputs * sizeof(T) == 16 ? broadcast_quarter(weights)
                                                  : bits_as<Vec<uint8_t>>(splat(load_one<double>(weights)));
      constexpr uint8_t kSize = sizeof(T), kSpan = kPixel * kSize;
      const Vec<uint8_t> byte = lane_numbers<uint8_t>();
      return bits_as<Vec<T>>(permute_in_quarters(all, byte / kSpan * kSize + byte % kSize));
    }
  }

  /// Closes the gaps between pixels.
  SW_INLINE static Vec<T> packed(Vec<T> x) {
    return shuffle(x, x, [](int l) { return min(l / Channels * kPixel + l % Channels, kLanes<T> - 1); });
  }
};

template <class In, class T, int Channels, int Taps, int Lines>
void sample_row(const PassArgs& args, const void* src, const void* line_weights, void* row, int64_t ahead) {
  T* dst = static_cast<T*>(row);
  using S = Samples<T, Channels>;
  const int32_t* starts = args.chunks.index;
  const T* weights = static_cast<const T*>(args.chunks.weights);
  const int64_t weight_step = args.chunks.weight_step, per_prefetch = args.chunks.sample.outputs_per_prefetch;
  const In *lines[Lines], *next_lines[Lines];
  Vec<T> held_weights[Lines];
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    lines[l] = opaque(static_cast<const In*>(src) + l * args.lines.tap_stride);
    next_lines[l] = opaque(lines[l] + ahead);
    held_weights[l] = splat(static_cast<const T*>(line_weights)[l * args.lines.weight_step]);
  }
  const auto blended = [&](auto&& load_from) SW_LAMBDA {
    Vec<T> sum = load_from(lines[0]);
    if constexpr (Lines > 1) sum *= held_weights[0];
    SW_UNROLL for (int l = 1; l < Lines; ++l) sum = fma(load_from(lines[l]), held_weights[l], sum);
    return sum;
  };
  const auto load_pair = [&](auto pair, int half, auto part) SW_LAMBDA {
    if constexpr (Taps == 4 && S::kOutputs == 8) {
      // One load takes all four taps, as if they were two of a pixel with two channels.
      using Wider = Samples<T, 2>;
      const int32_t own[] = {starts[2 * half], starts[2 * half + 1], starts[2 * half + 4],
                             starts[2 * half + 5]};
      return Wider::template tap<pair>(
          blended([&](const In* line) SW_LAMBDA { return Wider::load_half(line, own, 0, part); }),
          blended([&](const In* line) SW_LAMBDA { return Wider::load_half(line, own, 1, part); }));
    } else {
      return blended([&](const In* line)
                         SW_LAMBDA { return S::load_half(line + 2 * pair * Channels, starts, half, part); });
    }
  };
  const auto next_vector = [&](auto part) SW_LAMBDA {
    Vec<T> sum{};
    unroll<Taps / 2>([&](auto pair) SW_LAMBDA {
      const Vec<T> halves[] = {load_pair(pair, 0, part), load_pair(pair, 1, part)};
      unroll<2>([&](auto t) SW_LAMBDA {
        const Vec<T> weight = S::spread(weights + (2 * pair + t) * weight_step);
        Vec<T> x = S::template tap<t>(halves[0], halves[1]);
        // A tap that the output lacks has a weight of 0, which must not meet an Inf.
        if constexpr (!std::is_integral_v<In>) x = weight != 0 ? x : Vec<T>{};
        sum = pair + t == 0 ? x * weight : fma(x, weight, sum);
      });
    });
    if (ahead != 0) {
      int64_t o = 0;
      do {
        SW_UNROLL for (const In* line : next_lines) prefetch(line + starts[o]);
      } while ((o += per_prefetch) < S::kOutputs);
    }
    starts += S::kOutputs, weights += S::kOutputs;
    return S::packed(sum);
  };
  constexpr int kMade = S::kOutputs * Channels;
  T* const last = dst + args.taps.outputs * Channels - kMade;
  // Returns whether the row is complete.
  const auto put = [&](Vec<T> sum) SW_LAMBDA {
    if (dst >= last) [[unlikely]]
      return store(dst, sum, first_lanes(static_cast<int>(last + kMade - dst))), true;
    store(dst, sum), dst += kMade;
    return false;
  };
  // Only three channels need room for whole loads, and finish a row with partial ones.
  for (const int32_t* end = starts + args.chunks.sample.outputs_with_room / S::kOutputs * S::kOutputs;
       Channels != 3 || starts < end;) {
    if (put(next_vector(Whole{}))) return;
  }
  if constexpr (Channels == 3) {
    while (!put(next_vector(first_lanes(S::kPiece * 3 / 4)))) {
    }
  }
}

SampleRows find(data_type reads, int64_t channels, int64_t taps) {
  SampleRows found{};
  among<float, double, uint16_t, int16_t, Half, BFloat>(reads, [&]<class In>(In) -> KernelFunction {
    using T = std::conditional_t<sizeof(In) == 8, double, float>;
    if constexpr (kIsa.specialises && kLanes<double> == kLargestSampledPixel) {
      with_constant<kLargestSampledPixel>(channels, [&](auto c) SW_LAMBDA {
        found = taps == 2 ? SampleRows{sample_row<In, T, c, 2, 1>, sample_row<In, T, c, 2, 2>}
                          : SampleRows{sample_row<In, T, c, 4, 1>, sample_row<In, T, c, 4, 4>};
      });
    }
    return nullptr;
  });
  return found;
}

}  // namespace

constinit const SampleRowFinder SW_ISA::sample_rows{find};

}  // namespace stridewise::impl::window
