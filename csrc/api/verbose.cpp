#include "api/verbose.hpp"

#include <cstdio>
#include <string_view>

#include "api/describe.hpp"
#include "base/environment.hpp"

namespace stridewise {
namespace {

std::atomic<bool>& verbose() {
  static std::atomic<bool> on = [] {
    const std::string_view level = impl::environment("STRIDEWISE_VERBOSE");
    return !level.empty() && level != "0";
  }();
  return on;
}

}  // namespace

status set_verbose(int level) {
  if (level < 0) return status::invalid_arguments;
  verbose() = level > 0;
  return status::success;
}

bool impl::is_verbose() { return verbose().load(std::memory_order_relaxed); }

void impl::log_plan(const PrimitiveDesc& pd) {
  std::fprintf(stderr, "stridewise: plan %s (%s); %s%s\n", pd.implementation(), pd.origin_name(),
               describe(pd.problem, pd.choice.plan, "; ").c_str(),
               work_of(pd.problem, pd.choice.plan).c_str());
}

void impl::log_call(const PrimitiveDesc& pd, double seconds) {
  std::string tensors;
  for (const Slot& slot : pd.slots) tensors += "; " + argument_name(slot.arg) + ": " + describe(slot.desc);
  std::fprintf(stderr, "stridewise: call %s %s, %.4f ms%s\n", name_of(kind_of(pd.problem)).c_str(),
               pd.implementation(), seconds * 1e3, tensors.c_str());
}

}  // namespace stridewise
