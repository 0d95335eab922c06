// Plain sums and maxima of very many taps, as in the global pooling of a long signal.
//
// The window is cut into rows of whole pixels, so that vectors are full whatever the channels. A few rows at
// a time are reduced in f32, and then join the columns' totals in f64: a sum is as quick as a short one, and
// does not stall. Last, the totals of a row's pixels are joined.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

template <class R>
using InDoubles = std::conditional_t<R::kDivides, Sum<double, double, double>, Max<double, double, double>>;

/// Joins `rows` rows of some vectors to their totals. The last vector has `count` elements.
template <class R, int Vectors, class Last>
SW_INLINE void add_rows(double* totals, typename R::Source src, int64_t rows, int64_t stride, int64_t ahead,
                        Last last, int64_t count = R::kStep) {
  Floats states[Vectors];
  SW_UNROLL for (Floats& state : states) state = R::identity();
  for (; rows > 0; --rows, src += stride) {
    if (ahead != 0) prefetch_past<Vectors * R::kStep>(src, ahead);
    SW_UNROLL for (int v = 0; v < Vectors; ++v) states[v] =
        R::merge(states[v], R::read(src + v * R::kStep, last));
  }
  if constexpr (std::is_same_v<Last, Part>)
    states[0] = R::only(lanes_in<float>((1U << count) - 1), states[0]);
  unroll<2 * Vectors>([&](auto half) SW_LAMBDA {
    double* const at = totals + half * kLanes<double>;
    store(at, InDoubles<R>::merge(load(at), widen_half<double, half % 2>(states[half / 2])));
  });
}

template <class R>
[[gnu::noinline]] void add_block(double* totals, typename R::Source src, int64_t width, int64_t rows,
                                 int64_t stride, int64_t ahead) {
  int64_t i = 0;
  for (; i + kTotalledAtOnce * R::kStep <= width; i += kTotalledAtOnce * R::kStep)
    add_rows<R, kTotalledAtOnce>(totals + i, src + i, rows, stride, ahead, Whole{});
  for (; i < width; i += R::kStep) {
    const int64_t count = min<int64_t>(width - i, R::kStep);
    add_rows<R, 1>(totals + i, src + i, rows, stride, ahead, first_lanes(static_cast<int>(count)), count);
  }
}

/// Joins the totals of some pixels, and stores the one that results.
template <class Wide>
[[gnu::noinline]] void finish(const PassArgs& args, double* totals, int64_t pixels, double divisor,
                              float* dst) {
  for (; pixels > 1; pixels -= pixels / 2) {
    const double* const upper = totals + (pixels - pixels / 2) * args.length;
    for_each_vector<kLanes<double>>(pixels / 2 * args.length, [&](int64_t i, auto part) SW_LAMBDA {
      store(totals + i, Wide::merge(load(totals + i), load(upper + i, part)), part);
    });
  }
  for (int64_t c = 0; c < args.length; ++c) {
    const auto value = static_cast<float>(totals[c] / divisor);
    dst[c] = args.clamp.applies ? clamp(value, args.clamp.low, args.clamp.high) : value;
  }
}

template <class R>
void total(const PassArgs& args) {
  const Taps& taps = args.taps;
  const int64_t pixels = taps.tap_stride == args.length ? totalled_pixels(args.length, R::kStep) : 1,
                width = pixels * args.length, stride = pixels * taps.tap_stride;
  const int64_t at_once = totalled_rows(width, R::kStep);
  // Hardware prefetchers do not follow a walk down several rows.
  const bool walks = width > kTotalledAtOnce * R::kStep;
  const int64_t ahead = walks ? at_once * stride * int64_t{sizeof *typename R::Source{}} : args.prefetch.src;
  auto* const totals = static_cast<double*>(args.scratch);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t o = 0; o < taps.outputs; ++o) {
      for (int64_t i = 0; i < width + R::kStep; i += kLanes<double>)
        store(totals + i, InDoubles<R>::identity());
      const auto src = source_of<R>(args, plane, taps) + taps.first[o] * taps.src_stride;
      const int64_t rows = taps.count[o] / pixels, rest = taps.count[o] % pixels;
      for (int64_t row = 0; row < rows; row += at_once)
        add_block<R>(totals, src + row * stride, width, min(at_once, rows - row), stride, ahead);
      add_block<R>(totals, src + rows * stride, rest * args.length, 1, 0, 0);
      finish<InDoubles<R>>(args, totals, pixels,
                           args.division.applies ? plane_divisor(args.division, plane) * taps.divisors[o] : 1,
                           target_of<R>(args, plane) + o * taps.dst_stride);
    }
  }
}

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return total<R>; };

KernelFunction find(const Signature& s) {
  if constexpr (kIsa.specialises) {
    if (s.is_weighted || s.lanes != data_type::f32 || s.writes != s.lanes) return nullptr;
    if (s.reduction == Reduction::max && s.reads == s.lanes) return float_max<kInstance>();
    if (s.reduction == Reduction::sum)
      return among<float, Half, BFloat>(s.reads,
                                        []<class T>(T) { return total<Sum<T, float, float, false>>; });
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::total_kernels{find};

}  // namespace stridewise::impl::window
