// A tensor's shape, type and layout, as a small value.
#pragma once

#include <algorithm>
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
  /// If a reshape has joined the groups' axis with the outputs', their number.
  int64_t joined_groups = 0;
  /// 1 if the taps along the width are packed as further inputs.
  int64_t folded = 0;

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
    visit(12, "joined_groups", self.joined_groups);
    visit(13, "folded", self.folded);
  }

  bool operator==(const Packing&) const = default;
};

/// Parts of axes that are stored innermost, the outermost first. OIhw8i16o2i has 8 of axis 1, 16 of axis 0
/// and 2 of axis 1. An axis is padded with zeros to whole blocks.
struct Blocks {
  static constexpr int kMost = 4;
  static constexpr int64_t kMostElements = 4096;

  /// Both end with zeros.
  std::array<int64_t, kMost> sizes{}, axes{};

  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "sizes", self.sizes);
    visit(2, "axes", self.axes);
  }

  [[nodiscard]] int count() const { return static_cast<int>(std::ranges::find(sizes, 0) - sizes.begin()); }
  [[nodiscard]] int64_t along(int axis) const {
    int64_t product = 1;
    for (int i = 0; i < kMost && sizes[i] != 0; ++i) product *= axes[i] == axis ? sizes[i] : 1;
    return product;
  }
  [[nodiscard]] int64_t elements() const {
    int64_t product = 1;
    for (int i = 0; i < kMost && sizes[i] != 0; ++i) product *= sizes[i];
    return product;
  }
  bool operator==(const Blocks&) const = default;
};

/// Raises unless they suit a tensor of that rank.
Blocks blocks_of(std::span<const int64_t> sizes, std::span<const int64_t> axes, int64_t rank);

struct TensorDesc {
  /// 0 for an absent tensor.
  int rank = 0;
  data_type type = data_type::undef;
  Format format = Format::undef;
  Dims dims{};
  /// In elements. That of an axis with blocks leads from one to the next.
  Dims strides{};
  /// 8 or 16 when the only block is of so many channels (axis 1), which operations may take as it is. Else 1.
  int64_t channel_block = 1;
  /// Elements between the buffer's start and the tensor's.
  int64_t offset = 0;
  Packing packing;
  /// Any other blocks. Such a tensor is always copied for an operation.
  Blocks other_blocks;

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
    visit(9, "blocks", self.other_blocks);
  }

  [[nodiscard]] bool present() const { return rank != 0; }
  [[nodiscard]] bool has_other_blocks() const { return other_blocks.sizes[0] != 0; }
  [[nodiscard]] bool blocked() const { return channel_block != 1 || has_other_blocks(); }
  [[nodiscard]] Blocks blocks() const {
    return channel_block != 1 ? Blocks{{channel_block}, {1}} : other_blocks;
  }
  [[nodiscard]] int64_t block_elements() const { return channel_block * other_blocks.elements(); }
  void set_blocks(const Blocks& given);
  [[nodiscard]] std::span<const int64_t> sizes() const {
    return {dims.data(), static_cast<std::size_t>(rank)};
  }
  /// How many times strides[axis] is taken: the axis' size, or its number of blocks.
  [[nodiscard]] int64_t steps(int axis) const {
    if (!blocked()) return dims[axis];
    const int64_t block = blocks().along(axis);
    return (dims[axis] + block - 1) / block;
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
TensorDesc laid_out(const TensorDesc& shape, const AxisOrder& order, const Blocks& blocks = {});

/// The same, normalised.
TensorDesc dense_desc(const TensorDesc& shape, const AxisOrder& order, const Blocks& blocks = {});

/// The same, stored in the order, and with the blocks, of a strided `model` of equal rank.
TensorDesc dense_like(const TensorDesc& shape, const TensorDesc& model);

/// An `any` tensor follows the other, and both are channels-last if both are `any`. Their ranks are equal.
void settle_layouts(TensorDesc& a, TensorDesc& b);

}  // namespace stridewise::impl
