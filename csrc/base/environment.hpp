// Environment variables.
#pragma once

#include <cstdlib>
#include <string_view>

namespace stridewise::impl {

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace stridewise::impl
