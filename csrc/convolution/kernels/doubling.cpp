// The lanes are channels. The registers hold the nine weights and a square of four source pixels, which make
// a square of four results. Phase by phase, a store would have only one to four products.
#include "convolution/kernels/doubling.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

void make_two_rows(const DoublingArgs& given) {
  constexpr int kStep = kLanes<float>;
  const DoublingArgs args = given;
  // Two narrow vectors fill a cache line, which might be gone before a later strip came for its other half.
  for_each_group<kStep, kBytes == 32 ? 2 : 1>(args.channels, [&](int64_t channel, auto vectors,
                                                                 auto last) SW_LAMBDA {
    using Pixel = Floats[vectors];
    const auto each = [&](auto&& body) SW_LAMBDA { in_group<vectors>(last, body); };
    Floats w[vectors][3][3];
    SW_UNROLL for (int n = 0; n < 9; ++n) SW_UNROLL for (int v = 0; v < vectors.value; ++v)
        w[v][n / 3][n % 3] =
            load(args.weights[n / 3][n % 3] + (channel / kStep + v) * args.weight_steps[n / 3][n % 3]);
    const auto read = [&](Pixel& to, int row, int64_t x) SW_LAMBDA {
      each([&](int v, auto) SW_LAMBDA { to[v] = Floats{}; });
      if (!args.src[row] || static_cast<uint64_t>(x) >= static_cast<uint64_t>(args.inputs)) return;
      const float* const from = args.src[row] + x * args.src_step + channel;
      if (row == 1) prefetch<Into::l1>(from + 16);
      each([&](int v, auto part) SW_LAMBDA { to[v] = load(from + v * kStep, part); });
    };
    const auto write = [&](int row, int64_t position, auto&& sum) SW_LAMBDA {
      if (!args.dst[row]) return;
      float* const to = args.dst[row] + (position - args.begin) * args.dst_step + channel;
      each([&](int v, auto part) SW_LAMBDA { store(to + v * kStep, sum(v), part); });
      prefetch<Into::l1>(to + 16);
    };
    int64_t x = args.begin / 2;
    Pixel above_left, left, above, here;
    const int64_t before = 2 * x == args.begin ? x - 1 : -1;  // An odd position does not need it.
    read(above_left, 0, before), read(left, 1, before);
    for (; 2 * x < args.end; ++x) {
      read(above, 0, x), read(here, 1, x);
      if (2 * x >= args.begin) {
        write(0, 2 * x, [&](int v) SW_LAMBDA {
          return fma(above_left[v], w[v][2][2], above[v] * w[v][2][0]) +
                 fma(left[v], w[v][0][2], here[v] * w[v][0][0]);
        });
        write(1, 2 * x, [&](int v) SW_LAMBDA { return fma(left[v], w[v][1][2], here[v] * w[v][1][0]); });
      }
      if (2 * x + 1 < args.end) {
        write(0, 2 * x + 1, [&](int v) SW_LAMBDA { return fma(above[v], w[v][2][1], here[v] * w[v][0][1]); });
        write(1, 2 * x + 1, [&](int v) SW_LAMBDA { return here[v] * w[v][1][1]; });
      }
      each([&](int v, auto) SW_LAMBDA { above_left[v] = above[v], left[v] = here[v]; });
    }
  });
}

}  // namespace

constinit const DoublingKernel SW_ISA::doubling_kernel = make_two_rows;

}  // namespace stridewise::impl::convolution
