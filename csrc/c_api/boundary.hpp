// The border between C callers and the C++ API, which no exception crosses.
#pragma once

#include "base/error.hpp"
#include "stridewise/error.hpp"

// In the library that programs load, oneDNN's names have only a hidden version. A reference without a
// version, as a plugin for real oneDNN has, then passes them by. cmake/c_api.cmake has the rest.
#ifdef SW_HIDES_VERSIONS
#define SW_VERSIONED(name) asm(".symver " #name ", " #name "@STRIDEWISE_DNNL");
#else
#define SW_VERSIONED(name)
#endif

namespace stridewise::c_api {

/// Within a catch block: the exception's status. Its message becomes this thread's `stridewise_last_error()`.
status record_failure() noexcept;

/// Runs the body of an entry point.
template <class Body>
status guard(Body&& body) noexcept {
  try {
    body();
    return status::success;
  } catch (...) {
    return record_failure();
  }
}

/// The same for an entry point without a status: what `body` returns, or `fallback` if it fails.
template <class Value, class Body>
Value guard_or(Value fallback, Body&& body) noexcept {
  guard([&] { fallback = body(); });
  return fallback;
}

/// Refuses an argument. The message names it, then says what came and what was expected.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  throw error(status::invalid_arguments, impl::concat(parts...));
}

/// The same, for a sound request that the library does not serve.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void decline(const Parts&... parts) {
  throw error(status::unimplemented, impl::concat(parts...));
}

/// What an argument that may not be NULL points to.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(name, ": got NULL; expected a pointer");
  return *pointer;
}

}  // namespace stridewise::c_api
