// Depthwise convolution with a small kernel, whose weights stay in registers along a whole row or column.
#pragma once

#include "base/isa.hpp"
#include "convolution/kernels/thin.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl::convolution {

/// What an instance of the kernel is made for.
struct RollShape {
  /// Along the axis that it rolls on: the width if the lanes are channels, and else the height.
  int64_t taps, stride;
  /// The taps along the other axes.
  int64_t lines;
  /// Neighbouring rows of outputs that it makes at once, at the same stride.
  int64_t rows = 1;
  bool lanes_are_pixels = false;
  /// Whether all lanes share their weights and bias, which are then scalars.
  bool broadcasts = false;
  /// Of the source and the destination: f32, or for channels also bf16, f16 or u8.
  data_type type = data_type::f32;
  /// Whether bytes are summed in integers, by VNNI.
  bool sums_bytes = false;
  /// Whether a strip is two whole vectors of channels, which fill a cache line. Their lines alternate.
  bool twins = false;
  /// Whether it takes every second pixel of a row itself. See `decimates_rows`.
  bool decimates = false;
};

inline constexpr int kMostRollLines = 7;

/// The channels or pixels of one vector, which roll along the axis together. Distances are in elements.
struct Strip {
  int64_t offset, weights, channel;
  int lanes;
  /// For pixels: the lanes whose tap in each line exists. With `decimates`, two lines share two source
  /// vectors, and these are the elements of those that exist.
  uint16_t masks[kMostRollLines];
};

struct RollArgs {
  const void* src;
  void* dst;
  const OutputSet* sets;
  int64_t set_count;
  int64_t src_step, dst_step, dst_row;
  int64_t lines[kMostRollLines];
  /// For channels: a bit for each line that lies in the padding.
  unsigned missing_lines;
  /// Line by line.
  const float* weights;
  /// For u8: one for each channel, to subtract from the source, or null.
  const int32_t* zero_points;
  const Strip* strips;
  int64_t strip_count;
  /// The call is repeated for `count` planes, which lie these distances apart.
  struct {
    int64_t count, src, dst, weights, channels;
  } planes;
  FusedEpilogue fused;
  /// Prefetch distances in bytes, or 0.
  int64_t src_ahead, dst_ahead;
  /// The outputs of all sets, if the strips together cover dense rows, which are then prefetched in order.
  /// Else 0.
  int64_t dense_outputs;
};

struct RollFinder {
  using Kernel = void (*)(const RollArgs&);
  /// Null if there is no such instance.
  Kernel (*find)(const RollShape&);
};

SW_DECLARE_KERNELS(RollFinder, rolling_kernels)

}  // namespace stridewise::impl::convolution
