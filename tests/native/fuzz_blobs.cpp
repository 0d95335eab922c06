// Restores blobs whose checksums are repaired, and runs the small ones that are accepted.
#include <cstdlib>
#include <cstring>

#include "problems.hpp"

namespace {

std::uint32_t crc32(std::span<const std::uint8_t> bytes) {
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
  }
  return ~crc;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const stridewise::engine cpu(stridewise::engine::kind::cpu, 0);
  std::vector<std::uint8_t> blob(data, data + size);
  if (size >= 4) {
    const std::uint32_t checksum = crc32({data, size - 4});
    std::memcpy(&blob[size - 4], &checksum, 4);
  }
  stridewise::primitive restored;
  try {
    restored = stridewise::primitive::from_cache_blob(cpu, blob);
  } catch (const stridewise::error&) {
    return 0;
  } catch (const std::bad_alloc&) {
    return 0;
  }
  const std::vector<std::uint8_t> again = restored.get_cache_blob();
  if (stridewise::primitive::from_cache_blob(cpu, again).get_cache_blob() != again) std::abort();
  if (is_small(restored.get_primitive_desc())) run(restored);
  return 0;
}
