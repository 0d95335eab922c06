#include "convolution/kernels/winograd.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

constexpr int kStep = kLanes<float>;

SW_INLINE Floats plus(Floats a, float factor, Floats b) { return fma(splat(factor), b, a); }

/// Interpolation at 0, 1, -1 and infinity.
struct F2 {
  static constexpr int kOut = 2, kIn = 4;
  static constexpr float kG[kIn][3] = {{-1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
  static constexpr float kA[kIn][kOut] = {{1, 0}, {1, 1}, {1, -1}, {0, 1}};

  SW_INLINE static void inputs(const Floats (&d)[kIn], Floats (&v)[kIn]) {
    v[0] = d[2] - d[0];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }

  SW_INLINE static void outputs(const Floats (&m)[kIn], Floats (&y)[kOut]) {
    y[0] = m[0] + (m[1] + m[2]);
    y[1] = (m[1] - m[2]) + m[3];
  }
};

/// At 0, a, -a, b, -b and infinity. 5/8 and 3/2 have less than half the error of 1 and 2.
struct F4 {
  static constexpr int kOut = 4, kIn = 6;
  static constexpr float a = 0.625, b = 1.5, aa = a * a, bb = b * b;
  static constexpr float na = 2 * aa * (aa - bb), nb = 2 * bb * (bb - aa);
  static constexpr float kG[kIn][3] = {{1 / (aa * bb), 0, 0},      {1 / na, a / na, aa / na},
                                       {1 / na, -a / na, aa / na}, {1 / nb, b / nb, bb / nb},
                                       {1 / nb, -b / nb, bb / nb}, {0, 0, 1}};
  static constexpr float kA[kIn][kOut] = {{1, 0, 0, 0},       {1, a, aa, aa * a},   {1, -a, aa, -aa * a},
                                          {1, b, bb, bb * b}, {1, -b, bb, -bb * b}, {0, 0, 0, 1}};

  SW_INLINE static void inputs(const Floats (&d)[kIn], Floats (&v)[kIn]) {
    const Floats even_a = plus(d[4], -bb, d[2]), odd_a = plus(d[3], -bb, d[1]);
    const Floats even_b = plus(d[4], -aa, d[2]), odd_b = plus(d[3], -aa, d[1]);
    v[0] = plus(even_a, -aa, plus(d[2], -bb, d[0]));
    v[1] = plus(even_a, a, odd_a);
    v[2] = plus(even_a, -a, odd_a);
    v[3] = plus(even_b, b, odd_b);
    v[4] = plus(even_b, -b, odd_b);
    v[5] = plus(plus(d[5], -bb, d[3]), -aa, odd_a);
  }

  SW_INLINE static void outputs(const Floats (&m)[kIn], Floats (&y)[kOut]) {
    const Floats even_a = m[1] + m[2], odd_a = m[1] - m[2], even_b = m[3] + m[4], odd_b = m[3] - m[4];
    y[0] = m[0] + (even_a + even_b);
    y[1] = plus(odd_a * a, b, odd_b);
    y[2] = plus(even_a * aa, bb, even_b);
    y[3] = plus(plus(m[5], aa * a, odd_a), bb * b, odd_b);
  }
};

/// out = matrix * in, where entry(row, column) is known when compiling.
template <int From, int To, class Entry>
SW_INLINE void times(const Floats (&in)[From], Floats (&out)[To], Entry /*entry*/) {
  unroll<To>([&](auto row) SW_LAMBDA {
    Floats sum = splat(-0.0F);
    unroll<From>([&](auto column) SW_LAMBDA {
      constexpr float kFactor = Entry{}(decltype(row)::value, decltype(column)::value);
      if constexpr (kFactor != 0) sum = plus(sum, kFactor, in[column]);
    });
    out[row] = sum;
  });
}

/// Applies a transform to the columns and then the rows of a square. get(j, column) and put(i, row) move
/// them.
template <int From, int To, class Get, class Apply, class Put>
SW_INLINE void both_ways(Get&& get, Apply&& apply, Put&& put) {
  Floats half[To][From];
  SW_UNROLL for (int j = 0; j < From; ++j) {
    Floats column[From], result[To];
    get(j, column);
    apply(column, result);
    SW_UNROLL for (int i = 0; i < To; ++i) half[i][j] = result[i];
  }
  SW_UNROLL for (int i = 0; i < To; ++i) {
    Floats result[To];
    apply(half[i], result);
    put(i, result);
  }
}

template <int From, int To, class Apply>
SW_INLINE void image_to_planes(const Transform t, Apply&& apply) {
  constexpr uint32_t kAll = (1 << From) - 1;
  for (int64_t number = 0; number < t.patch_count; ++number) {
    const Patch patch = t.patches[number];
    const auto transform = [&](int64_t c, auto part, auto complete) SW_LAMBDA {
      const float* corner = t.image + patch.offset + c;
      float* to = t.planes + number * t.patch_step + c;
      both_ways<From, To>(
          [&](int j, Floats(&column)[From]) SW_LAMBDA {
            const uint32_t rows = complete ? kAll : patch.columns >> j & 1 ? patch.rows : 0;
            const float* from = opaque(corner);
            SW_UNROLL for (int i = 0; i < From; ++i) column[i] =
                rows >> i & 1 ? load(from + i * t.image_row, part) : Floats{};
            corner = from + t.image_pixel;
          },
          apply,
          [&](int, const Floats(&row)[To]) SW_LAMBDA {
            SW_UNROLL for (int j = 0; j < To; ++j, to = opaque(to + t.plane_step)) store(to, row[j]);
          });
    };
    int64_t c = 0;
    if ((patch.rows & patch.columns) == kAll) {
      for (; c + kStep <= t.channels; c += kStep) transform(c, Whole{}, std::true_type{});
    }
    for (; c < t.channels; c += kStep) transform(c, lanes_of<float>(t.channels - c), std::false_type{});
  }
}

template <class F>
void from_inputs(const Transform& t) {
  image_to_planes<F::kIn, F::kIn>(t, [](const auto& in, auto& out) SW_LAMBDA { F::inputs(in, out); });
}

template <class F>
void from_outputs(const Transform& t) {
  image_to_planes<F::kOut, F::kIn>(t, [](const auto& in, auto& out) SW_LAMBDA {
    times(in, out, [](int row, int column) { return F::kA[row][column]; });
  });
}

template <class F>
void to_outputs(const Transform& given) {
  constexpr uint32_t kAll = (1 << F::kOut) - 1;
  const Transform t = given;
  for (int64_t number = 0; number < t.patch_count; ++number) {
    const Patch patch = t.patches[number];
    const auto transform = [&](int64_t c, auto part, auto complete) SW_LAMBDA {
      const float* from = t.planes + number * t.patch_step + c;
      const Floats bias = t.finish.bias ? load(static_cast<const float*>(t.finish.bias) + c, part) : Floats{};
      Floats y[F::kOut][F::kOut];
      // Rows go first here, to read the planes in order; the result is transposed back when stored.
      both_ways<F::kIn, F::kOut>(
          [&](int, Floats(&row)[F::kIn]) SW_LAMBDA {
            SW_UNROLL for (int j = 0; j < F::kIn; ++j, from = opaque(from + t.plane_step)) row[j] =
                load(from);
          },
          [](const auto& in, auto& out) SW_LAMBDA { F::outputs(in, out); },
          [&](int j, const Floats(&column)[F::kOut])
              SW_LAMBDA { SW_UNROLL for (int i = 0; i < F::kOut; ++i) y[i][j] = column[i] + bias; });
      finish_and_store(t.finish, t.image, [&](auto&& visit) SW_LAMBDA {
        SW_UNROLL for (int i = 0; i < F::kOut; ++i) {
          const uint32_t columns = complete ? kAll : patch.rows >> i & 1 ? patch.columns : 0;
          const int64_t at = opaque(patch.offset + c + i * t.image_row);
          SW_UNROLL for (int j = 0; j < F::kOut; ++j) {
            if (columns >> j & 1) visit(y[i][j], at + j * t.image_pixel, part);
          }
        }
      });
    };
    int64_t c = 0;
    if ((patch.rows & patch.columns) == kAll) {
      for (; c + kStep <= t.channels; c += kStep) transform(c, Whole{}, std::true_type{});
    }
    for (; c < t.channels; c += kStep) transform(c, lanes_of<float>(t.channels - c), std::false_type{});
  }
}

template <int From, int To, class Entry>
SW_INLINE void transform_weights(const float* from, int64_t from_step, float* to, int64_t to_step,
                                 int64_t length, Entry entry) {
  for (int64_t x = 0; x < length; x += kStep) {
    both_ways<From, To>(
        [&](int j, Floats(&column)[From]) SW_LAMBDA {
          SW_UNROLL for (int i = 0; i < From; ++i) column[i] = load(from + (i * From + j) * from_step + x);
        },
        [&](const auto& in, auto& out) SW_LAMBDA { times(in, out, entry); },
        [&](int i, const Floats(&row)[To]) SW_LAMBDA {
          SW_UNROLL for (int j = 0; j < To; ++j) store(to + (i * To + j) * to_step + x, row[j]);
        });
  }
}

template <class F>
void from_weights(const WeightTransform& t) {
  transform_weights<3, F::kIn>(t.taps, t.tap_step, t.planes, t.plane_step, t.length,
                               [](int row, int column) { return F::kG[row][column]; });
}

template <class F>
void to_weights(const WeightTransform& t) {
  transform_weights<F::kIn, 3>(t.planes, t.plane_step, t.taps, t.tap_step, t.length,
                               [](int row, int column) { return F::kG[column][row]; });
}

template <class F>
constexpr WinogradKernels kKernels{from_inputs<F>, to_outputs<F>, from_weights<F>, from_outputs<F>,
                                   to_weights<F>};

}  // namespace

constinit const WinogradTable SW_ISA::winograd_kernels{kKernels<F2>, kKernels<F4>};

}  // namespace stridewise::impl::convolution
