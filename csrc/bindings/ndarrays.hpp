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
  /// `Input` converts uint64 to float64, and bool to 0 or 1.
  uint64,
  /// Any numeric type, for calls that only copy elements.
  anything,
};

/// Raises TypeError if the argument does not accept `type`.
data_type data_type_for(const py::dtype& type, const char* name, Accepts accepts);

/// What a `dtype` argument names, in this machine's byte order.
py::dtype dtype_named(py::handle name);

struct Input {
  /// With `blends`, refuses a Pillow image whose values cannot be averaged, such as palette indices.
  Input(py::handle value, const char* name, Accepts accepts, bool blends = true);

  /// A copy if the given one is unaligned or byte-swapped.
  py::array array;
  /// For elements wider than 8 bytes, a view of their first 8.
  const_array_view view;
  bool has_integers;
  /// Set only for Pillow images.
  std::string image_layout;
};

/// An empty view if the value is None.
struct OptionalInput {
  OptionalInput(py::handle value, const char* name, Accepts accepts);

  py::object array;
  const_array_view view;
};

class Output {
 public:
  /// Checks `out` against the shape of `model` and `type`, or allocates such an array if `out` is None.
  Output(py::handle out, const char* name, array_view model, const py::dtype& type);
  /// Takes `out` with whatever shape and type it has.
  Output(py::handle out, const char* name, const std::string& layout = {});

  /// Returns the result. Call it after writing to `view`.
  py::object finish() const;

  array_view view;

 private:
  void borrow(py::handle out, const char* name);
  void bind_view(const char* name);

  /// `written_` is `result_`, or an aligned temporary that `finish` copies to it.
  py::array result_, written_;
};

}  // namespace stridewise::python
