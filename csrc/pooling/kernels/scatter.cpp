// The lanes are neighbouring outputs, whose labels become offsets. The gradients are then added one by one,
// in order, since they often share an element. Gathers and scatters are slower than that on a Zen 5.
#include "pooling/kernels/scatter.hpp"

#include "simd/simd.hpp"

namespace stridewise::impl::pooling {
namespace {

using namespace simd;

using Words = Vec<uint32_t>;
constexpr int kStep = kLanes<uint32_t>;

/// They count from the first sum. A stray, which is a gradient that lands outside its plane, has `kStray`.
using Offsets = uint32_t[kLongestRun + kStep];
constexpr uint32_t kStray = UINT32_MAX;

/// An index beyond 32 bits saturates.
template <class Label>
SW_INLINE Words load_labels(const Label* from, auto part) {
  if constexpr (sizeof(Label) == 8) {
    const auto a = bits_as<Words>(load(from, half_of<Label>(part, 0))),
               b = bits_as<Words>(load(from + kStep / 2, half_of<Label>(part, 1)));
    return shuffle(a, b, [](int l) { return 2 * l; }) |
           bits_as<Words>(shuffle(a, b, [](int l) { return 2 * l + 1; }) != 0);
  } else if constexpr (sizeof(Label) == 4) {
    return load(from, part);
  } else {
    return bits_as<Words>(load_widened(from, part));
  }
}

[[gnu::noinline]] Words divide_exactly(Words x, uint32_t divisor) { return x / divisor; }

/// Returns whether there are strays.
template <class Label>
bool find_offsets(Offsets& offsets, const ScatterArgs& given, int64_t run) {
  const ScatterArgs args = given;
  const LabelFormat& format = args.format;
  const Label* const labels = reinterpret_cast<const Label*>(args.labels) + run * args.outputs_apart;
  const auto first_sum = static_cast<uint32_t>(run * args.sums_apart);
  const bool has_lines = sizeof(Label) < 8 && format.count > format.width,
             has_layers = has_lines && format.count > format.width * format.height;
  const float per_width = 1.0F / static_cast<float>(format.width),
              per_height = 1.0F / static_cast<float>(format.height);
  const auto divide = [&](Words x, int32_t divisor, float reciprocal) SW_LAMBDA {
    // Up to 2^21 taps, two roundings of a float move the quotient by less than the half that is added.
    if (sizeof(Label) > 1 && format.count > 1 << 21) [[unlikely]]
      return divide_exactly(x, divisor);
    const Floats quotient =
        (to_floats(bits_as<Ints>(sizeof(Label) > 1 ? x & 0x1fffff : x)) + 0.5F) * reciprocal;
    return bits_as<Words>(__builtin_convertvector(quotient, Ints));
  };
  Words largest{};
  for_each_vector<kStep>(args.outputs, [&](int64_t i, auto part) SW_LAMBDA {
    const Words label = load_labels(labels + i, part);
    Words offset = load(args.starts + i) + args.origin + label * format.per_tap;
    if (has_lines) {
      const Words line = divide(label, format.width, per_width);
      offset += line * format.per_line;
      if (has_layers) offset += divide(line, format.height, per_height) * format.per_layer;
    }
    offset = label < static_cast<uint32_t>(format.count) ? offset : splat(kStray);
    offset = offset < args.plane_elements ? offset + load(args.planes + i) + first_sum : splat(kStray);
    store(offsets + i, offset);
    if constexpr (!std::is_same_v<decltype(part), Whole>)
      offset = lane_numbers<int32_t>() < static_cast<int32_t>(args.outputs - i) ? offset : Words{};
    largest = max(largest, offset);
  });
  bool has_strays = false;
  for (int lane = 0; lane < kStep; ++lane) has_strays |= largest[lane] == kStray;
  return has_strays;
}

/// Integers are the bits of narrow floats, which cannot be added. Only corrupt labels would make them meet.
template <class T>
SW_INLINE void add_to(T& sum, T gradient) {
  sum = std::is_integral_v<T> ? gradient : sum + gradient;
}

/// The gradients of neighbouring runs lie `apart`.
template <int Runs, class T>
[[gnu::noinline]] void add_gradients(T* sums, const Offsets* offsets, const T* gradients, int64_t count,
                                     int64_t apart = 0) {
  int64_t i = 0;
  for (; i + 8 / Runs <= count; i += 8 / Runs) {
    // Loads set the pace, so each takes two offsets.
    uint64_t pairs[4];
    SW_UNROLL for (int n = 0; n < 4; ++n) pairs[n] = load_one<uint64_t>(offsets[n % Runs] + i + n / Runs * 2);
    SW_UNROLL for (int n = 0; n < 8; ++n) {
      const int run = n % Runs, at = n / Runs;
      add_to(sums[static_cast<uint32_t>(pairs[at / 2 * Runs + run] >> at % 2 * 32)],
             gradients[run * apart + i + at]);
    }
  }
  for (; i < count; ++i) {
    SW_UNROLL for (int run = 0; run < Runs; ++run) add_to(sums[offsets[run][i]], gradients[run * apart + i]);
  }
}

/// At the rim of a tile the strays come at random, so they are dropped without a branch.
template <class T>
[[gnu::noinline]] void add_all_but_strays(T* sums, Offsets& offsets, const T* gradients, int64_t count) {
  T kept[kLongestRun];
  int64_t end = 0;
  for (int64_t i = 0; i < count; ++i) {
    const uint32_t offset = offsets[i];
    offsets[end] = offset, kept[end] = gradients[i];
    end += int64_t{offset != kStray};
  }
  add_gradients<1>(sums, &offsets, kept, end);
}

template <class T>
void scatter(const ScatterArgs& args) {
  const auto find = args.format.type == data_type::u8    ? find_offsets<uint8_t>
                    : args.format.type == data_type::s32 ? find_offsets<uint32_t>
                                                         : find_offsets<uint64_t>;
  alignas(kBytes) Offsets offsets[kRunsInTurn];
  bool has_strays = false;
  for (int64_t run = 0; run < args.runs; ++run) has_strays |= find(offsets[run], args, run);
  auto* const sums = reinterpret_cast<T*>(args.sums);
  const auto* const gradients = reinterpret_cast<const T*>(args.gradients);
  if (has_strays) {
    for (int64_t run = 0; run < args.runs; ++run)
      add_all_but_strays(sums, offsets[run], gradients + run * args.outputs_apart, args.outputs);
  } else if (args.runs == 1) {
    add_gradients<1>(sums, offsets, gradients, args.outputs);
  } else {
    add_gradients<kRunsInTurn>(sums, offsets, gradients, args.outputs, args.outputs_apart);
  }
}

}  // namespace

constinit const ScatterKernels SW_ISA::scatter_kernels{scatter<float>, scatter<double>, scatter<uint16_t>};

}  // namespace stridewise::impl::pooling
