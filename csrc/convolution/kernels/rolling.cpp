#include "convolution/kernels/rolling.hpp"

#include "convolution/kernels/upcoming.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;
constexpr int kMostLines = 3;
/// Every vector of channels passes over this many outputs before the next, so that their pixels stay in L1.
constexpr int64_t kOutputs = 28;

/// Each source column ends one output's sum, and continues or starts the next ones.
template <int Lines, int Stride, Clamp Limit, class Which>
[[gnu::noinline]] void roll_vector(const Slide& slide, int64_t first, int64_t count, int64_t vector,
                                   Which part) {
  const Finish& finish = slide.finish;
  const float* weights = static_cast<const float*>(slide.weights) + vector * slide.weights_per_vector;
  Floats w[Lines][3];
  int64_t lines[Lines];
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    lines[l] = slide.lines[l].src;
    SW_UNROLL for (int k = 0; k < 3; ++k) w[l][k] = load(weights + slide.lines[l].weights + k * kStep);
  }
  const Floats bias =
      finish.bias ? load(static_cast<const float*>(finish.bias) + vector * kStep, part) : Floats{};
  const Floats low = splat(finish.low), high = splat(finish.high);
  const int64_t src_step = slide.src_step, dst_step = slide.dst_step;
  const auto inputs = static_cast<uint64_t>(slide.inputs);
  int64_t position = first * Stride + slide.segments[0].position;
  const float* src = static_cast<const float*>(slide.src) + position * src_step + vector * kStep;
  float* dst = static_cast<float*>(slide.dst) + first * dst_step + vector * kStep;
  const float* addend =
      finish.addend ? static_cast<const float*>(finish.addend) + first * dst_step + vector * kStep : nullptr;

  // Calls add(x, weights) for each line of the next column, unless that is padding.
  const auto column = [&](auto&& add) SW_LAMBDA {
    if (__builtin_expect(static_cast<uint64_t>(position++) < inputs, 1)) {
      SW_UNROLL for (int l = 0; l < Lines; ++l) add(in_register(load(src + lines[l], part)), w[l]);
    }
    src = opaque(src + src_step);
  };
  Floats ending = bias, next = bias;
  column([&](Floats x, const Floats* k) SW_LAMBDA { ending = fma(x, k[0], ending); });
  const auto middle = [&](Floats x, const Floats* k) SW_LAMBDA {
    ending = fma(x, k[1], ending);
    if (Stride == 1) next = fma(x, k[0], next);
  };
  if (Stride == 1) column(middle);
  for (; count > 0; --count, dst += dst_step) {
    Floats starting = bias;
    if (Stride == 2) column(middle);
    column([&](Floats x, const Floats* k) SW_LAMBDA {
      ending = fma(x, k[2], ending);
      if (Stride == 1) next = fma(x, k[1], next);
      starting = fma(x, k[0], starting);
    });
    if (__builtin_expect(addend != nullptr, 0)) {
      ending = fma(load(addend, part), splat(finish.addend_scale), ending);
      addend += dst_step;
    }
    if (Limit == Clamp::keeping_nan) ending = clamp(ending, low, high);
    if (Limit == Clamp::range) ending = min(max(ending, low), high);
    store(dst, ending, part);
    ending = Stride == 1 ? next : starting;
    next = starting;
  }
}

template <int Lines, int Stride, Clamp Limit>
void roll_row(const Slide& slide) {
  const int64_t channels = slide.vectors.dst_length;
  int64_t fetched = 0;
  for (int64_t first = 0; first < slide.outputs; first += kOutputs) {
    const int64_t count = min(kOutputs, slide.outputs - first);
    for_each_vector<kStep>(channels, [&](int64_t channel, auto part) SW_LAMBDA {
      if (slide.upcoming_src)
        fetch_upcoming<Stride>(slide, fetched, count * min<int64_t>(channels - channel, kStep) * 4);
      roll_vector<Lines, Stride, Limit>(slide, first, count, channel / kStep, part);
    });
  }
}

void roll_lines(const Slide& slide) {
  with_constant<kMostLines>(slide.line_count, [&](auto lines) SW_LAMBDA {
    with_constant<2>(slide.stride, [&](auto stride) SW_LAMBDA {
      switch (slide.finish.clamp) {
        case Clamp::none: return roll_row<lines, stride, Clamp::none>(slide);
        case Clamp::keeping_nan: return roll_row<lines, stride, Clamp::keeping_nan>(slide);
        case Clamp::range: return roll_row<lines, stride, Clamp::range>(slide);
      }
    });
  });
}

/// Lines beyond the registers' room are added to what the earlier ones stored.
[[maybe_unused]] void roll(const Slide& whole) {
  Slide slide = whole;
  for (int64_t left = whole.line_count; left > 0; left -= kMostLines) {
    slide.line_count = min<int64_t>(left, kMostLines);
    slide.finish.clamp = left > kMostLines ? Clamp::none : whole.finish.clamp;
    roll_lines(slide);
    slide.lines += slide.line_count;
    slide.finish.bias = slide.upcoming_src = nullptr;
    slide.finish.addend = slide.dst;
    slide.finish.addend_scale = 1;
  }
}

}  // namespace

constinit const RollingKernels SW_ISA::rolling_kernels{kIsa.has_fma && kRegisters == 16 ? roll : nullptr};

}  // namespace stridewise::impl::convolution
