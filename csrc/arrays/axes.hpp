// Which axes of an array are the batch, the channels and space, and the options that come once per axis.
#pragma once

#include <algorithm>
#include <string_view>

#include "arrays/operand.hpp"
#include "base/error.hpp"
#include "stridewise/arrays.hpp"

namespace stridewise::impl::arrays {

inline std::string_view spelling(const stable::letters& layout) { return {layout.begin(), layout.end()}; }

/// The parsed layout string of a call's source, such as "hwc". It keeps a reference to the source. The call's
/// other data arrays have the same spatial letters, in any order.
class ArrayAxes {
 public:
  explicit ArrayAxes(const const_array_view& x);

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] bool has_channels() const { return positions_[1] >= 0; }
  [[nodiscard]] int64_t channels() const { return size_of(x_.shape, 1); }
  [[nodiscard]] Spatial spatial_sizes() const;

  [[nodiscard]] std::string_view letters_of(const const_array_view& array) const {
    return spelling(array.layout.empty() ? x_.layout : array.layout);
  }

  /// The source's shape, with other sizes.
  [[nodiscard]] memory::dims shape(int64_t channels, const Spatial& spatial) const;
  /// Permutes a shape from the source's layout to `layout`. Errors start with `name`.
  [[nodiscard]] memory::dims rearranged(const memory::dims& shape, std::string_view layout,
                                        const char* name) const;
  /// Raises unless the array has those sizes and the source's batch, in any order of axes.
  void check_shape(const const_array_view& array, const char* name, int64_t channels,
                   const Spatial& spatial) const;

  /// The array as N, C, spatial.
  [[nodiscard]] Operand operand(const const_array_view& array, const char* name, Use use) const;
  /// The same for a gradient that is read. One that needs a copy anyway, such as a broadcast one, takes the
  /// order of `other`.
  [[nodiscard]] Operand gradient(const const_array_view& array, const Operand& other) const;

 private:
  /// Where the batch, the channels and the source's spatial axes lie in a layout, or -1.
  using AxisPositions = std::array<int, 5>;

  [[nodiscard]] int64_t size_of(const memory::dims& shape, int logical) const {
    return positions_[logical] < 0 ? 1 : shape[positions_[logical]];
  }
  [[nodiscard]] AxisPositions positions_in(std::string_view layout, const char* name) const;

  const const_array_view& x_;
  AxisPositions positions_{-1, -1, -1, -1, -1};
  int rank_ = 0;
};

/// Pads 1 to 3 sizes to depth, height and width, with leading 1s.
inline Spatial spatial_of(std::span<const int64_t> sizes) {
  Spatial result{1, 1, 1};
  std::ranges::copy(sizes, result.end() - sizes.size());
  return result;
}

inline void check_count(size_t given, size_t count, const char* name, const char* things = "spatial axes") {
  if (given != count && given != 1)
    refuse(name, ": got ", given, " values; expected one, or one for each of ", count, " ", things);
}

/// Broadcasts a single value to `count`; raises unless there is one or `count` of them.
template <class T>
std::vector<T> broadcast_to(const one_or_each<T>& values, size_t count, const char* name,
                            const char* things = "spatial axes") {
  check_count(values.size(), count, name, things);
  return values.size() == count ? std::vector<T>(values) : std::vector<T>(count, values[0]);
}

}  // namespace stridewise::impl::arrays
