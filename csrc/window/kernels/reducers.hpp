// The reductions, in the one form that every window kernel takes.
//
// A reducer reads a vector of the source, and makes a term of it with the tap's weight. It merges terms into
// a state, earlier ones first, and writes the state. `join` is a term and a merge in one.
#pragma once

#include "tensor/kernels/convert.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {
namespace {

using namespace simd;

/// Converts from In to T on loading, and from T to Out on storing. As it stands, it takes no weights.
template <class In, class T, class Out>
struct Reducer {
  using Lane = T;
  using Weight = int32_t;
  using State = Vec<T>;
  static constexpr int kStep = kLanes<T>, kGroup = kVectorsAtOnce;
  /// Whether several rows can be reduced to one before the taps along it are.
  static constexpr bool kSeparable = true;
  static constexpr bool kDivides = false, kRecords = false, kOneTap = false, kFixedPoint = false;

  SW_INLINE explicit Reducer(const PassArgs& args)
      : src(static_cast<const In*>(args.planes.src)), dst(static_cast<Out*>(args.planes.dst)) {}

  SW_INLINE Vec<T> read(int64_t at, auto part) const { return load_as<T>(src + at, part); }
  SW_INLINE void write(int64_t at, Vec<T> value, auto part) const { store_as<T>(dst + at, value, part); }

  SW_INLINE static Weight weight(const Taps& /*taps*/, int64_t /*number*/) { return 0; }
  SW_INLINE static Weight combine(Weight a, Weight b) { return a + b; }
  SW_INLINE static Ints weights(const Chunks& /*chunks*/, int64_t /*chunk*/, int64_t /*tap*/) {
    return Ints{};
  }

  const In* src;
  Out* dst;
};

template <class In, class T, class Out>
struct Sum : Reducer<In, T, Out> {
  using Reducer<In, T, Out>::Reducer;
  using Weight = T;
  using V = Vec<T>;
  static constexpr bool kDivides = true;

  SW_INLINE static T weight(const Taps& taps, int64_t number) {
    return static_cast<const T*>(taps.weights)[number];
  }
  SW_INLINE static T combine(T a, T b) { return a * b; }
  SW_INLINE static V weights(const Chunks& chunks, int64_t chunk, int64_t tap) {
    return load(static_cast<const T*>(chunks.weights) + (chunk * chunks.taps + tap) * chunks.weight_step);
  }

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static V only(Mask<T> lanes, V x) { return select(lanes, x, V{}); }
  SW_INLINE static V term(V x, V weight) { return x * weight; }
  SW_INLINE static V merge(V a, V b) { return a + b; }
  SW_INLINE static V join(V sum, V x, V weight) {
    // f64 also stands in for fixed point, so an ISA with FMA must not round it differently.
    if constexpr (std::is_same_v<T, double>) return sum + x * weight;
    return fma(x, weight, sum);
  }
};

template <class In, class T, class Out>
struct Max : Reducer<In, T, Out> {
  using Reducer<In, T, Out>::Reducer;
  using V = Vec<T>;

  SW_INLINE static V identity() {
    if constexpr (std::is_floating_point_v<T>) {
      return splat<T>(-__builtin_inf());
    } else {
      return splat(static_cast<T>(std::is_signed_v<T> ? 1 << (8 * sizeof(T) - 1) : 0));
    }
  }
  SW_INLINE static V only(Mask<T> lanes, V x) { return select(lanes, x, identity()); }
  SW_INLINE static V term(V x, Ints /*weight*/) { return x; }
  SW_INLINE static V merge(V a, V b) { return max_keeping_nan(a, b); }
  SW_INLINE static V join(V best, V x, Ints /*weight*/) { return merge(best, x); }
};

template <class T>
struct Copy : Reducer<T, T, T> {
  using Reducer<T, T, T>::Reducer;
  using V = Vec<T>;
  static constexpr bool kOneTap = true;

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static V only(Mask<T> /*lanes*/, V x) { return x; }
  SW_INLINE static V term(V x, Ints /*weight*/) { return x; }
  SW_INLINE static V join(V /*old*/, V x, Ints /*weight*/) { return x; }
};

template <class T>
struct Labelled {
  Vec<T> value;
  Vec<IntegerOf<T>> label;
};

/// A tap's weight is its label. `Stored` is the type of the labels that come with the source, or void.
template <class T, class Stored>
struct Labelling : Reducer<T, T, T> {
  using Weight = IntegerOf<T>;
  using Labels = Vec<Weight>;
  static constexpr bool kSeparable = false;

  SW_INLINE explicit Labelling(const PassArgs& args)
      : Reducer<T, T, T>(args), src_labels(static_cast<const Stored*>(args.planes.src_labels)) {}

  SW_INLINE Labelled<T> read(int64_t at, auto part) const {
    if constexpr (std::is_void_v<Stored>) {
      return {load(this->src + at, part), Labels{}};
    } else {
      return {load(this->src + at, part), load_as<Weight>(src_labels + at, part)};
    }
  }

  SW_INLINE static Weight weight(const Taps& /*taps*/, int64_t number) { return static_cast<Weight>(number); }
  SW_INLINE static Weight combine(Weight a, Weight b) { return a + b; }
  SW_INLINE static Labels weights(const Chunks& chunks, int64_t chunk, int64_t tap) {
    return load(static_cast<const Weight*>(chunks.weights) + chunk * kLanes<T>) +
           static_cast<Weight>(tap * chunks.weight_step);
  }

  const Stored* src_labels;
};

/// The first of the largest values, or the last NaN.
template <class T, class Stored>
struct ArgMax : Labelling<T, Stored> {
  using State = Labelled<T>;
  using typename Labelling<T, Stored>::Labels;
  using typename Labelling<T, Stored>::Weight;
  static constexpr bool kRecords = true;
  static constexpr int kGroup = kRegisters / 8;

  SW_INLINE explicit ArgMax(const PassArgs& args)
      : Labelling<T, Stored>(args), dst_labels(args.planes.dst_labels), label_type(args.label_type) {}

  SW_INLINE void write(int64_t at, State best, auto part) const {
    store(this->dst + at, best.value, part);
    if (sizeof(T) == 8 || label_type == data_type::s64) {
      store_as<Weight>(static_cast<int64_t*>(dst_labels) + at, best.label, part);
    } else if constexpr (sizeof(T) == 4) {
      if (label_type == data_type::u8)
        return store_narrowed(static_cast<uint8_t*>(dst_labels) + at, best.label, part);
      store(static_cast<int32_t*>(dst_labels) + at, best.label, part);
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

  /// A merge of two states whose taps are interleaved, so that only their labels tell which is first.
  SW_INLINE static State merge_interleaved(State a, State b) {
    const auto in_order = a.label < b.label;
    return merge({in_order ? a.value : b.value, in_order ? a.label : b.label},
                 {in_order ? b.value : a.value, in_order ? b.label : a.label});
  }

  void* dst_labels;
  data_type label_type;
};

/// Labels are only compared, so no nonsense in them can lead outside a tensor.
template <class T, class Stored>
struct ArgMaxGradient : Labelling<T, Stored> {
  using Labelling<T, Stored>::Labelling;
  using typename Labelling<T, Stored>::Labels;
  using V = Vec<T>;

  SW_INLINE static V identity() { return V{}; }
  SW_INLINE static Labelled<T> only(Mask<T> lanes, Labelled<T> x) {
    return {select(lanes, x.value, V{}), x.label};
  }
  SW_INLINE static V join(V sum, Labelled<T> x, Labels label) {
    return x.label == label ? sum + x.value : sum;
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

template <class R>
SW_INLINE int64_t count_of(const Taps& taps, int64_t output) {
  return R::kOneTap ? 1 : taps.count[output];
}

SW_INLINE int64_t first_tap(const Taps& taps, int64_t output) {
  return (taps.first[output] - taps.origin) * taps.src_stride;
}

SW_INLINE double plane_divisor(const Division& division, int64_t plane) {
  return division.divisor * division.by_plane[plane * division.plane_step];
}

template <class T>
inline constexpr data_type kTypeOf = std::is_same_v<T, float>      ? data_type::f32
                                     : std::is_same_v<T, double>   ? data_type::f64
                                     : std::is_same_v<T, Half>     ? data_type::f16
                                     : std::is_same_v<T, BFloat>   ? data_type::bf16
                                     : std::is_same_v<T, uint8_t>  ? data_type::u8
                                     : std::is_same_v<T, int8_t>   ? data_type::s8
                                     : std::is_same_v<T, uint16_t> ? data_type::u16
                                     : std::is_same_v<T, int16_t>  ? data_type::s16
                                     : std::is_same_v<T, int32_t>  ? data_type::s32
                                     : std::is_same_v<T, int64_t>  ? data_type::s64
                                                                   : data_type::undef;

/// Returns body(T{}) for the one of Types that `type` names, or else null.
template <class... Types>
SW_INLINE KernelFunction among(data_type type, auto&& body) {
  KernelFunction found = nullptr;
  ((type == kTypeOf<Types> && (found = body(Types{}))) || ...);
  return found;
}

}  // namespace
}  // namespace stridewise::impl::window
