// How the library's types cross between Python and C++.
#pragma once

#include <pybind11/stl.h>

#include <map>
#include <optional>
#include <vector>

#include "stridewise/stridewise.hpp"
#include "view.hpp"

namespace stridewise::python {

/// What a memory's handle points to. All copies of the memory share it.
struct MemoryBuffer {
  SharedBytes bytes;
  /// How far the handle lies before `bytes`, which then begin at a submemory's first element.
  int64_t lead = 0;
  /// How many calls are using it without the GIL. The handle cannot change meanwhile.
  int running = 0;
};

struct BoundMemory : memory {
  std::shared_ptr<MemoryBuffer> buffer;
};

/// An entry is shared with the views that `get` returned.
struct MemoryMap : std::map<int, std::shared_ptr<BoundMemory>> {};

/// The size of an array. It must be exactly an `int`, so that no bool, enum or NumPy scalar allocates by
/// accident.
struct Count {
  int64_t value;
};

/// From a sequence, an array or a data pointer.
template <class T>
struct List : std::vector<T> {};
using DimList = List<int64_t>;

/// A list of lists of numbers. None stands for an empty inner list.
struct NestedList : std::vector<std::vector<double>> {};

/// From a buffer or a data pointer.
struct Blob : std::vector<uint8_t> {};

/// The C object behind a handle, as `get()` returns it. Its allocation holds a T, which keeps it alive.
template <class T>
struct Opaque {};

/// A Pointer that appears in signatures and stubs as T's class.
template <class T>
class Typed : public Pointer {
 public:
  using Pointer::Pointer;
  explicit Typed(Pointer pointer) : Pointer(std::move(pointer)) {}
};

template <class T>
T& object_of(const Pointer& pointer) {
  return *static_cast<T*>(pointer.locate(element<T>));
}

/// Makes `self` the owner of a new object.
template <class T>
void emplace(const Pointer& self, T value) {
  self.adopt({std::make_shared<T>(std::move(value)), sizeof(T)}, Owner::references, &element<T>);
}

/// A new owner of `value`, of the most specific class.
template <class T>
Pointer wrap(T value) {
  PyTypeObject* type = element<T>.classify != nullptr ? element<T>.classify(&value) : nullptr;
  Pointer self = Pointer::make(type != nullptr ? type : python_type<T>);
  emplace(self, std::move(value));
  return self;
}

/// Imports a name from a Python module of the package. Done on use, since those modules import this one.
py::object from_package(const char* module, const char* name);

/// The items of a sequence or a data pointer; null for anything else.
py::object items_of(py::handle source);

/// Finds the object only once every argument is converted, since a conversion can run code that frees it.
/// For the same reason, a function that runs Python code or releases the GIL takes its handles by value.
template <class T>
struct ObjectCaster {
  template <class U>
  using cast_op_type = py::detail::cast_op_type<U>;

  bool load(py::handle source, bool /*convert*/) {
    if (PyObject_TypeCheck(source.ptr(), python_type<T>) != 0) {
      held = &element<T>;
    } else if (Py_TYPE(source.ptr()) == python_type<Opaque<T>>) {
      held = &element<Opaque<T>>;
    } else {
      return false;
    }
    pointer = py::reinterpret_borrow<Pointer>(source);
    return true;
  }
  operator T*() { return static_cast<T*>(pointer.locate(*held)); }  // NOLINT(google-explicit-constructor)
  operator T&() { return *operator T*(); }                          // NOLINT(google-explicit-constructor)
  static py::handle cast(T value, py::return_value_policy /*policy*/, py::handle /*parent*/) {
    return wrap(std::move(value)).release();
  }

  Pointer pointer;
  const PointeeType* held = nullptr;
};

/// The base of a caster that holds its value.
template <class T>
struct ValueCaster {
  template <class U>
  using cast_op_type = T&&;
  operator T&&() { return std::move(value); }  // NOLINT(google-explicit-constructor)

  T value{};
};

int enum_value(py::handle member);
py::handle enum_member(PyTypeObject* type, int value);

template <class Enum>
struct EnumCaster : ValueCaster<Enum> {
  bool load(py::handle source, bool /*convert*/) {
    if (Py_TYPE(source.ptr()) != python_type<Enum>) return false;
    this->value = static_cast<Enum>(enum_value(source));
    return true;
  }
  static py::handle cast(Enum member, py::return_value_policy /*policy*/, py::handle /*parent*/) {
    return enum_member(python_type<Enum>, static_cast<int>(member));
  }
};

bool convert(py::handle source, Count& count);
bool convert(py::handle source, Blob& blob);
bool convert(py::handle source, NestedList& rows);
bool convert(py::handle source, resampling_options& options);
bool convert(py::handle source, pooling_options& options);

template <class T>
bool convert(py::handle source, List<T>& list) {
  const py::object items = items_of(source);
  if (!items) return false;
  list.reserve(PyTuple_GET_SIZE(items.ptr()));
  for (const py::handle item : py::reinterpret_borrow<py::tuple>(items)) {
    py::detail::make_caster<T> number;
    if (!number.load(item, std::is_floating_point_v<T>)) {
      if (PyLong_Check(item.ptr()))
        refuse("a list holds " + std::string(py::repr(item)) + ", which is out of range");
      return false;
    }
    list.push_back(number);
  }
  return true;
}

template <class T>
struct ArgumentCaster : ValueCaster<T> {
  bool load(py::handle source, bool /*convert*/) { return convert(source, this->value); }
};

}  // namespace stridewise::python

// NOLINTBEGIN(bugprone-macro-parentheses)
#define SW_CASTER(Caster, Type, text)                                                                     \
  template <>                                                                                             \
  struct pybind11::detail::type_caster<stridewise::Type> : stridewise::python::Caster<stridewise::Type> { \
    static constexpr auto name = const_name(text);                                                        \
  };
#define SW_OBJECT_NAME(Type, text)                                      \
  template <>                                                           \
  struct pybind11::detail::handle_type_name<stridewise::python::Type> { \
    static constexpr auto name = const_name(text);                      \
  };
// NOLINTEND(bugprone-macro-parentheses)

SW_OBJECT_NAME(Pointer, "Pointer")
SW_OBJECT_NAME(Self, "Self")

SW_CASTER(ObjectCaster, engine, "engine")
SW_CASTER(ObjectCaster, stream, "stream")
SW_CASTER(ObjectCaster, memory::desc, "memory.desc")
SW_CASTER(ObjectCaster, python::BoundMemory, "memory")
SW_CASTER(ObjectCaster, python::MemoryMap, "IntMemoryMap")
SW_CASTER(ObjectCaster, post_ops, "post_ops")
SW_CASTER(ObjectCaster, primitive_attr, "primitive_attr")
SW_CASTER(ObjectCaster, primitive_desc, "primitive_desc_base")
SW_CASTER(ObjectCaster, primitive, "primitive")

SW_CASTER(ArgumentCaster, python::Count, "int")
SW_CASTER(ArgumentCaster, python::DimList, "Iterable[SupportsIndex]")
SW_CASTER(ArgumentCaster, python::List<int>, "Iterable[SupportsIndex]")
SW_CASTER(ArgumentCaster, python::List<float>, "Iterable[SupportsFloat]")
SW_CASTER(ArgumentCaster, python::List<double>, "Iterable[SupportsFloat]")
SW_CASTER(ArgumentCaster, python::NestedList, "Iterable[Iterable[SupportsFloat] | None]")
SW_CASTER(ArgumentCaster, python::Blob, "Buffer | Pointer")
SW_CASTER(ArgumentCaster, resampling_options, "resampling_options")
SW_CASTER(ArgumentCaster, pooling_options, "pooling_options")

SW_CASTER(EnumCaster, status, "status")
SW_CASTER(EnumCaster, prop_kind, "prop_kind")
SW_CASTER(EnumCaster, algorithm, "algorithm")
SW_CASTER(EnumCaster, query, "query")
SW_CASTER(EnumCaster, coordinate_mode, "coordinate_mode")
SW_CASTER(EnumCaster, rounding_mode, "rounding_mode")
SW_CASTER(EnumCaster, edge_mode, "edge_mode")
SW_CASTER(EnumCaster, match_mode, "match_mode")
SW_CASTER(EnumCaster, padding_mode, "padding_mode")
SW_CASTER(EnumCaster, scratchpad_mode, "scratchpad_mode")
SW_CASTER(EnumCaster, fpmath_mode, "fpmath_mode")
SW_CASTER(EnumCaster, accumulation_mode, "accumulation_mode")
SW_CASTER(EnumCaster, engine::kind, "engine.kind")
SW_CASTER(EnumCaster, stream::flags, "stream.flags")
SW_CASTER(EnumCaster, data_type, "memory.data_type")
SW_CASTER(EnumCaster, memory::format_kind, "memory.format_kind")
SW_CASTER(EnumCaster, memory::format_tag, "memory.format_tag")
SW_CASTER(EnumCaster, primitive_kind, "primitive.kind")

template <class T>
struct pybind11::detail::handle_type_name<stridewise::python::Typed<T>> {
  static constexpr auto name = make_caster<T>::name;
};
