// Window kernels whose lanes lie along the row that they filter: planes, and pixels of a few channels.
// Lanes differ in their taps, so the tables are vectors. Edges were turned into masks beforehand, and several
// planes are in flight to share the loads of the tables.
#include "window/kernels/fixed_point.hpp"

namespace stridewise::impl::window {
namespace {

/// Calls body(first plane, how many) with the latter a constant expression.
template <int Most>
SW_INLINE void for_each_planes(int64_t count, auto&& body) {
  int64_t plane = 0;
  for (; plane + Most <= count; plane += Most) body(plane, std::integral_constant<int, Most>{});
  for (; plane < count; ++plane) body(plane, std::integral_constant<int, 1>{});
}

/// Divides and writes one vector in each of some neighbouring planes.
template <class R, int Count>
class Writer {
 public:
  using T = typename R::Lane;

  SW_INLINE Writer(const PassArgs& args, int64_t plane, int64_t row)
      : divides_(R::kDivides && args.division.divisor != 0),
        dst_(plane * args.planes.dst_stride + row * args.lines.dst_stride),
        dst_stride_(args.planes.dst_stride) {
    SW_UNROLL for (int p = 0; p < Count; ++p) divisors_[p] =
        divides_ ? static_cast<T>(plane_divisor(args.division, plane + p) * args.lines.divisors[row]) : 0;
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
      SW_UNROLL for (int p = 0; p < Count; ++p) reducer.write(dst_ + p * dst_stride_ + at, states[p], lanes);
    });
  }

  SW_INLINE void chunk(const R& reducer, typename R::State (&states)[Count], const Chunks& chunks,
                       int64_t c) const {
    (*this)(reducer, states, chunks.list[c].dst, first_lanes(chunks.list[c].stored),
            [&]() SW_LAMBDA { return load(static_cast<const T*>(chunks.divisors) + c * R::kStep); });
  }

 private:
  bool divides_;
  int64_t dst_, dst_stride_;
  T divisors_[Count];
};

/// One output row of `Count` planes. The source under a chunk is loaded into one or two registers, where the
/// rows above each other are reduced first; each tap is then a permute.
template <class R, int Vectors, int Count>
SW_INLINE void permute_row(const R& reducer, const PassArgs& args, const Chunks& chunks, int64_t plane,
                           int64_t y) {
  using T = typename R::Lane;
  constexpr int32_t kWords = sizeof(T) / 4;
  const Taps& lines = args.lines;
  const Writer<R, Count> write(args, plane, y);
  const int64_t plane_stride = args.planes.src_stride, line_stride = lines.tap_stride;
  const int64_t src = plane * plane_stride + first_tap(lines, y);
  const int64_t line_count = R::kFixedPoint ? 1 : count_of<R>(lines, y), line_weights = lines.weights_at[y];
  const int64_t taps = R::kOneTap ? 1 : chunks.taps, per_load = R::kOneTap ? 1 : chunks.taps_per_load;
  const int64_t last_start =
      R::kFixedPoint ? INT32_MAX : max<int64_t>(chunks.src_length - Vectors * R::kStep, 0);
  const Ints index_step = splat(static_cast<int32_t>(chunks.tap_stride * kWords));
  Part parts[Vectors];
  SW_UNROLL for (int v = 0; v < Vectors; ++v) parts[v] = lanes_of<T>(chunks.src_length - v * R::kStep);

  for (int64_t c = 0; c < chunks.count; ++c) {
    typename R::State states[Count];
    SW_UNROLL for (auto& state : states) state = R::identity();
    decltype(reducer.read(0, Whole{})) loaded[Count][Vectors];
    const auto each_load = [&](int64_t at, auto&& body) SW_LAMBDA {
      SW_UNROLL for (int p = 0; p < Count; ++p) {
        SW_UNROLL for (int v = 0; v < Vectors; ++v)
            body(loaded[p][v], reducer.read(at + p * plane_stride + v * R::kStep, parts[v]));
      }
    };
    // fill(at) loads what lies from `at` on, and adjust(weights) gives a tap's weights on that.
    const auto add_taps = [&](int64_t row, auto&& fill, auto&& adjust) SW_LAMBDA {
      for (int64_t t = 0, wanted = chunks.list[c].src; t < taps; wanted += per_load * chunks.tap_stride) {
        // The loads stay inside the row, and the index makes up for it.
        const int64_t start = min(wanted, last_start);
        Ints index = load(chunks.index + c * kLanes<int32_t>);
        if (start != wanted) index += static_cast<int32_t>((wanted - start) * kWords);
        fill(row + start);
        for (const int64_t end = min(t + per_load, taps); t < end; ++t, index += index_step) {
          const Mask<T> lanes = lanes_in<T>(chunks.masks[c * taps + t]);
          const auto weights = adjust(R::weights(chunks, c, t));
          SW_UNROLL for (int p = 0; p < Count; ++p) {
            const auto x = Vectors == 1 ? permute(loaded[p][0], index)
                                        : permute(loaded[p][0], loaded[p][Vectors - 1], index);
            states[p] = R::join(states[p], R::only(lanes, x), weights);
          }
        }
      }
    };
    const auto one_line = [&](int64_t at)
                              SW_LAMBDA { each_load(at, [](auto& to, auto x) SW_LAMBDA { to = x; }); };
    const auto unchanged = [](auto weights) SW_LAMBDA { return weights; };
    if constexpr (R::kFixedPoint) {
      add_taps(src, one_line, unchanged);
    } else {
      const auto weight = [&](int64_t l)
                              SW_LAMBDA { return R::weight(lines, line_weights + l * lines.weight_step); };
      if constexpr (R::kSeparable) {
        const auto all_lines = [&](int64_t at) SW_LAMBDA {
          each_load(at, [w = splat(weight(0))](auto& to, auto x) SW_LAMBDA { to = R::term(x, w); });
          for (int64_t l = 1; l < line_count; ++l) {
            each_load(at += line_stride,
                      [w = splat(weight(l))](auto& to, auto x) SW_LAMBDA { to = R::join(to, x, w); });
          }
        };
        if (line_count > 0) add_taps(src, all_lines, unchanged);
      } else {
        if constexpr (R::kRecords) {
          SW_UNROLL for (auto& state : states) state.label = R::weights(chunks, c, 0) + weight(0);
        }
        for (int64_t l = 0; l < line_count; ++l) {
          add_taps(src + l * line_stride, one_line,
                   [w = splat(weight(l))](auto labels) SW_LAMBDA { return labels + w; });
        }
      }
    }
    write.chunk(reducer, states, chunks, c);
  }
}

template <class R, int Vectors>
void permute_rows(const PassArgs& args) {
  const R reducer(args);
  const Chunks chunks = args.chunks;
  constexpr int kMost =
      kRegisters >= 32 || (Vectors == 1 && R::kSeparable) ? kPlanesAtOnce : kPlanesAtOnce / 2;
  for_each_planes<kMost>(args.planes.count, [&](int64_t plane, auto count) SW_LAMBDA {
    for (int64_t y = 0; y < args.lines.outputs; ++y)
      permute_row<R, Vectors, count>(reducer, args, chunks, plane, y);
  });
}

/// For a stride of 1, where each tap is a plain load a little further on. The row may be a whole plane.
template <class R>
void shift(const PassArgs& args) {
  using T = typename R::Lane;
  const R reducer(args);
  const Chunks chunks = args.chunks;
  const int64_t plane_stride = args.planes.src_stride;
  for_each_planes<kPlanesAtOnce>(args.planes.count, [&](int64_t plane, auto count) SW_LAMBDA {
    const Writer<R, count> write(args, plane, 0);
    const uint64_t* masks = chunks.masks;
    for (int64_t c = 0; c < chunks.count; ++c) {
      typename R::State states[count];
      SW_UNROLL for (auto& state : states) state = R::identity();
      int64_t at = plane * plane_stride + chunks.list[c].src;
      for (int64_t t = 0; t < chunks.taps; ++t, at += chunks.tap_stride) {
        const auto weights = R::weights(chunks, c, t);
        with_mask<T>(*masks++, [&](auto lanes) SW_LAMBDA {
          SW_UNROLL for (int p = 0; p < count.value; ++p) states[p] =
              R::join(states[p], load_or(reducer.src + at + p * plane_stride, lanes, R::identity()), weights);
        });
      }
      write.chunk(reducer, states, chunks, c);
    }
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
      store(source + before + i, reducer.read(plane * args.planes.src_stride + i, part), part);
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
    const Writer<R, 1> write(args, plane, 0);
    for (int64_t c = 0; c < chunks.count; ++c) {
      Vec<T> result[] = {load(level + c * R::kStep)};
      write.chunk(reducer, result, chunks, c);
    }
  }
}

/// For strong shrinking: the lanes hold the taps of one output pixel, and are reduced at the end.
template <class R>
void dot(const PassArgs& args) {
  using T = typename R::Lane;
  using State = typename R::State;
  const R reducer(args);
  const Taps taps = args.taps;
  const auto channels = static_cast<int32_t>(args.length), per_vector = R::kStep / channels,
             span = per_vector * channels;
  const int64_t plane_stride = args.planes.src_stride;
  const auto tap_in_lane = lane_numbers<IntegerOf<T>>() / channels;
  for_each_planes<kPlanesAtOnce>(args.planes.count, [&](int64_t plane, auto count) SW_LAMBDA {
    const Writer<R, count> write(args, plane, 0);
    for (int64_t o = 0; o < taps.outputs; ++o) {
      const int64_t src = plane * plane_stride + first_tap(taps, o), weights_at = taps.weights_at[o];
      const auto weights = [&](int64_t t) SW_LAMBDA {
        if constexpr (R::kRecords) {
          return (tap_in_lane + static_cast<IntegerOf<T>>(t)) * R::weight(taps, taps.weight_step) +
                 R::weight(taps, weights_at);
        } else if constexpr (R::kFixedPoint) {
          return R::weights_from(taps.weights, (weights_at + t) * channels, taps.digit_stride);
        } else if constexpr (R::kDivides) {
          return load(static_cast<const T*>(taps.weights) + (weights_at + t * taps.weight_step) * channels);
        } else {
          return Ints{};
        }
      };
      State states[count];
      SW_UNROLL for (State& state : states) {
        state = R::identity();
        if constexpr (R::kRecords) state.label = weights(0);
      }
      const auto add = [&](int64_t t, auto part, auto&& keep) SW_LAMBDA {
        auto w = weights(t);
        if constexpr (R::kFixedPoint) w = keep(w);
        SW_UNROLL for (int p = 0; p < count.value; ++p) {
          states[p] = R::join(states[p], keep(reducer.read(src + p * plane_stride + t * channels, part)), w);
        }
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
  });
}

/// Copies elements of one or two bytes, with tables that count in bytes. Each 16-byte quarter of the result
/// gets four words of the source from the index, and picks its bytes from those by the weights.
template <int Bytes>
void shuffle_bytes(const PassArgs& args) {
  const Planes planes = args.planes;
  const Taps lines = args.lines;
  const Chunks chunks = args.chunks;
  const auto run = [&](auto low, auto high) SW_LAMBDA {
    for (int64_t plane = 0; plane < planes.count; ++plane) {
      for (int64_t y = 0; y < lines.outputs; ++y) {
        const uint8_t* src = static_cast<const uint8_t*>(planes.src) +
                             (plane * planes.src_stride + first_tap(lines, y)) * Bytes;
        uint8_t* dst =
            static_cast<uint8_t*>(planes.dst) + (plane * planes.dst_stride + y * lines.dst_stride) * Bytes;
        for (int64_t c = 0; c < chunks.count; ++c) {
          const Chunk chunk = chunks.list[c];
          const Ints words = permute(bits_as<Ints>(load(src + chunk.src, low)),
                                     bits_as<Ints>(load(src + chunk.src + kBytes, high)),
                                     load(chunks.index + c * kLanes<int32_t>));
          const auto value = permute_in_quarters(
              bits_as<Vec<uint8_t>>(words), load(static_cast<const uint8_t*>(chunks.weights) + c * kBytes));
          with_lanes<uint8_t>(first_lanes(chunk.stored),
                              [&](auto part) SW_LAMBDA { store(dst + chunk.dst, value, part); });
        }
      }
    }
  };
  if (chunks.src_length >= 2 * kBytes) return run(Whole{}, Whole{});
  run(lanes_of<uint8_t>(chunks.src_length), lanes_of<uint8_t>(chunks.src_length - kBytes));
}

/// Runs a fixed-point kernel on a few rows at a time, whose pixels were paired up in scratch.
template <class In, class Out, KernelFunction Kernel>
void on_pairs(const PassArgs& given) {
  const PixelPairer pair_pixels(given.length);
  const int64_t length = given.chunks.src_length, pitch = (length / kLanes<int16_t> + 4) * kLanes<int16_t>;
  auto* const pairs = static_cast<int16_t*>(given.scratch);
  PassArgs args = given;
  args.planes.src = pairs;
  args.planes.src_stride = pitch / 2;
  for (int64_t plane = 0; plane < given.planes.count; plane += kPlanesAtOnce) {
    args.planes.count = min<int64_t>(given.planes.count - plane, kPlanesAtOnce);
    args.planes.dst = static_cast<Out*>(given.planes.dst) + plane * given.planes.dst_stride;
    for (int64_t p = 0; p < args.planes.count; ++p) {
      pair_pixels(pairs + p * pitch,
                  static_cast<const In*>(given.planes.src) + (plane + p) * given.planes.src_stride, length);
    }
    Kernel(args);
  }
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
      using R = FixedSumAlong<Out, digits, vnni>;
      return among<uint8_t, int8_t, int16_t>(s.reads, [&]<class In>(In) -> KernelFunction {
        if (s.kernel == KernelId::permute1) return on_pairs<In, Out, permute_rows<R, 1>>;
        if (s.kernel == KernelId::permute2) return on_pairs<In, Out, permute_rows<R, 2>>;
        return s.kernel == KernelId::dot ? on_pairs<In, Out, dot<R>> : nullptr;
      });
    });
  }
  if (s.writes != s.lanes) return nullptr;
  if (s.reads != s.lanes) {
    // A window may be a whole tensor, which is too large to convert first.
    if (s.kernel != KernelId::dot) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t, Half, BFloat, float>(
        s.reads, [&]<class In>(In) -> KernelFunction {
          if (s.reduction == Reduction::max && s.lanes == data_type::f32) return dot<Max<In, float, float>>;
          if (s.reduction != Reduction::sum) return nullptr;
          return s.lanes == data_type::f32 ? dot<Sum<In, float, float>> : dot<Sum<In, double, double>>;
        });
  }
  if (size_of(s.lanes) < 4) {
    if (s.kernel == KernelId::shuffle) return size_of(s.lanes) == 1 ? shuffle_bytes<1> : shuffle_bytes<2>;
    if (s.reduction != Reduction::max) return nullptr;
    return among<uint8_t, int8_t, uint16_t, int16_t>(
        s.lanes, [&]<class T>(T) { return shifting<Max<T, T, T>>(s.kernel); });
  }
  return among<float, double>(s.lanes, [&]<class T>(T) -> KernelFunction {
    switch (s.reduction) {
      case Reduction::sum: return any_of<Sum<T, T, T>>(s.kernel);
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
