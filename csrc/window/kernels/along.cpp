// Window kernels whose lanes lie along the row that they filter: planes, and pixels of a few channels.
// Lanes differ in their taps, so the tables are vectors. Edges were turned into masks beforehand, and several
// planes are in flight to share the loads of the tables.
#include "window/kernels/loops.hpp"

namespace stridewise::impl::window {
namespace {

/// Groups of planes, by the number of their first. The others follow `apart` by `apart`.
struct Groups {
  int64_t begin, end, apart;
};

/// Calls body(groups, count) for planes that come in groups of `Most`, and then for those left over, with
/// `count` a constant expression. A group's planes lie as far apart as they can, so that each is part of a
/// long stream.
template <int Most>
SW_INLINE void in_groups(const Planes& planes, auto&& body) {
  const int64_t groups = planes.count / Most;
  if (groups > 0) body(Groups{0, groups, groups}, kConstant<Most>);
  if (groups * Most < planes.count) body(Groups{groups * Most, planes.count, 0}, kConstant<1>);
}

/// Calls body(p, address) for each of some planes, with one register for the addresses.
template <int Count>
SW_INLINE void in_planes(auto* at, int64_t stride, auto&& body) {
  SW_UNROLL for (int p = 0; p < Count; ++p) body(p, at = opaque(p == 0 ? at : at + stride));
}

/// Divides and writes one vector in each of some neighbouring planes.
template <class R, int Count>
class Writer {
 public:
  using T = typename R::Lane;

  SW_INLINE Writer(const PassArgs& args, int64_t plane, int64_t apart, int64_t row)
      : divides_(R::kDivides && args.division.divisor != 0),
        dst_(target_of<R>(args, plane) + row * args.lines.dst_stride),
        dst_stride_(args.planes.dst_stride * apart),
        ahead_(args.prefetch.dst) {
    if (!divides_) return;
    SW_UNROLL for (int p = 0; p < Count; ++p) divisors_[p] =
        static_cast<T>(plane_divisor(args.division, plane + p * apart) * args.lines.divisors[row]);
  }

  /// own_divisors() gives the vector's share of its divisors.
  SW_INLINE void operator()(const R& reducer, typename R::State (&states)[Count], int64_t at, auto part,
                            auto&& own_divisors) const {
    if constexpr (R::kDivides) {
      if (divides_) {
        const Vec<T> own = own_divisors();
        SW_UNROLL for (int p = 0; p < Count; ++p) states[p] /= own * divisors_[p];
      }
    }
    with_lanes<T>(part, [&](auto lanes) SW_LAMBDA {
      in_planes<Count>(dst_ + at, dst_stride_,
                       [&](int p, auto* to) SW_LAMBDA { reducer.write(to, states[p], lanes); });
    });
    if (ahead_ != 0) [[unlikely]] {
      in_planes<Count>(reinterpret_cast<const char*>(dst_ + at) + ahead_, dst_stride_ * sizeof *dst_,
                       [](int, auto* to) SW_LAMBDA { prefetch(to); });
    }
  }

  SW_INLINE void chunk(const R& reducer, typename R::State (&states)[Count], const Chunks& chunks,
                       int64_t c) const {
    (*this)(reducer, states, chunks.list[c].dst, first_lanes(chunks.list[c].stored),
            [&]() SW_LAMBDA { return load(static_cast<const T*>(chunks.divisors) + c * R::kStep); });
  }

 private:
  bool divides_;
  typename R::Target dst_;
  int64_t dst_stride_, ahead_;
  T divisors_[Count] = {};
};

/// Chunk c of a row in `Count` planes. The source under it is loaded into one or two registers, where the
/// rows above each other are reduced first; each tap is then a permute. `Lines` and `Width` are the numbers
/// of source rows and of taps, or 0 for any. With a `Width`, one load serves all taps.
template <int Vectors, int Lines, int Width, class R, int Count>
SW_INLINE void permute_chunk(const R& reducer, typename R::State (&states)[Count], const PassArgs& args,
                             int64_t c, typename R::Source src, int64_t plane_stride, int64_t line_count,
                             auto&& line_weight) {
  using T = typename R::Lane;
  constexpr int32_t kWords = sizeof(T) / 4;
  constexpr bool kUnrolled = Width > 0;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t taps = kUnrolled ? Width : chunks.taps,
                last_start = max<int64_t>(chunks.src_length - Vectors * R::kStep, 0);
  const Ints index_step = splat(static_cast<int32_t>(chunks.tap_stride * kWords));
  const auto part = [&](int v) SW_LAMBDA {
    if constexpr (kUnrolled && (Vectors == 2 || !kIsa.has_masks))
      return Whole{};
    else
      return lanes_of<T>(chunks.src_length - v * R::kStep);
  };
  decltype(reducer.read(src, Whole{})) loaded[Count][Vectors];
  const auto load_line = [&](auto* line, auto&& body) SW_LAMBDA {
    in_planes<Count>(line, plane_stride, [&](int p, auto* from) SW_LAMBDA {
      SW_UNROLL for (int v = 0; v < Vectors; ++v)
          body(loaded[p][v], reducer.read(from + v * R::kStep, part(v)));
    });
  };
  const auto fill = [&](auto* line) SW_LAMBDA {
    if constexpr (R::kSeparable && !R::kFixedPoint) {
      load_line(line, [w = line_weight(0)](auto& to, auto x) SW_LAMBDA { to = R::term(x, w); });
      counting<Lines>(1, line_count, [&](int64_t l) SW_LAMBDA {
        load_line(line += lines.tap_stride, [w = line_weight(l)](auto& to, auto x) SW_LAMBDA {
          to = kUnrolled && kIsa.has_masks ? R::join_where(lanes_in<T>(~uint64_t{0}), to, x, w)
                                           : R::join(to, x, w);
        });
      });
    } else {
      load_line(line, [](auto& to, auto x) SW_LAMBDA { to = x; });
    }
  };
  const auto add_tap = [&](int64_t l, int64_t t, Ints index) SW_LAMBDA {
    const Mask<T> lanes = lanes_in<T>(chunks.masks[c * taps + t]);
    auto weights = R::weights(chunks, c, c * taps + t, t);
    if constexpr (!R::kSeparable) weights += line_weight(l);
    SW_UNROLL for (int p = 0; p < Count; ++p) {
      auto x =
          Vectors == 1 ? permute(loaded[p][0], index) : permute(loaded[p][0], loaded[p][Vectors - 1], index);
      if (!kUnrolled || l > 0 || t > 0) {
        states[p] = R::join_where(lanes, states[p], x, weights);
        continue;
      }
      if constexpr (R::kMayBeEmpty) x = R::only(lanes, x);
      states[p] = R::term(x, weights);
    }
  };
  if constexpr (!kUnrolled) {
    SW_UNROLL for (auto& state : states) {
      state = R::identity();
      if constexpr (R::kRecords) state.label = R::weights(chunks, c, 0, 0) + line_weight(0);
    }
  }
  const int64_t first = chunks.list[c].src;
  counting<R::kSeparable ? min(Lines, 1) : Lines>(
      0, R::kSeparable ? min<int64_t>(line_count, 1) : line_count, [&](int64_t l) SW_LAMBDA {
        const Ints first_index = load(chunks.index + c * kLanes<int32_t>);
        for (int64_t t = 0, wanted = first; t < taps; wanted += chunks.taps_per_load * chunks.tap_stride) {
          // The loads stay inside the row, and the index makes up for it. The table has done that for the
          // first.
          const int64_t start = kUnrolled || R::kFixedPoint ? wanted : min(wanted, last_start);
          Ints index = first_index;
          if (start != wanted) [[unlikely]]
            index += static_cast<int32_t>((wanted - start) * kWords);
          fill(src + l * lines.tap_stride + start);
          const int64_t end = kUnrolled ? taps : min(t + chunks.taps_per_load, taps);
          counting<Width>(t, end,
                          [&](int64_t tap) SW_LAMBDA { add_tap(l, tap, index), index += index_step; });
          t = end;
        }
      });
  if (args.prefetch.src != 0) [[unlikely]] {
    for (int64_t l = max<int64_t>(line_count - args.prefetch.fresh_taps, 0); l < line_count; ++l) {
      in_planes<Count>(src + l * lines.tap_stride + first, plane_stride, [&](int, auto* from) SW_LAMBDA {
        prefetch_past<Vectors * R::kStep>(from, args.prefetch.src);
      });
    }
  }
}

template <class R, int Vectors, int Count, int Lines, int Width>
SW_INLINE void permute_row(const R& reducer, const PassArgs& args, int64_t plane, int64_t apart, int64_t y) {
  const Writer<R, Count> write(args, plane, apart, y);
  const Taps& lines = args.lines;
  const auto src = source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride;
  const auto read_weight = [&](int64_t l) SW_LAMBDA {
    return R::weight(lines, lines.weights_at[y] + l * lines.weight_step);
  };
  decltype(read_weight(0)) held_weights[Lines + 1];
  SW_UNROLL for (int l = 0; l < Lines; ++l) held_weights[l] = read_weight(l);
  for (int64_t c = 0, line_count = Lines > 0 ? Lines : lines.count[y]; c < args.chunks.count; ++c) {
    typename R::State states[Count];
    permute_chunk<Vectors, Lines, Width>(
        reducer, states, args, c, src, args.planes.src_stride * apart, line_count,
        [&](int64_t l) SW_LAMBDA { return Lines > 0 ? held_weights[l] : read_weight(l); });
    write.chunk(reducer, states, args.chunks, c);
  }
}

/// Rows [y, end) of a picture that grows, which read the same `Width` source rows. Those are filtered once.
template <class R, int Count, int Width>
SW_INLINE void grow_rows(const R& reducer, const PassArgs& args, int64_t plane, int64_t apart, int64_t y,
                         int64_t end) {
  const Taps& lines = args.lines;
  const auto src = source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride;
  for (int64_t c = 0; c < args.chunks.count; ++c) {
    typename R::State filtered[Width][Count], states[Count];
    unroll<Width>([&](auto l) SW_LAMBDA {
      permute_chunk<1, 1, Width>(reducer, filtered[l], args, c, src + l * lines.tap_stride,
                                 args.planes.src_stride * apart, 1,
                                 [&](int64_t) SW_LAMBDA { return decltype(R::weight(lines, 0)){} + 1; });
    });
    for (int64_t row = y; row < end; ++row) {
      unroll<Width>([&](auto l) SW_LAMBDA {
        const auto weight = R::weight(lines, lines.weights_at[row] + l * lines.weight_step);
        SW_UNROLL for (int p = 0; p < Count; ++p) states[p] =
            l == 0 ? R::term(filtered[l][p], weight) : R::join(states[p], filtered[l][p], weight);
      });
      Writer<R, Count>(args, plane, apart, row).chunk(reducer, states, args.chunks, c);
    }
  }
}

/// Some rows of each group.
template <class R, int Vectors, int Count, int Width>
[[gnu::noinline]] void permute_planes(const PassArgs& given, const Groups groups, int64_t first_row,
                                      int64_t end_row) {
  constexpr bool kOneLine = R::kFixedPoint || R::kOneTap;
  const PassArgs args = given;
  const R reducer(args);
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    for (int64_t y = first_row; y < end_row; ++y) {
      const int64_t lines = kOneLine ? 1 : args.lines.count[y];
      if (R::kMayBeEmpty && lines == 0) {
        const Chunk last = args.chunks.list[args.chunks.count - 1];
        for (int p = 0; p < Count; ++p)
          clear_row<R>(target_of<R>(args, plane + p * groups.apart) + y * args.lines.dst_stride,
                       last.dst + last.stored, args.prefetch.dst);
        continue;
      }
      if constexpr (Width > 0 && Width != 3 && Vectors == 1 && Count > 1 && kMayGrow<R>) {
        // Each row of each plane is a stream of stores, and L1 holds the open lines of only so many.
        const int64_t end = end_of_run(args.lines, y, min<int64_t>(y + (Width == 1 ? 2 : 4), end_row));
        if (lines == Width && end > y + 1) {
          grow_rows<R, Count, Width>(reducer, args, plane, groups.apart, y, end);
          y = end - 1;
          continue;
        }
      }
      if constexpr (Width == 0) {
        permute_row<R, Vectors, Count, kOneLine, 0>(reducer, args, plane, groups.apart, y);
      } else if (lines == 1) {
        permute_row<R, Vectors, Count, 1, Width>(reducer, args, plane, groups.apart, y);
      } else if constexpr (!kOneLine) {
        if (Width > 1 && lines == Width) {
          permute_row<R, Vectors, Count, Width, Width>(reducer, args, plane, groups.apart, y);
        } else {
          permute_planes<R, Vectors, Count, 0>(given, {plane, plane + 1, groups.apart}, y, y + 1);
        }
      }
    }
  }
}

template <class R, int Vectors>
void permute_rows(const PassArgs& args) {
  constexpr int kCount =
      kRegisters >= 32 || (Vectors == 1 && R::kSeparable) ? kPlanesAtOnce : kPlanesAtOnce / 2;
  const Chunks& chunks = args.chunks;
  const int64_t rows = args.lines.outputs;
  const bool loads_fit =
      R::kFixedPoint || (Vectors == 1 && kIsa.has_masks) || chunks.src_length >= Vectors * R::kStep;
  const int64_t width = chunks.taps_per_load == chunks.taps && loads_fit ? chunks.taps : 0;
  in_groups<kCount>(args.planes, [&](Groups groups, auto count) SW_LAMBDA {
    unrolled_or_looped<count == kCount  ? R::kMostUnrolled
                       : R::kFixedPoint ? 0
                                        : min(R::kMostUnrolled, 2)>(
        width, [&](auto taps) SW_LAMBDA { permute_planes<R, Vectors, count, taps>(args, groups, 0, rows); },
        [&]() SW_LAMBDA { permute_planes<R, Vectors, count, 0>(args, groups, 0, rows); });
  });
}

/// For a stride of 1, where each tap is a plain load a little further on. The row may be a whole plane.
template <class R, int Count, int Width>
[[gnu::noinline]] void shift_planes(const PassArgs& given, const Groups groups) {
  using T = typename R::Lane;
  const PassArgs args = given;
  const Chunks& chunks = args.chunks;
  const R reducer(args);
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    const Writer<R, Count> write(args, plane, groups.apart, 0);
    const T* rows[Count];
    SW_UNROLL for (int p = 0; p < Count; ++p) rows[p] =
        opaque(source_of<R>(args, plane + p * groups.apart, args.lines));
    for (int64_t c = 0, entry = 0; c < chunks.count; ++c) {
      Vec<T> states[Count];
      SW_UNROLL for (Vec<T>& state : states) state = R::identity();
      // In bytes, so that an address is a sum of two registers.
      int64_t at = chunks.list[c].src * int64_t{sizeof(T)};
      counting<Width>(0, chunks.taps, [&](int64_t /*tap*/) SW_LAMBDA {
        const auto weights = R::weights(chunks, c, entry, 0);
        with_mask<T>(chunks.masks[entry++], [&](auto lanes) SW_LAMBDA {
          SW_UNROLL for (int p = 0; p < Count; ++p) states[p] =
              R::join_from(lanes, states[p],
                           reinterpret_cast<const T*>(reinterpret_cast<const char*>(rows[p]) + at), weights);
        });
        at = opaque(at + chunks.tap_stride * int64_t{sizeof(T)});
      });
      if (args.prefetch.src != 0) [[unlikely]] {
        SW_UNROLL for (const T* row : rows) prefetch_past<1>(row + chunks.list[c].src, args.prefetch.src);
      }
      write.chunk(reducer, states, chunks, c);
    }
  }
}

template <class R>
void shift(const PassArgs& args) {
  in_groups<kPlanesAtOnce>(args.planes, [&](Groups groups, auto count) SW_LAMBDA {
    constexpr int kUnrolled = R::kMostUnrolled >= 3 ? 3 : 0;
    (args.chunks.taps == kUnrolled ? shift_planes<R, count, kUnrolled> : shift_planes<R, count, 0>)(args,
                                                                                                    groups);
  });
}

/// For a long window at a stride of 1, without weights. Each level holds windows four times as long as the
/// one before, and adds up to three taps of the source, so a window of k costs about 5 log4(k) loads.
template <class R>
void ladder(const PassArgs& args) {
  using T = typename R::Lane;
  const R reducer(args);
  const Chunks chunks = args.chunks;
  const int64_t step = chunks.tap_stride, before = -chunks.list[0].src;
  const int64_t outputs = chunks.list[chunks.count - 1].dst + chunks.list[chunks.count - 1].stored;
  const int64_t padded = outputs + (chunks.taps - 1) * step;
  // Both have room for whole groups of vectors.
  T* const source = static_cast<T*>(args.scratch);
  T* const level = source + (padded / R::kStep + 2 * kVectorsAtOnce) * R::kStep;
  for (int64_t i = 0; source + i < level; i += R::kStep) store(source + i, R::identity());
  int top = 0;
  while (chunks.taps >> top > 6) top += 2;

  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    for_each_vector<R::kStep>(chunks.src_length, [&](int64_t i, auto part) SW_LAMBDA {
      store(source + before + i, reducer.read(source_of<R>(args, plane, args.lines) + i, part), part);
    });
    for (int64_t shift = top, held = 0; shift >= 0; held = chunks.taps >> shift, shift -= 2) {
      const int64_t taps = chunks.taps >> shift;
      for (int64_t i = 0; i < outputs + (chunks.taps - taps) * step; i += kVectorsAtOnce * R::kStep) {
        Vec<T> states[kVectorsAtOnce];
        SW_UNROLL for (auto& state : states) state = R::identity();
        for (int64_t t = 0; t < taps; t += t < 4 * held ? held : 1) {
          const T* from = (t < 4 * held ? level : source) + i + t * step;
          SW_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) states[v] =
              R::merge(states[v], load(from + v * R::kStep));
        }
        SW_UNROLL for (int v = 0; v < kVectorsAtOnce; ++v) store(level + i + v * R::kStep, states[v]);
      }
    }
    const Writer<R, 1> write(args, plane, 0, 0);
    for (int64_t c = 0; c < chunks.count; ++c) {
      Vec<T> result[] = {load(level + c * R::kStep)};
      write.chunk(reducer, result, chunks, c);
    }
  }
}

/// For strong shrinking: the lanes hold the taps of one output pixel, and are reduced at the end.
template <class R, int Count>
void dot_planes(const PassArgs& args, const Groups groups) {
  using T = typename R::Lane;
  using State = typename R::State;
  const R reducer(args);
  const Taps taps = args.taps;
  const auto channels = static_cast<int32_t>(args.length), per_vector = R::kStep / channels,
             span = per_vector * channels;
  const int64_t plane_stride = args.planes.src_stride * groups.apart, ahead = args.prefetch.src;
  const auto tap_in_lane = lane_numbers<IntegerOf<T>>() / channels;
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    const Writer<R, Count> write(args, plane, groups.apart, 0);
    for (int64_t o = 0; o < taps.outputs; ++o) {
      const auto src = source_of<R>(args, plane, taps) + taps.first[o] * taps.src_stride;
      const int64_t weights_at = taps.weights_at[o];
      const auto weights = [&](int64_t t) SW_LAMBDA {
        if constexpr (R::kRecords) {
          return (tap_in_lane + static_cast<IntegerOf<T>>(t)) * R::weight(taps, taps.weight_step) +
                 R::weight(taps, weights_at);
        } else if constexpr (R::kFixedPoint) {
          return R::weights_from(taps.weights, (weights_at + t) * channels, taps.digit_stride);
        } else if constexpr (R::kWeighs) {
          return load(static_cast<const T*>(taps.weights) + (weights_at + t * taps.weight_step) * channels);
        } else {
          return decltype(R::weight(taps, 0)){};
        }
      };
      State states[Count];
      SW_UNROLL for (State& state : states) {
        state = R::identity();
        if constexpr (R::kRecords) state.label = weights(0);
      }
      const auto add = [&](int64_t t, auto part, auto&& keep) SW_LAMBDA {
        auto w = weights(t);
        if constexpr (R::kFixedPoint) w = keep(w);
        in_planes<Count>(src + t * channels, plane_stride, [&](int p, auto* from) SW_LAMBDA {
          auto x = reducer.read(from, part);
          if constexpr (!R::kFixedPoint) x = keep(x);
          states[p] = R::join(states[p], x, w);
          if (ahead != 0) prefetch_past<1>(from, ahead);
        });
      };
      const int64_t elements = int64_t{taps.count[o]} * channels;
      int64_t t = 0;
      // Lanes past `span` collect rubbish, which the reduction leaves out.
      for (; t * channels + R::kStep <= elements; t += per_vector)
        add(t, Whole{}, [](auto x) SW_LAMBDA { return x; });
      if (const auto rest = static_cast<int>(elements - t * channels); rest > 0) {
        add(t, first_lanes(rest),
            [lanes = lanes_in<T>((1U << rest) - 1)](auto x) SW_LAMBDA { return R::only(lanes, x); });
      }
      for (int32_t apart = channels; apart < span; apart *= 2) {
        const Ints index = lane_numbers<int32_t>() + apart * static_cast<int32_t>(sizeof(T) / 4);
        const Mask<T> lanes = lanes_in<T>((1U << (span - apart)) - 1);
        SW_UNROLL for (State& state : states) {
          const State other = R::only(lanes, permute(state, index));
          if constexpr (R::kRecords) {
            state = R::merge_interleaved(state, other);
          } else {
            state = R::merge(state, other);
          }
        }
      }
      write(reducer, states, o * taps.dst_stride, first_lanes(channels),
            [&]() SW_LAMBDA { return splat(static_cast<T>(taps.divisors[o])); });
    }
  }
}

template <class R>
void dot(const PassArgs& args) {
  in_groups<kPlanesAtOnce>(args.planes,
                           [&](Groups groups, auto count) SW_LAMBDA { dot_planes<R, count>(args, groups); });
}

/// Copies elements of one or two bytes, or takes their maximum, with tables that count in bytes. Each 16-byte
/// quarter of the result gets four words of the source from the index, and picks its bytes from those by the
/// weights. Shrinking and further taps take more rounds of that. What a round does not pick is 0, so the
/// maximum of unsigned values merges them.
template <class T>
void shuffle_bytes(const PassArgs& args) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr int64_t kSize = sizeof(T);
  const auto flipped = [](auto x) SW_LAMBDA {
    return bits_as<Vec<Unsigned>>(x) ^ static_cast<Unsigned>(std::is_signed_v<T> ? 1 << (8 * kSize - 1) : 0);
  };
  const Planes planes = args.planes;
  const Taps lines = args.lines;
  const Chunks chunks = args.chunks;
  const auto run = [&](auto low, auto high, auto rounds) SW_LAMBDA {
    for (int64_t plane = 0; plane < planes.count; ++plane) {
      for (int64_t y = 0; y < lines.outputs; ++y) {
        const uint8_t* src =
            static_cast<const uint8_t*>(planes.src) +
            (plane * planes.src_stride + (lines.first[y] - lines.origin) * lines.src_stride) * kSize;
        uint8_t* dst =
            static_cast<uint8_t*>(planes.dst) + (plane * planes.dst_stride + y * lines.dst_stride) * kSize;
        for (int64_t c = 0; c < chunks.count; ++c) {
          const Chunk chunk = chunks.list[c];
          const auto first = bits_as<Ints>(flipped(load(src + chunk.src, low))),
                     second = bits_as<Ints>(flipped(load(src + chunk.src + kBytes, high)));
          Vec<Unsigned> value{};
          for (int64_t round = c * rounds; round < (c + 1) * rounds; ++round) {
            const Ints words = permute(first, second, load(chunks.index + round * kLanes<int32_t>));
            const auto picks = load(static_cast<const uint8_t*>(chunks.weights) + round * kBytes);
            value = max_keeping_nan(
                value, bits_as<Vec<Unsigned>>(permute_in_quarters(bits_as<Vec<uint8_t>>(words), picks)));
          }
          with_lanes<uint8_t>(first_lanes(chunk.stored), [&](auto part) SW_LAMBDA {
            store(dst + chunk.dst, bits_as<Vec<uint8_t>>(flipped(value)), part);
          });
        }
      }
    }
  };
  if (chunks.src_length >= 2 * kBytes)
    return chunks.taps == 1 ? run(Whole{}, Whole{}, kConstant<1>) : run(Whole{}, Whole{}, chunks.taps);
  run(lanes_of<uint8_t>(chunks.src_length), lanes_of<uint8_t>(chunks.src_length - kBytes), chunks.taps);
}

/// Runs a fixed-point kernel on a few rows at a time, whose pixels were paired up in scratch.
template <class In, class Out, KernelFunction Kernel>
void on_pairs(const PassArgs& given) {
  const PixelPairer pair_up(static_cast<int32_t>(given.length));
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const rows = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = rows;
  args.planes.src_stride = pitch / 2;
  args.prefetch.src = 0;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    // A whole group is quicker than a few lone rows, so the last repeats some.
    args.planes.count = min<int64_t>(given.planes.count, kPlanesAtOnce);
    plane = min(plane, given.planes.count - args.planes.count);
    args.planes.dst = static_cast<Out*>(given.planes.dst) + plane * given.planes.dst_stride;
    for (int64_t p = 0; p < args.planes.count; ++p) {
      pair_up(rows + p * pitch,
              static_cast<const In*>(given.planes.src) + (plane + p) * given.planes.src_stride, length,
              given.prefetch.src);
    }
    Kernel(args);
  }
}

template <class In, class Out, int Count, bool Vnni>
KernelFunction in_fixed_point(KernelId kernel) {
  using R = FixedSumAlong<Out, Count, Vnni>;

  if (kernel == KernelId::permute1) return on_pairs<In, Out, permute_rows<R, 1>>;
  if (kernel == KernelId::permute2) return on_pairs<In, Out, permute_rows<R, 2>>;
  return kernel == KernelId::dot ? on_pairs<In, Out, dot<R>> : nullptr;
}

template <class R>
KernelFunction permuting(KernelId kernel) {
  return kernel == KernelId::permute1   ? permute_rows<R, 1>
         : kernel == KernelId::permute2 ? permute_rows<R, 2>
                                        : nullptr;
}

template <class R>
KernelFunction shifting(KernelId kernel) {
  return kernel == KernelId::shift || kernel == KernelId::flat ? shift<R>
         : kernel == KernelId::ladder                          ? ladder<R>
                                                               : nullptr;
}

template <class R>
KernelFunction any_of(KernelId kernel) {
  if (kernel == KernelId::dot) return dot<R>;
  return permuting<R>(kernel) ? permuting<R>(kernel) : shifting<R>(kernel);
}

KernelFunction find(const Signature& s) {
  if (s.reduction == Reduction::fixed_sum) {
    return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
      return among<uint8_t, int8_t, int16_t>(
          s.reads, [&]<class In>(In) { return in_fixed_point<In, Out, digits, vnni>(s.kernel); });
    });
  }
  if (s.writes != s.lanes) return nullptr;
  if (s.reads != s.lanes) {
    // A window may be a whole tensor, which is too large to convert first.
    if (s.kernel != KernelId::dot) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t, Half, BFloat, float>(
        s.reads, [&]<class In>(In) -> KernelFunction {
          if (s.reduction == Reduction::sum && s.lanes == data_type::f64) return dot<Sum<In, double, double>>;
          if constexpr (!std::is_same_v<In, float>) {
            if (s.reduction == Reduction::sum) return dot<Sum<In, float, float>>;
            if (s.reduction == Reduction::max && s.lanes == data_type::f32) return dot<Max<In, float, float>>;
          }
          return nullptr;
        });
  }
  if (size_of(s.lanes) < 4) {
    if (s.reduction != Reduction::max && s.kernel != KernelId::shuffle) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t>(s.lanes, [&]<class T>(T) {
      return s.kernel == KernelId::shuffle ? shuffle_bytes<T> : shifting<Max<T, T, T>>(s.kernel);
    });
  }
  return among<float, double>(s.lanes, [&]<class T>(T) -> KernelFunction {
    switch (s.reduction) {
      case Reduction::sum:
        if constexpr (sizeof(T) == 8) return any_of<Sum<T, T, T>>(s.kernel);
        return with_float_sum(s, [&]<class R>(std::type_identity<R>) { return any_of<R>(s.kernel); });
      case Reduction::max: return any_of<Max<T, T, T>>(s.kernel);
      case Reduction::copy: return permuting<Copy<T>>(s.kernel);
      case Reduction::argmax:
        return s.kernel == KernelId::dot ? dot<ArgMax<T, void>> : permuting<ArgMax<T, void>>(s.kernel);
      default:
        return among<uint8_t, int64_t>(
            s.labels, [&]<class Label>(Label) { return permuting<ArgMaxGradient<T, Label>>(s.kernel); });
    }
  });
}

}  // namespace

constinit const KernelFinder SW_ISA::along_kernels{find};

}  // namespace stridewise::impl::window
