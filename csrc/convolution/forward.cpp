#include "convolution/forward.hpp"

#include "base/threads.hpp"
#include "convolution/all_phases.hpp"
#include "convolution/blocked.hpp"
#include "convolution/job.hpp"
#include "convolution/packing.hpp"
#include "convolution/prefetch.hpp"
#include "convolution/quantisation.hpp"
#include "convolution/rolling.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Jobs for each thread, so that one that starts late or runs slowly holds up little.
constexpr int64_t kJobsPerThread = 4;

/// Up to so many phases of a transposed convolution are interleaved in scratch before they are stored.
constexpr int64_t kMostGatheredPhases = 64;

/// The jobs of a correlation. For a transposed convolution with phases, a box stands for that part of each.
struct Jobs {
  Correlation correlation;
  Index box, unit;
  /// The size of the packed weights, and a rough count of the cycles of all jobs.
  int64_t bytes;
  double cycles;

  void run(const auto& job) const { run(job, box); }

  void run(const auto& job, const Index& largest) const {
    const Grid grid = share_out(largest);
    parallel_for(grid.count(), cycles, [&](int64_t number) { job(grid[number]); });
  }

  /// Cuts a box further until there are jobs enough. No sum depends on the cuts.
  [[nodiscard]] Grid share_out(Index part) const;
};

Grid Jobs::share_out(Index part) const {
  const Correlation& c = correlation;
  const Index size = c.out_size();
  const int threads = threads_for(cycles);
  const auto jobs = [&] { return Grid(size, part, Order::channels_last).count(); };
  const auto cut = [&](int axis, int64_t wanted) {
    const int64_t now = jobs();
    if (now >= wanted) return;
    const int64_t pieces = ceil_div(size[axis], part[axis]) * ceil_div(wanted, now);
    const int64_t length = std::max<int64_t>(ceil_div(size[axis], pieces), axis == kWidth ? 16 : 1);
    part[axis] = std::min(part[axis], round_up(length, unit[axis]));
  };
  if (threads > 1) {
    // Cutting channels makes every job read the source again; cutting pixels, the weights.
    const bool weights_dominate = c.groups == 1 && bytes > c.out_pixels() * c.inputs * 4;
    if (weights_dominate) cut(kChannel, jobs() % threads == 0 ? threads : jobs() * threads);
    const int64_t wanted = weights_dominate ? threads : threads * kJobsPerThread;
    for (const int axis : {kBatch, kDepth, kHeight}) cut(axis, wanted);
    cut(kWidth, c.out[1] == 1 ? wanted : threads);
    cut(kChannel, threads);
  }
  return {size, part, Order::channels_first};
}

class ForwardOperation : public Operation {
 public:
  ForwardOperation(const Problem& problem, const Plan& plan)
      : problem_(problem),
        plan_(plan),
        fwd_(forward_correlation(problem)),
        packed_(problem.weights),
        is_transposed_conv_(Orientation(problem).is_transposed_conv),
        backward_(problem.propagation == prop_kind::backward_data),
        sum_(operands_of(plan.arithmetic).sum) {
    packed_.format = Format::packed;
    packed_.packing = packing_of(problem, plan);
    if (packed_.packing.flipped != 0)
      offsets_ = phase_offsets(filter_of(packed_, packed_.packing), packed_.packing);
    const TensorDesc& dst = problem.output();
    gathers_ = has_phases() && shares_staging() && dst.dims[1] > 1 &&
               order_of(dst) == Order::channels_first && phase_count(fwd_) <= kMostGatheredPhases;
    if (fwd_.batch > 0) jobs_ = plan_jobs(fwd_);
  }

  void run(const Arguments& arguments) const override {
    if (fwd_.batch == 0) return;
    Scratch scratch;
    BoundArguments call{view_of(problem_.input(), backward_ ? arguments.dst : arguments.src),
                        static_cast<std::byte*>(arguments.weights)};
    if (problem_.weights.format == Format::strided) {
      call.weights = scratch.take_bytes(packed_.packing.bytes);
      pack_weights(plan_.isa, packed_, call.weights, problem_.weights, arguments.weights);
    }
    Epilogue epilogue = bind_epilogue(plan_.isa, problem_.attributes, problem_.output(),
                                      backward_ ? arguments.src : arguments.dst, arguments);
    if (problem_.weights.type == data_type::s8) {
      bind_scales(scratch, problem_, arguments, epilogue);
      call.zero_points = bind_zero_points(scratch, problem_, arguments);
    } else if (problem_.bias.rank != 0 && !backward_) {
      call.bias = dense_bias(scratch, plan_.isa, problem_.bias, arguments.bias, sum_);
    }
    if (!is_transposed_conv_ || fwd_.padding == padding_mode::zeros)
      return correlate(call, fwd_, jobs_, std::move(epilogue));
    backward_through_padding(call, epilogue.dst);
  }

 private:
  struct BoundArguments {
    View source;
    std::byte* weights;
    const std::byte* bias = nullptr;
    const int32_t* zero_points = nullptr;
  };

  [[nodiscard]] bool has_phases() const {
    return packed_.packing.flipped != 0 && fwd_.stride != Spatial{1, 1, 1};
  }

  /// Whether the phases of a box read one channels-last copy of its source.
  [[nodiscard]] bool shares_staging() const {
    const bool transposes = plan_.scheme == Scheme::depthwise && !is_staged() &&
                            order_of(problem_.output()) == Order::channels_first;
    return (!is_thin(plan_.scheme) || transposes) && is_float(problem_.weights.type);
  }

  [[nodiscard]] static int64_t phase_count(const Correlation& fwd) {
    int64_t count = 1;
    for (int axis = 0; axis < 3; ++axis) count *= std::min(fwd.stride[axis], fwd.in[axis]);
    return count;
  }

  [[nodiscard]] Jobs plan_jobs(const Correlation& fwd) const {
    Correlation c = !is_transposed_conv_                  ? fwd
                    : plan_.scheme == Scheme::overlap_add ? scatter_correlation(fwd)
                                                          : widest_phase(fwd);
    View unused;
    if (!is_transposed_conv_) c.absorb_strides(unused, absorbs_steps(problem_, plan_.scheme));
    Correlation at_once = c;
    if (works_block_by_block(problem_, plan_)) at_once.groups = problem_.src.channel_block;
    const Index box = job_box(at_once, plan_, false, gathers_ ? phase_count(fwd) : 0);
    const double products =
        static_cast<double>(volume(fwd.out_size())) * static_cast<double>(fwd.inputs * fwd.taps());
    const auto stored = static_cast<double>(volume(c.out_size()) * (has_phases() ? phase_count(fwd) : 1));
    // The rounding of transforms and of panels depends on their boxes, so threads may not cut those further.
    const bool has_panels = plan_.scheme == Scheme::pointwise && !plan_.mixes;
    Index unit = plan_.scheme == Scheme::fft || has_panels ? box : job_unit(c, plan_);
    if (has_panels) unit[kBatch] = 1, unit[kChannel] = kTileRows;
    if (stores_products(c, plan_)) unit = index_of(1, unit[kChannel], c.stride);
    return {c, box, unit, packed_.packing.bytes, products / 16 + stored / 2};
  }

  [[nodiscard]] Task task_of(const BoundArguments& call, const Correlation& c, int64_t weights_offset) const {
    return {plan_,           c, WeightLayout(c, packed_.packing), call.source, call.weights + weights_offset,
            call.zero_points};
  }

  [[nodiscard]] OutputWriter writer_of(const BoundArguments& call, const Task& task,
                                       Epilogue epilogue) const {
    // Kernels store bytes only after the scales of a quantised convolution.
    const bool is_quantised = !is_float(problem_.weights.type);
    const bool narrows = is_float(epilogue.dst.type) != is_quantised && task.can_store(epilogue.dst.type);
    const int lane_axis = has_lanes_along_rows(plan_.scheme) ? kWidth : kChannel;
    return {std::move(epilogue), task.correlation.out_size(), sum_, lane_axis, call.bias, narrows,
            is_quantised};
  }

  void correlate(const BoundArguments& call, const Correlation& fwd, const Jobs& jobs,
                 Epilogue epilogue) const {
    if (has_phases()) return jobs.run([&](const Box& box) { run_phases(call, fwd, box, epilogue); });
    Task task = task_of(call, is_transposed_conv_ ? jobs.correlation : fwd, 0);
    if (!is_transposed_conv_)
      task.correlation.absorb_strides(task.source, absorbs_steps(problem_, plan_.scheme));
    if (is_staged()) return jobs.run([&](const Box& box) { run_box(call, task, box, epilogue); });
    task.is_cold = has_cold_source(task);
    const auto forward = jobs_of(plan_.scheme).forward;
    const OutputWriter writer = writer_of(call, task, std::move(epilogue));
    Scratch scratch;
    if (plan_.scheme == Scheme::fft)
      task.filters = transform_filters(scratch, task.correlation, plan_, task.weights);
    jobs.run([&](const Box& box) { forward(task, box, writer); },
             largest_rolling_box(task, writer, jobs.box));
  }

  [[nodiscard]] bool is_staged() const {
    return problem_.src.blocked() || problem_.dst.blocked() || stages_planes(problem_, fwd_, plan_);
  }

  /// A box that has an epilogue of its own: that of a phase, or of each block of channels.
  void run_box(const BoundArguments& call, const Task& task, const Box& box, Epilogue epilogue) const {
    const auto on_views = [&](const Task& own, const Box& part, Epilogue own_epilogue) {
      const OutputWriter writer = writer_of(call, own, std::move(own_epilogue));
      own.correlation.taps() != 0 ? jobs_of(plan_.scheme).forward(own, part, writer)
                                  : writer.write_bias(part);
    };
    is_staged() ? run_on_blocks(problem_, task, box, std::move(epilogue), on_views)
                : on_views(task, box, std::move(epilogue));
  }

  /// The phases of one box, while their source is in cache.
  void run_phases(BoundArguments call, const Correlation& fwd, const Box& box,
                  const Epilogue& epilogue) const {
    Scratch scratch;
    Box whole = box;
    for (int axis = kDepth; axis < kAxes; ++axis) {
      whole.begin[axis] *= fwd.stride[axis - kDepth];
      whole.size[axis] =
          std::min(box.size[axis] * fwd.stride[axis - kDepth], fwd.in[axis - kDepth] - whole.begin[axis]);
    }
    const data_type operand = operands_of(plan_.arithmetic).source;
    if (shares_staging() && (call.source.type != operand || call.source.strides[kChannel] != 1)) {
      const Box sources = scatter_correlation(fwd).scatter_input_box(whole);
      const View staged = take_view(scratch, operand, sources.size, Order::channels_last);
      copy(plan_.isa, staged, call.source.from(sources.begin), sources.size);
      call.source = staged.placed_at(sources.begin);
    }
    const View sums = gathers_ ? take_view(scratch, sum_, whole.size, Order::channels_last) : View{};
    const Epilogue gathered{plan_.isa, gathers_ ? sums.placed_at(whole.begin) : sums, {}};
    const Epilogue& target = gathers_ ? gathered : epilogue;
    if (!is_staged() && target.steps.empty() && has_all_phases_kernel(fwd, plan_, call.source, target.dst)) {
      run_all_phases({fwd, plan_, call.weights, offsets_, call.bias, call.source, target.dst, whole});
    } else {
      run_each_phase(call, fwd, box, whole, target);
    }
    if (gathers_) epilogue.write(whole, sums);
  }

  /// `whole` is what the phases of `box` make together.
  void run_each_phase(const BoundArguments& call, const Correlation& fwd, const Box& box, const Box& whole,
                      const Epilogue& epilogue) const {
    const Spatial& period = packed_.packing.tap_period;
    Spatial phases{};
    for (int axis = 0; axis < 3; ++axis) phases[axis] = std::min(fwd.stride[axis], whole.size[kDepth + axis]);
    // Phases without taps would be stored with gaps, so the whole box gets the bias first.
    const bool fills = phases_with_taps(fwd) < phase_count(fwd) && epilogue.steps.empty() && !is_staged();
    if (fills) {
      const View dst = epilogue.dst.from(whole.begin), bias{const_cast<std::byte*>(call.bias), sum_, {0, 1}};
      call.bias ? copy(plan_.isa, dst, bias.from(whole.begin), whole.size)
                : clear(plan_.isa, dst, whole.size);
    }
    for_each_position(phases, [&](const Spatial& first) {
      const Phase phase = phase_of(fwd, first);
      const auto& [d, h, w] = phase.first_tap;
      const bool has_taps = phase.correlation.taps() != 0;
      if (fills && !has_taps) return;
      const Task task =
          task_of(call, phase.correlation, has_taps ? offsets_[(d * period[1] + h) * period[2] + w] : 0);
      Box part = box;
      for (int axis = kDepth; axis < kAxes; ++axis)
        part.size[axis] = std::min(box.size[axis], phase.correlation.out[axis - kDepth] - box.begin[axis]);
      run_box(call, task, part, epilogue.subsampled(index_of(0, 0, first), index_of(1, 1, fwd.stride)));
    });
  }

  /// The gradient of padding that repeats the source is added to the pixels that it repeats. The inside is
  /// written in place, and each slab of padding is computed on its own.
  void backward_through_padding(const BoundArguments& call, const View& dst) const {
    Scratch whole;
    const Index size = sizes_of(problem_.src);
    const Order order = order_of(problem_.src);
    // Sums are rounded to a narrow type once, at the end.
    const View sums = dst.type == sum_ ? dst : take_view(whole, sum_, size, order);
    correlate(call, fwd_, jobs_, {plan_.isa, sums, {}});
    const Box padded = fwd_.input_box({{}, fwd_.out_size()});
    std::array<std::vector<PaddedStretch>, 3> stretches;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t end = padded.begin[kDepth + axis] + padded.size[kDepth + axis];
      for (int64_t at = padded.begin[kDepth + axis]; at < end; at += stretches[axis].back().size) {
        stretches[axis].push_back(stretch_at(at, end, fwd_.in[axis], fwd_.padding));
      }
    }
    const auto count = [&](int axis) { return static_cast<int64_t>(stretches[axis].size()); };
    for_each_position({count(0), count(1), count(2)}, [&](const Spatial& which) {
      Correlation slab = fwd_;
      View onto = sums;
      Spatial repeats{1, 1, 1};
      bool is_inside = true;
      for (int axis = 0; axis < 3; ++axis) {
        const PaddedStretch& stretch = stretches[axis][which[axis]];
        is_inside = is_inside && stretch.begin >= 0 && stretch.begin < fwd_.in[axis];
        slab.in[axis] = stretch.size;
        slab.pad[axis] += stretch.begin;
        onto.data += stretch.source * sums.strides[kDepth + axis] * size_of(sum_);
        onto.strides[kDepth + axis] *= stretch.direction;
        if (stretch.direction == 0) repeats[axis] = stretch.size;
      }
      if (is_inside) return;
      Scratch scratch;
      Index part = index_of(size[kBatch], size[kChannel], slab.in);
      const View values = take_view(scratch, sum_, part, order);
      correlate(call, slab, plan_jobs(slab), {plan_.isa, values, {}});
      for (int axis = 0; axis < 3; ++axis) part[kDepth + axis] /= repeats[axis];
      const Epilogue add = adding_to(plan_.isa, onto);
      for_each_position(repeats,
                        [&](const Spatial& at) { add.write({{}, part}, values.from(index_of(0, 0, at))); });
    });
    if (sums.data != dst.data) copy(plan_.isa, dst, sums, size);
  }

  Problem problem_;
  Plan plan_;
  Correlation fwd_;
  TensorDesc packed_;
  bool is_transposed_conv_, backward_;
  /// Whether a job puts its phases together in scratch, since each alone would be stored with gaps.
  bool gathers_ = false;
  data_type sum_;
  std::vector<int64_t> offsets_;
  Jobs jobs_{};
};

}  // namespace

std::unique_ptr<Operation> make_forward_operation(const Problem& problem, const Plan& plan) {
  return std::make_unique<ForwardOperation>(problem, plan);
}

}  // namespace stridewise::impl::convolution
