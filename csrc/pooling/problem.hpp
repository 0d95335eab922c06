// A pooling request, as a value.
#pragma once

#include "eltwise/attributes.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl::pooling {

/// How a maximum's place is recorded: as its number in the window (u8 or s32), or as its flat spatial index
/// in the source (s64).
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
  /// Places are then recorded as indices.
  bool adaptive = false;
  Record record = Record::nothing;
  /// The sizes of `dst`, dense in the order of the forward destination; absent when nothing is recorded.
  TensorDesc workspace;
  Attributes attributes;
};

}  // namespace stridewise::impl::pooling
