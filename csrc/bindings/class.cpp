// The parts of class.hpp and casters.hpp that need no template.
#include "class.hpp"

#include <pybind11/eval.h>

namespace stridewise::python {
namespace {

bool is_options(py::handle source, const char* name, py::handle& cached_class) {
  if (!cached_class) cached_class = from_package("_javacpp.options", name).release();
  return PyObject_TypeCheck(source.ptr(), reinterpret_cast<PyTypeObject*>(cached_class.ptr())) != 0;
}

/// Reads a field of an options object; nullopt if it is None.
template <class T>
std::optional<T> field(py::handle options, const char* name) {
  const py::object value = options.attr(name);
  if (value.is_none()) return std::nullopt;
  py::detail::make_caster<T> caster;
  if (!caster.load(value, !std::is_same_v<T, bool>)) {
    const std::string expected = std::is_same_v<T, double> ? "float" : decltype(caster)::name.text;
    refuse("options." + std::string(name) + " is " + std::string(py::repr(value)) + "; expected " + expected);
  }
  return py::detail::cast_op<T>(std::move(caster));
}

}  // namespace

std::vector<std::string> split_at_commas(std::string_view text) {
  std::vector<std::string> parts;
  for (size_t start = 0; (start = text.find_first_not_of(", ", start)) != std::string_view::npos;) {
    const size_t end = text.find_first_of(", ", start);
    parts.emplace_back(text.substr(start, end - start));
    start = end;
  }
  return parts;
}

Parameters::Parameters(std::string_view text) {
  for (const std::string& part : split_at_commas(text)) {
    const size_t equals = part.find('=');
    list.emplace_back(part.substr(0, equals), equals == std::string::npos ? "" : part.substr(equals + 1));
  }
}

void Parameters::describe(py::detail::function_record* record) const {
  for (const auto& [name, text] : list) {
    py::arg argument(name.c_str());
    if (text.empty()) {
      py::detail::process_attribute<py::arg>::init(argument, record);
      continue;
    }
    const py::object value = py::eval(text, this_module.attr("__dict__"), py::dict());
    // Any object converts to bool, so a converting flag would accept a misplaced argument.
    argument.noconvert(PyBool_Check(value.ptr()));
    py::detail::process_attribute<py::arg_v>::init(py::arg_v(argument, value, text.c_str()), record);
  }
}

py::object Scope::own(const char* name) const {
  return scope_.attr("__dict__").contains(name) ? py::object(scope_.attr(name)) : py::none();
}

void Scope::set_function(const char* name, const py::cpp_function& function) const {
  scope_.attr(name) =
      PyType_Check(scope_.ptr()) ? py::object(py::staticmethod(function)) : py::object(function);
}

PyTypeObject* Scope::add_enum(const char* name, const char* base, std::string_view names,
                              const std::vector<int>& values) const {
  py::dict members;
  auto value = values.begin();
  for (const std::string& member : split_at_commas(names)) members[member.c_str()] = *value++;
  py::object made =
      py::module_::import("enum").attr(base)(name, members, py::arg("module") = "stridewise.dnnl");
  made.attr("__qualname__") = PyType_Check(scope_.ptr()) ? name_of(type()) + "." + name : name;
  scope_.attr(name) = made;
  return reinterpret_cast<PyTypeObject*>(made.release().ptr());
}

py::object from_package(const char* module, const char* name) {
  return py::module_::import(("stridewise." + std::string(module)).c_str()).attr(name);
}

py::object items_of(py::handle source) {
  PyObject* object = source.ptr();
  const bool sequence = PySequence_Check(object) != 0 && !PyUnicode_Check(object) && !PyBytes_Check(object);
  const bool listed = sequence || (py::isinstance<Pointer>(source) && Py_TYPE(object)->tp_iter != nullptr);
  return listed ? py::tuple(py::reinterpret_borrow<py::object>(source)) : py::object();
}

int enum_value(py::handle member) {
  static const py::handle name = PyUnicode_InternFromString("_value_");
  return py::getattr(member, name).cast<int>();
}

py::handle enum_member(PyTypeObject* type, int value) { return Scope(type).handle()(value).release(); }

bool convert(py::handle source, Count& count) {
  if (!PyLong_CheckExact(source.ptr())) return false;
  int overflow = 0;
  count.value = PyLong_AsLongLongAndOverflow(source.ptr(), &overflow);
  if (overflow != 0) refuse("size is " + std::string(py::repr(source)) + "; expected a 64-bit count");
  return true;
}

bool convert(py::handle source, Blob& blob) {
  SharedBytes bytes;
  if (py::isinstance<Pointer>(source)) {
    bytes = py::reinterpret_borrow<Pointer>(source).data_to_limit();
  } else if (PyObject_CheckBuffer(source.ptr()) != 0) {
    bytes = borrow(py::memoryview(py::reinterpret_borrow<py::object>(source)).attr("tobytes")());
  } else {
    return false;
  }
  blob.assign(bytes.data(), bytes.data() + bytes.size);
  return true;
}

bool convert(py::handle source, NestedList& rows) {
  const py::object items = items_of(source);
  if (!items) return false;
  for (const py::handle item : py::reinterpret_borrow<py::tuple>(items)) {
    List<double> row;
    if (!item.is_none() && !convert(item, row)) return false;
    rows.push_back(std::move(row));
  }
  return true;
}

bool convert(py::handle source, resampling_options& options) {
  static py::handle cls;
  if (!is_options(source, "resampling_options", cls)) return false;
  options = {.antialias = field<bool>(source, "antialias"),
             .coordinates = field<coordinate_mode>(source, "coordinates"),
             .rounding = field<rounding_mode>(source, "rounding"),
             .cubic_a = field<double>(source, "cubic_a"),
             .edge = field<edge_mode>(source, "edge"),
             .match = field<match_mode>(source, "match").value_or(match_mode::none),
             .scales = field<List<double>>(source, "scales").value_or(List<double>()),
             .alpha = field<bool>(source, "alpha").value_or(false),
             .integer_passes = field<bool>(source, "integer_passes").value_or(false)};
  for (const std::vector<double>& ends : field<NestedList>(source, "box").value_or(NestedList())) {
    if (ends.size() != 2)
      refuse("options.box is " + std::string(py::repr(source.attr("box"))) +
             "; expected (start, stop) pairs");
    options.box.emplace_back(ends[0], ends[1]);
  }
  return true;
}

bool convert(py::handle source, pooling_options& options) {
  static py::handle cls;
  if (!is_options(source, "pooling_options", cls)) return false;
  options = {.ceil_mode = field<bool>(source, "ceil_mode").value_or(false),
             .indices = field<bool>(source, "indices").value_or(false),
             .padding_mode = field<padding_mode>(source, "padding_mode")};
  return true;
}

}  // namespace stridewise::python
