#include "pooling/kernels/keys.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace simd;
using Words = Vec<uint32_t>;

constexpr int kStep = kLanes<float>;
constexpr uint32_t kSign = 0x80000000, kPositionBits = 0x3fffffff;

// Ranks run from that of -inf, 0x007fffff, to this. Halved, they give neither a subnormal f64 nor a NaN.
constexpr uint32_t kNanRank = 0xffc00000;

void make(const KeyRow& row) {
  for (int64_t x = 0; x < row.length; x += kStep) {
    const Part part = lanes_of<float>(row.length - x);
    const Floats value = load(row.values + x, part);
    const auto bits = bits_as<Words>(value);
    const Words rank = value != value ? splat(kNanRank) : bits > kSign ? ~bits : bits | kSign;
    const auto position = bits_as<Words>(load(row.columns + x, part) + row.offset);
    const Words low =
        rank << 31 | ((value != value ? position : ~position) & kPositionBits) << 1 | bits >> 31;
    const auto first = bits_as<Doubles>(shuffle(low, rank >> 1, [](int l) { return l / 2 + l % 2 * kStep; }));
    const auto second =
        bits_as<Doubles>(shuffle(low, rank >> 1, [](int l) { return (l + kStep) / 2 + l % 2 * kStep; }));
    store(row.keys + x, first, lanes_of<double>(row.length - x));
    store(row.keys + x + kStep / 2, second, lanes_of<double>(row.length - x - kStep / 2));
  }
}

void read(const KeyRow& row) {
  for (int64_t x = 0; x < row.length; x += kStep) {
    const Part part = lanes_of<float>(row.length - x);
    const auto first = bits_as<Words>(load(row.keys + x, lanes_of<double>(row.length - x)));
    const auto second =
        bits_as<Words>(load(row.keys + x + kStep / 2, lanes_of<double>(row.length - x - kStep / 2)));
    const Words low = shuffle(first, second, [](int l) { return 2 * l; });
    const Words rank = shuffle(first, second, [](int l) { return 2 * l + 1; }) << 1 | low >> 31;
    store(row.values + x, bits_as<Floats>((rank >= kSign ? rank ^ kSign : ~rank) | low << 31), part);
    const Words position = (rank == kNanRank ? low : ~low) >> 1;
    // The terms may wrap around; their sum does not.
    Words label = bits_as<Words>(load(row.columns + x, part)) + static_cast<uint32_t>(row.offset);
    for (int axis = 0; axis < 3; ++axis) {
      label += (position >> row.shifts[axis] & static_cast<uint32_t>(row.masks[axis])) *
               static_cast<uint32_t>(row.units[axis]);
    }
    store(row.labels + x, bits_as<Ints>(label), part);
  }
}

}  // namespace

constinit const KeyKernels SW_ISA::key_kernels{make, read};

}  // namespace stridewise::impl::pooling
