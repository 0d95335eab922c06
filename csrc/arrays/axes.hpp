// Which axes of an array are the batch, the channels and space, and the options that come once per axis.
#pragma once

#include <string_view>

#include "arrays/operand.hpp"
#include "base/error.hpp"
#include "stridewise/arrays.hpp"

namespace stridewise::impl::arrays {

/// The letters of a call's source, which refer to it. The call's other data arrays have the same spatial
/// ones.
class Axes {
 public:
  explicit Axes(const const_array_view& x);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] bool has_channels() const { return x_.layout.find('c') != std::string::npos; }
  /// Of the source.
  [[nodiscard]] int64_t channels() const { return size_of(x_.shape, 'c'); }
  [[nodiscard]] memory::dims spatial_sizes() const;

  /// The source's shape, with other sizes.
  [[nodiscard]] memory::dims shape(int64_t channels, const memory::dims& spatial) const;
  /// A shape on the source's axes, on those of another layout. Errors start with `name`.
  [[nodiscard]] memory::dims rearranged(const memory::dims& shape, std::string_view layout,
                                        const char* name) const;
  /// Raises unless the array has that shape, but for the order of its axes.
  void check_shape(const const_array_view& array, const char* name, const memory::dims& shape) const;

  /// The array as N, C, spatial.
  [[nodiscard]] Operand operand(const const_array_view& array, const char* name, Use use) const;
  /// The same for a gradient that is read. One that needs a copy anyway, such as a broadcast one, takes the
  /// order of `other`.
  [[nodiscard]] Operand gradient(const const_array_view& array, const Operand& other) const;

 private:
  [[nodiscard]] int64_t size_of(const memory::dims& shape, char letter) const;
  void check_letters(std::string_view layout, const char* name) const;

  const const_array_view& x_;
  std::array<char, 3> spatial_{};
  int rank_ = 0;
};

/// So many values, from one or from as many.
template <class T>
std::vector<T> spread(const one_or_each<T>& values, size_t count, const char* name,
                      const char* things = "spatial axes") {
  if (values.size() == count) return values;
  if (values.size() != 1)
    refuse(name, ": got ", values.size(), " values; expected one, or one for each of ", count, " ", things);
  return std::vector<T>(count, values[0]);
}

}  // namespace stridewise::impl::arrays
