// Temporary memory from a per-thread stack.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/arithmetic.hpp"

namespace stridewise::impl {

/// The bytes that a thread keeps between calls, so that they do not fault their pages in again.
inline constexpr int64_t kRetainedScratch = int64_t{32} << 20;

/// Hands out uninitialised memory, aligned to 64 bytes, that lasts until this object ends.
/// Objects on one thread end in reverse order of creation, and only the newest may take.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* take_bytes(int64_t bytes);

  template <class T>
  T* take(int64_t count) {
    return reinterpret_cast<T*>(take_bytes(checked_mul(count, sizeof(T), "scratch size")));
  }

 private:
  std::size_t block_;
  int64_t used_;
};

}  // namespace stridewise::impl
