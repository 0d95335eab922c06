// Winograd's transforms of one patch at a time. A register holds a vector of channels at one position of the
// patch, so a transform is sums of whole registers with constant factors, and needs no shuffles. Along two
// axes the same map runs over each line and then across the lines; what does not fit in registers spills.
#include "convolution/kernels/winograd.hpp"

#include "convolution/kernels/store.hpp"
#include "convolution/kernels/winograd_matrices.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>, kLineFloats = 16;

template <int Count>
SW_INLINE void for_each_patch_line(auto&& body) {
  for_count<kIsWorthCode ? Count : 0>(0, Count, body);
}

/// Maps each line of a patch, and along two axes then each line across those. get(j, line) and put(i, line)
/// move them.
template <class Map, int Axes>
SW_INLINE void map_patch(auto&& get, auto&& put) {
  Floats line[Map::kFrom], result[Map::kTo];
  if constexpr (Axes == 1) {
    get(0, line);
    Map::apply(line, result);
    put(0, result);
  } else {
    Floats half[Map::kTo][Map::kFrom];
    for_each_patch_line<Map::kFrom>([&](int j) SW_LAMBDA {
      get(j, line);
      Map::apply(line, result);
      SW_UNROLL for (int i = 0; i < Map::kTo; ++i) half[i][j] = result[i];
    });
    for_each_patch_line<Map::kTo>([&](int i) SW_LAMBDA {
      Map::apply(half[i], result);
      put(i, result);
    });
  }
}

/// Prefetches a cache line of the new pixels of a later patch than `number`, and of their addends. The last
/// patches guess, since the next job usually goes on along the row.
template <int Axes>
[[gnu::noinline]] void prefetch_later(const WinogradArgs& t, int side, int64_t number, int64_t channel) {
  __asm__ volatile("");  // GCC would drop a call that only prefetches.
  constexpr int64_t kAhead = 2;
  const int64_t fresh = t.prefetched, pixel = t.image_pixel, row = Axes == 2 ? t.image_row : 0;
  int64_t at = number + kAhead < t.patch_count ? t.patches[number + kAhead].offset
                                               : t.patches[number].offset + kAhead * fresh * pixel;
  // An unaligned pixel's first line is the last one of the pixel or group before.
  at += (side - fresh) * (pixel + row) + min(channel + kLineFloats, t.channels) - 1;
  const auto* const addend = static_cast<const float*>(t.fused.addend);
  for (int64_t i = 0; i < (Axes == 2 ? fresh : 1); ++i, at += row) {
    for (int64_t j = 0; j < fresh; ++j) prefetch(t.image + at + j * pixel);
    for (int64_t j = 0; addend && j < fresh; ++j) prefetch(addend + at + j * pixel);
  }
}

/// Calls visit(patch, offset in the planes, part) for each vector of channels. With `FastInterior`, patches
/// that lie wholly inside the image get code without tests.
template <int Side, int Axes, bool FastInterior>
SW_INLINE void for_each_patch_vector(const WinogradArgs& given, const WinogradArgs& t, auto&& visit) {
  constexpr uint32_t kColumns = (1 << Side) - 1, kRows = Axes == 1 ? 1 : kColumns;
  for (int64_t number = 0; number < t.patch_count; ++number) {
    const Patch patch = t.patches[number];
    int64_t c = 0;
    const auto look_ahead = [&]() SW_LAMBDA {
      if (FastInterior && t.prefetched != 0 && c % kLineFloats == 0)
        prefetch_later<Axes>(given, Side, number, c);
    };
    if constexpr (FastInterior && kIsWorthCode) {
      for (; patch.rows == kRows && patch.columns == kColumns && c + kStep <= t.channels; c += kStep) {
        look_ahead();
        visit(Patch{patch.offset + c, kRows, kColumns}, number * t.patch_step + c, c, Whole{});
      }
    }
    for (; c < t.channels; c += kStep) {
      look_ahead();
      visit(Patch{patch.offset + c, patch.rows, patch.columns}, number * t.patch_step + c, c,
            lanes_of<float>(t.channels - c));
    }
  }
}

template <class Map, int Axes, bool FastInterior>
void to_planes(const WinogradArgs& given) {
  const WinogradArgs t = given;
  for_each_patch_vector<Map::kFrom, Axes, FastInterior>(
      given, t, [&](Patch patch, int64_t at, int64_t /*channel*/, auto part) SW_LAMBDA {
        const float* corner = t.image + patch.offset;
        float* to = t.planes + at;
        // Along two axes columns go first, so that the planes are written in order.
        const uint32_t along = Axes == 1 ? patch.columns : patch.rows,
                       across = Axes == 1 ? patch.rows : patch.columns;
        const int64_t step = Axes == 1 ? t.image_pixel : t.image_row;
        map_patch<Map, Axes>(
            [&](int j, Floats(&line)[Map::kFrom]) SW_LAMBDA {
              const uint32_t present = across >> j & 1 ? along : 0;
              const float* from = opaque(corner);
              SW_UNROLL for (int i = 0; i < Map::kFrom; ++i) line[i] =
                  present >> i & 1 ? load(from + i * step, part) : Floats{};
              corner = from + t.image_pixel;
            },
            [&](int, const Floats(&line)[Map::kTo]) SW_LAMBDA {
              SW_UNROLL for (int j = 0; j < Map::kTo; ++j, to = opaque(to + t.plane_step)) store(to, line[j]);
            });
      });
}

template <class Map, int Axes, bool Finishes>
void from_planes(const WinogradArgs& given) {
  constexpr int kRows = Axes == 1 ? 1 : Map::kTo;
  const WinogradArgs t = given;
  for_each_patch_vector<Map::kTo, Axes, Finishes>(
      given, t, [&](Patch patch, int64_t at, int64_t channel, auto part) SW_LAMBDA {
        const float* from = t.planes + at;
        const auto* biases = static_cast<const float*>(t.fused.bias);
        const Floats bias = biases ? load(biases + channel, part) : Floats{};
        Floats y[kRows][Map::kTo];
        // Rows go first here, to read the planes in order.
        map_patch<Map, Axes>(
            [&](int, Floats(&line)[Map::kFrom]) SW_LAMBDA {
              SW_UNROLL for (int j = 0; j < Map::kFrom; ++j, from = opaque(from + t.plane_step)) line[j] =
                  load(from);
            },
            [&](int j, const Floats(&line)[Map::kTo]) SW_LAMBDA {
              SW_UNROLL for (int i = 0; i < Map::kTo; ++i) {
                (Axes == 1 ? y[0][i] : y[i % kRows][j]) = Finishes ? line[i] + bias : line[i];
              }
            });
        finish_and_store(Finishes ? t.fused : FusedEpilogue{}, t.image, [&](auto&& visit) SW_LAMBDA {
          for_each_patch_line<kRows>([&](int i) SW_LAMBDA {
            const uint32_t present = patch.rows >> i & 1 ? patch.columns : 0;
            const int64_t row = opaque(patch.offset + i * t.image_row);
            SW_UNROLL for (int j = 0; j < Map::kTo; ++j) {
              if (present >> j & 1) visit(y[i][j], row + j * t.image_pixel, part);
            }
          });
        });
      });
}

WinogradKernels find(int64_t points, int64_t taps, int64_t axes) {
  WinogradKernels found{};
  unroll<3 * 4 * 2>([&](auto number) SW_LAMBDA {
    constexpr int kPoints = 4 + number / 8 * 2, kTaps = 2 + number / 2 % 4, kAxes = 1 + number % 2;
    constexpr int kOutputs = kPoints - kTaps + 1;
    if constexpr (is_winograd_tile(kPoints, kTaps, kAxes)) {
      if (points != kPoints || taps != kTaps || axes != kAxes) return;
      found = {to_planes<FromInputs<kPoints>, kAxes, true>,
               from_planes<EvaluateAdjoint<kPoints, kOutputs, false>, kAxes, true>,
               to_planes<Evaluate<kPoints, kTaps, true>, kAxes, false>,
               to_planes<Evaluate<kPoints, kOutputs, false>, kAxes, true>,
               from_planes<EvaluateAdjoint<kPoints, kTaps, true>, kAxes, false>};
    }
  });
  return found;
}

}  // namespace

constinit const WinogradFinder SW_ISA::winograd_kernels = find;

}  // namespace stridewise::impl::convolution
