// Parsing the `layout` argument, and inferring it when it is None.
#pragma once

#include "ndarrays.hpp"

namespace stridewise::python {

/// The axis letters in lower case; empty for None.
std::string parse_layout(py::handle layout, const char* name = "layout");

/// Sets the layout of `x`. Without `layout`, it is inferred from the length of the first sequence among
/// `arguments`. Returns the number of spatial axes.
int resolve_layout(Input& x, py::handle layout, std::initializer_list<py::handle> arguments);

/// The same, inferring from the rank of a convolution's weight.
int resolve_layout(Input& x, py::handle layout, const Input& weight);

/// The end of a message which asks for the layout of an array with so many axes.
std::string layout_advice(size_t axes);

}  // namespace stridewise::python
