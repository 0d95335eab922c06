#include "arrays/axes.hpp"

#include <utility>

#include "arrays/strides.hpp"
#include "tensor/names.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

bool is_spatial(char letter) { return letter == 'd' || letter == 'h' || letter == 'w'; }

void check_spelling(std::string_view layout, const char* name) {
  bool is_sound = std::ranges::any_of(layout, is_spatial);
  for (uint32_t seen = 0; const char letter : layout) {
    const uint32_t bit = 1U << (letter & 31);
    is_sound &= (is_spatial(letter) || letter == 'n' || letter == 'c') && (seen & bit) == 0;
    seen |= bit;
  }
  if (!is_sound)
    refuse(name, ": got '", layout, "'; expected some of n, c, d, h and w, each once, such as 'hwc'");
}

void check_rank(const const_array_view& array, std::string_view layout) {
  if (layout.size() != array.shape.size())
    refuse("layout: got '", layout, "'; expected one letter for each axis of the shape ",
           describe(array.shape));
}

}  // namespace

ArrayAxes::ArrayAxes(const const_array_view& x) : x_(x) {
  check_spelling(spelling(x.layout), "layout");
  check_rank(x, spelling(x.layout));
  for (int axis = 0; const char letter : spelling(x.layout))
    positions_[letter == 'n' ? 0 : letter == 'c' ? 1 : 2 + rank_++] = axis++;
}

Spatial ArrayAxes::spatial_sizes() const {
  Spatial sizes{1, 1, 1};
  for (int i = 0; i < rank_; ++i) sizes[3 - rank_ + i] = size_of(x_.shape, 2 + i);
  return sizes;
}

memory::dims ArrayAxes::shape(int64_t channels, const Spatial& spatial) const {
  memory::dims result = x_.shape;
  if (has_channels()) result[positions_[1]] = channels;
  for (int i = 0; i < rank_; ++i) result[positions_[2 + i]] = spatial[3 - rank_ + i];
  return result;
}

ArrayAxes::AxisPositions ArrayAxes::positions_in(std::string_view layout, const char* name) const {
  if (layout.empty() || layout == spelling(x_.layout)) return positions_;
  check_spelling(layout, name);
  AxisPositions positions{-1, -1, -1, -1, -1};
  for (int i = 0; i < rank_ + 2; ++i)
    positions[i] = static_cast<int>(layout.find(i < 2 ? "nc"[i] : spelling(x_.layout)[positions_[i]]));
  if (std::ranges::count_if(layout, is_spatial) != rank_ ||
      std::count(&positions[2], &positions[2] + rank_, -1) > 0)
    refuse(name, ": got '", layout, "'; expected the spatial axes of '", spelling(x_.layout), "'");
  return positions;
}

memory::dims ArrayAxes::rearranged(const memory::dims& shape, std::string_view layout,
                                   const char* name) const {
  const AxisPositions positions = positions_in(layout, name);
  memory::dims result(layout.size());
  for (int i = 0; i < rank_ + 2; ++i) {
    if (positions[i] >= 0) result[positions[i]] = size_of(shape, i);
    if (positions[i] < 0 && size_of(shape, i) != 1)
      refuse(name, ": got '", layout, "'; expected the axis ", "nc"[i], " too, whose size is ",
             size_of(shape, i));
  }
  return result;
}

void ArrayAxes::check_shape(const const_array_view& array, const char* name, int64_t channels,
                            const Spatial& spatial) const {
  memory::dims expected = shape(channels, spatial);
  if (!array.layout.empty() && spelling(array.layout) != spelling(x_.layout))
    expected = rearranged(expected, spelling(array.layout), name);
  if (array.shape != expected)
    refuse(name, ": got the shape ", describe(array.shape), "; expected ", describe(expected));
}

Operand ArrayAxes::operand(const const_array_view& array, const char* name, Use use) const {
  const AxisPositions positions = positions_in(spelling(array.layout), name);
  if (!array) refuse(name, ": got no array; expected one");
  check_rank(array, letters_of(array));
  Operand result(array, name, use);
  result.rearrange([&](const Operand::Shape& own, TensorDesc& logical) {
    logical.rank = rank_ + 2;
    for (int i = 0; i < logical.rank; ++i) {
      logical.dims[i] = positions[i] < 0 ? 1 : own.dims[positions[i]];
      logical.strides[i] = positions[i] < 0 ? 0 : own.strides[positions[i]];
    }
  });
  return result;
}

Operand ArrayAxes::gradient(const const_array_view& array, const Operand& other) const {
  Operand result = operand(array, "gradient", Use::input);
  if (result.taken != result.given) result.taken = dense_like(result.taken, other.taken);
  return result;
}

}  // namespace impl::arrays

using impl::arrays::ArrayAxes;
using impl::arrays::spelling;

int spatial_rank(const const_array_view& x) { return ArrayAxes(x).rank(); }

memory::dims result_shape(const const_array_view& x, const per_axis& spatial_sizes) {
  const ArrayAxes axes(x);
  return axes.shape(axes.channels(),
                    impl::arrays::spatial_of(impl::arrays::broadcast_to(spatial_sizes, axes.rank(), "size")));
}

array_view result_like(const const_array_view& x, const memory::dims_in& shape, data_type type,
                       stable::letters layout) {
  const ArrayAxes axes(x);
  impl::arrays::check_stride_count(x, "x");
  if (shape.size() != x.shape.size() || std::ranges::min(shape) < 0)
    impl::refuse("shape: got ", impl::describe(shape), "; expected a size for each axis of '",
                 spelling(x.layout), "'");
  array_view result(
      nullptr, type,
      layout.empty() ? memory::dims(shape) : axes.rearranged(shape, spelling(layout), "out_layout"),
      layout.empty() ? x.layout : layout);
  impl::arrays::check_fits_memory(result.shape, type);
  const impl::AxisOrder order = layout.empty() ? impl::arrays::memory_order(x) : impl::row_major_order();
  result.strides.resize(result.shape.size());
  for (int64_t i = std::ssize(result.shape) - 1, stride = 1; i >= 0; --i)
    result.strides[order[i]] = std::exchange(stride, stride * std::max<int64_t>(result.shape[order[i]], 1));
  return result;
}

}  // namespace stridewise
