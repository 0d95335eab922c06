// NumPy's arrays as the inputs and the results of the functions.
#pragma once

#include <pybind11/numpy.h>

#include "class.hpp"

namespace stridewise::python {

/// The types that an argument may have. Each adds some to the one before.
enum class Accepts {
  /// Floats of up to 64 bits, and integers of up to 32.
  numbers,
  int64,
  booleans,
  uint64,
  /// Any that holds numbers. Its bits are only moved.
  anything,
};

/// Raises TypeError if the argument does not take it.
data_type data_type_for(const py::dtype& type, const char* name, Accepts accepts);

/// What a `dtype` argument names, in this machine's byte order.
py::dtype dtype_named(py::handle name);

struct Input {
  /// If `value` is a Pillow image whose numbers are no intensities, an argument that `blends` refuses it.
  Input(py::handle value, const char* name, Accepts accepts, bool blends = true);

  /// A copy if the given one is unaligned or byte-swapped.
  py::array array;
  /// Of elements wider than 8 bytes, it has the first word.
  const_array_view view;
  bool has_integers;
  /// The layout that a Pillow image has.
  std::string image_layout;
};

/// Stands for no array if the value is None.
struct OptionalInput {
  OptionalInput(py::handle value, const char* name, Accepts accepts);

  py::object array;
  const_array_view view;
};

class Output {
 public:
  /// `out`, checked against the model, or a new array like that if it is None.
  Output(py::handle out, const char* name, array_view model, const py::dtype& type);
  /// One of any shape, with the caller's letters.
  Output(py::handle out, const char* name, const std::string& layout = {});

  /// The array, once `view` has been written.
  py::object finish() const;

  array_view view;

 private:
  void borrow(py::handle out, const char* name);
  void bind_view(const char* name);

  /// They differ if the result is unaligned.
  py::array result_, written_;
};

}  // namespace stridewise::python
