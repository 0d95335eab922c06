#include "convolution/output_writer.hpp"

#include "convolution/kernels/quantise.hpp"
#include "convolution/staging.hpp"
#include "tensor/copy.hpp"

namespace stridewise::impl::convolution {
namespace {

/// Fewer would leave the vectors of `quantise` part empty.
constexpr int64_t kFewestQuantisedChannels = 16;

const void* advanced(const void* data, int64_t bytes) {
  return data ? static_cast<const std::byte*>(data) + bytes : nullptr;
}

/// Both tensors are dense. Narrow pixels are joined into longer rows, along which their scales repeat.
void quantise_pixels(Isa isa, std::byte* bytes, const View& sums, const Index& size, FusedEpilogue fused) {
  const int64_t channels = size[kChannel], all = volume(size),
                length = channels * (channels < kFewestQuantisedChannels ? kFewestQuantisedChannels : 1);
  Scratch scratch;
  const auto repeated = [&](const float* values) {
    return repeat_channels(scratch, values, channels, length / channels, channels);
  };
  if (length > channels) fused.scales = repeated(fused.scales), fused.shifts = repeated(fused.shifts);
  const int64_t rest = all % length, whole = all - rest;
  const auto run = quantise_kernels(isa).run;
  run({bytes, sums.data, whole / length, length, length, 4 * length}, sums.type, fused, false);
  run({bytes + whole, sums.data + 4 * whole, 1, rest, 0, 0}, sums.type, fused, false);
}

/// Both tensors are dense.
void quantise_planes(Isa isa, std::byte* bytes, const View& sums, const Index& size,
                     const FusedEpilogue& fused) {
  const int64_t plane = size[kDepth] * size[kHeight] * size[kWidth];
  for (int64_t at = 0; at < volume(size); at += size[kChannel] * plane) {
    quantise_kernels(isa).run({bytes + at, sums.data + 4 * at, size[kChannel], plane, plane, 4 * plane},
                              sums.type, fused, true);
  }
}

}  // namespace

OutputWriter::OutputWriter(Epilogue epilogue, const Index& size, data_type sum, int lane_axis,
                           const std::byte* bias, bool narrows, bool is_quantised)
    : epilogue_(std::move(epilogue)), sum_(sum), lane_axis_(lane_axis) {
  const View& dst = epilogue_.dst;
  const bool has_bytes = is_quantised && size_of(dst.type) == 1 && size_of(sum) == 4;
  const bool stores = (dst.type == sum || narrows) && (dst.strides[lane_axis] == 1 || size[lane_axis] == 1);
  if (const std::optional<FusedEpilogue> fused = stores || has_bytes ? fuse(size) : std::nullopt) {
    is_fused_ = stores;
    (stores ? fused_ : quantising_) = *fused;
  }
  fused_.bias = bias;
}

std::optional<FusedEpilogue> OutputWriter::fuse(const Index& size) const {
  const View& dst = epilogue_.dst;
  FusedEpilogue fused{};
  auto step = epilogue_.steps.begin();
  const auto end = epilogue_.steps.end();
  if (dst.type == sum_ && sum_ != data_type::f32) return step == end ? std::optional(fused) : std::nullopt;
  if (dst.type != sum_) fused.narrow_type = dst.type;
  const auto take_per_channel = [&](algorithm function) -> const float* {
    const bool matches = step != end && step->kind == PostOp::Kind::binary && step->function == function &&
                         step->operand.type == data_type::f32 && step->operand.strides == Index{0, 1};
    return matches ? reinterpret_cast<const float*>((step++)->operand.data) : nullptr;
  };
  if (size_of(dst.type) == 1) {
    fused.scales = take_per_channel(algorithm::binary_mul);
    fused.shifts = take_per_channel(algorithm::binary_add);
    if (!fused.scales || !fused.shifts) return std::nullopt;
  } else if (step != end && dst.type == sum_ && step->operand.type == sum_ &&
             same_offsets(step->operand, dst, size)) {
    const bool is_sum = step->kind == PostOp::Kind::sum && step->beta == 0;
    if (!is_sum && !(step->kind == PostOp::Kind::binary && step->function == algorithm::binary_add))
      return std::nullopt;
    fused.addend = step->operand.data;
    fused.addend_scale = is_sum ? step->alpha : 1;
    ++step;
  }
  if (step != end && step->kind == PostOp::Kind::eltwise) {
    const bool clips = is_clip(step->function);
    const std::optional<Limits> limits =
        limits_of(clips ? algorithm::eltwise_clamp : step->function, step->alpha, step->beta);
    if (!limits) return std::nullopt;
    fused.clamp = clips ? ClampMode::dropping_nan : ClampMode::keeping_nan;
    fused.low = limits->low;
    fused.high = limits->high;
    ++step;
  }
  if (size_of(dst.type) == 1) {
    const float lowest = dst.type == data_type::s8 ? -128 : 0, highest = lowest + 255;
    fused.low = fused.clamp == ClampMode::none ? lowest : std::clamp(fused.low, lowest, highest);
    fused.high = fused.clamp == ClampMode::none ? highest : std::clamp(fused.high, lowest, highest);
  }
  return step == end ? std::optional(fused) : std::nullopt;
}

FusedEpilogue OutputWriter::OpenBox::fused_at(const Index& position) const {
  FusedEpilogue result = fused;
  result.bias = advanced(fused.bias, position[kChannel] * std::max(size_of(view.type), 4));
  if (fused.scales) result.scales += position[kChannel], result.shifts += position[kChannel];
  result.addend = advanced(fused.addend, view.at(position) - view.data);
  return result;
}

OutputWriter::OpenBox OutputWriter::open(Scratch& scratch, const Box& box) const {
  OpenBox target{box, epilogue_.dst, fused_};
  if (is_fused_) {
    // An axis of one element may have any stride, and a kernel may join it with the next.
    target.view.strides[lane_axis_] = 1;
    return {box, target.view.from(box.begin), target.fused_at(box.begin)};
  }
  target.view = take_view(scratch, sum_, box.size,
                          lane_axis_ == kChannel ? Order::channels_last : Order::channels_first);
  target.fused = target.fused_at({0, box.begin[kChannel]});
  return target;
}

void OutputWriter::close(const OpenBox& target) const {
  if (is_fused_) return;
  if (quantising_.scales) return quantise(target.box, target.view);
  const data_type type = needs_f64(epilogue_.dst.type) ? data_type::f64 : data_type::f32;
  // Exact sums of integers may come in f32, which would round what is added to them.
  const bool widens = sum_ == data_type::f32 && type == data_type::f64 && !epilogue_.steps.empty();
  if (sum_ != data_type::s32 && !widens) return epilogue_.write(target.box, target.view);
  Scratch scratch;
  const View values = take_view(scratch, type, target.box.size,
                                lane_axis_ == kChannel ? Order::channels_last : Order::channels_first);
  copy(epilogue_.isa, values, target.view, target.box.size);
  epilogue_.write(target.box, values);
}

OutputWriter OutputWriter::within(const OpenBox& target) const {
  return {{epilogue_.isa, target.view.placed_at(target.box.begin), {}},
          target.box.size,
          sum_,
          lane_axis_,
          static_cast<const std::byte*>(fused_.bias),
          false,
          false};
}

void OutputWriter::quantise(const Box& box, const View& sums) const {
  const Isa isa = epilogue_.isa;
  const View dst = epilogue_.dst.from(box.begin);
  FusedEpilogue fused = quantising_;
  fused.scales += box.begin[kChannel], fused.shifts += box.begin[kChannel];
  if (lane_axis_ == kChannel && dst.strides[kChannel] == 1 &&
      box.size[kChannel] >= kFewestQuantisedChannels) {
    return for_each_position({box.size[kBatch], box.size[kDepth], box.size[kHeight]}, [&](const Spatial& at) {
      const Index row{at[0], 0, at[1], at[2]};
      quantise_kernels(isa).run({dst.at(row), sums.at(row), box.size[kWidth], box.size[kChannel],
                                 dst.strides[kWidth], 4 * sums.strides[kWidth]},
                                sum_, fused, false);
    });
  }
  // Bytes are quicker to rearrange than sums, which `open` made dense.
  Scratch scratch;
  const View bytes{scratch.take_bytes(volume(box.size)), dst.type, sums.strides};
  lane_axis_ == kChannel ? quantise_pixels(isa, bytes.data, sums, box.size, fused)
                         : quantise_planes(isa, bytes.data, sums, box.size, fused);
  copy(isa, dst, bytes, box.size);
}

void OutputWriter::write(const Box& box, const View& sums) const {
  if (!fused_.bias) return epilogue_.write(box, sums);
  Epilogue with_bias = epilogue_;
  with_bias.steps.insert(with_bias.steps.begin(),
                         {PostOp::Kind::binary, algorithm::binary_add, 0, 0, bias()});
  with_bias.write(box, sums);
}

View OutputWriter::bias() const {
  return {static_cast<std::byte*>(const_cast<void*>(fused_.bias)), sum_, {0, 1}};
}

void OutputWriter::write_bias(const Box& box) const {
  Scratch scratch;
  const Order order = epilogue_.dst.strides[kChannel] == 1 ? Order::channels_last : Order::channels_first;
  const View values = take_view(scratch, needs_f64(sum_) ? data_type::f64 : data_type::f32, box.size, order);
  if (fused_.bias) {
    copy(epilogue_.isa, values, bias().from(box.begin), box.size);
  } else {
    clear(epilogue_.isa, values, box.size);
  }
  epilogue_.write(box, values);
}

}  // namespace stridewise::impl::convolution
