// The primitive descriptors' constructors, each of which turns its arguments into a problem.
#include <algorithm>

#include "api/plan_store.hpp"
#include "stridewise/stridewise.hpp"
#include "tensor/names.hpp"
#include "tensor/spatial.hpp"

namespace stridewise {
namespace {

using impl::object_of;
using impl::refuse;
using impl::Spatial;
using impl::tensor_of;

/// A problem with the fields that all families have.
template <class Problem>
Problem problem_of(const memory::desc& src, const memory::desc& dst) {
  Problem problem;
  problem.src = tensor_of(src);
  problem.dst = tensor_of(dst);
  return problem;
}

/// Lets `complete` fill in the rest of the problem, and points `pd` at its default plan.
template <class Problem, class Complete>
void plan(primitive_desc& pd, const engine& eng, Problem problem, const primitive_attr& attr,
          bool allow_empty, Complete&& complete) {
  // These two raise on a bad environment variable, which `allow_empty` must not hide.
  const impl::convolution::Policy policy = impl::convolution::current_policy();
  impl::plan_store_version();
  impl::attempt(allow_empty, [&] {
    object_of(eng, "engine");
    const impl::PrimitiveAttr& given = object_of(attr, "attr");
    problem.attributes = given.attributes;
    complete(problem);
    impl::AnyProblem request = std::move(problem);
    impl::validate(request);
    const impl::Cpu cpu = impl::host_cpu();
    std::optional<impl::Choice> choice = impl::stored_or_tuned(request, cpu, policy);
    if (!choice) choice = {impl::plans_for(request, cpu, policy).front()};
    pd.reset(
        std::make_shared<impl::PrimitiveDesc>(std::move(request), *choice, cpu, policy, given.modes).get());
  });
}

prop_kind forward_only(prop_kind prop) {
  if (!impl::is_forward(prop)) {
    refuse("prop_kind: got ", impl::name_of(prop), "; expected forward_training or forward_inference");
  }
  return prop;
}

/// Takes what a backward problem needs from its hint, if there is one.
template <class Problem>
void follow_hint(Problem& problem, const primitive_desc& hint) {
  if (!hint) return;
  const auto* forward = std::get_if<Problem>(&hint.get()->problem);
  if (forward == nullptr || !impl::is_forward(forward->propagation)) {
    refuse("hint: got another primitive's descriptor; expected that of the forward pass");
  }
  follow(problem, *forward);
}

/// As in oneDNN, values after those of the spatial axes are ignored.
void set_spatial(Spatial& field, const memory::dims& values, int rank, const char* name) {
  if (rank < 3 || rank > 5) return;
  if (std::ssize(values) < rank - 2 || std::ssize(values) > impl::kMaxRank) {
    refuse(name, ": got ", impl::describe(values), "; expected ", rank - 2, " values, one per spatial axis");
  }
  std::copy_n(values.begin(), rank - 2, field.end() - (rank - 2));
}

template <class Problem>
void set_window(Problem& problem, const memory::dims& strides, const memory::dims& padding_l,
                const memory::dims& padding_r) {
  const int rank = problem.src.rank;
  set_spatial(problem.stride, strides, rank, "strides");
  set_spatial(problem.pad_before, padding_l, rank, "padding_l");
  set_spatial(problem.pad_after, padding_r, rank, "padding_r");
}

/// No dilations means dense.
template <class Problem>
void set_dilations(Problem& problem, const memory::dims& dilations) {
  Spatial gaps{};
  if (!dilations.empty()) set_spatial(gaps, dilations, problem.src.rank, "dilation");
  // Unsigned, so that INT64_MAX wraps without undefined behaviour and validation can report it.
  for (int i = 0; i < 3; ++i) problem.tap_step[i] = static_cast<int64_t>(static_cast<uint64_t>(gaps[i]) + 1);
}

impl::eltwise::Problem eltwise_of(algorithm alg, const memory::desc& src, const memory::desc& dst,
                                  float alpha, float beta) {
  auto problem = problem_of<impl::eltwise::Problem>(src, dst);
  problem.function = alg;
  problem.alpha = alpha;
  problem.beta = beta;
  return problem;
}

impl::resampling::Problem resampling_of(algorithm alg, const memory::desc& src, const memory::desc& dst) {
  auto problem = problem_of<impl::resampling::Problem>(src, dst);
  problem.filter = alg;
  return problem;
}

impl::pooling::Problem adaptive_pooling_of(algorithm alg, const memory::desc& src, const memory::desc& dst) {
  auto problem = problem_of<impl::pooling::Problem>(src, dst);
  problem.reduction = alg;
  problem.adaptive = true;
  return problem;
}

impl::pooling::Problem pooling_of(algorithm alg, const memory::desc& src, const memory::desc& dst,
                                  const memory::dims& strides, const memory::dims& kernel,
                                  const memory::dims& dilation, const memory::dims& padding_l,
                                  const memory::dims& padding_r) {
  impl::pooling::Problem problem = adaptive_pooling_of(alg, src, dst);
  problem.adaptive = false;
  set_spatial(problem.kernel, kernel, problem.src.rank, "kernel");
  set_window(problem, strides, padding_l, padding_r);
  set_dilations(problem, dilation);
  return problem;
}

template <class Options>
auto forward_with(prop_kind prop, const Options& options) {
  return [prop, &options](auto& problem) {
    problem.propagation = forward_only(prop);
    set_options(problem, options);
  };
}

auto backward_from(const primitive_desc& hint) {
  return [&hint](auto& problem) {
    problem.propagation = prop_kind::backward_data;
    follow_hint(problem, hint);
  };
}

}  // namespace

reorder::primitive_desc::primitive_desc(const engine& src_engine, const memory::desc& src,
                                        const engine& dst_engine, const memory::desc& dst,
                                        const primitive_attr& attr, bool allow_empty) {
  plan(*this, src_engine, problem_of<impl::reorder::Problem>(src, dst), attr, allow_empty,
       [&](auto&) { object_of(dst_engine, "dst_engine"); });
}

eltwise_forward::primitive_desc::primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst, float alpha,
                                                float beta, const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, eltwise_of(alg, src, dst, alpha, beta), attr, allow_empty,
       [&](auto& problem) { problem.propagation = forward_only(prop); });
}

eltwise_backward::primitive_desc::primitive_desc(const engine& eng, algorithm alg,
                                                 const memory::desc& diff_src, const memory::desc& diff_dst,
                                                 const memory::desc& data, float alpha, float beta,
                                                 const eltwise_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty) {
  auto start = eltwise_of(alg, diff_src, diff_dst, alpha, beta);
  start.data = tensor_of(data);
  plan(*this, eng, std::move(start), attr, allow_empty, backward_from(hint));
}

resampling_forward::primitive_desc::primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                                                   const memory::desc& src, const memory::desc& dst,
                                                   const resampling_options& options,
                                                   const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, resampling_of(alg, src, dst), attr, allow_empty, forward_with(prop, options));
}

resampling_forward::primitive_desc::primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                                                   const stable::list<float>& factors,
                                                   const memory::desc& src, const memory::desc& dst,
                                                   const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, resampling_of(alg, src, dst), attr, allow_empty, [&](auto& problem) {
    problem.propagation = forward_only(prop);
    set_factors(problem, factors);
  });
}

resampling_backward::primitive_desc::primitive_desc(const engine& eng, algorithm alg,
                                                    const memory::desc& diff_src,
                                                    const memory::desc& diff_dst,
                                                    const resampling_forward::primitive_desc& hint,
                                                    const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, resampling_of(alg, diff_src, diff_dst), attr, allow_empty, backward_from(hint));
}

pooling_forward::primitive_desc::primitive_desc(
    const engine& eng, prop_kind prop, algorithm alg, const memory::desc& src, const memory::desc& dst,
    const memory::dims_in& strides, const memory::dims_in& kernel, const memory::dims_in& dilation,
    const memory::dims_in& padding_l, const memory::dims_in& padding_r, const pooling_options& options,
    const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, pooling_of(alg, src, dst, strides, kernel, dilation, padding_l, padding_r), attr,
       allow_empty, forward_with(prop, options));
}

pooling_forward::primitive_desc::primitive_desc(const engine& eng, prop_kind prop, algorithm alg,
                                                const memory::desc& src, const memory::desc& dst,
                                                const pooling_options& options, const primitive_attr& attr,
                                                bool allow_empty) {
  plan(*this, eng, adaptive_pooling_of(alg, src, dst), attr, allow_empty, forward_with(prop, options));
}

pooling_backward::primitive_desc::primitive_desc(
    const engine& eng, algorithm alg, const memory::desc& diff_src, const memory::desc& diff_dst,
    const memory::dims_in& strides, const memory::dims_in& kernel, const memory::dims_in& dilation,
    const memory::dims_in& padding_l, const memory::dims_in& padding_r,
    const pooling_forward::primitive_desc& hint, const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, pooling_of(alg, diff_src, diff_dst, strides, kernel, dilation, padding_l, padding_r), attr,
       allow_empty, backward_from(hint));
}

pooling_backward::primitive_desc::primitive_desc(const engine& eng, algorithm alg,
                                                 const memory::desc& diff_src, const memory::desc& diff_dst,
                                                 const pooling_forward::primitive_desc& hint,
                                                 const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, adaptive_pooling_of(alg, diff_src, diff_dst), attr, allow_empty, backward_from(hint));
}

separable_forward::primitive_desc::primitive_desc(const engine& eng, prop_kind prop, const memory::desc& src,
                                                  const memory::desc& dst,
                                                  const stable::list<stable::list<double>>& kernels,
                                                  const memory::dims_in& strides,
                                                  const memory::dims_in& padding_l,
                                                  const memory::dims_in& padding_r, padding_mode padding,
                                                  const primitive_attr& attr, bool allow_empty) {
  plan(*this, eng, problem_of<impl::separable::Problem>(src, dst), attr, allow_empty, [&](auto& problem) {
    problem.propagation = prop;
    problem.padding = padding;
    set_kernels(problem, {kernels.begin(), kernels.end()});
    set_window(problem, strides, padding_l, padding_r);
  });
}

void impl::create(primitive_desc& pd, const engine& eng, prop_kind direction,
                  const ConvolutionRequest& request, bool allow_empty) {
  auto start = problem_of<convolution::Problem>(request.src, request.dst);
  set_window(start, request.strides, request.padding_l, request.padding_r);
  set_dilations(start, request.dilates);
  plan(pd, eng, std::move(start), request.attr, allow_empty, [&](convolution::Problem& problem) {
    problem.propagation = direction == prop_kind::forward ? forward_only(request.prop) : request.prop;
    if (direction == prop_kind::backward_weights && request.prop != direction &&
        request.prop != prop_kind::backward_bias) {
      refuse("prop_kind: got ", name_of(request.prop), "; expected backward_weights or backward_bias");
    }
    problem.deconvolution = request.kind == primitive_kind::deconvolution;
    problem.method = convolution::method_of(request.alg, problem.deconvolution);
    problem.weights = tensor_of(request.weights);
    problem.bias = tensor_of(request.bias);
    problem.padding = request.padding;
    if (request.hint != nullptr) follow_hint(problem, *request.hint);
  });
}

}  // namespace stridewise
