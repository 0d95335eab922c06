// A tensor's shape, type and layout, as a small value.
#pragma once

#include <array>
#include <cstdint>

#include "tensor/types.hpp"

namespace stridewise::impl {

inline constexpr int kMaxRank = 12;
using Dims = std::array<int64_t, kMaxRank>;

/// Depth, height and width. Problems in fewer dimensions have leading sizes of 1.
using Spatial = std::array<int64_t, 3>;

enum class Format { undef = 0, any = 1, strided = 2, packed = 3 };

/// How packed convolution weights are arranged. Only convolution/ gives these numbers a meaning.
struct Packing {
  int64_t scheme = 0;
  int64_t arithmetic = 0;
  int64_t block = 0;
  int64_t lanes = 0;
  int64_t spatial_rank = 0;
  int64_t swapped = 0;
  int64_t flipped = 0;
  Spatial tap_period{1, 1, 1};
  int64_t bytes = 0;

  bool operator==(const Packing&) const = default;
};

struct TensorDesc {
  /// 0 for an absent tensor.
  int rank = 0;
  data_type type = data_type::undef;
  Format format = Format::undef;
  Dims dims{};
  /// In elements. With a channel block, strides[1] leads from one block to the next.
  Dims strides{};
  /// 8 or 16 when that many channels (axis 1) are stored innermost, else 1.
  int64_t channel_block = 1;
  /// Elements between the buffer's start and the tensor's.
  int64_t offset = 0;
  Packing packing;
};

}  // namespace stridewise::impl
