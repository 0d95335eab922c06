"""Tensors as the functions need them, and the memory formats that PyTorch's own kernels give."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from stridewise._functions.inputs import native
from stridewise._functions.types import Array

#: Takes an operator's arguments, without those at the end that have their default values. It returns None, or
#: lets a function's refusal through, to leave the call to PyTorch, which then also raises any error.
OperatorKernel = Callable[..., Any]

_TYPES = {torch.float32: "<f4", torch.float64: "<f8", torch.float16: "<f2", torch.bfloat16: "<u2"}
FLOAT_TYPES = frozenset(_TYPES)
_TYPES_AND_INDEX = _TYPES | {torch.int64: "<i8"}
CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def are_floats(x: Tensor, *others: Tensor | None) -> bool:
    """Whether they have one floating-point type, and none is empty."""
    return x.dtype in _TYPES and all(
        tensor is None or (tensor.dtype is x.dtype and tensor.numel() > 0) for tensor in (x, *others)
    )


def format_of(x: Tensor) -> torch.memory_format:
    """What C++ calls `suggest_memory_format`: channels-last if the strides rise in that order."""
    shape, strides = x.shape, x.stride()
    if len(shape) not in CHANNELS_LAST or strides[1] == 0:
        return torch.contiguous_format
    least = strides[1]
    for axis in 1, *range(len(shape) - 1, 1, -1), 0:
        if strides[axis] < least or (axis == 0 and least == strides[1]):
            return torch.contiguous_format
        least = strides[axis] * shape[axis]
    return CHANNELS_LAST[len(shape)]


def empty(shape: Sequence[int], dtype: torch.dtype, order: torch.memory_format) -> Tensor:
    return torch.empty(shape, dtype=dtype, device="cpu", memory_format=order)


class _ArrayInterface:
    """Shows NumPy a tensor's memory. `Tensor.numpy()` would forbid resizing the tensor for good."""

    def __init__(self, tensor: Tensor) -> None:
        self.tensor, size = tensor, tensor.element_size()
        self.__array_interface__ = {
            "version": 3,
            "data": (tensor.data_ptr(), False),
            "typestr": _TYPES_AND_INDEX[tensor.dtype],
            "shape": tuple(tensor.shape),
            "strides": tuple([size * step for step in tensor.stride()]),
        }


def array_of(tensor: Tensor) -> Array:
    """A view, which must not outlive the call, since the tensor's memory may then move."""
    array = np.asarray(_ArrayInterface(tensor))
    return array.view(native("bfloat16")) if tensor.dtype is torch.bfloat16 else array


def layout_of(axes: int, rank: int) -> str:
    """The channels-first layout with `rank` spatial axes, without N and then C if `axes` are fewer."""
    return ("nc" + "dhw"[-rank:])[-axes:]
