// The reductions, in the one form that every window kernel takes.
//
// A reducer is a class that a kernel takes as its parameter R. Its `State` is an accumulator.
//
//   read(from, part)           loads a vector of the source and converts it to the lanes' type
//   term(x, weight)            the state of one tap
//   merge(a, b)                combines two states, of which `a` has the earlier taps
//   join(state, x, weight)     merge(state, term(x, weight)), as an FMA where that applies
//   join_where(mask, ...)      the same, for only the lanes that have the tap
//   join_from(mask, ...)       the same, with x loaded under the mask
//   identity(), only(mask, x)  the empty state; x with the other lanes set to it
//   write(to, state, part)     converts and stores
//
// The fixed-point reducers are in fixed_point.hpp.
#pragma once

#include "tensor/kernels/convert.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {
namespace {

using namespace simd;

/// The traits of a reducer, which each may override.
struct ReducerDefaults {
  /// Whether several rows can be reduced to one before the taps along it are.
  static constexpr bool kSeparable = true;
  /// Whether an output may have no taps; whether it may be a mean; whether taps have weights.
  static constexpr bool kMayBeEmpty = false, kDivides = false, kWeighs = false, kIsArgMax = false;
  /// `kClamps` is true from f32 to f32, where `Clamp` applies. Kernels also use it to pick f32's fast paths.
  static constexpr bool kOneTap = false, kFixedPoint = false, kClamps = false;
  /// Tap counts up to this are compile-time constants, since a loop of a few iterations costs as much as its
  /// work. That takes much code, so only the commonest types get it, and a single tap only if it is common.
  static constexpr int kFewestUnrolled = 1, kMostUnrolled = 0;

  /// A weight as a vector, and one for a tap of a chunk. `entry` counts the taps of all chunks.
  SW_INLINE static Ints weight(const Taps& /*taps*/, int64_t /*number*/) { return Ints{}; }
  SW_INLINE static Ints weights(const Chunks& /*chunks*/, int64_t /*chunk*/, int64_t /*entry*/,
                                int64_t /*tap*/) {
    return Ints{};
  }
  /// The weight of a tap, from those along two axes.
  SW_INLINE static auto combine(auto a, auto b) { return a + b; }
};

constexpr int unrolled_if(bool is_common) { return is_common && kIsa.specialises ? kMostUnrolledTaps : 0; }

/// Converts from In to T on loading, and from T to Out on storing.
template <class In, class T, class Out>
struct Reducer : ReducerDefaults {
  using Source = const In*;
  using Target = Out*;
  using Lane = T;
  using State = Vec<T>;
  /// The elements in a state, the elements that `read` loads, and the states that are in flight together.
  /// s64 is too rare for the code of larger groups.
  static constexpr int kStep = kLanes<T>, kLoaded = kStep,
                       kGroup = kIsa.specialises && !std::is_same_v<T, int64_t> ? kVectorsAtOnce : 2;
  static constexpr bool kClamps = std::is_same_v<In, float> && std::is_same_v<Out, float>;
  static constexpr int kMostUnrolled = unrolled_if(kClamps);

  SW_INLINE explicit Reducer(const PassArgs& /*args*/) {}
  SW_INLINE static Vec<T> read(Source from, auto part) { return load_as<T>(from, part); }
  SW_INLINE static void write(Target to, Vec<T> value, auto part) { store_as<T>(to, value, part); }
};

/// A sum may be weighted, and may be divided. Rarer types have one instance for both.
template <class In, class T, class Out, bool Weighs = true, bool Divides = true>
struct Sum : Reducer<In, T, Out> {
  using Reducer<In, T, Out>::Reducer;
  using V = Vec<T>;
  static constexpr bool kMayBeEmpty = true, kWeighs = Weighs, kDivides = Divides;
  /// Widening these types to f64 takes long enough to hide the additions' latency, so two accumulators do.
  static constexpr int kGroup =
      sizeof(T) == 8 && sizeof(In) <= 2 && !std::is_unsigned_v<In> ? 2 : Reducer<In, T, Out>::kGroup;

  SW_INLINE static V weight(const Taps& taps, int64_t number) {
    return splat(static_cast<const T*>(taps.weights)[number]);
  }
  SW_INLINE static V weights(const Chunks& chunks, int64_t /*chunk*/, int64_t entry, int64_t /*tap*/) {
    return load(static_cast<const T*>(chunks.weights) + entry * (Divides ? chunks.weight_step : kLanes<T>));
  }
  SW_INLINE static V combine(V a, V b) { return a * b; }

  template <int Count>
  SW_INLINE static void divide(V (&sums)[Count], V divisor) {
    SW_UNROLL for (V& sum : sums) sum /= divisor;
  }

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static V only(Mask<T> lanes, V x) { return select(lanes, x, V{}); }
  SW_INLINE static V term(V x, V weight) { return Weighs ? x * weight : x; }
  SW_INLINE static V merge(V a, V b) { return a + b; }
  SW_INLINE static V join(V sum, V x, V weight) {
    // f64 also stands in for fixed point, so an ISA with FMA must not round it differently.
    return Weighs && std::is_same_v<T, float> ? fma(x, weight, sum) : sum + term(x, weight);
  }
  SW_INLINE static V join_where(Mask<T> lanes, V sum, V x, V weight) {
    return Weighs ? join(sum, only(lanes, x), weight) : add_where(lanes, sum, x);
  }
  SW_INLINE static V join_from(auto lanes, V sum, const T* from, V weight) {
    if constexpr (!Weighs && sizeof(T) == 4) return add_from(lanes, sum, from);
    return join(sum, load_or(from, lanes, V{}), weight);
  }
};

/// A sum from and to one of the rarer types, unrolled for the two taps of linear resizing.
template <class T, class Lane = float>
struct UnrolledSum : Sum<T, Lane, T> {
  using Sum<T, Lane, T>::Sum;
  static constexpr int kMostUnrolled = 2;
};

/// Networks in bf16 pool and resize as often as those in f32, so these two are unrolled too.
template <bool Weighs>
struct BFloatSum : Sum<BFloat, float, BFloat, Weighs, !Weighs> {
  using Sum<BFloat, float, BFloat, Weighs, !Weighs>::Sum;
  static constexpr int kMostUnrolled = Weighs ? 2 : 3;

#if defined(__AVX512F__)
  SW_INLINE static Floats read(const BFloat* from, auto part) { return load_high_halves(from, part); }
  SW_INLINE static void write(BFloat* to, Floats sum, auto part) { store_high_halves(to, sum, part); }
#endif
};

/// A weighted sum of a whole vector of bf16. Its even and odd elements widen without permutes, and round
/// together.
struct BFloatPairSum : BFloatSum<true> {
  using BFloatSum::BFloatSum;
  using Words = Vec<uint32_t>;
  using Halves = Vec<uint16_t>;
  static constexpr int kStep = kLanes<uint16_t>;

  struct State {
    Floats even, odd;
  };

  SW_INLINE static State read(const BFloat* from, auto part) {
    const auto both = bits_as<Words>(in_register(load(reinterpret_cast<const uint16_t*>(from), part)));
    return {bits_as<Floats>(both << 16), bits_as<Floats>(both & 0xffff0000)};
  }
  SW_INLINE static State term(State x, Floats weight) { return {x.even * weight, x.odd * weight}; }
  SW_INLINE static State join(State sum, State x, Floats weight) {
    return {fma(x.even, weight, sum.even), fma(x.odd, weight, sum.odd)};
  }
  /// Ties go to even. The low half of a NaN that came from bf16 is 0.
  SW_INLINE static void write(BFloat* to, State sum, auto part) {
    const auto even = bits_as<Halves>(sum.even), odd = bits_as<Halves>(sum.odd);
    const Halves low = shuffle(even, odd, [](int l) { return (l & ~1) + l % 2 * kStep; }),
                 high = shuffle(even, odd, [](int l) { return (l | 1) + l % 2 * kStep; });
    store(reinterpret_cast<uint16_t*>(to), (low | (high & 1)) > 0x8000 ? high + 1 : high, part);
  }
};

/// Means of bytes, while 16 bits hold their sums.
template <class In, class Out>
struct ShortSum : Sum<In, uint16_t, Out, false> {
  using V = Vec<uint16_t>;
  static constexpr bool kDivides = sizeof(Out) == 1;
  static constexpr int kFewestUnrolled = 2, kMostUnrolled = min(unrolled_if(true), 3);

  SW_INLINE explicit ShortSum(const PassArgs& args) : Sum<In, uint16_t, Out, false>(args) {
    // Up to 128, a reciprocal of 16 bits gives the exact quotient of any such sum.
    const auto divisor = static_cast<uint32_t>(args.division.largest);
    if (!kDivides || divisor < 2 || divisor > 128) return;
    shift = 31 - __builtin_clz(divisor - 1);
    usual = splat(static_cast<uint16_t>(divisor));
    reciprocal = splat(static_cast<uint16_t>(((0x10000U << shift) + divisor - 1) / divisor));
  }

  template <int Count>
  SW_INLINE void divide(V (&sums)[Count], V divisor) const {
    if (!same_bits(divisor, usual)) [[unlikely]] {
      SW_UNROLL for (V& sum : sums) sum = quotients(sum, divisor);
      return;
    }
    const bool has_ties = usual[0] % 2 == 0;
    SW_UNROLL for (V& sum : sums) {
      const V raised = sum + (usual >> 1);
      sum = multiply_high(raised, reciprocal) >> shift;
      if (has_ties) sum = sum * usual == raised ? sum & 0xfffe : sum;
    }
  }

  SW_INLINE static V quotients(V sum, V divisor) {
    const auto half = [&](int from) SW_LAMBDA {
      const auto floats = [&](V x) SW_LAMBDA {
        return to_floats(bits_as<Ints>(bits_as<Vec<uint32_t>>(x) >> from & 0xffff));
      };
      return round_to_ints(floats(sum) / floats(divisor)) << from;
    };
    return bits_as<V>(half(0) | half(16));
  }

  V usual{}, reciprocal{};
  int shift = 0;
};

template <class In, class T, class Out>
struct Max : Reducer<In, T, Out> {
  using Reducer<In, T, Out>::Reducer;
  using V = Vec<T>;
  /// In narrow vectors of bytes, the loop would take longer than its loads.
  static constexpr int kFewestUnrolled = std::is_same_v<T, uint8_t> ? 2 : 1,
                       kMostUnrolled = min(unrolled_if(std::is_same_v<T, uint8_t> && !kIsa.has_masks), 3);

  SW_INLINE static void write(Out* to, V best, auto part) {
    // The largest of some bf16 numbers needs no rounding.
    if constexpr (std::is_same_v<In, BFloat> && std::is_same_v<Out, BFloat>) {
      store_narrowed(reinterpret_cast<uint16_t*>(to), bits_as<Ints>(bits_as<Vec<uint32_t>>(best) >> 16),
                     part);
    } else {
      store_as<T>(to, best, part);
    }
  }

  SW_INLINE static V identity() {
    if constexpr (std::is_floating_point_v<T>) {
      return splat<T>(-__builtin_inf());
    } else {
      return splat(static_cast<T>(std::is_signed_v<T> ? uint64_t{1} << (8 * sizeof(T) - 1) : 0));
    }
  }
  SW_INLINE static V only(Mask<T> lanes, V x) { return select(lanes, x, identity()); }
  SW_INLINE static V term(V x, Ints /*weight*/) { return x; }
  /// Of two zeros it gives the later, as `NanDroppingMax` does.
  SW_INLINE static V merge(V a, V b) { return max_keeping_nan(b, a); }
  SW_INLINE static V join(V best, V x, Ints /*weight*/) { return merge(best, x); }
  SW_INLINE static V join_where(Mask<T> lanes, V best, V x, Ints /*weight*/) {
    return merge(best, only(lanes, x));
  }
  SW_INLINE static V join_from(auto lanes, V best, const T* from, Ints /*weight*/) {
    return merge(best, load_or(from, lanes, best));
  }
};

/// Propagating NaN doubles the work of a maximum. This one drops NaN, and `float_max` redoes a call that met
/// one.
template <class T>
struct NanDroppingMax : Max<T, float, T> {
  using Max<T, float, T>::Max;
  using V = Floats;
  static constexpr int kMostUnrolled = std::is_same_v<T, float> ? unrolled_if(true) : kIsa.has_masks ? 2 : 0;

  SW_INLINE static V merge(V a, V b) { return max(a, b); }
  SW_INLINE static V join(V best, V x, Ints /*weight*/) { return max(best, x); }
  SW_INLINE static V join_where(Mask<float> lanes, V best, V x, Ints /*weight*/) {
    return max_where(lanes, best, x);
  }
  SW_INLINE static V join_from(auto lanes, V best, const float* from, Ints /*weight*/) {
    return max_from(lanes, best, from);
  }
};

template <class T>
struct Copy : Reducer<T, T, T> {
  using Reducer<T, T, T>::Reducer;
  using V = Vec<T>;
  static constexpr bool kOneTap = true;
  /// Other sizes are too rare for the code of larger groups: narrow elements mostly come joined into words.
  static constexpr int kMostUnrolled = 1, kGroup = sizeof(T) == 4 ? Reducer<T, T, T>::kGroup : 2;

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static V term(V x, Ints /*weight*/) { return x; }
  SW_INLINE static V join(V /*old*/, V x, Ints /*weight*/) { return x; }
  SW_INLINE static V join_where(Mask<T> /*lanes*/, V /*old*/, V x, Ints /*weight*/) { return x; }
};

template <class T>
struct Labelled {
  Vec<T> value;
  Vec<IntegerOf<T>> label;
};

/// The addresses of a value and of its label.
template <class T, class Stored>
struct LabelledPointer {
  const T* value;
  const Stored* label;

  SW_INLINE LabelledPointer operator+(int64_t offset) const { return {value + offset, label + offset}; }
  SW_INLINE LabelledPointer& operator+=(int64_t offset) { return *this = *this + offset; }
  SW_INLINE T operator*() const { return *value; }
};

template <class T, class Stored>
SW_INLINE LabelledPointer<T, Stored> opaque(LabelledPointer<T, Stored> at) {
  return {simd::opaque(at.value), simd::opaque(at.label)};
}

template <int Elements, class T, class Stored>
SW_INLINE void prefetch_past(LabelledPointer<T, Stored> at, int64_t ahead) {
  simd::prefetch_past<Elements>(at.value, ahead);
}

using simd::opaque;
using simd::prefetch_past;

/// A tap's weight is its label. `Stored` is the type of the labels that come with the source, or void.
template <class T, class Stored>
struct Labelling : Reducer<T, T, T> {
  using Label = IntegerOf<T>;
  using Labels = Vec<Label>;
  static constexpr bool kSeparable = false, kClamps = false;

  using Reducer<T, T, T>::Reducer;
  using Source = std::conditional_t<std::is_void_v<Stored>, const T*, LabelledPointer<T, Stored>>;

  SW_INLINE static Labelled<T> read(Source from, auto part) {
    if constexpr (std::is_void_v<Stored>) {
      return {load(from, part), Labels{}};
    } else {
      return {load(from.value, part), load_as<Label>(from.label, part)};
    }
  }

  SW_INLINE static Labels weight(const Taps& /*taps*/, int64_t number) {
    return splat(static_cast<Label>(number));
  }
  SW_INLINE static Labels weights(const Chunks& chunks, int64_t chunk, int64_t /*entry*/, int64_t tap) {
    return load(static_cast<const Label*>(chunks.weights) + chunk * kLanes<T>) +
           static_cast<Label>(tap * chunks.weight_step);
  }
};

/// The first of the largest values, or the last NaN.
template <class T, class Stored>
struct ArgMax : Labelling<T, Stored> {
  using State = Labelled<T>;
  using typename Labelling<T, Stored>::Labels;
  using typename Labelling<T, Stored>::Label;
  static constexpr bool kIsArgMax = true;
  static constexpr int kGroup = sizeof(T) == 4 ? kRegisters / 8 : 2, kFewestUnrolled = 2,
                       kMostUnrolled = min(unrolled_if(sizeof(T) == 4 && std::is_void_v<Stored>), 3);

  SW_INLINE explicit ArgMax(const PassArgs& args)
      : Labelling<T, Stored>(args),
        dst(static_cast<T*>(args.planes.dst)),
        dst_labels(args.planes.dst_labels),
        label_type(args.label_type) {}

  SW_INLINE void write(T* to, State best, auto part) const {
    store(to, best.value, part);
    if (sizeof(T) == 8 || label_type == data_type::s64) {
      store_as<Label>(static_cast<int64_t*>(dst_labels) + (to - dst), best.label, part);
    } else if constexpr (sizeof(T) == 4) {
      if (label_type == data_type::u8)
        return store_narrowed(static_cast<uint8_t*>(dst_labels) + (to - dst), best.label, part);
      store(static_cast<int32_t*>(dst_labels) + (to - dst), best.label, part);
    }
  }

  SW_INLINE static State identity() { return {Max<T, T, T>::identity(), Labels{}}; }
  SW_INLINE static State only(Mask<T> lanes, State x) {
    return {Max<T, T, T>::only(lanes, x.value), x.label};
  }
  SW_INLINE static State term(State x, Labels label) { return {x.value, x.label + label}; }
  SW_INLINE static State merge(State a, State b) {
    const Mask<T> wins = greater_or_nan(b.value, a.value);
    return {select(wins, b.value, a.value), select(wins, b.label, a.label)};
  }
  SW_INLINE static State join(State best, State x, Labels label) { return merge(best, term(x, label)); }
  SW_INLINE static State join_where(Mask<T> lanes, State best, State x, Labels label) {
    return join(best, only(lanes, x), label);
  }

  /// A merge of two states whose taps are interleaved, so that only their labels tell which is first.
  SW_INLINE static State merge_interleaved(State a, State b) {
    const auto in_order = a.label < b.label;
    return merge({in_order ? a.value : b.value, in_order ? a.label : b.label},
                 {in_order ? b.value : a.value, in_order ? b.label : a.label});
  }

  T* dst;
  void* dst_labels;
  data_type label_type;
};

/// Labels are only compared, never used as addresses, so a corrupt one cannot cause an access out of bounds.
template <class T, class Stored>
struct ArgMaxGradient : Labelling<T, Stored> {
  using Labelling<T, Stored>::Labelling;
  using typename Labelling<T, Stored>::Labels;
  using V = Vec<T>;
  static constexpr bool kMayBeEmpty = true;
  static constexpr int kGroup = sizeof(T) == 4 ? Labelling<T, Stored>::kGroup : 2;
  static constexpr int kMostUnrolled = min(unrolled_if(sizeof(T) == 4), sizeof(Stored) == 1 ? 3 : 2);

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static V term(Labelled<T> x, Labels label) { return x.label == label ? x.value : V{}; }
  SW_INLINE static V join(V sum, Labelled<T> x, Labels label) {
    return x.label == label ? sum + x.value : sum;
  }
  SW_INLINE static V join_where(Mask<T> lanes, V sum, Labelled<T> x, Labels label) {
    return add_where(equal_where(lanes, x.label, label), sum, x.value);
  }
};

/// `ArgMaxGradient` for ISAs with masks and kernels that do not permute: u8 labels are compared straight from
/// memory, without widening.
struct ByteArgMaxGradient : ArgMaxGradient<float, uint8_t> {
  using ArgMaxGradient::ArgMaxGradient;
  using Labels = Vec<uint8_t, kStep>;

  template <class Which>
  struct Tap {
    V value;
    Source from;
    Which part;

    SW_INLINE auto wins(Labels label) const { return equal_bytes_from(part, label, from.label); }
  };

  SW_INLINE static auto read(Source from, auto part) {
    return Tap<decltype(part)>{load(from.value, part), from, part};
  }
  SW_INLINE static Labels weight(const Taps& /*taps*/, int64_t number) {
    return Labels{} + static_cast<uint8_t>(number);
  }
  SW_INLINE static Labels weights(const Chunks& chunks, int64_t chunk, int64_t /*entry*/, int64_t /*tap*/) {
    return load<uint8_t, kStep>(static_cast<const uint8_t*>(chunks.weights) + chunk * kStep);
  }
  SW_INLINE static V term(auto x, Labels label) { return select(x.wins(label), x.value, V{}); }
  template <class Which>
  SW_INLINE static V join(V sum, Tap<Which> x, Labels label) {
    // One masked instruction then both loads and adds.
    if constexpr (std::is_same_v<Which, Part>) return add_from(x.wins(label), sum, x.from.value);
    return add_where(x.wins(label), sum, x.value);
  }
};

template <class T>
SW_INLINE Labelled<T> permute(Labelled<T> x, Ints index) {
  return {simd::permute(x.value, index), simd::permute(x.label, index)};
}

template <class T>
SW_INLINE Labelled<T> permute(Labelled<T> low, Labelled<T> high, Ints index) {
  return {simd::permute(low.value, high.value, index), simd::permute(low.label, high.label, index)};
}

using simd::permute;

}  // namespace
}  // namespace stridewise::impl::window
