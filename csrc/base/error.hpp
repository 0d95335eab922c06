// Raising stridewise::error with a message put together from parts.
#pragma once

#include <initializer_list>
#include <sstream>
#include <string>

#include "stridewise/error.hpp"

namespace stridewise::impl {

/// Inline, over an exported function, so that libstridewise_c can use this header too.
[[noreturn]] inline void raise(status code, const std::string& message) {
  throw_error(code, message.c_str());
}

/// Refers to anything that a stream can print. With its type erased, hundreds of messages share one stream's
/// code.
struct Printable {
  explicit Printable(const char* text)
      : value(text), print([](std::ostream& to, const void* own) { to << static_cast<const char*>(own); }) {}
  template <class T>
  explicit Printable(const T& part)
      : value(&part), print([](std::ostream& to, const void* own) { to << *static_cast<const T*>(own); }) {}

  const void* value;
  void (*print)(std::ostream&, const void*);
};

[[gnu::noinline]] inline std::string print_all(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  for (const Printable& part : parts) part.print(text, part.value);
  return text.str();
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  return print_all({Printable(parts)...});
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
