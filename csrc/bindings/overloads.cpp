#include "overloads.hpp"

#include "class.hpp"

namespace stridewise::python {
namespace {

struct Overload {
  Parameters parameters;
  std::vector<ParameterType> types;
};

std::map<PyTypeObject*, std::vector<Overload>> constructors;
/// Python's own, which calls `__init__`.
initproc plain_init = nullptr;

/// How a call differs from an overload.
struct Mismatch {
  int faults = 0;
  /// How many arguments precede the first fault, and that fault's message.
  size_t matched = 0;
  std::string reason;

  void add(size_t place, std::string text) {
    if (faults++ == 0) matched = place, reason = std::move(text);
  }
};

/// pybind11 spells a type that arguments and results name differently as "@argument@result@".
std::string readable(std::string_view name) {
  if (!name.starts_with('@')) return std::string(name);
  const size_t start = name.find('@', 1) + 1;
  return std::string(name.substr(start, name.find('@', start) - start));
}

Mismatch compare(const Overload& overload, const py::tuple& args, const py::dict& keywords) {
  Mismatch mismatch;
  const auto& list = overload.parameters.list;
  py::dict unknown = keywords.attr("copy")();
  for (size_t i = 0; i < list.size(); ++i) {
    const auto& [name, fallback] = list[i];
    const std::string which = "argument " + std::to_string(i + 1) + ", " + name + ", is ";
    const bool is_named = keywords.contains(name);
    const py::object value = is_named          ? unknown.attr("pop")(name)
                             : i < args.size() ? py::object(args[i])
                                               : py::object();
    if (is_named && i < args.size()) {
      mismatch.add(i, which + "given twice");
    } else if (!value && fallback.empty()) {
      mismatch.add(i, which + "missing");
    } else if (value && !overload.types[i].accepts(value)) {
      const std::string text = py::repr(value);
      mismatch.add(i, which + (text.size() <= 60 ? text : "a " + name_of(Py_TYPE(value.ptr()))) +
                          "; expected " + readable(overload.types[i].name));
    }
  }
  for (size_t i = list.size(); i < args.size(); ++i)
    mismatch.add(i, "argument " + std::to_string(i + 1) + " is one too many");
  for (const auto entry : unknown)
    mismatch.add(0, "there is no argument " + std::string(py::repr(entry.first)));
  return mismatch;
}

/// The message for the closest overload: the fewest faults, then the most arguments matched.
std::string explanation(PyTypeObject* type, const py::tuple& args, const py::dict& keywords) {
  Mismatch best{INT32_MAX, 0, {}};
  std::string form;
  for (const Overload& overload : constructors.at(type)) {
    Mismatch mismatch = compare(overload, args, keywords);
    if (std::pair(mismatch.faults, best.matched) >= std::pair(best.faults, mismatch.matched)) continue;
    best = std::move(mismatch);
    form.clear();
    for (const auto& [name, fallback] : overload.parameters.list)
      form += (form.empty() ? "" : ", ") + name + (fallback.empty() ? "" : "=" + fallback);
  }
  return best.faults == 0 ? ""
                          : name_of(type) + "(): " + best.reason + ". The closest form is (" + form +
                                "); help() lists all.";
}

int explaining_init(PyObject* self, PyObject* args, PyObject* keywords) {
  if (plain_init(self, args, keywords) == 0) return 0;
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) return -1;
  py::error_already_set failure;
  try {
    PyTypeObject* type = Py_TYPE(self);
    while (!constructors.contains(type)) type = type->tp_base;
    const std::string text =
        explanation(type, py::reinterpret_borrow<py::tuple>(args),
                    keywords != nullptr ? py::reinterpret_borrow<py::dict>(keywords) : py::dict());
    if (!text.empty()) return py::set_error(PyExc_TypeError, text.c_str()), -1;
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the original error is raised.
  }
  failure.restore();
  return -1;
}

}  // namespace

void note_constructor(PyTypeObject* type, std::string_view parameters, std::vector<ParameterType> types) {
  constructors[type].push_back({Parameters(parameters), std::move(types)});
}

void explain_mismatches() {
  for (const auto& entry : constructors) plain_init = std::exchange(entry.first->tp_init, explaining_init);
}

}  // namespace stridewise::python
