// Tuning whatever a program runs, and keeping what was found for later ones.
//
// The process has one store of plans, which starts with those in the file that STRIDEWISE_PLANS names. Each
// new descriptor, and each one-line call, takes the newest plan there that is for its problem and that the
// CPU and the convolution policy allow.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "stable.hpp"
#include "types.hpp"

namespace stridewise {

/// While it lives, each problem without a stored plan is tuned for about `seconds`, on whichever thread meets
/// it, and its plan is stored. With 0 that is the default plan. If several are alive, the newest applies.
class STRIDEWISE_API tuning {
 public:
  /// Called between runs with the share of one problem's time that has passed, and with 1 at the end. An
  /// exception from it propagates, and that problem's plan is not stored.
  using watcher = std::function<void(double share)>;

  explicit tuning(double seconds, watcher watch = {});
  ~tuning();
  tuning(const tuning&) = delete;
  tuning& operator=(const tuning&) = delete;
};

/// Writes all stored plans. The file is replaced whole, or not at all.
STRIDEWISE_API void save_plans(const stable::text& path);

/// Adds the plans in a file, or the one in a cache blob. A damaged file raises, and adds none.
STRIDEWISE_API void load_plans(const stable::text& path);

/// `save_plans` and `load_plans` on bytes in memory.
STRIDEWISE_API stable::vector<std::uint8_t> export_plans();
STRIDEWISE_API void import_plans(const stable::list<std::uint8_t>& contents);

/// Empties the store. Descriptors and primitives keep their plans.
STRIDEWISE_API void forget_plans();

struct stored_plan {
  stable::vector<std::uint8_t> cache_blob;
  /// The time of one run during tuning, with the default plan and with this one. 0 if never timed.
  double default_seconds = 0, seconds = 0;
};

/// Oldest first, including plans that this CPU cannot run.
STRIDEWISE_API stable::vector<stored_plan> stored_plans();

}  // namespace stridewise
