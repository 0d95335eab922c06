#include "api/dispatch.hpp"

#include <algorithm>

#include "api/staging.hpp"
#include "convolution/blocked.hpp"
#include "convolution/operation.hpp"
#include "eltwise/operation.hpp"
#include "pooling/operation.hpp"
#include "reorder/operation.hpp"
#include "resampling/operation.hpp"
#include "tensor/blocks.hpp"
#include "tensor/derived.hpp"
#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl {
namespace {

template <class Problem, class Family>
constexpr bool kIs = std::is_same_v<std::remove_cvref_t<Problem>, Family>;

template <class Problem>
prop_kind propagation(const Problem& problem) {
  if constexpr (kIs<Problem, reorder::Problem>) {
    return prop_kind::undef;
  } else {
    return problem.propagation;
  }
}

/// Calls visit(desc, arg, place, written) for each tensor that the problem has. `arg` is DNNL_ARG_UNDEF for
/// one that only gives sizes.
template <class Problem, class Visit>
void for_each_tensor(Problem& problem, Visit&& visit) {
  const prop_kind prop = propagation(problem);
  const bool forward = is_forward(prop) || prop == prop_kind::undef;
  const bool of_data = prop == prop_kind::backward_data;
  const bool of_bias = prop == prop_kind::backward_bias;
  visit(problem.src,
        of_bias   ? DNNL_ARG_UNDEF
        : of_data ? DNNL_ARG_DIFF_SRC
                  : DNNL_ARG_SRC,
        ArgumentPlace{&Arguments::src}, of_data);
  visit(problem.dst, forward ? DNNL_ARG_DST : DNNL_ARG_DIFF_DST, ArgumentPlace{&Arguments::dst}, forward);
  if constexpr (kIs<Problem, convolution::Problem>) {
    const bool read = forward || of_data;
    visit(problem.weights,
          of_bias ? DNNL_ARG_UNDEF
          : read  ? DNNL_ARG_WEIGHTS
                  : DNNL_ARG_DIFF_WEIGHTS,
          ArgumentPlace{&Arguments::weights}, !read);
    if (problem.bias.present())
      visit(problem.bias, read ? DNNL_ARG_BIAS : DNNL_ARG_DIFF_BIAS, ArgumentPlace{&Arguments::bias}, !read);
  }
  if constexpr (kIs<Problem, pooling::Problem>) {
    if (problem.workspace.present())
      visit(problem.workspace, DNNL_ARG_WORKSPACE, ArgumentPlace{&Arguments::workspace}, forward);
  }
  if constexpr (kIs<Problem, eltwise::Problem>) {
    if (of_data)
      visit(problem.data, problem.data_is_dst() ? DNNL_ARG_DST : DNNL_ARG_SRC,
            ArgumentPlace{&Arguments::workspace}, false);
  }
  for (int i = 0; auto& op : problem.attributes.post_ops) {
    const int operand = op.kind == PostOp::Kind::prelu ? DNNL_ARG_WEIGHTS : DNNL_ARG_SRC_1;
    if (op.operand.present())
      visit(op.operand, DNNL_ARG_ATTR_MULTIPLE_POST_OP(i) | operand, ArgumentPlace{nullptr, i}, false);
    ++i;
  }
}

/// Changes a descriptor to a layout that the problem's family supports; `build` stages the difference. Sizes
/// of 0 become 1, because an empty problem still needs a plan and planners assume that there are elements.
template <class Problem>
void lower(TensorDesc& desc) {
  constexpr bool kTakesBlocks = kIs<Problem, reorder::Problem> || kIs<Problem, eltwise::Problem>;
  desc.offset = 0;
  if (is_empty(desc)) {
    std::replace(desc.dims.begin(), desc.dims.begin() + desc.rank, 0, 1);
    desc = dense_desc(desc, channels_last_order(desc.rank));
  } else if (desc.has_other_blocks()) {
    desc = unblocked(desc);
  } else if (desc.blocked() && !kTakesBlocks) {
    desc = dense_desc(desc, channels_last_order(desc.rank));
  } else if (desc.format == Format::packed && kTakesBlocks) {
    desc = dense_desc(desc, row_major_order());
  }
}

/// Where channels are independent, nChw8c is the same memory as nhwc with a batch of N * C / 8 and 8
/// channels. Describing it so avoids a copy.
template <class Problem>
void take_blocks_as_images(Problem& problem) {
  if constexpr (kIs<Problem, pooling::Problem> || kIs<Problem, resampling::Problem> ||
                kIs<Problem, separable::Problem>) {
    const int64_t block = problem.src.channel_block;
    bool suits = block > 1 && !is_empty(problem.src);
    if constexpr (kIs<Problem, resampling::Problem>) suits = suits && !problem.alpha;
    for_each_tensor(problem, [&](const TensorDesc& desc, int, ArgumentPlace place, bool) {
      suits = suits && place.member != nullptr && desc.channel_block == block && has_even_blocks(desc);
    });
    if (suits)
      for_each_tensor(problem,
                      [](TensorDesc& desc, int, ArgumentPlace, bool) { desc = blocks_as_images(desc); });
  }
}

template <class Problem>
Problem lowered(Problem problem) {
  take_blocks_as_images(problem);
  for_each_tensor(problem, [](TensorDesc& desc, int, ArgumentPlace, bool) { lower<Problem>(desc); });
  return problem;
}

/// Calls function(problem, plan) with their own types.
template <class Function>
auto unwrap(const AnyProblem& problem, const AnyPlan& plan, Function&& function) {
  return std::visit(
      [&]<class Problem>(const Problem& p) { return function(p, std::get<PlanOf<Problem>>(plan)); }, problem);
}

void add_quantisation_slots(std::vector<Slot>& slots, const Attributes& attributes) {
  const auto add = [&](int kind, int of, int mask, void* Arguments::* member) {
    if (mask == kNoMask) return;
    const int64_t count = masked_count(std::ranges::find(slots, of, &Slot::arg)->desc, mask);
    const TensorDesc shape =
        shape_of({&count, 1}, kind == DNNL_ARG_ATTR_SCALES ? data_type::f32 : data_type::s32);
    slots.push_back({kind | of, {member}, false, dense_desc(shape, row_major_order())});
  };
  add(DNNL_ARG_ATTR_SCALES, DNNL_ARG_SRC, attributes.src_scales, &Arguments::src_scales);
  add(DNNL_ARG_ATTR_SCALES, DNNL_ARG_WEIGHTS, attributes.weights_scales, &Arguments::weights_scales);
  add(DNNL_ARG_ATTR_SCALES, DNNL_ARG_DST, attributes.dst_scales, &Arguments::dst_scales);
  add(DNNL_ARG_ATTR_ZERO_POINTS, DNNL_ARG_SRC, attributes.src_zero_points, &Arguments::src_zero_points);
  add(DNNL_ARG_ATTR_ZERO_POINTS, DNNL_ARG_DST, attributes.dst_zero_points, &Arguments::dst_zero_points);
}

/// The family's operation, with copies around it for the tensors that `lower` changes.
template <class Problem>
std::unique_ptr<Operation> build(const Problem& problem, const PlanOf<Problem>& plan) {
  const Attributes& attributes = problem.attributes;
  if constexpr (kIs<Problem, reorder::Problem>) {
    const bool just_moves = attributes.post_ops.empty() &&
                            std::max({attributes.src_scales, attributes.dst_scales,
                                      attributes.src_zero_points, attributes.dst_zero_points}) == kNoMask;
    if (just_moves && can_move(problem.dst, problem.src))
      return make_move(plan.isa, problem.dst, problem.src);
  }
  const bool sums = std::ranges::count(attributes.post_ops, PostOp::Kind::sum, &PostOp::kind) > 0;
  Problem inner = problem;
  take_blocks_as_images(inner);
  std::vector<StagedArgument> stages;
  for_each_tensor(inner, [&](TensorDesc& desc, int arg, ArgumentPlace place, bool written) {
    const TensorDesc outer = desc;
    if constexpr (kIs<Problem, convolution::Problem>) {
      if (convolution::takes_blocks(problem, plan, place.member)) return void(desc.offset = 0);
    }
    lower<Problem>(desc);
    if (arg == DNNL_ARG_UNDEF || (desc.format == outer.format && desc.blocked() == outer.blocked())) return;
    StagedArgument& stage =
        stages.emplace_back(place, span_bytes(outer.has_other_blocks() ? with_padding(outer) : desc));
    if (!written || sums) stage.load = make_move(plan.isa, desc, outer);
    if (written) stage.store = make_move(plan.isa, outer, desc);
  });
  return staged(make_operation(inner, plan), std::move(stages));
}

}  // namespace

std::string argument_name(int arg) {
  if (const int post_op = arg / DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE; post_op > 0) {
    return concat("DNNL_ARG_ATTR_MULTIPLE_POST_OP(", post_op - 1, ") | ",
                  argument_name(arg % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE));
  }
#define SW_NAME(name) \
  if (arg == (name)) return #name
  SW_NAME(DNNL_ARG_SRC);
  SW_NAME(DNNL_ARG_SRC_1);
  SW_NAME(DNNL_ARG_DST);
  SW_NAME(DNNL_ARG_WEIGHTS);
  SW_NAME(DNNL_ARG_BIAS);
  SW_NAME(DNNL_ARG_WORKSPACE);
  SW_NAME(DNNL_ARG_DIFF_SRC);
  SW_NAME(DNNL_ARG_DIFF_DST);
  SW_NAME(DNNL_ARG_DIFF_WEIGHTS);
  SW_NAME(DNNL_ARG_DIFF_BIAS);
#undef SW_NAME
  if (arg > 0 && (arg & DNNL_ARG_ATTR_SCALES) != 0) {
    return "DNNL_ARG_ATTR_SCALES | " + argument_name(arg - DNNL_ARG_ATTR_SCALES);
  }
  if (arg > 0 && (arg & DNNL_ARG_ATTR_ZERO_POINTS) != 0) {
    return "DNNL_ARG_ATTR_ZERO_POINTS | " + argument_name(arg - DNNL_ARG_ATTR_ZERO_POINTS);
  }
  return std::to_string(arg);
}

primitive_kind kind_of(const AnyProblem& problem) {
  using enum primitive_kind;
  const auto* conv = std::get_if<impl::convolution::Problem>(&problem);
  if (conv != nullptr && conv->deconvolution) return deconvolution;
  return std::array{reorder, eltwise, resampling, pooling, convolution, separable}[problem.index()];
}

prop_kind propagation_of(const AnyProblem& problem) {
  return std::visit([](const auto& p) { return propagation(p); }, problem);
}

const Attributes& attributes_of(const AnyProblem& problem) {
  return std::visit([](const auto& p) -> const Attributes& { return p.attributes; }, problem);
}

Isa isa_of(const AnyPlan& plan) {
  return std::visit([](const auto& p) { return p.isa; }, plan);
}

Cpu limited(Cpu cpu, Isa isa) {
  cpu.isa = isa;
  if (!traits(isa).may_have_extras) cpu.vnni = cpu.bf16 = cpu.fast_bf16 = false;
  cpu.avx_vnni &= isa == Isa::avx2;
  return cpu;
}

void validate(AnyProblem& problem) {
  std::visit(
      [](auto& p) {
        validate(p);
        for_each_tensor(p, [](const TensorDesc& desc, int, ArgumentPlace, bool) { check_packing(desc); });
      },
      problem);
}

std::vector<AnyPlan> plans_for(const AnyProblem& problem, const Cpu& cpu, convolution::Policy policy) {
  return std::visit(
      [&]<class Problem>(const Problem& p) {
        Problem planned = lowered(p);
        if constexpr (kIs<Problem, convolution::Problem>) planned.method = method_under(policy, p.method);
        const auto plans = candidates(planned, cpu);
        return std::vector<AnyPlan>(plans.begin(), plans.end());
      },
      problem);
}

TensorDesc weights_for(const AnyProblem& problem, const AnyPlan& plan) {
  const auto* conv = std::get_if<convolution::Problem>(&problem);
  if (conv == nullptr) return {};
  if (conv->weights.format != Format::any) return conv->weights;
  TensorDesc weights = weights_desc(lowered(*conv), std::get<convolution::Plan>(plan));
  validate(weights, "weights");
  return weights;
}

std::vector<Slot> slots_for(const AnyProblem& problem, const AnyPlan& plan) {
  std::vector<Slot> slots;
  slots.reserve(4);
  std::visit(
      [&](const auto& p) {
        for_each_tensor(p, [&](const TensorDesc& desc, int arg, ArgumentPlace place, bool written) {
          if (arg == DNNL_ARG_UNDEF) return;
          slots.push_back(
              {arg, place, written, desc.format == Format::any ? weights_for(problem, plan) : desc});
        });
      },
      problem);
  add_quantisation_slots(slots, attributes_of(problem));
  return slots;
}

std::string implementation_name(const AnyProblem& problem, const AnyPlan& plan) {
  return unwrap(problem, plan, [](const auto& p, const auto& q) {
    return kernel_name(lowered(p), q) + ":" + name_of(q.isa);
  });
}

std::string work_of(const AnyProblem& problem, const AnyPlan& plan) {
  return unwrap(problem, plan, [](const auto& p, const auto& q) -> std::string {
    if constexpr (kIs<decltype(q), window::Plan> || kIs<decltype(q), convolution::Plan>)
      return describe_work(lowered(p), q);
    return "";
  });
}

std::unique_ptr<Operation> operation_for(const AnyProblem& problem, const AnyPlan& plan) {
  if (std::visit([](const auto& p) { return is_empty(p.dst); }, problem)) {
    return make_clear(isa_of(plan), slots_for(problem, plan));
  }
  return unwrap(problem, plan, [](const auto& p, const auto& q) { return build(p, q); });
}

}  // namespace stridewise::impl
