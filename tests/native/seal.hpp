// Repairs checksums, so that a fuzzer's inputs get past them.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>

inline void seal(std::span<std::uint8_t> bytes) {
  if (bytes.size() < 4) return;
  std::uint32_t crc = ~0U;
  for (const std::uint8_t byte : bytes.first(bytes.size() - 4)) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ (crc & 1) * 0xedb88320;
  }
  crc = ~crc;
  std::memcpy(bytes.last(4).data(), &crc, 4);
}
