#include "convolution/doubling.hpp"

#include "convolution/kernels/doubling.hpp"

namespace stridewise::impl::convolution {

namespace {

bool has_doubling_shape(const Correlation& fwd) {
  const int64_t taps = fwd.kernel[2];
  return fwd.inputs == 1 && fwd.outputs == 1 && taps >= 2 && taps <= 4 &&
         fwd.kernel == Spatial{1, taps, taps} && fwd.stride == Spatial{1, 2, 2} &&
         fwd.step == Spatial{1, 1, 1} && fwd.pad[0] == 0 && fwd.pad[1] >= 0 && fwd.pad[2] >= 0 &&
         fwd.in[0] == fwd.out[0] && fwd.padding == padding_mode::zeros;
}

}  // namespace

bool may_double(const Problem& problem) {
  return problem.stride[2] == 2 && Orientation(problem).is_transposed_conv &&
         has_doubling_shape(forward_correlation(problem));
}

bool can_use_doubling(const Correlation& fwd, const Plan& plan, const View& source, const View& dst) {
  const auto suits = [](const View& view) {
    return view.type == data_type::f32 && view.strides[kChannel] == 1;
  };
  return plan.scheme == Scheme::depthwise && plan.rolls && has_doubling_shape(fwd) && suits(source) &&
         suits(dst);
}

void run_doubling(const Correlation& fwd, Isa isa, const std::byte* weights, std::span<const int64_t> phases,
                  const std::byte* bias, const View& source, const View& dst, const Box& box) {
  const int64_t lanes = traits(isa).vector_bytes / 4, channel = box.begin[kChannel];
  DoublingArgs args{};
  args.inputs = fwd.out[2], args.channels = box.size[kChannel];
  args.begin = box.begin[kWidth] + fwd.pad[2], args.end = args.begin + box.size[kWidth];
  args.src_step = source.strides[kWidth], args.dst_step = dst.strides[kWidth];
  args.taps = fwd.kernel[2], args.bias = bias ? reinterpret_cast<const float*>(bias) + channel : nullptr;
  // Along each axis, a phase has every second tap, last first.
  const auto in_phase = [&](int64_t tap) { return ceil_div(args.taps - tap % 2, 2); };
  for (int64_t y = 0; y < args.taps; ++y) {
    for (int64_t x = 0; x < args.taps; ++x) {
      const int64_t taps = in_phase(y) * in_phase(x), tap = taps - 1 - y / 2 * in_phase(x) - x / 2;
      args.weights[y][x] =
          reinterpret_cast<const float*>(weights + phases[y % 2 * 2 + x % 2]) + channel * taps + tap * lanes;
      args.weight_steps[y][x] = taps * lanes;
    }
  }
  const int64_t begin = box.begin[kHeight] + fwd.pad[1], end = begin + box.size[kHeight];
  for_each_position({1, box.size[kBatch], box.size[kDepth]}, [&](const Spatial& at) {
    const auto row_of = [&](const View& view, int64_t y, int64_t x) {
      return reinterpret_cast<float*>(
          view.at({box.begin[kBatch] + at[1], channel, box.begin[kDepth] + at[2], y, x}));
    };
    for (int64_t y = begin / 2; 2 * y < end; ++y) {
      for (int64_t r = 0; r < 2; ++r) {
        const int64_t from = y - 1 + r, to = 2 * y + r;
        // Only the box's source may be staged, so pixels that no result needs are skipped.
        const bool is_used = 2 * from + args.taps > begin;
        args.src[r] = from >= 0 && from < fwd.out[1] && is_used ? row_of(source, from, 0) : nullptr;
        args.dst[r] = to >= begin && to < end ? row_of(dst, to - fwd.pad[1], box.begin[kWidth]) : nullptr;
      }
      doubling_kernel(isa)(args);
    }
  });
}

}  // namespace stridewise::impl::convolution
