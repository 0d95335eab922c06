// Winograd's matrices, computed from the points at which they interpolate.
#pragma once

#include "simd/simd.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

/// N points: 0, then p and -p for each pair, then infinity. A pair's two points share the even and the odd
/// half of any sum, so the matrices have a row for each pair.
template <int N>
struct Points {
  static constexpr int kPairs = N / 2 - 1;

  /// With six points, 5/8 and 3/2 have less than half the error of 1 and 2.
  static constexpr double pair(int k) { return N == 4 ? 1 : N == 6 ? 0.625 + 0.875 * k : 0.5 * (1 << k); }

  /// The powers of each pair's p, and of zero only the first. If `scaled`, they are divided by the product of
  /// the distances to the other finite points.
  struct Powers {
    float of_zero, of_pair[kPairs][N];
  };

  static constexpr Powers powers(bool scaled) {
    Powers result{};
    double from_zero = 1;
    for (int k = 0; k < kPairs; ++k) {
      const double square = pair(k) * pair(k);
      double distances = 2 * square, power = 1;
      for (int other = 0; other < kPairs; ++other)
        distances *= other == k ? 1 : square - pair(other) * pair(other);
      for (int j = 0; j < N; ++j, power *= pair(k))
        result.of_pair[k][j] = static_cast<float>(scaled ? power / distances : power);
      from_zero *= -square;
    }
    result.of_zero = static_cast<float>(scaled ? 1 / from_zero : 1);
    return result;
  }

  /// For each pair, the polynomial in x * x that is zero at all the other pairs, lowest power first.
  struct Others {
    float of_pair[kPairs][kPairs];
  };

  static constexpr Others others() {
    Others result{};
    for (int k = 0; k < kPairs; ++k) {
      float* terms = result.of_pair[k];
      terms[0] = 1;
      for (int other = 0; other < kPairs; ++other) {
        const auto square = static_cast<float>(pair(other) * pair(other));
        for (int j = kPairs - 1; j >= 0 && other != k; --j)
          terms[j] = (j > 0 ? terms[j - 1] : 0) - square * terms[j];
      }
    }
    return result;
  }
};

/// sum + factor * x. The factor is a constant once inlined, so 1 and -1 need no multiplication.
SW_INLINE Floats plus(Floats sum, float factor, Floats x) {
  return factor == 1 ? sum + x : factor == -1 ? sum - x : fma(splat(factor), x, sum);
}

// Each map below takes kFrom vectors to kTo.

/// B'. A row holds the polynomial that is zero at every finite point but its own.
template <int N>
struct FromInputs {
  static constexpr int kFrom = N, kTo = N, kPairs = Points<N>::kPairs;
  static constexpr auto kOthers = Points<N>::others();
  static constexpr auto kPowers = Points<N>::powers(false);

  /// Every other input from `d` on.
  SW_INLINE static Floats half(int k, const Floats* d) {
    Floats sum = d[2 * (kPairs - 1)];
    SW_UNROLL for (int j = 0; j < kPairs - 1; ++j) sum = plus(sum, kOthers.of_pair[k][j], d[2 * j]);
    return sum;
  }

  SW_INLINE static void apply(const Floats (&d)[N], Floats (&v)[N]) {
    SW_UNROLL for (int k = 0; k < kPairs; ++k) {
      const Floats even = half(k, d + 2), odd = half(k, d + 1);
      v[2 * k + 1] = plus(even, kPowers.of_pair[k][1], odd);
      v[2 * k + 2] = plus(even, -kPowers.of_pair[k][1], odd);
      if (k > 0) continue;
      v[0] = plus(even, -kPowers.of_pair[0][2], half(0, d));
      v[N - 1] = plus(half(0, d + 3), -kPowers.of_pair[0][2], odd);
    }
  }
};

/// A, or if Scaled, G: a polynomial's values at the points.
template <int N, int Terms, bool Scaled>
struct Evaluate {
  static constexpr int kFrom = Terms, kTo = N;
  static constexpr auto kPowers = Points<N>::powers(Scaled);

  SW_INLINE static void apply(const Floats (&terms)[Terms], Floats (&v)[N]) {
    v[0] = terms[0] * kPowers.of_zero;
    SW_UNROLL for (int k = 0; k < Points<N>::kPairs; ++k) {
      Floats halves[2]{terms[0] * kPowers.of_pair[k][0], terms[1] * kPowers.of_pair[k][1]};
      SW_UNROLL for (int j = 2; j < Terms; ++j) halves[j % 2] =
          plus(halves[j % 2], kPowers.of_pair[k][j], terms[j]);
      v[2 * k + 1] = halves[0] + halves[1];
      v[2 * k + 2] = halves[0] - halves[1];
    }
    v[N - 1] = terms[Terms - 1];
  }
};

/// A', or if Scaled, G': the transpose of Evaluate's matrix.
template <int N, int Terms, bool Scaled>
struct EvaluateAdjoint {
  static constexpr int kFrom = N, kTo = Terms;
  static constexpr auto kPowers = Points<N>::powers(Scaled);

  SW_INLINE static void apply(const Floats (&m)[N], Floats (&terms)[Terms]) {
    SW_UNROLL for (int k = 0; k < Points<N>::kPairs; ++k) {
      const Floats halves[2]{m[2 * k + 1] + m[2 * k + 2], m[2 * k + 1] - m[2 * k + 2]};
      SW_UNROLL for (int j = 0; j < Terms; ++j) {
        const float factor = kPowers.of_pair[k][j];
        terms[j] = k > 0            ? plus(terms[j], factor, halves[j % 2])
                   : j == Terms - 1 ? plus(m[N - 1], factor, halves[j % 2])
                                    : halves[j % 2] * factor;
      }
    }
    terms[0] = plus(terms[0], kPowers.of_zero, m[0]);
  }
};

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
