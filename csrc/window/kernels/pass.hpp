// The arguments of the window kernels. Strides and offsets are in elements unless they say otherwise.
//
//   plane     one of the independent items that a call loops over: a channel, an image or a row
//   line      a source row that an output row reads, if a pass filters the height with the width
//   layer     the same along the depth
//   position  an index along the filtered axis, which holds `PassArgs::length` contiguous elements
//   label     an arg-max: a tap's number in its window, or a flat index in the source
#pragma once

#include "base/isa.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::window {

/// How an output comes from its taps.
enum class Reduction {
  /// The weighted sum, which a mean then divides.
  sum,
  /// The same for bytes, in integers, so that every kernel and ISA gives the same result.
  fixed_sum,
  max,
  /// The maximum and its label. Each axis adds its share to the label.
  argmax,
  /// The sum of the taps whose recorded label names this output.
  argmax_gradient,
  /// The bits of the only tap.
  copy,
};

/// The kernel's outer loop, over `count` independent planes. A label has the same offset as its value.
struct Planes {
  const void* src;
  void* dst;
  const void* src_labels;
  void* dst_labels;
  int64_t count, src_stride, dst_stride;
};

/// One axis, an output at a time: output o reads count[o] taps from position first[o] on.
struct Taps {
  int64_t outputs;
  const int32_t *first, *count;
  /// The largest count, and whether it is that of nearly all outputs.
  int64_t most;
  bool are_mostly_full;
  /// The position at which the source starts.
  int64_t origin;
  int64_t src_stride, tap_stride, dst_stride;
  /// Tap t has the weight number weights_at[o] + t * weight_step. Where taps have labels, that is the label.
  const int32_t* weights_at;
  int64_t weight_step;
  const void* weights;
  /// The distance from the high digit of a fixed-point weight to its low one.
  int64_t digit_stride;
  const double* divisors;
  /// From output `begin` on, `count` groups of `period` outputs differ only in that each group's taps lie
  /// `src_stride` further on. Kernels load their weights once for all repeats.
  struct {
    int64_t begin = -1, period = 1, count = 1, src_stride = 0;
  } regular;
  /// How many more outputs the tables list after this call's last. Prefetching looks at the next one.
  int64_t listed_beyond = 0;
};

/// Up to a vector of neighbouring outputs in a row: the offsets of its load and its store, and how many lanes
/// are stored. Those may run into the next chunk, which overwrites them.
struct Chunk {
  int32_t src, dst, stored;
};

/// For `sample`, whose `Chunks::index` has the offset of each output's first tap, and `Chunks::weights` a row
/// for each tap.
struct SampleSteps {
  /// Rows with so many lines blend them as they are loaded. It is 0 if all lines are kept instead.
  int64_t blended_lines;
  int64_t outputs_per_prefetch;
  /// The leading outputs whose loads may go a little past their taps.
  int64_t outputs_with_room;
};

/// For `across_rows`: the low digits of an output's weights add between `least` and `least + range` to the
/// sum of the high ones.
struct Doubt {
  int32_t least, range;
};

/// The axis along a dense row, a vector at a time. All chunks have the same number of taps.
struct Chunks {
  int64_t count;
  const Chunk* list;
  int64_t src_length, taps, tap_stride;
  /// For a plane that is one row: the taps along its height.
  int64_t lines, line_stride;
  /// How many taps one load of the source serves.
  int64_t taps_per_load;
  /// For each chunk, a permute index: the offset of each lane's first tap from `Chunk::src`. It counts 32-bit
  /// words, or 16-bit ones in a 16-bit permute. Kernels that do not permute have other uses for it: see their
  /// `prepare_` functions.
  const int32_t* index;
  /// For each chunk and tap: a bit for each lane that has it. For `halve`, those of its two loads that exist.
  const uint64_t* masks;
  /// For each chunk and tap, `weight_step` apart: a vector of weights. Labels have a vector for each chunk,
  /// and rise by `weight_step` with each tap. `prepare_spread` lays them out in its own way.
  const void* weights;
  int64_t weight_step, digit_stride;
  /// A vector for each chunk.
  const void* divisors;
  SampleSteps sample;
  /// For each output, or null: see `FixedPointFormat::defers_low_digits`.
  const Doubt* doubts;
};

/// The parameters of `ramp`, passed in `Chunks::weights`. `Chunks::index` holds two vectors: each lane's
/// first tap, and its distance from that tap. Offsets count 32-bit words, and distances are those of
/// `Axis::Ramp`.
struct RampSteps {
  /// The step from one vector of outputs to the next: of the output offset, of the first taps' offsets, and
  /// of the distances.
  int32_t made, whole, rest;
  int32_t per_input, radius;
  /// How many vectors of the source hold one tap of all lanes.
  int32_t vectors;
  /// Where the picture's first pixel ends and its last begins: among the inputs, or a gradient's outputs.
  int32_t after_first, last;
  bool is_gradient;
};

/// A mean's divisor is the product of `divisor`, its plane's entry in `by_plane`, and the tables' divisors.
struct Division {
  bool applies;
  double divisor;
  const double* by_plane;
  int64_t plane_step;
  /// The whole divisor of a window that no edge cuts.
  double largest;
};

/// In fixed point, a weight is below 2, and a value between passes within 512 of zero; both have 16 bits.
inline constexpr int kDigitBits = 14, kFractionBits = 6;

/// How a fixed-point sum becomes a result: (bias + high + (low >> low_bits)) >> shift.
struct Rounding {
  int32_t bias, low_bits, shift;
  /// 1 sends ties to even, given a bias of just under a half.
  int32_t to_even;
};

/// Prefetch distances in bytes, or 0 for data that is in cache anyway.
struct Prefetch {
  int64_t src = 0, dst = 0;
  /// How many of an output's last lines and taps no earlier output has read: only those are prefetched. Both
  /// are 0 when prefetching is off.
  int64_t fresh_lines = 0, fresh_taps = 0;
  /// Whether results use streaming (non-temporal) stores. For `Streaming::aligned_rows`, `dst` is then 0 and
  /// each position is whole cache lines.
  bool streams = false;
  /// Whether the problem and the plan allow streaming. The other fields also follow the CPU, the threads and
  /// the result's address, so only this one may choose between loops that round differently.
  bool may_stream = false;
  /// Whether rows that repeat an earlier one are streamed, where others cannot be.
  bool streams_repeats = false;
};

/// A post-op that kernels do in registers, from f32 to f32. NaN stays NaN.
struct Clamp {
  bool applies;
  float low, high;
};

/// For `gather`, which gives each channel of a pixel its own vectors.
struct ByChannel {
  int64_t src_stride, dst_stride;
  Affine affine;
};

/// For a pass in fixed point over several axes, which rounds after each. The usual order is depth, height,
/// width.
struct RoundingOrder {
  bool is_width_first, is_depth_last;
};

/// Stored in cache blobs: the values never change.
enum class KernelId {
  none = 0,
  rows = 1,
  pixels = 2,
  van_herk = 3,
  permute1 = 4,
  permute2 = 5,
  shift = 6,
  flat = 7,
  ladder = 8,
  dot = 9,
  shuffle = 10,
  scatter = 11,
  across_rows = 12,
  spread = 13,
  scan = 14,
  strided = 15,
  gather = 16,
  halve = 17,
  sample = 18,
  ramp = 19,
  tree = 20,
  total = 21,
  grow = 22,
  blend = 23,
};

/// One call of a kernel. A kernel filters the axis in `taps` or `chunks`, and some also `lines`, the axis
/// from row to row.
struct PassArgs {
  Planes planes;
  /// `layers` is the one output along the depth that the call makes, and the source starts at its
  /// first tap.
  Taps layers, lines, taps;
  Chunks chunks;
  /// The contiguous elements that share a position along the axis.
  int64_t length;
  data_type dst_type, label_type;
  Division division;
  Rounding rounding;
  Clamp clamp;
  Prefetch prefetch;
  ByChannel channels;
  RoundingOrder rounding_order;
  /// As many bytes as the kernel's entry in the catalogue asks for.
  void* scratch;
};

/// Which instance of a kernel is wanted.
struct Signature {
  KernelId kernel = KernelId::none;
  Reduction reduction = Reduction::sum;
  /// `lanes` is the type that it computes in.
  data_type reads{}, lanes{}, writes{};
  /// Of the labels that it reads, if any.
  data_type labels{};
  bool is_weighted = false;
  /// Fixed-point weights have one or two 16-bit digits, or for `across_rows` three of 8 bits.
  int digits = 1;
  bool vnni = false;
};

using KernelFunction = void (*)(const PassArgs&);

struct KernelFinder {
  /// Null if there is no such instance.
  KernelFunction (*find)(const Signature&);
};

SW_DECLARE_KERNELS(KernelFinder, rows_kernels)
SW_DECLARE_KERNELS(KernelFinder, pixels_kernels)
SW_DECLARE_KERNELS(KernelFinder, van_herk_kernels)
SW_DECLARE_KERNELS(KernelFinder, permute_kernels)
SW_DECLARE_KERNELS(KernelFinder, shift_kernels)
SW_DECLARE_KERNELS(KernelFinder, ladder_kernels)
SW_DECLARE_KERNELS(KernelFinder, dot_kernels)
SW_DECLARE_KERNELS(KernelFinder, across_rows_kernels)
SW_DECLARE_KERNELS(KernelFinder, shuffle_kernels)
SW_DECLARE_KERNELS(KernelFinder, spread_kernels)
SW_DECLARE_KERNELS(KernelFinder, scan_kernels)
SW_DECLARE_KERNELS(KernelFinder, strided_kernels)
SW_DECLARE_KERNELS(KernelFinder, gather_kernels)
SW_DECLARE_KERNELS(KernelFinder, halve_kernels)
SW_DECLARE_KERNELS(KernelFinder, sample_kernels)
SW_DECLARE_KERNELS(KernelFinder, ramp_kernels)
SW_DECLARE_KERNELS(KernelFinder, tree_kernels)
SW_DECLARE_KERNELS(KernelFinder, total_kernels)
SW_DECLARE_KERNELS(KernelFinder, grow_kernels)
SW_DECLARE_KERNELS(KernelFinder, blend_kernels)

/// Past `kMostStreams` taps, or `kMostCrowdedRows` in the same cache sets, `rows` takes them in blocks of
/// `kRowsInBlock` or up to twice that, and keeps `kPartialSumBytes` of partial sums in scratch.
inline constexpr int64_t kMostStreams = 32, kMostCrowdedRows = 12, kRowsInBlock = 8,
                         kPartialSumBytes = 32 << 10;
/// `across_rows` transposes the inputs of this many outputs at a time, which then stay in L1.
inline constexpr int64_t kTransposedAtOnce = 48;
/// The most f32 elements in a position for which `rows` uses `two_tap_rows`.
inline constexpr int64_t kLongestTwoTapPixel = 512;
/// In elements: `sample` has room for two such pixels of f32 in a vector, or one of f64.
inline constexpr int kLargestSampledPixel = 4;
/// The distance in elements between the lines that `sample` keeps in scratch.
[[gnu::always_inline]] constexpr int64_t sampled_line_pitch(int64_t length) { return (length + 15) & ~15; }
/// The bytes that one shuffle in `strided` can pick from: a whole vector, or a 16-byte quarter.
[[gnu::always_inline]] constexpr int shuffle_reach(Isa isa) {
  return traits(isa).permutes_shorts ? traits(isa).vector_bytes : 16;
}
/// The vectors that `total` sums side by side.
inline constexpr int64_t kTotalledAtOnce = 8;
/// The pixels in a row of `total`. They fill whole vectors, most of them in whole groups.
[[gnu::always_inline]] constexpr int64_t totalled_pixels(int64_t channels, int64_t lanes) {
  const int64_t group = kTotalledAtOnce * lanes, lowest_bit = channels & -channels;
  if (channels >= 2 * group) return 1;
  if (group % channels == 0) return group / channels;
  const int64_t fewest = lowest_bit < lanes ? lanes / lowest_bit : 1;
  return fewest * channels >= 4 * group ? fewest : 4 * group / (fewest * channels) * fewest;
}
/// How many such rows it sums in f32.
[[gnu::always_inline]] constexpr int64_t totalled_rows(int64_t width, int64_t lanes) {
  return width > kTotalledAtOnce * lanes ? 16 : 64;
}
/// Loops over up to this many taps are unrolled.
inline constexpr int kMostUnrolledTaps = 4;
/// The CPU overlaps the sums of neighbouring outputs if they have no more taps than this.
inline constexpr int64_t kMostOverlappedTaps = 24;
/// In elements, the widest pixel for which that holds.
inline constexpr int64_t kLongestOverlappedPixel = 48;
/// Kernels along a row work on up to this many planes at once, which share the loads of the tables.
inline constexpr int kPlanesAtOnce = 4;
/// Kernels across channels work on this many vectors at once, enough to hide the latency of an addition.
inline constexpr int kVectorsAtOnce = 4;

}  // namespace stridewise::impl::window
