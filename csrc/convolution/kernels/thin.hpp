// Kernels for convolutions with too few channels in a group to fill the GEMM's tile. The source is loaded as
// vectors, not broadcast.
#pragma once

#include <cstddef>

#include "base/isa.hpp"
#include "convolution/kernels/fused_epilogue.hpp"
#include "tensor/types.hpp"

namespace stridewise::impl::convolution {

enum class ThinLanes {
  /// Each lane has its own channel and weight.
  channels,
  /// The same, but a lane takes the source lane that `index` and the line's `shift` name. For f32, and for
  /// words of bytes.
  groups,
  /// Lanes are neighbouring elements of a row, and a line's `shift` says how far along it the line reads.
  pixels,
};

/// Outputs that `slide` keeps in registers.
constexpr int slide_outputs(Isa isa) { return traits(isa).has_masks ? 14 : 8; }

/// A stride of 2 doubles the loads for each segment, so it pays to have fewer. Without FMA, the arithmetic
/// hides them. In f64 the longest are too rare for their code.
constexpr int longest_segment(Isa isa, int64_t stride, int64_t sum_bytes) {
  if (isa == Isa::portable) return stride == 1 ? 3 : 1;
  if (sum_bytes == 8 && stride == 2) return 5;
  return traits(isa).registers >= 32 && stride == 2 ? 9 : 7;
}

/// How many of the outputs that are `left` go to a tile of at most three. A lone last one would share no
/// loads.
[[gnu::always_inline]] constexpr int64_t next_tile(int64_t left) { return left == 4 ? 2 : left; }

/// Without masks, narrow types are better converted a row at a time.
constexpr bool slides_on_narrow_types(Isa isa) { return traits(isa).has_masks; }

/// Outputs that lie a dilation apart share their inputs, so they slide or roll on their own.
struct OutputSet {
  /// The offsets of its input 0 and its first output.
  int64_t src, dst;
  /// Of the first output's first tap. Positions outside [0, inputs) are skipped.
  int64_t position, inputs, outputs;
};

/// One of the source rows, and the weights, that a row of outputs sums over. Distances are in elements.
struct ThinLine {
  int64_t src, weights;
  int32_t shift;
};

/// Neighbouring taps along the sliding axis: 1, 2, 3, 5, 7 or 9 of them.
struct TapSegment {
  int taps;
  /// The first one's number, and how many positions after tap 0 it reads.
  int64_t first_tap, position;
  /// Scratch for the kernel: for the outputs at hand, where the source starts and which of its positions
  /// exist.
  int64_t src;
  uint64_t present;
};

/// How a row is cut into vectors, which need not be full.
struct VectorSteps {
  int64_t src_length, dst_length;
  int64_t src, dst;
};

/// Slides along one axis, so that each loaded vector meets all the taps of a segment.
struct SlideArgs {
  ThinLanes lanes;
  const void* src;
  const void* weights;
  void* dst;
  const OutputSet* sets;
  int64_t set_count;
  /// Segments of several taps need a stride of 1 or 2.
  int64_t stride;
  int64_t src_step, dst_step;
  TapSegment* segments;
  int64_t segment_count;
  const ThinLine* lines;
  int64_t line_count;
  VectorSteps vectors;
  int64_t weights_per_vector;
  const int32_t* index;
  FusedEpilogue fused;
  /// If not the sums' type: bf16, f16 or u8, only for channels and with a narrow destination of the same
  /// type. s32 stands for groups whose source and weights are words of four bytes, and whose sums VNNI makes.
  data_type stored;
  /// For u8: one for each channel, to subtract from the source, or null.
  const int32_t* zero_points;
  /// For pixels: the elements of a source row that exist, and whether all lanes share a weight and a bias.
  int64_t row_begin, row_end;
  bool broadcasts;
  /// If they do not: after this many vectors, the weights and biases are the first vector's again.
  uint32_t period;
  /// Whether to load whole vectors without masks, where the ISA has those.
  bool avoids_masks;
  /// Rows to prefetch, or null.
  const std::byte *prefetch_src, *prefetch_dst, *prefetch_addend;
  /// At a stride, or with several planes, more source rows are new. These are their offsets from
  /// `prefetch_src`, in bytes.
  const int64_t* other_rows;
  int other_row_count;
};

/// Adds, for each line, the sum of src * gradient over rows and steps to the vector at sums[line.weights]. It
/// takes one vector of channels or groups.
struct CorrelateArgs {
  ThinLanes lanes;
  const void* src;
  const void* gradient;
  void* sums;
  int64_t rows, src_row, gradient_row;
  int64_t steps, src_step, gradient_step;
  int src_lanes, gradient_lanes;
  const ThinLine* lines;
  int64_t line_count;
  const int32_t* index;
  /// Each step prefetches one more cache line from both, unless they are null.
  const std::byte* prefetch_src;
  const std::byte* prefetch_gradient;
};

/// Where the windows of one axis lie: tap t of output o reads position + o * stride + t * step, if that is in
/// [0, inputs).
struct PaddedAxis {
  int64_t position, stride, step, inputs;
};

/// As `correlate` on channels, and with the same bits, for a plane of 3 x 3 taps. It takes all the channels,
/// and needs no padding in the source. Along the width, the stride is 1 or 2 and the step is 1. Portable code
/// lacks it.
struct Correlate3x3Args {
  const float *src, *gradient;
  /// Nine vectors for each vector of channels, and the next nine `sums_step` further on.
  float* sums;
  int64_t channels, sums_step;
  /// Of the gradient, and the distances between the rows and the pixels of both.
  int64_t rows, columns;
  int64_t src_row, src_step, gradient_row, gradient_step;
  PaddedAxis height, width;
  /// Where the next job's planes start, or null.
  const std::byte *prefetch_src, *prefetch_gradient;
};

struct SlideKernels {
  void (*f32)(const SlideArgs&);
  void (*f64)(const SlideArgs&);
};

struct CorrelateKernels {
  void (*f32)(const CorrelateArgs&);
  void (*f64)(const CorrelateArgs&);
  /// For channels and one line that starts at `src`. It takes all `src_lanes` channels, and does not
  /// prefetch.
  void (*f32_one_tap)(const CorrelateArgs&);
  void (*f32_3x3)(const Correlate3x3Args&);
};

SW_DECLARE_KERNELS(SlideKernels, slide_kernels)
SW_DECLARE_KERNELS(CorrelateKernels, correlate_kernels)

}  // namespace stridewise::impl::convolution
