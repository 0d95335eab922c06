// Counts the work of the schemes whose groups have few channels.
#include <cmath>
#include <numeric>

#include "convolution/abreast.hpp"
#include "convolution/all_phases.hpp"
#include "convolution/by_pixel.hpp"
#include "convolution/kernels/correlate_groups.hpp"
#include "convolution/kernels/correlate_planes.hpp"
#include "convolution/kernels/mix.hpp"
#include "convolution/kernels/thin.hpp"
#include "convolution/rolling.hpp"
#include "convolution/thin.hpp"
#include "convolution/work_counter.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The bytes of source and result from which depthwise walks were priced as waiting for memory.
constexpr double kFetchedFrom = 13 << 20;
/// Storing a vector, and entering and leaving a kernel.
constexpr double kStore = 3, kCall = 60;

/// In bytes. Addresses that lie this far apart share a set of L1.
constexpr int64_t kPage = 4096;

class ThinCounter : WorkCounter {
 public:
  explicit ThinCounter(const WorkCounter& counter) : WorkCounter(counter) {}

  void count() const {
    if (plan_.mixes) return count_mix();
    plan_.scheme == Scheme::depthwise ? count_depthwise() : count_planar();
  }

 private:
  /// For one vector of outputs, with `lines` lines that each slide along `axis`.
  [[nodiscard]] double sliding(double lines, int axis, double load) const {
    const auto taps = real(c_.kernel[axis]);
    if (plan_.rolls) {
      // A job holds only a few long rows, so a tall kernel spends much of its time on starting.
      // Vectors narrower than a cache line also fetch each line more than once.
      const int64_t row = c_.out[2] * (plan_.scheme == Scheme::interleaved ? c_.groups : 1);
      const bool revisits = traits(plan_.isa).vector_bytes < 64 && (row >= 768 || row == 512);
      const double per_tap = axis != 1 ? 0.9 : revisits ? 4.5 : taps > 5 && c_.out[2] >= 128 ? 1.8 : 0.9;
      // Along the width, rows go in pairs, and unless they are dilated often in fours.
      double start = (kCall + lines * taps) / (axis != 2 ? 1 : c_.step[1] > 1 ? 2.3 : 3);
      // Without padding, the first columns end no sum.
      if (axis == 2 && c_.pad[2] < c_.step[2] && c_.stride[2] == 1) start += lines * taps * (taps - 1);
      // Under dilation each OutputSet starts its sums anew, but all share the weights that their strip has
      // loaded.
      const double starts =
          axis == 2 && traits(plan_.isa).has_masks ? 0.7 + 0.3 * real(c_.step[2]) : real(c_.step[axis]);
      return lines * taps * per_tap + 2 + start * starts / real(c_.out[axis]);
    }
    const bool slides =
        c_.stride[axis] <= 2 && (c_.step[axis] == 1 || slides_in_sets(c_, axis)) && !of_weights_;
    const double loads = slides ? std::ceil(taps / 7) * real(c_.stride[axis]) : taps;
    const double at_once = std::min<double>(real(c_.out[axis]), slide_outputs(plan_.isa));
    // Sets share their row's set-up, which is about half of a start.
    const double in_set = std::min(real(c_.out[axis]) / real(c_.step[axis]), at_once);
    const double starts = slides ? 0.5 / at_once + 0.5 / in_set : (of_weights_ ? 1 : taps) / at_once;
    return lines * (std::max(taps, loads * load) + 0.3 * loads + 12 * starts) + kStore + kCall * starts;
  }

  /// Of kernels that permute the source of their groups, on a Zen 3, where a permute takes as long as four
  /// products.
  [[nodiscard]] double slowdown_by_permutes() const {
    if (plan_.isa != Isa::avx2) return 1;
    if (of_weights_) return c_.stride[2] == 1 && (c_.inputs > 1 || c_.taps() > 9) ? 2.6 : 1.8;
    return (c_.kernel[2] >= 7 && c_.stride[2] > 1 ? 1.3 : 1) * (c_.has_planes ? 1.4 : 1);
  }

  [[nodiscard]] double depthwise_work() const {
    const int64_t widest = std::max(c_.inputs, c_.outputs);
    const double vectors = pixels_ * real(ceil_div(c_.groups, lanes_ / widest));
    const double inside = of_weights_ || plan_.rolls ? 1 : share_inside(0) * share_inside(1);
    // At a stride of 2, L1 keeps nothing from one row of outputs to the next.
    const int64_t element = size_of(problem_.input().type);
    const bool strides = c_.stride[2] == 2 && (c_.step[2] == 1 || slides_in_sets(c_, 2)) && !of_weights_;
    const double load = widest > 1 ? 1.5 : strides && element == 4 ? 2.7 : strides && element == 2 ? 2.4 : 1;
    // Positions in the padding are skipped, which tells where a dilated window is about as wide as the map.
    const double present = widest > 1 && c_.step[2] > 1 && !of_weights_ ? share_inside(2) : 1;
    // A group of a whole vector has many lines, which share their row's set-up.
    const bool is_whole = widest == lanes_ && operands_.per_word == 1;
    const double share = !is_whole ? present : traits(plan_.isa).has_masks && c_.step[2] == 1 ? 0.78 : 1.1;
    return vectors * share * (widest > 1 && !is_whole ? slowdown_by_permutes() : 1) *
           sliding(real(c_.kernel[0] * c_.kernel[1] * c_.inputs / operands_.per_word) * inside, 2, load);
  }

  void count_depthwise() const {
    if (plan_.abreast) return count_abreast();
    if (order_of(problem_.src) == Order::channels_first) {
      const Index box = job_box(c_, plan_, of_weights_);
      if (real(volume(c_.input_box({{}, box}).size)) + real(volume(box)) > real(cpu_.l2_bytes / 4))
        add(kTransposedPastL2, in_vectors_ + out_vectors_);
      const bool is_far = (in_vectors_ + out_vectors_) * real(4 * lanes_) > real(8 * cpu_.l2_bytes);
      if (is_far && box[kWidth] < c_.out[2] && c_.out[1] > 1)
        add(kTransposedFromParts, in_vectors_ + out_vectors_);
    }
    if (of_weights_ && c_.inputs > 1) return count_group_gradient();
    if (plan_.by_pixel && c_.inputs > 1) return count_groups_by_pixel();
    if (plan_.by_pixel && takes_all_phases()) return count_all_phases();
    if (plan_.by_pixel) return plan_.sums_bytes ? count_byte_tiles() : count_by_pixel();
    const auto add_thin = [&](double cycles) { add(kThin, plan_.rolls ? Work{0, cycles} : Work{cycles}); };
    // `doubling` starts each row once for all phases.
    if (plan_.rolls && !traits(plan_.isa).has_masks && may_double(problem_))
      return add_thin(group_vectors() * (real(c_.taps()) + 2 * kStore + kCall / 4 / real(c_.out[2])));
    const double cycles = depthwise_work();
    add_thin(cycles);
    // Such loads straddle cache lines, unless they are of bytes.
    if (!of_weights_ && (element_bytes() > 1 || c_.inputs * c_.outputs > 1) &&
        c_.groups * std::max(c_.inputs, c_.outputs) <= (plan_.rolls ? lanes_ / 2 : lanes_ - 1))
      add(kPartialProducts, pixels_ * real(c_.taps() * c_.inputs));
    // Other phases have too few taps to repay a walk.
    if (plan_.rolls && Orientation(problem_).is_transposed_conv && problem_.stride[2] > 1 &&
        !may_double(problem_))
      add(kPhasedVectors, out_vectors_ / 2);
    const TensorDesc& source = problem_.input();
    if (!can_go_by_pixel(problem_, c_, plan_) || c_.inputs > 1 || source.blocked()) return;
    add_thin(plan_.rolls ? rolling_beside_by_pixel(cycles) : sliding_beside_by_pixel(cycles));
    // Bytes that are not widened in scratch have pixels too narrow to crowd the cache.
    if (!is_float(problem_.weights.type) && (plan_.rolls || element_bytes() < 4)) return;
    if (size_of(source.type) == 2 && order_of(source) == Order::channels_last &&
        (traits(plan_.isa).has_masks || !plan_.rolls)) {
      // What 16-bit floats added on a Zen 5: a share of the cycles for widening, and cycles to start a row.
      constexpr double kRollingShare = 0.25, kSlidingShare = 0.1, kRowStart = 50;
      add_thin((plan_.rolls ? kRollingShare : kSlidingShare) * cycles +
               kRowStart * group_vectors() / real(c_.out[2]));
    }
    if (plan_.stages) return add(kStaging, {0, in_vectors_ + out_vectors_});
    // Planes are transposed a few at a time.
    if (!c_.has_planes) count_crowding();
  }

  /// `doubling` is quicker where it applies.
  [[nodiscard]] bool takes_all_phases() const {
    return is_priced_as_all_phases(problem_, plan_.isa) && !problem_.src.blocked() && !may_double(problem_);
  }

  void count_all_phases() const {
    const auto stride = real(problem_.stride[2]);
    add(kThin, {0, group_vectors() * (real(c_.taps()) + kStore + kCall / real(c_.out[2]) / stride)});
    // Entering each source pixel shows where that is a small part of a vector.
    if (c_.groups < lanes_) add(kPartialPixels, 5 * pixels_ / stride);
  }

  /// These two are the further cycles that chose best against `by_pixel`, among 2,800 random layers on a
  /// Zen 5.
  [[nodiscard]] double sliding_beside_by_pixel(double cycles) const {
    const double for_stride = c_.stride[2] != 2 ? 0 : traits(plan_.isa).has_masks ? 0.1 : 0.35;
    return cycles * (for_stride + (c_.step[2] > 1 ? 0.1 : 0));
  }

  [[nodiscard]] double rolling_beside_by_pixel(double cycles) const {
    const bool has_masks = traits(plan_.isa).has_masks, has_bytes = !is_float(problem_.weights.type);
    const double sets = group_vectors() * real(c_.step[2]) / real(c_.out[2]);
    // A walk reads a small part of each cache line of bytes, which must last until the next walk.
    const bool loses_lines =
        has_bytes &&
        (c_.stride[2] > 1 ? c_.groups >= 256
                          : c_.groups >= 128 && (in_vectors_ + out_vectors_) * real(lanes_) > 3e6);
    // Without masks, a stride leaves f32 too few products to hide loads that are not aligned or come from
    // beyond L2. A partial vector of a narrower type is loaded in pieces.
    const int64_t element = size_of(problem_.input().type);
    const bool has_part = c_.groups % lanes_ != 0,
               is_far = in_vectors_ * real(4 * lanes_) > real(4 * cpu_.l2_bytes);
    const bool waits = element == 4 && c_.groups > 2 * lanes_ && c_.stride[2] > 1 && (has_part || is_far);
    const double pieces = element < 4 && has_part && !c_.has_planes ? pixels_ * real(c_.stride[2]) : 0;
    const double without_masks =
        sets * (has_bytes ? 100 : 55) + pieces * (has_bytes ? 70 : 50) + (waits ? 1.6 * cycles : 0);
    return (has_masks ? 0 : without_masks) + (loses_lines ? cycles * (has_masks ? 0.25 : 0.65) : 0);
  }

  /// The vectors of a depthwise result.
  [[nodiscard]] double group_vectors() const { return pixels_ * real(ceil_div(c_.groups, lanes_)); }

  /// Of the source that the depthwise kernels read.
  [[nodiscard]] int64_t element_bytes() const {
    return slides_on_narrow_types(plan_.isa) ? size_of(problem_.input().type) : 4;
  }

  /// The part of the width's stride that has moved into the source's view.
  [[nodiscard]] int64_t absorbed_stride() const {
    return Orientation(problem_).is_transposed_conv ? 1 : problem_.stride[2] / c_.stride[2];
  }

  void count_abreast() const {
    const int64_t element = keeps_floats_abreast() || plan_.sums_bytes ? element_bytes() : 4;
    const int64_t pitch = c_.groups * c_.inputs * absorbed_stride(),
                  pixels = pixels_abreast(c_, c_.stride[2] * pitch, element);
    const int64_t width = c_.out[2] * (has_one_to_one_pixels(c_) ? c_.out[1] : 1);
    const double rows = pixels_ / real(width), vectors = rows * real(ceil_div(width, pixels));
    const int64_t taps = taps_in_load(c_, pitch, pixels, element), whole = (c_.kernel[2] - 1) / taps;
    const double lines = real(c_.kernel[0] * c_.kernel[1]) * share_inside(0) * share_inside(1),
                 loads = lines * real(whole + 1),
                 terms = lines * real(whole * terms_of_taps(c_, pitch, taps, element) +
                                      terms_of_taps(c_, pitch, c_.kernel[2] - whole * taps, element));
    // The vectors that go alone, under masks.
    const double at_ends = std::min(
        vectors, rows * (2 + real(2 * std::max<int64_t>(c_.pad[2], 0)) / real(pixels * c_.stride[2])));
    // Fitted to timings on a Zen 5, as are the factors below. f32 takes two unaligned loads a stretch.
    const double per_load = element == 4 ? 3 : element == 2 ? 1.1 : 0.6;
    const double listed = count_jobs(c_, job_box(c_, plan_, false)) * real(c_.taps() * c_.inputs + 8);
    add(kAbreast,
        {10 * listed + 8 * rows + at_ends * (2 * loads + terms) / 2, vectors * loads * per_load,
         vectors * terms * (element == 2 && problem_.input().type == data_type::f16 ? 1.7 : 1), vectors});
  }

  void count_byte_tiles() const {
    const int64_t joined = absorbed_stride() > 1 ? 1 : joined_pixels(c_, plan_.isa),
                  inner = std::max<int64_t>(c_.in[2] - c_.extent(2) + 1, 0);
    const double lone = real(round_up(c_.groups, 4 * lanes_) / lanes_),
                 together = real(round_up(joined * c_.groups, 4 * lanes_) / lanes_);
    const int64_t in_groups = inner >= joined ? std::min(inner, c_.out[2]) : 0;
    const double sums = pixels_ / real(c_.out[2]) *
                        (real(ceil_div(in_groups, joined)) * together + real(c_.out[2] - in_groups) * lone);
    const double taps = taps_inside(),
                 share = joined > 1 ? 1 : 0.3 + 0.7 / real(sharing_pixels(c_.groups, plan_.isa));
    add(kByteTiles, {border_regions() * taps * (1 + lone / 4), share * sums * taps, share * sums,
                     together * real(c_.taps())});
    // Where many pixels share a vector, listing each one takes a real part of the time.
    if (joined > 4) add(kListedPixels, 0.3 * pixels_);
  }

  void count_by_pixel() const {
    // Loads come from beyond L1 once a window's pixels outgrow it or a few of its sets, or the weights crowd
    // L2. The slowdowns are those that chose best among 2,000 random layers on a Zen 5.
    constexpr double kSlowdownPerTap = 1.0 / 28, kMostSlowdown = 1.7, kCrowdedSlowdown = 0.45,
                     kStoresPerRegion = 12;
    constexpr int64_t kL1Ways = 12;
    const double vectors = group_vectors(), taps = taps_inside();
    const bool is_compact = plan_.stages || c_.has_planes;
    const bool taps_share_sets =
        !is_compact && taps_alias(c_.step[2], c_.groups * element_bytes(), kPage / 2);
    const bool is_crowded =
        (taps > kL1Ways && taps_share_sets) || c_.taps() * c_.groups * 4 > cpu_.l2_bytes / 2;
    const double slowdown = std::clamp(0.7 + taps * kSlowdownPerTap, 1.0, kMostSlowdown) +
                            (is_crowded && c_.stride[2] == 1 ? kCrowdedSlowdown : 0);
    const int64_t pixels_in_l1 = kL1Ways * kPage / std::gcd(c_.groups % kPage * element_bytes(), kPage);
    const bool conflicts = 2.5 * taps > real(pixels_in_l1) && c_.stride[2] == 1 && !is_compact;
    // A region's last pixels are a small tile, which loads more weights for its products.
    const int64_t slice = std::min(channels_in_slice(c_, 64), c_.groups) * element_bytes();
    const int64_t images = images_at_once(c_.batch, c_.in[0] * c_.in[1] * c_.in[2] * slice);
    const double small_tiles =
        std::min(0.85 * border_regions() * real(c_.batch) / real(images) / pixels_, 1.3);
    if (plan_.stages) add(kStaging, {0, in_vectors_});
    // 16-bit floats wait for their widening more than for loads.
    double per_load = 1 + (slowdown - 1 + small_tiles) * (element_bytes() < 4 ? 0.6 : 1);
    // Such pixels share their cache lines, and have loads of their own where masks are slow.
    if (!traits(plan_.isa).has_masks && (c_.groups == lanes_ / 2 || c_.groups == lanes_ / 4))
      per_load *= 0.45;
    if (!traits(plan_.isa).has_masks && c_.has_planes && c_.stride[2] > 1) per_load *= 1.3;
    add(kByPixel, {conflicts ? vectors * taps : 0, per_load * vectors * taps,
                   vectors + kStoresPerRegion * border_regions(), element_bytes() < 4 ? vectors * taps : 0});
    add(kLastPartProducts, c_.groups > lanes_ && c_.groups % lanes_ != 0 ? pixels_ * (taps + 2) : 0);
    add(kPhasedVectors, may_double(problem_) ? out_vectors_ : 0);
    add(kPartialPixels, c_.groups < lanes_ ? pixels_ : 0);
  }

  /// A group's product costs a share of a depthwise one, and more where few pixels have the same taps.
  void count_groups_by_pixel() const {
    const double vectors = pixels_ * real(c_.groups), products = vectors * taps_inside() * real(lanes_);
    const double share =
        (traits(plan_.isa).has_masks ? 0.52 : 0.45) + 0.7 * std::min(border_regions() / pixels_, 1.0);
    add(kByPixel, {0, share * products, vectors + 4 * border_regions()});
    add(kGroupSums, vectors);
  }

  void count_group_gradient() const {
    constexpr int64_t kSumsInFlight = 8;
    const int64_t per_vector = lanes_ / std::max(c_.inputs, c_.outputs), period = tap_period(c_)[2],
                  parts = ceil_div(c_.inputs, group_gradient_inputs(plan_.isa));
    const int64_t tiles =
        parts * period * ceil_div(ceil_div(c_.kernel[2], period), group_gradient_taps(plan_.isa));
    const double vectors = real(ceil_div(c_.groups, per_vector)),
                 lines = vectors * pixels_ * taps_inside() / real(c_.kernel[2]);
    const bool copies = c_.groups % per_vector != 0 || per_vector * std::min(c_.inputs, c_.outputs) != lanes_;
    const double permuting = per_vector > 1 ? slowdown_by_permutes() : 1;
    add(kGroupGradient, {vectors * real(c_.taps() * parts), permuting * lines * real(tiles),
                         permuting * lines * real(std::max(c_.kernel[2] * c_.inputs, kSumsInFlight * tiles)),
                         copies ? in_vectors_ + out_vectors_ : 0});
    if ((c_.groups * c_.inputs < lanes_ && plan_.isa != Isa::avx2) ||
        order_of(problem_.src) == Order::channels_first)
      add(kProductsOnCopies, group_vectors() * real(c_.taps() * c_.inputs));
  }

  /// `slide` and `roll` walk from pixel to pixel with one vector of channels, and so may use few of L1's
  /// sets.
  void count_crowding() const {
    const double vectors = group_vectors();
    const int64_t element = element_bytes(), pitch = c_.groups % kPage * (c_.step[2] % kPage) * element;
    const double crowded = vectors * real(c_.stride[2] * std::gcd(pitch, kPage)) / kPage;
    const bool is_large = (in_vectors_ + out_vectors_) * real(lanes_ * element) > kFetchedFrom;
    const double gaps = std::min(real(c_.groups * element) * real(c_.step[2]) / kPage, 1.0);
    const double fetched = is_large ? vectors * real(c_.stride[2]) * gaps : 0;
    // A short dilated walk fits in the few sets that it has, and misses little if L2 holds the tensors. A
    // crowded one is arranged for those sets. Beyond L2 it still beats `by_pixel` if that has its taps or its
    // pixels far apart. The limits are where the two took equal times on a Zen 5.
    constexpr int64_t kLongestShortWalk = 9;
    const double in_l2s = (in_vectors_ + out_vectors_) * real(lanes_ * element) / real(cpu_.l2_bytes);
    const bool misses_little = has_crowded_walks(c_, c_.groups, problem_.input().type)
                                   ? in_l2s < 1.25 || c_.step[2] > 4 || c_.groups >= 512
                                   : in_l2s < 1;
    const bool is_short = c_.step[2] > 1 && c_.out[2] <= kLongestShortWalk * c_.step[2] &&
                          traits(plan_.isa).has_masks && misses_little;
    const bool is_worse = (c_.step[2] > 1 || pitch % (kPage / 2) == 0) && traits(plan_.isa).has_masks;
    const double share = is_short ? 0.25 : is_worse ? 1.6 : 1;
    add(kCrowding,
        plan_.rolls ? Work{0, crowded * share * real(c_.stride[1]),
                           fetched + (is_large && c_.stride[2] == 1 && c_.groups > 4 * lanes_ ? vectors : 0)}
                    : Work{crowded * real(c_.kernel[0] * c_.kernel[1]), 0, 0, fetched});
  }

  void count_mix() const {
    const Index box = job_box(c_, plan_, false);
    const int64_t stretch =
                      (plan_.scheme == Scheme::pointwise ? box[kDepth] * box[kHeight] : 1) * box[kWidth],
                  lines = c_.inputs * c_.taps();
    const double stretches = pixels_ / real(stretch) * real(c_.groups),
                 vectors = stretches * real(ceil_div(stretch, lanes_));
    const double down = real(ceil_div(c_.outputs, kMixedOutputs)),
                 across = real(ceil_div(lines, kMixedLines));
    // On a Zen 3, the loads of a picture's taps are dear unless many outputs share them.
    const double per_load = plan_.isa == Isa::avx2 && c_.kernel[1] > 1 && c_.outputs <= kMixedOutputs ? 2 : 1;
    add(kMix,
        {stretches * down * across, vectors * (per_load * down * real(lines) + 2 * across * real(c_.outputs)),
         vectors * real(lines * c_.outputs)});
    if (c_.kernel[2] > 1) add(kThin, {0, 0, splitting()});
  }

  void count_plane_gradient() const {
    const Index box = job_box(c_, plan_, true);
    const bool joins = c_.kernel[2] == 1 && c_.stride[1] == 1;
    const int64_t length = joins ? box[kHeight] * box[kWidth] : box[kWidth], lines = c_.inputs * c_.taps();
    const double rows = pixels_ / real(length) * real(c_.groups),
                 vectors = rows * real(ceil_div(length, lanes_));
    const double down = real(ceil_div(c_.outputs, kPlaneTileOutputs)),
                 across = real(ceil_div(lines, c_.outputs == 1 ? kLoneOutputLines : kPlaneTileLines));
    const bool copies = c_.pad != Spatial{} || c_.stride[2] > 1;
    add(kPlaneGradient, {rows * down * across, vectors * (down * real(lines) + across * real(c_.outputs)),
                         copies ? in_vectors_ * real(lanes_) / real(c_.in[2]) : 0,
                         count_jobs(c_, box) * real(c_.groups * c_.outputs * lines)});
    const double calls = count_jobs(c_, box) * real(c_.groups * ceil_div(c_.inputs, planes_at_once(c_)));
    add(kGradientCalls, calls);
    add(kGradientCallTaps, calls * real(c_.taps()));
    // Rows that are split into three or more phases wait for memory in turn.
    const bool waits = c_.stride[2] > 2 && in_vectors_ * real(4 * lanes_) > real(2 * cpu_.l2_bytes);
    if (c_.kernel[2] > 1) add(kThin, {0, 0, splitting() * (waits ? 2 : 1)});
  }

  void count_planar() const {
    if (of_weights_) return count_plane_gradient();
    const bool is_interleaved = plan_.scheme == Scheme::interleaved;
    const double cycles = planar_work(is_interleaved ? c_.groups : 1);
    const bool transposes =
        !is_interleaved && c_.groups > 1 && order_of(problem_.src) == Order::channels_last;
    const bool fills_vectors = transposes && c_.groups >= lanes_ && c_.inputs * c_.outputs == 1;
    // Rolling 7 x 7 taps loses most on a shared core, so it must win clearly to be worth a transposition. So
    // must any on channels that would fill vectors, or without masks on too many for shuffles.
    const bool has_many = fills_vectors || (transposes && !traits(plan_.isa).has_masks && c_.groups > 4);
    const double margin = (transposes && c_.taps() > 25 ? 1.3 : 1) * (has_many ? 1.3 : 1);
    if (plan_.rolls) return add(kThin, {0, 0, 0, cycles * margin});
    // The price is that of sliding on channels-first planes. Without masks, the longer rows of whole pixels
    // are cheaper. Planes of channels that would fill vectors are dearer.
    const auto without_masks = [&] {
      if (is_interleaved) return 0.6;
      if (fills_vectors) return 1.6;
      return c_.taps() == 1 ? 0.75 : 1;
    };
    // With masks, a tall kernel has products enough to hide its unaligned loads.
    const double with_masks = c_.kernel[1] >= 7 && c_.stride[1] == 1 && !transposes ? 0.84 : 1;
    add(kThin, {0, 0, cycles * (traits(plan_.isa).has_masks ? with_masks : without_masks())});
    if (is_interleaved) return;
    const Index box = job_box(c_, plan_, false);
    add(kEnteredPlanes, count_jobs(c_, box) * real(box[kBatch] * box[kDepth] * c_.groups * c_.outputs));
  }

  /// The cost of splitting the source's rows into the phases of a stride. Their ends are slow, the more so
  /// without masks.
  [[nodiscard]] double splitting() const {
    const double ends = (traits(plan_.isa).has_masks ? 16 : 38) * real(lanes_) / real(c_.in[2]);
    // The jobs of a volume read short stretches of each slice, and some slices twice.
    const double vectors = in_vectors_ * (c_.kernel[0] > 1 && !of_weights_ ? 1.5 : 1);
    return c_.stride[2] > 1 ? vectors * ((c_.stride[2] <= 4 ? 2 : real(lanes_)) + ends) : 0;
  }

  /// A pixel has `together` channels in neighbouring lanes.
  [[nodiscard]] double planar_work(int64_t together) const {
    const int64_t per_row = ceil_div(c_.out[2] * together, lanes_);
    const double vectors = pixels_ / real(c_.out[2]) * real(per_row * c_.groups / together * c_.outputs);
    const bool has_masks = traits(plan_.isa).has_masks;
    const double splits = decimates_rows(c_, plan_) ? vectors * real(c_.kernel[2]) : splitting();
    // Without masks, the ends of a row are slow. With many outputs for an input, stores down the columns set
    // the pace, unless each ends a long sum.
    const double storing = has_masks && c_.inputs <= 4 ? std::min(27 / real(c_.inputs * c_.taps()), 1.0) : 1;
    const double extra =
        (has_masks || plan_.rolls ? 0 : 0.5 / real(per_row)) +
        (c_.outputs > 8 ? (plan_.rolls && c_.stride[1] > 1 ? 0.7 : 0.45) * real(c_.stride[1]) * storing : 0);
    // Loads are unaligned, and from L2 once a group has many planes.
    const double load = c_.inputs > 4      ? 3.5
                        : c_.stride[1] > 1 ? 1.5 + real(traits(plan_.isa).vector_bytes) / 32
                                           : 2;
    if (c_.out[1] == 1) return splits + vectors * (real(c_.inputs * c_.taps()) * 3.5 + kStore);
    return splits + vectors * (1.1 + extra) * sliding(real(c_.kernel[0] * c_.kernel[2] * c_.inputs), 1, load);
  }
};

}  // namespace

void count_thin(const WorkCounter& counter) { ThinCounter(counter).count(); }

}  // namespace stridewise::impl::convolution
