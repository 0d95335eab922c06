#include "convolution/cost.hpp"

#include <cmath>

#include "convolution/kernels/thin.hpp"
#include "convolution/schemes.hpp"

namespace stridewise::impl::convolution {
namespace {

// Costs for one vector, from profiles on Zen 4.
constexpr double kStore = 3, kCopy = 4, kTranspose = 8;
/// Winograd's transforms, for each plane.
constexpr double kInputTransform = 5, kOutputTransform = 4;
/// The same along one, two or three axes.
constexpr std::array kTransformShare{0.8, 1.0, 1.8};
/// For each bin: a radix-4 level of a Fourier transform, and a complex product.
constexpr double kFftLevel = 9, kFftTerm = 5;
/// Fetching a byte of weights, beside the arithmetic, from the last cache and from memory.
constexpr double kFromCache = 1.0 / 16, kFromMemory = 1.0 / 6;
/// Entering and leaving a kernel; listing a tap, and starting on it.
constexpr double kCall = 60, kListedTap = 30;

double real(int64_t value) { return static_cast<double>(value); }

/// A tile of one or two vectors has fewer FMAs than loads, or too few to hide their latency.
double tile_slowdown(int64_t vectors, Isa isa) {
  if (vectors == 1) return 1.3;
  return 1 + 0.03 * real(tile_vectors(isa) - vectors);
}

class Model {
 public:
  Model(const Problem& problem, const Correlation& c, const Plan& plan, const Cpu& cpu)
      : problem_(problem),
        c_(c),
        plan_(plan),
        cpu_(cpu),
        operands_(operands_of(plan.arithmetic)),
        lanes_(lanes_of(plan.isa, plan.arithmetic)),
        of_weights_(is_weight_gradient(problem)),
        pads_width_((plan.scheme == Scheme::direct || plan.scheme == Scheme::narrow) && pads_width(c, plan)),
        pixels_(real(c.out_pixels())),
        in_vectors_(real(c.batch * c.groups * c.inputs) * real(c.in[0]) * real(c.in[1]) * real(c.in[2]) /
                    real(lanes_)),
        out_vectors_(pixels_ * real(c.groups * c.outputs) / real(lanes_)) {}

  [[nodiscard]] double total() const {
    const bool from_dst =
        problem_.propagation == prop_kind::backward_data || (of_weights_ && problem_.deconvolution);
    const TensorDesc &in = from_dst ? problem_.dst : problem_.src,
                     &out = from_dst ? problem_.src : problem_.dst;
    if (plan_.scheme == Scheme::interleaved)
      return planar_work(c_.groups) + kCopy * (in.type == operands_.source ? 0 : in_vectors_ + out_vectors_);
    const bool planar = has_plain_weights(plan_.scheme);
    const auto staging = [&](const TensorDesc& desc, data_type type, bool always) {
      const int64_t channels = desc.dims[1];
      if (channels == 1 || (order_of(desc) == Order::channels_first) == planar)
        return always || desc.type != type ? kCopy : 0;
      // A vector of channels is transposed whole.
      return kTranspose * (channels > 4 ? 1.3 * real(round_up(channels, lanes_)) / real(channels) : 1);
    };
    const double moving =
        in_vectors_ *
            staging(in, operands_.source, pads_width_ || (planar && (of_weights_ || c_.stride[2] > 1))) +
        out_vectors_ * staging(out, operands_.sum, false);
    if (planar) return moving + (plan_.scheme == Scheme::fft ? fft_work() : planar_work(1));
    if (plan_.scheme == Scheme::overlap_add) return moving + overlap_work();
    if (plan_.scheme == Scheme::narrow) return moving + narrow_work() + zone_work();
    if (plan_.scheme == Scheme::depthwise) return moving + depthwise_work();
    return moving + (is_winograd(plan_.scheme) ? winograd_work() : direct_work());
  }

 private:
  /// One word of one row of a group's product.
  [[nodiscard]] double word_work(int64_t columns) const {
    const int64_t whole_blocks = columns / plan_.block, rest = ceil_div(columns % plan_.block, lanes_);
    const double vectors =
        real(whole_blocks * plan_.block / lanes_) * tile_slowdown(plan_.block / lanes_, plan_.isa) +
        real(rest) * tile_slowdown(rest, plan_.isa);
    if (plan_.arithmetic == Arithmetic::s16_pairs) return vectors * 1.5;
    return vectors * (plan_.arithmetic == Arithmetic::bf16_pairs && !cpu_.fast_bf16 ? 2.5 : 1);
  }

  /// Storing a row of it, and its share of the calls.
  [[nodiscard]] double row_work(int64_t columns) const {
    return real(ceil_div(columns, lanes_)) * kStore +
           real(ceil_div(columns, plan_.block)) * kCall / kTileRows;
  }

  [[nodiscard]] double jobs_of(const Correlation& c) const {
    return real(Grid(c.out_size(), job_box(c, plan_, of_weights_), Order::channels_last).count());
  }

  /// Adds the packing of so many vectors of weights, and their fetching by each job.
  [[nodiscard]] double with_weights(double work, double vectors, double jobs) const {
    const double bytes = vectors * traits(plan_.isa).vector_bytes;
    const double speed = bytes < real(cpu_.l2_bytes) * 0.6   ? 0
                         : bytes < real(cpu_.l3_bytes) * 0.6 ? kFromCache
                                                             : kFromMemory;
    // Narrower vectors take less time each, so a byte costs more of them.
    const double fetching =
        jobs * bytes * speed * (of_weights_ ? 2 : 1) * (traits(plan_.isa).vector_bytes >= 64 ? 1 : 2);
    const double packing = problem_.weights.format == Format::strided
                               ? vectors * (is_winograd(plan_.scheme) ? 1.5 * kTranspose : kTranspose)
                               : 0;
    // Fetching overlaps the arithmetic, but not perfectly.
    return std::max(work, fetching) + 0.3 * std::min(work, fetching) + packing;
  }

  [[nodiscard]] double direct_work() const {
    double depth = real(c_.taps() * ceil_div(c_.inputs, operands_.per_word));
    for (int axis = 0; axis < 3 && !of_weights_; ++axis) depth *= share_inside(axis);
    const double work = pixels_ * real(c_.groups) * (word_work(c_.outputs) * depth + row_work(c_.outputs));
    return with_weights(work, depth * real(c_.groups * ceil_div(c_.outputs, lanes_)), jobs_of(c_)) +
           (of_weights_ ? 0 : zone_work());
  }

  [[nodiscard]] double winograd_work() const {
    const Tiles tiles = tiles_of(c_, plan_);
    const auto planes = real(tiles.planes()), vectors = real(ceil_div(c_.outputs, lanes_));
    double words = real(c_.inputs);
    for (const TileAxis& axis : tiles.axes) words *= real(axis.products());
    const double transforms =
        real(tiles.pieces() * ceil_div(c_.inputs, lanes_)) * kInputTransform + vectors * kOutputTransform;
    const double per_tile =
        word_work(c_.outputs) * words +
        planes * (row_work(c_.outputs) + transforms * kTransformShare[tiles.transformed() - 1]);
    const double jobs = jobs_of(c_), groups = real(c_.groups);
    // Each plane is a product of its own to set up.
    return with_weights(real(tiles.count(c_, c_.out_size())) * groups * per_tile, words * groups * vectors,
                        jobs) +
           jobs * groups * (planes * real(ceil_div(c_.outputs, plan_.block)) + 4 * real(tiles.pieces())) * 5 *
               kCall;
  }

  /// Like any other estimate of a transposed problem, this is the share of one phase.
  [[nodiscard]] double overlap_work() const {
    Correlation up = spreading(downward(problem_));
    up.batch = c_.batch;
    const Index box = job_box(up, plan_, false);
    double rows = real(up.batch * up.groups), typical_share = real(c_.taps()) / real(up.taps());
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t cuts = ceil_div(up.out[axis], box[kDepth + axis]) - 1;
      rows *= real(up.in[axis] + cuts * ((up.extent(axis) - 1) / up.stride[axis]));
    }
    const int64_t columns = up.taps() * up.outputs,
                  landing = up.step[2] == 1 ? up.kernel[2] * up.outputs : up.outputs;
    const double adding = real(columns / landing) * (real(ceil_div(landing, lanes_)) * kCopy + 6);
    const double work = rows * (word_work(columns) * real(up.inputs) + row_work(columns) + adding);
    return typical_share *
               with_weights(work, real(up.groups * up.inputs * ceil_div(columns, lanes_)), jobs_of(up)) +
           2 * kCopy * out_vectors_;
  }

  [[nodiscard]] double narrow_work() const {
    // Taps along the width make one run if nothing lies between them.
    const int64_t joined = c_.groups == 1 && c_.step[2] == 1 ? c_.kernel[2] : 1;
    double runs = real(c_.taps() / joined);
    for (int axis = 0; axis < 3; ++axis) runs *= share_inside(axis);
    const double vectors = runs * real(ceil_div(joined * c_.inputs, lanes_));
    const double blocks = real(c_.groups * ceil_div(c_.outputs, plan_.block));
    return pixels_ * blocks * (vectors * std::max(real(plan_.block) * 1.1, 2.5) + 3 * runs + 25);
  }

  /// About how many of an axis' taps fall inside the source.
  [[nodiscard]] double share_inside(int axis) const {
    if (c_.padding != padding_mode::zeros || c_.kernel[axis] == 1 || (axis == 2 && pads_width_)) return 1;
    constexpr int64_t kSamples = 16;
    const int64_t taps = c_.kernel[axis], samples = std::min(taps, kSamples), stride = c_.stride[axis];
    double inside = 0;
    for (int64_t sample = 0; sample < samples; ++sample) {
      const int64_t start = (2 * sample + 1) * taps / (2 * samples) * c_.step[axis] - c_.pad[axis];
      const auto outputs_before = [&](int64_t input) {
        return std::clamp<int64_t>(ceil_div(input - start, stride), 0, c_.out[axis]);
      };
      inside += real(outputs_before(c_.in[axis]) - outputs_before(0));
    }
    return std::max(inside / real(samples * c_.out[axis]), 0.02);
  }

  /// Pixels that the padding cuts differently have each their own list of taps, and tiles of few rows.
  [[nodiscard]] double zone_work() const {
    double zones = 1, taps = real(c_.taps());
    for (int axis = 0; axis < 3 && c_.padding == padding_mode::zeros; ++axis) {
      const int64_t cuts =
          ceil_div(std::max<int64_t>(c_.pad[axis], 0), std::max(c_.stride[axis], c_.step[axis]));
      if (axis != 2 || !pads_width_) zones *= real(std::min(c_.out[axis], 2 * cuts + 1));
      taps *= share_inside(axis);
    }
    return zones * taps * real(c_.groups * ceil_div(c_.outputs, plan_.block)) * kListedTap;
  }

  /// For one vector of outputs, with `lines` lines that each slide along `axis`.
  [[nodiscard]] double sliding(double lines, int axis, double load) const {
    const auto taps = real(c_.kernel[axis]);
    if (plan_.rolls) {
      // Long rows leave room in cache for few of them, and a tall kernel then spends much on starting.
      const double per_tap = axis == 1 && taps > 5 && c_.out[2] >= 256 ? 1.6 : 0.9;
      // Along the width, rows go in pairs.
      const double start = (kCall + lines * taps) / (axis == 2 ? 3 : 1);
      return lines * taps * per_tap + 2 + start * real(c_.step[axis]) / real(c_.out[axis]);
    }
    const bool slides = (c_.stride[axis] == 1 ? c_.out[axis] >= 4 * c_.step[axis] || c_.step[axis] == 1
                                              : c_.stride[axis] == 2 && c_.step[axis] == 1) &&
                        !of_weights_;
    const double loads = slides ? std::ceil(taps / 7) * real(c_.stride[axis]) : taps;
    const double at_once = std::min<double>(real(c_.out[axis]), slide_outputs(plan_.isa));
    const double starts = (slides || of_weights_ ? 1 : taps) / at_once;
    return lines * (std::max(taps, loads * load) + 0.3 * loads + 12 * starts) + kStore + kCall * starts;
  }

  [[nodiscard]] double depthwise_work() const {
    const int64_t widest = std::max(c_.inputs, c_.outputs);
    const double vectors = pixels_ * real(ceil_div(c_.groups, lanes_ / widest));
    const double inside = of_weights_ || plan_.rolls ? 1 : share_inside(0) * share_inside(1);
    return vectors * sliding(real(c_.kernel[0] * c_.kernel[1] * c_.inputs) * inside, 2, widest > 1 ? 1.5 : 1);
  }

  /// A pixel has `together` channels in neighbouring lanes.
  [[nodiscard]] double planar_work(int64_t together) const {
    const int64_t per_row =
        c_.out[1] == 1 ? ceil_div(c_.out[2], lanes_ / together) : ceil_div(c_.out[2] * together, lanes_);
    const double vectors = pixels_ / real(c_.out[2]) * real(per_row * c_.groups / together * c_.outputs);
    const double splitting =
        c_.stride[2] > 1 ? in_vectors_ * (c_.stride[2] <= 4 ? 2 * kCopy : real(lanes_)) : 0;
    // Loads are unaligned, and from L2 once a group has many planes.
    const double load = c_.inputs > 4 || c_.stride[1] > 1 ? 3.5 : 2;
    if (c_.out[1] == 1) return splitting + vectors * (real(c_.inputs * c_.taps()) * 3.5 + kStore);
    return splitting + vectors * 1.1 * sliding(real(c_.kernel[0] * c_.kernel[2] * c_.inputs), 1, load);
  }

  [[nodiscard]] double fft_work() const {
    const FftShape shape(c_, plan_);
    const auto vectors = [&](int64_t rows) { return real(ceil_div(rows, lanes_)); };
    // Past L1, the largest levels wait for their loads.
    const double bins = real(plan_.depth), transform = bins *
                                                       (kFftLevel * std::log2(bins) / 2 + 2 * kTranspose) *
                                                       (bins > 1024  ? 1.5
                                                        : bins > 256 ? 1.15
                                                                     : 1);
    const double planes = real(c_.inputs * c_.kernel[0]), terms = planes * real(shape.taps);
    const double job =
        planes * vectors(shape.source_rows(shape.rows)) * transform +
        real(c_.outputs) * vectors(shape.rows) * (transform + bins * (kFftTerm * terms + 2 * kStore));
    const double jobs = real(c_.batch * c_.groups * c_.out[0]) *
                        real(ceil_div(c_.out[1], shape.box[kHeight])) *
                        real(ceil_div(c_.out[2], shape.box[kWidth]));
    return jobs * (job + 20 * kCall) +
           std::ceil(real(c_.groups * c_.outputs) * terms / real(lanes_)) * transform +
           4 * real(c_.groups * c_.outputs * c_.inputs * c_.taps());
  }

  const Problem& problem_;
  const Correlation& c_;
  const Plan& plan_;
  const Cpu& cpu_;
  Operands operands_;
  int64_t lanes_;
  bool of_weights_, pads_width_;
  double pixels_, in_vectors_, out_vectors_;
};

}  // namespace

double estimate(const Problem& problem, const Correlation& typical, const Plan& plan, const Cpu& cpu) {
  return Model(problem, typical, plan, cpu).total();
}

}  // namespace stridewise::impl::convolution
