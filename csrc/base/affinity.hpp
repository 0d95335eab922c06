// The CPUs that our threads may run on.
#pragma once

#if defined(__linux__)
#include <pthread.h>
#endif

namespace stridewise::impl {

/// How many CPUs the calling thread's affinity allows, or allowed before GNU OpenMP bound it to one place.
int allowed_cpu_count();

#if defined(__linux__)
/// Gives those CPUs to a thread that the calling one has started, and that inherited any such binding.
void undo_openmp_binding(pthread_t thread);
#endif

}  // namespace stridewise::impl
