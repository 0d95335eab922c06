// What differs between platforms: memory, threads, files and the floating-point mode. CPU affinity is in
// affinity.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>

namespace stridewise::impl::platform {

/// Null if there is none. Asks for huge pages if the alignment is more than a page's.
void* allocate(std::size_t bytes, std::size_t alignment);
void release(void* data);

/// The bytes of memory and swap together, or the largest number if the system sets no limit or does not say.
uint64_t memory_limit();

/// Starts a thread that never ends and takes no signals. False if the system has none to give.
bool start_thread(void (*body)(void*), void* argument);

/// As pthread_atfork, where there is a fork.
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// As fopen, in binary.
std::FILE* open_file(const std::filesystem::path& path, bool to_write);
/// Whether what was written has reached the disk.
bool synchronise(std::FILE* file);

/// This thread's rounding, traps and treatment of subnormals, without its flags.
uint64_t float_mode();
void set_float_mode(uint64_t mode);

/// For a turn of a loop that waits for another core.
inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace stridewise::impl::platform
