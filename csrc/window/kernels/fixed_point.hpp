// Weighted sums of bytes. A 32-bit lane holds two neighbouring taps as 16-bit halves, and one instruction
// multiplies both by their weights and adds the products. Between passes a value is 16 bits with a fraction.
// Signed bytes are read and written as unsigned ones, 128 higher.
#pragma once

#include "window/kernels/reducers.hpp"

namespace stridewise::impl::window {
namespace {

using Bytes = Vec<uint8_t>;
using Shorts = Vec<int16_t>;

/// A vector for each digit of the weights.
template <int Count>
struct Digits {
  Ints of[Count];
};

template <int Count>
SW_INLINE Digits<Count> permute(Digits<Count> x, Ints index) {
  SW_UNROLL for (Ints& digit : x.of) digit = simd::permute(digit, index);
  return x;
}

template <class Out, int Count, bool Vnni>
struct FixedPoint {
  using Lane = int32_t;
  using Sums = Digits<Count>;
  static constexpr bool kSeparable = true, kFixedPoint = true;
  static constexpr bool kDivides = false, kRecords = false, kOneTap = false;

  SW_INLINE explicit FixedPoint(const PassArgs& args)
      : dst(static_cast<Out*>(args.planes.dst)),
        bias(splat(args.rounding.bias)),
        low_bits(splat(args.rounding.low_bits)),
        shift(splat(args.rounding.shift)),
        to_even(splat(args.rounding.to_even)),
        sign(args.dst_type == data_type::s8 ? 0x80 : 0) {}

  SW_INLINE static Sums join(Sums sums, Ints pairs, Sums weights) {
    SW_UNROLL for (int d = 0; d < Count; ++d) sums.of[d] =
        add_short_pairs<Vnni>(sums.of[d], pairs, weights.of[d]);
    return sums;
  }

  SW_INLINE Ints rounded(Sums sums) const {
    Ints sum = sums.of[0] + bias;
    if constexpr (Count == 2) sum += shift_right(sums.of[1], low_bits);
    if constexpr (sizeof(Out) == 1) sum += shift_right(sum, shift) & to_even;
    return shift_right(sum, shift);
  }

  Out* dst;
  Ints bias, low_bits, shift, to_even;
  uint8_t sign;
};

/// For taps that lie far apart: a vector of bytes, or two of shorts, from each of two taps at a time.
template <class In, class Out, int Count, bool Vnni>
struct FixedSumAcross : FixedPoint<Out, Count, Vnni> {
  using Base = FixedPoint<Out, Count, Vnni>;
  static constexpr int kStep = kBytes, kGroup = kRegisters / 16 / Count + (kRegisters / 16 < Count);

  struct State {
    Digits<Count> quarters[4];
  };

  SW_INLINE explicit FixedSumAcross(const PassArgs& args)
      : Base(args), src(static_cast<const In*>(args.planes.src)) {}

  SW_INLINE static State identity() { return {}; }

  SW_INLINE static Digits<Count> pair_weights(const Taps& taps, int64_t number) {
    Digits<Count> weights;
    SW_UNROLL for (int d = 0; d < Count; ++d) weights.of[d] =
        splat(static_cast<const int32_t*>(taps.weights)[number + d * taps.digit_stride]);
    return weights;
  }

  /// Zips stay within 16-byte quarters, and the packs of `write` undo them.
  SW_INLINE void add_pair(State& state, int64_t at, int64_t second, Digits<Count> weights, auto part) const {
    const auto add = [&](int quarter, auto pairs) SW_LAMBDA {
      state.quarters[quarter] = Base::join(state.quarters[quarter], bits_as<Ints>(pairs), weights);
    };
    SW_UNROLL for (int h = 0; h < 2; ++h) {
      if constexpr (sizeof(In) == 1) {
        const auto read = [&](int64_t from) SW_LAMBDA {
          return bits_as<Bytes>(load(src + from, part)) ^ uint8_t { std::is_signed_v<In> ? 0x80 : 0 };
        };
        const Bytes a = read(at), b = read(second), both = h == 0 ? zip<false>(a, b) : zip<true>(a, b);
        add(2 * h, zip<false>(both, Bytes{}));
        add(2 * h + 1, zip<true>(both, Bytes{}));
      } else {
        const auto lanes = half_of<In>(part, h);
        const Shorts a = load(src + at + h * kLanes<In>, lanes),
                     b = load(src + second + h * kLanes<In>, lanes);
        add(2 * h, zip<false>(a, b));
        add(2 * h + 1, zip<true>(a, b));
      }
    }
  }

  SW_INLINE void write(int64_t at, State state, auto part) const {
    Shorts halves[2];
    SW_UNROLL for (int h = 0; h < 2; ++h) halves[h] =
        pack_to_shorts(this->rounded(state.quarters[2 * h]), this->rounded(state.quarters[2 * h + 1]));
    constexpr int kWords = kLanes<int64_t>;
    if constexpr (sizeof(Out) == 1) {
      auto bytes = bits_as<Vec<int64_t>>(pack_to_bytes(halves[0], halves[1]) ^ this->sign);
      if constexpr (sizeof(In) == 2)
        bytes = shuffle(bytes, bytes, [](int l) { return 2 * l % kWords + 2 * l / kWords; });
      store(this->dst + at, bits_as<Bytes>(bytes), part);
    } else {
      if constexpr (sizeof(In) == 1) {
        const auto a = bits_as<Vec<int64_t>>(halves[0]), b = bits_as<Vec<int64_t>>(halves[1]);
        constexpr auto from = [](int l) { return l / 4 * 2 + l % 2 + l / 2 % 2 * kWords; };
        halves[0] = bits_as<Shorts>(shuffle(a, b, from));
        halves[1] = bits_as<Shorts>(shuffle(a, b, [](int l) { return decltype(from){}(l + kWords); }));
      }
      SW_UNROLL for (int h = 0; h < 2; ++h)
          store(this->dst + at + h * kLanes<Out>, halves[h], half_of<Out>(part, h));
    }
  }

  const In* src;
};

/// For taps along a row that `pair_pixels` has prepared.
template <class Out, int Count, bool Vnni>
struct FixedSumAlong : FixedPoint<Out, Count, Vnni> {
  using Base = FixedPoint<Out, Count, Vnni>;
  using State = Digits<Count>;
  static constexpr int kStep = kLanes<int32_t>;

  SW_INLINE explicit FixedSumAlong(const PassArgs& args)
      : Base(args), src(static_cast<const int32_t*>(args.planes.src)) {}

  /// The rows of pairs end with room for a vector, and the weights there are 0.
  SW_INLINE Ints read(int64_t at, auto /*part*/) const { return load(src + at); }

  SW_INLINE void write(int64_t at, State sums, auto part) const {
    Ints value = this->rounded(sums);
    if constexpr (sizeof(Out) == 1) value = clamp(value, Ints{}, splat(255)) ^ this->sign;
    store_narrowed(this->dst + at, value, part);
  }

  SW_INLINE static State weights_from(const void* weights, int64_t at, int64_t digit_stride) {
    State result;
    SW_UNROLL for (int d = 0; d < Count; ++d) result.of[d] =
        load(static_cast<const int32_t*>(weights) + at + d * digit_stride);
    return result;
  }
  SW_INLINE static State weights(const Chunks& chunks, int64_t chunk, int64_t tap) {
    return weights_from(chunks.weights, (chunk * chunks.taps + tap) * kStep, chunks.digit_stride);
  }

  SW_INLINE static State identity() { return {}; }
  SW_INLINE static Ints only(Mask<int32_t> /*lanes*/, Ints x) { return x; }
  SW_INLINE static State only(Mask<int32_t> lanes, State x) {
    SW_UNROLL for (Ints& digit : x.of) digit = select(lanes, digit, Ints{});
    return x;
  }
  SW_INLINE static State merge(State a, State b) {
    SW_UNROLL for (int d = 0; d < Count; ++d) a.of[d] += b.of[d];
    return a;
  }

  const int32_t* src;
};

/// Rearranges rows so that each 32-bit word holds one channel of an even pixel and of the next.
class PixelPairer {
 public:
  SW_INLINE explicit PixelPairer(int64_t channels) : step_(kLanes<int16_t> / (2 * channels) * 2 * channels) {
    for (int64_t base = 0; base < step_; base += 2 * channels) {
      for (int64_t i = 0; i < 2 * channels; ++i)
        index_[base + i] = static_cast<int16_t>(base + i / 2 + i % 2 * channels);
    }
  }

  /// Writes up to two vectors past the end.
  template <class In>
  SW_INLINE void operator()(int16_t* pairs, const In* row, int64_t length) const {
    const auto pair = [&](int64_t i, auto part) SW_LAMBDA {
      Shorts x = load_shorts(row + i, part);
      if constexpr (std::is_same_v<In, int8_t>) x += 128;
      store(pairs + i, permute_shorts(x, index_));
    };
    int64_t i = 0;
    _Pragma("GCC unroll 2") for (; i + kLanes<int16_t> <= length; i += step_) pair(i, Whole{});
    for (; i < length; i += step_) pair(i, lanes_of<int16_t>(length - i));
  }

 private:
  int64_t step_;
  Shorts index_{};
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
