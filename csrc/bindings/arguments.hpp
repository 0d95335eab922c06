// Parsing the options of the NumPy functions. Errors start with the argument's name.
#pragma once

#include <initializer_list>
#include <string_view>

#include "class.hpp"

namespace stridewise::python {

/// Raises dnnl.invalid_argument.
[[noreturn]] void refuse_value(const char* name, py::handle value, const std::string& expected);
/// Raises TypeError.
[[noreturn]] void refuse_type(const char* name, py::handle value, const std::string& expected);

/// The items of a sequence or an array; nullopt for a scalar or a string.
std::optional<py::tuple> entries_of(py::handle value);

int64_t integer(py::handle value, const char* name, int64_t least = 1);
double real(py::handle value, const char* name);
bool truth(py::handle value);

// From one value, or from one for each of `rank` spatial axes.
per_axis integers(py::handle value, int rank, const char* name, int64_t least = 1);
std::vector<double> reals(py::handle value, int rank, const char* name);

/// The index of a string in `words`.
int choice(py::handle value, const char* name, std::initializer_list<std::string_view> words);

int member_value(PyTypeObject* type, py::handle value, const char* name);

/// The enumerator of that name.
template <class Enum>
Enum member(py::handle value, const char* name) {
  return static_cast<Enum>(member_value(python_type<Enum>, value, name));
}

template <class Enum>
std::optional<Enum> optional_member(py::handle value, const char* name) {
  return value.is_none() ? std::nullopt : std::optional(member<Enum>(value, name));
}

padding padding_of(py::handle value, int rank);

}  // namespace stridewise::python
