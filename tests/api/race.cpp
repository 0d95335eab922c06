// Races plans on a clock of our own, and prints for each scenario how often each plan won.
#include "api/race.hpp"

#include <iostream>
#include <random>

using stridewise::impl::Race;

namespace {

/// disturb(plan, the number of the sample, random) gives the factor by which a sample misleads.
void count_wins(const char* name, const std::vector<double>& times, const std::vector<double>& budgets,
                auto disturb) {
  std::vector<int> wins(times.size());
  for (unsigned seed = 0; seed < 200; ++seed) {
    for (const double budget : budgets) {
      std::mt19937 random(seed);
      double clock = 0;
      int samples = 0;
      const auto sample = [&](int plan) {
        const double seconds = times[plan] * disturb(plan, samples++, random);
        clock += 2 * seconds;
        return seconds;
      };
      ++wins[Race{static_cast<int>(times.size()), sample, [&] { return clock; }}.run(budget).winner];
    }
  }
  std::cout << name;
  for (const int count : wins) std::cout << ' ' << count;
  std::cout << '\n';
}

}  // namespace

int main() {
  const std::vector<double> any_budget{0, 1e-9, 5, 10, 20, 50, 100, 1000}, slower{1, 1.2, 1.25, 1.5, 3};
  // One sample in ten takes up to twice as long.
  const auto bursts = [](int, int, std::mt19937& random) {
    return random() % 10 == 0 ? 1 + random() % 100 / 100.0 : 1;
  };
  count_wins("bursts", slower, any_budget, bursts);
  count_wins("cold_start", slower, any_budget, [](int, int sample, auto&) { return sample == 0 ? 2 : 1; });
  count_wins("warming_up", slower, any_budget,
             [](int, int sample, auto&) { return 1 + 3 * std::pow(0.7, sample); });
  count_wins("lucky_once", slower, any_budget, [](int, int sample, auto&) { return sample == 1 ? 0.5 : 1; });
  count_wins("barely_faster", {1, 0.99}, any_budget, [](int, int, auto&) { return 1; });
  count_wins("faster", {1, 1.1, 0.8, 0.9}, {1000}, bursts);
}
