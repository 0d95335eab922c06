// What a primitive descriptor tells about itself.
#include <algorithm>

#include "api/describe.hpp"
#include "api/objects.hpp"
#include "tensor/spatial.hpp"

namespace stridewise {
namespace {

const impl::PrimitiveDesc& desc_of(const primitive_desc_base& pd) {
  return impl::object_of(pd, "primitive_desc");
}

/// Null if the descriptor is of another family.
template <class Problem>
const Problem* problem_in(const primitive_desc_base& pd) {
  return std::get_if<Problem>(&desc_of(pd).problem);
}

/// The spatial values that `field` picks from a problem with a window.
template <class Field>
memory::dims window_values(const primitive_desc_base& pd, Field&& field) {
  const auto values = [&](const auto& problem) {
    const impl::Spatial all = field(problem);
    return memory::dims(all.end() - (problem.src.rank - 2), all.end());
  };
  if (const auto* problem = problem_in<impl::convolution::Problem>(pd)) return values(*problem);
  if (const auto* problem = problem_in<impl::separable::Problem>(pd)) return values(*problem);
  const auto* problem = problem_in<impl::pooling::Problem>(pd);
  return problem != nullptr && !problem->adaptive ? values(*problem) : memory::dims();
}

int argument_for(query what, int index) {
  if (what == query::exec_arg_md) return index;
  if (index == 1 && what == query::weights_md) return DNNL_ARG_BIAS;
  if (index == 1 && what == query::diff_weights_md) return DNNL_ARG_DIFF_BIAS;
  if (what < query::src_md || what > query::scratchpad_md) {
    impl::refuse("query: got ", static_cast<int>(what), "; expected one that ends in _md");
  }
  constexpr std::array kArguments{DNNL_ARG_SRC, DNNL_ARG_DIFF_SRC, DNNL_ARG_WEIGHTS,   DNNL_ARG_DIFF_WEIGHTS,
                                  DNNL_ARG_DST, DNNL_ARG_DIFF_DST, DNNL_ARG_WORKSPACE, DNNL_ARG_SCRATCHPAD};
  return index == 0 ? kArguments[static_cast<int>(what) - static_cast<int>(query::src_md)] : DNNL_ARG_UNDEF;
}

}  // namespace

engine primitive_desc_base::get_engine() const { return impl::engine_of(*this, "primitive_desc"); }

const char* primitive_desc_base::impl_info_str() const { return desc_of(*this).implementation(); }

std::vector<char> primitive_desc_base::description() const {
  const std::string text = impl::describe(desc_of(*this).problem, desc_of(*this).choice.plan, "\n");
  return {text.begin(), text.end()};
}

primitive_kind primitive_desc_base::get_kind() const { return impl::kind_of(desc_of(*this).problem); }

prop_kind primitive_desc_base::get_prop_kind() const { return impl::propagation_of(desc_of(*this).problem); }

algorithm primitive_desc_base::get_algorithm() const {
  if (const auto* problem = problem_in<impl::eltwise::Problem>(*this)) return problem->function;
  if (const auto* problem = problem_in<impl::resampling::Problem>(*this)) return problem->filter;
  if (const auto* problem = problem_in<impl::pooling::Problem>(*this)) return problem->reduction;
  if (const auto* problem = problem_in<impl::convolution::Problem>(*this)) {
    using impl::convolution::Method, impl::convolution::Scheme;
    const Scheme scheme = std::get<impl::convolution::Plan>(desc_of(*this).choice.plan).scheme;
    // oneDNN has no name for an FFT.
    const Method otherwise = scheme == Scheme::fft ? Method::automatic : Method::direct;
    return algorithm_of(is_winograd(scheme) ? Method::winograd : otherwise, problem->deconvolution);
  }
  return algorithm::undef;
}

memory::dims primitive_desc_base::get_strides() const {
  return window_values(*this, [](const auto& problem) { return problem.stride; });
}

memory::dims primitive_desc_base::get_dilations() const {
  memory::dims steps = window_values(*this, [](const auto& problem) { return problem.tap_step; });
  for (memory::dim& step : steps) --step;
  return steps;
}

memory::dims primitive_desc_base::get_padding_l() const {
  return window_values(*this, [](const auto& problem) { return problem.pad_before; });
}

memory::dims primitive_desc_base::get_padding_r() const {
  return window_values(*this, [](const auto& problem) { return problem.pad_after; });
}

memory::dims primitive_desc_base::get_kernel() const {
  const auto* problem = problem_in<impl::pooling::Problem>(*this);
  return problem != nullptr ? window_values(*this, [&](const auto&) { return problem->kernel; })
                            : memory::dims();
}

std::vector<float> primitive_desc_base::get_factors() const {
  std::vector<float> factors;
  const auto* problem = problem_in<impl::resampling::Problem>(*this);
  for (int axis = 2; problem != nullptr && axis < problem->src.rank; ++axis) {
    factors.push_back(static_cast<float>(static_cast<double>(problem->dst.dims[axis]) /
                                         static_cast<double>(problem->src.dims[axis])));
  }
  return factors;
}

float primitive_desc_base::get_alpha() const {
  const auto* problem = problem_in<impl::eltwise::Problem>(*this);
  return problem != nullptr ? problem->alpha : 0;
}

float primitive_desc_base::get_beta() const {
  const auto* problem = problem_in<impl::eltwise::Problem>(*this);
  return problem != nullptr ? problem->beta : 0;
}

primitive_attr primitive_desc_base::get_primitive_attr() const {
  primitive_attr attr;
  attr.get()->attributes = impl::attributes_of(desc_of(*this).problem);
  attr.get()->modes = desc_of(*this).modes;
  return attr;
}

memory::dim primitive_desc_base::query_s64(query what) const {
  const std::vector<impl::Slot>& slots = desc_of(*this).slots;
  switch (what) {
    case query::num_of_inputs_s32:
      // oneDNN counts post-op operands, but neither scales nor zero points.
      return std::ranges::count_if(slots, [](const impl::Slot& slot) {
        return !slot.written && (slot.arg & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) == 0;
      });
    case query::num_of_outputs_s32: return std::ranges::count(slots, true, &impl::Slot::written);
    case query::cache_blob_id_size_s64: return std::ssize(get_cache_blob_id());
    default: return 0;
  }
}

memory::desc primitive_desc_base::query_md(query what, int index) const {
  const impl::Slot* slot = desc_of(*this).find(argument_for(what, index));
  return slot != nullptr ? impl::public_desc(slot->desc) : memory::desc();
}

bool primitive_desc_base::writes(int arg) const {
  const impl::Slot* slot = desc_of(*this).find(arg);
  return slot != nullptr && slot->written;
}

bool primitive_desc::next_impl() {
  const impl::PrimitiveDesc& pd = desc_of(*this);
  const std::vector<impl::AnyPlan> plans = pd.alternatives();
  const auto current = std::ranges::find(plans, pd.choice.plan);
  if (plans.end() - current < 2) return false;
  object_ = pd.with({current[1]});
  return true;
}

void primitive_desc::require(primitive_kind kind, prop_kind direction) const {
  if (!*this) return;
  const prop_kind prop = get_prop_kind();
  const prop_kind own = impl::is_forward(prop)             ? prop_kind::forward
                        : prop == prop_kind::backward_bias ? prop_kind::backward_weights
                                                           : prop;
  if (get_kind() == kind && own == direction) return;
  const auto name = [](primitive_kind k, prop_kind d) {
    return impl::name_of(k) + (d == prop_kind::undef     ? ""
                               : d == prop_kind::forward ? " forward"
                                                         : " " + impl::name_of(d));
  };
  impl::refuse("primitive_desc: got one of ", name(get_kind(), own), "; expected ", name(kind, direction));
}

}  // namespace stridewise
