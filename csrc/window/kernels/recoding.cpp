// Element-wise loops over a tile. For interleaved pixels, a permute copies the alpha of each pixel to the
// lanes of its colours.
#include "window/kernels/recoding.hpp"

#include "tensor/kernels/convert.hpp"

namespace stridewise::impl::window {
namespace {

using namespace simd;

/// Stores function(a vector of `dst`, that of `src`) in `dst`.
template <class T, class Lane>
SW_INLINE void update(const CopyBlock block, auto&& function) {
  for (int64_t row = 0; row < block.rows; ++row) {
    auto* const own = reinterpret_cast<T*>(block.dst + row * block.dst_pitch);
    const auto* const other = reinterpret_cast<const T*>(block.src + row * block.src_pitch);
    for_each_vector<kLanes<Lane>>(block.length, [&](int64_t i, auto part) SW_LAMBDA {
      store_as<Lane>(own + i, function(load_as<Lane>(own + i, part), load_as<Lane>(other + i, part)), part);
    });
  }
}

template <class T, class Lane>
void apply_alpha_as(const CopyBlock& block, int channels, bool divides) {
  using V = Vec<Lane>;
  const Ints index = lane_numbers<int32_t>() | (channels - 1);
  const auto is_alpha =
      (lane_numbers<IntegerOf<Lane>>() & (channels - 1)) == (channels == 1 ? 1 : channels - 1);
  const auto apply = [&](auto function) SW_LAMBDA {
    update<T, Lane>(
        block, [&](V x, V alpha) SW_LAMBDA { return is_alpha ? x : function(x, permute(alpha, index)); });
  };
  if constexpr (sizeof(T) == 1) {
    // The store rounds to nearest. A quotient that is not whole lies at least 1/255 below the next.
    if (divides) return apply([](V x, V a) SW_LAMBDA { return a == 0 ? x : x * 255 / a - 0.498F; });
    apply([](V x, V a) SW_LAMBDA { return x * a * (1.0F / 255); });
  } else {
    if (divides) return apply([](V x, V a) SW_LAMBDA { return a <= 0 ? V{} : x / a; });
    apply([](V x, V a) SW_LAMBDA { return x * a; });
  }
}

void apply_alpha(const CopyBlock& block, data_type type, int channels, bool divides) {
  (type == data_type::u8    ? apply_alpha_as<uint8_t, float>
   : type == data_type::f32 ? apply_alpha_as<float, float>
                            : apply_alpha_as<double, double>)(block, channels, divides);
}

void round_away(const CopyBlock& block, double low, double high) {
  update<double, double>(block, [=](Doubles x, Doubles /*unused*/) SW_LAMBDA {
    const Doubles raised = max(x, -x) + 0.5, nearest = (raised + 0x1p52) - 0x1p52;
    const Doubles size = nearest > raised ? nearest - 1 : nearest;
    return clamp(x < 0 ? 0 - size : size, splat(low), splat(high));
  });
}

}  // namespace

constinit const RecodingKernels SW_ISA::recoding_kernels{apply_alpha, round_away};

}  // namespace stridewise::impl::window
