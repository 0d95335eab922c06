// The choices behind one way to run an elementwise primitive.
#pragma once

#include <string>
#include <vector>

#include "base/cpu.hpp"
#include "eltwise/problem.hpp"

namespace stridewise::impl::eltwise {

struct Plan {
  /// Raised whenever a field's meaning, or the bits that a plan gives, change.
  static constexpr int kVersion = 1;

  Isa isa = Isa::portable;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "isa", self.isa);
  }

  bool operator==(const Plan&) const = default;
};

/// Every plan for `cpu.isa`: there is one.
inline std::vector<Plan> candidates(const Problem& /*problem*/, const Cpu& cpu) { return {{cpu.isa}}; }

/// A short name for the kernels that the plan runs, without the ISA.
inline std::string kernel_name(const Problem& /*problem*/, const Plan& /*plan*/) { return "eltwise"; }

}  // namespace stridewise::impl::eltwise
