#include "convolution/job.hpp"

#include <cstring>

#include "convolution/kernels/thin.hpp"
#include "convolution/rolling.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"
#include "tensor/kernels/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// In bytes: the narrowest vector.
constexpr int64_t kShortestCopiedPixel = 16;

bool flips_signs(const Task& task) {
  return task.source.type == data_type::s8 && task.layout.operands.source == data_type::u8;
}

/// Adds 128 to signed bytes, which makes them unsigned.
void flip_signs(std::byte* bytes, int64_t count) {
  using Sixteen = uint8_t __attribute__((vector_size(16)));
  for (; count >= 16; count -= 16, bytes += 16) *reinterpret_cast<Sixteen*>(bytes) ^= 0x80;
  for (; count > 0; --count) *bytes++ ^= std::byte{0x80};
}

}  // namespace

bool Task::is_usable_in_place(const Box& box) const {
  const bool needs_no_subtraction = !zero_points || layout.operands.sum == data_type::s32;
  return source.type == layout.operands.source && layout.inputs % layout.operands.per_word == 0 &&
         needs_no_subtraction && correlation.without_padding(box).size == box.size;
}

bool Task::rolls() const { return plan.rolls && can_roll(correlation, plan); }

bool Task::can_store(data_type type) const {
  // No kernel narrows sums of f64.
  if (plan.arithmetic == Arithmetic::f64) return false;
  if (plan.scheme == Scheme::depthwise) {
    if (plan.arithmetic == Arithmetic::u8s8_dot) return size_of(type) == 1;
    const bool suits = plan.abreast || (layout.inputs == 1 && layout.outputs == 1);
    const bool is_grey = plan.abreast && correlation.groups * correlation.inputs == 1;
    if (!suits || correlation.padding != padding_mode::zeros || (source.strides[kChannel] != 1 && !is_grey))
      return false;
    if ((plan.by_pixel || plan.abreast) && size_of(type) == 1)
      return plan.sums_bytes && size_of(source.type) == 1;
    RollShape shape = roll_shape(correlation, plan);
    shape.type = type, shape.sums_bytes = plan.sums_bytes && type == data_type::u8;
    const bool has_instance =
        rolls() ? rolling_kernels(plan.isa).find(shape) != nullptr : slides_on_narrow_types(plan.isa);
    return has_instance && source.type == type && type != data_type::s8;
  }
  // A narrow destination cannot hold partial sums, so K must be a single block.
  if (plan.scheme == Scheme::pointwise)
    return plan.arithmetic == Arithmetic::bf16_pairs && type == data_type::bf16 &&
           layout.inputs <= 2 * plan.k_block;
  if (plan.scheme != Scheme::direct || layout.taps() * layout.words > plan.k_block ||
      sums_by_tap(correlation, plan))
    return false;
  if (plan.arithmetic == Arithmetic::bf16_pairs) return type == data_type::bf16;
  if (type == data_type::f16) return plan.arithmetic == Arithmetic::f32 && stores_halves(plan.isa);
  return size_of(type) == 1;
}

Box Task::with_whole_rows(Box box) const {
  if (source.strides[kChannel] == 1 || box.size[kChannel] == 1) return box;
  for (const int axis : {kWidth, kHeight}) {
    const int64_t all = correlation.in[axis - kDepth], unread = all - box.size[axis];
    if (box.begin[axis] != 0 || unread < 0 || unread >= correlation.stride[axis - kDepth] ||
        2 * unread > box.size[axis])
      break;
    box.size[axis] = all;
  }
  return box;
}

View Task::fetch_pixels(Scratch& scratch, const Box& box) const {
  return is_channels_last_in_place(box) ? source.from(box.begin) : stage_pixels(scratch, box);
}

View Task::stage_pixels(Scratch& scratch, const Box& wanted) const {
  const Box box = plan.folds ? wanted : with_whole_rows(wanted);
  const int64_t channels = box.size[kChannel], stride = plan.folds ? correlation.stride[2] : 1;
  const int64_t length = channels * layout.folded_taps, pitch = round_up(length, layout.operands.per_word);
  const bool flips = flips_signs(*this);
  // Rows are whole strides, so that all pixels are evenly spaced. Those past a row's last window are unused.
  Index size = box.size;
  size[kWidth] = ceil_div(size[kWidth], stride);
  const View staged = take_pixels(scratch, flips ? data_type::s8 : layout.operands.source, size, pitch);
  const int64_t pixels = volume(size) / channels, element = size_of(staged.type),
                bytes = pixels * pitch * element;
  // Integer kernels do not subtract zero points, so the padding must hold them.
  const bool pads_with_points = zero_points && !is_float(staged.type);
  const Padded from = padded(pads_with_points ? zero_points_from(box.begin[kChannel]) : View{});
  if (plan.folds || (pitch != length && length * element < kShortestCopiedPixel)) {
    // Copying such short rows one by one would take as long as their products.
    size[kWidth] *= stride;
    const View dense{scratch.take_bytes((volume(size) + length) * element), staged.type,
                     dense_strides(size, Order::channels_last)};
    copy_padded(plan.isa, dense, from, box);
    copy_kernels(plan.isa).pad_to_words(
        {staged.data, dense.data, pixels, length * element, pitch * element, stride * channels * element});
  } else {
    if (pitch != length) std::memset(staged.data, 0, bytes);
    copy_padded(plan.isa, staged, from, box);
  }
  if (flips) flip_signs(staged.data, bytes);
  if (is_float(staged.type)) subtract_zero_points(staged, box);
  return staged;
}

View Task::stage_spread_pixels(Scratch& scratch, const Box& box) const {
  const int64_t channels = box.size[kChannel];
  const View staged =
      take_pixels(scratch, layout.operands.sum, box.size, channels < 16 ? channels : spread_pitch(channels));
  copy_padded(plan.isa, staged, padded(), box);
  return staged;
}

bool Task::has_zero_pixel() const {
  return layout.operands.sum == data_type::s32 && (zero_points || flips_signs(*this));
}

const std::byte* Task::zero_pixel(Scratch& scratch, int64_t first, int64_t channels) const {
  const int64_t length = channels * layout.folded_taps, pitch = round_up(length, layout.operands.per_word);
  auto* const values = scratch.take<int32_t>(pitch);
  std::fill_n(values, pitch, 0);
  for (int64_t at = 0; zero_points && at < length; at += channels)
    std::copy_n(zero_points + first, channels, values + at);
  for (int32_t& value : std::span(values, flips_signs(*this) ? pitch : 0)) value += 128;
  std::byte* const pixel = scratch.take_bytes(pitch * size_of(layout.operands.source));
  CopyAxis axis{pitch, 1, 1};
  copy(plan.isa, pixel, layout.operands.source, values, data_type::s32, {&axis, 1});
  return pixel;
}

View Task::zero_points_from(int64_t channel) const {
  return {reinterpret_cast<std::byte*>(const_cast<int32_t*>(zero_points + channel)), data_type::s32, {0, 1}};
}

void Task::subtract_zero_points(const View& staged, const Box& box) const {
  if (!zero_points) return;
  const Box real = correlation.padding == padding_mode::zeros ? correlation.without_padding(box) : box;
  if (volume(real.size) == 0) return;
  Index at{};
  for (int axis = 0; axis < kAxes; ++axis) at[axis] = real.begin[axis] - box.begin[axis];
  const View points = zero_points_from(box.begin[kChannel]);
  const Epilogue subtract{
      plan.isa, staged.from(at), {{PostOp::Kind::binary, algorithm::binary_sub, 0, 0, points}}};
  subtract.write({{}, real.size}, staged.from(at));
}

View fetch_gradient(Scratch& scratch, const Task& task, const View& gradient, const Box& box, Order order) {
  const data_type type = task.layout.operands.sum;
  if (gradient.type == type && gradient.strides[fastest_first(order)[0]] == 1)
    return gradient.from(box.begin);
  const View staged = take_view(scratch, type, box.size, order);
  copy(task.plan.isa, staged, gradient.from(box.begin), box.size);
  return staged;
}

PrefetchRange PrefetchRange::take(int64_t part, int64_t whole) {
  const PrefetchRange taken{data, bytes * part / whole};
  data += taken.bytes;
  bytes -= taken.bytes;
  return taken;
}

PrefetchRange range_after(const View& tensor, const Box& box) {
  if ((tensor.strides[kChannel] != 1 && box.size[kChannel] > 1) ||
      tensor.strides[kWidth] != box.size[kChannel])
    return {};
  Index last = box.begin;
  for (int axis = 0; axis < kAxes; ++axis) last[axis] += box.size[axis] - 1;
  return {tensor.at(last), volume(box.size) * size_of(tensor.type)};
}

const SchemeJobs& jobs_of(Scheme scheme) {
  switch (scheme) {
    case Scheme::direct:
    case Scheme::narrow: return kDirectJobs;
    case Scheme::depthwise: return kDepthwiseJobs;
    case Scheme::planar: return kPlanarJobs;
    case Scheme::interleaved: return kInterleavedJobs;
    case Scheme::fft: return kFftJobs;
    case Scheme::overlap_add: return kOverlapJobs;
    case Scheme::pointwise: return kPointwiseJobs;
    case Scheme::four_points:
    case Scheme::six_points:
    case Scheme::eight_points: break;
  }
  return kWinogradJobs;
}

bool gathers_rows(const Correlation& c, const Plan& plan) {
  // Jobs are sized by their outputs, so the copy is bounded only if there are not many more inputs.
  // A narrow panel of a few inputs is too little for a strided copy of its own.
  const bool is_little = !traits(plan.isa).has_masks && c.inputs <= 64;
  return (c.out[2] < plan.block || is_little) && c.inputs <= 2 * c.outputs;
}

bool stores_products(const Correlation& c, const Plan& plan) {
  if (plan.scheme != Scheme::overlap_add || c.kernel != c.stride || c.pad != Spatial{}) return false;
  for (int axis = 0; axis < 3; ++axis) {
    if (c.extent(axis) != c.kernel[axis] || c.out[axis] != c.in[axis] * c.stride[axis]) return false;
  }
  return c.inputs <= plan.k_block && (c.kernel[2] == c.taps() || c.kernel[2] * c.outputs % plan.block == 0);
}

GemmKernel gemm_kernel(const Plan& plan) {
  if (plan.scheme == Scheme::narrow)
    return plan.arithmetic == Arithmetic::f64 ? narrow_kernels(plan.isa).f64 : narrow_kernels(plan.isa).f32;
  switch (plan.arithmetic) {
    case Arithmetic::bf16_pairs: return gemm_kernels(plan.isa).bf16_pairs;
    case Arithmetic::u8s8_dot: return gemm_kernels(plan.isa).u8s8_dot;
    case Arithmetic::s16_pairs: return gemm_kernels(plan.isa).s16_pairs;
    case Arithmetic::f64: return gemm_kernels(plan.isa).f64;
    default: return gemm_kernels(plan.isa).f32;
  }
}

}  // namespace stridewise::impl::convolution
