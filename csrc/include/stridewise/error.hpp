// The exception that failures raise. A failed allocation raises it as out_of_memory, or std::bad_alloc.
#pragma once

#include <exception>
#include <memory>
#include <string>
#include <utility>

#include "stable.hpp"
#include "types.hpp"

namespace stridewise {

namespace impl {

/// Throws an `error`. These headers themselves compile without exceptions.
[[noreturn]] STRIDEWISE_API void throw_error(status code, const char* message);

}  // namespace impl

struct STRIDEWISE_API error : std::exception {
 private:
  std::shared_ptr<const std::string> text_;

 public:
  stridewise::status status;
  /// Lasts as long as this error or a copy of it.
  const char* message;

  error(stridewise::status code, std::string text)
      : text_(std::make_shared<const std::string>(std::move(text))), status(code), message(text_->c_str()) {}

  /// Out of line, so that the library has the only type_info, which libc++ compares by address.
  [[nodiscard]] const char* what() const noexcept override;

  /// Throws unless `code` is success.
  static void wrap_c_api(stridewise::status code, const char* text) {
    if (code != stridewise::status::success) impl::throw_error(code, text);
  }
};

/// The enumerator's name, such as "invalid_arguments".
STRIDEWISE_API const char* status_name(status code);

}  // namespace stridewise
