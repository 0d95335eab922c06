// Choosing among plans by their times. The clock comes from outside, so that tests can supply one.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

namespace stridewise::impl {

struct Verdict {
  int winner = 0;
  /// Of one run of plan 0, and of the winner. 0 if there was no time to tell.
  double first_seconds = 0, seconds = 0;
};

/// Plan 0 is the incumbent, and the others come most promising first. `heats` times them all to find a
/// challenger, and `duels` confirms it against the incumbent with paired samples.
struct Race {
  /// From the second round on, a plan this many times slower than the best drops out.
  static constexpr double kHopeless = 1.3;
  /// A challenger must take at most this share of the incumbent's time, or the difference may be noise.
  static constexpr double kClearWin = 0.97;
  static constexpr int kDuels = 7, kMostLosses = 1;

  int plans;
  /// Gives the seconds of one run of a plan.
  std::function<double(int)> sample;
  std::function<double()> now;

  /// Takes about `seconds`, but always finishes the duels.
  [[nodiscard]] Verdict run(double seconds) const {
    const std::vector<double> least = heats(seconds);
    if (std::isinf(least[0])) return {};
    const auto best = static_cast<int>(std::ranges::min_element(least) - least.begin());
    // The minimum of many noisy times is biased low, so the best plan is timed again.
    const double share = least[best] < kClearWin * least[0] ? duels(best) : 1;
    return share < kClearWin ? Verdict{best, least[0], least[0] * share} : Verdict{0, least[0], least[0]};
  }

 private:
  /// Each plan's least time: whatever else the machine does can only add to it. They take turns, so that a
  /// slow spell hits them alike.
  [[nodiscard]] std::vector<double> heats(double seconds) const {
    std::vector<double> least(plans, INFINITY);
    std::vector<int> running(plans);
    std::iota(running.begin(), running.end(), 0);
    const double start = now();
    const auto has_time = [&] {
      // A sample is at least two runs.
      const double for_duels = std::isinf(least[0]) ? 0 : 4 * kDuels * least[0];
      return now() - start < std::max(seconds - for_duels, seconds / 2);
    };
    for (int round = 0; running.size() > 1 && has_time(); ++round) {
      for (const int plan : running) {
        if (has_time()) least[plan] = std::min(least[plan], sample(plan));
      }
      const double limit = std::ranges::min(least) * kHopeless;
      if (round > 0) std::erase_if(running, [&](int plan) { return least[plan] > limit; });
    }
    return least;
  }

  /// Challenger's time over incumbent's: the median of fresh pairs, or 1 if the challenger loses too many.
  [[nodiscard]] double duels(int challenger) const {
    std::vector<double> shares;
    for (int duel = 0, losses = 0; duel < kDuels; ++duel) {
      // They go first in turns, so that a machine that speeds up or slows down favours neither.
      const bool leads = duel % 2 == 0;
      const double first = sample(leads ? challenger : 0), second = sample(leads ? 0 : challenger);
      shares.push_back(leads ? first / second : second / first);
      if (shares.back() >= 1 && ++losses > kMostLosses) return 1;
    }
    std::ranges::sort(shares);
    return shares[kDuels / 2];
  }
};

}  // namespace stridewise::impl
