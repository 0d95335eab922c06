// Fixed-point sums along rows of up to four channels. A 32-bit lane holds one channel of two neighbouring
// pixels, or of four where VNNI can take weights as three 8-bit digits. The registers hold one output pixel
// of a vector's worth of rows: an accumulator for each channel and digit.
#include "window/kernels/across_rows.hpp"

#include "window/kernels/fixed_point.hpp"

namespace stridewise::impl::window {
namespace {

constexpr int kRows = kLanes<int32_t>;

using RowOffsets = OffsetsOfRows<kRows>;

template <class In, int Channels>
[[maybe_unused]] constexpr int kPixelsInQuarter = 4 / Channels * 4 / sizeof(In);

/// Transposes a quarter's worth of pixels. Returns the end of their columns.
template <class In, int Channels, int InLane>
SW_INLINE Ints* transpose_pixels(Ints* columns, const uint8_t* src, const RowOffsets& rows) {
  Ints words[4];
  SW_UNROLL for (int r = 0; r < 4; ++r) {
    const Bytes pixels = load_quarters([&](int q) SW_LAMBDA { return src + rows.of[4 * q + r]; });
    // Each word gets one channel of some pixels. Bytes that become two pairs go in the order 0, 2, 1, 3.
    words[r] = bits_as<Ints>(shuffle(pixels, pixels, [](int l) {
      constexpr int kSize = sizeof(In);
      const int word = l % 16 / 4 % (4 / Channels * Channels), place = l % 4 / kSize;
      const int pixel =
          word / Channels * 4 / kSize + (kSize == 1 && InLane == 2 ? place % 2 * 2 + place / 2 : place);
      return l / 16 * 16 + (pixel * Channels + word % Channels) * kSize + l % kSize;
    }));
  }
  transpose_in_quarters(words);
  SW_UNROLL for (int group = 0; group < 4 / Channels; ++group) {
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Ints word = words[group * Channels + c];
      if constexpr (sizeof(In) * InLane == 4) {
        columns[c] = word;
      } else {
        columns[c] = word & 0x00ff00ff;
        columns[Channels + c] = bits_as<Ints>(bits_as<Vec<uint16_t>>(word) >> 8);
      }
    }
    columns += 4 / sizeof(In) / InLane * Channels;
  }
  return columns;
}

/// Transposes `pixels` pixels of each row. Only `room` bytes of a row may be read, so its end goes through a
/// copy.
template <class In, int Channels, int InLane>
[[gnu::noinline]] void transpose_rows(Ints* columns, const uint8_t* src, const RowOffsets rows,
                                      int64_t pixels, int64_t room) {
  constexpr int64_t kPixel = Channels * sizeof(In), kStep = kPixelsInQuarter<In, Channels> * kPixel;
  const int64_t end = pixels * kPixel;
  int64_t at = 0;
  for (; at < min(end, room - 15); at += kStep) {
    if (sizeof(In) == 1 && at % 64 < kStep) {
      SW_UNROLL for (const int64_t row : rows.of) prefetch(src + row + at + 384);
    }
    columns = transpose_pixels<In, Channels, InLane>(columns, opaque(src + at), rows);
  }
  if (at >= end) return;
  Quarter rest[kRows][2] = {};
  for (int r = 0; r < kRows; ++r) {
    for (int64_t i = at; i < room; ++i) rest[r][0][i - at] = src[rows.of[r] + i];
  }
  for (int64_t i = 0; at + i < end; i += kStep) {
    columns = transpose_pixels<In, Channels, InLane>(columns, reinterpret_cast<const uint8_t*>(rest) + i,
                                                     {kRows, sizeof rest[0]});
  }
}

/// The sums of outputs [begin, end), from columns that start at position `first`.
template <int Channels, int Count>
[[gnu::noinline]] void sum_columns(Ints* results, const Ints* columns, int64_t first, const PassArgs& args,
                                   int64_t begin, int64_t end) {
  const Taps taps = args.taps;
  const Ints low_bits = splat(args.rounding.low_bits), bias = splat(args.rounding.bias);
  for (int64_t o = begin; o < end; ++o) {
    Ints sums[Channels][Count];
    SW_UNROLL for (auto& digits : sums) SW_UNROLL for (int d = 0; d < Count; ++d) digits[d] =
        d == (Count == 3 ? 2 : 0) ? bias : Ints{};
    const Ints* column = columns + (taps.first[o] - first) * Channels;
    const int32_t* weights = static_cast<const int32_t*>(taps.weights) + taps.weights_at[o];
    for (const int32_t* const last = weights + taps.count[o]; weights != last;
         column += Channels, ++weights) {
      SW_UNROLL for (int c = 0; c < Channels; ++c) {
        const Ints x = Count == 1 ? column[c] : in_register(column[c]);
        SW_UNROLL for (int d = 0; d < Count; ++d) {
          const auto weight = splat(weights[d * taps.digit_stride]);
          if constexpr (Count == 3) sums[c][d] = add_u8s8_dot(sums[c][d], x, weight);
          if constexpr (Count != 3) sums[c][d] += multiply_pairs(x, weight);
        }
      }
    }
    SW_UNROLL for (const auto& digits : sums) {
      if constexpr (Count == 1) *results++ = digits[0];
      if constexpr (Count == 2) *results++ = digits[0] + shift_right(digits[1], low_bits);
      if constexpr (Count == 3) *results++ = digits[2] + (digits[1] + digits[0] * 256) * 256;
    }
  }
}

/// As `sum_columns` with two digits, but the low ones are summed only for the few outputs whose rounding they
/// might change. Those are listed first, since a branch for each would be unpredictable.
template <int Channels>
[[gnu::noinline]] void sum_high_digits_first(Ints* results, const Ints* columns, int64_t first,
                                             const PassArgs& args, int64_t begin, int64_t end) {
  const Taps taps = args.taps;
  const Rounding rounding = args.rounding;
  const Doubt* const doubts = args.chunks.doubts;
  const auto sum_digit = [&](Ints(&sums)[Channels], int64_t o, int digit, int32_t start) SW_LAMBDA {
    SW_UNROLL for (Ints& sum : sums) sum = splat(start);
    const Ints* column = columns + (taps.first[o] - first) * Channels;
    const int32_t* weights =
        static_cast<const int32_t*>(taps.weights) + taps.weights_at[o] + digit * taps.digit_stride;
    const int32_t* const last = weights + taps.count[o];
    const auto add = [&]() SW_LAMBDA {
      SW_UNROLL for (Ints& sum : sums) sum += multiply_pairs(*column++, splat(*weights));
      ++weights;
    };
    if (taps.count[o] % 2 != 0) add();
    while (weights != last) add(), add();
  };
  static_assert(kTransposedAtOnce <= 64);
  uint64_t doubtful = 0;
  for (int64_t o = begin; o < end; ++o) {
    const Ints range = splat(doubts[o].range);
    Ints sums[Channels], changes{};
    sum_digit(sums, o, 0, rounding.bias + doubts[o].least);
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      results[(o - begin) * Channels + c] = sums[c];
      changes |= sums[c] ^ (sums[c] + range);
    }
    doubtful |= uint64_t{!same_bits(changes & -(1 << rounding.shift), Ints{})} << (o - begin);
  }
  for (; doubtful != 0; doubtful &= doubtful - 1) {
    const int64_t o = begin + __builtin_ctzll(doubtful);
    Ints sums[Channels];
    sum_digit(sums, o, 1, -doubts[o].least * (1 << rounding.low_bits));
    SW_UNROLL for (int c = 0; c < Channels; ++c) results[(o - begin) * Channels + c] +=
        sums[c] >> rounding.low_bits;
  }
}

/// Rounds `count` vectors of sums, and transposes them back into rows.
template <class Out>
[[gnu::noinline]] void write_rows(uint8_t* dst, const RowOffsets rows, const Ints* results, int64_t count,
                                  const PassArgs& args) {
  constexpr int kInWord = 4 / sizeof(Out);
  FixedPoint<Out, 1, false> format(args);
  const auto write_quarters = [&](const Ints* sums, auto&& write) SW_LAMBDA {
    Ints words[4];
    SW_UNROLL for (int w = 0; w < 4; ++w) {
      const auto shorts = [&](int i) SW_LAMBDA {
        return pack_to_shorts(format.rounded({sums[w * kInWord + i]}),
                              format.rounded({sums[w * kInWord + i + 1]}));
      };
      const Bytes bytes =
          sizeof(Out) == 1 ? pack_to_bytes(shorts(0), shorts(2)) ^ format.sign : bits_as<Bytes>(shorts(0));
      words[w] = bits_as<Ints>(shuffle(bytes, bytes, [](int l) {
        constexpr int kSize = sizeof(Out);
        return l / 16 * 16 + (l % 4 / kSize * 4 + l % 16 / 4) * kSize + l % kSize;
      }));
    }
    transpose_in_quarters(words);
    SW_UNROLL for (int r = 0; r < 4; ++r)
        for_each_quarter(words[r], [&](int q, Quarter row) SW_LAMBDA { write(4 * q + r, row); });
  };
  constexpr int64_t kAtOnce = 4 * kInWord;
  if (count < kAtOnce) {
    Quarter short_rows[kRows];
    write_quarters(results, [&](int r, Quarter row) SW_LAMBDA { short_rows[r] = row; });
    for (int r = 0; r < kRows; ++r) __builtin_memcpy(dst + rows.of[r], short_rows + r, count * sizeof(Out));
    return;
  }
  const auto write_all = [&](bool to_even) SW_LAMBDA {
    format.to_even = to_even;
    in_steps<kAtOnce>(count, [&](int64_t i) SW_LAMBDA {
      write_quarters(results + i,
                     [&](int r, Quarter row) SW_LAMBDA { store(dst + rows.of[r] + i * sizeof(Out), row); });
    });
  };
  // With a test inside the loop, GCC would load all sums first, and spill them.
  sizeof(Out) == 1 && format.to_even ? write_all(true) : write_all(false);
}

template <class In, class Out, int Channels, int Count>
void across_rows(const PassArgs& args) {
  constexpr int kInLane = Count == 3 ? 4 : 2;
  constexpr int64_t kIn = sizeof(In), kOut = sizeof(Out);
  const Planes planes = args.planes;
  auto* const results = static_cast<Ints*>(args.scratch);
  Ints* const columns = results + kVectorsAtOnce * kTransposedAtOnce;
  for (int64_t row = 0; row < planes.count; row += kRows) {
    const RowOffsets from(planes.count - row, planes.src_stride * kIn),
        to(planes.count - row, planes.dst_stride * kOut);
    const auto* src = static_cast<const uint8_t*>(planes.src) + row * planes.src_stride * kIn;
    auto* dst = static_cast<uint8_t*>(planes.dst) + row * planes.dst_stride * kOut;
    // A load may run on into rows that adjoin, since what lies past a row's end meets a weight of 0.
    const int64_t length = args.chunks.src_length,
                  room = planes.src_stride == length
                             ? max<int64_t>(planes.count - row - kRows + 1, 1) * length
                             : length;
    in_stretches(args, [&](int64_t begin, int64_t end, int64_t first, int64_t last) SW_LAMBDA {
      const int64_t skipped = first * kInLane * Channels;
      transpose_rows<In, Channels, kInLane>(columns, src + skipped * kIn, from, (last - first) * kInLane,
                                            (room - skipped) * kIn);
      if (Count == 2 && sizeof(In) + sizeof(Out) == 2 && args.chunks.doubts) {
        sum_high_digits_first<Channels>(results, columns, first, args, begin, end);
      } else {
        sum_columns<Channels, Count>(results, columns, first, args, begin, end);
      }
      write_rows<Out>(dst + begin * Channels * kOut, to, results, (end - begin) * Channels, args);
    });
  }
}

template <class In, class Out, int Count>
void for_any_channels(const PassArgs& args) {
  with_constant<4>(args.length,
                   [&](auto channels) SW_LAMBDA { across_rows<In, Out, channels, Count>(args); });
}

template <int Most = kIsa.may_have_extras ? 3
                     : kIsa.specialises   ? 2
                                          : 0>
KernelFunction find(const Signature& s) {
  if constexpr (Most > 0) {
    using enum data_type;
    if (s.reduction != Reduction::fixed_sum) return SW_ISA::across_float_rows_kernels.find(s);
    if (s.digits != Most) return find<Most - 1>(s);
    if (s.reads == u8 && s.writes != s16 && s.writes != s32) return for_any_channels<uint8_t, uint8_t, Most>;
    if constexpr (Most < 3) {
      if (s.reads == u8 && s.writes == s16) return for_any_channels<uint8_t, int16_t, Most>;
      if (s.reads == s16 && s.writes != s16 && s.writes != s32)
        return for_any_channels<int16_t, uint8_t, Most>;
    }
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::across_rows_kernels{find<>};

}  // namespace stridewise::impl::window
