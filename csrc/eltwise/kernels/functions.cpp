// Every eltwise and binary function, written once for f32 and f64. The lanes are neighbouring elements of a
// row. A call applies one function, with its parameters in registers; a chain of them meets in L1.

#include "eltwise/kernels.hpp"
#include "eltwise/kernels/math.hpp"

namespace stridewise::impl::eltwise::SW_ISA {
namespace {

using namespace simd;

/// The first is 2 sqrt(2 / pi).
constexpr double kGeluSlope = 1.5957691216057308, kGeluCubic = 0.044715;

/// Stores compute(read) along a row, where read(row) loads the same place of another. To save code, one copy
/// of a function can serve the last part too, for two branches in each vector. A function that `IsLong` hides
/// those, and f64 is rare.
template <bool IsLong, class T>
SW_INLINE void along_row(T* out, int64_t length, auto&& compute) {
  if constexpr (IsLong || sizeof(T) == 8) {
    for (int64_t i = 0; i < length; i += kLanes<T>) {
      const bool is_whole = __builtin_expect(length - i >= kLanes<T>, 1);
      const auto part = [&]() SW_LAMBDA { return first_lanes(static_cast<int>(length - i)); };
      const Vec<T> y =
          compute([&](const T* row) SW_LAMBDA { return is_whole ? load(row + i) : load(row + i, part()); });
      is_whole ? store(out + i, y) : store(out + i, y, part());
    }
  } else {
    for_each_vector<kLanes<T>>(length, [&](int64_t i, auto part) SW_LAMBDA {
      store(out + i, compute([&](const T* row) SW_LAMBDA { return load(row + i, part); }), part);
    });
  }
}

/// out = function(in).
template <class T, bool IsLong, class Function>
[[gnu::flatten]] bool map(const EltwiseArgs& given, Function function) {
  const EltwiseArgs rows = given;
  for (int64_t r = 0; r < rows.count; ++r) {
    const T* in = static_cast<const T*>(rows.in) + r * rows.in_stride;
    along_row<IsLong>(static_cast<T*>(rows.out) + r * rows.out_stride, rows.length,
                      [&](auto read) SW_LAMBDA { return function(read(in)); });
  }
  return true;
}

/// out = function(in, operand).
template <class T, class Function>
[[gnu::flatten]] bool combine(const EltwiseArgs& given, Function function) {
  const EltwiseArgs rows = given;
  for (int64_t r = 0; r < rows.count; ++r) {
    const T* in = static_cast<const T*>(rows.in) + r * rows.in_stride;
    const T* operand = static_cast<const T*>(rows.operand) + r * rows.operand_stride;
    T* out = static_cast<T*>(rows.out) + r * rows.out_stride;
    if (rows.broadcast) {
      along_row<false>(out, rows.length, [&, value = splat(*operand)](auto read) SW_LAMBDA {
        return function(read(in), value);
      });
    } else {
      along_row<false>(out, rows.length,
                       [&](auto read) SW_LAMBDA { return function(read(in), read(operand)); });
    }
  }
  return true;
}

template <class V>
SW_INLINE V logistic(V x) {
  const V e = exp(-abs(x));
  return (x < 0 ? e : constant<V>(1)) / (e + 1);
}

/// x * gate, with the limit 0 where an infinite x meets a closed gate.
template <class V>
SW_INLINE V gated(V x, V gate) {
  return gate == 0 ? copy_sign(gate, x) : x * gate;
}

template <class T>
bool activation(const EltwiseArgs& rows) {
  using V = Vec<T>;
  const auto scalar_alpha = static_cast<T>(rows.alpha), scalar_beta = static_cast<T>(rows.beta);
  const V alpha = splat(scalar_alpha), beta = splat(scalar_beta), zero{}, one = splat<T>(1);
  const auto with = [&](auto function) { return map<T, false>(rows, function); };
  const auto with_long = [&](auto function) { return map<T, true>(rows, function); };
  const auto hardsigmoid = [=](V x) { return clamp(fma(alpha, x, beta), zero, one); };
  switch (rows.function) {
    using enum algorithm;
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd:
      if (scalar_alpha == 0) return with([](V x) { return max(V{}, x); });
      return with([=](V x) { return x > 0 ? x : alpha * x; });
    case eltwise_tanh:
    case eltwise_tanh_use_dst_for_bwd: return with_long([](V x) { return tanh(x); });
    case eltwise_elu:
    case eltwise_elu_use_dst_for_bwd:
      return with_long([=](V x) { return x > 0 ? x : alpha * expm1(min(zero, x)); });
    case eltwise_sqrt:
    case eltwise_sqrt_use_dst_for_bwd: return with([](V x) { return sqrt(x); });
    case eltwise_logistic:
    case eltwise_logistic_use_dst_for_bwd: return with_long([](V x) { return logistic(x); });
    case eltwise_exp:
    case eltwise_exp_use_dst_for_bwd: return with_long([](V x) { return exp(x); });
    case eltwise_clip:
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd:  // NaN gives alpha, as in oneDNN.
      return with([=](V x) { return min(max(x, alpha), beta); });
    case eltwise_clamp: return with([=](V x) { return clamp(x, alpha, beta); });
    case eltwise_square: return with([](V x) { return x * x; });
    case eltwise_abs: return with([](V x) { return abs(x); });
    case eltwise_linear: return with([=](V x) { return fma(alpha, x, beta); });
    case eltwise_log: return with_long([](V x) { return log(x); });
    case eltwise_round: return with([](V x) { return round(x); });
    case eltwise_pow: return with_long([=](V x) { return alpha * pow(x, scalar_beta); });
    case eltwise_hardsigmoid: return with(hardsigmoid);
    case eltwise_hardswish: return with([=](V x) { return gated(x, hardsigmoid(x)); });
    case eltwise_swish: return with_long([=](V x) { return gated(x, logistic(alpha * x)); });
    case eltwise_gelu_erf: return with_long([](V x) { return gated(x, normal_cdf(x)); });
    case eltwise_gelu_tanh:
      return with_long([](V x) {
        // (1 + tanh u) / 2 = logistic(2 u), which does not cancel.
        return gated(x,
                     logistic(x * fma(x * x, constant<V>(kGeluSlope * kGeluCubic), constant<V>(kGeluSlope))));
      });
    case eltwise_soft_relu:
      return with_long([=](V x) {
        const V scaled = alpha * x;
        return (scaled > 0 ? x : zero) + log1p(exp(-abs(scaled))) / alpha;
      });
    case eltwise_mish:
      return with_long([](V x) {
        // tanh(log(1 + e)) = n / (n + 2) with n = e (e + 2). From x = 20 on, it is 1 even in f64.
        const V e = exp(min(constant<V>(20), x)), n = e * (e + 2);
        return gated(x, n / (n + 2));
      });
    default: return false;
  }
}

/// At a corner, the slope is oneDNN's.
template <class T>
bool derivative(const EltwiseArgs& rows) {
  using V = Vec<T>;
  const auto scalar_beta = static_cast<T>(rows.beta);
  const V alpha = splat(static_cast<T>(rows.alpha)), beta = splat(scalar_beta), zero{}, one = splat<T>(1);
  const auto with = [&](auto function) { return map<T, false>(rows, function); };
  const auto with_long = [&](auto function) { return map<T, true>(rows, function); };
  // The logistic function's, in a form that does not cancel.
  const auto bell = [](V x) {
    const V e = exp(-abs(x));
    return e / ((e + 1) * (e + 1));
  };
  switch (rows.function) {
    using enum algorithm;
    case eltwise_relu:
    case eltwise_relu_use_dst_for_bwd: return with([=](V x) { return x > 0 ? one : alpha; });
    case eltwise_tanh: return with_long([=](V x) { return 4 * bell(2 * x); });
    case eltwise_tanh_use_dst_for_bwd: return with([](V y) { return (1 - y) * (1 + y); });
    case eltwise_elu: return with_long([=](V x) { return x > 0 ? one : alpha * exp(x); });
    case eltwise_elu_use_dst_for_bwd: return with([=](V y) { return y > 0 ? one : y + alpha; });
    case eltwise_sqrt: return with([=](V x) { return one / (2 * sqrt(x)); });
    case eltwise_sqrt_use_dst_for_bwd: return with([=](V y) { return one / (2 * y); });
    case eltwise_logistic: return with_long(bell);
    case eltwise_logistic_use_dst_for_bwd: return with([](V y) { return y * (1 - y); });
    case eltwise_exp: return activation<T>(rows);
    case eltwise_exp_use_dst_for_bwd: return with([](V y) { return y; });
    case eltwise_clip: return with([=](V x) { return ((x > alpha) & (x <= beta)) ? one : zero; });
    case eltwise_clip_v2:
    case eltwise_clip_v2_use_dst_for_bwd:
      return with([=](V x) { return ((x > alpha) & (x < beta)) ? one : zero; });
    case eltwise_clamp: return with([=](V x) { return ((x >= alpha) & (x <= beta)) ? one : zero; });
    case eltwise_square: return with([](V x) { return 2 * x; });
    case eltwise_abs: return with([=](V x) { return x > 0 ? one : x < 0 ? -one : zero; });
    case eltwise_linear: return with([=](V) { return alpha; });
    case eltwise_log: return with([=](V x) { return one / x; });
    case eltwise_pow:
      return with_long([=](V x) { return scalar_beta == 0 ? zero : alpha * beta * pow(x, scalar_beta - 1); });
    case eltwise_soft_relu: return with_long([=](V x) { return logistic(alpha * x); });
    case eltwise_hardsigmoid:
      return with([=](V x) {
        const V gate = fma(alpha, x, beta);
        return ((gate <= 0) | (gate >= 1)) ? zero : alpha;
      });
    case eltwise_hardswish:
      return with([=](V x) {
        const V gate = fma(alpha, x, beta);
        return gate <= 0 ? zero : gate >= 1 ? one : fma(alpha, x, gate);
      });
    case eltwise_swish:
      return with_long([=](V x) { return logistic(alpha * x) + gated(alpha * x, bell(alpha * x)); });
    case eltwise_gelu_erf:
      return with_long([](V x) {
        constexpr double kPeak = 0.3989422804014327;  // 1 / sqrt(2 pi)
        return normal_cdf(x) + gated(x, exp(x * x / -2) * constant<V>(kPeak));
      });
    case eltwise_gelu_tanh:
      return with_long([=](V x) {
        const V cubic = x * x * constant<V>(kGeluSlope * kGeluCubic),
                u = x * (cubic + constant<V>(kGeluSlope));
        return logistic(u) + gated(fma(2 * x, cubic, u), bell(u));
      });
    case eltwise_mish:
      return with_long([](V x) {
        const V e = exp(min(constant<V>(40), x)), n = e * (e + 2), share = 2 * (e + 1) / (n + 2);
        return n / (n + 2) + gated(min(constant<V>(40), x), share * 2 * e / (n + 2));
      });
    default: return false;
  }
}

template <class T>
bool binary(const EltwiseArgs& rows) {
  using V = Vec<T>;
  const auto with = [&](auto function) { return combine<T>(rows, function); };
  const auto test = [&](auto holds) {
    return with([=](V x, V y) { return holds(x, y) ? splat<T>(1) : V{}; });
  };
  switch (rows.function) {
    using enum algorithm;
    case binary_add: return with([](V x, V y) { return x + y; });
    case binary_sub: return with([](V x, V y) { return x - y; });
    case binary_mul: return with([](V x, V y) { return x * y; });
    case binary_div: return with([](V x, V y) { return x / y; });
    // A NaN on either side wins.
    case binary_max: return with([](V x, V y) { return x == x ? max(x, y) : x; });
    case binary_min: return with([](V x, V y) { return x == x ? min(x, y) : x; });
    case binary_ge: return test([](V x, V y) { return x >= y; });
    case binary_gt: return test([](V x, V y) { return x > y; });
    case binary_le: return test([](V x, V y) { return x <= y; });
    case binary_lt: return test([](V x, V y) { return x < y; });
    case binary_eq: return test([](V x, V y) { return x == y; });
    case binary_ne: return test([](V x, V y) { return x != y; });
    default: return false;
  }
}

template <class T>
bool sum(const EltwiseArgs& rows) {
  const Vec<T> scale = splat(static_cast<T>(rows.alpha)), zero_point = splat(static_cast<T>(rows.beta));
  return combine<T>(rows, [=](Vec<T> x, Vec<T> old) { return fma(scale, old - zero_point, x); });
}

template <class T>
bool prelu(const EltwiseArgs& rows) {
  return combine<T>(rows, [](Vec<T> x, Vec<T> slope) { return x > 0 ? x : x * slope; });
}

}  // namespace

constinit const EltwiseKernels kernels{{sum<float>, activation<float>, binary<float>, prelu<float>},
                                       {sum<double>, activation<double>, binary<double>, prelu<double>},
                                       {derivative<float>, derivative<double>}};

}  // namespace stridewise::impl::eltwise::SW_ISA
