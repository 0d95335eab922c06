// Aligned memory from the heap.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace stridewise::impl {

inline constexpr int64_t kHugePage = int64_t{2} << 20;

struct Free {
  void operator()(std::byte* data) const;
};

using Allocation = std::unique_ptr<std::byte, Free>;

/// Uninitialised, aligned to 64 bytes, and in huge pages if it can fill one. Raises out_of_memory.
Allocation allocate(int64_t bytes);

/// Whether memory and swap together are that large. Trying would not tell, on a system that overcommits.
bool could_ever_allocate(int64_t bytes);

}  // namespace stridewise::impl
