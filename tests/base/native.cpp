// Checks of the pool and of scratch memory that Python cannot reach. The argument names one.

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <thread>
#include <vector>

#include "base/scratch.hpp"
#include "base/threads.hpp"
#include "stridewise/error.hpp"

#define CHECK(condition) ((condition) ? void() : fail(__LINE__, #condition))

namespace {

using namespace stridewise;
using namespace stridewise::impl;

constexpr double kMuchWork = 1e9;

void fail(int line, const char* condition) {
  std::fprintf(stderr, "line %d: %s\n", line, condition);
  std::_Exit(1);
}

void check_each_runs_once(int64_t count) {
  std::vector<int> runs(count);
  parallel_for(count, kMuchWork, [&](int64_t job) { ++runs[job]; });
  CHECK(std::ranges::count(runs, 1) == count);
}

/// Runs `body` on as many different threads, by making each job wait for the others.
template <class Body>
void on_threads(int count, const Body& body) {
  const num_threads limit(count);
  std::atomic<int> arrived{0};
  parallel_for(count, kMuchWork, [&](int64_t job) {
    ++arrived;
    while (arrived < count) std::this_thread::yield();
    body(job);
  });
}

void every_job_runs_once() {
  for (const int threads : {1, 2, 3, 7}) {
    const num_threads limit(threads);
    for (int count = 0; count < 600; ++count) check_each_runs_once(count);
    check_each_runs_once(100'003);
  }
}

void sleeping_workers_wake() {
  for (int pause = 0; pause < 600; pause += 20) {
    on_threads(3, [&](int64_t job) { std::this_thread::sleep_for(std::chrono::microseconds(pause * job)); });
    std::this_thread::sleep_for(std::chrono::microseconds(pause));
  }
}

void callers_may_overlap() {
  set_num_threads(3);
  std::vector<std::jthread> callers;
  for (int i = 0; i < 4; ++i) {
    callers.emplace_back([] {
      for (int count = 0; count < 500; ++count) check_each_runs_once(count);
    });
  }
}

void small_and_nested_loops_stay_on_their_thread() {
  const auto check_inline = [](double cycles) {
    CHECK(threads_for(cycles) == 1);
    const auto caller = std::this_thread::get_id();
    parallel_for(1000, cycles, [&](int64_t) { CHECK(std::this_thread::get_id() == caller); });
  };
  set_num_threads(4);
  CHECK(threads_for(kMuchWork) == 4);
  check_inline(50e3);
  on_threads(2, [&](int64_t) { check_inline(kMuchWork); });
}

void exceptions_reach_the_caller() {
  for (const int thrower : {0, 1, 2}) {
    std::string message;
    try {
      on_threads(3, [&](int64_t job) {
        if (job == thrower) throw std::runtime_error("thrown");
      });
    } catch (const std::runtime_error& failure) {
      message = failure.what();
    }
    CHECK(message == "thrown");
  }
}

void workers_take_the_callers_rounding_mode() {
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    on_threads(3, [&](int64_t) {
      const volatile float tiny = 1e-20F;
      CHECK((1 + tiny > 1) == (mode == FE_UPWARD));
    });
    CHECK(std::fegetround() == mode);
  }
}

void a_borrowed_pool_is_used_in_its_scope() {
  struct Pool : threadpool {
    int tasks = 0;
    [[nodiscard]] int get_num_threads() const override { return 5; }
    void parallel_for(int count, const std::function<void(int, int)>& task) override {
      tasks += count;
      std::vector<std::jthread> threads;
      for (int i = 0; i < count; ++i) threads.emplace_back(task, i, count);
    }
  } pool;
  {
    const using_threadpool scope(&pool);
    check_each_runs_once(1000);
  }
  check_each_runs_once(1000);
  CHECK(pool.tasks == 5);
}

void fill_nested_scratch(int depth) {
  Scratch scratch;
  const int64_t bytes = (int64_t{1} << (depth * 7 % 23)) + depth;
  std::byte* data = scratch.take_bytes(bytes);
  CHECK(reinterpret_cast<std::uintptr_t>(data) % 64 == 0);
  CHECK(std::count(data, data + bytes, std::byte{0xff}) == bytes);
  std::memset(data, depth, bytes);
  if (depth > 0) fill_nested_scratch(depth - 1);
  std::memset(scratch.take_bytes(bytes), 0xee, bytes);
  CHECK(std::count(data, data + bytes, static_cast<std::byte>(depth)) == bytes);
}

void scratch_is_aligned_poisoned_and_disjoint() {
  for (const int depth : {3, 23, 11}) fill_nested_scratch(depth);
}

void scratch_survives_a_failed_allocation() {
  Scratch scratch;
  int* kept = scratch.take<int>(1);
  *kept = 7;
  status code = status::success;
  try {
    scratch.take_bytes(int64_t{1} << 55);
  } catch (const error& failure) {
    code = failure.status;
  }
  CHECK(code == status::out_of_memory);
  fill_nested_scratch(5);
  CHECK(*kept == 7);
}

}  // namespace

#define NAMED(check) {#check, check}

int main(int /*count*/, char** arguments) {
  const std::map<std::string, void (*)()> checks{NAMED(every_job_runs_once),
                                                 NAMED(sleeping_workers_wake),
                                                 NAMED(callers_may_overlap),
                                                 NAMED(small_and_nested_loops_stay_on_their_thread),
                                                 NAMED(exceptions_reach_the_caller),
                                                 NAMED(workers_take_the_callers_rounding_mode),
                                                 NAMED(a_borrowed_pool_is_used_in_its_scope),
                                                 NAMED(scratch_is_aligned_poisoned_and_disjoint),
                                                 NAMED(scratch_survives_a_failed_allocation)};
  checks.at(arguments[1])();
}
