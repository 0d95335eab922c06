#include "api/tune.hpp"

#include <chrono>

#include "api/race.hpp"
#include "api/tuning_inputs.hpp"

namespace stridewise {
namespace impl {
namespace {

/// A sample lasts at least this long, which is about a thousand readings of the clock.
constexpr double kSampleSeconds = 50e-6;

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Buffers of ordinary values that suit every plan of one problem.
class TuningBuffers {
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

struct TimedPlan {
  AnyPlan plan;
  std::vector<Slot> slots{};
  std::unique_ptr<Operation> operation{};

  /// The seconds of one run.
  double sample(const AnyProblem& problem, TuningBuffers& buffers, const std::function<void()>& poll) {
    if (!operation) {
      slots = slots_for(problem, plan);
      operation = operation_for(problem, plan);
    }
    const Arguments& arguments = buffers.for_slots(slots);
    // An untimed warm-up, since the caches hold the previous plan's data.
    operation->run(arguments);
    poll();
    const double start = now();
    double elapsed = 0;
    int runs = 0;
    for (; elapsed < kSampleSeconds; elapsed = now() - start, ++runs) operation->run(arguments);
    poll();
    return elapsed / runs;
  }
};

}  // namespace

void check_tuning_time(double seconds) {
  if (!(seconds >= 0) || std::isinf(seconds))
    refuse("seconds: got ", seconds, "; expected a finite time, 0 or more");
}

Tuned tune(const PrimitiveDesc& pd, double seconds, bool layouts, const tuning::watcher& watch) {
  check_tuning_time(seconds);
  const TensorDesc weights = weights_for(pd.problem, pd.choice.plan);
  const auto keeps_layouts = [&](const AnyPlan& plan) { return weights_for(pd.problem, plan) == weights; };
  std::vector<TimedPlan> timed;
  timed.push_back({pd.choice.plan});
  for (const AnyPlan& plan : pd.alternatives()) {
    if (plan != pd.choice.plan && (layouts || keeps_layouts(plan))) timed.push_back({plan});
  }
  TuningBuffers buffers;
  const std::function<void()> poll = [&, start = now()] {
    if (watch) watch(std::min((now() - start) / seconds, 0.99));
  };
  const Race race{static_cast<int>(timed.size()),
                  [&](int plan) { return timed[plan].sample(pd.problem, buffers, poll); }, now};
  const Verdict verdict = race.run(seconds);
  if (watch) watch(1);
  const AnyPlan& best = timed[verdict.winner].plan;
  return {{best, Origin::tuned, pd.choice.tuned_layouts || !keeps_layouts(best)},
          verdict.first_seconds,
          verdict.seconds};
}

}  // namespace impl

primitive_desc_base primitive_desc_base::tune(double seconds, bool layouts) const {
  return tune(seconds, layouts, [] {});
}

primitive_desc_base primitive_desc_base::tune(double seconds, bool layouts,
                                              const std::function<void()>& poll) const {
  if (!poll) impl::refuse("poll: got an empty function; expected one to call between runs");
  const impl::PrimitiveDesc& pd = impl::object_of(*this, "primitive_desc");
  const auto watch = [&](double /*share*/) { poll(); };
  return impl::handle_to<primitive_desc_base>(pd.with(impl::tune(pd, seconds, layouts, watch).choice));
}

}  // namespace stridewise
