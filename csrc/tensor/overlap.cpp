// A byte of one tensor lies some whole steps after that tensor's first byte, and a byte of the other some
// whole steps before its last. They are the same byte when all those steps add up to the distance between the
// first and the last, so we search for such steps, the longest first.
#include "tensor/overlap.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/arithmetic.hpp"

namespace stridewise::impl {
namespace {

/// A step that may be taken up to `most` times.
struct ByteStep {
  int64_t bytes;
  int64_t most;
  // Of all the shorter steps: how far they reach together, and their greatest common divisor.
  int64_t shorter_reach = 0;
  int64_t shorter_divisor = 0;
};

void add_steps(std::vector<ByteStep>& steps, const TensorDesc& desc) {
  if (desc.format == Format::packed) return steps.push_back({1, desc.packing.bytes - 1});
  const int64_t element = size_of(desc.type);
  steps.push_back({1, element * desc.block_elements() - 1});
  for (int axis = 0; axis < desc.rank; ++axis) {
    if (desc.steps(axis) > 1) steps.push_back({desc.strides[axis] * element, desc.steps(axis) - 1});
  }
}

/// `steps` are in rising order, and the first is of one byte.
bool can_cover(std::span<const ByteStep> steps, int64_t distance) {
  const ByteStep& longest = steps.back();
  if (steps.size() == 1) return distance <= longest.most;
  // Only the single bytes can make up a remainder.
  const int64_t divisor = std::gcd(longest.bytes, longest.shorter_divisor);
  if (distance % divisor > steps.front().most) return false;
  const int64_t least = std::max<int64_t>(0, ceil_div(distance - longest.shorter_reach, longest.bytes));
  for (int64_t count = std::min(longest.most, distance / longest.bytes); count >= least; --count) {
    if (can_cover(steps.first(steps.size() - 1), distance - count * longest.bytes)) return true;
  }
  return false;
}

}  // namespace

bool overlap(const TensorDesc& a, const void* a_data, const TensorDesc& b, const void* b_data) {
  const auto gap =
      static_cast<int64_t>(reinterpret_cast<uintptr_t>(b_data) - reinterpret_cast<uintptr_t>(a_data));
  if (gap >= span_bytes(a) || gap <= -span_bytes(b)) return false;

  std::vector<ByteStep> all;
  all.reserve(a.rank + b.rank + 2);
  add_steps(all, a);
  add_steps(all, b);
  std::ranges::sort(all, {}, &ByteStep::bytes);
  // A step that is a multiple of the one before, and leaves no hole after it, only lets that one go further.
  std::size_t last = 0;
  for (const ByteStep step : std::span(all).subspan(1)) {
    ByteStep& shorter = all[last];
    if (step.bytes % shorter.bytes == 0 && step.bytes / shorter.bytes <= shorter.most + 1) {
      shorter.most += step.bytes / shorter.bytes * step.most;
    } else {
      const int64_t divisor = last == 0 ? 0 : std::gcd(shorter.bytes, shorter.shorter_divisor);
      all[++last] = {step.bytes, step.most, shorter.shorter_reach + shorter.bytes * shorter.most, divisor};
    }
  }
  return can_cover(std::span(all).first(last + 1), gap + span_bytes(b) - 1);
}

}  // namespace stridewise::impl
