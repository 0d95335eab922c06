// The gradient of max pooling at a stride of 2, on planes of f32. Lanes lie along the pooled row, so a tap is
// a plain load of gradients and their labels, and a compare with the label that names the output.
//
// Four accumulators hold the even and the odd outputs of two rows, which share those loads. Even and odd are
// interleaved just before the store, so nothing is scattered.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// Unless it `Stays` within the row, it reads whole vectors. A Zen 5 prefetches only for those. Without mask
/// registers the rows are in scratch, which has room around it.
template <class R, bool Stays, class Masked = Part>
SW_INLINE auto read_where(uint64_t lanes, typename R::Source from) {
  if constexpr (Stays && kIsa.has_masks) {
    return R::read(from, Masked{lanes});
  } else {
    auto x = R::read(from, Whole{});
    x.value = select(lanes_in<float>(lanes), kIsa.has_masks ? in_register(x.value) : x.value, Floats{});
    return x;
  }
}

/// Two rows of outputs, and the lines that each reads.
struct RowPair {
  int64_t rows[2], begin[2], end[2];
  /// The label that line 0 would have.
  int64_t label_at_0[2];

  SW_INLINE RowPair(const Taps& lines, int64_t y) : rows{y, min(y + 1, lines.outputs - 1)} {
    SW_UNROLL for (int r = 0; r < 2; ++r) {
      begin[r] = lines.first[rows[r]], end[r] = begin[r] + lines.count[rows[r]];
      label_at_0[r] = lines.weights_at[rows[r]] - begin[r] * lines.weight_step;
    }
    if (begin[0] == end[0]) begin[0] = end[0] = begin[1];
    if (begin[1] == end[1]) begin[1] = end[1] = end[0];
  }
};

/// An even output and the odd one after it read `Width` consecutive pooled elements. The even one may lack
/// the last, and the odd one the first. Rows go in pairs too, and share the loads of the lines that both
/// read.
template <class R, int Width, bool EvenLacks, bool OddLacks>
struct Spreader {
  /// Labels of a byte name a tap, and so are the same for every chunk and every regular pair of rows.
  static constexpr bool kHasTapLabels = sizeof *typename R::Source{}.label == 1;

  static constexpr bool has(int odd, int place) {
    return odd == 0 ? !EvenLacks || place < Width - 1 : !OddLacks || place > 0;
  }

  /// Whether the rows have their taps as the columns do.
  SW_INLINE static bool is_regular(const RowPair& pair) {
    return pair.begin[1] == pair.begin[0] + OddLacks && pair.end[1] == pair.begin[0] + Width &&
           pair.end[0] == pair.end[1] - EvenLacks;
  }

  SW_INLINE static auto column_label(const Chunks& chunks, int64_t c, int odd, int place) {
    return R::weights(chunks, ((kHasTapLabels ? 0 : c) + odd) * Width + place, 0, 0);
  }

  /// label(row, odd, place) gives the label that names an output.
  template <bool Stays>
  SW_INLINE static void add_line(Floats (&sums)[2][2], typename R::Source from, const uint64_t* masks,
                                 bool to_first, bool to_second, auto&& label) {
    SW_UNROLL for (int place = 0; place < Width; ++place) {
      const auto x = read_where<R, Stays>(masks[place], from + place);
      SW_UNROLL for (int i = 0; i < 4; ++i) {
        if ((i < 2 ? to_first : to_second) && has(i % 2, place))
          sums[i / 2][i % 2] = R::join(sums[i / 2][i % 2], x, label(i / 2, i % 2, place));
      }
    }
  }

  /// Makes two rows. add_lines(sums, source, masks, chunk) adds all that a pair of chunks reads.
  template <bool IsCached>
  SW_INLINE static void make_rows(const PassArgs& args, typename R::Source src, float* dst, int64_t next_row,
                                  auto&& add_lines) {
    const uint64_t* masks = args.chunks.masks;
    const Prefetch& ahead = args.prefetch;
    const bool is_cached = IsCached || ahead.fresh_taps == 0;
    int64_t c = 0, left = args.taps.outputs;
    const auto make = [&](auto first, auto second) SW_LAMBDA {
      Floats sums[2][2] = {};
      add_lines(sums, src, masks, c);
      typename R::State results[2][2];
      unroll<4>([&](auto i) SW_LAMBDA {
        constexpr auto kPick = [](int l) {
          return l % 2 * R::kStep + (decltype(i)::value % 2 * R::kStep + l) / 2;
        };
        results[i / 2][i % 2] = shuffle(sums[i / 2][0], sums[i / 2][1], kPick);
      });
      if (!is_cached) [[unlikely]] {
        prefetch_past<1>(src, ahead.src);
        if (ahead.streams) {
          SW_UNROLL for (int i = 0; i < 4; ++i) {
            if (i % 2 * R::kStep < left && (i < 2 || next_row != 0))
              stream(dst + i / 2 * next_row + i % 2 * R::kStep, results[i / 2][i % 2]);
          }
          return;
        }
        prefetch_past<2 * R::kStep>(dst, ahead.dst), prefetch_past<2 * R::kStep>(dst + next_row, ahead.dst);
      }
      SW_UNROLL for (int r = 0; r < 2; ++r) {
        store(dst + r * next_row, results[r][0], first);
        store(dst + r * next_row + R::kStep, results[r][1], second);
      }
    };
    for (; left >= 2 * R::kStep; left -= 2 * R::kStep, c += 2, masks += Width) {
      make(Whole{}, Whole{});
      src = opaque(src + R::kStep), dst = opaque(dst + 2 * R::kStep);
    }
    if (left > 0) make(lanes_of<float>(left), lanes_of<float>(left - R::kStep));
  }

  /// Computes `pairs` regular pairs of rows from row y on, each reading one line further than the one before.
  template <bool IsCached>
  [[gnu::noinline]] static void regular_rows(const PassArgs& args, int64_t plane, int64_t y, int64_t pairs) {
    const Taps& lines = args.lines;
    const int64_t next_line = lines.src_stride, next_row = lines.dst_stride;
    auto src =
        source_of<R>(args, plane, lines) + (args.chunks.list[0].src + RowPair(lines, y).begin[0] * next_line);
    float* dst = target_of<R>(args, plane) + y * next_row;
    decltype(R::weight(lines, 0)) labels[Width][2][2][Width];
    const auto list_labels = [&]() SW_LAMBDA {
      const RowPair pair(lines, y);
      unroll<4 * Width * Width>([&](auto i) SW_LAMBDA {
        constexpr int kLine = i / (4 * Width), kRow = i / (2 * Width) % 2, kOdd = i / Width % 2;
        auto& label = labels[kLine][kRow][kOdd][i % Width];
        label = R::weight(lines, pair.label_at_0[kRow] + (pair.begin[0] + kLine) * lines.weight_step);
        if constexpr (kHasTapLabels) label += column_label(args.chunks, 0, kOdd, i % Width);
      });
    };
    if constexpr (kHasTapLabels) list_labels();
    for (; pairs > 0; --pairs, y += 2, src += next_line, dst += 2 * next_row) {
      if constexpr (!kHasTapLabels) list_labels();
      make_rows<IsCached>(
          args, src, dst, next_row, [&](auto& sums, auto from, auto masks, int64_t c) SW_LAMBDA {
            unroll<Width>([&](auto line) SW_LAMBDA {
              add_line<false>(sums, from + line * next_line, masks, has(0, line), has(1, line),
                              [&](int row, int odd, int place) SW_LAMBDA {
                                const auto label = labels[line][row][odd][place];
                                return kHasTapLabels ? label
                                                     : label + column_label(args.chunks, c, odd, place);
                              });
            });
          });
    }
  }

  [[gnu::noinline]] static void any_rows(const PassArgs& args, int64_t plane, int64_t y) {
    const Taps& lines = args.lines;
    const RowPair pair(lines, y);
    make_rows<false>(
        args, source_of<R>(args, plane, lines) + (args.chunks.list[0].src + pair.begin[0] * lines.src_stride),
        target_of<R>(args, plane) + y * lines.dst_stride, (pair.rows[1] - y) * lines.dst_stride,
        [&](auto& sums, auto from, auto masks, int64_t c) SW_LAMBDA {
          for (int64_t line = pair.begin[0]; line < pair.end[1]; ++line, from += lines.src_stride) {
            add_line<true>(sums, from, masks, line < pair.end[0], line >= pair.begin[1],
                           [&](int row, int odd, int place) SW_LAMBDA {
                             return R::weight(lines, pair.label_at_0[row] + line * lines.weight_step) +
                                    column_label(args.chunks, c, odd, place);
                           });
          }
        });
  }

  static void run(const PassArgs& args) {
    const Taps& lines = args.lines;
    // Rows [begin, end) are regular pairs.
    int64_t begin = 0;
    while (begin + 1 < lines.outputs && !is_regular({lines, begin})) begin += 2;
    int64_t end = begin;
    const auto continues = [&](const RowPair& first, const RowPair& next) SW_LAMBDA {
      const int64_t moved = (end - begin) / 2;
      return is_regular(next) && next.begin[0] == first.begin[0] + moved;
    };
    while (end + 1 < lines.outputs && continues({lines, begin}, {lines, end})) end += 2;
    // The commonest windows get an instance without the tests for prefetching.
    constexpr bool kIsCommon = kIsa.has_masks && kHasTapLabels && (Width == 1 || EvenLacks != OddLacks);
    const auto regular = args.prefetch.fresh_taps == 0 ? regular_rows<kIsCommon> : regular_rows<false>;
    // Regular rows read past their lines, so other lines or planes must lie there. The source has no gaps:
    // labels are dense, and gradients that lie otherwise are staged.
    const int64_t start = args.chunks.list[0].src,
                  reach = max(-start,
                              start + Width - 1 + args.chunks.count / 2 * R::kStep - args.chunks.src_length);
    const int64_t margin = !kIsa.has_masks || reach <= 0 ? 0
                           : lines.src_stride <= 0       ? end
                                                         : 2 * ((reach - 1) / lines.src_stride + 1);
    const bool planes_follow = args.planes.src_stride >= reach;
    for (int64_t plane = 0; plane < args.planes.count; ++plane) {
      const int64_t first = start >= 0 || (planes_follow && plane > 0) ? begin : min(begin + margin, end),
                    last = planes_follow && plane + 1 < args.planes.count ? end : max(end - margin, first);
      for (int64_t y = 0; y < first; y += 2) any_rows(args, plane, y);
      if (last > first) regular(args, plane, first, (last - first) / 2);
      for (int64_t y = last; y < lines.outputs; y += 2) any_rows(args, plane, y);
    }
  }
};

/// Chunks come in pairs. `index` says whether even outputs lack a tap, and whether odd ones do.
template <class R>
void spread(const PassArgs& args) {
  const int64_t width = args.chunks.taps;
  const bool even = args.chunks.index[0] != 0, odd = args.chunks.index[1] != 0;
  if (width != 2)
    return (width == 1 ? Spreader<R, 1, false, false>::run : Spreader<R, 3, true, true>::run)(args);
  if (even == odd) return Spreader<R, 2, false, false>::run(args);
  (even ? Spreader<R, 2, true, false>::run : Spreader<R, 2, false, true>::run)(args);
}

template <bool Exists = kIsa.specialises>
KernelFunction find(const Signature& s) {
  if constexpr (Exists) {
    constexpr auto kInstance = []<class R>(With<R>) -> KernelFunction { return spread<R>; };
    if (s.reduction == Reduction::argmax_gradient) return arg_max_gradient<kInstance, false, float>(s);
  }
  return nullptr;
}

}  // namespace

constinit const KernelFinder SW_ISA::spread_kernels{find<>};

}  // namespace stridewise::impl::window
