#include "convolution/plan.hpp"

#include <algorithm>

#include "convolution/abreast.hpp"
#include "convolution/by_pixel.hpp"
#include "convolution/cost.hpp"
#include "convolution/job.hpp"
#include "convolution/kernels/gemm.hpp"
#include "convolution/packed_weights.hpp"
#include "convolution/rolling.hpp"
#include "convolution/thin.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Shorter kernels gain nothing from a Fourier transform, and keep the exactness of direct sums.
constexpr int64_t kFewestFftTaps = 9;
/// Overlap-add keeps sums for all that lies between the taps.
constexpr int64_t kMostOverlapDilation = 64;
/// Beyond this, most of a staged box would lie between the windows.
constexpr int64_t kMostStagedStride = 1024;

// Plan::k_block, in words. It sets the order of a sum, so it may not depend on the CPU's cache sizes.
constexpr int64_t kDirectKBlock = 1024, kOneVectorKBlock = 192, kDotProductKBlock = 2048;
constexpr int64_t kWinogradKBlock = 256, kPointwiseKBlock = 256, kOverlapKBlock = 1024, kNarrowKBlock = 8192;

/// Whether no sum of 8-bit products can leave s32, whatever the values and zero points.
bool sums_fit_s32(const Problem& problem, const Correlation& c) {
  const bool is_symmetric =
      problem.input().type == data_type::s8 && problem.attributes.src_zero_points == kNoMask;
  const int64_t largest_product = is_symmetric ? 128 * 128 : 255 * 128;
  return c.inputs * c.taps() <= INT32_MAX / largest_product;
}

std::vector<Arithmetic> arithmetics(const Problem& problem, const Correlation& c, const Cpu& cpu) {
  using enum Arithmetic;
  // Where weights are read, their type decides, and the source is converted to suit.
  const data_type data = is_weight_gradient(problem) ? problem.src.type : problem.weights.type;
  if (data == data_type::f64 || (!is_float(data) && !sums_fit_s32(problem, c))) return {f64};
  if (!is_float(data))
    return cpu.vnni || (cpu.avx_vnni && cpu.isa == Isa::avx2) ? std::vector{u8s8_dot, s16_pairs, f32}
                                                              : std::vector{s16_pairs, f32};
  if (data == data_type::bf16 && cpu.bf16 && !is_weight_gradient(problem)) return {bf16_pairs, f32};
  return {f32};
}

/// Whether staging all that lies between the taps, and all the padding, would be mostly waste.
bool has_gaps(const Correlation& c) {
  return is_sparse(c, 0) || is_sparse(c, 1) || is_sparse(c, 2) ||
         std::ranges::max(c.stride) > kMostStagedStride;
}

bool applies(const Problem& problem, const Correlation& c, Scheme scheme, Arithmetic arithmetic, Isa isa) {
  const int64_t lanes = lanes_of(isa, arithmetic);
  if (problem.method == (is_winograd(scheme) ? Method::direct : Method::winograd) ||
      !supports_filter(scheme, arithmetic, lanes, c))
    return false;
  // With one channel in each of several groups, Winograd's vectors would be nearly empty.
  if (is_winograd(scheme) && c.groups > 1 && c.inputs * c.outputs == 1 &&
      problem.method == Method::automatic && problem.weights.format != Format::packed)
    return false;
  if (problem.weights.type == data_type::s8 && arithmetic == Arithmetic::f32) {
    // Short integer sums are exact in f32, while they stay below 2^24. The GEMM gains from that only if an
    // odd number of inputs would pad its s16 pairs.
    const bool suits = is_thin(scheme) || (scheme == Scheme::direct && c.inputs % 2 == 1);
    if (!suits || c.inputs * c.taps() > (1 << 24) / (255 * 128)) return false;
  }
  // The thin schemes have no path from bytes to f64.
  if (problem.weights.type == data_type::s8 && arithmetic == Arithmetic::f64) return scheme == Scheme::direct;
  if (scheme == Scheme::depthwise && arithmetic == Arithmetic::u8s8_dot)
    return !Orientation(problem).is_transposed_conv &&
           (!has_gaps(c) || problem.weights.format == Format::packed);
  // With 16 inputs the GEMM's tile is full even on a small map, since its rows are inputs.
  if (scheme == Scheme::depthwise && c.inputs == 16 && is_weight_gradient(problem)) return false;
  if (scheme == Scheme::overlap_add) {
    const Correlation fwd = forward_correlation(problem);
    double span = 1;
    for (int axis = 0; axis < 3; ++axis) span *= static_cast<double>(fwd.extent(axis));
    return Orientation(problem).is_transposed_conv && fwd.taps() > 1 && !has_gaps(fwd) &&
           span < static_cast<double>(kMostOverlapDilation) * static_cast<double>(fwd.taps() + 1);
  }
  if (scheme == Scheme::pointwise) {
    // Weights that are already packed for this scheme must work with data of any layout and size.
    return is_float(problem.weights.type) && !is_weight_gradient(problem) &&
           forward_correlation(problem).taps() == 1 && problem.pad_before == Spatial{} &&
           problem.pad_after == Spatial{} &&
           (problem.padding == padding_mode::zeros || problem.stride == Spatial{1, 1, 1}) &&
           ((c.has_planes && c.out_pixels() > c.batch) || problem.weights.format == Format::packed);
  }
  if (scheme == Scheme::narrow) return is_float(problem.weights.type) && !is_weight_gradient(problem);
  const bool sparse = has_gaps(c);
  if (scheme == Scheme::fft) {
    return problem.method == Method::automatic && is_float(problem.weights.type) && !sparse &&
           !is_weight_gradient(problem) && problem.stride == Spatial{1, 1, 1} &&
           c.kernel[2] >= kFewestFftTaps;
  }
  if (scheme == Scheme::interleaved) {
    const auto is_dense = [](const TensorDesc& desc) {
      return desc.strides[1] == 1 && desc.strides[desc.rank - 1] == desc.dims[1];
    };
    // Wider pixels gain only on signals, and where a part of a vector is slow.
    const bool gains = c.groups <= lanes / 2 || (c.out[1] == 1 && !traits(isa).has_masks);
    return gains && !sparse && problem.stride[2] == 1 && is_dense(problem.src) && is_dense(problem.dst) &&
           !is_weight_gradient(problem);
  }
  return (scheme != Scheme::planar && !is_winograd(scheme)) || !sparse;
}

/// Whether a compact copy of a few channels may pay: if the kernels would read each pixel often and from few
/// of L1's sets, or if many channels must be converted anyway.
bool may_gain_by_staging(const Problem& problem, const Correlation& c, const Plan& plan) {
  const TensorDesc& source = problem.input();
  if (!can_go_by_pixel(problem, c, plan) || c.inputs > 1 || source.blocked() ||
      order_of(source) != Order::channels_last)
    return false;
  if (source.type != data_type::f32) return !slides_on_narrow_types(plan.isa) && c.groups > 128;
  if (problem.output().type != data_type::f32) return false;
  const int64_t crowding_floats = c.taps() >= 64 ? 256 : 512;
  return c.taps() >= 25 && taps_alias(problem.tap_step[2], c.groups, crowding_floats);
}

bool may_gain_by_mixing(const Problem& problem, const Correlation& c, const Plan& plan) {
  // With more on both sides, the GEMM is always quicker. A planar job may have to copy all its inputs.
  constexpr int64_t kMostChannels = 32, kMostCopied = 512;
  if (plan.arithmetic != Arithmetic::f32 || std::min(c.inputs, c.outputs) > kMostChannels) return false;
  if (plan.scheme != Scheme::planar) return plan.scheme == Scheme::pointwise;
  // Such pixels are quick to split into planes, as for a colour matrix.
  if (c.taps() == 1 && !c.has_planes)
    return c.groups * std::max(c.inputs, c.outputs) <= kWidestDecimation && !is_weight_gradient(problem);
  // Sliding down a picture shares loads among rows, which counts for more unless the rows are long.
  constexpr int64_t kShortestRow = 400;
  return c.has_planes && (c.out[1] == 1 || (c.groups == 1 && c.out[2] >= kShortestRow)) && c.taps() > 1 &&
         copied_per_pixel(c) <= kMostCopied && !is_weight_gradient(problem);
}

/// In vectors. A wide tile spares a lone third vector a pass of its own, or gives a few rows sums enough.
int64_t widest_tile(const Problem& problem, const Correlation& c, const Plan& plan) {
  if (!has_wide_tiles(plan.isa) || plan.scheme != Scheme::direct || plan.arithmetic != Arithmetic::f32)
    return tile_vectors(plan.isa);
  const auto holds_all_rows = [&](int64_t vectors) {
    return is_weight_gradient(problem) && c.inputs * c.taps() <= wide_tile_rows(vectors);
  };
  if (holds_all_rows(4)) return 4;
  return holds_all_rows(3) || ceil_div(c.outputs, lanes_of(plan.isa, plan.arithmetic)) == 3 ? 3 : 2;
}

int64_t best_thin_job_bytes(const Problem& problem, const Correlation& c, Scheme scheme, const Cpu& cpu) {
  // The jobs of a volume read the slices at their borders again, and are too flat to repay that unless large.
  if (c.kernel[0] > 1 && !is_weight_gradient(problem)) return cpu.l2_bytes / 2;
  if (scheme == Scheme::depthwise) {
    // Each phase of a job enters the kernel separately, and so does each edge of a group's weight gradient.
    // That calls for larger jobs.
    const bool has_parts = is_weight_gradient(problem) ? c.inputs > 1
                                                       : Orientation(problem).is_transposed_conv &&
                                                             problem.stride != Spatial{1, 1, 1};
    return cpu.l2_bytes / (has_parts ? 2 : 8);
  }
  // A planar gradient wants long stretches, the more so if no further tap reads them again.
  const int64_t share = !is_weight_gradient(problem) ? 8 : c.taps() > 1 ? 4 : 1;
  const bool splits_rows = scheme == Scheme::planar && c.stride[2] > 1 && c.out[1] > 1;
  return std::max<int64_t>(cpu.l2_bytes / share, splits_rows ? 128 << 10 : 0);
}

/// Calls offer(plan, penalty) for each setting of a scheme. The penalty ranks them as timings on Zen 4 did.
template <class Offer>
void for_each_setting(const Problem& problem, const Correlation& c, Plan plan, const Cpu& cpu,
                      const Offer& offer) {
  const int64_t lanes = lanes_of(plan.isa, plan.arithmetic);
  const auto sizes = [&](std::initializer_list<int64_t> kibibytes, int64_t best_bytes) {
    for (const int64_t size : kibibytes) {
      plan.job_bytes = size << 10;
      const double ratio = static_cast<double>(plan.job_bytes) / static_cast<double>(best_bytes);
      offer(plan, std::max(ratio, 1 / ratio));
    }
  };
  const auto offer_mixed = [&] {
    if (!may_gain_by_mixing(problem, c, plan)) return;
    plan.mixes = true;
    sizes({128, 512}, cpu.l2_bytes);
    plan.mixes = false;
  };
  if (plan.scheme == Scheme::pointwise) {
    plan.block = tile_vectors(plan.isa) * lanes;
    plan.k_block = kPointwiseKBlock;
    sizes({128, 256, 512}, cpu.l2_bytes / 4);
    return offer_mixed();
  }
  if (is_thin(plan.scheme)) {
    plan.block = c.has_planes || plan.scheme == Scheme::depthwise ? lanes : 2 * lanes;
    // Plain weights lie alike under either block, so those packed for another layout keep theirs.
    if (problem.weights.format == Format::packed && has_plain_weights(plan.scheme))
      plan.block = problem.weights.packing.block == lanes ? lanes : 2 * lanes;
    if (plan.scheme == Scheme::fft) {
      plan.job_bytes = 256 << 10;
      for (const int64_t size : kFftSizes) {
        plan.k_block = size;
        if (suits_fft(c, plan)) offer(plan, 1);
      }
      return;
    }
    sizes({32, 128, 512}, best_thin_job_bytes(problem, c, plan.scheme, cpu));
    const auto offer_staged = [&] {
      if (!may_gain_by_staging(problem, c, plan)) return;
      plan.stages = true;
      sizes({128, 512}, cpu.l2_bytes / 2);
      plan.stages = false;
    };
    offer_staged();
    offer_mixed();
    const bool keeps_bytes = problem.weights.type == data_type::s8 && size_of(problem.output().type) == 1 &&
                             c.padding == padding_mode::zeros;
    if (can_go_abreast(problem, c, plan)) {
      plan.abreast = true, plan.sums_bytes = keeps_bytes && cpu.vnni;
      sizes({512}, cpu.l2_bytes);
      plan.abreast = false;
    }
    const bool has_byte_tiles = cpu.vnni || plan.isa == Isa::avx2;
    if (can_go_by_pixel(problem, c, plan) && (is_float(problem.weights.type) || has_byte_tiles)) {
      const bool has_pixels =
          order_of(problem.src) == Order::channels_last && order_of(problem.dst) == Order::channels_last;
      plan.by_pixel = true, plan.sums_bytes = keeps_bytes && has_pixels && (cpu.vnni || c.groups % 4 == 0);
      sizes({128, 512}, cpu.l2_bytes);
      if (!plan.sums_bytes) offer_staged();
      plan.by_pixel = false;
    }
    plan.sums_bytes = cpu.vnni && plan.scheme == Scheme::depthwise && problem.input().type == data_type::u8 &&
                      problem.weights.type == data_type::s8 &&
                      (c.kernel == Spatial{1, 3, 3} || c.kernel == Spatial{1, 1, 3});
    // Few other kernels roll on narrow types, and `slide` is quicker than rolling on a converted copy.
    const bool converts = problem.input().type != data_type::f32 && c.taps() < 9 && !plan.sums_bytes;
    if (is_weight_gradient(problem) || converts || !can_roll(c, plan)) return;
    plan.rolls = true;
    return sizes({32, 128, 512}, cpu.l2_bytes / 4);
  }
  if (plan.scheme == Scheme::narrow) {
    plan.block = balanced(c.outputs, narrow_columns(plan.isa, size_of(operands_of(plan.arithmetic).sum)));
    plan.k_block = kNarrowKBlock;
    return sizes({128, 256, 512}, cpu.l2_bytes / 4);
  }
  const int64_t columns =
      plan.scheme == Scheme::overlap_add ? c.outputs * forward_correlation(problem).taps() : c.outputs;
  const int64_t needed = ceil_div(columns, lanes), most = std::min(widest_tile(problem, c, plan), needed);
  for (int64_t vectors = most; vectors >= std::min<int64_t>(2, most); --vectors) {
    plan.block = vectors * lanes;
    if (plan.scheme == Scheme::direct) {
      plan.k_block = operands_of(plan.arithmetic).per_word > 1 ? kDotProductKBlock
                     : vectors == 1                            ? kOneVectorKBlock
                                                               : kDirectKBlock;
      // Every job reads all the weights, and writes those of a gradient. If they do not stay in L2, that
      // calls for fewer jobs.
      const bool has_large_weights = c.taps() * c.inputs > cpu.l2_bytes / 4 / c.outputs;
      const int64_t least = !has_large_weights ? 0 : is_weight_gradient(problem) ? 512 << 10 : 256 << 10;
      // A few tiles read a wide gradient in place, a cache line of each pixel, and those lines must stay
      // near.
      if (is_weight_gradient(problem) && plan.isa == Isa::avx2 && c.taps() == 1 &&
          c.inputs < fewest_rows_for_panel(plan.isa) && c.outputs > 64)
        sizes({32, 128, 256, 512}, 32 << 10);
      else
        sizes({128, 256, 512}, std::max<int64_t>(cpu.l2_bytes / 4, least));
    } else if (plan.scheme == Scheme::overlap_add) {
      plan.k_block = kOverlapKBlock;
      sizes({128, 256, 512}, cpu.l2_bytes / 2);
    } else {
      plan.k_block = kWinogradKBlock;
      const WinogradTiles tiles = tiles_of(c, plan);
      const bool of_weights = is_weight_gradient(problem);
      // Slices pay if the planes of a dozen tiles would outgrow a typical L2, and the sums leave them much
      // smaller.
      const int64_t all_words = tiles.pieces() * c.inputs;
      const bool may_slice = !of_weights && all_words > 2 * (kSliceWords + c.outputs) &&
                             all_words > (1 << 20) / (2 * kTileRows * 4 * tiles.planes());
      for (const bool slices : {false, true}) {
        if (slices && !may_slice) break;
        plan.slices = slices;
        const int64_t words = tiles.pieces() * inputs_at_once(c, plan, of_weights);
        const int64_t per_tile = tiles.planes() * (words + outputs_held(c, plan)) * 4;
        // A job reads all the weights. With so many tiles, that costs about as much as their own planes do.
        const int64_t even = words * 3 / 4 * c.outputs / (words + c.outputs);
        constexpr int64_t kMostTiles = 96;
        const int64_t fewest_tiles = slices ? kMostTiles : of_weights ? 64 : 24;
        sizes({256, 512, 1024, 2048, 4096},
              std::max(cpu.l2_bytes / 2, per_tile * std::clamp(even, fewest_tiles, kMostTiles)));
      }
    }
  }
}

struct CostedPlan {
  double cost, penalty;
  Plan plan;
};

/// Adds the settings of one scheme and tile. The model sees each block size once, at its best job size.
void rank_settings(const Problem& problem, const Correlation& c, const Plan& scheme, const Cpu& cpu,
                   std::vector<CostedPlan>& ranked) {
  const auto first = std::ssize(ranked);
  for_each_setting(problem, c, scheme, cpu, [&](const Plan& plan, double penalty) {
    if (problem.weights.format != Format::packed || problem.weights.packing == packing_of(problem, plan))
      ranked.push_back({0, penalty, plan});
  });
  for (auto begin = ranked.begin() + first; begin != ranked.end();) {
    const auto end = std::find_if(begin, ranked.end(), [&](const CostedPlan& r) {
      return r.plan.block != begin->plan.block || r.plan.k_block != begin->plan.k_block ||
             r.plan.rolls != begin->plan.rolls || r.plan.by_pixel != begin->plan.by_pixel ||
             r.plan.stages != begin->plan.stages || r.plan.mixes != begin->plan.mixes ||
             r.plan.abreast != begin->plan.abreast || r.plan.slices != begin->plan.slices;
    });
    const double cost =
        estimate(problem, c, std::ranges::min_element(begin, end, {}, &CostedPlan::penalty)->plan, cpu);
    for (; begin != end; ++begin) begin->cost = cost;
  }
}

/// The outputs of a tile from its slowest transformed axis on, and its taps unless they are three.
[[gnu::cold]] std::string tile_name(const Plan& plan) {
  std::string name;
  for (const int64_t taps : plan.tile_taps) {
    if (taps > 1 || !name.empty())
      name += concat(name.empty() ? "" : "x", taps > 1 ? winograd_points(plan.scheme) - taps + 1 : 1);
  }
  const int64_t taps = std::ranges::max(plan.tile_taps);
  return taps == 3 ? name : concat(name, "_by", taps);
}

[[gnu::cold]] std::string scheme_name(const Plan& plan) {
  switch (plan.scheme) {
    case Scheme::direct: return "direct";
    case Scheme::depthwise: return "depthwise";
    case Scheme::planar: return "planar";
    case Scheme::interleaved: return "interleaved";
    case Scheme::fft: return "fft";
    case Scheme::narrow: return "narrow";
    case Scheme::overlap_add: return "overlap_add";
    case Scheme::pointwise: return "pointwise";
    case Scheme::four_points:
    case Scheme::six_points:
    case Scheme::eight_points: break;
  }
  return "winograd" + tile_name(plan);
}

[[noreturn]] void explain_no_plan(const Problem& problem) {
  if (problem.weights.format == Format::packed) {
    refuse(
        "weights: their packed layout belongs to another problem, instruction set or convolution policy; ask "
        "for `any` and reorder to that");
  }
  decline(
      "algorithm: Winograd needs f32, bf16 or f16 data, and a kernel that is longer than its stride in "
      "height or width; ask for the automatic algorithm to use it only where it applies");
}

}  // namespace

std::vector<Plan> candidates(const Problem& problem, const Cpu& cpu) {
  if (problem.propagation == prop_kind::backward_bias) return {{cpu.isa}};
  const Correlation c = typical_correlation(problem);
  if (Orientation(problem).is_transposed_conv &&
      phases_with_taps(forward_correlation(problem)) > kMostPhases) {
    decline("strides: a transposed convolution has at most ", kMostPhases, " phases with taps");
  }
  std::vector<CostedPlan> ranked;
  for (const Arithmetic arithmetic : arithmetics(problem, c, cpu)) {
    for (int number = 0; number < kSchemeCount; ++number) {
      Plan plan{cpu.isa, static_cast<Scheme>(number), arithmetic};
      if (!applies(problem, c, plan.scheme, arithmetic, cpu.isa)) continue;
      if (!is_winograd(plan.scheme)) {
        rank_settings(problem, seen_by(plan.scheme, problem, c), plan, cpu, ranked);
        plan.folds = can_fold(plan.scheme, arithmetic, c) && c.step[2] == 1 && c.stride[2] <= c.kernel[2] &&
                     !Orientation(problem).is_transposed_conv;
        if (plan.folds) rank_settings(problem, c, plan, cpu, ranked);
        continue;
      }
      // Packed weights keep their tiles, whichever would be chosen today.
      const Packing& packing = problem.weights.packing;
      const bool is_packed = problem.weights.format == Format::packed && packing.scheme == number;
      for (const Spatial& taps :
           is_packed ? std::vector{packing.tile_taps} : tile_choices(c, winograd_points(plan.scheme))) {
        plan.tile_taps = taps;
        rank_settings(problem, c, plan, cpu, ranked);
      }
    }
  }
  if (ranked.empty()) explain_no_plan(problem);
  std::ranges::stable_sort(ranked, {}, [](const CostedPlan& r) { return std::pair{r.cost, r.penalty}; });
  std::vector<Plan> plans;
  plans.reserve(ranked.size());
  for (const CostedPlan& r : ranked) plans.push_back(r.plan);
  return plans;
}

TensorDesc weights_desc(const Problem& problem, const Plan& plan) {
  TensorDesc weights = problem.weights;
  if (weights.format != Format::any) return weights;
  weights.format = Format::packed;
  weights.packing = packing_of(problem, plan);
  return weights;
}

[[gnu::cold]] std::string kernel_name(const Problem& problem, const Plan& plan) {
  if (problem.propagation == prop_kind::backward_bias) return "bias_gradient";
  constexpr std::array kArithmetics{"", "_f64", "_bf16", "_s16", "_vnni"};
  return scheme_name(plan) + (plan.rolls ? "_rolling" : "") + (plan.by_pixel ? "_by_pixel" : "") +
         (plan.abreast ? "_abreast" : "") + (plan.mixes ? "_mixing" : "") + (plan.stages ? "_staged" : "") +
         (plan.folds ? "_folded" : "") + (plan.slices ? "_sliced" : "") +
         (!plan.sums_bytes        ? ""
          : plan.isa == Isa::avx2 ? "_s16"
                                  : "_vnni") +
         kArithmetics[static_cast<int>(plan.arithmetic)];
}

}  // namespace stridewise::impl::convolution
