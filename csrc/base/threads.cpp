#include "base/threads.hpp"

#include <algorithm>
#include <atomic>
#include <exception>
#include <new>
#include <utility>

#include "base/platform.hpp"
#include "base/scratch.hpp"
#include "base/thread_count.hpp"
#include "base/thread_pool.hpp"

namespace stridewise::impl {
namespace {

/// The least work, about ten microseconds, that repays handing it to another core.
constexpr double kCyclesPerThread = 30e3;

/// Jobs are claimed in batches once a thread has more than this many, so that tiny jobs stay cheap.
constexpr int64_t kBatchesPerThread = 64;

constinit thread_local threadpool* borrowed_pool = nullptr;
constinit thread_local bool inside_job = false;

/// One thread's work-stealing range of batches. The owner takes from the front and thieves from the back, so
/// that repeated calls keep most data in the same core's cache.
class alignas(64) BatchRange {
 public:
  static constexpr int64_t kNone = -1;

  BatchRange(int64_t begin, int64_t end) : bounds_(begin << 32 | end) {}

  int64_t take(bool from_front) {
    int64_t bounds = bounds_.load(std::memory_order_relaxed);
    for (;;) {
      const int64_t begin = bounds >> 32, end = bounds & 0xffffffff;
      if (begin == end) return kNone;
      const int64_t rest = from_front ? bounds + (int64_t{1} << 32) : bounds - 1;
      if (bounds_.compare_exchange_weak(bounds, rest, std::memory_order_relaxed)) {
        return from_front ? begin : end - 1;
      }
    }
  }

 private:
  std::atomic<int64_t> bounds_;
};

/// Where part `i` starts when `total` is cut into nearly equal parts.
int64_t start_of(int64_t i, int64_t parts, int64_t total) {
  return i * (total / parts) + i * (total % parts) / parts;
}

/// One call of `parallel_for`. Any one thread can finish it alone, so none waits for another to start.
class ParallelLoop {
 public:
  ParallelLoop(int64_t count, int threads, JobRef job)
      : job_(job),
        count_(count),
        batches_(std::min(count, threads * kBatchesPerThread)),
        threads_(threads),
        shares_(scratch_.take<BatchRange>(threads)) {
    for (int t = 0; t < threads; ++t) {
      new (shares_ + t) BatchRange(start_of(t, threads, batches_), start_of(t + 1, threads, batches_));
    }
  }

  void participate(int thread) noexcept {
    const uint64_t own_mode = platform::float_mode();
    platform::set_float_mode(mode_);
    const bool was_inside = std::exchange(inside_job, true);
    try {
      for (int i = 0; i < threads_; ++i) drain(shares_[(thread + i) % threads_], i == 0);
    } catch (...) {
      if (!failed_.exchange(true)) failure_ = std::current_exception();
    }
    inside_job = was_inside;
    platform::set_float_mode(own_mode);
  }

  void rethrow_failure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void drain(BatchRange& share, bool own) {
    while (!failed_.load(std::memory_order_relaxed)) {
      const int64_t batch = share.take(own);
      if (batch == BatchRange::kNone) return;
      const int64_t end = start_of(batch + 1, batches_, count_);
      for (int64_t i = start_of(batch, batches_, count_); i < end; ++i) job_(i);
    }
  }

  Scratch scratch_;
  JobRef job_;
  int64_t count_, batches_;
  int threads_;
  BatchRange* shares_;
  uint64_t mode_ = platform::float_mode();
  std::atomic<bool> failed_{false};
  std::exception_ptr failure_;
};

int thread_limit() {
  if (borrowed_pool == nullptr) return get_num_threads();
  const int scoped = scoped_thread_count();
  return std::clamp(borrowed_pool->get_num_threads(), 1, scoped != 0 ? scoped : kMaxThreads);
}

}  // namespace

int threads_for(double cycles) {
  const double worthwhile = cycles / kCyclesPerThread;
  if (!(worthwhile >= 2) || inside_job) return 1;
  return static_cast<int>(std::min<double>(thread_limit(), worthwhile));
}

void parallel_for(int64_t count, double cycles, JobRef job) {
  const int threads = count <= 1 ? 1 : static_cast<int>(std::min<int64_t>(threads_for(cycles), count));
  if (threads == 1) {
    for (int64_t i = 0; i < count; ++i) job(i);
    return;
  }
  ParallelLoop loop(count, threads, job);
  if (borrowed_pool != nullptr) {
    borrowed_pool->parallel_for(threads, [&](int thread, int /*count*/) { loop.participate(thread); });
  } else {
    run_with_workers(threads, [&](int64_t thread) { loop.participate(static_cast<int>(thread)); });
  }
  loop.rethrow_failure();
}

}  // namespace stridewise::impl

namespace stridewise {

using_threadpool::using_threadpool(threadpool* pool) : previous_(std::exchange(impl::borrowed_pool, pool)) {}

using_threadpool::~using_threadpool() { impl::borrowed_pool = previous_; }

}  // namespace stridewise
