// Spreading independent jobs over threads.
#pragma once

#include <cstdint>

#include "stridewise/runtime.hpp"

namespace stridewise::impl {

/// A borrowed callable that takes a job's number.
class JobRef {
 public:
  template <class F>
  JobRef(const F& function)  // NOLINT(google-explicit-constructor)
      : function_(&function), call_([](const void* f, int64_t job) { (*static_cast<const F*>(f))(job); }) {}
  void operator()(int64_t job) const { call_(function_, job); }

 private:
  const void* function_;
  void (*call_)(const void*, int64_t);
};

/// How many threads `parallel_for` would use from this thread for work of about `cycles` in all.
int threads_for(double cycles);

/// Runs jobs 0 to count - 1, each once, and returns when all have ended. A thread takes neighbouring jobs
/// where it can. Every job runs in the caller's floating-point mode. The first exception is rethrown here.
void parallel_for(int64_t count, double cycles, JobRef job);

}  // namespace stridewise::impl
