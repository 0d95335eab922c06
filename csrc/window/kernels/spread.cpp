// The gradient of max pooling along a row, at a stride of 2. Lanes lie along the pooled row, so a tap is a
// load. Even and odd outputs have sums of their own, which are interleaved on the way out.
#include "window/kernels/along.hpp"

namespace stridewise::impl::window {
namespace {

/// Without mask registers it reads past the rows, which are then in scratch.
template <class R, class Masked = Part>
SW_INLINE auto read_where(uint64_t lanes, typename R::Source from) {
  if constexpr (kIsa.has_masks) {
    return R::read(from, Masked{lanes});
  } else {
    auto x = R::read(from, Whole{});
    x.value = select(lanes_in<float>(lanes), x.value, Floats{});
    return x;
  }
}

/// A pair of outputs has taps at `Width` places. The even one may lack the last, and the odd one the first.
/// Rows go in pairs too, and share the loads of the lines that both have.
template <class R, int Width, bool EvenLacks, bool OddLacks, int Count>
[[gnu::noinline]] void spread_planes(const PassArgs& given, const PlaneGroups groups) {
  const PassArgs args = given;
  const Taps& lines = args.lines;
  const Chunks& chunks = args.chunks;
  const int64_t plane_stride = args.planes.src_stride * groups.apart,
                target_stride = args.planes.dst_stride * groups.apart;
  for (int64_t plane = groups.begin; plane < groups.end; ++plane) {
    for (int64_t y = 0; y < lines.outputs; y += 2) {
      const int64_t rows[] = {y, min(y + 1, lines.outputs - 1)};
      const auto src = source_of<R>(args, plane, lines) + chunks.list[0].src;
      int64_t begin[2], end[2], label_at_0[2];
      SW_UNROLL for (int r = 0; r < 2; ++r) {
        begin[r] = lines.first[rows[r]], end[r] = begin[r] + lines.count[rows[r]];
        label_at_0[r] = lines.weights_at[rows[r]] - begin[r] * lines.weight_step;
      }
      if (begin[0] == end[0]) begin[0] = end[0] = begin[1];
      if (begin[1] == end[1]) begin[1] = end[1] = end[0];
      const auto make_chunk = [&](int64_t c, bool is_square) SW_LAMBDA {
        Floats sums[2][2][Count];
        SW_UNROLL for (auto& row : sums) SW_UNROLL for (int p = 0; p < Count; ++p) row[0][p] = row[1][p] =
            Floats{};
        const auto add_line = [&](int64_t line, int first_row, int last_row) SW_LAMBDA {
          in_planes<Count>(src + (c * (R::kStep / 2) + line * lines.src_stride), plane_stride,
                           [&](int p, auto from) SW_LAMBDA {
                             SW_UNROLL for (int t = 0; t < Width; ++t) {
                               const auto x = read_where<R>(chunks.masks[c / 2 * Width + t], from + t);
                               SW_UNROLL for (int r = first_row; r <= last_row; ++r) {
                                 const auto add = [&](int odd) SW_LAMBDA {
                                   const auto label =
                                       R::weights(chunks, (c + odd) * Width + t, 0, 0) +
                                       R::weight(lines, label_at_0[r] + line * lines.weight_step);
                                   sums[r][odd][p] = R::join(sums[r][odd][p], x, label);
                                 };
                                 if (!EvenLacks || t < Width - 1) add(0);
                                 if (!OddLacks || t > 0) add(1);
                               }
                             }
                           });
        };
        if (is_square) {
          SW_UNROLL for (int l = 0; l < Width; ++l)
              add_line(begin[0] + l, EvenLacks && l == Width - 1 ? 1 : 0, OddLacks && l == 0 ? 0 : 1);
        } else {
          for (int64_t line = begin[0]; line < min(begin[1], end[0]); ++line) add_line(line, 0, 0);
          for (int64_t line = begin[1]; line < end[0]; ++line) add_line(line, 0, 1);
          for (int64_t line = max(begin[1], end[0]); line < end[1]; ++line) add_line(line, 1, 1);
        }
        const Part parts[] = {first_lanes(chunks.list[c].stored), first_lanes(chunks.list[c + 1].stored)};
        const auto in_targets = [&](auto&& body) SW_LAMBDA {
          SW_UNROLL for (int r = 0; r < 2; ++r)
              in_planes<Count>(target_of<R>(args, plane) + rows[r] * lines.dst_stride + c * R::kStep,
                               target_stride, [&](int p, float* to) SW_LAMBDA { body(r, p, to); });
        };
        in_targets([&](int r, int p, float* to) SW_LAMBDA {
          unroll<2>([&](auto half) SW_LAMBDA {
            constexpr auto kPick = [](int l) {
              return l % 2 * R::kStep + (decltype(half)::value * R::kStep + l) / 2;
            };
            store(to + half * R::kStep, shuffle(sums[r][0][p], sums[r][1][p], kPick), parts[half]);
          });
        });
        if (args.prefetch.fresh_taps == 0) [[likely]]
          return;
        in_planes<Count>(src + (c * (R::kStep / 2) + begin[1] * lines.src_stride), plane_stride,
                         [&](int, auto from) SW_LAMBDA { prefetch_past<1>(from, args.prefetch.src); });
        in_targets([&](int, int, float* to)
                       SW_LAMBDA { prefetch_past<2 * R::kStep>(to, args.prefetch.dst); });
      };
      // Rows mostly have their taps as the columns do.
      if (begin[1] == begin[0] + OddLacks && end[1] == begin[0] + Width && end[0] == end[1] - EvenLacks) {
        for (int64_t c = 0; c < chunks.count; c += 2) make_chunk(c, true);
      } else {
        for (int64_t c = 0; c < chunks.count; c += 2) make_chunk(c, false);
      }
    }
  }
}

/// Chunks come in pairs. `index` says whether even outputs lack a tap, and whether odd ones do.
template <class R>
void spread(const PassArgs& args) {
  const int64_t width = args.chunks.taps;
  const bool even = args.chunks.index[0] != 0, odd = args.chunks.index[1] != 0;
  in_groups<2>(args.planes, [&](PlaneGroups groups, auto count) SW_LAMBDA {
    if (width != 2)
      return (width == 1 ? spread_planes<R, 1, false, false, count>
                         : spread_planes<R, 3, true, true, count>)(args, groups);
    if (even == odd) return spread_planes<R, 2, false, false, count>(args, groups);
    (even ? spread_planes<R, 2, true, false, count> : spread_planes<R, 2, false, true, count>)(args, groups);
  });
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
