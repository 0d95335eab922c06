// An axis cut into pieces, with a bounded store of their tables.
#pragma once

#include <optional>

#include "window/piece.hpp"

namespace stridewise::impl::window {

/// Pieces of a periodic axis share one table, but for those at the ends. The others keep theirs up to a
/// budget, and past that are made again by whoever needs them.
class Pieces {
 public:
  using Make = std::function<Piece(Range outputs)>;

  /// A piece, and what to add to its outputs and inputs when it stands in for a later piece of a periodic
  /// axis.
  struct Found {
    const Piece* piece = nullptr;
    int64_t output_shift = 0, input_shift = 0;
  };

  Pieces(const Axis& axis, int64_t size, Make make);

  /// The piece that holds `output`. One that is not kept is built in `spare`, unless it is there already.
  Found find(int64_t output, std::optional<Piece>& spare) const;

 private:
  [[nodiscard]] Range range_of(int64_t number) const {
    return {number * size_, std::min(size_, outputs_ - number * size_)};
  }

  int64_t outputs_ = 0, size_ = 1;
  /// The numbers of the pieces that are alike, and the inputs from one to the next.
  Range alike_;
  int64_t input_step_ = 0;
  std::vector<Piece> kept_;
  Make make_;
};

}  // namespace stridewise::impl::window
