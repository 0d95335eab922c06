// Scales, shifts, clamps and narrows in one pass, with the bits of the kernels that do so in registers.
#include "convolution/kernels/quantise.hpp"

#include "convolution/kernels/store.hpp"

namespace stridewise::impl::convolution {
namespace {

using namespace simd;

void quantise(const CopyBlock& given, data_type sum, const FusedEpilogue& given_epilogue, bool by_row) {
  constexpr int kStep = kLanes<float>;
  const CopyBlock block = given;
  const FusedEpilogue fused = given_epilogue;
  const Floats low = splat(fused.low), high = splat(fused.high);
  for (int64_t row = 0; row < block.rows; ++row) {
    const auto* const from = reinterpret_cast<const float*>(block.src + row * block.src_pitch);
    auto* const to = reinterpret_cast<uint8_t*>(block.dst + row * block.dst_pitch);
    const auto bytes = [&](int64_t at, auto part) SW_LAMBDA {
      const Floats x = load(from + at, part);
      const Quantiser quantiser =
          by_row ? Quantiser(splat(fused.scales[row]), splat(fused.shifts[row])) : Quantiser(fused, at, part);
      return quantiser(sum == data_type::s32 ? to_floats(bits_as<Ints>(x)) : x, low, high) & 255;
    };
    int64_t at = 0;
    for (; at + kBytes <= block.length; at += kBytes) {
      store(to + at, saturate_to_bytes({bytes(at, Whole{}), bytes(at + kStep, Whole{}),
                                        bytes(at + 2 * kStep, Whole{}), bytes(at + 3 * kStep, Whole{})}));
    }
    for_each_vector<kStep>(block.length - at, [&](int64_t i, auto part) SW_LAMBDA {
      store_narrowed(to + at + i, bytes(at + i, part), part);
    });
  }
}

}  // namespace

constinit const QuantiseKernels SW_ISA::quantise_kernels{quantise};

}  // namespace stridewise::impl::convolution
