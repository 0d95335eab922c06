#include "base/thread_pool.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <deque>
#include <new>

#include "base/platform.hpp"

namespace stridewise::impl {
namespace {

/// Long enough to bridge the gap between calls from Python, since waking a thread takes tens of microseconds.
constexpr std::chrono::microseconds kSpinTime{200};

/// One thread, and the mailbox through which a caller hands it a task.
class alignas(64) Worker {
 public:
  explicit Worker(int number) : number_(number) {}

  /// False if the system has no thread to give.
  bool start() {
    return platform::start_thread([](void* self) { static_cast<Worker*>(self)->serve(); }, this);
  }

  void offer(const JobRef& task) {
    task_ = &task;
    announce(kOffered);
  }

  /// Withdraws the offer, or waits for the task to end.
  void recall() {
    if (!change(kOffered, kIdle)) wait_while(kWorking, kAwaited);
  }

 private:
  /// In kAsleep the worker is blocked, and in kAwaited the caller.
  enum WorkerState : int { kIdle, kAsleep, kOffered, kWorking, kAwaited };

  [[noreturn]] void serve() {
    for (;;) {
      wait_while(kIdle, kAsleep);
      if (!change(kOffered, kWorking)) continue;
      (*task_)(number_);
      announce(kIdle);
    }
  }

  bool change(int from, int to) { return state_.compare_exchange_strong(from, to); }

  void announce(WorkerState state) {
    const int previous = state_.exchange(state);
    if (previous == kAsleep || previous == kAwaited) state_.notify_all();
  }

  /// Spins for a while, then blocks in the state `blocked`.
  void wait_while(WorkerState state, WorkerState blocked) {
    constexpr int kSpinsPerClockRead = 32;
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    do {
      for (int i = 0; i < kSpinsPerClockRead; ++i) {
        if (state_.load(std::memory_order_acquire) != state) return;
        platform::relax();
      }
    } while (std::chrono::steady_clock::now() < deadline);
    if (change(state, blocked)) state_.wait(blocked);
  }

  std::atomic<int> state_{kIdle};
  const JobRef* task_ = nullptr;
  int number_;
};

/// Whoever sets `busy` owns `workers`. They are never destroyed, so calls are safe while the process exits.
constinit std::atomic<bool> busy{false};
constinit std::deque<Worker>* workers = nullptr;

/// A forked child has none of the threads, and starts new ones when it needs them.
[[gnu::constructor]] void forget_workers_after_fork() {
  platform::around_fork(nullptr, nullptr, [] {
    workers = nullptr;
    busy = false;
  });
}

/// Starts any missing workers. Returns how many are available, which is below `wanted` if threads run out.
int start_workers(int wanted) {
  try {
    if (workers == nullptr) workers = new std::deque<Worker>;
    while (std::ssize(*workers) < wanted) {
      if (workers->emplace_back(static_cast<int>(workers->size()) + 1).start()) continue;
      workers->pop_back();
      break;
    }
  } catch (const std::bad_alloc&) {
    return 0;
  }
  return std::min(wanted, static_cast<int>(workers->size()));
}

}  // namespace

void run_with_workers(int count, JobRef task) {
  if (busy.exchange(true, std::memory_order_acquire)) return task(0);
  const int available = start_workers(count - 1);
  for (int i = 0; i < available; ++i) (*workers)[i].offer(task);
  task(0);
  for (int i = 0; i < available; ++i) (*workers)[i].recall();
  busy.store(false, std::memory_order_release);
}

}  // namespace stridewise::impl
