#include "api/staging.hpp"

#include <utility>

#include "convolution/packing.hpp"
#include "reorder/operation.hpp"
#include "tensor/blocks.hpp"
#include "tensor/copy.hpp"
#include "tensor/derived.hpp"
#include "tensor/names.hpp"

namespace stridewise::impl {
namespace {

void run_move(const Operation& move, void* dst, void* src) { move.run({.src = src, .dst = dst}); }

}  // namespace

void check_packing(const TensorDesc& desc) {
  if (desc.format == Format::packed && !convolution::is_sound_packing(with_groups_apart(desc))) {
    refuse("weights: got ", describe(desc), "; expected a packing that a primitive descriptor chose");
  }
}

bool can_move(const TensorDesc& dst, const TensorDesc& src) {
  if (dst.has_other_blocks() || src.has_other_blocks()) return false;
  if (dst.format != Format::packed && src.format != Format::packed) return true;
  return dst.format != src.format && dst.type == src.type && !dst.blocked() && !src.blocked();
}

std::unique_ptr<Operation> make_move(Isa isa, TensorDesc dst, TensorDesc src) {
  dst.offset = src.offset = 0;
  if (dst.has_other_blocks())
    return operation_from([=](const Arguments& a) { copy_into_blocks(isa, dst, a.dst, a.src); });
  if (src.has_other_blocks())
    return operation_from([=](const Arguments& a) { copy_from_blocks(isa, a.dst, src, a.src); });
  if (dst.packing.joined_groups != 0) dst = with_groups_apart(dst), src = reshaped(src, dst.sizes());
  if (src.packing.joined_groups != 0) src = with_groups_apart(src), dst = reshaped(dst, src.sizes());
  if (dst.format == Format::packed) {
    return operation_from(
        [=](const Arguments& a) { convolution::pack_weights(isa, dst, a.dst, src, a.src); });
  }
  if (src.format == Format::packed) {
    return operation_from(
        [=](const Arguments& a) { convolution::unpack_weights(isa, dst, a.dst, src, a.src); });
  }
  return reorder::make_operation({src, dst, {}}, {isa});
}

std::unique_ptr<Operation> staged(std::unique_ptr<Operation> inner, std::vector<StagedArgument> stages) {
  if (stages.empty()) return inner;
  return operation_from([inner = std::move(inner), stages = std::move(stages)](Arguments outer) {
    Scratch scratch;
    Arguments arguments = outer;
    for (const StagedArgument& stage : stages) {
      stage.place.in(arguments) = scratch.take_bytes(stage.bytes);
      if (stage.load) run_move(*stage.load, stage.place.in(arguments), stage.place.in(outer));
    }
    inner->run(arguments);
    for (const StagedArgument& stage : stages) {
      if (stage.store) run_move(*stage.store, stage.place.in(outer), stage.place.in(arguments));
    }
  });
}

std::unique_ptr<Operation> make_clear(Isa isa, std::vector<Slot> slots) {
  std::erase_if(slots, [](const Slot& slot) { return !slot.written || is_empty(slot.desc); });
  return operation_from([isa, slots = std::move(slots)](Arguments arguments) {
    for (const Slot& slot : slots) fill(isa, slot.desc, slot.place.in(arguments), nullptr);
  });
}

void fill(Isa isa, const TensorDesc& desc, void* dst, const void* src) {
  static constexpr int64_t kZero = 0;
  const int64_t moves = src != nullptr ? 1 : 0;
  std::array<CopyAxis, kMaxRank + 1> axes{};
  for (int axis = 0; axis < desc.rank; ++axis) {
    axes[axis] = {desc.steps(axis), desc.strides[axis], moves * desc.strides[axis]};
  }
  axes[desc.rank] = {desc.block_elements(), 1, moves};
  copy(isa, dst, desc.type, src != nullptr ? src : &kZero, desc.type, std::span(axes).first(desc.rank + 1));
}

}  // namespace stridewise::impl
