// Any window along one axis. Lanes are the contiguous elements that share a position: a whole row when
// filtering the height or depth, or a pixel's channels when filtering the width.
//
// A few vectors of one output are the accumulators. Each tap is a plain load with a broadcast weight, so
// there are no shuffles in floating point.
#include "window/kernels/wide_windows.hpp"

namespace stridewise::impl::window {
namespace {

/// In bytes: half of a common L2.
constexpr int64_t kLargestNearWindow = 512 << 10;

/// Whether the taps all lie in the same one or two of L1's sets, or nearly. On a Zen 5, rows that drift by up
/// to 48 bytes each were still slow.
[[maybe_unused]] SW_INLINE bool share_sets(const Taps& taps, int64_t element_bytes) {
  constexpr int64_t kNearly = kIsa.has_masks ? 48 : 8;
  const int64_t pitch = taps.tap_stride * element_bytes;
  return (pitch + kNearly) % 2048 <= 2 * kNearly && pitch > kNearly;
}

/// So many bytes add up to a signed short.
constexpr int64_t kMostSummedBytes = 128;

template <class R>
inline constexpr bool kMaySumBytes = std::is_floating_point_v<typename R::Lane> &&
                                     std::is_same_v<R, Sum<uint8_t, typename R::Lane, typename R::Lane>>;

/// Whether an output's taps are bytes without weights. Adding them in 16 bits takes a third of the
/// instructions, and either way is exact.
template <class R>
SW_INLINE bool sums_bytes(const Taps& taps, int64_t weights) {
  if constexpr (kMaySumBytes<R>) return taps.weight_step == 0 && R::weight(taps, weights)[0] == 1;
  return false;
}

/// Adds a block of rows in 16 bits, if it can. Returns whether it did.
template <class R, int Vectors>
SW_INLINE bool add_bytes(typename R::State (&sums)[Vectors], const Taps& taps, typename R::Source src,
                         int64_t weights, int64_t rows) {
  using Lane = typename R::Lane;
  constexpr int kInShorts = sizeof(Lane) / 2;
  if constexpr (kMaySumBytes<R> && Vectors >= kInShorts) {
    if (!sums_bytes<R>(taps, weights)) return false;
    Shorts shorts[Vectors / kInShorts] = {};
    for (; rows > 0; --rows, src += taps.tap_stride) {
      SW_UNROLL for (int v = 0; v < Vectors / kInShorts; ++v) shorts[v] +=
          load_shorts(src + v * kLanes<int16_t>, Whole{});
    }
    unroll<2 * Vectors / kInShorts>([&](auto half) SW_LAMBDA {
      const Ints ints = widen_half<int32_t, half % 2>(shorts[half / 2]);
      if constexpr (sizeof(Lane) == 4)
        sums[half] += to_floats(ints);
      else
        sums[2 * half] += widen_half<double, 0>(ints), sums[2 * half + 1] += widen_half<double, 1>(ints);
    });
    return true;
  }
  return false;
}

/// The rows that L1 holds in one set. CPUs with AVX-512 mostly have twelve ways.
constexpr int kCrowdedRows = kIsa.has_masks ? kMostCrowdedRows : kRowsInBlock;

/// Sums some rows of bytes. With a load of its own for each of many long streams, the hardware fetches them
/// as quickly as memory allows, at any pitch.
[[gnu::noinline, maybe_unused]] void sum_byte_rows(uint16_t* sums, const uint8_t* src, int64_t length,
                                                   int64_t rows, int64_t stride) {
  bool starts = true;
  const auto add = [&](auto count) SW_LAMBDA {
    for_each_vector<kLanes<uint16_t>>(length, [&](int64_t i, auto part) SW_LAMBDA {
      auto sum = starts ? Vec<uint16_t>{} : load(sums + i);
      SW_UNROLL for (int r = 0; r < count.value; ++r) sum +=
          bits_as<Vec<uint16_t>>(load_shorts(src + r * stride + i, part));
      store(sums + i, sum);
    });
    src += count * stride, rows -= count, starts = false;
  };
  while (rows >= kCrowdedRows) add(kConstant<kCrowdedRows>);
  while (rows >= 4) add(kConstant<4>);
  while (rows > 0) add(kConstant<1>);
}

/// One output of `rows` that `sums_bytes`. The target holds the totals so far.
template <class R>
[[gnu::noinline]] void in_short_sums(const PassArgs& args, const AcrossWriter<R>& writer, int64_t count,
                                     const uint8_t* src, typename R::Target dst) {
  constexpr int64_t kLongest = kPartialSumBytes / sizeof(uint16_t),
                    kTallest = UINT16_MAX / UINT8_MAX / kCrowdedRows * kCrowdedRows;
  const R reducer(args);
  auto* const sums = static_cast<uint16_t*>(args.scratch);
  const int64_t stride = args.taps.tap_stride, segments = (args.length - 1) / kLongest + 1,
                segment = ((args.length - 1) / segments / 64 + 1) * 64;
  for (int64_t at = 0; at < args.length; at += segment) {
    const int64_t length = min(args.length - at, segment);
    for (int64_t begin = 0; begin < count; begin += kTallest) {
      sum_byte_rows(sums, src + at + begin * stride, length, min(count - begin, kTallest), stride);
      for_each_vector<R::kStep>(length, [&](int64_t i, auto part) SW_LAMBDA {
        typename R::State total[] = {load_as<typename R::Lane>(sums + i, Whole{})};
        if (begin > 0) total[0] += load(dst + at + i, part);
        begin + kTallest < count ? store(dst + at + i, total[0], part)
                                 : writer(reducer, total, dst + at + i, part);
      });
    }
  }
}

/// GCC would copy the many vectors of a fixed-point state through the stack.
template <class State>
SW_INLINE void copy_state(State& to, const State& from) {
  if constexpr (requires { from.quarters; }) {
    SW_UNROLL for (int q = 0; q < 4; ++q) {
      SW_UNROLL for (unsigned d = 0; d < sizeof to.quarters[q] / kBytes; ++d) to.quarters[q].of[d] =
          in_register(from.quarters[q].of[d]);
    }
  } else {
    to = from;
  }
}

/// One output of `rows`, with partial sums in scratch. Hardware prefetchers follow a limited number of
/// streams, so a long window over rows that are not in cache is taken a few rows at a time.
template <class R>
[[gnu::noinline]] void in_blocks(const PassArgs& args, const AcrossWriter<R>& writer, int64_t o,
                                 typename R::Source src, typename R::Target dst) {
  using State = typename R::State;
  constexpr int64_t kSegment = kPartialSumBytes / sizeof(State) * R::kStep, kAhead = 512 / sizeof *src;
  const Taps taps = args.taps;
  const R reducer(args);
  // Partial sums are larger than a narrow source, and are better kept half as often.
  static_assert(kMostCrowdedRows % 2 == 0 && kRowsInBlock % 2 == 0, "fixed point takes taps in pairs");
  const int64_t rows = sizeof *src >= 4                ? kRowsInBlock
                       : share_sets(taps, sizeof *src) ? kCrowdedRows
                                                       : 2 * kRowsInBlock;
  const int64_t count = taps.count[o], weights = taps.weights_at[o];
  if constexpr (kMaySumBytes<R>) {
    if (sums_bytes<R>(taps, weights)) return in_short_sums<R>(args, writer, count, src, dst);
  }
  for (int64_t at = 0; at < args.length; at += kSegment) {
    for (int64_t begin = 0; begin < count; begin += rows) {
      const int64_t end = min(begin + rows, count), length = min(args.length - at, kSegment);
      const auto add = [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
        State states[vectors];
        State* const kept = static_cast<State*>(args.scratch) + static_cast<uint64_t>(i) / R::kStep;
        if (begin == 0) {
          start_group(
              reducer, states, src + at + i, [&]() SW_LAMBDA { return R::weight(taps, weights); }, last);
        } else {
          SW_UNROLL for (int v = 0; v < vectors.value; ++v) copy_state(states[v], kept[v]);
        }
        const bool starts_line = i * sizeof *src % 64 < vectors * R::kStep * sizeof *src;
        if (args.prefetch.src != 0 && starts_line) {
          // Further along these rows, and then in the next block's.
          const int64_t column =
              i + kAhead < length ? i + kAhead : i + kAhead - length + rows * taps.tap_stride;
          auto ahead = src + at + column + begin * taps.tap_stride;
          _Pragma("GCC unroll 4") for (int t = 0; t < rows; ++t, ahead = opaque(ahead + taps.tap_stride))
              prefetch_past<vectors * R::kStep, Into::l1>(ahead, 0);
        }
        add_taps(reducer, states, taps, src + at + i, weights, begin, end, last,
                 [](auto weight) SW_LAMBDA { return weight; });
        if (end == count) return writer(reducer, states, dst + at + i, last);
        SW_UNROLL for (int v = 0; v < vectors.value; ++v) copy_state(kept[v], states[v]);
      };
      int64_t i = 0;
      for (; i + R::kGroup * R::kStep <= length; i += R::kGroup * R::kStep)
        add(i, kConstant<R::kGroup>, Whole{});
      for (; i < length; i += R::kStep)
        add(i, kConstant<1>, first_lanes(static_cast<int>(min<int64_t>(length - i, R::kStep))));
    }
  }
}

/// Outputs [o, end) of `rows`, with any number of taps.
template <class R>
[[gnu::noinline]] void any_rows(const PassArgs& args, int64_t plane, int64_t o, int64_t end) {
  const Taps taps = args.taps;
  const Prefetch ahead = args.prefetch;
  const int64_t length = args.length;
  const R reducer(args);
  AcrossWriter<R> writer(args, plane);
  const auto source = source_of<R>(args, plane, taps);
  // Labels, shorts in fixed point, and values that are narrowed come from an earlier pass and so from the
  // cache. Huge pictures of signed bytes are too rare for the code.
  constexpr bool kBlocks = kIsa.specialises && std::is_pointer_v<typename R::Source> &&
                           (R::kFixedPoint ? std::is_same_v<typename R::Source, const uint8_t*>
                                           : sizeof(*typename R::Target{}) >= sizeof *source);
  while (o < end) {
    const auto dst = target_of<R>(args, plane) + o * taps.dst_stride;
    const int64_t count = taps.count[o], weights = taps.weights_at[o];
    if (R::kMayBeEmpty && count == 0) {
      const int64_t first = o;
      while (o < end && taps.count[o] == 0) ++o;
      const int64_t joined = taps.dst_stride == length ? o - first : 1;
      clear_row<R>(dst, joined * length, ahead, o - first - joined + 1, taps.dst_stride);
      continue;
    }
    const auto src = source + taps.first[o] * taps.src_stride;
    writer.start(taps, o);
    if constexpr (kBlocks) {
      // A window that fits in L2 is not blocked if it is floats that are already cached, or in fixed point,
      // whose many accumulators are costly to spill.
      const bool is_near = (R::kFixedPoint || (sizeof *src >= 4 && ahead.src == 0)) &&
                           count * length <= kLargestNearWindow / int64_t{sizeof *src};
      const bool streams = count > kMostStreams && !is_near && (ahead.src != 0 || taps.outputs == 1);
      // Each such row would evict what the hardware has fetched for the next narrow group.
      const bool crowds =
          kBytes < 64 && !R::kFixedPoint && count > kMostCrowdedRows && share_sets(taps, sizeof *src);
      // Each group would fetch a huge window from memory again.
      const int64_t fewest_groups = count * length > 2 * kLargestNearWindow / int64_t{sizeof *src} ? 1 : 4;
      if ((streams || crowds) && length > fewest_groups * R::kGroup * R::kStep) [[unlikely]] {
        in_blocks<R>(args, AcrossWriter<R>(writer), o++, src, dst);
        continue;
      }
    }
    if constexpr (kHasWideWindows<R>) {
      const WideWindow window{{}, {}, {count, taps.tap_stride}, writer.divisor()};
      if (const int64_t made = try_wide_windows<R>(args, window, src, dst, o, end); made > 0) {
        o += made;
        continue;
      }
    }
    o += in_any_groups<R>(taps, length, o, end, nullptr, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
      typename R::State states[vectors];
      start_group(reducer, states, src + i, [&]() SW_LAMBDA { return R::weight(taps, weights); }, last);
      int64_t done = 0;
      if constexpr (vectors == R::kGroup && std::is_same_v<decltype(last), Whole>) {
        while (count - done >= kRowsInBlock && add_bytes<R>(states, taps, src + i + done * taps.tap_stride,
                                                            weights, min(count - done, kMostSummedBytes)))
          done = min(done + kMostSummedBytes, count);
      }
      add_taps(reducer, states, taps, src + i, weights, done, count, last,
               [](auto weight) SW_LAMBDA { return weight; });
      writer(reducer, states, dst + i, last);
      if (ahead.fresh_taps == 0) [[likely]]
        return;
      writer.template prefetch<vectors>(dst + i, last);
      for (int64_t t = max<int64_t>(count - ahead.fresh_taps, 0); t < count && ahead.src != 0; ++t) {
        prefetch_group<R, vectors>(src + i + t * taps.tap_stride, last, ahead.src);
      }
    });
  }
}

/// Outputs from o on, for as long as they have `Width` taps. Returns the next.
template <class R, int Width>
[[gnu::noinline]] int64_t short_rows(const PassArgs& given, int64_t plane, int64_t o) {
  const PassArgs args = given;
  const Taps& taps = args.taps;
  const R reducer(args);
  AcrossWriter<R> writer(args, plane);
  const auto src = source_of<R>(args, plane, taps);
  const auto dst = target_of<R>(args, plane);
  const bool has_run = has_long_run(taps, args.length);
  with_vector_groups<R>(args.length, has_run, nullptr, [&](auto&& visit_groups, bool is_narrow) SW_LAMBDA {
    do {
      reduce_unrolled<1, 1, Width>(
          reducer, writer, args, visit_groups, is_narrow, has_run, o, src, dst,
          [&](int /*line*/, int t) SW_LAMBDA {
            return R::weight(taps, taps.weights_at[o] + (R::kFixedPoint ? t / 2 : t * taps.weight_step));
          });
    } while ((o = next_output(taps, o)) < taps.outputs && (R::kOneTap || taps.count[o] == Width));
  });
  return o;
}

/// Linear resizing of pixels, whose every output has weights of its own and little else to do.
template <class R>
[[gnu::noinline]] void two_tap_rows(const PassArgs& args, int64_t plane) {
  const Taps taps = args.taps;
  const R reducer(args);
  const AcrossWriter<R> writer(args, plane);
  const auto source = source_of<R>(args, plane, taps);
  auto dst = target_of<R>(args, plane);
  const int64_t ahead = args.prefetch.src, length = args.length;
  // Narrow vectors would spend as long on testing for these as on their stores.
  const bool is_plain = !kIsa.has_masks && R::kClamps && ahead == 0 && args.prefetch.dst == 0 &&
                        !args.prefetch.streams && !args.clamp.applies;
  with_vector_groups<R, R::kGroup, R::kGroup>(
      length, false, nullptr, [&](auto&& visit_groups, bool is_narrow) SW_LAMBDA {
        for (int64_t o = 0; o < taps.outputs; ++o, dst += taps.dst_stride) {
          const auto src = source + taps.first[o] * taps.src_stride;
          const int64_t count = taps.count[o], weights = taps.weights_at[o];
          if (count == 2) [[likely]] {
            const auto first = R::weight(taps, weights), second = R::weight(taps, weights + 1);
            if (!is_narrow && is_plain) {
              const auto next = opaque(src + taps.tap_stride);
              const auto blend = [&](int64_t i) SW_LAMBDA {
                reducer.write(dst + i,
                              R::join(R::term(reducer.read(src + i, Whole{}), first),
                                      reducer.read(next + i, Whole{}), second),
                              Whole{});
              };
              for (int64_t i = 0; i < length - 2 * R::kStep; i += 2 * R::kStep) blend(i), blend(i + R::kStep);
              blend(length - 2 * R::kStep), blend(length - R::kStep);
              continue;
            }
            visit_groups(1, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
              typename R::State states[vectors];
              add_tap(reducer, states, true, opaque(src + i), first, last);
              add_tap(reducer, states, false, opaque(src + i + taps.tap_stride), second, last);
              writer(reducer, states, dst + i, last);
              writer.template prefetch<vectors>(dst + i, last);
              if (ahead != 0) prefetch_group<R, vectors>(src + i + taps.tap_stride, last, ahead);
            });
          } else {
            visit_groups(1, [&](int64_t i, auto vectors, auto last) SW_LAMBDA {
              typename R::State states[vectors] = {};
              if (count == 1) add_tap(reducer, states, true, src + i, R::weight(taps, weights), last);
              writer(reducer, states, dst + i, last);
            });
          }
        }
      });
}

/// The same for pixels of bf16 that are in cache, and fill more than a vector of floats.
template <class R>
[[gnu::noinline]] void two_tap_bfloats(const PassArgs& args, int64_t plane, auto part) {
  const Taps taps = args.taps;
  const auto source = source_of<R>(args, plane, taps);
  auto dst = target_of<R>(args, plane);
  const int64_t last = max<int64_t>(args.length - R::kStep, 0);
  for (int64_t o = 0; o < taps.outputs; ++o, dst += taps.dst_stride) {
    const auto src = source + taps.first[o] * taps.src_stride;
    const int64_t count = taps.count[o], weights = taps.weights_at[o];
    const auto make_all = [&](auto&& sum) SW_LAMBDA {
      for (int64_t i = 0; std::is_same_v<decltype(part), Whole> && i < last; i += R::kStep)
        R::write(dst + i, sum(src + i), part);
      R::write(dst + last, sum(src + last), part);
    };
    if (count == 2) [[likely]] {
      const Floats first = R::weight(taps, weights), second = R::weight(taps, weights + 1);
      make_all([&](auto from) SW_LAMBDA {
        return R::join(R::term(R::read(from, part), first), R::read(from + taps.tap_stride, part), second);
      });
    } else {
      make_all([&](auto from) SW_LAMBDA {
        return count == 0 ? typename R::State{} : R::term(R::read(from, part), R::weight(taps, weights));
      });
    }
  }
}

/// Pixels of bytes in fixed point, half a vector at a time and with little to set up. With masks they are at
/// most one half, and else a few vectors. In fixed point every output has a tap.
template <class R>
[[gnu::noinline]] void halved_pixels(const PassArgs& args, int64_t plane) {
  const Taps taps = args.taps;
  const R reducer(args);
  const auto source = source_of<R>(args, plane, taps);
  auto dst = target_of<R>(args, plane);
  // A widened pixel may need only its first half.
  const bool is_half = taps.outputs > 1 && taps.dst_stride > 0 && taps.dst_stride <= kLanes<int16_t>;
  const int64_t last = is_half ? 0 : args.length - kLanes<int16_t>;
  const auto part = whole_unless_masked<int16_t>(args.length);
  for (int64_t o = 0; o < taps.outputs; ++o, dst += taps.dst_stride) {
    const auto src = source + taps.first[o] * taps.src_stride;
    const int64_t count = taps.count[o], weights = taps.weights_at[o];
    const auto first_weights = R::weight(taps, weights);
    const int64_t second = count > 1 ? taps.tap_stride : 0;
    for (int64_t i = 0;; i = min(i + kLanes<int16_t>, last)) {
      typename R::Sums low{reducer.bias}, high = low;
      const auto add = [&](auto from, int64_t next, auto pair) SW_LAMBDA {
        const Shorts a = load_lifted(from, part), b = load_lifted(from + next, part);
        low = R::join(low, bits_as<Ints>(zip<false>(a, b)), pair);
        high = R::join(high, bits_as<Ints>(zip<true>(a, b)), pair);
      };
      add(src + i, second, first_weights);
      for (int64_t t = 2; t < count; t += 2) [[unlikely]] {
        add(src + i + t * taps.tap_stride, t + 1 < count ? taps.tap_stride : 0,
            R::weight(taps, weights + t / 2 * taps.weight_step));
      }
      const Shorts sums = pack_to_shorts(reducer.rounded(low), reducer.rounded(high));
      if constexpr (sizeof *dst == 1) {
        store_as_bytes(dst + i, sums, reducer.sign, part);
      } else {
        store(dst + i, sums, part);
      }
      if (kIsa.has_masks || i == last) break;
    }
  }
}

/// Rows whose elements all have the same one tap, as in the gradient of a global mean.
template <class R>
[[gnu::noinline]] void filled_rows(const PassArgs& given) {
  const PassArgs args = given;
  const Taps& taps = args.taps;
  const auto weight = R::weight(taps, *taps.weights_at);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    const auto tap = R::read(source_of<R>(args, plane, taps) + *taps.first * taps.src_stride, first_lanes(1));
    typename R::State value[] = {weight * tap[0]};
    clamp_all<R>(args.clamp, value);
    const auto dst = target_of<R>(args, plane);
    int64_t i = 0;
    _Pragma("GCC unroll 2") for (; i + R::kStep < taps.outputs; i += R::kStep) store(dst + i, value[0]);
    i = start_of_last(i, taps.outputs, R::kStep);
    store(dst + i, value[0], first_lanes(static_cast<int>(taps.outputs - i)));
  }
}

/// Unrolled loops take runs of outputs with one tap count. Where counts vary, only long rows repay a call for
/// each run.
template <class R>
void rows(const PassArgs& args) {
  const Taps& taps = args.taps;
  if constexpr (R::kWeighs && std::is_same_v<typename R::Target, typename R::Lane*> &&
                !std::is_integral_v<std::remove_pointer_t<typename R::Source>>) {
    const auto& [begin, period, count, src_stride] = taps.regular;
    if (args.length == 1 && taps.dst_stride == 1 && begin == 0 && count == taps.outputs && src_stride == 0 &&
        *taps.count == 1 && !args.division.applies)
      return filled_rows<R>(args);
  }
  const bool unrolls = taps.most <= R::kMostUnrolled &&
                       (taps.are_mostly_full || taps.regular.period > 1 || args.length >= 16 * R::kStep);
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    if constexpr (R::kMostUnrolled > 0 && kRepeatsTaps<R> && !R::kOneTap && !R::kFixedPoint) {
      if (taps.most == 2 && taps.weight_step == 1 && args.length <= kLongestTwoTapPixel &&
          !(unrolls && 4 * taps.regular.count > taps.outputs)) {
        if constexpr (std::is_same_v<R, BFloatSum<true>>) {
          if (args.length > R::kStep && args.prefetch.src == 0 && args.prefetch.dst == 0) {
            args.length >= BFloatPairSum::kStep
                ? two_tap_bfloats<BFloatPairSum>(args, plane, Whole{})
                : two_tap_bfloats<BFloatPairSum>(args, plane, lanes_of<uint16_t>(args.length));
            continue;
          }
        }
        two_tap_rows<R>(args, plane);
        continue;
      }
    }
    if constexpr (R::kFixedPoint && R::kGroup > 1) {
      const bool is_narrow = kIsa.has_masks ? args.length <= R::kStep / 2
                                            : args.length >= R::kStep && args.length <= 3 * R::kStep;
      if (is_narrow && !has_long_run(taps, args.length)) {
        halved_pixels<R>(args, plane);
        continue;
      }
    }
    for (int64_t o = 0; o < taps.outputs;) {
      unrolled_or_looped<R::kFewestUnrolled, R::kMostUnrolled>(
          unrolls ? taps.count[o] : 0,
          [&](auto count) SW_LAMBDA { o = short_rows<R, count>(args, plane, o); },
          [&]() SW_LAMBDA {
            if (R::kClamps && R::kWeighs && taps.regular.period > 1) {
              for (int64_t each = o, left = repeats_of(taps, o); left > 0;
                   --left, each += taps.regular.period)
                any_rows<R>(args, plane, each, each + 1);
              o = next_output(taps, o);
              return;
            }
            int64_t end = unrolls ? o + 1 : taps.outputs;
            while (end < taps.outputs && taps.count[end] == 0) ++end;
            any_rows<R>(args, plane, o, end);
            o = end;
          });
    }
  }
}

constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return rows<R>; };

KernelFunction find(const Signature& s) {
  using enum data_type;
  if (s.reduction == Reduction::argmax) return arg_max<kInstance, true, int64_t>(s);
  if (s.reduction == Reduction::copy)
    return among<uint8_t, uint16_t, float, double>(s.lanes, []<class T>(T) { return rows<Copy<T>>; });
  if (s.reduction == Reduction::fixed_sum) {
    return with_fixed_point(s, [&]<class Out>(Out, auto digits, auto vnni) {
      return among<uint8_t, int8_t, int16_t>(
          s.reads, [&]<class In>(In) { return rows<FixedSumAcross<In, Out, digits, vnni>>; });
    });
  }
  if (!converts(s)) return sum_or_max<kInstance, uint8_t, int8_t, uint16_t, int16_t, int64_t>(s);
  if (const KernelFunction found = in_bfloats<kInstance>(s)) return found;
  if (s.lanes == f32)
    return s.reads == f32 ? in_floats<kInstance, false, true>(s) : in_floats<kInstance, true, false>(s);
  if (s.reduction != Reduction::sum) return nullptr;
  if (s.lanes == u16 && s.reads == u8 && s.writes == u16) return rows<ShortSum<uint8_t, uint16_t>>;
  if (s.lanes == u16 && s.reads == u16 && s.writes == u8) return rows<ShortSum<uint16_t, uint8_t>>;
  if (s.lanes != f64 || s.writes != f64) return nullptr;
  return among<uint8_t, int8_t, uint16_t, int16_t, int32_t, Half, BFloat, float>(
      s.reads, []<class T>(T) { return rows<Sum<T, double, double>>; });
}

}  // namespace

constinit const KernelFinder SW_ISA::rows_kernels{find};

}  // namespace stridewise::impl::window
