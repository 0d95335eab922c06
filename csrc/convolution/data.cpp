#include "convolution/data.hpp"

#include "base/threads.hpp"
#include "convolution/packing.hpp"
#include "convolution/parameters.hpp"
#include "convolution/schemes.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Jobs for each thread, so that one that starts late or runs slowly holds up little.
constexpr int64_t kJobsPerThread = 4;

/// Cuts a job's box further until there are jobs enough. No sum depends on the cuts.
Index shared_box(const Task& task, int threads) {
  const Correlation& c = task.correlation;
  Index box = job_box(c, task.plan, false);
  const Index size = c.out_size();
  const int64_t side = std::max<int64_t>(winograd_side(task.plan.scheme), 1);
  const auto jobs = [&] { return Grid(size, box, Order::channels_last).count(); };
  const auto cut = [&](int axis, int64_t unit, int64_t wanted) {
    const int64_t now = jobs();
    if (now >= wanted) return;
    const int64_t pieces = ceil_div(size[axis], box[axis]) * ceil_div(wanted, now);
    box[axis] = std::min(box[axis], round_up(ceil_div(size[axis], pieces), unit));
  };
  // The blocks of a transform set its rounding.
  if (threads == 1 || task.plan.scheme == Scheme::fft) return box;
  // Cutting channels makes every job read the source again; cutting pixels, the weights.
  const bool weights_dominate = c.groups == 1 && task.layout.bytes() > c.out_pixels() * c.inputs * 4;
  if (weights_dominate)
    cut(kChannel, channel_unit(task.layout), jobs() % threads == 0 ? threads : jobs() * threads);
  const int64_t wanted = weights_dominate ? threads : threads * kJobsPerThread;
  for (const int axis : {kBatch, kDepth, kHeight})
    cut(axis, axis != kHeight ? 1 : task.plan.rolls ? 2 : side, wanted);
  cut(kWidth, 16, c.out[1] == 1 ? wanted : threads);
  cut(kChannel, channel_unit(task.layout), threads);
  return box;
}

class DataOperation : public Operation {
 public:
  DataOperation(const Problem& problem, const Plan& plan)
      : problem_(problem),
        plan_(plan),
        down_(downward(problem)),
        packed_(problem.weights),
        backward_(problem.propagation == prop_kind::backward_data),
        sum_(operands_of(plan.arithmetic).sum) {
    packed_.format = Format::packed;
    packed_.packing = packing_of(problem, plan);
    if (packed_.packing.flipped != 0)
      offsets_ = phase_offsets(filter_of(packed_, packed_.packing), packed_.packing);
  }

  void run(const Arguments& arguments) const override {
    Scratch scratch;
    Call call{view_of(backward_ ? problem_.dst : problem_.src, backward_ ? arguments.dst : arguments.src),
              static_cast<std::byte*>(arguments.weights)};
    if (problem_.weights.format == Format::strided) {
      call.weights = scratch.take_bytes(packed_.packing.bytes);
      pack_weights(plan_.isa, packed_, call.weights, problem_.weights, arguments.weights);
    }
    Epilogue epilogue = bind_epilogue(plan_.isa, problem_.attributes, backward_ ? problem_.src : problem_.dst,
                                      backward_ ? arguments.src : arguments.dst, arguments);
    if (problem_.weights.type == data_type::s8) {
      bind_scales(scratch, problem_, arguments, epilogue);
      call.zero_points = bind_zero_points(scratch, problem_, arguments);
    } else if (problem_.bias.rank != 0 && !backward_) {
      call.bias = dense_bias(scratch, plan_.isa, problem_.bias, arguments.bias, sum_);
    }
    if (packed_.packing.flipped == 0) return correlate(call, down_, 0, epilogue);
    if (down_.padding == padding_mode::zeros) return transpose(call, down_, epilogue);
    transpose_padded(call, epilogue.dst);
  }

 private:
  struct Call {
    View source;
    std::byte* weights;
    const std::byte* bias = nullptr;
    const int32_t* zero_points = nullptr;
  };

  void correlate(const Call& call, const Correlation& correlation, int64_t weights_offset,
                 Epilogue epilogue) const {
    Task task{plan_,
              correlation,
              Layout(correlation, packed_.packing),
              call.source,
              call.weights + weights_offset,
              call.zero_points};
    task.correlation.absorb_strides(task.source);
    const bool narrows = task.can_store(epilogue.dst.type);
    const Index size = correlation.out_size();
    const Sink sink(std::move(epilogue), size, sum_,
                    plan_.scheme == Scheme::planar || plan_.scheme == Scheme::fft ? kWidth : kChannel,
                    call.bias, narrows);
    if (correlation.taps() == 0) {
      Index box = size;
      for (const int axis : {kBatch, kDepth, kHeight, kWidth}) shrink(box, axis, 1, 1, 8192, volume);
      const Grid grid(size, box, Order::channels_last);
      return parallel_for(grid.count(), static_cast<double>(volume(size)),
                          [&](int64_t job) { sink.write_bias(grid[job]); });
    }
    Scratch scratch;
    if (plan_.scheme == Scheme::fft && volume(size) > 0)
      task.filters = transform_filters(scratch, correlation, plan_, task.weights);
    const double cycles = static_cast<double>(volume(size)) *
                          static_cast<double>(correlation.inputs * correlation.taps() + 8) / 16;
    const Grid grid(size, shared_box(task, threads_for(cycles)), Order::channels_first);
    const auto forward = jobs_of(plan_.scheme).forward;
    parallel_for(grid.count(), cycles, [&](int64_t job) { forward(task, grid[job], sink); });
  }

  void transpose(const Call& call, const Correlation& down, const Epilogue& epilogue) const {
    const Spatial& period = packed_.packing.tap_period;
    Spatial phases{};
    for (int axis = 0; axis < 3; ++axis) phases[axis] = std::min(down.stride[axis], down.in[axis]);
    for_each_position(phases, [&](const Spatial& first) {
      const Phase phase = phase_of(down, first);
      const auto& [d, h, w] = phase.first_tap;
      correlate(call, phase.correlation,
                phase.correlation.taps() == 0 ? 0 : offsets_[(d * period[1] + h) * period[2] + w],
                epilogue.subsampled(index_of(0, 0, first), index_of(1, 1, down.stride)));
    });
  }

  /// The gradient of padding that repeats the source is added to the pixels that it repeats. The inside is
  /// written in place, and each slab of padding is computed on its own.
  void transpose_padded(const Call& call, const View& dst) const {
    Scratch whole;
    const Index size = sizes_of(problem_.src);
    const Order order = order_of(problem_.src);
    // Sums are rounded to a narrow type once, at the end.
    const View sums = dst.type == sum_ ? dst : take_view(whole, sum_, size, order);
    transpose(call, down_, {plan_.isa, sums, {}});
    const Box padded = down_.reach({{}, down_.out_size()});
    std::array<std::vector<Stretch>, 3> stretches;
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t end = padded.begin[kDepth + axis] + padded.size[kDepth + axis];
      for (int64_t at = padded.begin[kDepth + axis]; at < end; at += stretches[axis].back().size) {
        stretches[axis].push_back(stretch_at(at, end, down_.in[axis], down_.padding));
      }
    }
    const auto count = [&](int axis) { return static_cast<int64_t>(stretches[axis].size()); };
    for_each_position({count(0), count(1), count(2)}, [&](const Spatial& which) {
      Correlation slab = down_;
      View onto = sums;
      Spatial repeats{1, 1, 1};
      bool is_inside = true;
      for (int axis = 0; axis < 3; ++axis) {
        const Stretch& stretch = stretches[axis][which[axis]];
        is_inside = is_inside && stretch.begin >= 0 && stretch.begin < down_.in[axis];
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
      transpose(call, slab, {plan_.isa, values, {}});
      for (int axis = 0; axis < 3; ++axis) part[kDepth + axis] /= repeats[axis];
      const Epilogue add{plan_.isa, onto, {{PostOp::Kind::sum, algorithm::undef, 1, 0, onto}}};
      for_each_position(repeats,
                        [&](const Spatial& at) { add.write({{}, part}, values.from(index_of(0, 0, at))); });
    });
    if (sums.data != dst.data) copy(plan_.isa, dst, sums, size);
  }

  Problem problem_;
  Plan plan_;
  Correlation down_;
  TensorDesc packed_;
  bool backward_;
  data_type sum_;
  std::vector<int64_t> offsets_;
};

}  // namespace

std::unique_ptr<Operation> make_data_operation(const Problem& problem, const Plan& plan) {
  return std::make_unique<DataOperation>(problem, plan);
}

}  // namespace stridewise::impl::convolution
