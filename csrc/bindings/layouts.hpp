// What the axes of an array are, where a call does not say.
#pragma once

#include "ndarrays.hpp"

namespace stridewise::python {

/// In lower case. Empty for None.
std::string parse_layout(py::handle layout, const char* name = "layout");

/// Gives `x` the layout that is spelled out, or else the one that the first sequence among the `arguments`
/// implies. Returns the number of spatial axes.
int resolve_layout(Input& x, py::handle layout, std::initializer_list<py::handle> arguments);

/// The same, by the axes of a convolution's weight.
int resolve_layout(Input& x, py::handle layout, const Input& weight);

/// The end of a message which asks for the layout of an array with so many axes.
std::string layout_advice(size_t axes);

}  // namespace stridewise::python
