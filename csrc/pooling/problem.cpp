#include "pooling/problem.hpp"

#include <algorithm>
#include <tuple>

#include "base/arithmetic.hpp"
#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::pooling {
namespace {

/// The sum of floor((a i + b) / m) for i below n, modulo 2^64, in as many rounds as Euclid's algorithm takes.
/// It counts the lattice points under a line, by rows and by columns in turn. n, a and m are at most 2^31.
uint64_t sum_of_floors(uint64_t n, uint64_t a, uint64_t b, uint64_t m) {
  if (n == 0) return 0;
  const uint64_t whole = n * (n - 1) / 2 * (a / m) + n * (b / m);
  const uint64_t top = a % m * n + b % m;
  return whole + sum_of_floors(top / m, m, top % m, a % m);
}

bool has_empty_window(const WindowAxis& axis) {
  if (axis.extent() <= axis.before || (axis.outputs - 1) * axis.stride - axis.before >= axis.inputs)
    return true;
  if (axis.step <= axis.inputs) return false;
  // The taps of a window that starts at p < 0 step over the whole input if p mod step >= inputs, that is, if
  // adding step - inputs to p carries it to the next multiple of step.
  const int64_t early = std::min(axis.outputs, ceil_div(axis.before, axis.stride));
  const int64_t first = floor_mod(-axis.before, axis.step);
  return sum_of_floors(early, axis.stride, first + axis.step - axis.inputs, axis.step) !=
         sum_of_floors(early, axis.stride, first, axis.step);
}

void check_window(Problem& problem) {
  const TensorNames names(problem.propagation);
  const int spatial_rank = problem.src.rank - 2;
  if (problem.adaptive && problem.ceil_mode)
    refuse("ceil_mode: got true; expected false in adaptive pooling");
  for (int i = 0; i < 3; ++i) {
    WindowAxis axis = window_axis(problem, i);
    axis.check_ranges(i, !problem.adaptive && i >= 3 - spatial_rank);
    if (problem.adaptive) continue;
    axis.check_after(i, -axis.stride);
    // oneDNN's division rounds towards zero, so it has a first window that overhangs by less than a stride.
    const int64_t overhang = axis.extent() - axis.before - axis.inputs - axis.after;
    if (axis.outputs == 1 && !axis.ceil_mode && overhang > 0 && overhang < axis.stride) {
      problem.pad_after[i] = axis.after += overhang;
      axis.check_after(i, -axis.stride);
    }
    axis.check_outputs(i, names.src, names.dst);
    if (problem.has_padding_mode) {
      axis.check_padded_size(i);
    } else if (problem.reduction != algorithm::pooling_avg_include_padding && has_empty_window(axis)) {
      decline("padding: with (", axis.before, ", ", axis.after, "), kernel ", axis.kernel, " and taps ",
              axis.step, " apart, a window sees only padding along the ", axis_name(i), " of ", axis.inputs,
              "; expected every window to hold an element of ", names.src);
    }
  }
}

/// Whether the padding changes no result: a mean counts zeros anyway, and the values that a short way into
/// the padding repeats are in the window already.
bool padding_is_moot(const Problem& problem) {
  const bool repeats = problem.padding != padding_mode::zeros && problem.padding != padding_mode::circular;
  if (problem.is_mean() && problem.padding == padding_mode::zeros)
    return problem.reduction == algorithm::pooling_avg_include_padding;
  return std::ranges::all_of(std::array{0, 1, 2}, [&](int i) {
    const int64_t widest = std::max(problem.pad_before[i], problem.pad_after[i]);
    return widest <= 0 || (repeats && !problem.is_mean() && problem.tap_step[i] == 1 && !problem.ceil_mode &&
                           2 * widest < problem.kernel[i]);
  });
}

void validate_padding_mode(Problem& problem) {
  check_padding_mode(problem.padding);
  if (problem.has_padding_mode && !problem.adaptive &&
      problem.reduction == algorithm::pooling_avg_exclude_padding) {
    refuse("padding_mode: got ", name_of(problem.padding),
           " for a mean that does not count the padding; expected none, or to count it");
  }
  if (!problem.has_padding_mode || padding_is_moot(problem)) {
    problem.has_padding_mode = false;
    problem.padding = padding_mode::zeros;
  } else if (!is_forward(problem.propagation) || problem.record == Record::tap) {
    decline("padding_mode: got ", name_of(problem.padding),
            "; expected none in training, which has no gradient for it");
  } else if (problem.record == Record::index && problem.padding == padding_mode::zeros) {
    refuse(
        "indices: got them with padding_mode zeros; expected a mode whose values have a place in the source");
  }
}

data_type record_type(const Problem& problem) {
  const int64_t taps = checked_mul(problem.kernel[0] * problem.kernel[1], problem.kernel[2], "kernel");
  if (problem.record == Record::nothing) return data_type::undef;
  if (problem.record == Record::index) return data_type::s64;
  if (problem.record != Record::tap || problem.adaptive) {
    refuse("record: got ", static_cast<int>(problem.record),
           "; expected nothing, index, or tap in a pooling with a window");
  }
  if (taps > INT32_MAX)
    refuse("kernel: got ", taps, " taps; expected at most ", INT32_MAX, " with a workspace");
  return taps <= UINT8_MAX ? data_type::u8 : data_type::s32;
}

void validate_workspace(Problem& problem) {
  const bool forward = is_forward(problem.propagation);
  const bool maximum = !problem.is_mean();
  TensorDesc expected = problem.dst;
  expected.type = record_type(problem);
  if (problem.record == Record::nothing) {
    if (maximum && !forward) {
      refuse("hint: got no workspace; expected a pooling_max made with forward_training or with indices");
    }
    problem.workspace = {};
    return;
  }
  if (!maximum)
    refuse("indices: got them with ", name_of(problem.reduction), "; expected pooling_max or pooling_min");
  check(problem.workspace, "workspace");
  const TensorDesc& model = forward ? problem.dst : problem.workspace;
  if (model.format != Format::strided || model.rank != expected.rank) {
    refuse("workspace: got ", describe(model), "; expected strides, and the sizes of diff_dst");
  }
  problem.workspace = dense_like(expected, model);
  check(problem.workspace, "workspace");
}

}  // namespace

WindowAxis window_axis(const Problem& problem, int i) {
  const int rank = problem.src.rank - 2;
  return {spatial_sizes(problem.src, rank)[i],
          spatial_sizes(problem.dst, rank)[i],
          problem.kernel[i],
          problem.stride[i],
          problem.tap_step[i],
          problem.pad_before[i],
          problem.pad_after[i],
          problem.ceil_mode};
}

bool sees_only_padding(const Problem& problem) {
  return std::ranges::any_of(std::array{0, 1, 2},
                             [&](int i) { return has_empty_window(window_axis(problem, i)); });
}

void set_options(Problem& problem, const pooling_options& options) {
  problem.ceil_mode = options.ceil_mode;
  problem.has_padding_mode = options.padding_mode.has_value();
  problem.padding = options.padding_mode.value_or(padding_mode::zeros);
  const bool training = !problem.is_mean() && problem.propagation == prop_kind::forward_training;
  if (options.indices || training)
    problem.record = options.indices || problem.adaptive ? Record::index : Record::tap;
}

void follow(Problem& problem, const Problem& forward) {
  if (problem.reduction != forward.reduction) {
    refuse("algorithm: got ", name_of(problem.reduction), "; expected the hint's ",
           name_of(forward.reduction));
  }
  check_hinted(problem.src, forward.src, "diff_src");
  check_hinted(problem.dst, forward.dst, "diff_dst");
  for (int i = 0; i < 3; ++i) {
    // Validating may have padded the hint's only window.
    if (window_axis(forward, i).outputs == 1)
      problem.pad_after[i] = std::max(problem.pad_after[i], forward.pad_after[i]);
  }
  const auto window = [](const Problem& p) {
    return std::tie(p.adaptive, p.kernel, p.stride, p.tap_step, p.pad_before, p.pad_after);
  };
  if (window(problem) != window(forward)) {
    refuse(
        "hint: got a pooling with another window; expected the same kernel, strides, dilation and padding");
  }
  problem.ceil_mode = forward.ceil_mode;
  problem.has_padding_mode = forward.has_padding_mode;
  problem.padding = forward.padding;
  problem.record = forward.record;
  problem.workspace = forward.workspace;
}

void validate(Problem& problem) {
  using enum algorithm;
  if (problem.is_mean() && problem.reduction != pooling_avg_include_padding &&
      problem.reduction != pooling_avg_exclude_padding) {
    refuse("algorithm: got ", name_of(problem.reduction),
           "; expected pooling_max, pooling_min, pooling_avg_include_padding or pooling_avg_exclude_padding");
  }
  validate_channelwise(problem.src, problem.dst, problem.propagation,
                       !problem.is_mean() || problem.sums_fit_f64);
  check_window(problem);
  validate_padding_mode(problem);
  validate_workspace(problem);
  const bool forward = is_forward(problem.propagation);
  impl::validate(problem.attributes, problem.dst,
                 {.primitive = forward ? "pooling" : "backward pooling", .functions = forward});
}

}  // namespace stridewise::impl::pooling
