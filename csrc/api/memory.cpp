// Memory and its descriptors.
#include <algorithm>

#include "api/objects.hpp"
#include "api/serialise.hpp"
#include "api/staging.hpp"
#include "base/arithmetic.hpp"
#include "tensor/derived.hpp"
#include "tensor/names.hpp"
#include "tensor/tags.hpp"

namespace stridewise {
namespace {

using impl::Format;
using impl::object_of;
using impl::refuse;
using impl::tensor_of;
using impl::TensorDesc;

constexpr impl::serialise::Envelope kDescBlob{"SWMD", "blob"};

/// The descriptor that `make` returns or, with `allow_empty`, the zero one if it refuses.
template <class Make>
memory::desc checked(bool allow_empty, Make&& make) {
  TensorDesc result;
  impl::attempt(allow_empty, [&] {
    const TensorDesc made = make();
    check(made, "memory descriptor");
    result = made;
  });
  return impl::public_desc(result);
}

TensorDesc strided_desc(const memory::dims& sizes, data_type type, const memory::dims& strides,
                        const impl::Blocks& blocks) {
  if (sizes.empty()) return {};
  TensorDesc result = impl::laid_out(impl::shape_of(sizes, type), impl::row_major_order(), blocks);
  if (!strides.empty() && strides.size() != sizes.size())
    refuse("strides: got ", impl::describe(strides), "; expected one per axis of ", impl::describe(sizes));
  std::ranges::copy(strides, result.strides.begin());
  return result;
}

void check_index(int index) {
  if (index != 0) refuse("index: got ", index, "; expected 0, as a memory has one buffer");
}

}  // namespace

memory::desc::desc() {
  // Never destroyed, so a descriptor need not own it.
  static const auto* const zero = new std::shared_ptr(std::make_shared<impl::MemoryDesc>(TensorDesc{}));
  reset(zero->get(), true);
}

memory::desc::desc(const dims_in& sizes, data_type type, format_tag tag, bool allow_empty)
    : desc(checked(allow_empty, [&] {
        if (sizes.empty() || tag == format_tag::undef) return TensorDesc{};
        const TensorDesc shape = impl::shape_of(sizes, type);
        return tag == format_tag::any ? shape : impl::tagged_desc(shape, static_cast<int>(tag));
      })) {}

memory::desc::desc(const dims_in& sizes, data_type type, const dims_in& strides, bool allow_empty)
    : desc(checked(allow_empty, [&] { return strided_desc(sizes, type, strides, {}); })) {}

memory::desc::desc(const dims_in& sizes, data_type type, const dims_in& strides, const dims_in& inner_blks,
                   const dims_in& inner_idxs)
    : desc(checked(false, [&] {
        return strided_desc(sizes, type, strides, impl::blocks_of(inner_blks, inner_idxs, std::ssize(sizes)));
      })) {}

memory::desc::desc(const stable::list<std::uint8_t>& blob) {
  TensorDesc stored;
  impl::serialise::RecordReader(kDescBlob, blob).read(stored);
  validate(stored, "blob");
  check_packing(stored);
  object_ = std::make_shared<impl::MemoryDesc>(stored);
}

std::vector<std::uint8_t> memory::desc::get_blob() const {
  TensorDesc stored = tensor_of(*this);
  normalise(stored);
  impl::serialise::RecordWriter writer(kDescBlob);
  writer.write(stored);
  return writer.seal();
}

memory::desc memory::desc::submemory_desc(const dims_in& sizes, const dims_in& offsets,
                                          bool allow_empty) const {
  return checked(allow_empty, [&] { return part_of(tensor_of(*this), sizes, offsets); });
}

memory::desc memory::desc::reshape(const dims_in& sizes, bool allow_empty) const {
  return checked(allow_empty, [&] { return reshaped(tensor_of(*this), sizes); });
}

memory::desc memory::desc::permute_axes(const stable::list<int>& permutation, bool allow_empty) const {
  return checked(allow_empty, [&] { return permuted(tensor_of(*this), permutation); });
}

int memory::desc::get_ndims() const { return tensor_of(*this).rank; }

memory::dims memory::desc::get_dims() const {
  const auto sizes = tensor_of(*this).sizes();
  return {sizes.begin(), sizes.end()};
}

data_type memory::desc::get_data_type() const { return tensor_of(*this).type; }

memory::format_kind memory::desc::get_format_kind() const {
  return static_cast<format_kind>(tensor_of(*this).format);
}

memory::dims memory::desc::get_strides() const {
  const TensorDesc& tensor = tensor_of(*this);
  return {tensor.strides.begin(),
          tensor.strides.begin() + (tensor.format == Format::strided ? tensor.rank : 0)};
}

memory::dims memory::desc::get_padded_dims() const {
  dims sizes = get_dims();
  const impl::Blocks blocks = tensor_of(*this).blocks();
  for (int axis = 0; dim& size : sizes) size = impl::round_up(size, blocks.along(axis++));
  return sizes;
}

memory::dims memory::desc::get_padded_offsets() const { return dims(get_ndims(), 0); }

memory::dim memory::desc::get_submemory_offset() const { return tensor_of(*this).offset; }

int memory::desc::get_inner_nblks() const { return tensor_of(*this).blocks().count(); }

memory::dims memory::desc::get_inner_blks() const {
  const impl::Blocks blocks = tensor_of(*this).blocks();
  return {blocks.sizes.begin(), blocks.sizes.begin() + blocks.count()};
}

memory::dims memory::desc::get_inner_idxs() const {
  const impl::Blocks blocks = tensor_of(*this).blocks();
  return {blocks.axes.begin(), blocks.axes.begin() + blocks.count()};
}

std::size_t memory::desc::get_size(int index) const {
  const TensorDesc& tensor = tensor_of(*this);
  int64_t bytes = index == 0 ? span_bytes(tensor) : 0;
  for (int axis = 0; axis < tensor.rank && bytes > 0; ++axis) {
    if (tensor.steps(axis) > 1)
      bytes = std::max(bytes, tensor.steps(axis) * tensor.strides[axis] * impl::size_of(tensor.type));
  }
  return bytes;
}

std::size_t memory::desc::get_extent() const {
  const TensorDesc& tensor = tensor_of(*this);
  const int64_t span = span_bytes(tensor);
  return span == 0 ? 0 : tensor.offset * impl::size_of(tensor.type) + span;
}

bool memory::desc::is_zero() const { return !tensor_of(*this).present(); }

std::vector<char> memory::desc::description() const {
  const std::string text = impl::describe(tensor_of(*this));
  return {text.begin(), text.end()};
}

bool memory::desc::operator==(const desc& other) const { return tensor_of(*this) == tensor_of(other); }

memory::memory(const desc& md, const engine& eng, void* data) {
  object_of(eng, "engine");
  const TensorDesc& tensor = tensor_of(md);
  if (tensor.format == Format::any) {
    refuse("memory: got ", md.describe(),
           "; expected a definite layout, such as a primitive descriptor reports");
  }
  object_ = std::make_shared<impl::Memory>();
  object_->layout = md.get()->shared_from_this();
  if (data == DNNL_MEMORY_ALLOCATE) {
    // A caller may fill `get_size` bytes, which can reach past the last element.
    const auto size = static_cast<int64_t>(md.get_size());
    if (size > 0) object_->owned = impl::allocate(tensor.offset * impl::size_of(tensor.type) + size);
    data = object_->owned.get();
  }
  object_->data = data;
}

memory::desc memory::get_desc() const { return impl::handle_to<desc>(object_of(*this, "memory").layout); }

engine memory::get_engine() const { return impl::engine_of(*this, "memory"); }

void* memory::get_data_handle(int index) const {
  check_index(index);
  return object_of(*this, "memory").data;
}

void memory::set_data_handle(void* data, int index) const {
  check_index(index);
  if (data == DNNL_MEMORY_ALLOCATE) refuse("data: got DNNL_MEMORY_ALLOCATE; expected a buffer, or null");
  object_of(*this, "memory").data = data;
}

void memory::unmap_data(void* mapped, int index) const {
  if (mapped != get_data_handle(index))
    refuse("unmap_data: got ", mapped, "; expected what map_data returned");
}

std::size_t memory::data_type_size(data_type type) { return impl::size_of(type); }

}  // namespace stridewise
