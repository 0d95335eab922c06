// A tile of outputs by lines walks all the pixels, with a vector of partial sums for each pair. A line is one
// tap of one input. Both factors are loaded as they lie in their planes, so nothing is transposed.
#include "convolution/kernels/correlate_planes.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

/// Adds the total of each vector to one of neighbouring elements. Four totals of floats share their shuffles.
template <class T, int Count>
SW_INLINE void add_totals(T* to, const Vec<T> (&sums)[Count]) {
  const auto add = [](Vec<T> a, Vec<T> b) SW_LAMBDA { return a + b; };
  constexpr int kInFours = sizeof(T) == 4 ? Count / 4 * 4 : 0;
  if constexpr (kInFours > 0) {
    const auto join = [](Floats a, Floats b) SW_LAMBDA { return alternate<0>(a, b) + alternate<1>(a, b); };
    SW_UNROLL for (int i = 0; i < kInFours; i += 4) {
      const Floats four = reduce<4>(join(join(sums[i], sums[i + 1]), join(sums[i + 2], sums[i + 3])), add);
      store(to + i,
            load<float, 4>(to + i) + bits_as<Vec<float, 4>>(quarter_of<0>(bits_as<Vec<uint8_t>>(four))));
    }
  }
  SW_UNROLL for (int i = kInFours; i < Count; ++i) to[i] += reduce(sums[i], add)[0];
}

template <class T, int Outputs, int Lines>
SW_INLINE void add_tile(const PlaneGradientArgs& args, int64_t output, const ThinLine* lines) {
  // A few sums would wait for their additions, so neighbouring vectors then get their own.
  constexpr int kStep = kLanes<T>, kSets = Outputs * Lines <= 4 && kIsWorthCode ? 2 : 1;
  const int64_t pitch = args.gradient_pitch, length = args.length;
  const SummedAxis rows = args.rows;
  Vec<T> sums[kSets][Outputs][Lines];
  SW_UNROLL for (auto& set : sums) SW_UNROLL for (auto& row : set) SW_UNROLL for (auto& sum : row) sum =
      Vec<T>{};
  int64_t offsets[Lines];
  SW_UNROLL for (int l = 0; l < Lines; ++l) offsets[l] = lines[l].src;
  const auto add_row = [&](const T* src, const T* gradient) SW_LAMBDA {
    const auto add = [&](int set, auto part) SW_LAMBDA {
      Vec<T> g[Outputs];
      SW_UNROLL for (int o = 0; o < Outputs; ++o) g[o] = in_register(load(gradient + o * pitch, part));
      SW_UNROLL for (int l = 0; l < Lines; ++l) {
        Vec<T> x = load(src + offsets[l], part);
        if constexpr (Outputs > 1) x = in_register(x);
        SW_UNROLL for (int o = 0; o < Outputs; ++o) sums[set][o][l] = fma(x, g[o], sums[set][o][l]);
      }
      src = opaque(src + kStep), gradient = opaque(gradient + kStep);
    };
    int64_t left = length;
    for (; left >= kSets * kStep; left -= kSets * kStep)
      SW_UNROLL for (int s = 0; s < kSets; ++s) add(s, Whole{});
    if (kSets > 1 && left >= kStep) add(0, Whole{}), left -= kStep;
    if (left > 0) add(kSets - 1, first_lanes(static_cast<int>(length & (kStep - 1))));
  };
  for (int64_t image = 0; image < args.images.size; ++image) {
    for (int64_t slice = 0; slice < args.slices.size; ++slice) {
      const T* src = static_cast<const T*>(args.src) + image * args.images.src + slice * args.slices.src;
      const T* gradient = static_cast<const T*>(args.gradient) + output * pitch +
                          image * args.images.gradient + slice * args.slices.gradient;
      for (int64_t left = rows.size; left > 0; --left, src += rows.src, gradient += rows.gradient)
        add_row(src, gradient);
    }
  }
  SW_UNROLL for (int o = 0; o < Outputs; ++o) {
    if constexpr (kSets > 1) SW_UNROLL for (int l = 0; l < Lines; ++l) sums[0][o][l] += sums[1][o][l];
    add_totals(static_cast<T*>(args.sums) + (output + o) * args.sums_pitch + (lines - args.lines),
               sums[0][o]);
  }
}

/// On tiny planes, entering a tile would take longer than its products.
template <class T, int Outputs, int Lines>
[[gnu::noinline]] void add_tiles(const PlaneGradientArgs& given, int64_t output, const ThinLine* lines,
                                 int64_t count) {
  const PlaneGradientArgs args = given;
  for (; count > 0; --count, lines += Lines) add_tile<T, Outputs, Lines>(args, output, lines);
}

template <class T>
void correlate_planes(const PlaneGradientArgs& args) {
  constexpr bool kHasAllTiles = kIsWorthCode && sizeof(T) == 4;
  for (int64_t output = 0; output < args.outputs;) {
    const int64_t left = args.outputs - output;
    with_constant<kHasAllTiles ? kPlaneTileOutputs : 1>(next_tile(left), [&](auto outputs) SW_LAMBDA {
      for (int64_t done = 0; done < args.line_count;) {
        const auto add = [&](auto lines) SW_LAMBDA {
          const int64_t count = max<int64_t>((args.line_count - done) / lines - 2, 1);
          add_tiles<T, outputs, lines>(args, output, args.lines + done, count);
          done += count * lines;
        };
        const int64_t lines = args.line_count - done;
        if constexpr (outputs == 1 && kIsWorthCode) {
          if (lines >= kLoneOutputLines) {
            add(std::integral_constant<int, kLoneOutputLines>{});
            continue;
          }
        }
        // The last tiles share what is left.
        with_constant<kPlaneTileLines>(lines == 5 || lines == 6 || lines == 9 ? 3 : lines, add);
      }
      output += outputs;
    });
  }
}

}  // namespace

constinit const PlaneGradientKernels SW_ISA::plane_gradient_kernels{correlate_planes<float>,
                                                                    correlate_planes<double>};

}  // namespace stridewise::impl::convolution
