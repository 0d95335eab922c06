// The reducers for weighted sums of bytes in fixed point. A 32-bit lane holds two neighbouring taps as 16-bit
// halves, and one instruction (pmaddwd, or VNNI's vpdpwssd) multiplies both by their weights and adds the
// products. Between passes a value has 16 bits, `kFractionBits` of them a fraction. Signed bytes are read and
// written as unsigned ones, 128 higher. Weights that need more than 16 bits are split into two digits, each
// with its own accumulator.
#pragma once

#include "window/kernels/instances.hpp"

namespace stridewise::impl::window {
namespace {

using Bytes = Vec<uint8_t>;
using Shorts = Vec<int16_t>;

/// Bytes or shorts as 16-bit lanes, with signed bytes 128 higher.
template <class In>
SW_INLINE Shorts load_lifted(const In* from, auto part) {
  return load_shorts(from, part) + int16_t{std::is_same_v<In, int8_t> ? 128 : 0};
}

/// What a first pass makes of two taps, whose weights add up to 1 and so follow from the second's.
template <class V>
SW_INLINE V between_bytes(V first, V second, V second_weight) {
  constexpr int kRise = 15 - kDigitBits + kFractionBits;
  return first * int16_t{1 << kFractionBits} +
         multiply_rounded((second - first) * int16_t{1 << kRise}, second_weight);
}

/// Rounds the sums of a second pass with one digit, ties to even.
SW_INLINE Ints to_whole_bytes(Ints sum) {
  constexpr int kShift = kDigitBits + kFractionBits;
  return (sum + ((1 << kShift >> 1) - 1) + (sum >> kShift & 1)) >> kShift;
}

/// Saturates, and flips the bits of `sign`. Without masks it stores all lanes.
template <class V>
SW_INLINE void store_as_bytes(uint8_t* to, V values, uint8_t sign, [[maybe_unused]] auto part) {
  const auto words = bits_as<Vec<int64_t>>(pack_to_bytes(values, values) ^ sign);
  const auto bytes = bits_as<Bytes>(shuffle(words, words, [](int l) { return l % kQuarters * 2; }));
  if constexpr (kIsa.has_masks)
    store(to, bytes, part);
  else
    store(to, quarter_of<0>(bytes));
}

/// A vector for each digit of the weights, the highest first.
template <int Count>
struct Digits {
  Ints of[Count];

  SW_INLINE static Digits from(auto&& digit) {
    Digits result;
    SW_UNROLL for (int d = 0; d < Count; ++d) result.of[d] = digit(d);
    return result;
  }
};

template <int Count>
SW_INLINE Digits<Count> permute(Digits<Count> x, Ints index) {
  return Digits<Count>::from([&](int d) SW_LAMBDA { return simd::permute(x.of[d], index); });
}

template <class Out, int Count, bool Vnni>
struct FixedPoint : ReducerDefaults {
  using Target = Out*;
  using Lane = int32_t;
  using Sums = Digits<Count>;
  static constexpr bool kFixedPoint = true;

  SW_INLINE explicit FixedPoint(const PassArgs& args)
      : bias(splat(args.rounding.bias)),
        low_bits(splat(args.rounding.low_bits)),
        shift(splat(args.rounding.shift)),
        to_even(args.rounding.to_even != 0),
        sign(args.dst_type == data_type::s8 ? 0x80 : 0) {}

  SW_INLINE static Sums join(Sums sums, Ints taps, Sums weights) {
    return Sums::from([&](int d)
                          SW_LAMBDA { return add_short_pairs<Vnni>(sums.of[d], taps, weights.of[d]); });
  }

  /// Shifts the sums down to the result's scale. They must already include `bias`.
  SW_INLINE Ints rounded(Sums sums) const {
    Ints sum = sums.of[0];
    if constexpr (Count == 2) sum += shift_right(sums.of[1], low_bits);
    if (sizeof(Out) == 1 && to_even) sum += shift_right(sum, shift) & 1;
    return shift_right(sum, shift);
  }

  Ints bias, low_bits, shift;
  bool to_even;
  uint8_t sign;
};

/// For lanes across the axis. Each step interleaves two taps: a vector of bytes, or two of shorts, from each.
template <class In, class Out, int Count, bool Vnni>
struct FixedSumAcross : FixedPoint<Out, Count, Vnni> {
  using Base = FixedPoint<Out, Count, Vnni>;
  using Base::Base;
  using Source = const In*;
  static constexpr int kStep = kBytes, kGroup = kIsa.specialises && Count == 1 ? 2 : 1;
  static constexpr int kMostUnrolled =
      unrolled_if(Count == 1 + (sizeof(In) == sizeof(Out)) && sizeof(In) + sizeof(Out) < 4 &&
                  !std::is_same_v<In, int8_t>);

  struct State {
    Digits<Count> quarters[4];
  };

  SW_INLINE void start(State& state) const {
    SW_UNROLL for (int n = 0; n < 4 * Count; ++n) state.quarters[n / Count].of[n % Count] =
        n % Count == 0 ? this->bias : Ints{};
  }

  /// The weights of a pair of taps, broadcast.
  SW_INLINE static Digits<Count> weight(const Taps& taps, int64_t number) {
    return Digits<Count>::from([&](int d) SW_LAMBDA {
      return splat(static_cast<const int32_t*>(taps.weights)[number + d * taps.digit_stride]);
    });
  }

  /// Zips stay within 16-byte quarters, and the packs of `write` undo them.
  SW_INLINE static void add_pair(State& state, Source first, Source second, Digits<Count> weights,
                                 auto part) {
    const auto add = [&](int quarter, auto pairs) SW_LAMBDA {
      state.quarters[quarter] = Base::join(state.quarters[quarter], bits_as<Ints>(pairs), weights);
    };
    if constexpr (sizeof(In) == 1) {
      const auto read = [&](Source from) SW_LAMBDA {
        return bits_as<Bytes>(load(from, part)) ^ uint8_t { std::is_signed_v<In> ? 0x80 : 0 };
      };
      const Bytes a = read(first), b = in_register(read(second)),
                  both[] = {zip<false>(a, b), zip<true>(a, b)};
      SW_UNROLL for (int h = 0; h < 2; ++h) add(2 * h, zip<false>(both[h], Bytes{})),
          add(2 * h + 1, zip<true>(both[h], Bytes{}));
    } else {
      SW_UNROLL for (int h = 0; h < 2; ++h) {
        const Shorts a = load(first + h * kLanes<In>, half_of<In>(part, h)),
                     b = in_register(load(second + h * kLanes<In>, half_of<In>(part, h)));
        add(2 * h, zip<false>(a, b)), add(2 * h + 1, zip<true>(a, b));
      }
    }
  }

  SW_INLINE void write(Out* to, const State& state, auto part) const {
    Shorts halves[2];
    SW_UNROLL for (int h = 0; h < 2; ++h) halves[h] =
        pack_to_shorts(this->rounded(state.quarters[2 * h]), this->rounded(state.quarters[2 * h + 1]));
    constexpr int kWords = kLanes<int64_t>;
    if constexpr (sizeof(Out) == 1) {
      auto bytes = bits_as<Vec<int64_t>>(pack_to_bytes(halves[0], halves[1]) ^ this->sign);
      if constexpr (sizeof(In) == 2)
        bytes = shuffle(bytes, bytes, [](int l) { return 2 * l % kWords + 2 * l / kWords; });
      store(to, bits_as<Bytes>(bytes), part);
    } else {
      if constexpr (sizeof(In) == 1) {
        const auto a = bits_as<Vec<int64_t>>(halves[0]), b = bits_as<Vec<int64_t>>(halves[1]);
        constexpr auto from = [](int l) { return l / 4 * 2 + l % 2 + l / 2 % 2 * kWords; };
        halves[0] = bits_as<Shorts>(shuffle(a, b, from));
        halves[1] = bits_as<Shorts>(shuffle(a, b, [](int l) { return decltype(from){}(l + kWords); }));
      }
      SW_UNROLL for (int h = 0; h < 2; ++h) store(to + h * kLanes<Out>, halves[h], half_of<Out>(part, h));
    }
  }
};

/// Consecutive 16-bit values of a row. `permute` forms each lane's pair of taps from them.
struct Unpaired {
  Shorts values;
};

template <class V = Shorts>
SW_INLINE Ints permute(Unpaired x, Ints index) {
  return bits_as<Ints>(permute_shorts(V{x.values}, bits_as<Shorts>(index)));
}

template <class V = Shorts>
SW_INLINE Ints permute(Unpaired low, Unpaired high, Ints index) {
  return bits_as<Ints>(simd::permute(V{low.values}, high.values, index));
}

/// Sixteen bytes of a row in every quarter, which a shuffle pairs up and widens.
struct UnpairedBytes {
  Bytes values;
};

SW_INLINE Ints permute(UnpairedBytes x, Ints index) {
  return bits_as<Ints>(permute_in_quarters(x.values, bits_as<Bytes>(bits_as<Vec<uint16_t>>(index) | 0x8000)));
}

/// For taps along a row of `In`: bytes, shorts, or the pairs that a `PixelPairer` has made. Taps that a lane
/// lacks have a weight of 0.
template <class In, class Out, int Count, bool Vnni>
struct FixedSumAlong : FixedPoint<Out, Count, Vnni> {
  using Base = FixedPoint<Out, Count, Vnni>;
  using Base::Base;
  using Source = const In*;
  using State = Digits<Count>;
  static constexpr int kStep = kLanes<int32_t>, kLoaded = sizeof(In) == 4 ? kStep : 2 * kStep;
  static constexpr int kMostUnrolled = unrolled_if((Count == 1 || sizeof(Out) == 1));

  /// The rows end with room for the widest load.
  SW_INLINE static auto read(Source from, auto /*part*/) {
    if constexpr (sizeof(In) == 1) return UnpairedBytes{broadcast_quarter(from)};
    if constexpr (sizeof(In) == 2) return Unpaired{load(from)};
    if constexpr (sizeof(In) == 4) return load(from);
  }

  SW_INLINE void write(Out* to, State sums, auto part) const {
    sums.of[0] += this->bias;
    Ints value = this->rounded(sums);
    if constexpr (sizeof(Out) == 1) value = clamp(value, Ints{}, splat(255)) ^ this->sign;
    store_narrowed(to, value, part);
  }

  /// Whole vectors of bytes in four rows, which share their packing.
  SW_INLINE void write_four(uint8_t* to, int64_t stride, State (&sums)[4]) const {
    Ints values[4];
    SW_UNROLL for (int p = 0; p < 4; ++p) sums[p].of[0] += this->bias, values[p] = this->rounded(sums[p]);
    const Bytes bytes = saturate_to_bytes(values) ^ this->sign;
    unroll<4>([&](auto p) SW_LAMBDA {
      [&]<int... L>(std::integer_sequence<int, L...>) SW_LAMBDA {
        store(to + p * stride, __builtin_shufflevector(bytes, bytes, (decltype(p)::value * kStep + L)...));
      }(std::make_integer_sequence<int, kStep>{});
    });
  }

  SW_INLINE static State weights_from(const void* weights, int64_t at, int64_t digit_stride) {
    return State::from(
        [&](int d) SW_LAMBDA { return load(static_cast<const int32_t*>(weights) + at + d * digit_stride); });
  }
  SW_INLINE static State weights(const Chunks& chunks, int64_t /*chunk*/, int64_t entry, int64_t /*tap*/) {
    return weights_from(chunks.weights, entry * kStep, chunks.digit_stride);
  }

  SW_INLINE static State identity() { return {}; }
  SW_INLINE static State only(Mask<int32_t> lanes, State x) {
    return State::from([&](int d) SW_LAMBDA { return select(lanes, x.of[d], Ints{}); });
  }
  SW_INLINE static State term(Ints taps, State weights) {
    return State::from([&](int d) SW_LAMBDA { return multiply_pairs(taps, weights.of[d]); });
  }
  SW_INLINE static State merge(State a, State b) {
    return State::from([&](int d) SW_LAMBDA { return a.of[d] + b.of[d]; });
  }
  SW_INLINE static State join_where(Mask<int32_t> /*lanes*/, State sums, Ints taps, State weights) {
    return Base::join(sums, taps, weights);
  }
};

/// Rearranges rows so that each 32-bit word holds one channel of an even pixel and of the next. With one
/// channel it only widens them.
class PixelPairer {
 public:
  SW_INLINE explicit PixelPairer(int32_t channels) : step_(kLanes<int16_t> / (2 * channels) * 2 * channels) {
    if (channels == 1) return;
    for (int32_t base = 0; base < step_; base += 2 * channels) {
      for (int32_t i = 0; i < 2 * channels; ++i)
        index_[base + i] = static_cast<int16_t>(base + i / 2 + i % 2 * channels);
    }
  }

  /// Writes up to two vectors past the end.
  template <class In>
  SW_INLINE void operator()(int16_t* to, const In* row, int64_t length, int64_t ahead) const {
    const auto pair = [&](int64_t i, auto part) SW_LAMBDA {
      if (sizeof(In) == 1 && ahead != 0) prefetch_past<1>(row + i, ahead);
      store(to + i, permute_shorts(load_lifted(row + i, part), index_));
    };
    int64_t i = 0;
    _Pragma("GCC unroll 4") for (; i + kLanes<int16_t> <= length; i += step_) pair(i, Whole{});
    for (; i < length; i += step_) pair(i, lanes_of<int16_t>(length - i));
  }

 private:
  int64_t step_;
  Shorts index_ = lane_numbers<int16_t>();
};

/// Returns body(Out{}, digits, vnni), with the last two as constant expressions.
SW_INLINE KernelFunction with_fixed_point(const Signature& signature, auto&& body) {
  const data_type writes = signature.writes == data_type::s8 ? data_type::u8 : signature.writes;
  return among<uint8_t, int16_t>(writes, [&](auto out) SW_LAMBDA {
    const auto with_digits = [&](auto vnni) SW_LAMBDA -> KernelFunction {
      if (signature.digits == 1) return body(out, std::integral_constant<int, 1>{}, vnni);
      return body(out, std::integral_constant<int, 2>{}, vnni);
    };
    return signature.vnni ? with_digits(std::bool_constant<kIsa.may_have_extras>{})
                          : with_digits(std::false_type{});
  });
}

}  // namespace
}  // namespace stridewise::impl::window
