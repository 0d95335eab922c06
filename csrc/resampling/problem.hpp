// A resampling request, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "stridewise/options.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::resampling {

struct Problem {
  /// Forward, or backward_data, where `src` and `dst` describe the gradients.
  prop_kind propagation = prop_kind::forward_inference;
  algorithm filter = algorithm::resampling_linear;
  TensorDesc src;
  TensorDesc dst;
  // With `match`, these hold what that library decides.
  bool antialias = false;
  coordinate_mode coordinates = coordinate_mode::half_pixel;
  rounding_mode rounding = rounding_mode::half_up;
  edge_mode edge = edge_mode::clamp;
  double cubic_a = -0.75;
  match_mode match = match_mode::none;
  /// The scale that sets an axis' coordinates, or 0 where they come from the sizes.
  std::array<double, 3> scales{};
  Attributes attributes;
  /// The part of each axis that is resized. Both are 0 for all of it.
  std::array<double, 3> box_start{}, box_stop{};
  bool alpha = false;
  /// Always false from u8 to u8, where matching Pillow implies it.
  bool integer_passes = false;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "prop_kind", self.propagation);
    visit(2, "algorithm", self.filter);
    visit(3, "src", self.src);
    visit(4, "dst", self.dst);
    visit(5, "antialias", self.antialias);
    visit(6, "coordinates", self.coordinates);
    visit(7, "rounding", self.rounding);
    visit(8, "edge", self.edge);
    visit(9, "cubic_a", self.cubic_a);
    visit(10, "match", self.match);
    visit(11, "scales", self.scales);
    visit(12, "attr", self.attributes);
    visit(13, "box_start", self.box_start);
    visit(14, "box_stop", self.box_stop);
    visit(15, "alpha", self.alpha);
    visit(16, "integer_passes", self.integer_passes);
  }

  [[nodiscard]] bool has_box() const { return box_stop != std::array<double, 3>{}; }
  /// In source pixels, along depth (0), height (1) or width (2).
  [[nodiscard]] double length(int axis) const;
};

/// Takes the options into a problem whose filter and tensors are set. Scales may make an absent `dst`.
void set_options(Problem& problem, const resampling_options& options);

/// Makes an absent `dst` from oneDNN's factors.
void set_factors(Problem& problem, std::span<const float> factors);

/// Gives a backward problem the options of its forward one.
void follow(Problem& problem, const Problem& forward);

/// Checks every field, settles `any` layouts and applies `match`. Validating twice changes nothing.
void validate(Problem& problem);

}  // namespace stridewise::impl::resampling
