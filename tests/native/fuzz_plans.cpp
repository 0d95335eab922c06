// Loads files of plans whose checksums are repaired. One that is refused adds nothing, and any other survives
// saving.
#include <cstdlib>
#include <stridewise/stridewise.hpp>

#include "seal.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  std::vector<std::uint8_t> file(data, data + size);
  constexpr std::size_t kHeader = 8, kRecordHeader = 5;
  for (std::size_t at = kHeader; at + kRecordHeader <= size;) {
    std::uint32_t length = 0;
    std::memcpy(&length, &file[at + 1], 4);
    if (file[at] == 1 && length <= size - at - kRecordHeader)
      seal(std::span(file).subspan(at + kRecordHeader, length));
    at += kRecordHeader + length;
  }
  seal(file);
  stridewise::forget_plans();
  try {
    stridewise::import_plans(file);
  } catch (const stridewise::error&) {
    if (!stridewise::stored_plans().empty()) std::abort();
    return 0;
  }
  const std::vector<std::uint8_t> saved = stridewise::export_plans();
  stridewise::import_plans(saved);
  if (stridewise::export_plans() != saved) std::abort();
  return 0;
}
