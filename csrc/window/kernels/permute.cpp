// Any short window along a row. Lanes are neighbouring output elements, a chunk at a time. The source under a
// chunk is loaded into one register (`permute1`) or two (`permute2`), and each tap is a permute of it:
//
//     source   a b c d e f g h
//     tap 0    a b d e           index 0 1 3 4, from the table
//     tap 1    b c e f           index + 1
//
// Up to four planes go together, to share the loads of indices, masks and weights.
#include "window/kernels/staged_rows.hpp"

namespace stridewise::impl::window {
namespace {

/// Chunk c of a row in `Count` planes. The source under it is loaded into one or two registers, where the
/// rows above each other are reduced first; each tap is then a permute. `Lines` and `Width` are the numbers
/// of source rows and of taps, or 0 for any. With a `Width`, one load serves all taps.
template <int Vectors, int Lines, int Width, class R, int Count>
SW_INLINE void permute_chunk(const R& reducer, typename R::State (&states)[Count], const PassArgs& args,
                             int64_t c, typename R::Source src, int64_t plane_stride, int64_t line_count,
                             int64_t ahead, auto&& line_weight) {
  using T = typename R::Lane;
  // What an element adds to an index, which counts 32-bit words, or 16-bit ones in both its halves.
  constexpr int32_t kWords = R::kLoaded == kLanes<int16_t> ? 0x10001 : sizeof(T) / 4;
  constexpr bool kUnrolled = Width > 0;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t taps = kUnrolled ? Width : chunks.taps,
                last_start = max<int64_t>(chunks.src_length - Vectors * R::kStep, 0);
  const Ints index_step = splat(static_cast<int32_t>(chunks.tap_stride * kWords));
  decltype(reducer.read(src, Whole{})) loaded[Count][Vectors];
  const auto load_line = [&](auto line, auto&& body) SW_LAMBDA {
    const auto load_planes = [&](auto part) SW_LAMBDA {
      in_planes<Count>(line, plane_stride, [&](int p, auto from) SW_LAMBDA {
        SW_UNROLL for (int v = 0; v < Vectors; ++v)
            body(loaded[p][v], reducer.read(from + v * R::kLoaded, part(v)));
      });
    };
    // A Zen 5 does not prefetch for masked loads, which then take several times as long from memory.
    constexpr bool kFits = kUnrolled && (Vectors == 2 || !kIsa.has_masks);
    if (kFits || (kIsa.has_masks && !R::kFixedPoint && chunks.src_length >= Vectors * R::kStep))
      return load_planes([](int) SW_LAMBDA { return Whole{}; });
    load_planes([&](int v) SW_LAMBDA { return lanes_of<T>(chunks.src_length - v * R::kStep); });
  };
  const auto fill = [&](auto line) SW_LAMBDA {
    if constexpr (R::kSeparable && !R::kFixedPoint) {
      load_line(line, [w = line_weight(0)](auto& to, auto x) SW_LAMBDA { to = R::term(x, w); });
      for_count<Lines>(1, line_count, [&](int64_t l) SW_LAMBDA {
        load_line(line += lines.tap_stride,
                  [w = line_weight(l)](auto& to, auto x) SW_LAMBDA { to = R::join(to, x, w); });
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
      auto x = [&](const auto& source) SW_LAMBDA {
        if constexpr (Vectors == 1) return permute(source[0], index);
        if constexpr (Vectors == 2) return permute(source[0], source[1], index);
      }(loaded[p]);
      if constexpr (R::kMayBeEmpty && !R::kSeparable) {
        states[p] =
            R::join_where(lanes, kUnrolled && l == 0 && t == 0 ? R::identity() : states[p], x, weights);
      } else if (!kUnrolled || l > 0 || t > 0) {
        states[p] = R::join_where(lanes, states[p], x, weights);
      } else {
        if constexpr (R::kMayBeEmpty) x = R::only(lanes, x);
        states[p] = R::term(x, weights);
      }
    }
  };
  if constexpr (!kUnrolled) {
    SW_UNROLL for (auto& state : states) {
      state = R::identity();
      if constexpr (R::kIsArgMax) state.label = R::weights(chunks, c, 0, 0) + line_weight(0);
    }
  }
  const int64_t first = chunks.list[c].src;
  for_count<R::kSeparable ? min(Lines, 1) : Lines>(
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
          for_count<Width>(t, end,
                           [&](int64_t tap) SW_LAMBDA { add_tap(l, tap, index), index += index_step; });
          t = end;
        }
      });
  if (ahead != 0) [[unlikely]] {
    for (int64_t l = max<int64_t>(line_count - args.prefetch.fresh_lines, 0); l < line_count; ++l) {
      in_planes<Count>(src + l * lines.tap_stride + first, plane_stride,
                       [&](int, auto from) SW_LAMBDA { prefetch_past<Vectors * R::kStep>(from, ahead); });
    }
  }
}

template <class R, int Vectors, int Count, int Lines, int Width>
SW_INLINE void permute_row(const R& reducer, const PassArgs& args, int64_t plane, int64_t apart, int64_t y) {
  const AlongWriter<R, Count> write(args, plane, apart, y);
  const Taps& lines = args.lines;
  const auto src = source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride;
  const auto read_weight = [&](int64_t l) SW_LAMBDA {
    return R::weight(lines, lines.weights_at[y] + l * lines.weight_step);
  };
  decltype(read_weight(0)) held_weights[Lines + 1];
  SW_UNROLL for (int l = 0; l < Lines; ++l) held_weights[l] = read_weight(l);
  const int64_t ahead = source_ahead<R>(args, y);
  for (int64_t c = 0, line_count = Lines > 0 ? Lines : lines.count[y]; c < args.chunks.count; ++c) {
    typename R::State states[Count];
    permute_chunk<Vectors, Lines, Width>(
        reducer, states, args, c, src, args.planes.src_stride * apart, line_count, ahead,
        [&](int64_t l) SW_LAMBDA { return Lines > 0 ? held_weights[l] : read_weight(l); });
    write.chunk(reducer, states, args.chunks, c);
  }
}

/// Rows [y, end) of a picture that grows, which read the same `Width` source rows. Those are filtered once.
template <class R, int Count, int Width>
SW_INLINE void upsample_rows(const R& reducer, const PassArgs& args, int64_t plane, int64_t apart, int64_t y,
                             int64_t end) {
  const Taps& lines = args.lines;
  const auto src = source_of<R>(args, plane, lines) + lines.first[y] * lines.src_stride;
  for (int64_t c = 0; c < args.chunks.count; ++c) {
    typename R::State filtered[Width][Count], states[Count];
    SW_UNROLL for (int l = 0; l < Width; ++l) {
      permute_chunk<1, 1, Width>(reducer, filtered[l], args, c, src + l * lines.tap_stride,
                                 args.planes.src_stride * apart, 1, args.prefetch.src,
                                 [&](int64_t) SW_LAMBDA { return decltype(R::weight(lines, 0)){} + 1; });
    }
    for (int64_t row = y; row < end; ++row) {
      SW_UNROLL for (int l = 0; l < Width; ++l) {
        const auto weight = R::weight(lines, lines.weights_at[row] + l * lines.weight_step);
        SW_UNROLL for (int p = 0; p < Count; ++p) states[p] =
            l == 0 ? R::term(filtered[l][p], weight) : R::join(states[p], filtered[l][p], weight);
      }
      AlongWriter<R, Count>(args, plane, apart, row).chunk(reducer, states, args.chunks, c);
    }
  }
}

/// Some rows of each group.
template <class R, int Vectors, int Count, int Width>
[[gnu::noinline]] void permute_planes(const PassArgs& given, const PlaneGroups groups, int64_t first_row,
                                      int64_t end_row) {
  constexpr bool kOneLine = R::kFixedPoint || R::kOneTap;
  const PassArgs args = given;
  const R reducer(args);
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    for (int64_t y = first_row; y < end_row; ++y) {
      const int64_t lines = kOneLine ? 1 : args.lines.count[y];
      const auto target = [&](int p) SW_LAMBDA {
        return target_of<R>(args, plane + p * groups.apart) + y * args.lines.dst_stride;
      };
      if (R::kMayBeEmpty && lines == 0) {
        int64_t length = row_length(args.chunks), rows = 1;
        while (length == args.lines.dst_stride && y + rows < end_row && args.lines.count[y + rows] == 0)
          ++rows;
        clear_row<R>(target(0), rows * length, args.prefetch, Count, groups.apart * args.planes.dst_stride);
        y += rows - 1;
        continue;
      }
      if constexpr (kIsa.permutes_two_vectors ? R::kOneTap && Count == 1
                                              : kRepeatsTaps<R> && !R::kFixedPoint) {
        // Without masks, the copy of a short row would wait for the pieces that were just stored.
        if (y > first_row && repeats_last<R>(args.lines, y) &&
            (kIsa.has_masks || row_length(args.chunks) >= 2 * R::kStep)) {
          for (int p = 0; p < Count; ++p)
            repeat_row<R::kOneTap>(args, target(p), row_length(args.chunks), y, first_row);
          continue;
        }
      }
      if constexpr (Width > (kIsa.permutes_two_vectors ? 0 : 1) && Width != 3 && Vectors == 1 && Count > 1 &&
                    kRepeatsTaps<R>) {
        // Each row of each plane is a stream of stores, and L1 holds the open lines of only so many. Beyond
        // the cache, a copy saves too little to repay more streams.
        const bool share_a_set = (args.lines.dst_stride * sizeof *target(0) + 16) % 4096 <= 32;
        const int64_t most = R::kOneTap && args.prefetch.dst != 0 ? 1
                             : Width == 1 || share_a_set          ? 2
                                                                  : 4,
                      end = end_of_run(args.lines, y, min(y + most, end_row));
        if (lines == Width && end > y + 1) {
          upsample_rows<R, Count, Width>(reducer, args, plane, groups.apart, y, end);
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
        } else if constexpr (Count > 1 && R::kClamps && R::kWeighs) {
          // In a gradient, the number of lines changes with every row.
          permute_row<R, Vectors, Count, 0, Width>(reducer, args, plane, groups.apart, y);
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
      kRegisters >= 32 || (Vectors == 1 && R::kSeparable) ? kMostPlanes : max(kMostPlanes / 2, 1);
  const Chunks& chunks = args.chunks;
  const int64_t rows = args.lines.outputs;
  const bool loads_fit =
      R::kFixedPoint || (Vectors == 1 && kIsa.has_masks) || chunks.src_length >= Vectors * R::kStep;
  const int64_t width = chunks.taps_per_load == chunks.taps && loads_fit ? chunks.taps : 0;
  in_groups<kCount>(args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA {
    unrolled_or_looped<R::kFewestUnrolled, count == kCount  ? R::kMostUnrolled
                                           : R::kFixedPoint ? 0
                                                            : min(R::kMostUnrolled, 2)>(
        width, [&](auto taps) SW_LAMBDA { permute_planes<R, Vectors, count, taps>(args, groups, 0, rows); },
        [&]() SW_LAMBDA { permute_planes<R, Vectors, count, 0>(args, groups, 0, rows); });
  });
}

template <int Vectors>
KernelFunction find_for(const Signature& s) {
  constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return permute_rows<R, Vectors>; };
  using FromShorts = std::conditional_t<kIsa.permutes_shorts, int16_t, int32_t>;
  using FromBytes = std::conditional_t<Vectors == 1 && kIsa.shuffles_bytes(), uint8_t, FromShorts>;
  if (s.reduction == Reduction::fixed_sum) return in_fixed_point<kInstance, FromBytes, FromShorts>(s);
  if constexpr (Vectors == 2) {
    if (s.lanes == data_type::s64)
      return s.reduction == Reduction::argmax ? arg_max<kInstance, false, int64_t>(s)
                                              : sum_or_max<kInstance, int64_t>(s);
  }
  if (s.reduction == Reduction::argmax) return arg_max<kInstance>(s);
  // A gradient seldom has more inputs than outputs, so two vectors would gain little.
  if constexpr (Vectors == 1) {
    if (s.reduction == Reduction::argmax_gradient) return arg_max_gradient<kInstance, true, float, double>(s);
  }
  if (s.reduction == Reduction::copy)
    return among<float, double>(s.lanes, []<class T>(T) { return permute_rows<Copy<T>, Vectors>; });
  if constexpr (Vectors == 2 && kIsa.permutes_shorts) {
    if (s.reduction == Reduction::sum && s.lanes == data_type::u16 && s.reads == data_type::u8 &&
        s.writes == s.reads)
      return permute_rows<ShortSum<uint8_t, uint8_t>, 2>;
  }
  if constexpr (Vectors == 2 && kIsa.permutes_two_vectors) {
    if (s.reduction == Reduction::sum && s.lanes == data_type::f64 && !converts(s))
      return permute_rows<UnrolledSum<double, double>, 2>;
    // Converting a narrow type apart would take as long as the kernel.
    if (s.reduction == Reduction::sum && s.lanes == data_type::f32 && s.reads == s.writes && converts(s)) {
      return among<uint8_t, uint16_t, int16_t, Half, BFloat>(
          s.reads, []<class T>(T) { return permute_rows<UnrolledSum<T>, 2>; });
    }
  }
  return sum_or_max<kInstance>(s);
}

KernelFunction find(const Signature& s) {
  return s.kernel == KernelId::permute1 ? find_for<1>(s) : find_for<2>(s);
}

}  // namespace

constinit const KernelFinder SW_ISA::permute_kernels{find};

}  // namespace stridewise::impl::window
