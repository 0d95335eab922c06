// The kernel walks along one axis with a vector of channels, or of neighbouring pixels. The registers hold
// the weights, and only the few sums that are under way. Each source column is loaded once and meets every
// tap: it ends one output's sum, continues some and starts another.
//
//   column:    x-1    x    x+1
//   sums[0]    w0 + w1 + w2      -> stored
//   sums[1]         w0 + w1
//   sums[2]              w0
#include "convolution/kernels/rolling.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;

/// Products in f32, which are exact for bytes too.
template <int Taps, int Lines, int Stride, int Rows>
struct FloatColumn {
  using Sum = Floats;
  static constexpr int kSources = Lines + (Rows - 1) * Stride, kChannelStep = 0;

  SW_INLINE explicit FloatColumn(auto&& weight) {
    unroll<Lines * Taps>([&](auto i) SW_LAMBDA { weights[i / Taps][i % Taps] = weight(i); });
  }

  /// for_each_tap(visit) calls visit(sum of a row, tap) for each sum that the column reaches.
  SW_INLINE void add(auto&& read, auto&& for_each_tap) const {
    unroll<kSources>([&](auto line) SW_LAMBDA {
      const Floats x = in_register(read(line, float{}));
      for_each_tap([&](Floats& sum, int row, int tap) SW_LAMBDA {
        const int own = line - row * Stride;
        if (own < 0 || own >= Lines) return;
        sum = Rows == 4 ? fma_in_place(x, weights[own][tap], sum) : fma(x, weights[own][tap], sum);
      });
    });
  }

  Floats weights[Lines][Taps];
};

/// Two neighbouring vectors of channels take the place of two rows. Each has its own lines and weights, and
/// the weights stay in memory.
template <int Taps, int Lines, int Stride, int Rows>
struct TwinColumn {
  using Sum = Floats;
  static constexpr int kSources = Lines * Rows, kChannelStep = kStep;

  SW_INLINE explicit TwinColumn(auto&& weight) {
    unroll<kSources * Taps>([&](auto i) SW_LAMBDA { weights[i / Taps][i % Taps] = weight(i); });
  }

  SW_INLINE void add(auto&& read, auto&& for_each_tap) const {
    const auto* in_memory = opaque(weights);
    unroll<kSources>([&](auto line) SW_LAMBDA {
      const Floats x = in_register(read(line, float{}));
      for_each_tap([&](Floats& sum, int row, int tap) SW_LAMBDA {
        if (line % Rows == row) sum = fma(x, in_memory[row * Lines + line / Rows][tap], sum);
      });
    });
  }

  Floats weights[kSources][Taps];
};

/// A lane holds its channel's bytes from up to four source rows, and one instruction does a whole column.
template <int Taps, int Lines, int Stride, int Rows>
struct U8S8DotColumn {
  using Sum = Ints;
  static constexpr int kSources = Lines + (Rows - 1) * Stride, kChannelStep = 0;
  static_assert(kSources <= 4);

  SW_INLINE explicit U8S8DotColumn(auto&& weight) {
    SW_UNROLL for (int k = 0; k < Taps; ++k) {
      Vec<uint32_t> word{};
      SW_UNROLL for (int l = 0; l < Lines; ++l) word |=
          bits_as<Vec<uint32_t>>(round_to_ints(weight(l * Taps + k)) & 255) << 8 * l;
      SW_UNROLL for (int row = 0; row < Rows; ++row) weights[row][k] = bits_as<Ints>(word << 8 * row);
    }
  }

  SW_INLINE void add(auto&& read, auto&& for_each_tap) const {
    Vec<uint32_t> word{};
    unroll<kSources>([&](auto line)
                         SW_LAMBDA { word |= bits_as<Vec<uint32_t>>(read(line, int32_t{})) << 8 * line; });
    for_each_tap([&](auto& sum, int row, int tap)
                     SW_LAMBDA { sum = add_u8s8_dot(sum, bits_as<Ints>(word), weights[row][tap]); });
  }

  Ints weights[Rows][Taps];
};

/// An `Edge`, like Whole and Part: each line has its own lane mask.
struct ByLine {};
/// The same at a stride of 2 along the lanes. Two lines are the even and odd elements of two vectors, whose
/// masks they have.
struct ByPair {};

template <template <int, int, int, int> class Math, class In, int Taps, int Lines, int Stride, int Rows,
          class Edge, bool Broadcasts>
SW_INLINE void roll_strip(const RollArgs& roll, const Strip& strip, int64_t plane) {
  using Column = Math<Taps, Lines, Stride, Rows>;
  using Sum = typename Column::Sum;
  constexpr int kSums = (Taps + Stride - 1) / Stride, kSources = Column::kSources;
  // Two strips of 16-bit floats share a cache line. At a stride of 2, prefetching it twice is a loss.
  constexpr bool kPrefetchesHalves = sizeof(In) == 2 && Stride == 1 && kBytes >= 64;
  const FusedEpilogue& fused = roll.fused;
  const auto part = [&]() SW_LAMBDA {
    if constexpr (std::is_same_v<Edge, Whole>)
      return Whole{};
    else
      return first_lanes(strip.lanes);
  }();
  const float* const weights = roll.weights + strip.weights + plane * roll.planes.weights;
  const Column column([&](int i)
                          SW_LAMBDA { return Broadcasts ? splat(weights[i]) : load(weights + i * kStep); });
  const int64_t channel = strip.channel + plane * roll.planes.channels;
  const Floats low = splat(fused.low), high = splat(fused.high);
  constexpr int kLaneStep = std::is_same_v<Edge, ByPair> ? 2 : 1;
  constexpr bool kHasMasks = std::is_same_v<Edge, ByLine> || kLaneStep == 2;
  const In* lines[kSources];
  Mask<float> masks[kSources + 1];
  if constexpr (kLaneStep == 2) masks[kSources] = lanes_in<float>(strip.masks[kSources]);
  Part parts[kSources];
  SW_UNROLL for (int l = 0; l < kSources; ++l) {
    lines[l] = opaque(static_cast<const In*>(roll.src) + plane * roll.planes.src + kLaneStep * strip.offset +
                      roll.lines[l]);
    if constexpr (kHasMasks) masks[l] = lanes_in<float>(strip.masks[l]);
    parts[l] = first_lanes(roll.missing_lines >> l & 1 ? 0 : strip.lanes);
  }
  // Rows share their bias, unless they are twins. Bytes have none.
  constexpr int kStarts = Column::kChannelStep != 0 || sizeof(In) == 1 ? Rows : 1;
  Sum start[kStarts] = {};
  Quantiser quantise;
  // Each sum starts at minus the zero point's share of it, and a column of padding gives its share back.
  const auto read_zero_point = [&]<class T>(int line, T) SW_LAMBDA {
    return load_as<T>(opaque(roll.zero_points) + channel, parts[line]);
  };
  const bool has_zero_point = sizeof(In) == 1 && roll.zero_points;
  if constexpr (sizeof(In) == 1) {
    quantise = {fused, channel, part};
    if (has_zero_point) {
      column.add(read_zero_point, [&](auto&& visit) SW_LAMBDA {
        SW_UNROLL for (int i = 0; i < Rows * Taps; ++i) visit(start[i % Rows], i % Rows, i / Rows);
      });
      SW_UNROLL for (Sum& sum : start) sum = -sum;
    }
  } else if (const auto* bias = static_cast<const float*>(fused.bias)) {
    SW_UNROLL for (int r = 0; r < kStarts; ++r) start[r] = __builtin_convertvector(
        Broadcasts ? splat(bias[channel]) : load(bias + channel + r * Column::kChannelStep, part), Sum);
  }
  const int64_t src_step = roll.src_step * int64_t{sizeof(In)}, dst_step = roll.dst_step,
                dst_row = roll.dst_row, next_src = roll.planes.src, next_dst = roll.planes.dst;
  uint64_t inputs = 0;
  In* dst = nullptr;
  int64_t position = 0, at = 0;
  // The rows to come are prefetched in the order of their addresses, each strip doing its share.
  constexpr int kWidth = Column::kChannelStep != 0 ? Rows * kStep : kStep;
  int64_t prefetched = strip.offset * roll.dense_outputs;
  const auto source = [&](int line) SW_LAMBDA {
    return reinterpret_cast<const In*>(reinterpret_cast<const char*>(lines[line]) + at);
  };
  const auto read = [&]<class T>(int line, T) SW_LAMBDA {
    if constexpr (kLaneStep == 2) {
      const Floats a = load_or(source(line & ~1), masks[line & ~1], Floats{}),
                   b = load_or(source(line & ~1) + kStep, masks[line | 1], Floats{});
      return line % 2 == 0 ? shuffle(a, b, [](int l) { return 2 * l; })
                           : shuffle(a, b, [](int l) { return 2 * l + 1; });
    } else if constexpr (kHasMasks)
      return load_or(source(line), masks[line], Floats{});
    else if constexpr (std::is_same_v<Edge, Part>)
      return load_as<T>(source(line), parts[line]);
    else
      return load_as<T>(source(line), part);
  };

  Sum sums[Rows][kSums];
  // `is_plain` says that the columns exist, and that there is neither an addend nor anything to prefetch.
  const auto advance = [&](bool is_plain) SW_LAMBDA {
    SW_UNROLL for (int r = 0; r < Rows; ++r) SW_UNROLL for (int i = 0; i < kSums; ++i) sums[r][i] =
        i + 1 < kSums ? sums[r][i + 1] : start[r % kStarts];
    unroll<Stride>([&](auto phase) SW_LAMBDA {
      const auto each_tap = [&](auto&& visit) SW_LAMBDA {
        SW_UNROLL for (int r = 0; r < Rows; ++r) {
          SW_UNROLL for (int tap = phase; tap < Taps; tap += Stride)
              visit(sums[r][kSums - 1 - tap / Stride], r, tap);
        }
      };
      if (is_plain || static_cast<uint64_t>(position++) < inputs) {
        column.add(read, each_tap);
      } else if (has_zero_point) {
        column.add(read_zero_point, each_tap);
      }
      // Prefetch the next strip's cache line in each source row that is read for the first time. At a stride
      // of 2, L1 would not keep it, and prefetching this strip's own line gains more.
      if constexpr ((sizeof(In) == 4 || kPrefetchesHalves) && kBytes >= 64 && !kHasMasks) {
        SW_UNROLL for (int l = max(kSources - Rows * Stride, 0); l < kSources; ++l) {
          if (is_plain) prefetch<Into::l1>(source(l) + (Stride == 1 ? 64 / sizeof(In) : 0));
        }
      }
      // With so few taps, the stores set the pace.
      if constexpr (Taps * Lines <= 4) prefetch<Into::l1>(dst + 16);
      // A walk down a column is too short for the hardware to follow, so the next plane is prefetched.
      if constexpr (Broadcasts) {
        SW_UNROLL for (int v = 0; v < kLaneStep; ++v) prefetch(source(0) + next_src + v * kStep);
        if (phase == 0) prefetch(dst + next_dst);
      }
      if constexpr (Column::kChannelStep != 0) {
        SW_UNROLL for (int l = kSources - Rows * Stride; l < kSources; l += Rows) {
          if (is_plain) prefetch(source(l) + 2 * Rows * kStep);
        }
      }
      at = opaque(at + src_step);
    });
  };
  const auto emit = [&](bool is_plain, ClampMode limits) SW_LAMBDA {
    advance(is_plain);
    SW_UNROLL for (int r = 0; r < Rows; ++r) {
      Floats x = __builtin_convertvector(sums[r][0], Floats);
      In* const to = dst + r * dst_row;
      if (const auto* addend = static_cast<const float*>(fused.addend); !is_plain && addend) {
        addend += to - static_cast<In*>(roll.dst);
        x = fma(load(addend, part), splat(fused.addend_scale), x);
        prefetch_past<1>(addend, Broadcasts ? next_dst * int64_t{sizeof(float)} : roll.dst_ahead);
      }
      if (!is_plain && !Broadcasts && roll.src_ahead != 0) {
        const bool is_in_order = !kHasMasks && roll.dense_outputs != 0;
        // Narrow vectors take turns to prefetch for a whole cache line.
        constexpr int kLine = max(kWidth, 16);
        const bool has_turn = kWidth == kLine || !is_in_order || (prefetched & (kLine - 1)) < strip.lanes;
        SW_UNROLL for (int s = 0; s < Stride * Stride; s += Lines == 1 ? Stride : 1) {
          if (!has_turn) break;
          const int line = kSources - 1 - r * (Column::kChannelStep != 0 ? 1 : Stride) - s % Stride;
          if (is_in_order)
            prefetch_past<1>(lines[line] - strip.offset + prefetched * Stride + s / Stride * kLine,
                             roll.src_ahead);
          else
            prefetch_past<1>(source(line), roll.src_ahead - s / Stride * src_step);
        }
        if (has_turn)
          prefetch_past<1>(is_in_order ? static_cast<In*>(roll.dst) + r * dst_row + prefetched : to,
                           roll.dst_ahead);
        if (r == Rows - 1) prefetched += strip.lanes * (kWidth / kStep);
      }
      if (kPrefetchesHalves && is_plain) prefetch<Into::l1>(to + 32);
      if constexpr (sizeof(In) == 1) {
        store_narrowed(to, quantise(x, low, high), part);
      } else {
        store_sum(to,
                  limits == ClampMode::none
                      ? x
                      : clamp(limits == ClampMode::dropping_nan ? max(x, low) : x, low, high),
                  part);
      }
    }
    dst = opaque(dst + dst_step);
  };
  const bool may_be_plain =
      !fused.addend && roll.src_ahead == 0 && (sizeof(In) == 1 || fused.clamp != ClampMode::dropping_nan);
  for (const OutputSet* set = roll.sets; set < roll.sets + roll.set_count; ++set) {
    inputs = set->inputs, position = set->position, at = position * src_step + set->src * int64_t{sizeof(In)};
    dst = static_cast<In*>(roll.dst) + plane * roll.planes.dst + strip.offset + set->dst;
    SW_UNROLL for (int r = 0; r < Rows; ++r) SW_UNROLL for (Sum& sum : sums[r]) sum = start[r % kStarts];
    _Pragma("GCC unroll 1") for (int i = 1; i < kSums; ++i) advance(false);
    int64_t left = set->outputs;
    if (position >= 0 && may_be_plain) {
      const int64_t plain = clamp<int64_t>((set->inputs - position) / Stride, 0, left);
      position += plain * Stride, left -= plain;
      const auto emit_all = [&, end = dst + plain * dst_step](ClampMode limits) SW_LAMBDA {
        while (dst != end) emit(true, limits);
      };
      sizeof(In) == 1 || fused.clamp == ClampMode::none ? emit_all(ClampMode::none)
                                                        : emit_all(ClampMode::keeping_nan);
    }
    for (; left > 0; --left) emit(false, fused.clamp);
  }
}

/// Whether a call is of the commonest kind: whole rows that keep their width, with nothing to add or
/// prefetch.
[[maybe_unused]] SW_INLINE bool is_whole_rows(const RollArgs& args, int sources) {
  for (const OutputSet* set = args.sets; set < args.sets + args.set_count; ++set) {
    if (set->position != -1 || set->inputs != set->outputs) return false;
  }
  return args.planes.count == 1 && (args.missing_lines & ~(1U | 1U << (sources - 1))) == 0 &&
         !args.fused.addend && args.src_ahead == 0 && args.fused.clamp != ClampMode::dropping_nan;
}

/// The full strips of such a call, for 3 x 3 taps of floats. Setting up `roll_strip` takes as long as two
/// columns do, which a small map cannot hide. Returns the first strip that is left.
template <class In, int Rows, bool Clamps>
[[gnu::noinline]] const Strip* roll_whole_rows(const RollArgs& args) {
  constexpr int kSources = Rows + 2;
  const Part top = first_lanes(args.missing_lines & 1 ? 0 : kStep),
             bottom = first_lanes(args.missing_lines >> (kSources - 1) ? 0 : kStep);
  const Floats low = splat(args.fused.low), high = splat(args.fused.high);
  const int64_t step = args.src_step, dst_step = args.dst_step, dst_row = args.dst_row;
  const In* lines[kSources];
  SW_UNROLL for (int l = 0; l < kSources; ++l) lines[l] = static_cast<const In*>(args.src) + args.lines[l];
  // L1 keeps the next strip only if rows are short. Otherwise, a Zen 5 gains a fifth from prefetching the
  // very line that is loaded next. Two rows are mostly those of a crowded walk, which any prefetch slows.
  const int64_t ahead = args.sets->outputs <= 32 && step % 1024 != 0 ? 64 / sizeof(In) : 0;
  const Strip* strip = args.strips;
  for (; strip < args.strips + args.strip_count && strip->lanes == kStep; ++strip) {
    const FloatColumn<3, 3, 1, Rows> column(
        [&](int i) SW_LAMBDA { return load(args.weights + strip->weights + i * kStep); });
    const Floats start =
        args.fused.bias ? load(static_cast<const float*>(args.fused.bias) + strip->channel) : Floats{};
    for (const OutputSet* set = args.sets; set < args.sets + args.set_count; ++set) {
      int64_t at = set->src + strip->offset;
      In* dst = static_cast<In*>(args.dst) + set->dst + strip->offset;
      Floats sums[3][Rows];
      // Sums stay in their registers, and take turns to start.
      const auto advance = [&](int turn, int taps) SW_LAMBDA {
        SW_UNROLL for (Floats& sum : sums[(turn + 1) % 3]) sum = start;
        column.add(
            [&](int l, float) SW_LAMBDA {
              if (l >= 2 && Rows > 2) prefetch<Into::l1>(lines[l] + opaque(at + ahead));
              return l == 0              ? load_factor(lines[l] + at, top)
                     : l == kSources - 1 ? load_factor(lines[l] + at, bottom)
                                         : load_factor(lines[l] + at, Whole{});
            },
            [&](auto&& visit) SW_LAMBDA {
              SW_UNROLL for (int i = 0; i < taps * Rows; ++i)
                  visit(sums[(turn + 4 - i / Rows) % 3][i % Rows], i % Rows, i / Rows);
            });
        at = opaque(at + step);
      };
      const auto emit = [&](int turn) SW_LAMBDA {
        SW_UNROLL for (int r = 0; r < Rows; ++r)
            store_sum(dst + r * dst_row, Clamps ? clamp(sums[turn][r], low, high) : sums[turn][r], Whole{});
        dst = opaque(dst + dst_step);
      };
      SW_UNROLL for (Floats& sum : sums[0]) sum = start;
      advance(0, 2);
      int64_t left = set->outputs;
      const auto finish_output = [&](int turn) SW_LAMBDA {
        if (--left == 0) return emit(turn), false;
        return advance((turn + 1) % 3, 3), emit(turn), true;
      };
      while (finish_output(0) && finish_output(1) && finish_output(2)) continue;
    }
  }
  return strip;
}

template <template <int, int, int, int> class Math, class In, int Taps, int Lines, int Stride, int Rows,
          class Edge, bool Broadcasts>
void roll(const RollArgs& given) {
  const Strip* first = given.strips;
  if constexpr (kIsa.has_masks && sizeof(In) > 1 && std::is_same_v<Edge, Part> && Taps * Lines == 9 &&
                Stride == 1 && Rows > 1) {
    static_assert(Math<Taps, Lines, Stride, Rows>::kChannelStep == 0);
    if (is_whole_rows(given, Rows + 2))
      first = given.fused.clamp == ClampMode::none ? roll_whole_rows<In, Rows, false>(given)
                                                   : roll_whole_rows<In, Rows, true>(given);
    if (first == given.strips + given.strip_count) return;
  }
  const RollArgs args = given;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for (const Strip* strip = first; strip < args.strips + args.strip_count; ++strip) {
      // Even where masks exist, a masked load may compete with the FMAs for a port.
      if constexpr (!kIsa.has_masks || (std::is_same_v<Edge, Part> &&
                                        (std::is_same_v<In, float> || (sizeof(In) == 2 && Stride == 2)))) {
        constexpr unsigned kAll = (1U << kStep) - 1;
        if (std::is_same_v<Edge, Part> ? strip->lanes == kStep && args.missing_lines == 0
                                       : (strip->masks[0] & strip->masks[Lines - 1]) == kAll) {
          roll_strip<Math, In, Taps, Lines, Stride, Rows, Whole, Broadcasts>(args, *strip, plane);
          continue;
        }
      }
      roll_strip<Math, In, Taps, Lines, Stride, Rows, Edge, Broadcasts>(args, *strip, plane);
    }
  }
}

template <template <int, int, int, int> class Math, class In, class Edge, bool Broadcasts = false>
RollFinder::Kernel find_shape(const RollShape& shape) {
  const auto is = [&](int taps, int lines, int stride, int rows) SW_LAMBDA {
    return shape.taps == taps && shape.lines == lines && shape.stride == stride && shape.rows == rows;
  };
  if (is(3, 3, 1, 1)) return roll<Math, In, 3, 3, 1, 1, Edge, Broadcasts>;
  if (is(3, 3, 2, 1)) return roll<Math, In, 3, 3, 2, 1, Edge, Broadcasts>;
  // With 16 registers some weights stay in memory, but twice the sums hide the products' latency.
  if constexpr ((kRegisters >= 32 || std::is_same_v<In, float>) && std::is_same_v<Edge, Part>) {
    if (is(3, 3, 1, 2)) return roll<Math, In, 3, 3, 1, 2, Edge, Broadcasts>;
  }
  // Sliding on so few taps would spend up to half its time entering and leaving.
  if constexpr (std::is_same_v<Edge, Part> &&
                (std::is_same_v<In, float> || std::is_same_v<typename Math<3, 1, 1, 1>::Sum, Ints>)) {
    if (is(3, 1, 1, 1)) return roll<Math, In, 3, 1, 1, 1, Edge, Broadcasts>;
    if (is(3, 1, 2, 1)) return roll<Math, In, 3, 1, 2, 1, Edge, Broadcasts>;
  }
  // The phases of the gradient of 3 x 3 at a stride of 2.
  if constexpr (std::is_same_v<In, float> && std::is_same_v<Edge, Part>) {
    if (is(2, 2, 1, 1)) return roll<Math, In, 2, 2, 1, 1, Edge, Broadcasts>;
    if (is(2, 1, 1, 1)) return roll<Math, In, 2, 1, 1, 1, Edge, Broadcasts>;
    if (is(1, 2, 1, 1)) return roll<Math, In, 1, 2, 1, 1, Edge, Broadcasts>;
    if (is(1, 1, 1, 1)) return roll<Math, In, 1, 1, 1, 1, Edge, Broadcasts>;
  }
  if constexpr (kRegisters >= 32 && std::is_same_v<Edge, Part> && sizeof(In) > 1) {
    if (is(3, 3, 1, 4)) return roll<Math, In, 3, 3, 1, 4, Edge, Broadcasts>;
    if (is(3, 3, 2, 2)) return roll<Math, In, 3, 3, 2, 2, Edge, Broadcasts>;
  }
  if constexpr (std::is_same_v<Edge, ByLine> && kRegisters >= 32) {
    if (is(5, 5, 1, 1)) return roll<Math, In, 5, 5, 1, 1, Edge, Broadcasts>;
    if (is(5, 5, 2, 1)) return roll<Math, In, 5, 5, 2, 1, Edge, Broadcasts>;
    if (is(7, 7, 1, 1)) return roll<Math, In, 7, 7, 1, 1, Edge, Broadcasts>;
  }
  return nullptr;
}

/// The kernel exists only on ISAs with masked loads, which it needs at the edges.
template <bool Exists = kIsa.narrowest_masked_load <= 4, bool HasU8S8Dot = kIsa.may_have_extras>
RollFinder::Kernel find(const RollShape& shape) {
  if constexpr (Exists) {
    if (shape.twins) {
      if constexpr (kBytes < 64) {
        if (shape.type == data_type::f32 && shape.taps == 3 && shape.lines == 3)
          return shape.stride == 1 ? roll<TwinColumn, float, 3, 3, 1, 2, Part, false>
                                   : roll<TwinColumn, float, 3, 3, 2, 2, Part, false>;
      }
      return nullptr;
    }
    if constexpr (kIsa.has_masks) {
      if (shape.decimates && shape.taps == shape.lines) {
        if (shape.taps == 2) return roll<FloatColumn, float, 2, 2, 2, 1, ByPair, true>;
        if (shape.taps == 3) return roll<FloatColumn, float, 3, 3, 2, 1, ByPair, true>;
        if (shape.taps == 5) return roll<FloatColumn, float, 5, 5, 2, 1, ByPair, true>;
      }
    }
    if (shape.broadcasts) return find_shape<FloatColumn, float, ByLine, true>(shape);
    if (shape.lanes_are_pixels) return find_shape<FloatColumn, float, ByLine>(shape);
    if constexpr (HasU8S8Dot) {
      if (shape.sums_bytes) return find_shape<U8S8DotColumn, uint8_t, Part>(shape);
    }
    switch (shape.type) {
      case data_type::u8: return find_shape<FloatColumn, uint8_t, Part>(shape);
      case data_type::f16: return find_shape<FloatColumn, Half, Part>(shape);
      case data_type::bf16: return find_shape<FloatColumn, BFloat, Part>(shape);
      default: return find_shape<FloatColumn, float, Part>(shape);
    }
  }
  return nullptr;
}

}  // namespace

constinit const RollFinder SW_ISA::rolling_kernels{find<>};

}  // namespace stridewise::impl::convolution
