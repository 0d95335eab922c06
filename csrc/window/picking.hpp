// Strong shrinking without antialiasing reads few of its inputs. Those can be gathered first, which leaves a
// small dense problem.
#pragma once

#include "tensor/view.hpp"
#include "window/problem.hpp"

namespace stridewise::impl::window {

/// The problem whose source holds `taps` inputs for each output of the sparse axes, if there are such axes.
std::optional<Problem> picked(const Problem& whole);

/// Fills tiles of that source.
class Picker {
 public:
  explicit Picker(const Problem& problem);

  /// `box` is in the picked source, and `data` is the whole one.
  View operator()(Scratch& scratch, void* data, Box box) const;

 private:
  /// The same, from a source whose rows are not flipped.
  View pick(Scratch& scratch, const View& source, const Box& box) const;
  [[nodiscard]] int64_t input_at(int axis, int64_t position) const;

  TensorDesc whole_;
  Order order_;
  /// The sizes of the picked source.
  Index size_;
  bool prefetches_;
  /// For each sparse axis: where each output's inputs start, and how many they are.
  std::array<std::vector<int32_t>, kAxes> starts_;
  Index taps_{};
};

}  // namespace stridewise::impl::window
