// Serialising a structure that lists its `fields`, as tag-length-value records with a checksum.
// docs/cache-blobs.md describes the bytes.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "api/fields.hpp"

namespace stridewise::impl::serialise {

using ByteVector = std::vector<std::uint8_t>;

/// One kind of blob or file: its magic number, its name in errors, and its size limit.
struct Envelope {
  std::string_view magic;
  const char* name;
  std::size_t most_bytes = 1 << 20;
};

class RecordWriter {
 public:
  explicit RecordWriter(const Envelope& envelope);

  /// One record for each field that is not at its default.
  template <Structure T>
  void write(const T& value) {
    const T defaults{};  // Not static: blobs may be written from static destructors.
    pair_fields(value, defaults, [&](int tag, const char*, const auto& field, const auto& usual) {
      if (!same(field, usual)) record(tag, field);
    });
  }

  template <class T>
  void record(int tag, const T& value) {
    const std::size_t start = open(tag);
    write(value);
    close(start);
  }

  /// The bytes, ending with their checksum.
  ByteVector seal();

 private:
  template <class T>
  void write(const T& value) {
    if constexpr (std::is_same_v<T, ByteVector>) {
      bytes_.insert(bytes_.end(), value.begin(), value.end());
    } else if constexpr (NumberList<T>) {
      for (const double element : value) write(element);
    } else if constexpr (GrowableList<T>) {
      for (const auto& element : value) record(0, element);
    } else if constexpr (std::is_floating_point_v<T>) {
      put(std::bit_cast<std::uint64_t>(static_cast<double>(value)), 8);
    } else if constexpr (std::is_scalar_v<T>) {
      put(static_cast<std::uint64_t>(value), 8);
    } else {
      std::size_t count = value.size();
      while (count > 0 && same(value[count - 1], {})) --count;
      for (std::size_t i = 0; i < count; ++i) write(value[i]);
    }
  }

  void put(std::uint64_t value, int bytes);
  std::size_t open(int tag);
  void close(std::size_t start);

  ByteVector bytes_;
};

/// Reads from bytes that it does not own. It checks their structure, and that numbers fit their fields'
/// types.
class RecordReader {
 public:
  /// Checks the size, magic, version and checksum.
  RecordReader(const Envelope& envelope, std::span<const std::uint8_t> bytes);

  /// The contents of the next record, if that has this tag.
  std::optional<RecordReader> next(int tag);

  /// Leaves the field as it is if the next record has another tag.
  template <class T>
  void record(int tag, T& field) {
    if (auto contents = next(tag)) contents->read(field);
  }

  /// Reads `value` from all the remaining bytes.
  template <class T>
  void read(T& value) {
    if constexpr (Structure<T>) {
      T::fields(value, [&](int tag, const char*, auto& field) { record(tag, field); });
    } else if constexpr (std::is_same_v<T, ByteVector>) {
      value.assign(rest_.begin(), rest_.end());
      rest_ = {};
    } else if constexpr (NumberList<T>) {
      while (!rest_.empty()) value.push_back(number<double>());
    } else if constexpr (GrowableList<T>) {
      while (auto contents = next(0)) {
        if (value.size() == kLongestList) fail("a list that is too long");
        contents->read(value.emplace_back());
      }
    } else if constexpr (std::is_scalar_v<T>) {
      value = number<T>();
    } else {
      for (auto& element : value) element = rest_.empty() ? 0 : number<typename T::value_type>();
    }
    finish();
  }

  /// Raises if anything is left.
  void finish() const;

  [[noreturn]] void fail(const char* found) const;

 private:
  static constexpr std::size_t kLongestList = 64;

  RecordReader(const char* name, std::span<const std::uint8_t> bytes) : name_(name), rest_(bytes) {}

  template <class T>
  T number() {
    const std::uint64_t bits = take(8);
    if constexpr (std::is_floating_point_v<T>) {
      return static_cast<T>(std::bit_cast<double>(bits));
    } else {
      const auto value = static_cast<T>(bits);
      if (static_cast<std::uint64_t>(value) != bits) fail("a number out of range");
      return value;
    }
  }

  std::uint64_t take(std::size_t bytes);

  const char* name_;
  std::span<const std::uint8_t> rest_;
};

}  // namespace stridewise::impl::serialise
