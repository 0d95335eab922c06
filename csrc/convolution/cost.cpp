#include "convolution/cost.hpp"

#include <cmath>
#include <numeric>

#include "base/scratch.hpp"
#include "base/work.hpp"
#include "convolution/by_pixel.hpp"
#include "convolution/job.hpp"
#include "convolution/kernels/correlate_groups.hpp"
#include "convolution/kernels/thin.hpp"
#include "convolution/rolling.hpp"
#include "convolution/thin.hpp"

namespace stridewise::impl::convolution {
namespace {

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
  kParts
};

struct Price {
  const char* name;
  Costs cycles;
};

/// From tools/fit_costs.py. The comments name the four counts.
constexpr std::array<Price, kParts> kPrices{{
    // Tiles; taps listed for a border region; products; sums stored.
    {"tile", {{40, 38, 0.7, 2}, {46, 37, 1.25, 2.4}}},
    // Vectors packed; cycles of fetching beside the arithmetic, and beyond it; products in tiles one vector
    // wide.
    {"weights", {{7.2, 0.35, 1.2, 0.2}, {7.2, 0.45, 1.35, 0.31}}},
    // Products set up; vectors of the planes: from inputs, past L2, and to outputs.
    {"winograd", {{200, 7.3, 1.5, 2.4}, {340, 6.1, 0.52, 3.4}}},
    // Patches of tiles listed; vectors copied, transposed, and stored with gaps.
    {"staging", {{55, 5.5, 9.6, 16}, {30, 3.8, 5.3, 17}}},
    // Sums; K segments; products.
    {"narrow", {{24, 2.9, 0.92, 0}, {24, 2.9, 0.9, 0}}},
    // Rough cycles: sliding and rolling across channels, then the same along rows.
    {"thin", {{1, 0.94, 1.23, 0.98}, {1.27, 0.94, 1.15, 0.85}}},
    // Vectors that conflict in a few cache sets: sliding, rolling; vectors loaded with gaps: rolling,
    // sliding.
    {"crowding", {{9.5, 20, 8.5, 5}, {14, 26, 11, 4}}},
    // Vectors loaded from a few cache sets; vectors loaded; vectors stored; vectors widened.
    {"by_pixel", {{1, 1.92, 6.2, 0.3}, {1.2, 2.55, 2, 0}}},
    // Taps of border regions; products; sums stored; weights laid out.
    {"byte_tiles", {{3.5, 1.28, 1.5, 4}, {3.5, 2.7, 0, 4}}},
    // Tiles; pixels of tiles; products, or cycles waited for them; vectors copied.
    {"group_gradient", {{46, 1, 0.6, 5}, {58, 1, 0.75, 2}}},
    // Jobs; bins of filters fetched from past L2; complex products; bins of a radix-4 level.
    {"fft", {{1200, 4, 7.5, 8.5}, {1200, 4, 5.1, 11.4}}},
    // Landings; vectors added; vectors of sums.
    {"overlap", {{14, 9, 7.5, 0}, {14, 13.5, 10.5, 0}}},
}};

using Counts = std::array<Work, kParts>;

/// The cost of a byte of weights from L3, and from memory.
constexpr double kFromCache = 1.0 / 16, kFromMemory = 1.0 / 6;
/// The bytes of L3 that a core of a shared Zen 5 could count on.
constexpr double kOwnShareOfCache = 14 << 20;
/// The bytes of source and result from which depthwise walks were priced as waiting for memory.
constexpr double kFetchedFrom = 13 << 20;
/// Clearing and transforming a vector of a weight gradient's planes, in units of a vector of outputs.
constexpr double kFinishingInCache = 4.5, kFinishingInMemory = 8, kFinishingInNewPages = 16;
/// For the thin kernels: storing a vector, and entering and leaving.
constexpr double kStore = 3, kCall = 60;

/// In bytes. Addresses that lie this far apart share a set of L1.
constexpr int64_t kPage = 4096;

double real(int64_t value) { return static_cast<double>(value); }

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

  /// Schemes with channels in the lanes stage a source once for all `sharing` phases.
  void count(double sharing) const {
    count_staging(sharing);
    switch (plan_.scheme) {
      case Scheme::direct: return count_direct();
      case Scheme::narrow: return count_narrow();
      case Scheme::overlap_add: return count_overlap();
      case Scheme::fft: return count_fft();
      case Scheme::pointwise: return count_pointwise();
      case Scheme::depthwise: return count_depthwise();
      case Scheme::planar:
      case Scheme::interleaved: {
        const double cycles = planar_work(plan_.scheme == Scheme::planar ? 1 : c_.groups);
        // Rolling 7 x 7 taps loses most on a shared core, so it must win clearly to be worth a transposition.
        const bool transposes =
            plan_.scheme == Scheme::planar && c_.groups > 1 && order_of(problem_.src) == Order::channels_last;
        const double caution = transposes && c_.taps() > 25 ? 1.3 : 1;
        // The price of sliding is that of channels-first planes. Without masks, the longer rows of whole
        // pixels are cheaper, and planes of channels that would fill vectors are dearer.
        const bool fills_vectors = transposes && c_.groups >= lanes_ && c_.inputs * c_.outputs == 1;
        const double share = traits(plan_.isa).has_masks           ? 1
                             : plan_.scheme == Scheme::interleaved ? 0.6
                             : fills_vectors                       ? 1.6
                                                                   : 1;
        return add(kThin, plan_.rolls ? Work{0, 0, 0, caution * cycles} : Work{0, 0, share * cycles});
      }
      case Scheme::four_points:
      case Scheme::six_points:
      case Scheme::eight_points: return count_winograd();
    }
  }

 private:
  void add(CostPart part, const Work& work) const {
    Work& sum = counts_[part];
    sum.visits += phases_ * work.visits, sum.loads += phases_ * work.loads;
    sum.taps += phases_ * work.taps, sum.stores += phases_ * work.stores;
  }

  void count_staging(double sharing) const {
    const bool from_dst = Orientation(problem_).swapped;
    const TensorDesc &in = from_dst ? problem_.dst : problem_.src,
                     &out = from_dst ? problem_.src : problem_.dst;
    const bool planar = has_plain_weights(plan_.scheme);
    const auto stage = [&](const TensorDesc& desc, data_type type, double vectors, bool always) {
      const int64_t channels = desc.dims[1];
      if (channels == 1 || plan_.scheme == Scheme::interleaved ||
          (order_of(desc) == Order::channels_first) == planar)
        return add(kStaging, {0, always || desc.type != type ? vectors : 0});
      // A vector of channels is transposed whole. A job that takes few of a pixel's groups reads with gaps.
      const double gaps = planar && c_.groups > 4 * lanes_ ? 3 : 1;
      add(kStaging,
          {0, desc.type != type ? vectors : 0,
           gaps * vectors * (channels > 4 ? 1.3 * real(round_up(channels, lanes_)) / real(channels) : 1)});
    };
    stage(in, operands_.source, in_vectors_ / (planar ? operands_.per_word : sharing),
          pads_width_ || plan_.scheme == Scheme::pointwise ||
              (planar && (of_weights_ || (c_.stride[2] > 1 && !decimates_rows(c_, plan_)))));
    stage(out, operands_.sum, out_vectors_, false);
    // With pixels in the lanes, scales and shifts are not fused, and take a pass each.
    if (planar && problem_.weights.type == data_type::s8) add(kStaging, {0, 2 * out_vectors_});
    if (Orientation(problem_).is_transposed_conv && problem_.stride[2] > 1 && planar)
      add(kStaging, {0, 0, 0, out_vectors_});
  }

  [[nodiscard]] double instructions_per_product() const {
    if (plan_.arithmetic == Arithmetic::bf16_pairs) return cpu_.fast_bf16 ? 1 : 2.5;
    // Pairs take a product and a sum. CPUs with AVX-512 but no VNNI have no third port for the sum.
    if (plan_.arithmetic == Arithmetic::s16_pairs) return traits(plan_.isa).may_have_extras ? 2 : 1.5;
    return 1;
  }

  /// GEMMs of `rows` rows in all. A row has `sums` sums, whose K adds up to `words`. Each job reads the
  /// weights.
  void count_products(double rows, double words, double sums, int64_t columns, double jobs) const {
    const double vectors = real(ceil_div(columns, lanes_)), blocks = real(ceil_div(columns, plan_.block));
    const double per_vector = rows * words * instructions_per_product();
    // A narrow tile has more loads for its products, and one vector too few to hide their latency.
    const double products = per_vector * vectors * (1 + 0.03 * (tile_vectors(plan_.isa) - vectors / blocks));
    const bool has_lone_vector = (columns - 1) % plan_.block < lanes_;
    const double stored = of_weights_ ? jobs * real(c_.groups) * words : rows * sums;
    const bool has_short_sums = plan_.scheme == Scheme::direct && plan_.arithmetic != Arithmetic::f64 &&
                                !of_weights_ && traits(plan_.isa).specialises &&
                                is_shallow(static_cast<int64_t>(words), c_.kernel[0] * c_.kernel[1]);
    add(kTile, {stored * blocks / kTileRows * (has_short_sums ? 0.2 : 1), 0, products, stored * vectors});

    const double weights = real(c_.groups) * words * vectors,
                 bytes = weights * traits(plan_.isa).vector_bytes;
    const double speed = bytes < real(cpu_.l2_bytes) * 0.6                               ? 0
                         : bytes < std::min(real(cpu_.l3_bytes) * 0.6, kOwnShareOfCache) ? kFromCache
                                                                                         : kFromMemory;
    // Narrower vectors take less time each, so a byte costs more of them.
    const double fetching =
        jobs * bytes * speed * (of_weights_ ? 2 : 1) * (traits(plan_.isa).vector_bytes >= 64 ? 1 : 2);
    const bool packs = of_weights_ || problem_.weights.format == Format::strided;
    add(kWeights, {packs ? weights : 0, std::min(fetching, products), std::max(fetching - products, 0.0),
                   has_lone_vector ? per_vector : 0});
  }

  [[nodiscard]] static double count_jobs(const Correlation& c, const Index& box) {
    double jobs = 1;
    for (const int axis : {kBatch, kDepth, kHeight, kWidth})
      jobs *= real(ceil_div(c.out_size()[axis], box[axis]));
    return jobs;
  }

  void count_direct() const {
    const int64_t folded = plan_.folds ? c_.kernel[2] : 1;
    double words = real(c_.taps() / folded * ceil_div(folded * c_.inputs, operands_.per_word));
    for (int axis = 0; axis < 3 && (!of_weights_ || has_gradient_by_tap(c_)); ++axis)
      words *= share_inside(axis);
    const bool by_tap = !of_weights_ && sums_by_tap(c_, plan_);
    // The columns at a kernel's sides have few pixels, which leaves their tiles part empty.
    const bool by_column = by_tap && sums_by_column(c_, plan_);
    if (by_column) words *= 1.25;
    const double sums = !by_tap     ? 1
                        : by_column ? real(c_.kernel[2]) * share_inside(2)
                                    : words * real(operands_.per_word) / real(c_.inputs);
    count_products(pixels_ * real(c_.groups), words, sums, c_.outputs,
                   count_jobs(c_, job_box(c_, plan_, of_weights_)));
    if (!of_weights_ && copies_groups(c_, plan_)) add(kStaging, {0, 2.5 * pixels_ * real(c_.groups)});
    if (!of_weights_ && c_.groups > 1 && (c_.inputs < lanes_ || has_vector_groups(c_, lanes_))) {
      // Each group calls the kernel for each region, and a small region is filled up with repeats.
      constexpr double kVisitsPerCall = 4, kFewestRows = 4;
      const double calls = border_regions() * real(c_.groups) * (by_tap ? 3 : 1);
      add(kTile, {kVisitsPerCall * calls, 0,
                  std::max(kFewestRows * calls - pixels_ * real(c_.groups), 0.0) * words});
    }
    if (of_weights_ && c_.groups > 1 && c_.inputs < 16) {
      // Each group is set up and copied on its own, and a tile of few rows waits for its sums.
      constexpr double kVisitsPerGroup = 12, kRowsInFlight = 8;
      add(kTile, {kVisitsPerGroup * real(c_.groups), 0,
                  pixels_ * real(c_.groups) * std::max(kRowsInFlight - words, 0.0)});
      const bool fills_up = !traits(plan_.isa).has_masks && c_.outputs % lanes_ != 0;
      add(kStaging, {0, (c_.taps() > 1 ? 0.7 * in_vectors_ * real(lanes_) / real(c_.inputs) : 0) +
                            (fills_up ? 20 * pixels_ * real(c_.groups) : 0)});
    }
    if (by_tap) return;
    if (!of_weights_) return count_border_regions();
    // Each line of pixels is a K segment of its own, unless there is no padding between them.
    const double tiles = words * real(c_.groups * ceil_div(c_.outputs, plan_.block)) / kTileRows;
    if (c_.taps() > 1) add(kTile, {tiles * pixels_ / real(c_.out[2]) * (c_.outputs <= lanes_ ? 0.4 : 0.2)});
  }

  void count_winograd() const {
    const WinogradTiles tiles = tiles_of(c_, plan_);
    const Index box = job_box(c_, plan_, of_weights_);
    const double jobs = count_jobs(c_, box), groups = real(c_.groups), planes = real(tiles.planes());
    const double rows = real(tiles.count(c_, c_.out_size())) * groups;
    double words = real(c_.inputs);
    for (const WinogradAxis& axis : tiles.axes) words *= real(axis.products());
    count_products(rows, words, planes, c_.outputs, jobs);

    // The depth is a pass of its own.
    const double vectors = rows * planes *
                           (tiles.axes[0].points > 1   ? 1.8
                            : tiles.transformed() == 1 ? 0.8
                                                       : 1);
    const double partial = c_.inputs < lanes_ && !traits(plan_.isa).has_masks ? 2 : 1;
    const double inputs = vectors * real(tiles.pieces() * ceil_div(c_.inputs, lanes_)) * partial;
    const int64_t slice = inputs_at_once(c_, plan_, of_weights_);
    const double outputs = vectors * real(ceil_div(c_.outputs, lanes_) * ceil_div(c_.inputs, slice));
    const double held = real(tiles.count(c_, box)) * planes *
                        real(tiles.pieces() * round_up(slice, lanes_) + plan_.block) * 4;
    // The further a job's planes outgrow L2, the longer each store waits.
    const double excess = held / real(cpu_.l2_bytes),
                 spill = excess > 0.7 ? std::min(excess * excess, 16.0) : 0;
    // Nothing prefetches the results, which shows where few inputs leave little else to do.
    const bool is_large = out_vectors_ * traits(plan_.isa).vector_bytes > real(cpu_.l3_bytes) / 4;
    const double waits = is_large && !of_weights_ ? 1.5 * out_vectors_ : 0;
    // A weight gradient's planes are cleared first and transformed last, which shows if there are few tiles.
    const double sums = of_weights_ ? groups * words * real(ceil_div(c_.outputs, lanes_)) : 0;
    const double sum_bytes = sums * traits(plan_.isa).vector_bytes;
    const double finishing = sums * (sum_bytes > real(kRetainedScratch)    ? kFinishingInNewPages
                                     : sum_bytes > 4 * real(cpu_.l2_bytes) ? kFinishingInMemory
                                                                           : kFinishingInCache);
    add(kWinograd,
        {jobs * groups * (planes * real(ceil_div(c_.outputs, plan_.block)) + 4 * real(tiles.pieces())),
         inputs, (inputs + outputs) * spill, outputs + waits + finishing});
    add(kStaging, {rows * real(tiles.pieces() + ceil_div(c_.outputs, plan_.block))});
  }

  void count_overlap() const {
    const Index box = job_box(c_, plan_, false);
    double rows = real(c_.batch * c_.groups);
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t cuts = ceil_div(c_.out[axis], box[kDepth + axis]) - 1;
      rows *= real(c_.in[axis] + cuts * ((c_.extent(axis) - 1) / c_.stride[axis]));
    }
    const int64_t columns = c_.taps() * c_.outputs,
                  landing = c_.outputs * (c_.step[2] == 1 ? c_.kernel[2] : 1);
    count_products(rows, real(c_.inputs), 1, columns, count_jobs(c_, box));
    const double landings = rows * real(columns / landing);
    add(kOverlap, {landings, landings * real(ceil_div(landing, lanes_)), out_vectors_});
  }

  void count_pointwise() const {
    const Index box = job_box(c_, plan_, false);
    const int64_t words = ceil_div(c_.inputs, operands_.per_word);
    // Every job narrows its weights.
    if (operands_.per_word > 1)
      add(kStaging, {0, count_jobs(c_, box) * real(c_.groups * c_.outputs * ceil_div(c_.inputs, lanes_))});
    const int64_t stretch =
        box[kWidth] * (c_.stride == Spatial{1, 1, 1} || (c_.stride[2] > 1 && gathers_rows(c_, plan_))
                           ? box[kHeight] * box[kDepth]
                           : 1);
    const double rows = pixels_ / real(stretch) * real(c_.groups * c_.outputs),
                 parts = real(ceil_div(words, plan_.k_block));
    const double vectors = rows * real(ceil_div(stretch, lanes_)),
                 blocks = rows * real(ceil_div(stretch, plan_.block));
    const double fill =
        real(std::max<int64_t>(c_.outputs, 4)) / real(c_.outputs) * (stretch <= lanes_ ? 1.4 : 1);
    add(kTile, {parts * blocks / real(std::min<int64_t>(c_.outputs, kTileRows)), 0,
                vectors * real(words) * fill * instructions_per_product(), parts * vectors});
    add(kStaging, {4 * parts * blocks / real(c_.outputs)});
  }

  void count_narrow() const {
    // Taps along the width make one K segment if nothing lies between them.
    const int64_t joined = c_.groups == 1 && c_.step[2] == 1 ? c_.kernel[2] : 1;
    double k_segments = real(c_.taps() / joined);
    for (int axis = 0; axis < 3; ++axis) k_segments *= share_inside(axis);
    const double sums = pixels_ * real(c_.groups * ceil_div(c_.outputs, plan_.block));
    const double vectors = sums * k_segments * real(ceil_div(joined * c_.inputs, lanes_));
    // Its loads straddle cache lines unless a pixel is whole vectors.
    const double straddling = c_.inputs % lanes_ == 0 ? 1 : 1.25;
    add(kNarrow, {sums, sums * k_segments, vectors * straddling * std::max(real(plan_.block) * 1.1, 2.5)});
    count_border_regions();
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

  void count_border_regions() const {
    add(kTile, {0, border_regions() * taps_inside() * real(c_.groups * ceil_div(c_.outputs, plan_.block))});
  }

  /// For one vector of outputs, with `lines` lines that each slide along `axis`.
  [[nodiscard]] double sliding(double lines, int axis, double load) const {
    const auto taps = real(c_.kernel[axis]);
    if (plan_.rolls) {
      // A job holds only a few long rows, so a tall kernel spends much of its time on starting.
      // Vectors narrower than a cache line also fetch each line more than once.
      const int64_t row = c_.out[2] * (plan_.scheme == Scheme::interleaved ? c_.groups : 1);
      const bool revisits = traits(plan_.isa).vector_bytes < 64 && row >= 768;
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
    return vectors * share *
           sliding(real(c_.kernel[0] * c_.kernel[1] * c_.inputs / operands_.per_word) * inside, 2, load);
  }

  void count_depthwise() const {
    if (of_weights_ && c_.inputs > 1) return count_group_gradient();
    if (plan_.by_pixel && c_.inputs > 1) return count_groups_by_pixel();
    if (plan_.by_pixel) return plan_.u8s8_dot ? count_byte_tiles() : count_by_pixel();
    const auto add_thin = [&](double cycles) { add(kThin, plan_.rolls ? Work{0, cycles} : Work{cycles}); };
    const double cycles = depthwise_work();
    add_thin(cycles);
    const TensorDesc& source = problem_.input();
    if (!can_go_by_pixel(problem_, c_, plan_) || c_.inputs > 1 || source.blocked()) return;
    add_thin(plan_.rolls ? rolling_beside_by_pixel(cycles) : sliding_beside_by_pixel(cycles));
    // Bytes that are not widened in scratch have pixels too narrow to crowd the cache.
    if (!is_float(problem_.weights.type) && (plan_.rolls || element_bytes() < 4)) return;
    if (size_of(source.type) == 2 && order_of(source) == Order::channels_last) {
      // What 16-bit floats added on a Zen 5: a share of the cycles for widening, and cycles to start a row.
      constexpr double kRollingShare = 0.25, kSlidingShare = 0.1, kRowStart = 50;
      add_thin((plan_.rolls ? kRollingShare : kSlidingShare) * cycles +
               kRowStart * group_vectors() / real(c_.out[2]));
    }
    plan_.stages ? add(kStaging, {0, in_vectors_ + out_vectors_}) : count_crowding();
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
    // Without masks, a partial vector of bytes is slow, and a stride leaves too few products to hide loads
    // that are not aligned or come from beyond L2.
    const bool has_part = c_.groups % lanes_ != 0,
               is_far = in_vectors_ * real(4 * lanes_) > real(4 * cpu_.l2_bytes);
    const bool waits = !has_masks && c_.groups > 2 * lanes_ &&
                       (has_bytes ? has_part && c_.step[2] > 1 : c_.stride[2] > 1 && (has_part || is_far));
    return (has_masks ? 0 : sets * (has_bytes ? 100 : 55)) + (waits ? 1.6 * cycles : 0) +
           (loses_lines ? cycles * (has_masks ? 0.25 : 0.65) : 0);
  }

  /// The vectors of a depthwise result.
  [[nodiscard]] double group_vectors() const { return pixels_ * real(ceil_div(c_.groups, lanes_)); }

  /// Of the source that the depthwise kernels read.
  [[nodiscard]] int64_t element_bytes() const {
    return slides_on_narrow_types(plan_.isa) ? size_of(problem_.input().type) : 4;
  }

  void count_byte_tiles() const {
    const int64_t joined = joined_pixels(c_, plan_.isa),
                  inner = std::max<int64_t>(c_.in[2] - c_.extent(2) + 1, 0);
    const double lone = real(round_up(c_.groups, 4 * lanes_) / lanes_),
                 together = real(round_up(joined * c_.groups, 4 * lanes_) / lanes_);
    const int64_t in_groups = inner >= joined ? std::min(inner, c_.out[2]) : 0;
    const double sums = pixels_ / real(c_.out[2]) *
                        (real(ceil_div(in_groups, joined)) * together + real(c_.out[2] - in_groups) * lone);
    const double taps = taps_inside();
    add(kByteTiles,
        {border_regions() * taps * (1 + lone / 4), sums * taps, sums, together * real(c_.taps())});
  }

  void count_by_pixel() const {
    // Loads come from beyond L1 once a window's pixels outgrow it or a few of its sets, or the weights crowd
    // L2. The slowdowns are those that chose best among 2,000 random layers on a Zen 5.
    constexpr double kSlowdownPerTap = 1.0 / 28, kMostSlowdown = 1.7, kCrowdedSlowdown = 0.45,
                     kStoresPerRegion = 12;
    constexpr int64_t kL1Ways = 12;
    const double vectors = group_vectors(), taps = taps_inside();
    const bool taps_share_sets =
        !plan_.stages && taps_alias(c_.step[2], c_.groups * element_bytes(), kPage / 2);
    const bool is_crowded =
        (taps > kL1Ways && taps_share_sets) || c_.taps() * c_.groups * 4 > cpu_.l2_bytes / 2;
    const double slowdown = std::clamp(0.7 + taps * kSlowdownPerTap, 1.0, kMostSlowdown) +
                            (is_crowded && c_.stride[2] == 1 ? kCrowdedSlowdown : 0);
    const int64_t pixels_in_l1 = kL1Ways * kPage / std::gcd(c_.groups % kPage * element_bytes(), kPage);
    const bool conflicts = 2.5 * taps > real(pixels_in_l1) && c_.stride[2] == 1 && !plan_.stages;
    // A region's last pixels are a small tile, which loads more weights for its products.
    const int64_t slice = std::min(channels_in_slice(c_, 64), c_.groups) * element_bytes();
    const int64_t images = images_at_once(c_.batch, c_.in[0] * c_.in[1] * c_.in[2] * slice);
    const double small_tiles =
        std::min(0.85 * border_regions() * real(c_.batch) / real(images) / pixels_, 1.3);
    if (plan_.stages) add(kStaging, {0, in_vectors_});
    // 16-bit floats wait for their widening more than for loads.
    const double per_load = 1 + (slowdown - 1 + small_tiles) * (element_bytes() < 4 ? 0.6 : 1);
    add(kByPixel, {conflicts ? vectors * taps : 0, per_load * vectors * taps,
                   vectors + kStoresPerRegion * border_regions(), element_bytes() < 4 ? vectors * taps : 0});
  }

  /// A group's product costs a share of a depthwise one, and more where few pixels have the same taps.
  void count_groups_by_pixel() const {
    const double vectors = pixels_ * real(c_.groups), products = vectors * taps_inside() * real(lanes_);
    const double share =
        (traits(plan_.isa).has_masks ? 0.52 : 0.45) + 0.7 * std::min(border_regions() / pixels_, 1.0);
    add(kByPixel, {0, share * products, vectors + 4 * border_regions()});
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
    add(kGroupGradient, {vectors * real(c_.taps() * parts), lines * real(tiles),
                         lines * real(std::max(c_.kernel[2] * c_.inputs, kSumsInFlight * tiles)),
                         copies ? in_vectors_ + out_vectors_ : 0});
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

  /// A pixel has `together` channels in neighbouring lanes.
  [[nodiscard]] double planar_work(int64_t together) const {
    const int64_t per_row =
        c_.out[1] == 1 ? ceil_div(c_.out[2], lanes_ / together) : ceil_div(c_.out[2] * together, lanes_);
    const double vectors = pixels_ / real(c_.out[2]) * real(per_row * c_.groups / together * c_.outputs);
    // Without masks, the ends of a row are slow: in splitting it into phases, and in sliding down it.
    const bool has_masks = traits(plan_.isa).has_masks;
    const double per_vector =
        (c_.stride[2] <= 4 ? 2 : real(lanes_)) + (has_masks ? 0 : 20 * real(lanes_) / real(c_.in[2]));
    const double splitting = decimates_rows(c_, plan_) ? vectors * real(c_.kernel[2])
                             : c_.stride[2] > 1        ? in_vectors_ * per_vector
                                                       : 0;
    // With many outputs for an input, stores down the columns set the pace.
    const double extra =
        (has_masks || plan_.rolls ? 0 : 0.5 / real(per_row)) +
        (c_.outputs > 8 ? (plan_.rolls && c_.stride[1] > 1 ? 0.7 : 0.45) * real(c_.stride[1]) : 0);
    // Loads are unaligned, and from L2 once a group has many planes.
    const double load = c_.inputs > 4      ? 3.5
                        : c_.stride[1] > 1 ? 1.5 + real(traits(plan_.isa).vector_bytes) / 32
                                           : 2;
    if (c_.out[1] == 1) return splitting + vectors * (real(c_.inputs * c_.taps()) * 3.5 + kStore);
    return splitting +
           vectors * (1.1 + extra) * sliding(real(c_.kernel[0] * c_.kernel[2] * c_.inputs), 1, load);
  }

  void count_fft() const {
    const FftShape shape(c_, plan_);
    const auto vectors = [&](int64_t rows) { return real(ceil_div(rows, lanes_)); };
    // Transposing rows into lanes costs as much as two levels. Past L1, the largest levels wait for their
    // loads.
    const double bins = real(plan_.k_block), levels = bins * (std::log2(bins) / 2 + 2) *
                                                      (bins > 1024  ? 1.5
                                                       : bins > 256 ? 1.15
                                                                    : 1);
    const double planes = real(c_.inputs * c_.kernel[0]),
                 terms = real(c_.outputs) * planes * real(shape.taps);
    const double transforms =
        planes * vectors(shape.source_rows(shape.rows)) + real(c_.outputs) * vectors(shape.rows);
    const double jobs = real(c_.batch * c_.groups * c_.out[0]) *
                        real(ceil_div(c_.out[1], shape.box[kHeight])) *
                        real(ceil_div(c_.out[2], shape.box[kWidth]));
    const double products = shape.has_one_term(c_) ? 0 : jobs * terms * vectors(shape.rows) * bins;
    const double spectra = bins * 8 * (terms + planes * real(shape.source_rows(shape.rows)));
    add(kFft, {jobs, spectra > real(cpu_.l2_bytes) ? products : 0, products,
               (jobs * transforms + std::ceil(real(c_.groups) * terms / real(lanes_))) * levels});
    add(kStaging, {0, real(c_.groups * c_.outputs * c_.inputs * c_.taps())});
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

Counts count_work(const Problem& problem, const Correlation& typical, const Plan& plan, const Cpu& cpu) {
  Counts counts{};
  if (!Orientation(problem).is_transposed_conv) {
    WorkCounter(problem, typical, plan, cpu, 1, counts).count(1);
    return counts;
  }
  Correlation fwd = forward_correlation(problem);
  fwd.batch = typical.batch;
  if (plan.scheme == Scheme::overlap_add) {
    WorkCounter(problem, scatter_correlation(fwd), plan, cpu, 1, counts).count(1);
    return counts;
  }
  // Along each axis, some phases have one tap fewer than the others.
  const Spatial period = tap_period(fwd);
  for_each_position({2, 2, 2}, [&](const Spatial& fewer) {
    Correlation phase = typical;
    double phases = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t shorter = typical.kernel[axis] * period[axis] - fwd.kernel[axis];
      phases *= real(fewer[axis] == 1 ? shorter : period[axis] - shorter);
      phase.kernel[axis] -= fewer[axis];
    }
    if (phases > 0)
      WorkCounter(problem, phase, plan, cpu, phases, counts).count(real(period[0] * period[1] * period[2]));
  });
  return counts;
}

}  // namespace

double estimate(const Problem& problem, const Correlation& typical, const Plan& plan, const Cpu& cpu) {
  const Counts counts = count_work(problem, typical, plan, cpu);
  double cycles = 0;
  for (int part = 0; part < kParts; ++part) cycles += counts[part].times(kPrices[part].cycles.on(plan.isa));
  return cycles;
}

std::string describe_work(const Problem& problem, const Plan& plan) {
  if (problem.propagation == prop_kind::backward_bias) return "";
  const Counts counts =
      count_work(problem, seen_by(plan.scheme, problem, typical_correlation(problem)), plan, host_cpu());
  std::string text;
  for (int part = 0; part < kParts; ++part)
    text += impl::describe_work(kPrices[part].name, counts[part], kPrices[part].cycles.on(plan.isa));
  return text;
}

}  // namespace stridewise::impl::convolution
