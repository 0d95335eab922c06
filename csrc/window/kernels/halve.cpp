// Maxima of three taps at a stride of 2 along the rows of f32 planes, as after the first layer of most
// networks. Each element of a line is loaded once, and an output's first tap is its neighbour's last:
//
//     columns  a b c d e f       the maxima of the lines, in two vectors
//     even     a c e
//     odd      b d f
//     before   . b d             the odd ones, a lane further on
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// The maxima of a vector of columns, all of them or those in a mask.
template <class R, int Lines>
SW_INLINE Floats reduce_lines(const float* from, int64_t count, int64_t stride, auto lanes) {
  Floats best = load_or(from, lanes, R::identity());
  for_count<Lines>(1, count, [&](int64_t l) SW_LAMBDA {
    best = R::merge(best, load_or(from + l * stride, lanes, R::identity()));
  });
  return best;
}

/// Rows [y, end) of a plane. They have `Lines` lines each, or any number if that is 0. Plain rows are neither
/// clamped nor prefetched.
template <class R, int Lines, bool IsPlain>
[[gnu::noinline]] void halve_rows(const PassArgs& args, int64_t plane, int64_t y, int64_t end) {
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t middle = chunks.list[0].src, stride = lines.tap_stride, last = chunks.count - 1;
  const auto masks = [&](int64_t c, int v) SW_LAMBDA { return lanes_in<float>(chunks.masks[2 * c + v]); };
  const Mask<float> last_low = masks(last, 0), last_high = masks(last, 1);
  const Part stored = first_lanes(chunks.list[last].stored);
  const float* const src = source_of<R>(args, plane, lines) + middle;
  float* row = target_of<R>(args, plane) + y * lines.dst_stride;
  for (; y < end; ++y, row += lines.dst_stride) {
    const float* from = src + lines.first[y] * lines.src_stride;
    float* to = row;
    const int64_t count = lines.count[y];
    Floats odd = middle > 0 ? reduce_lines<R, Lines>(from - R::kStep, count, stride,
                                                     lanes_in<float>(1 << (R::kStep - 1)))
                            : R::identity();
    const auto make = [&](auto low_lanes, auto high_lanes, auto part) SW_LAMBDA {
      const Floats low = reduce_lines<R, Lines>(from, count, stride, low_lanes),
                   high = reduce_lines<R, Lines>(from + R::kStep, count, stride, high_lanes), earlier = odd;
      odd = shuffle(low, high, [](int l) { return 2 * l + 1; });
      const Floats before = shuffle(earlier, odd, [](int l) { return l + R::kStep - 1; });
      Floats best[] = {R::merge(R::merge(before, shuffle(low, high, [](int l) { return 2 * l; })), odd)};
      if constexpr (!IsPlain) {
        clamp_all<R>(args.clamp, best);
        for (int64_t l = max<int64_t>(count - args.prefetch.fresh_lines, 0); l < count; ++l)
          prefetch_past<2 * R::kStep>(from + l * stride, args.prefetch.src);
        prefetch_past<1>(to, args.prefetch.dst);
      }
      store(to, best[0], part);
      from += 2 * R::kStep, to += R::kStep;
    };
    if (middle < 0 && last > 0) make(masks(0, 0), Whole{}, Whole{});
    while (to != row + last * R::kStep) make(Whole{}, Whole{}, Whole{});
    make(last_low, last_high, stored);
  }
}

template <class R>
void halve(const PassArgs& args) {
  const Taps& lines = args.lines;
  // Rows [begin, end) have three lines.
  int64_t begin = 0;
  while (begin < lines.outputs && lines.count[begin] != 3) ++begin;
  int64_t end = begin;
  while (end < lines.outputs && lines.count[end] == 3) ++end;
  const bool is_plain = !args.clamp.applies && args.prefetch.fresh_taps == 0;
  const auto any_rows = is_plain ? halve_rows<R, 0, true> : halve_rows<R, 0, false>;
  for (int64_t plane = 0; plane < args.planes.count; ++plane) {
    if (begin > 0) any_rows(args, plane, 0, begin);
    if (end > begin) (is_plain ? halve_rows<R, 3, true> : halve_rows<R, 3, false>)(args, plane, begin, end);
    if (end < lines.outputs) any_rows(args, plane, end, lines.outputs);
  }
}

template <bool Exists = kIsa.has_masks>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return halve<R>; };
    if (s.reduction == Reduction::max && s.lanes == data_type::f32 && !converts(s))
      return float_max<kInstance>();
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::halve_kernels{find<>};

}  // namespace stridewise::impl::window
