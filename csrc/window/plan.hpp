// The choices behind one way to run a window problem.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// The order of the passes along the height and the width. Stored in cache blobs: the values never change.
enum class PassOrder { width_last = 0, width_first = 1, fused = 2 };

/// When the depth is filtered. `usual` is first unless it grows, and then last. Stored in cache blobs.
enum class DepthOrder { usual = 0, last = 1, fused = 2 };

struct Plan {
  /// Raised whenever a field's meaning, or the bits that a plan gives, change. Refitting the kernels' costs
  /// counts, since large sums are cut into jobs by them.
  static constexpr int kVersion = 23;

  Isa isa = Isa::portable;
  /// The intermediate results of one tile take about this much memory.
  int64_t job_bytes = 0;
  PassOrder order = PassOrder::width_last;
  /// For the width, and for the other axes.
  KernelId width_kernel = KernelId::none, other_kernel = KernelId::none;
  /// Whether small planes are transposed, a tile at a time, to put their channels in the lanes.
  bool transposes = false;
  bool vnni = false;
  DepthOrder depth_order = DepthOrder::usual;
  /// Whether the inputs of sparse axes are gathered first.
  bool picks = false;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "isa", self.isa);
    visit(4, "job_bytes", self.job_bytes);
    visit(6, "order", self.order);
    visit(7, "width_kernel", self.width_kernel);
    visit(8, "other_kernel", self.other_kernel);
    visit(9, "transposes", self.transposes);
    visit(10, "vnni", self.vnni);
    visit(11, "depth_order", self.depth_order);
    visit(12, "picks", self.picks);
  }

  bool operator==(const Plan&) const = default;
};

/// A plan and the cycles that it is expected to take.
struct Ranked {
  Plan plan;
  double cycles;
};

/// One plan for each choice of kernels that can do the problem.
std::vector<Ranked> rank_kernels(const Problem& problem, const Cpu& cpu);

/// The ranked plans, cheapest first, repeated for each size of tile.
std::vector<Plan> candidates(std::vector<Ranked> ranked);

/// The problem that the plan's passes solve.
Problem as_planned(Problem problem, const Plan& plan);

std::string name_of(PassOrder order);
std::string name_of(DepthOrder order);

/// The kernels in the order of their passes, such as "rows+permute2".
std::string kernel_name(const Problem& problem, const Plan& plan);

/// What the cost model counts in each pass.
std::string describe_work(const Problem& problem, const Plan& plan);

}  // namespace stridewise::impl::window
