// The unit of kernels that gather a row's elements with permutes.
#pragma once

#include <cstdint>

namespace stridewise::impl::separable {

/// Up to a vector of neighbouring output elements whose inputs lie close together. Offsets count elements
/// from the start of the whole row.
struct Chunk {
  int64_t dst;
  /// Where the window that the lanes' indices refer to starts.
  int64_t src;
  int32_t length;
  /// The most taps that any lane has.
  int32_t taps;
};

/// The chunks of one job's part of a row.
struct ChunkRun {
  const Chunk* chunks;
  int64_t count;
  /// A vector per chunk: each lane's first tap within the window, and its number of taps.
  const int32_t* index;
  const int32_t* taps;
  /// The row elements at which the kernel's pointers stand, and the end of what it may read and write.
  int64_t src_begin, src_end;
  int64_t dst_begin, dst_end;
  /// A window has one vector or two.
  int window_vectors;
  /// Taps that are taken from one window before the next is loaded.
  int taps_per_window;
};

}  // namespace stridewise::impl::separable
