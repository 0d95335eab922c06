#include "resampling/plan.hpp"

#include "resampling/filters.hpp"
#include "window/fixed_point.hpp"

namespace stridewise::impl::resampling {
namespace {

bool is_u8_to_u8(const Problem& problem) {
  return problem.src.type == data_type::u8 && problem.dst.type == data_type::u8;
}

bool has_pillows_passes(const Problem& problem) {
  return problem.match == match_mode::pillow && (is_u8_to_u8(problem) || problem.integer_passes);
}

/// Each pass rounds, so their order is Pillow's. That goes by the whole image, whatever the box.
void follow_pillow(const Problem& problem, window::Problem& windows) {
  const Index in = sizes_of(problem.src), out = sizes_of(problem.dst);
  windows.rounding = window::ByteRounding::pillow;
  windows.width_first = in[kHeight] - out[kHeight] <= std::max<int64_t>(0, 2 * (in[kWidth] - out[kWidth]));
  const bool are_bytes = problem.src.type == data_type::u8;
  if (are_bytes) windows.reduction = window::Reduction::fixed_sum;
  if (problem.integer_passes) windows.inner_type = are_bytes ? data_type::u8 : data_type::f64;
}

void premultiply(const Problem& problem, window::Problem& windows) {
  windows.recoding = window::Recoding::premultiplied;
  windows.inner_type = has_pillows_passes(problem)                                  ? data_type::u8
                       : needs_f64(problem.src.type) || needs_f64(problem.dst.type) ? data_type::f64
                                                                                    : data_type::f32;
}

/// Results from bytes to bytes must be identical under every plan and ISA, so the problem alone chooses fixed
/// point or f64, and the order of the passes.
void settle_bytes(const Problem& problem, window::Problem& windows) {
  const window::Axis& height = windows.axes[1];
  // PyTorch's bytes differ from the exact ones only where a filter overshoots.
  const bool overshoots =
      problem.filter == algorithm::resampling_cubic || problem.filter == algorithm::resampling_lanczos;
  windows.width_first = height.outputs > height.inputs;
  if (is_u8_to_u8(problem) && problem.match == match_mode::torch && overshoots) {
    windows.rounding = window::ByteRounding::torch;
    windows.width_first = true;
  } else {
    // A post-op could magnify the error of fixed point, and other cubics could overflow it.
    const bool is_tame =
        problem.filter != algorithm::resampling_cubic || (problem.cubic_a >= -1 && problem.cubic_a <= 0);
    if (!is_tame || !problem.attributes.post_ops.empty() || !fits_fixed_point(windows)) return;
  }
  windows.reduction = window::Reduction::fixed_sum;
}

/// Whether each output is the mean of two inputs of its own.
bool halves(const window::Axis& axis) {
  if (axis.period.outputs != 1 || axis.period.inputs != 2 || axis.inputs != 2 * axis.outputs) return false;
  return std::ranges::all_of(std::array{int64_t{0}, axis.outputs / 2, axis.outputs - 1}, [&](int64_t o) {
    const window::Table table = axis.table({o, 1});
    return table.first[0] == 2 * o && table.count[0] == 2 && table.weight(0, 0) == 0.5;
  });
}

/// Turns an exact halving of integers into a mean. Both forms give the same result, and a mean has
/// narrower lanes or no weights to load.
void halve_as_mean(window::Problem& windows, Isa isa) {
  const data_type type = windows.from.type;
  const bool gains = type == data_type::u8 ? windows.reduction == window::Reduction::fixed_sum
                                           : type == data_type::u16 || type == data_type::s16;
  if (!gains || !traits(isa).specialises || windows.to.type != type ||
      windows.rounding != window::ByteRounding::nearest || !windows.attributes.post_ops.empty() ||
      !std::ranges::all_of(windows.axes, [](const auto& axis) { return axis.is_identity || halves(axis); }))
    return;
  windows.reduction = window::Reduction::sum;
  windows.width_first.reset();
  windows.largest_divisor = 1;
  for (window::Axis& axis : windows.axes) {
    axis = window::blocks(axis.inputs / axis.outputs, axis.outputs);
    windows.largest_divisor *= axis.ratio();
  }
}

/// A copy only moves bits, so channels of 8 or 16 bits are treated as 32-bit words where sizes and strides
/// allow.
void join_channels(window::Problem& windows) {
  const int64_t per_word = 4 / size_of(windows.from.type);
  const auto has_words = [&](const TensorDesc& desc) {
    bool fits = desc.strides[1] == 1 && desc.dims[1] % per_word == 0 && desc.offset % per_word == 0;
    for (int axis = 0; axis < desc.rank; ++axis) fits &= axis == 1 || desc.strides[axis] % per_word == 0;
    return fits;
  };
  if (per_word < 2 || windows.from.type != windows.to.type || !windows.attributes.post_ops.empty() ||
      !has_words(windows.from) || !has_words(windows.to))
    return;
  for (TensorDesc* desc : {&windows.from, &windows.to}) {
    desc->type = data_type::s32;
    desc->offset /= per_word;
    for (int axis = 0; axis < desc->rank; ++axis) (axis == 1 ? desc->dims : desc->strides)[axis] /= per_word;
  }
}

}  // namespace

window::Problem as_windows(const Problem& problem, Isa isa) {
  window::Problem windows;
  windows.backward = problem.propagation == prop_kind::backward_data;
  windows.from = windows.backward ? problem.dst : problem.src;
  windows.to = windows.backward ? problem.src : problem.dst;
  windows.attributes = problem.attributes;
  for (int axis = 0; axis < 3; ++axis) {
    windows.axes[axis] = windows.backward ? adjoint(make_axis(problem, axis)) : make_axis(problem, axis);
  }
  for (int stored = 2; stored < problem.src.rank && problem.has_box(); ++stored) {
    const window::Range inputs_read = input_range(problem, stored + 3 - problem.src.rank);
    windows.from.dims[stored] = inputs_read.size;
    windows.from.offset += inputs_read.begin * problem.src.strides[stored];
  }
  const bool keeps_size = std::ranges::all_of(windows.axes, &window::Axis::is_identity);
  const bool is_nearest = problem.filter == algorithm::resampling_nearest && !windows.backward;
  // Pillow premultiplies and divides again even for a mere crop, which rounds the colours.
  if (problem.alpha && !is_nearest && (!keeps_size || (problem.has_box() && has_pillows_passes(problem))))
    premultiply(problem, windows);
  const bool recodes = windows.recoding != window::Recoding::none;
  if (keeps_size || is_nearest) {
    windows.reduction = window::Reduction::copy;
    if (!recodes) join_channels(windows);
  } else if (has_pillows_passes(problem)) {
    follow_pillow(problem, windows);
  } else if (!recodes) {
    if (size_of(problem.src.type) == 1 && size_of(problem.dst.type) == 1) settle_bytes(problem, windows);
    halve_as_mean(windows, isa);
  }
  drop_unit_axes(windows);
  return windows;
}

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  return window::candidates(rank_kernels(as_windows(problem, cpu.isa), cpu));
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  return kernel_name(as_windows(problem, plan.isa), plan);
}

std::string describe_work(const Problem& problem, const Plan& plan) {
  return describe_work(as_windows(problem, plan.isa), plan);
}

}  // namespace stridewise::impl::resampling
