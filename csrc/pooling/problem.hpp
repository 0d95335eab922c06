// A pooling request, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "stridewise/options.hpp"
#include "tensor/spatial.hpp"

namespace stridewise::impl::pooling {

/// How the arg-max (or arg-min) is recorded: as its tap's number in the window (u8 or s32), or as its flat
/// spatial index in the source (s64).
enum class Record { nothing = 0, tap = 1, index = 2 };

struct Problem {
  /// Forward, or backward_data, where `src` and `dst` describe the gradients.
  prop_kind propagation = prop_kind::forward_inference;
  algorithm reduction = algorithm::pooling_max;
  TensorDesc src;
  TensorDesc dst;
  Spatial kernel{1, 1, 1};
  Spatial stride{1, 1, 1};
  /// The distance between taps: 1 is dense.
  Spatial tap_step{1, 1, 1};
  Spatial pad_before{};
  /// As declared: in ceil mode the last window may reach past it.
  Spatial pad_after{};
  bool ceil_mode = false;
  /// Output o covers [floor(o I / O), ceil((o + 1) I / O)), and the window above keeps its defaults.
  /// Arg-maxes are then recorded as indices.
  bool adaptive = false;
  Record record = Record::nothing;
  /// The sizes of `dst`, dense in the order of the forward destination; absent when nothing is recorded.
  TensorDesc workspace;
  Attributes attributes;
  /// Whether the padding holds values, and which.
  bool has_padding_mode = false;
  padding_mode padding = padding_mode::zeros;
  /// The caller's guarantee that f64 holds every sum of an s64 source exactly. It is never stored.
  bool sums_fit_f64 = false;

  /// Calls visit(tag, name, field) for each field. Tags are stored in cache blobs, and never reused.
  template <class Self, class Visit>
  static void fields(Self& self, Visit&& visit) {
    visit(1, "prop_kind", self.propagation);
    visit(2, "algorithm", self.reduction);
    visit(3, "src", self.src);
    visit(4, "dst", self.dst);
    visit(5, "kernel", self.kernel);
    visit(6, "strides", self.stride);
    visit(7, "dilation_step", self.tap_step);
    visit(8, "padding_l", self.pad_before);
    visit(9, "padding_r", self.pad_after);
    visit(10, "ceil_mode", self.ceil_mode);
    visit(11, "adaptive", self.adaptive);
    visit(12, "record", self.record);
    visit(13, "workspace", self.workspace);
    visit(14, "attr", self.attributes);
    visit(15, "has_padding_mode", self.has_padding_mode);
    visit(16, "padding_mode", self.padding);
  }

  [[nodiscard]] bool is_mean() const {
    return reduction != algorithm::pooling_max && reduction != algorithm::pooling_min;
  }
};

/// Takes the options into a forward problem whose other fields are set.
void set_options(Problem& problem, const pooling_options& options);

/// Gives a backward problem the ceil mode and the workspace of its forward one.
void follow(Problem& problem, const Problem& forward);

/// Checks every field, and settles `any` layouts and the workspace. Validating twice changes nothing.
void validate(Problem& problem);

/// For depth (0), height (1) or width (2).
WindowAxis window_axis(const Problem& problem, int axis);

/// Whether some window of a valid problem, not adaptive, holds no real element.
bool sees_only_padding(const Problem& problem);

}  // namespace stridewise::impl::pooling
