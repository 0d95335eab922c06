#include "api/serialise.hpp"

#include <array>

#include "base/error.hpp"

namespace stridewise::impl::serialise {
namespace {

constexpr std::uint64_t kFormatVersion = 1;
/// The size of the magic, the version, a record's length and the checksum.
constexpr int kWord = 4;

/// CRC-32, as in zlib.
std::uint32_t checksum(std::span<const std::uint8_t> bytes) {
  static constexpr auto kRemainders = [] {
    std::array<std::uint32_t, 256> table{};
    for (std::uint32_t i = 0; i < table.size(); ++i) {
      table[i] = i;
      for (int bit = 0; bit < 8; ++bit) table[i] = (table[i] >> 1) ^ (table[i] % 2 * 0xedb88320);
    }
    return table;
  }();
  std::uint32_t sum = ~0U;
  for (const std::uint8_t byte : bytes) sum = (sum >> 8) ^ kRemainders[(sum ^ byte) & 0xff];
  return ~sum;
}

}  // namespace

RecordWriter::RecordWriter(const Envelope& envelope) {
  bytes_.reserve(1024);
  bytes_.assign(envelope.magic.begin(), envelope.magic.end());
  put(kFormatVersion, kWord);
}

void RecordWriter::put(std::uint64_t value, int bytes) {
  for (int i = 0; i < bytes; ++i) bytes_.push_back(static_cast<std::uint8_t>(value >> 8 * i));
}

std::size_t RecordWriter::open(int tag) {
  put(tag, 1);
  put(0, kWord);
  return bytes_.size();
}

void RecordWriter::close(std::size_t start) {
  const std::size_t length = bytes_.size() - start;
  for (int i = 0; i < kWord; ++i) bytes_[start - kWord + i] = static_cast<std::uint8_t>(length >> 8 * i);
}

ByteVector RecordWriter::seal() {
  put(checksum(bytes_), kWord);
  return std::move(bytes_);
}

RecordReader::RecordReader(const Envelope& envelope, std::span<const std::uint8_t> bytes)
    : name_(envelope.name) {
  if (bytes.size() < std::size_t{3} * kWord || bytes.size() > envelope.most_bytes) {
    refuse(name_, ": got ", bytes.size(), " bytes; expected ", 3 * kWord, " to ", envelope.most_bytes);
  }
  if (!std::ranges::equal(bytes.first(kWord), envelope.magic)) {
    refuse(name_, ": got other data; expected it to start with \"", envelope.magic, "\"");
  }
  const auto covered = bytes.first(bytes.size() - kWord);
  rest_ = covered.subspan(kWord);
  if (const std::uint64_t version = take(kWord); version != kFormatVersion) {
    refuse(name_, ": got format version ", version, "; expected ", kFormatVersion,
           ". It is damaged, or from a newer release");
  }
  if (RecordReader(name_, bytes.last(kWord)).take(kWord) != checksum(covered)) {
    refuse(name_,
           ": got a wrong checksum; expected the bytes as they were made, neither truncated nor altered");
  }
}

std::optional<RecordReader> RecordReader::next(int tag) {
  if (rest_.empty() || rest_.front() != tag) return std::nullopt;
  take(1);
  const std::uint64_t length = take(kWord);
  if (length > rest_.size()) fail("a record that is cut short");
  const RecordReader contents(name_, rest_.first(length));
  rest_ = rest_.subspan(length);
  return contents;
}

void RecordReader::finish() const {
  if (!rest_.empty()) fail("an unknown field");
}

void RecordReader::fail(const char* found) const {
  refuse(name_, ": got ", found,
         "; expected what this release writes. It is malformed, or from a newer release");
}

std::uint64_t RecordReader::take(std::size_t bytes) {
  if (bytes > rest_.size()) fail("a number that is cut short");
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes; ++i) value |= std::uint64_t{rest_[i]} << 8 * i;
  rest_ = rest_.subspan(bytes);
  return value;
}

}  // namespace stridewise::impl::serialise
