#include "convolution/gradient.hpp"

#include <cstring>
#include <numeric>
#include <optional>
#include <utility>

#include "base/threads.hpp"
#include "convolution/packing.hpp"
#include "convolution/prefetch.hpp"
#include "convolution/winograd_transforms.hpp"
#include "tensor/blocks.hpp"
#include "tensor/copy.hpp"
#include "window/operation.hpp"

namespace stridewise::impl::convolution {
namespace {

/// The pixels are shared out among at most this many partial sums, however many threads there are. Clearing
/// and adding one more costs about as much as ten terms of every sum, so each gets a hundred times that.
constexpr int64_t kMostShares = 64, kFewestTerms = 1000, kMostShareBytes = int64_t{16} << 20;

/// dst += src, where `src` may be clobbered.
void add_into(Isa isa, data_type type, std::byte* dst, std::byte* src, int64_t count) {
  const View onto{dst, type, {0, 0, 0, 0, 1}};
  adding_to(isa, onto).write({{}, {1, 1, 1, 1, count}}, {src, type, onto.strides});
}

/// The sum of the destination's gradient over everything but its channels.
class BiasGradient {
 public:
  BiasGradient(const Problem& problem, Isa isa)
      : isa_(isa),
        bias_(problem.bias),
        batch_(problem.dst.dims[0]),
        type_(problem.dst.type == data_type::f64 ? data_type::f64 : data_type::f32) {
    window::Problem sums;
    sums.from = sums.to = problem.dst.blocked() ? blocks_as_images(problem.dst) : problem.dst;
    for (int axis = 0; axis < 3; ++axis)
      sums.axes[axis] = window::blocks(sizes_of(problem.dst)[kDepth + axis], 1);
    sums.to.type = type_;
    sums.to.strides.fill(1);
    sums.to.strides[0] = sums.to.dims[1];
    std::fill(sums.to.dims.begin() + 2, sums.to.dims.begin() + sums.to.rank, 1);
    drop_unit_axes(sums);
    // Chosen by a fixed preference, not by cost: refitted costs must not change the bits of a stored plan.
    std::vector<window::Plan> plans = window::candidates(rank_kernels(sums, {.isa = isa}));
    const auto preference = [is_planar =
                                 order_of(sums.from) == Order::channels_first](const window::Plan& plan) {
      const window::KernelId wanted = is_planar ? window::KernelId::dot : window::KernelId::rows;
      return std::tuple{plan.transposes, plan.width_kernel != wanted, plan.width_kernel,
                        plan.order,      plan.other_kernel,           -plan.job_bytes};
    };
    sum_pixels_ = window::make_operation(std::move(sums), std::ranges::min(plans, {}, preference));
  }

  void run(const Arguments& arguments) const {
    Scratch scratch;
    const int64_t channels = bias_.dims[0], row = channels * size_of(type_);
    std::byte* sums = scratch.take_bytes(batch_ * row);
    sum_pixels_->run({.src = arguments.dst, .dst = sums});
    for (int64_t left = batch_; left > 1; left = ceil_div(left, 2)) {
      add_into(isa_, type_, sums, sums + ceil_div(left, 2) * row, left / 2 * channels);
    }
    CopyAxis axis{channels, bias_.strides[0], 1};
    copy(isa_, arguments.bias, bias_.type, sums, type_, {&axis, 1});
  }

 private:
  Isa isa_;
  TensorDesc bias_;
  int64_t batch_;
  data_type type_;
  std::unique_ptr<Operation> sum_pixels_;
};

class GradientOperation : public Operation {
 public:
  GradientOperation(const Problem& problem, const Plan& plan) : problem_(problem), plan_(plan) {
    if (problem.bias.rank != 0 && problem.dst.dims[0] != 0) bias_.emplace(problem, plan.isa);
  }

  void run(const Arguments& arguments) const override {
    if (bias_) bias_->run(arguments);
    if (problem_.propagation == prop_kind::backward_bias) return;
    View source = view_of(problem_.src, arguments.src), gradient = view_of(problem_.dst, arguments.dst);
    if (problem_.deconvolution) std::swap(source, gradient);
    if (Orientation(problem_).exchanged)
      gradient = std::exchange(source, gradient).subsampled({}, index_of(1, 1, problem_.stride));
    // Gradient jobs stage their source with its padding. Where taps lie so far apart that the copy would be
    // mostly padding, each tap is computed on its own.
    const Correlation whole = forward_correlation(problem_);
    Correlation part = whole;
    TensorDesc weights = problem_.weights;
    Spatial separate{1, 1, 1};
    const auto stored_axis = [&](int axis) { return weights.rank - 3 + axis; };
    for (int axis = 0; axis < 3; ++axis) {
      if (!is_sparse(whole, axis)) continue;
      std::swap(separate[axis], part.kernel[axis]);
      weights.dims[stored_axis(axis)] = 1;
    }
    for_each_position(separate, [&](const Spatial& tap) {
      auto* data = static_cast<std::byte*>(arguments.weights);
      for (int axis = 0; axis < 3; ++axis) {
        part.pad[axis] = whole.pad[axis] - tap[axis] * whole.step[axis];
        if (tap[axis] > 0) data += tap[axis] * weights.strides[stored_axis(axis)] * size_of(weights.type);
      }
      compute(part, source, gradient, weights, data);
    });
  }

 private:
  void compute(const Correlation& correlation, const View& source, const View& gradient,
               const TensorDesc& weights, void* data) const {
    TensorDesc packed = weights;
    packed.packing = packing_of(problem_, plan_);
    Task task{plan_, correlation, WeightLayout(correlation, packed.packing), source};
    task.correlation.absorb_strides(task.source);
    task.is_cold = !problem_.src.blocked() && has_cold_source(task);
    const WeightLayout& layout = task.layout;
    const int64_t bytes = layout.bytes();
    const int64_t first_summed = is_winograd(plan_.scheme) ? layout.planes_at(0, 0) : 0;

    // Boxes and shares decide the order of the sums, so they come from the plan. Cutting channels does not.
    const Index size = correlation.out_size();
    Index box = job_box(task.correlation, plan_, true);
    const int64_t channels_at_once = std::exchange(box[kChannel], size[kChannel]);
    const Grid grid(size, box, Order::channels_last);
    const int64_t terms = correlation.out_pixels() / layout.tiles.outputs();
    const int64_t shares = std::max<int64_t>(
        std::min({kMostShares, grid.count(), terms / kFewestTerms, kMostShareBytes / bytes}), 1);
    const double cycles = static_cast<double>(volume(size)) *
                          static_cast<double>(correlation.inputs * correlation.taps() + 8) / 16;
    const int threads = threads_for(cycles);
    const int64_t cuts =
        shares % threads == 0 || shares > 4 * threads ? 1 : threads / std::gcd<int64_t>(shares, threads);
    const int64_t channels = std::min(
        channels_at_once, round_up(ceil_div(size[kChannel], cuts), job_unit(correlation, plan_)[kChannel]));
    const int64_t slices = ceil_div(size[kChannel], channels);
    const int64_t input_cuts = is_thin(plan_.scheme) ? 1 : ceil_div(cuts, slices);
    const int64_t inputs = std::min(inputs_at_once(correlation, plan_, true),
                                    round_up(ceil_div(correlation.inputs, input_cuts), 16));
    const int64_t parts = slices * ceil_div(correlation.inputs, inputs);

    // With few pixels, clearing the sums and copying them would take a fifth of the time.
    const PlainWeights plain = plain_weights(weights, packed.packing, layout, {});
    if (plan_.scheme == Scheme::direct && grid.count() == 1 && weights.type == layout.operands.sum &&
        plain.output == 1)
      task.plain = &plain;
    const auto add_shares = [&](std::byte* sums) {
      parallel_for(shares * parts, cycles, [&](int64_t job) {
        const int64_t share = job / parts, first_channel = job % slices * channels;
        Task mine = task;
        mine.first_input = job % parts / slices * inputs;
        mine.inputs = std::min(inputs, correlation.inputs - mine.first_input);
        mine.weights = sums + share * bytes;
        for (int64_t number = share * grid.count() / shares; number < (share + 1) * grid.count() / shares;
             ++number) {
          Box part = grid[number];
          part.begin[kChannel] = first_channel;
          part.size[kChannel] = std::min(channels, size[kChannel] - first_channel);
          if (!problem_.src.blocked()) {
            jobs_of(plan_.scheme).gradient(mine, part, gradient);
            continue;
          }
          const int64_t block = problem_.src.channel_block;
          BlockedView{gradient, block}.for_each_block(part, [&](const View& own, const Box& in_block) {
            mine.source = BlockedView{task.source, block}.around(in_block.begin[kChannel]);
            jobs_of(plan_.scheme).gradient(mine, in_block, own);
          });
        }
      });
    };
    if (task.plain) return add_shares(static_cast<std::byte*>(data));

    Scratch scratch;
    std::byte* sums = scratch.take_bytes(shares * bytes);
    // Calls visit(offset, bytes) in parallel for the pieces of one share.
    const auto in_pieces = [&](const auto& visit) {
      constexpr int64_t kPiece = 64 << 10;
      parallel_for(ceil_div(bytes - first_summed, kPiece), static_cast<double>(shares * bytes) / 16,
                   [&](int64_t piece) {
                     visit(first_summed + piece * kPiece,
                           std::min(kPiece, bytes - first_summed - piece * kPiece));
                   });
    };
    in_pieces([&](int64_t offset, int64_t length) {
      for (int64_t share = 0; share < shares; ++share) std::memset(sums + share * bytes + offset, 0, length);
    });
    add_shares(sums);
    in_pieces([&](int64_t offset, int64_t length) {
      for (int64_t share = 1; share < shares; ++share) {
        add_into(plan_.isa, layout.operands.sum, sums + offset, sums + share * bytes + offset,
                 length / layout.word_bytes());
      }
    });
    if (is_winograd(plan_.scheme)) {
      const int64_t blocks = ceil_div(layout.outputs, layout.block);
      parallel_for(layout.groups * blocks, static_cast<double>(bytes) / 16, [&](int64_t job) {
        transform_weights(plan_.isa, layout, sums, job / blocks, job % blocks * layout.block, false);
      });
    }
    unpack_weights(plan_.isa, weights, data, packed, sums);
  }

  Problem problem_;
  Plan plan_;
  std::optional<BiasGradient> bias_;
};

}  // namespace

std::unique_ptr<Operation> make_gradient_operation(const Problem& problem, const Plan& plan) {
  return std::make_unique<GradientOperation>(problem, plan);
}

}  // namespace stridewise::impl::convolution
