#include "tensor/residence.hpp"

#include <chrono>

namespace stridewise::impl {
namespace {

/// They overlap, so together they take about as long as the slowest.
constexpr int kProbes = 8;
/// A Zen 5 took up to 50 ns for the loads from L3, and at least 130 if one went to memory.
constexpr std::chrono::nanoseconds kLongestHit{90};

}  // namespace

bool is_cold(const View& view, const Index& size) {
  if (volume(size) == 0) return false;
  std::array<const volatile std::byte*, kProbes> probes{};
  for (int p = 0; p < kProbes; ++p) {
    Index on_diagonal{};
    for (int axis = 0; axis < kAxes; ++axis) on_diagonal[axis] = size[axis] * (2 * p + 1) / (2 * kProbes);
    probes[p] = view.at(on_diagonal);
  }
  using Clock = std::chrono::steady_clock;
  const auto before = Clock::now(), start = Clock::now();
  for (const volatile std::byte* probe : probes) [[maybe_unused]]
    const std::byte loaded = *probe;
  return Clock::now() - start > start - before + kLongestHit;
}

}  // namespace stridewise::impl
