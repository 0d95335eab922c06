// The library's own worker threads.
#pragma once

#include "base/threads.hpp"

namespace stridewise::impl {

/// Calls task(0) here, and offers task(1) to task(count - 1) to a worker each. An offer that has not been
/// taken up when task(0) returns is withdrawn, and none is made while another thread has the workers, so
/// task(0) must be able to do everything. Returns when all that began have ended. Tasks must not throw.
void run_with_workers(int count, JobRef task);

}  // namespace stridewise::impl
