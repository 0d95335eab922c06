#include "separable/filter.hpp"

#include <algorithm>
#include <cmath>

#include "separable/quads.hpp"

namespace stridewise::impl::separable {
namespace {

constexpr int kPillowBits = 22;
/// Fraction bits of the values between fixed-point passes. Each rounding there is off by at most 1/64.
constexpr int kFractionBits = 5;
/// With 15-bit weights whose errors are carried on, this many taps of bytes are off by at most 0.4.
constexpr int64_t kMostFixedTaps = 100;
/// An f32 sum of this many like terms has lost about half of its digits in the worst case.
constexpr int64_t kMostFloatTaps = 4096;

std::vector<int> order_passes(const Tables& tables, const Frame& frame, const Plan& plan, bool divides) {
  if (plan.fused) return {kAllAxes};
  std::vector<int> axes;
  for (const int axis : frame.line_axes) {
    if (!table_of(tables, axis).is_identity()) axes.push_back(axis);
  }
  // The pass that leaves fewer values goes first.
  if (axes.size() == 2 && frame.out[axes[1]] * frame.in[axes[0]] < frame.out[axes[0]] * frame.in[axes[1]]) {
    std::swap(axes[0], axes[1]);
  }
  if (axes.empty() || divides || !table_of(tables, frame.row_axis).is_identity()) {
    axes.insert(plan.width_first ? axes.begin() : axes.end(), frame.row_axis);
  }
  return axes;
}

/// The most bits, up to Pillow's, with which every weight fits in 16.
int short_weight_bits(const Table& table, double slack) {
  const double largest = table.largest_weight();
  int bits = kPillowBits;
  while (bits > 0 && std::ldexp(largest, bits) + slack >= 1 << 15) --bits;
  return bits;
}

/// Gives each pass the most weight bits that cannot overflow. Returns false where they would be too few.
bool assign_bits(std::vector<PassSpec>& passes, const Tables& tables) {
  double largest = 256;
  int fraction_bits = 0;
  for (PassSpec& pass : passes) {
    const Table& table = table_of(tables, pass.axis);
    largest *= std::max(table.gain(), 1.0) * 0.9999;
    int bits = std::min(kPillowBits, 31 - fraction_bits - static_cast<int>(std::ceil(std::log2(largest))));
    const auto suffice = [&](int some) {
      return some >= 14 && table.most_taps() <= (kMostFixedTaps << (some - 14)) / 2;
    };
    if (!suffice(bits)) return false;
    // Bytes are multiplied two at a time when their weights are short.
    const int short_bits = short_weight_bits(table, 2);
    const bool is_short = &pass == &passes.front() && suffice(short_bits);
    if (is_short) bits = std::min(bits, short_bits);
    const bool last = &pass == &passes.back();
    const int kept = last ? 0 : kFractionBits;
    pass.fixed = {.weight_bits = bits,
                  .shift = fraction_bits + bits - kept,
                  .ties_to_even = last,
                  .short_weights = is_short};
    fraction_bits = kept;
  }
  return true;
}

}  // namespace

std::unique_ptr<Operation> make_filter(Ends ends, Tables tables, Fold fold, Precision precision,
                                       const Plan& plan) {
  Frame frame(ends.from, ends.to, plan.isa);
  const bool divides = !tables[0].divisors.empty();
  const std::vector<int> axes = order_passes(tables, frame, plan, divides);
  std::vector<PassSpec> passes(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) passes[i].fold = fold, passes[i].axis = axes[i];
  passes.back().divides = divides;
  passes.back().writes_far = volume(frame.out) * size_of(ends.to.type) > 4 * kLargestCachedBytes;
  passes.front().reads_far = volume(frame.in) * size_of(ends.from.type) > kLargestCachedBytes;

  if (precision == Precision::fixed_point && !assign_bits(passes, tables)) {
    precision = Precision::f64;
    for (PassSpec& pass : passes) pass.fixed_order = true;
  }
  if (precision == Precision::f32 && fold == Fold::weigh) {
    const int64_t terms = plan.fused ? tables[0].most_taps() * tables[1].most_taps() * tables[2].most_taps()
                                     : std::ranges::max(tables, {}, &Table::most_taps).most_taps();
    if (terms > kMostFloatTaps) precision = Precision::f64;
  }

  data_type between = data_type::u8;
  if (precision == Precision::f32) between = data_type::f32;
  if (precision == Precision::f64) between = data_type::f64;
  if (precision == Precision::fixed_point) between = data_type::s32;
  for (PassSpec& pass : passes) {
    pass.reads = pass.writes = between;
    if (precision == Precision::pillow || precision == Precision::torch) {
      const bool is_short = precision == Precision::torch;
      const int bits = is_short ? short_weight_bits(table_of(tables, pass.axis), 0.5) : kPillowBits;
      pass.fixed = {bits, bits, false, true, is_short};
    }
  }
  if (ends.from.type == data_type::u8 && fold == Fold::weigh && precision != Precision::f64) {
    passes.front().reads = data_type::u8;
  }
  if (precision == Precision::fixed_point && ends.to.type == data_type::u8)
    passes.back().writes = data_type::u8;

  frame.choose_box(tables, axes, size_of(between), plan.job_bytes);
  return make_pipeline(std::move(ends), frame, std::move(tables), [&](const Tables& kept, Stages& stages) {
    for (const PassSpec& pass : passes) {
      auto quads = pass.axis == kAllAxes ? nullptr : make_quad_pass(pass, frame, table_of(kept, pass.axis));
      stages.push_back(quads ? std::move(quads) : make_pass(pass, frame, kept));
    }
  });
}

}  // namespace stridewise::impl::separable
