// Letting other Python threads run.
#pragma once

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>

#include <exception>

namespace stridewise::python {

template <class Work>
void without_gil(const Work& work) {
  std::exception_ptr failure;
  PyThreadState* state = PyEval_SaveThread();
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // The interpreter is exiting, and wants to unwind this daemon thread, whose destructors need the GIL.
    while (true) std::this_thread::sleep_for(std::chrono::hours(1));
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stridewise::python
