// The kernels transform the height and width of one slice of a tile. The depth is done apart, in the planes.
#include "convolution/winograd_transforms.hpp"

#include <span>

#include "convolution/prefetch.hpp"

namespace stridewise::impl::convolution {
namespace {

WinogradKernels slice_kernels(Isa isa, const WinogradTiles& tiles) {
  const WinogradAxis &height = tiles.axes[1], &width = tiles.axes[2];
  return winograd_kernels(isa)(std::max(height.points, width.points), std::max(height.taps, width.taps),
                               height.points > 1 && width.points > 1 ? 2 : 1);
}

int64_t planes_in_slice(const WinogradTiles& tiles) { return tiles.axes[1].points * tiles.axes[2].points; }

/// A mask of the lowest `count` bits.
uint32_t first_bits(int64_t count) { return (1U << count) - 1; }

/// A kernel along one axis sees a row, which may stand for a column.
Patch patch_of(const WinogradTiles& tiles, int64_t offset, uint32_t rows, uint32_t columns) {
  return tiles.axes[2].points == 1 ? Patch{offset, columns, rows} : Patch{offset, rows, columns};
}

/// Transforms `length` elements of each plane across the slices, of which the first `present` count.
void along_depth(Isa isa, const WinogradTiles& tiles, WinogradKernels::Kernel WinogradKernels::* which,
                 const WinogradPlanes& planes, int64_t length, int64_t present) {
  const WinogradAxis& depth = tiles.axes[0];
  if (depth.points == 1) return;
  const WinogradKernels::Kernel kernel = winograd_kernels(isa)(depth.points, depth.taps, 1).*which;
  const Patch patch{0, 1, first_bits(present)};
  const int64_t step = planes_in_slice(tiles) * planes.plane_step;
  for (float* data = planes.data; data != planes.data + step; data += planes.plane_step)
    kernel({data, 0, step, &patch, 1, length, data, step, 0, {}});
}

}  // namespace

BoxTiles::BoxTiles(Scratch& scratch, const Task& task, const Box& box)
    : task_(task),
      tiles_(task.layout.tiles),
      box_(box),
      count_(tiles_.count(task.correlation, box.size)),
      patches_(scratch.take<Patch>(count_)) {}

int64_t BoxTiles::prefetched() const {
  return outgrows_cache(task_) ? std::max(tiles_.axes[1].outputs(), tiles_.axes[2].outputs()) : 0;
}

WinogradPlanes BoxTiles::take_planes(Scratch& scratch, int64_t pitch) const {
  // An odd number of cache lines lies between planes, so that they do not share cache sets.
  const int64_t step = round_up(count_ * pitch, 32) + 16;
  return {scratch.take<float>(tiles_.planes() * step), step, pitch};
}

WinogradArgs BoxTiles::transform_args(const View& image, const std::array<TilePlacement, 3>& placements,
                                      int64_t slice, const WinogradPlanes& planes) const {
  struct TileOrigin {
    int64_t offset;
    uint32_t present;
  };
  Scratch scratch;
  std::array<std::span<TileOrigin>, 3> origins;
  Spatial steps{};
  for (int axis = 0; axis < 3; ++axis) {
    const auto [first, stride, size, positions] = placements[axis];
    const int64_t outputs = box_.size[kDepth + axis], spacing = tiles_.spacing(task_.correlation, axis);
    const int64_t step = spacing * stride, span = spacing * tiles_.axes[axis].outputs();
    TileOrigin *const begin = scratch.take<TileOrigin>(outputs), *end = begin;
    for (int64_t block = 0; block < outputs; block += span) {
      for (int64_t o = block; o < std::min(block + spacing, outputs); ++o) {
        const int64_t start = first + o * stride;
        uint32_t present = first_bits(positions);
        if (start < 0) present &= ~first_bits(std::min(ceil_div(-start, step), positions));
        if (start + (positions - 1) * step >= size)
          present &= first_bits(std::max<int64_t>(ceil_div(size - start, step), 0));
        *end++ = {start * image.strides[kDepth + axis], present};
      }
    }
    origins[axis] = {begin, end};
    steps[axis] = step * image.strides[kDepth + axis];
  }
  Patch* patch = patches_;
  for (int64_t n = 0; n < box_.size[kBatch]; ++n) {
    for (const TileOrigin& depth : origins[0]) {
      const int64_t offset = n * image.strides[kBatch] + depth.offset + slice * steps[0];
      for (const TileOrigin& row : origins[1]) {
        const uint32_t rows = (depth.present >> slice & 1) != 0 ? row.present : 0;
        for (const TileOrigin& column : origins[2])
          *patch++ = patch_of(tiles_, offset + row.offset + column.offset, rows, column.present);
      }
    }
  }
  return {reinterpret_cast<float*>(image.data),
          steps[1],
          steps[tiles_.axes[2].points == 1 ? 1 : 2],
          patches_,
          count_,
          0,
          planes.data + slice * planes_in_slice(tiles_) * planes.plane_step,
          planes.plane_step,
          planes.pitch,
          {}};
}

void BoxTiles::from_inputs(const WinogradPlanes& planes) const {
  const Correlation& c = task_.correlation;
  const WinogradKernels kernels = slice_kernels(task_.plan.isa, tiles_);
  Scratch scratch;
  const Box padded = c.input_box(box_), real = task_.own_inputs(c.clipped_input_box(box_));
  const View source = task_.fetch_pixels(scratch, real);
  // The kernels store whole vectors, so a piece may run into the next one's channels, which that then
  // overwrites.
  int64_t channel = 0;
  for_each_position(tiles_.piece_counts(), [&](const Spatial& piece) {
    std::array<TilePlacement, 3> placements{};
    for (int axis = 0; axis < 3; ++axis) {
      const WinogradAxis& tile = tiles_.axes[axis];
      // A piece must not see inputs beyond its taps. But the last input only reaches the point at infinity,
      // whose product leaves out short pieces.
      const int64_t missing = tile.taps - tile.taps_of(piece[axis]);
      placements[axis] = {padded.begin[kDepth + axis] - real.begin[kDepth + axis] +
                              tile.first_tap(piece[axis]) * c.step[axis],
                          c.stride[axis], real.size[kDepth + axis],
                          tile.points - (missing > 1 ? missing : 0)};
    }
    for (int64_t slice = 0; slice < tiles_.axes[0].points; ++slice) {
      WinogradArgs transform = transform_args(source, placements, slice, planes);
      transform.channels = task_.inputs;
      transform.planes += channel;
      if (task_.is_channels_last_in_place(real)) transform.prefetched = prefetched();
      kernels.from_inputs(transform);
    }
    channel += task_.inputs;
  });
  along_depth(task_.plan.isa, tiles_, &WinogradKernels::from_inputs, planes, count_ * planes.pitch,
              tiles_.axes[0].points);
}

WinogradArgs BoxTiles::output_transform_args(const View& view, int64_t channels, int64_t slice,
                                             const WinogradPlanes& planes) const {
  std::array<TilePlacement, 3> placements{};
  for (int axis = 0; axis < 3; ++axis)
    placements[axis] = {0, 1, box_.size[kDepth + axis], tiles_.axes[axis].outputs()};
  WinogradArgs transform = transform_args(view, placements, slice, planes);
  transform.channels = channels;
  return transform;
}

void BoxTiles::to_outputs(const WinogradPlanes& planes, const View& view, int64_t channels,
                          const FusedEpilogue& fused, bool is_in_place) const {
  const int64_t slices = tiles_.axes[0].outputs();
  along_depth(task_.plan.isa, tiles_, &WinogradKernels::to_outputs, planes, count_ * planes.pitch, slices);
  for (int64_t slice = 0; slice < slices; ++slice) {
    WinogradArgs transform = output_transform_args(view, channels, slice, planes);
    transform.fused = fused;
    if (is_in_place) transform.prefetched = prefetched();
    slice_kernels(task_.plan.isa, tiles_).to_outputs(transform);
  }
}

void BoxTiles::from_outputs(const WinogradPlanes& planes, const View& view, int64_t channels,
                            bool is_in_place) const {
  const int64_t slices = tiles_.axes[0].outputs();
  for (int64_t slice = 0; slice < slices; ++slice) {
    WinogradArgs transform = output_transform_args(view, channels, slice, planes);
    if (is_in_place) transform.prefetched = prefetched();
    slice_kernels(task_.plan.isa, tiles_).from_outputs(transform);
  }
  along_depth(task_.plan.isa, tiles_, &WinogradKernels::from_outputs, planes, count_ * planes.pitch, slices);
}

void transform_weights(Isa isa, const WeightLayout& layout, std::byte* weights, int64_t group, int64_t output,
                       bool to_planes) {
  const WinogradTiles& tiles = layout.tiles;
  const WinogradAxis &height = tiles.axes[1], &width = tiles.axes[2];
  // Weights may be packed for narrower vectors than ours, which would then not be whole.
  if (layout.lanes < lanes_of(isa, Arithmetic::f32))
    isa = layout.lanes == lanes_of(Isa::avx2, Arithmetic::f32) ? Isa::avx2 : Isa::portable;
  const WinogradKernels kernels = slice_kernels(isa, tiles);
  const int64_t columns = layout.width(output), length = layout.inputs * columns;
  const Spatial tap_step{height.kernel * width.kernel * length, width.kernel * length, length};
  auto* taps = reinterpret_cast<float*>(weights + layout.block_at(group, output));
  WinogradPlanes planes{reinterpret_cast<float*>(weights + layout.planes_at(group, output)),
                        layout.plane_rows() * columns, 0};
  for_each_position(tiles.piece_counts(), [&](const Spatial& piece) {
    const int64_t slices = tiles.axes[0].taps_of(piece[0]);
    int64_t first = 0;
    Spatial steps{};
    for (int axis = 0; axis < 3; ++axis) {
      first += tiles.axes[axis].first_tap(piece[axis]) * tap_step[axis];
      steps[axis] = tiles.axes[axis].phases * tap_step[axis];
    }
    if (!to_planes) along_depth(isa, tiles, &WinogradKernels::to_weights, planes, length, slices);
    for (int64_t slice = 0; slice < slices; ++slice) {
      const Patch patch =
          patch_of(tiles, first + slice * steps[0], first_bits(tiles.axes[1].taps_of(piece[1])),
                   first_bits(tiles.axes[2].taps_of(piece[2])));
      (to_planes ? kernels.from_weights
                 : kernels.to_weights)({taps,
                                        steps[1],
                                        steps[tiles.axes[2].points == 1 ? 1 : 2],
                                        &patch,
                                        1,
                                        length,
                                        planes.data + slice * planes_in_slice(tiles) * planes.plane_step,
                                        planes.plane_step,
                                        0,
                                        {}});
    }
    if (to_planes) along_depth(isa, tiles, &WinogradKernels::from_weights, planes, length, slices);
    planes.data += length;
  });
  if (!to_planes || layout.plane_rows() == tiles.pieces() * layout.inputs) return;
  for (int64_t plane = 0; plane < tiles.planes(); ++plane)
    std::fill_n(planes.data + plane * planes.plane_step, columns, 0);
}

}  // namespace stridewise::impl::convolution
