// Where the number of threads comes from.
#pragma once

namespace stridewise::impl {

inline constexpr int kMaxThreads = 1024;

/// The count of this thread's innermost `num_threads`, or 0.
int scoped_thread_count();

}  // namespace stridewise::impl
