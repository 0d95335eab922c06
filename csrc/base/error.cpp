#include "base/error.hpp"

#include "stridewise/error.hpp"

namespace stridewise::impl {

void raise(status code, const std::string& message) { throw error(code, message); }

void throw_error(status code, const char* message) { raise(code, message); }

}  // namespace stridewise::impl
