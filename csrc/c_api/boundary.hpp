// The border between C callers and the C++ API, which no exception crosses.
#pragma once

#include "base/error.hpp"

// In the library that programs load, oneDNN's names have only a hidden version. An unversioned reference,
// such as one from a plugin built for real oneDNN, then does not bind to them. cmake/c_api.cmake has the
// rest.
#ifdef SW_HIDES_VERSIONS
#define SW_VERSIONED(name) asm(".symver " #name ", " #name "@STRIDEWISE_DNNL");
#else
#define SW_VERSIONED(name)
#endif

namespace stridewise::c_api {

using impl::decline;
using impl::refuse;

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

/// The same for an entry point that returns 0, or -1 on failure.
template <class Body>
int guard_as_int(Body&& body) noexcept {
  return guard(body) == status::success ? 0 : -1;
}

/// What an argument that may not be NULL points to.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) refuse(name, ": got NULL; expected a pointer");
  return *pointer;
}

}  // namespace stridewise::c_api
