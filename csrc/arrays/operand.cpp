#include "arrays/operand.hpp"

#include <algorithm>

#include "arrays/sequence.hpp"
#include "arrays/strides.hpp"
#include "stridewise/detail/fusion.hpp"
#include "tensor/names.hpp"
#include "tensor/overlap.hpp"

namespace stridewise::impl::arrays {
namespace {

/// A convolution has the most: src, weights, bias, dst and its post-ops' operands.
constexpr int kMostArguments = 4 + kMostStepOperands;

bool share_elements(const Operand& a, const Operand& b) {
  if (is_empty(a.given) || is_empty(b.given)) return false;
  if (!a.is_flipped && !b.is_flipped) return overlap(a.given, a.data, b.given, b.data);
  return overlap(with_positive_strides(a.given), a.data + lowest_offset(a.given),
                 with_positive_strides(b.given), b.data + lowest_offset(b.given));
}

}  // namespace

Operand::Operand(const const_array_view& array, const char* called, Use use)
    : name(called),
      data(static_cast<std::byte*>(const_cast<void*>(array.data))),
      given(desc_of(array, called)),
      taken(given) {
  for (int axis = 0; axis < taken.rank; ++axis) is_flipped |= given.strides[axis] < 0;
  if (is_flipped) taken = with_positive_strides(given);
  const bool is_nested = has_nested_strides(given);
  if (use == Use::output && !is_nested)
    refuse(name, ": got the strides ", describe(array.strides),
           "; expected each element to have its own memory");
  stays_flipped = is_nested && is_flipped && use == Use::source;
  if (is_nested && (!is_flipped || stays_flipped)) return;
  check_fits_memory(given.sizes(), given.type);
  taken = laid_out(given, memory_order(array));
}

Operand::Operand(const TensorDesc& desc, const void* first, const char* called)
    : name(called), data(static_cast<std::byte*>(const_cast<void*>(first))), given(desc), taken(desc) {}

void Operand::convert_to(data_type type) {
  if (taken.type == type) return;
  taken.type = type;
  taken = dense_like(taken, taken);
}

void run(const Primitive& primitive, std::initializer_list<Argument> arguments,
         std::span<const Argument> of_post_ops) {
  struct Bound {
    const Slot* slot;
    const Operand* operand;
    Allocation copy;
  };
  std::array<Bound, kMostArguments> room{};
  const std::span all = std::span(room).first(primitive.desc->slots.size());
  std::ranges::transform(primitive.desc->slots, all.begin(), [&](const Slot& slot) -> Bound {
    const Argument* own = std::ranges::find(arguments, slot.arg, &Argument::arg);
    const Operand& operand = own != arguments.end()
                                 ? own->operand
                                 : std::ranges::find(of_post_ops, slot.arg, &Argument::arg)->operand;
    return {&slot, &operand,
            slot.desc == operand.given ? nullptr : allocate(std::max<int64_t>(span_bytes(slot.desc), 1))};
  });
  Arguments addresses;
  for (const auto& [slot, operand, copy] : all) {
    slot->place.in(addresses) = copy ? copy.get() : operand->data;
    if (copy && !slot->written) copy_tensor(slot->desc, copy.get(), operand->given, operand->data);
    if (!slot->written) continue;
    for (const Bound& other : all) {
      // Overlap with an input is harmless if either side goes through a copy.
      if (other.slot != slot && (other.slot->written || !(copy || other.copy)) &&
          share_elements(*operand, *other.operand))
        refuse(operand->name, ": got an array that overlaps ", other.operand->name,
               "; expected them to share no element");
    }
  }
  if (record(primitive, addresses,
             std::ranges::any_of(all, [](const Bound& bound) { return bound.copy != nullptr; })))
    return;
  primitive.run(addresses);
  for (const auto& [slot, operand, copy] : all) {
    if (copy && slot->written) copy_tensor(operand->given, operand->data, slot->desc, copy.get());
  }
}

}  // namespace stridewise::impl::arrays
