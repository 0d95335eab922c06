// Dispatch from a problem of any family (reorder, eltwise, resampling, ...) to that family's validation,
// planner and operation. Types are erased here, so that the code above is written once.
#pragma once

#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "convolution/plan.hpp"
#include "convolution/policy.hpp"
#include "pooling/plan.hpp"
#include "reorder/plan.hpp"
#include "resampling/plan.hpp"
#include "separable/plan.hpp"
#include "stridewise/attributes.hpp"
#include "tensor/operation.hpp"

namespace stridewise::impl {

/// Cache blobs store a family as its index here plus 1, so new ones go at the end.
using AnyProblem = std::variant<reorder::Problem, eltwise::Problem, resampling::Problem, pooling::Problem,
                                convolution::Problem, separable::Problem>;
using AnyPlan = std::variant<eltwise::Plan, window::Plan, convolution::Plan>;

template <class Problem>
using PlanOf = typename decltype(candidates(std::declval<Problem>(), Cpu{}))::value_type;

/// Where a tensor's address goes in `Arguments`.
struct ArgumentPlace {
  /// Null for a post-op's operand.
  void* Arguments::* member = nullptr;
  int post_op = 0;

  void*& in(Arguments& arguments) const {
    return member != nullptr ? arguments.*member : arguments.post_op[post_op];
  }
};

/// One argument that a call must have.
struct Slot {
  int arg;
  ArgumentPlace place;
  bool written;
  TensorDesc desc;
};

/// Such as "DNNL_ARG_DIFF_SRC".
std::string argument_name(int arg);

primitive_kind kind_of(const AnyProblem& problem);
/// `undef` for a reorder.
prop_kind propagation_of(const AnyProblem& problem);
const Attributes& attributes_of(const AnyProblem& problem);
Isa isa_of(const AnyPlan& plan);

/// `cpu` restricted to `isa`, without the extensions that kernels for `isa` cannot use.
Cpu limited(Cpu cpu, Isa isa);

void validate(AnyProblem& problem);

// The rest take valid problems, in any layout.

/// Every plan for `cpu.isa` that the policy allows, the most promising first.
std::vector<AnyPlan> plans_for(const AnyProblem& problem, const Cpu& cpu, convolution::Policy policy);

/// The layout of the weights that a plan needs. No other slot differs between two plans.
TensorDesc weights_for(const AnyProblem& problem, const AnyPlan& plan);

std::vector<Slot> slots_for(const AnyProblem& problem, const AnyPlan& plan);

/// "<kernel>:<isa>".
std::string implementation_name(const AnyProblem& problem, const AnyPlan& plan);

/// The cost model's counts, for the verbose log. Empty for reorder and eltwise.
std::string work_of(const AnyProblem& problem, const AnyPlan& plan);

/// The operation takes the address of each slot's first element: the caller applies offsets.
std::unique_ptr<Operation> operation_for(const AnyProblem& problem, const AnyPlan& plan);

}  // namespace stridewise::impl
