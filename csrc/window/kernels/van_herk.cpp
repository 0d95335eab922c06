// One axis, in a time that does not depend on the window's length (van Herk; Gil and Werman). Lanes lie
// across the axis, as in `rows`.
//
// A window is cut at `split`: the part before comes from a table of suffixes in scratch, and the part after
// from a running prefix in registers. When a window starts past the split, its end becomes the next split.
// Nothing is ever subtracted, so this serves maxima too, and sums do not cancel.
#include "window/kernels/across.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
void van_herk(const PassArgs& given) {
  using State = typename R::State;
  const PassArgs args = given;
  const Taps& taps = args.taps;
  const R reducer(args);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    AcrossWriter<R> writer(args, plane);
    for_each_group<R::kStep, R::kGroup, true>(args.length, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      auto* const suffixes = static_cast<State(*)[vectors]>(args.scratch);
      const auto src = source_of<R>(args, plane, taps) + i;
      auto dst = target_of<R>(args, plane) + i;
      State prefix[vectors] = {}, states[vectors];
      for (int64_t o = 0, split = INT64_MIN, reached = 0; o < taps.outputs; ++o, dst += taps.dst_stride) {
        const int64_t first = taps.first[o], end = first + taps.count[o];
        // Weights depend only on the input position, so windows can share terms. Labels count from position
        // 0, and get their window's offset at the end.
        const int64_t origin = taps.weights_at[o] - first * taps.weight_step;
        const auto for_each_term = [&](int64_t position, auto&& body) SW_LAMBDA {
          const auto from = opaque(src + position * taps.src_stride);
          const auto weight = R::weight(taps, (R::kIsArgMax ? 0 : origin) + position * taps.weight_step);
          in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
            body(v, R::term(reducer.read(from + v * R::kStep, part), weight));
          });
          // The walk is strided, so prefetch the vectors that a later walk will read.
          if (args.prefetch.src != 0) prefetch_past<vectors * R::kStep>(from, 2 * vectors * kBytes);
        };
        if (first >= split) {
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) suffixes[0][v] = prefix[v] = states[v] =
              R::identity();
          for (int64_t position = reached = split = end; position-- > first;) {
            for_each_term(position, [&](int v, State term) SW_LAMBDA {
              suffixes[end - position][v] = states[v] = R::merge(term, states[v]);
            });
          }
        }
        for (; reached < end; ++reached) {
          for_each_term(reached, [&](int v, State term) SW_LAMBDA { prefix[v] = R::merge(prefix[v], term); });
        }
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) {
          states[v] = R::merge(suffixes[split - first][v], prefix[v]);
          if constexpr (R::kIsArgMax) states[v] = R::term(states[v], R::weight(taps, origin));
        }
        writer.start(taps, o);
        writer(reducer, states, dst, last);
      }
    });
  }
}

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return van_herk<R>; };

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::argmax) {
    // The portable kernels leave the rare arg-max of s64 to `rows`.
    if constexpr (kIsa.specialises)
      return arg_max<kInstance, true, int64_t>(s);
    else
      return arg_max<kInstance, true>(s);
  }
  if (!converts(s)) return sum_or_max<kInstance, uint8_t, int8_t, uint16_t, int16_t, int64_t>(s);
  if (s.lanes == data_type::u16 && s.reads == data_type::u8 && s.writes == data_type::u16)
    return van_herk<ShortSum<uint8_t, uint16_t>>;
  // The types on the way to a mean of bytes or of u16. A copy converts the rarer ones.
  if (s.reduction != Reduction::sum || s.writes != s.lanes) return nullptr;
  if constexpr (kIsa.specialises) {
    if (s.reads == data_type::u16 && s.lanes == data_type::f32) return van_herk<Sum<uint16_t, float, float>>;
    if (s.reads == data_type::f32 && s.lanes == data_type::f64) return van_herk<Sum<float, double, double>>;
  }
  return s.reads == data_type::u8 && s.lanes == data_type::f32 ? van_herk<Sum<uint8_t, float, float>>
                                                               : nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::van_herk_kernels{find};

}  // namespace stridewise::impl::window
