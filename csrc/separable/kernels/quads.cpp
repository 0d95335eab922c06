#include "separable/kernels/quads.hpp"

#include "simd/simd.hpp"

#if defined(__AVX512F__)

namespace stridewise::impl::separable {
namespace {

using namespace simd;
using Bytes = Vec<uint8_t>;

constexpr int kSide = kLanes<int32_t>;

/// A vector's worth of a row is 16 pixels, with a quad in each quarter; or 64 pixels of one channel.
template <int Channels>
constexpr int kPixels = Channels == 1 ? 64 : 16;
template <int Channels>
constexpr int kWordsPerQuad = Channels == 1 ? 1 : 4;

/// Makes each word hold one channel of a quad.
template <int Channels>
SW_INLINE Ints split_channels(Bytes pixels) {
  if constexpr (Channels == 1) return bits_as<Ints>(pixels);
  const Ints words = bits_as<Ints>(pixels);
  const auto quads =
      bits_as<Bytes>(shuffle(words, words, [](int l) { return l / 4 * Channels + l % 4 % Channels; }));
  return bits_as<Ints>(
      shuffle(quads, quads, [](int l) { return l / 16 * 16 + l % 4 * Channels + l % 16 / 4 % Channels; }));
}

/// Packs words that each hold a pixel.
template <int Channels>
SW_INLINE Bytes join_channels(Ints pixels) {
  const auto bytes = bits_as<Bytes>(pixels);
  const auto quads = bits_as<Ints>(shuffle(
      bytes, bytes, [](int l) { return l / 16 * 16 + l % 16 / Channels % 4 * 4 + l % 16 % Channels; }));
  return bits_as<Bytes>(shuffle(quads, quads, [](int l) { return l / Channels % 4 * 4 + l % Channels; }));
}

template <int Channels>
SW_INLINE Ints weigh_pixel(const Ints* quads, int count, const int32_t* weights, int shift) {
  Ints sums[Channels][kDigits] = {};
  SW_UNROLL for (auto& digits : sums) digits[0] = splat(1 << shift >> 1);
  for (; count > 0; --count, quads += kWordsPerQuad<Channels>, weights += kDigits) {
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Ints x = in_register(quads[c]);
      SW_UNROLL for (int d = 0; d < kDigits; ++d) sums[c][d] =
          add_byte_quads(sums[c][d], x, splat(weights[d]));
    }
  }
  Ints values[4] = {};
  SW_UNROLL for (int c = 0; c < Channels; ++c) values[c] =
      (sums[c][0] + (sums[c][1] + sums[c][2] * 256) * 256) >> shift;
  return saturate_to_pixels(values);
}

template <int Channels>
void weigh_rows(const Pass& given) {
  const Pass pass = given;
  const int64_t first_pixel = pass.origin / 4 * 4, end_pixel = pass.origin + pass.inputs;
  Ints* const columns = static_cast<Ints*>(pass.scratch);
  for (int64_t row = 0; row < pass.rows; row += kSide) {
    const int rows = static_cast<int>(min<int64_t>(pass.rows - row, kSide));
    int64_t turned = first_pixel;
    for (int64_t begin = 0; begin < pass.outputs; begin += kSide) {
      const int outputs = static_cast<int>(min<int64_t>(pass.outputs - begin, kSide));
      Ints results[kSide];
      for (int i = 0; i < outputs; ++i) {
        const int64_t quad = pass.first[begin + i], count = pass.count[begin + i];
        for (; turned < (quad + count) * 4; turned += kPixels<Channels>) {
          const auto lane = [&](int64_t pixel) {
            return static_cast<int>(clamp<int64_t>(pixel - turned, 0, kPixels<Channels>)) * Channels;
          };
          const Span present = lanes_between(lane(pass.origin), lane(end_pixel));
          const uint8_t* from =
              static_cast<const uint8_t*>(pass.src) + row * pass.src_row + (turned - pass.origin) * Channels;
          Ints square[kSide];
          SW_UNROLL for (int r = 0; r < kSide; ++r) {
            square[r] = split_channels<Channels>(load(from, present));
            prefetch(from + 256);
            from = opaque(r + 1 < rows ? from + pass.src_row : from);
          }
          transpose(square);
          Ints* to = columns + (turned - first_pixel) / 4 * kWordsPerQuad<Channels>;
          SW_UNROLL for (int w = 0; w < kSide; ++w) {
            if (w % kWordsPerQuad<Channels> < Channels) to[w] = square[w];
          }
        }
        results[i] = weigh_pixel<Channels>(
            columns + (quad - first_pixel / 4) * kWordsPerQuad<Channels>, static_cast<int>(count),
            static_cast<const int32_t*>(pass.weights) + pass.weights_at[begin + i], pass.rounding.shift);
      }
      Ints square[kSide];
      SW_UNROLL for (int i = 0; i < kSide; ++i) square[i] = results[min(i, outputs - 1)];
      transpose(square);
      uint8_t* to = static_cast<uint8_t*>(pass.dst) + row * pass.dst_row + begin * Channels;
      SW_UNROLL for (int r = 0; r < kSide; ++r, to = opaque(to + pass.dst_row)) {
        if (r < rows) store(to, join_channels<Channels>(square[r]), first_lanes(outputs * Channels));
      }
    }
  }
}

}  // namespace

void weigh_quads(const Pass& pass) {
  with_constant<4>(pass.inner, [&](auto channels) { weigh_rows<channels>(pass); });
}

}  // namespace stridewise::impl::separable

#endif
