// Running on the host program's OpenMP threads. They spin between loops, and would starve a second pool.
#include <bit>

#include "class.hpp"

namespace stridewise::python {
namespace {

/// While it lives, this thread's calls run on a team of `count`.
class OpenMpTeam : threadpool {
 public:
  /// The addresses of GOMP_parallel, omp_get_thread_num and omp_get_num_threads.
  OpenMpTeam(const std::vector<uintptr_t>& functions, int count)
      : start_(std::bit_cast<GompParallel>(functions.at(0))),
        own_number_(std::bit_cast<OmpQuery>(functions.at(1))),
        size_(std::bit_cast<OmpQuery>(functions.at(2))),
        count_(count),
        limit_(count),
        scope_(this) {}

 private:
  using GompParallel = void (*)(void (*body)(void*), void* data, unsigned threads, unsigned flags);
  using OmpQuery = int (*)();

  [[nodiscard]] int get_num_threads() const override { return count_; }

  void parallel_for(int count, const std::function<void(int, int)>& task) override {
    auto body = [&] {
      for (int i = own_number_(); i < count; i += size_()) task(i, count);
    };
    // Always the whole team: libgomp destroys the threads that a smaller team leaves out.
    start_([](void* own) { (*static_cast<decltype(body)*>(own))(); }, &body, count_, 0);
  }

  GompParallel start_;
  OmpQuery own_number_, size_;
  int count_;
  num_threads limit_;
  using_threadpool scope_;
};

}  // namespace

void define_openmp(const Scope& module) {
  module.function(
      "_borrow_threads",
      [](const std::vector<uintptr_t>& functions, int count) {
        return owning_capsule(new OpenMpTeam(functions, count));
      },
      "functions, count", "Runs this thread's calls on an OpenMP team for as long as the result lives.");
}

}  // namespace stridewise::python
