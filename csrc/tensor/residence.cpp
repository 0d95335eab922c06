#include "tensor/residence.hpp"

#include <chrono>
#include <cmath>

#include "base/threads.hpp"

namespace stridewise::impl {
namespace {

/// On a Zen 5 the probes took up to 70 ns in L3, and at least 130 if one went to memory.
constexpr std::chrono::nanoseconds kLongestHit{90};

/// The accesses overlap, so together they take about as long as the slowest.
template <int Probes>
bool takes_long(const View& view, const Index& size, const auto& access) {
  if (volume(size) == 0) return false;
  // Only the first corner is surely the caller's share. A line in another core's cache would look cold, and
  // be taken from that core.
  const int parts = 2 * Probes * threads_for(INFINITY);
  std::array<uint8_t*, Probes> probes{};
  for (int p = 0; p < Probes; ++p) {
    Index on_diagonal{};
    for (int axis = 0; axis < kAxes; ++axis) on_diagonal[axis] = size[axis] * (2 * p + 1) / parts;
    probes[p] = reinterpret_cast<uint8_t*>(view.at(on_diagonal));
  }
  using Clock = std::chrono::steady_clock;
  const auto before = Clock::now(), start = Clock::now();
  for (const uint8_t* probe : probes) __builtin_prefetch(probe);
  for (uint8_t* probe : probes) access(probe);
  // The first interval is the clock's own time.
  return Clock::now() - start > start - before + kLongestHit;
}

}  // namespace

bool is_cold_source(const View& view, const Index& size) {
  return takes_long<8>(view, size, [](const volatile uint8_t* at) { return *at; });
}

bool is_cold_result(const View& view, const Index& size) {
  // A load from a new page would map the shared page of zeros, and the first store would fault again.
  return takes_long<4>(view, size, [](volatile uint8_t* at) { __atomic_fetch_or(at, 0, __ATOMIC_RELAXED); });
}

}  // namespace stridewise::impl
