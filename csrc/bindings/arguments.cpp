#include "arguments.hpp"

#include <pybind11/numpy.h>

#include <algorithm>

namespace stridewise::python {
namespace {

std::string argument_error(const char* name, py::handle value, const std::string& expected) {
  return std::string(name) + ": got " + std::string(py::repr(value)) + "; expected " + expected;
}

[[noreturn]] void refuse_word(const char* name, py::handle value, const std::vector<std::string>& words) {
  std::string list;
  for (const std::string& word : words)
    list += (list.empty() ? "'" : &word == &words.back() ? " or '" : ", '") + word + "'";
  refuse_value(name, value, list);
}

/// Calls visit(entry) for each axis.
template <class Visit>
void for_each_axis(py::handle value, int rank, const char* name, const Visit& visit) {
  const std::optional<py::tuple> entries = entries_of(value);
  if (entries && std::ssize(*entries) != rank)
    refuse_value(name, value, "one value, or one for each of " + std::to_string(rank) + " spatial axes");
  for (int axis = 0; axis < rank; ++axis)
    visit(entries ? PyTuple_GET_ITEM(entries->ptr(), axis) : value.ptr());
}

}  // namespace

void refuse_value(const char* name, py::handle value, const std::string& expected) {
  refuse(argument_error(name, value, expected));
}

void refuse_type(const char* name, py::handle value, const std::string& expected) {
  throw py::type_error(argument_error(name, value, expected));
}

std::optional<py::tuple> entries_of(py::handle value) {
  PyObject* object = value.ptr();
  if (PyLong_Check(object) || object == Py_None) return std::nullopt;
  const auto listed = py::reinterpret_borrow<py::object>(value);
  if (PyTuple_Check(object) || PyList_Check(object)) return py::tuple(listed);
  if (PySequence_Check(object) == 0 || PyUnicode_Check(object) || PyBytes_Check(object)) return std::nullopt;
  if (py::isinstance<py::array>(value)) {
    if (py::reinterpret_borrow<py::array>(value).ndim() == 0) return std::nullopt;
    return py::tuple(value.attr("tolist")());
  }
  if (py::hasattr(value, "__dlpack__") && py::hasattr(value, "tolist")) {
    // A tensor of one element counts as a scalar.
    const py::object list = value.attr("tolist")();
    return PyList_Check(list.ptr()) && py::len(list) != 1 ? std::optional(py::tuple(list)) : std::nullopt;
  }
  static const py::handle sequence =
      py::object(py::module_::import("collections.abc").attr("Sequence")).release();
  return py::isinstance(value, sequence) ? std::optional(py::tuple(listed)) : std::nullopt;
}

int64_t integer(py::handle value, const char* name, int64_t least) {
  if (PyBool_Check(value.ptr())) refuse_type(name, value, "an integer");
  const int64_t number = PyNumber_AsSsize_t(value.ptr(), nullptr);
  if (number == -1 && PyErr_Occurred() != nullptr) {
    PyErr_Clear();
    refuse_type(name, value, "an integer");
  }
  if (number < least || number > INT32_MAX)
    refuse_value(name, value, std::to_string(least) + " to " + std::to_string(INT32_MAX));
  return number;
}

double real(py::handle value, const char* name) {
  const double number = PyFloat_AsDouble(value.ptr());
  if (PyBool_Check(value.ptr()) || (number == -1 && PyErr_Occurred() != nullptr)) {
    PyErr_Clear();
    refuse_type(name, value, "a number");
  }
  return number;
}

bool truth(py::handle value) { return py::bool_(py::reinterpret_borrow<py::object>(value)); }

per_axis integers(py::handle value, int rank, const char* name, int64_t least) {
  if (PyLong_Check(value.ptr())) return integer(value, name, least);
  per_axis numbers;
  numbers.reserve(rank);
  for_each_axis(value, rank, name, [&](py::handle entry) { numbers.push_back(integer(entry, name, least)); });
  return numbers;
}

std::vector<double> reals(py::handle value, int rank, const char* name) {
  std::vector<double> numbers;
  for_each_axis(value, rank, name, [&](py::handle entry) { numbers.push_back(real(entry, name)); });
  return numbers;
}

int choice(py::handle value, const char* name, std::initializer_list<std::string_view> words) {
  py::detail::make_caster<std::string_view> text;
  const bool is_text = PyUnicode_Check(value.ptr()) && text.load(value, false);
  const auto* found = is_text ? std::ranges::find(words, static_cast<std::string_view&>(text)) : words.end();
  if (found == words.end()) refuse_word(name, value, {words.begin(), words.end()});
  return static_cast<int>(found - words.begin());
}

int member_value(PyTypeObject* type, py::handle value, const char* name) {
  static const py::handle attribute = PyUnicode_InternFromString("_member_map_");
  const py::dict members = py::getattr(Scope(type).handle(), attribute);
  PyObject* found = PyUnicode_Check(value.ptr()) ? PyDict_GetItem(members.ptr(), value.ptr()) : nullptr;
  if (found == nullptr) refuse_word(name, value, py::list(members).cast<std::vector<std::string>>());
  return enum_value(found);
}

padding padding_of(py::handle value, int rank) {
  if (PyUnicode_Check(value.ptr())) {
    const int rule = choice(value, "padding", {"valid", "same", "same_lower", "full"});
    return rule == 0 ? padding() : static_cast<padding::rule_t>(rule);
  }
  if (PyLong_Check(value.ptr())) return integer(value, "padding", 0);
  padding result(padding::given);
  result.before.reserve(rank), result.after.reserve(rank);
  for_each_axis(value, rank, "padding", [&](py::handle entry) {
    const std::optional<py::tuple> sides = entries_of(entry);
    if (sides && sides->size() != 2)
      refuse_value("padding", entry, "a number or (before, after) for an axis");
    result.before.push_back(integer(sides ? PyTuple_GET_ITEM(sides->ptr(), 0) : entry.ptr(), "padding", 0));
    result.after.push_back(integer(sides ? PyTuple_GET_ITEM(sides->ptr(), 1) : entry.ptr(), "padding", 0));
  });
  return result;
}

}  // namespace stridewise::python
