// The lanes are channels. The registers hold up to 2 x 2 source pixels, which make a stride's worth of
// results. Each product loads its weight, which costs less than storing a phase at a time, with gaps.
#include "convolution/kernels/all_phases.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

template <int Lines>
void make_row(const AllPhasesArgs& given) {
  constexpr int kStep = kLanes<float>, kGroup = kRegisters / 8;
  const AllPhasesArgs args = given;
  const int64_t stride = args.stride, to_left = stride * args.weights_step, first_x = args.begin / stride;
  // The phases before these have two taps in a line, or at least one.
  const int64_t with_two = args.taps - stride, with_one = args.lines > 0 ? min(args.taps, stride) : 0;
  for_each_group<kStep, kGroup>(args.channels, [&](int64_t channel, auto vectors, auto last) SW_LAMBDA {
    using Pixel = Floats[vectors];
    const auto each = [&](auto&& body) SW_LAMBDA { in_group<vectors>(last, body); };
    Pixel bias, own[Lines], left[Lines];
    each([&](int v, auto part)
             SW_LAMBDA { bias[v] = args.bias ? load(args.bias + channel + v * kStep, part) : Floats{}; });
    const auto read = [&](Pixel(&column)[Lines], int64_t x, bool is_used) SW_LAMBDA {
      SW_UNROLL for (int l = 0; l < Lines; ++l) each([&](int v, auto) SW_LAMBDA { column[l][v] = Floats{}; });
      if (!is_used || static_cast<uint64_t>(x) >= static_cast<uint64_t>(args.inputs)) return;
      SW_UNROLL for (int l = 0; l < Lines; ++l) {
        const float* const from = args.src + l * args.src_line + x * args.src_step + channel;
        each([&](int v, auto part) SW_LAMBDA { column[l][v] = load(from + v * kStep, part); });
      }
    };
    float* dst = args.dst + channel;
    int64_t phase = args.begin - first_x * stride;
    // Only the box's source may be staged, so pixels that no result needs are skipped.
    read(left, first_x - 1, phase < with_two && with_one > 0);
    for (int64_t x = first_x, rest = args.end - x * stride; rest > 0; ++x, rest -= stride, phase = 0) {
      read(own, x, phase < with_one);
      const float* weights = args.weights + phase * args.weights_step + channel;
      const auto write_until = [&](int64_t end, int columns) SW_LAMBDA {
        for (; phase < min(end, rest); ++phase, dst += args.dst_step, weights += args.weights_step) {
          each([&](int v, auto part) SW_LAMBDA {
            Floats sum = bias[v];
            SW_UNROLL for (int l = 0; l < Lines; ++l) {
              const float* const of_line = weights + l * args.weights_line + v * kStep;
              if (columns > 0) sum = fma(own[l][v], load(of_line), sum);
              if (columns > 1) sum = fma(left[l][v], load(of_line + to_left), sum);
            }
            store(dst + v * kStep, sum, part);
          });
        }
      };
      write_until(min(with_two, with_one), 2), write_until(with_one, 1), write_until(stride, 0);
      SW_UNROLL for (int l = 0; l < Lines; ++l) each([&](int v, auto) SW_LAMBDA { left[l][v] = own[l][v]; });
    }
  });
}

template <bool Exists = kIsa.specialises>
void all_phases(const AllPhasesArgs& args) {
  if constexpr (Exists) args.lines == 2 ? make_row<2>(args) : make_row<1>(args);
}

}  // namespace

constinit const AllPhasesKernel SW_ISA::all_phases_kernel = all_phases<>;

}  // namespace stridewise::impl::convolution
