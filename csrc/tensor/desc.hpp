// A tensor's shape, type and layout, as a small value.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "tensor/types.hpp"

namespace stridewise::impl {

inline constexpr int kMaxRank = 12;
inline constexpr int64_t kMaxTensorBytes = int64_t{1} << 48;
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
  Spatial tile_taps{1, 3, 3};
  Spatial tile_phases{1, 1, 1};

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "scheme", self.scheme);
    visit(2, "arithmetic", self.arithmetic);
    visit(3, "block", self.block);
    visit(4, "lanes", self.lanes);
    visit(5, "spatial_rank", self.spatial_rank);
    visit(6, "swapped", self.swapped);
    visit(7, "flipped", self.flipped);
    visit(8, "tap_period", self.tap_period);
    visit(9, "bytes", self.bytes);
    visit(10, "tile_taps", self.tile_taps);
    visit(11, "tile_phases", self.tile_phases);
  }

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

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "rank", self.rank);
    visit(2, "type", self.type);
    visit(3, "format", self.format);
    visit(4, "dims", self.dims);
    visit(5, "strides", self.strides);
    visit(6, "channel_block", self.channel_block);
    visit(7, "offset", self.offset);
    visit(8, "packing", self.packing);
  }

  [[nodiscard]] bool present() const { return rank != 0; }
  [[nodiscard]] bool blocked() const { return channel_block != 1; }
  [[nodiscard]] std::span<const int64_t> sizes() const {
    return {dims.data(), static_cast<std::size_t>(rank)};
  }
  /// How many times strides[axis] is taken: the axis' size, or its number of blocks.
  [[nodiscard]] int64_t steps(int axis) const {
    return axis == 1 && blocked() ? (dims[1] + channel_block - 1) / channel_block : dims[axis];
  }
};

/// Strides that lead nowhere do not count: those of an axis with one step, and those of an empty tensor.
bool operator==(const TensorDesc& a, const TensorDesc& b);

/// Checks every field against the limits, and that no two elements share an address. Errors start with
/// `name`. The functions below take descriptors that have passed.
void check(const TensorDesc& desc, const char* name);

/// Gives settled values to whatever equality ignores, so that equal descriptors have equal fields.
void normalise(TensorDesc& desc);

inline void validate(TensorDesc& desc, const char* name) {
  check(desc, name);
  normalise(desc);
}

inline int64_t element_count(const TensorDesc& desc) {
  int64_t count = desc.present() ? 1 : 0;
  for (const int64_t size : desc.sizes()) count *= size;
  return count;
}

inline bool is_empty(const TensorDesc& desc) { return element_count(desc) == 0; }

/// Bytes from the first element to the end of the last, the padding of blocks included; 0 for `any`.
int64_t span_bytes(const TensorDesc& desc);

/// Axes from the outermost to the innermost.
using AxisOrder = std::array<int, kMaxRank>;

AxisOrder row_major_order();
/// Axis 1 innermost, and the others in row-major order.
AxisOrder channels_last_order(int rank);
/// How a strided tensor is stored: row-major or channels-last, if its axes of size 1 allow either.
AxisOrder storage_order(const TensorDesc& desc);

/// The sizes and type of `shape`, without gaps or offset. Even an axis of size 1 has the stride of its place.
TensorDesc laid_out(const TensorDesc& shape, const AxisOrder& order, int64_t channel_block);

/// The same, normalised.
TensorDesc dense_desc(const TensorDesc& shape, const AxisOrder& order, int64_t channel_block = 1);

/// The same, stored in the order, and with the channel block, of a strided `model` of equal rank.
TensorDesc dense_like(const TensorDesc& shape, const TensorDesc& model);

/// An `any` tensor follows the other, and both are channels-last if both are `any`. Their ranks are equal.
void settle_layouts(TensorDesc& a, TensorDesc& b);

}  // namespace stridewise::impl
