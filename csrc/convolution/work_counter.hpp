// The counts of work that `cost.cpp` prices, and what counting them for any scheme needs.
#pragma once

#include "base/work.hpp"
#include "convolution/job.hpp"

namespace stridewise::impl::convolution {

/// `kPrices` in cost.cpp says what the four counts of each part are.
enum CostPart {
  kTile,
  kWeights,
  kWinograd,
  kStaging,
  kNarrow,
  kThin,
  kCrowding,
  kByPixel,
  kByteTiles,
  kAbreast,
  kGroupGradient,
  kFft,
  kOverlap,
  kMix,
  kPlaneGradient,
  kSettingUp,
  kFewChannels,
  kLayouts,
  kCalls,
  kEdges,
  kParts
};

/// One of a part's four counts. The last five parts only collect such counts, which are unrelated.
struct CostSlot {
  CostPart part;
  int index;
};

/// The vectors transposed are those of a job past L2, and those from parts of rows far beyond it.
inline constexpr CostSlot kListedPixels{kSettingUp, 0}, kEnteredPlanes{kSettingUp, 1},
    kTransposedPastL2{kSettingUp, 2}, kTransposedFromParts{kSettingUp, 3};
/// Products and pixels that are a part of a vector; vectors of a transposed layer that go a phase at a time;
/// products of a group's gradient on copies.
inline constexpr CostSlot kPartialProducts{kFewChannels, 0}, kPhasedVectors{kFewChannels, 1},
    kProductsOnCopies{kFewChannels, 2}, kPartialPixels{kFewChannels, 3};
/// Vectors, further to staging: those walked far beyond L2; pixels made planes for a gradient, and at a
/// stride; phases without taps that are transposed.
inline constexpr CostSlot kFarVectors{kLayouts, 0}, kGradientPlanes{kLayouts, 1}, kStridedPlanes{kLayouts, 2},
    kEmptyPhases{kLayouts, 3};
/// Phases of a transposed layer; calls for a gradient on planes, and their taps.
inline constexpr CostSlot kPhaseCalls{kCalls, 0}, kGradientCalls{kCalls, 1}, kGradientCallTaps{kCalls, 2};
/// By pixel: products in a last part of a vector, and sums of groups. Groups of overlap-add; rows of a
/// pointwise layer's source at a stride.
inline constexpr CostSlot kLastPartProducts{kEdges, 0}, kGroupSums{kEdges, 1}, kOverlapGroups{kEdges, 2},
    kStridedRows{kEdges, 3};

using Counts = std::array<Work, kParts>;

/// Counts the work of one correlation, or of `phases` alike.
class WorkCounter {
 public:
  WorkCounter(const Problem& problem, const Correlation& c, const Plan& plan, const Cpu& cpu, double phases,
              Counts& counts)
      : problem_(problem),
        c_(c),
        plan_(plan),
        cpu_(cpu),
        counts_(counts),
        phases_(phases),
        operands_(operands_of(plan.arithmetic)),
        lanes_(lanes_of(plan.isa, plan.arithmetic)),
        of_weights_(is_weight_gradient(problem)),
        pads_width_((plan.scheme == Scheme::direct || plan.scheme == Scheme::narrow) && !of_weights_ &&
                    pads_width(c, plan)),
        pixels_(real(c.out_pixels())),
        in_vectors_(real(c.batch * c.groups * c.inputs) * real(c.in[0]) * real(c.in[1]) * real(c.in[2]) /
                    real(lanes_)),
        out_vectors_(pixels_ * real(c.groups * c.outputs) / real(lanes_)) {}

 protected:
  void add(CostPart part, const Work& work) const {
    Work& sum = counts_[part];
    sum.visits += phases_ * work.visits, sum.loads += phases_ * work.loads;
    sum.taps += phases_ * work.taps, sum.stores += phases_ * work.stores;
  }

  void add(CostSlot slot, double count) const {
    constexpr std::array kCounts{&Work::visits, &Work::loads, &Work::taps, &Work::stores};
    counts_[slot.part].*kCounts[slot.index] += phases_ * count;
  }

  [[nodiscard]] static double count_jobs(const Correlation& c, const Index& box) {
    double jobs = 1;
    for (const int axis : {kBatch, kDepth, kHeight, kWidth})
      jobs *= real(ceil_div(c.out_size()[axis], box[axis]));
    return jobs;
  }

  [[nodiscard]] double share_inside(int axis) const {
    return axis == 2 && pads_width_ ? 1 : c_.share_inside(axis);
  }

  /// About how many there are. Each has its own list of taps, and tiles of few rows.
  [[nodiscard]] double border_regions() const {
    double regions = 1;
    for (int axis = 0; axis < 3 && c_.padding == padding_mode::zeros; ++axis) {
      const int64_t cuts =
          ceil_div(std::max<int64_t>(c_.pad[axis], 0), std::max(c_.stride[axis], c_.step[axis]));
      if (axis != 2 || !pads_width_) regions *= real(std::min(c_.out[axis], 2 * cuts + 1));
    }
    return regions;
  }

  [[nodiscard]] double taps_inside() const {
    return real(c_.taps()) * share_inside(0) * share_inside(1) * share_inside(2);
  }

  /// Whether the plan goes abreast on floats as they are. With other padding, or post-ops but one clamp,
  /// it works on copies in f32.
  [[nodiscard]] bool keeps_floats_abreast() const {
    const data_type type = problem_.input().type;
    const auto& post_ops = problem_.attributes.post_ops;
    const auto is_clamp = [](const PostOp& op) {
      return is_clip(op.function) || limits_of(op.function, op.alpha, op.beta);
    };
    return plan_.abreast && is_float(type) && type == problem_.output().type &&
           c_.padding == padding_mode::zeros && post_ops.size() <= 1 &&
           std::ranges::all_of(post_ops, is_clamp);
  }

  const Problem& problem_;
  const Correlation& c_;
  const Plan& plan_;
  const Cpu& cpu_;
  Counts& counts_;
  double phases_;
  Operands operands_;
  int64_t lanes_;
  bool of_weights_, pads_width_;
  double pixels_, in_vectors_, out_vectors_;
};

/// For the depthwise, planar and interleaved schemes, and for `mix`. In thin_cost.cpp.
void count_thin(const WorkCounter& counter);

}  // namespace stridewise::impl::convolution
