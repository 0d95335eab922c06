// A sound problem may need tables of gigabytes. Here that fails as it would on a small machine, where
// AddressSanitizer's own operator new would end the process.
#include <cstdlib>
#include <new>

void* operator new(std::size_t size) {
  void* block = size <= 64 << 20 ? std::malloc(size) : nullptr;
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
