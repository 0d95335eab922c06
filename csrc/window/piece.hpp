// The tables that a kernel reads for one stretch of an axis.
#pragma once

#include "base/aligned.hpp"
#include "window/traversal.hpp"

namespace stridewise::impl::window {

/// The most outputs in a piece. It bounds the tables that one tile needs.
inline constexpr int64_t kLongestPiece = 8192;

/// The budget for one axis' tables, enough for about a million outputs. Longer axes with no period are rare.
inline constexpr int64_t kMostKeptBytes = 32 << 20;

struct Piece {
  Range outputs, inputs;
  /// For fixed point along a row, positions and counts are in groups of inputs: see `pack_weights`. Its
  /// weights are dropped once `weights` holds them in the kernel's type.
  Table table;
  int64_t most_taps = 0;
  bool are_mostly_full = false;
  /// Outputs that repeat every `regular_period`: the same count, weights and divisor, with the first tap
  /// `regular_step` further on. See `Taps::regular`.
  Range regular;
  int64_t regular_period = 1, regular_step = 0;
  /// If the pass `widens_pixels`: the leading outputs whose whole vectors stay within both rows.
  int64_t widened = 0;
  /// Where `table` has its position 0.
  int64_t origin = 0;

  /// What `Taps` or `Chunks` point to.
  AlignedVector<std::byte> weights, lane_divisors;
  AlignedVector<int32_t> index;
  std::vector<uint64_t> masks;
  std::vector<Chunk> chunk_list;
  std::vector<Doubt> doubts;
  Chunks chunks{};
  int64_t digit_stride = 0;
  Rounding rounding{};

  [[nodiscard]] int64_t bytes() const {
    return 12 * table.outputs() + 8 * std::ssize(table.divisors) + std::ssize(weights) +
           std::ssize(lane_divisors) + 4 * std::ssize(index) + 8 * std::ssize(masks) +
           12 * std::ssize(chunk_list) + 8 * std::ssize(doubts);
  }
};

}  // namespace stridewise::impl::window
