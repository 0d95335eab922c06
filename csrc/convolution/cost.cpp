#include "convolution/cost.hpp"

#include <cmath>

#include "base/scratch.hpp"
#include "convolution/all_phases.hpp"
#include "convolution/blocked.hpp"
#include "convolution/job.hpp"
#include "convolution/rolling.hpp"
#include "convolution/work_counter.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

struct Price {
  const char* name;
  Costs cycles;
};

/// From tools/fit_costs.py. The comments name the four counts.
constexpr std::array<Price, kParts> kPrices{{
    // Tiles; taps listed for a border region; products; sums stored.
    {"tile", {{38, 39, 1.05, 2.7}, {59, 40, 1.3, 3}}},
    // Vectors packed; cycles of fetching beside the arithmetic, and beyond it; products in tiles one vector
    // wide.
    {"weights", {{6.4, 0.48, 1.41, 0.17}, {6.5, 0.41, 1.33, 0.49}}},
    // Products set up; vectors of the planes: from inputs, past L2, and to outputs.
    {"winograd", {{227, 8.2, 1.5, 2.5}, {526, 7.9, 0.44, 3.5}}},
    // Patches of tiles listed, and other short calls; vectors copied, transposed, and stored with gaps.
    {"staging", {{95, 4.3, 8.3, 35}, {80, 4, 7.6, 19}}},
    // Sums; K segments; products.
    {"narrow", {{18, 3.6, 0.94, 0}, {27, 1.65, 0.64, 0}}},
    // Rough cycles: sliding and rolling across channels, then the same along rows.
    {"thin", {{1.05, 0.95, 1.37, 1.1}, {1.19, 0.77, 1.13, 1.1}}},
    // Vectors that conflict in a few cache sets: sliding, rolling; vectors loaded with gaps: rolling,
    // sliding.
    {"crowding", {{9.4, 21, 8.6, 5}, {14, 26, 11, 4}}},
    // Vectors loaded from a few cache sets; vectors loaded; vectors stored; vectors widened.
    {"by_pixel", {{1, 1.87, 5.1, 0.26}, {1.2, 1.8, 2.3, 0}}},
    // Taps of border regions; products; sums stored; weights laid out.
    {"byte_tiles", {{3.6, 1.41, 1.6, 4}, {3.5, 2.7, 0, 4}}},
    // Terms listed, and taken at the ends of rows; vectors loaded; products; sums stored.
    {"abreast", {{9, 2.3, 1.65, 1}, {}}},
    // Tiles; pixels of tiles; products, or cycles waited for them; vectors copied.
    {"group_gradient", {{46, 0.92, 0.39, 5}, {58, 1, 0.9, 2}}},
    // Jobs; bins of filters fetched from past L2; complex products; bins of a radix-4 level.
    {"fft", {{1210, 4, 6.8, 9.7}, {1200, 4, 5.1, 11.4}}},
    // Landings; vectors added; vectors of sums.
    {"overlap", {{15, 15, 8.4, 0}, {12, 12, 8.5, 0}}},
    // Walks along planes; vectors moved; products.
    {"mix", {{119, 1.37, 1.11, 0}, {120, 1, 0.7, 0}}},
    // Rows of tiles; vectors loaded; rows copied; sums reduced.
    {"plane_gradient", {{8.5, 2, 17, 31}, {9, 2.05, 11, 11}}},
    // The counts of these five have names, in work_counter.hpp.
    {"setting_up", {{5.4, 568, 4.2, 8}, {11.3, 1000, 5.5, 4.4}}},
    {"few_channels", {{0.64, 8.6, 1.32, 6.5}, {1.8, 12, 11, 16}}},
    {"layouts", {{1.33, 10, 16, 8.4}, {1.8, 8.5, 12, 12.5}}},
    {"calls", {{1540, 135, 12, 0}, {2400, 190, 20, 0}}},
    {"edges", {{1.07, 10, 538, 11}, {2, 24, 800, 13}}},
}};

/// The cost of a byte of weights from L3, and from memory.
constexpr double kFromCache = 1.0 / 16, kFromMemory = 1.0 / 6;
/// The bytes of L3 that a core of a shared Zen 5 could count on.
constexpr double kOwnShareOfCache = 14 << 20;
/// Clearing and transforming a vector of a weight gradient's planes, in units of a vector of outputs.
constexpr double kFinishingInCache = 4.5, kFinishingInMemory = 8, kFinishingInNewPages = 16;

/// Staging, and the schemes that multiply matrices or spectra.
class SchemeCounter : WorkCounter {
 public:
  using WorkCounter::WorkCounter;

  /// Schemes with channels in the lanes stage a source once for all `sharing` phases.
  void count(double sharing) const {
    count_staging(sharing);
    const bool doubles = plan_.scheme == Scheme::depthwise && plan_.rolls && may_double(problem_);
    if (sharing > 1 && !doubles) add(kPhaseCalls, 1);
    switch (plan_.scheme) {
      case Scheme::direct: return count_direct();
      case Scheme::narrow: return count_narrow();
      case Scheme::overlap_add: return count_overlap();
      case Scheme::fft: return count_fft();
      case Scheme::pointwise: return plan_.mixes ? count_thin(*this) : count_pointwise();
      case Scheme::depthwise:
      case Scheme::planar:
      case Scheme::interleaved: return count_thin(*this);
      case Scheme::four_points:
      case Scheme::six_points:
      case Scheme::eight_points: return count_winograd();
    }
  }

 private:
  void count_staging(double sharing) const {
    const bool from_dst = Orientation(problem_).swapped;
    const TensorDesc &in = from_dst ? problem_.dst : problem_.src,
                     &out = from_dst ? problem_.src : problem_.dst;
    const bool planar = has_plain_weights(plan_.scheme);
    const bool has_bytes = problem_.weights.type == data_type::s8;
    const bool keeps_bytes =
        has_bytes && (plan_.by_pixel || plan_.abreast ? plan_.sums_bytes : reads_narrow_types(c_, plan_));
    const auto stage = [&](const TensorDesc& desc, data_type type, double vectors, bool always) {
      const int64_t channels = desc.dims[1];
      const bool converts =
          desc.type != type && !(keeps_bytes && size_of(desc.type) == 1) && !keeps_floats_abreast();
      if (channels == 1 || plan_.scheme == Scheme::interleaved ||
          (order_of(desc) == Order::channels_first) == planar)
        return add(kStaging, {0, always || converts ? vectors : 0});
      // A vector of channels is transposed whole. A job that takes few of a pixel's groups reads with gaps.
      const double gaps = planar && c_.groups > 4 * lanes_ ? 3 : 1;
      // Bytes that stay bytes are transposed in fours. Results are quantised first.
      const bool in_words =
          has_bytes && size_of(desc.type) == 1 && (!converts || &desc == &out) &&
          (planar != (&desc == &out) || transposes_in_words(desc.type, desc.type, channels, c_.out_pixels()));
      const double per_vector = (in_words ? 0.5 : 1.3) * real(round_up(channels, lanes_)) / real(channels);
      add(kStaging, {0, converts ? vectors : 0, gaps * vectors * (channels > 4 ? per_vector : 1)});
    };
    const bool copies_planes = (plan_.scheme == Scheme::pointwise && !plan_.mixes) ||
                               (of_weights_ && c_.pad != Spatial{}) ||
                               (c_.stride[2] > 1 && !decimates_rows(c_, plan_));
    stage(in, operands_.source, in_vectors_ / (planar ? operands_.per_word : sharing),
          planar ? copies_planes : pads_width_);
    stage(out, operands_.sum, out_vectors_, false);
    count_changes_of_layout(in, out, sharing);
    if (plan_.scheme == Scheme::pointwise && c_.stride[2] > 1)
      add(kStridedRows, pixels_ / real(c_.out[2]) * real(c_.groups * c_.inputs));
    // With pixels in the lanes, scales and shifts are not fused, and the result is copied.
    if (planar && has_bytes) add(kStaging, {0, out_vectors_});
    if (Orientation(problem_).is_transposed_conv && problem_.stride[2] > 1 && planar)
      add(kStaging, {0, 0, 0, out_vectors_});
  }

  void count_changes_of_layout(const TensorDesc& in, const TensorDesc& out, double phases) const {
    const double both = in_vectors_ + out_vectors_;
    const auto has = [](const TensorDesc& desc, Order order) {
      return desc.dims[1] > 1 && order_of(desc) == order;
    };
    if (plan_.scheme == Scheme::planar && has(in, Order::channels_last)) {
      add(kGradientPlanes, of_weights_ ? both : 0);
      add(kStridedPlanes, c_.stride[2] > 1 ? in_vectors_ : 0);
      // Each row is split, and later joined, by calls of its own.
      add(kStaging, {2.5 * real(c_.batch) * real(c_.in[0]) * real(c_.in[1])});
    }
    if (has_plain_weights(plan_.scheme)) return;
    const bool is_far = both * traits(plan_.isa).vector_bytes > real(8 * cpu_.l2_bytes);
    if (has(in, Order::channels_first) && is_far) add(kFarVectors, in_vectors_);
    // The first group's walk at a wide stride waits for memory.
    if (plan_.scheme == Scheme::direct && c_.groups > 1 && c_.stride[2] > 2 && is_far &&
        has(in, Order::channels_last))
      add(kFarVectors, 2 * in_vectors_);
    if (Orientation(problem_).is_transposed_conv && plan_.scheme != Scheme::overlap_add &&
        has(out, Order::channels_first)) {
      const auto& [depth, height, width] = problem_.stride;
      add(kEmptyPhases, (real(depth) * real(height) * real(width) / phases - 1) * out_vectors_);
    }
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
                                plan_.block <= tile_vectors(plan_.isa) * lanes_ &&
                                is_shallow(static_cast<int64_t>(words), c_.kernel[0] * c_.kernel[1]);
    add(kTile, {stored * blocks / kTileRows * (has_short_sums ? 0.2 : 1), 0, products, stored * vectors});

    const double weights = real(c_.groups) * words * vectors,
                 bytes = weights * traits(plan_.isa).vector_bytes;
    const double speed = bytes < real(cpu_.l2_bytes) * 0.6                               ? 0
                         : bytes < std::min(real(cpu_.l3_bytes) * 0.6, kOwnShareOfCache) ? kFromCache
                                                                                         : kFromMemory;
    // Narrower vectors take less time each, so a byte costs more of them.
    const double fetching =
        jobs * bytes * speed * (of_weights_ ? 2 : 1) * (traits(plan_.isa).vector_bytes >= 64 ? 1.35 : 2);
    const bool packs = of_weights_ || problem_.weights.format == Format::strided;
    add(kWeights, {packs ? weights : 0, std::min(fetching, products), std::max(fetching - products, 0.0),
                   has_lone_vector ? per_vector : 0});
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
    // A group's pixels are copied one by one, those that no window reads too.
    const bool pads_words =
        c_.groups > 1 && !c_.has_planes && c_.taps() > 1 && c_.inputs % operands_.per_word != 0;
    if (!of_weights_) {
      add(kStaging, {0, std::max(copies_groups(c_, plan_) ? 2.5 * pixels_ * real(c_.groups) : 0,
                                 pads_words ? in_vectors_ * real(lanes_) / real(c_.inputs) : 0)});
    }
    if (!of_weights_ && c_.groups > 1 && (c_.inputs < lanes_ || has_vector_groups(c_, lanes_))) {
      // Each group calls the kernel for each region, and a small region is filled up with repeats.
      constexpr double kVisitsPerCall = 4, kFewestRows = 4;
      const double calls = border_regions() * real(c_.groups) * (by_tap ? 3 : 1);
      add(kTile, {kVisitsPerCall * calls, 0,
                  std::max(kFewestRows * calls - pixels_ * real(c_.groups), 0.0) * words});
    }
    // A tile of few rows waits for its sums.
    constexpr double kRowsInFlight = 8;
    if (of_weights_ && c_.inputs < 16 && (c_.groups > 1 || c_.outputs <= lanes_))
      add(kTile, {0, 0, pixels_ * real(c_.groups) * std::max(kRowsInFlight - words, 0.0)});
    if (of_weights_ && c_.groups > 1 && c_.inputs < 16) {
      // Each group is set up and copied on its own, and AVX2 reads a part of a vector slowly.
      constexpr double kVisitsPerGroup = 12;
      const bool is_masked = plan_.isa == Isa::avx2 && c_.outputs < lanes_;
      add(kTile, {kVisitsPerGroup * real(c_.groups), 0, is_masked ? pixels_ * real(c_.groups) * words : 0});
      const bool fills_up = !reads_part_of_row(plan_.isa) && c_.outputs % lanes_ != 0;
      add(kStaging, {0, (c_.taps() > 1 ? 0.7 * in_vectors_ * real(lanes_) / real(c_.inputs) : 0) +
                            (fills_up ? 20 * pixels_ * real(c_.groups) : 0)});
    }
    if (!of_weights_) add(kListedPixels, pixels_ * real(c_.groups));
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
    const int64_t slice = inputs_at_once(c_, plan_, of_weights_);
    // A gradient transforms its outputs again for each slice. A forward pass adds to its sums for each piece.
    const double slices = real(ceil_div(c_.inputs, slice)), passes = plan_.slices ? slices : 1,
                 visits = plan_.slices ? slices * real(tiles.pieces()) : 1;
    count_products(rows, words, planes * visits, c_.outputs, jobs);

    // The depth is a pass of its own.
    const double vectors = rows * planes *
                           (tiles.axes[0].points > 1   ? 1.8
                            : tiles.transformed() == 1 ? 0.8
                                                       : 1);
    const double partial = c_.inputs < lanes_ && !traits(plan_.isa).has_masks ? 2 : 1;
    const double inputs = vectors * real(tiles.pieces() * ceil_div(c_.inputs, lanes_)) * partial;
    const double outputs = vectors * real(ceil_div(c_.outputs, lanes_)) * (of_weights_ ? slices : 1);
    const double held = real(tiles.count(c_, box)) * planes *
                        real(tiles.pieces() * round_up(slice, lanes_) + outputs_held(c_, plan_)) * 4;
    // The further a job's planes outgrow L2, the longer each store waits.
    const double excess = held / real(cpu_.l2_bytes),
                 spill = excess > 0.7 ? std::min(excess * excess, 16.0) : 0;
    const auto if_large = [&](double tensor) {
      return tensor * traits(plan_.isa).vector_bytes > real(cpu_.l3_bytes) / 4 ? tensor : 0;
    };
    // Nothing prefetches the results, which shows where few inputs leave little else to do. Nor the source,
    // whose phases are read with gaps at a stride.
    const double waits =
        of_weights_ ? 0 : 1.5 * if_large(out_vectors_) + (c_.stride[2] > 1 ? 3 * if_large(in_vectors_) : 0);
    // A weight gradient's planes are cleared first and transformed last, which shows if there are few tiles.
    const double sums = of_weights_ ? groups * words * real(ceil_div(c_.outputs, lanes_)) : 0;
    const double sum_bytes = sums * traits(plan_.isa).vector_bytes;
    const double finishing = sums * (sum_bytes > real(kRetainedScratch)    ? kFinishingInNewPages
                                     : sum_bytes > 4 * real(cpu_.l2_bytes) ? kFinishingInMemory
                                                                           : kFinishingInCache);
    add(kWinograd,
        {jobs * groups *
             (visits * planes * real(ceil_div(c_.outputs, plan_.block)) + 4 * passes * real(tiles.pieces())),
         inputs, (inputs + outputs) * spill, outputs + waits + finishing});
    add(kStaging, {rows * (passes * real(tiles.pieces()) + real(ceil_div(c_.outputs, plan_.block)))});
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
    add(kOverlapGroups, count_jobs(c_, box) * real(c_.groups));
    if (stores_products(c_, plan_)) return add(kListedPixels, rows);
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
    // Each panel reads all the weights, which shows in AVX2's narrow ones once that is from L3.
    if (plan_.isa == Isa::avx2 && c_.outputs * words * 4 > cpu_.l2_bytes / 2)
      add(kWeights, {0, blocks * real(words * 4) * 2 * kFromCache});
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
    count_overlap_of_planes();
  }

  /// Neighbouring jobs both transpose the inputs that they share. With few outputs, that can be most of the
  /// work.
  void count_overlap_of_planes() const {
    if (c_.inputs == 1 || order_of(problem_.input()) != Order::channels_first) return;
    const Index box = job_box(c_, plan_, false);
    double times = 1;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t cuts = ceil_div(c_.out[axis], box[kDepth + axis]) - 1;
      times *= 1 + real(cuts * std::max<int64_t>(c_.extent(axis) - c_.stride[axis], 0)) / real(c_.in[axis]);
    }
    const double again = (std::min(times, real(c_.taps())) - 1) * in_vectors_;
    add(kStaging, {0, problem_.input().type != operands_.source ? again : 0, again});
  }

  void count_border_regions() const {
    add(kTile, {0, border_regions() * taps_inside() * real(c_.groups * ceil_div(c_.outputs, plan_.block))});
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
};

Counts count_work(const Problem& problem, const Correlation& typical, const Plan& plan, const Cpu& cpu) {
  Counts counts{};
  if (!Orientation(problem).is_transposed_conv) {
    SchemeCounter(problem, typical, plan, cpu, 1, counts).count(1);
    return counts;
  }
  Correlation fwd = forward_correlation(problem);
  fwd.batch = typical.batch;
  if (plan.scheme == Scheme::overlap_add) {
    SchemeCounter(problem, scatter_correlation(fwd), plan, cpu, 1, counts).count(1);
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
      SchemeCounter(problem, phase, plan, cpu, phases, counts).count(real(phases_with_taps(fwd)));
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
