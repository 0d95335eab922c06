// The bounded cache in which the calls on arrays keep their primitives.
#pragma once

#include <array>
#include <memory>

#include "arrays/operand.hpp"

namespace stridewise::impl::arrays {

using SharedPrimitive = std::shared_ptr<const Primitive>;

/// The settings that affect planning and can change while a process runs, apart from the store of plans.
inline std::array<int, 4> planner_settings(const Cpu& cpu, convolution::Policy policy) {
  return {static_cast<int>(cpu.isa), cpu.vnni || cpu.avx_vnni, cpu.bf16, static_cast<int>(policy)};
}

/// Finds the primitive, or validates the request and makes one. Its tensors must be strided or `any`, without
/// offsets, since the key omits the rest. Pass `source` if it may have negative strides.
template <class Problem>
SharedPrimitive primitive_for(const Problem& request, const Operand* source = nullptr,
                              convolution::Policy policy = convolution::current_policy());

}  // namespace stridewise::impl::arrays
