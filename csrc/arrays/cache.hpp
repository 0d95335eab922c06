// The bounded cache in which the calls on arrays keep their primitives.
#pragma once

#include <memory>

#include "arrays/operand.hpp"

namespace stridewise::impl::arrays {

using SharedPrimitive = std::shared_ptr<const Primitive>;

/// The primitive for a problem that has not been validated, whose tensors are strided or `any`, and
/// have no offsets. `source` is the problem's, if it may be flipped.
template <class Problem>
SharedPrimitive primitive_for(const Problem& request, const Operand* source = nullptr,
                              convolution::Policy policy = convolution::current_policy());

}  // namespace stridewise::impl::arrays
