"""Arrays as the primitives need them: of a known type, aligned, and with strides that nest."""

import math
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stridewise._arrays import dtype_of, from_dlpack
from stridewise._axes import Layout, listed
from stridewise._core import memory
from stridewise._errors import refusal

Array = NDArray[Any]

_TYPE = memory.data_type
FLOATS = {"float32": _TYPE.f32, "float16": _TYPE.f16, "bfloat16": _TYPE.bf16, "float64": _TYPE.f64}
NUMBERS = FLOATS | {
    "uint8": _TYPE.u8,
    "int8": _TYPE.s8,
    "uint16": _TYPE.u16,
    "int16": _TYPE.s16,
    "int32": _TYPE.s32,
}
#: What stands for any other type when its bits are only moved, by size.
_BITS = {1: _TYPE.u8, 2: _TYPE.u16, 4: _TYPE.s32, 8: _TYPE.s64}

_CACHE_LINE = 64
#: NumPy aligns to 16 bytes. From this size, vectors that straddle cache lines cost more than aligning does.
_WORTH_ALIGNING = 32 << 10


def as_array(value: Any) -> Array:
    if isinstance(value, np.ndarray) or not hasattr(value, "__dlpack__"):
        return np.asarray(value)
    return from_dlpack(value)


def native(dtype: DTypeLike, names: Collection[str] | None, argument: str) -> np.dtype[Any]:
    """`dtype` in this machine's byte order, if it has one of the `names`."""
    result: np.dtype[Any] = dtype_of(_TYPE.bf16) if str(dtype) == "bfloat16" else np.dtype(dtype)
    if names is not None and result.name not in names:
        raise TypeError(f"{argument}: got {result.name}; expected {listed(names)}")
    return result if result.isnative else result.newbyteorder()


def _memory_order(array: Array) -> list[int]:
    """Axes from the outermost. One that is broadcast or new stays behind the axis before it."""
    if array.flags.c_contiguous:
        return list(range(array.ndim))
    steps = [math.inf]
    for stride in array.strides:
        steps.append(abs(stride) or steps[-1])
    return sorted(range(array.ndim), key=lambda axis: -steps[axis + 1])


def _nests(array: Array, strides: Sequence[int]) -> bool:
    """Whether each stride steps over all the smaller ones."""
    span = array.itemsize
    for stride, size in sorted(zip(strides, array.shape, strict=True)):
        if size > 1 and stride < span:
            return False
        span += stride * (size - 1)
    return True


class Operand:
    """The shape, type and byte strides with which a primitive sees an array."""

    def __init__(self, shape: tuple[int, ...], dtype: np.dtype[Any], order: Sequence[int]) -> None:
        """A dense array, which the caller's has to be copied to or from."""
        self.shape, self.dtype, self.order, self.copied = shape, dtype, order, True
        self.nbytes = math.prod(shape) * dtype.itemsize
        if self.nbytes > 2**48:
            raise refusal(
                f"an array of the shape {shape} would hold more than 2^48 bytes; expected smaller sizes"
            )
        strides, stride = [0] * len(shape), dtype.itemsize
        for axis in reversed(order):
            strides[axis] = stride
            stride *= max(shape[axis], 1)
        self.strides = tuple(strides)

    @classmethod
    def of(cls, array: Array, dtype: np.dtype[Any]) -> "Operand":
        """The array itself where possible."""
        self = cls(array.shape, dtype, _memory_order(array))
        aligned = array.__array_interface__["data"][0] % min(dtype.itemsize, 8) == 0
        aligned &= all(stride % dtype.itemsize == 0 for stride in array.strides)
        if array.dtype == dtype and array.size and aligned and _nests(array, array.strides):
            self.copied = False
            triples = zip(array.shape, array.strides, self.strides, strict=True)
            self.strides = tuple(own if size > 1 else dense for size, own, dense in triples)
        return self

    def result(self, shape: tuple[int, ...], dtype: np.dtype[Any], out: Array | None = None) -> "Operand":
        """`out`, checked, or else a new array in this operand's memory order."""
        if out is None:
            return Operand(shape, dtype, self.order)
        if out.shape != shape or out.dtype != dtype:
            raise refusal(f"out: got {out.dtype} of shape {out.shape}; expected {dtype} of shape {shape}")
        if out.size and not _nests(out, [abs(stride) for stride in out.strides]):
            raise refusal(f"out: got the strides {out.strides}; expected each element to have its own memory")
        return Operand.of(out, dtype)

    def empty(self) -> Array:
        if self.nbytes < _WORTH_ALIGNING:
            return np.ndarray(self.shape, self.dtype, None, 0, self.strides if self.nbytes else None)
        raw = np.empty(self.nbytes + _CACHE_LINE, np.uint8)
        return np.ndarray(self.shape, self.dtype, raw, -raw.ctypes.data % _CACHE_LINE, self.strides)

    def take(self, array: Array) -> Array:
        if not self.copied:
            return array
        copy = self.empty()
        np.copyto(copy, array, casting="unsafe")
        return copy

    @property
    def is_small_and_row_major(self) -> bool:
        return self.nbytes < _WORTH_ALIGNING and list(self.order) == sorted(self.order)

    @property
    def steps(self) -> list[int]:
        """Strides in elements."""
        return [stride // self.dtype.itemsize for stride in self.strides]

    @property
    def data_type(self) -> memory.data_type:
        return NUMBERS.get(self.dtype.name) or _BITS[self.dtype.itemsize]

    def describe(self, layout: Layout) -> memory.desc:
        return memory.desc(layout.logical(self.shape), self.data_type, layout.logical(self.steps))
