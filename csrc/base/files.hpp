// Reading and writing whole files. Failures raise runtime_error with the path and the system's reason.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

namespace stridewise::impl {

/// The first `most` bytes, or all if there are fewer.
std::vector<std::uint8_t> read_file(const std::filesystem::path& path, std::size_t most);

/// Readers see the old contents or the new, and a failure leaves the old.
void replace_file(const std::filesystem::path& path, std::span<const std::uint8_t> contents);

/// A random file name, which no other process or thread will choose.
std::string unique_name();

}  // namespace stridewise::impl
