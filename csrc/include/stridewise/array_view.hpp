// An array in the caller's memory, as the one-line calls see it.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "memory.hpp"

namespace stridewise {

template <class T>
constexpr data_type data_type_of() {
  static_assert(
      std::is_arithmetic<T>::value && sizeof(T) <= 8 && !(std::is_unsigned<T>::value && sizeof(T) == 8),
      "name the data_type of such elements");
  return std::is_floating_point<T>::value ? (sizeof(T) == 4 ? data_type::f32 : data_type::f64)
         : sizeof(T) == 1                 ? (std::is_unsigned<T>::value ? data_type::u8 : data_type::s8)
         : sizeof(T) == 2                 ? (std::is_unsigned<T>::value ? data_type::u16 : data_type::s16)
         : sizeof(T) == 4                 ? (std::is_unsigned<T>::value ? data_type::u32 : data_type::s32)
                                          : data_type::s64;
}

/// A non-owning view, such as {pixels, {480, 640, 3}, "hwc"}. A default-constructed one means no array.
struct const_array_view {
  const_array_view() = default;
  const_array_view(const void* first, data_type element, memory::dims_out sizes, stable::letters axes = {},
                   memory::dims_out steps = {})
      : data(first), type(element), shape(std::move(sizes)), layout(axes), strides(std::move(steps)) {}
  template <class T>
  const_array_view(const T* first, memory::dims_out sizes, stable::letters axes = {},
                   memory::dims_out steps = {})
      : const_array_view(first, data_type_of<T>(), std::move(sizes), axes, std::move(steps)) {}

  explicit operator bool() const { return type != data_type::undef; }

  /// The element whose indices are all 0.
  const void* data = nullptr;
  data_type type = data_type::undef;
  memory::dims_out shape;
  /// A letter for each axis: n for the batch, c for the channels, and d, h or w for space. Per-axis
  /// options follow the order of the source's spatial axes. A result without a layout has the source's, and
  /// weights need none.
  stable::letters layout;
  /// In elements, of any sign; none means row-major.
  memory::dims_out strides;
};

/// A writable view.
struct array_view : const_array_view {
  array_view() = default;
  array_view(void* first, data_type element, memory::dims_out sizes, stable::letters axes = {},
             memory::dims_out steps = {})
      : const_array_view(first, element, std::move(sizes), axes, std::move(steps)) {}
  template <class T>
  array_view(T* first, memory::dims_out sizes, stable::letters axes = {}, memory::dims_out steps = {})
      : array_view(first, data_type_of<T>(), std::move(sizes), axes, std::move(steps)) {}
};

/// How many spatial axes it has. Raises unless its layout fits its shape.
STRIDEWISE_API int spatial_rank(const const_array_view& x);

/// A dense view without data, for a result of `shape` on the axes of `x`. It is stored in the order of `x`
/// or, if it has a `layout` of its own, row-major in that. Raises out_of_memory if the machine could never
/// hold it.
STRIDEWISE_API array_view result_like(const const_array_view& x, const memory::dims_in& shape, data_type type,
                                      stable::letters layout = {});

}  // namespace stridewise
