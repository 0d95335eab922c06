// The tables that a kernel reads for one stretch of an axis.
#pragma once

#include "base/aligned.hpp"
#include "window/catalogue.hpp"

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
  /// Where `table` has its position 0.
  int64_t origin = 0;

  /// What `Taps` or `Chunks` point to.
  AlignedVector<std::byte> weights, lane_divisors;
  AlignedVector<int32_t> index;
  std::vector<uint64_t> masks;
  std::vector<Chunk> chunk_list;
  Chunks chunks{};
  int64_t digit_stride = 0;

  [[nodiscard]] int64_t bytes() const;
};

// Each fills in what its kernels read from `outputs`, `inputs` and `table`.
void prepare_taps(const Pass& pass, Piece& piece);
void prepare_weights(const Pass& pass, Piece& piece);
void prepare_across_rows(const Pass& pass, Piece& piece);
void prepare_strided(const Pass& pass, Piece& piece);
void prepare_samples(const Pass& pass, Piece& piece);
void prepare_dot(const Pass& pass, Piece& piece);
void prepare_permutes(const Pass& pass, Piece& piece);
void prepare_shifts(const Pass& pass, Piece& piece);
void prepare_flat(const Pass& pass, Piece& piece);
void prepare_ladder(const Pass& pass, Piece& piece);
void prepare_spread(const Pass& pass, Piece& piece);
void prepare_halve(const Pass& pass, Piece& piece);
void prepare_shuffles(const Pass& pass, Piece& piece);
/// From `outputs` alone.
void prepare_ramp(const Pass& pass, Piece& piece);

}  // namespace stridewise::impl::window
