#include "window/plan.hpp"

#include <algorithm>

#include "tensor/names.hpp"
#include "window/picking.hpp"
#include "window/schedule.hpp"

namespace stridewise::impl::window {
namespace {

/// Tile sizes. The first, the default, balances a tile's fixed costs against staying near L1; tuning tries
/// the others.
constexpr std::array<int64_t, 3> kJobBytes{64 << 10, 192 << 10, 16 << 10};

/// Transposing costs about as much as half-empty vectors do, so it can pay only for many planes of short rows
/// or long windows. Box windows have `van_herk` once transposed, which makes it pay for twice the length.
constexpr int64_t kFewestChannelsToTranspose = 8, kLongestRowToTranspose = 16;

/// A row of only a few overlapping windows is mostly edges, which kernels along it are slow at.
int64_t longest_row_to_transpose(const Axis& width) {
  if (!width.is_box) return kLongestRowToTranspose;
  // At a stride, long windows leave few outputs to each load along a row.
  if (width.taps >= 5 && width.ratio() > 1.5) return INT64_MAX;
  const bool overlaps = static_cast<double>(width.taps) > 2 * width.ratio();
  return std::max(2 * kLongestRowToTranspose, overlaps ? std::min<int64_t>(8 * width.taps, 2048) : 0);
}

}  // namespace

std::vector<Ranked> rank_kernels(const Problem& problem, const Cpu& cpu) {
  std::vector<Ranked> ranked;
  const Order own = usual_order(problem);
  const Index in = sizes_of(problem.from), out = sizes_of(problem.to);
  const bool may_transpose = own == Order::channels_first && in[kChannel] >= kFewestChannelsToTranspose &&
                             problem.recoding != Recoding::premultiplied &&
                             std::max(in[kWidth], out[kWidth]) <= longest_row_to_transpose(problem.axes[2]);
  Plan plan{.isa = cpu.isa,
            .vnni = cpu.vnni && problem.reduction == Reduction::fixed_sum,
            .picks = problem.unpicked != nullptr};
  const auto try_kernels = [&](const auto& for_width, const auto& for_others) {
    for (const KernelId width_kernel : for_width) {
      for (const KernelId other_kernel : for_others) {
        plan.width_kernel = width_kernel;
        plan.other_kernel = other_kernel;
        if (const Schedule schedule(problem, plan); schedule.is_possible())
          ranked.push_back({plan, schedule.cycles()});
      }
    }
  };
  for (const bool transposes : {false, true}) {
    if (transposes && !may_transpose) break;
    plan.transposes = transposes;
    const int64_t inner = transposes || own == Order::channels_last ? in[kChannel] : 1;
    // Filtering by `suits` first avoids building most schedules.
    std::vector<KernelId> for_width{KernelId::none}, for_others{KernelId::none};
    for (const CatalogueEntry& kernel : catalogue()) {
      if (kernel.suits(problem.axes[2], inner) && !(transposes && kernel.lanes == Lanes::along))
        for_width.push_back(kernel.id);
      if (kernel.serves_any_axis && (kernel.suits(problem.axes[1], 1) || kernel.suits(problem.axes[0], 1)))
        for_others.push_back(kernel.id);
    }
    for (const PassOrder order : {PassOrder::fused, PassOrder::width_last, PassOrder::width_first}) {
      plan.order = order;
      for (const DepthOrder depth_order : {DepthOrder::usual, DepthOrder::last, DepthOrder::fused}) {
        plan.depth_order = depth_order;
        if (depth_order == DepthOrder::usual || !problem.axes[0].is_identity)
          try_kernels(for_width, for_others);
      }
    }
  }
  if (const std::optional<Problem> dense = plan.picks ? std::nullopt : picked(problem))
    std::ranges::copy(rank_kernels(*dense, cpu), std::back_inserter(ranked));
  return ranked;
}

std::vector<Plan> candidates(std::vector<Ranked> ranked) {
  std::ranges::stable_sort(ranked, {}, &Ranked::cycles);
  std::vector<Plan> plans;
  plans.reserve(ranked.size() * kJobBytes.size());
  for (const int64_t bytes : kJobBytes) {
    for (const Ranked& each : ranked) plans.emplace_back(each.plan).job_bytes = bytes;
  }
  return plans;
}

Problem as_planned(Problem problem, const Plan& plan) {
  std::optional<Problem> dense = plan.picks ? picked(problem) : std::nullopt;
  return dense ? std::move(*dense) : std::move(problem);
}

std::string name_of(PassOrder order) {
  return name_among(static_cast<int>(order), {"width_last", "width_first", "fused"});
}

std::string name_of(DepthOrder order) {
  return name_among(static_cast<int>(order), {"usual", "last", "fused"});
}

std::string kernel_name(const Problem& problem, const Plan& plan) {
  const Problem planned = as_planned(problem, plan);
  const Schedule schedule(planned, plan);
  std::string name = plan.picks ? "pick" : "";
  if (plan.transposes) name += plan.picks ? "+transpose" : "transpose";
  for (const Pass& pass : schedule.passes())
    name += concat(name.empty() ? "" : "+", pass.kernel->name,
                   !pass.lines                             ? ""
                   : plan.depth_order == DepthOrder::fused ? "_3d"
                                                           : "_2d");
  return name + (problem.reduction == Reduction::fixed_sum ? "_fixed_point" : "");
}

std::string describe_work(const Problem& problem, const Plan& plan) {
  std::string text;
  const Problem planned = as_planned(problem, plan);
  Schedule(planned, plan).for_each_work([&](const char* name, const Work& work, const Work& cost) {
    text += describe_work(name, work, cost);
  });
  return text;
}

}  // namespace stridewise::impl::window
