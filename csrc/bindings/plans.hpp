// Keeping Python alive during a search.
#pragma once

#include "class.hpp"

namespace stridewise::python {

/// For work on any thread, with or without the GIL. On the main one it now and then runs Python's signal
/// handlers and `show`, if that is not null, and throws what they raise.
tuning::watcher main_thread_watcher(py::handle show);

}  // namespace stridewise::python
