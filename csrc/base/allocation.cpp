#include "base/allocation.hpp"

#include <sys/mman.h>
#include <sys/sysinfo.h>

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

bool could_ever_allocate(int64_t bytes) {
  struct sysinfo machine{};
  return bytes < int64_t{1} << 30 || sysinfo(&machine) != 0 ||
         static_cast<uint64_t>(bytes) / machine.mem_unit <= machine.totalram + machine.totalswap;
}

}  // namespace stridewise::impl
