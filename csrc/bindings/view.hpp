// What every Python object of the module is: a view of a shared allocation, as a JavaCPP Pointer is.
// All of it is used, and destroyed, with the GIL held.
#pragma once

#include <pybind11/pybind11.h>

#include <cstdint>
#include <memory>
#include <string>

#include "base/error.hpp"

namespace stridewise::python {

namespace py = pybind11;

/// The size and operations of a C++ type that a Pointer can point to.
struct PointeeType {
  int64_t size = 1;
  std::shared_ptr<void> (*make_array)(size_t count) = nullptr;
  /// What a repr says after the class's name.
  std::string (*describe)(const void* object) = nullptr;
  /// Where several classes share the type: the one that fits `object`, or null if any does.
  PyTypeObject* (*classify)(const void* object) = nullptr;
};

template <class T>
inline PointeeType element{sizeof(T), [](size_t count) -> std::shared_ptr<void> {
                             return std::make_shared<T[]>(count);  // NOLINT(*-avoid-c-arrays)
                           }};

/// A byte range with shared ownership. A copy stays valid after its Pointer is freed.
struct SharedBytes {
  std::shared_ptr<void> storage;
  int64_t size = 0;
  bool read_only = false;

  [[nodiscard]] char* data() const { return static_cast<char*>(storage.get()); }
};

/// How an allocation can be freed explicitly: not at all, by JavaCPP's reference count, or by `Pointer.free`.
enum class Owner { nobody, references, malloc };

class SharedAllocation {
 public:
  SharedAllocation(SharedBytes bytes, Owner owner, const PointeeType* element = nullptr,
                   PyTypeObject* made_as = nullptr);
  SharedAllocation(const SharedAllocation&) = delete;
  SharedAllocation& operator=(const SharedAllocation&) = delete;
  ~SharedAllocation() { free(); }

  void free();

  static inline int64_t total_bytes = 0;
  static inline int64_t total_count = 0;

  SharedBytes bytes;
  uintptr_t address;
  Owner owner;
  /// Null for plain data.
  const PointeeType* element;
  PyTypeObject* made_as;
  bool freed = false;
  int64_t references = 0;
  /// A self-reference, set by `deallocate(False)` so that dropping the last view does not free it.
  std::shared_ptr<SharedAllocation> pin;
};

struct PointerView {
  std::shared_ptr<SharedAllocation> allocation;
  /// Bytes from the allocation's start to position 0.
  int64_t offset = 0;
  int64_t position = 0;
  int64_t limit = 0;
  int64_t capacity = 0;
  bool nulled = false;

  [[nodiscard]] bool is_null() const { return !allocation || nulled || allocation->freed; }
  [[nodiscard]] uintptr_t address() const { return is_null() ? 0 : allocation->address + offset; }
};

struct Instance {
  PyObject header;
  PointerView view;
};

/// The Python class of a C++ type, once it is defined.
template <class T>
inline PyTypeObject* python_type = nullptr;

/// An instance of any class of the hierarchy.
class Pointer : public py::object {
 public:
  PYBIND11_OBJECT_DEFAULT(Pointer, py::object, is_pointer)

  /// A null pointer of class `type`.
  static Pointer make(PyTypeObject* type);

  [[nodiscard]] PointerView& view() const { return reinterpret_cast<Instance*>(ptr())->view; }
  [[nodiscard]] PyTypeObject* type() const { return Py_TYPE(ptr()); }

  /// Becomes an alias of `other`. Raises if that holds an object of an unrelated class.
  void cast_from(PointerView other) const;

  /// Becomes a view of all of a new allocation, which joins the innermost PointerScope if it counts
  /// references.
  void adopt(SharedBytes bytes, Owner owner, const PointeeType* element = nullptr) const;

  /// The object at the position, or null if there is none. It may be gone once any Python code has run.
  [[nodiscard]] void* find(const PointeeType& element) const;
  /// The same, but raises.
  [[nodiscard]] void* locate(const PointeeType& element) const;

  /// The plain data from the position to the allocation's end, and `size` bytes of it from `start` on.
  [[nodiscard]] SharedBytes data() const;
  [[nodiscard]] SharedBytes data(int64_t start, int64_t size) const;
  /// The plain data from the position to the limit; one element if there is no limit.
  [[nodiscard]] SharedBytes data_to_limit() const;

 private:
  static bool is_pointer(PyObject* object) { return PyObject_TypeCheck(object, python_type<Pointer>) != 0; }
};

/// As a result: an object of the same class as `self`.
class Self : public Pointer {
 public:
  using Pointer::Pointer;
  Self(Pointer pointer) : Pointer(std::move(pointer)) {}  // NOLINT(google-explicit-constructor)
};

/// Adds a class to the hierarchy. Without `element` it holds what its base does.
PyTypeObject* new_class(py::handle scope, const char* name, PyTypeObject* base, const PointeeType* element,
                        const char* doc);

/// What instances of `type` point to; null for plain data.
const PointeeType* element_of(PyTypeObject* type);
int64_t element_size(PyTypeObject* type);
std::string name_of(PyTypeObject* type);

/// Raises unless an instance of `type` may hold `object`.
void expect_class(PyTypeObject* type, const PointeeType& element, const void* object);

/// This thread's open PointerScopes, the innermost last.
py::list open_scopes();

/// Raises dnnl.invalid_argument.
using impl::refuse;

/// a * b + c. Raises on overflow.
int64_t multiply_add(int64_t a, int64_t b, int64_t c = 0);

/// The bytes in `count` elements. Raises if that exceeds physical memory.
int64_t allocation_size(int64_t count, int64_t element_size);

/// `data`, valid for as long as `owner` lives.
SharedBytes borrow(py::object owner, void* data, int64_t size, bool read_only);
/// The contents of a contiguous buffer.
SharedBytes borrow(const py::buffer& buffer);

}  // namespace stridewise::python
