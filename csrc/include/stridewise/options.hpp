// Choices that oneDNN's resampling and pooling lack.
#pragma once

#include <utility>
#include <vector>

#include "stable.hpp"
#include "types.hpp"

namespace stridewise {

/// Giving an option that `match` decides raises.
struct resampling_options {
  /// Widens the filter when shrinking. Off by default.
  stable::optional<bool> antialias{};
  /// half_pixel by default.
  stable::optional<coordinate_mode> coordinates{};
  /// For nearest; half_up by default.
  stable::optional<rounding_mode> rounding{};
  /// For cubic; -0.75 by default.
  stable::optional<double> cubic_a{};
  /// clamp by default, or renormalize with antialias.
  stable::optional<edge_mode> edge{};
  match_mode match = match_mode::none;
  /// One per spatial axis, or none. Each gives floor(size * scale) outputs and sets their coordinates; a
  /// product that is whole but for rounding acts as that size. The destination has those sizes, or is a zero
  /// descriptor.
  stable::vector<double> scales{};
  /// The part of the source to resize: (start, stop) in pixels for each spatial axis, or none. Taps may reach
  /// outside it.
  stable::vector<std::pair<double, double>> box{};
  /// Whether the last channel is opacity, by which the others are weighted.
  bool alpha = false;
  /// With match_mode::pillow and a source of u8, u16 or s32: each pass rounds to that type, as Pillow's do,
  /// whatever the destination's is. From u8 to u8 they always do.
  bool integer_passes = false;
};

struct pooling_options {
  /// Rounds the number of windows up, but drops one that would start beyond the source.
  bool ceil_mode = false;
  /// Makes the workspace, for any forward prop_kind, the s64 flat spatial index of each maximum in the
  /// source.
  bool indices = false;
  /// What the padding holds, in a forward pass. Without a mode it holds nothing: no maximum comes from it.
  stable::optional<stridewise::padding_mode> padding_mode{};
};

}  // namespace stridewise
