// Windows at a stride of 1. Lanes are neighbouring outputs, so each tap is an unaligned load, masked at the
// edges. Each of a few planes has one accumulator.
//
// `shift` filters along a row. `flat` takes a whole plane as one row, so that short rows fill vectors: it
// reduces the height by loads, and the width by permutes of two neighbouring results.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// The starts of a group's rows, or of its planes.
template <class R, int Count>
class Rows {
 public:
  using T = typename R::Lane;

  SW_INLINE Rows(const PassArgs& args, int64_t plane, int64_t apart) : ahead_(args.prefetch.src) {
    SW_UNROLL for (int p = 0; p < Count; ++p) rows_[p] =
        opaque(source_of<R>(args, plane + p * apart, args.lines) + args.chunks.list[0].src);
  }

  /// Reduces `count` loads that lie `stride` apart, for chunk c. `TapCount` is their count, or 0 for any.
  template <int TapCount>
  SW_INLINE void reduce(Vec<T> (&states)[Count], const Chunks& chunks, int64_t c, int64_t count,
                        int64_t stride, const uint64_t* masks) const {
    SW_UNROLL for (Vec<T>& state : states) state = R::identity();
    // In bytes, so that an address is a sum of two registers.
    int64_t at = c * kBytes;
    const auto add = [&](int64_t t, auto lanes) SW_LAMBDA {
      const auto weights = R::weights(chunks, c, c * count + t, 0);
      SW_UNROLL for (int p = 0; p < Count; ++p) states[p] =
          R::join_from(lanes, states[p], from(p, at), weights);
      at = opaque(at + stride * int64_t{sizeof(T)});
    };
    // A lane that has the first tap and the last has all.
    with_mask<T>(masks[0] & masks[count - 1], [&]<class Which>(Which /*common*/) SW_LAMBDA {
      for_count<TapCount>(0, count, [&](int64_t t) SW_LAMBDA {
        if constexpr (std::is_same_v<Which, Whole>) return add(t, Which{});
        add(t, lanes_in<T>(masks[t]));
      });
    });
    if (ahead_ != 0) [[unlikely]] {
      SW_UNROLL for (int p = 0; p < Count; ++p) prefetch_past<1>(from(p, at), ahead_);
    }
  }

 private:
  SW_INLINE const T* from(int p, int64_t bytes) const {
    return reinterpret_cast<const T*>(reinterpret_cast<const char*>(rows_[p]) + bytes);
  }

  const T* rows_[Count];
  int64_t ahead_;
};

template <class R, int Count, int Width>
[[gnu::noinline]] void shift_rows(const PassArgs& given, const PlaneGroups groups) {
  const PassArgs args = given;
  const Chunks& chunks = args.chunks;
  const R reducer(args);
  const int64_t taps = Width > 0 ? Width : chunks.taps;
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    const AlongWriter<R, Count> write(args, plane, groups.apart, 0);
    const Rows<R, Count> rows(args, plane, groups.apart);
    for (int64_t c = 0; c < chunks.count; ++c) {
      typename R::State states[Count];
      rows.template reduce<Width>(states, chunks, c, taps, chunks.tap_stride, chunks.masks + c * taps);
      write.chunk(reducer, states, chunks, c);
    }
  }
}

/// A reciprocal as the sum of two positive floats. Multiplying by it rounds as a division by a whole number
/// below 2^18 does, unless the sum is so tiny that the lesser product underflows.
class Reciprocal {
 public:
  Reciprocal() = default;
  SW_INLINE explicit Reciprocal(Floats divisor)
      : high_((1 - 0x1p-23F) / divisor), low_(fma(-high_, divisor, splat(1.0F)) * high_) {}

  SW_INLINE Floats operator*(Floats sum) const { return fma(sum, high_, sum * low_); }

 private:
  Floats high_{}, low_{};
};

/// Whether the unrolled `flat` is only for neighbouring taps, since a permute of two vectors by an index
/// takes three instructions.
constexpr bool kShiftsByConstants = !kIsa.permutes_two_vectors;

/// The rows above each other are reduced first, into vectors of columns. The taps of a chunk are permutes of
/// two of those. A chunk has a mask for each line, and then one for each tap.
template <class R, int Count, int Side>
[[gnu::noinline]] void flat_planes(const PassArgs& given, const PlaneGroups groups) {
  using T = typename R::Lane;
  constexpr int32_t kWords = sizeof(T) / 4;
  const PassArgs args = given;
  const Chunks& chunks = args.chunks;
  const R reducer(args);
  const int64_t lines = Side > 0 ? Side : chunks.lines, taps = Side > 0 ? Side : chunks.taps;
  const Ints index_step = splat(static_cast<int32_t>(chunks.tap_stride * kWords));
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    AlongWriter<R, Count> write(args, plane, groups.apart, 0);
    const Rows<R, Count> rows(args, plane, groups.apart);
    // Division would be the bottleneck, so the planes share one reciprocal, computed a chunk ahead.
    constexpr bool kMultiplies = R::kDivides && kIsa.specialises && std::is_same_v<T, float>;
    const T divisor = kMultiplies ? write.take_division() : 0;
    Reciprocal reciprocal;
    const auto start_dividing = [&](int64_t c) SW_LAMBDA {
      if constexpr (kMultiplies)
        reciprocal = Reciprocal(load(static_cast<const T*>(chunks.divisors) + c * R::kStep) * divisor);
    };
    if (divisor != 0) start_dividing(0);
    const uint64_t* masks = chunks.masks;
    Vec<T> low[Count], high[Count], states[Count];
    rows.template reduce<Side>(low, chunks, 0, lines, chunks.line_stride, masks);
    for (int64_t c = 0; c < chunks.count; ++c, masks += lines + taps) {
      rows.template reduce<Side>(high, chunks, c + 1, lines, chunks.line_stride, masks + lines + taps);
      SW_UNROLL for (int p = 0; p < Count; ++p) states[p] = R::only(lanes_in<T>(masks[lines]), low[p]);
      Ints index = lane_numbers<int32_t>();
      const auto add_tap = [&](int64_t t, auto&& shifted) SW_LAMBDA {
        const Mask<T> lanes = lanes_in<T>(masks[lines + t]);
        SW_UNROLL for (int p = 0; p < Count; ++p) {
          const Vec<T> x = shifted(low[p], high[p]);
          // The weights were applied when the columns were reduced.
          if constexpr (R::kWeighs)
            states[p] = add_where(lanes, states[p], x);
          else
            states[p] = R::join_where(lanes, states[p], x, decltype(R::weights(chunks, c, 0, 0)){});
        }
      };
      if constexpr (Side > 0 && kShiftsByConstants) {
        unroll<Side - 1>([&]<class Before>(Before) SW_LAMBDA {
          add_tap(Before::value + 1, [](Vec<T> a, Vec<T> b) SW_LAMBDA {
            // As integers, which have an instruction for it.
            return bits_as<Vec<T>>(
                shuffle(bits_as<Ints>(a), bits_as<Ints>(b), [](int l) { return l + Before::value + 1; }));
          });
        });
      } else {
        for_count<Side>(1, taps, [&](int64_t t) SW_LAMBDA {
          index += index_step;
          add_tap(t, [&](Vec<T> a, Vec<T> b) SW_LAMBDA { return permute(a, b, index); });
        });
      }
      if constexpr (kMultiplies) {
        if (divisor != 0) {
          SW_UNROLL for (Floats& state : states) state = reciprocal * state;
          start_dividing(min(c + 1, chunks.count - 1));
        }
      }
      write.chunk(reducer, states, chunks, c);
      SW_UNROLL for (int p = 0; p < Count; ++p) low[p] = high[p];
    }
  }
}

template <class R>
void shift(const PassArgs& args) {
  constexpr int kUnrolled = R::kMostUnrolled >= 3 ? 3 : 0;
  in_groups<kMostPlanes>(args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA {
    (args.chunks.taps == kUnrolled ? shift_rows<R, count, kUnrolled> : shift_rows<R, count, 0>)(args, groups);
  });
}

template <class R>
void flat(const PassArgs& args) {
  const int64_t side = args.chunks.taps == args.chunks.lines ? args.chunks.taps : 0;
  constexpr int kCount = kRegisters >= 32 ? kMostPlanes : min(kMostPlanes, 2);
  in_groups<kCount>(args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA {
    if constexpr (R::kMostUnrolled >= 3 && count == kCount) {
      if ((side == 3 || side == 5) && (!kShiftsByConstants || args.chunks.tap_stride == 1))
        return (side == 3 ? flat_planes<R, count, 3> : flat_planes<R, count, 5>)(args, groups);
    }
    flat_planes<R, count, 0>(args, groups);
  });
}

[[maybe_unused]] constexpr auto kFlat = []<class R>(With<R>) -> KernelFunction { return flat<R>; };

template <Isa Target = Isa::SW_ISA>
KernelFunction find(const Signature& s) {
  constexpr auto kShift = []<class R>(With<R>) -> KernelFunction { return shift<R>; };
  if (s.kernel == KernelId::flat) {
    // Portable code permutes too slowly to gain by it.
    if constexpr (Target == Isa::portable)
      return nullptr;
    else
      return sum_or_max<kFlat>(s);
  }
  if (s.reduction == Reduction::sum && s.reads == data_type::u16 && s.lanes == s.reads &&
      s.writes == data_type::u8)
    return shift<ShortSum<uint16_t, uint8_t>>;
  return sum_or_max<kShift, uint8_t, int8_t, uint16_t, int16_t>(s);
}

}  // namespace

constinit const KernelFinder SW_ISA::shift_kernels{find<>};

}  // namespace stridewise::impl::window
