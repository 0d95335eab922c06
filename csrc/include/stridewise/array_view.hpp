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
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8 && !(std::is_unsigned_v<T> && sizeof(T) == 8),
                "name the data_type of such elements");
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? data_type::f32 : data_type::f64;
  if (std::is_unsigned_v<T>)
    return sizeof(T) == 1 ? data_type::u8 : sizeof(T) == 2 ? data_type::u16 : data_type::u32;
  return sizeof(T) == 1   ? data_type::s8
         : sizeof(T) == 2 ? data_type::s16
         : sizeof(T) == 4 ? data_type::s32
                          : data_type::s64;
}

/// It owns nothing: {pixels, {480, 640, 3}, "hwc"}. One that is made by default stands for no array.
struct const_array_view {
  const_array_view() = default;
  const_array_view(const void* first, data_type element, memory::dims sizes, std::string letters = {},
                   memory::dims steps = {})
      : data(first),
        type(element),
        shape(std::move(sizes)),
        layout(std::move(letters)),
        strides(std::move(steps)) {}
  template <class T>
  const_array_view(const T* first, memory::dims sizes, std::string letters = {}, memory::dims steps = {})
      : const_array_view(first, data_type_of<T>(), std::move(sizes), std::move(letters), std::move(steps)) {}

  explicit operator bool() const { return type != data_type::undef; }

  /// The element whose indices are all 0.
  const void* data = nullptr;
  data_type type = data_type::undef;
  memory::dims shape;
  /// A letter for each axis: n for the batch, c for the channels, and d, h or w for space. Options that come
  /// once per spatial axis follow the order of those in the source. A result without letters has the
  /// source's, and weights need none.
  std::string layout;
  /// In elements, of any sign; none means row-major.
  memory::dims strides;
};

/// One that may be written.
struct array_view : const_array_view {
  array_view() = default;
  array_view(void* first, data_type element, memory::dims sizes, std::string letters = {},
             memory::dims steps = {})
      : const_array_view(first, element, std::move(sizes), std::move(letters), std::move(steps)) {}
  template <class T>
  array_view(T* first, memory::dims sizes, std::string letters = {}, memory::dims steps = {})
      : array_view(first, data_type_of<T>(), std::move(sizes), std::move(letters), std::move(steps)) {}
};

/// How many spatial axes it has. Raises unless its layout fits its shape.
STRIDEWISE_API int spatial_rank(const const_array_view& x);

/// A dense view without data, for a result of `shape` on the axes of `x`. It is stored in the order of `x`
/// or, if it has a `layout` of its own, row-major in that. Raises out_of_memory if the machine could never
/// hold it.
STRIDEWISE_API array_view result_like(const const_array_view& x, const memory::dims& shape, data_type type,
                                      const std::string& layout = {});

}  // namespace stridewise
