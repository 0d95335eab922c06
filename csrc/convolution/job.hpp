// The work of one job under each scheme, forward and for the weight gradient.
#pragma once

#include "convolution/direct_choices.hpp"
#include "convolution/fft.hpp"
#include "convolution/job_box.hpp"
#include "convolution/kernels/gemm.hpp"
#include "convolution/output_writer.hpp"
#include "convolution/packing.hpp"
#include "tensor/padding.hpp"

namespace stridewise::impl::convolution {

/// What all the jobs of one correlation share.
struct Task {
  Plan plan;
  Correlation correlation;
  WeightLayout layout;
  View source;
  /// Packed: read forward, and added to for the gradient.
  std::byte* weights = nullptr;
  /// One for each source channel, followed by `kWidestLanes` more, or null.
  const int32_t* zero_points = nullptr;
  FilterSpectra filters{};
  /// For a dense weight gradient, or a plan that slices: the inputs of each group that a job takes.
  int64_t first_input = 0, inputs = correlation.inputs;
  /// For `direct`'s gradient: if set, `weights` is the result itself, and is written rather than added to.
  const PlainWeights* plain = nullptr;
  /// For the thin schemes: whether a source that would fit in cache was found not to be there.
  bool is_cold = false;

  [[nodiscard]] Padded padded(const View& zeros = {}) const {
    return {source, correlation.in, correlation.padding, zeros};
  }
  /// Narrows an input box to this job's input channels. A box of several groups needs a job that takes all
  /// their inputs.
  [[nodiscard]] Box own_inputs(Box in_box) const {
    in_box.begin[kChannel] += first_input, in_box.size[kChannel] -= correlation.inputs - inputs;
    return in_box;
  }
  /// Whether the source itself holds all of a padded box, as the values that the kernels read.
  [[nodiscard]] bool is_usable_in_place(const Box& box) const;
  /// The same, and channels-last.
  [[nodiscard]] bool is_channels_last_in_place(const Box& box) const {
    return is_usable_in_place(box) && (source.strides[kChannel] == 1 || box.size[kChannel] == 1);
  }
  /// Whether the kernels can read the source's pixels, where they need no padding.
  [[nodiscard]] bool reads_pixels_in_place() const {
    return is_usable_in_place({}) && (source.strides[kChannel] == 1 || correlation.inputs == 1);
  }
  /// Whether the rolling kernel runs. Some phases of a transposed convolution may not suit it.
  [[nodiscard]] bool rolls() const;
  /// Whether the kernels can store a destination of this type, which is not their sums'.
  [[nodiscard]] bool can_store(data_type type) const;
  /// A padded box, channels-last and in the type that the kernels read: in place if possible, else a copy.
  View fetch_pixels(Scratch& scratch, const Box& box) const;
  /// The same, always as a dense copy. If the plan folds, pixel x holds all that output x reads of its row.
  View stage_pixels(Scratch& scratch, const Box& wanted) const;
  /// Takes in the last few columns and rows of planes, which no window reads. Whole ones follow each other in
  /// memory, and so are transposed as one.
  [[nodiscard]] Box with_whole_rows(Box box) const;
  /// For a weight gradient: a copy whose pixels lie at a pitch that uses all of L1's sets.
  [[nodiscard]] View stage_spread_pixels(Scratch& scratch, const Box& box) const;
  /// Whether integer sums are offset: by zero points, or by making signed bytes unsigned.
  [[nodiscard]] bool has_zero_pixel() const;
  /// Some channels of a pixel at the zero point, as `stage_pixels` would make it. Its product with the
  /// weights is that offset.
  const std::byte* zero_pixel(Scratch& scratch, int64_t first, int64_t channels) const;
  [[nodiscard]] View zero_points_from(int64_t channel) const;
  /// Subtracts the zero points from the real pixels of a staged f32 or f64 box.
  void subtract_zero_points(const View& staged, const Box& box) const;
};

/// A box of the output gradient in the sums' type, with unit stride along the lanes.
View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order);

/// Memory to prefetch.
struct PrefetchRange {
  const std::byte* data = nullptr;
  int64_t bytes = 0;

  /// Splits off the first `part` / `whole` of the range.
  PrefetchRange take(int64_t part, int64_t whole);
};

/// What follows a box of a channels-last tensor in memory, and is as large: the next job will want it.
PrefetchRange range_after(const View& tensor, const Box& box);

/// A job's box holds whole groups, or with one group, whole blocks of outputs.
struct SchemeJobs {
  void (*forward)(const Task& task, const Box& box, const OutputWriter& writer);
  /// Adds the box's share. `gradient` is that of all the outputs.
  void (*gradient)(const Task& task, const Box& box, const View& gradient);
};

extern const SchemeJobs kDirectJobs, kWinogradJobs, kDepthwiseJobs, kPlanarJobs, kInterleavedJobs, kFftJobs,
    kOverlapJobs, kPointwiseJobs;

const SchemeJobs& jobs_of(Scheme scheme);

/// Whether a scheme's jobs see their correlation after `absorb_strides` with steps. The others' packed
/// weights or tiles depend on the stride.
inline bool absorbs_steps(const Problem& problem, Scheme scheme) {
  return scheme == Scheme::depthwise && !is_weight_gradient(problem) &&
         !Orientation(problem).is_transposed_conv;
}

/// `typical_correlation`, as the jobs of a scheme see it.
inline Correlation seen_by(Scheme scheme, const Problem& problem, Correlation typical) {
  if (View unused; absorbs_steps(problem, scheme)) typical.absorb_strides(unused, true);
  return typical;
}

/// Whether `pointwise` copies a source with gaps, as at a stride, so that its rows make one stretch.
bool gathers_rows(const Correlation& correlation, const Plan& plan);

/// Whether `overlap_add` has nothing to add: its windows tile the result, and each block of columns lands in
/// one piece. Its boxes are then whole windows.
bool stores_products(const Correlation& correlation, const Plan& plan);

GemmKernel gemm_kernel(const Plan& plan);

/// How many small groups of a box share their copies, each of which takes as long to set up as to make.
inline int64_t groups_in_bundle(const Correlation& c, const Box& box) {
  constexpr int64_t kMostElements = 6 << 10;
  if (c.groups == 1) return 1;
  const int64_t sources = volume(
      c.input_box({{}, {box.size[kBatch], 1, box.size[kDepth], box.size[kHeight], box.size[kWidth]}}).size);
  return std::max<int64_t>(
      kMostElements / std::max(sources, volume(box.size) / box.size[kChannel] * c.outputs), 1);
}

/// Calls visit(part) for the part of a box in each so many groups.
template <class Visit>
void for_each_bundle(const WeightLayout& layout, const Box& box, int64_t groups, const Visit& visit) {
  const int64_t end = box.begin[kChannel] + box.size[kChannel];
  for (Box part = box; part.begin[kChannel] < end; part.begin[kChannel] += part.size[kChannel]) {
    const int64_t group = part.begin[kChannel] / layout.outputs;
    part.size[kChannel] = std::min(end, (group + groups) * layout.outputs) - part.begin[kChannel];
    visit(part);
  }
}

/// Calls visit(group, part) for the part of a box in each group.
template <class Visit>
void for_each_group(const WeightLayout& layout, const Box& box, const Visit& visit) {
  for_each_bundle(layout, box, 1,
                  [&](const Box& part) { visit(part.begin[kChannel] / layout.outputs, part); });
}

/// Calls visit(output in the group, part) for each block of a box within one group.
template <class Visit>
void for_each_block(const WeightLayout& layout, const Box& box, const Visit& visit) {
  const int64_t end = box.begin[kChannel] + box.size[kChannel];
  for (Box part = box; part.begin[kChannel] < end; part.begin[kChannel] += part.size[kChannel]) {
    const int64_t output = part.begin[kChannel] % layout.outputs;
    part.size[kChannel] = layout.columns(output);
    visit(output, part);
  }
}

}  // namespace stridewise::impl::convolution
