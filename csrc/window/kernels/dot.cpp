// Long windows that lie far apart along a row, as in strong shrinking and global pooling.
//
// A vector holds consecutive taps of one output pixel, channels interleaved, so loads are contiguous. Each of
// up to four planes has an accumulator, which is reduced horizontally once for each output.
#include "window/kernels/staged_rows.hpp"

namespace stridewise::impl::window {
namespace {

/// In elements. Larger planes are read better in long streams.
constexpr int64_t kLargestWholePlane = 128;

/// Reduces four vectors across their lanes, as `reduce` would, into the first four lanes of one.
template <class R>
SW_INLINE Floats reduce_four(const Floats (&states)[4]) {
  const auto halve = [](Floats a, Floats b)
                         SW_LAMBDA { return R::merge(alternate<0>(a, b), alternate<1>(a, b)); };
  return reduce<4>(halve(halve(states[0], states[1]), halve(states[2], states[3])),
                   [](Floats a, Floats b) SW_LAMBDA { return R::merge(a, b); });
}

/// All outputs of a row, in `Count` planes at once.
template <class R, int Count>
void dot_planes(const PassArgs& args, const PlaneGroups groups) {
  using T = typename R::Lane;
  using State = typename R::State;
  const R reducer(args);
  const Taps taps = args.taps;
  const auto channels = static_cast<int32_t>(args.length), per_vector = R::kStep / channels,
             span = per_vector * channels;
  const int64_t plane_stride = args.planes.src_stride * groups.apart, ahead = args.prefetch.src;
  const auto tap_in_lane = lane_numbers<IntegerOf<T>>() / channels;
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    AlongWriter<R, Count> write(args, plane, groups.apart, 0);
    constexpr bool kReducesFour = std::is_same_v<State, Floats> && Count == 4;
    [[maybe_unused]] const T shared_divisor = kReducesFour && channels == 1 ? write.take_division() : 0;
    for (int64_t o = 0; o < taps.outputs; ++o) {
      const auto src = source_of<R>(args, plane, taps) + taps.first[o] * taps.src_stride;
      const int64_t weights_at = taps.weights_at[o];
      const auto weights = [&](int64_t t) SW_LAMBDA {
        if constexpr (R::kIsArgMax) {
          return (tap_in_lane + static_cast<IntegerOf<T>>(t)) * R::weight(taps, taps.weight_step) +
                 R::weight(taps, weights_at);
        } else if constexpr (R::kFixedPoint) {
          return R::weights_from(taps.weights, (weights_at + t) * channels, taps.digit_stride);
        } else if constexpr (R::kWeighs) {
          return load(static_cast<const T*>(taps.weights) + (weights_at + t * taps.weight_step) * channels);
        } else {
          return decltype(R::weight(taps, 0)){};
        }
      };
      State states[Count];
      SW_UNROLL for (State& state : states) {
        state = R::identity();
        if constexpr (R::kIsArgMax) state.label = weights(0);
      }
      const auto add = [&](int64_t t, auto part, auto&& keep) SW_LAMBDA {
        auto w = weights(t);
        if constexpr (R::kFixedPoint) w = keep(w);
        in_planes<Count>(src + t * channels, plane_stride, [&](int p, auto* from) SW_LAMBDA {
          auto x = reducer.read(from, part);
          if constexpr (!R::kFixedPoint) x = keep(x);
          states[p] = R::join(states[p], x, w);
        });
      };
      const int64_t elements = int64_t{taps.count[o]} * channels;
      int64_t t = 0;
      // Lanes past `span` accumulate garbage, which the horizontal reduction leaves out.
      const auto add_whole = [&](auto vectors) SW_LAMBDA {
        if (ahead != 0)
          in_planes<Count>(src + t * channels, plane_stride, [&](int, auto* from) SW_LAMBDA {
            prefetch_past<vectors * R::kStep>(from, ahead);
          });
        SW_UNROLL for (int v = 0; v < vectors.value; ++v, t += per_vector)
            add(t, Whole{}, [](auto x) SW_LAMBDA { return x; });
      };
      // Two narrow vectors share a cache line, and so a prefetch.
      while (kBytes == 32 && ahead != 0 && (t + per_vector) * channels + R::kStep <= elements)
        add_whole(kConstant<2>);
      while (t * channels + R::kStep <= elements) add_whole(kConstant<1>);
      if (const auto rest = static_cast<int>(elements - t * channels); rest > 0) {
        add(t, first_lanes(rest),
            [lanes = lanes_in<T>((1U << rest) - 1)](auto x) SW_LAMBDA { return R::only(lanes, x); });
      }
      const auto own_divisor = [&]() SW_LAMBDA { return splat(static_cast<T>(taps.divisors[o])); };
      if constexpr (kReducesFour) {
        if (channels == 1) {
          Floats all = reduce_four<R>(states);
          if (shared_divisor != 0) all /= own_divisor() * shared_divisor;
          unroll<4>([&](auto p) SW_LAMBDA {
            states[p] = shuffle(all, all, [](int l) { return l / 4 * 4 + decltype(p)::value; });
          });
          write(reducer, states, o * taps.dst_stride, first_lanes(1), own_divisor);
          continue;
        }
      }
      constexpr bool kIsPlain = std::is_same_v<State, Vec<T>> && !kReducesFour;
      if constexpr (kIsPlain) {
        if (channels == 1) {
          SW_UNROLL for (State& state : states) state =
              reduce(state, [](State a, State b) SW_LAMBDA { return R::merge(a, b); });
        }
      }
      for (int32_t apart = kIsPlain && channels == 1 ? span : channels; apart < span; apart *= 2) {
        const Ints index = lane_numbers<int32_t>() + apart * static_cast<int32_t>(sizeof(T) / 4);
        const Mask<T> lanes = lanes_in<T>((1U << (span - apart)) - 1);
        SW_UNROLL for (State& state : states) {
          const State other = R::only(lanes, permute(state, index));
          if constexpr (R::kIsArgMax) {
            state = R::merge_interleaved(state, other);
          } else {
            state = R::merge(state, other);
          }
        }
      }
      write(reducer, states, o * taps.dst_stride, first_lanes(channels), own_divisor);
    }
  }
}

/// The global pooling of small planes, four neighbours at a time, with the bits that `dot_planes` gives. That
/// would spend longer on setting up than on its loads.
template <class R>
[[gnu::noinline]] void whole_planes(const PassArgs& args) {
  const Taps& taps = args.taps;
  const int64_t whole = *taps.count / R::kStep * R::kStep, stride = args.planes.src_stride,
                last = args.planes.count - 4;
  const int64_t ahead = args.prefetch.src;
  const Mask<float> rest = lanes_in<float>((1U << (*taps.count - whole)) - 1);
  const bool divides = R::kDivides && args.division.applies;
  const float divisor =
      divides ? static_cast<float>(*taps.divisors) * static_cast<float>(plane_divisor(args.division, 0)) : 1;
  const float* const first = source_of<R>(args, 0, taps) + *taps.first;
  for (int64_t next = 0; next < args.planes.count; next += 4) {
    const int64_t plane = min(next, last);
    const float* const src = first + plane * stride;
    Floats states[4];
    SW_UNROLL for (Floats& state : states) state = R::identity();
    for (int64_t i = 0; i < whole; i += R::kStep) {
      if (ahead != 0) prefetch_past<4 * R::kStep>(src + 4 * i, ahead);
      SW_UNROLL for (int p = 0; p < 4; ++p) states[p] = R::merge(states[p], load(src + p * stride + i));
    }
    SW_UNROLL for (int p = 0; p < 4; ++p) states[p] =
        R::merge(states[p], load_or(src + p * stride + whole, rest, R::identity()));
    Floats all[] = {reduce_four<R>(states)};
    if (divides) all[0] /= divisor;
    clamp_all<R>(args.clamp, all);
    store(target_of<R>(args, 0) + plane, all[0], first_lanes(4));
  }
}

template <class R>
void dot(const PassArgs& args) {
  if constexpr (kIsa.specialises && !kIsa.has_masks && R::kClamps && R::kMostUnrolled > 0 && !R::kWeighs) {
    if (args.taps.outputs == 1 && args.length == 1 && *args.taps.count <= kLargestWholePlane &&
        args.planes.count >= 4 && args.planes.dst_stride == 1 && args.division.plane_step == 0)
      return whole_planes<R>(args);
  }
  // `total` has the usual long sums of these types, and widening them hides most of an addition's latency.
  constexpr bool kIsRare =
      sizeof(typename R::Lane) == 8 && std::is_enum_v<std::remove_pointer_t<typename R::Source>>;
  in_groups<kIsRare ? 1 : kMostPlanes>(
      args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA { dot_planes<R, count>(args, groups); });
}

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return dot<R>; };

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::fixed_sum) return in_fixed_point<kInstance, int32_t>(s);
  if (s.reduction == Reduction::argmax) return arg_max<kInstance, false, int64_t>(s);
  if (!converts(s)) return sum_or_max<kInstance, int64_t>(s);
  // A window may be a whole tensor, which is too large to convert first.
  if (s.reduction == Reduction::sum && s.lanes == data_type::f64 && s.writes == data_type::f64) {
    return among<uint8_t, int8_t, uint16_t, int16_t, Half, BFloat, float>(
        s.reads, []<class In>(In) { return dot<Sum<In, double, double>>; });
  }
  return in_floats<kInstance, true, false>(s);
}

}  // namespace

constinit const KernelFinder SW_ISA::dot_kernels{find};

}  // namespace stridewise::impl::window
