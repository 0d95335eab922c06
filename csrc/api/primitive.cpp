// Making a primitive, and checking the arguments of its calls.
#include <algorithm>

#include "api/objects.hpp"
#include "api/staging.hpp"
#include "base/scratch.hpp"
#include "base/threads.hpp"
#include "tensor/names.hpp"
#include "tensor/overlap.hpp"

namespace stridewise {
namespace impl {
namespace {

/// Scales, zero points and prelu slopes are just so many values in a row, whatever shape the caller gives
/// them.
bool holds_values(const Slot& slot, const TensorDesc& given) {
  const bool quantisation = (slot.arg & (DNNL_ARG_ATTR_SCALES | DNNL_ARG_ATTR_ZERO_POINTS)) != 0;
  const bool slopes =
      slot.place.member == nullptr && slot.arg % DNNL_ARG_ATTR_MULTIPLE_POST_OP_BASE == DNNL_ARG_WEIGHTS;
  if (!quantisation && !(slopes && given.rank == 1)) return false;
  TensorDesc dense = dense_desc(given, row_major_order());
  dense.offset = given.offset;
  return given == dense && given.type == slot.desc.type && element_count(given) == element_count(slot.desc);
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

/// Refuses an output that shares elements with another argument, but for an eltwise in place, and for the
/// destination as the operand of a leading binary_add. Returns that operand's slot, or null.
const Slot* check_overlaps(const PrimitiveDesc& pd, Arguments& arguments) {
  const Slot* addend = nullptr;
  for (const Slot& output : pd.slots) {
    if (!output.written || output.place.in(arguments) == nullptr) continue;
    for (const Slot& other : pd.slots) {
      if (&other == &output || other.place.in(arguments) == nullptr ||
          !overlap(output.desc, output.place.in(arguments), other.desc, other.place.in(arguments))) {
        continue;
      }
      const bool in_place = other.arg == DNNL_ARG_SRC && kind_of(pd.problem) == primitive_kind::eltwise;
      const bool adds = other.arg == (DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1) &&
                        output.arg == DNNL_ARG_DST &&
                        attributes_of(pd.problem).post_ops.front().function == algorithm::binary_add;
      if (!(in_place || adds) || !coincide(output, other, arguments)) {
        refuse(argument_name(output.arg), ": got memory that overlaps ", argument_name(other.arg),
               "; expected an output to share no element with another argument");
      }
      if (adds) addend = &other;
    }
  }
  return addend;
}

void run(const Primitive& primitive, Arguments& arguments) {
  const Slot* addend = check_overlaps(*primitive.desc, arguments);
  if (addend == nullptr) return primitive.run(arguments);
  // An operation may keep partial sums in its destination, so it gets a copy to add.
  Scratch scratch;
  void* copy = scratch.take_bytes(span_bytes(addend->desc));
  fill(isa_of(primitive.desc->choice.plan), addend->desc, copy, addend->place.in(arguments));
  addend->place.in(arguments) = copy;
  primitive.run(arguments);
}

/// `locate` gives the first element of a slot's tensor.
template <class Locate>
void call(const Primitive& primitive, const stream& strm, Locate&& locate) {
  const using_threadpool pool(object_of(strm, "stream").pool);
  Arguments arguments;
  for (const Slot& slot : primitive.desc->slots) slot.place.in(arguments) = locate(slot);
  run(primitive, arguments);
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

void primitive::execute(const stream& strm, const std::unordered_map<int, memory>& args) const {
  impl::call(object_of(*this, "primitive"), strm, [&](const impl::Slot& slot) {
    const auto found = args.find(slot.arg);
    if (found == args.end() || !found->second) return impl::missing(slot);
    const impl::Memory& given = *found->second.get();
    const impl::TensorDesc& layout = given.layout->desc;
    if (layout != slot.desc && !impl::holds_values(slot, layout)) {
      impl::refuse(impl::argument_name(slot.arg), ": got a memory of ", describe(layout), "; expected ",
                   describe(slot.desc));
    }
    return impl::first_element(slot, layout, given.data);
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
