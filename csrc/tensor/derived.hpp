// Other descriptors of a tensor's memory. Each takes a checked descriptor, and raises if there is no answer.
#pragma once

#include <span>

#include "tensor/desc.hpp"

namespace stridewise::impl {

/// A checked descriptor whose layout is `any`; absent if there are no sizes.
TensorDesc shape_of(std::span<const int64_t> sizes, data_type type);

TensorDesc part_of(const TensorDesc& whole, std::span<const int64_t> sizes, std::span<const int64_t> offsets);

/// The same elements in the same row-major order.
TensorDesc reshaped(const TensorDesc& desc, std::span<const int64_t> sizes);

/// Axis i becomes axis permutation[i].
TensorDesc permuted(const TensorDesc& desc, std::span<const int> permutation);

/// Undoes a reshape that joined the groups of packed weights with their outputs.
TensorDesc with_groups_apart(TensorDesc packed);

}  // namespace stridewise::impl
