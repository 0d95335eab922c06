#include "convolution/all_phases.hpp"

#include "base/scratch.hpp"
#include "convolution/kernels/all_phases.hpp"
#include "convolution/kernels/doubling.hpp"
#include "convolution/packed_weights.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Whether at most 2 x 2 source pixels reach each result.
bool has_small_phases(const Correlation& fwd) {
  return fwd.inputs == 1 && fwd.outputs == 1 && fwd.stride[2] > 1 && fwd.kernel[2] <= 2 * fwd.stride[2] &&
         fwd.kernel[1] <= 2 * fwd.stride[1] && fwd.kernel[0] == 1 && fwd.stride[0] == 1 &&
         fwd.step == Spatial{1, 1, 1} && fwd.pad[0] == 0 && fwd.pad[1] >= 0 && fwd.pad[2] >= 0 &&
         fwd.in[0] == fwd.out[0] && fwd.padding == padding_mode::zeros;
}

bool has_doubling_shape(const Correlation& fwd) {
  return has_small_phases(fwd) && fwd.stride == Spatial{1, 2, 2} && fwd.kernel[2] >= 2 &&
         fwd.kernel[1] == fwd.kernel[2];
}

int64_t lanes_in(const AllPhasesJob& job) { return lanes_of(job.plan.isa, Arithmetic::f32); }

/// A tap's weights for the job's first vector of channels, and the distance to those for the next.
std::pair<const float*, int64_t> weights_of(const AllPhasesJob& job, int64_t y, int64_t x) {
  const Spatial &kernel = job.fwd.kernel, &stride = job.fwd.stride;
  // A phase has its taps last first.
  const int64_t columns = ceil_div(kernel[2] - x % stride[2], stride[2]),
                taps = ceil_div(kernel[1] - y % stride[1], stride[1]) * columns,
                tap = taps - 1 - y / stride[1] * columns - x / stride[2],
                phase = y % stride[1] * tap_period(job.fwd)[2] + x % stride[2];
  return {reinterpret_cast<const float*>(job.weights + job.phases[phase]) + job.box.begin[kChannel] * taps +
              tap * lanes_in(job),
          taps * lanes_in(job)};
}

/// Calls body(row_of) for each plane of the box. row_of(view, y, x) is the address of a pixel in it.
void for_each_plane(const Box& box, const auto& body) {
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    body([&](const View& view, int64_t y, int64_t x) {
      return reinterpret_cast<float*>(
          view.at({box.begin[kBatch] + at[1], box.begin[kChannel], box.begin[kDepth] + at[2], y, x}));
    });
  });
}

PhaseRow row_for(const AllPhasesJob& job) {
  const int64_t begin = job.box.begin[kWidth] + job.fwd.pad[2];
  return {job.fwd.kernel[2],
          job.fwd.out[2],
          begin,
          begin + job.box.size[kWidth],
          job.box.size[kChannel],
          job.source.strides[kWidth],
          job.dst.strides[kWidth],
          job.bias ? reinterpret_cast<const float*>(job.bias) + job.box.begin[kChannel] : nullptr};
}

void double_rows(const AllPhasesJob& job) {
  const Correlation& fwd = job.fwd;
  DoublingArgs args{row_for(job)};
  for (int64_t y = 0; y < args.taps; ++y) {
    for (int64_t x = 0; x < args.taps; ++x)
      std::tie(args.weights[y][x], args.weight_steps[y][x]) = weights_of(job, y, x);
  }
  const int64_t begin = job.box.begin[kHeight] + fwd.pad[1], end = begin + job.box.size[kHeight];
  for_each_plane(job.box, [&](const auto& row_of) {
    for (int64_t y = begin / 2; 2 * y < end; ++y) {
      for (int64_t r = 0; r < 2; ++r) {
        const int64_t from = y - 1 + r, to = 2 * y + r;
        // Only the box's source may be staged, so pixels that no result needs are skipped.
        const bool is_used = 2 * from + args.taps > begin;
        args.src[r] = from >= 0 && from < fwd.out[1] && is_used ? row_of(job.source, from, 0) : nullptr;
        args.dst[r] =
            to >= begin && to < end ? row_of(job.dst, to - fwd.pad[1], job.box.begin[kWidth]) : nullptr;
      }
      doubling_kernel(job.plan.isa)(args);
    }
  });
}

void make_rows(const AllPhasesJob& job) {
  const Correlation& fwd = job.fwd;
  const int64_t lanes = lanes_in(job), pitch = round_up(job.box.size[kChannel], lanes),
                stride = fwd.stride[1], line = fwd.kernel[2] * pitch;
  Scratch scratch;
  auto* const by_tap = scratch.take<float>(fwd.taps() * pitch);
  for_each_position(fwd.kernel, [&](const Spatial& tap) {
    const auto [from, step] = weights_of(job, tap[1], tap[2]);
    for (int64_t v = 0; v * lanes < pitch; ++v)
      std::copy_n(from + v * step, lanes, by_tap + tap[1] * line + tap[2] * pitch + v * lanes);
  });
  AllPhasesArgs args{row_for(job)};
  args.stride = fwd.stride[2], args.weights_step = pitch;
  args.src_line = -job.source.strides[kHeight], args.weights_line = stride * line;
  const int64_t begin = job.box.begin[kHeight], end = begin + job.box.size[kHeight];
  for_each_plane(job.box, [&](const auto& row_of) {
    for (int64_t y = begin; y < end; ++y) {
      const int64_t last = std::min((y + fwd.pad[1]) / stride, fwd.out[1] - 1),
                    tap = std::min(y + fwd.pad[1] - last * stride, fwd.kernel[1]);
      args.lines = std::min(last + 1, ceil_div(fwd.kernel[1] - tap, stride));
      args.src = row_of(job.source, last, 0), args.weights = by_tap + tap * line;
      args.dst = row_of(job.dst, y, job.box.begin[kWidth]);
      all_phases_kernel(job.plan.isa)(args);
    }
  });
}

}  // namespace

bool may_double(const Problem& problem) {
  return problem.stride[2] == 2 && Orientation(problem).is_transposed_conv &&
         has_doubling_shape(forward_correlation(problem));
}

bool is_priced_as_all_phases(const Problem& problem, Isa isa) {
  return problem.stride[2] > 1 && Orientation(problem).is_transposed_conv && traits(isa).specialises &&
         problem.src.type == data_type::f32 && problem.dst.type == data_type::f32 &&
         problem.attributes.post_ops.empty() && has_small_phases(forward_correlation(problem));
}

bool has_all_phases_kernel(const Correlation& fwd, const Plan& plan, const View& source, const View& dst) {
  const auto suits = [](const View& view) {
    return view.type == data_type::f32 && view.strides[kChannel] == 1;
  };
  return plan.scheme == Scheme::depthwise && suits(source) && suits(dst) &&
         (plan.rolls ? has_doubling_shape(fwd)
                     : plan.by_pixel && traits(plan.isa).specialises && has_small_phases(fwd));
}

void run_all_phases(const AllPhasesJob& job) { job.plan.rolls ? double_rows(job) : make_rows(job); }

}  // namespace stridewise::impl::convolution
