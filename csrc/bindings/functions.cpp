// What makes the NumPy functions quick on small arrays: their cache keys, and calls without memory objects.
#include <pybind11/numpy.h>

#include <array>

#include "class.hpp"
#include "gil.hpp"

namespace stridewise::python {
namespace {

py::array checked_array(py::handle value) {
  if (!py::isinstance<py::array>(value)) refuse("expected a NumPy array");
  return py::reinterpret_borrow<py::array>(value);
}

/// Bytes that differ whenever the things appended do.
class Signature {
 public:
  template <class T>
  [[gnu::always_inline]] void add(const T& value) {
    __builtin_memcpy(extend(sizeof value), &value, sizeof value);
  }

  void add_text(std::string_view text) {
    add(text.size());
    text.copy(extend(text.size()), text.size());
  }

  /// All that a plan depends on: the type, the alignment, the shape and the strides.
  void add_array(py::handle value) {
    if (value.is_none()) return add('-');
    const auto array = checked_array(value);
    const py::dtype type = array.dtype();
    add('a');
    add(std::array<char, 4>{type.byteorder(), static_cast<char>(array.ndim()),
                            static_cast<char>(reinterpret_cast<uintptr_t>(array.data()) % 8)});
    add(type.num());
    for (py::ssize_t axis = 0; axis < array.ndim(); ++axis)
      add(std::array{array.shape()[axis], array.strides()[axis]});
  }

  /// By type and value, since 2, 2.0 and True are equal to Python but not to the functions.
  void add_option(py::handle value, int depth = 0) {
    PyObject* object = value.ptr();
    if (value.is_none()) return add(uintptr_t{0});
    add(Py_TYPE(object));
    int overflow = 0;
    if (PyLong_Check(object)) {
      add(PyLong_AsLongLongAndOverflow(object, &overflow));
      if (overflow != 0) add_text(std::string(py::repr(value)));
    } else if (PyFloat_Check(object)) {
      add(PyFloat_AS_DOUBLE(object));
    } else if (PyUnicode_Check(object)) {
      add_text(value.cast<std::string_view>());
    } else if ((PyTuple_Check(object) || PyList_Check(object)) && depth < kDeepest) {
      add(PySequence_Fast_GET_SIZE(object));
      for (py::ssize_t i = 0; i < PySequence_Fast_GET_SIZE(object); ++i)
        add_option(py::reinterpret_borrow<py::object>(PySequence_Fast_GET_ITEM(object, i)), depth + 1);
    } else if (PyType_Check(object)) {
      add_text(reinterpret_cast<PyTypeObject*>(object)->tp_name);
    } else {
      // The repr of a NumPy number may be rounded.
      const bool numbers = py::hasattr(value, "tolist");
      add_text(std::string(
          py::repr(numbers ? value.attr("tolist")() : py::reinterpret_borrow<py::object>(value))));
    }
  }

  [[nodiscard]] py::bytes bytes() const { return {bytes_.data(), size_}; }

 private:
  /// More than any valid option has. A list may contain itself.
  static constexpr int kDeepest = 6;

  [[gnu::always_inline]] char* extend(size_t count) {
    size_ += count;
    if (size_ > bytes_.size()) bytes_.resize(2 * size_);
    return &bytes_[size_ - count];
  }

  std::string bytes_ = std::string(512, 0);
  size_t size_ = 0;
};

py::bytes signature(const py::object& build, const py::tuple& arrays, const py::tuple& options) {
  Signature key;
  key.add(build.ptr());
  key.add_text(isa());
  key.add_text(get_convolution_policy());
  for (const py::handle array : arrays) key.add_array(array);
  key.add_option(options);
  return key.bytes();
}

/// Runs a primitive on arrays, whose strides the caller has matched to its descriptors.
class Caller {
 public:
  Caller(const primitive& runs, const List<int>& args) : primitive_(runs) {
    if (args.size() > kMostArguments) refuse("args has too many numbers");
    const primitive_desc pd = runs.get_primitive_desc();
    for (const int arg : args)
      slots_.push_back(
          {arg, static_cast<py::ssize_t>(pd.query_md(query::exec_arg_md, arg).get_extent()), pd.writes(arg)});
  }

  void operator()(const py::args& values) const {
    if (values.size() != slots_.size()) refuse("expected one array for each argument");
    std::array<primitive::buffer, kMostArguments> buffers{};
    for (size_t i = 0; i < slots_.size(); ++i)
      buffers[i] = {slots_[i].arg, data_of(PyTuple_GET_ITEM(values.ptr(), i), slots_[i])};
    without_gil([&] { primitive_.execute(stream_, buffers.data(), slots_.size()); });
  }

 private:
  static constexpr size_t kMostArguments = 6;

  struct Slot {
    int arg;
    py::ssize_t extent;
    bool written;
  };

  /// Checks the size again, since another thread may have reshaped the array after its plan was found.
  static void* data_of(py::handle value, const Slot& slot) {
    if (PyObject_TypeCheck(value.ptr(), python_type<Memory>) != 0)
      return object_of<Memory>(py::reinterpret_borrow<Pointer>(value)).get_data_handle();
    const auto array = checked_array(value);
    py::ssize_t extent = array.itemsize();
    for (py::ssize_t axis = 0; axis < array.ndim(); ++axis)
      extent += (array.shape()[axis] - 1) * array.strides()[axis];
    if (slot.extent > 0 && (extent != slot.extent || (slot.written && !array.writeable())))
      refuse("an array changed during the call");
    return const_cast<void*>(array.data());
  }

  primitive primitive_;
  stream stream_{engine(engine::kind::cpu, 0)};
  std::vector<Slot> slots_;
};

}  // namespace

void define_function_support(const Scope& module) {
  module
      .function("_signature", signature, "build, arrays, options",
                "The key of a plan in the functions' cache.")
      .function(
          "_under_exact_policy",
          [](const py::object& make) -> py::object {
            const convolution_policy exact("exact");
            return make();
          },
          "make", "Returns `make()`, whose descriptors get the convolution policy 'exact'.")
      .function(
          "_caller",
          [](const primitive& runs, const List<int>& args) -> py::object {
            return py::cpp_function(Caller(runs, args));
          },
          "runs, args",
          "A function that takes an array, or packed weights, for each of these DNNL_ARG_ numbers.");
}

}  // namespace stridewise::python
