// BNNS's resize filter, as resampling primitives over some axes and loops over the others.
#include "compat/bnns/bnns.h"

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <optional>
#include <span>

#include "c_api/boundary.hpp"
#include "stridewise/stridewise.hpp"

namespace stridewise::c_api {
namespace {

using Dim = memory::dim;

/// A checked BNNSNDArrayDescriptor, with its axes in the order of size[], but always columns before rows.
struct BnnsArray {
  memory::desc desc;
  /// What an element x stands for: scale * x + bias.
  float scale = 1;
  float bias = 0;

  [[nodiscard]] Dim item() const { return static_cast<Dim>(memory::data_type_size(desc.get_data_type())); }
};

// A BNNSDataLayout has its rank in the high 16 bits. Bit 15 marks the generic LastMajor (0x8000) and
// FirstMajor (0x8001) layouts; the others have named axes, such as ImageCHW.
bool is_first_major(BNNSDataLayout layout) { return (layout & 0xffff) == 0x8001; }
bool is_named(BNNSDataLayout layout) { return (layout & 0x8000) == 0; }

int rank_of(BNNSDataLayout layout, const char* name) {
  const unsigned rank = static_cast<unsigned>(layout) >> 16;
  const unsigned variant = layout & 0x7fff;
  const unsigned variants = !is_named(layout) ? 2 : rank <= 3 ? rank : rank == 4 ? 1 : 0;
  if (rank < 1 || rank > BNNS_MAX_TENSOR_DIMENSION || variant >= variants)
    refuse(name, ".layout: got ", layout, "; expected a BNNSDataLayout");
  return static_cast<int>(rank);
}

data_type type_of(BNNSDataType type, bool copied, const char* name) {
  switch (type) {
    case BNNSDataTypeFloat16: return data_type::f16;
    case BNNSDataTypeFloat32: return data_type::f32;
    case BNNSDataTypeBFloat16: return data_type::bf16;
    case BNNSDataTypeInt8: return data_type::s8;
    case BNNSDataTypeInt16: return data_type::s16;
    case BNNSDataTypeInt32: return data_type::s32;
    case BNNSDataTypeUInt8: return data_type::u8;
    case BNNSDataTypeUInt16: return data_type::u16;
    default:
      if (copied && type == BNNSDataTypeUInt32) return data_type::s32;
      if (copied && type == BNNSDataTypeBoolean) return data_type::u8;
      decline(name, ".data_type: got ", type,
              "; expected a float or integer type (UInt32 and Boolean only with nearest, to the same type "
              "and scale)");
  }
}

BnnsArray array_of(const BNNSNDArrayDescriptor& given, bool copied, const char* name) {
  const int rank = rank_of(given.layout, name);
  memory::dims sizes(rank);
  memory::dims strides(rank);
  constexpr size_t kLargest = size_t{1} << 48;
  size_t contiguous = 1;
  for (int k = 0; k < rank; ++k) {
    const int index = is_first_major(given.layout) ? rank - 1 - k : k;
    const size_t size = given.size[index];
    const size_t stride = given.stride[k] != 0 ? given.stride[k] : contiguous;
    if (size == 0 || size > kLargest / stride) {
      refuse(name, ".size[", index, "]: got ", size, " with a stride of ", stride,
             "; expected at least 1, and at most 2^48 elements in all");
    }
    const int axis = given.layout == BNNSDataLayoutColumnMajorMatrix ? 1 - k : index;
    sizes[axis] = static_cast<Dim>(size);
    strides[axis] = static_cast<Dim>(stride);
    contiguous = size * stride;
  }
  const memory::desc desc(sizes, type_of(given.data_type, copied, name), strides);
  // Only signed and unsigned integers have a scale and a bias.
  if ((given.data_type & 0x60000) == 0) return {desc};
  return {desc, given.data_scale != 0 ? given.data_scale : 1, given.data_bias};
}

/// An axis of one pass: sizes, and strides in elements.
struct BnnsAxis {
  Dim inputs = 1, outputs = 1, in_stride = 1, out_stride = 1;
};

/// One primitive, which resizes up to three axes, and the unchanged axes that did not fit into it.
class BnnsPass {
 public:
  BnnsPass(const BnnsArray& in, const BnnsArray& out, algorithm method, bool align_corners)
      : in_item_(in.item()), out_item_(out.item()) {
    std::vector<BnnsAxis> axes;
    for (int k = 0; k < in.desc.get_ndims(); ++k)
      axes.push_back({in.desc.get_dims()[k], out.desc.get_dims()[k], in.desc.get_strides()[k],
                      out.desc.get_strides()[k]});
    std::ranges::sort(axes, {}, &BnnsAxis::in_stride);
    std::vector<BnnsAxis> inner;
    for (const BnnsAxis& axis : axes) {
      if (axis.inputs != axis.outputs) {
        inner.insert(inner.begin(), axis);
      } else if (!loops_.empty() && continues(loops_.back(), axis)) {
        loops_.back().inputs = loops_.back().outputs *= axis.inputs;
      } else if (axis.inputs > 1) {
        loops_.push_back(axis);
      }
    }
    if (inner.empty()) inner.emplace_back();
    // The two fastest unchanged axes are the channels and the batch.
    loops_.resize(std::max<size_t>(loops_.size(), 2));
    inner.insert(inner.begin(), {loops_[1], loops_[0]});
    loops_.erase(loops_.begin(), loops_.begin() + 2);

    const auto desc = [&](const BnnsArray& array, Dim BnnsAxis::* size, Dim BnnsAxis::* stride) {
      memory::dims sizes;
      memory::dims strides;
      for (const BnnsAxis& axis : inner) {
        sizes.push_back(axis.*size);
        strides.push_back(axis.*stride);
      }
      return memory::desc(sizes, array.desc.get_data_type(), strides);
    };
    post_ops requantise;
    if (in.scale != out.scale || in.bias != out.bias)
      requantise.append_eltwise(algorithm::eltwise_linear, in.scale / out.scale,
                                (in.bias - out.bias) / out.scale);
    primitive_attr attr;
    attr.set_post_ops(requantise);
    resize_ = resampling_forward::primitive_desc(
        engine(engine::kind::cpu, 0), prop_kind::forward_inference, method,
        desc(in, &BnnsAxis::inputs, &BnnsAxis::in_stride),
        desc(out, &BnnsAxis::outputs, &BnnsAxis::out_stride),
        {.coordinates = align_corners ? coordinate_mode::align_corners : coordinate_mode::half_pixel}, attr);
  }

  void run(const stream& strm, const std::byte* in, std::byte* out, size_t level = 0) const {
    if (level == loops_.size()) {
      const primitive::buffer buffers[]{{DNNL_ARG_SRC, const_cast<std::byte*>(in)}, {DNNL_ARG_DST, out}};
      return resize_.execute(strm, buffers, 2);
    }
    const BnnsAxis& axis = loops_[loops_.size() - 1 - level];
    for (Dim i = 0; i < axis.inputs; ++i)
      run(strm, in + i * axis.in_stride * in_item_, out + i * axis.out_stride * out_item_, level + 1);
  }

 private:
  static bool continues(const BnnsAxis& inner, const BnnsAxis& outer) {
    return outer.in_stride == inner.in_stride * inner.inputs &&
           outer.out_stride == inner.out_stride * inner.outputs;
  }

  Dim in_item_, out_item_;
  std::vector<BnnsAxis> loops_;
  resampling_forward resize_;
};

/// The axes to resize, after checking that BNNS would.
std::vector<int> resized_axes(const BNNSLayerParametersResize& layer, const memory::dims& inputs,
                              const memory::dims& outputs) {
  const BNNSDataLayout from = layer.i_desc.layout;
  const BNNSDataLayout to = layer.o_desc.layout;
  // Between a named layout and a FirstMajor one, nothing says which axes go together.
  if (inputs.size() != outputs.size() || (inputs.size() > 1 && ((is_named(from) && is_first_major(to)) ||
                                                                (is_first_major(from) && is_named(to)))))
    refuse("o_desc.layout: got ", to, "; expected one with the same axes as i_desc's ", from);
  std::vector<int> axes;
  for (int k = 0; k < std::ssize(inputs); ++k) {
    if (inputs[k] == outputs[k]) continue;
    if (!axes.empty() && (outputs[k] > inputs[k]) != (outputs[axes[0]] > inputs[axes[0]]))
      refuse("o_desc.size: got one axis that grows and one that shrinks; expected all to do the same");
    axes.push_back(k);
  }
  if (layer.method == BNNSInterpolationMethodLinear && axes.size() > 2)
    refuse("o_desc.size: got ", axes.size(), " resized axes; expected at most 2 with linear interpolation");
  return axes;
}

class BnnsResize {
 public:
  BnnsResize(const BNNSLayerParametersResize& layer, const BNNSFilterParameters& given) : parameters(given) {
    const bool nearest = layer.method == BNNSInterpolationMethodNearest;
    if (!nearest && layer.method != BNNSInterpolationMethodLinear)
      refuse("method: got ", layer.method, "; expected Nearest or Linear");
    const auto meaning = [](const BNNSNDArrayDescriptor& d) {
      return std::tuple(d.data_type, d.data_scale, d.data_bias);
    };
    const bool copied = nearest && meaning(layer.i_desc) == meaning(layer.o_desc);
    in = array_of(layer.i_desc, copied, "i_desc");
    out = array_of(layer.o_desc, copied, "o_desc");
    memory::dims sizes = in.desc.get_dims();
    const std::vector<int> axes = resized_axes(layer, sizes, out.desc.get_dims());
    BnnsArray from = in;
    for (size_t done = 0; done == 0 || done < axes.size(); done += 3) {
      BnnsArray to = out;
      if (done + 3 < axes.size()) {
        for (const int k : std::span(axes).subspan(done, 3)) sizes[k] = out.desc.get_dims()[k];
        to = {memory::desc(sizes, in.desc.get_data_type(), memory::dims()), in.scale, in.bias};
        between_.push_back(to.desc);
      }
      passes_.emplace_back(from, to, nearest ? algorithm::resampling_nearest : algorithm::resampling_linear,
                           layer.align_corners);
      from = to;
    }
  }

  void apply(size_t batch, const void* source, size_t in_stride, void* target, size_t out_stride) const {
    if (batch == 0) return;
    const auto* first_in = &required(static_cast<const std::byte*>(source), "in");
    auto* first_out = &required(static_cast<std::byte*>(target), "out");
    if (batch > 1 && out_stride < out.desc.get_extent() / out.item())
      refuse("out_stride: got ", out_stride, "; expected at least the ", out.desc.get_extent() / out.item(),
             " elements of one output");
    const auto start = [](const std::byte* address) { return reinterpret_cast<uintptr_t>(address); };
    if (start(first_in) < start(first_out) + span(out, batch, out_stride) &&
        start(first_out) < start(first_in) + span(in, batch, in_stride))
      refuse("out: got memory that overlaps in; expected separate buffers");

    std::optional<num_threads> threads;
    if (parameters.n_threads != 0)
      threads.emplace(static_cast<int>(std::min<size_t>(parameters.n_threads, 1024)));
    std::vector<memory> stages;
    for (const memory::desc& desc : between_) stages.emplace_back(desc, stream_.get_engine());
    for (size_t item = 0; item < batch; ++item) {
      const std::byte* from = first_in + item * in_stride * in.item();
      for (size_t i = 0; i < passes_.size(); ++i) {
        std::byte* to =
            i < stages.size() ? stages[i].map_data<std::byte>() : first_out + item * out_stride * out.item();
        passes_[i].run(stream_, from, to);
        from = to;
      }
    }
  }

  const BNNSFilterParameters parameters;
  BnnsArray in, out;

 private:
  static size_t span(const BnnsArray& array, size_t batch, size_t stride) {
    if (stride != 0 && batch - 1 > (size_t{1} << 48) / stride)
      refuse("batch_size: got ", batch, " with a stride of ", stride,
             "; expected at most 2^48 elements in all");
    return (batch - 1) * stride * array.item() + array.desc.get_extent();
  }

  const stream stream_{engine(engine::kind::cpu, 0)};
  std::vector<BnnsPass> passes_;
  /// What each pass but the last writes.
  std::vector<memory::desc> between_;
};

const BnnsResize& filter_of(BNNSFilter filter) {
  return required(static_cast<const BnnsResize*>(filter), "filter");
}

}  // namespace
}  // namespace stridewise::c_api

using namespace stridewise::c_api;

BNNSFilter BNNSFilterCreateLayerResize(const BNNSLayerParametersResize* layer,
                                       const BNNSFilterParameters* given) {
  return guard_or<BNNSFilter>(nullptr, [&] {
    BNNSFilterParameters parameters = given != nullptr ? *given : BNNSFilterParameters{};
    if ((parameters.alloc_memory == nullptr) != (parameters.free_memory == nullptr))
      refuse("filter_params: got one of alloc_memory and free_memory; expected both or neither");
    if (parameters.alloc_memory == nullptr) {
      // malloc's alignment is all that the call below asks for.
      parameters.alloc_memory = [](void** memory, size_t /*alignment*/, size_t size) {
        *memory = malloc(size);
        return 0;
      };
      parameters.free_memory = free;
    }
    BnnsResize filter(required(layer, "layer_params"), parameters);
    void* place = nullptr;
    if (parameters.alloc_memory(&place, alignof(std::max_align_t), sizeof filter) != 0 || place == nullptr)
      throw std::bad_alloc();
    return new (place) BnnsResize(std::move(filter));
  });
}

int BNNSFilterApply(BNNSFilter filter, const void* in, void* out) {
  return BNNSFilterApplyBatch(filter, 1, in, 0, out, 0);
}

int BNNSFilterApplyBatch(BNNSFilter filter, size_t batch_size, const void* in, size_t in_stride, void* out,
                         size_t out_stride) {
  return guard_as_int([&] { filter_of(filter).apply(batch_size, in, in_stride, out, out_stride); });
}

void BNNSFilterDestroy(BNNSFilter filter) {
  if (filter == nullptr) return;
  const BNNSFree release = filter_of(filter).parameters.free_memory;
  std::destroy_at(static_cast<BnnsResize*>(filter));
  release(filter);
}

int stridewise_bnns_extents(BNNSFilter filter, size_t* in, size_t* out) {
  return guard_as_int([&] {
    const BnnsResize& self = filter_of(filter);
    required(out, "out");
    required(in, "in") = self.in.desc.get_extent() / self.in.item();
    *out = self.out.desc.get_extent() / self.out.item();
  });
}
