#include "api/cache_blob.hpp"

#include <algorithm>

#include "api/describe.hpp"

namespace stridewise {
namespace impl {
namespace {

constexpr serialise::Envelope kBlobId{"SWID", "cache_blob_id"};

using convolution::Policy;

enum BlobTag {
  kFamily = 1,
  kProblem = 2,
  kPlanVersion = 3,
  kPlan = 4,
  kTunedLayouts = 5,
  kCpuClass = 6,
  kPlannedAs = 7
};

serialise::RecordWriter start(const serialise::Envelope& envelope, const AnyProblem& problem) {
  serialise::RecordWriter writer(envelope);
  writer.record(kFamily, problem.index() + 1);
  std::visit(
      [&]<class Problem>(const Problem& p) {
        writer.record(kProblem, p);
        writer.record(kPlanVersion, PlanOf<Problem>::kVersion);
      },
      problem);
  return writer;
}

template <std::size_t Index = 0>
void choose_family(AnyProblem& problem, std::size_t family, const serialise::RecordReader& reader) {
  if constexpr (Index == std::variant_size_v<AnyProblem>) {
    reader.fail("an unknown kind of primitive");
  } else if (family == Index + 1) {
    problem.emplace<Index>();
  } else {
    choose_family<Index + 1>(problem, family, reader);
  }
}

/// Empty, instead of raising, if the problem's weights were packed for another CPU or policy.
std::vector<AnyPlan> possible_plans(const AnyProblem& problem, const Cpu& cpu, Policy policy) {
  std::vector<AnyPlan> plans;
  attempt(true, [&] { plans = plans_for(problem, cpu, policy); });
  return plans;
}

std::shared_ptr<PrimitiveDesc> restore(const PrimitiveDesc& pd, const serialise::ByteVector& blob) {
  const BlobContents contents = open_blob(blob);
  require_same(contents.problem, pd.problem);
  if (const auto stored = stored_choice(contents, host_cpu(), pd.policy)) {
    const TensorDesc needed = weights_for(pd.problem, stored->plan);
    const TensorDesc reported = weights_for(pd.problem, pd.choice.plan);
    if (needed == reported) return pd.with(*stored);
    if (stored->tuned_layouts) {
      refuse("cache_blob: got one that was tuned with layouts, for weights ", describe(needed),
             "; expected the descriptor's ", describe(reported),
             ". Use from_cache_blob, or the tuned descriptor");
    }
  }
  return pd.with({pd.choice.plan, Origin::replanned, pd.choice.tuned_layouts});
}

std::shared_ptr<PrimitiveDesc> restore(const serialise::ByteVector& blob) {
  BlobContents contents = open_blob(blob);
  const Cpu host = host_cpu();
  const Policy policy = convolution::current_policy();
  std::optional<Choice> choice = stored_choice(contents, host, policy);
  if (!choice) {
    auto* conv = std::get_if<convolution::Problem>(&contents.problem);
    if (conv != nullptr && conv->weights.format == Format::packed &&
        possible_plans(contents.problem, host, policy).empty()) {
      conv->weights.format = Format::any;
      normalise(conv->weights);
    }
    choice = {plans_for(contents.problem, host, policy).front(), Origin::replanned};
  }
  return std::make_shared<PrimitiveDesc>(std::move(contents.problem), *choice, host, policy, Modes{});
}

}  // namespace

serialise::ByteVector blob_of(const AnyProblem& problem, const Choice& choice) {
  serialise::RecordWriter writer = start(kCacheBlob, problem);
  std::visit([&](const auto& plan) { writer.record(kPlan, plan); }, choice.plan);
  if (choice.tuned_layouts) writer.record(kTunedLayouts, true);
  return writer.seal();
}

serialise::ByteVector key_of(const AnyProblem& problem) { return start(kBlobId, problem).seal(); }

BlobContents open_blob(const serialise::ByteVector& blob) {
  serialise::RecordReader reader(kCacheBlob, blob);
  BlobContents contents;
  std::size_t family = 0;
  reader.record(kFamily, family);
  choose_family(contents.problem, family, reader);
  std::visit(
      [&]<class Problem>(Problem& problem) {
        int version = 0;
        reader.record(kProblem, problem);
        reader.record(kPlanVersion, version);
        auto stored = reader.next(kPlan);
        if (!stored || version != PlanOf<Problem>::kVersion) return;
        // A later release may have added a field that this one cannot honour.
        attempt(true, [&] {
          PlanOf<Problem> plan;
          stored->read(plan);
          contents.plan = plan;
        });
      },
      contents.problem);
  reader.record(kTunedLayouts, contents.tuned_layouts);
  reader.finish();
  try {
    validate(contents.problem);
  } catch (const error& failure) {
    refuse("cache_blob: got one whose problem is invalid. ", failure.what());
  }
  return contents;
}

std::optional<Choice> stored_choice(const BlobContents& contents, const Cpu& host, Policy policy) {
  if (!contents.plan) return std::nullopt;
  const Isa isa = isa_of(*contents.plan);
  if (!can_run(host.isa, isa)) return std::nullopt;
  // VNNI and BF16 change the candidates, so also try without them, for a blob from a CPU with neither.
  Cpu plain = limited(host, isa);
  plain.vnni = plain.avx_vnni = plain.bf16 = plain.fast_bf16 = false;
  for (const Cpu& cpu : {limited(host, isa), plain}) {
    const std::vector<AnyPlan> plans = possible_plans(contents.problem, cpu, policy);
    if (std::ranges::find(plans, *contents.plan) != plans.end())
      return Choice{*contents.plan, Origin::restored, contents.tuned_layouts};
  }
  return std::nullopt;
}

}  // namespace impl

using impl::object_of;

primitive::primitive(const primitive_desc_base& pd, const stable::list<std::uint8_t>& cache_blob) {
  object_ = std::make_shared<impl::Primitive>(impl::restore(object_of(pd, "primitive_desc"), cache_blob));
}

primitive primitive::from_cache_blob(const engine& eng, const stable::list<std::uint8_t>& cache_blob) {
  object_of(eng, "engine");
  return impl::handle_to<primitive>(std::make_shared<impl::Primitive>(impl::restore(cache_blob)));
}

std::vector<std::uint8_t> primitive::get_cache_blob() const {
  const impl::PrimitiveDesc& pd = *object_of(*this, "primitive").desc;
  return impl::blob_of(pd.problem, pd.choice);
}

std::vector<std::uint8_t> primitive_desc_base::get_cache_blob_id() const {
  const impl::PrimitiveDesc& pd = object_of(*this, "primitive_desc");
  impl::serialise::RecordWriter writer = impl::start(impl::kBlobId, pd.problem);
  const impl::Cpu cpu = impl::limited(pd.cpu, pd.cpu.isa);
  writer.record(impl::kCpuClass,
                std::array<int, 4>{static_cast<int>(cpu.isa), cpu.vnni, cpu.bf16, cpu.avx_vnni});
  if (const auto* conv = std::get_if<impl::convolution::Problem>(&pd.problem)) {
    const auto method = method_under(pd.policy, conv->method);
    if (method != conv->method) writer.record(impl::kPlannedAs, method);
  }
  return writer.seal();
}

}  // namespace stridewise
