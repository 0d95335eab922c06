#include "base/allocation.hpp"

#include "base/error.hpp"
#include "base/platform.hpp"

namespace stridewise::impl {

void Free::operator()(std::byte* data) const { platform::release(data); }

Allocation allocate(int64_t bytes) {
  void* data = platform::allocate(bytes, bytes >= kHugePage ? kHugePage : 64);
  if (data == nullptr) raise(status::out_of_memory, concat("could not allocate ", bytes, " bytes of memory"));
  return Allocation(static_cast<std::byte*>(data));
}

bool could_ever_allocate(int64_t bytes) {
  return bytes < int64_t{1} << 30 || static_cast<uint64_t>(bytes) <= platform::memory_limit();
}

}  // namespace stridewise::impl
