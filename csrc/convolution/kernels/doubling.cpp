// The lanes are channels. The registers hold the weights and a square of four source pixels, which make
// a square of four results. Phase by phase, a store would have only one to four products.
#include "convolution/kernels/doubling.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

template <int Taps>
void make_two_rows(const DoublingArgs& given) {
  constexpr int kStep = kLanes<float>;
  const DoublingArgs args = given;
  const auto make_strip = [&](int64_t channel, auto vectors, auto last) SW_LAMBDA {
    using Pixel = Floats[vectors];
    const auto each = [&](auto&& body) SW_LAMBDA { in_group<vectors>(last, body); };
    Pixel w[Taps][Taps], bias;
    // Adding -0 changes nothing.
    each([&](int v, auto part) SW_LAMBDA {
      bias[v] = args.bias ? load(args.bias + channel + v * kStep, part) : splat(-0.0F);
      SW_UNROLL for (int n = 0; n < Taps * Taps; ++n) w[n / Taps][n % Taps][v] = load(
          args.weights[n / Taps][n % Taps] + (channel / kStep + v) * args.weight_steps[n / Taps][n % Taps]);
    });
    const auto read = [&](Pixel& to, int row, int64_t x) SW_LAMBDA {
      each([&](int v, auto) SW_LAMBDA { to[v] = Floats{}; });
      if (!args.src[row] || static_cast<uint64_t>(x) >= static_cast<uint64_t>(args.inputs)) return;
      const float* const from = args.src[row] + x * args.src_step + channel;
      if (row == 1) prefetch<Into::l1>(from + 16);
      each([&](int v, auto part) SW_LAMBDA { to[v] = load(from + v * kStep, part); });
    };
    // The pixel at hand, then those to its left and above.
    Pixel square[2][2];
    const auto write = [&](int64_t x, int column) SW_LAMBDA {
      SW_UNROLL for (int row = 0; row < 2; ++row) {
        if (!args.dst[row]) continue;
        float* const to = args.dst[row] + (2 * x + column - args.begin) * args.dst_step + channel;
        each([&](int v, auto part) SW_LAMBDA {
          Floats sum = fma(square[0][0][v], w[row][column][v], bias[v]);
          if (column + 2 < Taps) sum = fma(square[0][1][v], w[row][column + 2][v], sum);
          if (row + 2 < Taps && column + 2 < Taps) {
            sum += fma(square[1][1][v], w[row + 2][column + 2][v], square[1][0][v] * w[row + 2][column][v]);
          } else if (row + 2 < Taps) {
            sum = fma(square[1][0][v], w[row + 2][column][v], sum);
          }
          store(to + v * kStep, sum, part);
        });
        prefetch<Into::l1>(to + 16);
      }
    };
    const auto read_column = [&](int column, int64_t x) SW_LAMBDA {
      read(square[0][column], 1, x);
      if constexpr (Taps > 2) read(square[1][column], 0, x);
    };
    int64_t x = args.begin / 2;
    // Only the box's source may be staged, so pixels that no result needs are skipped.
    if constexpr (Taps > 2) read_column(1, args.begin % 2 + 2 < Taps ? x - 1 : -1);
    for (; 2 * x < args.end; ++x) {
      read_column(0, x);
      if (2 * x >= args.begin) write(x, 0);
      if (2 * x + 1 < args.end) write(x, 1);
      if constexpr (Taps > 2)
        each([&](int v, auto) SW_LAMBDA { SW_UNROLL for (auto& row : square) row[1][v] = row[0][v]; });
    }
  };
  // Without masks, a part is quick only if its size is a constant.
  if (!kIsa.has_masks && args.channels == kStep / 2)
    return make_strip(0, std::integral_constant<int, 1>{}, first_lanes(kStep / 2));
  // Two narrow vectors fill a cache line, which might be gone before a later strip came for its other half.
  for_each_group<kStep, kBytes == 32 ? 2 : 1>(args.channels, make_strip);
}

template <bool Exists = kIsa.narrowest_masked_load <= 4>
void doubling(const DoublingArgs& args) {
  // Only rolling plans come here, which need masked loads.
  if constexpr (Exists)
    with_constant<3>(args.taps - 1, [&](auto more) SW_LAMBDA { make_two_rows<more + 1>(args); });
}

}  // namespace

constinit const DoublingKernel SW_ISA::doubling_kernel = doubling<>;

}  // namespace stridewise::impl::convolution
