// memory and memory.desc: wrapping arrays without a copy, and viewing memories as arrays.
#include <pybind11/numpy.h>

#include <algorithm>
#include <numeric>
#include <span>

#include "class.hpp"

namespace stridewise::python {

/// An array of any type, as NumPy's own annotations spell it.
class AnyNDArray : public py::array {
 public:
  using py::array::array;
};

}  // namespace stridewise::python

SW_OBJECT_NAME(AnyNDArray, "NDArray[Any]")

namespace stridewise::python {
namespace {

using std::to_string;

py::dtype dtype_of(data_type type) {
  static std::map<data_type, py::handle> known;
  if (!known.contains(type)) known[type] = from_package("_arrays", "dtype_of")(type).release();
  return py::reinterpret_borrow<py::dtype>(known[type]);
}

int64_t item_size(const memory::desc& md) {
  return static_cast<int64_t>(memory::data_type_size(md.get_data_type()));
}

bool is_plain(const memory::desc& md) {
  return md.get_format_kind() == memory::format_kind::blocked && md.get_inner_nblks() == 0;
}

AnyNDArray array_of(const SharedBytes& bytes, int64_t start, const py::dtype& type, memory::dims shape,
                    memory::dims strides) {
  const py::object owner = owning_capsule(new SharedBytes(bytes));
  AnyNDArray array(type, std::move(shape), std::move(strides), bytes.data() + start, owner);
  if (bytes.read_only) array.attr("setflags")(false);
  return array;
}

/// Whether `array` has the descriptor's own shape and strides.
bool is_logical(const py::array& array, const memory::desc& md) {
  const memory::dims dims = md.get_dims();
  if (!is_plain(md) || !std::ranges::equal(dims, std::span(array.shape(), array.ndim()))) return false;
  const memory::dims strides = md.get_strides();
  for (size_t i = 0; i < dims.size() && array.size() > 0; ++i) {
    if (dims[i] > 1 && array.strides()[i] != strides[i] * array.itemsize()) return false;
  }
  return true;
}

/// The descriptor's sizes, outermost first and with any channel block last; none if it has gaps or is opaque.
memory::dims stored_shape(const memory::desc& md) {
  if (md.get_format_kind() != memory::format_kind::blocked) return {};
  memory::dims dims = md.get_padded_dims();
  const int64_t count = std::reduce(dims.begin(), dims.end(), int64_t{1}, std::multiplies());
  if (count * item_size(md) != static_cast<int64_t>(md.get_extent())) return {};
  const memory::dims strides = md.get_strides();
  std::vector<size_t> order(dims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](size_t a, size_t b) { return strides[a] > strides[b]; });
  memory::dims shape = md.get_inner_blks();
  for (size_t i = 0; const int64_t axis : md.get_inner_idxs()) dims[axis] /= shape[i++];
  for (size_t i = order.size(); i-- > 0;) shape.insert(shape.begin(), dims[order[i]]);
  return shape;
}

/// Whether a C-contiguous `array` has the `stored_shape`, ignoring axes of size 1.
bool is_stored(const py::array& array, const memory::desc& md) {
  memory::dims expected = stored_shape(md);
  memory::dims shape(array.shape(), array.shape() + array.ndim());
  if (expected.empty() || shape.size() != expected.size()) return false;
  if (array.size() == 0) return md.get_extent() == 0;
  std::erase(expected, 1);
  std::erase(shape, 1);
  return shape == expected;
}

MemoryBuffer borrow_array(const py::array& array, const memory::desc& md) {
  const auto text = [](const py::object& value) { return std::string(py::str(value)); };
  if (!md.is_zero() && !array.dtype().is(dtype_of(md.get_data_type())) &&
      !array.dtype().equal(dtype_of(md.get_data_type()))) {
    refuse("handle is an array of " + text(array.dtype()) + "; expected " +
           text(dtype_of(md.get_data_type())) + " for " + md.describe());
  }
  const auto extent = static_cast<int64_t>(md.get_extent());
  const auto bytes = [&](int64_t size) {
    return borrow(array, const_cast<void*>(array.data()), size, !array.writeable());
  };
  if (md.is_zero()) return {bytes(0)};
  if (is_logical(array, md)) {
    const int64_t lead = extent > 0 ? md.get_submemory_offset() * array.itemsize() : 0;
    return {bytes(extent - lead), lead};
  }
  if ((array.flags() & py::array::c_style) != 0 && (array.ndim() == 1 || is_stored(array, md))) {
    return {bytes(array.nbytes())};
  }
  const memory::dims stored = stored_shape(md);
  refuse(
      "handle is an array of shape " + text(array.attr("shape")) + " and byte strides " +
      text(array.attr("strides")) + "; expected " +
      (is_plain(md) ? "the shape and strides of " + md.describe() + ", or " : "") +
      (stored.empty() ? "" : "a C-contiguous array of shape " + text(py::tuple(py::cast(stored))) + ", or ") +
      "a flat array of at least " + to_string(extent / array.itemsize()) + " elements");
}

MemoryBuffer borrow_anything(const py::object& data, const memory::desc& md) {
  if (py::isinstance<py::array>(data)) return borrow_array(data, md);
  if (py::isinstance<Pointer>(data)) return {Pointer(data).data()};
  const py::object viewed = from_package("_arrays", "view_of")(data);
  return py::isinstance<py::array>(viewed) ? borrow_array(viewed, md) : MemoryBuffer{borrow(viewed)};
}

/// `self` is a copy, since borrowing can run Python code.
void set_data_handle(BoundMemory self, const py::object& data, int index) {
  const memory::desc md = self.get_desc();
  MemoryBuffer buffer;
  if (!data.is_none() && !(py::isinstance<Pointer>(data) && !Pointer(data).view().allocation)) {
    buffer = borrow_anything(data, md);
    if (buffer.lead + buffer.bytes.size < static_cast<int64_t>(md.get_extent())) {
      refuse("handle has " + to_string(buffer.bytes.size) + " bytes; expected at least " +
             to_string(md.get_extent()) + " for " + md.describe());
    }
    if (md.get_extent() > 0 && reinterpret_cast<uintptr_t>(buffer.bytes.data()) % item_size(md) != 0) {
      refuse("handle is not aligned; expected an address that is a multiple of " + to_string(item_size(md)));
    }
  }
  if (self.buffer->running > 0)
    refuse("another thread is executing a primitive on this memory; its handle cannot change now");
  self.set_data_handle(buffer.bytes.data() - buffer.lead, index);
  std::swap(*self.buffer, buffer);
}

void construct_memory(const Pointer& self, const memory::desc& md, const engine& eng,
                      const py::object& data) {
  const bool allocates = PyLong_CheckExact(data.ptr()) && data.equal(py::int_(-1));
  const BoundMemory made{memory(md, eng, allocates ? DNNL_MEMORY_ALLOCATE : DNNL_MEMORY_NONE),
                         std::make_shared<MemoryBuffer>()};
  if (allocates) {
    const auto size = static_cast<int64_t>(std::max(md.get_extent(), md.get_size()));
    made.buffer->bytes = {{std::make_shared<memory>(made), made.get_data_handle()}, size};
  } else {
    set_data_handle(made, data, 0);
  }
  emplace(self, made);
}

Pointer get_data_handle(const BoundMemory& self, int index) {
  if (self.get_data_handle(index) == nullptr) return Pointer::make(python_type<Pointer>);
  const MemoryBuffer buffer = *self.buffer;
  Pointer result = pointer_to(buffer.bytes);
  result.view().offset = -buffer.lead;
  result.view().limit = result.view().capacity += buffer.lead;
  return result;
}

AnyNDArray to_numpy(const BoundMemory& self) {
  const memory::desc md = self.get_desc();
  const MemoryBuffer buffer = *self.buffer;
  if (!is_plain(md))
    refuse("this memory is " + md.describe() + ", which no array can view; reorder it to a plain layout");
  const bool empty = md.get_extent() == 0;
  if (!empty && buffer.bytes.data() == nullptr)
    refuse("this memory has no buffer; give it one with set_data_handle");
  memory::dims strides = md.get_strides();
  for (int64_t& stride : strides) stride = multiply_add(stride, item_size(md));
  const int64_t start = empty ? 0 : md.get_submemory_offset() * item_size(md) - buffer.lead;
  return array_of(buffer.bytes, start, dtype_of(md.get_data_type()), md.get_dims(), strides);
}

void define_desc(const Scope& scope) {
  using desc = memory::desc;
  const Scope cls = define_handle<desc, [](const desc& md) { return md.describe(); }>(
      scope, "desc", "memory_desc", "Sizes in logical order, a data type and a layout.");
  cls.constructor([](const Pointer& self, const DimList& dims, data_type type, memory::format_tag tag,
                     bool allow_empty) { emplace(self, desc(dims, type, tag, allow_empty)); },
                  "adims, adata_type, aformat_tag, allow_empty=False")
      .constructor([](const Pointer& self, const DimList& dims, data_type type, const DimList& strides,
                      bool allow_empty) { emplace(self, desc(dims, type, strides, allow_empty)); },
                   "adims, adata_type, strides, allow_empty=False", "Strides count elements.")
      .constructor([](const Pointer& self, const py::bytes& blob) { emplace(self, desc(blob.cast<Blob>())); },
                   "blob", "From `get_blob()`.")
      .method(
          "submemory_desc",
          [](const desc& self, const DimList& dims, const DimList& offsets, bool allow_empty) {
            return self.submemory_desc(dims, offsets, allow_empty);
          },
          "adims, offsets, allow_empty=False")
      .method(
          "reshape",
          [](const desc& self, const DimList& dims, bool allow_empty) {
            return self.reshape(dims, allow_empty);
          },
          "adims, allow_empty=False")
      .method(
          "permute_axes",
          [](const desc& self, const List<int>& order, bool allow_empty) {
            return self.permute_axes(order, allow_empty);
          },
          "permutation, allow_empty=False", "Axis i becomes axis permutation[i].")
      .method("get_ndims", &desc::get_ndims)
      .method("get_dims", &desc::get_dims)
      .method("get_data_type", &desc::get_data_type)
      .method("get_format_kind", &desc::get_format_kind)
      .method("get_strides", &desc::get_strides)
      .method("get_padded_dims", &desc::get_padded_dims)
      .method("get_padded_offsets", &desc::get_padded_offsets)
      .method("get_submemory_offset", &desc::get_submemory_offset)
      .method("get_inner_nblks", &desc::get_inner_nblks)
      .method("get_inner_blks", &desc::get_inner_blks)
      .method("get_inner_idxs", &desc::get_inner_idxs)
      .method("get_size", &desc::get_size, "index=0")
      .method("get_extent", &desc::get_extent, "",
              "The bytes that a buffer must hold, any submemory offset included.")
      .method("get_blob", [](const desc& self) { return to_bytes(self.get_blob()); })
      .method("is_zero", &desc::is_zero)
      .method("describe", &desc::describe)
      .method("__bool__",
              [](const Pointer& self) {
                return !self.view().is_null() && object_of<desc>(self).get(true) != nullptr &&
                       !object_of<desc>(self).is_zero();
              })
      .method("__hash__",
              [](const Pointer& self) -> int64_t {
                const auto* md = static_cast<const desc*>(self.find(element<desc>));
                return md != nullptr && md->get(true) != nullptr
                           ? py::hash(py::tuple(py::cast(md->get_dims())))
                           : 0;
              })
      .method("__reduce__", [](const desc& self) -> py::tuple {
        const py::bytes blob = to_bytes(self.get_blob());
        return py::make_tuple(Scope(python_type<desc>).handle(), py::make_tuple(blob));
      });
  add_pointer_constructors(cls, handle_type<desc>);
}

}  // namespace

py::memoryview memoryview_of(const SharedBytes& bytes) {
  return py::memoryview(array_of(bytes, 0, dtype_of(data_type::u8), {bytes.size}, {1}));
}

void define_memory(const Scope& module) {
  const Scope cls = define_handle<BoundMemory, [](const BoundMemory& self) {
    return self.get_desc().describe() + (self.buffer->bytes.read_only ? ", read-only" : "");
  }>(module, "memory", "memory", "A descriptor and a buffer, allocated or borrowed.");
  SW_ENUM(cls, "data_type", data_type, undef STRIDEWISE_DATA_TYPES(SW_NEXT_NAME));
  SW_ENUM(cls, "format_kind", memory::format_kind, undef, any, blocked, opaque);
  SW_ENUM(cls, "format_tag", memory::format_tag, undef,
          any STRIDEWISE_FORMAT_TAGS(SW_NEXT_NAME) STRIDEWISE_FORMAT_TAG_ALIASES(SW_NEXT_NAME));
  define_desc(cls);
  cls.constructor(construct_memory, "md, aengine, handle=DNNL_MEMORY_ALLOCATE",
                  "Allocates a buffer, or borrows an array, raw bytes or a Pointer and keeps it alive.")
      .method("get_desc", [](const BoundMemory& self) { return self.get_desc(); })
      .method("get_engine", [](const BoundMemory& self) { return self.get_engine(); })
      .method("get_data_handle", get_data_handle, "index=0")
      .method("set_data_handle", set_data_handle, "handle, index=0")
      .method("map_data", get_data_handle, "index=0")
      .method(
          "unmap_data",
          [](const BoundMemory& self, const Pointer& mapped, int index) {
            self.unmap_data(reinterpret_cast<void*>(mapped.view().address()), index);
          },
          "mapped_ptr, index=0")
      .function("data_type_size", memory::data_type_size, "adata_type")
      .method("numpy", to_numpy, "", "A view with its axes in logical order. It outlives the memory.")
      .method(
          "__array__",
          [](const BoundMemory& self, const py::object& dtype, const py::object& copy) {
            const AnyNDArray view = to_numpy(self);
            return AnyNDArray(from_package("_arrays", "converted")(view, dtype, copy));
          },
          "dtype=None, copy=None")
      .method("__dlpack__",
              [](const BoundMemory& self, const py::kwargs& options) {
                const AnyNDArray view = to_numpy(self);
                return from_package("_arrays", "to_dlpack")(view, options);
              })
      .method("__dlpack_device__", [](const BoundMemory& self) {
        return to_numpy(self).attr("__dlpack_device__")().cast<std::pair<int, int>>();
      });
  add_pointer_constructors(cls, handle_type<BoundMemory>);
}

}  // namespace stridewise::python
