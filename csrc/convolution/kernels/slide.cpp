// The forward kernel for groups with few channels. The lanes are channels or neighbouring pixels (ThinLanes).
//
// `slide` keeps the sums of 8 or 14 outputs along one axis in registers, beside the weights of one segment of
// taps. Each source vector is loaded once, and added to every sum that it reaches:
//
//   source:    x0   x1   x2   x3
//   sums[0]    w0 + w1 + w2
//   sums[1]         w0 + w1 + w2
#include "convolution/kernels/store.hpp"
#include "convolution/kernels/thin_lanes.hpp"

namespace stridewise::impl::convolution {
namespace {

constexpr int kOutputs = slide_outputs(Isa::SW_ISA);

/// Bit i says whether position first + i * step lies in [0, size), for i below `count`.
SW_INLINE uint64_t inside(int64_t first, int64_t step, int64_t count, int64_t size) {
  int64_t begin = 0, end = count;
  if (step == 1) {
    begin = min(max<int64_t>(-first, 0), count);
    end = max(min(size - first, count), begin);
  } else {
    while (begin < end && first + begin * step < 0) ++begin;
    while (begin < end && first + (end - 1) * step >= size) --end;
  }
  return (uint64_t{1} << end) - (uint64_t{1} << begin);
}

template <class V>
SW_INLINE V add_product(V sum, V x, V weights) {
  if constexpr (std::is_same_v<V, Ints>)
    return add_u8s8_dot(sum, x, weights);
  else
    return fma(x, weights, sum);
}

/// Bytes keep their zero point, which also stands in for padding. All outputs then have the same offset,
/// which is the zero point times the sum of the weights.
struct ZeroPoint {
  bool exists = false;
  Floats value{}, weights{};
};

/// `present` has a bit for each source position that exists, or is Whole.
template <ThinLanes L, int Taps, int Stride, class In, class T, class Present, class Which>
SW_INLINE void add_segment(Vec<T> (&sums)[kOutputs], const SlideArgs& slide, const In* src, int64_t step,
                           const T* weights, Present present, Which which, int count, ZeroPoint& zero) {
  // 16 registers cannot hold seven weights beside an index or a mask, and a spilled sum doubles the time.
  constexpr bool kIsTight =
      kRegisters == 16 && Taps == 7 &&
      (L == ThinLanes::groups || (L == ThinLanes::channels && !std::is_same_v<Which, Whole>));
  constexpr int kHeld = kIsTight ? 4 : Taps;
  static_assert(!kIsTight || sizeof(In) > 1, "a zero point needs the sum of all weights");
  for (const ThinLine* line = slide.lines; line < slide.lines + slide.line_count; ++line) {
    Vec<T> w[kHeld];
    const T* weight = weights + line->weights;
    if (L == ThinLanes::pixels && slide.broadcasts) {
      SW_UNROLL for (int k = 0; k < kHeld; ++k) w[k] = in_register(splat(weight[k]));
    } else {
      SW_UNROLL for (int k = 0; k < kHeld; ++k) w[k] = in_register(load(weight + k * kLanes<T>));
    }
    if constexpr (sizeof(In) == 1) {
      if (zero.exists) SW_UNROLL for (const Floats weight_of_tap : w) zero.weights += weight_of_tap;
    }
    const Ints index = L == ThinLanes::groups ? load(slide.index) + line->shift : Ints{};
    const auto part = lanes_for(*line, which);
    const In* from = src + line->src;
    uint64_t exists = ~uint64_t{0};
    if constexpr (!std::is_same_v<Present, Whole>) exists = opaque(present);
    const uint64_t needed = zero.exists ? (uint64_t{1} << ((opaque(count) - 1) * Stride + Taps)) - 1 : exists;
    SW_UNROLL for (int i = 0; i < (kOutputs - 1) * Stride + Taps; ++i, from = opaque(from + step)) {
      const bool is_padding = __builtin_expect(!(exists >> i & 1), 0);
      if (is_padding) {
        if (opaque(sizeof(In) == 1 ? needed : exists) >> i == 0) break;
        if (sizeof(In) > 1 || !zero.exists) continue;
      }
      const Vec<T> x = is_padding ? bits_as<Vec<T>>(zero.value) : load_source<L>(from, part, index);
      if constexpr (kIsTight) weight = opaque(weight);
      SW_UNROLL for (int k = 0; k < Taps; ++k) {
        if (const int start = i - k; start >= 0 && start % Stride == 0 && start / Stride < kOutputs)
          sums[start / Stride] =
              add_product(sums[start / Stride], x, k < kHeld ? w[k] : load(weight + k * kLanes<T>));
      }
    }
  }
}

/// One vector of `count` outputs, the first of which goes to `dst_offset`.
template <class In, ThinLanes L, int Stride, class Source, class Which>
[[gnu::noinline]] void slide_vector(const SlideArgs& slide, int64_t dst_offset, int count, int64_t vector,
                                    Source src_part, Which dst_part) {
  using T = SumOf<In>;
  const FusedEpilogue& fused = slide.fused;
  const bool broadcasts = L == ThinLanes::pixels && slide.broadcasts;
  const int64_t turn = L != ThinLanes::pixels ? vector
                       : broadcasts           ? 0
                                              : static_cast<uint32_t>(vector) % slide.period;
  const int64_t column = vector * slide.vectors.dst,
                channel = L == ThinLanes::pixels ? turn * kLanes<T> : column;
  const T* bias = static_cast<const T*>(fused.bias);
  const Vec<T> start = !bias ? Vec<T>{} : broadcasts ? splat(*bias) : load(bias + channel, dst_part);
  ZeroPoint zero;
  if (sizeof(In) == 1 && slide.zero_points) zero = {true, load_floats(slide.zero_points + channel)};
  Vec<T> sums[kOutputs];
  SW_UNROLL for (int r = 0; r < kOutputs; ++r) sums[r] = start;
  for (const TapSegment* segment = slide.segments; segment < slide.segments + slide.segment_count;
       ++segment) {
    const In* src = static_cast<const In*>(slide.src) + segment->src + vector * slide.vectors.src;
    const uint64_t present = segment->present;
    const T* weights = static_cast<const T*>(slide.weights) + turn * slide.weights_per_vector +
                       segment->first_tap * (broadcasts ? 1 : kLanes<T>);
    const auto add = [&](auto taps) SW_LAMBDA {
      // With three taps there is too little arithmetic to hide the tests.
      if constexpr (taps == 3 && longest_segment(Isa::SW_ISA, Stride, sizeof(SumOf<In>)) >= 3) {
        if (present + 1 == uint64_t{1} << ((kOutputs - 1) * Stride + taps)) {
          return add_segment<L, taps, Stride>(sums, slide, src, slide.src_step, weights, Whole{}, src_part,
                                              count, zero);
        }
      }
      if constexpr (taps <= longest_segment(Isa::SW_ISA, Stride, sizeof(SumOf<In>)))
        add_segment<L, taps, Stride>(sums, slide, src, slide.src_step, weights, present, src_part, count,
                                     zero);
    };
    switch (segment->taps) {
      case 2: add(std::integral_constant<int, 2>{}); break;
      case 3: add(std::integral_constant<int, 3>{}); break;
      case 5: add(std::integral_constant<int, 5>{}); break;
      case 7: add(std::integral_constant<int, 7>{}); break;
      case 9: add(std::integral_constant<int, 9>{}); break;
      default:
        // All taps of a signal are such segments.
        if constexpr (L == ThinLanes::pixels && std::is_same_v<Source, Whole> && kIsa.specialises) {
          if (present + 1 == uint64_t{1} << kOutputs) {
            add_segment<L, 1, 1>(sums, slide, src, slide.src_step * slide.stride, weights, Whole{}, src_part,
                                 count, zero);
            break;
          }
        }
        add_segment<L, 1, 1>(sums, slide, src, slide.src_step * slide.stride, weights, present, src_part,
                             count, zero);
    }
  }
  if constexpr (sizeof(In) == 1) {
    if (zero.exists) SW_UNROLL for (Floats& sum : sums) sum = fma(-zero.value, zero.weights, sum);
  }
  const auto each = [&, step = slide.dst_step](auto&& visit) SW_LAMBDA {
    int64_t at = dst_offset + column;
    const int present = opaque(count);
    SW_UNROLL for (int r = 0; r < kOutputs; ++r, at = opaque(at + step)) {
      if (__builtin_expect(r == present, 0)) break;
      visit(sums[r], at, dst_part);
    }
  };
  [[maybe_unused]] In* dst = static_cast<In*>(slide.dst);
  if constexpr (std::is_integral_v<In>) {
    if (sizeof(In) == 4 && fused.narrow_type == data_type::undef)
      return each([&](Vec<T> sum, int64_t at, auto part)
                      SW_LAMBDA { store(static_cast<T*>(slide.dst) + at, sum, part); });
    const Quantiser quantise(fused, channel, dst_part);
    const Floats low = splat(fused.low), high = splat(fused.high);
    each([&](Vec<T> sum, int64_t at, auto part) SW_LAMBDA {
      store_narrowed(static_cast<uint8_t*>(slide.dst) + at,
                     quantise(__builtin_convertvector(sum, Floats), low, high), part);
    });
  } else if constexpr (sizeof(In) == 2) {
    finish_and_store(fused, dst, each);
  } else {
    if (count < kOutputs || fused.addend) return finish_and_store(fused, dst, each);
    finish_and_store(fused, dst, [&, step = slide.dst_step](auto&& visit) SW_LAMBDA {
      int64_t at = dst_offset + column;
      SW_UNROLL for (int r = 0; r < kOutputs; ++r, at = opaque(at + step)) visit(sums[r], at, dst_part);
    });
  }
}

/// Prefetches the next `bytes` of the destination row to come and of its addend, and their share of the
/// source row.
SW_INLINE void prefetch_rows(const SlideArgs& slide, int64_t stride, int64_t& prefetched, int64_t bytes) {
  for (const int64_t end = prefetched + bytes; prefetched < end; prefetched += 64) {
    for (int64_t s = 0; s < stride; ++s) {
      const auto* const at = slide.prefetch_src + prefetched * stride + 64 * s;
      prefetch(at);
      for (int r = 0; r < slide.other_row_count; ++r) prefetch(at + slide.other_rows[r]);
    }
    prefetch(slide.prefetch_dst + prefetched);
    if (slide.prefetch_addend) prefetch(slide.prefetch_addend + prefetched);
  }
}

template <class In, ThinLanes L, int Stride>
void slide_rows(const SlideArgs& slide) {
  constexpr int kStep = kLanes<SumOf<In>>;
  const VectorSteps steps = slide.vectors;
  // Even where masks exist, a masked load may compete with the FMAs for a port.
  constexpr bool kAvoidsMasks = kIsa.has_masks
                                    ? L == ThinLanes::channels && std::is_same_v<In, float> && Stride == 1
                                    : kIsWorthCode || sizeof(In) < 8;
  int64_t least_shift = 0, most_shift = 0, prefetched = 0;
  for (int64_t l = 0; L == ThinLanes::pixels && l < slide.line_count; ++l) {
    least_shift = min<int64_t>(least_shift, slide.lines[l].shift);
    most_shift = max<int64_t>(most_shift, slide.lines[l].shift);
  }
  for (const OutputSet* set = slide.sets; set < slide.sets + slide.set_count; ++set) {
    for (int64_t first = 0; first < set->outputs;) {
      const int64_t left = set->outputs - first, dst_offset = set->dst + first * slide.dst_step;
      const int count = static_cast<int>(left > kOutputs + 3 ? kOutputs
                                         : left > kOutputs   ? (left + 1) / 2
                                                             : left);
      for (TapSegment* segment = slide.segments; segment < slide.segments + slide.segment_count; ++segment) {
        const int64_t position = set->position + first * slide.stride + segment->position;
        segment->src = set->src + position * slide.src_step;
        segment->present = segment->taps == 1
                               ? inside(position, slide.stride, count, set->inputs)
                               : inside(position, 1, (count - 1) * Stride + segment->taps, set->inputs);
      }
      for (int64_t vector = 0; vector * steps.dst < steps.dst_length; ++vector) {
        const int64_t column = vector * steps.src;
        const auto src_lanes = static_cast<int>(min<int64_t>(steps.src_length - column, kStep));
        const auto dst_lanes = static_cast<int>(min(steps.dst_length - vector * steps.dst, steps.dst));
        if (slide.prefetch_src)
          prefetch_rows(slide, Stride == 1 ? 1 : slide.stride, prefetched,
                        int64_t{count} * dst_lanes * sizeof(In));
        const Edges edges{slide.row_begin - column, slide.row_end - column, src_lanes};
        const bool is_inside =
            L != ThinLanes::pixels || (edges.begin <= least_shift && edges.end >= most_shift + kStep);
        if (kAvoidsMasks && (!kIsa.has_masks || slide.avoids_masks) && is_inside && src_lanes == kStep &&
            dst_lanes == kStep) {
          slide_vector<In, L, Stride>(slide, dst_offset, count, vector, Whole{}, Whole{});
        } else if constexpr (L == ThinLanes::pixels) {
          slide_vector<In, L, Stride>(slide, dst_offset, count, vector, edges, first_lanes(dst_lanes));
        } else {
          slide_vector<In, L, Stride>(slide, dst_offset, count, vector, first_lanes(src_lanes),
                                      first_lanes(dst_lanes));
        }
      }
      first += count;
    }
  }
}

template <class T>
void slide(const SlideArgs& arguments) {
  // Only segments of several taps depend on the stride.
  with_constant<(longest_segment(Isa::SW_ISA, 2, sizeof(T)) > 1 ? 2 : 1)>(
      arguments.stride, [&](auto stride) SW_LAMBDA {
        if constexpr (std::is_same_v<T, float> && slides_on_narrow_types(Isa::SW_ISA)) {
          if (arguments.stored == data_type::s32)
            return slide_rows<int32_t, ThinLanes::groups, stride>(arguments);
          if (arguments.stored == data_type::u8)
            return slide_rows<uint8_t, ThinLanes::channels, stride>(arguments);
          if (arguments.stored == data_type::bf16)
            return slide_rows<BFloat, ThinLanes::channels, stride>(arguments);
          if (arguments.stored == data_type::f16)
            return slide_rows<Half, ThinLanes::channels, stride>(arguments);
        }
        if (arguments.lanes == ThinLanes::pixels) return slide_rows<T, ThinLanes::pixels, stride>(arguments);
        with_channel_lanes<T>(arguments.lanes,
                              [&](auto lanes) SW_LAMBDA { slide_rows<T, lanes, stride>(arguments); });
      });
}

}  // namespace

constinit const SlideKernels SW_ISA::slide_kernels{slide<float>, slide<double>};

}  // namespace stridewise::impl::convolution
