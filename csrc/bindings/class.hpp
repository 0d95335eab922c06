// Defining classes, methods and enums with few template instantiations: one for each signature.
#pragma once

#include <string_view>

#include "overloads.hpp"

namespace stridewise::python {

std::vector<std::string> split_at_commas(std::string_view text);

/// Parameters as Python spells them, such as "index, allow_empty=False". Defaults are evaluated in the
/// module.
struct Parameters {
  explicit Parameters(std::string_view text);
  void describe(py::detail::function_record* record) const;

  /// Names, and the text of their defaults.
  std::vector<std::pair<std::string, std::string>> list;
};

}  // namespace stridewise::python

template <>
struct pybind11::detail::process_attribute<stridewise::python::Parameters>
    : process_attribute_default<stridewise::python::Parameters> {
  static void init(const stridewise::python::Parameters& parameters, function_record* record) {
    parameters.describe(record);
  }
};

namespace stridewise::python {

/// The module while it is being defined.
inline py::handle this_module;

/// Lambdas without captures become plain functions, so that each signature is instantiated once.
template <class Function>
auto as_function_pointer(Function function) {
  if constexpr (requires { +function; }) {
    return +function;
  } else {
    return function;
  }
}

/// A class, or the module, to which functions are being added.
class Scope {
 public:
  explicit Scope(py::handle scope) : scope_(scope) {}
  explicit Scope(PyTypeObject* type) : scope_(reinterpret_cast<PyObject*>(type)) {}

  [[nodiscard]] PyTypeObject* type() const { return reinterpret_cast<PyTypeObject*>(scope_.ptr()); }
  [[nodiscard]] py::handle handle() const { return scope_; }

  template <class Function>
  const Scope& method(const char* name, Function function, std::string_view parameters = "",
                      const char* doc = "") const {
    return add_method(name, name, as_function_pointer(function), parameters, doc);
  }

  /// pybind11 would treat a function named __init__ as constructing one of its own instances, so the
  /// function is named after its class and only stored as __init__.
  template <class Function>
  const Scope& constructor(Function function, std::string_view parameters = "", const char* doc = "") const {
    note_constructor(type(), parameters, static_cast<py::detail::function_signature_t<Function>*>(nullptr));
    return add_method("__init__", type()->tp_name, as_function_pointer(function), parameters, doc);
  }

  /// A static method, or a function of the module.
  template <class Function>
  const Scope& function(const char* name, Function function, std::string_view parameters = "",
                        const char* doc = "") const {
    return add_function(name, as_function_pointer(function), parameters, doc);
  }

  /// `names` lists the names of `values`, with commas between.
  template <class Enum>
  void enumeration(const char* name, std::string_view names, std::initializer_list<Enum> values) const {
    std::vector<int> numbers;
    for (const Enum value : values) numbers.push_back(static_cast<int>(value));
    python_type<Enum> = add_enum(name, std::is_same_v<Enum, status> ? "IntEnum" : "Enum", names, numbers);
  }

 private:
  template <class Function>
  [[gnu::noinline]] const Scope& add_method(const char* attribute, const char* name, Function function,
                                            std::string_view parameters, const char* doc) const {
    scope_.attr(attribute) = py::cpp_function(function, py::name(name), py::is_method(scope_),
                                              py::sibling(own(attribute)), Parameters(parameters), doc);
    return *this;
  }

  template <class Function>
  [[gnu::noinline]] const Scope& add_function(const char* name, Function function,
                                              std::string_view parameters, const char* doc) const {
    set_function(name, py::cpp_function(function, py::name(name), py::scope(scope_), py::sibling(own(name)),
                                        Parameters(parameters), doc));
    return *this;
  }

  /// The attribute, or None if it is missing or inherited.
  [[nodiscard]] py::object own(const char* name) const;
  void set_function(const char* name, const py::cpp_function& function) const;
  PyTypeObject* add_enum(const char* name, const char* base, std::string_view names,
                         const std::vector<int>& values) const;

  py::handle scope_;
};

/// Defines an enum from the bare names of its enumerators.
#define SW_ENUM(...) SW_EXPANDED_ENUM(__VA_ARGS__)
/// For the lists of enumerators.h.
#define SW_NEXT_NAME(name, value) , name
#define SW_EXPANDED_ENUM(scope, name, Enum, ...)            \
  [&] {                                                     \
    using enum Enum;                                        \
    (scope).enumeration(name, #__VA_ARGS__, {__VA_ARGS__}); \
  }()

/// What the methods of a dnnl_*_handle class need to know about its C++ type.
struct HandleType {
  PointeeType& element;
  PointeeType& opaque;
  PyTypeObject*& opaque_class;
  const void* (*c_object)(const void* handle);
  bool (*equal)(const void* a, const void* b);
  /// Empties `to` if `from` is null. It can run Python code.
  void (*assign)(void* to, const void* from);
};

template <class T>
inline const HandleType handle_type{
    element<T>,
    element<Opaque<T>>,
    python_type<Opaque<T>>,
    [](const void* handle) -> const void* { return static_cast<const T*>(handle)->get(true); },
    [](const void* a, const void* b) { return *static_cast<const T*>(a) == *static_cast<const T*>(b); },
    [](void* to, const void* from) {
      T value = from != nullptr ? *static_cast<const T*>(from) : T();
      if (from == nullptr) value.reset(nullptr);
      std::swap(*static_cast<T*>(to), value);
    }};

/// Defines the classes `dnnl_<name>` and `dnnl_<name>_handle`, and returns the second.
PyTypeObject* define_handle_base(const std::string& name, const HandleType& handle);

/// Adds the constructors that every handle has: empty, array, from a C object, and the cast. The cast takes
/// any Pointer, so a class's own constructors come first.
void add_pointer_constructors(const Scope& cls, const HandleType& handle);

/// The `dnnl_<name>` that `get()` returns for `object`, or None if that is empty.
std::optional<Pointer> opaque_of(const HandleType& handle, const void* object);

/// Defines the class of T and its bases. `describe` gives the text of its repr.
template <class T, auto describe>
Scope define_handle(const Scope& scope, const char* name, const std::string& c_name, const char* doc) {
  element<T>.describe = [](const void* object) -> std::string {
    const T handle = *static_cast<const T*>(object);  // A copy, since naming an enum runs Python code.
    return handle.get(true) != nullptr ? describe(handle) : "empty";
  };
  python_type<T> = new_class(scope.handle(), name, define_handle_base(c_name, handle_type<T>), nullptr, doc);
  return Scope(python_type<T>);
}

template <class Enum>
std::string name_of(Enum value) {
  return py::str(py::cast(value).attr("name"));
}

inline py::bytes to_bytes(const std::vector<uint8_t>& blob) {
  return {reinterpret_cast<const char*>(blob.data()), blob.size()};
}

/// A capsule that deletes `object` when Python drops it.
template <class T>
py::object owning_capsule(T* object, const char* name = nullptr) {
  return py::capsule(object, name, [](void* owned) { delete static_cast<T*>(owned); });
}

/// Raises unless `capsule` is a capsule of that name.
template <class T>
T& capsule_contents(py::handle capsule, const char* name) {
  void* contents = PyCapsule_GetPointer(capsule.ptr(), name);
  if (contents == nullptr) throw py::error_already_set();
  return *static_cast<T*>(contents);
}

/// Pointer.equals: the same address and position, and compatible classes.
bool same_place(const Pointer& a, const py::object& b);

/// A view that keeps `bytes` alive.
py::memoryview memoryview_of(const SharedBytes& bytes);

/// A Pointer to `bytes`.
Pointer pointer_to(SharedBytes bytes, Owner owner = Owner::nobody);

// The parts of the module, in the order in which they are defined.
void define_pointer(const Scope& module);
void define_memory(const Scope& module);
void define_dlpack(const Scope& module);
void define_memory_map(const Scope& module);
void define_attributes(const Scope& module);
void define_primitive(const Scope& module);
void define_operations();
void define_resize_functions(const Scope& module);
void define_window_functions(const Scope& module);
void define_fusion(const Scope& module);
void define_openmp(const Scope& module);
void define_plans(const Scope& module);

/// Defines a subclass of `primitive`, and returns its nested descriptor, which has no constructors yet.
Scope define_operation(const char* name, primitive_kind kind, prop_kind direction, const char* doc);

}  // namespace stridewise::python
