// The weight gradient of groups of one input, with channels in the lanes. `correlate` keeps the sums of up to
// 9 taps in registers, and walks the pixels. `correlate_3x3` takes four pixels at a time, whose windows share
// their loads.
#include "convolution/kernels/thin_lanes.hpp"

namespace stridewise::impl::convolution {
namespace {

template <class T, ThinLanes L, int Lines, class Which>
void correlate_lines(const CorrelateArgs& given, const ThinLine* lines, Which src_part) {
  const CorrelateArgs c = given;
  const Part gradient_part = first_lanes(c.gradient_lanes);
  const int64_t src_step = c.src_step, gradient_step = c.gradient_step;
  Vec<T> sums[Lines];
  const Ints index = L == ThinLanes::groups ? load(c.index) : Ints{};
  int64_t offsets[Lines], prefetched = 0;
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    sums[l] = Vec<T>{};
    offsets[l] = lines[l].src;
  }
  for (int64_t row = 0; row < c.rows; ++row) {
    const T* src = static_cast<const T*>(c.src) + row * c.src_row;
    const T* gradient = static_cast<const T*>(c.gradient) + row * c.gradient_row;
    for (int64_t step = c.steps; step > 0; --step, src = opaque(src + src_step), gradient += gradient_step) {
      if (c.prefetch_src) {
        prefetch(c.prefetch_src + prefetched);
        prefetch(c.prefetch_gradient + prefetched);
        prefetched += 64;
      }
      const Vec<T> g =
          (L == ThinLanes::channels && std::is_same_v<Which, Whole>) || c.gradient_lanes == kLanes<T>
              ? load(gradient)
              : load(gradient, gradient_part);
      SW_UNROLL for (int l = 0; l < Lines; ++l) sums[l] =
          fma(load_source<L>(src + offsets[l], src_part, index), g, sums[l]);
    }
  }
  SW_UNROLL for (int l = 0; l < Lines; ++l) {
    T* to = static_cast<T*>(c.sums) + lines[l].weights;
    store(to, load(to) + sums[l]);
  }
}

template <class T>
void correlate(const CorrelateArgs& c) {
  with_channel_lanes<T>(c.lanes, [&](auto lanes) SW_LAMBDA {
    const auto add_all = [&](auto part) SW_LAMBDA {
      for (int64_t done = 0; done < c.line_count;) {
        const auto take = [&](auto count) SW_LAMBDA {
          for (; done + count <= c.line_count; done += count)
            correlate_lines<T, lanes, count>(c, c.lines + done, part);
        };
        if constexpr (kIsWorthCode) take(std::integral_constant<int, 9>{});
        take(std::integral_constant<int, 4>{});
        if constexpr (kIsWorthCode) take(std::integral_constant<int, 3>{});
        take(std::integral_constant<int, 1>{});
      }
    };
    // A Zen 5 fetches nothing ahead of masked loads.
    if constexpr (kIsa.has_masks && lanes == ThinLanes::channels && std::is_same_v<T, float>) {
      if (c.src_lanes == kLanes<T>) return add_all(Whole{});
    }
    with_lanes<T>(first_lanes(c.src_lanes), add_all);
  });
}

/// A lone tap leaves the registers to several vectors of channels.
void correlate_one_tap(const CorrelateArgs& given) {
  constexpr int kStep = kLanes<float>;
  const CorrelateArgs c = given;
  for_each_group<kStep, 4>(c.src_lanes, [&](int64_t channel, auto vectors, auto last) SW_LAMBDA {
    auto* const to = static_cast<float*>(c.sums) + channel;
    Floats sums[vectors];
    SW_UNROLL for (Floats& sum : sums) sum = Floats{};
    for (int64_t row = 0; row < c.rows; ++row) {
      const float *src = static_cast<const float*>(c.src) + row * c.src_row + channel,
                  *gradient = static_cast<const float*>(c.gradient) + row * c.gradient_row + channel;
      for (int64_t left = c.steps; left > 0; --left, src += c.src_step, gradient += c.gradient_step) {
        in_group<vectors>(last, [&](int v, auto part) SW_LAMBDA {
          sums[v] = fma(load(src + v * kStep, part), load(gradient + v * kStep, part), sums[v]);
        });
      }
    }
    SW_UNROLL for (int v = 0; v < vectors.value; ++v) store(to + v * kStep, load(to + v * kStep) + sums[v]);
  });
}

/// Adds `count` interior pixels at a stride of 2, and moves the pointers past them.
SW_INLINE void add_interior_pixels(Floats (&sums)[3][3], const float* (&lines)[3], const float*& gradient,
                                   int64_t count, int64_t src_step, int64_t gradient_step, auto part) {
  int64_t at = 0;
  Floats x[3];
  SW_UNROLL for (int l = 0; l < 3; ++l) x[l] = load(lines[l], part);
  _Pragma("GCC unroll 2") for (; count > 0; --count, gradient += gradient_step) {
    const Floats g = in_register(load(gradient, part));
    SW_UNROLL for (int t = 0; t < 3; ++t) {
      if (t > 0) at = opaque(at + src_step);
      SW_UNROLL for (int l = 0; l < 3; ++l) {
        if (t > 0) x[l] = in_register(load(lines[l] + at, part));
        sums[l][t] = fma_in_place(x[l], g, sums[l][t]);
      }
    }
  }
  SW_UNROLL for (auto& line : lines) line += at;
}

/// One vector of channels.
template <int Stride, class Which>
[[gnu::noinline]] void correlate_3x3_vector(const Correlate3x3Args& c, int64_t channel, Which part) {
  alignas(kBytes) static constexpr float kZeros[kLanes<float>] = {};
  const int64_t gradient_step = c.gradient_step;
  const auto inputs = static_cast<uint64_t>(c.width.inputs);
  Floats sums[3][3];
  SW_UNROLL for (auto& line : sums) SW_UNROLL for (Floats& sum : line) sum = Floats{};
  int64_t prefetched = channel * c.rows * c.columns * int64_t{sizeof(float)};
  const int64_t src_step = c.src_step, line_step = c.height.step * c.src_row,
                row_step = c.height.stride * c.src_row;
  const float* top = c.src + channel + c.height.position * c.src_row + c.width.position * src_step;
  const float* gradient_row = c.gradient + channel;
  for (int64_t rows = c.rows, y = c.height.position; rows > 0; --rows, y += c.height.stride) {
    const float* lines[] = {top, top + line_step, top + 2 * line_step};
    int64_t steps[] = {src_step, src_step, src_step};
    if (y < 0 || y + 2 * c.height.step >= c.height.inputs) [[unlikely]] {
      SW_UNROLL for (int l = 0; l < 3; ++l) {
        if (const int64_t at = y + l * c.height.step; at < 0 || at >= c.height.inputs)
          lines[l] = kZeros, steps[l] = 0;
      }
    }
    const float* gradient = gradient_row;
    top += row_step, gradient_row += c.gradient_row;
    int64_t column = c.width.position, left = c.columns;
    const auto add = [&]<int Pixels>(std::integral_constant<int, Pixels>) SW_LAMBDA {
      Floats g[Pixels];
      SW_UNROLL for (Floats& each : g) {
        each = in_register(load(gradient, part));
        // Hardware prefetchers miss this strided walk, so prefetch the next vector of channels.
        if constexpr (kBytes >= 64) prefetch<Into::l1>(gradient + kLanes<float>);
        gradient = opaque(gradient + gradient_step);
      }
      const float* from[] = {lines[0], lines[1], lines[2]};
      SW_UNROLL for (int i = 0; i < (Pixels - 1) * Stride + 3; ++i) {
        Floats x[3] = {};
        if (static_cast<uint64_t>(column + i) < inputs) [[likely]] {
          SW_UNROLL for (int l = 0; l < 3; ++l) x[l] = in_register(load(from[l], part));
          SW_UNROLL for (int l = 3 - Stride; l < 3; ++l) {
            if (kBytes >= 64 && i >= 3 - Stride) prefetch<Into::l1>(from[l] + kLanes<float>);
          }
        }
        SW_UNROLL for (int l = 0; l < 3; ++l) {
          if (i == Pixels * Stride) lines[l] = from[l];
          from[l] = opaque(from[l] + steps[l]);
          SW_UNROLL for (int t = 0; t < 3; ++t) {
            if (const int start = i - t; start >= 0 && start % Stride == 0 && start / Stride < Pixels)
              sums[l][t] = fma_in_place(x[l], g[start / Stride], sums[l][t]);
          }
        }
      }
      column += Pixels * Stride, left -= Pixels;
      if (!c.prefetch_src) return;
      prefetch_past<Pixels * kBytes * Stride * Stride>(c.prefetch_src, prefetched * Stride * Stride);
      prefetch_past<Pixels * kBytes>(c.prefetch_gradient, prefetched);
      prefetched += Pixels * kBytes;
    };
    // At a stride of 2, the tests and prefetches outnumber the products. Interior pixels skip them.
    if (Stride == 2 && kIsa.has_masks && !c.prefetch_src && steps[0] != 0 && steps[1] != 0 && steps[2] != 0) {
      while (column < 0 && left > 0) add(std::integral_constant<int, 1>{});
      const int64_t count = min(left, (c.width.inputs - column - 1) / 2);
      if (count > 0)
        add_interior_pixels(sums, lines, gradient, count, src_step, gradient_step, part), column += 2 * count,
            left -= count;
    }
    while (left >= 4) add(std::integral_constant<int, 4>{});
    if (left > 0) with_constant<3>(left, add);
  }
  float* to = c.sums + channel / kLanes<float> * c.sums_step;
  SW_UNROLL for (int tap = 0; tap < 9; ++tap, to += kLanes<float>)
      store(to, load(to) + sums[tap / 3][tap % 3]);
}

template <Isa Target = Isa::SW_ISA>
void correlate_3x3(const Correlate3x3Args& c) {
  if constexpr (Target != Isa::portable) {
    with_constant<2>(c.width.stride, [&](auto stride) SW_LAMBDA {
      // Even where masks exist, a masked load may compete with the FMAs for a port.
      for_each_vector<kLanes<float>>(c.channels, [&](int64_t channel, auto part) SW_LAMBDA {
        correlate_3x3_vector<stride>(c, channel, part);
      });
    });
  }
}

}  // namespace

constinit const CorrelateKernels SW_ISA::correlate_kernels{correlate<float>, correlate<double>,
                                                           correlate_one_tap, correlate_3x3<>};

}  // namespace stridewise::impl::convolution
