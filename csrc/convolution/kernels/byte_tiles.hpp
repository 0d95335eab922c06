// The tile of `by_pixel` for bytes, which are never widened. VNNI sums the four products of each lane, so
// weights that keep one byte of each lane pick out every fourth channel:
//
//   source     c0 c1 c2 c3 | c4 c5 c6 c7
//   weights     0 w1  0  0 |  0 w5  0  0     -> sums[1] = c1 * w1 | c5 * w5
//
// AVX2 multiplies every other channel into 16 bits. Until the end, sums[0] and sums[1] then include sums[2]
// and sums[3], which saves picking out the low halves.
#pragma once

#include "convolution/kernels/pixel_taps.hpp"
#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

/// What a vector of channels needs, in the order of its sums. Its weights follow, a vector for each tap.
struct ByteBlock {
  Floats scales[4], shifts[4];
  /// Minus the zero points' share of the sums, for the taps at hand.
  Ints starts[4];
  Ints zero_points;

  SW_INLINE static ByteBlock& of(const ByPixelArgs& args, int64_t channel) {
    const int64_t bytes = byte_block_bytes(Isa::SW_ISA, args.weights_per_vector);
    return *reinterpret_cast<ByteBlock*>(args.byte_blocks + channel / kBytes * bytes);
  }
  /// `offset` is that of a tap's weights in f32.
  SW_INLINE int32_t* weights(int64_t offset) { return reinterpret_cast<int32_t*>(this + 1) + offset; }
};

/// Signed bytes become unsigned, with a zero point that is 128 higher.
SW_INLINE Ints sign_bits(const ByPixelArgs& args) {
  return splat(static_cast<int32_t>(args.type == data_type::s8 ? 0x80808080 : 0));
}

/// Adds all taps of some pixels. read(pixel, offset) gives unsigned bytes.
template <int Pixels>
SW_INLINE void add_byte_taps(const ByPixelArgs& args, const PixelRun& run, ByteBlock& block,
                             Ints (&sums)[Pixels][4], auto&& read) {
  const auto add = [&](int64_t src, const int32_t* of_tap) SW_LAMBDA {
    const Ints weights = load(of_tap);
    if constexpr (kIsa.has_masks) {
      Ints w[4];
      SW_UNROLL for (int v = 0; v < 4; ++v) w[v] = weights & static_cast<int32_t>(255U << 8 * v);
      SW_UNROLL for (int p = 0; p < Pixels; ++p) {
        const auto x = read(p, src);
        SW_UNROLL for (int v = 0; v < 4; ++v) sums[p][v] = add_u8s8_dot(sums[p][v], x, w[v]);
      }
    } else {
      const Ints w[2]{weights & 0x00ff00ff, weights & ~0x00ff00ff};
      SW_UNROLL for (int p = 0; p < Pixels; ++p) {
        const auto x = read(p, src);
        SW_UNROLL for (int v = 0; v < 2; ++v) {
          const Ints products = multiply_byte_pairs(x, w[v]);
          sums[p][v] = in_register(sums[p][v] + multiply_pairs(products, splat(0x00010001)));
          sums[p][v + 2] = in_register(sums[p][v + 2] + (products >> 16));
        }
      }
    }
  };
  for_each_tap(args, run, run.first.src, block.weights(run.first.weights), add);
}

/// Element 4 * l + v of four vectors goes to lane l of out[v].
SW_INLINE void deinterleave(Floats (&out)[4], auto&& vector) {
  const Floats in[4]{vector(0), vector(1), vector(2), vector(3)};
  const auto even = [](Floats a, Floats b) SW_LAMBDA { return shuffle(a, b, [](int l) { return 2 * l; }); };
  const auto odd = [](Floats a, Floats b)
                       SW_LAMBDA { return shuffle(a, b, [](int l) { return 2 * l + 1; }); };
  const Floats evens[2]{even(in[0], in[1]), even(in[2], in[3])},
      odds[2]{odd(in[0], in[1]), odd(in[2], in[3])};
  out[0] = even(evens[0], evens[1]), out[1] = even(odds[0], odds[1]);
  out[2] = odd(evens[0], evens[1]), out[3] = odd(odds[0], odds[1]);
}

inline void fill_byte_blocks(const ByPixelArgs& args) {
  static_assert(sizeof(ByteBlock) == byte_block_bytes(Isa::SW_ISA, 0));
  static constexpr int kStep = kLanes<float>;
  for (int64_t channel = 0; channel < args.channels; channel += kBytes) {
    // Vectors past the last channel repeat the last one.
    const auto start = [&](int v) SW_LAMBDA {
      return min(channel + v * kStep, (args.channels - 1) / kStep * kStep);
    };
    const auto gather = [&](const auto* values, int v) SW_LAMBDA {
      return load(values + start(v), lanes_of<float>(args.channels - start(v)));
    };
    const auto as_bytes = [](auto&& vector) SW_LAMBDA {
      return bits_as<Ints>(
          saturate_to_bytes({vector(0) & 255, vector(1) & 255, vector(2) & 255, vector(3) & 255}));
    };
    ByteBlock& block = ByteBlock::of(args, channel);
    deinterleave(block.scales, [&](int v) SW_LAMBDA { return gather(args.fused.scales, v); });
    deinterleave(block.shifts, [&](int v) SW_LAMBDA { return gather(args.fused.shifts, v); });
    block.zero_points = sign_bits(args);
    if (args.zero_points)
      block.zero_points ^= as_bytes([&](int v) SW_LAMBDA { return gather(args.zero_points, v); });
    SW_UNROLL for (Ints& start : block.starts) start = Ints{};
    for (int64_t at = args.used_weights.begin; at < args.used_weights.end; at += kStep) {
      store(block.weights(at), as_bytes([&](int v) SW_LAMBDA {
              return round_to_ints(load(args.weights + at + start(v) / kStep * args.weights_per_vector));
            }));
    }
  }
}

SW_INLINE void start_byte_sums(const ByPixelArgs& args, const auto& run) {
  if (!args.zero_points && args.type == data_type::u8) return;
  for (int64_t channel = 0; channel < run.channels; channel += kBytes) {
    ByteBlock& block = ByteBlock::of(args, channel);
    Ints shares[1][4]{};
    add_byte_taps(args, run, block, shares, [&](int, int64_t) SW_LAMBDA { return block.zero_points; });
    SW_UNROLL for (int v = 0; v < 4; ++v) block.starts[v] = -shares[0][v];
  }
}

/// What a part of a vector counts. Without masks, a part of bytes is slow to load.
using ByteUnit = std::conditional_t<kIsa.has_masks, uint8_t, uint32_t>;

/// `Sharing` pixels lie in each vector.
template <int Pixels, int Sharing = 1>
SW_INLINE void sum_byte_tile(const ByPixelArgs& args, const PixelRun& run, const GemmRow* rows,
                             int64_t channel, auto part) {
  constexpr int kVectors = Pixels / Sharing;
  ByteBlock& block = ByteBlock::of(args, channel);
  const Ints signs = sign_bits(args);
  Ints sums[kVectors][4];
  const uint8_t* pixels[Pixels];
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    pixels[p] = opaque(reinterpret_cast<const uint8_t*>(args.src) + rows[p].src + channel);
    SW_UNROLL for (int v = 0; v < 4; ++v) sums[p % kVectors][v] = block.starts[v];
  }
  add_byte_taps(args, run, block, sums, [&](int p, int64_t src) SW_LAMBDA {
    if constexpr (Sharing > 1)
      return load_pieces<Sharing>([&](int n) SW_LAMBDA { return pixels[Sharing * p + n] + src; }, part) ^
             signs;
    else
      return bits_as<Ints>(load(reinterpret_cast<const ByteUnit*>(pixels[p] + src), part)) ^ signs;
  });
  const Floats low = splat(args.fused.low), high = splat(args.fused.high);
  SW_UNROLL for (int p = 0; p < kVectors; ++p) {
    if constexpr (!kIsa.has_masks) sums[p][0] -= sums[p][2], sums[p][1] -= sums[p][3];
    Vec<uint32_t> bytes{};
    SW_UNROLL for (int v = 0; v < 4; ++v) {
      const Ints value = Quantiser(block.scales[v], block.shifts[v])(to_floats(sums[p][v]), low, high);
      bytes = (bytes & ((1U << 8 * v) - 1)) | bits_as<Vec<uint32_t>>(value) << 8 * v;
    }
    const auto to = [&](int pixel)
                        SW_LAMBDA { return static_cast<uint8_t*>(args.dst) + rows[pixel].dst + channel; };
    if constexpr (Sharing > 1)
      store_pieces<Sharing>([&](int n) SW_LAMBDA { return to(Sharing * p + n); }, bits_as<Ints>(bytes), part);
    else
      store(reinterpret_cast<ByteUnit*>(to(p)), bits_as<Vec<ByteUnit>>(bytes), part);
  }
}

}  // namespace
}  // namespace stridewise::impl::convolution
