// Walking and comparing structures that list their `fields`.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <type_traits>
#include <vector>

#include "tensor/desc.hpp"

namespace stridewise::impl {

template <class T>
concept Structure = requires(T& value, void (*visit)(...)) { T::fields(value, visit); };

template <class T>
concept GrowableList = requires(T& list) { list.emplace_back(); };

/// A list that is stored and described as one value.
template <class T>
concept NumberList = std::is_same_v<T, std::vector<double>>;

/// Calls visit(tag, name, a's field, b's field) for each field.
template <Structure T, class Visit>
void pair_fields(const T& a, const T& b, Visit&& visit) {
  T::fields(a, [&]<class Field>(int tag, const char* name, const Field& field) {
    const auto offset = reinterpret_cast<const std::byte*>(&field) - reinterpret_cast<const std::byte*>(&a);
    visit(tag, name, field, *reinterpret_cast<const Field*>(reinterpret_cast<const std::byte*>(&b) + offset));
  });
}

/// Numbers are compared by their bits, so a NaN is the same as itself.
template <class T>
bool same(const T& a, const T& b) {
  if constexpr (Structure<T>) {
    bool result = true;
    pair_fields(a, b, [&](int, const char*, const auto& x, const auto& y) { result = result && same(x, y); });
    return result;
  } else if constexpr (GrowableList<T>) {
    return std::ranges::equal(a, b, same<typename T::value_type>);
  } else {
    return std::memcmp(&a, &b, sizeof(T)) == 0;  // NOLINT(bugprone-suspicious-memory-comparison)
  }
}

}  // namespace stridewise::impl
