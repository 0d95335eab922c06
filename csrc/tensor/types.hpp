// Facts about element types.
#pragma once

#include <cstdint>

#include "stridewise/types.hpp"

namespace stridewise::impl {

/// The two 16-bit floating-point types, as stored.
enum class Half : std::uint16_t {};
enum class BFloat : std::uint16_t {};

/// 0 for `undef` and for numbers that name no type.
constexpr int size_of(data_type type) {
  switch (type) {
    case data_type::s8:
    case data_type::u8: return 1;
    case data_type::f16:
    case data_type::bf16:
    case data_type::s16:
    case data_type::u16: return 2;
    case data_type::f32:
    case data_type::s32:
    case data_type::u32: return 4;
    case data_type::f64:
    case data_type::s64: return 8;
    default: return 0;
  }
}

constexpr bool is_float(data_type type) {
  return type == data_type::f32 || type == data_type::f64 || type == data_type::f16 ||
         type == data_type::bf16;
}

/// Whether some values of the type would change in f32.
constexpr bool needs_f64(data_type type) {
  return type == data_type::f64 || type == data_type::s32 || type == data_type::u32 || type == data_type::s64;
}

}  // namespace stridewise::impl
