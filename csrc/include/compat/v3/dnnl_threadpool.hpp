// oneDNN's way to run primitives on an application's threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <mutex>

#include "dnnl.hpp"

namespace dnnl {
inline namespace on_stridewise {
namespace threadpool_interop {

struct threadpool_iface {
  /// A flag: `parallel_for` may return before its tasks have.
  enum : std::uint64_t { ASYNCHRONOUS = 1 };

  threadpool_iface() = default;
  threadpool_iface(const threadpool_iface& /*other*/) {}
  threadpool_iface& operator=(const threadpool_iface& /*other*/) { return *this; }
  virtual ~threadpool_iface() = default;

  virtual int get_num_threads() const = 0;
  /// Whether the calling thread is one of the pool's. A primitive then runs on it alone.
  virtual bool get_in_parallel() const = 0;
  virtual void parallel_for(int count, const std::function<void(int, int)>& task) = 0;
  virtual std::uint64_t get_flags() const = 0;
  /// Never called, since a primitive has finished when `execute` returns.
  virtual void wait() {}

 private:
  friend stream make_stream(const engine& eng, threadpool_iface* pool);
  friend threadpool_iface* get_threadpool(const stream& strm);

  struct synchronous : stridewise::threadpool {
    explicit synchronous(threadpool_iface* pool) : owner(pool) {}

    int get_num_threads() const override { return owner->get_in_parallel() ? 1 : owner->get_num_threads(); }

    void parallel_for(int count, const std::function<void(int, int)>& task) override {
      if ((owner->get_flags() & ASYNCHRONOUS) == 0) return owner->parallel_for(count, task);
      std::mutex mutex;
      std::condition_variable ended;
      int left = count;
      const std::function<void(int, int)> counted = [&](int number, int total) {
        task(number, total);
        const std::lock_guard<std::mutex> lock(mutex);
        if (--left == 0) ended.notify_one();
      };
      owner->parallel_for(count, counted);
      std::unique_lock<std::mutex> lock(mutex);
      ended.wait(lock, [&] { return left == 0; });
    }

    threadpool_iface* owner;
  } synchronous_{this};
};

/// The pool must outlive the stream's last call. Without one, the stream uses the library's threads.
inline stream make_stream(const engine& eng, threadpool_iface* pool) {
  return pool != nullptr ? stream(eng, pool->synchronous_) : stream(eng);
}

/// Of a stream from `make_stream`, or null for one without a pool.
inline threadpool_iface* get_threadpool(const stream& strm) {
  auto* pool = static_cast<threadpool_iface::synchronous*>(strm.get_threadpool());
  return pool != nullptr ? pool->owner : nullptr;
}

}  // namespace threadpool_interop
}  // namespace on_stridewise
}  // namespace dnnl
