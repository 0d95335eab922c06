#include "convolution/policy.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>
#include <utility>

#include "base/environment.hpp"
#include "base/error.hpp"
#include "stridewise/runtime.hpp"

namespace stridewise {
namespace {

/// In the order of `Policy`.
constexpr std::array<const char*, 3> kPolicyNames{"default", "exact", "fast"};

constexpr int kUnset = -1;
constinit std::atomic<int> process_policy{kUnset};
constinit thread_local int scoped_policy = kUnset;

int policy_named(std::string_view name, const char* what = "convolution policy") {
  const auto found = std::ranges::find(kPolicyNames, name);
  if (found == kPolicyNames.end()) {
    impl::refuse(what, ": got \"", name, "\", expected \"default\", \"exact\" or \"fast\"");
  }
  return static_cast<int>(found - kPolicyNames.begin());
}

int policy_from_environment() {
  const std::string_view name = impl::environment("STRIDEWISE_CONVOLUTION");
  return policy_named(name.empty() ? "default" : name, "STRIDEWISE_CONVOLUTION");
}

}  // namespace

namespace impl::convolution {

Policy current_policy() {
  if (scoped_policy != kUnset) return static_cast<Policy>(scoped_policy);
  if (int unset = kUnset; process_policy == unset) {
    process_policy.compare_exchange_strong(unset, policy_from_environment());
  }
  return static_cast<Policy>(process_policy.load());
}

Method method_under(Policy policy, Method requested) {
  if (policy == Policy::by_request || requested == Method::winograd) return requested;
  return policy == Policy::exact ? Method::direct : Method::automatic;
}

}  // namespace impl::convolution

void set_convolution_policy(const stable::text& name) {
  process_policy = policy_named(stable::string_of(name));
}

const char* impl::policy_name() { return kPolicyNames[static_cast<int>(convolution::current_policy())]; }

convolution_policy::convolution_policy(const stable::text& name)
    : previous_(std::exchange(scoped_policy, policy_named(stable::string_of(name)))) {}

convolution_policy::~convolution_policy() { scoped_policy = previous_; }

}  // namespace stridewise
