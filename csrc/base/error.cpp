#include "base/error.hpp"

namespace stridewise::impl {

void throw_error(status code, const char* message) { throw error(code, message); }

}  // namespace stridewise::impl

const char* stridewise::error::what() const noexcept { return message; }
