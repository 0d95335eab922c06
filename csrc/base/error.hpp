// Raising stridewise::error with a message put together from parts.
#pragma once

#include <sstream>
#include <string>

#include "stridewise/error.hpp"

namespace stridewise::impl {

/// Inline, over an exported function, so that libstridewise_c can use this header too.
[[noreturn]] inline void raise(status code, const std::string& message) {
  throw_error(code, message.c_str());
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Refuses an argument. The message names it, then says what came and what was expected.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  raise(status::invalid_arguments, concat(parts...));
}

/// The same, for a valid request that is not implemented. A caller may then fall back to another library.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void decline(const Parts&... parts) {
  raise(status::unimplemented, concat(parts...));
}

}  // namespace stridewise::impl
