// Pillow's sums along rows of bytes, with VNNI. Sixteen rows are transposed, so that a lane belongs to a row
// and holds one channel of four neighbouring pixels. A weight has three 8-bit digits, and is the same in
// every lane.
#include "simd/simd.hpp"
#include "window/kernels/pass.hpp"

namespace stridewise::impl::window {
namespace {

using namespace simd;
using Bytes = Vec<uint8_t>;

constexpr int kSide = kLanes<int32_t>, kDigits = 3;

/// A vector's worth of a row has a quad of pixels in each quarter, or in each word if they have one channel.
template <int Channels>
[[maybe_unused]] constexpr int kWordsPerQuad = Channels == 1 ? 1 : 4;
template <int Channels>
[[maybe_unused]] constexpr int kPixels = kBytes / kWordsPerQuad<Channels>;

/// Makes each word hold one channel of a quad.
template <int Channels>
SW_INLINE Ints split_channels(Bytes pixels) {
  const Ints words = bits_as<Ints>(pixels);
  if constexpr (Channels == 1) return words;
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

/// One output of every row, as a word of up to four bytes.
template <int Channels, class Words>
SW_INLINE Ints weigh_pixel(const Words* quads, const Taps& taps, int64_t output, const Rounding& rounding) {
  Words sums[Channels][kDigits] = {};
  SW_UNROLL for (auto& digits : sums) digits[kDigits - 1] = splat(rounding.bias);
  const int32_t* weights = static_cast<const int32_t*>(taps.weights) + taps.weights_at[output];
  for (int count = taps.count[output]; count > 0; --count, quads += kWordsPerQuad<Channels>, ++weights) {
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Words x = in_register(quads[c]);
      SW_UNROLL for (int d = 0; d < kDigits; ++d) sums[c][d] =
          add_byte_quads(sums[c][d], x, splat(weights[d * taps.digit_stride]));
    }
  }
  Ints values[4] = {};
  SW_UNROLL for (int c = 0; c < Channels; ++c) values[c] =
      (sums[c][2] + (sums[c][1] + sums[c][0] * 256) * 256) >> rounding.shift;
  const Bytes bytes =
      pack_to_bytes(pack_to_shorts(values[0], values[1]), pack_to_shorts(values[2], values[3]));
  return bits_as<Ints>(shuffle(bytes, bytes, [](int l) { return l / 16 * 16 + l % 4 * 4 + l % 16 / 4; }));
}

template <int Channels>
void across_rows(const PassArgs& args) {
  const Planes planes = args.planes;
  const Taps taps = args.taps;
  const Rounding rounding = args.rounding;
  const int64_t length = args.chunks.src_length;
  auto* const columns = static_cast<Ints*>(args.scratch);
  for (int64_t row = 0; row < planes.count; row += kSide) {
    const int rows = static_cast<int>(min<int64_t>(planes.count - row, kSide));
    for (int64_t begin = 0, transposed = 0; begin < taps.outputs; begin += kSide) {
      const int outputs = static_cast<int>(min<int64_t>(taps.outputs - begin, kSide));
      Ints results[kSide], square[kSide];
      for (int i = 0; i < outputs; ++i) {
        const int64_t quad = taps.first[begin + i];
        // Columns are transposed just before they are needed, while they are in L1.
        for (; transposed < (quad + taps.count[begin + i]) * 4; transposed += kPixels<Channels>) {
          const Part present =
              lanes_of<uint8_t>(min<int64_t>(length - transposed * Channels, kPixels<Channels> * Channels));
          const uint8_t* from =
              static_cast<const uint8_t*>(planes.src) + row * planes.src_stride + transposed * Channels;
          SW_UNROLL for (int r = 0; r < kSide; ++r) {
            square[r] = split_channels<Channels>(load(from, present));
            prefetch(from + 256);
            from = opaque(r + 1 < rows ? from + planes.src_stride : from);
          }
          transpose(square);
          SW_UNROLL for (int w = 0; w < kSide; ++w) {
            if (w % kWordsPerQuad<Channels> < Channels)
              columns[transposed / 4 * kWordsPerQuad<Channels> + w] = square[w];
          }
        }
        results[i] =
            weigh_pixel<Channels>(columns + quad * kWordsPerQuad<Channels>, taps, begin + i, rounding);
      }
      SW_UNROLL for (int i = 0; i < kSide; ++i) square[i] = results[min(i, outputs - 1)];
      transpose(square);
      uint8_t* to = static_cast<uint8_t*>(planes.dst) + row * planes.dst_stride + begin * Channels;
      SW_UNROLL for (int r = 0; r < kSide; ++r, to = opaque(to + planes.dst_stride)) {
        if (r < rows) store(to, join_channels<Channels>(square[r]), first_lanes(outputs * Channels));
      }
    }
  }
}

template <int Most>
void for_any_channels(const PassArgs& args) {
  with_constant<Most>(args.length, [&](auto channels) SW_LAMBDA { across_rows<channels>(args); });
}

template <bool Exists = kIsa.may_have_extras>
KernelFunction find(const Signature& signature) {
  if constexpr (Exists) {
    if (signature.digits == kDigits) return for_any_channels < Exists ? 4 : 1 > ;
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::across_rows_kernels{find<>};

}  // namespace stridewise::impl::window
