// Pointer: views, reference counts and raw bytes.
#include <cstring>

#include "class.hpp"
#include "machine.hpp"

namespace stridewise::python {
namespace {

/// The live allocation of `self` if it has that owner, or null. Returned by value, since freeing it can run
/// code that changes `self`.
std::shared_ptr<SharedAllocation> owned(const Pointer& self, Owner owner = Owner::references) {
  const auto& allocation = self.view().allocation;
  return allocation && allocation->owner == owner && !allocation->freed ? allocation : nullptr;
}

bool release(const Pointer& self) {
  const auto allocation = owned(self);
  if (!allocation || --allocation->references > 0) return false;
  allocation->free();
  return true;
}

void deallocate(const Pointer& self, bool now) {
  const auto allocation = owned(self);
  if (allocation && now) allocation->free();
  if (allocation && !now) allocation->pin = allocation;
}

PyTypeObject* class_of(const py::object& cls_or_pointer) {
  PyObject* object = cls_or_pointer.ptr();
  return PyType_Check(object) ? reinterpret_cast<PyTypeObject*>(object) : Py_TYPE(object);
}

/// An alias of class `type`, `index` elements further on.
Pointer alias(const Pointer& self, PyTypeObject* type, int64_t index) {
  const int64_t from = element_size(self.type());
  const int64_t to = element_size(type);
  PointerView view = self.view();
  view.offset = multiply_add(index, to, view.offset);
  view.position = multiply_add(view.position, from) / to;
  for (int64_t* end : {&view.limit, &view.capacity}) {
    if (*end != 0) *end = std::max<int64_t>(0, multiply_add(-1, index, multiply_add(*end, from) / to));
  }
  Pointer result = Pointer::make(type);
  result.cast_from(std::move(view));
  return result;
}

std::string to_java_string(const Pointer& self) {
  const PointerView& view = self.view();
  return py::str("{}[address={:#x},position={},limit={},capacity={},deallocator={}]")
      .format(name_of(self.type()), view.address(), view.position, view.limit, view.capacity,
              owned(self) ? "owner" : "null");
}

std::string represent(const Pointer& self) {
  const PointeeType* element = element_of(self.type());
  if (element == nullptr || element->describe == nullptr) return to_java_string(self);
  const std::string name = name_of(self.type());
  const void* object = self.find(*element);
  if (object == nullptr) return to_java_string(self);
  return "<" + name + " " + element->describe(object) + ">";
}

const SharedBytes& writable(const SharedBytes& bytes) {
  if (bytes.read_only) refuse("the destination is read-only; expected writable memory");
  return bytes;
}

Self fill(const Pointer& self, const SharedBytes& bytes, int value) {
  std::memset(writable(bytes).data(), value, bytes.size);
  return self;
}

Pointer move_bytes(const Pointer& dst, const Pointer& src, int64_t size) {
  const SharedBytes from = src.data(0, size);
  std::memmove(writable(dst.data(0, size)).data(), from.data(), size);
  return dst;
}

SharedBytes zeros(int64_t count, int64_t element_size) {
  const int64_t size = allocation_size(count, element_size);
  void* data = std::calloc(std::max<int64_t>(size, 1), 1);
  if (data == nullptr) throw std::bad_alloc();
  return {{data, std::free}, size};
}

void free_block(const std::optional<Pointer>& pointer) {
  if (!pointer || !pointer->view().allocation) return;
  const auto allocation = owned(*pointer, Owner::malloc);
  if (!allocation || pointer->view().offset != 0) {
    refuse("p is " + to_java_string(*pointer) + "; expected a live result of malloc, calloc or realloc");
  }
  allocation->free();
}

Pointer reallocate(const std::optional<Pointer>& pointer, int64_t size) {
  const SharedBytes fresh = zeros(size, 1);
  const auto old = pointer ? owned(*pointer, Owner::malloc) : nullptr;
  if (old) std::memcpy(fresh.data(), old->bytes.data(), std::min(size, old->bytes.size));
  free_block(pointer);
  return pointer_to(fresh, Owner::malloc);
}

std::optional<Pointer> find_byte(const Pointer& pointer, int value, int64_t size) {
  const SharedBytes bytes = pointer.data(0, size);
  const auto* found = static_cast<const char*>(std::memchr(bytes.data(), value, size));
  if (found == nullptr) return std::nullopt;
  Pointer result = pointer_to(pointer.data());
  return alias(result, result.type(), found - bytes.data());
}

std::optional<py::memoryview> as_buffer(const Pointer& self) {
  if (self.view().is_null()) return std::nullopt;
  return memoryview_of(self.data_to_limit());
}

template <int64_t PointerView::* field>
void define_field(const Scope& pointer, const char* name) {
  pointer.method(name, [](const Pointer& self) { return self.view().*field; });
  pointer.method(
      name,
      [](const Pointer& self, int64_t value) -> Self {
        self.view().*field = value;
        if (field == &PointerView::capacity) self.view().limit = value;
        return self;
      },
      name);
}

void define_views(const Scope& pointer) {
  define_field<&PointerView::position>(pointer, "position");
  define_field<&PointerView::limit>(pointer, "limit");
  define_field<&PointerView::capacity>(pointer, "capacity");
  const auto hash = [](const Pointer& self) -> int64_t {
    return static_cast<int32_t>(self.view().address());
  };
  pointer
      .constructor([](const Pointer& self,
                      const std::optional<Pointer>& p) { self.cast_from(p ? p->view() : PointerView()); },
                   "p=None", "A null pointer, or an alias of `p`.")
      .constructor([](const Pointer& self, const py::buffer& b) { self.adopt(borrow(b), Owner::nobody); },
                   "b", "An alias of a contiguous buffer, which it keeps alive.")
      .method("address", [](const Pointer& self) { return static_cast<int64_t>(self.view().address()); })
      .method(
          "getPointer", [](const Pointer& self, int64_t i) -> Self { return alias(self, self.type(), i); },
          "i=0", "A new alias, `i` elements further on.")
      .method(
          "getPointer",
          [](const Pointer& self, const py::type& cls, int64_t i) { return alias(self, class_of(cls), i); },
          "cls, i=0", "The same, as another class.")
      .method("isNull", [](const std::optional<Pointer>& self) { return !self || self->view().is_null(); })
      .method("setNull", [](const Pointer& self) { self.view().nulled = true; })
      .method("sizeof", [](const py::object& self) { return element_size(class_of(self)); })
      .method(
          "offsetof", [](const py::object&, const std::string&) { return -1; }, "member",
          "-1, Java's answer for an unknown member: no class here has a public one.")
      .method(
          "offsetof", [](const Pointer&, const py::type&, const std::string&) { return -1; }, "type, member")
      .method("equals", same_place, "obj")
      .method(
          "__eq__",
          [](const Pointer& self, const py::object& other) {
            return !other.is_none() && same_place(self, other);
          },
          "other")
      .method("hashCode", hash)
      .method("__hash__", hash)
      .method("__bool__", [](const Pointer& self) { return !self.view().is_null(); })
      .method("toString", to_java_string)
      .method("__repr__", represent);
}

void define_ownership(const Scope& pointer) {
  pointer
      .method(
          "referenceCount",
          [](const Pointer& self) -> int64_t { return owned(self) ? owned(self)->references : -1; }, "",
          "0 when just allocated; -1 once freed, or if this is not an owner.")
      .method("retainReference",
              [](const Pointer& self) -> Self {
                if (const auto allocation = owned(self)) ++allocation->references;
                return self;
              })
      .method("releaseReference", release, "",
              "Frees the allocation, and returns True, if no reference is left.")
      .method("close", [](const Pointer& self) { release(self); })
      .method("deallocate", deallocate, "deallocate=True",
              "Frees the allocation whatever its count. With False, only stops the garbage collector from "
              "doing so.")
      .method("__enter__", [](const Pointer& self) -> Self { return self; })
      .method("__exit__", [](const Pointer& self, const py::args&) { release(self); })
      .function("deallocateReferences", [] { PyGC_Collect(); })
      .function("totalBytes", [] { return SharedAllocation::total_bytes; })
      .function("totalCount", [] { return SharedAllocation::total_count; })
      .function("physicalBytes", resident_bytes)
      .function("physicalBytesInaccurate", resident_bytes)
      .function("totalPhysicalBytes", physical_bytes)
      .function("availablePhysicalBytes", free_physical_bytes)
      .function(
          "formatBytes",
          [](int64_t bytes) { return py::str(from_package("_javacpp.pointers", "format_bytes")(bytes)); },
          "bytes")
      .function(
          "parseBytes",
          [](const std::string& string, int64_t base) {
            return py::int_(from_package("_javacpp.pointers", "parse_bytes")(string, base));
          },
          "string, relativeMultiple");
}

void define_bytes(const Scope& pointer) {
  pointer
      .method(
          "_allocate",
          [](const Pointer& self, Count size) {
            self.adopt(zeros(size.value, element_size(self.type())), Owner::references);
          },
          "size")
      .method(
          "_bytes",
          [](const Pointer& self, int64_t start, std::optional<int64_t> size) {
            return memoryview_of(size ? self.data(start, *size) : self.data());
          },
          "start=0, size=None")
      .method("asByteBuffer", as_buffer, "",
              "The bytes from the position to the limit; None for a null pointer.")
      .method("asBuffer", as_buffer)
      .method(
          "put",
          [](const Pointer& self, const Pointer& p) -> Self {
            return move_bytes(self, p, p.data_to_limit().size);
          },
          "p", "Copies the elements of `p` from its position to its limit.")
      .method(
          "fill", [](const Pointer& self, int b) { return fill(self, self.data_to_limit(), b); }, "b")
      .method("zero", [](const Pointer& self) { return fill(self, self.data_to_limit(), 0); })
      .function(
          "getDirectBufferAddress", [](const py::buffer& b) { return pointer_to(borrow(b)); }, "b")
      .function(
          "malloc", [](int64_t size) { return pointer_to(zeros(size, 1), Owner::malloc); }, "size")
      .function(
          "calloc",
          [](int64_t n, int64_t size) {
            return pointer_to(zeros(multiply_add(allocation_size(n, 1), size), 1), Owner::malloc);
          },
          "n, size")
      .function("realloc", reallocate, "p, size")
      .function("free", free_block, "p")
      .function("memchr", find_byte, "p, ch, size")
      .function(
          "memcmp",
          [](const Pointer& p1, const Pointer& p2, int64_t size) {
            const SharedBytes first = p1.data(0, size);
            return std::memcmp(first.data(), p2.data(0, size).data(), size);
          },
          "p1, p2, size")
      .function("memcpy", move_bytes, "dst, src, size")
      .function("memmove", move_bytes, "dst, src, size")
      .function(
          "memset",
          [](const Pointer& dst, int ch, int64_t size) -> Pointer {
            return fill(dst, dst.data(0, size), ch);
          },
          "dst, ch, size");
}

}  // namespace

bool same_place(const Pointer& a, const py::object& b) {
  if (b.is_none()) return a.view().is_null();
  if (!py::isinstance<Pointer>(b)) return false;
  const Pointer other(b);
  const bool compatible =
      a.type() == other.type() || a.type() == python_type<Pointer> || other.type() == python_type<Pointer>;
  return compatible && a.view().address() == other.view().address() &&
         a.view().position == other.view().position;
}

Pointer pointer_to(SharedBytes bytes, Owner owner) {
  Pointer result = Pointer::make(python_type<Pointer>);
  result.adopt(std::move(bytes), owner);
  return result;
}

void define_pointer(const Scope& module) {
  python_type<Pointer> =
      new_class(module.handle(), "Pointer", nullptr, nullptr,
                "A view of an allocation, with a position, a limit and a capacity in elements.");
  const Scope pointer(python_type<Pointer>);
  define_views(pointer);
  define_ownership(pointer);
  define_bytes(pointer);
  module.function("_open_scopes", open_scopes);
}

}  // namespace stridewise::python
