// Moving a job's inputs, outputs and weights between their pixels and Winograd's planes.
#pragma once

#include "convolution/job.hpp"
#include "convolution/kernels/winograd.hpp"

namespace stridewise::impl::convolution {

/// Values of every tile in every plane. Distances are in elements.
struct WinogradPlanes {
  float* data;
  int64_t plane_step, pitch;

  [[nodiscard]] std::byte* plane(int64_t number) const {
    return reinterpret_cast<std::byte*>(data + number * plane_step);
  }
};

/// The tiles of one group's box.
class BoxTiles {
 public:
  BoxTiles(Scratch& scratch, const Task& task, const Box& box);

  [[nodiscard]] int64_t count() const { return count_; }
  [[nodiscard]] WinogradPlanes take_planes(Scratch& scratch, int64_t pitch) const;

  /// The inputs of each piece lie side by side in a tile's row.
  void from_inputs(const WinogradPlanes& planes) const;
  /// `view` holds so many channels of the box. It `is_in_place` unless it is scratch. This clobbers the
  /// planes.
  void to_outputs(const WinogradPlanes& planes, const View& view, int64_t channels,
                  const FusedEpilogue& fused, bool is_in_place) const;
  void from_outputs(const WinogradPlanes& planes, const View& view, int64_t channels, bool is_in_place) const;

 private:
  /// Where the tiles lie along one axis of an image: output o is at first + o * stride, and its tile covers
  /// so many `positions`.
  struct TilePlacement {
    int64_t first, stride, size, positions;
  };

  [[nodiscard]] WinogradArgs transform_args(const View& image, const std::array<TilePlacement, 3>& placements,
                                            int64_t slice, const WinogradPlanes& planes) const;
  [[nodiscard]] WinogradArgs output_transform_args(const View& view, int64_t channels, int64_t slice,
                                                   const WinogradPlanes& planes) const;

  /// For WinogradArgs, on a tensor that is not a copy.
  [[nodiscard]] int64_t prefetched() const;

  const Task& task_;
  const WinogradTiles& tiles_;
  Box box_;
  int64_t count_;
  Patch* patches_;
};

/// Moves one block of weights from its taps to its planes, or back, which clobbers the planes.
void transform_weights(Isa isa, const WeightLayout& layout, std::byte* weights, int64_t group, int64_t output,
                       bool to_planes);

}  // namespace stridewise::impl::convolution
