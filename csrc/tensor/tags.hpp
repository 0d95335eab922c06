// Format tags, which spell a dense layout.
#pragma once

#include <string>

#include "tensor/desc.hpp"

namespace stridewise::impl {

/// Lays a checked shape out as the memory::format_tag with this value says.
TensorDesc tagged_desc(const TensorDesc& shape, int tag);

/// Such as "8b16a2b".
std::string spelling_of(const Blocks& blocks);

/// Such as "acdb" or "aBcd8b", or nothing for a strided tensor with gaps.
std::string spelling_of(const TensorDesc& desc);

}  // namespace stridewise::impl
