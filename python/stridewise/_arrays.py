"""Passing arrays to and from other libraries without copying them."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stridewise._core import _is_writable_dlpack, _retype_dlpack, memory
from stridewise._errors import refusal

# DLPack's type codes. NumPy does not know the second, so bfloat16 passes through it as uint16.
_UNSIGNED, _BFLOAT = 1, 4


def dtype_of(data_type: memory.data_type) -> np.dtype[Any]:
    name = f"{data_type.name[0].replace('s', 'i')}{memory.data_type_size(data_type)}"
    if data_type is memory.data_type.bf16:
        import ml_dtypes  # noqa: F401  # It teaches NumPy the name. Slow to import, and seldom needed.

        name = "bfloat16"
    dtype: np.dtype[Any] = np.dtype(name)
    return dtype


class _Import:
    """Wraps a DLPack producer so that NumPy imports bfloat16 as uint16."""

    def __init__(self, producer: Any) -> None:
        self.producer = producer
        self.bfloat = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.producer.__dlpack__(**options)
        self.bfloat = _retype_dlpack(capsule, _BFLOAT, _UNSIGNED)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self.producer.__dlpack_device__()

    def retyped(self, array: NDArray[Any]) -> NDArray[Any]:
        """The imported array, viewed as the producer's type."""
        return array.view(dtype_of(memory.data_type.bf16)) if self.bfloat else array


class _SharedImport(_Import):
    """Also notes whether the producer lets its memory be written."""

    writable = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = super().__dlpack__(**options)
        self.writable = _is_writable_dlpack(capsule)
        return capsule


class _Writable:
    """Offers NumPy a read-only array's memory for writing, and keeps it alive."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array
        interface = array.__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], False)}


def _is_negated(producer: Any) -> bool:
    """PyTorch negates some views by a flag, which DLPack drops."""
    return hasattr(producer, "is_neg") and producer.is_neg()


def values_of(producer: Any) -> NDArray[Any]:
    """A DLPack tensor as an array to read, which is a view wherever that has the right values."""
    source = _Import(producer.resolve_neg() if _is_negated(producer) else producer)
    return source.retyped(np.from_dlpack(source))


def memory_of(producer: Any, name: str) -> NDArray[Any]:
    """A view of a DLPack tensor, writable unless the producer says otherwise."""
    if _is_negated(producer):
        raise refusal(
            f"{name}: got a tensor with its negative bit set, whose memory holds the opposite of its values; "
            "expected tensor.resolve_neg()"
        )
    source = _SharedImport(producer)
    array: NDArray[Any] = np.from_dlpack(source)
    if not source.writable:
        array.flags.writeable = False
    elif not array.flags.writeable:  # NumPy makes unversioned tensors read-only, and before 2.2.5 all.
        array = np.asarray(_Writable(array))
    return source.retyped(array)


def to_dlpack(array: NDArray[Any], options: dict[str, Any]) -> Any:
    if array.dtype.name != "bfloat16":
        return array.__dlpack__(**options)
    capsule = array.view(np.uint16).__dlpack__(**options)
    _retype_dlpack(capsule, _UNSIGNED, _BFLOAT)
    return capsule


def view_of(data: Any) -> NDArray[Any] | memoryview:
    """An array that shares the memory of `data`, or a memoryview if it is raw bytes."""
    if hasattr(data, "__dlpack__"):
        return memory_of(data, "handle")
    try:
        buffer = memoryview(data)
    except TypeError:
        raise refusal(
            f"handle is a {type(data).__name__}; expected an array, a buffer, a DLPack tensor or a Pointer"
        ) from None
    return buffer if buffer.itemsize == 1 and buffer.ndim == 1 else np.asarray(buffer)


def converted(view: NDArray[Any], dtype: DTypeLike | None, copy: bool | None) -> NDArray[Any]:
    """The result of `__array__`."""
    result = view.astype(view.dtype if dtype is None else dtype, copy=bool(copy))
    if copy is False and result is not view:
        raise refusal(f"dtype is {result.dtype}, which needs a copy of this {view.dtype} memory")
    return result
