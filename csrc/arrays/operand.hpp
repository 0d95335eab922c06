// Arrays as the primitives need them, and a call on those.
#pragma once

#include <initializer_list>

#include "api/objects.hpp"
#include "stridewise/array_view.hpp"

namespace stridewise::impl::arrays {

/// A primitive reads its `source` even if that is flipped.
enum class Use { source, input, output };

struct Operand {
  /// An absent one.
  Operand() = default;
  /// In the array's own order of axes. Errors start with `called`.
  Operand(const const_array_view& array, const char* called, Use use);
  /// Memory that is as a primitive wants it.
  Operand(const TensorDesc& desc, const void* first, const char* called);

  struct Shape {
    int rank;
    std::array<int64_t, 5> dims, strides;
  };

  /// Gives both descriptors other axes, by map(as it was, as it becomes).
  template <class Map>
  void rearrange(const Map& map) {
    for (TensorDesc* desc : {&given, &taken}) {
      Shape own{desc->rank, {}, {}};
      for (int axis = 0; axis < own.rank; ++axis)
        own.dims[axis] = desc->dims[axis], own.strides[axis] = desc->strides[axis];
      map(own, *desc);
    }
  }

  /// Has it copied, unless it has that type and is read as it is anyway.
  void convert_to(data_type type);

  const char* name = "";
  std::byte* data = nullptr;
  TensorDesc given;
  /// What a problem says of it. If that is not `given`, or `given` upright, the call makes a copy.
  TensorDesc taken;
  bool is_flipped = false;
  /// Whether the primitive gets the signs of its strides back.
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
