#include "convolution/blocked.hpp"

#include "convolution/kernels/thin.hpp"
#include "convolution/staging.hpp"
#include "tensor/blocks.hpp"
#include "tensor/copy.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Points the destination at `view`, and the operand of each sum post-op with it. Returns whether there is a
/// sum post-op.
bool redirect(Epilogue& epilogue, const View& view) {
  bool sums = false;
  epilogue.dst = view;
  for (Step& step : epilogue.steps) {
    if (step.kind != PostOp::Kind::sum) continue;
    step.operand = {view.data, step.operand.type, view.strides};
    sums = true;
  }
  return sums;
}

/// Visits each channel block of the box, or the whole box if the tensor is not blocked.
void for_each_part(const BlockedView& tensor, const Box& box, const auto& visit) {
  tensor.block == 1 ? visit(tensor.view, box) : tensor.for_each_block(box, visit);
}

void gather(Isa isa, const View& staged, const BlockedView& blocked, const Box& box) {
  for_each_part(blocked, box, [&](const View& own, const Box& part) {
    copy(isa, staged.from(part.begin), own.from(part.begin), part.size);
  });
}

}  // namespace

bool takes_blocks(const Problem& problem, const Plan& plan, void* Arguments::* tensor) {
  const bool reads_only_input_box = plan.scheme == Scheme::direct || plan.scheme == Scheme::narrow ||
                                    plan.scheme == Scheme::depthwise || is_winograd(plan.scheme);
  if (problem.padding != padding_mode::zeros || !reads_only_input_box ||
      (tensor != &Arguments::src && tensor != &Arguments::dst))
    return false;
  // Phases and the parts of a weight gradient would each stage the same source again.
  if (is_weight_gradient(problem) ||
      (Orientation(problem).is_transposed_conv && problem.stride != Spatial{1, 1, 1}))
    return works_block_by_block(problem, plan) && has_even_blocks(problem.dst);
  const TensorDesc& desc = tensor == &Arguments::src ? problem.src : problem.dst;
  return desc.channel_block > 1 && (&desc == &problem.input() || desc.dims[1] % desc.channel_block == 0);
}

bool works_block_by_block(const Problem& problem, const Plan& plan) {
  const int64_t block = problem.src.channel_block, channels = problem.src.dims[1];
  return plan.scheme == Scheme::depthwise && block > 1 && problem.dst.channel_block == block &&
         block % lanes_of(plan.isa, plan.arithmetic) == 0 && problem.dst.dims[1] == channels &&
         forward_correlation(problem).groups == channels;
}

bool reads_narrow_types(const Correlation& c, const Plan& plan) {
  return plan.scheme == Scheme::depthwise && slides_on_narrow_types(plan.isa) && c.inputs * c.outputs == 1;
}

bool stages_planes(const Problem& problem, const Correlation& c, const Plan& plan) {
  const data_type type = problem.src.type;
  return reads_narrow_types(c, plan) && !plan.by_pixel && c.has_planes && size_of(type) < 4 &&
         problem.dst.type == type && problem.padding == padding_mode::zeros &&
         !Orientation(problem).is_transposed_conv;
}

void run_on_blocks(const Problem& problem, Task task, const Box& box, Epilogue epilogue, const BoxJob& job) {
  const Isa isa = task.plan.isa;
  const Correlation& c = task.correlation;
  const BlockedView source{task.source, problem.input().channel_block},
      dst{epilogue.dst, problem.output().channel_block};
  if (works_block_by_block(problem, task.plan)) {
    return dst.for_each_block(box, [&](const View& own, const Box& part) {
      task.source = source.around(part.begin[kChannel]);
      redirect(epilogue, own);
      job(task, part, epilogue);
    });
  }
  Scratch scratch;
  const bool are_planes = source.block == 1 && dst.block == 1;
  if (source.block > 1 || are_planes) {
    const Box in_box = are_planes ? task.with_whole_rows(c.clipped_input_box(box)) : c.clipped_input_box(box);
    // One group alone must not look denser than it is among the others, since that sets a sum's rounding.
    const int64_t pitch = in_box.size[kChannel] * (c.groups > 1 && in_box.size[kChannel] == c.inputs ? 2 : 1);
    task.source = take_pixels(scratch, source.view.type, in_box.size, pitch).placed_at(in_box.begin);
    gather(isa, task.source, source, in_box);
  }
  if (dst.block == 1 && !are_planes) return job(task, box, std::move(epilogue));
  const View staged =
      take_pixels(scratch, dst.view.type, box.size, spread_pitch(box.size[kChannel])).placed_at(box.begin);
  if (redirect(epilogue, staged)) gather(isa, staged, dst, box);
  job(task, box, std::move(epilogue));
  for_each_part(dst, box, [&](const View& own, const Box& part) {
    copy(isa, own.from(part.begin), staged.from(part.begin), part.size);
  });
}

}  // namespace stridewise::impl::convolution
