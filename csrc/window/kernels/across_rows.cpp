// Sums along rows of bytes that give bytes, as Pillow's do. A square of rows is transposed, so that a lane
// belongs to a row and a weight is the same in every lane. A lane holds one channel of two neighbouring
// pixels, or of four where VNNI can take weights as three 8-bit digits.
#include "window/kernels/fixed_point.hpp"

namespace stridewise::impl::window {
namespace {

constexpr int kSide = kLanes<int32_t>;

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

/// Makes the first (0) or last (1) two bytes of each word its two halves.
template <int Which>
SW_INLINE Ints widen_pair(Ints quads) {
  const auto bytes = bits_as<Bytes>(quads);
  return bits_as<Ints>(shuffle(bytes, bytes, [](int l) { return l / 4 * 4 + 2 * Which + l % 4 / 2; })) &
         0x00ff00ff;
}

/// One output of every row, as a word of up to four bytes.
template <int Channels, int Count, class Words>
SW_INLINE Ints weigh_pixel(const FixedPoint<uint8_t, Count, false>& format, const Words* columns,
                           const Taps& taps, int64_t output) {
  Digits<Count> sums[Channels];
  SW_UNROLL for (auto& digits : sums) digits =
      Digits<Count>::from([&](int d) SW_LAMBDA { return d == (Count == 3 ? 2 : 0) ? format.bias : Ints{}; });
  const int32_t* weights = static_cast<const int32_t*>(taps.weights) + taps.weights_at[output];
  for (int count = taps.count[output]; count > 0; --count, columns += kWordsPerQuad<Channels>, ++weights) {
    const auto digits =
        Digits<Count>::from([&](int d) SW_LAMBDA { return splat(weights[d * taps.digit_stride]); });
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Words x = in_register(columns[c]);
      if constexpr (Count == 3) {
        SW_UNROLL for (int d = 0; d < Count; ++d) sums[c].of[d] =
            add_byte_quads(sums[c].of[d], x, digits.of[d]);
      } else {
        sums[c] = format.join(sums[c], x, digits);
      }
    }
  }
  Ints values[4] = {};
  SW_UNROLL for (int c = 0; c < Channels; ++c) {
    if constexpr (Count == 3) sums[c].of[0] = sums[c].of[2] + (sums[c].of[1] + sums[c].of[0] * 256) * 256;
    values[c] = format.rounded(sums[c]);
  }
  const Bytes bytes =
      pack_to_bytes(pack_to_shorts(values[0], values[1]), pack_to_shorts(values[2], values[3]));
  return bits_as<Ints>(shuffle(bytes, bytes, [](int l) { return l / 16 * 16 + l % 4 * 4 + l % 16 / 4; }));
}

template <int Channels, int Count>
void across_rows(const PassArgs& args) {
  constexpr int kInLane = Count == 3 ? 4 : 2, kWords = kWordsPerQuad<Channels>;
  const Planes planes = args.planes;
  const Taps taps = args.taps;
  const FixedPoint<uint8_t, Count, false> format(args);
  const int64_t length = args.chunks.src_length;
  auto* const columns = static_cast<Ints*>(args.scratch);
  for (int64_t row = 0; row < planes.count; row += kSide) {
    const int rows = static_cast<int>(min<int64_t>(planes.count - row, kSide));
    for (int64_t begin = 0, transposed = 0; begin < taps.outputs; begin += kSide) {
      const int outputs = static_cast<int>(min<int64_t>(taps.outputs - begin, kSide));
      Ints results[kSide], square[kSide];
      for (int i = 0; i < outputs; ++i) {
        const int64_t first = taps.first[begin + i];
        // Columns are transposed just before they are needed, while they are in L1.
        for (; transposed < (first + taps.count[begin + i]) * kInLane; transposed += kPixels<Channels>) {
          const uint8_t* from =
              static_cast<const uint8_t*>(planes.src) + row * planes.src_stride + transposed * Channels;
          with_lanes<uint8_t>(lanes_of<uint8_t>(length - transposed * Channels), [&](auto present) SW_LAMBDA {
            SW_UNROLL for (int r = 0; r < kSide; ++r) {
              square[r] = split_channels<Channels>(load(from, present));
              prefetch(from + 256);
              from = opaque(r + 1 < rows ? from + planes.src_stride : from);
            }
          });
          transpose(square);
          SW_UNROLL for (int w = 0; w < kSide; ++w) {
            if (w % kWords >= Channels) continue;
            Ints* const to = columns + (transposed + w / kWords * 4) / kInLane * kWords + w % kWords;
            to[0] = Count == 3 ? square[w] : widen_pair<0>(square[w]);
            if (Count != 3) to[kWords] = widen_pair<1>(square[w]);
          }
        }
        results[i] = weigh_pixel<Channels>(format, columns + first * kWords, taps, begin + i);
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

template <int Count>
void for_any_channels(const PassArgs& args) {
  with_constant<4>(args.length, [&](auto channels) SW_LAMBDA { across_rows<channels, Count>(args); });
}

template <int Most = kIsa.may_have_extras ? 3
                     : kIsa.has_fma       ? 2
                                          : 0>
KernelFunction find(const Signature& signature) {
  if constexpr (Most > 0) {
    if (signature.reduction != Reduction::fixed_sum || signature.reads != data_type::u8 ||
        signature.writes != data_type::u8)
      return nullptr;
    return signature.digits == Most ? for_any_channels<Most> : find<Most - 1>(signature);
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::across_rows_kernels{find<>};

}  // namespace stridewise::impl::window
