// Where a job's sums go: straight to the destination when the kernels can finish them, else through scratch.
#pragma once

#include <optional>

#include "convolution/kernels/fused_epilogue.hpp"
#include "eltwise/epilogue.hpp"

namespace stridewise::impl::convolution {

/// Decides once for a call whether its post-ops fit a FusedEpilogue. A job then calls `open`, runs its
/// kernels on the target, and calls `close`, which applies the post-ops if they were not fused.
class OutputWriter {
 public:
  /// Kernels make sums of type `sum`, a vector at a time along `lane_axis`. `bias` is of that type, or null.
  /// They can also store the destination's own type if `narrows`. `size` is the destination's. The sums of a
  /// layer that `is_quantised` are whole numbers, and never NaN.
  OutputWriter(Epilogue epilogue, const Index& size, data_type sum, int lane_axis, const std::byte* bias,
               bool narrows, bool is_quantised);

  /// The destination's type if the kernels store it in place of the sums'.
  [[nodiscard]] data_type narrow_type() const { return fused_.narrow_type; }

  /// Where the kernels store a box, and how.
  struct OpenBox {
    Box box;
    View view;
    FusedEpilogue fused;

    /// The fused epilogue for sums that are stored from `position` of the view on.
    [[nodiscard]] FusedEpilogue fused_at(const Index& position) const;
  };

  /// Whether the kernels store to the destination itself.
  [[nodiscard]] bool is_fused() const { return is_fused_; }

  OpenBox open(Scratch& scratch, const Box& box) const;
  void close(const OpenBox& target) const;
  /// A writer that stores sums and their bias in parts of an open box, which must be scratch.
  [[nodiscard]] OutputWriter within(const OpenBox& target) const;

  /// For sums that did not go through a fused epilogue. They lack the bias, and may be clobbered.
  void write(const Box& box, const View& sums) const;
  /// For outputs that no tap reaches.
  void write_bias(const Box& box) const;

 private:
  [[nodiscard]] std::optional<FusedEpilogue> fuse(const Index& size) const;
  void quantise(const Box& box, const View& sums) const;
  [[nodiscard]] View bias() const;

  Epilogue epilogue_;
  data_type sum_;
  int lane_axis_;
  FusedEpilogue fused_{};
  /// Has scales if the post-ops could be fused, but the kernels cannot store these bytes. One pass then does
  /// all.
  FusedEpilogue quantising_{};
  bool is_fused_ = false;
};

/// For one block of a long K. Later blocks add to the partial sums in `dst`, and only the last one clamps.
inline FusedEpilogue fused_for_k_block(FusedEpilogue fused, const void* dst, bool is_first, bool is_last) {
  if (!is_first) fused = {nullptr, dst, 1, fused.clamp, fused.low, fused.high};
  if (!is_last) fused.clamp = ClampMode::none;
  return fused;
}

}  // namespace stridewise::impl::convolution
