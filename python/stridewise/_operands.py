"""Arrays as the primitives need them: of a known type, aligned, and with strides that nest."""

import math
import os
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from stridewise._arrays import dtype_of, values_of
from stridewise._axes import Layout, listed
from stridewise._core import memory
from stridewise._errors import refusal
from stridewise._pillow import check_blendable, modes_of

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

_LISTS = list, tuple

_CACHE_LINE = 64
#: NumPy aligns to 16 bytes. From this size, vectors that straddle cache lines cost more than aligning does.
_WORTH_ALIGNING = 32 << 10
_PHYSICAL_BYTES = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def _swap_bytes() -> int:
    with suppress(OSError), open("/proc/meminfo") as lines:
        return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("SwapTotal:"))
    return 0


def check_unmasked(array: Array, name: str) -> None:
    # Not only np.ma has masked arrays, and a subclass may mean something else by the name.
    mask = np.asarray(getattr(array, "mask", False))
    if mask.dtype == bool and mask.any():
        raise refusal(
            f"{name}: got an array with masked elements, whose mask would be ignored; "
            "expected a plain one: fill the mask first, such as with .filled(np.nan) or .filled(0)"
        )


def _parts(value: Any, depth: int) -> list[Any]:
    """The arrays and images that nested lists are stacked from. Numbers, at `depth`, are not visited."""
    if not isinstance(value, _LISTS):
        return [value]
    parts = []
    for item in value:
        if not isinstance(item, _LISTS):
            parts.append(item)
        elif depth > 2:
            parts += _parts(item, depth - 1)
    return parts


def as_picture(value: Any, name: str) -> tuple[Array, set[str]]:
    """`value` as a plain array, and the modes of the Pillow images that it was made of."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        return values_of(value), set()
    array = np.asanyarray(value)
    if type(array) is not np.ndarray:
        check_unmasked(array, name)
        return np.asarray(array), set()
    if array is value or array.ndim < 2:
        return array, set()
    parts = _parts(value, array.ndim)
    for part in parts:
        if isinstance(part, np.ndarray) and type(part) is not np.ndarray:
            check_unmasked(part, name)
    return array, modes_of(parts) if parts else set()


def as_array(value: Any, name: str) -> Array:
    """`value` as a plain array of numbers that can be blended."""
    array, modes = as_picture(value, name)
    if modes:
        check_blendable(modes, name)
    return array


def native(dtype: DTypeLike, names: Collection[str] | None, argument: str) -> np.dtype[Any]:
    """`dtype` in this machine's byte order, if it has one of the `names`."""
    result: np.dtype[Any] = dtype_of(_TYPE.bf16) if str(dtype) == "bfloat16" else np.dtype(dtype)
    if names is not None and result.name not in names:
        raise TypeError(f"{argument}: got {result.name}; expected {listed(names)}")
    return result if result.isnative else result.newbyteorder()


def check_real(array: Array, name: str) -> None:
    if array.dtype.kind not in "biu":
        native(array.dtype, FLOATS, name)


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

    def check_allocation(self) -> None:
        """Raises MemoryError if `empty` would, or if the array could never be filled."""
        # A kernel that always overcommits grants any size.
        if self.nbytes > _PHYSICAL_BYTES and self.nbytes > _PHYSICAL_BYTES + _swap_bytes():
            raise MemoryError(
                f"an array of the shape {self.shape} and type {self.dtype} would take "
                f"{self.nbytes / 2**30:,.1f} GiB, more than this machine's memory"
            )
        self.empty()

    def take(self, array: Array) -> Array:
        if not self.copied:
            return array
        copy = self.empty()
        copy[...] = array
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
