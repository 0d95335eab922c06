// The dnnl_*_handle classes, their C objects, and the constructors that all of them have.
#include "class.hpp"

namespace stridewise::python {
namespace {

/// A private copy of a handle, which Python code cannot free while it is in use.
std::shared_ptr<void> copy_of(const HandleType& handle, const void* object) {
  auto copy = handle.element.make_array(1);
  handle.assign(copy.get(), object);
  return copy;
}

/// Assigns `from`, which holds `element`, or empties `self` if there is none.
void assign(const HandleType& handle, const Pointer& self, const std::optional<Pointer>& from,
            const PointeeType& element) {
  const auto value = copy_of(handle, from ? from->locate(element) : nullptr);
  expect_class(self.type(), handle.element, value.get());
  handle.assign(self.locate(handle.element), value.get());
}

bool holds_object(const HandleType& handle, const Pointer& self) {
  return handle.c_object(self.locate(handle.element)) != nullptr;
}

/// Compares the C objects, if both sides are live handles of this type.
std::optional<bool> same_object(const HandleType& handle, const Pointer& self, const py::object& other) {
  if (!py::isinstance<Pointer>(other) || element_of(Py_TYPE(other.ptr())) != &handle.element)
    return std::nullopt;
  const void* a = self.find(handle.element);
  const void* b = Pointer(other).find(handle.element);
  if (a == nullptr || b == nullptr) return a == b && same_place(self, other);
  if (handle.c_object(a) == nullptr || handle.c_object(b) == nullptr)
    return handle.c_object(a) == handle.c_object(b);
  return handle.equal(a, b);
}

bool equals(const HandleType& handle, const Pointer& self, const py::object& other) {
  return same_object(handle, self, other).value_or(same_place(self, other));
}

/// Whether `type` is a dnnl_*_handle itself, which starts empty and is copied rather than cast.
bool is_base(PyTypeObject* type) { return type->tp_base == python_type<Pointer>; }

void allocate(const HandleType& handle, const Pointer& self, int64_t count, bool empty) {
  const int64_t size = allocation_size(count, handle.element.size);
  const SharedBytes bytes{handle.element.make_array(count), size};
  for (int64_t at = 0; empty && at < size; at += handle.element.size)
    handle.assign(bytes.data() + at, nullptr);
  self.adopt(bytes, Owner::references, &handle.element);
}

void construct(const HandleType& handle, const Pointer& self, const std::optional<Pointer>& p, bool copies) {
  const PointeeType* element = p ? element_of(p->type()) : nullptr;
  if (element == &handle.opaque || (copies && element == &handle.element)) {
    auto value = copy_of(handle, p->locate(*element));
    expect_class(self.type(), handle.element, value.get());
    self.adopt({std::move(value), handle.element.size}, Owner::references, &handle.element);
  } else {
    self.cast_from(p ? p->view() : PointerView());
  }
}

}  // namespace

std::optional<Pointer> opaque_of(const HandleType& handle, const void* object) {
  const auto address = reinterpret_cast<uintptr_t>(handle.c_object(object));
  if (address == 0) return std::nullopt;
  const SharedBytes copy{copy_of(handle, object), 1};
  Pointer result = Pointer::make(handle.opaque_class);
  result.adopt(copy, Owner::nobody, &handle.opaque);
  result.view().allocation->address = address;
  return result;
}

void add_pointer_constructors(const Scope& cls, const HandleType& handle) {
  const bool base = is_base(cls.type());
  cls.constructor([&handle, base](const Pointer& self) { allocate(handle, self, 1, base); }, "",
                  "One default object.")
      .constructor(
          [&handle, base](const Pointer& self, Count size) { allocate(handle, self, size.value, base); },
          "size", "An array of default objects; `position` and `getPointer` reach them.")
      .constructor([&handle, base](const Pointer& self, const std::optional<Pointer>& p,
                                   bool /*weak*/) { construct(handle, self, p, base); },
                   "p, weak=False", "An alias of `p`, or a handle to it if it is a C object.");
}

PyTypeObject* define_handle_base(const std::string& name, const HandleType& handle) {
  const std::string c_name = "dnnl_" + name;
  handle.opaque_class = new_class(this_module, c_name.c_str(), python_type<Pointer>, &handle.opaque,
                                  "The opaque C object behind a handle.");
  const Scope cls(new_class(this_module, (c_name + "_handle").c_str(), python_type<Pointer>, &handle.element,
                            "Shares the ownership of a C object."));
  add_pointer_constructors(cls, handle);
  cls.method(
         "asBoolean", [&handle](const Pointer& self) { return holds_object(handle, self); }, "",
         "Whether it holds a C object.")
      .method("__bool__",
              [&handle](const Pointer& self) { return !self.view().is_null() && holds_object(handle, self); })
      .method(
          "get",
          [&handle](const Pointer& self, bool allow_empty) {
            if (!allow_empty && !holds_object(handle, self))
              refuse("this " + name_of(self.type()) + " is empty");
            return opaque_of(handle, self.locate(handle.element));
          },
          "allow_empty=False", "The C object.")
      .method(("asDnnl_" + name).c_str(),
              [&handle](const Pointer& self) { return opaque_of(handle, self.locate(handle.element)); })
      .method(
          "put",
          [&handle](const Pointer& self, const Pointer& p) -> Self {
            assign(handle, self, p, handle.element);
            return self;
          },
          "p", "Assignment: shares the C object of `p`.")
      .method(
          "reset",
          [&handle](const Pointer& self, const std::optional<Pointer>& t, bool /*weak*/) {
            assign(handle, self, t, handle.opaque);
          },
          "t, weak=False", "Shares the C object `t`, or empties the handle.")
      .method(
          "equals",
          [&handle](const Pointer& self, const py::object& obj) { return equals(handle, self, obj); }, "obj")
      .method(
          "notEquals",
          [&handle](const Pointer& self, const py::object& obj) { return !equals(handle, self, obj); }, "obj")
      .method(
          "__eq__",
          [&handle](const Pointer& self, const py::object& other) {
            return same_object(handle, self, other).value_or(false);
          },
          "other")
      .method("__hash__", [&handle](const Pointer& self) {
        const void* object = self.find(handle.element);
        return object != nullptr ? reinterpret_cast<intptr_t>(handle.c_object(object)) : 0;
      });
  return cls.type();
}

}  // namespace stridewise::python
