// Ranking a problem's candidate plans by timing them.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>

#include "api/objects.hpp"
#include "api/tuning_inputs.hpp"

namespace stridewise {
namespace impl {
namespace {

/// A sample lasts at least this long, which is about a thousand readings of the clock.
constexpr double kSampleSeconds = 50e-6;
/// From the second round on, a plan this many times slower than the best drops out.
constexpr double kHopeless = 1.3;
/// A rival must take at most this share of the current plan's time, or the difference may be noise.
constexpr double kClearWin = 0.97;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Buffers of ordinary values that suit every plan of one problem.
class Buffers {
 public:
  const Arguments& for_slots(const std::vector<Slot>& slots) {
    buffers_.resize(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      auto& [data, bytes] = buffers_[i];
      if (const int64_t needed = span_bytes(slots[i].desc); needed > bytes) {
        data = allocate(needed);
        bytes = needed;
        fill_for_tuning(slots[i].arg, slots[i].desc.type, data.get(), bytes);
        slots[i].place.in(arguments_) = data.get();
      }
    }
    return arguments_;
  }

 private:
  std::vector<std::pair<Allocation, int64_t>> buffers_;
  Arguments arguments_;
};

struct Runner {
  AnyPlan plan;
  std::vector<Slot> slots{};
  std::unique_ptr<Operation> operation{};
  /// The least seen: whatever else the machine does can only add to it.
  double seconds = INFINITY;

  void sample(const AnyProblem& problem, Buffers& buffers, const std::function<void()>& poll) {
    if (!operation) {
      slots = slots_for(problem, plan);
      operation = operation_for(problem, plan);
    }
    const Arguments& arguments = buffers.for_slots(slots);
    // The first run finds the caches as the previous plan left them.
    operation->run(arguments);
    poll();
    const double start = now();
    double elapsed = 0;
    int runs = 0;
    for (; elapsed < kSampleSeconds; elapsed = now() - start, ++runs) operation->run(arguments);
    seconds = std::min(seconds, elapsed / runs);
    poll();
  }
};

/// The first runner has the current plan. All take turns, so that a slow spell hits them alike.
AnyPlan race(const AnyProblem& problem, std::vector<Runner> runners, double seconds,
             const std::function<void()>& poll) {
  const double deadline = now() + seconds;
  const auto fastest = [&]() -> const Runner& {
    return *std::ranges::min_element(runners, {}, &Runner::seconds);
  };
  Buffers buffers;
  for (int round = 0; runners.size() > 1 && now() < deadline; ++round) {
    for (Runner& runner : runners) {
      if (now() < deadline) runner.sample(problem, buffers, poll);
    }
    const auto hopeless = [limit = fastest().seconds * kHopeless](const Runner& r) {
      return r.seconds > limit;
    };
    if (round > 0) runners.erase(std::remove_if(runners.begin(), runners.end(), hopeless), runners.end());
  }
  // If the current plan dropped out, the most promising of the others has taken its place.
  return (fastest().seconds < kClearWin * runners.front().seconds ? fastest() : runners.front()).plan;
}

}  // namespace
}  // namespace impl

primitive_desc_base primitive_desc_base::tune(double seconds, bool layouts) const {
  return tune(seconds, layouts, [] {});
}

primitive_desc_base primitive_desc_base::tune(double seconds, bool layouts,
                                              const std::function<void()>& poll) const {
  if (!poll) impl::refuse("poll: got an empty function; expected one to call between runs");
  const impl::PrimitiveDesc& pd = impl::object_of(*this, "primitive_desc");
  if (!(seconds >= 0) || std::isinf(seconds))
    impl::refuse("seconds: got ", seconds, "; expected a finite time, 0 or more");
  const impl::TensorDesc weights = impl::weights_for(pd.problem, pd.choice.plan);
  const auto keeps_layouts = [&](const impl::AnyPlan& plan) {
    return impl::weights_for(pd.problem, plan) == weights;
  };
  std::vector<impl::Runner> runners;
  runners.push_back({pd.choice.plan});
  for (const impl::AnyPlan& plan : pd.rivals()) {
    if (plan != pd.choice.plan && (layouts || keeps_layouts(plan))) runners.push_back({plan});
  }
  const impl::AnyPlan best = impl::race(pd.problem, std::move(runners), seconds, poll);
  return impl::handle_to<primitive_desc_base>(
      pd.with({best, impl::Origin::tuned, pd.choice.tuned_layouts || !keeps_layouts(best)}));
}

}  // namespace stridewise
