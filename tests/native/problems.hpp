// Problems of every primitive, made from a string of bytes, and ways to run them.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

#include "stridewise/stridewise.hpp"

/// Turns bytes into decisions. Once they run out, every decision is the first.
class Choices {
 public:
  /// With `wild`, a few of the numbers and enumerators are absurd.
  Choices(std::span<const std::uint8_t> bytes, bool wild) : bytes_(bytes), wild_(wild) {}

  int below(int count) {
    if (bytes_.empty()) return 0;
    const int byte = bytes_.front();
    bytes_ = bytes_.subspan(1);
    return byte % count;
  }

  bool rarely() { return below(4) == 3; }

  std::int64_t number(int least, int most) { return spoiled(std::int64_t{least + below(most - least + 1)}); }

  template <class T>
  T among(std::initializer_list<T> values) {
    return spoiled(values.begin()[below(static_cast<int>(values.size()))]);
  }

 private:
  template <class T>
  T spoiled(T value) {
    if (!wild_ || below(256) != 255) return value;
    constexpr std::int64_t kAbsurd[]{0,
                                     -1,
                                     13,
                                     1000,
                                     1 << 20,
                                     INT32_MAX,
                                     INT32_MIN,
                                     std::int64_t{1} << 31,
                                     std::int64_t{1} << 47,
                                     INT64_MAX,
                                     INT64_MIN};
    return static_cast<T>(kAbsurd[below(std::size(kAbsurd))]);
  }

  std::span<const std::uint8_t> bytes_;
  bool wild_;
};

/// Raises stridewise::error if the choices make no valid problem.
stridewise::primitive_desc choose_problem(Choices& choices);

/// Whether creating and running it takes no more than a moment.
bool is_small(const stridewise::primitive_desc& pd);

/// Runs on arbitrary inputs, in heap blocks of just the tensors' sizes. Returns the outputs' bytes, which
/// were 0xFF before.
std::vector<std::uint8_t> run(const stridewise::primitive& primitive);
