#include "ndarrays.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <span>

namespace stridewise::python {
namespace {

constexpr py::ssize_t kCacheLine = 64;
/// NumPy aligns to 16 bytes. From this size, vectors that straddle cache lines cost more than aligning does.
constexpr py::ssize_t kWorthAligning = 32 << 10;

py::array no_array() { return py::reinterpret_steal<py::array>(py::handle()); }

bool is_plain_array(py::handle value) {
  return Py_TYPE(value.ptr()) == py::detail::npy_api::get().PyArray_Type_;
}

bool is_native(const py::dtype& type) {
  return type.byteorder() != (std::endian::native == std::endian::little ? '>' : '<');
}

py::ssize_t word_size(const py::array& array) { return std::min<py::ssize_t>(array.itemsize(), 8); }

bool is_aligned(const py::array& array) {
  auto bits = reinterpret_cast<uintptr_t>(array.data());
  for (py::ssize_t axis = 0; axis < array.ndim(); ++axis)
    bits |= array.shape()[axis] > 1 ? array.strides()[axis] : 0;
  return (bits & (word_size(array) - 1)) == 0;
}

void point_at(const_array_view& view, const py::array& array) {
  view.data = array.data();
  view.shape.assign(array.shape(), array.shape() + array.ndim());
  view.strides.assign(array.strides(), array.strides() + array.ndim());
  for (int64_t& stride : view.strides) stride >>= std::countr_zero(static_cast<size_t>(word_size(array)));
}

std::string describe_array(const py::dtype& type, std::span<const int64_t> shape) {
  return py::str("{} of shape {}")
      .format(type, py::tuple(py::cast(memory::dims(shape.begin(), shape.end()))));
}

py::array new_array(const array_view& model, const py::dtype& type) {
  std::array<py::ssize_t, 5> strides{};
  py::ssize_t bytes = type.itemsize();
  const size_t rank = model.shape.size();
  for (size_t axis = 0; axis < rank; ++axis)
    strides[axis] = model.strides[axis] * type.itemsize(), bytes *= model.shape[axis];
  if (bytes >= kWorthAligning) {
    py::array_t<uint8_t> raw(bytes + kCacheLine);
    uint8_t* data = raw.mutable_data();
    return {type, model.shape, std::span(strides).first(rank),
            data + -reinterpret_cast<uintptr_t>(data) % kCacheLine, raw};
  }
  // pybind11's constructor would copy both lists to the heap.
  const auto& numpy = py::detail::npy_api::get();
  PyObject* made =
      numpy.PyArray_NewFromDescr_(numpy.PyArray_Type_, type.inc_ref().ptr(), static_cast<int>(rank),
                                  model.shape.data(), strides.data(), nullptr, 0, nullptr);
  if (made == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::array>(made);
}

}  // namespace

data_type data_type_for(const py::dtype& type, const char* name, Accepts accepts) {
  using enum data_type;
  const char kind = type.kind();
  const int size = std::min(std::countr_zero(static_cast<size_t>(type.itemsize())), 4);
  if (kind == 'f' && size > 0 && size < 4) return std::array{f16, f32, f64}[size - 1];
  if (kind == 'u' && size < 3) return std::array{u8, u16, u32}[size];
  if (kind == 'i' && size < (accepts >= Accepts::int64 ? 4 : 3)) return std::array{s8, s16, s32, s64}[size];
  if (kind == 'b' && accepts >= Accepts::booleans) return u8;
  if (kind == 'V' && size == 1 && std::string(py::str(type.attr("type").attr("__name__"))) == "bfloat16")
    return bf16;
  if (accepts == Accepts::anything && (kind == 'u' || kind == 'f' || kind == 'c'))
    return std::array{u8, u16, s32, s64, s64}[size];
  throw py::type_error(std::string(name) + ": got " + std::string(py::str(type.attr("name"))) +
                       "; expected float32, float16, bfloat16, float64, " +
                       (accepts >= Accepts::booleans ? "bool, " : "") +
                       (accepts == Accepts::int64 || accepts == Accepts::booleans ? "int64, " : "") +
                       (accepts >= Accepts::uint64 ? "or integers" : "or integers of up to 32 bits"));
}

py::dtype dtype_named(py::handle name) {
  static const py::handle native = from_package("_functions.inputs", "native").release();
  return native(name);
}

Input::Input(py::handle value, const char* name, Accepts accepts, bool blends) : array(no_array()) {
  if (is_plain_array(value)) {
    array = py::reinterpret_borrow<py::array>(value);
  } else {
    static const py::handle as_input = from_package("_functions.inputs", "as_input").release();
    const py::tuple found = as_input(value, name, blends);
    array = found[0];
    image_layout = py::str(found[1]);
  }
  py::dtype type = array.dtype();
  has_integers = type.kind() == 'b' || type.kind() == 'i' || type.kind() == 'u';
  // The core has no u64, and sums 64-bit integers in f64 anyway.
  const bool widens = accepts == Accepts::uint64 && type.kind() == 'u' && type.itemsize() == 8;
  if (widens) type = py::dtype::of<double>();
  // Booleans are normalised to 0 and 1, since Pillow stores true as 255.
  const bool is_bool = accepts == Accepts::uint64 && type.kind() == 'b';
  if (is_bool) type = py::dtype::of<uint8_t>();
  view.type = data_type_for(type, name, accepts);
  if (widens || is_bool || !is_native(type) || !is_aligned(array))
    array = array.attr("astype")(dtype_named(type));
  point_at(view, array);
}

OptionalInput::OptionalInput(py::handle value, const char* name, Accepts accepts) {
  if (value.is_none()) return;
  Input input(value, name, accepts);
  array = std::move(input.array);
  view = std::move(input.view);
}

Output::Output(py::handle out, const char* name, array_view model, const py::dtype& type)
    : view(std::move(model)),
      result_(out.is_none() ? new_array(view, type) : no_array()),
      written_(no_array()) {
  if (!out.is_none()) {
    borrow(out, name);
    const std::span shape(result_.shape(), result_.ndim());
    if (!std::ranges::equal(shape, view.shape) ||
        !(result_.dtype().is(type) || result_.dtype().equal(type))) {
      refuse(std::string(name) + ": got " + describe_array(result_.dtype(), shape) + "; expected " +
             describe_array(type, view.shape));
    }
  }
  if (out.is_none() && type.itemsize() <= 8) {
    written_ = result_;
    view.data = result_.data();
  } else {
    bind_view(name);
  }
}

Output::Output(py::handle out, const char* name, const std::string& layout)
    : result_(no_array()), written_(no_array()) {
  borrow(out, name);
  if (!is_native(result_.dtype()))
    refuse(std::string(name) + ": got a byte-swapped array; expected a native one");
  view.type = data_type_for(result_.dtype(), name, Accepts::int64);
  view.layout = layout;
  bind_view(name);
}

void Output::borrow(py::handle out, const char* name) {
  static const py::handle as_output = from_package("_functions.inputs", "as_output").release();
  result_ = is_plain_array(out) ? py::reinterpret_borrow<py::array>(out) : py::array(as_output(out, name));
  if (!result_.writeable()) refuse(std::string(name) + ": got a read-only array; expected a writable one");
}

void Output::bind_view(const char* name) {
  written_ = result_;
  if (!is_aligned(result_)) written_ = from_package("_functions.inputs", "aligned_like")(result_, name);
  point_at(view, written_);
}

py::object Output::finish() const {
  if (!written_.is(result_)) result_[py::ellipsis()] = written_;
  return result_;
}

}  // namespace stridewise::python
