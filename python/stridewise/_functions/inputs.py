"""Plain arrays from whatever else the functions are given. The compiled module calls these by name."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from stridewise._arrays import dtype_of, memory_of, values_of
from stridewise._core import memory
from stridewise._errors import refusal
from stridewise._functions import pillow
from stridewise._functions.types import Array

_LISTS = list, tuple


def parts_of(value: Any, depth: int = 6) -> list[Any]:
    """The arrays and images that nested lists are stacked from. A list of numbers has none."""
    if not isinstance(value, _LISTS):
        return [value]
    if not value or isinstance(value[0], int | float | np.generic) or depth == 0:
        return []
    return [part for item in value for part in parts_of(item, depth - 1)]


def _check_unmasked(array: Array, name: str) -> None:
    # Not only np.ma has masked arrays, and a subclass may mean something else by the name.
    mask = np.asarray(getattr(array, "mask", False))
    if mask.dtype == bool and mask.any():
        raise refusal(
            f"{name}: got an array with masked elements, whose mask would be ignored; "
            "expected a plain one: fill the mask first, such as with .filled(np.nan) or .filled(0)"
        )


def as_input(value: Any, name: str, blends: bool = True) -> tuple[Array, str]:
    """`value` as a plain array, and its layout if it is a Pillow image or a list of them."""
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        return values_of(value), ""
    array, parts = np.asanyarray(value), parts_of(value)
    for part in (array, *parts):
        if isinstance(part, np.ndarray) and type(part) is not np.ndarray:
            _check_unmasked(part, name)
    if blends and (objection := pillow.objection(pillow.modes_of(parts), name)):
        raise objection
    return np.asarray(array), pillow.layout_of(value)


def as_output(out: Any, name: str) -> Array:
    if isinstance(out, np.ndarray):
        _check_unmasked(out, name)
        return out
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"{name}: got a {type(out).__name__}; expected a NumPy array or a DLPack tensor")
    return memory_of(out, name)


def aligned_like(out: Array, name: str) -> Array:
    """An aligned temporary for an unaligned `out`, whose elements must not overlap."""
    span = out.itemsize
    for stride, size in sorted(zip(map(abs, out.strides), out.shape, strict=True)):
        if size > 1 and stride < span:
            raise refusal(
                f"{name}: got the strides {out.strides}; expected each element to have its own memory"
            )
        span += stride * (size - 1)
    return np.empty_like(out, subok=False)


def native(dtype: DTypeLike) -> np.dtype[Any]:
    """`dtype` in this machine's byte order."""
    if isinstance(dtype, str) and dtype == "bfloat16":
        return dtype_of(memory.data_type.bf16)
    try:
        result: np.dtype[Any] = np.dtype(dtype)
    except TypeError:
        raise TypeError(f"dtype: got {dtype!r}; expected a NumPy type") from None
    return result if result.isnative else result.newbyteorder()
