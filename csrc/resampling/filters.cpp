#include "resampling/filters.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <optional>
#include <utility>

#include "tensor/view.hpp"

namespace stridewise::impl::resampling {
namespace {

using window::Range;
using window::Table;
using Ramp = window::Axis::Ramp;

/// As std::floor, which is slow without SSE4.1.
int64_t floor_of(double x) {
  const auto whole = static_cast<int64_t>(x);
  return whole - (static_cast<double>(whole) > x ? 1 : 0);
}

/// A place in the source: whole + fraction, with the fraction in [0, 1).
struct Position {
  int64_t whole;
  double fraction;
};

/// PyTorch computes the step of a contiguous float64 tensor in float64, except for small outputs, which take
/// another path.
bool torch_steps_in_f64(const Problem& problem) {
  constexpr int64_t kLargestSmallSides = 128;
  const TensorDesc& dst = problem.dst;
  const bool small_picture = dst.rank == 4 && dst.dims[2] + dst.dims[3] <= kLargestSmallSides;
  return problem.src.type == data_type::f64 && !small_picture;
}

/// A numerator and a denominator below 2^28 whose quotient rounds to x, if a convergent of its continued
/// fraction gives them.
std::optional<std::pair<int64_t, int64_t>> as_fraction(double x) {
  std::array<double, 2> above{0, 1}, below{1, 0};
  for (double rest = x; rest < 0x1p28; rest = 1 / rest) {
    const double whole = std::floor(rest);
    above = {above[1], above[0] + whole * above[1]};
    below = {below[1], below[0] + whole * below[1]};
    if (std::max(above[1], below[1]) >= 0x1p28) break;
    if (above[1] / below[1] == x)
      return std::pair{static_cast<int64_t>(above[1]), static_cast<int64_t>(below[1])};
    if ((rest -= whole) == 0) break;
  }
  return std::nullopt;
}

/// Where the outputs along one axis of a problem lie in its source.
class Mapping {
 public:
  Mapping(const Problem& problem, int axis)
      : inputs(sizes_of(problem.src)[kDepth + axis]),
        outputs(sizes_of(problem.dst)[kDepth + axis]),
        scale(problem.match == match_mode::pillow ? 0 : problem.scales[axis]),
        start(problem.box_start[axis]),
        length(problem.length(axis)),
        span(start == std::floor(start) && length == std::floor(length) ? static_cast<int64_t>(length) : 0),
        ratio(scale != 0 ? 1 / scale : length / static_cast<double>(outputs)),
        match(problem.match),
        filter(problem.filter),
        rounding(problem.rounding),
        edge(problem.edge),
        steps_in_f64(torch_steps_in_f64(problem)),
        has_short_pixels(problem.integer_passes && problem.src.type == data_type::u16),
        mode_(problem.coordinates) {}

  /// The exact position of output o from the box's start, (offset + o * per_output) / per_input, if it is
  /// rational.
  [[nodiscard]] std::optional<Ramp> exact_line() const {
    using enum coordinate_mode;
    if (span == 0 || (scale != 0 && mode_ != align_corners)) return std::nullopt;
    if (has_lone_output_at_start()) return Ramp{0, 0, 1};
    if (mode_ == align_corners) return Ramp{0, span - 1, outputs - 1};
    return line_for(outputs, span);
  }

  /// For plain linear resizing, a scale such as 1.1 also stands for a fraction, 11 / 10. Other filters keep
  /// to `position`, whose roundings settle the ties of nearest.
  [[nodiscard]] std::optional<Ramp> linear_line() const {
    if (scale == 0 || mode_ == coordinate_mode::align_corners) return exact_line();
    const auto fraction = as_fraction(scale);
    if (!fraction || outputs == 1 || mode_ == coordinate_mode::half_pixel_symmetric) return std::nullopt;
    return line_for(fraction->first, fraction->second);
  }

  [[nodiscard]] Position position(int64_t o) const {
    using enum coordinate_mode;
    if (has_lone_output_at_start()) return split(start);
    if (const auto line = exact_line()) return exactly(line->offset + o * line->per_output, line->per_input);
    const auto at = static_cast<double>(o), count = static_cast<double>(outputs);
    if (span == 0) {
      if (mode_ == align_corners) return split(start + at * std::max(length - 1, 0.0) / (count - 1));
      return split(start + (mode_ == asymmetric ? at * ratio : (at + 0.5) * ratio - 0.5));
    }
    const double offset = mode_ == half_pixel_symmetric ? length / 2 * (1 - count / (scale * length)) : 0;
    return split(mode_ == asymmetric ? at / scale : offset + (at + 0.5) / scale - 0.5);
  }

  /// Calls visit(number in the range, whole, fraction). Given a `line`, it steps in integers and avoids
  /// integer divisions.
  template <class Visit>
  void for_each_position(Range range, const std::optional<Ramp>& line, const Visit& visit) const {
    if (!line) {
      for (int32_t o = 0; o < range.size; ++o) {
        const auto [whole, fraction] = position(range.begin + o);
        visit(o, whole, fraction);
      }
      return;
    }
    const int64_t denominator = line->per_input, first = line->offset + range.begin * line->per_output;
    const int64_t whole_step = line->per_output / denominator, rest_step = line->per_output % denominator;
    int64_t whole = floor_div(first, denominator), rest = first - whole * denominator;
    whole += static_cast<int64_t>(start);
    for (int32_t o = 0; o < range.size; ++o, whole += whole_step, rest += rest_step) {
      // Without a branch, since the carries have no pattern that a CPU would learn.
      const int64_t carry = (denominator - 1 - rest) >> 63;
      rest -= carry & denominator, whole -= carry;
      visit(o, whole, static_cast<double>(rest) / static_cast<double>(denominator));
    }
  }

  [[nodiscard]] int64_t clamped(int64_t index) const { return std::clamp<int64_t>(index, 0, inputs - 1); }

  const int64_t inputs, outputs;
  const double scale;
  /// The box's start and length, in source pixels. `span` is the length if both are integers, and else 0.
  const double start, length;
  const int64_t span;
  /// Source pixels per output.
  const double ratio;
  const match_mode match;
  const algorithm filter;
  const rounding_mode rounding;
  const edge_mode edge;
  const bool steps_in_f64, has_short_pixels;

 private:
  static Position split(double x) { return {floor_of(x), x - static_cast<double>(floor_of(x))}; }

  [[nodiscard]] bool has_lone_output_at_start() const {
    return outputs == 1 &&
           (mode_ == coordinate_mode::align_corners || mode_ == coordinate_mode::pytorch_half_pixel);
  }

  /// The positions when `from` inputs map to `to` outputs.
  [[nodiscard]] Ramp line_for(int64_t to, int64_t from) const {
    const int64_t common = std::gcd(to, from);
    to /= common, from /= common;
    return mode_ == coordinate_mode::asymmetric ? Ramp{0, from, to} : Ramp{from - to, 2 * from, 2 * to};
  }

  /// From the start of a box of whole pixels.
  [[nodiscard]] Position exactly(int64_t numerator, int64_t denominator) const {
    const int64_t whole = floor_div(numerator, denominator);
    return {static_cast<int64_t>(start) + whole,
            static_cast<double>(numerator - whole * denominator) / static_cast<double>(denominator)};
  }

  coordinate_mode mode_;
};

/// The result of adding `step` to x `count` times, with the same roundings but in fewer steps: between powers
/// of two, all additions but the first round alike.
double after_additions(double x, double step, int64_t count) {
  while (count > 0) {
    const double once = x + step, twice = once + step, thrice = twice + step;
    const double limit = std::ldexp(2, std::ilogb(x)),
                 room = thrice > twice ? (limit - thrice) / (thrice - twice) : 0;
    const int64_t leap = room > 2 ? std::min(count, static_cast<int64_t>(room)) : 1;
    x = leap == 1 ? once : twice + static_cast<double>(leap - 2) * (thrice - twice);
    count -= leap;
  }
  return x;
}

Table nearest_table(const Mapping& axis, Range range) {
  Table table = Table::unweighted(range.size);
  std::ranges::fill(table.count, 1);
  const auto fill = [&](auto index_of) {
    for (int64_t o = 0; o < range.size; ++o) {
      table.first[o] = static_cast<int32_t>(axis.clamped(static_cast<int64_t>(index_of(range.begin + o))));
    }
  };
  const double start = axis.start, length = axis.length;
  const auto outputs = static_cast<double>(axis.outputs);
  switch (axis.match) {
    case match_mode::pillow:
      // For 16-bit images Pillow multiplies to find a position. For others it adds, so ties fall elsewhere.
      if (axis.has_short_pixels) {
        fill([&](int64_t o) { return (static_cast<double>(o) + 0.5) * axis.ratio + start; });
        break;
      }
      fill([x = after_additions(start + axis.ratio / 2, axis.ratio, range.begin), &axis](int64_t) mutable {
        return std::exchange(x, x + axis.ratio);
      });
      break;
    case match_mode::torch: {
      if (axis.steps_in_f64) {
        fill([&](int64_t o) { return start + static_cast<float>(static_cast<double>(o) * axis.ratio); });
        break;
      }
      const float step = axis.scale != 0 ? static_cast<float>(axis.ratio)
                                         : static_cast<float>(length) / static_cast<float>(outputs);
      fill([=](int64_t o) { return start + static_cast<float>(o) * step; });
      break;
    }
    case match_mode::opencv:
      fill([start, step = 1 / (axis.scale != 0 ? axis.scale : outputs / length)](int64_t o) {
        return start + static_cast<double>(o) * step;
      });
      break;
    case match_mode::none:
      axis.for_each_position(range, axis.exact_line(), [&](int32_t o, int64_t whole, double fraction) {
        const bool up = axis.rounding == rounding_mode::half_up ? fraction >= 0.5
                        : axis.rounding == rounding_mode::half_down
                            ? fraction > 0.5
                            : axis.rounding == rounding_mode::ceil && fraction > 0;
        table.first[o] = static_cast<int32_t>(axis.clamped(whole + (up ? 1 : 0)));
      });
  }
  return table;
}

/// A filter's response to a tap at a distance from the centre, both in units of the filter's width.
class Response {
 public:
  Response(const Problem& problem, const Mapping& axis)
      : filter_(problem.filter),
        cubic_a_(problem.cubic_a),
        lobes_(problem.match == match_mode::opencv ? 4 : 3),
        as_pillow_(problem.match == match_mode::pillow) {
    if (problem.antialias) width = std::max(axis.ratio, 1.0);
    if (filter_ == algorithm::resampling_area && !as_pillow_) width = axis.ratio;
  }

  /// In source pixels.
  [[nodiscard]] double support() const {
    switch (filter_) {
      case algorithm::resampling_linear: return width;
      case algorithm::resampling_cubic: return 2 * width;
      case algorithm::resampling_lanczos: return lobes_ * width;
      default: return width / 2 + (as_pillow_ ? 0 : 0.5);
    }
  }

  /// The filter is a template parameter, since this runs for every tap of a table.
  template <algorithm Filter>
  [[nodiscard]] double at(double signed_distance) const {
    const double x = std::abs(signed_distance), a = cubic_a_;
    switch (Filter) {
      case algorithm::resampling_linear: return (1 - x + std::abs(1 - x)) / 2;  // Without a branch.
      case algorithm::resampling_cubic:
        if (x == 1 || x >= 2) return 0;
        return x < 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : (((x - 5) * x + 8) * x - 4) * a;
      case algorithm::resampling_lanczos: return x < lobes_ ? sinc(x) * sinc(x / lobes_) : 0;
      default: break;
    }
    if (as_pillow_) return signed_distance > -0.5 && signed_distance <= 0.5 ? 1 : 0;
    // The part of the tap's pixel under the footprint. Rounding must not turn a touch into an overlap.
    const double overlap = std::min(x + 0.5 / width, 0.5) - std::max(x - 0.5 / width, -0.5);
    return overlap > 1e-13 ? overlap : 0;
  }

  double width = 1;

 private:
  static double sinc(double x) {
    if (x == std::floor(x)) return x == 0 ? 1 : 0;
    return std::sin(std::numbers::pi * x) / (std::numbers::pi * x);
  }

  algorithm filter_;
  double cubic_a_, lobes_;
  bool as_pillow_;
};

/// PyTorch's area filter is adaptive pooling.
Range pooled_by(const Mapping& axis, int64_t o) {
  const auto edge = [&](int64_t at) { return axis.start + static_cast<double>(at) * axis.ratio; };
  const auto origin = static_cast<int64_t>(axis.start);
  const bool is_whole = axis.span != 0;
  const int64_t first = is_whole ? origin + o * axis.span / axis.outputs : axis.clamped(floor_of(edge(o)));
  const int64_t end =
      is_whole ? origin + ceil_div((o + 1) * axis.span, axis.outputs) : -floor_of(-edge(o + 1));
  return {first, std::clamp(end, first + 1, axis.inputs) - first};
}

template <algorithm Filter>
Table sampled_table(const Mapping& axis, const Response response, Range range) {
  const double support = response.support(), per_pixel = 1 / response.width;
  const int64_t room = range.size * std::min(static_cast<int64_t>(2 * support) + 2, axis.inputs);
  if (room > INT32_MAX) raise(status::out_of_memory, "a filter has more than 2^31 weights");
  Table table = Table::unweighted(range.size);
  table.weight_step = 1;
  table.weights.resize(room);
  double* weights = table.weights.data();
  // Takes the weights just written, scaled to a sum of 1 and without zeros at either end.
  const auto keep = [&](int64_t o, Range taps) __attribute__((always_inline)) {
    double sum = std::accumulate(weights, weights + taps.size, 0.0);
    if (sum == 0) [[unlikely]] {
      // Nothing of the footprint lies inside, so the nearest pixel stands in.
      taps = {axis.clamped(axis.position(range.begin + o).whole), 1};
      *weights = sum = 1;
    }
    while (weights[taps.size - 1] == 0) --taps.size;
    int64_t zeros = 0;
    while (weights[zeros] == 0) ++zeros;
    for (int64_t t = zeros; t < taps.size; ++t) weights[t - zeros] = weights[t] / sum;
    table.first[o] = static_cast<int32_t>(taps.begin + zeros);
    table.count[o] = static_cast<int32_t>(taps.size - zeros);
    table.weights_at[o] = static_cast<int32_t>(weights - table.weights.data());
    weights += taps.size - zeros;
  };
  if (axis.match == match_mode::torch && Filter == algorithm::resampling_area) {
    for (int64_t o = 0; o < range.size; ++o) {
      const Range taps = pooled_by(axis, range.begin + o);
      std::fill_n(weights, taps.size, 1);
      keep(o, taps);
    }
  } else if (axis.match == match_mode::pillow) {
    for (int64_t o = 0; o < range.size; ++o) {
      // Which side of a box's edge a tap falls on depends on these very roundings.
      const double centre = axis.start + (static_cast<double>(range.begin + o) + 0.5) * axis.ratio;
      const int64_t first = std::max<int64_t>(floor_of(centre - support + 0.5), 0),
                    end = std::min(floor_of(centre + support + 0.5), axis.inputs);
      for (int64_t i = first; i < end; ++i)
        weights[i - first] = response.at<Filter>((static_cast<double>(i) - centre + 0.5) * per_pixel);
      keep(o, {first, std::max<int64_t>(end - first, 0)});
    }
  } else {
    axis.for_each_position(range, axis.exact_line(), [&](int32_t o, int64_t whole, double fraction) {
      const int64_t low = whole + floor_of(fraction - support) + 1,
                    high = whole - floor_of(-(fraction + support)) - 1;
      const auto weight = [&](int64_t i) {
        return response.at<Filter>((static_cast<double>(i - whole) - fraction) * per_pixel);
      };
      const int64_t first = axis.clamped(low), count = axis.clamped(high) - first + 1;
      if (low >= 0 && high < axis.inputs) {
        for (int64_t i = low; i <= high; ++i) weights[i - low] = weight(i);
      } else {
        std::fill_n(weights, count, 0);
        for (int64_t i = low; i <= high; ++i) {
          if (axis.edge == edge_mode::clamp || axis.clamped(i) == i)
            weights[axis.clamped(i) - first] += weight(i);
        }
      }
      keep(o, {first, count});
    });
  }
  table.weights.resize(weights - table.weights.data());
  return table;
}

bool is_plain_linear(const Mapping& axis, const Response& response) {
  return axis.filter == algorithm::resampling_linear && response.width == 1 &&
         axis.match != match_mode::pillow;
}

/// The commonest filter, without the general one's cost per output.
Table plain_linear_table(const Mapping& axis, Range range) {
  Table table = Table::unweighted(range.size);
  table.weight_step = 1;
  table.weights.resize(2 * range.size);
  const auto last = static_cast<uint64_t>(axis.inputs - 1);
  axis.for_each_position(range, axis.linear_line(), [&](int32_t o, int64_t whole, double fraction) {
    if (static_cast<uint64_t>(whole) >= last) [[unlikely]]
      fraction = 0, whole = axis.clamped(whole);
    table.first[o] = static_cast<int32_t>(whole);
    table.count[o] = 1 + static_cast<int32_t>(fraction > 0);
    table.weights_at[o] = 2 * o;
    table.weights[2 * o] = 1 - fraction;
    table.weights[2 * o + 1] = fraction;
  });
  return table;
}

Table make_table(const Mapping& axis, const Response& response, Range range) {
  using enum algorithm;
  switch (axis.filter) {
    case resampling_nearest: return nearest_table(axis, range);
    case resampling_linear:
      if (is_plain_linear(axis, response)) return plain_linear_table(axis, range);
      return sampled_table<resampling_linear>(axis, response, range);
    case resampling_cubic: return sampled_table<resampling_cubic>(axis, response, range);
    case resampling_lanczos: return sampled_table<resampling_lanczos>(axis, response, range);
    case resampling_area: return sampled_table<resampling_area>(axis, response, range);
    default: decline("the filter has no table");
  }
}

bool is_identity(const Mapping& axis) { return axis.span == axis.outputs && axis.scale == 0; }

Ramp ramp_of(const Mapping& axis, const Response& response) {
  if (axis.span != axis.inputs || !is_plain_linear(axis, response)) return {};
  Ramp ramp = axis.linear_line().value_or(Ramp{});
  ramp.radius = ramp.per_input;
  return ramp.per_output > 0 ? ramp : Ramp{};
}

Range input_range(const Mapping& axis, const Response& response) {
  if (axis.span == axis.inputs || is_identity(axis)) return {static_cast<int64_t>(axis.start), axis.span};
  const double margin = response.support() + 1;
  const int64_t first = axis.clamped(static_cast<int64_t>(axis.start - margin));
  return {first, axis.clamped(static_cast<int64_t>(axis.start + axis.length + margin)) + 1 - first};
}

}  // namespace

Range input_range(const Problem& problem, int axis) {
  const Mapping mapping(problem, axis);
  return input_range(mapping, Response(problem, mapping));
}

window::Axis make_axis(const Problem& problem, int axis) {
  const Mapping mapping(problem, axis);
  const Response response(problem, mapping);
  const bool is_nearest = problem.filter == algorithm::resampling_nearest;
  window::Axis window;
  const Range inputs_read = input_range(mapping, response);
  window.inputs = inputs_read.size;
  window.outputs = mapping.outputs;
  window.is_identity = is_identity(mapping);
  window.is_weighted = !is_nearest;
  if (!is_nearest && !window.is_identity)
    window.taps = std::min(static_cast<int64_t>(std::ceil(2 * response.support())), inputs_read.size);
  if (window.taps > 1) window.mean_taps = std::min(2 * response.support(), static_cast<double>(window.taps));
  // Positions repeat exactly only where they are found in integers.
  const bool is_exact =
      mapping.scale == 0 && mapping.span != 0 && problem.coordinates != coordinate_mode::align_corners &&
      (problem.match == match_mode::none || (!is_nearest && problem.match != match_mode::pillow));
  if (is_exact) {
    const int64_t common = std::gcd(mapping.span, mapping.outputs);
    window.period = {mapping.outputs / common, mapping.span / common,
                     static_cast<int64_t>((response.support() + 2) / mapping.ratio) + 1};
    // Shrunk by an odd factor, every output lies on a source pixel, and an interpolating filter has just that
    // tap. All filters but area interpolate.
    if (problem.filter != algorithm::resampling_area && response.width == 1 &&
        size_of(problem.src.type) > 1 && problem.coordinates == coordinate_mode::half_pixel &&
        window.period.outputs == 1 && window.period.inputs % 2 == 1)
      window.taps = 1, window.mean_taps = 1;
  }
  window.ramp = ramp_of(mapping, response);
  if (window.is_identity && problem.box_stop[axis] != 0) {
    window.table = window::sliding({1}, 1, inputs_read.size, {}, inputs_read.size).table;
    return window;
  }
  window.table = [mapping, response, skipped = static_cast<int32_t>(inputs_read.begin)](Range outputs) {
    Table table = make_table(mapping, response, outputs);
    if (skipped == 0) return table;
    for (int32_t& first : table.first) first -= skipped;
    return table;
  };
  return window;
}

}  // namespace stridewise::impl::resampling
