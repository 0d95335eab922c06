// Adapting the caller's arrays to layouts that primitives support, and running a primitive on them.
#pragma once

#include <initializer_list>

#include "api/objects.hpp"
#include "stridewise/array_view.hpp"

namespace stridewise::impl::arrays {

/// Only a `source` is read in place when it is flipped, that is, has negative strides.
enum class Use { source, input, output };

struct Operand {
  /// An absent operand.
  Operand() = default;
  /// In the array's own order of axes. Errors start with `called`.
  Operand(const const_array_view& array, const char* called, Use use);
  /// Memory that already has the primitive's layout.
  Operand(const TensorDesc& desc, const void* first, const char* called);

  struct Shape {
    int rank;
    /// Grouped 3-D weights have the most axes.
    std::array<int64_t, 6> dims, strides;
  };

  /// Changes the axes of both descriptors, by calling map(old shape, descriptor to update) on each.
  template <class Map>
  void rearrange(const Map& map) {
    for (TensorDesc* desc : {&given, &taken}) {
      Shape own{desc->rank, {}, {}};
      for (int axis = 0; axis < own.rank; ++axis)
        own.dims[axis] = desc->dims[axis], own.strides[axis] = desc->strides[axis];
      map(own, *desc);
    }
  }

  /// Makes the call convert it to `type` in a dense temporary, unless it has that type.
  void convert_to(data_type type);

  const char* name = "";
  std::byte* data = nullptr;
  /// The caller's layout, with any strides.
  TensorDesc given;
  /// The layout to put in the problem. If the primitive's differs from `given`, `run` uses a temporary copy.
  TensorDesc taken;
  bool is_flipped = false;
  /// Whether `primitive_for` restores the negative strides after validation, so that no copy is needed.
  bool stays_flipped = false;
};

struct Argument {
  int arg;
  const Operand& operand;
};

/// Raises, having written nothing, if an output shares an element with another argument.
void run(const Primitive& primitive, std::initializer_list<Argument> arguments,
         std::span<const Argument> of_post_ops = {});

}  // namespace stridewise::impl::arrays
