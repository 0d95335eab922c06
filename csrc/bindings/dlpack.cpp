// Reading and editing DLPack capsules, for what NumPy does not expose: bfloat16 and the read-only flag.
#include "class.hpp"

namespace stridewise::python {
namespace {

// DLPack 1.x's ABI, under the names of dlpack.h.

struct DLDevice {
  int32_t device_type, device_id;
};

struct DLDataType {
  uint8_t code, bits;
  uint16_t lanes;
};

struct DLTensor {
  void* data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t *shape, *strides;
  uint64_t byte_offset;
};

struct DLManagedTensor {
  DLTensor dl_tensor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensor*);
};

struct DLManagedTensorVersioned {
  uint32_t major, minor;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  uint64_t flags;
  DLTensor dl_tensor;
};

constexpr uint64_t kReadOnlyFlag = 1, kIsCopiedFlag = 2;

/// Null unless the capsule holds an unconsumed, versioned tensor.
DLManagedTensorVersioned* versioned_tensor(const py::object& capsule) {
  constexpr const char* kName = "dltensor_versioned";
  if (PyCapsule_IsValid(capsule.ptr(), kName) == 0) return nullptr;
  return &capsule_contents<DLManagedTensorVersioned>(capsule, kName);
}

/// Whether the tensor is the producer's own memory, and not read-only. Unversioned tensors have no flags.
bool is_writable_dlpack(const py::object& capsule) {
  const auto* versioned = versioned_tensor(capsule);
  return versioned == nullptr || (versioned->flags & (kReadOnlyFlag | kIsCopiedFlag)) == 0;
}

/// Changes the type code of a tensor of 16-bit elements, if it is `from`.
bool retype_dlpack(const py::object& capsule, uint8_t from, uint8_t to) {
  auto* versioned = versioned_tensor(capsule);
  DLTensor& tensor = versioned != nullptr ? versioned->dl_tensor
                                          : capsule_contents<DLManagedTensor>(capsule, "dltensor").dl_tensor;
  if (tensor.dtype.code != from || tensor.dtype.bits != 16) return false;
  tensor.dtype.code = to;
  return true;
}

}  // namespace

void define_dlpack(const Scope& module) {
  module.function("_retype_dlpack", retype_dlpack, "capsule, old, new")
      .function("_is_writable_dlpack", is_writable_dlpack, "capsule");
}

}  // namespace stridewise::python
