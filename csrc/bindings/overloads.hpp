// Saying which argument is wrong when a call fits none of a class's constructors.
#pragma once

#include <span>
#include <string_view>

#include "casters.hpp"

namespace stridewise::python {

struct ParameterType {
  /// As it appears in signatures.
  const char* name;
  bool (*accepts)(py::handle);
};

template <class T>
inline constexpr ParameterType kParameterType{
    py::detail::make_caster<T>::name.text,
    [](py::handle value) { return py::detail::make_caster<T>().load(value, !std::is_same_v<T, bool>); }};

void note_constructor(PyTypeObject* type, std::string_view parameters, std::vector<ParameterType> types);

template <class Result, class Self, class... Args>
void note_constructor(PyTypeObject* type, std::string_view parameters,
                      Result (* /*signature*/)(Self, Args...)) {
  note_constructor(type, parameters, {kParameterType<std::remove_cvref_t<Args>>...});
}

/// To be called once every constructor is defined.
void explain_mismatches();

}  // namespace stridewise::python
