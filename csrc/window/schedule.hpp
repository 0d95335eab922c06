// What a plan comes to: the passes in order, with their kernels and the types between them.
#pragma once

#include "window/plan.hpp"
#include "window/traversal.hpp"

namespace stridewise::impl::window {

/// With this many channels a pixel is wide: kernels need no dense row, and a tile may take some channels
/// only.
inline constexpr int64_t kWidePixel = 64;

/// The layout of the scratch buffers, unless the plan transposes.
Order usual_order(const Problem& problem);

/// Holds pointers to the problem's axes, so the problem must outlive it.
class Schedule {
 public:
  Schedule(const Problem& problem, const Plan& plan);

  /// False if a kernel cannot do its pass, or if the plan duplicates another.
  [[nodiscard]] bool is_possible() const { return count_ > 0; }
  [[nodiscard]] std::span<const Pass> passes() const { return {passes_.data(), count_}; }

  /// Calls visit(name, work, cost) for each pass, and for each copy.
  template <class Visit>
  void for_each_work(const Visit& visit) const {
    const Isa isa = passes_[0].isa;
    if (picking_.visits > 0) visit("pick", picking_, kPickCost.on(isa));
    for (const Pass& pass : passes()) {
      if (pass.staging.copies) visit("copy", copy_work(pass.staging, pass.in), kCopyCost.on(isa));
      visit(pass.kernel->name, pass.kernel->work(pass), pass.kernel->cost.on(isa));
    }
    if (result.copies) visit("copy", copy_work(result, passes().back().out), kCopyCost.on(isa));
    visit("memory", memory_work(), kMemoryCost.on(isa));
  }

  [[nodiscard]] double cycles() const;

  /// The layout of every scratch buffer.
  Order order;
  /// On the way from the last pass to the destination.
  Staging result;
  /// If the post-ops only shift and scale each channel: whether the last kernel or the final copy applies
  /// them.
  enum class Normaliser { none, kernel, copy } normaliser = Normaliser::none;

 private:
  bool list_passes(const Problem& problem, const Plan& plan);
  bool choose_instances(const Problem& problem, const Plan& plan);
  [[nodiscard]] Staging staging_for(const Pass& pass, const TensorDesc& tensor) const;
  [[nodiscard]] Work memory_work() const;
  [[nodiscard]] Work copy_work(const Staging& staging, const Index& size) const;

  std::array<Pass, 3> passes_;
  size_t count_ = 0;
  Work picking_{};
  /// Post-ops then go over each tile, as a further pass would.
  bool has_epilogue_ = false;
};

}  // namespace stridewise::impl::window
