#include "base/platform.hpp"

#include <algorithm>
#include <new>

#if defined(_WIN32)
#define NOMINMAX
#include <io.h>
#include <malloc.h>
#include <windows.h>
#else
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/affinity.hpp"
#endif

#if defined(__linux__)
#include <sys/sysinfo.h>
#endif

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#include <cfenv>
#endif

namespace stridewise::impl::platform {
namespace {

/// Jobs keep tens of kilobytes on the stack, and musl's threads have 128.
constexpr std::size_t kLeastStack = 1 << 20;

/// A new thread's work.
struct ThreadStart {
  void (*body)(void*);
  void* argument;
};

void run(void* start) {
  const ThreadStart own = *static_cast<ThreadStart*>(start);
  delete static_cast<ThreadStart*>(start);
  own.body(own.argument);
}

}  // namespace

#if defined(_WIN32)

void* allocate(std::size_t bytes, std::size_t alignment) {
  return _aligned_malloc(std::max<std::size_t>(bytes, 1), std::min<std::size_t>(alignment, 4096));
}

void release(void* data) { _aligned_free(data); }

uint64_t memory_limit() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  return GlobalMemoryStatusEx(&status) != 0 ? status.ullTotalPageFile : UINT64_MAX;
}

bool start_thread(void (*body)(void*), void* argument) {
  // The thread would outlive a FreeLibrary.
  HMODULE own = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | GET_MODULE_HANDLE_EX_FLAG_PIN,
                     reinterpret_cast<LPCWSTR>(&start_thread), &own);
  const auto entry = [](void* start) -> DWORD {
    run(start);
    return 0;
  };
  auto* start = new (std::nothrow) ThreadStart{body, argument};
  const HANDLE thread =
      start ? CreateThread(nullptr, kLeastStack, entry, start, STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr)
            : nullptr;
  if (thread == nullptr) return delete start, false;
  CloseHandle(thread);
  return true;
}

void around_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

std::FILE* open_file(const std::filesystem::path& path, bool to_write) {
  return _wfopen(path.c_str(), to_write ? L"wb" : L"rb");
}

bool synchronise(std::FILE* file) { return std::fflush(file) == 0 && _commit(_fileno(file)) == 0; }

#else

void* allocate(std::size_t bytes, std::size_t alignment) {
  void* data = nullptr;
  if (posix_memalign(&data, alignment, std::max<std::size_t>(bytes, 1)) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (alignment > 4096) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

void release(void* data) { std::free(data); }

uint64_t memory_limit() {
#if defined(__linux__)
  if (struct sysinfo machine{}; sysinfo(&machine) == 0)
    return (uint64_t{machine.totalram} + machine.totalswap) * machine.mem_unit;
#endif
  return UINT64_MAX;
}

bool start_thread(void (*body)(void*), void* argument) {
  const auto entry = [](void* start) -> void* {
#if defined(__linux__)
    pthread_setname_np(pthread_self(), "stridewise");
#endif
    run(start);
    return nullptr;
  };
  auto* start = new (std::nothrow) ThreadStart{body, argument};
  if (start == nullptr) return false;
  pthread_attr_t attributes;
  std::size_t stack = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stack);
  if (stack < kLeastStack) pthread_attr_setstacksize(&attributes, kLeastStack);
  // The thread inherits the mask: signals sent to the process are for the application's threads.
  sigset_t blocked, previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGPROF}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, entry, start) == 0;
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_attr_destroy(&attributes);
  if (!started) return delete start, false;
  pthread_detach(thread);
#if defined(__linux__)
  undo_openmp_binding(thread);
#endif
  return true;
}

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

std::FILE* open_file(const std::filesystem::path& path, bool to_write) {
  return std::fopen(path.c_str(), to_write ? "wb" : "rb");
}

bool synchronise(std::FILE* file) { return std::fflush(file) == 0 && fsync(fileno(file)) == 0; }

#endif

#if defined(__x86_64__)

uint64_t float_mode() { return _mm_getcsr() & ~_MM_EXCEPT_MASK; }
void set_float_mode(uint64_t mode) {
  _mm_setcsr((_mm_getcsr() & _MM_EXCEPT_MASK) | static_cast<unsigned>(mode));
}

#elif defined(__aarch64__)

uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}

void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }

#else

uint64_t float_mode() { return std::fegetround(); }
void set_float_mode(uint64_t mode) { std::fesetround(static_cast<int>(mode)); }

#endif

}  // namespace stridewise::impl::platform
