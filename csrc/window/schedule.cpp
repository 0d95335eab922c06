#include "window/schedule.hpp"

#include <bit>

#include "window/fixed_point.hpp"
#include "window/normalising.hpp"
#include "window/piece.hpp"
#include "window/prefetch.hpp"
#include "window/recoding.hpp"
#include "window/work.hpp"

namespace stridewise::impl::window {
namespace {

/// Memory's prefetchers lose track of a pass that walks along more new rows than this at once.
constexpr double kMostFollowedLines = 4;
/// Signals seldom have the same length twice, so building their tables is charged over only this many calls,
/// which lets `ramp` compete. All kinds of table are charged alike, to keep the ranking among those kernels.
constexpr double kCallsOnSignal = 10;

/// The type in which a pass computes, given what it reads.
data_type lanes_for(const Problem& problem, const Pass& pass, data_type reads, bool is_last) {
  using enum data_type;
  const data_type from = problem.input_type(), to = problem.output_type();
  if (pass.is_fixed_point()) return s32;
  if (from == s64 && problem.reduction != Reduction::sum) return s64;
  if (needs_f64(from) || reads == f64) return f64;
  if (problem.reduction == Reduction::max) return is_float(reads) ? f32 : reads;
  if (problem.reduction == Reduction::argmax) return f32;
  if (needs_f64(to) || problem.width_first) return f64;
  if (problem.largest_divisor == 0 || is_float(from) || is_float(to)) {
    const int64_t taps =
        pass.window->taps * (pass.lines ? pass.lines->taps : 1) * (pass.layers ? pass.layers->taps : 1);
    // `total` moves its sums to f64 as they grow.
    return taps > kMostFloatTaps && pass.kernel->id != KernelId::total ? f64 : f32;
  }
  // An integer mean is exact while f32 holds its sums, and can tell the quotient from the nearest tie.
  double largest = 1 << 8 * size_of(from);
  for (int axis = kDepth; axis <= pass.axis; ++axis)
    largest *= static_cast<double>(problem.axes[axis - kDepth].taps);
  const bool is_short = (is_last ? 256 * problem.largest_divisor : largest) <= 0x1p16;
  if (from == u8 && to == u8 && reads != f32 && is_short && !problem.has_post_ops()) return u16;
  if (is_last) largest = problem.largest_divisor * (2 << 8 * size_of(from));
  return largest < 0x1p24 ? f32 : f64;
}

/// Whether a mean of floats has far fewer taps if the height goes before the depth. A pass along the width
/// must follow, since one along the depth cannot apply the height's divisors.
bool pools_height_first(const Problem& problem) {
  const auto& [depth, height, width] = problem.axes;
  const auto taps = [](const Axis& first, const Axis& second) {
    return (first.mean_taps + second.mean_taps / second.ratio()) / first.ratio();
  };
  return problem.largest_divisor != 0 && is_float(problem.from.type) && !depth.is_identity &&
         !width.is_identity && taps(height, depth) < 0.6 * taps(depth, height);
}

/// The order in which the axes are filtered.
std::array<int, 3> axes_in_order(const Problem& problem, bool width_first, bool depth_last) {
  // Where each pass rounds and clips, the order shows in the bytes, so the problem alone sets it.
  if (problem.rounding != ByteRounding::nearest) {
    if (problem.width_first.value_or(false)) return {kWidth, kDepth, kHeight};
    return {kDepth, kHeight, kWidth};
  }
  const int first = width_first ? kWidth : kHeight, second = width_first ? kHeight : kWidth;
  const Axis& depth = problem.axes[0];
  if (!width_first && !depth_last && pools_height_first(problem)) return {kHeight, kDepth, kWidth};
  if (problem.reduction != Reduction::argmax && !depth_last &&
      (problem.largest_divisor != 0 || depth.outputs <= depth.inputs))
    return {kDepth, first, second};
  return {first, second, kDepth};
}

/// A copy only moves bits, so one type of each size serves for all.
data_type carrier_of(data_type type) {
  constexpr std::array kBySize{data_type::u8, data_type::u16, data_type::f32, data_type::f64};
  return kBySize[std::countr_zero(static_cast<unsigned>(size_of(type)))];
}

/// Chooses the kernel instance that needs the fewest separate conversions.
bool choose_instance(Pass& pass, data_type lanes, data_type reads, data_type writes) {
  Signature& signature = pass.signature;
  signature.lanes = lanes;
  for (const auto& [in, out] : {std::pair{reads, writes}, {reads, lanes}, {lanes, writes}, {lanes, lanes}}) {
    signature.reads = in;
    signature.writes = out;
    // Integer lanes divide only on the way to bytes.
    if (pass.divides() && !is_float(lanes) && out != writes) continue;
    if ((pass.function = pass.kernel->instances(pass.isa).find(signature))) return true;
  }
  return false;
}

/// Whether the source has pixels of a few bytes that can be read where they lie, and one pass does all.
bool can_gather(const Problem& problem) {
  const Index size = sizes_of(problem.from), strides = view_of(problem.from, nullptr).strides;
  return problem.from.type == data_type::u8 && size[kChannel] > 1 && std::abs(strides[kChannel]) == 1 &&
         std::abs(strides[kWidth]) >= size[kChannel] && std::abs(strides[kWidth]) <= 4 &&
         size[kWidth] < INT32_MAX / 4 && problem.axes[0].is_identity && problem.recoding == Recoding::none &&
         !problem.unpicked;
}

}  // namespace

Order usual_order(const Problem& problem) {
  if (problem.recoding == Recoding::premultiplied && !can_premultiply_interleaved(problem))
    return Order::channels_first;
  // Results that are bytes on their way to floats are transposed as they are widened.
  return order_of(problem.inner_type == data_type::u8 && size_of(problem.to.type) > 1
                      ? problem.from
                      : larger_tensor(problem));
}

Schedule::Schedule(const Problem& problem, const Plan& plan)
    : order(plan.transposes ? Order::channels_last : usual_order(problem)) {
  if (plan.width_kernel != KernelId::none) {
    const CatalogueEntry& kernel = kernel_with(plan.width_kernel);
    if (kernel.rounds_each_axis && problem.rounding != ByteRounding::nearest) return;
    if (kernel.lanes == Lanes::by_channel) {
      if (!can_gather(problem) || plan.transposes) return;
      order = problem.reduction == Reduction::fixed_sum ? Order::channels_last : Order::channels_first;
    }
  }
  if (!list_passes(problem, plan) || !choose_instances(problem, plan)) count_ = 0;
  if (!problem.unpicked) return;
  const Index size = sizes_of(problem.from);
  const Axis& width = problem.axes[2];
  const auto elements = static_cast<double>(volume(size)),
             rows = elements /
                    static_cast<double>(
                        size[kWidth] * (order_of(problem.from) == Order::channels_last ? size[kChannel] : 1));
  // The rows of a filtered volume come from many slices, and memory is slow to start each.
  const bool is_far = problem.unpicked->bytes_read() > kLargestNearSource;
  const double per_row = problem.axes[0].is_weighted && problem.axes[0].taps > 1 && is_far ? 3 : 1;
  picking_ = {
      rows * per_row, elements * size_of(problem.from.type) / 64,
      width.inputs == problem.unpicked->axes[2].inputs ? 0 : rows * static_cast<double>(width.outputs), 1};
}

bool Schedule::list_passes(const Problem& problem, const Plan& plan) {
  const auto& [depth, height, width] = problem.axes;
  const bool fused = plan.order == PassOrder::fused, width_first = plan.order == PassOrder::width_first;
  const bool is_argmax = problem.reduction == Reduction::argmax, divides = problem.largest_divisor != 0;
  const bool is_gradient = problem.reduction == Reduction::argmax_gradient;
  const bool does_width = fused || !width.is_identity;
  const bool does_height = !fused && (!height.is_identity || (width.is_identity && depth.is_identity));
  const bool is_copy = problem.reduction == Reduction::copy,
             depth_last = plan.depth_order == DepthOrder::last;
  if (plan.depth_order == DepthOrder::fused && (is_copy || !fused)) return false;
  const bool fuses_depth =
      plan.depth_order == DepthOrder::fused || (is_copy && !depth.is_identity && (does_width || does_height));
  const bool does_depth = !depth.is_identity && !fuses_depth;
  if (does_width == (plan.width_kernel == KernelId::none) ||
      (does_height || does_depth) == (plan.other_kernel == KernelId::none)) {
    return false;
  }
  if (does_width) {
    const CatalogueEntry& kernel = kernel_with(plan.width_kernel);
    if (plan.depth_order == DepthOrder::fused && !kernel.filters_layers) return false;
    if (fused && problem.width_first && !kernel.rounds_each_axis) return false;
    const Fusing fusing = kernel.fusing;
    const bool is_needless = height.is_identity && !is_gradient;
    if (fused ? fusing == Fusing::never || (fusing == Fusing::optional && is_needless)
              : fusing != Fusing::never && fusing != Fusing::optional)
      return false;
  }
  const bool has_fixed_order = is_argmax || divides || problem.width_first;
  if (depth_last && (has_fixed_order || depth.ratio() <= 1 || !does_depth || !(does_width || does_height)))
    return false;
  if (is_gradient && (!fused || does_depth)) return false;
  if (does_width && does_height) {
    // An arg-max reduces the width first, so that ties go to the first in row-major order. A mean reduces it
    // last, since only a pass along the width can apply the width's divisors.
    if (width_first != (is_argmax || (!divides && problem.width_first.value_or(width_first)))) return false;
  } else if (width_first) {
    return false;
  }

  const std::array axes = axes_in_order(problem, width_first, depth_last);
  Index size = problem.input_size();
  const auto add = [&](int axis, KernelId id) {
    Pass& pass = passes_[count_++];
    // Field by field: copying a whole one that was just put together would wait for each of its stores.
    pass.kernel = &kernel_with(id), pass.isa = plan.isa;
    pass.axis = axis, pass.window = &problem.axes[axis - kDepth];
    pass.lines = fused && axis == kWidth ? &height : nullptr;
    pass.layers = fuses_depth && count_ == 1 ? &depth : nullptr;
    pass.inner = 1, pass.staging = {}, pass.divisor = 0, pass.clamp = {};
    pass.rounding_order = {pass.lines && problem.width_first.value_or(false),
                           pass.layers && axes.back() == kDepth};
    for (int a = 0; a < kAxes; ++a) {
      pass.in[a] = size[a];
      if (pass.filters(a)) size[a] = problem.axes[a - kDepth].outputs;
      pass.out[a] = size[a];
    }
    for (int faster = axis + 1; faster < kAxes; ++faster) pass.inner *= size[faster];
    if (order == Order::channels_last || is_by_channel(pass)) pass.inner *= size[kChannel];
  };
  for (const int axis : axes) {
    if (axis == kWidth && does_width) add(kWidth, plan.width_kernel);
    if (axis == kHeight && does_height) add(kHeight, plan.other_kernel);
    if (axis == kDepth && does_depth) {
      const bool suits = kernel_with(plan.other_kernel).suits(depth, 1) || !does_height;
      add(kDepth, suits ? plan.other_kernel : KernelId::rows);
    }
  }
  passes_[count_ - 1].divisor = problem.largest_divisor;
  return true;
}

bool Schedule::choose_instances(const Problem& problem, const Plan& plan) {
  data_type type = problem.input_type();
  for (Pass& pass : std::span(passes_.data(), count_)) {
    const bool is_first = &pass == passes_.data(), is_last = &pass == &passes_[count_ - 1];
    Signature& signature = pass.signature;
    signature = {.kernel = pass.kernel->id,
                 .reduction = problem.reduction,
                 .is_weighted = std::ranges::any_of(problem.axes, &Axis::is_weighted),
                 .vnni = plan.vnni};
    if (pass.is_fixed_point() && leaves_fixed_point(pass, type)) signature.reduction = Reduction::sum;
    const data_type lanes = lanes_for(problem, pass, type, is_last);
    data_type writes = is_last && !problem.has_post_ops() ? problem.output_type() : lanes;
    if (problem.reduction == Reduction::argmax_gradient) {
      signature.labels = problem.labels.type == data_type::u8 ? data_type::u8 : data_type::s64;
    } else if (problem.reduction == Reduction::argmax && !is_first) {
      signature.labels = label_type(lanes);
    } else if (pass.is_fixed_point()) {
      signature.digits = digits_for(problem, pass);
      writes = is_last                                     ? problem.output_type()
               : problem.rounding == ByteRounding::nearest ? data_type::s16
                                                           : data_type::u8;
    } else if (problem.width_first && !pass.kernel->sums_in_order) {
      return false;
    }
    if (problem.reduction == Reduction::copy) {
      if (!choose_instance(pass, carrier_of(type), carrier_of(type), carrier_of(type))) return false;
      signature.reads = signature.writes = type;
    } else if (!choose_instance(pass, lanes, type, writes)) {
      // Not every kernel has narrow lanes.
      if (size_of(lanes) >= 4 ||
          !choose_instance(pass, data_type::f32, type, is_last ? writes : data_type::f32))
        return false;
    }
    const bool converts = pass.staging.copies = signature.reads != type;
    if (!pass.kernel->applies(pass)) return false;
    if (is_first && !is_by_channel(pass)) {
      pass.staging = staging_for(pass, problem.from);
      // Tiles of whole rows always include the left and right border, and so are always copied.
      const bool reads_border =
          pass.axis == kWidth && pass.window->border && pass.window->outputs <= kLongestPiece;
      pass.staging.copies |= reads_border || problem.recoding != Recoding::none;
    }
    pass.staging.copies |= converts || (is_first && overread(pass) > 0);
    type = signature.writes;
  }
  const Pass& last = passes().back();
  result = staging_for(last, problem.to);
  result.copies |= type != problem.to.type || problem.inner_type != data_type::undef;
  const std::vector<PostOp>& post_ops = problem.attributes.post_ops;
  if (post_ops.size() == 1 && !result.copies && last.signature.reads == data_type::f32 &&
      type == data_type::f32 && !problem.labels.present()) {
    // The clamp must allow 0, since kernels clear outputs without taps and do not clamp them.
    const auto limits = limits_of(post_ops[0].function, post_ops[0].alpha, post_ops[0].beta);
    if (limits && limits->low <= 0 && limits->high >= 0)
      passes_[count_ - 1].clamp = {true, limits->low, limits->high};
  }
  if (is_affine(problem)) {
    const bool splits = result.transposes && order == Order::channels_last &&
                        problem.to.type == data_type::f32 &&
                        view_of(problem.to, nullptr).strides[kWidth] == 1;
    normaliser = is_by_channel(last) ? Normaliser::kernel : splits ? Normaliser::copy : Normaliser::none;
  }
  result.copies |= !post_ops.empty() && !last.clamp.applies && normaliser == Normaliser::none;
  has_epilogue_ = result.copies && !post_ops.empty() && normaliser == Normaliser::none;
  if (!problem.labels.present()) return true;
  const TensorDesc& values = problem.backward ? problem.from : problem.to;
  const data_type labels = problem.labels.type;
  const bool is_known =
      problem.backward ? labels == last.signature.labels : labels == data_type::s64 || type == data_type::f32;
  bool& copies = problem.backward ? passes_[0].staging.copies : result.copies;
  copies |= !is_known ||
            !same_offsets(view_of(values, nullptr), view_of(problem.labels, nullptr), sizes_of(values));
  return true;
}

Staging Schedule::staging_for(const Pass& pass, const TensorDesc& tensor) const {
  const Index size = sizes_of(tensor), strides = view_of(tensor, nullptr).strides;
  const int64_t inner = order == Order::channels_last ? size[kChannel] : 1;
  const auto is_dense = [&](int axis, int64_t stride) { return size[axis] == 1 || strides[axis] == stride; };
  const bool needs_dense_rows = pass.kernel->lanes != Lanes::across || inner < kWidePixel;
  const bool suits = (inner == 1 || strides[kChannel] == 1) &&
                     (!needs_dense_rows || is_dense(kWidth, inner)) &&
                     (!is_flat(pass) || is_dense(kHeight, inner * size[kWidth]));
  return {!suits, !suits && order_of(tensor) != order};
}

Work Schedule::copy_work(const Staging& staging, const Index& size) const {
  const auto elements = static_cast<double>(volume(size));
  const Signature& first = passes_[0].signature;
  const bool has_masks = traits(passes_[0].isa).has_masks;
  // Narrow elements are widened to be transposed, and narrowed again. With masks that shows only in short
  // planes.
  const int read = size_of(first.reads), lane = size_of(first.lanes);
  const bool is_short = size[kDepth] * size[kHeight] * size[kWidth] < 256;
  const bool widens = has_masks ? read == 2 && is_short : read <= 2, narrows = !has_masks && read < lane;
  // Bytes that stay bytes are transposed in fours, which shows in long planes.
  const bool in_fours = staging.transposes && lane == 1 && has_masks && size[kChannel] % 16 == 0 &&
                        size[kHeight] * size[kWidth] >= 4096;
  const double bytes = in_fours ? 1.8 : std::max(lane, has_masks || staging.transposes || lane > 1 ? 4 : 2);
  const double vectors = elements * bytes / traits(passes_[0].isa).vector_bytes;
  const bool copies_labels = passes_[0].signature.reduction == Reduction::argmax_gradient;
  return {elements / static_cast<double>(size[kWidth] * (order == Order::channels_last ? size[kChannel] : 1)),
          vectors,
          staging.transposes ? vectors * (widens ? 3 : 1) * (copies_labels ? 2 : 1)
          : narrows          ? vectors
                             : 0,
          0};
}

double Schedule::cycles() const {
  double total = 0;
  for_each_work([&](const char* /*name*/, const Work& work, const Work& cost) { total += work.times(cost); });
  return total;
}

Work Schedule::memory_work() const {
  Work work{};
  const Pass &first = passes().front(), &last = passes().back();
  const int64_t source_bytes = volume(first.in) * size_of(first.signature.reads),
                result_bytes = volume(last.out) * size_of(last.signature.writes);
  if (count_ > 1 || has_epilogue_) work.loads = real(source_bytes + result_bytes);
  const auto beyond = [](int64_t bytes, int64_t cached) {
    return real(std::max<int64_t>(bytes - cached, 0));
  };
  // A pass stalls on its source if it reads many new rows at once, or rereads wide rows that have left L2.
  const bool rereads =
      first.lines && first.lines->is_weighted && first.inner >= kWidePixel && first.lines->mean_taps > 6;
  if (rereads || (first.lines && std::min(first.lines->ratio(), first.lines->mean_taps) > kMostFollowedLines))
    work.taps = beyond(source_bytes, 1 << 20);
  // Permutes read several planes at once, and memory is slow to start so many short streams.
  if (first.lines && first.lines->is_weighted && first.kernel->tables == Tables::by_lane &&
      first.signature.reads == first.signature.lanes && first.lines->share_read() < 1)
    work.taps += first.lines->share_read() * beyond(source_bytes, kLargestCached);
  // Beyond L3, separate passes wait for the source and for the result in turn.
  if (count_ > 1 && first.signature.is_weighted && !first.is_fixed_point())
    work.taps += 2 * beyond(source_bytes + result_bytes, 2 * kLargestCached);
  // A store that cannot go past the cache first reads its line. Wide vectors leave no work to hide that.
  if (last.signature.lanes == data_type::f32 && size_of(last.signature.writes) == 4 &&
      last.kernel->streaming == Streaming::never && !result.copies)
    work.taps += (traits(last.isa).has_masks ? 2 : 1) * beyond(result_bytes, kLargestCached);
  for (const Pass& pass : passes()) {
    if (pass.layers) work.visits += static_cast<double>(pass.out[kBatch] * pass.out[kDepth]);
    if (pass.kernel->tables == Tables::computed) continue;
    // A periodic axis has tables only for its two ends and one piece between them.
    const Axis& axis = *pass.window;
    const bool is_periodic = axis.period.outputs != 0 && axis.period.outputs <= kLongestPiece;
    if (pass.axis == kWidth && axis.is_weighted && axis.outputs >= kShortestRamp) {
      const int64_t built = is_periodic ? std::min(3 * kLongestPiece, axis.outputs) : axis.outputs;
      work.stores += real(built) * 4 * (axis.mean_taps + 1) / kCallsOnSignal;
    }
    if (is_periodic) continue;
    const double bytes = table_bytes(pass);
    work.taps += std::max(bytes - (1 << 20), 0.0);
    // The lanes of pixels with several channels are listed one by one.
    const bool is_slow = pass.kernel->tables == Tables::by_lane && pass.inner > 1;
    work.stores += std::max(bytes - kMostKeptBytes, 0.0) * (is_slow ? 2 : 1);
  }
  return work;
}

}  // namespace stridewise::impl::window
