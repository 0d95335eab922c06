// A few pixels at a time go through all their taps. Every product needs a load, but memory is read nearly in
// order, and neither a short row nor a dilation costs anything.
//
//   registers:  sums[4 pixels][4 vectors of channels], and one tap's weights
//               or sums[8][1 or 2], if a pixel has no more
//   with 16:    sums[4][3] or sums[2][4], or sums[8][1]
#include "convolution/kernels/by_pixel.hpp"

#include "convolution/kernels/byte_tiles.hpp"
#include "convolution/kernels/group_tiles.hpp"
#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>, kPixels = kIsa.specialises ? kPixelsInTile : 2,
              kVectors = kRegisters >= 32 ? 4 : 3;
/// Smaller tiles only take what a run has left over.
constexpr int kFewestInLoop = kIsa.has_masks ? kPixels : 2;

/// The pixels that go together, and those whose memory they prefetch, if any.
struct PixelTile {
  const PixelRun& run;
  const GemmRow *rows, *later;
};

template <class In, int Pixels, int Vectors>
SW_INLINE void prefetch_later(const ByPixelArgs& args, const GemmRow* later, int64_t channel) {
  if (Pixels < kFewestInLoop || !later) [[likely]]
    return;
  for (int64_t p = 0; p < Pixels; p += Pixels == kNarrowPixelsInTile ? args.pixels_in_line : 1) {
    const In* const from = reinterpret_cast<const In*>(args.src + later[p].src) + channel;
    for (int t = 0; t < args.new_tap_count; ++t) prefetch_past<Vectors * kStep>(from, args.new_taps[t]);
    prefetch_past<Vectors * kStep>(static_cast<In*>(args.dst) + later[p].dst + channel, 0);
    if (const auto* addend = static_cast<const In*>(args.fused.addend))
      prefetch_past<Vectors * kStep>(addend + later[p].dst + channel, 0);
  }
}

template <class In, int Vectors, int Pixels, class Which>
SW_INLINE void sum_float_tile(const ByPixelArgs& args, const PixelTile& tile,
                              const std::byte* const (&pixels)[Pixels], int64_t channel, Which last) {
  prefetch_later<In, Pixels, Vectors>(args, tile.later, channel);
  const auto* const bias = static_cast<const float*>(args.fused.bias);
  const int64_t pitch = args.weights_per_vector;
  Floats sums[Pixels][Vectors], w[Vectors];
  in_group<Vectors>(last, [&](int v, auto part)
                              SW_LAMBDA { w[v] = bias ? load(bias + channel + v * kStep, part) : Floats{}; });
  SW_UNROLL for (int p = 0; p < Pixels; ++p) {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) sums[p][v] = w[v];
  }
  const auto add = [&](int64_t offset, const float* weights) SW_LAMBDA {
    SW_UNROLL for (int v = 0; v < Vectors; ++v) w[v] = in_register(load(weights + v * pitch));
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const auto* const from = reinterpret_cast<const In*>(pixels[p] + offset);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA {
        sums[p][v] = fma(load_factor(from + v * kStep, part), w[v], sums[p][v]);
      });
    }
  };
  for_each_tap(args, tile.run, channel * int64_t{sizeof(In)},
               args.weights + static_cast<uint64_t>(channel) / kStep * pitch + tile.run.first.weights, add);
  finish_and_store(args.fused, static_cast<In*>(args.dst), [&](auto&& visit) SW_LAMBDA {
    SW_UNROLL for (int p = 0; p < Pixels; ++p) {
      const int64_t at = opaque(tile.rows[p].dst + channel);
      in_group<Vectors>(last, [&](int v, auto part) SW_LAMBDA { visit(sums[p][v], at + v * kStep, part); });
    }
  });
}

/// The channels [channel, end) of a tile.
template <class In, int Pixels>
SW_INLINE void sum_channels(const ByPixelArgs& args, const PixelTile& tile, int64_t channel, int64_t end) {
  // The arguments are opaque, or the epilogue's constants would take the registers of the weights.
  if constexpr (sizeof(In) == 1 && Pixels == kNarrowPixelsInTile) {
    prefetch_later<In, Pixels, 2>(args, tile.later, 0);
    const auto sum = [&]<int Sharing>(std::integral_constant<int, Sharing>, auto part) SW_LAMBDA {
      // 16 registers hold the sums of two vectors.
      constexpr int kAtOnce = kRegisters >= 32 || Sharing > 2 ? Pixels : 2 * Sharing;
      const GemmRow* rows = tile.rows;
      do {
        sum_byte_tile<kAtOnce, Sharing>(*opaque(&args), tile.run, rows, 0, part);
      } while (kAtOnce < Pixels && (rows = opaque(rows + kAtOnce)) != tile.rows + Pixels);
    };
    const auto share = [&](auto sharing) SW_LAMBDA {
      // Without masks pixels are whole words, so only those of 12 bytes are less than their piece.
      if constexpr (kIsa.has_masks || sharing == 2) {
        if (end * sharing != kBytes) return sum(sharing, lanes_of<uint8_t>(kIsa.has_masks ? end : 12));
      }
      sum(sharing, Whole{});
    };
    if constexpr (!kIsa.has_masks) {
      if (args.sharing == 8) return share(std::integral_constant<int, 8>{});
    }
    args.sharing == 2 ? share(std::integral_constant<int, 2>{}) : share(std::integral_constant<int, 4>{});
  } else if constexpr (sizeof(In) == 1) {
    for (; channel < end; channel += kBytes) {
      prefetch_later<In, Pixels, 4>(args, tile.later, channel);
      if constexpr (!kIsa.has_masks) {
        if (channel + kBytes <= end) {
          sum_byte_tile<Pixels>(*opaque(&args), tile.run, tile.rows, channel, Whole{});
          continue;
        }
      }
      sum_byte_tile<Pixels>(*opaque(&args), tile.run, tile.rows, channel,
                            lanes_of<ByteUnit>((end - channel) / int64_t{sizeof(ByteUnit)}));
    }
  } else {
    const std::byte* pixels[Pixels];
    SW_UNROLL for (int p = 0; p < Pixels; ++p) pixels[p] =
        opaque(args.src + tile.run.first.src + tile.rows[p].src);
    const auto sum = [&](auto vectors, auto last) SW_LAMBDA {
      sum_float_tile<In, vectors>(*opaque(&args), tile, pixels, channel, last);
      channel += vectors * kStep;
    };
    if constexpr (Pixels == kNarrowPixelsInTile && !kIsa.has_masks) {
      const std::integral_constant<int, 1> one;
      return end == kStep       ? sum(one, Whole{})
             : end == kStep / 2 ? sum(one, first_lanes(kStep / 2))
             : end == 3         ? sum(one, first_lanes(3))
             : end == kStep / 4 ? sum(one, first_lanes(kStep / 4))
                                : sum(one, first_lanes(static_cast<int>(end)));
    } else if constexpr (Pixels == kNarrowPixelsInTile) {
      return with_constant<2>((end + kStep - 1) / kStep, [&](auto vectors) SW_LAMBDA {
        // A Zen 5 fetches nothing ahead of masked loads. These two gain a tenth without them.
        if constexpr (std::is_same_v<In, std::conditional_t<vectors == 1, BFloat, float>>) {
          if (end == vectors * kStep) return sum(vectors, Whole{});
        }
        sum(vectors, first_lanes(static_cast<int>(end) - (vectors - 1) * kStep));
      });
    }
    if constexpr (Pixels < kPixels && kVectors < 4) {
      while (channel + 4 * kStep <= end) sum(std::integral_constant<int, 4>{}, Whole{});
    }
    while (channel + kVectors * kStep <= end) sum(std::integral_constant<int, kVectors>{}, Whole{});
    if (channel + kStep <= end)
      with_constant<kVectors - 1>((end - channel) / kStep,
                                  [&](auto vectors) SW_LAMBDA { sum(vectors, Whole{}); });
    // A part of a vector goes alone, since its masks would slow the others.
    if (channel < end) sum(std::integral_constant<int, 1>{}, first_lanes(static_cast<int>(end - channel)));
  }
}

/// The channels [channel, end) of a run's whole tiles of so many pixels, from `rows` on. Returns the next
/// row.
template <class In, int Pixels>
[[gnu::noinline]] const GemmRow* sum_tiles(const ByPixelArgs& args, const PixelRun& run, const GemmRow* rows,
                                           int64_t channel, int64_t end) {
  do {
    const bool prefetches = Pixels >= kFewestInLoop && rows < args.last_prefetching;
    sum_channels<In, Pixels>(args, {run, rows, prefetches ? rows + args.rows_ahead : nullptr}, channel, end);
    rows += Pixels;
  } while (Pixels >= kFewestInLoop && run.rows + run.row_count - rows >= Pixels);
  return rows;
}

template <class In>
void sum_all(const ByPixelArgs& args) {
  for (int64_t channel = 0; channel < args.channels; channel += args.slice) {
    for (const PixelRun* run = args.runs; run != args.runs + args.run_count; ++run) {
      if constexpr (sizeof(In) == 1) start_byte_sums(args, *run);
      const int64_t end = sizeof(In) == 1 ? run->channels : min(channel + args.slice, args.channels);
      const GemmRow* rows = run->rows;
      const auto left = [&]() SW_LAMBDA { return run->rows + run->row_count - rows; };
      if constexpr (kIsa.specialises && sizeof(In) > 1)
        if (left() >= kNarrowPixelsInTile && args.channels <= (kIsa.has_masks ? 2 : 1) * kStep)
          rows = sum_tiles<In, kNarrowPixelsInTile>(args, *run, rows, 0, end);
      if constexpr (sizeof(In) == 1)
        if (left() >= kNarrowPixelsInTile && args.sharing > 1)
          rows = sum_tiles<In, kNarrowPixelsInTile>(args, *run, rows, 0, end);
      if constexpr (kIsa.has_masks || sizeof(In) > 1)
        if (left() >= kPixels && (kIsa.has_masks || !args.in_pairs))
          rows = sum_tiles<In, kPixels>(args, *run, rows, channel, end);
      if (left() >= 2) rows = sum_tiles<In, 2>(args, *run, rows, channel, end);
      if (run->row_count % 2 == 1) sum_tiles<In, 1>(args, *run, rows, channel, end);
    }
  }
}

template <int Pixels, int Groups = groups_in_tile(Pixels)>
[[gnu::noinline]] void sum_groups(const ByPixelArgs& args, const PixelTile& tile, int64_t channel,
                                  int64_t end) {
  for (; channel + Groups * kStep <= end; channel += Groups * kStep) {
    prefetch_later<float, Pixels, Groups>(args, tile.later, channel);
    sum_group_tile<Pixels, Groups>(*opaque(&args), tile.run, tile.rows, channel);
  }
  if constexpr (Groups > 1) {
    if (channel < end) sum_groups<Pixels, 1>(args, tile, channel, end);
  }
}

void sum_all_groups(const ByPixelArgs& args) {
  for (int64_t channel = 0; channel < args.channels; channel += args.slice) {
    for (const PixelRun* run = args.runs; run != args.runs + args.run_count; ++run) {
      for (const GemmRow *rows = run->rows, *const end = rows + run->row_count; rows != end;) {
        // The last two tiles share what is left.
        const int64_t left = end - rows,
                      pixels = left > kGroupPixels ? min<int64_t>((left + 1) / 2, kGroupPixels) : left;
        const PixelTile tile{*run, rows, rows < args.last_prefetching ? rows + args.rows_ahead : nullptr};
        with_constant<kGroupPixels>(pixels, [&](auto count) SW_LAMBDA {
          sum_groups<count>(args, tile, channel, min(channel + args.slice, args.channels));
        });
        rows += pixels;
      }
    }
  }
}

template <Isa Target = Isa::SW_ISA>
void by_pixel(const ByPixelArgs& args) {
  if constexpr (traits(Target).specialises) {
    if (args.byte_blocks) return sum_all<uint8_t>(args);
  }
  if constexpr (slides_on_narrow_types(Target)) {
    if (args.type == data_type::bf16) return sum_all<BFloat>(args);
    if (args.type == data_type::f16) return sum_all<Half>(args);
  }
  args.weights_per_input != 0 ? sum_all_groups(args) : sum_all<float>(args);
}

}  // namespace

constinit const ByPixelKernel SW_ISA::by_pixel_kernels{by_pixel<>,
                                                       kIsa.specialises ? fill_byte_blocks : nullptr};

}  // namespace stridewise::impl::convolution
