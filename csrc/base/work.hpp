// What the cost models count.
#pragma once

#include <string>

#include "base/error.hpp"
#include "base/isa.hpp"

namespace stridewise::impl {

inline double real(int64_t value) { return static_cast<double>(value); }

/// Four kinds of work, or the cycles that one of each takes. tools/fit_costs.py finds the latter.
struct Work {
  /// Rows, pixels or chunks: whatever a kernel has to set up for.
  double visits = 0;
  /// These three are in vectors.
  double loads = 0, taps = 0, stores = 0;

  [[nodiscard]] double times(const Work& cost) const {
    return visits * cost.visits + loads * cost.loads + taps * cost.taps + stores * cost.stores;
  }
};

/// Fitted for AVX-512 on Zen 5 and Skylake, and for AVX2 on Zen 3, which also stands for the portable
/// kernels.
struct Costs {
  Work with_masks, without;

  [[nodiscard]] constexpr const Work& on(Isa isa) const {
    return traits(isa).has_masks ? with_masks : without;
  }
};

/// For the verbose log, which tools/fit_costs.py parses.
inline std::string describe_work(const char* kernel, const Work& work, const Work& cost) {
  const auto listed = [](const Work& w) {
    return concat(' ', w.visits, ' ', w.loads, ' ', w.taps, ' ', w.stores);
  };
  return concat("; work: ", kernel, listed(work), listed(cost));
}

}  // namespace stridewise::impl
