// What messages call things.
#pragma once

#include <initializer_list>
#include <span>
#include <string>

#include "base/isa.hpp"
#include "tensor/desc.hpp"

namespace stridewise::impl {

/// For an enumeration that counts from 0.
std::string name_among(int value, std::initializer_list<const char*> names);

// The enumerator's name or, for a value that has none, its number.
std::string name_of(data_type value);
std::string name_of(algorithm value);
std::string name_of(prop_kind value);
std::string name_of(primitive_kind value);
std::string name_of(coordinate_mode value);
std::string name_of(rounding_mode value);
std::string name_of(edge_mode value);
std::string name_of(match_mode value);
std::string name_of(padding_mode value);
std::string name_of(Isa value);

/// Such as "[1, 3, 240, 320]".
std::string describe(std::span<const int64_t> numbers);

/// Such as "f32 [1, 3, 240, 320] acdb", with strides in place of the tag when there are gaps.
std::string describe(const TensorDesc& desc);

}  // namespace stridewise::impl
