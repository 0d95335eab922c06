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
