// Making a primitive, and checking the arguments of its calls.
#include <algorithm>
#include <cstring>

#include "api/objects.hpp"
#include "api/staging.hpp"
#include "base/scratch.hpp"
#include "base/threads.hpp"
#include "tensor/derived.hpp"
#include "tensor/names.hpp"
#include "tensor/overlap.hpp"

namespace stridewise {
namespace impl {
namespace {

/// Scales and zero points may come in any dense shape, and prelu slopes as a vector, if the type and the
/// element count match.
bool matches_by_count(const Slot& slot, const TensorDesc& given) {
  const bool quantisation = (slot.arg & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) != 0;
  const bool slopes =
      slot.place.member == nullptr && slot.arg % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_WEIGHTS;
  if (!quantisation && !(slopes && given.rank == 1)) return false;
  TensorDesc dense = dense_desc(given, row_major_order());
  dense.offset = given.offset;
  return given == dense && given.type == slot.desc.type && element_count(given) == element_count(slot.desc);
}

/// Whether `given` is the slot's weights with the groups axis added or removed, or its bias with axes of 1.
bool is_reshaped(const Slot& slot, const TensorDesc& given) {
  const int shared = std::min(given.rank, slot.desc.rank) - 1;
  const bool regroups = slot.place.member == &Arguments::weights &&
                        std::abs(given.rank - slot.desc.rank) == 1 &&
                        std::ranges::equal(given.sizes().last(shared), slot.desc.sizes().last(shared));
  const bool is_row =
      slot.place.member == &Arguments::bias && std::ranges::count(given.sizes(), 1) >= given.rank - 1;
  if (!regroups && !is_row) return false;
  TensorDesc same;
  attempt(true, [&] { same = reshaped(given, slot.desc.sizes()); });
  return same == slot.desc;
}

/// Whether the slot's tensor is a submemory of `given`. A dense tensor at offset 0 does not count: a larger
/// memory is then far more likely a mistake.
bool is_parent(const Slot& slot, const TensorDesc& given) {
  const TensorDesc& part = slot.desc;
  if (given.format != Format::strided || given.rank != part.rank || is_empty(given) ||
      part.format != Format::strided || part == dense_like(part, part))
    return false;
  // Recover its coordinates by dividing its offset by the strides, the largest first.
  Dims place{};
  int64_t rest = part.offset - given.offset;
  const AxisOrder order = storage_order(given);
  for (const int axis : std::span(order).first(given.rank)) {
    if (given.steps(axis) == 1) continue;
    place[axis] = rest / given.strides[axis] * given.blocks().along(axis);
    rest %= given.strides[axis];
  }
  TensorDesc same;
  attempt(true, [&] { same = part_of(given, part.sizes(), std::span(place).first(given.rank)); });
  return same == part;
}

/// The first element of a buffer that holds `given`.
void* first_element(const Slot& slot, const TensorDesc& given, void* data) {
  if (is_empty(given)) return nullptr;
  if (data == nullptr)
    refuse(argument_name(slot.arg), ": got no buffer; expected one of ", describe(slot.desc));
  const int element = size_of(given.type);
  if ((reinterpret_cast<uintptr_t>(data) & (element - 1)) != 0) {
    refuse(argument_name(slot.arg), ": got the address ", data, "; expected a multiple of ", element, " for ",
           name_of(given.type));
  }
  return static_cast<std::byte*>(data) + given.offset * element;
}

void* missing(const Slot& slot) {
  if (!is_empty(slot.desc))
    refuse(argument_name(slot.arg), ": is missing; expected a memory of ", describe(slot.desc));
  return nullptr;
}

/// Whether each element of one has exactly the bytes of the same element of the other.
bool coincide(const Slot& a, const Slot& b, Arguments& arguments) {
  TensorDesc retyped = a.desc;
  retyped.type = b.desc.type;
  retyped.offset = b.desc.offset;
  return a.place.in(arguments) == b.place.in(arguments) && size_of(a.desc.type) == size_of(b.desc.type) &&
         retyped == b.desc;
}

/// Refuses an output that overlaps another argument, except where oneDNN allows it. In-place eltwise is safe.
/// For an in-place reorder, or a post-op operand that is dst, the input is first copied to scratch, since an
/// operation may keep partial results in its destination.
void separate_outputs(const PrimitiveDesc& pd, Arguments& arguments, Scratch& scratch) {
  for (const Slot& output : pd.slots) {
    if (!output.written || output.place.in(arguments) == nullptr) continue;
    for (const Slot& other : pd.slots) {
      void*& data = other.place.in(arguments);
      if (&other == &output || data == nullptr ||
          !overlap(output.desc, output.place.in(arguments), other.desc, data))
        continue;
      const primitive_kind kind = kind_of(pd.problem);
      const bool is_whole = coincide(output, other, arguments), is_operand = other.place.member == nullptr;
      if (is_whole && kind == primitive_kind::eltwise && !is_operand) continue;
      const bool reorders =
          kind == primitive_kind::reorder && other.arg == DNNL_ARG_SRC && data == output.place.in(arguments);
      if (!reorders && !(is_whole && is_operand && output.arg == DNNL_ARG_DST)) {
        refuse(argument_name(output.arg), ": got memory that overlaps ", argument_name(other.arg),
               "; expected an output to share no element with another argument");
      }
      void* copy = scratch.take_bytes(span_bytes(other.desc));
      if (other.desc.format == Format::packed) {
        std::memcpy(copy, data, span_bytes(other.desc));
      } else {
        fill(isa_of(pd.choice.plan), other.desc, copy, data);
      }
      data = copy;
    }
  }
}

/// `locate` gives the first element of a slot's tensor.
template <class Locate>
void call(const Primitive& primitive, const stream& strm, Locate&& locate) {
  const using_threadpool pool(object_of(strm, "stream").pool);
  Arguments arguments;
  for (const Slot& slot : primitive.desc->slots) slot.place.in(arguments) = locate(slot);
  Scratch scratch;
  separate_outputs(*primitive.desc, arguments, scratch);
  primitive.run(arguments);
}

}  // namespace
}  // namespace impl

using impl::object_of;

primitive::primitive(const primitive_desc_base& pd) {
  object_ = std::make_shared<impl::Primitive>(object_of(pd, "primitive_desc").shared_from_this());
}

primitive_desc primitive::get_primitive_desc() const {
  return impl::handle_to<primitive_desc>(object_of(*this, "primitive").desc);
}

primitive::kind primitive::get_kind() const {
  return impl::kind_of(object_of(*this, "primitive").desc->problem);
}

const char* primitive::plan_origin() const { return object_of(*this, "primitive").desc->origin_name(); }

void primitive::execute_on(const stream& strm, const std::function<const memory*(int)>& find) const {
  impl::call(object_of(*this, "primitive"), strm, [&](const impl::Slot& slot) {
    const memory* found = find(slot.arg);
    if (found == nullptr || !*found) return impl::missing(slot);
    const impl::Memory& given = *found->get();
    const impl::TensorDesc& layout = given.layout->desc;
    if (layout == slot.desc || impl::matches_by_count(slot, layout))
      return impl::first_element(slot, layout, given.data);
    if (!impl::is_reshaped(slot, layout) && !impl::is_parent(slot, layout)) {
      impl::refuse(impl::argument_name(slot.arg), ": got a memory of ", describe(layout), "; expected ",
                   describe(slot.desc));
    }
    return impl::first_element(slot, slot.desc, given.data);
  });
}

void primitive::execute(const stream& strm, const buffer* args, std::size_t count) const {
  const std::span buffers(args, count);
  impl::call(object_of(*this, "primitive"), strm, [&](const impl::Slot& slot) {
    const auto found = std::ranges::find(buffers, slot.arg, &buffer::arg);
    if (found == buffers.end()) return impl::missing(slot);
    if (std::ranges::count(buffers, slot.arg, &buffer::arg) > 1) {
      impl::refuse(impl::argument_name(slot.arg), ": got several buffers; expected one");
    }
    return impl::first_element(slot, slot.desc, found->data);
  });
}

}  // namespace stridewise
