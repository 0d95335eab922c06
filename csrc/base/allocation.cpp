#include "base/allocation.hpp"

#include <sys/mman.h>

#include "base/error.hpp"

namespace stridewise::impl {

Allocation allocate(int64_t bytes) {
  const bool huge = bytes >= kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePage : 64, bytes) != 0) {
    raise(status::out_of_memory, concat("could not allocate ", bytes, " bytes of memory"));
  }
#ifdef MADV_HUGEPAGE
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return Allocation(static_cast<std::byte*>(data));
}

}  // namespace stridewise::impl
