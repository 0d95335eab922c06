// Linear resizing of pictures whose pixels have two to four bytes, in one pass at any ratio. A 32-bit lane
// belongs to an output pixel, and each channel has a vector of its own.
//
// There is no gather instruction. An 8-byte load fetches an output's two taps in a source row, or a 16-byte
// load those of two outputs, and a byte shuffle sorts them, whatever the order of the channels and the
// direction of the row. Floats are stored as planes, and bytes are interleaved again.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

constexpr int kStep = kLanes<int32_t>, kWords = kLanes<uint64_t>;

/// The taps along the width of a vector of outputs.
template <class Weight>
struct Columns {
  /// Where each load starts, in bytes from the line's lowest address.
  int32_t offsets[kStep];
  /// For the first two pixels of each quarter and for the others: the shuffle of their words.
  uint64_t picks[2][kWords];
  /// Of the left and the right tap. In fixed point, the first has both.
  Weight weights[2][kStep];
};

/// A line of the source, whose `bytes` start `lowest` from its first element.
struct LineExtent {
  int64_t lowest, bytes;
  /// Whether 16 bytes hold the taps of any two neighbours.
  bool shares_loads;
};

/// Lists one vector more than there are, since loads go a vector ahead of the arithmetic that waits for them.
/// Floats sort the taps as left pixel, right pixel. Fixed point wants each channel's pair 16 bits apart.
template <int Channels, class Weight>
LineExtent list_columns(Columns<Weight>* columns, const PassArgs& args) {
  constexpr bool kPairs = std::is_integral_v<Weight>;
  const Taps taps = args.taps;
  const int64_t pixel = taps.src_stride, channel = args.channels.src_stride,
                pixels = args.chunks.src_length / Channels;
  const int64_t first_channel = channel < 0 ? Channels - 1 : 0, pitch = max(pixel, -pixel);
  int32_t widest = 0;
  for (int64_t o = 1; o < taps.outputs; o += 2)
    widest = max(widest, max(taps.first[o] - taps.first[o - 1], taps.first[o - 1] - taps.first[o]));
  const int64_t bytes = pitch * (pixels - 1) + Channels;
  const LineExtent line{min<int64_t>(pixel, 0) * (pixels - 1) - first_channel, bytes,
                        (widest + 1) * pitch + Channels <= 16 && bytes >= 16};
  uint64_t left = 0, rights = 0;
  for (int c = 0; c < Channels; ++c) {
    const int shift = 8 * (kPairs ? c / 2 * 4 + c % 2 : c);
    left |= static_cast<uint64_t>(first_channel + c * channel) << shift;
    rights |= uint64_t{1} << (shift + (kPairs ? 16 : 32));
  }
  const uint64_t both = left | left << (kPairs ? 16 : 32);
  const int64_t origin = taps.origin * pixel + first_channel + line.lowest,
                last_start = bytes - (line.shares_loads ? 16 : 8);
  for (uint64_t o = 0, end = (taps.outputs + 2 * kStep - 1) / kStep * kStep; o < end; o += 2) {
    Columns<Weight>& own = columns[o / kStep];
    const uint64_t lane = o % kStep;
    int64_t at[2], next[2], starts[2];
    SW_UNROLL for (int i = 0; i < 2; ++i) {
      const int64_t x = min<int64_t>(o + i, taps.outputs - 1);
      const bool has_two = taps.count[x] == 2;
      at[i] = taps.first[x] * pixel - origin, next[i] = has_two ? pixel : 0;
      starts[i] = max<int64_t>(min(at[i] + min<int64_t>(next[i], 0), last_start), 0);
      const Weight* weights = static_cast<const Weight*>(taps.weights) + taps.weights_at[x];
      own.weights[0][lane + i] = weights[0];
      if constexpr (!kPairs) own.weights[1][lane + i] = has_two ? weights[taps.weight_step] : 0;
    }
    if (line.shares_loads) starts[0] = starts[1] = min(starts[0], starts[1]);
    SW_UNROLL for (int i = 0; i < 2; ++i) {
      own.offsets[lane + i] = static_cast<int32_t>(starts[i]);
      own.picks[lane % 4 / 2][lane / 4 * 2 + i] =
          both + (at[i] - starts[i] + (line.shares_loads ? 0 : 8 * i)) * 0x0101010101010101 +
          next[i] * rights;
    }
  }
  return line;
}

/// The sorted bytes of each output: its first four, and its last.
struct SortedTaps {
  Bytes halves[2];
};

template <class Weight>
SW_INLINE SortedTaps fetch(const uint8_t* line, const Columns<Weight>& columns, bool shares_loads) {
  Floats words[2];
  SW_UNROLL for (int v = 0; v < 2; ++v) {
    Doubles all{};
    if (shares_loads) {
      all = bits_as<Doubles>(
          load_quarters([&](int q) SW_LAMBDA { return line + columns.offsets[4 * q + 2 * v]; }));
    } else {
      unroll<kWords>([&]<class L>(L) SW_LAMBDA {
        const Doubles one = in_register(
            splat(load_one<double>(line + columns.offsets[L::value / 2 * 4 + 2 * v + L::value % 2])));
        all = L::value == 0 ? one : shuffle(all, one, [](int l) { return l == L::value ? l + kWords : l; });
      });
    }
    words[v] =
        bits_as<Floats>(permute_in_quarters(bits_as<Bytes>(all), bits_as<Bytes>(load(columns.picks[v]))));
  }
  return {{bits_as<Bytes>(
               shuffle(words[0], words[1], [](int l) { return l / 4 * 4 + l % 2 * 2 + l % 4 / 2 * kStep; })),
           bits_as<Bytes>(shuffle(words[0], words[1],
                                  [](int l) { return l / 4 * 4 + l % 2 * 2 + 1 + l % 4 / 2 * kStep; }))}};
}

/// Planes of floats, which may be normalised.
template <int Channels>
struct ToFloats {
  using Weight = float;
  using Filtered = Floats;

  SW_INLINE explicit ToFloats(const PassArgs& args)
      : plane_stride(args.channels.dst_stride), affine(args.channels.affine) {}

  template <int C>
  SW_INLINE static Floats filter(const SortedTaps& taps, Floats left, Floats right) {
    const auto value = [](Bytes pixels) SW_LAMBDA {
      if constexpr (C == 0) return to_floats(bits_as<Ints>(pixels) & 0xff);
      return to_floats(bits_as<Ints>(
          permute_in_quarters(pixels, bits_as<Bytes>(lane_numbers<uint32_t>() % 4 * 4 + (0x80808000 + C)))));
    };
    return fma(value(taps.halves[1]), right, value(taps.halves[0]) * left);
  }

  SW_INLINE void start_row(const PassArgs& args, int64_t plane, int64_t y) {
    const Taps& lines = args.lines;
    const float* weights = static_cast<const float*>(lines.weights) + lines.weights_at[y];
    upper = splat(weights[0]), lower = splat(lines.count[y] == 2 ? weights[lines.weight_step] : 0.0F);
    dst = static_cast<float*>(args.planes.dst) + plane * args.planes.dst_stride + y * lines.dst_stride;
  }

  SW_INLINE void blend(const Floats (&above)[Channels], const Floats (&below)[Channels], int64_t x,
                       int64_t left) const {
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Floats value = (fma(below[c], lower, above[c] * upper) - affine.shifts[c]) * affine.scales[c];
      float* to = dst + c * plane_stride + x;
      left >= kStep ? store(to, value) : store(to, value, first_lanes(static_cast<int>(left)));
    }
  }

  int64_t plane_stride;
  Affine affine;
  Floats upper{}, lower{};
  float* dst = nullptr;
};

/// Gives the same bytes as two separate fixed-point passes, between which a value has `kFractionBits`.
template <int Channels>
struct ToBytes {
  using Weight = int32_t;
  using Filtered = Ints;
  static constexpr int kDropped = kDigitBits - kFractionBits;

  SW_INLINE explicit ToBytes(const PassArgs& /*args*/) {}

  template <int C>
  SW_INLINE static Shorts pairs_of(const SortedTaps& taps) {
    const auto both = bits_as<Vec<uint16_t>>(taps.halves[C / 2]);
    return bits_as<Shorts>(C % 2 == 0 ? both & 0xff : both >> 8);
  }

  template <int C>
  SW_INLINE static Ints filter(const SortedTaps& taps, Ints both, Ints /*unused*/) {
    return (multiply_pairs(bits_as<Ints>(pairs_of<C>(taps)), both) + (1 << kDropped >> 1)) >> kDropped;
  }

  SW_INLINE void start_row(const PassArgs& args, int64_t plane, int64_t y) {
    const int32_t both = static_cast<const int32_t*>(args.lines.weights)[args.lines.weights_at[y]];
    weights = splat(both), lower = splat(static_cast<int16_t>(both >> 16));
    dst = static_cast<uint8_t*>(args.planes.dst) + plane * args.planes.dst_stride + y * args.lines.dst_stride;
  }

  SW_INLINE void blend(const Ints (&above)[Channels], const Ints (&below)[Channels], int64_t x,
                       int64_t left) const {
    Ints sums[Channels];
    SW_UNROLL for (int c = 0; c < Channels; ++c) {
      const Shorts pairs =
          shuffle(bits_as<Shorts>(above[c]), bits_as<Shorts>(bits_as<Vec<uint32_t>>(below[c]) << 16),
                  [](int l) { return l + l % 2 * kLanes<int16_t>; });
      sums[c] = multiply_pairs(bits_as<Ints>(pairs), weights);
    }
    write(sums, x, left);
  }

  /// Filters the height first.
  SW_INLINE void blend_and_filter(const SortedTaps& above, const SortedTaps& below,
                                  const Columns<int32_t>& columns, int64_t x, int64_t left) const {
    Ints sums[Channels];
    unroll<Channels>([&]<class C>(C) SW_LAMBDA {
      const Shorts pairs = between_bytes(pairs_of<C::value>(above), pairs_of<C::value>(below), lower);
      sums[C::value] = multiply_pairs(bits_as<Ints>(pairs), load(columns.weights[0]));
    });
    write(sums, x, left);
  }

  SW_INLINE void write(Ints (&sums)[Channels], int64_t x, int64_t left) const {
    SW_UNROLL for (Ints& sum : sums) sum = to_whole_bytes(sum);
    const Shorts first = pack_to_shorts(sums[0], sums[1]);
    const Bytes planar =
        pack_to_bytes(first, Channels == 2 ? first : pack_to_shorts(sums[2 % Channels], sums[Channels - 1]));
    const Bytes pixels = shuffle(
        planar, planar, [](int l) { return l / 16 * 16 + l % 16 % Channels * 4 + l % 16 / Channels % 4; });
    const auto words = bits_as<Ints>(pixels);
    const Ints packed =
        shuffle(words, words, [](int l) { return (l / Channels * 4 + l % Channels) % kStep; });
    auto* const to = reinterpret_cast<int32_t*>(dst + x * Channels);
    if (left * Channels >= kBytes) [[likely]]
      return store(to, packed);
    if (left == kStep) return store(to, packed, first_lanes(kStep * Channels / 4));
    store(dst + x * Channels, bits_as<Bytes>(packed), first_lanes(static_cast<int>(left) * Channels));
  }

  Ints weights{};
  Shorts lower{};
  uint8_t* dst = nullptr;
};

/// Where the source's lines start. One that is shorter than a load is read from a copy.
class SourceLines {
 public:
  SW_INLINE SourceLines(const PassArgs& args, LineExtent extent) : args_(args), extent_(extent) {}

  SW_INLINE const uint8_t* at(int64_t plane, int64_t number) {
    const uint8_t* line = static_cast<const uint8_t*>(args_.planes.src) + plane * args_.planes.src_stride +
                          (number - args_.lines.origin) * args_.lines.src_stride + extent_.lowest;
    if (extent_.bytes >= 8) [[likely]]
      return line;
    return static_cast<const uint8_t*>(__builtin_memcpy(copies_[number & 1], line, extent_.bytes));
  }

 private:
  const PassArgs& args_;
  LineExtent extent_;
  uint8_t copies_[2][8] = {};
};

/// Filters the width first, and keeps the last two filtered source rows in scratch for the next output rows.
template <int Channels, bool SharesLoads, class Out>
[[gnu::noinline]] void width_first(const PassArgs& args, LineExtent extent) {
  using Pixels = typename Out::Filtered[Channels];
  const int64_t outputs = args.taps.outputs, whole = outputs / kStep, count = (outputs + kStep - 1) / kStep;
  auto* const columns = static_cast<Columns<typename Out::Weight>*>(args.scratch);
  auto* const kept = reinterpret_cast<Pixels*>(columns + count + 1);
  SourceLines lines(args, extent);
  Out out(args);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    int64_t held[2] = {-1, -1};
    for (int64_t y = 0; y < args.lines.outputs; ++y) {
      const int64_t first = args.lines.first[y], last = first + args.lines.count[y] - 1;
      for (int64_t number = first; number <= last; ++number) {
        if (held[number & 1] == number) continue;
        const uint8_t* line = lines.at(plane, held[number & 1] = number);
        Pixels* const to = kept + (number & 1) * count;
        SortedTaps next = fetch(line, columns[0], SharesLoads);
        for (int64_t i = 0; i < count; ++i) {
          const SortedTaps taps = next;
          next = fetch(line, columns[i + 1], SharesLoads);
          const auto left = in_register(load(columns[i].weights[0])), right = load(columns[i].weights[1]);
          unroll<Channels>([&]<class C>(C) SW_LAMBDA {
            to[i][C::value] = Out::template filter<C::value>(taps, left, right);
          });
        }
      }
      const Pixels *const above = kept + (first & 1) * count, *const below = kept + (last & 1) * count;
      out.start_row(args, plane, y);
      int64_t i = 0;
      for (; i < whole - 1; ++i) out.blend(above[i], below[i], i * kStep, 2 * kStep);
      for (; i < count; ++i) out.blend(above[i], below[i], i * kStep, outputs - i * kStep);
    }
  }
}

template <int Channels, bool SharesLoads>
[[gnu::noinline]] void height_first(const PassArgs& args, LineExtent extent) {
  const int64_t outputs = args.taps.outputs;
  SourceLines lines(args, extent);
  ToBytes<Channels> out(args);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (int64_t y = 0; y < args.lines.outputs; ++y) {
      const int64_t first = args.lines.first[y];
      const uint8_t *above = lines.at(plane, first),
                    *below = lines.at(plane, first + args.lines.count[y] - 1);
      out.start_row(args, plane, y);
      const auto* own = static_cast<const Columns<int32_t>*>(args.scratch);
      SortedTaps upper = fetch(above, *own, SharesLoads), lower = fetch(below, *own, SharesLoads);
      for (int64_t x = 0; x < outputs; x += kStep, ++own) {
        const SortedTaps taps[] = {upper, lower};
        upper = fetch(above, own[1], SharesLoads), lower = fetch(below, own[1], SharesLoads);
        out.blend_and_filter(taps[0], taps[1], *own, x, outputs - x);
      }
    }
  }
}

template <template <int> class Out>
void gather(const PassArgs& args) {
  with_constant<3>(args.length - 1, [&](auto extra) SW_LAMBDA {
    constexpr int kChannels = extra + 1;
    using Weight = typename Out<kChannels>::Weight;
    const LineExtent extent = list_columns<kChannels>(static_cast<Columns<Weight>*>(args.scratch), args);
    with_constant<2>(1 + extent.shares_loads, [&](auto outputs_in_load) SW_LAMBDA {
      if (std::is_integral_v<Weight> && !args.rounding_order.is_width_first)
        return height_first<kChannels, outputs_in_load == 2>(args, extent);
      width_first<kChannels, outputs_in_load == 2, Out<kChannels>>(args, extent);
    });
  });
}

template <bool Exists = kIsa.specialises>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    if (s.reads != data_type::u8) return nullptr;
    if (s.reduction == Reduction::fixed_sum && s.digits == 1 && s.writes == data_type::u8)
      return gather<ToBytes>;
    if (s.reduction == Reduction::sum && s.lanes == data_type::f32 && s.writes == data_type::f32)
      return gather<ToFloats>;
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::gather_kernels{find<>};

}  // namespace stridewise::impl::window
