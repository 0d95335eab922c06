// Linear resizing of a long row, and its gradient, without tables. Each lane keeps its first tap and its
// distance from it in integers, which step on exactly from one vector of outputs to the next:
//
//     distance += rest          first += whole
//     where that passes the radius, the next input comes first
//
// A weight falls from 1 at a distance of 0 to nothing at the radius. See `Axis::Ramp`.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// Integers in lanes of T. A lane of f64 holds its own twice.
template <class T>
SW_INLINE Vec<T> as_reals(Ints x) {
  if constexpr (sizeof(T) == 4) {
    return to_floats(x);
  } else {
    const auto once = __builtin_convertvector(bits_as<Vec<int64_t>>(x), Vec<int32_t, kLanes<T>>);
    return __builtin_convertvector(once, Vec<T>);
  }
}

/// The taps of a vector of outputs lie in `Vectors` vectors of the source, which move on with each tap.
/// `Taps` is their number, or 0 for any.
template <class R, int Vectors, int Taps>
[[gnu::noinline]] void ramp_row(const PassArgs& args, int64_t plane) {
  using T = typename R::Lane;
  // Places in a row count 32-bit words, as permutes do.
  constexpr int kWords = sizeof(T) / 4;
  const RampSteps steps = *static_cast<const RampSteps*>(args.chunks.weights);
  const Clamp limits = args.clamp;
  const auto pixel = static_cast<int32_t>(args.length * kWords),
             inputs = static_cast<int32_t>(args.chunks.src_length * kWords),
             outputs = static_cast<int32_t>(args.taps.outputs * pixel);
  const auto taps = static_cast<int32_t>(args.chunks.taps);
  const T* const src = static_cast<const T*>(args.planes.src) + plane * args.planes.src_stride;
  T* const dst = target_of<R>(args, plane);
  const auto per_share = static_cast<T>(1.0 / steps.radius);
  // `slack` is how far a lane may advance before its first tap leaves the radius.
  Ints first = load(args.chunks.index), slack = steps.radius - 1 - load(args.chunks.index + kLanes<int32_t>);

  const auto make = [&](int32_t at, auto is_inside) SW_LAMBDA {
    Vec<T> sum[1]{};
    Ints index = first - first[0], apart = steps.radius - 1 - slack;
    int32_t start = first[0];
    for_count<is_inside ? Taps : 0>(0, taps, [&](int64_t t) SW_LAMBDA {
      Ints share = steps.radius - (apart < 0 ? -apart : apart);
      int32_t from = start;
      if constexpr (!is_inside) {
        const Ints place = first + static_cast<int32_t>(t) * pixel;
        from = min(max(start, 0), inputs), index = place - from;
        // A pixel at an end of the picture also stands for what lies beyond it.
        const Ints in_picture = steps.is_gradient ? at + lane_numbers<int32_t>() : place,
                   onward = steps.is_gradient ? -apart : apart;
        const Ints is_beyond =
            (in_picture < steps.after_first && onward < 0) || (in_picture >= steps.last && onward > 0);
        share = share > 0 && is_beyond ? splat(steps.radius) : share;
        share = place >= 0 && place < inputs ? share : 0;
      }
      const auto read = [&](int v) SW_LAMBDA {
        const T* const vector = src + from / kWords + v * R::kStep;
        return is_inside ? load(vector) : load(vector, lanes_of<T>((inputs - from) / kWords - v * R::kStep));
      };
      const Vec<T> x = Vectors == 1 ? permute(read(0), index) : permute(read(0), read(1), index);
      // The reciprocal is rounded, but an output that lies on a pixel must get just that.
      const Ints weight =
          share == steps.radius ? bits_as<Ints>(splat<T>(1)) : bits_as<Ints>(as_reals<T>(share) * per_share);
      // Zeroes a tap outside the radius, since Inf times a weight of 0 would give NaN.
      sum[0] = fma(bits_as<Vec<T>>(share > 0 ? bits_as<Ints>(x) : 0), bits_as<Vec<T>>(weight), sum[0]);
      start += pixel, apart -= steps.per_input;
    });
    clamp_all<R>(limits, sum);
    if constexpr (is_inside)
      store(dst + at / kWords, sum[0]);
    else
      store(dst + at / kWords, sum[0], lanes_of<T>((outputs - at) / kWords));
  };

  const int32_t last_inner_first = inputs - taps * pixel - Vectors * kLanes<int32_t>,
                last_inner_output = outputs - pixel - kLanes<int32_t>;
  for (int32_t at = 0; at < outputs; at += steps.made) {
    if (at > 0 && at <= last_inner_output && first[0] >= pixel && first[0] <= last_inner_first) [[likely]]
      make(at, std::true_type{});
    else
      make(at, std::false_type{});
    // As an unsigned number, a negative slack is the larger. A mask would make the next vector wait longer.
    const Ints less = slack - steps.rest, refilled = slack + (steps.per_input - steps.rest);
    slack = bits_as<Ints>(min(bits_as<Vec<uint32_t>>(less), bits_as<Vec<uint32_t>>(refilled)));
    first += less < 0 ? splat(steps.whole + pixel) : splat(steps.whole);
  }
}

template <class R>
void ramp(const PassArgs& args) {
  const bool needs_two = static_cast<const RampSteps*>(args.chunks.weights)->vectors == 2;
  const auto row = args.chunks.taps == 2 ? (needs_two ? ramp_row<R, 2, 2> : ramp_row<R, 1, 2>)
                                         : (needs_two ? ramp_row<R, 2, 0> : ramp_row<R, 1, 0>);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) row(args, plane);
}

KernelFunction find(const Signature& s) {
  if (s.reduction != Reduction::sum || converts(s)) return nullptr;
  return among<float, double>(s.lanes, []<class T>(T) -> KernelFunction {
    if constexpr (kIsa.specialises) return ramp<Sum<T, T, T>>;
    return nullptr;
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::ramp_kernels{find};

}  // namespace stridewise::impl::window
