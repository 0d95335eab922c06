// Small unweighted windows on bytes or shorts at a constant stride, above all halving. All outputs share one
// shuffle index, so there is no table to load. One vector of outputs is accumulated at a time.
//
// A register holds a stretch of a source row, and each tap is a shuffle of it that also widens. Where
// shuffles stay within 16-byte quarters, each quarter is loaded on its own.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// A vector has `kParts` parts of `kReach` bytes, and an index counts `kPicked` bytes of its own part.
inline constexpr int kReach = shuffle_reach(Isa::SW_ISA), kParts = kBytes / kReach,
                     kPicked = kParts == 1 ? 2 : 1;

/// Picks the low half of each wider lane, and clears the high one.
[[maybe_unused]] SW_INLINE Bytes pick_narrow_lanes(Bytes line, Bytes picks) {
#if defined(__AVX512F__)
  return bits_as<Bytes>(
      _mm512_maskz_permutexvar_epi16(0x55555555, bits_as<__m512i>(picks), bits_as<__m512i>(line)));
#else
  return permute_in_quarters(line, picks);
#endif
}

template <class T, bool IsMean, bool Halves>
[[gnu::noinline]] void strided_rows(const PassArgs& given) {
  using Wide = std::conditional_t<sizeof(T) == 1, uint16_t, uint32_t>;
  constexpr int kSize = sizeof(T), kSide = Halves ? 2 : 0;
  const PassArgs args = given;
  const Taps &lines = args.lines, &taps = args.taps;
  const ShortSum<uint8_t, uint8_t> divider(args);
  // Signed shorts are moved up by half their range. A sum starts that much lower for each tap.
  const auto flipped = [](Bytes x) SW_LAMBDA {
    return std::is_signed_v<T> ? x ^ bits_as<Bytes>(splat<uint16_t>(0x8000)) : x;
  };
  // All in bytes. A part makes `made` of them, and the next one starts `step` further on.
  const int64_t pixel = args.length * kSize, row = taps.outputs * pixel,
                length = args.chunks.src_length * kSize;
  const int64_t stride = args.chunks.tap_stride * kSize, line_stride = lines.tap_stride * kSize;
  const int64_t pixels = args.chunks.count, made = pixels * pixel, step = pixels * stride;
  // The steps whose loads and stores stay inside the row.
  const int64_t whole =
      length < kReach || row < kReach / 2 ? 0 : min((length - kReach) / step, (row - kReach / 2) / made) + 1;
  const auto index = load(reinterpret_cast<const uint8_t*>(args.chunks.index));
  const auto next_tap = bits_as<Bytes>(splat(static_cast<Wide>(pixel / kPicked * (kSize == 1 ? 1 : 0x101))));
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < lines.outputs; ++y) {
      const auto* src = reinterpret_cast<const uint8_t*>(source_of<Copy<T>>(args, plane, lines) +
                                                         lines.first[y] * lines.src_stride);
      auto* dst = reinterpret_cast<uint8_t*>(target_of<Copy<T>>(args, plane) + y * lines.dst_stride);
      const auto divisor =
          static_cast<float>(IsMean ? plane_divisor(args.division, plane) *
                                          (lines.divisors ? lines.divisors[y] : 1) * taps.divisors[0]
                                    : 1);
      const auto short_divisor = splat(static_cast<uint16_t>(kSize == 1 ? divisor : 1));
      const int64_t line_count = lines.count[y];
      const auto least_sum =
          static_cast<Wide>(IsMean && std::is_signed_v<T> ? -0x8000 * line_count * taps.most : 0);
      const auto reduce = [&](Bytes first_tap, auto&& read) SW_LAMBDA {
        Vec<Wide> sums[] = {splat(least_sum)};
        for_count<kSide>(0, line_count, [&](int64_t l) SW_LAMBDA {
          const Bytes line = flipped(read(src + l * line_stride));
          Bytes picks = first_tap;
          for_count<kSide>(0, taps.most, [&](int64_t) SW_LAMBDA {
            const auto x = bits_as<Vec<Wide>>(pick_narrow_lanes(line, picks));
            sums[0] = IsMean ? sums[0] + x : max(sums[0], x);
            picks += next_tap;
          });
        });
        if constexpr (IsMean && Halves) {
          sums[0] = (sums[0] + 1 + (sums[0] >> 2 & 1)) >> 2;
        } else if constexpr (IsMean && kSize == 1) {
          divider.divide(sums, short_divisor);
        } else if constexpr (IsMean) {
          sums[0] = bits_as<Vec<Wide>>(round_to_ints(to_floats(bits_as<Ints>(sums[0])) / divisor));
        }
        const auto halves = bits_as<Vec<T>>(sums[0]);
        static constexpr int kInPart = kReach / kSize;
        const auto results = bits_as<Bytes>(
            shuffle(halves, halves, [](int l) { return l / kInPart * kInPart + l * 2 % kInPart; }));
        return IsMean ? results : flipped(results);
      };
      int64_t from = 0, to = 0;
      for (; from < whole / kParts * kParts * step; from += kParts * step, to += kParts * made) {
        const Bytes results = reduce(index, [&](const uint8_t* line) SW_LAMBDA {
          prefetch(line + from + args.prefetch.src);
          if constexpr (kParts == 1)
            return load(line + from);
          else
            return load_quarters([&](int q) SW_LAMBDA { return line + from + q * step; });
        });
        if constexpr (kParts == 1) {
          __builtin_memcpy(dst + to, &results, kReach / 2);
        } else {
          for_each_quarter(results,
                           [&](int q, Quarter x) SW_LAMBDA { __builtin_memcpy(dst + to + q * made, &x, 8); });
        }
      }
      for (; to < row; from += step, to += made) {
        const int64_t start = max<int64_t>(min(from, length - kReach), 0);
        const Bytes results = reduce(
            index + static_cast<uint8_t>((from - start) / kPicked), [&](const uint8_t* line) SW_LAMBDA {
              return kParts > 1 && length >= kReach ? broadcast_quarter(line + start)
                                                    : load(line + start, lanes_of<uint8_t>(length));
            });
        store(dst + to, results, lanes_of<uint8_t>(min(made, row - to)));
      }
    }
  }
}

template <class T, bool IsMean>
void strided(const PassArgs& args) {
  bool is_halving = args.taps.most == 2 && (!IsMean || args.division.largest == 4);
  for (int64_t y = 0; y < args.lines.outputs; ++y) is_halving &= args.lines.count[y] == 2;
  (is_halving ? strided_rows<T, IsMean, true> : strided_rows<T, IsMean, false>)(args);
}

template <bool Exists = kIsa.specialises>
KernelFunction find(const Signature& s) {
  if (s.reads != s.writes) return nullptr;
  return among<uint8_t, uint16_t, int16_t>(s.reads, [&]<class T>(T) -> KernelFunction {
    if constexpr (Exists && sizeof(T) >= kPicked) {
      if (s.reduction == Reduction::max) return strided<T, false>;
      const bool sums_fit = s.lanes == (sizeof(T) == 1 ? data_type::u16 : data_type::f32);
      if (s.reduction == Reduction::sum && !s.is_weighted && sums_fit) return strided<T, true>;
    }
    return nullptr;
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::strided_kernels{find<>};

}  // namespace stridewise::impl::window
