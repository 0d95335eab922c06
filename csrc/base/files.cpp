#include "base/files.hpp"

#include <cerrno>
#include <cstdio>
#include <memory>
#include <random>

#include "base/error.hpp"
#include "base/platform.hpp"

namespace stridewise::impl {
namespace {

namespace fs = std::filesystem;

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using File = std::unique_ptr<std::FILE, Close>;

std::error_code last_failure() { return {errno, std::generic_category()}; }

[[noreturn]] void fail(const char* verb, const fs::path& path, const std::string& reason) {
  raise(status::runtime_error, concat("cannot ", verb, " ", path.string(), ": ", reason));
}

}  // namespace

std::vector<std::uint8_t> read_file(const fs::path& path, std::size_t most) {
  constexpr std::size_t kStep = 1 << 16;
  const File file(platform::open_file(path, false));
  std::vector<std::uint8_t> contents;
  for (std::size_t size = 0; file && size == contents.size() && size < most; size += kStep) {
    contents.resize(std::min(size + kStep, most));
    contents.resize(size + std::fread(&contents[size], 1, contents.size() - size, file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) fail("read", path, last_failure().message());
  return contents;
}

void replace_file(const fs::path& path, std::span<const std::uint8_t> contents) {
  std::error_code failure, ignored;
  // Renaming would replace a link itself, or a device.
  fs::path target = fs::weakly_canonical(path, failure);
  while (!failure && fs::is_symlink(target, ignored))  // It dangles.
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target, ignored), failure);
  if (failure) fail("write", path, failure.message());
  const fs::file_status old = fs::status(target, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) fail("write", path, "it is not a regular file");
  const fs::path draft = target.parent_path() / ("." + unique_name());
  File file(platform::open_file(draft, true));
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      !platform::synchronise(file.get())) {
    failure = last_failure();
  }
  file.reset();
  if (!failure && fs::exists(old)) fs::permissions(draft, old.permissions(), ignored);
  if (!failure) fs::rename(draft, target, failure);
  if (!failure) return;
  fs::remove(draft, ignored);
  fail("write", path, failure.message());
}

std::string unique_name() {
  std::random_device random;
  return concat(&std::hex, random(), random(), random());
}

}  // namespace stridewise::impl
