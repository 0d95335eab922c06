// Restores blobs whose checksums are repaired, and runs the small ones that are accepted.
#include <cstdlib>

#include "problems.hpp"
#include "seal.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const stridewise::engine cpu(stridewise::engine::kind::cpu, 0);
  std::vector<std::uint8_t> blob(data, data + size);
  seal(blob);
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
