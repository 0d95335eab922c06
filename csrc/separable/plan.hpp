// The choices behind one way to run a separable filter.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "base/cpu.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::separable {

struct Plan {
  /// Raised whenever a field's meaning, or the bits that a plan gives, change.
  static constexpr int kVersion = 2;

  Isa isa = Isa::portable;
  /// Whether all axes are filtered in one pass.
  bool fused = false;
  /// Otherwise, whether the width goes before the depth and height.
  bool width_first = false;
  /// The intermediate results of one job take about this much memory.
  int64_t job_bytes = 0;
  /// For pooling: whether that one pass goes through a buffer of padded rows.
  bool strips = false;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "isa", self.isa);
    visit(2, "fused", self.fused);
    visit(3, "width_first", self.width_first);
    visit(4, "job_bytes", self.job_bytes);
    visit(5, "strips", self.strips);
  }

  bool operator==(const Plan&) const = default;
};

inline const char* order_name(const Plan& plan) {
  return plan.strips ? "strips" : plan.fused ? "one_pass" : plan.width_first ? "width_first" : "width_last";
}

/// What a planner needs to know about a filter.
struct Outline {
  const TensorDesc& from;
  const TensorDesc& to;
  /// Roughly how many inputs an output reads along depth, height and width.
  std::array<double, 3> taps{};
  /// Whether most output rows have the same weights.
  bool regular = false;
  bool may_fuse = true;
  bool must_fuse = false;
  /// Set where the result depends on the order in a way that is promised.
  std::optional<bool> width_first{};
};

/// Cycles for one vector of every output, summed over the passes.
double estimate(const Outline& outline, const Plan& plan);

std::vector<Plan> candidates(const Outline& outline, const Cpu& cpu);

}  // namespace stridewise::impl::separable
