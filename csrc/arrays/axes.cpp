#include "arrays/axes.hpp"

#include <algorithm>

#include "arrays/strides.hpp"
#include "tensor/names.hpp"

namespace stridewise {
namespace impl::arrays {
namespace {

constexpr size_t kAbsent = std::string_view::npos;

bool is_spatial(char letter) { return letter == 'd' || letter == 'h' || letter == 'w'; }

void check_spelling(std::string_view layout, const char* name) {
  bool is_sound = std::ranges::any_of(layout, is_spatial);
  for (size_t i = 0; i < layout.size(); ++i)
    is_sound &=
        (is_spatial(layout[i]) || layout[i] == 'n' || layout[i] == 'c') && layout.find(layout[i]) == i;
  if (!is_sound)
    refuse(name, ": got '", layout, "'; expected some of n, c, d, h and w, each once, such as 'hwc'");
}

void check_count(const const_array_view& array, std::string_view layout) {
  if (layout.size() != array.shape.size())
    refuse("layout: got '", layout, "'; expected one letter for each axis of the shape ",
           describe(array.shape));
}

}  // namespace

Axes::Axes(const const_array_view& x) : x_(x) {
  check_spelling(x.layout, "layout");
  check_count(x, x.layout);
  for (const char letter : x.layout) {
    if (is_spatial(letter)) spatial_[rank_++] = letter;
  }
}

int64_t Axes::size_of(const memory::dims& shape, char letter) const {
  const size_t axis = x_.layout.find(letter);
  return axis == kAbsent ? 1 : shape[axis];
}

memory::dims Axes::spatial_sizes() const {
  memory::dims sizes(rank_);
  for (int i = 0; i < rank_; ++i) sizes[i] = size_of(x_.shape, spatial_[i]);
  return sizes;
}

memory::dims Axes::shape(int64_t channels, const memory::dims& spatial) const {
  memory::dims result = x_.shape;
  for (size_t axis = 0, next = 0; axis < result.size(); ++axis) {
    if (x_.layout[axis] != 'n') result[axis] = x_.layout[axis] == 'c' ? channels : spatial[next++];
  }
  return result;
}

void Axes::check_letters(std::string_view layout, const char* name) const {
  check_spelling(layout, name);
  const auto is_there = [&](char letter) { return layout.find(letter) != kAbsent; };
  if (std::ranges::count_if(layout, is_spatial) != rank_ ||
      !std::all_of(spatial_.begin(), spatial_.begin() + rank_, is_there))
    refuse(name, ": got '", layout, "'; expected the spatial axes of '", x_.layout, "'");
}

memory::dims Axes::rearranged(const memory::dims& shape, std::string_view layout, const char* name) const {
  check_letters(layout, name);
  for (const char letter : {'n', 'c'}) {
    if (layout.find(letter) == kAbsent && size_of(shape, letter) != 1)
      refuse(name, ": got '", layout, "'; expected the axis ", letter, " too, whose size is ",
             size_of(shape, letter));
  }
  memory::dims result(layout.size());
  std::ranges::transform(layout, result.begin(), [&](char letter) { return size_of(shape, letter); });
  return result;
}

void Axes::check_shape(const const_array_view& array, const char* name, const memory::dims& shape) const {
  const bool is_alike = array.layout.empty() || array.layout == x_.layout;
  if (is_alike && array.shape == shape) return;
  const memory::dims expected = is_alike ? shape : rearranged(shape, array.layout, name);
  if (array.shape != expected)
    refuse(name, ": got the shape ", describe(array.shape), "; expected ", describe(expected));
}

Operand Axes::operand(const const_array_view& array, const char* name, Use use) const {
  const std::string_view layout = array.layout.empty() ? x_.layout : array.layout;
  if (layout != x_.layout) check_letters(layout, name);
  check_count(array, layout);
  Operand result(array, name, use);
  const std::array letters{'n', 'c', spatial_[0], spatial_[1], spatial_[2]};
  result.rearrange([&](const TensorDesc& own, TensorDesc& logical) {
    logical.rank = rank_ + 2;
    for (int i = 0; i < logical.rank; ++i) {
      const size_t axis = layout.find(letters[i]);
      logical.dims[i] = axis == kAbsent ? 1 : own.dims[axis];
      logical.strides[i] = axis == kAbsent ? 0 : own.strides[axis];
    }
  });
  return result;
}

Operand Axes::gradient(const const_array_view& array, const Operand& other) const {
  Operand result = operand(array, "gradient", Use::input);
  if (result.taken != result.given) result.taken = dense_like(result.taken, other.taken);
  return result;
}

}  // namespace impl::arrays

using impl::arrays::Axes;

int spatial_rank(const const_array_view& x) { return Axes(x).rank(); }

memory::dims result_shape(const const_array_view& x, const per_axis& spatial_sizes) {
  const Axes axes(x);
  return axes.shape(axes.channels(), impl::arrays::spread(spatial_sizes, axes.rank(), "size"));
}

array_view result_like(const const_array_view& x, const memory::dims& shape, data_type type,
                       const std::string& layout) {
  const Axes axes(x);
  impl::arrays::desc_of(x, "x");
  if (shape.size() != x.shape.size() || std::ranges::min(shape) < 0)
    impl::refuse("shape: got ", impl::describe(shape), "; expected a size for each axis of '", x.layout, "'");
  array_view result(nullptr, type, layout.empty() ? shape : axes.rearranged(shape, layout, "out_layout"),
                    layout.empty() ? x.layout : layout);
  impl::TensorDesc desc{.rank = static_cast<int>(result.shape.size()), .type = type, .packing = {}};
  std::ranges::copy(result.shape, desc.dims.begin());
  impl::arrays::check_fits_memory(desc);
  desc = laid_out(desc, layout.empty() ? impl::arrays::memory_order(x) : impl::row_major_order(), 1);
  result.strides.assign(desc.strides.begin(), desc.strides.begin() + desc.rank);
  return result;
}

}  // namespace stridewise
