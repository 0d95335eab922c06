// Elementary functions of vectors. The f32 ones are within a few ulp everywhere; f64 goes to libm.
#pragma once

#include "simd/simd.hpp"

namespace stridewise::impl::simd {
inline namespace SW_SIMD {

template <class V>
using ElementOf = std::remove_cvref_t<decltype(V{}[0])>;

template <class V>
SW_INLINE V constant(double value) {
  return splat(static_cast<ElementOf<V>>(value));
}

/// The size of one number with the sign of another.
template <class V>
SW_INLINE V copy_sign(V size, V sign) {
  using Bits = decltype(size < sign);
  const auto mask = bits_as<Bits>(constant<V>(-0.0));
  return bits_as<V>((bits_as<Bits>(size) & ~mask) | (bits_as<Bits>(sign) & mask));
}

template <class V>
SW_INLINE V abs(V x) {
  return copy_sign(x, V{});
}

/// The coefficients start with that of the highest power.
template <class... Rest>
SW_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  Floats sum = splat(first);
  ((sum = fma(sum, x, splat(rest))), ...);
  return sum;
}

inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNan = __builtin_nanf("");
inline constexpr double kLn2 = 0.6931471805599453;
// The high part has nine bits, so that its product with an exponent is exact.
inline constexpr float kLn2High = 355.0F / 512;
inline constexpr auto kLn2Low = static_cast<float>(kLn2 - kLn2High);

/// exp(x) as 2^exponent * (1 + fraction).
struct Exponential {
  Ints exponent;
  Floats fraction;
};

/// For x + low, where |x| < 128 and |low| < 1/8.
SW_INLINE Exponential split_exp(Floats x, Floats low) {
  // Added to this, a small whole number lands in the last bits.
  constexpr float kShifter = 0x1.8p23F;
  const Floats n = round(x * static_cast<float>(1 / kLn2));
  const Floats r = fma(n, splat(-kLn2High), x) + fma(n, splat(-kLn2Low), low);
  const Floats series = polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
  return {bits_as<Ints>(bits_as<Vec<uint32_t>>(n + kShifter) - bits_as<uint32_t>(kShifter)),
          fma(r * r, series, r)};
}

SW_INLINE Floats power_of_two(Ints exponent) {
  return bits_as<Floats>((bits_as<Vec<uint32_t>>(exponent) + 127) << 23);
}

/// exp(x + low), where `low` holds digits that x has no room for.
SW_INLINE Floats exp(Floats x, Floats low = Floats{}) {
  const auto [exponent, fraction] = split_exp(clamp(x, splat(-105.0F), splat(89.0F)), low);
  // In two factors, so that results overflow and become denormal as they should.
  const Floats half = power_of_two(exponent >> 1);
  return fma(fraction, half, half) * power_of_two(exponent - (exponent >> 1));
}

/// For x <= 0.
SW_INLINE Floats expm1(Floats x) {
  const auto [exponent, fraction] = split_exp(max(splat(-20.0F), x), Floats{});
  const Floats scale = power_of_two(exponent);
  return fma(fraction, scale, scale - 1);
}

/// A positive finite x as 2^exponent * mantissa, with the mantissa between sqrt(1/2) and sqrt(2).
struct Scientific {
  Floats exponent;
  Floats mantissa;
};

SW_INLINE Scientific split_log(Floats x) {
  const auto lowest = bits_as<uint32_t>(0.70710678F);
  const Ints denormal = x < 0x1p-126F;
  const auto bits = bits_as<Vec<uint32_t>>(denormal ? x * 0x1p23F : x) - lowest;
  return {to_floats((bits_as<Ints>(bits) >> 23) - (denormal & 23)),
          bits_as<Floats>((bits & 0x7fffff) + lowest)};
}

/// `ordinary` where x is positive and finite, and log(x) elsewhere.
SW_INLINE Floats with_log_limits(Floats x, Floats ordinary) {
  return x > 0 ? (x < kInfinity ? ordinary : x) : x == 0 ? splat(-kInfinity) : splat(kNan);
}

SW_INLINE Floats log(Floats x) {
  // log(1 + f) = 2 atanh(s) with s = f / (2 + f); and 2 s = f - s f keeps the leading term exact.
  const auto [exponent, mantissa] = split_log(x);
  const Floats f = mantissa - 1, s = f / (mantissa + 1), square = s * s;
  const Floats tail = square * polynomial(square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
  const Floats small = fma(exponent, splat(kLn2Low), s * (tail - f));
  return with_log_limits(x, fma(exponent, splat(kLn2High), f + small));
}

/// For x in [0, 1].
SW_INLINE Floats log1p(Floats x) {
  const Floats sum = x + 1;
  return log(sum) + (x - (sum - 1));
}

SW_INLINE Floats tanh(Floats x) {
  const Floats e = expm1(abs(x) * -2);
  return copy_sign(e / (e + 2), x);
}

/// The standard normal distribution function, (1 + erf(x / sqrt 2)) / 2, accurate in its lower tail too.
SW_INLINE Floats normal_cdf(Floats x) {
  // The tail is exp(-x^2 / 2) t P(t), where P is a minimax fit with a relative error of 4e-8 up to 14.5.
  const Floats size = min(splat(14.5F), abs(x)), t = 1 / fma(size, splat(0.25F), splat(1.0F));
  const Floats fit = polynomial(t, 0.0168926809F, -0.06453868F, 0.0558830909F, 0.0226060078F, 0.0177388415F,
                                0.083848983F, 0.0730135888F, 0.0952876881F, 0.0995214805F, 0.0997463316F);
  // Twelve bits, whose square is exact.
  const auto high = bits_as<Floats>(bits_as<Ints>(size) & ~0xfff);
  const Floats tail = exp(high * high * -0.5F, (high - size) * (high + size) * 0.5F) * (t * fit);
  return x < 0 ? tail : 1 - tail;
}

/// With the special cases of C's pow.
SW_INLINE Floats pow(Floats x, float power) {
  if (power == 0) return splat(1.0F);
  if (power == 2) return x * x;
  // The logarithm's error is multiplied by the power, so it is taken in f64.
  using Wide = Vec<double, kLanes<float>>;
  const Floats size = abs(x);
  const auto [exponent, mantissa] = split_log(size);
  const Wide m = __builtin_convertvector(mantissa, Wide), s = (m - 1) / (m + 1), square = s * s;
  Wide series{};
  SW_UNROLL for (int k = 11; k > 0; k -= 2) series = series * square + 2.0 / k;
  const Wide scaled = __builtin_convertvector(with_log_limits(size, exponent), Wide) * kLn2;
  const Wide product = (scaled + s * series) * double{power};
  const auto high = __builtin_convertvector(product, Floats);
  const auto low = __builtin_convertvector(product - __builtin_convertvector(high, Wide), Floats);
  const Floats result = size == 1 ? size : exp(high, abs(high) < 128 ? low : Floats{});

  const Floats half = splat(power / 2);
  const Ints whole = round(splat(power)) == power, odd = whole & (round(half) != half);
  const Ints complex = ~whole & (x < 0) & (x > -kInfinity);
  return odd ? copy_sign(result, x) : complex ? splat(kNan) : result;
}

template <class Function>
SW_INLINE Doubles each_lane(Doubles x, Function function) {
  for (int l = 0; l < kLanes<double>; ++l) x[l] = function(x[l]);
  return x;
}

#define SW_FROM_LIBM(name, expression)                          \
  SW_INLINE Doubles name(Doubles all) {                         \
    return each_lane(all, [](double x) { return expression; }); \
  }

SW_FROM_LIBM(exp, __builtin_exp(x))
SW_FROM_LIBM(expm1, __builtin_expm1(x))
SW_FROM_LIBM(log, __builtin_log(x))
SW_FROM_LIBM(log1p, __builtin_log1p(x))
SW_FROM_LIBM(tanh, __builtin_tanh(x))
SW_FROM_LIBM(sqrt, __builtin_sqrt(x))
SW_FROM_LIBM(round, __builtin_nearbyint(x))
SW_FROM_LIBM(normal_cdf, __builtin_erfc(x * -0.7071067811865476) / 2)

#undef SW_FROM_LIBM

SW_INLINE Doubles pow(Doubles all, double power) {
  return each_lane(all, [power](double x) { return __builtin_pow(x, power); });
}

}  // namespace SW_SIMD
}  // namespace stridewise::impl::simd
