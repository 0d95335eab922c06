#include "window/fixed_point.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace stridewise::impl::window {
namespace {

constexpr int kPillowBits = 22;

/// The most bits, up to Pillow's, with which every weight of the axis fits in 16.
int torch_bits(const Axis& axis) {
  constexpr int64_t kAtOnce = 4096;
  double largest = 0;
  for (int64_t o = 0; o < axis.outputs; o += kAtOnce) {
    for (const double weight : axis.table({o, std::min(kAtOnce, axis.outputs - o)}).weights)
      largest = std::max(largest, std::abs(weight));
  }
  int bits = kPillowBits;
  while (bits > 0 && std::ldexp(largest, bits) + 0.5 >= 1 << 15) --bits;
  return bits;
}

/// As std::lround, which is a call.
int32_t nearest(double x) { return static_cast<int32_t>(x + std::copysign(0.5, x)); }

}  // namespace

int digits_for(const Problem& problem, const Pass& pass) {
  if (problem.rounding == ByteRounding::torch) return 1;
  const bool has_quads = pass.signature.vnni && pass.kernel->id == KernelId::across_rows;
  if (problem.rounding == ByteRounding::pillow) return has_quads ? 3 : 2;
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
    rounding.low_bits =
        std::min(kPillowBits - kDigitBits, signature.reads == data_type::s16 ? 17 - tap_bits : 8);
  }
  rounding.shift = fraction(signature.reads) + high_bits - fraction(signature.writes);
  rounding.to_even = is_last && is_ours ? 1 : 0;
  rounding.bias = (1 << rounding.shift >> 1) - rounding.to_even;
  if (is_last) rounding.bias += (lift(signature.writes) - lift(problem.input_type())) * (1 << rounding.shift);
  return {signature.digits, high_bits + rounding.low_bits, is_ours, rounding};
}

void pack_weights(Table& table, const FixedPointFormat& format, std::optional<int64_t> origin,
                  bool are_shared) {
  const double scale = std::ldexp(1, format.weight_bits);
  const int per_word = format.digits == 3 ? 4 : 2, word_shift = per_word / 2, width = 32 / per_word;
  const int digit_bits = format.digits == 3 ? 8 : format.rounding.low_bits;
  const auto skew = [&](int64_t o) {
    return origin ? static_cast<int32_t>((table.first[o] - *origin) & (per_word - 1)) : 0;
  };
  const auto words_of = [&](int64_t o) { return (skew(o) + table.count[o] + per_word - 1) >> word_shift; };
  // Outputs that share their weights lie at one stride, so their skews repeat.
  const int64_t distinct = are_shared ? std::min<int64_t>(per_word, table.outputs()) : table.outputs();
  int32_t total = 0;
  for (int64_t o = 0; o < distinct; ++o) total += words_of(o);
  std::vector<uint32_t> words(static_cast<size_t>(total) * format.digits);
  for (int32_t o = 0, at = 0; o < table.outputs(); ++o) {
    double sum = 0;
    for (int32_t t = 0, given = 0, place = skew(o); o < distinct && t < table.count[o]; ++t, ++place) {
      const double weight = table.weight(o, t) * scale;
      int32_t rest = format.carries_error ? nearest(sum += weight) - given : nearest(weight);
      given += rest;
      for (int digit = format.digits - 1; digit >= 0; --digit) {
        const int32_t higher = digit == 0 ? 0 : (rest + (1 << digit_bits >> 1)) >> digit_bits;
        const auto own = static_cast<uint32_t>(std::exchange(rest, higher) - higher * (1 << digit_bits));
        words[digit * total + at + (place >> word_shift)] |= (own & ((1U << width) - 1))
                                                             << (place & (per_word - 1)) * width;
      }
    }
    const int32_t count = words_of(o);
    table.weights_at[o] = o < distinct ? std::exchange(at, at + count) : table.weights_at[o - per_word];
    if (!origin) continue;
    table.first[o] = static_cast<int32_t>((table.first[o] - *origin) >> word_shift);
    table.count[o] = count;
  }
  table.weight_step = 1;
  table.weights.resize(words.size());
  std::ranges::transform(words, table.weights.begin(),
                         [](uint32_t word) { return static_cast<int32_t>(word); });
}

}  // namespace stridewise::impl::window
