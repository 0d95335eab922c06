// Adding a run of pooled gradients at their arg-maxes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/isa.hpp"
#include "stridewise/types.hpp"

namespace stridewise::impl::pooling {

inline constexpr int64_t kLongestRun = 1024, kRunsInTurn = 4, kRoomAfterRun = 16;

/// How labels become offsets in a plane, modulo 2^32. An index counts as a tap of a window that is one line.
struct LabelFormat {
  /// u8 or s32 for taps, and s64 for indices.
  data_type type;
  /// The taps in a line and the lines in a layer. Labels from `count` on are corrupt.
  int32_t width, height, count;
  /// What each tap adds, and besides that each whole line and each whole layer before it.
  uint32_t per_tap, per_line, per_layer;
};

struct ScatterArgs {
  /// All dense. The gradients have the type of the sums.
  const std::byte *gradients, *labels;
  std::byte* sums;
  LabelFormat format;
  /// At most `kLongestRun`.
  int64_t outputs;
  /// An output's label counts from `origin` plus its start, in a plane that begins at its entry of `planes`.
  /// Both tables have `kRoomAfterRun` more entries, for a whole last vector.
  const uint32_t *starts, *planes;
  uint32_t origin, plane_elements;
  /// `runs` is 1 or `kRunsInTurn`. Each starts `outputs_apart` outputs and `sums_apart` sums after the one
  /// before.
  int64_t runs, outputs_apart, sums_apart;
};

struct ScatterKernels {
  void (*f32)(const ScatterArgs&);
  void (*f64)(const ScatterArgs&);
  /// Stores gradients of 16 bits, and adds nothing.
  void (*bits16)(const ScatterArgs&);
};

SW_DECLARE_KERNELS(ScatterKernels, scatter_kernels)

}  // namespace stridewise::impl::pooling
