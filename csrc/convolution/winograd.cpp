// Fused Winograd: a job transforms its tiles, multiplies plane by plane, and transforms back, all in cache.
#include "convolution/kernels/winograd.hpp"

#include <cstring>

#include "convolution/schemes.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

const WinogradKernels& kernels_of(Isa isa, Scheme scheme) {
  return scheme == Scheme::winograd4 ? winograd_kernels(isa).of_4x4 : winograd_kernels(isa).of_2x2;
}

/// Values of every tile in every plane.
struct PlaneBuffer {
  PlaneBuffer(Scratch& scratch, int64_t planes, int64_t tiles, int64_t tile_pitch)
      : pitch(tile_pitch),
        plane_step(round_up(tiles * pitch, 32) + 16),
        data(scratch.take<float>(planes * plane_step)) {}

  [[nodiscard]] std::byte* plane(int64_t number) const {
    return reinterpret_cast<std::byte*>(data + number * plane_step);
  }

  /// An odd number of cache lines lies between planes, so that they do not share cache sets.
  int64_t pitch, plane_step;
  float* data;
};

/// The tiles of one group's box, with their inputs transformed.
class Tiles {
 public:
  Tiles(Scratch& scratch, const Task& task, const Box& box, bool for_gradient)
      : kernels(kernels_of(task.plan.isa, task.plan.scheme)),
        side_(winograd_side(task.plan.scheme)),
        size_(box.size),
        count(size_[kBatch] * size_[kDepth] * ceil_div(size_[kHeight], side_) *
              ceil_div(size_[kWidth], side_)),
        inputs(scratch, task.layout.planes(), count, pitch_for(task.correlation, for_gradient)),
        patches_(scratch.take<Patch>(count)) {
    const Correlation& c = task.correlation;
    Scratch staging;
    const Box padded = c.reach(box), reach = c.real_reach(box);
    const View source = task.fetch_pixels(staging, reach);
    // Depth taps lie side by side in a tile's row. Each overwrites what the one before spilled into it.
    for (int64_t tap = 0; tap < c.kernel[0]; ++tap) {
      Index corner{};
      for (int axis = kDepth; axis < kAxes; ++axis) corner[axis] = padded.begin[axis] - reach.begin[axis];
      corner[kDepth] += tap * c.step[0];
      Transform transform = between(source, corner, reach.size, side_ + 2, inputs);
      transform.channels = c.inputs;
      transform.planes += tap * c.inputs;
      kernels.from_inputs(transform);
    }
  }

  /// The transform between a view of the box's outputs and `planes`.
  [[nodiscard]] Transform outputs(const View& view, int64_t channels, const PlaneBuffer& planes) const {
    Transform transform = between(view, {}, size_, side_, planes);
    transform.channels = channels;
    return transform;
  }

  const WinogradKernels& kernels;

 private:
  int64_t side_;
  Index size_;

 public:
  const int64_t count;
  const PlaneBuffer inputs;

 private:
  static int64_t pitch_for(const Correlation& c, bool for_gradient) {
    const int64_t row = (c.kernel[0] - 1) * c.inputs + round_up(c.inputs, 16);
    return for_gradient || row >= 512 ? spread_pitch(row) : round_up(row, 16);
  }

  [[nodiscard]] Transform between(const View& image, const Index& corner, const Index& size, int64_t span,
                                  const PlaneBuffer& planes) const {
    const auto present = [&](int64_t first, int64_t limit) {
      const int64_t begin = std::clamp<int64_t>(-first, 0, span),
                    end = std::clamp(limit - first, begin, span);
      return (1U << end) - (1U << begin);
    };
    Patch* patch = patches_;
    for_each_position(
        {size_[kBatch], size_[kDepth], ceil_div(size_[kHeight], side_)}, [&](const Spatial& at) {
          const Index start{at[0], 0, corner[kDepth] + at[1], corner[kHeight] + at[2] * side_,
                            corner[kWidth]};
          const uint32_t rows =
              start[kDepth] >= 0 && start[kDepth] < size[kDepth] ? present(start[kHeight], size[kHeight]) : 0;
          for (int64_t x = 0; x < size_[kWidth]; x += side_) {
            *patch++ = {dot(start, image.strides) + x * image.strides[kWidth], rows,
                        present(start[kWidth] + x, size[kWidth])};
          }
        });
    return {reinterpret_cast<float*>(image.data),
            image.strides[kHeight],
            image.strides[kWidth],
            patches_,
            count,
            0,
            planes.data,
            planes.plane_step,
            planes.pitch,
            {}};
  }

  Patch* patches_;
};

/// Inputs of more bytes than this leave L2 before the next block of outputs would read them again.
constexpr int64_t kMostRereadBytes = 640 << 10;

/// Finishes some blocks of outputs, a plane at a time.
void multiply_planes(const Task& task, int64_t group, const Box& box, const Tiles& tiles, const Sink& sink) {
  const Layout& layout = task.layout;
  const ProductKernel multiply = product_kernel(task.plan);
  const int64_t first = box.begin[kChannel] % layout.outputs, end = first + box.size[kChannel];
  const int64_t words = layout.kernel[0] * layout.inputs, depth = balanced(words, task.plan.depth);
  Scratch scratch;
  const PlaneBuffer sums(scratch, layout.planes(), tiles.count, round_up(end - first, layout.lanes));
  Row* rows = scratch.take<Row>(tiles.count);
  for (int64_t t = 0; t < tiles.count; ++t) rows[t] = {t * tiles.inputs.pitch * 4, t * sums.pitch};
  const auto panel = [&](int64_t plane, int64_t output) {
    return task.weights + layout.planes_at(group, output) +
           plane * layout.plane_rows() * layout.width(output) * 4;
  };
  for (int64_t plane = 0; plane < layout.planes(); ++plane) {
    for (int64_t output = first; output < end; output += layout.block) {
      const int64_t row_bytes = layout.width(output) * 4;
      const std::byte* weights = panel(plane, output);
      const std::byte* next =
          output + layout.block < end ? panel(plane, output + layout.block) : panel(plane + 1, first);
      std::byte* dst = sums.plane(plane) + (output - first) * 4;
      for (int64_t begin = 0; begin < words; begin += depth) {
        const Run run{begin * 4, begin * row_bytes, std::min(depth, words - begin)};
        const Finish finish{nullptr, begin > 0 ? dst : nullptr, 1, Clamp::none, 0, 0};
        const std::byte* upcoming = begin + depth < words ? weights + (begin + depth) * row_bytes : next;
        multiply({tiles.inputs.plane(plane), weights, dst, rows, tiles.count, &run, 1, 4,
                  layout.width(output), finish, upcoming, depth * row_bytes});
      }
    }
  }
  const Sink::Target target = sink.open(scratch, box);
  Transform transform = tiles.outputs(target.view, box.size[kChannel], sums);
  transform.finish = target.finish;
  tiles.kernels.to_outputs(transform);
  sink.close(target);
}

void forward(const Task& task, const Box& whole, const Sink& sink) {
  for_each_group(task.layout, whole, [&](int64_t group, const Box& box) {
    Scratch scratch;
    const Tiles tiles(scratch, task, box, false);
    const int64_t bytes = task.layout.planes() * tiles.inputs.plane_step * 4;
    // Taken together, blocks share each plane of inputs. Their sums should take no more room than those.
    const int64_t together = round_up(bytes > kMostRereadBytes ? task.layout.inputs : 1, task.layout.block);
    const int64_t end = box.begin[kChannel] + box.size[kChannel];
    for (Box part = box; part.begin[kChannel] < end; part.begin[kChannel] += together) {
      part.size[kChannel] = std::min(together, end - part.begin[kChannel]);
      multiply_planes(task, group, part, tiles, sink);
    }
  });
}

void gradient(const Task& task, const Box& whole, const View& gradient) {
  const Layout& layout = task.layout;
  const ProductKernel multiply = product_kernel(task.plan);
  for_each_group(layout, whole, [&](int64_t group, const Box& box) {
    Scratch scratch;
    const Tiles tiles(scratch, task, box, true);
    const int64_t words = layout.kernel[0] * layout.inputs;
    Row* rows = scratch.take<Row>(words);
    for_each_block(layout, box, [&](int64_t output, const Box& part) {
      Scratch block;
      const int64_t width = layout.width(output);
      View view = gradient.from(part.begin);
      if (view.type != data_type::f32 || view.strides[kChannel] != 1) {
        view = take_view(block, data_type::f32, part.size, Order::channels_last);
        copy(task.plan.isa, view, gradient.from(part.begin), part.size);
      }
      const PlaneBuffer columns(block, layout.planes(), tiles.count, width);
      tiles.kernels.from_outputs(tiles.outputs(view, part.size[kChannel], columns));
      for (int64_t i = 0; i < words; ++i) rows[i] = {i * 4, i * width};
      const Run run{0, 0, tiles.count};
      for (int64_t plane = 0; plane < layout.planes(); ++plane) {
        std::byte* sums =
            task.weights + layout.planes_at(group, output) + plane * layout.plane_rows() * width * 4;
        const int64_t bytes = layout.plane_rows() * width * 4;
        multiply({tiles.inputs.plane(plane),
                  columns.plane(plane),
                  sums,
                  rows,
                  words,
                  &run,
                  1,
                  tiles.inputs.pitch * 4,
                  width,
                  {nullptr, sums, 1, Clamp::none, 0, 0},
                  sums + bytes,
                  bytes});
      }
    });
  });
}

}  // namespace

const SchemeJobs kWinogradJobs{forward, gradient};

void transform_weights(Isa isa, const Layout& layout, std::byte* weights, int64_t group, int64_t output,
                       bool to_planes) {
  const WinogradKernels& kernels = kernels_of(isa, layout.scheme);
  const int64_t width = layout.width(output), length = layout.inputs * width;
  auto* taps = reinterpret_cast<float*>(weights + layout.block_at(group, output));
  auto* planes = reinterpret_cast<float*>(weights + layout.planes_at(group, output));
  for (int64_t tap = 0; tap < layout.kernel[0]; ++tap) {
    (to_planes ? kernels.from_weights : kernels.to_weights)(
        {taps + tap * 9 * length, length, planes + tap * length, layout.plane_rows() * width, length});
  }
  if (!to_planes || layout.plane_rows() == layout.kernel[0] * layout.inputs) return;
  for (int64_t plane = 1; plane <= layout.planes(); ++plane)
    std::fill_n(planes + (plane * layout.plane_rows() - 1) * width, width, 0);
}

}  // namespace stridewise::impl::convolution
