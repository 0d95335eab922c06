// Handling Ctrl-C and showing progress while tuning.
#pragma once

#include "class.hpp"

namespace stridewise::python {

/// A callback for any thread, with or without the GIL. On the main thread it periodically runs Python's
/// signal handlers and `show`, which may be null, and throws what they raise.
tuning::watcher main_thread_watcher(py::handle show);

}  // namespace stridewise::python
