#include "convolution/abreast.hpp"

#include <numeric>

#include "convolution/row_lines.hpp"
#include "convolution/staging.hpp"
#include "convolution/thin.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

constexpr int64_t kLanes = lanes_of(Isa::avx512, Arithmetic::f32);

/// Pixels must follow each other, and so closely that no page between them could be unmapped.
View in_close_order(Scratch& scratch, Isa isa, const View& source, const Index& size) {
  constexpr int64_t kWidestPitch = 256;
  if (source.strides[kWidth] >= size[kChannel] && source.strides[kWidth] <= kWidestPitch) return source;
  Index room = size;
  room[kWidth] = std::max<int64_t>(room[kWidth], 1);
  const View dense = take_view(scratch, source.type, room, Order::channels_last);
  if (volume(size) > 0) copy(isa, dense, source, size);
  return dense;
}

/// Lets a lane multiply `element` of what was loaded by `weight`. A term of bytes may hold a word of them.
void add_to_lane(AbreastTerm& term, data_type type, int64_t lane, int32_t element, float weight) {
  if (size_of(type) == 1) {
    const uint32_t byte = static_cast<uint8_t>(static_cast<int32_t>(weight));
    term.selector[lane] = element / 4;
    term.weights[lane] |= byte << 8 * (element % 4);
    return;
  }
  term.weights[lane] = std::bit_cast<uint32_t>(weight);
  if (type == data_type::f16)
    term.selector[lane / 2] |= element << 16 * (lane % 2);
  else
    term.selector[lane] = type == data_type::bf16 ? element << 16 : element;
}

/// Row by row of the kernel, load by load, tap by tap, and input by input.
const AbreastTerm* list_terms(Scratch& scratch, const Task& task, const AbreastArgs& args, int64_t pitch,
                              int64_t pixels, int64_t taps_per_load) {
  const Correlation& c = task.correlation;
  std::array<int32_t, kLanes> output{}, first_input{};
  for (int64_t pixel = 0, lane = 0; pixel < pixels; ++pixel) {
    for (int64_t group = 0; group < c.groups; ++group) {
      for (int64_t own = 0; own < c.outputs; ++own, ++lane) {
        output[lane] = static_cast<int32_t>(group * c.outputs + own);
        first_input[lane] = static_cast<int32_t>(pixel * c.stride[2] * pitch + group * c.inputs);
      }
    }
  }
  const int64_t rows = c.kernel[0] * c.kernel[1], loads = args.last_load + 1;
  auto* const terms = scratch.take<AbreastTerm>(rows * loads * args.terms_in_load);
  std::fill_n(terms, rows * loads * args.terms_in_load, AbreastTerm{});
  const bool has_bytes = size_of(args.type) == 1;
  for_each_position({rows, loads, pixels * c.groups * c.outputs}, [&](const Spatial& at) {
    const auto [row, load, lane] = at;
    const int64_t first_tap = load * taps_per_load, taps = std::min(taps_per_load, c.kernel[2] - first_tap);
    const float* const weights = reinterpret_cast<const float*>(task.weights) +
                                 (row * c.inputs * c.kernel[2] + first_tap) * kLanes + output[lane];
    AbreastTerm* next = terms + (row * loads + load) * args.terms_in_load;
    for (int64_t tap = 0, word = -1; tap < taps; ++tap) {
      for (int64_t input = 0; input < c.inputs; ++input) {
        const auto element = static_cast<int32_t>(first_input[lane] + tap * c.step[2] * pitch + input);
        if (!has_bytes || element / 4 != word) ++next, word = element / 4;
        add_to_lane(next[-1], args.type, lane, element, weights[(input * c.kernel[2] + tap) * kLanes]);
      }
    }
  });
  return terms;
}

/// What a load of bytes reads where it lies in the padding.
const uint8_t* pixels_at_zero(Scratch& scratch, const int32_t* points, int64_t channels, int64_t pitch) {
  auto* const bytes = scratch.take<uint8_t>(abreast_reach(1));
  for (int64_t i = 0, own = 0; i < abreast_reach(1); ++i, own = own + 1 < pitch ? own + 1 : 0)
    bytes[i] = own < channels ? static_cast<uint8_t>(points[own]) : 0;
  return bytes;
}

}  // namespace

bool can_go_abreast(const Problem& problem, const Correlation& c, const Plan& plan) {
  const auto has_pixels = [](const TensorDesc& desc) {
    return !desc.blocked() && (desc.dims[1] == 1 || order_of(desc) == Order::channels_last);
  };
  const bool has_phases = Orientation(problem).is_transposed_conv && problem.stride != Spatial{1, 1, 1};
  return plan.scheme == Scheme::depthwise && plan.arithmetic == Arithmetic::f32 &&
         traits(plan.isa).has_masks && c.groups * std::max(c.inputs, c.outputs) <= kLanes &&
         !is_weight_gradient(problem) && !has_phases && !c.has_planes && has_pixels(problem.src) &&
         has_pixels(problem.dst);
}

int64_t pixels_abreast(const Correlation& c, int64_t src_step, int64_t element_bytes) {
  return std::min(kLanes / (c.groups * c.outputs),
                  (abreast_reach(element_bytes) - c.groups * c.inputs) / src_step + 1);
}

int64_t taps_in_load(const Correlation& c, int64_t pitch, int64_t pixels, int64_t element_bytes) {
  const int64_t spare =
      abreast_reach(element_bytes) - (pixels - 1) * c.stride[2] * pitch - c.groups * c.inputs;
  return std::min(spare / pitch / c.step[2] + 1, c.kernel[2]);
}

int64_t terms_of_taps(const Correlation& c, int64_t pitch, int64_t taps, int64_t element_bytes) {
  if (element_bytes > 1) return taps * c.inputs;
  // The most bytes of a word that lie before a group's first.
  const int64_t lead = 4 - std::gcd(std::gcd(pitch, c.groups > 1 ? c.inputs : 0), 4);
  const auto words = [&](int64_t count) {
    return ceil_div(lead + (count - 1) * c.step[2] * pitch + c.inputs, 4);
  };
  return std::min(words(taps), taps * words(1));
}

void sum_abreast(const Task& task, const Box& box, const OutputWriter& writer) {
  const Correlation& c = task.correlation;
  const int64_t inputs = c.groups * c.inputs, outputs = c.groups * c.outputs;
  Scratch scratch;
  const Box in_box = c.clipped_input_box(box);
  const View source =
      in_close_order(scratch, task.plan.isa, source_for(scratch, task, writer, in_box), in_box.size);
  const OutputWriter::OpenBox target = writer.open(scratch, box);
  const int64_t pitch = source.strides[kWidth], dst_pitch = target.view.strides[kWidth];
  const int64_t pixels =
      dst_pitch == outputs ? pixels_abreast(c, c.stride[2] * pitch, size_of(source.type)) : 1;
  const int64_t taps_per_load = taps_in_load(c, pitch, pixels, size_of(source.type));
  AbreastArgs args{};
  args.type = source.type;
  args.load_step = taps_per_load * c.step[2] * pitch, args.last_load = (c.kernel[2] - 1) / taps_per_load;
  args.terms_in_load = terms_of_taps(c, pitch, taps_per_load, size_of(source.type));
  args.terms_in_last =
      terms_of_taps(c, pitch, c.kernel[2] - args.last_load * taps_per_load, size_of(source.type));
  args.terms = list_terms(scratch, task, args, pitch, pixels, taps_per_load);
  args.span = ((pixels - 1) * c.stride[2] + (taps_per_load - 1) * c.step[2]) * pitch + inputs;
  // Under a single tap, rows that follow each other on both sides are one long row.
  const bool joins = has_one_to_one_pixels(c) && source.strides[kHeight] == box.size[kWidth] * pitch &&
                     target.view.strides[kHeight] == box.size[kWidth] * dst_pitch;
  const int64_t joined = joins ? box.size[kHeight] : 1, width = joined * box.size[kWidth];
  args.position = c.first_position(2, box, in_box) * pitch;
  args.src_length = in_box.size[kWidth] > 0 ? (joined * in_box.size[kWidth] - 1) * pitch + inputs : 0;
  args.vectors = ceil_div(width, pixels);
  args.src_step = pixels * c.stride[2] * pitch, args.dst_step = pixels * dst_pitch;
  args.lanes = static_cast<int>(pixels * outputs);
  args.last_lanes = static_cast<int>((width - (args.vectors - 1) * pixels) * outputs);
  if (const int32_t* const points = zero_points_for(task, writer, in_box))
    args.zeros = pixels_at_zero(scratch, points, inputs, pitch);
  args.fused = target.fused;
  const auto repeated = [&](const void* values) {
    return values ? repeat_channels(scratch, static_cast<const float*>(values), outputs, pixels, outputs)
                  : nullptr;
  };
  args.fused.bias = repeated(args.fused.bias);
  args.fused.scales = repeated(args.fused.scales), args.fused.shifts = repeated(args.fused.shifts);
  RowLines rows(scratch, c, box, in_box, source, {args.last_load + 1, args.load_step, args.terms_in_load});
  for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight] / joined}, [&](const Spatial& at) {
    const std::span<const ThinLine> lines = rows.next(at);
    const Index row{at[0], 0, at[1], at[2]};
    args.lines = lines.data(), args.line_count = std::ssize(lines);
    args.src = source.at({at[0], 0, 0, rows.top(at[2])});
    args.dst = target.view.at(row), args.fused.addend = target.fused_at(row).addend;
    abreast_kernel(task.plan.isa)(args);
  });
  writer.close(target);
}

}  // namespace stridewise::impl::convolution
