#include "c_api/boundary.hpp"

#include <cstdio>
#include <new>

#include "stridewise/last_error.h"

namespace stridewise::c_api {
namespace {

// Of a fixed size, so that running out of memory can be reported too.
thread_local char last_message[1024];

status record(status code, const char* message) {
  std::snprintf(last_message, sizeof last_message, "%s", message);
  return code;
}

}  // namespace

status record_failure() noexcept {
  try {
    throw;
  } catch (const error& failure) {
    return record(failure.status, failure.message);
  } catch (const std::bad_alloc&) {
    return record(status::out_of_memory, "out of memory");
  } catch (const std::exception& failure) {
    return record(status::runtime_error, failure.what());
  } catch (...) {
    return record(status::runtime_error, "an exception of an unknown type");
  }
}

}  // namespace stridewise::c_api

const char* stridewise_last_error() { return stridewise::c_api::last_message; }
