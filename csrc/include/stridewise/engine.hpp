// Where primitives run.
#pragma once

#include <cstddef>

#include "handle.hpp"
#include "runtime.hpp"

namespace stridewise {

/// There is one CPU engine, so all engines that are not empty are equal.
struct STRIDEWISE_API engine : handle<engine_t> {
  enum class kind { any = 0, cpu = 1, gpu = 2 };

  using handle::handle;
  engine() = default;
  engine(kind engine_kind, std::size_t index);

  static std::size_t get_count(kind engine_kind);
  [[nodiscard]] kind get_kind() const;
};

/// Execution is synchronous: a primitive has finished when `execute` returns.
struct STRIDEWISE_API stream : handle<stream_t> {
  enum class flags : unsigned { in_order = 1, out_of_order = 2, default_flags = in_order };

  using handle::handle;
  stream() = default;
  explicit stream(const engine& eng, flags stream_flags = flags::default_flags);
  /// Runs primitives on the application's threads. The pool must outlive the stream's last call.
  stream(const engine& eng, threadpool& pool);

  [[nodiscard]] engine get_engine() const;
  /// Null when the stream uses the library's threads.
  [[nodiscard]] threadpool* get_threadpool() const;
  stream& wait();
};

/// At level 1 or above, each plan and call is logged to standard error. Replaces STRIDEWISE_VERBOSE.
STRIDEWISE_API status set_verbose(int level);

}  // namespace stridewise
