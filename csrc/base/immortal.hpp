// Process-wide singletons.
#pragma once

#include "base/platform.hpp"

namespace stridewise::impl {

/// The one T. It is never destroyed, so that calls work in static destructors too, and its `mutex` is free
/// in a forked child.
template <class T>
T& immortal() {
  static T* const only = [] {
    const auto unlock = [] { immortal<T>().mutex.unlock(); };
    platform::around_fork([] { immortal<T>().mutex.lock(); }, unlock, unlock);
    return new T;
  }();
  return *only;
}

}  // namespace stridewise::impl
