#include "window/fixed_point.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace stridewise::impl::window {
namespace {

constexpr int kPillowBits = 22;

/// The most bits, up to Pillow's, with which every weight fits in 16, once it has been rounded so many times.
int widest_digit(const Table& table, int roundings) {
  double largest = 0;
  for (const double weight : table.weights) largest = std::max(largest, std::abs(weight));
  int bits = kPillowBits;
  while (bits > 0 && std::ldexp(largest, bits) + 0.5 * roundings >= 1 << 15) --bits;
  return bits;
}

/// PyTorch takes one width for the whole axis.
int torch_bits(const Axis& axis) {
  constexpr int64_t kAtOnce = 4096;
  int bits = kPillowBits;
  for (int64_t o = 0; o < axis.outputs; o += kAtOnce)
    bits = std::min(bits, widest_digit(axis.table({o, std::min(kAtOnce, axis.outputs - o)}), 1));
  return bits;
}

/// Pillow's weights are small under a long window, so their high digits can take most of the bits.
bool defers_low_digits(const Problem& problem, const Pass& pass) {
  constexpr int64_t kFewestTaps = 10;
  return problem.rounding == ByteRounding::pillow && pass.kernel->id == KernelId::across_rows &&
         pass.signature.digits == 2 && pass.window->taps >= kFewestTaps;
}

/// std::lround without the library call.
int32_t nearest(double x) { return static_cast<int32_t>(x + std::copysign(0.5, x)); }

template <int Digits>
void pack_digits(Table& table, const FixedPointFormat& format, std::optional<int64_t> origin,
                 bool are_shared) {
  constexpr int kPerWord = Digits == 3 ? 4 : 2, kWordShift = kPerWord / 2, kWidth = 32 / kPerWord;
  const auto scale = static_cast<double>(int64_t{1} << format.weight_bits);
  const int digit_bits = Digits == 3 ? 8 : format.rounding.low_bits;
  const bool carries_error = format.carries_error;
  const auto start = static_cast<int32_t>(origin.value_or(0)), skews = origin ? kPerWord - 1 : 0;
  int32_t *const firsts = table.first.data(), *const counts = table.count.data(),
                 *const weight_starts = table.weights_at.data();
  const auto skew = [&](int64_t o) { return (firsts[o] - start) & skews; };
  const auto words_of = [&](int64_t o) { return (skew(o) + counts[o] + kPerWord - 1) >> kWordShift; };
  // Outputs that share their weights lie at one stride, so their skews repeat.
  const int64_t outputs = table.outputs(),
                distinct = are_shared ? std::min<int64_t>(kPerWord, outputs) : outputs;
  int64_t total = 0;
  for (int64_t o = 0; o < distinct; ++o) total += words_of(o);
  std::vector<double> packed(total * Digits);
  const int64_t step = table.weight_step;
  for (int32_t o = 0, at = 0; o < distinct; ++o) {
    const double* weights = table.weights.data() + std::exchange(weight_starts[o], at);
    double sum = 0;
    for (int32_t t = -skew(o), given = 0, count = counts[o]; t < count; ++at) {
      std::array<uint32_t, Digits> words{};
      _Pragma("GCC unroll 4") for (int place = 0; place < kPerWord; ++place, ++t) {
        const bool exists = static_cast<uint32_t>(t) < static_cast<uint32_t>(count);
        const double weight = weights[exists ? t * step : 0] * std::array{0.0, scale}[exists];
        int32_t rest = carries_error ? nearest(sum += weight) - given : nearest(weight);
        given += rest;
        _Pragma("GCC unroll 4") for (int digit = Digits - 1; digit >= 0; --digit) {
          const int32_t higher = digit == 0 ? 0 : (rest + (1 << digit_bits >> 1)) >> digit_bits;
          const auto own = static_cast<uint32_t>(std::exchange(rest, higher) - higher * (1 << digit_bits));
          words[digit] |= (own & ((1U << kWidth) - 1)) << place * kWidth;
        }
      }
      for (int digit = 0; digit < Digits; ++digit)
        packed[digit * total + at] = static_cast<int32_t>(words[digit]);
    }
  }
  for (int64_t o = distinct; o < outputs; ++o) weight_starts[o] = weight_starts[o - kPerWord];
  for (int64_t o = 0; origin && o < outputs; ++o)
    counts[o] = words_of(o), firsts[o] = (firsts[o] - start) >> kWordShift;
  table.weight_step = 1;
  table.weights = std::move(packed);
}

}  // namespace

bool fits_fixed_point(const Problem& problem) {
  const auto& [depth, height, width] = problem.axes;
  if (std::max({depth.taps, height.taps, width.taps}) <= kMostTapsOnShorts) return true;
  // Not for s8: the first pass adds 128 to it, and only a fixed-point pass subtracts that again.
  const Axis& first = height.is_identity || (*problem.width_first && !width.is_identity) ? width : height;
  return depth.is_identity && problem.from.type == data_type::u8 && first.taps <= kMostTapsOnBytes;
}

int digits_for(const Problem& problem, const Pass& pass) {
  if (problem.rounding == ByteRounding::torch) return 1;
  const bool has_u8s8_dot = pass.signature.vnni && pass.kernel->id == KernelId::across_rows;
  if (problem.rounding == ByteRounding::pillow) return has_u8s8_dot ? 3 : 2;
  // With one digit, each tap can add 2^-15 of the values' range to the error, which later passes magnify.
  // These limits keep the worst case of all passes together under 0.85.
  return pass.window->taps <= (problem.axes[0].is_identity ? 32 : 12) ? 1 : 2;
}

FixedPointFormat format_for(const Problem& problem, const Pass& pass, bool is_last) {
  const Signature& signature = pass.signature;
  const auto fraction = [](data_type type) { return type == data_type::s16 ? kFractionBits : 0; };
  const auto lift = [](data_type type) { return type == data_type::s8 ? 128 : 0; };
  const bool is_ours = problem.rounding == ByteRounding::nearest;
  Rounding rounding{};
  const int high_bits = problem.rounding == ByteRounding::torch ? torch_bits(*pass.window)
                        : signature.digits == 3                 ? kPillowBits
                                                                : kDigitBits;
  if (signature.digits == 2) {
    // The sum for the low digits must fit too.
    const int tap_bits = std::bit_width(static_cast<uint64_t>(pass.window->taps));
    rounding.low_bits = kPillowBits - kDigitBits;
    if (signature.reads == data_type::s16) {
      rounding.low_bits = std::min(rounding.low_bits, 17 - tap_bits);
    } else if (is_ours && pass.window->taps > kMostTapsOnShorts) {
      rounding.low_bits = 24 - std::bit_width(static_cast<uint64_t>(kMostTapsOnBytes));
    }
  }
  rounding.shift = fraction(signature.reads) + high_bits - fraction(signature.writes);
  rounding.to_even = is_last && is_ours ? 1 : 0;
  rounding.bias = (1 << rounding.shift >> 1) - rounding.to_even;
  if (is_last) rounding.bias += (lift(signature.writes) - lift(problem.input_type())) * (1 << rounding.shift);
  return {signature.digits, high_bits + rounding.low_bits, is_ours, defers_low_digits(problem, pass),
          rounding};
}

FixedPointFormat fitted_to(const Table& table, FixedPointFormat format) {
  if (!format.defers_low_digits) return format;
  const int moved = widest_digit(table, 2) - kDigitBits;
  format.rounding.low_bits -= moved, format.rounding.shift += moved, format.rounding.bias *= 1 << moved;
  return format;
}

void pack_weights(Table& table, const FixedPointFormat& format, std::optional<int64_t> origin,
                  bool are_shared) {
  std::array{pack_digits<1>, pack_digits<2>, pack_digits<3>}[format.digits - 1](table, format, origin,
                                                                                are_shared);
}

std::vector<Doubt> doubts_of(const Table& table, int low_bits) {
  std::vector<Doubt> doubts(table.outputs());
  const double* const low_digits = table.weights.data() + table.weights.size() / 2;
  for (int64_t o = 0; o < table.outputs(); ++o) {
    int32_t least = 0, most = 0;
    for (const double word : std::span(low_digits + table.weights_at[o], table.count[o])) {
      for (const int32_t digit : std::bit_cast<std::array<int16_t, 2>>(static_cast<int32_t>(word)))
        least += 255 * std::min(digit, 0), most += 255 * std::max(digit, 0);
    }
    doubts[o] = {least >> low_bits, (most >> low_bits) - (least >> low_bits)};
  }
  return doubts;
}

}  // namespace stridewise::impl::window
