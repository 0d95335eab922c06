#include "view.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "stridewise/stridewise.hpp"

#include "machine.hpp"

namespace stridewise::python {
namespace {

using std::to_string;

std::unordered_map<PyTypeObject*, const PointeeType*>& classes() {
  static std::unordered_map<PyTypeObject*, const PointeeType*> all;
  return all;
}

/// The nearest of our own classes among `type` and its bases.
const std::pair<PyTypeObject* const, const PointeeType*>& library_class(PyTypeObject* type) {
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(type->tp_mro); ++i) {
    const auto found = classes().find(reinterpret_cast<PyTypeObject*>(PyTuple_GET_ITEM(type->tp_mro, i)));
    if (found != classes().end()) return *found;
  }
  refuse("cls is " + name_of(type) + "; expected a subclass of Pointer");
}

PyObject* new_instance(PyTypeObject* type, PyObject* /*args*/, PyObject* /*keywords*/) {
  PyObject* self = type->tp_alloc(type, 0);
  if (self != nullptr) new (&reinterpret_cast<Instance*>(self)->view) PointerView;
  return self;
}

void delete_instance(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  reinterpret_cast<Instance*>(self)->view.~PointerView();
  type->tp_free(self);
  Py_DECREF(type);
}

std::string contents(const SharedAllocation& allocation) {
  return allocation.element != nullptr ? "a " + name_of(allocation.made_as) : "plain data";
}

/// The allocation behind `self`, which must hold `element`.
const SharedAllocation& expect_contents(const Pointer& self, const PointeeType* element) {
  const PointerView& view = self.view();
  if (view.is_null()) {
    refuse("this " + name_of(self.type()) +
           (view.allocation && view.allocation->freed ? " was freed" : " is null"));
  }
  if (view.allocation->element != element) {
    refuse("this " + name_of(self.type()) + " points to " + contents(*view.allocation) + "; expected " +
           (element != nullptr ? "an object of its own class" : "plain data"));
  }
  return *view.allocation;
}

PyObject* scopes_key() {
  static PyObject* const key = PyUnicode_InternFromString("stridewise.scopes");
  return key;
}

}  // namespace

SharedAllocation::SharedAllocation(SharedBytes bytes, Owner owner, const PointeeType* element,
                                   PyTypeObject* made_as)
    : bytes(std::move(bytes)),
      address(reinterpret_cast<uintptr_t>(this->bytes.data())),
      owner(owner),
      element(element),
      made_as(made_as) {
  if (owner != Owner::references) return;
  total_bytes += this->bytes.size;
  ++total_count;
}

void SharedAllocation::free() {
  if (std::exchange(freed, true)) return;
  if (owner == Owner::references) {
    total_bytes -= bytes.size;
    --total_count;
  }
  // Releasing the storage can run Python code, so it comes last.
  const auto self = std::move(pin);
  const auto storage = std::move(bytes.storage);
}

Pointer Pointer::make(PyTypeObject* type) {
  PyObject* self = new_instance(type, nullptr, nullptr);
  if (self == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<Pointer>(self);
}

void Pointer::cast_from(PointerView other) const {
  const auto [target, element] = library_class(type());
  if (!other.is_null() && type() != python_type<Pointer>) {
    const SharedAllocation& source = *other.allocation;
    if (source.element != element || (element != nullptr && PyType_IsSubtype(target, source.made_as) == 0 &&
                                      PyType_IsSubtype(source.made_as, target) == 0)) {
      refuse("p points to " + contents(source) + ", which cannot be cast to " + name_of(type()));
    }
    if (element != nullptr) {
      const Pointer trial = make(target);
      trial.view() = other;
      if (const void* object = trial.find(*element)) expect_class(target, *element, object);
    }
  }
  std::swap(view(), other);
}

void Pointer::adopt(SharedBytes bytes, Owner owner, const PointeeType* element) const {
  if (element != element_of(type()))
    refuse("self is a " + name_of(type()) + ", which this constructor cannot make");
  const int64_t count = bytes.size / (element != nullptr ? element->size : element_size(type()));
  PointerView fresh{.allocation = std::make_shared<SharedAllocation>(std::move(bytes), owner, element,
                                                                     library_class(type()).first),
                    .limit = count,
                    .capacity = count};
  std::swap(view(), fresh);
  if (owner != Owner::references) return;
  PyObject* scopes = PyDict_GetItem(PyThreadState_GetDict(), scopes_key());
  if (scopes == nullptr || PyList_GET_SIZE(scopes) == 0) return;
  for (const py::handle scope : py::handle(scopes).attr("__reversed__")()) {
    if (scope.attr("_offer")(*this).cast<bool>()) return;
  }
}

void* Pointer::find(const PointeeType& element) const {
  const PointerView& self = view();
  if (self.is_null() || self.allocation->element != &element) return nullptr;
  int64_t at = 0;
  if (__builtin_mul_overflow(self.position, element.size, &at) ||
      __builtin_add_overflow(at, self.offset, &at)) {
    return nullptr;
  }
  const SharedBytes& bytes = self.allocation->bytes;
  return at >= 0 && at < bytes.size && (at == 0 || at % element.size == 0) ? bytes.data() + at : nullptr;
}

void* Pointer::locate(const PointeeType& element) const {
  if (void* object = find(element)) return object;
  const int64_t count = expect_contents(*this, &element).bytes.size / element.size;
  const PointerView& self = view();
  if (self.offset % element.size != 0) refuse("this " + name_of(type()) + " points between two objects");
  refuse("this " + name_of(type()) + " is at position " + to_string(self.position) + " from element " +
         to_string(self.offset / element.size) + ", outside its allocation of " + to_string(count));
}

SharedBytes Pointer::data() const {
  SharedBytes rest = data(0, 0);
  const SharedBytes& all = view().allocation->bytes;
  rest.size = all.size - (rest.data() - all.data());
  return rest;
}

SharedBytes Pointer::data(int64_t start, int64_t size) const {
  const int64_t item_size = element_size(type());
  const SharedBytes& all = expect_contents(*this, nullptr).bytes;
  const int64_t at = multiply_add(view().position, item_size, multiply_add(1, view().offset, start));
  if (at < 0 || size < 0 || at > all.size || size > all.size - at) {
    refuse(to_string(size) + " bytes from byte " + to_string(at) + " are outside this " + name_of(type()) +
           "'s allocation of " + to_string(all.size) + " bytes");
  }
  return {{all.storage, all.data() + at}, size, all.read_only};
}

SharedBytes Pointer::data_to_limit() const {
  const PointerView& self = view();
  if (self.limit > 0 && self.limit < self.position) {
    refuse("position is " + to_string(self.position) + "; expected at most the limit, " +
           to_string(self.limit));
  }
  const int64_t count =
      self.limit > 0 ? multiply_add(-1, self.position, self.limit) : std::min<int64_t>(1, data().size);
  return data(0, multiply_add(count, element_size(type())));
}

// Not py::class_: its instances are uninitialised between __new__ and __init__, and cost a template
// instantiation for each class and a registry entry for each object. Ours start as valid null pointers.
PyTypeObject* new_class(py::handle scope, const char* name, PyTypeObject* base, const PointeeType* element,
                        const char* doc) {
  std::array<PyType_Slot, 3> slots{{{Py_tp_new, reinterpret_cast<void*>(new_instance)},
                                    {Py_tp_dealloc, reinterpret_cast<void*>(delete_instance)},
                                    {0, nullptr}}};
  PyType_Spec spec{"stridewise.dnnl.Pointer", sizeof(Instance), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                   slots.data()};
  const py::handle made = PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base));
  if (!made) throw py::error_already_set();
  made.attr("__name__") = name;
  made.attr("__qualname__") =
      PyType_Check(scope.ptr()) ? name_of(reinterpret_cast<PyTypeObject*>(scope.ptr())) + "." + name : name;
  made.attr("__doc__") = doc;
  scope.attr(name) = made;
  auto* type = reinterpret_cast<PyTypeObject*>(made.ptr());
  classes()[type] = element != nullptr || base == nullptr ? element : element_of(base);
  return type;
}

const PointeeType* element_of(PyTypeObject* type) { return library_class(type).second; }

int64_t element_size(PyTypeObject* type) {
  if (const PointeeType* element = element_of(type)) return element->size;
  if (type == python_type<Pointer>) return 1;
  const py::handle cls(reinterpret_cast<PyObject*>(type));
  return std::max<int64_t>(1, py::getattr(cls, "_item_size", py::int_(1)).cast<int64_t>());
}

std::string name_of(PyTypeObject* type) {
  return py::str(py::handle(reinterpret_cast<PyObject*>(type)).attr("__qualname__"));
}

void expect_class(PyTypeObject* type, const PointeeType& element, const void* object) {
  PyTypeObject* actual = element.classify != nullptr ? element.classify(object) : nullptr;
  if (actual != nullptr && actual != type && PyType_IsSubtype(actual, library_class(type).first) == 0) {
    refuse("the object is a " + name_of(actual) + "; expected a " + name_of(type));
  }
}

py::list open_scopes() {
  return py::reinterpret_borrow<py::list>(
      PyDict_SetDefault(PyThreadState_GetDict(), scopes_key(), py::list().ptr()));
}

int64_t multiply_add(int64_t a, int64_t b, int64_t c) {
  int64_t result = 0;
  if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, c, &result)) {
    refuse(to_string(a) + " * " + to_string(b) + " + " + to_string(c) + " does not fit a 64-bit offset");
  }
  return result;
}

int64_t allocation_size(int64_t count, int64_t element_size) {
  static const int64_t most = physical_bytes();
  if (count < 0) refuse("size is " + to_string(count) + "; expected 0 or more");
  if (count > most / element_size) {
    throw error(status::out_of_memory, "size is " + to_string(count) + "; the machine's memory holds " +
                                           to_string(most / element_size) + " such elements");
  }
  return count * element_size;
}

SharedBytes borrow(py::object owner, void* data, int64_t size, bool read_only) {
  return {{std::make_shared<py::object>(std::move(owner)), data}, size, read_only};
}

SharedBytes borrow(const py::buffer& buffer) {
  // Holding the export, rather than the exporter, stops a bytearray from being resized.
  py::memoryview exported(buffer);
  const Py_buffer& info = *PyMemoryView_GET_BUFFER(exported.ptr());
  if (PyBuffer_IsContiguous(&info, 'C') == 0) refuse("the buffer has gaps; expected a C-contiguous one");
  if (std::string_view(info.format).find('O') != std::string_view::npos) {
    refuse("the buffer holds Python objects; expected plain data");
  }
  return borrow(std::move(exported), info.buf, info.len, info.readonly != 0);
}

}  // namespace stridewise::python
