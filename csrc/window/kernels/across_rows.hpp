// What the fixed-point and the floating-point `across_rows` share.
//
// A vector's worth of rows is transposed into scratch, so that each lane belongs to one row and a weight is a
// broadcast. Each 16-byte quarter of a vector covers a few rows and is loaded and stored on its own, so no
// shuffle crosses quarters.
#pragma once

#include "window/kernels/instances.hpp"

namespace stridewise::impl::window {
namespace {

/// Where the rows start, in bytes. If they are too few, the last stands in for the others.
template <int Rows>
struct OffsetsOfRows {
  SW_INLINE OffsetsOfRows(int64_t rows, int64_t stride) {
    for (int r = 0; r < Rows; ++r) of[r] = min<int64_t>(r, rows - 1) * stride;
  }

  int64_t of[Rows];
};

/// Calls body(i) for runs of `Step` of the elements. The last run overlaps the one before.
template <int Step>
SW_INLINE void in_steps(int64_t elements, auto&& body) {
  for (int64_t i = 0; i < elements; i += Step) body(min(i, elements - Step));
}

/// Calls body(begin, end, first, last) for outputs [begin, end), whose taps lie in positions [first, last).
SW_INLINE void in_stretches(const PassArgs& args, auto&& body) {
  const int32_t* reads = args.chunks.index;
  for (int64_t begin = 0; begin < args.taps.outputs; begin += kTransposedAtOnce, reads += 2)
    body(begin, min(begin + kTransposedAtOnce, args.taps.outputs), int64_t{reads[0]}, int64_t{reads[1]});
}

}  // namespace

SW_DECLARE_KERNELS(KernelFinder, across_float_rows_kernels)

}  // namespace stridewise::impl::window
